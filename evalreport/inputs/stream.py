"""Reads the same batches as `assembly` does, a span of rows at a time, on any process that can reach the files."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pyarrow.compute as pc

from evalreport.config.loading import Origin
from evalreport.config.schema import Config, FileConfig, RunColumn, SliceConfig, as_list
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs import joining
from evalreport.inputs.assembly import id_of
from evalreport.inputs.batch import Batch, in_a_split, read_batch, read_slicings
from evalreport.inputs.job import FileKey, Job, make_job
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.profile import Codebook, Profile, Sliced, merged, survey_batch
from evalreport.inputs.slicing import equal_count_edges
from evalreport.inputs.sources import Files, Sources, columns_that_must_agree, refuse_strays, whole_tables
from evalreport.inputs.splits import TEST
from evalreport.inputs.task_reader import FoundLabels, TaskReader
from evalreport.metrics.bins import ValueSample
from evalreport.predictions import Array, Chunk, Split, scrambled
from evalreport.tables.filtering import keep_rows
from evalreport.tables.pieces import Pieces, cannot_stream, open_pieces
from evalreport.tables.table import Table

BATCH_VALUES = 1 << 20  # in the used columns of one batch
BATCHES_IN_A_SPAN = 8
_MOST_BATCH_ROWS = 1 << 18
_DRAWN_FOR_BINS = 1 << 16
_IN_MEMORY = "or run without streaming"


@dataclass(frozen=True)
class Span:
    start: int
    stop: int
    before: Counter[Split] = field(default_factory=Counter)  # each split's rows in earlier spans, once they are known


def _sections(job: Job) -> list[FileConfig]:
    return [section for section in (job.config.data, *(run.gives for run in job.runs)) if section.path]


def obstacle(config: Config, origin: Origin, *, from_memory: bool) -> str | None:
    """Why this config cannot be streamed, with the way round. No row is read."""
    models = config.models.values()
    is_long = any(isinstance(model.runs, RunColumn) or any(run.where for run in model.listed_runs) for model in models)
    reasons = {
        "a table in memory needs no stream. Save it as Parquet and name it as `data.path`": from_memory
        or config.data.dataset,
        "fitting needs all rows at once. Fit the models yourself and save their predictions": config.fits,
        "the models of a long table are joined by id. Give each model a column of its own": is_long,
        "a model from a `report` is joined by id. Name its file under that folder's inputs/": any(
            model.report for model in models
        ),
        "the search for `segments` needs all rows at once. Name the columns under `slices`": config.segments,
    }
    if reason := next((reason for reason, holds in reasons.items() if holds), None):
        return f"this cannot be streamed: {reason}, {_IN_MEMORY}."
    job = make_job(config, origin, Files().rows_of)
    files = map(job.file_of, _sections(job))
    return next(filter(None, (cannot_stream(path, file) for (path, _), file in files)), None)


@dataclass(frozen=True)
class Glance:
    """What the first pass finds: the labels, and a sample of each column that is cut into bins of equal count."""

    labels: FoundLabels
    numbers: dict[str, ValueSample]

    def __add__(self, other: "Glance") -> "Glance":
        return Glance(merged(self.labels, other.labels), merged(self.numbers, other.numbers))


@dataclass(frozen=True)
class Stream:
    job: Job
    task: TaskReader
    files: dict[FileKey, Pieces]
    slicings: list[list[SliceConfig]]
    classes: ClassSet = field(default_factory=ClassSet)
    codebook: Codebook | None = None
    batch_values: int = field(default_factory=lambda: BATCH_VALUES)

    @classmethod
    def open(cls, config: Config, origin: Origin, task: TaskReader) -> "Stream":
        job, files = make_job(config, origin, Files().rows_of), dict[FileKey, Pieces]()
        for key, file in map(job.file_of, _sections(job)):
            if key not in files:
                files[key] = open_pieces(key[0], file, job.wants, config.classes or ())
        stream = cls(job, task, files, config.slicings)
        first, *others = files.values()
        for other in (other for other in others if other.length != first.length):
            raise EvalReportError(
                f"{other.name} has {other.length:,} rows, but {first.name} has {first.length:,}. A stream pairs files "
                f"row by row, so give them the same rows in the same order, {_IN_MEMORY}."
            )
        refuse_strays(
            job,
            *stream._whole({key: file.head() for key, file in files.items()}),
            has_labels=task.has_labels,
            whole=False,
        )
        stream.head()
        return stream

    @property
    def length(self) -> int:
        return next(iter(self.files.values())).length

    @property
    def _batch_rows(self) -> int:
        width = len(self.job.runs) * (1 if self.task.has_positive else max(1, len(self.classes.classes.names)))
        return int(np.clip(self.batch_values // width, min(2048, self.batch_values), _MOST_BATCH_ROWS))

    def spans(self) -> list[Span]:
        return [Span(*ends) for ends in next(iter(self.files.values())).spans(BATCHES_IN_A_SPAN * self._batch_rows)]

    def _whole(self, tables: dict[FileKey, Table]) -> tuple[Table, dict[str, Table]]:
        return whole_tables(self.job, lambda section: tables[self.job.file_of(section)[0]] if section.path else None)

    def _pair(self, tables: dict[FileKey, Table], *, check: bool) -> Sources:
        job, id_columns = self.job, as_list(self.job.config.data.id)
        sources = Sources(*self._whole(tables))
        if job.config.data.filters:
            kept = keep_rows(sources.main, job.config.data.filters, allow_empty=True).rows
            sources = sources.take(np.arange(0) if kept is None else kept)
        if not check or not len(main := sources.main):
            return sources
        ids = joining.unique_ids(main, id_columns) if id_columns else None
        for run in (run for run in job.runs if sources.by_run[run.key] is not main):
            other = sources.by_run[run.key]
            if (
                ids is not None
                and (
                    row := pc.index(pc.equal(ids, joining.read_ids(other, id_columns)).fill_null(False), False).as_py()
                )
                >= 0
            ):
                raise other.error(
                    row,
                    None,
                    f"the id is not {quoted(id_of(ids, row))}, as at {main.place(row)}. A stream cannot join unsorted "
                    f"files by id. Sort both by it, {_IN_MEMORY}.",
                )
            for column in columns_that_must_agree(job, run, other, is_long=False):
                joining.check_agreement(main, other, column, job, as_labels=self.task.has_labels)
        return sources

    def head(self) -> Sources:
        return self._pair({key: file.head() for key, file in self.files.items()}, check=True)

    def _sources(self, span: Span, *, check: bool = False) -> Iterator[tuple[Sources, Array | None, Counter[str]]]:
        for tables in zip(
            *(file.batches(span.start, span.stop, self._batch_rows) for file in self.files.values()), strict=True
        ):
            if len((sources := self._pair(dict(zip(self.files, tables, strict=True)), check=check)).main):
                yield in_a_split(self.job, sources)

    def _reader(self, sources: Sources) -> CellReader:
        return CellReader(
            len(sources.main), drop=self.job.config.data.missing == "drop", is_whole=len(sources.main) == self.length
        )

    @property
    def counted_bins(self) -> list[str]:
        return [part.column for parts in self.slicings for part in parts if isinstance(part.bins, int)]

    def glance(self, span: Span) -> Glance:
        found = Glance({}, {})
        for number, (sources, side, _) in enumerate(self._sources(span)):
            if len(main := sources.main):
                rows = np.arange(len(main)) if main.rows is None else main.rows
                is_test = slice(None) if side is None else side == TEST
                lots = scrambled(span.start + number * self._batch_rows + rows)[is_test]
                numbers = {
                    column: ValueSample.of(main.numbers(column)[is_test], lots, _DRAWN_FOR_BINS)
                    for column in self.counted_bins
                }
                found += Glance(self.task.find_labels(self.job, sources, self._reader(sources)), numbers)
        return found

    def knowing(self, glance: Glance) -> "Stream":
        def cut(part: SliceConfig) -> SliceConfig:
            if not isinstance(part.bins, int) or part.column not in glance.numbers:
                return part
            return part.model_copy(update={"bins": equal_count_edges(glance.numbers[part.column].values, part.bins)})

        head = Sources(*self._whole({key: file.head() for key, file in self.files.items()}))
        classes = self.task.settle_classes(self.job, glance.labels, head) if glance.labels else self.classes
        return replace(self, classes=classes, slicings=[list(map(cut, parts)) for parts in self.slicings])

    def _read(self, sources: Sources, side: Array | None) -> tuple[Batch, dict[Split, Batch], Sliced]:
        batch = read_batch(self.job, self.task, sources, side, self.classes, self._reader(sources))
        parts = batch.splits()
        return (
            batch,
            parts,
            read_slicings(parts["test"], self.slicings, self.job.config.data.fold) if "test" in parts else [],
        )

    def profile(self, span: Span) -> Profile:
        found = Profile()
        for sources, side, left_out in self._sources(span, check=True):
            found += Profile(left_out=left_out)
            if len(sources.main):
                found += survey_batch(
                    self.job, *self._read(sources, side), len(self.classes.classes.names), streamed=True
                )
        return found

    def chunks(self, span: Span) -> Iterator[Chunk]:
        assert self.codebook is not None
        starts, id_columns = Counter(span.before), as_list(self.job.config.data.id)
        for sources, side, _ in self._sources(span):
            if len(sources.main):
                _, parts, sliced = self._read(sources, side)
                yield self.codebook.chunk(
                    parts, sliced, starts, _namer(parts["test"].table, id_columns) if "test" in parts else str
                )
                starts.update({split: len(part.sample) for split, part in parts.items()})


def _namer(table: Table, id_columns: list[str]) -> Callable[[int], str]:
    """Most passes name no row, so the ids are read only when one does."""
    ids = cache(partial(joining.read_ids, table, id_columns))
    return (lambda row: id_of(ids(), row)) if id_columns else table.namer()
