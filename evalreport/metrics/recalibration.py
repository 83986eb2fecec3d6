"""Calibration slope and intercept: unpenalised logistic regressions of the truth on the predicted log-odds."""

from dataclasses import dataclass, replace

import numpy as np

from evalreport.metrics.declaration import UNBOUNDED, MetricSpec, StandardError, linearised
from evalreport.metrics.roc import EDGES, SIDES, by_place, sides
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import CACHE_ROWS, Rows, Settled, Summary, given, mean_cell
from evalreport.metrics.tally import Tally, Undefined
from evalreport.predictions import pick
from evalreport.truth import Array

_WARM_START_ROWS = 40_000
_GRID, _REACH = 512, 16  # steps to a unit of x, and units on each side of 0


@dataclass(frozen=True)
class _Regression:
    """The log-odds of `truth` as a + b·x if `has_slope`, else as a + x."""

    x: Array
    truth: Array
    weight: Array | None
    has_slope: bool

    def take(self, span: slice) -> "_Regression":
        return _Regression(self.x[span], self.truth[span], pick(self.weight, span), self.has_slope)

    def log_odds(self, coefficients: Array) -> Array:
        return np.asarray(coefficients[0] + (coefficients[1] * self.x if self.has_slope else self.x))

    def state(self, coefficients: Array) -> tuple[float, Array, Array]:
        """The loss, the gradient of the likelihood, and the information matrix."""
        sums = np.zeros(6)
        for start in range(0, len(self.x), CACHE_ROWS // 8):
            part = self.take(slice(start, start + CACHE_ROWS // 8))
            sign = 2.0 * part.truth - 1
            margin = sign * part.log_odds(coefficients)
            odds = np.exp(-np.abs(margin))
            likelier = 1 / (1 + odds)
            loss = np.log1p(odds) - np.minimum(margin, 0)
            residual = sign * likelier * np.where(margin > 0, odds, 1.0)
            variance = odds * likelier * likelier
            if part.weight is not None:
                loss, residual, variance = loss * part.weight, residual * part.weight, variance * part.weight
            moment = variance * part.x
            sums += [loss.sum(), residual.sum(), residual @ part.x, variance.sum(), moment.sum(), moment @ part.x]
        size = 1 + self.has_slope
        return sums[0], sums[1 : 1 + size], np.array([sums[3:5], sums[4:6]])[:size, :size]

    def coarse(self) -> "_Regression":
        """Close rows are joined at their mean. That moves the fit so little that one step on the rows completes it."""
        cell = 2 * ((self.x.clip(-_REACH, _REACH) + _REACH) * _GRID).astype(np.intp) + self.truth
        weights = np.bincount(cell, self.weight)
        sums = np.bincount(cell, self.x if self.weight is None else self.x * self.weight)
        filled = np.flatnonzero(weights)
        return _Regression(sums[filled] / weights[filled], filled % 2 == 1, weights[filled], self.has_slope)

    def start(self) -> Array:
        if len(self.x) > _WARM_START_ROWS and not (coarse := self.coarse()).obstacle() and (fit := coarse.solve()):
            return fit[0]
        share = np.average(self.truth, weights=self.weight)
        base = np.log(share / (1 - share))
        return np.array([base, 0.0] if self.has_slope else [base - np.median(self.x)])

    def obstacle(self) -> str | None:
        """Why no finite fit exists, if none does."""
        if self.truth.all() or not self.truth.any():
            return "one_class"
        if not self.has_slope:
            return None
        positives, negatives = self.x.compress(self.truth), self.x.compress(~self.truth)
        if positives.min() >= negatives.max() or positives.max() <= negatives.min():
            return "constant_probability" if self.x.min() == self.x.max() else "separated"
        return None

    def solve(self) -> tuple[Array, Array] | None:
        """Newton's method, halving a step that raises the loss. Gives the coefficients and their information."""
        coefficients = self.start()
        loss, gradient, information = self.state(coefficients)
        for _ in range(100):
            if not np.linalg.det(information) > 0:
                return None
            step = np.linalg.solve(information, gradient)
            if np.abs(step).max() < 1e-5:  # the error left after this step is near its square
                return coefficients + step, information
            step *= min(1.0, (10 + np.abs(coefficients).max()) / np.abs(step).max())
            while (trial := self.state(coefficients + step))[0] > loss * (1 + 1e-12) and np.abs(step).max() > 1e-12:
                step /= 2
            coefficients, (loss, gradient, information) = coefficients + step, trial
        return None


def _log_odds(rows: Rows) -> Array:
    if rows.output.score_kind == "logit":
        return rows.score
    odds = 1 - rows.probability
    return np.asarray(np.log(np.divide(rows.probability, odds, out=odds), out=odds))


@dataclass(frozen=True)
class _Points:
    """What is fitted: in memory the rows themselves, and in a stream the weight and summed log-odds in each place."""

    x: Array
    truth: Array | None
    weight: Array | None
    certain_and_wrong: bool

    def __add__(self, other: "_Points") -> "_Points":
        wrong = self.certain_and_wrong or other.certain_and_wrong
        if self.truth is None:
            return _Points(self.x + other.x, None, given(self.weight) + given(other.weight), wrong)
        weight = None if self.weight is None else np.append(self.weight, given(other.weight))
        return _Points(np.append(self.x, other.x), np.append(self.truth, given(other.truth)), weight, wrong)


def _points(rows: Rows) -> _Points:
    x, truth = _log_odds(rows), rows.truth == 1
    # A probability of 0 or 1 that comes true adds nothing to the likelihood.
    finite = np.isfinite(x)
    kept = slice(None) if finite.all() else finite
    wrong = kept is finite and bool(((x > 0) != truth)[~finite].any())
    if rows.layout.fineness is None:
        return _Points(x[kept], truth[kept], pick(rows.weight, kept), wrong)
    counted = finite if kept is finite else None
    return _Points(by_place(rows, np.where(finite, x, 0))[0], None, by_place(rows, counted)[0], wrong)


def _fits(points: _Points, known: Settled) -> dict[bool, "_Fit | str"]:
    """The fit with and without a slope, or the reason that there is none."""
    if points.certain_and_wrong:
        return dict.fromkeys((False, True), "certain_and_wrong")
    x, truth, weights, row_counts = points.x, points.truth, points.weight, known[ROW_COUNTS]
    if truth is None:
        filled = np.flatnonzero(given(weights))
        weights = given(weights)[filled]
        # Rounded, so that sums of one value give that value back on both sides.
        x, truth = (x[filled] / weights).round(10), filled % 2 == 1
    centre, scale = (float(x.mean()), float(x.std()) or 1.0) if len(x) else (0.0, 1.0)
    fits: dict[bool, _Fit | str] = {}
    for has_slope in (False, True):
        regression = _Regression((x - centre) / scale if has_slope else x, truth, weights, has_slope)
        if obstacle := regression.obstacle():
            fits[has_slope] = "separated" if obstacle == "one_class" and row_counts.class_carrying.all() else obstacle
        elif solved := regression.solve():
            coefficients, information = solved
            effect = np.linalg.inv(information)[-1] * row_counts.carrying
            fits[has_slope] = _Fit(coefficients, effect, *((centre, scale) if has_slope else (0.0, 1.0)))
        else:
            fits[has_slope] = "no_convergence"
    return fits


@dataclass(frozen=True)
class _Fit:
    coefficients: Array  # on (x - centre) / scale
    effect: Array  # turns a row's gradient into its effect on the last coefficient
    centre: float
    scale: float

    @property
    def value(self) -> float:
        return float(self.coefficients[-1] / self.scale)


_FITS: Summary[dict[bool, _Fit | str]] = Summary("calibration fits", _points, settle=_fits, after=(EDGES,))


def _metric(key: str, target: float, *, has_slope: bool) -> MetricSpec:
    def value(tally: Tally) -> float:
        if isinstance(fit := tally[_FITS][has_slope], str):
            raise Undefined(fit)
        return fit.value

    def effects(rows: Rows) -> Array:
        if isinstance(fit := rows[_FITS][has_slope], str):
            return np.zeros(len(rows))
        x = (_log_odds(rows) - fit.centre) / fit.scale
        log_odds = _Regression(x, rows.truth, None, has_slope).log_odds(fit.coefficients)
        effect = (rows.truth - 1 / (1 + np.exp(-log_odds))) * (fit.effect[0] + (fit.effect[1] * x if has_slope else 0))
        return np.where(np.isfinite(x), effect, 0) / fit.scale

    recipe = linearised(value, mean_cell(f"effects on {key}", effects, _FITS), StandardError(sides), sorts=True)
    return MetricSpec(key, replace(recipe, reads=(*recipe.reads, SIDES)), target, UNBOUNDED, "probability")


SLOPE = _metric("calibration_slope", 1.0, has_slope=True)
INTERCEPT = _metric("calibration_intercept", 0.0, has_slope=False)
