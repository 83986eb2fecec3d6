"""Metrics of how scores rank the rows.

One sort gives the exact values, and with them each row's first-order effect on those values. The cells sum these
effects, so a resample needs no sort of its own, and two models stay paired row by row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.metrics.declaration import Metric, StandardError, proportion, sklearn_metrics
from evalreport.metrics.tally import Cell, Rows, Sums, ratio, weight
from evalreport.predictions import Array, pick


@dataclass(frozen=True)
class Ranking:
    """Rows in steps from the highest score down. A step is one score that a positive has, or the negatives between."""

    place: Array  # for each row: 2 × its step, plus 1 if it is positive
    negatives: Array  # the weight in each step
    positives: Array


def rank(score: Array, positive: Array, weights: Array | None) -> Ranking:
    order = np.argsort(score)[::-1]
    ranked, is_positive = score[order], positive[order]
    starts = np.empty(len(order), bool)
    starts[0] = True
    np.not_equal(ranked[1:], ranked[:-1], out=starts[1:])
    del ranked
    has_positive = is_positive if starts.all() else np.logical_or.reduceat(is_positive, np.flatnonzero(starts))
    # Scores that only negatives have join the run before them; no curve has a corner there.
    starts[starts.copy()] = np.append(True, has_positive[1:] | has_positive[:-1])
    steps = int(np.count_nonzero(starts))
    ranked_place = np.cumsum(starts, dtype=np.min_scalar_type(2 * steps + 1))
    ranked_place = 2 * (ranked_place - 1) + is_positive
    place = np.empty_like(ranked_place)
    place[order] = ranked_place
    totals = np.bincount(ranked_place, pick(weights, order), 2 * steps).astype(float, copy=False)
    return Ranking(place, totals[0::2], totals[1::2])


def against_rest(rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Each scored class's scores, and which rows belong to it."""
    if rows.score.ndim == 1:
        yield rows.score, rows.truth == 1
        return
    for index in range(rows.n_classes):
        positive = rows.truth[:, index] if rows.truth.ndim == 2 else rows.truth == index
        yield np.ascontiguousarray(rows.score[:, index]), positive


def rankings(rows: Rows) -> list[Ranking]:
    return [rank(score, positive, rows.weight) for score, positive in against_rest(rows)]


def _by_place(for_negatives: Array, for_positives: Array) -> Array:
    table = np.column_stack([for_negatives, for_positives]).ravel()
    table[np.isnan(table)] = 0
    return table


def _placements(ranking: Ranking) -> Array:
    """A positive's share of negatives below it; a negative's share of positives above it, less the AUC."""
    negatives, positives = ranking.negatives, ranking.positives
    below = ratio(np.cumsum(negatives[::-1])[::-1] - negatives / 2, negatives.sum())
    above = ratio(np.cumsum(positives) - positives / 2, positives.sum())
    return _by_place(above - ratio(positives @ below, positives.sum()), below)


def _precision_effects(ranking: Ranking) -> Array:
    """A positive's precision, plus any row's effect on the precision of the positives from its step down."""
    positives = ranking.positives
    called = np.cumsum(positives + ranking.negatives)
    precision = np.cumsum(positives) / called
    lowered = np.cumsum((positives * precision / called)[::-1])[::-1]
    raised = np.cumsum((positives * (1 - precision) / called)[::-1])[::-1]
    return _by_place(-lowered, precision + raised)


def _summed(effects: Callable[[Ranking], Array]) -> Cell:
    """The cell that sums a table of effects over the rows: units × (negatives, positives) × classes."""

    def tables(rows: Rows) -> list[Array]:
        return [effects(ranking) for ranking in rows.summary(rankings)]

    def cell(rows: Rows) -> Array:
        places = (ranking.place[rows.span] for ranking in rows.summary(rankings))
        pairs = zip(places, rows.summary(tables), strict=True)
        return np.stack([rows.total_by(place & 1, 2, table.take(place)) for place, table in pairs], axis=-1)

    return cell


placements = _summed(_placements)
precision_effects = _summed(_precision_effects)


def side_weights(rows: Rows) -> Array:
    return np.stack([rows.total_by(ranking.place[rows.span] & 1, 2) for ranking in rows.summary(rankings)], axis=-1)


def sides(sums: Sums) -> tuple[Array, Array]:
    return sums[side_weights][..., 0, :], sums[side_weights][..., 1, :]


def support(sums: Sums) -> Array:
    return sides(sums)[1]


def _delong_influence(rows: Rows) -> Array:
    """Values whose sum of squares is DeLong's variance; two models' difference gives that of the difference."""
    [ranking] = rows.summary(rankings)
    table = _placements(ranking).reshape(-1, 2)
    counts = np.array([ranking.negatives.sum(), ranking.positives.sum()])
    table[:, 1] -= ranking.positives @ table[:, 1] / counts[1]
    return np.asarray((table / np.sqrt(counts * (counts - 1))).ravel()[ranking.place])


def _reference(name: str, *, needs_negatives: bool) -> Callable[[Rows], list[float]]:
    def by_class(rows: Rows) -> list[float]:
        function = getattr(sklearn_metrics(), name)
        return [
            function(positive.astype(np.int8), score, sample_weight=rows.weight)
            if positive.any() and not (needs_negatives and positive.all())
            else np.nan
            for score, positive in against_rest(rows)
        ]

    return by_class


def in_top_five(rows: Rows) -> Array:
    """Of classes with equal scores, the one listed first ranks higher."""
    own = rows.score[np.arange(len(rows)), rows.truth]
    ahead = np.zeros(len(rows), np.int32)
    for index in range(rows.n_classes):
        column = rows.score[:, index]
        ahead += (column > own) | ((column == own) & (index < rows.truth))
    return rows.total(ahead < 5)


def _top_five_reference(rows: Rows) -> float:
    # scikit-learn gives a tie to the class listed last, so it gets the classes in reverse.
    last = rows.n_classes - 1
    hits = sum(
        sklearn_metrics().top_k_accuracy_score(
            last - part.truth,
            part.score[:, ::-1],
            k=5,
            labels=range(last + 1),
            sample_weight=part.weight,
            normalize=False,
        )
        for part in rows.narrow_chunks()
    )
    return float(hits / rows.total().sum())


ROC_AUC = Metric(
    "roc_auc",
    lambda sums: ratio(sums[placements], sums[side_weights]).sum(axis=-2),
    StandardError(sides, _delong_influence),
    needs="score",
    undefined="one_class",
    per_class=True,
    reference=_reference("roc_auc_score", needs_negatives=True),
)
AVERAGE_PRECISION = Metric(
    "average_precision",
    lambda sums: ratio(sums[precision_effects].sum(axis=-2), support(sums)),
    StandardError(sides),
    needs="score",
    undefined="no_positives",
    per_class=True,
    reference=_reference("average_precision_score", needs_negatives=False),
)
TOP_5_ACCURACY = proportion(
    "top_5_accuracy",
    lambda sums: (sums[in_top_five], sums[weight]),
    needs="score",
    applies=lambda sample, output: len(sample.classes) > 5,
    condition="more than 5 classes",
    reference=_top_five_reference,
)
