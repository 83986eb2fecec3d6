"""The difference between two models on the same rows: its interval and its test."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from evalreport.inference.intervals import RARE_CLASS, Terms, is_noise
from evalreport.inference.measurements import Measurement, number
from evalreport.inference.subset import Subset
from evalreport.metrics.declaration import (
    POSITIVE,
    Average,
    MetricSpec,
    OfRates,
    Percentile,
    Picked,
    Proportion,
    RowTest,
    StandardError,
    Studentised,
)
from evalreport.metrics.summary import Rows, Summary, given
from evalreport.results import Difference, Pooled
from evalreport.stats import significance
from evalreport.stats.errors import satterthwaite
from evalreport.stats.intervals import banerjee, critical_value, tango
from evalreport.truth import Array

D = TypeVar("D", bound=Difference | Pooled)
_BEYOND_DOUBT = 1e-3
_LONG_TAILS = 4  # differences of losses have a kurtosis near 9, so their variance is as unsure as on a quarter the rows


def adjust(family: Sequence[D]) -> Sequence[D]:
    """Fills in the adjusted p of each difference that has a p."""
    tested = [item for item in family if item.p_value is not None]
    for item, adjusted in zip(tested, significance.holm([item.p_value or 0 for item in tested]), strict=True):
        item.p_adjusted = adjusted
    return family


def is_clear(found: Difference | Pooled, level: float) -> bool:
    return found.p_adjusted is not None and found.p_adjusted < 1 - level


def row_differences(metric: MetricSpec, test: RowTest, other: str) -> Summary[Array]:
    """The rows on which a run is above another, those on which it is below, and the sum of the squared differences."""

    def of_chunk(rows: Rows) -> Array:
        gaps = np.subtract(rows.kept(test.by_row), rows.peer(other).kept(test.by_row), dtype=float)
        return np.array([rows.cases(gaps > 0), rows.cases(gaps < 0), gaps @ given(rows.weighted(gaps))])

    return Summary(f"{metric.key} against {other}", of_chunk, after=test.after, peers=(other,))


def _by_row(first: Measurement, second: Measurement, test: RowTest, subset: Subset) -> Array:
    if first.run < second.run:  # one summary serves both orders
        return subset.tally(first.run)[row_differences(first.metric, test, second.run)]
    return subset.tally(second.run)[row_differences(first.metric, test, first.run)][[1, 0, 2]]


def compare(first: Measurement, second: Measurement, subset: Subset, *, one_of_many: bool = False) -> Difference:
    """The first minus the second. The p of `one_of_many` slices will be read far out in its tail."""
    if first.measure.value is None or second.measure.value is None:
        return Difference(difference=None, no_interval="undefined")
    scale = max(abs(first.measure.value), abs(second.measure.value), 0 if first.metric.unit == "target" else 1)
    difference = number(first.measure.value - second.measure.value)
    if difference is None:
        return Difference(difference=None, no_interval="overflow")
    if second.metric.for_flags:  # its marks are not all 0 or 1, so no test for proportions will do
        first = replace(first, metric=second.metric)
    subset = subset.for_runs(first.run, second.run)
    found = _test(first, second, 0.0 if abs(difference) < 1e-14 * scale else difference, scale, subset, one_of_many)
    return _if_diverged(first, second, found, subset) or found


def paired_error(first: Measurement, second: Measurement, subset: Subset) -> tuple[float, float]:
    """From the rows alone, with its degrees of freedom."""
    if first.resamples is None or second.resamples is None:
        return math.nan, 0.0
    left_out = None if first.left_out is None or second.left_out is None else first.left_out - second.left_out
    error, degrees = subset.for_runs(first.run, second.run).standard_error(first.resamples - second.resamples, left_out)
    return float(error), float(degrees)


def run_errors(first: Measurement, second: Measurement, subset: Subset) -> list[tuple[float, float]]:
    """What the runs add to the error of a difference, each term with its degrees of freedom.

    A single run is as much a matter of its seed as the other side's runs are, unless it is a fixed artefact.
    """
    sides = [side for side in (first, second) if side.run_values is not None]
    terms = [(side.run_error, float(side.run_degrees)) for side in sides]
    if len(sides) == 1 and (second if sides[0] is first else first).run not in subset.layout.fixed_models:
        return [(terms[0][0] * math.sqrt(terms[0][1] + 2), terms[0][1])]
    if len(sides) == 2 and terms[0][1] == terms[1][1]:  # Welch's test holds for equal counts, but not for unequal few
        errors, degrees = np.array(terms).T
        if 0 < (joint := math.hypot(*errors)) < math.inf:
            return [(joint, float(satterthwaite((errors / joint) ** 2, degrees)))]
    return terms


def _over_runs(difference: float, terms: list[tuple[float, float]], metric: MetricSpec, level: float) -> Difference:
    errors, degrees = np.array(terms).T
    reach, widest = banerjee(errors, degrees, level), metric.bounds[1] - metric.bounds[0]
    if not math.isfinite(reach):
        return Difference(difference=difference, no_interval="one_unit" if math.isnan(reach) else "overflow")
    low, high = max(difference - reach, -widest), min(difference + reach, widest)
    p_value = significance.banerjee_test(difference, errors, np.maximum(degrees, 1))
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test="runs")


def _test(
    first: Measurement, second: Measurement, difference: float, scale: float, subset: Subset, one_of_many: bool
) -> Difference:
    metric, size = first.metric, min(first.size, second.size)
    if lacking := {first.measure.no_interval, second.measure.no_interval} - {None, "no_variation", "overflow"}:
        return Difference(difference=difference, no_interval=min(map(str, lacking)))
    error, degrees = paired_error(first, second, subset)
    name = "bootstrap" if first.left_out is None else "jackknife"
    if first.run_error or second.run_error:
        terms_of_runs = [(error * subset.widening, degrees), *run_errors(first, second, subset)]
        return _over_runs(difference, terms_of_runs, metric, subset.level)
    is_single = first.run_values is None and second.run_values is None
    if (test := metric.row_test) and subset.independent and is_single:
        ahead, behind, squares = _by_row(first, second, test, subset)
        if test.error:
            # A variance known from a handful of rows needs Student's t on those.
            error, name, degrees = math.sqrt(squares), test.name, size - 1 if size < RARE_CLASS else math.inf
        elif subset.widening == 1:
            return _mcnemar(difference, int(ahead), int(behind), subset)
    if math.isnan(error):
        return Difference(difference=difference, no_interval="one_unit")
    if _is_plain_rate(metric) and (not subset.grouped or is_noise(error, scale)):
        return _proportions(difference, error, size, name, subset)
    terms = _term_differences(first, second)
    if is_noise(error, scale):
        # Every unit shows the same difference, so a sign test is all the evidence there is.
        signs = 1 / ((terms.shares * terms.values / difference) ** 2 / terms.sizes).sum() if difference else 1
        p_value = significance.sign_test(float(signs))
        return Difference(difference=difference, p_value=p_value, test="sign", no_interval="no_variation")
    is_score = np.isfinite(metric.bounds).all() and not isinstance(metric.recipe.interval, Studentised)
    kind = metric.recipe.interval
    if isinstance(kind, Percentile) and kind.fewest_rows and subset.independent and subset.widening == 1:
        return _in_a_tail(difference, given(first.resamples) - given(second.resamples), error, subset)
    if isinstance(kind, OfRates) and (unpaired := _near_a_zero_cell(first, second, difference)):
        error = max(error, unpaired / float(subset.critical()))
    elif subset.grouped:
        if isinstance(kind, StandardError | Picked) and kind.sides:  # known from the lighter class's groups alone
            sides = kind.sides(subset.tally(first.run).by_unit)
            degrees = min(degrees, *(np.count_nonzero(subset.by_cluster(side), axis=0).min() - 1 for side in sides))
    elif one_of_many and isinstance(kind, Studentised):
        degrees /= _LONG_TAILS
    elif is_score and name in ("bootstrap", "jackknife") and metric.named.family:
        error = _allowing_for_rare_classes(error, terms, metric, float(critical_value(subset.level)))
    return _t_test(difference, error, degrees, name, metric, subset)


def _t_test(
    difference: float, error: float, degrees: float, name: str, metric: MetricSpec, subset: Subset
) -> Difference:
    finite = degrees if degrees < math.inf else None
    reach, widest = float(subset.critical(finite)) * error, metric.bounds[1] - metric.bounds[0]
    low, high = number(max(difference - reach, -widest)), number(min(difference + reach, widest))
    if low is None or high is None or math.isnan(error):
        return Difference(difference=difference, no_interval="one_unit" if math.isnan(error) else "overflow")
    return Difference(
        difference=difference, low=low, high=high, p_value=subset.p_value(difference / error, finite), test=name
    )


def _in_a_tail(difference: float, resampled: Array, error: float, subset: Subset) -> Difference:
    """A high percentile's resamples reach far to one side only, so the test takes its error from the side of 0."""
    low, high = np.nanquantile(resampled, [(1 - subset.level) / 2, (1 + subset.level) / 2])
    low, high, critical = min(low, difference), max(high, difference), float(subset.critical(None))
    near = (difference - low if difference > 0 else high - difference) / critical
    p_value = subset.p_value(difference / (near or error), None)
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test="bootstrap")


def _near_a_zero_cell(first: Measurement, second: Measurement, difference: float) -> float:
    """How far the two intervals reach toward each other, if some resamples have no ratio and so hide its spread."""
    if all(side.resamples is not None and np.isfinite(side.resamples).all() for side in (first, second)):
        return 0.0
    upper, lower = (first.measure, second.measure)[:: 1 if difference > 0 else -1]
    return math.hypot((upper.value or 0) - (upper.low or 0), (lower.high or 0) - (lower.value or 0))


def _if_diverged(first: Measurement, second: Measurement, found: Difference, subset: Subset) -> Difference | None:
    """One wild prediction is a single row to a t test, but a mean of errors is seldom thousands of times its own."""
    better, worse = sorted((first.measure, second.measure), key=lambda measure: measure.value or 0)
    is_mean_error = first.metric.bounds == POSITIVE and isinstance(first.metric.recipe.interval, Studentised)
    if not (is_mean_error and first.metric.sign < 0 and better.value and worse.value and found.difference):
        return None
    if not subset.resampled or (found.p_value is not None and found.p_value < _BEYOND_DOUBT):
        return None
    most = better.high or better.value
    if (p_value := significance.markov_test(worse.value, most)) >= _BEYOND_DOUBT:
        return None
    near = math.copysign(worse.value * (1 - subset.level) / 2 - most, found.difference)
    far = found.high if found.difference > 0 else found.low
    if far is None:
        return Difference(difference=found.difference, p_value=p_value, test="markov", no_interval="overflow")
    return Difference(
        difference=found.difference, low=min(near, far), high=max(near, far), p_value=p_value, test="markov"
    )


def _term_differences(first: Measurement, second: Measurement) -> Terms:
    """A value that is no average is its own single term."""
    a, b = (item.terms or Terms(*np.array([[1.0], [item.measure.value], [item.size]])) for item in (first, second))
    return Terms(a.shares, a.values - b.values, np.maximum(np.minimum(a.sizes, b.sizes), 1))


def _allowing_for_rare_classes(error: float, terms: Terms, metric: MetricSpec, critical: float) -> float:
    """The standard error with what resampling misses in a class of a few rows, which may all agree by luck."""
    pseudo_rows, sizes = critical**2, terms.sizes
    # A score test counts a class's own difference as noise, where resampling takes it as given.
    missed = ((terms.shares / sizes) ** 2 * np.minimum(sizes * terms.values**2, pseudo_rows)).sum()
    error = math.sqrt(error**2 + missed)
    if metric.needs != "prediction":
        return error
    # Labels differ a whole row at a time, so the interval is at least Tango's for a class with no disagreement.
    # A row moves F1, MCC and kappa half as far as it moves a plain rate.
    by_class = metric.recipe.interval.of if isinstance(metric.recipe.interval, Average) else metric
    steps = sizes if _is_plain_rate(by_class) else 2 * sizes
    return max(error, float((terms.shares * critical / (steps + pseudo_rows)).max()))


def _is_plain_rate(metric: MetricSpec) -> bool:
    return isinstance(metric.recipe.interval, Proportion) and metric.recipe.interval.then is None


def _mcnemar(difference: float, ahead: int, behind: int, subset: Subset) -> Difference:
    # The continuity correction brings the interval into line with the exact test.
    correction = min(1, abs(ahead - behind))
    low, high = tango(ahead, behind, subset.row_counts.carrying, float(subset.critical()), correction)
    p_value = significance.mcnemar(ahead, behind)
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test="mcnemar")


def _proportions(difference: float, error: float, size: float, name: str, subset: Subset) -> Difference:
    """The score test and interval of the paired counts that would give this difference and standard error."""
    n = min(size, (1 - difference**2) / error**2) if error > 1e-11 and abs(difference) < 1 else size
    disagreement = max(n * error**2 + difference**2, abs(difference))  # no paired counts vary less
    degrees = subset.degrees if subset.grouped else None
    ahead, behind = n * (disagreement + difference) / 2, n * (disagreement - difference) / 2
    low, high = tango(ahead, behind, n, float(subset.critical(degrees)))
    p_value = subset.p_value(difference / math.sqrt(disagreement / n), degrees) if difference else 1.0
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test=name)
