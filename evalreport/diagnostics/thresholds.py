"""A binary model across thresholds: rates, net benefit and operating points."""

import math
from dataclasses import replace

import numpy as np

from evalreport.diagnostics.curves import rounded
from evalreport.inference.measuring import Readings, measure, number
from evalreport.inference.resampling import Subset
from evalreport.metrics import labels
from evalreport.metrics.ranking import Ranking, rankings
from evalreport.metrics.tally import Rows, Tally, ratio
from evalreport.predictions import Array, cut_for
from evalreport.results import OperatingPoint, Thresholds

RATES = [labels.RECALL, labels.SPECIFICITY, labels.PRECISION, labels.F1]
_SPECIFICITIES = {"specificity_90": 0.9, "specificity_95": 0.95}
_LOGIT_REACH = (-700.0, 34.0)  # past these, probabilities round together


def _shortest_between(low: float, high: float, *, logit: bool) -> float:
    """The threshold with the fewest digits that calls a score of `high` positive and one of `low` negative."""
    shown = [float(1 / (1 + np.exp(-end))) if logit else end for end in (low, high)]
    middle = shown[0] / 2 + shown[1] / 2
    first = -math.floor(math.log10(max(map(abs, shown)) or 1)) - 1
    candidates = (round(middle, decimals) + 0.0 for decimals in range(first, first + 18))
    return next((value for value in candidates if low <= cut_for(value, logit=logit) < high), shown[0])


def _reachable_steps(rows: Rows, ranking: Ranking) -> tuple[int, int]:
    """The first and last step after which a config can cut, since its threshold may have to be a probability."""
    if rows.output.probability is None:
        return 0, len(ranking.positives) - 1
    lowest, highest = _LOGIT_REACH if rows.output.score_kind == "logit" else (0.0, 1.0)
    first = int(ranking.place[rows.score > highest].max(initial=0)) // 2
    return first, int(ranking.place[rows.score <= lowest].min(initial=2 * len(ranking.positives))) // 2 - 1


def _chosen_thresholds(rows: Rows) -> dict[str, float]:
    [ranking] = rows.summary(rankings)
    tp, fp = np.cumsum(ranking.positives), np.cumsum(ranking.negatives)
    first, last = _reachable_steps(rows, ranking)
    merits = {"best_f1": tp / (tp + fp + tp[-1]), "youden": tp / tp[-1] - fp / fp[-1]}
    last_steps = {
        rule: first + int(merit[first : last + 1].argmax()) if first <= last else -1 for rule, merit in merits.items()
    }
    for rule, specificity in _SPECIFICITIES.items():
        allowed = int(np.searchsorted(fp, (1 - specificity) * fp[-1] * (1 + 1e-12), side="right"))
        # Of the steps with the highest recall, the first has the fewest false positives.
        allowed = min(allowed, last + 1)
        last_steps[rule] = (
            max(first, int(np.searchsorted(tp, tp[allowed - 1]))) if allowed > first and tp[allowed - 1] else -1
        )
    thresholds, probability = {}, rows.output.probability is rows.output.score
    for rule, step in last_steps.items():
        called = ranking.place < 2 * (step + 1)
        if step >= 0 and not ranking.positives[step]:  # forced on a run of negatives, so call as few as can be
            called &= rows.score > _LOGIT_REACH[1]
        high = float(np.where(called, rows.score, np.inf).min())
        low = float(np.where(called, -np.inf, rows.score).max())
        if math.isinf(low):
            low = 0.0 if probability else high - max(1, abs(high))
        if math.isinf(high):
            high = math.nextafter(1, 2) if probability else low + max(1, abs(low))
        thresholds[rule] = _shortest_between(low, high, logit=rows.output.score_kind == "logit")
    return thresholds


def _point(rule: str, threshold: float | None, readings: Readings) -> OperatingPoint:
    measures = {metric.key: readings[metric.key, None].measure for metric in RATES}
    return OperatingPoint(rule=rule, threshold=threshold, measures=measures)


def _operating_points(rows: Rows, subset: Subset, readings: Readings) -> list[OperatingPoint]:
    output = rows.output
    configured = output.threshold if isinstance(output.threshold, float) else None
    points = [] if output.prediction is None else [_point("configured", configured, readings)]
    if output.score_kind == "confidence":  # its labels are given, so no threshold in a config could move them
        return points
    for rule, threshold in _chosen_thresholds(rows).items():
        # The row is measured from the printed threshold, exactly as a config with it would be.
        called = rows.score > cut_for(threshold, logit=output.score_kind == "logit")
        tally = Tally(subset.rows(replace(output, prediction=called.view(np.int8))))
        points.append(_point(rule, threshold, measure(subset, tally, RATES)))
    return points


def _above(rows: Rows, cuts: Array) -> tuple[Array, Array]:
    """The weight of the negatives and of the positives that score above each cut."""
    totals = sum(
        np.bincount(2 * np.searchsorted(cuts, part.score) + part.truth, part.weight, 2 * len(cuts) + 2)
        for part in rows.chunks()
    )
    above = np.cumsum(np.reshape(totals, (-1, 2))[::-1], axis=0)[::-1]
    return above[1:, 0], above[1:, 1]


def thresholds(model: str, tally: Tally, subset: Subset, readings: Readings) -> Thresholds | None:
    rows = tally.rows
    [ranking] = rows.summary(rankings)
    positives, negatives = ranking.positives.sum(), ranking.negatives.sum()
    if not (positives and negatives):
        return None
    is_probability = rows.output.probability is not None
    grid = np.arange(100) / 100 if is_probability else np.unique(np.linspace(rows.score.min(), rows.score.max(), 101))
    fp, tp = _above(rows, np.array([cut_for(value, logit=rows.output.score_kind == "logit") for value in grid]))
    series = {
        "recall": tp / positives,
        "specificity": 1 - fp / negatives,
        "precision": ratio(tp, tp + fp),
        "f1": 2 * tp / (tp + fp + positives),
    }

    def net_benefit(tp: Array, fp: Array) -> list[float] | None:
        return rounded((tp - fp * grid / (1 - grid)) / (positives + negatives), 6) if is_probability else None

    return Thresholds(
        model=model,
        thresholds=grid.tolist(),
        series={key: [number(value) for value in values.round(4)] for key, values in series.items()},
        net_benefit=net_benefit(tp, fp),
        net_benefit_of_all=net_benefit(positives, negatives),
        points=_operating_points(rows, subset, readings),
    )
