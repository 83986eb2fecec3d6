"""Every metric of one model on one subset, with its interval."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalreport.inference.intervals import Bounds, Evidence, Terms, columns
from evalreport.inference.resampling import Subset
from evalreport.metrics.declaration import Metric, NoInterval
from evalreport.metrics.tally import Tally, Undefined
from evalreport.predictions import Array
from evalreport.results import Measure


@dataclass(frozen=True)
class Reading:
    """One number with its interval, and what a paired test needs of it."""

    metric: Metric
    measure: Measure
    size: float = 0.0
    undefined_resamples: int = 0
    resamples: Array | None = None
    by_row: Array | None = None  # DeLong's influence, or for McNemar whether each row is right
    terms: Terms | None = None


# By metric key and class index, which is None for an overall value.
Readings = dict[tuple[str, int | None], Reading]


def number(value: Any) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def value_of(metric: Metric, tally: Tally) -> tuple[Array, str]:
    """The value for each class or overall, and the reason for any that is NaN."""
    shape = tally.rows.n_classes if metric.per_class else 1
    if not len(tally.rows):
        return np.full(shape, np.nan), "no_weight"
    try:
        value = np.atleast_1d(metric.formula(tally.total))
        value = np.array([metric.exact(tally.rows)]) if metric.exact else value
    except Undefined as reason:
        return np.full(shape, np.nan), str(reason)
    value = np.where(np.isfinite(value), value, np.nan)
    if np.isfinite(metric.bounds).all():
        # Sums of weights leave a perfect score a rounding error short of its bound, or past it.
        value = np.clip(np.where(np.abs(value - metric.bounds[1]) < 1e-13, metric.bounds[1], value), *metric.bounds)
    return value, metric.undefined


def to_measure(value: Array, undefined: str, bounds: Bounds, index: int) -> Measure:
    point, low, high = number(value[index]), number(bounds.low[index]), number(bounds.high[index])
    if point is None:
        return Measure(value=None, undefined=undefined, no_interval="undefined")
    if low is None or high is None:
        return Measure(value=point, no_interval=str(bounds.reason[index]))
    return Measure(value=point, low=min(low, point), high=max(high, point), method=str(bounds.method[index]))


def measure(subset: Subset, tally: Tally, metrics: list[Metric], paired: Collection[int] = ()) -> Readings:
    """Resamples are kept for the overall values, and for the classes in `paired`."""
    values = [value_of(metric, tally) for metric in metrics]
    evidence = Evidence(subset, tally, tally.resampled(subset.draws.counts))
    readings: Readings = {}
    for metric, (value, undefined) in zip(metrics, values, strict=True):
        resamples = None
        if not subset.resampled:
            bounds = Bounds.none(value, "turned_off")
        elif isinstance(metric.interval, NoInterval):
            bounds = Bounds.none(value, metric.interval.reason)
        elif np.isnan(value).all():
            bounds = Bounds.none(value, "undefined")
        else:
            resamples = columns(metric.formula(evidence.resampled))
            bounds = evidence.bounds(metric, value, resamples)
        by_row = metric.correct(tally.rows) if metric.correct and subset.independent else bounds.influence
        by_class = metric.per_class and subset.sample.task != "binary"
        for class_ in range(len(value)) if by_class else [None]:
            index = -1 if class_ is None else class_
            found = to_measure(value, undefined, bounds, index)
            own = None if resamples is None or found.value is None else resamples[:, index]
            uses_resamples = own is not None and (found.method or "").startswith("bootstrap")
            readings[metric.key, class_] = Reading(
                metric,
                found,
                float(bounds.size[index]),
                int((~np.isfinite(own)).sum()) if own is not None and uses_resamples else 0,
                own.copy() if own is not None and (class_ is None or class_ in paired) else None,
                by_row,
                bounds.terms,
            )
    return readings
