"""Every metric of one run on one subset, with its interval."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport.inference.intervals import Bounds, IntervalEstimator, Replicates, Terms
from evalreport.inference.subset import Subset
from evalreport.metrics.declaration import MetricSpec, NoInterval, Studentised
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Summary
from evalreport.metrics.tally import Tally, Undefined
from evalreport.results import Measure
from evalreport.stats.errors import jackknife_error
from evalreport.truth import Array


@dataclass(frozen=True)
class Measurement:
    """One number with its interval, and what a test needs of it."""

    metric: MetricSpec
    run: str
    measure: Measure
    size: float = 0.0
    error: float = math.nan  # from the rows alone
    degrees: float = 0.0
    undefined_resamples: int = 0
    resamples: Array | None = None
    left_out: Array | None = None
    terms: Terms | None = None
    run_values: Array | None = None  # of a mean over runs

    @property
    def run_error(self) -> float:
        values = self.run_values
        return 0.0 if values is None or len(values) < 2 else float(jackknife_error(values) / (len(values) - 1))

    @property
    def run_degrees(self) -> int:
        return 1 if self.run_values is None else len(self.run_values) - 1


# By metric key and class index, which is None for an overall value.
Measurements = dict[tuple[str, int | None], Measurement]


def number(value: Any) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def summaries_of(metrics: list[MetricSpec], *, may_be_rare: bool) -> Iterator[Summary[Any]]:
    for metric in metrics:
        yield from metric.recipe.reads
        if isinstance(kind := metric.recipe.interval, Studentised) and kind.if_rare and may_be_rare:
            yield kind.if_rare


def value_of(metric: MetricSpec, tally: Tally) -> tuple[Array, str]:
    """The value for each class or overall, and the reason for any that is NaN."""
    recipe, nothing = metric.recipe, np.full(len(tally.layout.classes) if metric.per_class else 1, np.nan)
    if not tally[ROW_COUNTS].carrying:
        return nothing, "no_weight"
    try:
        value = np.atleast_1d(recipe.exact(tally) if recipe.exact else recipe.formula(tally.total))
    except Undefined as reason:
        return nothing, str(reason)
    if not np.isfinite(value).all() and not all(
        np.isfinite(tally.summed(cell)).all() for cell in recipe.reads if cell.by_unit
    ):
        return nothing, "overflow"
    value = np.where(np.isfinite(value), value, np.nan)
    low, high = metric.bounds
    if math.isfinite(high - low):
        # Sums of weights leave a perfect score a rounding error short of its bound, or past it.
        value = np.clip(np.where(np.abs(value - high) < 1e-13, high, value), low, high)
    return value, metric.undefined


def to_measure(value: Array, undefined: str, bounds: Bounds, index: int) -> Measure:
    point, low, high = number(value[index]), number(bounds.low[index]), number(bounds.high[index])
    if point is None:
        return Measure(value=None, undefined=undefined, no_interval="undefined")
    if low is None or high is None:
        # On two or three rows an end can be infinite too, with no large number behind it.
        overflows = abs(point) > 1e30 and (math.isinf(bounds.low[index]) or math.isinf(bounds.high[index]))
        return Measure(value=point, no_interval="overflow" if overflows else str(bounds.reason[index]))
    return Measure(value=point, low=min(low, point), high=max(high, point), method=str(bounds.method[index]))


def read_metrics(
    subset: Subset, run: str, metrics: list[MetricSpec], paired: Collection[int] = (), tally: Tally | None = None
) -> Measurements:
    """Resamples are kept for the overall values, and for the classes in `paired`."""
    tally, subset = tally or subset.tally(run), subset.for_runs(run)
    metrics = [metric.for_output(tally.output) for metric in metrics]
    values = [value_of(metric, tally) for metric in metrics]
    cells = [cell for metric in metrics for cell in metric.recipe.reads if cell.by_unit and subset.row_counts.carrying]
    evidence = IntervalEstimator(subset, tally, tally.resampled(subset.counts, cells), tally.left_out())
    measurements: Measurements = {}
    for metric, (value, undefined) in zip(metrics, values, strict=True):
        replicates = None
        if not subset.resampled:
            bounds = Bounds.none(value, "turned_off")
        elif isinstance(metric.recipe.interval, NoInterval):
            bounds = Bounds.none(value, metric.recipe.interval.reason)
        elif np.isnan(value).all():
            bounds = Bounds.none(value, "undefined")
        else:
            replicates = evidence.replicate(metric, value)
            bounds = evidence.bounds(replicates)
        for class_ in range(len(value)) if metric.per_class and not subset.layout.has_positive else [None]:
            index = -1 if class_ is None else class_
            found = Measurement(metric, run, to_measure(value, undefined, bounds, index), float(bounds.size[index]))
            if replicates is not None and found.measure.value is not None:
                found = _with_replicates(found, replicates, bounds, index, keep=class_ is None or class_ in paired)
            measurements[metric.key, class_] = found
    return measurements


def _with_replicates(
    measurement: Measurement, found: Replicates, bounds: Bounds, index: int, *, keep: bool
) -> Measurement:
    resamples, left_out = found.resamples[:, index], None if found.left_out is None else found.left_out[:, index]
    uses_resamples = (measurement.measure.method or "").startswith("bootstrap") or not found.metric.is_smooth
    return replace(
        measurement,
        error=float(found.error[index]),
        degrees=float(found.degrees[index]),
        undefined_resamples=int((~np.isfinite(resamples)).sum()) if uses_resamples else 0,
        resamples=resamples.copy() if keep else None,
        left_out=left_out.copy() if keep and left_out is not None else None,
        terms=bounds.terms,
    )
