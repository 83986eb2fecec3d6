"""Estimates from censored times. Each comes with its derivative by every case's weight, which gives its variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalreport.stats.errors import ratio
from evalreport.truth import Array


class Estimated(NamedTuple):
    value: float
    slopes: Array  # by each case's weight, with the censoring curve estimated again
    losses: Array  # how badly each case does


def _from_there_on(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]


@dataclass(frozen=True)
class Censoring:
    """The reverse Kaplan–Meier curve G. At one time, events leave the risk set before censorings, as in R."""

    time: Array
    event: Array
    weight: Array

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        times, step = np.unique(self.time, return_inverse=True)
        return times, step

    @property
    def times(self) -> Array:
        return self._distinct[0]

    @property
    def step(self) -> Array:
        return self._distinct[1]

    @cached_property
    def _later(self) -> Array:
        """The weight that is followed past each time."""
        return np.append(_from_there_on(np.bincount(self.step, self.weight))[1:], 0)

    @cached_property
    def _exposed(self) -> Array:
        return np.asarray(self._later + np.bincount(self.step, self.weight * ~self.event))

    @cached_property
    def uncensored(self) -> Array:
        """G just before each time, and after the last."""
        return np.append(1, np.cumprod(np.nan_to_num(ratio(self._later, self._exposed), nan=1)))

    @cached_property
    def survival(self) -> Array:
        """The Kaplan–Meier curve just before each time, and after the last (Kaplan and Meier 1958)."""
        return np.append(1, np.cumprod(self._exposed / _from_there_on(np.bincount(self.step, self.weight))))

    def passed(self, horizon: float | Array) -> Array:
        return np.asarray(np.searchsorted(self.times, horizon, "right"))

    def through_curve(self, places: Array, by_log: Array) -> Array:
        """Each case's effect on a value through G, from the value's derivatives by log G at these places."""
        pull = _from_there_on(np.bincount(places, by_log, len(self.times) + 1))[1:]
        of_later, of_exposed = (np.nan_to_num(ratio(pull, weight)) for weight in (self._later, self._exposed))
        return np.asarray(
            np.append(0, np.cumsum(of_later - of_exposed))[self.step] - of_exposed[self.step] * ~self.event
        )


@dataclass(frozen=True)
class AtHorizon:
    """Who has had the event by a time, weighted for censoring (Graf and others 1999). Some must be followed past it."""

    curve: Censoring
    horizon: float

    @cached_property
    def is_case(self) -> Array:
        return np.asarray(self.curve.event & (self.curve.time <= self.horizon))

    @cached_property
    def _places(self) -> Array:
        return np.where(self.is_case, self.curve.step, self.curve.passed(self.horizon))

    @cached_property
    def factor(self) -> Array:
        """1 / G, and 0 for a case that was censored by then."""
        return np.asarray((self.is_case | (self.curve.time > self.horizon)) / self.curve.uncensored[self._places])

    def _slopes(self, by_weight: Array) -> Array:
        """From the derivatives by each case's weight times its factor."""
        own = by_weight * self.factor
        return np.asarray(own + self.curve.through_curve(self._places, -own * self.curve.weight))

    def mean(self, values: Array) -> Estimated:
        total = self.curve.weight.sum()
        value = float(self.curve.weight @ (self.factor * values) / total)
        return Estimated(value, self._slopes(values / total) - value / total, self.factor * values)

    def brier(self, risk: Array) -> Estimated:
        return self.mean((self.is_case - risk) ** 2)

    def scaled_brier(self, risk: Array) -> Estimated:
        """Against giving every case the Kaplan–Meier risk (Kattan and Gerds 2018)."""
        own, (rate, by_rate, _) = self.brier(risk), self.mean(self.is_case)
        null = rate * (1 - rate)
        slopes = (own.value * (1 - 2 * rate) * by_rate / null - own.slopes) / null
        return Estimated(1 - own.value / null, slopes, own.losses)

    def observed_over_expected(self, risk: Array) -> Estimated:
        (rate, by_rate, _), total = self.mean(self.is_case), self.curve.weight.sum()
        value = float(ratio(rate, expected := self.curve.weight @ risk / total))
        return Estimated(value, (by_rate - value * (risk - expected) / total) / expected, self.brier(risk).losses)

    def area(self, score: Array) -> Estimated:
        """The AUC of cumulative cases against dynamic controls (Blanche, Dartigues and Jacqmin-Gadda 2013)."""
        _, rank = np.unique(score, return_inverse=True)
        cases, controls = (
            np.bincount(rank, self.curve.weight * self.factor * side) for side in (self.is_case, ~self.is_case)
        )
        below, above = np.cumsum(controls) - controls / 2, _from_there_on(cases) - cases / 2
        right = np.where(self.is_case, below[rank] / controls.sum(), above[rank] / cases.sum())
        value = float(cases @ below / cases.sum() / controls.sum())
        slopes = self._slopes((right - value) / np.where(self.is_case, cases.sum(), controls.sum()))
        return Estimated(value, slopes, (1 - right) * (self.factor > 0))


def _earlier_sums(starts: Array, weight: Array) -> Array:
    """For each item, the weight before it since the last start."""
    before = np.cumsum(weight) - weight
    return np.asarray(before - before[np.maximum.accumulate(np.where(starts, np.arange(len(starts)), 0))])


def lower_before(key: Array, rank: Array, weight: Array) -> tuple[Array, Array]:
    """For each case: the weight of those with a lower key and a lower rank, equal ranks counting half; and of all with
    a lower key. One stable partition for each bit of the ranks makes it n log n. The ranks must have no gaps.
    """
    order, lower = np.argsort(key * (rank.max() + 1) - rank), np.zeros(len(key))
    ranks, weights, sums = rank[order].astype(np.int32), weight[order], np.zeros(len(key))
    for bit in reversed(range(int(rank.max()).bit_length())):
        is_set = ranks & (1 << bit) != 0
        unset, own = np.flatnonzero(~is_set), np.flatnonzero(is_set)
        moved = np.append(unset, own)
        order, ranks, weights, sums = order[moved], ranks[moved], weights[moved], sums[moved]
        # Each set case gains the unset ones before it that share its higher bits, which now lie side by side.
        higher, reached = ranks >> (bit + 1), np.append(0, np.cumsum(weights[: len(unset)]))
        first = np.zeros(higher.max() + 1, np.intp)
        starts = np.flatnonzero(np.diff(higher[: len(unset)], prepend=-1))
        first[higher[starts]] = starts
        sums[len(unset) :] += reached.take(own - np.arange(len(own))) - reached.take(first.take(higher[len(unset) :]))
    new_rank = np.diff(ranks, prepend=-1) != 0
    tied = _earlier_sums(new_rank, weights) - _earlier_sums(new_rank | (np.diff(key[order], prepend=-1) != 0), weights)
    lower[order] = sums + tied / 2
    by_key = np.bincount(key, weight)
    return lower, (np.cumsum(by_key) - by_key)[key]


@dataclass(frozen=True)
class Pairs:
    """The pairs of cases in which one is known to have had the event first."""

    curve: Censoring
    score: Array

    @cached_property
    def _order(self) -> tuple[Array, Array]:
        return 2 * self.curve.step + ~self.curve.event, np.unique(self.score, return_inverse=True)[1]

    @cached_property
    def _as_first(self) -> tuple[Array, Array]:
        key, rank = self._order
        return lower_before(key.max() - key, rank, self.curve.weight)

    def concordance(self, horizon: float | None = None) -> Estimated:
        """Harrell's C (Harrell et al. 1982), or up to a horizon Uno's, whose pairs weigh 1 / G² (Uno et al. 2011)."""
        curve, (key, rank), (right, pairs) = self.curve, self._order, self._as_first
        leads = curve.event.astype(float)
        if horizon is not None:
            leads = leads * (curve.time <= horizon) / curve.uncensored[curve.step] ** 2
        right_as_later, pairs_as_later = lower_before(key, rank.max() - rank, curve.weight * leads)
        total = curve.weight @ (leads * pairs)
        value = float(ratio(curve.weight @ (leads * right), total))
        as_first = leads * (right - value * pairs) / total
        slopes = as_first + (right_as_later - value * pairs_as_later) / total
        if horizon is not None:
            slopes += curve.through_curve(curve.step, -2 * curve.weight * as_first)
        losses = np.nan_to_num(1 - ratio(leads * right + right_as_later, leads * pairs + pairs_as_later))
        return Estimated(value, slopes, losses.round(12))
