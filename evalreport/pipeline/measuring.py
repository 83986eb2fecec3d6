"""Every model's metrics on one subset, and what a stream must tally for them."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

from evalreport.engine.accumulating import NO_RUN, Order, Selection
from evalreport.errors import EvalReportError, quoted
from evalreport.inference.paired import row_differences
from evalreport.inference.readings import Readings, number, read_metrics, summaries_of
from evalreport.inference.runs import over_runs
from evalreport.inference.subset import STRATA, Subset
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.user import MetricFailed
from evalreport.pipeline.plan import Plan
from evalreport.predictions import Layout, Slice
from evalreport.results import Estimate


def models_in(layout: Layout, selection: Selection) -> list[str]:
    """A model whose file has only the test rows is in no other split."""
    return [model for model, runs in layout.runs.items() if set(runs) <= layout.shapes[selection.split].keys()]


def orders_for(layout: Layout, selection: Selection, plan: Plan, paired: list[MetricSpec]) -> Iterator[Order]:
    """`paired` holds the metrics on which models will be compared here."""
    models = models_in(layout, selection)
    for model in models:
        reads = list(summaries_of(plan.by_model[model]))
        yield from (Order(selection, run, summary) for run in layout.runs[model] for summary in reads)
    if layout.heaviest is not None:
        yield Order(selection, NO_RUN, STRATA)
    elif not (layout.groups or layout.timeline):
        for metric in paired:
            single = sorted(model for model in models if metric in plan.by_model[model] and not layout.runs[model][1:])
            for first, second in combinations(single, 2) if metric.row_test else ():
                assert metric.row_test is not None
                yield Order(selection, first, row_differences(metric, metric.row_test, second))


def read_runs(subset: Subset, model: str, plan: Plan, where: str) -> list[Readings]:
    """The first run's cells stay, for its diagnostics."""
    found = []
    for run in subset.layout.runs[model]:
        try:
            found.append(read_metrics(subset, run, plan.by_model[model], plan.paired_classes))
        except MetricFailed as error:
            raise EvalReportError(f"the model {quoted(model)}, {where}: {error}") from error.__cause__
        if run != model:
            subset.engine.release(subset.selection, run)
    return found


def read_models(subset: Subset, plan: Plan, where: str) -> dict[str, Readings]:
    readings = {}
    for model in models_in(subset.layout, subset.selection):
        readings[model] = over_runs(read_runs(subset, model, plan, where), subset)
        subset.engine.release(subset.selection, model)
    return readings


def to_estimates(
    readings: dict[str, Readings],
    subset: Subset,
    slice_: Slice | None = None,
    split: Literal["train"] | None = None,
    *,
    by_class: bool = True,
) -> list[Estimate]:
    layout = subset.layout
    return [
        Estimate(
            model=model,
            metric=key,
            class_=None if index is None else layout.classes[index],
            slice=slice_,
            split=split,
            n=subset.n,
            undefined_resamples=reading.undefined_resamples,
            runs=len(layout.runs[model]) if layout.runs[model][1:] else None,
            run_sd=None if reading.run_values is None else number(reading.run_error * len(reading.run_values) ** 0.5),
            **dict(reading.measure),
        )
        for model, found in readings.items()
        for (key, index), reading in found.items()
        if by_class or index is None
    ]
