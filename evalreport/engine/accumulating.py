"""One chunk's part of each summary, and the merging of parts. This is all that a worker does."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from evalreport.engine.draws import UnitAssignment
from evalreport.metrics.row_counts import ROW_COUNTS, RowCounts
from evalreport.metrics.summary import Rows, Summary
from evalreport.predictions import Chunk, Layout, Output, Sample, Slice, Split
from evalreport.truth import Array

NO_RUN = ""  # for what no model has a part in


class RowFilter(NamedTuple):
    """Rows to measure: a split, or one slice of a slicing of the test rows."""

    split: Split = "test"
    slicing: int | None = None
    code: int = 0


class Request(NamedTuple):
    selection: RowFilter
    run: str
    summary: Summary[Any]

    @property
    def key(self) -> "Key":
        return self.selection, self.run, self.summary.name


Key = tuple[RowFilter, str, str]
Parts = dict[Key, Any]
Prepared = defaultdict[tuple[RowFilter, str], dict[str, Any]]
_READING = threading.Lock()  # ids and texts are read from the file only when a row is listed, by any model's thread


@dataclass
class Design:
    """What every chunk is read with."""

    layout: Layout
    assignments: dict[Split, UnitAssignment] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)  # those that rules have settled, by run
    constants: dict[str, Output] = field(default_factory=dict)  # runs that give one row's output for all rows


class ChunkView:
    """A chunk's rows by subset and run. It keeps those of one subset, which many summaries read in turn."""

    def __init__(self, chunk: Chunk, design: Design, prepared: Prepared, selection: RowFilter) -> None:
        self._chunk, self._design, self._prepared, self.selection = chunk, design, prepared, selection
        sample = chunk.samples[selection.split]
        if selection.slicing is not None:
            sample = sample.take(np.flatnonzero(chunk.codes[selection.slicing] == selection.code))
        outputs = {
            run: output.cut_at(design.thresholds[run])
            for run, output in sample.outputs.items()
            if run in design.thresholds
        }
        outputs |= {
            run: _repeated(output, len(sample)) for run, output in design.constants.items() if run not in sample.outputs
        }
        sample = replace(sample, outputs=sample.outputs | outputs | {NO_RUN: Output()})
        assignment = design.assignments.get(selection.split)
        self._given = (
            (*assignment.deal(sample), assignment.n_units)
            if assignment
            else (sample, np.zeros(len(sample), np.intp), 1)
        )
        self._carrying: tuple[Sample, Array, int] | None = None
        self._rows: dict[tuple[str, bool], Rows] = {}

    def _carrying_weight(self) -> tuple[Sample, Array, int]:
        """The rows that count, with weights that average 1 over the subset, in units numbered among its own."""
        if self._carrying is None:
            row_counts: RowCounts = self._prepared[self.selection, NO_RUN][ROW_COUNTS.name]
            sample, unit, _ = self._given
            if sample.weight is not None:
                weight = sample.weight / (self._design.layout.heaviest or 1)
                if not (carries := weight > 0).all():
                    sample, unit, weight = sample.take(carries), unit[carries], weight[carries]
                sample = replace(
                    sample,
                    weight=weight / (row_counts.weight / row_counts.carrying) if row_counts.is_weighted else None,
                )
            present = row_counts.unit_rows > 0
            self._carrying = sample, unit if present.all() else (np.cumsum(present) - 1)[unit], int(present.sum())
        return self._carrying

    def rows(self, run: str, as_given: bool) -> Rows:
        if (run, as_given) not in self._rows:
            sample, unit, n_units = self._given if as_given else self._carrying_weight()
            self._rows[run, as_given] = Rows(
                self._design.layout,
                sample,
                sample.outputs[run],
                unit,
                n_units,
                self._prepared[self.selection, run],
                partial(self.rows, as_given=as_given),
                partial(self._describe, run),
            )
        return self._rows[run, as_given]

    def _describe(self, run: str, position: int) -> tuple[str, Slice]:
        positions, context = self._chunk.samples["test"].position, dict[str, str | None]()
        row = int(np.searchsorted(positions, positions.dtype.type(position)))  # of another type, all would be converted
        for slicing, codes in zip(self._design.layout.slicings, self._chunk.codes, strict=True):
            context |= slicing.slices[codes[row]] if slicing.kind == "slices" else {}
        with _READING:
            return self._chunk.row_name(row), context | self._chunk.row_columns(run, row)

    def part(self, run: str, summary: Summary[Any]) -> Any:
        """None if this chunk has no row of the subset."""
        rows, of_chunk = self.rows(run, summary.as_given), summary.of_chunk
        if not len(rows) or of_chunk is None:
            return None
        return reduce(summary.merge, map(of_chunk, rows.spans(summary.span))) if summary.span else of_chunk(rows)

    def forget(self, run: str | None = None) -> None:
        """Lets go of what the rows keep. They refer back to this view, so nothing else would free them soon."""
        for key in list(self._rows):
            if run in (None, key[0]):
                self._rows.pop(key).forget()


def _repeated(output: Output, count: int) -> Output:
    def rows(values: Array | None) -> Array | None:
        return None if values is None else np.broadcast_to(values, (count, *values.shape[1:]))

    score = rows(output.score)
    return replace(output, prediction=rows(output.prediction), score=score, probability=score)


@dataclass(frozen=True)
class Pass:
    """Summaries whose own needs are settled, with those needs. It travels to the workers, and parts come back."""

    design: Design
    requests: list[Request]
    prepared: Prepared

    def accumulate(self, chunk: Chunk) -> Parts:
        by_selection: dict[RowFilter, list[Request]] = {}
        for request in self.requests:
            if request.selection.split in chunk.samples:
                by_selection.setdefault(request.selection, []).append(request)
        parts: Parts = {}
        for selection, requests in by_selection.items():
            view = ChunkView(chunk, self.design, self.prepared, selection)
            for request in requests:
                if (part := view.part(request.run, request.summary)) is not None:
                    parts[request.key] = part
            view.forget()
        return parts

    def merge(self, many: Iterable[Parts]) -> Parts:
        merges, merged = {request.key: request.summary.merge for request in self.requests}, Parts()
        for parts in many:
            for key, part in parts.items():
                merged[key] = merges[key](merged[key], part) if key in merged else part
        return merged
