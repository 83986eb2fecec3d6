"""From a config to checked rows: the passes that settle what holds for all of them. A stream and memory share these."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs import checks
from evalreport.inputs.batch import Batch, Fitted
from evalreport.inputs.fingerprint import fingerprint, stream_fingerprint
from evalreport.inputs.job import Job
from evalreport.inputs.joining import read_ids
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.loader import Loader, Span
from evalreport.inputs.names import Names
from evalreport.inputs.profile import Profile, Sliced, profile_batch, settle
from evalreport.inputs.signs.failures import FailureFlag, Mask
from evalreport.inputs.signs.layouts import Blocks
from evalreport.inputs.signs.positions import OtherOrder
from evalreport.inputs.signs.sign import with_subjects
from evalreport.inputs.signs.training_rows import TrainingNames, TrainingRows
from evalreport.inputs.slicing import equal_count_edges
from evalreport.inputs.sources import IN_MEMORY, Sources
from evalreport.inputs.spare_columns import SpareColumn, read_spare_columns
from evalreport.inputs.splits import TEST
from evalreport.inputs.task_reader import FoundLabels, TaskReader
from evalreport.merging import Additive, merged
from evalreport.metrics.bins import ValueSample
from evalreport.predictions import Chunk, Layout, Split
from evalreport.results import Note, RowFlow
from evalreport.tables.cells import Arrow
from evalreport.tables.table import Table
from evalreport.tables.times import date_order
from evalreport.text import folded
from evalreport.truth import scrambled

T = TypeVar("T")
Fit = Callable[[Job, TaskReader, ClassSet, Batch], Fitted]
_SAMPLED_FOR_BINS = 1 << 16
_USUAL_SIGNS = (FailureFlag(), Blocks(), TrainingRows(), TrainingNames(), Mask(), OtherOrder())


class Workers(Protocol):
    def __call__(self, job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
        """The results, in the order of the spans."""


@dataclass
class Inputs:
    """What reading has found, and the way to the rows."""

    job: Job
    layout: Layout
    notes: list[Note]
    fingerprint: str
    row_name_kind: str
    groups: Names | None
    lengths: dict[Path, int]  # of each file that was read
    flow: RowFlow
    spans: list[Span]
    chunks: Callable[[Span], Iterator[Chunk]]
    outcomes: frozenset[str]
    # The rest is known only in memory.
    chunk: Chunk | None = None
    test: Batch | None = None
    fitted: Fitted | None = None
    ids: Arrow | None = None
    spare_columns: list[SpareColumn] = field(default_factory=list)
    given: tuple[Table, list[str]] | None = None  # a table in memory, and the columns that were used


@dataclass(frozen=True)
class _Vocabulary(Additive):
    """The labels, and a sample of each column that a stream cuts into bins of equal count."""

    labels: FoundLabels = field(default_factory=dict)
    numbers: dict[str, ValueSample] = field(default_factory=dict)


@dataclass(frozen=True)
class _Read(Additive):
    """What a pass over all columns finds. In memory, it keeps the one batch."""

    labels: FoundLabels = field(default_factory=dict)
    profile: Profile = field(default_factory=Profile)
    evidence: checks.Evidence = field(default_factory=checks.Evidence)
    kept: tuple[dict[Split, Batch], Sliced, Fitted | None] | None = None


def _counted_bins(loader: Loader) -> list[tuple[str, int]]:
    parts = [] if loader.wholes else [part for parts in loader.slicings for part in parts]
    return [(part.column, part.bins) for part in parts if isinstance(part.bins, int)]


def _find_labels(loader: Loader, sources: Sources) -> FoundLabels:
    return loader.task.find_labels(
        loader.job, sources.blanking(loader.job.config.data.na_values), loader.cell_reader(sources)
    )


def _vocabulary(loader: Loader, span: Span) -> _Vocabulary:
    vocabulary = _Vocabulary()
    for start, tables, sources, side, *_ in loader.aligned(span, checked=True):
        if not loader.wholes:  # a stray row explains a strange label better than the label does
            checks.check_tables(loader, tables, start)
        if len(main := sources.main):
            rows, is_test = (
                np.arange(len(main)) if main.rows is None else main.rows,
                slice(None) if side is None else side == TEST,
            )
            numbers = {
                column: ValueSample.of(
                    main.numbers(column)[is_test], scrambled(start + rows)[is_test], _SAMPLED_FOR_BINS
                )
                for column, _ in _counted_bins(loader)
            }
            vocabulary += _Vocabulary(_find_labels(loader, sources), numbers)
    return vocabulary


def _knowing(loader: Loader, spans: list[Span], vocabulary: _Vocabulary) -> Loader:
    first = next((one.sources for span in spans for one in loader.aligned(span) if len(one.sources.main)), None)
    if first is None:
        return loader
    edges = {
        (column, count): equal_count_edges(vocabulary.numbers[column].values, count)
        for column, count in _counted_bins(loader)
    }
    return loader.knowing(loader.task.settle_classes(loader.job, vocabulary.labels, first), edges)


def _read(loader: Loader, fit: Fit | None, find_labels: bool, span: Span) -> _Read:
    job, total = loader.job, _Read()
    for aligned in loader.aligned(span, checked=True):
        sums = {} if loader.wholes else checks.check_tables(loader, aligned.tables, aligned.start)
        total += _Read(
            {},
            Profile(left_out=aligned.left_out, selected=aligned.selected, notices=aligned.notices),
            checks.Evidence(sums),
        )
        if not len(aligned.sources.main):
            continue
        batch = loader.read(aligned)
        if fit:
            batch.dropped.refuse_if_all()
        fitted = fit(job, loader.task, loader.classes, batch) if fit else None
        parts, sliced = loader.divide(batch := fitted.batch if fitted else batch)
        total += _Read(
            _find_labels(loader, aligned.sources) if find_labels else {},
            profile_batch(job, batch, parts, sliced, len(loader.classes.classes.names), streamed=not loader.wholes),
            checks.gather(loader, aligned, parts.get("test")),
            (parts, sliced, fitted) if loader.wholes else None,
        )
    return total


def _passes(loader: Loader, workers: Workers, fit: Fit | None) -> tuple[Loader, list[Span], list[_Read]]:
    """A stream's first batch mostly shows every class, and then the labels need no pass of their own."""
    spans = loader.spans(len(loader.job.config.classes or ""))
    if not (loader.wholes or _counted_bins(loader)):
        with suppress(EvalReportError):  # a real fault is met again below
            batches = (Span([*cuts]) for span in spans for cuts in pairwise(span.cuts))
            first = next(
                (one for one in batches if any(len(own.sources.main) for own in loader.aligned(one))), spans[0]
            )
            guess = _knowing(loader, spans, _vocabulary(loader, first))
            own_spans = guess.spans(len(guess.classes.classes.names))
            results = list(workers(partial(_read, guess, fit, True), own_spans))
            labels = reduce(merged, (result.labels for result in results))
            if _knowing(loader, spans, _Vocabulary(labels)).classes.key == guess.classes.key:
                return guess, own_spans, results
    loader = _knowing(loader, spans, reduce(add, workers(partial(_vocabulary, loader), spans)))
    spans = loader.spans(len(loader.classes.classes.names))
    return loader, spans, list(workers(partial(_read, loader, fit, False), spans))


def _used_columns(inputs: Inputs, table: Table, classes: ClassSet) -> list[str]:
    """In the table's own order."""
    others = [
        *inputs.job.main_columns.values(),
        *inputs.job.config.report.columns,
        *(column.name for column in inputs.spare_columns),
    ]
    others += [*inputs.fitted.described.numeric, *inputs.fitted.described.categorical] if inputs.fitted else []
    used = inputs.job.outputs_and_roles(table, classes.classes) | set(map(folded, others))
    return [name for name in dict.fromkeys(table.names) if folded(name) in used]


def load(loader: Loader, workers: Workers, fit: Fit) -> Inputs:
    job, task, config, main = loader.job, loader.task, loader.job.config, loader.datasets[loader.main]
    checks.refuse_stray_ends(loader)
    heads = [dataset.head() for dataset in loader.datasets.values()]
    loader = replace(loader, signs=with_subjects(job, heads, (*task.signs, *_USUAL_SIGNS)))
    if loader.wholes:
        checks.refuse_faults(loader, [], checks.Evidence(checks.check_tables(loader, loader.wholes)), None)
    elif config.data.time:
        batches = (table for span in loader.spans(1) for table in main.batches(span.cuts))
        loader = replace(loader, date_order=date_order(batches, config.data.time))
    loader, spans, results = _passes(loader, workers, fit if config.fits else None)
    total = _Read()
    for index, result in enumerate(results):
        spans[index] = replace(spans[index], before=Counter[Split](total.profile.rows))
        total += result
    profile, hashes = total.profile, total.evidence.rows
    repeated = hashes.repeated_cases(profile.rows["test"]) if hashes.rows else None
    tests = total.kept[0]["test"].table if total.kept and "test" in total.kept[0] else None
    checks.refuse_faults(loader, spans, total.evidence, repeated[0] if repeated else None, tests)
    layout, codebook, notes = settle(job, task, loader.classes, profile, repeated)
    if by_position := list(total.evidence.by_position):
        notes = [Note(code="paired_by_position", params={"models": by_position}), *notes]
    notes += task.shape_notes(main.header, loader.classes)
    inputs = Inputs(
        job,
        layout,
        notes,
        stream_fingerprint(task.name, layout, profile.row_sum),
        "id" if job.id_columns else main.first_row.unit,
        profile.groups.get("test"),
        {key[0]: len(dataset) for key, dataset in loader.datasets.items()},
        RowFlow(
            read=len(main),
            selected=profile.selected,
            in_no_split=profile.left_out.total(),
            dropped=profile.dropped.count,
        ),
        spans,
        partial(loader.chunks, codebook),
        loader.classes.outcomes,
    )
    if total.kept and loader.wholes:
        parts, sliced, inputs.fitted = total.kept
        test, whole = parts["test"], loader.wholes[loader.main]
        inputs.chunk = chunk = loader.chunk(codebook, parts, sliced, Counter())
        inputs.test = test
        inputs.chunks = lambda span: iter([chunk])
        inputs.ids = read_ids(test.table, job.id_columns) if job.id_columns else None
        inputs.fingerprint = fingerprint(task.name, layout, test.sample, inputs.ids, has_truth=bool(job.truth_columns))
        inputs.notes += inputs.fitted.notes if inputs.fitted else []
        inputs.spare_columns = read_spare_columns(job, test.table, loader.classes.classes) if config.segments else []
        if loader.main == IN_MEMORY and not config.data.dataset:
            inputs.given = whole, _used_columns(inputs, whole, loader.classes)
    return inputs


def given_table(every: list[Inputs]) -> tuple[int, Callable[[], bytes]] | None:
    """Of a table in memory: its rows, and a way to save the columns that any test set used."""
    given = [inputs.given for inputs in every if inputs.given]
    columns = list(dict.fromkeys(column for _, used in given for column in used))
    return (len(given[0][0]), partial(given[0][0].to_parquet, columns)) if given else None
