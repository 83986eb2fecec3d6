"""Metrics that are read off a binary model's curve: at a bar, among the top rows, or at the best threshold.

The value comes from every step of the ranking. A resample has a few hundred steps, fine near the point that was
picked, and picks its own point among them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport.metrics import requests
from evalreport.metrics.declaration import FRACTION, POSITIVE, MetricSpec, Picked, Recipe, StandardError
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.roc import EDGES, SCORE_STEPS, SIDES, places, sides
from evalreport.metrics.summary import Rows, Settled, Summary, cell, derived
from evalreport.metrics.tally import Sums, Tally, Undefined
from evalreport.stats.errors import ratio
from evalreport.truth import Array

_STEPS_NEAR = 161
_STEPS_ALONG = 48
_SLACK = 1e-12  # 19 of 20 must reach a bar of 0.95


@dataclass(frozen=True)
class RocPoints:
    """The weight called positive at each threshold, from none to all, along the last axis."""

    fp: Array
    tp: Array

    @classmethod
    def of(cls, negatives: Array, positives: Array) -> "RocPoints":
        fp, tp = (np.insert(np.cumsum(side, axis=-1), 0, 0, axis=-1) for side in (negatives, positives))
        return cls(fp, tp)

    @property
    def called(self) -> Array:
        return np.asarray(self.fp + self.tp)

    @property
    def recall(self) -> Array:
        return ratio(self.tp, self.tp[..., -1:])

    @property
    def specificity(self) -> Array:
        return 1 - ratio(self.fp, self.fp[..., -1:])

    @property
    def precision(self) -> Array:
        return ratio(self.tp, self.called)


def reaches(values: Array, bar: float) -> Array:
    return values >= bar - _SLACK


CurveReader = Callable[
    [RocPoints, Settled], tuple[Array, Array]
]  # the value, and the point of the sweep that it hangs on


def _best(values: Array, allowed: Array) -> tuple[Array, Array]:
    kept = np.where(allowed & ~np.isnan(values), values, -np.inf)
    best = kept.max(axis=-1)
    return np.where(np.isinf(best), np.nan, best), kept.argmax(axis=-1)


def _interpolated(x: Array, y: Array, at: Array) -> tuple[Array, Array]:
    """y where a rising x reaches `at`, and the first point at or past that."""
    after = np.clip((x < at[..., None]).sum(axis=-1, keepdims=True), 1, x.shape[-1] - 1)
    (x0, x1), (y0, y1) = ([np.take_along_axis(v, after + by, -1)[..., 0] for by in (-1, 0)] for v in (x, y))
    return y0 + (y1 - y0) * ratio(at - x0, x1 - x0), after[..., 0]


def _on_curve(
    name: str,
    read: CurveReader,
    trials: Callable[[RocPoints, Settled], Array],
    *after: Summary[Any],
    is_maximum: bool = False,
) -> Recipe:
    def observed(known: Settled) -> RocPoints:
        [ranking] = known[SCORE_STEPS]
        return RocPoints.of(ranking.negatives, ranking.positives)

    def coarse_places(known: Settled) -> Array:
        [ranking] = known[SCORE_STEPS]
        count, focus = len(ranking.positives), int(read(observed(known), known)[1])
        ends = np.arange(1, count + 1)
        if count > _STEPS_NEAR + _STEPS_ALONG:
            # A resample moves the point by about √count steps.
            widest = np.arcsinh(4 * count**0.5)
            near = focus + count**0.5 / 4 * np.sinh(np.linspace(-widest, widest, _STEPS_NEAR))
            ends = np.unique(np.append(near, np.linspace(1, count, _STEPS_ALONG)).round().clip(1, count))
        coarse = 2 * np.searchsorted(ends, np.arange(count), side="right")
        return ranking.by_place(coarse, coarse + 1.0).astype(np.int16)

    table = derived(f"steps of {name}", coarse_places, SCORE_STEPS, *after)

    def count_steps(rows: Rows) -> Array:
        return rows.total_by(rows[table].take(rows.kept(places)[0]), int(rows[table][-1]) + 1)

    counts = cell(f"curve of {name}", count_steps, EDGES, table)

    def exact(tally: Tally) -> float:
        return float(read(observed(tally), tally)[0])

    def coarse(sums: Sums) -> Array:
        return read(RocPoints.of(sums[counts][..., 0::2], sums[counts][..., 1::2]), sums.tally)[0]

    return Recipe(
        lambda sums: coarse(sums) + (exact(sums.tally) - coarse(sums.whole)),
        (counts, SIDES),
        Picked(lambda sums: trials(observed(sums.tally), sums.tally), sides, is_maximum),
        exact,
        sorts=True,
    )


def _rate(key: str, recipe: Recipe, undefined: str = "one_class") -> MetricSpec:
    return MetricSpec(key, recipe, "higher", FRACTION, "score", "fraction", undefined)


def _positives(sweep: RocPoints, known: Settled) -> Array:
    return np.asarray(sweep.tp[-1])


def _lighter_side(sweep: RocPoints, known: Settled) -> Array:
    return np.asarray(min(sweep.tp[-1], sweep.fp[-1]))


def _recall_at_specificity(bar: Parameter) -> MetricSpec:
    def read(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
        allowed = reaches(sweep.specificity, bar.value)
        return _best(sweep.recall, allowed)[0], allowed.sum(axis=-1)

    return _rate("recall_at_specificity", _on_curve(f"recall at specificity {bar.value}", read, _positives))


def _specificity_at_recall(bar: Parameter) -> MetricSpec:
    def read(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
        return _best(sweep.specificity, reaches(sweep.recall, bar.value))

    return _rate("specificity_at_recall", _on_curve(f"specificity at recall {bar.value}", read, _lighter_side))


def _precision_at_recall(bar: Parameter) -> MetricSpec:
    def read(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
        return _best(sweep.precision, reaches(sweep.recall, bar.value))

    recipe = _on_curve(f"precision at recall {bar.value}", read, _positives)
    return _rate("precision_at_recall", recipe, "no_positives")


def _partial_auc(most: Parameter) -> MetricSpec:
    def read(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
        x, y, limit = 1 - sweep.specificity, sweep.recall, most.value
        width, rise = np.diff(x), np.diff(y)
        inside = np.diff(np.minimum(x, limit))
        area = (inside * (y[..., :-1] + rise * inside / np.where(width > 0, 2 * width, 1))).sum(axis=-1)
        # McClish's standardisation, as in scikit-learn: chance is 0.5 and perfect is 1.
        return (1 + (area - limit**2 / 2) / (limit - limit**2 / 2)) / 2, (x < limit).sum(axis=-1)

    def reference(rows: Rows) -> Any:
        return sklearn_metrics().roc_auc_score(rows.truth, rows.score, sample_weight=rows.weight, max_fpr=most.value)

    recipe = _on_curve(f"area up to {most.value}", read, _lighter_side)
    return replace(_rate("partial_auc", recipe), reference=reference)


def _top_share(top: Parameter) -> Summary[float]:
    """The share of the weight that the top rows hold. A number counts rows, and ties in proportion."""
    if top.is_percent:
        return derived(f"top share {top.value}", lambda known: top.value)

    def highest(scores: Array, rows: Array, weights: Array, total: float) -> tuple[Array, Array, Array, float]:
        distinct, index = np.unique(-scores, return_inverse=True)
        rows, weights = np.bincount(index, rows), np.bincount(index, weights)
        kept = int(np.searchsorted(np.cumsum(rows), top.value)) + 1
        return -distinct[:kept], rows[:kept], weights[:kept], total

    def of_chunk(rows: Rows) -> tuple[Array, Array, Array, float]:
        weights, count = np.ones(len(rows)) if rows.weight is None else rows.weight, min(int(top.value), len(rows))
        near = rows.score >= np.partition(rows.score, -count)[-count]
        return highest(
            rows.score[near],
            np.ones(near.sum()) if rows.sample.count is None else rows.sample.count[near],
            weights[near],
            weights.sum(),
        )

    def merge(first: Any, second: Any) -> Any:
        scores, rows, weights = (np.append(first[at], second[at]) for at in range(3))
        return highest(scores, rows, weights, first[3] + second[3])

    def settle(part: Any, known: Settled) -> float:
        _, rows, weights, total = part
        beyond = rows.sum() - top.value
        return float((weights.sum() - beyond * weights[-1] / rows[-1]) / total) if beyond >= 0 else np.nan

    return Summary(f"top rows {top.value}", of_chunk, merge, settle)


def _among_top(key: str, value: Callable[[Array, Array, Array], Array], top: Parameter) -> MetricSpec:
    """`value` takes the positives found, their total, and the weight of the top rows, as shares of all weight."""
    top_share = _top_share(top)

    def read(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
        total = sweep.called[..., -1]
        found, point = _interpolated(sweep.called, sweep.tp, total * known[top_share])
        return value(found / total, sweep.tp[..., -1] / total, np.asarray(known[top_share])), point

    def trials(sweep: RocPoints, known: Settled) -> Array:
        return np.asarray(sweep.called[-1] * known[top_share] if key == "precision_at_top" else sweep.tp[-1])

    recipe = _on_curve(f"{key} {top_share.name}", read, trials, top_share)

    def exact(tally: Tally) -> float:
        if np.isnan(tally[top_share]):
            raise Undefined("too_few_rows")
        assert recipe.exact is not None
        return recipe.exact(tally)

    return _rate(key, replace(recipe, exact=exact), "no_positives")


def _lift(top: Parameter) -> MetricSpec:
    metric = _among_top("lift_at_top", lambda found, positives, top: ratio(found, positives) / top, top)
    return replace(metric, recipe=replace(metric.recipe, interval=StandardError(sides)), bounds=POSITIVE, unit="number")


def _largest_gap(sweep: RocPoints, known: Settled) -> tuple[Array, Array]:
    return _best(sweep.recall + sweep.specificity - 1, np.array(True))


KS = _rate("ks", _on_curve("ks", _largest_gap, _lighter_side, is_maximum=True))
FAMILIES = [
    Family("precision", requests.TOP, lambda top: _among_top("precision_at_top", lambda a, _, top: a / top, top)),
    Family("recall", requests.TOP, lambda top: _among_top("recall_at_top", lambda a, b, _: ratio(a, b), top)),
    Family("lift", requests.TOP, _lift),
    Family("recall_at_specificity", requests.RATE, _recall_at_specificity),
    Family("specificity_at_recall", requests.RATE, _specificity_at_recall),
    Family("precision_at_recall", requests.RATE, _precision_at_recall),
    Family("partial_auc", requests.RATE, _partial_auc),
]
