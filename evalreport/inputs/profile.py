"""What must be known of all rows before any is tallied: found in each batch, merged, and settled as a `Layout`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Annotated

import numpy as np

from evalreport.errors import ConfigError, EvalReportError
from evalreport.inputs import history, splits
from evalreport.inputs.batch import Batch, totals
from evalreport.inputs.fingerprint import row_sum
from evalreport.inputs.job import Job
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.missing import Dropped, Notices
from evalreport.inputs.names import MOST_STREAMED, Names, Numbering
from evalreport.inputs.repeats import Grouping
from evalreport.inputs.slicing import FoundSlices, SliceKey, lookalike_notes
from evalreport.inputs.task_reader import TaskReader
from evalreport.merging import Additive, by_key
from evalreport.predictions import MARK, TRIVIAL, Chunk, History, Layout, Output, Sample, Slicing, Split, Timeline
from evalreport.results import Note
from evalreport.tables.spelling import identity
from evalreport.truth import Array, scrambled

_MOST_STEPS = 20_000
_MOST_SERIES = 1_000_000  # in a stream
_PERIODS = 12
Sliced = list[tuple[FoundSlices, Array]]


def _some_steps(*times: Array) -> Array:
    """All distinct times, or of very many a sample that the times themselves pick, with the first."""
    steps = np.unique(np.concatenate(times))
    if len(steps) <= _MOST_STEPS:
        return steps
    lots = scrambled(steps.view(np.uint64))
    return np.union1d(steps[:1], steps[lots <= np.partition(lots, _MOST_STEPS - 2)[_MOST_STEPS - 2]])


@dataclass(frozen=True)
class Profile(Additive):
    rows: Counter[Split] = field(default_factory=Counter)
    shapes: Annotated[dict[Split, dict[str, Output]], by_key(lambda first, later: first)] = field(default_factory=dict)
    heaviest: Annotated[float, max] = 0.0
    totals: Array | float = 0.0  # of the test rows
    graded: frozenset[tuple[str, str]] = frozenset()  # each run and score that has marks other than 0 and 1
    groups: dict[Split, Names] = field(default_factory=dict)
    series: dict[Split, Names] = field(default_factory=dict)
    steps: Annotated[dict[Split, Array], by_key(_some_steps)] = field(default_factory=dict)
    first_times: Annotated[dict[str, float], by_key(min)] = field(default_factory=dict)  # of each series' test rows
    is_date: bool = False
    slices: dict[int, FoundSlices] = field(default_factory=dict)
    dropped: Dropped = field(default_factory=Dropped)
    left_out: Counter[str] = field(default_factory=Counter)
    row_sum: int = 0
    listed_rows: int = 0
    selected: int = 0
    notices: Notices = field(default_factory=Counter)
    strata: dict[tuple[Split, str], Array] = field(default_factory=dict)  # totals for each value that is balanced


def _outputs(name: Split, batch: Batch) -> dict[str, Output]:
    return {key: output for key, output in batch.sample.outputs.items() if name == "test" or key not in batch.test_only}


def _without_rows(output: Output) -> Output:
    return output.take(np.zeros(0, np.intp))


def _by_stratum(batch: Batch, n_classes: int) -> dict[str, Array]:
    by_value: dict[str, Array] = {}
    if batch.strata:
        values, codes = batch.strata
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=len(values)))[:-1])
        for value, rows in zip(map(identity, values), members, strict=True):
            if len(rows):
                by_value[value] = by_value.get(value, 0) + totals(batch.sample.take(rows), n_classes)
    return by_value


def _graded(job: Job, sample: Sample) -> Iterator[tuple[str, str]]:
    for run, output in sample.outputs.items():
        marks = (
            output.marks if job.truth_columns or output.prediction is None else {MARK: output.prediction} | output.marks
        )
        yield from (
            (run, key) for key, values in marks.items() if ((values != 0) & (values != 1) & ~np.isnan(values)).any()
        )


def profile_batch(
    job: Job, batch: Batch, parts: dict[Split, Batch], sliced: Sliced, n_classes: int, *, streamed: bool
) -> Profile:
    profile = Profile(
        Counter({name: part.sample.n for name, part in parts.items()}),
        {
            name: {key: _without_rows(output) for key, output in _outputs(name, part).items()}
            for name, part in parts.items()
        },
        0.0 if batch.sample.weight is None else float(batch.sample.weight.max(initial=0)),
        groups={
            name: Names.of(part.groups, MOST_STREAMED if streamed else None)
            for name, part in parts.items()
            if part.groups
        },
        series={
            name: Names.of(part.series, _MOST_SERIES if streamed else None)
            for name, part in parts.items()
            if part.series
        },
        steps={name: _some_steps(part.times) for name, part in parts.items() if part.times is not None},
        is_date=batch.is_date,
        slices={at: found for at, (found, _) in enumerate(sliced)},
        dropped=batch.dropped,
        listed_rows=len(batch.sample),
        notices=batch.notices,
        graded=frozenset(_graded(job, batch.sample)),
        strata={
            (name, value): own for name, part in parts.items() for value, own in _by_stratum(part, n_classes).items()
        },
    )
    if (test := parts.get("test")) is None:
        return profile
    sample = test.sample
    firsts: dict[str, float] = {}
    if job.config.data.history and test.series and test.times is not None:
        earliest = np.full(len(test.series.values), np.inf)
        np.minimum.at(earliest, test.series.codes, test.times)
        for name, time in zip(map(identity, test.series.values), earliest.tolist(), strict=True):
            firsts[name] = min(time, firsts.get(name, np.inf))
    return replace(
        profile,
        totals=totals(sample, n_classes),
        first_times=firsts,
        row_sum=row_sum(sample, has_truth=bool(job.truth_columns)) if streamed else 0,
    )


@dataclass(frozen=True)
class Codebook:
    """Turns a batch's names into the codes that all chunks share."""

    groups: Numbering | None
    series: Numbering | None
    slices: list[dict[SliceKey, int]]
    timeline: Timeline | None
    periods: Array | None  # of each step
    repeats: Grouping | None
    history: History | None
    balance: dict[Split, dict[str, float]]  # the weight of each value of the column that is balanced

    def chunk(self, parts: dict[Split, Batch], sliced: Sliced, starts: Counter[Split]) -> Chunk:
        samples = {name: self._sample(name, part, starts[name]) for name, part in parts.items()}
        if self.repeats and "test" in samples:
            samples["test"] = replace(samples["test"], group=self.repeats(samples["test"]))
        codes = [
            np.array([known[key] for key in found.slices], np.int16)[own]
            for known, (found, own) in zip(self.slices, sliced, strict=False)
        ]
        if self.periods is not None and "test" in samples:
            codes.append(self.periods[samples["test"].step])
        return Chunk(samples, codes)

    def _sample(self, name: Split, part: Batch, start: int) -> Sample:
        sample, outputs, stop = part.sample, _outputs(name, part), start + part.sample.n
        position = np.arange(start, start + len(sample), dtype=np.int32 if stop < 2**31 else np.int64)
        series, weight = self.series.codes(part.series) if self.series and part.series else None, sample.weight
        if part.strata:
            weight = part.strata.mapped(
                [self.balance[name].get(identity(one), 0) for one in part.strata.values], 0, float
            )
        if (
            self.history
            and self.history.season > 1
            and name == "test"
            and series is not None
            and part.times is not None
        ):
            outputs[TRIVIAL] = Output(self.history.seasonal_naive(series, part.times), n_features=0)
        return replace(
            sample,
            outputs=outputs,
            weight=weight,
            position=position if sample.count is None else start + np.cumsum(sample.count) - sample.count,
            group=self.groups.codes(part.groups) if self.groups and part.groups else None,
            step=self.timeline.step_of(part.times) if self.timeline and part.times is not None else None,
            series=series,
        )


def _refuse_emptiness(job: Job, profile: Profile) -> None:
    profile.dropped.refuse_if_all()
    if split := job.config.data.parts:
        seen = [*(getattr(split, side) for side in profile.rows), *profile.left_out]
        if not profile.rows["test"] and not profile.dropped.count:
            raise splits.lacking(split, "test", seen)
        if split.validation and not profile.rows["validation"] and not job.config.is_one_of_several:
            raise splits.lacking(split, "validation", seen)
    if not profile.rows["test"]:
        unmatched = (
            "every test row has a count of 0"
            if job.config.data.count and profile.selected
            else "no row matches `where`"
        )
        cause = "every test row has a missing value" if profile.dropped.count else unmatched
        raise EvalReportError(f"{job.config.data.path or 'data'}: no rows are left, since {cause}.")
    if not np.asarray(profile.totals)[0]:
        raise ConfigError(("data", "weight"), "every evaluated row has a weight of 0, so nothing can be measured.")


def _periods(timeline: Timeline, test_steps: Array) -> tuple[Slicing, Array]:
    """Runs of equally many of the test rows' steps, each named by the time in its middle."""
    own = np.unique(timeline.step_of(test_steps))
    runs = np.array_split(own, min(_PERIODS, len(own)))
    middles = [repr(float(timeline.steps[run[0]] / 2 + timeline.steps[run[-1]] / 2)) for run in runs]
    of_step = np.searchsorted([run[0] for run in runs[1:]], np.arange(len(timeline.steps)), side="right")
    return Slicing([{timeline.column: middle} for middle in middles], "periods"), of_step.astype(np.int16)


def settle(
    job: Job, task: TaskReader, classes: ClassSet, profile: Profile, repeated: tuple[int, Grouping] | None
) -> tuple[Layout, Codebook, list[Note]]:
    """The repeats of a case, if `repeated` gives them, are resampled together."""
    config, notes = job.config, list[Note]()
    if count := profile.left_out.total():
        notes.append(
            Note(code="rows_dropped", variant="split", params={"count": count, "values": list(profile.left_out)[:20]})
        )
    _refuse_emptiness(job, profile)
    groups, series = (
        reduce(add, names.values()).numbering() if names else None for names in (profile.groups, profile.series)
    )
    if series and series.by_identity is None:
        raise ConfigError(
            ("data", "series"), f"a stream takes at most {_MOST_SERIES:,} series. Remove this key and `history`."
        )
    if "train" in profile.groups and (shared := profile.groups["train"].shared_with(profile.groups["test"])):
        notes.append(Note(code="group_leak", params={"count": shared}))
    ordered = [profile.slices[at].in_order() for at in sorted(profile.slices)]
    has_folds = len(ordered) > len(config.slicings)
    slicings = [
        Slicing(list(found.values()), "folds" if has_folds and not at else "slices") for at, found in enumerate(ordered)
    ]
    timeline = periods = past = None
    if config.data.time and series:
        timeline = Timeline(config.data.time, reduce(np.union1d, profile.steps.values()), profile.is_date)
        by_period, periods = _periods(timeline, profile.steps["test"])
        slicings.append(by_period)
        if config.data.history:
            past, flat = history.read_history(job, series, profile.first_times, is_date=profile.is_date)
            notes += flat
    runs = {name: [run.key for run in job.runs if run.model == name] or [name] for name in config.models}
    summed, heaviest, balance = np.asarray(profile.totals), profile.heaviest, dict[Split, dict[str, float]]()
    for (split, value), own in profile.strata.items():
        balance.setdefault(split, {})[value] = float(1 / own[0])
        heaviest = max(heaviest, balance[split][value])
    if balance:
        summed = np.sum([own / own[0] for (split, _), own in profile.strata.items() if split == "test"], axis=0)
    mean_truth, dropped, shapes = np.asarray(summed[1:] / summed[0], float), profile.dropped, dict(profile.shapes)
    notes += dropped.notes(mean_truth, classes.classes.names, has_truth=bool(job.truth_columns))
    notes += [Note(code=code, model=model, params={"count": count}) for (code, model), count in profile.notices.items()]
    shapes["test"] = {
        run: replace(
            output,
            answered_share=1 - dropped.unanswered[run] / dropped.tested,
            flags=frozenset(key for key in (MARK, *output.marks) if (run, key) not in profile.graded),
        )
        for run, output in shapes["test"].items()
    }
    occurring = {name: groups.occurring(names) for name, names in profile.groups.items() if groups}
    if repeated:
        occurring, rows = {"test": np.arange(repeated[0])}, profile.rows["test"]
        notes.append(Note(code="repeated_rows", variant="grouped", params={"count": rows, "cases": repeated[0]}))
    layout = Layout(
        classes.classes.names,
        classes.display_order,
        runs,
        shapes,
        dict(profile.rows),
        mean_truth,
        task.has_positive,
        config.ordered,
        occurring,
        heaviest if config.data.weight else None,
        slicings,
        timeline,
        series.names if series else [],
        past,
        dropped.tested if dropped.count else None,
        profile.listed_rows if config.data.count else None,
        frozenset(name for name, model in config.models.items() if model.report),
        classes.strays,
        classes.no_answer,
        bool(job.truth_columns),
        config.horizons or [],
    )
    codebook = Codebook(
        groups,
        series,
        [{key: at for at, key in enumerate(found)} for found in ordered],
        timeline,
        periods,
        repeated[1] if repeated else None,
        past,
        balance,
    )
    return layout, codebook, [*notes, *lookalike_notes(slicings)]
