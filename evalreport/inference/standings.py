"""Compares the models on every overall metric, and says who leads."""

from itertools import combinations

import numpy as np

from evalreport.inference.measuring import Reading, Readings
from evalreport.inference.paired import compare, holm
from evalreport.inference.resampling import Subset
from evalreport.results import Comparison, Standing


def rank_models(
    readings: dict[str, Readings], keys: list[str], primary: str, baseline: str | None, subset: Subset
) -> tuple[list[Standing], list[Comparison]]:
    """A standing for each metric, the primary first; all pairs on it, and the baseline's pairs on the others."""
    standings: list[Standing] = []
    comparisons: list[Comparison] = []
    for key in [primary, *(key for key in keys if key != primary)]:
        on_metric = {model: found[key, None] for model, found in readings.items() if (key, None) in found}
        best = _best(on_metric)
        if key == primary:
            baseline = baseline or best or next(iter(readings))
        # The leader was picked after seeing the values, so its tests are adjusted over all pairs.
        pairs = [pair if pair[1] == baseline else pair[::-1] for pair in combinations(on_metric, 2)]
        family = [_comparison(key, model, against, on_metric, subset) for model, against in pairs]
        standings.append(_standing(key, best, on_metric, list(holm(family)), 1 - subset.draws.level))
        comparisons += family if key == primary else holm([item for item in family if item.against == baseline])
    return standings, comparisons


def _best(readings: dict[str, Reading]) -> str | None:
    merits = {
        model: found.metric.merit(found.measure.value)
        for model, found in readings.items()
        if found.measure.value is not None
    }
    return max(merits, key=merits.__getitem__, default=None)


def _comparison(key: str, model: str, against: str, readings: dict[str, Reading], subset: Subset) -> Comparison:
    first, second = readings[model], readings[against]
    difference = compare(first, second, subset)
    undefined = 0
    if difference.test == "bootstrap" and first.resamples is not None and second.resamples is not None:
        undefined = int((~np.isfinite(first.resamples - second.resamples)).sum())
    return Comparison(metric=key, model=model, against=against, undefined_resamples=undefined, **dict(difference))


def _standing(
    key: str, best: str | None, readings: dict[str, Reading], family: list[Comparison], alpha: float
) -> Standing:
    rivals = {
        item.against if item.model == best else item.model: item.p_adjusted
        for item in family
        if best in (item.model, item.against) and item.difference is not None
    }
    # A test of the difference does not tell which of two values is nearer a target.
    if best is None or not readings[best].metric.sign or all(p is None for p in rivals.values()):
        return Standing(metric=key, best=best, tied_with=None)
    return Standing(metric=key, best=best, tied_with=[model for model, p in rivals.items() if p is None or p >= alpha])
