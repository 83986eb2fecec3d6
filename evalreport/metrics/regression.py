"""Regression metrics."""

import math

import numpy as np

from evalreport.metrics.declaration import (
    POSITIVE,
    UNBOUNDED,
    Metric,
    NoInterval,
    Percentile,
    Studentised,
    from_sklearn,
    mean,
    sklearn_metrics,
)
from evalreport.metrics.tally import Rows, Sums, Undefined, ratio, remainder, weight
from evalreport.predictions import Array

_MEDIAN_STEPS = 128


def error(rows: Rows) -> Array:
    return np.asarray(rows.prediction - rows.truth)


def signed_error(rows: Rows) -> Array:
    return rows.total(error(rows))


def squared_error(rows: Rows) -> Array:
    return rows.total(error(rows) ** 2)


def absolute_error(rows: Rows) -> Array:
    return rows.total(np.abs(error(rows)))


def relative_error(rows: Rows) -> Array:
    if not rows.truth.all():
        raise Undefined("zero_truth")
    return rows.total(np.abs(error(rows)) / np.maximum(np.abs(rows.truth), np.finfo(float).eps))


def _centre(rows: Rows) -> float:
    """Moments are taken about the mean, or a target near 1e9 would lose its variance to rounding."""
    return float(np.clip(np.average(rows.truth, weights=rows.weight), rows.truth.min(), rows.truth.max()))


def deviation(rows: Rows) -> Array:
    return rows.total(rows.truth - rows.summary(_centre))


def squared_deviation(rows: Rows) -> Array:
    return rows.total((rows.truth - rows.summary(_centre)) ** 2)


def r2(sums: Sums) -> Array:
    return 1 - ratio(sums[squared_error], remainder(sums[squared_deviation], ratio(sums[deviation] ** 2, sums[weight])))


def adjusted_r2(sums: Sums) -> Array:
    n, p = sums.rows.counted, sums.rows.output.n_features or 0
    if n <= p + 1:
        raise Undefined("too_many_features")
    return np.asarray(1 - (1 - r2(sums)) * (n - 1) / (n - p - 1))


def _median_and_steps(rows: Rows) -> tuple[float, Array]:
    """The weighted median of the absolute errors, and errors around it that a resample's median may take."""
    sizes = np.abs(error(rows))
    # A resample moves the median's rank by about 0.5 / √units; this reaches ten times as far.
    reach = min(0.5, 5 / math.sqrt(rows.n_units))
    levels = np.linspace(0.5 - reach, 0.5 + reach, _MEDIAN_STEPS)
    if rows.weight is None:
        sizes.sort()
        lower, upper = (len(sizes) - 1) // 2, len(sizes) // 2
        ranks = (levels * len(sizes)).astype(int)
    else:
        order = np.argsort(sizes)
        sizes, reached = sizes[order], np.cumsum(rows.weight[order])
        lower, upper = np.searchsorted(reached, reached[-1] / 2 * np.array([1 - 1e-13, 1 + 1e-13]))
        ranks = np.searchsorted(reached, levels * reached[-1])
    return float((sizes[lower] + sizes[upper]) / 2), np.unique(sizes[np.minimum(ranks, len(sizes) - 1)])


def median_error(rows: Rows) -> float:
    return rows.summary(_median_and_steps)[0]


def error_steps(rows: Rows) -> Array:
    steps = rows.summary(_median_and_steps)[1]
    return rows.total_by(np.searchsorted(steps[:-1], np.abs(error(rows))), len(steps))


def _stepped_median(sums: Sums) -> Array:
    steps, reached = sums.rows.summary(_median_and_steps)[1], np.cumsum(sums[error_steps], axis=-1)
    half = reached[..., -1:] / 2
    lower, upper = ((reached < half * factor).sum(axis=-1) for factor in (1 - 1e-13, 1 + 1e-13))
    return np.where(half[..., 0] > 0, (steps[lower] + steps[upper]) / 2, np.nan)


def _median_reference(rows: Rows) -> float:
    # scikit-learn finds an exact half of the weight only to within one rounding error, so look on both sides of it.
    def median(nudge: float) -> float:
        sizes = np.abs(error(rows))
        assert rows.weight is not None
        weights = rows.weight * np.where(sizes <= median_error(rows), 1 + nudge, 1)
        return float(sklearn_metrics().median_absolute_error(rows.truth, rows.prediction, sample_weight=weights))

    if rows.weight is None:
        return float(from_sklearn("median_absolute_error")(rows))
    return (median(1e-11) + median(-1e-11)) / 2


_R2_INTERVAL = Studentised((squared_error, squared_deviation, deviation, weight))

METRICS = [
    mean("mse", squared_error, reference=from_sklearn("mean_squared_error"), in_target_units=True),
    mean("rmse", squared_error, then=np.sqrt, reference=from_sklearn("root_mean_squared_error"), in_target_units=True),
    mean("mae", absolute_error, reference=from_sklearn("mean_absolute_error"), in_target_units=True),
    Metric(
        "r2", r2, _R2_INTERVAL, bounds=(-math.inf, 1.0), undefined="constant_truth", reference=from_sklearn("r2_score")
    ),
    Metric(
        "adjusted_r2",
        adjusted_r2,
        _R2_INTERVAL,
        bounds=(-math.inf, 1.0),
        undefined="constant_truth",
        applies=lambda sample, output: output.n_features is not None,
        condition="the model's `n_features`",
    ),
    Metric(
        "median_ae",
        _stepped_median,
        Percentile(),
        best="lower",
        bounds=POSITIVE,
        exact=median_error,
        reference=_median_reference,
        in_target_units=True,
    ),
    Metric(
        "max_error",
        lambda sums: np.abs(error(sums.rows)).max(),
        NoInterval("extreme_value"),
        best="lower",
        bounds=POSITIVE,
        reference=lambda rows: sklearn_metrics().max_error(rows.truth, rows.prediction),
        in_target_units=True,
    ),
    mean("mape", relative_error, reference=from_sklearn("mean_absolute_percentage_error")),
    mean("bias", signed_error, best=0.0, bounds=UNBOUNDED, in_target_units=True),
]
