"""What a model's decisions cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from evalreport.metrics import bins
from evalreport.metrics.declaration import POSITIVE, UNBOUNDED, MetricSpec, mean_of
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, Settled, Summary, cell, derived, mean_cell
from evalreport.truth import Array

BINARY_KINDS = ("true_negative", "false_positive", "false_negative", "true_positive")
REGRESSION_KINDS = ("over", "under")
Prices = Mapping[str, float | str]  # a number, or the name of a column


@dataclass(frozen=True)
class Costs:
    of: Callable[[Rows, Array, Array], Array]  # each row's cost, for a truth and a prediction
    cheapest: Summary[Array]  # the one prediction for all rows that costs least
    may_gain: bool = False

    def of_rows(self, rows: Rows) -> Array:
        return self.of(rows, rows.truth, rows.prediction)

    def if_called(self, rows: Rows, called: bool) -> Array:
        return self.of(rows, rows.truth, np.full(len(rows), called, np.int8))

    def metric(self, *, binary: bool) -> MetricSpec:
        def had_each_been(rows: Rows) -> Array:
            truths = (np.full(len(rows), truth) for truth in (0, 1))
            return np.column_stack([rows.total(self.of(rows, truth, rows.prediction)) for truth in truths])

        if_rare = cell("costs by class", had_each_been) if binary and not self.may_gain else None
        recipe = mean_of(mean_cell("cost", self.of_rows), if_rare=if_rare, long_tail=True)
        bounds = UNBOUNDED if self.may_gain else POSITIVE
        return MetricSpec("cost", recipe, "lower", bounds, unit="target", row_loss=self.of_rows)


def _price(rows: Rows, prices: Prices, kind: str, unlisted: float) -> Array | float:
    price = prices.get(kind, unlisted)
    return rows.sample.amounts[price] if isinstance(price, str) else price


def may_be_negative(kind: str) -> bool:
    """Whether a column of this kind may hold gains."""
    return kind in (BINARY_KINDS[0], BINARY_KINDS[3])


def _may_gain(prices: Prices) -> bool:
    return any(may_be_negative(kind) if isinstance(price, str) else price < 0 for kind, price in prices.items())


def by_outcome(prices: Prices) -> Costs:
    def of(rows: Rows, truth: Array, prediction: Array) -> Array:
        choices = [_price(rows, prices, kind, 0.0 if may_be_negative(kind) else 1.0) for kind in BINARY_KINDS]
        return np.asarray(np.choose(2 * truth + prediction, np.broadcast_arrays(*choices)), float)

    def of_both(rows: Rows) -> Array:
        return np.array([rows.total(of(rows, rows.truth, np.full(len(rows), called))).sum() for called in (0, 1)])

    return Costs(
        of, Summary("cheapest call", of_both, settle=lambda sums, _: sums.argmin(keepdims=True)), _may_gain(prices)
    )


def by_table(table: Array) -> Costs:
    """True classes are the rows."""
    cheapest = derived("cheapest class", lambda known: np.array([(known[ROW_COUNTS].class_weights @ table).argmin()]))
    return Costs(lambda rows, truth, prediction: table[truth, prediction], cheapest, bool((table < 0).any()))


def by_direction(prices: Prices) -> Costs:
    def of(rows: Rows, truth: Array, prediction: Array) -> Array:
        over, under = (_price(rows, prices, kind, 1.0) for kind in REGRESSION_KINDS)
        return np.asarray(np.where(prediction > truth, over, under) * np.abs(prediction - truth))

    def priced_truths(rows: Rows) -> bins.ValueSample:
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        sides = [weight * _price(rows, prices, kind, 1.0) for kind in REGRESSION_KINDS]
        return bins.draw(rows, np.column_stack([rows.truth, *sides]), slice(None), rows.layout.fineness)

    def balance_point(sample: bins.ValueSample, known: Settled) -> Array:
        truth, over, under = sample.values[np.argsort(sample.values[:, 0])].T
        return np.asarray(truth[(np.cumsum(over + under) >= under.sum()).argmax(keepdims=True)])

    return Costs(of, Summary("cheapest value", priced_truths, settle=balance_point), _may_gain(prices))
