"""Metrics of predicted probabilities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalreport.metrics.declaration import FRACTION, Metric, NoInterval, mean, sklearn_metrics
from evalreport.metrics.tally import Rows, ratio, weight
from evalreport.predictions import Array, top_class

EPSILON = float(np.finfo(float).eps)
BINS = 10


def probability_of_truth(rows: Rows) -> Array:
    if rows.probability.ndim == 1:
        return np.where(rows.truth == 1, rows.probability, 1 - rows.probability)
    return np.asarray(rows.probability[np.arange(len(rows)), rows.truth])


def surprise(rows: Rows) -> Array:
    return rows.total(-np.log(np.clip(probability_of_truth(rows), EPSILON, 1 - EPSILON)))


def squared_miss(rows: Rows) -> Array:
    if rows.probability.ndim == 1:
        return rows.total((rows.probability - rows.truth) ** 2)
    squares = np.zeros(len(rows))
    for index in range(rows.n_classes):
        squares += (rows.probability[:, index] - (rows.truth == index)) ** 2
    return rows.total(squares / 2 if rows.n_classes < 3 else squares)


def reliability(rows: Rows) -> Array:
    """Units × (weight, predicted, observed) × bins: of the positive class, or else of the top class."""
    if rows.probability.ndim == 1:
        predicted, observed = rows.probability, rows.truth
    else:
        predicted, observed = rows.probability.max(axis=1), top_class(rows.probability) == rows.truth
    bins = np.minimum((predicted * BINS).astype(np.intp), BINS - 1)
    bins -= predicted < bins / BINS  # the product rounds 0.8999999999999999 up to 9
    return np.stack([rows.total_by(bins, BINS, values) for values in (None, predicted, observed)], axis=1)


def _reference(name: str) -> Callable[[Rows], float]:
    def value(rows: Rows) -> float:
        function, parts = getattr(sklearn_metrics(), name), list(rows.narrow_chunks())
        values = [
            function(part.truth, part.probability, sample_weight=part.weight, labels=range(rows.n_classes))
            for part in parts
        ]
        return float(np.average(values, weights=[part.total().sum() for part in parts]))

    return value


LOG_LOSS = mean("log_loss", surprise, needs="probability", reference=_reference("log_loss"))
BRIER = mean("brier", squared_miss, needs="probability", bounds=FRACTION, reference=_reference("brier_score_loss"))
MULTICLASS_BRIER = replace(BRIER, bounds=(0.0, 2.0))
ECE = Metric(
    "ece",
    lambda sums: ratio(np.abs(sums[reliability][..., 1, :] - sums[reliability][..., 2, :]).sum(axis=-1), sums[weight]),
    NoInterval("biased_upward"),
    needs="probability",
    best="lower",
)
