"""Compares the models on every overall metric, and says who leads."""

import math
from itertools import combinations

import numpy as np

from evalreport.inference.measurements import Measurement, Measurements
from evalreport.inference.paired import adjust, compare, paired_error, run_errors
from evalreport.inference.subset import Subset
from evalreport.results import Comparison, Resolution, Standing
from evalreport.stats.intervals import critical_value
from evalreport.stats.significance import detectable_difference

_MOST_TIMES_THE_ROWS = 10_000


def rank_models(
    measurements: dict[str, Measurements], keys: list[str], primary: str, baseline: str | None, subset: Subset
) -> tuple[list[Standing], list[Comparison]]:
    """A standing for each metric, the primary first; all pairs on it, and the baseline's pairs on the others."""
    standings: list[Standing] = []
    comparisons: list[Comparison] = []
    for key in [primary, *(key for key in keys if key != primary)]:
        on_metric = {model: found[key, None] for model, found in measurements.items() if (key, None) in found}
        best = _best(on_metric)
        if key == primary:
            baseline = baseline or best or next(iter(measurements))
        # The leader was picked after seeing the values, so its tests are adjusted over all pairs.
        pairs = [pair if pair[1] == baseline else pair[::-1] for pair in combinations(on_metric, 2)]
        family = [comparison(key, model, against, on_metric, subset) for model, against in pairs]
        standings.append(_standing(key, best, on_metric, list(adjust(family)), 1 - subset.level))
        comparisons += family if key == primary else [item for item in family if item.against == baseline]
    return standings, comparisons


def _best(measurements: dict[str, Measurement]) -> str | None:
    merits = {
        model: found.metric.merit(found.measure.value)
        for model, found in measurements.items()
        if found.measure.value is not None and found.metric.best is not None
    }
    return max(merits, key=merits.__getitem__, default=None)


def comparison(key: str, model: str, against: str, measurements: dict[str, Measurement], subset: Subset) -> Comparison:
    first, second = measurements[model], measurements[against]
    difference = compare(first, second, subset, one_of_many=subset.selection.slicing is not None)
    undefined = 0
    if difference.test == "bootstrap" and first.resamples is not None and second.resamples is not None:
        undefined = int((~np.isfinite(first.resamples - second.resamples)).sum())
    return Comparison(metric=key, model=model, against=against, undefined_resamples=undefined, **dict(difference))


def _standing(
    key: str, best: str | None, measurements: dict[str, Measurement], family: list[Comparison], alpha: float
) -> Standing:
    rivals = {
        item.against if item.model == best else item.model: item.p_adjusted
        for item in family
        if best in (item.model, item.against) and item.difference is not None
    }
    # A test of the difference does not tell which of two values is nearer a target.
    if best is None or not measurements[best].metric.sign or all(p is None for p in rivals.values()):
        return Standing(metric=key, best=best, tied_with=None)
    return Standing(metric=key, best=best, tied_with=[model for model, p in rivals.items() if p is None or p >= alpha])


def resolutions(
    verdict: Standing, measurements: dict[str, Measurements], comparisons: list[Comparison], subset: Subset
) -> list[Resolution]:
    """For each model that ties with the leader: what these rows could have shown, and what would settle it."""
    found, tests = [], sum(item.metric == verdict.metric and item.p_value is not None for item in comparisons)
    for item in comparisons:
        rival = item.against if item.model == verdict.best else item.model
        if item.metric != verdict.metric or verdict.best not in (item.model, item.against):
            continue
        if rival not in (verdict.tied_with or []) or item.low is None or item.high is None or verdict.best is None:
            continue
        # The error that the test's own interval implies, at the level that the adjustment leaves each pair.
        error = (item.high / 2 - item.low / 2) / float(critical_value(subset.level))
        critical = float(critical_value(1 - (1 - subset.level) / tests))
        if not math.isfinite(detectable := detectable_difference(error, critical)):
            continue
        first, second = (measurements[model][verdict.metric, None] for model in (verdict.best, rival))
        of_runs = math.hypot(*(term for term, _ in run_errors(first, second, subset)))
        runs_share = (of_runs / math.hypot(of_runs, paired_error(first, second, subset)[0])) ** 2 if of_runs else 0.0
        room = ((item.difference or 0) / detectable) ** 2 - runs_share  # more rows shrink only their own share
        times = (1 - runs_share) / room if room > 0 else math.inf
        rows = math.ceil(subset.n * times) if times < _MOST_TIMES_THE_ROWS else None
        found.append(Resolution(model=verdict.best, against=rival, detectable=detectable, rows_needed=rows))
    return found
