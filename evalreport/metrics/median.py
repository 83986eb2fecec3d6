"""The median absolute error, from the distribution of the errors' sizes."""

import math
from dataclasses import dataclass

import numpy as np

from evalreport.metrics.declaration import POSITIVE, MetricSpec, Percentile, Recipe
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.regression import absolute_error
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, Settled, Summary, cell, derived
from evalreport.metrics.tally import Sums
from evalreport.truth import Array

_STEPS = 128
_DROPPED_BITS = 40  # of a float's 52, which leaves a stream's sizes within 0.013%
_HALVES = np.array([1 - 1e-13, 1 + 1e-13]) / 2


def _sizes(rows: Rows) -> Array:
    sizes = absolute_error(rows)
    if rows.layout.fineness is None:
        return sizes
    return np.asarray(((sizes.view(np.int64) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS).view(float))


@dataclass(frozen=True)
class Sizes:
    """The distinct sizes from the smallest up, with the rows and the weight that each has."""

    values: Array
    rows: Array
    weights: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Sizes":
        if weights is None:
            distinct, rows = np.unique(values, return_counts=True)
            return cls(distinct, rows, rows)
        distinct, index, rows = np.unique(values, return_inverse=True, return_counts=True)
        return cls(distinct, rows, np.bincount(index, weights))

    def __add__(self, other: "Sizes") -> "Sizes":
        values, index = np.unique(np.append(self.values, other.values), return_inverse=True)
        rows, weights = np.append(self.rows, other.rows), np.append(self.weights, other.weights)
        return Sizes(values, np.bincount(index, rows), np.bincount(index, weights))

    @property
    def median(self) -> float:
        reached = np.cumsum(self.weights)
        return float((self.values[np.searchsorted(reached, reached[-1] * _HALVES)] / 2).sum())


SIZES: Summary[Sizes] = Summary("error sizes", lambda rows: Sizes.of(_sizes(rows), rows.weight))


def _steps(known: Settled) -> Array:
    """Errors around the median that a resample's median may take."""
    sizes, row_counts = known[SIZES], known[ROW_COUNTS]
    # A resample moves the median's rank by about 0.5 / √units; this reaches ten times as far.
    reach = min(0.5, 5 / math.sqrt(min(int(np.count_nonzero(row_counts.unit_rows)), row_counts.size)))
    reached = np.cumsum(sizes.weights)
    levels = np.linspace(0.5 - reach, 0.5 + reach, _STEPS) * reached[-1]
    ranks = np.searchsorted(reached, levels, side="left" if row_counts.is_weighted else "right")
    return np.unique(sizes.values[np.minimum(ranks, len(reached) - 1)])


_NEAR_MEDIAN = derived("sizes near the median", _steps, SIZES)
_IN_STEPS = cell(
    "errors in steps",
    lambda rows: rows.total_by(np.searchsorted(rows[_NEAR_MEDIAN][:-1], _sizes(rows)), len(rows[_NEAR_MEDIAN])),
    _NEAR_MEDIAN,
)


def _stepped_median(sums: Sums) -> Array:
    steps, reached = sums.tally[_NEAR_MEDIAN], np.cumsum(sums[_IN_STEPS], axis=-1)
    lower, upper = ((reached < reached[..., -1:] * half).sum(axis=-1) for half in _HALVES)
    return np.where(reached[..., -1] > 0, steps[lower] / 2 + steps[upper] / 2, np.nan)


def _reference(rows: Rows) -> float:
    def median(weights: Array | None) -> float:
        return float(sklearn_metrics().median_absolute_error(rows.truth, rows.prediction, sample_weight=weights))

    if rows.weight is None:
        return median(None)
    # scikit-learn finds an exact half of the weight only to within one rounding error, so look on both sides of it.
    below = absolute_error(rows) <= Sizes.of(absolute_error(rows), rows.weight).median
    return sum(median(rows.weight * (1 + nudge * below)) for nudge in (1e-11, -1e-11)) / 2


MEDIAN_AE = MetricSpec(
    "median_ae",
    Recipe(_stepped_median, (_IN_STEPS, SIZES), Percentile(), lambda tally: tally[SIZES].median, sorts=True),
    "lower",
    POSITIVE,
    unit="target",
    reference=_reference,
)
