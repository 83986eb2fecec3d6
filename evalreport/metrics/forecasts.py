"""Errors scaled by each series' history, and metrics of quantiles and intervals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evalreport.metrics import requests
from evalreport.metrics.declaration import (
    FRACTION,
    POSITIVE,
    MetricSpec,
    StandardError,
    linearised,
    mean_of,
    share_of_rows,
)
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.regression import ABSOLUTE_TRUTH, absolute_error, smooth
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.summary import Cell, Rows, Settled, Summary, given, mean_cell
from evalreport.predictions import History, Layout, Output
from evalreport.stats.errors import ratio
from evalreport.truth import Array


def _scaled_error(key: str, power: int, scales: Callable[[History], Array]) -> MetricSpec:
    """The mean over series of each one's own value. A series counts once, whatever its rows and their weight."""

    def loss(rows: Rows) -> Array:
        assert rows.layout.history is not None
        return ratio(absolute_error(rows) ** power, scales(rows.layout.history)[given(rows.sample.series)])

    def by_series(rows: Rows) -> Array:
        series, count = given(rows.sample.series), len(rows.layout.series)
        return np.array([rows.binned(series, count, values) for values in (None, loss(rows))])

    sums: Summary[Array] = Summary(f"{key} by series", by_series)

    def values(known: Settled) -> Array:
        return np.asarray(ratio(known[sums][1], known[sums][0]) ** (1 / power))

    def value(known: Settled) -> float:
        counted = values(known)[~np.isnan(values(known))]
        return float(ratio(counted.sum(), len(counted)))

    def effects(rows: Rows) -> Array:
        own, weights, series = values(rows), rows[sums][0], given(rows.sample.series)
        slopes = ratio(weights.sum() / max(np.count_nonzero(~np.isnan(own)), 1), weights * power * own ** (power - 1))
        return np.asarray(np.nan_to_num((loss(rows) - own[series] ** power) * slopes[series]))

    return MetricSpec(
        key,
        linearised(value, mean_cell(f"effects on {key}", effects, sums), StandardError(), sorts=False),
        "lower",
        POSITIVE,
        undefined="flat_history",
        applies=lambda layout, output: layout.history is not None,
        condition="`data.history`",
        row_loss=lambda rows: np.nan_to_num(loss(rows)),
    )


def _pinball_loss(rows: Rows, level: float) -> Array:
    short = rows.truth - rows.output.quantiles[level]
    return np.asarray(np.maximum(level * short, (level - 1) * short))


def _pinball(given: Parameter) -> MetricSpec:
    level = round(given.value, 12)

    def reference(rows: Rows) -> Any:
        function = sklearn_metrics().mean_pinball_loss
        return function(rows.truth, rows.output.quantiles[level], sample_weight=rows.weight, alpha=level)

    return MetricSpec(
        "pinball",
        mean_of(mean_cell(f"pinball {level}", lambda rows: _pinball_loss(rows, level))),
        "lower",
        POSITIVE,
        "spread",
        unit="target",
        applies=lambda layout, output: level in output.quantiles,
        condition=f"the quantile {level:g} under `quantiles`",
        reference=reference,
        row_loss=lambda rows: _pinball_loss(rows, level),
    )


def shared_quantiles(layout: Layout) -> list[float]:
    """Those that every model with quantiles has. A mean over other levels for each model would not compare."""
    sets = [set(output.quantiles) for output in layout.outputs.values() if output.quantiles]
    return sorted(set.intersection(*sets)) if sets else []


def _quantile_loss(rows: Rows) -> Array:
    levels = shared_quantiles(rows.layout)
    return np.asarray(sum(2 * _pinball_loss(rows, level) for level in levels) / len(levels))


def inside(level: float) -> Cell:
    def is_inside(rows: Rows) -> Array:
        lower, upper = rows.output.intervals[level].T
        return np.asarray((lower <= rows.truth) & (rows.truth <= upper))

    return mean_cell(f"inside {level}", is_inside)


def below(level: float, *, strictly: bool = False) -> Cell:
    compare = np.less if strictly else np.less_equal
    return mean_cell(f"{compare.__name__} {level}", lambda rows: compare(rows.truth, rows.output.quantiles[level]))


def _width(rows: Rows, level: float) -> Array:
    lower, upper = rows.output.intervals[level].T
    return np.asarray(np.maximum(upper - lower, 0))  # crossed quantiles enclose nothing


def _winkler(rows: Rows, level: float) -> Array:
    lower, upper = rows.output.intervals[level].T
    outside = np.maximum(lower - rows.truth, 0) + np.maximum(rows.truth - upper, 0)
    return np.asarray(upper - lower + 2 / (1 - level) * outside)


def _of_interval(key: str, by_row: Callable[[Rows, float], Array], given: Parameter) -> MetricSpec:
    level = round(given.value, 12)

    def has_it(layout: Layout, output: Output) -> bool:
        return level in output.intervals

    def loss(rows: Rows) -> Array:
        return by_row(rows, level)

    return MetricSpec(
        key,
        mean_of(mean_cell(f"{key} {level}", loss)),
        "lower",
        POSITIVE,
        "spread",
        unit="target",
        applies=has_it,
        condition=f"an interval at {level:g} under `intervals`, or its two `quantiles`",
        row_loss=loss,
    )


def _coverage(given: Parameter) -> MetricSpec:
    level, like = round(given.value, 12), _of_interval("coverage", _width, given)
    return replace(
        like, recipe=share_of_rows(inside(level)), best=level, bounds=FRACTION, unit="fraction", row_loss=None
    )


_QUANTILE_LOSS = mean_cell("quantile loss", _quantile_loss)
MASE = _scaled_error("mase", 1, lambda history: history.mean_absolute)
RMSSE = _scaled_error("rmsse", 2, lambda history: history.mean_squared)
WQL = MetricSpec(
    "wql",
    smooth(lambda sums: ratio(sums[_QUANTILE_LOSS], sums[ABSOLUTE_TRUTH]), _QUANTILE_LOSS, ABSOLUTE_TRUTH),
    "lower",
    POSITIVE,
    "spread",
    undefined="all_zero_truth",
    applies=lambda layout, output: bool(output.quantiles and shared_quantiles(layout)),
    condition="`quantiles`, at a level that the other models with quantiles have too",
    row_loss=_quantile_loss,
)
PINBALL = Family("pinball", requests.INNER_RATE, _pinball)
COVERAGE = Family("coverage", requests.INNER_RATE, _coverage)
WIDTH = Family("width", requests.INNER_RATE, lambda level: _of_interval("width", _width, level))
WINKLER = Family("winkler", requests.INNER_RATE, lambda level: _of_interval("winkler", _winkler, level))
