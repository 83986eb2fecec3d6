"""The same metrics on parts of the test rows: slices and folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from evalreport.analyses.declaration import Analysis, Evaluation
from evalreport.analyses.measuring import read_models, requests_for, to_estimates
from evalreport.analyses.plan import Plan
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.engine.draws import Resamples
from evalreport.engine.tallying import Engine
from evalreport.engine.threads import in_parallel
from evalreport.inference import gaps
from evalreport.inference.gaps import SliceFamily, SliceValue
from evalreport.inference.gates import GatePlan, judge, measure_for, worst_of
from evalreport.inference.measurements import number
from evalreport.inference.paired import adjust, is_clear
from evalreport.inference.standings import comparison
from evalreport.inference.subset import Subset
from evalreport.predictions import Layout, Slice
from evalreport.results import (
    Estimate,
    FoldSummary,
    GateOutcome,
    Measure,
    Note,
    Parameter,
    Record,
    SliceComparison,
    SliceInfo,
)

SMALL_SLICE = 30
PARITY_METRICS = ("selection_rate", "recall", "specificity")  # their spreads are given, in the headline or not
MOST_CLASS_ESTIMATES = 20_000  # over all slices; past this, slices keep only their overall values
SliceId = frozenset[tuple[str, str | None]]
ValueKey = tuple[str, str, int | None]  # the model, the metric and the class


def _id(slice_: Slice) -> SliceId:
    return frozenset(slice_.items())


def _selections(layout: Layout) -> dict[SliceId, tuple[RowFilter, Slice]]:
    """A slice that two slicings share is measured once."""
    found: dict[SliceId, tuple[RowFilter, Slice]] = {}
    for at, slicing in enumerate(layout.slicings):
        for code, slice_ in enumerate(slicing.slices if slicing.kind != "periods" else []):
            found.setdefault(_id(slice_), (RowFilter("test", at, code), slice_))
    return found


def _requests(evaluation: Evaluation) -> Iterator[Request]:
    layout, plan = evaluation.layout, evaluation.plan
    paired = [
        metric
        for metric in plan.metrics
        if metric is plan.primary or any(gate.metric == metric.key for gate in plan.gates)
    ]
    for selection, _ in _selections(layout).values():
        yield from requests_for(layout, selection, plan, paired)


@dataclass
class _Measured:
    info: SliceInfo
    estimates: list[Estimate]
    values: dict[ValueKey, SliceValue]
    for_gates: dict[int, Measure]
    comparisons: list[SliceComparison]


def _measure(
    engine: Engine, draws: Resamples, plan: Plan, baseline: str | None, by_class: bool, job: tuple[RowFilter, Slice]
) -> _Measured:
    (selection, slice_), key = job, plan.primary.key
    subset = Subset(engine, selection, draws)
    measurements = read_models(subset, plan, f"the slice {slice_}")
    across = {(gate.metric, gate.class_index) for gate in plan.gates if gate.config.across}
    values = {
        (model, *wanted): SliceValue.of(slice_, measurement, subset)
        for model, found in measurements.items()
        for wanted, measurement in found.items()
        if measurement.measure.value is not None
        and (wanted in across or (wanted[0] in (*plan.headline, *PARITY_METRICS) and wanted[1] is None))
    }
    comparisons = []
    if baseline and selection.slicing is not None and engine.layout.slicings[selection.slicing].kind == "slices":
        on_primary = {model: found[key, None] for model, found in measurements.items()}
        for model in (model for model in measurements if model != baseline):
            found = SliceComparison(slice=slice_, **dict(comparison(key, model, baseline, on_primary, subset)))
            sides = [values.get((side, key, None)) for side in (model, baseline)]
            found.p_value = found.p_value if all(side and side.is_testable for side in sides) else None
            comparisons.append(found)
    for_gates = {
        at: measure_for(gate, measurements, subset) for at, gate in enumerate(plan.gates) if slice_ in gate.slices
    }
    units = subset.n_clusters if engine.layout.groups else subset.n
    weights = subset.row_counts.class_weights
    share = number(weights[1] / weights.sum()) if engine.layout.has_positive else None
    engine.release(selection)
    info = SliceInfo(slice=slice_, n=subset.n, small=bool(units < SMALL_SLICE), positive_share=share)
    return _Measured(
        info, to_estimates(measurements, subset, slice_, by_class=by_class), values, for_gates, comparisons
    )


def _family(plan: Plan, measured: list[_Measured], key: ValueKey) -> SliceFamily:
    metric = next(metric for metric in plan.metrics if metric.key == key[1])
    return SliceFamily(key[0], metric, [one.values[key] for one in measured if key in one.values])


def _judge(plan: Plan, at: int, gate: GatePlan, measured: list[_Measured], level: float) -> GateOutcome:
    if not gate.config.across:
        outcomes = [judge(gate, one.for_gates[at], one.info.slice) for one in measured]
        return worst_of(outcomes) if gate.config.each else outcomes[0]
    family = _family(plan, measured, (gate.config.model, gate.metric, gate.class_index))
    if lacking := [one.info.slice for one in measured if one.for_gates[at].value is None]:
        return judge(gate, Measure(value=None)).model_copy(update={"failed_slices": lacking})
    if (found := gaps.spread(family, level)) is None:
        return judge(gate, Measure(value=None))
    outcome = judge(gate, Measure(value=found.value, low=found.low, high=found.high))
    return outcome if outcome.passed else outcome.model_copy(update={"failed_slices": [found.highest, found.lowest]})


def _slices(evaluation: Evaluation) -> Iterator[Record]:
    engine, draws, plan = evaluation.engine, evaluation.resamples["test"], evaluation.plan
    layout, jobs, level = engine.layout, _selections(engine.layout), draws.level
    per_slice = len(layout.classes) * sum(metric.per_class for own in plan.by_model.values() for metric in own)
    measure = partial(_measure, engine, draws, plan, evaluation.baseline, per_slice * len(jobs) <= MOST_CLASS_ESTIMATES)
    measured = dict(zip(jobs, in_parallel(measure, jobs.values(), plan.threads), strict=True))
    comparisons, folds = [item for one in measured.values() for item in one.comparisons], []
    known = {metric.key for metric in plan.metrics}
    compared = [key for key in dict.fromkeys((plan.primary.key, *plan.headline, *PARITY_METRICS)) if key in known]
    families: dict[tuple[frozenset[SliceId], ValueKey], SliceFamily] = {}
    for slicing in (slicing for slicing in layout.slicings if slicing.kind != "periods"):
        own = [measured[_id(slice_)] for slice_ in slicing.slices]
        if slicing.kind == "folds":
            folds = gaps.fold_summaries([estimate for one in own for estimate in one.estimates])
            continue
        for key in ((model, metric, None) for metric in compared for model in plan.by_model):
            families[frozenset(map(_id, slicing.slices)), key] = _family(plan, own, key)
    yield from (record for one in measured.values() for record in (one.info, *one.estimates))
    yield from gaps.slice_gaps([one for one in families.values() if one.metric.key in plan.headline], level)
    yield from filter(None, (gaps.spread(family, level) for family in families.values()))
    for item in adjust(comparisons):
        item.flagged = is_clear(item, level) and plan.primary.sign * (item.difference or 0) < 0
    for at, gate in enumerate(plan.gates):
        if gate.slices:
            evaluation.gates[at] = _judge(plan, at, gate, [measured[_id(slice_)] for slice_ in gate.slices], level)
    overall = evaluation.of_kind(Estimate)
    yield from (*comparisons, *folds)
    yield from (*_reversals(overall, comparisons, plan, level), *_pooling_notes(overall, folds, plan))


def _reversals(overall: list[Estimate], comparisons: list[SliceComparison], plan: Plan, level: float) -> list[Note]:
    """For each pair of models, the slice in which the one that is ahead overall most clearly loses."""
    values = {item.model: item.value for item in overall if item.metric == plan.primary.key}
    notes: dict[str, Note] = {}
    for item in sorted(comparisons, key=lambda item: item.p_adjusted or 1):
        own, other = values[item.model], values[item.against]
        if own is None or other is None or item.difference is None or not is_clear(item, level):
            continue
        if (own - other) * item.difference < 0:
            winner, loser = (item.model, item.against)[:: 1 if plan.primary.sign * (own - other) > 0 else -1]
            params: dict[str, Parameter] = {"metric": item.metric, "other": loser, "difference": abs(item.difference)}
            notes.setdefault(item.model, Note(code="loses_in_slice", model=winner, params=params, slice=item.slice))
    return list(notes.values())


def _pooling_notes(estimates: list[Estimate], folds: list[FoldSummary], plan: Plan) -> list[Note]:
    """For each model, the first ranking metric whose pooled value is clearly not the folds' mean."""
    ranking = {metric.key for metric in plan.overall if metric.needs == "score"}
    pooled = {(estimate.model, estimate.metric): estimate for estimate in estimates if estimate.class_ is None}
    notes: dict[str, Note] = {}
    for summary in folds:
        estimate = pooled[summary.model, summary.metric]
        if summary.metric in ranking and estimate.value is not None:
            reach = 0 if estimate.low is None or estimate.high is None else (estimate.high - estimate.low) / 2
            if abs(estimate.value - summary.mean) > max(0.02, reach):
                params: dict[str, Parameter] = {"metric": summary.metric, "value": estimate.value, "mean": summary.mean}
                notes.setdefault(summary.model, Note(code="pooled_folds", model=summary.model, params=params))
    return list(notes.values())


SLICES = Analysis(_slices, _requests, "Measuring subsets")
