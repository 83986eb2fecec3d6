"""Confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from evalreport.truth import Array

Ends = tuple[Array, Array]


def critical_value(level: float, degrees: Array | float | None = None) -> Array:
    """The two-sided quantile of Student's t, or without `degrees` that of the normal distribution."""
    tail = (1 + level) / 2
    return np.asarray(special.ndtri(tail) if degrees is None else special.stdtrit(np.maximum(degrees, 1), tail))


def banerjee(errors: Array, degrees: Array, level: float) -> float:
    """The reach of a sum of independent terms, each at its own degrees of freedom (Banerjee 1960).

    It holds whatever their true variances are. Satterthwaite's falls short when two runs lie close by luck.
    """
    return float(np.hypot.reduce(errors * critical_value(level, degrees)))


def wilson(share: Array, n: Array, critical: Array) -> Ends:
    """The score interval of a proportion (Wilson 1927)."""
    squared = critical**2
    centre = (n * share + squared / 2) / (n + squared)
    reach = critical * np.sqrt(n * share * (1 - share) + squared / 4) / (n + squared)
    return np.where(share <= 0, 0.0, centre - reach), np.where(share >= 1, 1.0, centre + reach)


def tango(ahead: float, behind: float, n: float, critical: float, correction: float = 0.0) -> tuple[float, float]:
    """The score interval of a paired difference of proportions, from the counts of disagreement (Tango 1998)."""

    def rejected(delta: float) -> bool:
        b = -ahead - behind + (2 * n - ahead + behind) * delta
        share_behind = (math.sqrt(max(b * b + 8 * n * behind * delta * (1 - delta), 0)) - b) / (4 * n)
        variance = max(n * (2 * share_behind + delta * (1 - delta)), 0)
        return abs(ahead - behind - n * delta) - correction > critical * math.sqrt(variance)

    def end(outside: float) -> float:
        inside = (ahead - behind) / n
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if rejected(middle) else (middle, outside)
        return outside

    return end(-1.0), end(1.0)


@dataclass(frozen=True)
class Scale:
    """A scale on which a value has no bounds: logit, log of the distance from its one bound, or its own."""

    low: float
    high: float

    @property
    def _is_bounded(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)

    def forward(self, value: Array) -> Array:
        above = np.log(value - self.low) if math.isfinite(self.low) else 0
        below = np.log(self.high - value) if math.isfinite(self.high) else 0
        return np.asarray(above - below) if self._is_bounded else value

    def slope(self, value: Array) -> Array:
        return np.asarray(1 / (value - self.low) + 1 / (self.high - value)) if self._is_bounded else np.ones_like(value)

    def back(self, value: Array) -> Array:
        if math.isfinite(self.high - self.low):
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-value)))
        if math.isfinite(self.low):
            return np.asarray(self.low + np.exp(value))
        return np.asarray(self.high - np.exp(-value)) if math.isfinite(self.high) else value


def delta_interval(value: Array, down: Array, up: Array, scale: Scale) -> Ends:
    """Reaches that are known on the value's own scale, taken on `scale` by the delta method."""
    centre, slope = scale.forward(value), scale.slope(value)
    return scale.back(centre - down * slope), scale.back(centre + up * slope)


def percentile_bootstrap(resamples: Array, level: float) -> Array:
    """The two tail quantiles of the resamples that have a value (Efron and Tibshirani 1993, chapter 13)."""
    tail, known = (1 - level) / 2, resamples[~np.isnan(resamples)]
    return np.quantile(known, [tail, 1 - tail], method="weibull") if len(known) else np.full(2, np.nan)


def studentised_bootstrap(
    value: Array, error: Array, resamples: Array, errors: Array, level: float, scale: Scale, most: float
) -> Ends | None:
    """The bootstrap-t (Efron and Tibshirani 1993, chapter 12), or None if its t does not straddle zero.

    t is capped at `most`: one huge error makes the resamples without it look certain, and their t absurd.
    """
    moved = scale.forward(resamples) - scale.forward(value)
    t = np.where(np.isinf(moved), moved, moved / (errors * scale.slope(resamples)))
    low, high = percentile_bootstrap(np.clip(t, -most, most), level)
    return delta_interval(value, high * error, -low * error, scale) if low < 0 < high else None


def gap_by_chance(size: Array, level: float) -> Array:
    """How far one of two like samples' distribution functions may lead, if each has at least `size` (Smirnov 1939)."""
    return np.asarray(np.sqrt(-np.log((1 - level) / 2) / size))


def mover(values: Array, lows: Array, highs: Array) -> Ends:
    """The interval of a sum of independent terms, recovered from theirs (Zou and Donner 2008).

    Where a term is infinite, the ends themselves are summed.
    """
    total = values.sum(axis=0)
    down, up = (np.hypot.reduce(reach, axis=0) for reach in (values - lows, highs - values))
    finite = np.isfinite(total)
    return np.where(finite, total - down, lows.sum(axis=0)), np.where(finite, total + up, highs.sum(axis=0))


def range_interval(values: Array, lows: Array, highs: Array, errors: Array, critical: Array) -> tuple[float, float]:
    """For the largest of independent values minus the smallest.

    The lower end must hold for whichever pair looks furthest apart, so `critical` is adjusted for all pairs
    (Bonferroni), one for each value. The upper end need hold only for the one pair that is truly furthest apart.
    """
    apart, reach = values[:, None] - values, critical * errors
    others = ~np.eye(len(values), dtype=bool)
    low = (apart - np.hypot(reach[:, None], reach))[others].max()
    high = (apart + np.hypot((highs - values)[:, None], values - lows))[others].max()
    return max(0.0, float(low)), float(high)
