"""Reads a config's files a batch at a time, on any process that can reach them. In memory there is one batch."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from evalreport.config.schema import SliceConfig
from evalreport.errors import CannotStream
from evalreport.inputs import joining
from evalreport.inputs.batch import Batch, in_a_split, read_batch, read_slicings
from evalreport.inputs.job import FileKey, Job
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.missing import CellReader, Notices
from evalreport.inputs.profile import Codebook, Sliced
from evalreport.inputs.row_columns import RowColumns
from evalreport.inputs.signs.sign import Sign
from evalreport.inputs.sources import Aligner, Sources
from evalreport.inputs.splits import TEST
from evalreport.inputs.task_reader import TaskReader
from evalreport.predictions import Chunk, Split, pick
from evalreport.tables.cases import CaseTable
from evalreport.tables.cells import in_one_piece, to_numpy
from evalreport.tables.dataset import Dataset
from evalreport.tables.table import Table
from evalreport.truth import Array

BATCH_VALUES = 1 << 21  # in the used columns of one batch
BATCHES_IN_A_SPAN = 4
_MOST_BATCH_ROWS = 1 << 19


@dataclass(frozen=True)
class Span:
    """The batches that one worker reads in turn."""

    cuts: list[int]  # the first row of each, then the end
    before: Counter[Split] = field(default_factory=Counter)  # each split's cases in earlier spans, once they are known


class AlignedBatch(NamedTuple):
    start: int
    tables: dict[FileKey, Table]  # as the files hold them
    sources: Sources
    side: Array | None
    left_out: Counter[str]
    selected: int  # the main file's rows that `where` keeps
    notices: Notices


@dataclass(frozen=True)
class Loader:
    job: Job
    task: TaskReader
    datasets: dict[FileKey, Dataset]
    main: FileKey
    by_run: dict[str, FileKey]
    wholes: dict[FileKey, Table] | None  # None in a stream
    slicings: list[list[SliceConfig]]
    classes: ClassSet = field(default_factory=ClassSet)
    date_order: str | None = None
    signs: list[Sign[Any]] = field(default_factory=list)
    _kept: list[AlignedBatch] = field(default_factory=list)
    _spans: dict[int, list[Span]] = field(default_factory=dict)  # by batch size; cutting between cases reads every key

    def __len__(self) -> int:
        return len(self.datasets[self.main])

    def spans(self, classes: int) -> list[Span]:
        if self.wholes is not None:
            return [Span([0, len(self)])]
        width = len(self.job.runs) * (1 if self.task.has_positive else max(1, classes))
        rows = int(np.clip(BATCH_VALUES // width, min(2048, BATCH_VALUES), _MOST_BATCH_ROWS))
        if rows not in self._spans:
            self._spans[rows] = self._cut(rows)
        return list(self._spans[rows])

    def _cut(self, rows: int) -> list[Span]:
        ends = [0]
        for cut in self.datasets[self.main].cuts:
            ends += [cut] if cut - ends[-1] >= 0.9 * BATCHES_IN_A_SPAN * rows or cut == len(self) else []
        # A batch that straddled two large groups of rows would have to be copied into one piece.
        large = {
            end for group in pairwise(self.datasets[self.main].cuts) if group[1] - group[0] > rows for end in group
        }
        stretches = (
            sorted({start, stop, *(end for end in large if start < end < stop)}) for start, stop in pairwise(ends)
        )
        spans = [[*(cut for pair in pairwise(own) for cut in range(*pair, rows)), own[-1]] for own in stretches]
        if self.job.case_columns:
            moved = self._between_cases(sorted({cut for cuts in spans for cut in cuts}))
            spans = [sorted({moved[cut] for cut in cuts}) for cuts in spans]
        return [Span(cuts) for cuts in spans if cuts[1:]]

    def _between_cases(self, cuts: list[int]) -> dict[int, int]:
        """For each cut, the first row from there on at which a case starts."""
        moved, waiting, last_key = {0: 0}, list[int](), None
        for start, table in zip(cuts, self.datasets[self.main].batches(cuts), strict=False):
            keys = in_one_piece(pc.dictionary_encode(joining.read_ids(table, self.job.case_columns).fill_null("")))
            changes = np.flatnonzero(np.diff(to_numpy(keys.indices), prepend=0 if keys[0].as_py() == last_key else -1))
            waiting, last_key = [*waiting, start], keys[-1].as_py()
            if len(changes):
                moved, waiting = moved | dict.fromkeys(waiting, start + int(changes[0])), []
        return moved | dict.fromkeys([*waiting, cuts[-1]], cuts[-1])

    def aligned(self, span: Span, *, checked: bool = False) -> Iterator[AlignedBatch]:
        if self.wholes is not None:
            self._kept[:] = self._kept or [self._align(0, self.wholes, checked=True)]
            yield from self._kept
            return
        batches = zip(*(dataset.batches(span.cuts) for dataset in self.datasets.values()), strict=True)
        for start, tables in zip(span.cuts, batches, strict=False):
            try:
                yield self._align(start, dict(zip(self.datasets, tables, strict=True)), checked=checked)
            except joining.RowsDiffer as error:
                raise CannotStream(f"{error} A stream cannot join files in different orders. Sort both by id") from None

    def _align(self, start: int, tables: dict[FileKey, Table], *, checked: bool) -> AlignedBatch:
        aligner = Aligner(self.job, self.task.has_labels, self.wholes is not None, checked)
        sources = aligner.align(tables[self.main], {run: tables[key] for run, key in self.by_run.items()})
        selected = len(sources.main.members if isinstance(sources.main, CaseTable) else sources.main)
        (sources, side, left_out), notices = in_a_split(self.job, sources), Notices()
        for lent in self.job.lent_ids if self.job.id_columns else ():
            ids = joining.read_ids(sources.main, self.job.id_columns, self.job.time_columns)
            is_new = (joining.loosely_by_id(ids, lent) < 0) & (True if side is None else side == TEST)
            if not is_new[slice(None) if side is None else side == TEST].all():  # else the report is refused by name
                sources, side = sources.take(np.flatnonzero(~is_new)), pick(side, ~is_new)
                notices["rows_new", None] += int(is_new.sum())
        return AlignedBatch(start, tables, sources, side, left_out, selected, notices)

    def cell_reader(self, sources: Sources) -> CellReader:
        is_whole = self.wholes is not None or len(sources.main) == len(self)
        return CellReader(sources.main, drop=self.job.config.data.missing == "drop", is_whole=is_whole)

    def read(self, aligned: AlignedBatch) -> Batch:
        reader = self.cell_reader(aligned.sources)
        return read_batch(self.job, self.task, aligned.sources, aligned.side, self.classes, reader, self.date_order)

    def divide(self, batch: Batch) -> tuple[dict[Split, Batch], Sliced]:
        parts = batch.splits()
        return parts, read_slicings(parts["test"], self.slicings, self.job.config.data.fold) if "test" in parts else []

    def chunk(self, codebook: Codebook, parts: dict[Split, Batch], sliced: Sliced, starts: Counter[Split]) -> Chunk:
        chunk = codebook.chunk(parts, sliced, starts)
        if (test := parts.get("test")) is None:
            return chunk
        return replace(
            chunk, row_name=_namer(self.job, test.table), row_columns=RowColumns(self.job, test.table, test.by_run)
        )

    def chunks(self, codebook: Codebook, span: Span) -> Iterator[Chunk]:
        starts = Counter(span.before)
        for aligned in self.aligned(span):
            if len(aligned.sources.main):
                parts, sliced = self.divide(self.read(aligned))
                yield self.chunk(codebook, parts, sliced, starts)
                starts.update({split: part.sample.n for split, part in parts.items()})

    def knowing(self, classes: ClassSet, edges: dict[tuple[str, int], list[float]]) -> "Loader":
        """`edges` are by column and by how many bins of equal count are asked for."""

        def cut(part: SliceConfig) -> SliceConfig:
            own = edges.get((part.column, part.bins)) if isinstance(part.bins, int) else None
            return part if own is None else part.model_copy(update={"bins": own})

        return replace(self, classes=classes, slicings=[list(map(cut, parts)) for parts in self.slicings])


def _namer(job: Job, table: Table) -> Callable[[int], str]:
    """Most passes name no row, so the ids are read only when one does."""
    ids = cache(partial(joining.read_ids, table, job.id_columns))
    return (lambda row: joining.shown_id(ids()[row].as_py())) if job.id_columns else table.namer()
