"""One model on different rows: a slice against the other slices, test against training, and fold by fold."""

import math
from statistics import fmean, stdev

from scipy import special

from evalreport.inference.paired import holm, two_sided
from evalreport.metrics.declaration import Metric
from evalreport.results import Estimate, FoldSummary, Gap

FEWEST_ROWS_TO_TEST = 10
OVERFIT_SCORE_GAP = 0.03
OVERFIT_ERROR_SHARE = 0.1


def _reach(estimates: list[Estimate]) -> tuple[float, float, float] | None:
    """The row-weighted mean of independent estimates, and how far its interval reaches down and up."""
    total, value, down, up = sum(estimate.n for estimate in estimates), 0.0, 0.0, 0.0
    for estimate in estimates:
        if estimate.value is None:
            return None
        share = estimate.n / total
        value += share * estimate.value
        if estimate.low is not None and estimate.high is not None:
            down = math.hypot(down, share * (estimate.value - estimate.low))
            up = math.hypot(up, share * (estimate.high - estimate.value))
        elif estimate.no_interval != "no_variation":
            down = up = math.nan
    return value, down, up


def _gap(estimate: Estimate, others: list[Estimate], level: float) -> Gap | None:
    """The difference, with an interval recovered from those of its two sides (Zou and Donner's MOVER)."""
    own, rest = _reach([estimate]), _reach(others)
    if own is None or rest is None or not others:
        return None
    difference, down, up = own[0] - rest[0], math.hypot(own[1], rest[2]), math.hypot(own[2], rest[1])
    subject = {"model": estimate.model, "metric": estimate.metric, "slice": estimate.slice}
    gap = Gap.model_validate(subject | {"value": own[0], "other": rest[0], "difference": difference})
    if not down + up > 0:
        gap.no_interval = estimate.no_interval or others[0].no_interval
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


def slice_gaps(families: list[list[Estimate]], metric: Metric, level: float) -> list[Gap]:
    """A family is one model's estimates on the slices of one slicing. Holm's adjustment runs over them all."""
    gaps: dict[object, Gap] = {}
    for family in families:
        usable = [item for item in family if item.low is not None or item.no_interval == "no_variation"]
        for estimate in usable:
            gap = _gap(estimate, [other for other in usable if other is not estimate], level)
            if gap and estimate.n >= FEWEST_ROWS_TO_TEST:
                gaps.setdefault((estimate.model, frozenset((estimate.slice or {}).items())), gap)
    return _flag_clearly_worse(list(gaps.values()), metric, level)


def train_gaps(test: list[Estimate], train: list[Estimate], metric: Metric, level: float) -> list[Gap]:
    """Test minus training for each model, flagged when it is clear and large enough to matter."""
    gaps = [gap for pair in zip(test, train, strict=True) if (gap := _gap(pair[0], [pair[1]], level))]
    for gap in _flag_clearly_worse(gaps, metric, level):
        least = OVERFIT_SCORE_GAP if metric.sign > 0 else OVERFIT_ERROR_SHARE * gap.value
        gap.flagged = gap.flagged and abs(gap.value - gap.other) >= least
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
