"""Thresholds picked from a ranking: for the table of operating points, and by a config's rule."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from evalreport.config.rules import ThresholdRule
from evalreport.merging import Additive
from evalreport.metrics.costs import Costs
from evalreport.metrics.cutoffs import RocPoints, reaches
from evalreport.metrics.roc import EDGES, SCORE_STEPS, by_place, places
from evalreport.metrics.summary import Rows, Settled, Summary, derived
from evalreport.metrics.tally import Tally
from evalreport.predictions import Output, cut_for
from evalreport.truth import Array

POINT_RULES = ("best_f1", "youden", "specificity_90", "specificity_95")
_SPECIFICITIES = {"specificity_90": 0.9, "specificity_95": 0.95}
_LOGIT_REACH = (-700.0, 34.0)  # past these, probabilities round together


@dataclass(frozen=True)
class _Extremes(Additive):
    """The lowest and highest score in each bin or step, and those on either side of the highest logit in reach."""

    lowest: Annotated[Array, np.minimum]
    highest: Annotated[Array, np.maximum]
    past_reach: Annotated[float, min]
    within_reach: Annotated[float, max]

    def around(self, called: int) -> tuple[float, float]:
        """The scores on either side of a cut after so many steps; infinite where there is none."""
        low = self.highest[called] if called < len(self.highest) else -math.inf
        return float(low), float(self.lowest[called - 1] if called else math.inf)


def _ends(codes: Array, count: int, lowest: Array, highest: Array) -> tuple[Array, Array]:
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, codes, lowest)
    np.maximum.at(high, codes, highest)
    return low, high


def _extremes(rows: Rows) -> _Extremes:
    score = rows.score
    past = score > _LOGIT_REACH[1]
    sides = (score[past].min(), score[~past].max(initial=-np.inf)) if past.any() else (np.inf, score.max())
    return _Extremes(*_ends(rows.kept(places)[0] >> 1, rows[EDGES][0].n_bins, score, score), *sides)


def _by_step(known: Settled) -> _Extremes:
    [ranking], found = known[SCORE_STEPS], known[_BY_BIN]
    ends = _ends(ranking.step, len(ranking.positives), found.lowest, found.highest)
    return _Extremes(*ends, found.past_reach, found.within_reach)


_BY_BIN: Summary[_Extremes] = Summary("extremes by bin", _extremes, after=(EDGES,))
EXTREMES = derived("extremes by step", _by_step, SCORE_STEPS, _BY_BIN)


def _shortest_between(low: float, high: float, *, logit: bool) -> float:
    """The threshold with the fewest digits that calls a score of `high` positive and one of `low` negative."""
    shown = [float(1 / (1 + np.exp(-end))) if logit else end for end in (low, high)]
    middle = shown[0] / 2 + shown[1] / 2
    first = -math.floor(math.log10(max(map(abs, shown)) or 1)) - 1
    candidates = (round(middle, decimals) + 0.0 for decimals in range(first, first + 18))
    return next((value for value in candidates if low <= cut_for(value, logit=logit) < high), shown[0])


def _with_both_sides(low: float, high: float, output: Output) -> tuple[float, float]:
    """Stands a score in for the one that a cut above or below all rows lacks."""
    is_probability = output.probability is not None and output.score_kind != "logit"
    if math.isinf(low):
        low = 0.0 if is_probability else max(high - max(1, abs(high)), -np.finfo(float).max)
    if math.isinf(high):
        high = math.nextafter(1, 2) if is_probability else min(low + max(1, abs(low)), np.finfo(float).max)
    return float(low), float(high)


def _reachable_steps(ends: _Extremes, output: Output) -> tuple[int, int]:
    """The first and last step after which a config can cut, since its threshold may have to be a probability."""
    if output.probability is None:
        return 0, len(ends.lowest) - 1
    lowest, highest = _LOGIT_REACH if output.score_kind == "logit" else (0.0, 1.0)
    return max(int((ends.highest > highest).sum()) - 1, 0), int((ends.lowest > lowest).sum()) - 1


def _operating_thresholds(known: Settled) -> dict[str, float]:
    [ranking], ends, output = known[SCORE_STEPS], known[EXTREMES], known.output
    tp, fp = np.cumsum(ranking.positives), np.cumsum(ranking.negatives)
    if not (tp[-1] and fp[-1]):
        return dict.fromkeys(POINT_RULES, 0.5)
    first, last = _reachable_steps(ends, output)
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
    thresholds = {}
    for rule, step in last_steps.items():
        low, high = ends.around(step + 1)
        if step >= 0 and not ranking.positives[step]:  # forced on a run of negatives, so call as few as can be
            low, high = max(low, ends.within_reach), max(high, ends.past_reach)
        thresholds[rule] = _shortest_between(*_with_both_sides(low, high, output), logit=output.score_kind == "logit")
    return thresholds


OPERATING_THRESHOLDS = derived("operating thresholds", _operating_thresholds, SCORE_STEPS, EXTREMES)


def cost_by_place(costs: Costs) -> Summary[Array]:
    """Of each place's rows if they are not called, and if they are."""

    def of_chunk(rows: Rows) -> Array:
        return np.array([by_place(rows, costs.if_called(rows, called))[0] for called in (False, True)])

    return Summary("cost by place", of_chunk, after=(EDGES,))


def _costs_of_sweep(tally: Tally, costs: Costs) -> Array:
    [ranking] = tally[SCORE_STEPS]
    spared, called = (np.bincount(ranking.step, side[0::2] + side[1::2]) for side in tally[cost_by_place(costs)])
    return np.asarray(spared.sum() + np.append(0, np.cumsum(called - spared)))


def settle_rule(rule: ThresholdRule, tally: Tally, costs: Costs | None) -> tuple[float, float] | None:
    """The threshold, midway between the scores at the cut, and the value that it gives. None if no cut will do."""
    [ranking], ends, output = tally[SCORE_STEPS], tally[EXTREMES], tally.output
    sweep = RocPoints.of(ranking.negatives, ranking.positives)
    values = {
        "recall": sweep.recall,
        "specificity": sweep.specificity,
        "precision": sweep.precision,
        "f1": 2 * sweep.tp / (sweep.called + sweep.tp[-1]),
        "youden": sweep.recall + sweep.specificity - 1,
    }
    if costs and rule.metric == "cost":
        values["cost"] = _costs_of_sweep(tally, costs) / sweep.called[-1]
    merit = -values["cost"] if rule.metric == "cost" else values[rule.metric]
    if rule.bar is not None:  # a bar keeps as much of the other side as it can
        merit = np.where(
            reaches(merit, rule.bar), values["specificity" if rule.metric == "recall" else "recall"], -np.inf
        )
    if (
        output.probability is not None
        and output.score_kind != "logit"
        and ends.lowest[-1] <= 0
        and not ends.highest[-1]
    ):
        merit = merit[:-1]  # no threshold calls a probability of 0 positive
    if np.isinf(merit.max()):
        return None
    best = np.flatnonzero(merit >= merit.max() - 1e-12 * abs(merit.max()))
    called = int(best[-1] if rule.metric == "recall" else best[0])
    low, high = _with_both_sides(*ends.around(called), output)
    middle = low / 2 + high / 2
    if output.score_kind == "logit":
        return float(1 / (1 + np.exp(-np.clip(middle, *_LOGIT_REACH)))), float(values[rule.metric][called])
    candidates = (float(f"{middle:.12g}"), middle, low)
    return next((value for value in candidates if low <= value < high), low), float(values[rule.metric][called])
