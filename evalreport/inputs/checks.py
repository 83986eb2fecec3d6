"""What must hold of a whole file. Each batch gives its part of the evidence, and the parts add up."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from evalreport.config.schema import as_list
from evalreport.errors import CannotStream, EvalReportError
from evalreport.inputs import crossing, joining, repeats
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import FileKey, Job
from evalreport.inputs.loader import AlignedBatch, Loader, Span
from evalreport.inputs.repeats import RowHashes
from evalreport.inputs.rereading import Tables, error_at
from evalreport.inputs.signs.sign import Sign, look_for, refuse_signs
from evalreport.merging import Additive
from evalreport.tables import stray_rows
from evalreport.tables.cells import hashed
from evalreport.tables.filtering import keep_rows
from evalreport.tables.stray_rows import RunningSums
from evalreport.tables.table import Table
from evalreport.text import folded, is_number
from evalreport.truth import Array, hashes, scrambled

_MOST_BY_HAND = 1 << 20  # no one adds a totals row to a longer table of a binary format


def _columns_read(loader: Loader, key: FileKey) -> tuple[list[str], list[str]]:
    """A file's columns of labels, and of numbers."""
    job, header = loader.job, loader.datasets[key].header
    own = [run for run in job.runs if loader.by_run[run.key] == key]
    named = [*(column for run in own for column in run.columns.values()), *job.truth_columns]
    named = [column for column in dict.fromkeys(named) if header.positions(column)]
    may_be_labels = (*job.truth_columns, *(run.gives.prediction for run in own)) if loader.task.has_labels else ()
    labels = [column for column in named if column in may_be_labels]
    return labels, [column for column in named if column not in labels]


def _keys(loader: Loader) -> list[str]:
    """The columns whose words the config vouches for."""
    return [*loader.job.config.report.columns, *(part.column for parts in loader.slicings for part in parts)]


def refuse_stray_ends(loader: Loader) -> None:
    for key, dataset in loader.datasets.items():
        labels, _ = _columns_read(loader, key)
        for file in dataset.files:
            stray_rows.refuse_stray_ends(file.walk(1)(0, 1), labels, loader.job.config.classes or [], _keys(loader))


def _used_rows(loader: Loader, key: FileKey, table: Table) -> Array:
    """Those that some filter keeps."""
    job, is_used = loader.job, np.zeros(len(table), bool)
    shared = {column: values for column, values in job.config.data.filters.items() if table.positions(column)}
    own = {str(run.gives.filters): run.gives.filters for run in job.runs if loader.by_run[run.key] == key}
    for filters in own.values() or [{}]:
        rows = keep_rows(table, shared | filters, allow_empty=True).rows
        is_used[slice(None) if rows is None else rows] = True
    return is_used


def check_tables(loader: Loader, tables: dict[FileKey, Table], start: int = 0) -> dict[str, RunningSums]:
    job, sums = loader.job, dict[str, RunningSums]()
    keys = [*as_list(job.config.data.series), *_keys(loader)]
    for key, table in tables.items():
        labels, numbers = _columns_read(loader, key)
        is_typed = table.ends or any(part.ends for part in table.parts) or len(loader.datasets[key]) <= _MOST_BY_HAND
        if job.cases.key or not is_typed or table.is_array:
            continue
        labels, numbers = ([name for name in names if not table.holds_lists(name)] for names in (labels, numbers))
        if not (numbers or job.config.classes):  # labels that are numbers can be summed too
            numbers = [name for name in labels if is_number(str(table.cells(name)[0]))]
        is_used = _used_rows(loader, key, table)
        sums |= stray_rows.check_batch(
            table, is_used, labels, [] if job.config.data.series else numbers, keys, goes_on=start > 0
        )
    return sums


@dataclass(frozen=True)
class Evidence(Additive):
    sums: dict[str, RunningSums] = field(default_factory=dict)
    ids: list[Array] = field(default_factory=list)
    rows: RowHashes = field(default_factory=RowHashes)
    by_position: dict[str, None] = field(default_factory=dict)
    seen: dict[Sign[Any], Any] = field(default_factory=dict)
    moments: list[Array] = field(default_factory=list)  # a hash of each row's series, time and truth


def _moments(job: Job, test: Batch) -> list[Array]:
    """Where one value fills most of the truth, rows of one time share it by chance."""
    data = job.config.data
    if test.times is None or data.id or data.group or data.origin or job.config.fits:
        return []
    if np.unique(truths := test.sample.truth.hashes(), return_counts=True)[1].max() > len(truths) / 3:
        return []
    names = hashed(joining.read_ids(test.table, as_list(data.series)).fill_null("")) if data.series else 0
    return [scrambled(hashes(test.times) + truths) + names]


def gather(loader: Loader, aligned: AlignedBatch, test: Batch | None) -> Evidence:
    job, data, sources, rows = loader.job, loader.job.config.data, aligned.sources, RowHashes()
    # Within one batch, aligning has already refused a repeated id.
    ids = [] if sources.ids is None or loader.wholes else [repeats.sampled_ids(hashed(sources.ids), len(loader))]
    if test and aligned.start < repeats.MOST_ROWS and not (data.group or data.time or data.count or job.cases.key):
        claimed = job.claimed(test.table)
        spare = (name for name in test.table.names[: stray_rows.LEADING_COLUMNS] if folded(name) not in claimed)
        naming = None if job.id_columns else next((name for name in spare if not test.table.positions(name)[1:]), None)
        rows = RowHashes.of(test.sample, test.table, naming, has_truth=bool(job.truth_columns))
    seen = look_for(job, test, loader.signs) if test else {}
    moments = _moments(job, test) if test and len(loader) < repeats.MOST_ROWS else []
    return Evidence({}, ids, rows, dict.fromkeys(sources.by_position), seen, moments)


def _batches(loader: Loader, spans: list[Span]) -> Iterator[AlignedBatch]:
    return (aligned for span in spans for aligned in loader.aligned(span) if len(aligned.sources.main))


def _repeated_id(loader: Loader, spans: list[Span], repeated: Array) -> EvalReportError:
    """The rows are read once more, to name the first."""
    columns, seen = loader.job.id_columns, np.zeros(0, np.uint64)
    if loader.job.case_columns:
        return CannotStream(f"the rows of one {' and '.join(columns)} are not all together. Sort the file by that")
    for aligned in _batches(loader, spans):
        ids = joining.ids_to_join(table := aligned.sources.main, loader.job)
        if (again := np.isin(own := hashed(ids), seen)).any():
            return joining.repeated_id(table, ids, int(again.argmax()), columns)
        seen = np.append(seen, own[np.isin(own, repeated)])
    return EvalReportError(f"{len(repeated):,} of the ids are repeated. Give each row its own id.")


def _test_tables(loader: Loader, spans: list[Span]) -> Iterator[Table]:
    parts = (loader.read(aligned).splits() for aligned in _batches(loader, spans))
    return (part["test"].table for part in parts if "test" in part)


def _copied_rows(start: int, problem: str, tests: Tables) -> EvalReportError:
    way_out = "If these really are other cases, name a column of ids as `data.id`."
    return error_at(tests, start, None, f"{problem} {way_out}")


def refuse_faults(
    loader: Loader, spans: list[Span], evidence: Evidence, cases: int | None, tests: Table | None = None
) -> None:
    """`cases` is their number, if the truth has shown that they repeat. `tests` are the test rows, if in memory."""
    job, rows = loader.job, evidence.rows
    if evidence.ids and len(repeated := repeats.repeated_values(evidence.ids)):
        raise _repeated_id(loader, spans, repeated)
    refuse_signs(replace(job, truth_repeats=cases is not None), loader.datasets[loader.main].header, evidence.seen)
    for sums in evidence.sums.values():
        sums.refuse()
    tables = partial(_test_tables, loader, spans) if tests is None else partial(iter, [tests])
    if evidence.moments:
        crossing.refuse_shared_times(job, tables, loader.datasets[loader.main].head(), np.concatenate(evidence.moments))
    if not rows.rows:
        return
    if not job.id_columns:
        if copy := rows.first_copy():
            raise _copied_rows(*copy, tables)
        if not job.config.fits and len(loader) < repeats.MOST_ROWS:
            crossing.refuse_shared_cases(job, tables, loader.datasets[loader.main].head(), rows, cases)
        if cases is None and (copy := rows.overlap()):
            raise _copied_rows(*copy, tables)
    # The second column of an id, a slice or a fold may say why a model was run twice on the same cases.
    if not (job.id_columns[1:] or job.config.slicings or job.config.data.fold) and (copy := rows.renumbered_copy()):
        way_out = "If they are repeats on purpose, name the cases by `data.group`."
        raise error_at(tables, copy[0], None, f"{copy[1]} Only their ids are new. {way_out}")
