"""Every model's metrics on one subset, and what a stream must tally for them."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

from evalreport.analyses.declaration import ALL_ROWS
from evalreport.analyses.plan import Plan
from evalreport.engine.accumulating import NO_RUN, Request, RowFilter
from evalreport.errors import EvalReportError, quoted
from evalreport.inference.intervals import RARE_CLASS
from evalreport.inference.measurements import Measurements, number, read_metrics, summaries_of
from evalreport.inference.paired import row_differences
from evalreport.inference.runs import over_runs
from evalreport.inference.subset import STRATA, Subset
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.user import MetricFailed
from evalreport.predictions import Layout, Slice
from evalreport.results import Estimate


def models_in(layout: Layout, selection: RowFilter) -> list[str]:
    """A model whose file has only the test rows is in no other split."""
    return [model for model, runs in layout.runs.items() if set(runs) <= layout.shapes[selection.split].keys()]


def requests_for(layout: Layout, selection: RowFilter, plan: Plan, paired: list[MetricSpec]) -> Iterator[Request]:
    """`paired` holds the metrics on which models will be compared here."""
    models, is_whole = models_in(layout, selection), selection == ALL_ROWS and layout.heaviest is None
    may_be_rare = not (is_whole and (layout.rows["test"] * layout.mean_truth > RARE_CLASS).all())
    for model in models:
        reads = list(summaries_of(plan.by_model[model], may_be_rare=may_be_rare))
        yield from (Request(selection, run, summary) for run in layout.runs[model] for summary in reads)
    if layout.heaviest is not None:
        yield Request(selection, NO_RUN, STRATA)
    elif not (layout.groups or layout.timeline):
        for metric in paired:
            single = sorted(model for model in models if metric in plan.by_model[model] and not layout.runs[model][1:])
            for first, second in combinations(single, 2) if metric.row_test else ():
                assert metric.row_test is not None
                yield Request(selection, first, row_differences(metric, metric.row_test, second))


def read_runs(subset: Subset, model: str, plan: Plan, where: str) -> list[Measurements]:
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


def read_models(subset: Subset, plan: Plan, where: str) -> dict[str, Measurements]:
    measurements = {}
    for model in models_in(subset.layout, subset.selection):
        measurements[model] = over_runs(read_runs(subset, model, plan, where), subset)
        subset.engine.release(subset.selection, model)
    return measurements


def to_estimates(
    measurements: dict[str, Measurements],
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
            n=layout.rows_before_dropping or subset.n if key == "answered" and not (slice_ or split) else subset.n,
            undefined_resamples=measurement.undefined_resamples,
            runs=len(layout.runs[model]) if layout.runs[model][1:] else None,
            run_sd=None
            if measurement.run_values is None
            else number(measurement.run_error * len(measurement.run_values) ** 0.5),
            **dict(measurement.measure),
        )
        for model, found in measurements.items()
        for (key, index), measurement in found.items()
        if index is None or (by_class and index != layout.no_answer)
    ]
