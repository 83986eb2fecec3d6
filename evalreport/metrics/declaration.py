"""What a metric declares about itself, and the common shapes of a declaration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evalreport.metrics.tally import Cell, Rows, Sums, ratio, weight
from evalreport.predictions import Array, Output, Sample

Formula = Callable[[Sums], Array]
Parts = Callable[[Sums], tuple[Array, Array]]
FRACTION = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
POSITIVE = (0.0, math.inf)
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Proportion:
    """Wilson's interval on successes out of trials, mapped through `then` if the metric is a function of that share."""

    parts: Parts
    then: Callable[[Array], Array] | None = None
    pools_labels: bool = False  # a multilabel row then holds several trials, which are not independent


@dataclass(frozen=True)
class Studentised:
    """The bootstrap-t, for a smooth function of a few cells with long tails."""

    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class StandardError:
    """An interval from the bootstrap's standard error. The lighter of the `sides` limits what the rows can show."""

    sides: Parts | None = None
    influence: Callable[[Rows], Array] | None = None  # by row, for DeLong's exact variance


@dataclass(frozen=True)
class Average:
    """The standard error, widened for classes that look certain only because they are small."""

    of: "Metric"
    shares: Formula
    support: Formula


@dataclass(frozen=True)
class Percentile:
    """The resamples' own quantiles."""


@dataclass(frozen=True)
class NoInterval:
    reason: str


@dataclass(frozen=True, eq=False)
class Metric:
    key: str
    formula: Formula
    interval: Proportion | Studentised | StandardError | Average | Percentile | NoInterval
    needs: Literal["prediction", "score", "probability"] = "prediction"
    best: Literal["higher", "lower"] | float = "higher"  # a direction, or a target
    bounds: tuple[float, float] = FRACTION
    undefined: str = "overflow"  # why the formula gave no number
    per_class: bool = False  # the formula's last axis runs over the classes; binary reports the positive one
    exact: Callable[[Rows], float] | None = None  # the value, where the formula serves only the resamples
    applies: Callable[[Sample, Output], bool] = lambda sample, output: True
    condition: str = ""  # what `applies` asks for, as a message would say it
    reference: Callable[[Rows], Any] | None = None  # the same value from scikit-learn
    in_target_units: bool = False
    correct: Callable[[Rows], Array] | None = None  # by row, for McNemar's test

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is, and 0 for a metric with a target."""
        return {"higher": 1, "lower": -1}.get(str(self.best), 0)

    def merit(self, value: float) -> float:
        return -abs(value - self.best) if isinstance(self.best, float) else self.sign * value


def proportion(
    key: str, parts: Parts, *, then: Callable[[Array], Array] | None = None, pools_labels: bool = False, **rest: Any
) -> Metric:
    def formula(sums: Sums) -> Array:
        share = ratio(*parts(sums))
        return then(share) if then else share

    return Metric(key, formula, Proportion(parts, then, pools_labels), **rest)


def mean(key: str, cell: Cell, *, then: Callable[[Array], Array] = np.asarray, **rest: Any) -> Metric:
    """The weighted mean of what `cell` sums. Unless told otherwise, it is a loss."""
    declared: dict[str, Any] = {"interval": Studentised((cell, weight)), "best": "lower", "bounds": POSITIVE} | rest
    return Metric(key, lambda sums: then(ratio(sums[cell], sums[weight])), **declared)


def average(key: str, of: Metric, *, support: Formula, weighted: bool, undefined_as_zero: bool = False) -> Metric:
    """The average of a metric over the classes that occur in the truth and give it a value."""

    def observed(sums: Sums) -> Array:
        values = of.formula(sums.whole)
        return np.where(support(sums.whole) > 0, np.nan_to_num(values) if undefined_as_zero else values, np.nan)

    def shares(sums: Sums) -> Array:
        amounts = np.isfinite(observed(sums)) * (support(sums) if weighted else 1.0)
        return ratio(amounts, amounts.sum(axis=-1, keepdims=True))

    def formula(sums: Sums) -> Array:
        # A class that a resample misses keeps its observed value, or rare classes would split the resamples in two.
        values = of.formula(sums)
        held = np.where(np.isfinite(values) & (support(sums) > 0), values, np.nan_to_num(observed(sums)))
        return np.asarray((held * shares(sums)).sum(axis=-1))

    def reference(rows: Rows) -> float:
        assert of.reference is not None
        values = np.asarray(rows.summary(of.reference), float)
        values = np.nan_to_num(values) if undefined_as_zero else values
        truth = rows.truth
        amounts = (
            np.bincount(truth, rows.weight, rows.n_classes) if truth.ndim == 1 else np.average(truth, 0, rows.weight)
        )
        counted = (amounts > 0) & np.isfinite(values)
        return float(np.average(values[counted], weights=amounts[counted] if weighted else None))

    return Metric(
        key, formula, Average(of, shares, support), of.needs, undefined="no_class_defined", reference=reference
    )


def sklearn_metrics() -> Any:
    """Imported on use: it takes a second, and a large run never needs it."""
    import sklearn.metrics

    return sklearn.metrics


def from_sklearn(name: str, **options: Any) -> Callable[[Rows], Any]:
    """The reference for a metric whose scikit-learn function takes the truth and the predictions."""
    return lambda rows: getattr(sklearn_metrics(), name)(
        rows.truth, rows.prediction, sample_weight=rows.weight, **options
    )
