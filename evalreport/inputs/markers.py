"""Finds what says that some rows are no test data, though the config takes no notice of it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.telltales import is_named
from evalreport.metrics.summary import given
from evalreport.predictions import MARK
from evalreport.tables.cells import as_text, is_text
from evalreport.tables.table import Table
from evalreport.text import folded
from evalreport.truth import Array

_MOST_COLUMNS = 200
_MOST_VALUES = 100
_MOST_CELLS = 1000
Sign = Literal["split", "failure", "state", "model", "label", "entry", "count", "marks", "values"]
Marker = tuple[Sign, str]  # what a column may show, and its name
Places = dict[str, str]  # the first place of each value, or of each kind of value


def _first_texts(head: Table, column: str) -> list[str]:
    with suppress(EvalReportError):  # an unused column never stops a run by its type
        if is_text((cells := head.cells(column, numeric=True)).type):
            values = pc.unique(as_text(cells)).drop_null()
            return list(values.to_pylist()) if len(values) <= telltales.MOST_PARTS else []
    return []


def marker_columns(job: Job, head: Table, own_signs: Collection[str]) -> list[Marker]:
    """The spare columns whose name or first values suggest a marker."""
    spare = [] if job.config.fits else [name for name in head.names[:_MOST_COLUMNS] if not job.wants(folded(name))]
    names: dict[Sign, str] = {"failure": telltales.FAILED, "model": telltales.MODEL}
    if not job.truth_columns:
        names = {"failure": telltales.JUDGED, "model": f"{telltales.MODEL}|{telltales.SURELY_A_MODEL}"}
        names["state"] = f"status|{telltales.MAY_TELL_OF_FAILURE}"
    if "label" in own_signs:
        names["label"] = telltales.PREDICTED
    if "entry" in own_signs:
        names["entry"] = telltales.ENTRY
    if "count" in own_signs and not (job.config.data.count or job.config.data.weight):
        names["count"] = telltales.COUNT_IN_A_TABLE
    markers: list[Marker] = [(sign, name) for sign in names for name in spare if is_named(names[sign], name)]
    if not job.config.data.split:
        with suppress(EvalReportError):
            head.preload_numbers(spare)  # in one pass over a wide file
        markers += [("split", name) for name in spare if telltales.may_split(name, _first_texts(head, name))]
    return markers


@dataclass(frozen=True)
class Markers:
    """What each column shows, and where first. Those of batches add up."""

    seen: dict[Marker, Places] = field(default_factory=dict)

    def __add__(self, later: "Markers") -> "Markers":
        both = {marker: own | later.seen.get(marker, {}) | own for marker, own in self.seen.items()}
        return Markers(self.seen | later.seen | both)

    @classmethod
    def of(cls, job: Job, batch: Batch, markers: list[Marker], own_signs: Collection[str]) -> "Markers":
        table = batch.table
        seen = dict(_outermost(job, batch, "values" in own_signs)) if job.config.data.na_values is None else {}
        for sign, column in markers:
            with suppress(EvalReportError):
                if sign == "entry":
                    kinds = telltales.entry_kinds(table.numbers(column), table.numbers(job.truth_columns[0]))
                    seen[sign, column] = _places(table, column, kinds)
                elif sign == "count":
                    seen[sign, column] = {"table" if _is_table(job, batch, column) else "rows": table.place(0, column)}
                elif sign == "label":
                    seen[sign, column] = dict(_beside_probabilities(job, batch, column))
                elif sign == "state":
                    seen[sign, column] = dict(_states_and_marks(job, batch, column))
                else:
                    tables = {id(own): own for own in (*(batch.by_run.values() if sign == "failure" else ()), table)}
                    seen[sign, column] = dict(pair for own in tables.values() for pair in _first_places(own, column))
        return cls(seen)

    def refuse_pooled_models(self, job: Job, *, is_repeated: bool) -> None:
        """A truth that is there several times shows the same cases. Marks with no id leave only the name to go by."""
        for (sign, column), places in self.seen.items():
            is_sure = not (job.truth_columns or job.id_columns) and is_named(telltales.SURELY_A_MODEL, column)
            if sign == "model" and len(places) > 1 and (is_repeated or is_sure):
                raise EvalReportError(
                    f"{list(places.values())[1]}: this is a row of another model, and all would be measured as one. "
                    f"Give each model its rows by `where: {{{column}: …}}`, and name the cases by `data.id`. If these "
                    f"are one model's rows, name {quoted(column)} under `slices`."
                )

    def refuse(self) -> None:
        for (sign, column), places in self.seen.items():
            for value, problem in _problems(sign, column, list(places)):
                raise EvalReportError(f"{places[value]}: {problem}")


def _problems(sign: Sign, column: str, values: list[str]) -> Iterator[tuple[str, str]]:
    keep_all = f"name {quoted(column)} under `slices` to keep them all."
    if sign == "split":
        sides = set(telltales.split_sides(column, values).values())
        if sides == {None} or ("train" in sides and (sides - {"train", None} or telltales.may_split(column, []))):
            yield (
                values[0],
                f"this column seems to tell training rows from test rows ({examples(values)}), which would be "
                f"measured together. Name it as `data.split`, as in {{column: {column}, train: …, test: …}}, keep "
                f"some rows by `data.where`, or {keep_all}",
            )
    for value in _failures(sign, column, values):
        yield (
            value,
            "this says that the row could not be judged, so its mark is no data. Keep the others by "
            f"`data.where`, or {keep_all}",
        )
    if sign == "label" and len(values) > 2 and all(value.startswith("high") for value in values):
        yield (
            values[0],
            "every probability is at least 0.5, whichever label stands here, so it is not that of the positive class. "
            f"Name it under `confidence`, and {quoted(column)} under `prediction`. If this column is no prediction, "
            "list it under `report.columns`.",
        )
    if sign == "entry" and values == ["late"]:
        yield "late", f"{telltales.DELAYED_ENTRY} If it means something else, list it under `report.columns`."
    if sign == "count" and values == ["table"]:
        yield (
            "table",
            "each combination of labels has one row, and this column seems to count its cases. Write "
            f"`count: {column}` under `data`, or name a column of ids as `data.id` if each row is one case.",
        )
    if sign in ("marks", "values"):
        numbers = list(map(float, values))
        codes = (
            telltales.failure_codes(numbers, column.rpartition("\0")[2])
            if sign == "marks"
            else telltales.missing_codes(numbers)
        )
        for code in codes:
            yield (
                str(float(code)),
                f"{code} lies outside the scale of the other {sign}, as a code for a failure or a missing value does. "
                f"Add `na_values: {codes}` under `data` and say under `missing` what it counts as, or keep it with "
                "`na_values: []`.",
            )


def _failures(sign: Sign, column: str, values: list[str]) -> list[str]:
    if sign != "state":
        return telltales.failures(column, values) if sign == "failure" else []
    rows = {value: (state, mark) for value in values for state, _, mark in [value.rpartition("\0")]}
    failed = telltales.failures(column, {state for state, _ in rows.values()} - {""})
    is_telling = is_named("status", column) or telltales.stands_in(column, list(rows.values()))
    return [value for value, (state, _) in rows.items() if is_telling and state in failed]


def _first_places(table: Table, column: str) -> Iterator[tuple[str, str]]:
    if table.positions(column):
        cells = table.coded(column, checked=False)
        yield from ((value, table.place(cells.first_row(value), column)) for value in cells.values[:_MOST_VALUES])


def _beside_probabilities(job: Job, batch: Batch, column: str) -> Iterator[tuple[str, str]]:
    """Whether a probability with no labels of its own is ever low, and else the labels and truths that meet."""
    cells, truth = batch.table.coded(column, checked=False), batch.sample.truth.values
    runs = [run for run in job.given_runs if run.gives.probability and not run.gives.prediction]
    lowest = [given(batch.sample.outputs[run.key].score).min() for run in runs if batch.by_run[run.key] is batch.table]
    if max(lowest, default=0) < 0.5 or len(cells.values) > 2:
        yield "low", ""
    else:
        for code, value in enumerate(cells.values):
            for side in np.unique(truth[cells.codes == code]).tolist():
                yield f"high {value} {side}", batch.table.place(cells.first_row(value), column)


def _states_and_marks(job: Job, batch: Batch, column: str) -> Iterator[tuple[str, str]]:
    """Each value of the column, the empty one too, with the lowest and the highest mark that a file has beside it."""
    for run in job.given_runs:
        if (table := batch.by_run[run.key]).positions(column):
            cells, marks = table.coded(column, checked=False), given(batch.sample.outputs[run.key].prediction)
            is_written = table.coded(str(run.gives.score), checked=False).codes >= 0
            for code, state in enumerate(["", *cells.values[:_MOST_VALUES]], -1):
                if len(rows := np.flatnonzero((cells.codes == code) & is_written)):
                    for row in rows[[marks[rows].argmin(), marks[rows].argmax()]].tolist():
                        yield f"{state}\0{marks[row]}", table.place(row, column)


def _is_table(job: Job, batch: Batch, column: str) -> bool:
    """Whether the rows are the cells of a confusion matrix, with whole numbers beside them."""
    outputs = batch.sample.outputs.values()
    if job.id_columns or not 4 <= len(batch.table) <= _MOST_CELLS or any(own.score is not None for own in outputs):
        return False
    labels = np.column_stack(
        [batch.sample.truth.values, *(own.prediction for own in outputs if own.prediction is not None)]
    )
    counts = batch.table.numbers(column)
    is_crossed = len(np.unique(labels, axis=0)) == len(labels) > len(np.unique(labels[:, 0]))
    return is_crossed and bool((counts % 1 == 0).all() and counts.min() >= 0 and counts.max() > 1)


def _places(table: Table, column: str, kinds: dict[str, Array]) -> Places:
    return {kind: table.place(int(rows.argmax()), column) for kind, rows in kinds.items()}


def _outermost(job: Job, batch: Batch, is_regression: bool) -> Iterator[tuple[Marker, Places]]:
    """Of each column of marks, or of a regression's true and predicted values."""

    def places(table: Table, column: str, values: Array) -> Places:
        return {str(value): table.place(row, column) for value, row in telltales.outermost(values).items()}

    if is_regression:
        yield ("values", ""), places(batch.table, job.truth_columns[0], batch.sample.truth.values)
    for run in job.given_runs if is_regression or not job.truth_columns else ():
        output, table = batch.sample.outputs[run.key], batch.by_run[run.key]
        columns = {MARK: run.gives.prediction if is_regression else run.gives.score} | (run.gives.scores or {})
        for key, values in ({MARK: output.prediction} | ({} if is_regression else output.marks)).items():
            if values is not None and isinstance(column := columns[key], str):
                name = f"{run.key}\0{column} {job.config.score.name if job.config.score else key}"
                stand_in = job.config.missing_in(run.gives)
                own = (
                    np.where(values == stand_in, np.nan, values)
                    if isinstance(stand_in, float) and not 0 <= stand_in < 99
                    else values
                )
                yield ("values" if is_regression else "marks", name), places(table, column, own)
