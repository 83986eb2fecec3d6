"""One model on different rows: a slice against the other slices, test against training, and fold by fold."""

import math
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy import special

from evalreport.inference.paired import holm, two_sided
from evalreport.metrics.declaration import Metric
from evalreport.results import Estimate, FoldSummary, Gap

FEWEST_ROWS_TO_TEST = 10
OVERFIT_SCORE_GAP = 0.03
OVERFIT_ERROR_SHARE = 0.1
Family = list[tuple[Estimate, float]]  # one model on each slice of one slicing, with the slice's total weight


class _Side(NamedTuple):
    """A value, and how far its interval reaches down and up; NaN if that is not known."""

    value: float
    down: float
    up: float


def _side(estimate: Estimate, lacking: float) -> _Side:
    assert estimate.value is not None
    if estimate.low is None or estimate.high is None:
        return _Side(estimate.value, lacking, lacking)
    return _Side(estimate.value, estimate.value - estimate.low, estimate.high - estimate.value)


def _gap(estimate: Estimate, own: _Side, rest: _Side, level: float) -> Gap:
    """The difference, with an interval recovered from those of its two sides (Zou and Donner's MOVER)."""
    difference, down, up = own.value - rest.value, math.hypot(own.down, rest.up), math.hypot(own.up, rest.down)
    subject = {"model": estimate.model, "metric": estimate.metric, "slice": estimate.slice}
    gap = Gap.model_validate(subject | {"value": own.value, "other": rest.value, "difference": difference})
    if not down + up > 0:
        gap.no_interval = estimate.no_interval or "too_few_in_class"
        return gap
    error = (down if difference > 0 else up) / float(special.ndtri((1 + level) / 2))
    gap.low, gap.high, gap.test = difference - down, difference + up, "mover"
    gap.p_value = two_sided(difference / error) if error else None if difference else 1.0
    return gap


def _flag_clearly_worse(gaps: list[Gap], metric: Metric, level: float) -> list[Gap]:
    for gap in holm(gaps):
        gap.flagged = (
            gap.p_adjusted is not None and gap.p_adjusted < 1 - level and metric.sign * (gap.value - gap.other) < 0
        )
    return gaps


def _against_the_others(family: Family, level: float) -> Iterator[Gap]:
    known = [(estimate, weight) for estimate, weight in family if estimate.value is not None]
    spreads = [
        (item.high - item.low) / 2 * item.n**0.5 for item, _ in known if item.low is not None and item.high is not None
    ]
    if not spreads or not known[1:]:
        return
    # A slice with no interval of its own still counts, and is taken to be as noisy, row for row, as the others.
    sides = np.array([_side(estimate, fmean(spreads) / estimate.n**0.5) for estimate, _ in known])
    weights = np.array([weight for _, weight in known])
    for index, (estimate, _) in enumerate(known):
        if estimate.n >= FEWEST_ROWS_TO_TEST and estimate.no_interval in (None, "no_variation"):
            others = np.delete(weights, index)
            parts = np.delete(sides, index, axis=0) * (others / others.sum())[:, None]
            rest = _Side(math.fsum(parts[:, 0]), math.hypot(*parts[:, 1]), math.hypot(*parts[:, 2]))
            yield _gap(estimate, _Side(*sides[index].tolist()), rest, level)


def slice_gaps(families: list[Family], metric: Metric, level: float) -> list[Gap]:
    """Holm's adjustment runs over all families."""
    gaps: dict[object, Gap] = {}
    for family in families:
        for gap in _against_the_others(family, level):
            gaps.setdefault((gap.model, frozenset((gap.slice or {}).items())), gap)
    return _flag_clearly_worse(list(gaps.values()), metric, level)


def train_gaps(test: list[Estimate], train: list[Estimate], metric: Metric, level: float) -> list[Gap]:
    """Test minus training for each model, flagged when it is clear and large enough to matter."""
    gaps = []
    for pair in zip(test, train, strict=True):
        if all(estimate.value is not None for estimate in pair):
            own, rest = (_side(item, 0.0 if item.no_interval == "no_variation" else math.nan) for item in pair)
            gaps.append(_gap(pair[0], own, rest, level))
    for gap in _flag_clearly_worse(gaps, metric, level):
        worse_by, scale = metric.sign * (gap.other - gap.value), 1.0 if metric.sign > 0 else gap.value
        if gap.no_interval == "turned_off":  # then clear means more than chance could well make of so many rows
            gap.flagged = worse_by > 2 * scale / math.sqrt(min(test[0].n, train[0].n))
        gap.flagged = gap.flagged and worse_by >= (
            OVERFIT_SCORE_GAP if metric.sign > 0 else OVERFIT_ERROR_SHARE * scale
        )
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
