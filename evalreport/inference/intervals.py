"""One interval method for each kind that a metric can declare. All work along a last axis of classes."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from evalreport.inference.subset import Subset
from evalreport.metrics import declaration
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.summary import WEIGHT, Cell
from evalreport.metrics.tally import Sums, Tally, sum_of_others
from evalreport.stats.errors import FEWEST_DEGREES, ratio, satterthwaite, skew_allowance, variance_degrees
from evalreport.stats.intervals import (
    Scale,
    critical_value,
    delta_interval,
    gap_by_chance,
    mover,
    percentile_bootstrap,
    studentised_bootstrap,
    wilson,
)
from evalreport.truth import Array

RARE_CLASS = 10
_MAY_MISS_A_CLASS = 1000  # a smaller sample may well lack a class that has 0.3% of the rows
# On a flat curve the bias of a maximum grows with the noise, and a resample has only √2 times the sample's.
_BIAS_SEEN = 2**0.5 - 1
_FEWEST_TO_STUDENTISE = 10
_FEWEST_GROUPS_FOR_VARIANCE = 3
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


def proportion_bounds(successes: Array, trials: Array, subset: Subset, *, dependent: bool = False) -> Bounds:
    """Wilson's interval from the counts of each unit, at an effective size unless the trials are independent."""
    successes, trials = columns(successes), columns(trials)
    total = trials.sum(axis=0)
    share = np.minimum(ratio(successes.sum(axis=0), total), 1)
    size = subset.effective_size(trials, dependent=dependent)
    if subset.independent and not dependent:
        return Bounds.of(*wilson(share, size, subset.critical()), "wilson", size)
    degrees = None
    if subset.grouped:
        left_out = ratio(sum_of_others(successes, axis=0), sum_of_others(trials, axis=0))
        error, degrees = subset.jackknife(np.where(trials > 0, left_out, np.nan))
        variance, successes, trials = error**2, subset.by_cluster(successes), subset.by_cluster(trials)
    else:
        units = (trials > 0).sum(axis=0)
        variance = ratio(((successes - share * trials) ** 2).sum(axis=0) * units, total**2 * (units - 1))
    most = subset.row_counts.row_size * np.maximum(total / subset.row_counts.carrying, 1) if subset.weighted else total
    if subset.weighted and not subset.grouped and not dependent:
        most = size if subset.has_heavy_rows else np.full(len(size), subset.row_counts.carrying)
    by_design = np.where(is_noise(np.sqrt(variance), 1), size, np.minimum(ratio(share * (1 - share), variance), most))
    # With few units on either side, the variance is too unsure to claim more than Kish's size.
    rarer = np.minimum((successes > 0).sum(axis=0), (successes < trials * (1 - 1e-9)).sum(axis=0))
    n = np.where(rarer < _FEWEST_GROUPS_FOR_VARIANCE, np.minimum(by_design, size), by_design)
    if subset.weighted:
        of_rows = (
            np.fmax(size, subset.row_counts.row_size * total / subset.row_counts.carrying) if subset.grouped else size
        )
        n = np.where(rarer < RARE_CLASS, np.minimum(n, of_rows), n)
    # Kish's size is already cautious; only a variance estimated from few groups needs Student's t.
    critical = np.where(n == size, subset.critical(), subset.critical(degrees))
    return Bounds.of(*wilson(share, n, critical), "wilson_effective", np.fmax(size, n))


@dataclass(frozen=True)
class Replicates:
    """A metric's values, on all rows and on others like them; classes run along the last axis."""

    metric: MetricSpec
    value: Array
    resamples: Array
    left_out: Array | None
    error: Array
    degrees: Array


@dataclass(frozen=True)
class IntervalEstimator:
    """What is known of one run on one subset."""

    subset: Subset
    tally: Tally
    resampled: Sums
    left_out: Sums

    def replicate(self, metric: MetricSpec, value: Array) -> Replicates:
        formula, subset = metric.recipe.formula, self.subset
        resamples = columns(formula(self.resampled))
        left_out = columns(formula(self.left_out)) if metric.is_smooth and not subset.independent else None
        return Replicates(metric, value, resamples, left_out, *subset.standard_error(resamples, left_out))

    def bounds(self, found: Replicates) -> Bounds:
        kind, subset = found.metric.recipe.interval, self.subset
        assert not isinstance(kind, declaration.NoInterval)
        if subset.n_clusters < 2 and (subset.grouped or not isinstance(kind, declaration.Proportion)):
            return Bounds.none(found.value, "one_unit")
        match kind:
            case declaration.Proportion():
                return self._proportion(kind)
            case declaration.OfRates():
                return self._of_rates(kind)
            case declaration.Studentised():
                return self._studentised(found, kind)
            case declaration.StandardError():
                return self._from_standard_error(found, kind)
            case declaration.Average():
                return self._average(found, kind)
            case declaration.Percentile() if subset.row_counts.row_size < kind.fewest_rows:
                return Bounds.none(found.value, "extreme_value")
            case declaration.Percentile():
                return self._percentile(found)
            case declaration.Picked():
                return self._picked(found, kind)

    def _proportion(self, kind: declaration.Proportion) -> Bounds:
        bounds = proportion_bounds(*kind.parts(self.tally.by_unit), self.subset, dependent=kind.pools_labels)
        return replace(bounds, low=kind.then(bounds.low), high=kind.then(bounds.high)) if kind.then else bounds

    def _of_rates(self, kind: declaration.OfRates) -> Bounds:
        values, ends, sizes = [], [], []
        for parts, term in kind.terms:
            rate = proportion_bounds(*parts(self.tally.by_unit), self.subset)
            values.append(term(np.atleast_1d(ratio(*parts(self.tally.total)))))
            ends.append(np.sort([term(rate.low), term(rate.high)], axis=0))
            sizes.append(rate.size)
        low, high = mover(np.array(values), *np.swapaxes(ends, 0, 1))
        return Bounds.of(kind.then(low), kind.then(high), "mover", np.min(sizes))

    def _percentile(self, found: Replicates) -> Bounds:
        subset, value = self.subset, found.value
        low, high = percentile_bootstrap(found.resamples, subset.level)
        # On few or uneven units the quantiles run narrow, by what a t interval has over a normal one.
        stretch = subset.widening
        if not subset.independent:
            degrees = max(subset.degrees, 1)
            stretch = float(subset.critical(degrees) / critical_value(subset.level)) * (1 + 1 / degrees) ** 0.5
        ends = (value - stretch * np.maximum(value - low, 0), value + stretch * np.maximum(high - value, 0))
        low_end, high_end = np.clip(ends, *found.metric.bounds)
        bounds = Bounds.of(low_end, high_end, "bootstrap_percentile", subset.size)
        return bounds.without(is_noise(high - low, value), "no_variation")

    def _picked(self, found: Replicates, kind: declaration.Picked) -> Bounds:
        subset, value, sides = self.subset, found.value, self._sides(found, kind.sides)
        rows = kind.trials(self.tally.total) * subset.row_counts.row_size / subset.row_counts.carrying
        by_resamples = ratio(value * (1 - value), found.error**2)
        # Near 0 and 1 few rows decide the rate, and resamples that all agree are luck.
        size = np.where(rows * np.minimum(value, 1 - value) < RARE_CLASS, np.minimum(by_resamples, rows), by_resamples)
        size = np.where(size > 0, size, rows * subset.size / subset.row_counts.row_size)
        low, high = wilson(value, size, subset.critical(sides.degrees))
        if kind.is_maximum:
            low = np.maximum(low - np.maximum(np.nanmean(found.resamples) - value, 0) / _BIAS_SEEN, 0)
            low = np.where(value > gap_by_chance(sides.size, subset.level) * subset.widening, low, 0)
        return Bounds.of(low, high, "wilson_effective", size).without(sides.units < 2, "too_few_in_class")

    def _on_scale(self, found: Replicates, size: Array | float, degrees: Array | float | None) -> Bounds:
        metric, reach = found.metric, self.subset.critical(degrees) * found.error
        method = "bootstrap_se" if found.left_out is None else "jackknife"
        bounds = Bounds.of(*delta_interval(found.value, reach, reach, Scale(*metric.bounds)), method, size)
        return bounds.without(is_noise(found.error, found.value if metric.unit == "target" else 1), "no_variation")

    def _sides(self, found: Replicates, parts: declaration.Parts) -> "_Sides":
        sides = [columns(side) for side in parts(self.tally.by_unit)]
        sizes = np.array(list(map(self.subset.effective_size, sides)))
        # Welch's degrees of freedom: with a rare class, its few rows are all that the error is known from.
        units = np.array([(self.subset.by_cluster(side) > 0).sum(axis=0) for side in sides])
        by_units = self.subset.has_heavy_rows or self.subset.grouped
        degrees = satterthwaite(1 / sizes, (units if by_units else sizes) - 1)
        if self.subset.grouped:
            degrees = np.minimum(degrees, found.degrees)
        return _Sides(sizes.min(axis=0), degrees, units.min(axis=0))

    def _from_standard_error(self, found: Replicates, kind: declaration.StandardError) -> Bounds:
        subset, value, test = self.subset, found.value, found.metric.row_test
        if kind.sides is None:
            return self._on_scale(found, subset.size, found.degrees)
        size, degrees, units = self._sides(found, kind.sides)
        too_few = units < 2
        if test and test.error and subset.independent and not too_few.any():
            error = np.array([test.error(self.tally)])
            if size < _FEWEST_FOR_STANDARD_ERROR and 0 < value < 1:
                # Student's t on two rows spans everything. A rank is uniform under chance, and so worth three trials.
                trials = np.fmax(np.fmin(ratio(value * (1 - value), error**2), 3 * size), size)
                return Bounds.of(*wilson(value, trials, subset.critical()), "wilson_effective", size)
            bounds = self._on_scale(replace(found, error=error), size, degrees)
            bounds = replace(bounds, method=np.array([test.name]))
        else:
            bounds = self._on_scale(found, size, degrees)
        floor, ceiling = found.metric.bounds
        if np.isfinite(ceiling - floor):
            # No resample differs from a perfect score, and a handful of rows can agree by luck. There the interval
            # is at least that of a rate observed on `size` rows.
            perfect = (value == floor) | (value == ceiling)
            doubted = perfect | (
                ((size if subset.independent else units) < _FEWEST_FOR_STANDARD_ERROR) & np.isfinite(bounds.low)
            )
            ends = wilson((value - floor) / (ceiling - floor), size, subset.critical())
            low, high = (floor + end * (ceiling - floor) for end in ends)
            widens = doubted & ~((bounds.low <= low) & (bounds.high >= high))
            bounds = replace(
                bounds,
                low=np.where(widens, np.fmin(low, bounds.low), bounds.low),
                high=np.where(widens, np.fmax(high, bounds.high), bounds.high),
                method=np.where(widens, "wilson_effective", bounds.method),
            )
        return bounds.without(too_few, "too_few_in_class")

    def _average(self, found: Replicates, kind: declaration.Average) -> Bounds:
        subset, value = self.subset, found.value
        each = self.replicate(kind.of, kind.of.recipe.formula(self.tally.total))
        by_class, own = each.value, self.bounds(each)
        fallback_low, fallback_high = wilson(by_class, np.maximum(own.size, 1), subset.critical())
        lacks = np.isnan(own.low) & (own.reason == "too_few_in_class")
        low, high = np.where(lacks, fallback_low, own.low), np.where(lacks, fallback_high, own.high)
        shares = kind.shares(self.tally.total)
        unseen = shares * (lacks | is_noise(each.error, 1))
        seen = self._on_scale(found, subset.size, found.degrees)
        down = np.sqrt(np.nansum((value - seen.low) ** 2) + np.nansum((unseen * (by_class - low)) ** 2))
        up = np.sqrt(np.nansum((seen.high - value) ** 2) + np.nansum((unseen * (high - by_class)) ** 2))
        bounds = Bounds.of(np.maximum(value - down, 0), np.minimum(value + up, 1), seen.method, subset.size)
        absent = float(np.mean(subset.row_counts.class_carrying[subset.layout.own_classes(self.tally.output)] == 0))
        if absent and not kind.weighted and subset.size < _MAY_MISS_A_CLASS:
            # Other rows from the same source would bring such a class into the average, with any value.
            ends = bounds.low * (1 - absent), bounds.high * (1 - absent) + absent
            bounds = Bounds.of(*ends, "rare_class", subset.size)
        # A class that is never predicted counts as 0, which is as sure as its true rows make it.
        sizes = np.where(np.isnan(by_class), subset.effective_size(kind.support(self.tally.by_unit)), own.size)
        return replace(bounds, terms=Terms(shares, np.nan_to_num(by_class), sizes)).without(
            is_noise(down + up, 1), "no_variation"
        )

    def _with_a_rare_class(self, found: Replicates, had_each_been: Cell) -> Bounds:
        """A few rows make most of a loss, or would if the sample had them: it may lack about z² such rows."""
        subset, total, rare = self.subset, self.tally.total, self.subset.row_counts.class_carrying.argmin()
        seen = self._on_scale(found, subset.size, found.degrees)
        lacking = subset.critical() ** 2 / (subset.size + subset.critical() ** 2)
        unseen = found.value + lacking * (total[had_each_been][rare] / total[WEIGHT] - found.value)
        low = np.fmin(seen.low, np.where(np.isnan(seen.low), found.value * (1 - lacking), np.inf))
        bounds = Bounds.of(low, np.fmax(seen.high, unseen), "rare_class", subset.size)
        return bounds.without(is_noise(bounds.high - bounds.low, found.value), "no_variation")

    def _lopsided(self, found: Replicates, kind: declaration.Studentised) -> Bounds:
        """Student's interval, with fewer degrees of freedom on a side that a few units decide."""
        subset, below, above = self.subset, [float(found.degrees[0])], [float(found.degrees[0])]
        if kind.long_tail:
            apart = np.nan_to_num(self.tally[kind.cells[0]] - found.value * self.tally[WEIGHT])
            if apart.any():
                degrees = max(variance_degrees(np.abs(apart)), FEWEST_DEGREES)
                (below if -apart.min() > apart.max() else above).append(degrees)
        has_one_bound = np.isfinite(found.metric.bounds).sum() == 1
        if subset.grouped and not subset.layout.timeline and has_one_bound:
            short_side = below if np.isfinite(found.metric.bounds[0]) else above
            short_side[0] = subset.n_clusters - 1  # a few heavy groups can hide only the long tail
        low, high = (self._on_scale(found, subset.size, min(degrees)) for degrees in (below, above))
        bounds = replace(low, high=high.high)
        if not subset.grouped or found.left_out is None or np.isnan(bounds.low).all():
            return bounds
        # Too few clusters to studentise: a sample that lacks the worst has both a low value and a small error.
        skew = skew_allowance(subset.deviations(found.left_out), found.error[0], float(critical_value(subset.level)))
        if np.isfinite(found.metric.bounds[skew > 0]):  # no long tail lies that way
            return bounds
        end = found.value + (np.sign(skew) * subset.critical(subset.n_clusters - 1) + skew) * found.error
        return replace(bounds, low=np.minimum(bounds.low, end), high=np.maximum(bounds.high, end))

    def _studentised(self, found: Replicates, kind: declaration.Studentised) -> Bounds:
        subset, metric = self.subset, found.metric
        if kind.if_rare and subset.row_counts.class_carrying.min() < RARE_CLASS:
            return self._with_a_rare_class(found, kind.if_rare)
        plain = self._lopsided(found, kind)
        if (
            subset.grouped
            or subset.has_heavy_rows
            or subset.n_units < _FEWEST_TO_STUDENTISE
            or np.isnan(plain.low).all()
        ):
            return plain
        # The delta method gives each resample its own standard error, from the cells' products.
        sizes = [np.abs(self.tally[cell]).sum() or 1.0 for cell in kind.cells]
        cells = np.column_stack([self.tally[cell] for cell in kind.cells]) / sizes
        first, second = np.array(list(combinations_with_replacement(range(len(sizes)), 2))).T
        products = cells[:, first] * cells[:, second] * np.where(first == second, 1, 2)

        def error(sums: Sums, summed_products: Array) -> Array:
            gradient = _gradient(metric, sums, dict(zip(kind.cells, sizes, strict=True)))
            variance = (gradient[..., first] * gradient[..., second] * summed_products).sum(axis=-1)
            return np.asarray(np.sqrt(np.maximum(variance, 0)))

        own = error(self.tally.total, products.sum(axis=0))
        if not 0.5 < own / found.error[0] < 2:  # far from linear, or lost to rounding
            return plain
        errors, most = (
            error(self.resampled, subset.counts @ products),
            2 * critical_value(subset.level, subset.n_units - 1),
        )
        ends = studentised_bootstrap(
            found.value,
            own * subset.widening,
            found.resamples[:, 0],
            errors,
            subset.level,
            Scale(*metric.bounds),
            float(most),
        )
        if ends is None:
            return plain
        if kind.long_tail:  # resamples know nothing of the large units that the sample lacks
            ends = np.minimum(ends[0], plain.low), np.maximum(ends[1], plain.high)
        return Bounds.of(*ends, "bootstrap_t", subset.size)


class _Sides(NamedTuple):
    size: Array
    degrees: Array
    units: Array  # of the side that has fewer


def _gradient(metric: MetricSpec, sums: Sums, sizes: dict[Cell, float]) -> Array:
    """The metric's change with each cell, in steps of that cell's size."""

    def nudged(changed: Cell, by: float) -> Array:
        return metric.recipe.formula(Sums(sums.tally, lambda cell: sums[cell] + (by if cell == changed else 0)))

    step = 1e-6
    slopes = [(nudged(cell, step * size) - nudged(cell, -step * size)) / (2 * step) for cell, size in sizes.items()]
    return np.stack(slopes, axis=-1)
