"""ROC and precision-recall curves, thinned for drawing, with bands."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, has_scores, rounded_sums
from evalreport.inference.subset import Subset
from evalreport.metrics import labels, roc
from evalreport.metrics.roc import EDGES, SCORE_STEPS, ScoreSteps, places
from evalreport.metrics.summary import Rows, Settled, cell, derived
from evalreport.results import Band, Curve
from evalreport.stats.errors import ratio
from evalreport.stats.intervals import wilson
from evalreport.truth import Array

MOST_CURVE_CLASSES = 12
_COLUMNS = 400  # about one for each pixel of a drawn curve
_BAND_STEPS = 60
_BAND_RESAMPLES = 500
Kind = Literal["roc", "pr"]


def thin(x: Array, y: Array) -> tuple[Array, Array]:
    """In each narrow column of a rising x, the first, lowest, highest and last point: all that a line can show."""
    if len(x) <= 2 * _COLUMNS:
        return x, y
    ends = np.unique(np.append(np.searchsorted(x, np.linspace(0, 1, _COLUMNS + 1)), len(x)))
    kept = set()
    for start, end in pairwise(ends):
        part = y[start:end]
        kept |= {start + part.argmin(), start + part.argmax()}
        if np.ptp(part) > 1 / _COLUMNS or start == 0 or end == len(x):
            kept |= {start, end - 1}
    return x[sorted(kept)], y[sorted(kept)]


def _points(kind: Kind, negatives: Array, positives: Array) -> tuple[Array, Array]:
    """The curve at the end of each step, along the last axis."""
    fp, tp = np.cumsum(negatives, axis=-1), np.cumsum(positives, axis=-1)
    recall = ratio(tp, tp[..., -1:])
    return (ratio(fp, fp[..., -1:]), recall) if kind == "roc" else (recall, ratio(tp, tp + fp))


def _line(kind: Kind, ranked: ScoreSteps) -> tuple[Array, Array]:
    x, y = _points(kind, ranked.negatives, ranked.positives)
    if kind == "roc":
        return thin(np.append(0, x), np.append(0, y))
    # Each precision holds back to the recall before it, so that the area under the steps is the average precision.
    x, y = thin(x[ranked.positives > 0], y[ranked.positives > 0])
    return np.append(0, x), np.append(y[0], y)


def _band_places(known: Settled) -> Array:
    """Coarser steps, fine at the top, where few rows decide the precision."""
    [ranked] = known[SCORE_STEPS]
    x, y = _points("roc", ranked.negatives, ranked.positives)
    levels = np.linspace(0, 1, _BAND_STEPS // 2 + 1)[1:]
    ends = np.concatenate([np.searchsorted(y, levels**1.5), np.searchsorted(x, levels**2), [len(x) - 1]])
    coarse = 2.0 * np.searchsorted(np.unique(np.minimum(ends, len(x) - 1)), np.arange(len(x)))
    return ranked.by_place(coarse, coarse + 1).astype(np.uint8)


def _count_band_steps(rows: Rows) -> Array:
    return rows.total_by(rows[_BAND_PLACES].take(rows.kept(places)[0]), int(rows[_BAND_PLACES][-1]) + 1)


_BAND_PLACES = derived("band places", _band_places, SCORE_STEPS)
_BAND_COUNTS = cell("band steps", _count_band_steps, EDGES, _BAND_PLACES, is_wide=True)


def _bands(by_unit: Array, subset: Subset) -> dict[Kind, Band]:
    """Pointwise: the resamples' spread of y at fixed x, and never less than Wilson's interval for that rate."""
    total, resampled = by_unit.sum(axis=0), subset.counts[:_BAND_RESAMPLES] @ by_unit
    tail, bands = (1 - subset.level) / 2, {}
    trials: dict[Kind, Array] = {
        "roc": by_unit[:, 1::2].sum(axis=1, keepdims=True),
        "pr": np.cumsum(by_unit[:, 0::2] + by_unit[:, 1::2], axis=1),
    }
    for kind, counted in trials.items():
        x, y = _points(kind, total[0::2], total[1::2])
        lines = [
            np.interp(x, xs[known], ys[known])
            for xs, ys in zip(*_points(kind, resampled[:, 0::2], resampled[:, 1::2]), strict=True)
            if (known := np.isfinite(xs + ys)).any()
        ]
        if not lines:
            continue
        low, high = np.quantile(lines, [tail, 1 - tail], axis=0)
        least_low, least_high = wilson(y, subset.effective_size(counted), subset.critical())
        shown = np.ones(len(x), bool) if kind == "roc" else total[1::2] > 0
        points = np.array([x, np.minimum(low, least_low), np.maximum(high, least_high)])[:, shown]
        first = [0, 0, 0] if kind == "roc" else [0, *points[1:, 0]]
        x, low, high = np.column_stack([first, points])
        bands[kind] = Band(x=rounded_sums(x), low=rounded_sums(low), high=rounded_sums(high))
    return bands


def _curves(measured: MeasuredModel, index: int, label: str | None, bands: dict[Kind, Band]) -> Iterator[Curve]:
    ranked = measured.tally[SCORE_STEPS][index]
    positives, negatives = ranked.positives.sum(), ranked.negatives.sum()
    if not (positives and negatives):
        return
    points: dict[Kind, Array] = dict.fromkeys(("roc", "pr"), np.array(np.nan))
    if measured.planned.output.prediction is not None:
        tp, fp, _, _ = (outcome[index] for outcome in labels.outcomes(measured.tally.total))
        points = {"roc": np.array([fp / negatives, tp / positives]), "pr": ratio(tp, np.array([positives, tp + fp]))}
    for kind, point in points.items():
        x, y = _line(kind, ranked)
        yield Curve(
            model=measured.model,
            class_=label,
            kind=kind,
            x=rounded_sums(x),
            y=rounded_sums(y),
            prevalence=float(positives / (positives + negatives)),
            operating_point=(point[0], point[1]) if np.isfinite(point).all() else None,
            band=bands.get(kind),
        )


def _of_positive_class(measured: MeasuredModel) -> Iterator[Curve]:
    has_bands = measured.subset.resampled and measured.subset.row_counts.class_carrying.all()
    return _curves(measured, -1, None, _bands(measured.tally[_BAND_COUNTS], measured.subset) if has_bands else {})


def _of_each_class(measured: MeasuredModel) -> Iterator[Curve]:
    """Of many classes, those that the first model with scores ranks worst."""
    shown = list(range(len(measured.classes)))
    if len(shown) > MOST_CURVE_CLASSES:
        first = next(model for model, output in measured.planned.layout.outputs.items() if output.score is not None)
        areas = [roc.area(ranked) for ranked in measured.subset.tally(first)[SCORE_STEPS]]
        shown = sorted(np.argsort(areas, kind="stable")[:MOST_CURVE_CLASSES].tolist())
    for index in shown:
        yield from _curves(measured, index, measured.classes[index], {})


OF_POSITIVE_CLASS = Diagnostic(_of_positive_class, lambda planned: [_BAND_COUNTS], has_scores)
OF_EACH_CLASS = Diagnostic(_of_each_class, applies=has_scores)
