"""ROC and precision-recall curves, thinned for drawing, with bands."""

from itertools import pairwise
from typing import Literal

import numpy as np

from evalreport.inference.intervals import wilson
from evalreport.inference.resampling import Subset
from evalreport.metrics import labels
from evalreport.metrics.ranking import Ranking, rankings
from evalreport.metrics.tally import Rows, Tally, ratio
from evalreport.predictions import Array
from evalreport.results import Band, Curve

_COLUMNS = 400  # about one for each pixel of a drawn curve
_BAND_STEPS = 60
_BAND_RESAMPLES = 500
Kind = Literal["roc", "pr"]


def rounded(values: Array, decimals: int = 4) -> list[float]:
    return [float(value) + 0.0 for value in np.round(values, decimals)]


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


def _line(kind: Kind, ranking: Ranking) -> tuple[Array, Array]:
    x, y = _points(kind, ranking.negatives, ranking.positives)
    if kind == "roc":
        return thin(np.append(0, x), np.append(0, y))
    # Each precision holds back to the recall before it, so that the area under the steps is the average precision.
    x, y = thin(x[ranking.positives > 0], y[ranking.positives > 0])
    return np.append(0, x), np.append(y[0], y)


def _band_steps(ranking: Ranking) -> Array:
    """Coarser steps, fine at the top, where few rows decide the precision."""
    x, y = _points("roc", ranking.negatives, ranking.positives)
    levels = np.linspace(0, 1, _BAND_STEPS // 2 + 1)[1:]
    ends = np.concatenate([np.searchsorted(y, levels**1.5), np.searchsorted(x, levels**2), [len(x) - 1]])
    return np.unique(np.minimum(ends, len(x) - 1))


def _bands(rows: Rows, ranking: Ranking, subset: Subset) -> dict[Kind, Band]:
    """Pointwise: the resamples' spread of y at fixed x, and never less than Wilson's interval for that rate."""
    ends = _band_steps(ranking)
    coarse = np.repeat(np.arange(len(ends), dtype=np.uint8), np.diff(ends, prepend=-1))
    by_unit = sum(
        part.total_by(2 * coarse[ranking.place[part.span] >> 1] + (ranking.place[part.span] & 1), 2 * len(ends))
        for part in rows.chunks()
    )
    by_unit = np.asarray(by_unit)
    total, resampled = by_unit.sum(axis=0), subset.draws.counts[:_BAND_RESAMPLES] @ by_unit
    tail, bands = (1 - subset.draws.level) / 2, {}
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
        bands[kind] = Band(x=rounded(x), low=rounded(low), high=rounded(high))
    return bands


def curves(model: str, tally: Tally, subset: Subset, classes: list[int] | None) -> list[Curve]:
    """For these classes, or with None for the positive class, which alone gets bands."""
    rows, found = tally.rows, []
    for index in [-1] if classes is None else classes:
        ranking = rows.summary(rankings)[index]
        positives, negatives = ranking.positives.sum(), ranking.negatives.sum()
        if not (positives and negatives):
            continue
        points: dict[Kind, Array] = {}
        if rows.output.prediction is not None:
            tp, fp, _, _ = (outcome[index] for outcome in labels.outcomes(tally.total))
            points = {
                "roc": np.array([fp / negatives, tp / positives]),
                "pr": ratio(tp, np.array([positives, tp + fp])),
            }
        bands = _bands(rows, ranking, subset) if classes is None and subset.resampled else {}
        kinds: tuple[Kind, ...] = ("roc", "pr")
        for kind in kinds:
            x, y = _line(kind, ranking)
            point = points.get(kind, np.array(np.nan))
            found.append(
                Curve(
                    model=model,
                    class_=None if classes is None else subset.sample.classes[index],
                    kind=kind,
                    x=rounded(x),
                    y=rounded(y),
                    prevalence=float(positives / (positives + negatives)),
                    operating_point=(point[0], point[1]) if np.isfinite(point).all() else None,
                    band=bands.get(kind),
                )
            )
    return found
