"""One interval method for each kind that a metric can declare. All work along a last axis of classes."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from evalreport.inference.resampling import Subset
from evalreport.metrics import declaration
from evalreport.metrics.declaration import Metric
from evalreport.metrics.tally import Cell, Sums, Tally, ratio
from evalreport.predictions import Array

_FEWEST_TO_STUDENTISE = 10
_FEWEST_GROUPS_FOR_VARIANCE = 3
_FEWEST_WEIGHTS_FOR_VARIANCE = 10
_FEWEST_FOR_STANDARD_ERROR = 4


@dataclass(frozen=True)
class Terms:
    """A value as a weighted sum of terms, each of which rests on its own number of rows."""

    shares: Array
    values: Array
    sizes: Array


@dataclass(frozen=True)
class Bounds:
    """NaN where there is no interval; `reason` then says why."""

    low: Array
    high: Array
    method: Array
    reason: Array
    size: Array  # the independent rows that the interval rests on
    influence: Array | None = None
    terms: Terms | None = None  # of an average

    @classmethod
    def of(cls, low: Array | float, high: Array | float, method: Array | str, size: Array | float) -> "Bounds":
        given = map(np.atleast_1d, (low, high, method, "no_variation", size))
        lows, highs, methods, reasons, sizes = np.broadcast_arrays(*given)
        return cls(lows, highs, methods, reasons, sizes)

    @classmethod
    def none(cls, value: Array, reason: str) -> "Bounds":
        return cls.of(value, value, "", 0.0).without(np.array(True), reason)

    def without(self, where: Array, reason: str) -> "Bounds":
        low, high = np.where(where, np.nan, self.low), np.where(where, np.nan, self.high)
        return replace(self, low=low, high=high, reason=np.where(where, reason, self.reason))


def columns(values: Array) -> Array:
    """Resamples or units by classes, with one column for an overall metric."""
    return values.reshape(len(values), -1)


def is_noise(spread: Array | float, scale: Array | float) -> Array:
    """Whether a spread is no more than rounding leaves in numbers of this scale."""
    return np.asarray(~(np.asarray(spread) > 1e-11 * np.abs(scale)))


def wilson(share: Array, n: Array, critical: Array) -> tuple[Array, Array]:
    squared = critical**2
    centre = (n * share + squared / 2) / (n + squared)
    reach = critical * np.sqrt(n * share * (1 - share) + squared / 4) / (n + squared)
    return np.where(share <= 0, 0.0, centre - reach), np.where(share >= 1, 1.0, centre + reach)


def proportion_bounds(successes: Array, trials: Array, subset: Subset, *, dependent: bool = False) -> Bounds:
    """Wilson's interval from the counts of each unit, at an effective size unless the trials are independent."""
    successes, trials = columns(successes), columns(trials)
    total = trials.sum(axis=0)
    share = np.minimum(ratio(successes.sum(axis=0), total), 1)
    size = subset.effective_size(trials, dependent=dependent)
    if subset.independent and not dependent:
        return Bounds.of(*wilson(share, size, subset.critical()), "wilson", size)
    units = (trials > 0).sum(axis=0)
    variance = ratio(((successes - share * trials) ** 2).sum(axis=0) * units, total**2 * (units - 1))
    most = total if subset.sample.weight is None else len(subset.sample)
    by_design = np.where(is_noise(np.sqrt(variance), 1), size, np.minimum(ratio(share * (1 - share), variance), most))
    # With few units on either side, the variance is too unsure to claim more than Kish's size.
    rarer = np.minimum((successes > 0).sum(axis=0), (successes < trials * (1 - 1e-9)).sum(axis=0))
    fewest = _FEWEST_GROUPS_FOR_VARIANCE if subset.sample.weight is None else _FEWEST_WEIGHTS_FOR_VARIANCE
    n = np.where(rarer < fewest, np.minimum(by_design, size), by_design)
    # Kish's size is already cautious; only a variance estimated from few groups needs Student's t.
    estimated = (subset.sample.group is not None) & (n > size * (1 + 1e-9))
    critical = np.where(estimated, subset.critical(units - 1), subset.critical())
    return Bounds.of(*wilson(share, n, critical), "wilson_effective", np.fmax(size, n))


@dataclass(frozen=True)
class _Scale:
    """A scale on which a metric has no bounds: logit, log of the distance from its one bound, or its own."""

    low: float
    high: float

    def forward(self, value: Array) -> Array:
        above = np.log(value - self.low) if np.isfinite(self.low) else 0
        below = np.log(self.high - value) if np.isfinite(self.high) else 0
        return np.asarray(above - below) if np.isfinite([self.low, self.high]).any() else value

    def slope(self, value: Array) -> Array:
        if np.isfinite([self.low, self.high]).any():
            return np.asarray(1 / (value - self.low) + 1 / (self.high - value))
        return np.ones_like(value)

    def back(self, value: Array) -> Array:
        if np.isfinite([self.low, self.high]).all():
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-value)))
        if np.isfinite(self.low):
            return np.asarray(self.low + np.exp(value))
        return np.asarray(self.high - np.exp(-value)) if np.isfinite(self.high) else value

    def around(self, value: Array, down: Array, up: Array) -> tuple[Array, Array]:
        centre, slope = self.forward(value), self.slope(value)
        return self.back(centre - down * slope), self.back(centre + up * slope)


@dataclass(frozen=True)
class Evidence:
    """What is known of one model on one subset."""

    subset: Subset
    tally: Tally
    resampled: Sums

    def bounds(self, metric: Metric, value: Array, resamples: Array) -> Bounds:
        kind = metric.interval
        assert not isinstance(kind, declaration.NoInterval)
        if isinstance(kind, declaration.Proportion):
            bounds = self._proportion(kind)
            return bounds.without(np.array(self._one_group), "one_unit")
        if self.subset.draws.n_units < 2:
            return Bounds.none(value, "one_unit")
        match kind:
            case declaration.Studentised():
                return self._studentised(metric, kind, value, resamples)
            case declaration.StandardError():
                return self._from_standard_error(metric, kind, value, resamples)
            case declaration.Average():
                return self._average(metric, kind, value, resamples)
            case declaration.Percentile():
                return self._percentile(value, resamples)

    @property
    def _one_group(self) -> bool:
        return self.subset.sample.group is not None and self.subset.draws.n_units < 2

    def _tails(self, values: Array) -> Array:
        tail = (1 - self.subset.draws.level) / 2
        known = values[~np.isnan(values)]
        return np.quantile(known, [tail, 1 - tail], method="weibull") if len(known) else np.full(2, np.nan)

    def _proportion(self, kind: declaration.Proportion) -> Bounds:
        dependent = kind.pools_labels and self.subset.sample.truth.ndim == 2
        bounds = proportion_bounds(*kind.parts(self.tally.by_unit), self.subset, dependent=dependent)
        return replace(bounds, low=kind.then(bounds.low), high=kind.then(bounds.high)) if kind.then else bounds

    def _percentile(self, value: Array, resamples: Array) -> Bounds:
        low, high = self._tails(resamples)
        bounds = Bounds.of(np.minimum(low, value), np.maximum(high, value), "bootstrap_percentile", self.subset.size)
        return bounds.without(is_noise(high - low, value), "no_variation")

    def _on_scale(
        self, metric: Metric, value: Array, error: Array, size: Array | float, degrees: Array | None = None
    ) -> Bounds:
        reach = self.subset.critical(self.subset.draws.n_units - 1 if degrees is None else degrees) * error
        bounds = Bounds.of(*_Scale(*metric.bounds).around(value, reach, reach), "bootstrap_se", size)
        return bounds.without(is_noise(error, value if metric.in_target_units else 1), "no_variation")

    def _from_standard_error(
        self, metric: Metric, kind: declaration.StandardError, value: Array, resamples: Array
    ) -> Bounds:
        subset = self.subset
        error = subset.standard_error(resamples)
        if kind.sides is None:
            return self._on_scale(metric, value, error, subset.size)
        sides = [columns(side) for side in kind.sides(self.tally.by_unit)]
        first, second = map(subset.effective_size, sides)
        size = np.minimum(first, second)
        too_few = np.minimum(*((side > 0).sum(axis=0) for side in sides)) < 2
        influence = None
        if kind.influence and subset.independent and self.tally.rows.score.ndim == 1 and not too_few.any():
            influence = kind.influence(self.tally.rows)
            error = np.sqrt([influence @ influence])
        # Welch's degrees of freedom: with a rare class, its few rows are all that the error is known from.
        degrees = (1 / first + 1 / second) ** 2 / sum(1 / (n**2 * np.maximum(n - 1, 1)) for n in (first, second))
        bounds = self._on_scale(metric, value, error, size, degrees)
        if influence is not None:
            bounds = replace(bounds, method=np.array(["delong"]), influence=influence)
        floor, ceiling = metric.bounds
        if np.isfinite(metric.bounds).all():
            # No resample differs from a perfect score, and a handful of rows can agree by luck. There the interval
            # is at least that of a rate observed on `size` rows.
            perfect = (value == floor) | (value == ceiling)
            doubted = perfect | ((size < _FEWEST_FOR_STANDARD_ERROR) & np.isfinite(bounds.low))
            ends = wilson((value - floor) / (ceiling - floor), size, subset.critical())
            low, high = (floor + end * (ceiling - floor) for end in ends)
            widens = doubted & ~((bounds.low <= low) & (bounds.high >= high))
            bounds = replace(
                bounds,
                low=np.where(widens, np.fmin(low, bounds.low), bounds.low),
                high=np.where(widens, np.fmax(high, bounds.high), bounds.high),
                method=np.where(widens, "wilson_bound", bounds.method),
            )
        return bounds.without(too_few, "too_few_in_class")

    def _average(self, metric: Metric, kind: declaration.Average, value: Array, resamples: Array) -> Bounds:
        subset, of = self.subset, kind.of
        by_class, by_class_resamples = of.formula(self.tally.total), of.formula(self.resampled)
        own = self.bounds(of, by_class, by_class_resamples)
        fallback_low, fallback_high = wilson(by_class, np.maximum(own.size, 1), subset.critical())
        lacks = np.isnan(own.low) & (own.reason == "too_few_in_class")
        low, high = np.where(lacks, fallback_low, own.low), np.where(lacks, fallback_high, own.high)
        shares = kind.shares(self.tally.total)
        unseen = shares * (lacks | is_noise(subset.standard_error(by_class_resamples), 1))
        seen = self._on_scale(metric, value, subset.standard_error(resamples), subset.size)
        down = np.sqrt(np.nansum((value - seen.low) ** 2) + np.nansum((unseen * (by_class - low)) ** 2))
        up = np.sqrt(np.nansum((seen.high - value) ** 2) + np.nansum((unseen * (high - by_class)) ** 2))
        bounds = Bounds.of(np.maximum(value - down, 0), np.minimum(value + up, 1), "bootstrap_se", subset.size)
        # A class that is never predicted counts as 0, which is as sure as its true rows make it.
        sizes = np.where(np.isnan(by_class), subset.effective_size(kind.support(self.tally.by_unit)), own.size)
        return replace(bounds, terms=Terms(shares, np.nan_to_num(by_class), sizes)).without(
            is_noise(down + up, 1), "no_variation"
        )

    def _studentised(self, metric: Metric, kind: declaration.Studentised, value: Array, resamples: Array) -> Bounds:
        subset, scale = self.subset, _Scale(*metric.bounds)
        plain = self._on_scale(metric, value, subset.standard_error(resamples), subset.size)
        if subset.draws.n_units < _FEWEST_TO_STUDENTISE or np.isnan(plain.low).all():
            return plain
        # The delta method gives each resample its own standard error, from the cells' products.
        sizes = [np.abs(self.tally.by_unit[cell]).sum() or 1.0 for cell in kind.cells]
        cells = np.column_stack([self.tally.by_unit[cell] for cell in kind.cells]) / sizes
        first, second = np.array(list(combinations_with_replacement(range(len(sizes)), 2))).T
        products = cells[:, first] * cells[:, second] * np.where(first == second, 1, 2)

        def error(sums: Sums, summed_products: Array) -> Array:
            gradient = _gradient(metric, sums, dict(zip(kind.cells, sizes, strict=True)))
            variance = (gradient[..., first] * gradient[..., second] * summed_products).sum(axis=-1)
            return np.asarray(np.sqrt(np.maximum(variance, 0)))

        own = error(self.tally.total, products.sum(axis=0))
        if not 0.5 < own / subset.standard_error(resamples)[0] < 2:  # far from linear, or lost to rounding
            return plain
        resamples = resamples[:, 0]
        errors = error(self.resampled, subset.draws.counts @ products) * scale.slope(resamples)
        moved = scale.forward(resamples) - scale.forward(value)
        # One huge error makes the resamples without it look certain, and their t absurd.
        most = 2 * subset.critical(subset.draws.n_units - 1)
        low, high = self._tails(np.clip(np.where(np.isinf(moved), moved, moved / errors), -most, most))
        if not low < 0 < high:
            return plain
        return Bounds.of(*scale.around(value, high * own, -low * own), "bootstrap_t", subset.size)


def _gradient(metric: Metric, sums: Sums, sizes: dict[Cell, float]) -> Array:
    """The metric's change with each cell, in steps of that cell's size."""

    def nudged(changed: Cell, by: float) -> Array:
        return metric.formula(Sums(sums.rows, lambda cell: sums[cell] + (by if cell is changed else 0), sums.whole))

    step = 1e-6
    slopes = [(nudged(cell, step * size) - nudged(cell, -step * size)) / (2 * step) for cell, size in sizes.items()]
    return np.stack(slopes, axis=-1)
