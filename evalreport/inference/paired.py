"""The difference between two models on the same rows: its interval and its test."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from scipy import special

from evalreport.inference.intervals import Terms, is_noise
from evalreport.inference.measuring import Reading
from evalreport.inference.resampling import Subset
from evalreport.metrics.declaration import Average, Metric, Proportion, Studentised
from evalreport.results import Difference

SMALLEST_P = 1e-300
D = TypeVar("D", bound=Difference)


def two_sided(statistic: float, degrees: float | None = None) -> float:
    tail = special.ndtr(-abs(statistic)) if degrees is None else special.stdtr(max(degrees, 1), -abs(statistic))
    return min(1.0, max(SMALLEST_P, 2 * float(tail)))


def holm(family: Sequence[D]) -> Sequence[D]:
    """Fills in the adjusted p of each difference that has a p."""
    tested = sorted((item for item in family if item.p_value is not None), key=lambda item: item.p_value or 0)
    adjusted = 0.0
    for rank, item in enumerate(tested):
        adjusted = max(adjusted, min(1.0, (len(tested) - rank) * (item.p_value or 0)))
        item.p_adjusted = adjusted
    return family


def tango(ahead: float, behind: float, n: float, critical: float, correction: float = 0.0) -> tuple[float, float]:
    """Tango's score interval for a paired difference of proportions, from the two counts of disagreement."""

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


def compare(first: Reading, second: Reading, subset: Subset) -> Difference:
    """The first minus the second."""
    if first.measure.value is None or second.measure.value is None:
        return Difference(difference=None, no_interval="undefined")
    metric = first.metric
    scale = max(abs(first.measure.value), abs(second.measure.value), 0 if metric.in_target_units else 1)
    difference = first.measure.value - second.measure.value
    difference = 0.0 if abs(difference) < 1e-14 * scale else difference
    lacking = {first.measure.no_interval, second.measure.no_interval} - {None, "no_variation"}
    if lacking or first.resamples is None or second.resamples is None:
        return Difference(difference=difference, no_interval=min(map(str, lacking)))
    degrees: float | None = subset.draws.n_units - 1
    size = min(first.size, second.size)
    if first.by_row is not None and second.by_row is not None:
        if metric.correct:
            ahead, behind = (
                np.count_nonzero(first.by_row > second.by_row),
                np.count_nonzero(first.by_row < second.by_row),
            )
            return _mcnemar(difference, int(ahead), int(behind), len(first.by_row), subset)
        influence = first.by_row - second.by_row
        error, test, degrees = math.sqrt(influence @ influence), "delong", None
    else:
        error, test = float(subset.standard_error(first.resamples - second.resamples)), "bootstrap"
    if math.isnan(error):
        return Difference(difference=difference, no_interval="one_unit")
    if _is_plain_rate(metric):
        return _proportions(difference, error, size, subset)
    terms = _term_differences(first, second)
    if is_noise(error, scale):
        # Every unit shows the same difference, so a sign test is all the evidence there is.
        signs = difference**2 / ((terms.shares * terms.values) ** 2 / terms.sizes).sum() if difference else 1
        p_value = max(SMALLEST_P, min(1.0, 2 ** (1 - float(signs))))
        return Difference(difference=difference, p_value=p_value, test="sign", no_interval="no_variation")
    if test == "bootstrap" and np.isfinite(metric.bounds).all() and not isinstance(metric.interval, Studentised):
        error = _allowing_for_rare_classes(error, terms, metric, float(subset.critical()))
    reach, widest = float(subset.critical(degrees)) * error, metric.bounds[1] - metric.bounds[0]
    low, high = max(difference - reach, -widest), min(difference + reach, widest)
    return Difference(
        difference=difference, low=low, high=high, p_value=two_sided(difference / error, degrees), test=test
    )


def _term_differences(first: Reading, second: Reading) -> Terms:
    """A value that is no average is its own single term."""
    a, b = (item.terms or Terms(*np.array([[1.0], [item.measure.value], [item.size]])) for item in (first, second))
    return Terms(a.shares, a.values - b.values, np.maximum(np.minimum(a.sizes, b.sizes), 1))


def _allowing_for_rare_classes(error: float, terms: Terms, metric: Metric, critical: float) -> float:
    """The standard error with what resampling misses in a class of a few rows, which may all agree by luck."""
    pseudo_rows, sizes = critical**2, terms.sizes
    # A score test counts a class's own difference as noise, where resampling takes it as given.
    missed = ((terms.shares / sizes) ** 2 * np.minimum(sizes * terms.values**2, pseudo_rows)).sum()
    error = math.sqrt(error**2 + missed)
    if metric.needs != "prediction":
        return error
    # Labels differ a whole row at a time, so the interval is at least Tango's for a class with no disagreement.
    # A row moves F1, MCC and kappa half as far as it moves a plain rate.
    by_class = metric.interval.of if isinstance(metric.interval, Average) else metric
    steps = sizes if _is_plain_rate(by_class) else 2 * sizes
    return max(error, float((terms.shares * critical / (steps + pseudo_rows)).max()))


def _is_plain_rate(metric: Metric) -> bool:
    return isinstance(metric.interval, Proportion) and metric.interval.then is None


def _mcnemar(difference: float, ahead: int, behind: int, n: int, subset: Subset) -> Difference:
    p_value = 1.0 if ahead == behind else 2 * float(special.bdtr(min(ahead, behind), ahead + behind, 0.5))
    # The continuity correction brings the interval into line with the exact test.
    low, high = tango(ahead, behind, n, float(subset.critical()), correction=min(1, abs(ahead - behind)))
    return Difference(
        difference=difference, low=low, high=high, p_value=min(1, max(SMALLEST_P, p_value)), test="mcnemar"
    )


def _proportions(difference: float, error: float, size: float, subset: Subset) -> Difference:
    """The score test and interval of the paired counts that would give this difference and standard error."""
    n = min(size, (1 - difference**2) / error**2) if error > 1e-11 and abs(difference) < 1 else size
    disagreement = max(n * error**2 + difference**2, abs(difference))  # no paired counts vary less
    degrees = None if subset.sample.group is None else subset.draws.n_units - 1
    ahead, behind = n * (disagreement + difference) / 2, n * (disagreement - difference) / 2
    low, high = tango(ahead, behind, n, float(subset.critical(degrees)))
    p_value = two_sided(difference / math.sqrt(disagreement / n), degrees) if difference else 1.0
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test="bootstrap")
