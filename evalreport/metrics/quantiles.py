"""The median absolute error and the percentiles of a score, from the distribution of a value for each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalreport.metrics.declaration import POSITIVE, ByRow, MetricSpec, Percentile, Recipe
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.regression import absolute_error
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, Settled, Summary, cell, derived
from evalreport.metrics.tally import Sums
from evalreport.truth import Array

_STEPS = 128
_FEWEST_BEYOND = 4
_DROPPED_BITS = 40  # of a float's 52, which leaves a stream's sizes within 0.013%
_EITHER_SIDE = np.array([1 - 1e-13, 1 + 1e-13])


def _sizes(rows: Rows, by_row: ByRow) -> Array:
    sizes = np.asarray(by_row(rows), float)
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
        return float((self.values[np.searchsorted(reached, reached[-1] * _EITHER_SIDE / 2)] / 2).sum())

    def percentile(self, level: float) -> float:
        """As `numpy.percentile` gives it of the rows, each as often as its weight says."""
        reached = np.cumsum(self.weights)
        below, part = divmod(max(reached[-1] - 1, 0) * level, 1)
        ranks = np.searchsorted(reached, np.array([below, below + 1]) + 1e-9, "right")
        low, high = self.values[ranks.clip(max=len(reached) - 1)]
        return float(low + part * (high - low))


def distribution(name: str, by_row: ByRow) -> Summary[Sizes]:
    return Summary(f"distribution of {name}", lambda rows: Sizes.of(_sizes(rows, by_row), rows.weight))


def quantile(name: str, by_row: ByRow, level: float, exact: Callable[[Sizes], float]) -> Recipe:
    every = distribution(name, by_row)

    def nearby(known: Settled) -> Array:
        """The values around it that a resample's may take."""
        sizes, row_counts = known[every], known[ROW_COUNTS]
        # A resample moves its rank by about √(level × (1 − level) / units); this reaches ten times as far.
        reach = 10 * math.sqrt(level * (1 - level) / min(int(np.count_nonzero(row_counts.unit_rows)), row_counts.size))
        reached = np.cumsum(sizes.weights)
        levels = np.linspace(max(level - reach, 0), min(level + reach, 1), _STEPS) * reached[-1]
        ranks = np.searchsorted(reached, levels, side="left" if row_counts.is_weighted else "right")
        return np.unique(sizes.values[np.minimum(ranks, len(reached) - 1)])

    steps = derived(f"{name} near {level}", nearby, every)

    def count_steps(rows: Rows) -> Array:
        return rows.total_by(np.searchsorted(rows[steps][:-1], _sizes(rows, by_row)), len(rows[steps]))

    counts = cell(f"{name} in steps near {level}", count_steps, steps)

    def stepped(sums: Sums) -> Array:
        values, reached = sums.tally[steps], np.cumsum(sums[counts], axis=-1)
        lower, upper = ((reached < reached[..., -1:] * level * side).sum(axis=-1) for side in _EITHER_SIDE)
        return np.where(reached[..., -1] > 0, values[lower] / 2 + values[upper] / 2, np.nan)

    interval = Percentile(0 if level == 0.5 else _FEWEST_BEYOND / min(level, 1 - level))
    return Recipe(stepped, (counts, every), interval, lambda tally: exact(tally[every]), sorts=True)


SIZES = distribution("errors", absolute_error)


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
    quantile("errors", absolute_error, 0.5, lambda sizes: sizes.median),
    "lower",
    POSITIVE,
    unit="target",
    reference=_reference,
)
