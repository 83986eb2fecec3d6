"""Metrics of predicted probabilities."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.metrics import requests
from evalreport.metrics.bins import count_below
from evalreport.metrics.declaration import (
    FRACTION,
    POSITIVE,
    UNBOUNDED,
    UP_TO_ONE,
    MetricSpec,
    NoInterval,
    Recipe,
    StandardError,
    mean_of,
)
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.summary import WEIGHT, Cell, Rows, cell, mean_cell
from evalreport.metrics.tally import Sums
from evalreport.predictions import cut_for, top_class
from evalreport.stats.errors import ratio
from evalreport.truth import Array, Index

EPSILON = float(np.finfo(float).eps)
BINS = 10


def probability_of_truth(rows: Rows, among: Index = slice(None)) -> Array:
    if rows.probability.ndim == 1:
        return np.asarray(np.abs(1 - rows.truth[among] - rows.probability[among]))
    return np.asarray(rows.probability[np.arange(len(rows))[among], rows.truth[among]], float)


def _surprise_at(probability: Array) -> Array:
    return np.asarray(-np.log(np.clip(probability, EPSILON, 1 - EPSILON)))


def surprise(rows: Rows) -> Array:
    return _surprise_at(probability_of_truth(rows))


def squared_miss(rows: Rows) -> Array:
    if rows.probability.ndim == 1:
        return np.asarray((rows.probability - rows.truth) ** 2)
    squares = np.zeros(len(rows))
    for index in range(rows.n_classes):
        squares += (rows.probability[:, index].astype(float) - (rows.truth == index)) ** 2
    return squares / 2 if len(rows.layout.own_classes(rows.output)) < 3 else squares


def _if_of_each_class(name: str, loss: Callable[[Array], Array]) -> Cell:
    return cell(name, lambda rows: np.column_stack([rows.total(loss(abs(side - rows.probability))) for side in (1, 0)]))


def binned_risks(
    rows: Rows, bins: Array, count: int, risks: Array, occurred: Array, factor: Array | None = None
) -> Array:
    """Units × (weight, predicted, observed) × bins."""
    sums = rows.total_by(bins + occurred * np.int16(2 * count), 3 * count, factor).reshape(-1, 3, count)
    sums[:, 0] += sums[:, 2]
    sums[:, 1] = rows.total_by(bins, count, risks if factor is None else risks * factor)
    return sums


def _reliability(rows: Rows) -> Array:
    """Of the positive class, or else of the top class."""
    if rows.output.confidence is not None:
        predicted, observed = rows.output.confidence, rows.prediction == rows.truth
    elif rows.probability.ndim == 1:
        predicted, observed = rows.probability, rows.truth
    else:
        predicted, observed = rows.probability.max(axis=1).astype(float), top_class(rows.probability) == rows.truth
    bins = count_below(np.nextafter(np.arange(1, BINS) / BINS, 0), predicted)  # an edge belongs to the bin above it
    return binned_risks(rows, bins, BINS, predicted, observed)


RELIABILITY = cell("reliability", _reliability)


def _reference(name: str) -> Callable[[Rows], float]:
    def value(rows: Rows) -> float:
        function, parts = getattr(sklearn_metrics(), name), list(rows.narrow_spans())
        if len(rows.layout.own_classes(rows.output)) < min(3, rows.n_classes):  # which scikit-learn would not halve
            return np.nan
        values = [
            function(
                part.truth, part.probability.astype(float), sample_weight=part.weight, labels=range(rows.n_classes)
            )
            for part in parts
        ]
        return float(np.average(values, weights=[part.total().sum() for part in parts]))

    return value


def _ece(sums: Sums) -> Array:
    return ratio(np.abs(sums[RELIABILITY][..., 1, :] - sums[RELIABILITY][..., 2, :]).sum(axis=-1), sums[WEIGHT])


_SURPRISE, _SQUARED_MISS = mean_cell("surprise", surprise), mean_cell("squared miss", squared_miss)
LOG_LOSS = MetricSpec(
    "log_loss",
    mean_of(_SURPRISE),
    "lower",
    POSITIVE,
    "probability",
    reference=_reference("log_loss"),
    row_loss=surprise,
)
BRIER = MetricSpec(
    "brier",
    mean_of(_SQUARED_MISS),
    "lower",
    (0.0, 2.0),
    "probability",
    reference=_reference("brier_score_loss"),
    row_loss=squared_miss,
)
BINARY_LOG_LOSS = replace(LOG_LOSS, recipe=mean_of(_SURPRISE, if_rare=_if_of_each_class("surprises", _surprise_at)))
BINARY_BRIER = replace(
    BRIER,
    recipe=mean_of(_SQUARED_MISS, if_rare=_if_of_each_class("squared misses", lambda given: (1 - given) ** 2)),
    bounds=FRACTION,
)
ECE = MetricSpec(
    "ece", Recipe(_ece, (RELIABILITY, WEIGHT), NoInterval("biased_upward")), "lower", FRACTION, "confidence"
)


def _observed_and_expected(sums: Sums) -> tuple[Array, Array]:
    return sums[RELIABILITY][..., 2, :].sum(axis=-1), sums[RELIABILITY][..., 1, :].sum(axis=-1)


def _positives_and_all(sums: Sums) -> tuple[Array, Array]:
    return _observed_and_expected(sums)[0], sums[WEIGHT]


OE_RATIO = MetricSpec(
    "oe_ratio",
    Recipe(lambda sums: ratio(*_observed_and_expected(sums)), (RELIABILITY, WEIGHT), StandardError(_positives_and_all)),
    1.0,
    POSITIVE,
    "probability",
    undefined="none_expected",
)


def _net_benefit(threshold: Parameter, *, over_all: bool = False) -> MetricSpec:
    odds = threshold.value / (1 - threshold.value)

    def benefit(rows: Rows) -> Array:
        called = rows.score > cut_for(threshold.value, logit=rows.output.score_kind == "logit")
        return np.asarray((called.astype(float) - over_all) * np.where(rows.truth == 1, 1.0, -odds))

    recipe = mean_of(mean_cell(f"net benefit at {threshold.value} {over_all}", benefit))
    if over_all:
        return MetricSpec("net_benefit_gain", recipe, "higher", UNBOUNDED, "probability")
    return MetricSpec(
        "net_benefit", recipe, "higher", UP_TO_ONE, "probability", row_loss=lambda rows: rows.truth - benefit(rows)
    )


NET_BENEFIT = Family("net_benefit", requests.INNER_RATE, _net_benefit)

NET_BENEFIT_GAIN = Family("net_benefit_gain", requests.INNER_RATE, partial(_net_benefit, over_all=True))
