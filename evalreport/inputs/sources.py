"""Opens the tables that a config names, and lines their rows up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalreport.config.schema import FileConfig, as_list
from evalreport.errors import ConfigError, EvalReportError, quoted, suggestion
from evalreport.inputs import joining
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.job import DATASET_TRUTH, FileKey, Job, Run
from evalreport.inputs.splits import TEST, read_split
from evalreport.predictions import Array
from evalreport.results import Note
from evalreport.tables.filtering import keep_rows
from evalreport.tables.formats import from_memory, open_table
from evalreport.tables.stray_rows import refuse_stray_rows
from evalreport.tables.table import Table
from evalreport.text import folded


@dataclass
class Sources:
    """Tables whose rows correspond one to one."""

    main: Table
    by_run: dict[str, Table]
    test_only: set[str] = field(default_factory=set)  # runs whose other rows are only stand-ins
    notes: list[Note] = field(default_factory=list)

    def take(self, rows: Array) -> "Sources":
        views = {id(table): table.take(rows) for table in (self.main, *self.by_run.values())}
        by_run = {key: views[id(table)] for key, table in self.by_run.items()}
        return replace(self, main=views[id(self.main)], by_run=by_run)


class Files:
    """Opens each file once. `data` is a table in memory that stands in for `data.path`."""

    def __init__(self, data: Any = None) -> None:
        self.given = None if data is None else from_memory("the DataFrame" if hasattr(data, "iloc") else "`data`", data)
        self.opened: dict[FileKey, Table] = {}

    def table(self, job: Job, section: FileConfig) -> Table | None:
        """The section's own file, or else the main one, if there is any."""
        data = job.config.data
        if section is data or not section.path:
            if self.given is None and data.dataset:
                self.given = _data_set(data.dataset)
            if self.given is not None or not data.path:
                return self.given
        key, file = job.file_of(section)
        if key not in self.opened:
            table = open_table(key[0], file, job.wants)
            first = next(iter(self.opened.values()), table)
            if not table.decimal and table.separator and table.separator == first.separator:
                table = replace(table, decimal=data.decimal)  # files saved alike write their numbers alike
            self.opened[key] = table
        return self.opened[key]

    def rows_of(self, job: Job, run: Run) -> Table:
        if (table := self.table(job, run.gives)) is None:
            raise _pathless(run)
        return keep_rows(table, _shared_filters(job, run, table) | run.gives.filters)


def _data_set(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    truth = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return from_memory(f"the {name} data set", bunch.data.assign(**{DATASET_TRUTH: truth}))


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


def whole_tables(job: Job, table_of: Callable[[FileConfig], Table | None]) -> tuple[Table, dict[str, Table]]:
    """The main table and each run's, before any row is filtered or joined, with every named column."""
    main = table_of(job.config.data)
    by_run = {}
    for run in job.runs:
        if (table := table_of(run.gives) if run.gives.path else main) is None:
            raise _pathless(run)
        by_run[run.key] = table
    if main is None:
        if not by_run:
            raise ConfigError(("data", "path"), "name the file that holds the truth.")
        marks = job.truth_columns[:1] or list(job.main_columns.values())
        holders = (
            by_run[run.key] for run in job.runs if all(_shares(job, run, by_run[run.key], mark) for mark in marks)
        )
        main = next(holders, next(iter(by_run.values())))
    wanted = [(key, column, main) for key, column in job.main_columns.items()]
    for run in job.runs:
        filters = {(*run.place, "where", column): column for column in run.gives.filters}
        wanted += [(key, column, by_run[run.key]) for key, column in (run.columns | filters).items()]
    for key, column, table in wanted:
        if not table.positions(column):
            raise ConfigError(key, f"{table.name} has no column {quoted(column)}. {suggestion(column, table.names)}")
    return main, by_run


def refuse_strays(job: Job, main: Table, by_run: dict[str, Table], *, has_labels: bool, whole: bool = True) -> None:
    for table in {id(table): table for table in (main, *by_run.values())}.values():
        own = [run for run in job.runs if by_run[run.key] is table]
        predictions = [run.gives.prediction for run in own if isinstance(run.gives.prediction, str)]
        read = [*(column for run in own for column in run.columns.values()), *job.truth_columns]
        read = [column for column in read if table.edges and table.positions(column)]
        read = [column for column in read if not table.holds_lists(column)]
        labels = [column for column in read if has_labels and column in (*predictions, *job.truth_columns)]
        numbers = [column for column in read if column not in labels]
        filtered = job.config.data.filters or any(run.gives.filters for run in own)
        refuse_stray_rows(
            table, labels, [] if filtered else numbers, job.config.classes or [], whole=whole and not filtered
        )


def columns_that_must_agree(job: Job, run: Run, table: Table, *, is_long: bool) -> Iterator[str]:
    """In a long table, all that the main table's rows give. Another file need only agree on the truth."""
    ignored = {*as_list(job.config.data.id), *(column for other in job.runs for column in other.gives.filters)}
    for column in dict.fromkeys(job.main_columns.values() if is_long else job.truth_columns):
        if column not in ignored and _shares(job, run, table, column):
            yield column


def align(job: Job, whole: Table, tables: dict[str, Table], *, has_labels: bool) -> Sources:
    data, id_columns = job.config.data, as_list(job.config.data.id)
    own_filters = [run.gives.filters for run in job.runs if tables[run.key] is whole and not run.gives.estimator]
    kept = keep_rows(whole, data.filters)
    main_filters = own_filters[0] if own_filters and all(own_filters) else {}
    main = keep_rows(kept, main_filters)
    ids = joining.unique_ids(main, id_columns) if id_columns else None
    sources, by_position = Sources(main, {}), list[str]()
    joined: dict[tuple[int, str], tuple[Table, bool]] = {(id(whole), str(main_filters)): (main, False)}
    for run in job.runs:
        table, filters = tables[run.key], main_filters if run.gives.estimator else run.gives.filters
        if (id(table), str(filters)) not in joined:
            needed = (read_split(main, data.parts)[0] == TEST) if data.parts else None
            rows = keep_rows(table, _shared_filters(job, run, table) | filters)
            if id_columns and all(map(table.positions, id_columns)):
                spare = joining.read_ids(whole, id_columns) if data.filters else None
                rows, stand_in = joining.join_by_id(main, ids, rows, id_columns, needed, spare)
            elif id_columns and not joining.is_bare(table):
                column = next(column for column in id_columns if not table.positions(column))
                raise EvalReportError(
                    f"{table.name} has no column {quoted(column)} to join on. {suggestion(column, table.names)}"
                )
            elif table is whole:
                raise ConfigError((*run.place, "where"), "the models of a long table are joined on `data.id`. Add it.")
            else:
                if main.rows is not None and not filters and len(table) == len(whole):
                    rows = table.take(main.rows)
                rows, stand_in = joining.pair_by_position(main, rows, needed)
                by_position += [run.model] * (run.model not in by_position)
            real = np.flatnonzero(~stand_in) if stand_in.any() else None
            sides = (main, rows) if real is None else (main.take(real), rows.take(real))
            for column in columns_that_must_agree(job, run, table, is_long=table is whole):
                joining.check_agreement(*sides, column, job, as_labels=has_labels or column not in job.truth_columns)
            joined[id(table), str(filters)] = rows, real is not None
        sources.by_run[run.key], is_partial = joined[id(table), str(filters)]
        sources.test_only |= {run.key} if is_partial else set()
    sources.notes += [Note(code="paired_by_position", params={"models": by_position})] * bool(by_position)
    return sources
