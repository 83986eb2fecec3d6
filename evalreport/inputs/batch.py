"""Aligned tables to checked rows. Groups, slices and times keep their names here, since other batches have others."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from evalreport.config.schema import BalanceConfig, SliceConfig, as_list
from evalreport.inputs.job import Job, Run
from evalreport.inputs.joining import read_ids, shown_id
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.marks import read_marks
from evalreport.inputs.missing import CellReader, Dropped, Notices
from evalreport.inputs.slicing import FoundSlices, read_slicing
from evalreport.inputs.sources import Sources
from evalreport.inputs.splits import SPLITS, TEST, read_split
from evalreport.inputs.task_reader import TaskReader
from evalreport.metrics.costs import BINARY_KINDS, may_be_negative
from evalreport.predictions import Output, Sample, Split, pick
from evalreport.results import Fitting, Note
from evalreport.tables.cells import encode
from evalreport.tables.table import Coded, Table
from evalreport.tables.times import read_times
from evalreport.truth import Array, Truth


@dataclass(frozen=True)
class Batch:
    table: Table  # the main one
    by_run: dict[str, Table]
    sample: Sample
    side: Array | None  # each row's index into `SPLITS`; None if all are test rows
    groups: Coded | None = None
    series: Coded | None = None
    strata: Coded | None = None  # the column whose values get equal weight
    times: Array | None = None
    is_date: bool = False
    test_only: frozenset[str] = frozenset()
    dropped: Dropped = field(default_factory=Dropped)
    notices: Notices = field(default_factory=Counter)
    folds: tuple[FoundSlices, Array] | None = None  # those that fitting made

    def take(self, index: Array) -> "Batch":
        groups, series, strata = (
            None if names is None else Coded(names.values, names.codes[index])
            for names in (self.groups, self.series, self.strata)
        )
        views = {id(table): table.take(index) for table in (self.table, *self.by_run.values())}
        return replace(
            self,
            table=views[id(self.table)],
            by_run={run: views[id(table)] for run, table in self.by_run.items()},
            sample=self.sample.take(index),
            side=pick(self.side, index),
            groups=groups,
            series=series,
            strata=strata,
            times=pick(self.times, index),
        )

    def splits(self) -> dict[Split, "Batch"]:
        """Those that have rows."""
        if self.side is None or (self.side == TEST).all():
            return {"test": self} if len(self.sample) else {}
        found = {name: np.flatnonzero(self.side == side) for side, name in enumerate(SPLITS)}
        return {name: self.take(rows) for name, rows in found.items() if len(rows)}


@dataclass(frozen=True)
class Fitted:
    batch: Batch
    described: Fitting
    notes: list[Note]
    saved: dict[str, bytes]  # files for the report folder, by name


def in_a_split(job: Job, sources: Sources) -> tuple[Sources, Array | None, Counter[str]]:
    """The rows that are in some split, which one each is in, and the others' count by value. Those stay unread."""
    data = job.config.data
    if not data.parts:
        return sources, None, Counter()
    side, others = read_split(sources.main, data.parts)
    if not others:
        return sources, side, Counter()
    cells = CellReader(sources.main, drop=data.missing == "drop").labels(sources.main, data.parts.column).cells
    counts = dict(zip(["", *cells.values], np.bincount(cells.codes + 1).tolist(), strict=False))
    kept = np.flatnonzero(side >= 0)
    return sources.take(kept), side[kept], Counter({value: counts.get(value, 0) for value in others})


def read_series(table: Table, columns: list[str], reader: CellReader) -> Coded:
    """Without a column, all rows are one series with no name."""
    named = [reader.names(table, column) for column in columns]
    if named[1:]:
        joined = encode(read_ids(table, columns))
        return Coded(list(map(shown_id, joined.values)), joined.codes)
    return named[0] if named else Coded([""], np.zeros(len(table), np.int8))


def _amounts(job: Job, table: Table, truth: Array, reader: CellReader) -> dict[str, Array]:
    """The cost of a missed positive may be empty for a negative, which can never incur it."""
    amounts = {}
    for kind, column in job.config.cost_columns.items():
        is_moot = truth != BINARY_KINDS.index(kind) // 2 if kind in BINARY_KINDS else None
        bounds = None if may_be_negative(kind) else (0, math.inf)
        amounts[column] = reader.numbers(table, column, bounds, "An error cannot cost less than 0.", is_moot)
    return amounts


def _counts(table: Table, column: str, reader: CellReader) -> Array:
    values = np.nan_to_num(reader.numbers(table, column, (0, 1e15), "A count is a whole number from 0."))
    if (broken := values % 1 != 0).any():
        problem = f"{float(values[broken.argmax()])!r} is no whole number. If these are weights, name them as `weight`."
        raise table.error(int(broken.argmax()), column, problem)
    return np.asarray(values, np.int64)


def totals(sample: Sample, n_classes: int) -> Array:
    """The weight, then the weighted truth. In extended precision, since the scale of neither is known yet."""
    weight = sample.total_weight
    wide = None if weight is None else weight.astype(np.longdouble)
    if n_classes:
        truth = sample.truth.class_totals(n_classes, weight)
    else:
        truth = np.asarray(np.sum(sample.truth.values * (1 if wide is None else wide), dtype=np.longdouble))
    return np.append(np.longdouble(len(sample)) if wide is None else wide.sum(), truth)


def _missing_score(job: Job, key: str, of_model: str | float) -> str | float:
    """What stands in for a mark would flatter a latency, so it holds only for scores that point the mark's way."""
    scores = job.config.scores
    is_mark = not job.truth_columns and scores[key].best == next(iter(scores.values())).best
    inherited = (way for way in (of_model, job.config.data.missing) if is_mark or way in ("error", "drop"))
    return next(way for way in (scores[key].missing, *inherited, "error") if way not in (None, "wrong")) or 0.0


def _read_run(
    job: Job,
    task: TaskReader,
    run: Run,
    table: Table,
    truth: Truth,
    classes: ClassSet,
    reader: CellReader,
    excused: Array | None,
) -> Output:
    policy, marks = job.config.missing_in(run.gives), dict[str, Array]()
    with reader.of_output(run.model, policy, excused) as unanswered:
        output = task.scored(job, task.read_output(job, run, table, classes, reader), truth, reader)
    if policy == "wrong":
        output = task.counted_wrong(output, truth, classes, unanswered)
    for key, column in (run.gives.scores or {}).items():
        if column == run.gives.score and not job.truth_columns and output.prediction is not None:
            marks[key] = output.prediction
            continue
        with reader.of_output(run.model, _missing_score(job, key, policy), excused, f"`scores.{key}.missing`"):
            marks[key] = read_marks(table, column, reader)
    answered = output.answered if output.answered is not None or policy == "error" else ~unanswered
    return replace(output, marks=marks, answered=answered)


def _forecast_steps(
    table: Table, column: str, times: Array, series: Coded, reader: CellReader, *, is_date: bool
) -> Array:
    """How many of its series' times lie after a row's origin, up to its own."""
    origins, are_dates = read_times(table, column)
    if are_dates != is_date:
        raise table.error(
            0, column, "one of the origin and the time has dates, and the other numbers. Write both alike."
        )
    reader.record(table, column, np.isnan(origins))
    if (early := times <= origins).any():
        raise table.error(int(early.argmax()), column, "the origin is not before the time that is forecast. Mend it.")
    own, start = series.codes + 1j * times, series.codes + 1j * origins  # complex numbers sort as pairs
    grid = np.unique(np.append(own, start) if np.isin(origins, times).any() else own)
    grid = grid[~np.isnan(grid)]
    steps, leads = np.searchsorted(grid, own, "right") - np.searchsorted(grid, start, "right"), times - origins
    distinct, known = np.unique(leads[~np.isnan(leads)]), ~np.isnan(leads)
    most_from_one = np.unique(start[known], return_counts=True)[1].max(initial=0)
    if 1 < len(distinct) <= most_from_one and np.ptp(steps[known]) >= len(distinct):
        # Every origin has the same leads, such as 1, 7 and 28 days, but the rows leave gaps between them.
        spacing = np.diff(np.unique(grid.imag)).min()
        by_lead = distinct / spacing if not (distinct % spacing).any() else np.arange(len(distinct)) + 1
        return np.asarray(by_lead.astype(int)[np.searchsorted(distinct, leads).clip(max=len(distinct) - 1)])
    return np.asarray(steps)


def _dropped(batch: Batch, reader: CellReader, has_truth: Array, n_classes: int) -> Dropped:
    sample, incomplete = batch.sample, reader.incomplete
    answered = {run: output.answered for run, output in sample.outputs.items() if output.answered is not None}
    if not (answered or incomplete.any()):
        return Dropped(0, sample.n, tested=sample.n)
    count = np.ones(len(sample), np.int8) if sample.count is None else sample.count
    tests = count if batch.side is None else count * (batch.side == TEST)
    lost = Sample(sample.truth, {}, sample.position, count=sample.count).take(incomplete & has_truth & (tests > 0))
    return Dropped(
        int(count[incomplete].sum()),
        sample.n,
        reader.empty,
        int(tests.sum()),
        Counter({run: int(tests[~own].sum()) for run, own in answered.items()}),
        frozenset(run for run, own in answered.items() if not own.all() and incomplete[~own].all()),
        totals(lost, n_classes),
    )


def read_batch(
    job: Job,
    task: TaskReader,
    sources: Sources,
    side: Array | None,
    classes: ClassSet,
    reader: CellReader,
    date_order: str | None,
) -> Batch:
    data, main, scored = job.config.data, sources.main, sources.blanking(job.config.data.na_values)
    if main.separator and not job.case_columns:  # each read of a text file passes over all of it
        own = (run for run in job.given_runs if sources.by_run[run.key] is main)
        main.preload_numbers(
            column
            for run in own
            for column in run.columns.values()
            if not (task.has_labels and column == run.gives.prediction)
        )
    truth, outputs = task.read_truth(job, scored.main, classes, reader), dict[str, Output]()
    has_truth = ~reader.incomplete
    for run in job.given_runs:
        excused = side != TEST if side is not None and run.key in sources.test_only else None
        outputs[run.key] = _read_run(job, task, run, scored.by_run[run.key], truth, classes, reader, excused)
    weight, count = None, _counts(main, data.count, reader) if data.count else None
    if isinstance(data.weight, str):
        weight = reader.numbers(main, data.weight, (0, math.inf), "A weight cannot be negative.")
    sample = Sample(
        truth,
        outputs,
        np.zeros(len(main), np.int8),
        weight,
        amounts=_amounts(job, main, truth.values, reader),
        count=count,
    )
    batch = Batch(main, sources.by_run, sample, side, reader.names(main, data.group) if data.group else None)
    if isinstance(data.weight, BalanceConfig):
        batch = replace(batch, strata=reader.names(main, data.weight.balance))
    if data.time:
        times, is_date = read_times(main, data.time, date_order)
        reader.record(main, data.time, np.isnan(times))
        series = read_series(main, as_list(data.series), reader)
        batch = replace(batch, series=series, times=times, is_date=is_date)
        if data.origin:
            steps = _forecast_steps(main, data.origin, times, series, reader, is_date=is_date)
            batch = replace(batch, table=main.with_column(job.config.step_column, steps))
    if data.fold and side is None:
        reader.names(main, data.fold)
    notices = reader.notices + Notices(
        {("cases_not_in_truth", model): count for model, count in sources.unmatched.items()}
    )
    dropped = _dropped(batch, reader, has_truth, len(classes.classes.names))
    batch = replace(batch, test_only=frozenset(sources.test_only), dropped=dropped, notices=notices)
    if (left_out := reader.incomplete | reader.unjudged).any():
        batch = batch.take(np.flatnonzero(~left_out))
    return batch if batch.sample.count is None else batch.take(np.flatnonzero(batch.sample.count))


def read_folds(table: Table, column: str) -> tuple[FoundSlices, Array]:
    return read_slicing(table, [SliceConfig(column=column)], ("data", "fold"))


def read_slicings(test: Batch, slicings: list[list[SliceConfig]], fold: str | None) -> list[tuple[FoundSlices, Array]]:
    """The folds first, if there are any."""
    found = [read_slicing(test.table, parts, ("slices", at), test.sample.count) for at, parts in enumerate(slicings)]
    return [test.folds, *found] if test.folds else [read_folds(test.table, fold), *found] if fold else found
