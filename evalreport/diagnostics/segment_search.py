"""Searches rows for a rule of one or two conditions under which a loss is high. What it finds is not yet tested."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.truth import Array

FEWEST_ROWS = 10
_WORTH_A_TEST = 9.0  # a z², as are the prices of a longer rule
_PRICE_OF_AN_END, _PRICE_OF_A_VALUE, _PRICE_OF_A_CONDITION = 4.0, 3.0, 8.0
_WORTH_A_CONDITION = 15.0
_FIRST_CONDITIONS = 8
_MOST_RULES = 3


@dataclass(frozen=True)
class Feature:
    """A column as bins. If they are ordered, the last holds the empty cells and the others rise."""

    codes: Array
    count: int
    is_ordered: bool


@dataclass(frozen=True)
class Term:
    feature: int
    bins: Array  # whether each is inside
    price: float

    def holds(self, features: list[Feature]) -> Array:
        return np.asarray(self.bins[features[self.feature].codes])


class _Search:
    def __init__(self, features: list[Feature], loss: Array, weight: Array) -> None:
        self.features, self.weight = features, weight / weight.mean()
        centred = loss - np.average(loss, weights=weight)
        self.excess = self.weight * centred / (np.sqrt(np.average(centred**2, weights=weight)) or 1)

    def _merit(self, rows: Array, excess: Array, squares: Array) -> Array:
        """The z² of a loss above the other rows'."""
        share = rows / len(self.excess)
        merit = np.maximum(excess, 0) ** 2 / (squares * (1 - share))
        return np.where((rows >= FEWEST_ROWS) & (share <= 0.6), merit, -np.inf)

    def best(self, index: int, within: Array | slice) -> tuple[float, Term]:
        """The best condition on one feature, among some rows."""
        feature = self.features[index]
        codes = feature.codes[within]
        sums = np.array(
            [np.bincount(codes, side, feature.count) for side in (None, self.excess[within], self.weight[within] ** 2)]
        )
        bins = np.zeros(feature.count, bool)
        if not feature.is_ordered:
            order = np.argsort(-sums[1] / np.maximum(sums[0] + FEWEST_ROWS, 1), kind="stable")
            prices = _PRICE_OF_A_VALUE * np.arange(feature.count)
            merits = self._merit(*np.cumsum(sums[:, order], axis=1)) - prices
            bins[order[: merits.argmax() + 1]] = True
            return float(merits.max()), Term(index, bins, float(prices[merits.argmax()]))
        reached, last = np.insert(np.cumsum(sums, axis=1), 0, 0, axis=1), feature.count - 1
        starts, stops = (
            np.append(ends, end) for ends, end in zip(np.triu_indices(feature.count, 1), (last, last + 1), strict=True)
        )
        prices = _PRICE_OF_AN_END * ((starts > 0) & (stops < last))
        merits = self._merit(*(reached[:, stops] - reached[:, starts])) - prices
        merits[(starts == 0) & (stops == last)] = -np.inf  # no condition at all
        bins[starts[merits.argmax()] : stops[merits.argmax()]] = True
        return float(merits.max()), Term(index, bins, float(prices[merits.argmax()]))

    def _given(self, term: Term, others: list[int]) -> tuple[float, list[Term]]:
        within = np.flatnonzero(term.holds(self.features))
        merit, second = max((self.best(index, within) for index in others), key=lambda found: found[0])
        return merit - term.price, [second, term]

    def _narrows(self, term: Term, within: Term) -> bool:
        """Whether one condition clearly parts the other's rows, by their own variance, which high losses raise."""
        rows = within.holds(self.features)
        excess, own = self.excess[rows], term.holds(self.features)[rows]
        if own.all() or not own.any():
            return False
        variance = excess.var() * (1 / own.sum() + 1 / (~own).sum())
        return bool(excess[own].mean() - excess[~own].mean() > np.sqrt(_WORTH_A_CONDITION * variance))

    def rule(self) -> tuple[float, list[Term]]:
        every = range(len(self.features))
        singles = sorted((self.best(index, slice(None)) for index in every), key=lambda found: -found[0])
        rules = [(singles[0][0], [singles[0][1]])]
        for _, first in singles[:_FIRST_CONDITIONS] if len(every) > 1 else []:
            merit, terms = self._given(first, [index for index in every if index != first.feature])
            for _ in range(2):  # each condition is placed better once the other is known
                merit, terms = self._given(terms[0], [terms[1].feature])
            if self._narrows(*terms) and self._narrows(*terms[::-1]):
                rules.append((merit - _PRICE_OF_A_CONDITION, sorted(terms, key=lambda term: term.feature)))
        return max(rules, key=lambda found: found[0])


def inside(terms: list[Term], features: list[Feature]) -> Array:
    return np.asarray(np.logical_and.reduce([term.holds(features) for term in terms]))


def candidates(features: list[Feature], loss: Array, weight: Array, rows: Array) -> Iterator[list[Term]]:
    """Rules from these rows alone. Each is found among the rows that the earlier ones leave, so none is a near-copy."""
    for _ in range(_MOST_RULES):
        if len(rows) < 2 * FEWEST_ROWS or not features:
            return
        own = [Feature(feature.codes[rows], feature.count, feature.is_ordered) for feature in features]
        merit, terms = _Search(own, loss[rows], weight[rows]).rule()
        if not merit > _WORTH_A_TEST:
            return
        yield terms
        rows = rows[~inside(terms, own)]
