"""Two-sided tests, their adjustment, and their power."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from evalreport.stats.errors import jackknife_error, kish_size, ratio
from evalreport.truth import Array

SMALLEST_P = 1e-300
POWER = 0.8


def _as_p(value: float) -> float:
    return min(1.0, max(SMALLEST_P, float(value)))


def two_sided(statistic: float, degrees: float | None = None) -> float:
    """The p of Student's t, or without `degrees` of a standard normal statistic."""
    tail = special.ndtr(-abs(statistic)) if degrees is None else special.stdtr(max(degrees, 1), -abs(statistic))
    return _as_p(2 * tail)


def banerjee_test(difference: float, errors: Array, degrees: Array) -> float:
    """The p at which Banerjee's interval just reaches zero."""
    low, high = math.log(SMALLEST_P), 0.0
    for _ in range(60):
        middle = (low + high) / 2
        reach = np.hypot.reduce(errors[errors > 0] * special.stdtrit(degrees[errors > 0], math.exp(middle) / 2))
        low, high = (low, middle) if abs(reach) < abs(difference) else (middle, high)
    return _as_p(math.exp(high))


def mcnemar(ahead: int, behind: int) -> float:
    """The exact test on the two counts of disagreement (McNemar 1947)."""
    # The regularised beta function is the binomial tail, and takes counts past 2³¹.
    fewer, more = sorted((ahead, behind))
    return 1.0 if ahead == behind else _as_p(2 * special.betainc(more, fewer + 1, 0.5))


def sign_test(agreeing: float) -> float:
    """The p of so many independent signs that all agree."""
    return _as_p(2 ** (1 - agreeing))


def markov_test(observed: float, mean: float) -> float:
    """At most this often does a value that is never negative reach `observed` (Markov's inequality, doubled)."""
    return _as_p(2 * mean / observed)


def chi_squared(gaps: Array, variances: Array) -> float:
    """Pearson's test that independent normal gaps all have a mean of zero."""
    return _as_p(special.chdtrc(len(gaps), (gaps**2 / variances).sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Step-down adjusted p-values (Holm 1979), in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def cluster_gap(values: Array, inside: Array, unit: Array, weight: Array) -> float:
    """The p of a difference in mean between the rows inside and the rest, where only units are independent.

    The error is the jackknife's over units, and at least what the variance of all rows gives for these sizes. Student's
    t has the Kish size of the smaller side, less one.
    """
    count = int(unit.max()) + 1
    masses = np.array([np.bincount(unit, weight * side, count) for side in (inside, ~inside)])
    sums = np.array([np.bincount(unit, weight * side * values, count) for side in (inside, ~inside)])
    mass, total = masses.sum(axis=1, keepdims=True), sums.sum(axis=1, keepdims=True)
    if (masses > 0).sum(axis=1).min() < 2:
        return 1.0
    left_out = ratio(total - sums, mass - masses)[:, masses.any(axis=0)]
    variance = np.average((values - np.average(values, weights=weight)) ** 2, weights=weight)
    pooled = math.sqrt(variance * sum(1 / kish_size(weight[side]) for side in (inside, ~inside)))
    error = max(float(jackknife_error(left_out[0] - left_out[1])), pooled)
    means = (total / mass).ravel()
    return two_sided((means[0] - means[1]) / error, min(map(kish_size, masses)) - 1) if error else 1.0


def detectable_difference(error: float, critical: float) -> float:
    """The true difference that a test with this error and critical value shows with the usual power of 80%."""
    return (critical + float(special.ndtri(POWER))) * error
