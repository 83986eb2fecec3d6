"""Opens the tables that a config names, and lines their rows up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from evalreport.config.schema import FileConfig
from evalreport.errors import ConfigError, EvalReportError, quoted, suggestion
from evalreport.inputs import joining, pairing
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.job import DATASET_TRUTH, FileKey, Job, Run
from evalreport.inputs.splits import TEST, read_split
from evalreport.tables.cases import CaseTable, by_case, case_rows
from evalreport.tables.cells import Arrow
from evalreport.tables.dataset import Dataset, open_dataset
from evalreport.tables.filtering import keep_rows
from evalreport.tables.memory import read_memory
from evalreport.tables.table import Table
from evalreport.text import folded
from evalreport.truth import Array

IN_MEMORY: FileKey = (Path(), None)


@dataclass
class Sources:
    """Tables whose rows correspond one to one."""

    main: Table
    by_run: dict[str, Table]
    test_only: set[str] = field(default_factory=set)  # runs whose other rows are only stand-ins
    by_position: list[str] = field(default_factory=list)  # the models whose files had no id to join on
    unmatched: dict[str, int] = field(default_factory=dict)  # for each model, its cases that the truth lacks
    ids: Arrow | None = None  # of the main table as it was aligned, where they were checked

    def take(self, rows: Array) -> "Sources":
        return self._viewed(lambda table: table.take(rows))

    def blanking(self, na_values: list[str] | None) -> "Sources":
        return self._viewed(lambda table: replace(table, na_values=tuple(na_values))) if na_values else self

    def _viewed(self, view: Callable[[Table], Table]) -> "Sources":
        views = {id(table): view(table) for table in (self.main, *self.by_run.values())}
        by_run = {key: views[id(table)] for key, table in self.by_run.items()}
        return replace(self, main=views[id(self.main)], by_run=by_run)


class Files:
    """Opens each file once. `data` is a table in memory that stands in for `data.path`."""

    def __init__(self, data: Any = None) -> None:
        self.given = None if data is None else read_memory("the DataFrame" if hasattr(data, "iloc") else "`data`", data)
        self.opened: dict[FileKey, Dataset] = {}
        self._wholes: dict[FileKey, Table] = {}

    def open(self, job: Job, section: FileConfig) -> FileKey | None:
        """The section's own file, or else the main one, if there is any."""
        data = job.config.data
        if section is data or not section.path:
            if (self.given is not None or data.dataset) and IN_MEMORY not in self.opened:
                table = _data_set(str(data.dataset)) if self.given is None else self.given
                self.opened[IN_MEMORY] = Dataset.holding(table)
            if IN_MEMORY in self.opened or not data.path:
                return IN_MEMORY if IN_MEMORY in self.opened else None
        key, file = job.file_of(section)
        if key not in self.opened:
            dataset = open_dataset(key[0], file, job.wants)
            first = next(iter(self.opened.values()), dataset)
            if not dataset.decimal and dataset.separator and dataset.separator == first.separator:
                dataset = replace(dataset, decimal=data.decimal)  # files saved alike write their numbers alike
            self.opened[key] = dataset
        return key

    def whole(self, key: FileKey) -> Table:
        if key not in self._wholes:
            self._wholes[key] = self.opened[key].whole()
        return self._wholes[key]

    def rows_of(self, job: Job, run: Run) -> Table:
        if (key := self.open(job, run.gives)) is None:
            raise _pathless(run)
        return keep_rows(table := self.whole(key), _shared_filters(job, run, table) | run.gives.filters)


def _data_set(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    truth = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return read_memory(f"the {name} data set", bunch.data.assign(**{DATASET_TRUTH: truth}))


def _pathless(run: Run) -> ConfigError:
    return ConfigError(("data", "path"), f"name the file that holds the columns of the model {quoted(run.model)}.")


def _is_output(job: Job, run: Run, column: str) -> bool:
    outputs = [*run.columns.values()]
    if job.truth_columns[1:]:
        outputs += [pattern.replace(PLACEHOLDER, label) for pattern in run.patterns for label in job.truth_columns]
    return folded(column) in map(folded, outputs)


def _shares(job: Job, run: Run, table: Table, column: str) -> bool:
    """Whether a run's file has this column of the main table, and the run does not read it as its own output."""
    return bool(table.positions(column)) and not _is_output(job, run, column) and not (run.patterns and table.is_array)


def _shared_filters(job: Job, run: Run, table: Table) -> dict[str, list[str]]:
    return {column: values for column, values in job.config.data.filters.items() if _shares(job, run, table, column)}


def locate(job: Job, files: Files) -> tuple[FileKey, dict[str, FileKey]]:
    """The main file and each run's, which hold every column that is named."""
    main_key, keys = files.open(job, job.config.data), {}
    for run in job.runs:
        if (own := files.open(job, run.gives)) is None:
            raise _pathless(run)
        keys[run.key] = own
    by_run = {run: files.opened[key].header for run, key in keys.items()}
    if main_key is None:
        if not keys:
            raise ConfigError(("data", "path"), "name the file that holds the truth.")
        marks = job.truth_columns[:1] or list(job.main_columns.values())
        holders = (run.key for run in job.runs if all(_shares(job, run, by_run[run.key], mark) for mark in marks))
        main_key = keys[next(holders, next(iter(keys)))]
    main = files.opened[main_key].header
    wanted = [(key, column, main) for key, column in job.main_columns.items()]
    for run in job.runs:
        filters = {(*run.place, "where", column): column for column in run.gives.filters}
        keys_of_items = {("data", "item"): job.config.data.item} if job.config.data.item else {}
        wanted += [(key, column, by_run[run.key]) for key, column in keys_of_items.items()]
        wanted += [(key, column, by_run[run.key]) for key, column in (run.columns | filters).items()]
    for key, column, table in wanted:
        if not table.positions(column):
            raise ConfigError(key, f"{table.name} has no column {quoted(column)}. {suggestion(column, table.names)}")
    for at, column in enumerate(job.config.report.columns):
        if not any(table.positions(column) for table in (main, *by_run.values())):
            problem = f"no file has a column {quoted(column)}. {suggestion(column, main.names)}"
            raise ConfigError(("report", "columns", at), problem)
    return main_key, keys


def _columns_that_must_agree(job: Job, run: Run, table: Table, *, is_long: bool) -> Iterator[str]:
    """In a long table, all that the main table's rows give. Another file need only agree on the truth."""
    ignored = {
        *job.id_columns,
        *(job.truth_columns if job.cases.has_rows else ()),
        *(column for other in job.runs for column in other.gives.filters),
    }
    for column in dict.fromkeys(job.main_columns.values() if is_long else job.truth_columns):
        if column not in ignored and _shares(job, run, table, column):
            yield column


def _cases(job: Job, table: Table) -> Table:
    if not (job.case_columns and all(map(table.positions, job.case_columns))):
        return table
    keys = joining.read_ids(table, job.case_columns)
    return by_case(table, case_rows(table, keys, job.case_columns[-1], in_order=job.cases.in_order), job.case_columns)


@dataclass(frozen=True)
class Aligner:
    """Lines the tables of one batch up with its main table."""

    job: Job
    has_labels: bool
    is_whole: bool
    checked: bool  # whether to look for faults, which only the first pass over the rows need do

    def _ids(self, table: Table) -> Arrow:
        ids = joining.ids_to_join(table, self.job)
        return joining.unique_ids(table, ids, self.job.id_columns) if self.checked else ids

    def align(self, whole: Table, tables: dict[str, Table]) -> Sources:
        job = self.job
        own_filters = [run.gives.filters for run in job.runs if tables[run.key] is whole and not run.gives.estimator]
        main_filters = own_filters[0] if own_filters and all(own_filters) else {}
        kept = keep_rows(whole, job.config.data.filters, allow_empty=not self.is_whole)
        main = _cases(job, keep_rows(kept, main_filters))
        sources, main_ids = Sources(main, {}), cache(partial(self._ids, main))
        if job.id_columns and self.checked:
            sources.ids = main_ids()
        joined = {(id(whole), str(main_filters)): main}
        for run in job.runs if len(main) else ():
            table, filters = tables[run.key], main_filters if run.gives.estimator else run.gives.filters
            if (id(table), str(filters)) not in joined:
                joined[id(table), str(filters)] = self._joined(sources, main_ids, whole, table, run)
            sources.by_run[run.key] = rows = joined[id(table), str(filters)]
            if job.config.data.parts and rows.rows is not None:
                lacks = rows.rows[read_split(main, job.config.data.parts)[0] != TEST] < 0
                is_partial = lacks.any() and (lacks.all() or job.config.missing_in(run.gives) == "error")
                sources.test_only |= {run.key} if is_partial else set()
        return sources

    def _joined(self, sources: Sources, main_ids: Callable[[], Arrow], whole: Table, table: Table, run: Run) -> Table:
        job, main, data = self.job, sources.main, self.job.config.data
        needed = (read_split(main, data.parts)[0] == TEST) if data.parts else None
        rows = keep_rows(table, _shared_filters(job, run, table) | run.gives.filters, allow_empty=not self.is_whole)
        lacking = [column for column in job.id_columns if not table.positions(column)]
        order: Array | None
        if job.id_columns and not lacking:
            rows = _cases(job, rows)
            spare = joining.ids_to_join(whole, job) if data.filters else None
            if job.cases.may_differ:
                order = joining.loosely_by_id(main_ids(), ids := self._ids(rows))
                joining.refuse_lost_zeros(main, main_ids(), rows, ids, job.id_columns[-1])
                if (order < 0).all():
                    joining.rows_by_id(main, main_ids(), rows, ids, None, None)  # which names some of each
                sources.unmatched[run.model] = len(joining.not_among(ids, main_ids() if spare is None else spare))
            else:
                needed = needed if job.config.missing_in(run.gives) == "error" else np.zeros(len(main), bool)
                order = joining.rows_by_id(main, main_ids(), rows, self._ids(rows), needed, spare)
        elif lacking and not (joining.is_bare(table) or job.cases.in_order):
            advice = suggestion(lacking[0], table.names)
            raise EvalReportError(f"{table.name} has no column {quoted(lacking[0])} to join on. {advice}")
        elif table is whole:
            raise ConfigError((*run.place, "where"), "the models of a long table are joined on `data.id`. Add it.")
        else:
            own = main.members if isinstance(main, CaseTable) else main
            if own.rows is not None and not run.gives.filters and len(table) == len(whole):
                rows = table.take(own.rows)
            order = joining.rows_by_position(own, rows, needed if own is main else None)
            if self.checked and order is None:
                keys = {folded(name) for key, name in job.roles.items() if key[1] in ("time", "series", "group")}
                pairing.refuse_other_order(own, rows, job.claimed(table) - keys)
            rows = by_case(rows, main.member_rows, job.case_columns) if isinstance(main, CaseTable) else rows
            sources.by_position += [run.model]
        rows = rows if order is None else rows.take(order)
        real = np.flatnonzero(order >= 0) if order is not None and (order < 0).any() else None
        sides = (main, rows) if real is None else (main.take(real), rows.take(real))
        if self.checked and len(sides[0]) and not job.cases.key:
            pairing.refuse_other_questions(job, *sides)
        for column in _columns_that_must_agree(job, run, table, is_long=table is whole) if self.checked else ():
            joining.check_agreement(
                *sides, column, job, as_labels=self.has_labels or column not in job.truth_columns[:1]
            )
        return rows
