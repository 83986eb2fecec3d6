"""The time to an event, which may be censored. The definitions are those of R's survival and riskRegression."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalreport.config.rules import given_runs, refuse
from evalreport.config.schema import Config, FollowUpConfig, RunConfig
from evalreport.diagnostics import mistakes, notes
from evalreport.diagnostics.calibration import Risks, risk_calibration
from evalreport.diagnostics.curves import thin
from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel, rounded_sums
from evalreport.errors import ConfigError, Key, examples, quoted, suggestion
from evalreport.inference.measurements import number
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import Classes, ClassSet, LabelSet, missing_words, usual_pair
from evalreport.inputs.missing import CellReader
from evalreport.inputs.scores import read_column
from evalreport.inputs.signs.follow_up import DelayedEntry, PredictedTime
from evalreport.inputs.signs.stand_ins import CodesAmongMeasurements, CodesAmongScores
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.inputs.telltales import NO_EVENT, is_named
from evalreport.metrics import requests
from evalreport.metrics.declaration import (
    FRACTION,
    POSITIVE,
    UNBOUNDED,
    UP_TO_ONE,
    MetricSpec,
    StandardError,
    linearised,
)
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.summary import Rows, Settled, Summary, cell, derived, given, mean_cell
from evalreport.metrics.tally import Tally, Undefined
from evalreport.predictions import Layout, Output
from evalreport.results import Curve, FollowUpInfo, HorizonInfo, Note, Record, RiskGroup, Thresholds, Topic
from evalreport.stats.survival import AtHorizon, Censoring, Estimated, Pairs
from evalreport.tables.spelling import likeness, spelling
from evalreport.tables.table import Table
from evalreport.tasks.task import Task, one_column
from evalreport.truth import Array, Shown, Truth, hashes

_RISK_GROUPS = 3
_FEW_EVENTS = 30
_WELL_OFF = 1.05
_DRAWN_TIMES = 120
_EVENT_WORDS = (
    ("alive", "dead"),
    ("censored", "event"),
    ("censored", "dead"),
    ("生存", "死亡"),
    ("打ち切り", "イベント"),
)


@dataclass(frozen=True)
class FollowUp(Truth):
    """`values` are the times."""

    event: Array

    def hashes(self) -> Array:
        return hashes(self.canonical([])[0])

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        return np.where(self.event, self.values, -1 - self.values), names

    def shown(self, case: int, classes: list[str]) -> Shown:
        return f"{self.values[case]:g}" + "+" * (not self.event[case])

    def shown_output(self, output: Output, case: int, classes: list[str]) -> Shown:
        return float(_ranked_by(output, max(output.risks, default=0))[case])


def _ranked_by(output: Output, horizon: float) -> Array:
    return output.risks[horizon] if horizon in output.risks else given(output.score)


@dataclass(frozen=True)
class _Cohort:
    """All cases of a subset, since each one's weight depends on the others' follow-up."""

    position: Array
    count: Array
    curve: Censoring
    output: Output

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.curve, given(self.output.score))

    def of_rows(self, rows: Rows, values: Array) -> Array:
        if np.array_equal(self.position, rows.sample.position):
            return values
        return np.asarray(values[np.searchsorted(self.position, rows.sample.position)])

    def at(self, horizon: float, *, needs_events: bool = True) -> AtHorizon:
        if horizon >= self.curve.times[-1]:
            raise Undefined("past_follow_up")
        if not (at := AtHorizon(self.curve, horizon)).is_case.any() and needs_events:
            raise Undefined("no_events")
        return at


def _truth(rows: Rows) -> FollowUp:
    assert isinstance(rows.sample.truth, FollowUp)
    return rows.sample.truth


def _cohort(rows: Rows) -> _Cohort:
    truth = _truth(rows)
    weight, count = (np.ones(len(rows)) if own is None else own for own in (rows.weight, rows.sample.count))
    return _Cohort(rows.sample.position, count, Censoring(truth.values, truth.event, weight), rows.output)


_COHORT: Summary[_Cohort] = Summary("cohort", _cohort)


def _metric(
    key: str, horizon: float | None, estimate: Callable[[_Cohort], Estimated], name: str = "", **declared: Any
) -> MetricSpec:
    name = f"{key} {horizon} {name}"

    def settle(known: Settled) -> Estimated | str:
        try:
            return estimate(known[_COHORT])
        except Undefined as reason:
            return str(reason)

    result = derived(name, settle, _COHORT)

    def value(tally: Tally) -> float:
        if isinstance(own := tally[result], str):
            raise Undefined(own)
        return own.value

    def by_row(rows: Rows, field: str) -> Array:
        own = rows[result]
        return (
            np.zeros(len(rows))
            if isinstance(own, str)
            else rows[_COHORT].of_rows(rows, np.nan_to_num(getattr(own, field)))
        )

    def cases_and_others(rows: Rows) -> Array:
        truth = _truth(rows)
        is_case = truth.event & (truth.values <= (horizon or np.inf))
        return np.column_stack([rows.total(is_case), rows.total(None if horizon is None else truth.values > horizon)])

    effects = mean_cell(
        f"effects on {name}", lambda rows: by_row(rows, "slopes") * rows[_COHORT].curve.weight.sum(), _COHORT, result
    )
    sides = cell(f"sides at {horizon}", cases_and_others)
    recipe = linearised(
        value, effects, StandardError(lambda sums: (sums[sides][..., 0], sums[sides][..., 1])), sorts=False
    )
    recipe = replace(recipe, reads=(*recipe.reads, sides))
    metric = MetricSpec(key, recipe, needs="nothing", undefined="no_events", **declared)
    return replace(metric, row_loss=lambda rows: by_row(rows, "losses"), loss_reads=(_COHORT, result))


def _of_score(key: str, horizon: float | None) -> MetricSpec:
    def estimate(cohort: _Cohort) -> Estimated:
        return cohort.pairs.concordance(horizon and cohort.at(horizon).horizon)

    metric = _metric(key, horizon, estimate, best="higher", bounds=FRACTION, unit="fraction")
    return replace(metric, applies=lambda layout, output: output.score is not None, condition="a `score`")


def _of_risk(
    key: str, horizon: float, estimate: Callable[[AtHorizon, Array], Estimated], name: str = "", **declared: Any
) -> MetricSpec:
    def of_cohort(cohort: _Cohort) -> Estimated:
        at = cohort.at(horizon, needs_events=estimate in (AtHorizon.area, AtHorizon.scaled_brier))
        return estimate(at, _ranked_by(cohort.output, horizon))

    metric = _metric(key, horizon, of_cohort, name, **declared)
    return replace(
        metric,
        applies=lambda layout, output: horizon in output.risks,
        condition=f"a `risk` or `survival` at {horizon:g}",
    )


def _auc(time: Parameter) -> MetricSpec:
    metric = _of_risk("auc_at_time", time.value, AtHorizon.area, best="higher", bounds=FRACTION, unit="fraction")
    return replace(metric, applies=lambda layout, output: time.value in output.risks or output.score is not None)


def _benefits(at: AtHorizon, risk: Array, threshold: float, *, over_all: bool = False) -> Array:
    return np.asarray(((risk > threshold) - float(over_all)) * np.where(at.is_case, 1, -threshold / (1 - threshold)))


def _net_benefit(key: str, horizon: float) -> Family:
    def declare(threshold: Parameter) -> MetricSpec:
        def estimate(at: AtHorizon, risk: Array) -> Estimated:
            own = at.mean(_benefits(at, risk, threshold.value, over_all=key == "net_benefit_gain"))
            return own._replace(losses=at.factor * at.is_case - own.losses)

        return _of_risk(key, horizon, estimate, str(threshold.value), best="higher", bounds=UNBOUNDED)

    return Family(key, requests.INNER_RATE, declare)


def _at_times(stem: str, estimate: Callable[[AtHorizon, Array], Estimated], **declared: Any) -> Family:
    return Family(stem, requests.TIME, lambda time: _of_risk(f"{stem}_at_time", time.value, estimate, **declared))


_C_INDEX = _of_score("c_index", None)
_FAMILIES = (
    Family("c_uno", requests.TIME, lambda time: _of_score("c_uno", time.value)),
    Family("auc", requests.TIME, _auc),
    _at_times("brier", AtHorizon.brier, best="lower", bounds=FRACTION),
    _at_times("scaled_brier", AtHorizon.scaled_brier, best="higher", bounds=UP_TO_ONE),
    _at_times("oe_ratio", AtHorizon.observed_over_expected, best=1.0, bounds=POSITIVE),
)


def _follow_up(measured: MeasuredModel) -> Iterator[Record]:
    cohort = measured.tally[_COHORT]
    curve, count, horizons = cohort.curve, cohort.count, []
    for time in measured.planned.layout.horizons:
        has_left = curve.time <= time
        events, censored, at_risk = (
            int(count[own].sum()) for own in (has_left & curve.event, has_left & ~curve.event, ~has_left)
        )
        risk = number(1 - curve.survival[curve.passed(time)]) if at_risk else None
        horizons.append(HorizonInfo(time=time, events=events, censored=censored, at_risk=at_risk, risk=risk))
    halved, events = curve.times[curve.uncensored[1:] <= 0.5 + 1e-12], int(count[curve.event].sum())
    yield FollowUpInfo(
        events=events,
        censored=int(count.sum()) - events,
        median=halved[0] if len(halved) else None,
        longest=curve.times[-1],
        horizons=horizons,
    )
    if (fewest := min([events, *(own.events for own in horizons if own.at_risk)])) < _FEW_EVENTS:
        yield Note(code="small_sample", variant="events", params={"count": fewest})


def _ticks(longest: float) -> Array:
    power = 10 ** np.floor(np.log10(longest / 6)) if longest else 1.0
    return np.arange(
        0, longest * (1 + 1e-9) or 1, next(step * power for step in (1, 2, 5, 10) if longest <= 6 * step * power)
    )


def _risk_groups(measured: MeasuredModel) -> Iterator[RiskGroup]:
    """Drawn on a grid, so that the report holds no one's own time."""
    cohort = measured.tally[_COHORT]
    whole, score = cohort.curve, _ranked_by(cohort.output, max(cohort.output.risks, default=0))
    cuts = np.quantile(score, np.arange(1, _RISK_GROUPS) / _RISK_GROUPS, weights=whole.weight, method="inverted_cdf")
    group, ticks, grid = (
        np.searchsorted(cuts, score),
        _ticks(whole.times[-1]),
        np.linspace(0, whole.times[-1], _DRAWN_TIMES),
    )
    for place, members in enumerate((group == own for own in np.unique(group)), 1):
        curve = Censoring(whole.time[members], whole.event[members], whole.weight[members])
        times = grid[: int(np.searchsorted(grid, curve.times[-1])) + 1]
        yield RiskGroup(
            model=measured.model,
            group=place,
            times=[float(f"{time:.6g}") for time in times],
            survival=rounded_sums(curve.survival[curve.passed(times)]),
            ticks=ticks.tolist(),
            at_risk=[int(cohort.count[members & (whole.time >= tick)].sum()) for tick in ticks],
        )


def _at_horizons(measured: MeasuredModel) -> Iterator[Record]:
    cohort, grid = measured.tally[_COHORT], np.arange(100) / 100
    for horizon in measured.planned.layout.horizons:
        try:
            at = cohort.at(horizon)
        except Undefined:
            continue
        if horizon not in cohort.output.risks and cohort.output.score is None:
            continue
        weight = cohort.curve.weight * at.factor / cohort.curve.weight.sum()
        scores, rank = np.unique(-_ranked_by(cohort.output, horizon), return_inverse=True)
        fp, tp = (np.append(0, np.cumsum(np.bincount(rank, weight * side))) for side in (~at.is_case, at.is_case))
        x, y = map(rounded_sums, thin(fp / fp[-1], tp / tp[-1]))
        yield Curve(
            model=measured.model,
            kind="roc",
            horizon=horizon,
            x=x,
            y=y,
            prevalence=tp[-1],
            operating_point=None,
            band=None,
        )
        if horizon in cohort.output.risks:
            called, odds = np.searchsorted(scores, -grid), grid / (1 - grid)
            own, of_all = (rounded_sums(tp[among] - fp[among] * odds, 6) for among in (called, -1))
            yield Thresholds(
                model=measured.model,
                horizon=horizon,
                thresholds=grid.tolist(),
                series={},
                net_benefit=own,
                net_benefit_of_all=of_all,
                points=[],
            )
            yield risk_calibration(measured, _risks(horizon)).model_copy(update={"horizon": horizon})


def _risks(horizon: float) -> Risks:
    def outcomes(rows: Rows) -> tuple[Array, Array]:
        at = rows[_COHORT].at(horizon)
        return rows[_COHORT].of_rows(rows, at.is_case), rows[_COHORT].of_rows(rows, at.factor)

    return Risks(f"risks at {horizon}", lambda rows: rows.output.risks[horizon], outcomes, (_COHORT,))


def _miscalibrated(measured: MeasuredModel) -> Iterator[Note]:
    """Only where the whole interval of O/E lies well off 1, and for the last such horizon."""
    for time in reversed(measured.planned.layout.horizons):
        ratio = measured.measure(key := f"oe_ratio@{_spelt(time)}")
        if ratio.low is not None and ratio.high is not None and (ratio.low > _WELL_OFF or ratio.high < 1 / _WELL_OFF):
            yield notes.note_on(measured, "miscalibrated", "oe", metric=key, value=ratio.value)
            return


def _is_first(planned: PlannedModel) -> bool:
    return planned.model == next(iter(planned.layout.runs))


def _spelt(time: float) -> str:
    return spelling(repr(time))


class Survival(Task):
    name = "survival"
    signs = (DelayedEntry(), CodesAmongMeasurements(), CodesAmongScores(), PredictedTime())
    needs_all_rows = True
    options = ("positive", "horizons", "decision_thresholds")
    outputs = ("score", "risk", "survival")
    metrics = (_C_INDEX,)
    on_request = _FAMILIES
    diagnostics = (
        Diagnostic(_follow_up, applies=_is_first),
        Diagnostic(_risk_groups),
        Diagnostic(_at_horizons),
        Diagnostic(_miscalibrated),
        notes.inverted_score("c_index"),
        mistakes.worst_rows(mistakes.by_loss(lambda rows: np.zeros(len(rows)))),
        mistakes.changes(lambda rows: np.zeros(len(rows))),
    )
    sections = (Topic.SURVIVAL, Topic.MISTAKES)

    def with_defaults(self, config: Config) -> Config:
        of_models = (time for _, run in given_runs(config) for time in (*(run.risk or ()), *(run.survival or ())))
        return config.model_copy(update={"horizons": sorted(set(config.horizons or of_models))})

    def check_truth(self, config: Config) -> None:
        problem = "name both columns, as in `truth: {time: days, event: status}`."
        refuse(not isinstance(config.data.truth, FollowUpConfig), ("data", "truth"), problem)
        refuse(config.data.time, ("data", "time"), "the time to the event goes under `truth`. Remove this key.")
        refuse(config.decision_thresholds and not config.horizons, ("decision_thresholds",), "this needs `horizons`.")

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "score")
        refuse(run.risk and run.survival, key, "give only one of `risk` and `survival`.")

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        metrics = [_C_INDEX, *(family.member(_spelt(time)) for time in layout.horizons for family in _FAMILIES)]
        for threshold in config.decision_thresholds or ():
            metrics += [
                _net_benefit(key, layout.horizons[-1]).member(repr(threshold))
                for key in ("net_benefit", "net_benefit_gain")
            ]
        return metrics

    def usual_primary(self, config: Config) -> Sequence[str]:
        return ["c_index", *(f"auc@{_spelt(time)}" for time in (config.horizons or [])[-1:])]

    def usual_headline(self, config: Config, layout: Layout) -> Sequence[str]:
        return ["c_index", *(f"{family.stem}@{_spelt(time)}" for time in layout.horizons[-1:] for family in _FAMILIES)]

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        return {None: LabelSet.of(sources.main, column := job.truth_columns[1], sources.main.coded(column))}

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        """There are no classes. `scheme` holds the label of the event."""
        labels, positive = found[None], job.config.positive
        absent = missing_words(
            [value for value in labels.values if value not in ("NA", "<NA>", "NaN")] or ["1"], [labels]
        )
        statuses = Classes()
        statuses.include(value for value in labels.values if value not in absent)
        if len(statuses.names) > 2:
            raise labels.error(
                min(labels.counts, key=labels.counts.__getitem__),
                f"the event column has {examples(statuses.names)}, but it may only tell the event from censoring. "
                "A third value means competing risks, which are not supported: "
                "treating them as censored would overstate the risk.",
            )
        alike = set(map(likeness, statuses.names))
        pair = usual_pair(statuses.names) or next((pair for pair in _EVENT_WORDS if alike <= set(pair)), None)
        if positive is None and pair is None:
            raise ConfigError(
                ("positive",),
                f"say which of {examples(statuses.names)} is the event, as in `positive: {statuses.names[-1]}`.",
            )
        if positive is None and usual_pair(statuses.names) and is_named(NO_EVENT, job.truth_columns[1]):
            no, yes = usual_pair(statuses.names) or "01"
            raise labels.error(
                labels.values[0],
                f"under this name, {yes} may mean that there was no event. If so, write `positive: {no}`, and "
                f"otherwise `positive: {yes}`.",
            )
        if positive is not None and statuses.find(positive) is None and statuses.names[1:]:
            raise ConfigError(
                ("positive",), f"{quoted(positive)} is not a status here. {suggestion(positive, statuses.names)}"
            )
        return ClassSet(absent=absent, scheme=positive or (pair or "01")[1], outcomes=frozenset(statuses.names))

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> FollowUp:
        time = reader.numbers(table, job.truth_columns[0], (0, np.inf), "A time cannot be negative.")
        cells, event = reader.labels(table, job.truth_columns[1], classes.absent).cells, Classes([classes.scheme])
        return FollowUp(time, cells.mapped([event.find(value) is not None for value in cells.values], False, bool))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives = run.gives
        named = sorted((gives.risk or gives.survival or {}).items())
        risks = {time: read_column(table, column, "probability", reader) for time, column in named}
        risks = {time: (1 - values).round(15) for time, values in risks.items()} if gives.survival else risks
        if len(risks) > 1 and (risks[named[0][0]] > risks[named[-1][0]]).mean() > 0.5:
            kind, other = ("survival", "risk") if gives.survival else ("risk", "survival")
            raise ConfigError(
                (*run.place, kind),
                f"a risk cannot fall with time, but these do. If they are of {other}, name them under `{other}`.",
            )
        return Output(score=reader.numbers(table, str(gives.score)) if gives.score else None, risks=risks)
