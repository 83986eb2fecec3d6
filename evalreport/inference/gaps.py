"""One model on different rows: slices against each other, test against training, and fold by fold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import fmean, stdev

import numpy as np

from evalreport.inference.measurements import Measurement, number
from evalreport.inference.paired import adjust, is_clear
from evalreport.inference.subset import Subset
from evalreport.metrics.declaration import MetricSpec
from evalreport.results import Difference, Estimate, FoldSummary, Gap, Measure, Slice, Spread, TrainGap, WithinGap
from evalreport.stats.dependence import FEWEST_BATCHES
from evalreport.stats.errors import clustered_error, kish_size, ratio, satterthwaite, unit_values, within_clusters
from evalreport.stats.intervals import critical_value, mover, range_interval
from evalreport.stats.significance import two_sided
from evalreport.truth import Array

FEWEST_ROWS_TO_TEST = 10
FEWEST_TRIALS_TO_TEST = 5  # such as the positives behind a recall
_WITHIN_SHARE = 0.8  # of the level, where a gap is tested both within groups and overall
OVERFIT_SCORE_GAP = 0.03
OVERFIT_ERROR_SHARE = 0.1


@dataclass(frozen=True)
class SliceValue:
    """What a comparison of slices needs of one, which is far less than its resamples."""

    slice: Slice
    measure: Measure
    n: int
    weight: float
    size: float
    error: float
    degrees: float
    fewest_trials: int
    deviations: list[Array] | None  # of clusters, which slices may share
    masses: list[Array]
    is_pairable: bool  # the groups are all that its error comes from

    @classmethod
    def of(cls, slice_: Slice, measurement: Measurement, subset: Subset) -> "SliceValue":
        error, size = math.hypot(measurement.error * subset.widening, measurement.run_error), measurement.size
        subset, deviations = subset.for_runs(measurement.run), None
        if subset.grouped:
            size = subset.n_clusters
            deviations = None if measurement.left_out is None else subset.deviations(measurement.left_out)
        elif measurement.measure.method == "rare_class":  # a loss that rests on the few rows of one class
            size = min(size, float(subset.row_counts.class_carrying.min()))
        degrees, fewest = (
            min(size - 1, measurement.degrees),
            FEWEST_BATCHES if subset.grouped else FEWEST_TRIALS_TO_TEST,
        )
        return cls(
            slice_,
            measurement.measure,
            subset.n,
            subset.row_counts.weight,
            size,
            error,
            degrees,
            fewest,
            deviations,
            subset.masses(),
            deviations is not None and len(deviations) == 1 and subset.widening == 1 and not measurement.run_error,
        )

    @property
    def is_testable(self) -> bool:
        enough = self.n >= FEWEST_ROWS_TO_TEST and self.size >= self.fewest_trials and self.degrees >= 1
        return enough and self.measure.no_interval in (None, "no_variation") and math.isfinite(self.error)


@dataclass(frozen=True)
class SliceFamily:
    """One model and metric on the slices of one slicing that have a value."""

    model: str
    metric: MetricSpec
    members: list[SliceValue]

    @property
    def values(self) -> Array:
        return np.array([member.measure.value for member in self.members], float)

    def errors(self) -> Array:
        """Each slice's own error, and at least what all slices' variance gives for its size.

        A slice that happens to lack the large losses has a low value and a small error of its own. Were there no gap,
        it would vary as the others do.
        """
        own, sizes = np.array([(member.error, max(member.size, 1)) for member in self.members]).T
        known = np.isfinite(own) & (own < 1e150)
        pooled = ratio((own**2 * sizes * (sizes - 1))[known].sum(), (sizes - 1)[known].sum())
        return np.asarray(np.fmax(own, np.sqrt(pooled / sizes)))


def _shared_clusters(members: list[SliceValue], shares: Array) -> tuple[float, float]:
    """The part of a difference's variance that cancels where slices lie within the same clusters, and its degrees."""
    own = [member.deviations for member in members if member.deviations is not None]
    if len(own) < len(members):
        return 0.0, math.inf
    ways = [np.array(way) for way in zip(*own, strict=True)]
    joint = [np.where(np.isnan(way).all(axis=0), np.nan, shares @ np.nan_to_num(way)) for way in ways]
    parts = np.abs(shares) / [member.weight for member in members]
    sizes = [kish_size(parts @ np.array(way)) for way in zip(*(member.masses for member in members), strict=True)]
    apart, (error, degrees) = clustered_error([way.T for way in ways])[0], clustered_error(joint, sizes)
    return float(np.nansum((shares * apart) ** 2) - error**2), float(degrees)


def _by_group(family: SliceFamily) -> tuple[Array, Array] | None:
    """Slices × groups: each slice's weight and value there. None unless groups are all that their errors come from."""
    members = family.members
    if not all(member.is_pairable for member in members):
        return None
    masses = np.array([member.masses[0] for member in members])
    by_group = family.values[:, None] + [
        unit_values(member.deviations[0], member.masses[0]) for member in members if member.deviations
    ]
    return masses * np.isfinite(by_group), np.nan_to_num(by_group)


def _within_groups(family: SliceFamily, masses: Array, by_group: Array, index: int, level: float) -> WithinGap | None:
    """Where the slices' shares vary between groups that differ, the groups' levels cancel only in this."""
    own, others = masses[index], np.delete(masses, index, axis=0)
    theirs = ratio((others * np.delete(by_group, index, axis=0)).sum(axis=0), rest := others.sum(axis=0))
    if np.count_nonzero(own * rest) < FEWEST_BATCHES or 2 * own[rest > 0].sum() < own.sum():
        return None
    difference, error, degrees = within_clusters(by_group[index] - theirs, own, rest)
    if not 1e-9 * np.abs(family.values).max() < error < 1e300:
        return None
    reach = float(critical_value(level, degrees)) * error
    return WithinGap(
        model=family.model,
        metric=family.metric.key,
        slice=family.members[index].slice,
        difference=difference,
        low=difference - reach,
        high=difference + reach,
        p_value=two_sided(difference / error, degrees),
        test="jackknife",
    )


def _join_tests(gap: Gap, within: WithinGap) -> None:
    """Either may show the gap, each at its share of the level (Bonferroni), and only in the direction that is seen."""
    if gap.p_value is not None and within.p_value is not None:
        gap.p_value = min(gap.p_value / (1 - _WITHIN_SHARE), 1)
        if (gap.difference or 0) * (within.difference or 0) > 0 and within.p_value / _WITHIN_SHARE < gap.p_value:
            gap.p_value, gap.test = within.p_value / _WITHIN_SHARE, "within_groups"


def _against_the_others(family: SliceFamily, level: float) -> Iterator[Gap | WithinGap]:
    if len(family.members) < 2:
        return
    values, errors, grouped = family.values, family.errors(), _by_group(family)
    weights, degrees = np.array([(member.weight, member.degrees) for member in family.members]).T
    for index, member in enumerate(family.members):
        if not member.is_testable:
            continue
        shares = np.where(np.arange(len(values)) == index, 0.0, weights)
        shares /= shares.sum()
        other = math.fsum(shares * values)
        shares[index] = -1
        difference, apart = values[index] - other, float(np.hypot.reduce(shares * errors))
        cancelled, most_degrees = _shared_clusters(family.members, shares)
        seen = np.nansum((shares * [one.error for one in family.members]) ** 2)
        error = apart * math.sqrt(max(1 - cancelled / seen, 0)) if cancelled and seen else apart
        gap = Gap(
            model=family.model,
            metric=family.metric.key,
            slice=member.slice,
            value=values[index],
            other=other,
            difference=number(difference),
        )
        if 1e-6 * apart < error < 1e300 and gap.difference is not None:
            freedom = min(float(satterthwaite((shares * errors / apart) ** 2, degrees)), most_degrees)
            reach = float(critical_value(level, freedom)) * error
            gap.low, gap.high, gap.test = difference - reach, difference + reach, "pooled_t"
            gap.p_value = two_sided(difference / error, freedom)
        else:
            gap.no_interval = "no_variation"
        if grouped and (within := _within_groups(family, *grouped, index, level)):
            _join_tests(gap, within)
            yield within
        yield gap


def _flag_if_clearly_worse(gap: Gap, sign: int, level: float) -> None:
    """A metric with no direction has no worse side, so any clear gap counts."""
    gap.flagged = is_clear(gap, level) and sign * (gap.value - gap.other) <= 0


def slice_gaps(families: list[SliceFamily], level: float) -> list[Gap | WithinGap]:
    """Holm's adjustment runs within one column and metric, over its slices and all models."""
    tests: dict[tuple[frozenset[str], MetricSpec], list[list[Gap]]] = {}
    found = [list(_against_the_others(family, level)) for family in families]
    for family, records in zip(families, found, strict=True):
        if gaps := [record for record in records if isinstance(record, Gap)]:
            # Of two slices, each one's gap is the other's, and so one test.
            own = [gaps] if len(family.members) == 2 else [[gap] for gap in gaps]
            tests.setdefault((frozenset(family.members[0].slice), family.metric), []).extend(own)
    for (_, metric), own in tests.items():
        adjust([mirrored[0] for mirrored in own])
        for first, gap in ((mirrored[0], gap) for mirrored in own for gap in mirrored):
            gap.p_adjusted = first.p_adjusted
            _flag_if_clearly_worse(gap, metric.sign, level)
    distinct: dict[object, Gap | WithinGap] = {}
    for one in chain(*found):
        distinct.setdefault((type(one), one.model, one.metric, frozenset((one.slice or {}).items())), one)
    return list(distinct.values())


def spread(family: SliceFamily, level: float) -> Spread | None:
    members, values = family.members, family.values
    if len(members) < 2 or not np.isfinite(np.ptp(values)):
        return None
    low = high = None
    lows, highs = np.array([(member.measure.low, member.measure.high) for member in members], float).T
    errors = family.errors()
    if np.isfinite(errors).all():
        degrees, pairs = np.array([member.degrees for member in members]), math.comb(len(members), 2)
        reach = critical_value(level, degrees) * errors  # for a slice that has no interval of its own
        lows, highs = np.where(np.isnan(lows), values - reach, lows), np.where(np.isnan(highs), values + reach, highs)
        critical = np.where(
            [member.is_testable for member in members], critical_value(1 - (1 - level) / pairs, degrees), np.inf
        )
        low, high = range_interval(values, lows, highs, np.maximum(errors, 1e-300), critical)
        high = number(min(high, family.metric.bounds[1] - family.metric.bounds[0]))
    return Spread(
        model=family.model,
        metric=family.metric.key,
        column=" × ".join(members[0].slice),
        value=float(np.ptp(values)),
        ratio=number(ratio(values.min(), values.max())) if values.min() >= 0 else None,
        low=low if high else None,
        high=high or None,
        highest=members[values.argmax()].slice,
        lowest=members[values.argmin()].slice,
    )


def independent_difference(first: Measure, second: Measure, level: float) -> Difference:
    """Of values on different rows, from their own intervals."""
    assert first.value is not None and second.value is not None
    difference = first.value - second.value
    own, other = (
        np.array([item.value] * 2 if item.no_interval == "no_variation" else [item.low, item.high], float)
        for item in (first, second)
    )
    low, high = map(float, mover(np.array([first.value, -second.value]), *np.column_stack([own, -other[::-1]])))
    if not 0 < high - low < math.inf:
        return Difference(
            difference=number(difference), no_interval=first.no_interval or second.no_interval or "overflow"
        )
    error = (difference - low if difference > 0 else high - difference) / float(critical_value(level))
    p_value = two_sided(difference / error) if error else None if difference else 1.0
    return Difference(difference=difference, low=low, high=high, p_value=p_value, test="mover")


def _train_gap(test: Estimate, train: Estimate, level: float) -> TrainGap:
    assert test.value is not None and train.value is not None
    difference = dict(independent_difference(test, train, level))
    return TrainGap(model=test.model, metric=test.metric, value=test.value, other=train.value, **difference)


def train_gaps(pairs: list[tuple[Estimate, Estimate]], metric: MetricSpec, level: float) -> list[TrainGap]:
    """Test minus training for each model, flagged when it is clear and large enough to matter."""
    pairs = [pair for pair in pairs if all(estimate.value is not None for estimate in pair)]
    gaps = list(adjust([_train_gap(*pair, level) for pair in pairs]))
    for gap, (test, train) in zip(gaps, pairs, strict=True):
        _flag_if_clearly_worse(gap, metric.sign, level)
        is_score = metric.sign > 0 and metric.bounds[1] == 1
        worse_by, scale = (
            metric.sign * (gap.other - gap.value),
            1.0 if is_score else max(abs(gap.value), abs(gap.other)),
        )
        if gap.p_value is None:  # then clear means more than chance could well make of so many rows
            noise = 2 / math.sqrt(min(test.n, train.n))
            # The largest of many errors varies far more than their mean does, and ECE is noise on the scale of 1.
            by_reason = {"extreme_value": max(noise, 0.5) * scale, "biased_upward": noise}
            gap.flagged = worse_by > by_reason.get(gap.no_interval or "", noise * scale)
        gap.flagged = gap.flagged and worse_by >= (OVERFIT_SCORE_GAP if is_score else OVERFIT_ERROR_SHARE * scale)
    return gaps


def fold_summaries(estimates: list[Estimate]) -> list[FoldSummary]:
    """Mean and standard deviation only: folds share training rows, so no test treats them as independent."""
    values: dict[tuple[str, str], list[float]] = {}
    for estimate in estimates:
        if estimate.class_ is None and estimate.value is not None:
            values.setdefault((estimate.model, estimate.metric), []).append(estimate.value)
    return [
        FoldSummary(
            model=model, metric=key, mean=fmean(found), spread=stdev(found) if found[1:] else None, folds=len(found)
        )
        for (model, key), found in values.items()
    ]
