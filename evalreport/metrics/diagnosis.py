"""What a clinic reports of a binary test: likelihood ratios, and predictive values at another prevalence."""

import numpy as np

from evalreport.metrics import requests
from evalreport.metrics.declaration import FRACTION, POSITIVE, MetricSpec, OfRates, Recipe, Transform
from evalreport.metrics.labels import OUTCOMES, outcomes
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.tally import Sums
from evalreport.stats.errors import ratio
from evalreport.truth import Array


def _recall(sums: Sums) -> tuple[Array, Array]:
    o = outcomes(sums)
    return o.tp[..., 1], (o.tp + o.fn)[..., 1]


def _false_alarms(sums: Sums) -> tuple[Array, Array]:
    o = outcomes(sums)
    return o.fp[..., 1], (o.fp + o.tn)[..., 1]


def _log_complement(rate: Array) -> Array:
    return np.asarray(np.log1p(-rate))


def _log_odds(rate: Array) -> Array:
    return np.asarray(np.log(rate) - np.log1p(-rate))


def _log_ratio(term: Transform, then: Transform, sign: int = 1) -> Recipe:
    """`then` of the difference in `term` between the positives' and the negatives' rate of being called."""
    terms = ((_recall, lambda rate: sign * term(rate)), (_false_alarms, lambda rate: -sign * term(rate)))

    def formula(sums: Sums) -> Array:
        return then(sign * (term(ratio(*_recall(sums))) - term(ratio(*_false_alarms(sums)))))

    return Recipe(formula, (OUTCOMES,), OfRates(terms, then))


def _posterior(prior: float) -> Transform:
    return lambda evidence: 1 / (1 + (1 - prior) / prior * np.exp(-evidence))


def _ppv(prevalence: Parameter) -> MetricSpec:
    recipe = _log_ratio(np.log, _posterior(prevalence.value))
    return MetricSpec("ppv_at_prevalence", recipe, "higher", FRACTION, unit="fraction", undefined="empty_margin")


def _npv(prevalence: Parameter) -> MetricSpec:
    recipe = _log_ratio(_log_complement, _posterior(1 - prevalence.value), sign=-1)
    return MetricSpec("npv_at_prevalence", recipe, "higher", FRACTION, unit="fraction", undefined="empty_margin")


RATIOS = [
    MetricSpec("lr_positive", _log_ratio(np.log, np.exp), "higher", POSITIVE, undefined="zero_cell"),
    MetricSpec("lr_negative", _log_ratio(_log_complement, np.exp), "lower", POSITIVE, undefined="zero_cell"),
    MetricSpec("dor", _log_ratio(_log_odds, np.exp), "higher", POSITIVE, undefined="zero_cell"),
]
AT_PREVALENCE = [
    Family("ppv_at_prevalence", requests.INNER_RATE, _ppv),
    Family("npv_at_prevalence", requests.INNER_RATE, _npv),
]
