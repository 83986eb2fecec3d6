"""The same metrics on parts of the rows: slices, folds and the training split."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evalreport.inference import gaps
from evalreport.inference.gates import judge
from evalreport.inference.measuring import Readings, measure
from evalreport.inference.plan import Plan
from evalreport.inference.resampling import Draws, Subset
from evalreport.metrics.tally import Tally
from evalreport.pipeline.workers import in_parallel
from evalreport.predictions import Array, Predictions
from evalreport.results import Estimate, FoldSummary, Gap, Gate, Note, Parameter, Slice, SliceInfo

SMALL_SLICE = 30
MOST_CLASS_ESTIMATES = 20_000  # over all slices; past this, slices keep only their overall values


def paired_classes(plan: Plan) -> set[int]:
    return {gate.class_index for gate in plan.gates if gate.config.against and gate.class_index is not None}


def read_subset(subset: Subset, plan: Plan) -> dict[str, Readings]:
    return {
        model: measure(subset, Tally(subset.rows(output)), plan.by_model[model], paired_classes(plan))
        for model, output in subset.sample.outputs.items()
    }


def to_estimates(
    readings: dict[str, Readings],
    subset: Subset,
    slice_: Slice | None = None,
    split: Literal["train"] | None = None,
    *,
    by_class: bool = True,
) -> list[Estimate]:
    return [
        Estimate(
            model=model,
            metric=key,
            class_=None if index is None else subset.sample.classes[index],
            slice=slice_,
            split=split,
            n=subset.n,
            undefined_resamples=reading.undefined_resamples,
            **dict(reading.measure),
        )
        for model, found in readings.items()
        for (key, index), reading in found.items()
        if by_class or index is None
    ]


def judge_gates(plan: Plan, readings: dict[str, Readings], subset: Subset, slice_: Slice | None) -> dict[int, Gate]:
    return {at: judge(gate, readings, subset) for at, gate in enumerate(plan.gates) if gate.slice == slice_}


def on_primary(estimates: list[Estimate], plan: Plan) -> list[Estimate]:
    return [estimate for estimate in estimates if estimate.metric == plan.primary.key]


@dataclass
class Sliced:
    estimates: list[Estimate] = field(default_factory=list)
    gates: dict[int, Gate] = field(default_factory=dict)
    slices: list[SliceInfo] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    folds: list[FoldSummary] = field(default_factory=list)


def measure_slices(predictions: Predictions, draws: Draws, plan: Plan) -> Sliced:
    sample, sliced = predictions.test, Sliced()
    per_slice = len(sample.classes) * sum(metric.per_class for own in plan.by_model.values() for metric in own)
    by_class = per_slice * sum(len(slicing.slices) for slicing in predictions.slicings) <= MOST_CLASS_ESTIMATES

    def measure_slice(job: tuple[Slice, Array]) -> tuple[list[Estimate], dict[int, Gate]]:
        slice_, index = job
        subset = Subset(sample.take(index), draws.take(index))
        readings = read_subset(subset, plan)
        return to_estimates(readings, subset, slice_, by_class=by_class), judge_gates(plan, readings, subset, slice_)

    measured: dict[frozenset[tuple[str, str | None]], list[Estimate]] = {}
    families: list[gaps.Family] = []
    for slicing in predictions.slicings:
        keys = [frozenset(slice_.items()) for slice_ in slicing.slices]
        jobs = dict(zip(keys, zip(slicing.slices, slicing.indices(), strict=True), strict=True))
        jobs = {key: job for key, job in jobs.items() if key not in measured}
        for (key, (slice_, index)), (estimates, gates) in zip(
            jobs.items(), in_parallel(measure_slice, jobs.values()), strict=True
        ):
            measured[key] = estimates
            sliced.estimates += estimates
            sliced.gates |= gates
            units = len(index) if sample.group is None else len(np.unique(sample.group[index]))
            sliced.slices.append(SliceInfo(slice=slice_, n=len(index), small=units < SMALL_SLICE))
        estimates = [estimate for key in keys for estimate in measured[key]]
        if slicing.is_folds:
            sliced.folds = gaps.fold_summaries(estimates)
        else:
            primary = on_primary(estimates, plan)
            weights = np.bincount(slicing.codes, sample.weight).tolist()
            by_model = ([estimate for estimate in primary if estimate.model == model] for model in sample.outputs)
            families += [list(zip(own, weights, strict=True)) for own in by_model]
    sliced.gaps = gaps.slice_gaps(families, plan.primary, draws.level)
    return sliced


def pooling_notes(estimates: list[Estimate], folds: list[FoldSummary], plan: Plan) -> list[Note]:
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
