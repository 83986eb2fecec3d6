"""Regression metrics that are functions of a few sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from scipy import special

from evalreport.merging import Additive
from evalreport.metrics import requests
from evalreport.metrics.declaration import (
    POSITIVE,
    UNBOUNDED,
    UP_TO_ONE,
    ByRow,
    MetricSpec,
    NoInterval,
    Recipe,
    Studentised,
    Transform,
    mean_of,
)
from evalreport.metrics.labels import hit_rate
from evalreport.metrics.reference import from_sklearn, sklearn_metrics
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import WEIGHT, Cell, Rows, Summary, mean_cell
from evalreport.metrics.tally import Sums, Undefined, remainder
from evalreport.stats.errors import ratio
from evalreport.truth import Array

_EPSILON = float(np.finfo(float).eps)


def error(rows: Rows) -> Array:
    return np.asarray(rows.prediction - rows.truth)


def absolute_error(rows: Rows) -> Array:
    return np.asarray(np.abs(error(rows)))


@dataclass(frozen=True)
class Extent(Additive):
    low: Annotated[float, min]
    high: Annotated[float, max]
    total: float  # weighted
    weight: float

    @property
    def centre(self) -> float:
        """Moments are taken about the mean, or a target near 1e9 would lose its variance to rounding."""
        return float(np.clip(self.total / self.weight, self.low, self.high))


def extent(name: str, by_row: ByRow) -> Summary[Extent]:
    def of_chunk(rows: Rows) -> Extent:
        values = by_row(rows)
        total, weight = (values.sum(), len(rows)) if rows.weight is None else (values @ rows.weight, rows.weight.sum())
        return Extent(float(values.min()), float(values.max()), float(total), float(weight))

    return Summary(f"extent of {name}", of_chunk)


TRUTH = extent("truth", lambda rows: rows.truth)
PREDICTION = extent("prediction", lambda rows: rows.prediction)
ERROR_SIZE = extent("error", absolute_error)
SQUARED_ERROR = mean_cell("squared error", lambda rows: error(rows) ** 2)
ABSOLUTE_ERROR = mean_cell("absolute error", absolute_error)
ABSOLUTE_TRUTH = mean_cell("absolute truth", lambda rows: np.abs(rows.truth))
DEVIATION = mean_cell("deviation", lambda rows: rows.truth - rows[TRUTH].centre, TRUTH)
SQUARED_DEVIATION = mean_cell("squared deviation", lambda rows: (rows.truth - rows[TRUTH].centre) ** 2, TRUTH)


def spread_of_truth(sums: Sums) -> Array:
    return remainder(sums[SQUARED_DEVIATION], ratio(sums[DEVIATION] ** 2, sums[WEIGHT]))


def _r2(sums: Sums) -> Array:
    return 1 - ratio(sums[SQUARED_ERROR], spread_of_truth(sums))


def _adjusted_r2(sums: Sums) -> Array:
    n, p = sums.tally[ROW_COUNTS].n, sums.tally.output.n_features or 0
    if n <= p + 1:
        raise Undefined("too_many_features")
    return np.asarray(1 - (1 - _r2(sums)) * (n - 1) / (n - p - 1))


def _r2_reference(rows: Rows) -> Any:
    # Shifted, since scikit-learn's own mean rounds badly far from zero.
    shift = np.median(rows.truth)
    return sklearn_metrics().r2_score(rows.truth - shift, rows.prediction - shift, sample_weight=rows.weight)


def smooth(formula: Callable[[Sums], Array], *cells: Cell) -> Recipe:
    return Recipe(formula, cells, Studentised(cells))


def _mean_unless(reason: str, barred: ByRow, name: str, by_row: ByRow, then: Transform = np.asarray) -> Recipe:
    """A mean that has no value if any row is barred."""
    found: Summary[bool] = Summary(reason, lambda rows: bool(barred(rows).any()), max)
    recipe = mean_of(mean_cell(name, lambda rows: np.where(barred(rows), 0, by_row(rows))), then=then)

    def formula(sums: Sums) -> Array:
        if sums.tally[found]:
            raise Undefined(reason)
        return recipe.formula(sums)

    return replace(recipe, formula=formula, reads=(*recipe.reads, found))


def _relative_error(rows: Rows) -> Array:
    return np.asarray(absolute_error(rows) / np.maximum(np.abs(rows.truth), _EPSILON))


def _symmetric_error(rows: Rows) -> Array:
    return np.nan_to_num(ratio(2 * absolute_error(rows), np.abs(rows.truth) + np.abs(rows.prediction)))


def _squared_log_error(rows: Rows) -> Array:
    return np.asarray((np.log1p(rows.prediction) - np.log1p(rows.truth)) ** 2)


def _within(most: Parameter) -> MetricSpec:
    def is_near(rows: Rows) -> Array:
        # 1.1 − 0.1 is within 1, though it may round to just above.
        return np.asarray(absolute_error(rows) <= most.value + 2 * _EPSILON * (np.abs(rows.truth) + most.value))

    return hit_rate("within", f"within {most.value}", is_near)


def deviance(key: str, power: float) -> MetricSpec:
    def barred(rows: Rows) -> Array:
        return (rows.prediction <= 0) | (rows.truth < 0 if power < 2 else rows.truth <= 0)

    def by_row(rows: Rows) -> Array:
        y, mu = rows.truth, rows.prediction
        if power == 1:
            return np.asarray(2 * (special.xlogy(y, y / mu) - y + mu))
        if power == 2:
            return np.asarray(2 * (np.log(mu / y) + y / mu - 1))
        first, second = 1 - power, 2 - power
        return np.asarray(2 * (y**second / (first * second) - y * mu**first / first + mu**second / second))

    recipe = _mean_unless("not_positive" if power < 2 else "not_above_zero", barred, f"deviance {power}", by_row)
    reference = from_sklearn("mean_tweedie_deviance", power=power)
    return MetricSpec(key, recipe, "lower", POSITIVE, unit="target", reference=reference, row_loss=by_row)


def _error_metric(key: str, recipe: Recipe, reference: ByRow) -> MetricSpec:
    return MetricSpec(key, recipe, "lower", POSITIVE, unit="target", reference=reference, row_loss=absolute_error)


_R2_CELLS = (SQUARED_ERROR, SQUARED_DEVIATION, DEVIATION, WEIGHT)
MSE = _error_metric("mse", mean_of(SQUARED_ERROR), from_sklearn("mean_squared_error"))
RMSE = _error_metric("rmse", mean_of(SQUARED_ERROR, then=np.sqrt), from_sklearn("root_mean_squared_error"))
MAE = _error_metric("mae", mean_of(ABSOLUTE_ERROR), from_sklearn("mean_absolute_error"))
R2 = MetricSpec("r2", smooth(_r2, *_R2_CELLS), "higher", UP_TO_ONE, undefined="constant_truth", reference=_r2_reference)
ADJUSTED_R2 = replace(
    R2,
    key="adjusted_r2",
    recipe=smooth(_adjusted_r2, *_R2_CELLS),
    applies=lambda layout, output: output.n_features is not None,
    condition="the model's `n_features`",
    reference=None,
)
MAX_ERROR = _error_metric(
    "max_error",
    Recipe(lambda sums: np.asarray(sums.tally[ERROR_SIZE].high), (ERROR_SIZE,), NoInterval("extreme_value")),
    lambda rows: sklearn_metrics().max_error(rows.truth, rows.prediction),
)
MAPE = MetricSpec(
    "mape",
    _mean_unless("zero_truth", lambda rows: rows.truth == 0, "relative error", _relative_error),
    "lower",
    POSITIVE,
    reference=from_sklearn("mean_absolute_percentage_error"),
    row_loss=_relative_error,
)
BIAS = MetricSpec("bias", mean_of(mean_cell("error", error)), 0.0, UNBOUNDED, unit="target")
RMSLE = MetricSpec(
    "rmsle",
    _mean_unless(
        "negative_value",
        lambda rows: (rows.truth < 0) | (rows.prediction < 0),
        "squared log error",
        _squared_log_error,
        np.sqrt,
    ),
    "lower",
    POSITIVE,
    reference=from_sklearn("root_mean_squared_log_error"),
    row_loss=_squared_log_error,
)
WAPE = MetricSpec(
    "wape",
    smooth(lambda sums: ratio(sums[ABSOLUTE_ERROR], sums[ABSOLUTE_TRUTH]), ABSOLUTE_ERROR, ABSOLUTE_TRUTH),
    "lower",
    POSITIVE,
    undefined="all_zero_truth",
)
SMAPE = MetricSpec(
    "smape", mean_of(mean_cell("symmetric error", _symmetric_error)), "lower", (0.0, 2.0), row_loss=_symmetric_error
)
WITHIN = Family("within", requests.DISTANCE, _within)

DEVIANCES = (
    deviance("poisson_deviance", 1),
    deviance("gamma_deviance", 2),
    Family("tweedie_deviance", requests.POWER, lambda power: deviance("tweedie_deviance", power.value)),
)
