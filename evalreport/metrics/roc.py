"""Metrics of ROC and precision-recall curves.

The weight of each class between the positives' scores gives the exact values, and with them each row's first-order
effect on those values. Cells sum these effects, so a resample needs no sort, and two models stay paired row by row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import add

import numpy as np

from evalreport.metrics import bins, requests
from evalreport.metrics.declaration import FRACTION, ByRow, MetricSpec, Recipe, RowTest, StandardError
from evalreport.metrics.labels import hit_rate
from evalreport.metrics.reference import sklearn_metrics
from evalreport.metrics.requests import Family
from evalreport.metrics.summary import CACHE_ROWS, Cell, Rows, Settled, Summary, cell, derived, each
from evalreport.metrics.tally import Sums, Tally, sum_of_others
from evalreport.stats.errors import delong_error, delong_influence, placements, ratio
from evalreport.truth import Array, LabelSets


def against_rest(rows: Rows) -> Iterator[tuple[Array, Array]]:
    """Each scored class's scores, and which rows belong to it."""
    if rows.score.ndim == 1:
        yield rows.score, rows.truth == 1
        return
    for index in range(rows.n_classes):
        yield np.ascontiguousarray(rows.score[:, index]), rows.sample.truth.is_of(index)


def _draw_scores(rows: Rows) -> list[bins.ValueSample]:
    """Of the positives and of the negatives, for each class. No curve has a corner among negatives alone."""
    most, drawn = rows.layout.fineness, []
    for score, positive in against_rest(rows):
        negatives = bins.draw(rows, score, ~positive, most // 4) if most else bins.draw(rows, score, slice(0), None)
        drawn += [bins.draw(rows, score, positive, most), negatives]
    return drawn


def _edges(drawn: list[bins.ValueSample], known: Settled) -> list[bins.Edges]:
    return [bins.Edges(np.append(a.values, b.values)) for a, b in zip(drawn[0::2], drawn[1::2], strict=True)]


EDGES: Summary[list[bins.Edges]] = Summary("score edges", _draw_scores, each(add), _edges, as_given=True)


def places(rows: Rows) -> Array:
    """Classes × rows: twice the row's bin, counted from the highest score down, plus 1 if it is positive."""
    edges = rows[EDGES]
    narrowest = np.min_scalar_type(2 * max(own.n_bins for own in edges))
    # Any other type of index is converted at each use.
    found = np.empty((len(edges), len(rows)), np.intp if len(edges) * len(rows) <= 4 * CACHE_ROWS else narrowest)
    for index, (score, positive) in enumerate(against_rest(rows)):
        found[index] = 2 * (edges[index].n_bins - 1 - edges[index].locate(score)) + positive
    return found


def by_place(rows: Rows, values: Array | None = None) -> list[Array]:
    """For each class, the weighted sum of `values` in each place."""
    pairs = zip(rows.kept(places), rows[EDGES], strict=True)
    return [rows.binned(place, 2 * edges.n_bins, values) for place, edges in pairs]


@dataclass(frozen=True)
class ScoreSteps:
    """Rows in steps from the highest score down. A step is one score that a positive has, or the negatives between."""

    step: Array  # of each bin
    negatives: Array  # the weight in each step
    positives: Array
    mixed: Array | None  # the steps whose positives have different scores, as only a stream's do

    def by_place(self, for_negatives: Array, for_positives: Array) -> Array:
        table = np.column_stack([for_negatives, for_positives])
        table[np.isnan(table)] = 0
        return table.take(self.step, axis=0).ravel()


def _rank(totals: Array) -> ScoreSteps:
    negatives, positives = totals[0::2], totals[1::2]
    filled = np.flatnonzero(negatives + positives)
    has_positive = positives[filled] > 0
    starts = np.zeros(len(negatives), bool)
    starts[filled[1:]] = has_positive[1:] | has_positive[:-1]
    step = np.cumsum(starts, dtype=np.min_scalar_type(len(starts)))
    between = np.bincount(step[0::2], positives[0::2], int(step[-1]) + 1) > 0
    return ScoreSteps(
        step, np.bincount(step, negatives), np.bincount(step, positives), between if between.any() else None
    )


SCORE_STEPS: Summary[list[ScoreSteps]] = Summary(
    "rankings", by_place, each(add), lambda totals, known: list(map(_rank, totals)), after=(EDGES,)
)


def area(ranking: ScoreSteps) -> float:
    return float(
        ratio(ranking.positives @ placements(ranking.negatives, ranking.positives)[1], ranking.positives.sum())
    )


def _placements(ranking: ScoreSteps) -> tuple[Array, Array]:
    """A negative's share of positives above it, less the AUC; a positive's share of negatives below it."""
    above, below = placements(ranking.negatives, ranking.positives)
    return above - ratio(ranking.positives @ below, ranking.positives.sum()), below


def _precision_effects(ranking: ScoreSteps) -> tuple[Array, Array]:
    """A positive's precision, plus any row's effect on the precision of the positives from its step down."""
    positives = ranking.positives
    found, called = np.cumsum(positives), np.cumsum(positives + ranking.negatives)
    if ranking.mixed is not None:  # such a step's typical positive lies half way down it
        later = ranking.mixed * np.maximum(positives - 1, 0) / 2
        found, called = found - later, called - later - ranking.mixed * ranking.negatives / 2
    precision = found / called
    lowered = np.cumsum((positives * precision / called)[::-1])[::-1]
    raised = np.cumsum((positives * (1 - precision) / called)[::-1])[::-1]
    drift = ratio(positives @ raised - ranking.negatives @ lowered, positives.sum())  # zero unless steps are mixed
    return -lowered, precision + raised - (0 if ranking.mixed is None else drift)


def _tables(name: str, effects: Callable[[ScoreSteps], tuple[Array, Array]]) -> Summary[list[Array]]:
    return derived(name, lambda known: [one.by_place(*effects(one)) for one in known[SCORE_STEPS]], SCORE_STEPS)


def _summed(tables: Summary[list[Array]]) -> Cell:
    """The cell that sums a table of effects over the rows: units × (negatives, positives) × classes."""

    def sums(rows: Rows) -> Array:
        found = np.empty((rows.n_units, 2, len(rows[tables])))
        for index, (place, table) in enumerate(zip(rows.kept(places), rows[tables], strict=True)):
            found[..., index] = rows.total_by(place & 1, 2, table.take(place))
        return found

    return cell(f"summed {tables.name}", sums, EDGES, tables)


def _side_weights(rows: Rows) -> Array:
    if isinstance(rows.sample.truth, LabelSets):
        return np.stack([rows.total_by(column, 2) for column in rows.truth.T], axis=-1)
    own = rows.total_by(rows.truth, rows.n_classes)
    return own[..., None] if rows.score.ndim == 1 else np.stack([sum_of_others(own), own], axis=1)


_PLACEMENTS = _summed(_tables("placements", _placements))
_PRECISION_EFFECTS = _summed(_tables("precision effects", _precision_effects))
_DELONG = _tables("DeLong's terms", lambda ranking: delong_influence(ranking.negatives, ranking.positives))
SIDES = cell("sides", _side_weights)


def sides(sums: Sums) -> tuple[Array, Array]:
    return sums[SIDES][..., 0, :], sums[SIDES][..., 1, :]


def support(sums: Sums) -> Array:
    return sides(sums)[1]


def _delong_terms(rows: Rows) -> Array:
    return np.asarray(rows[_DELONG][0].take(rows.kept(places)[0]))


def _delong_error(tally: Tally) -> float:
    [ranking] = tally[SCORE_STEPS]
    return delong_error(ranking.negatives, ranking.positives)


def _reference(name: str, *, needs_negatives: bool) -> ByRow:
    def by_class(rows: Rows) -> Array:
        function = getattr(sklearn_metrics(), name)
        return np.array(
            [
                function(positive.astype(np.int8), score, sample_weight=rows.weight)
                if positive.any() and not (needs_negatives and positive.all())
                else np.nan
                for score, positive in against_rest(rows)
            ]
        )

    return by_class


def top_accuracy(k: int) -> MetricSpec:
    def in_top(rows: Rows) -> Array:
        """Of classes with equal scores, the one listed first ranks higher."""
        own = rows.score[np.arange(len(rows)), rows.truth]
        ahead = np.zeros(len(rows), np.int32)
        for index in range(rows.n_classes):
            column = rows.score[:, index]
            ahead += (column > own) | ((column == own) & (index < rows.truth))
        return ahead < k

    def reference(rows: Rows) -> float:
        # scikit-learn gives a tie to the class listed last, so it gets the classes in reverse.
        last, function = rows.n_classes - 1, sklearn_metrics().top_k_accuracy_score
        hits = sum(
            function(
                last - part.truth,
                part.score[:, ::-1],
                k=k,
                labels=range(last + 1),
                sample_weight=part.weight,
                normalize=False,
            )
            for part in rows.narrow_spans()
        )
        return float(hits / rows.total().sum())

    return replace(
        hit_rate("top_accuracy", f"in top {k}", in_top),
        needs="score",
        applies=lambda layout, output: len(layout.own_classes(output)) > k,
        condition=f"more than {k} classes",
        reference=reference,
        row_test=None,
    )


ROC_AUC = MetricSpec(
    "roc_auc",
    Recipe(
        lambda sums: ratio(sums[_PLACEMENTS], sums[SIDES]).sum(axis=-2),
        (_PLACEMENTS, SIDES),
        StandardError(sides),
        sorts=True,
        linearised=True,
    ),
    "higher",
    FRACTION,
    "score",
    "fraction",
    undefined="one_class",
    per_class=True,
    reference=_reference("roc_auc_score", needs_negatives=True),
)
BINARY_ROC_AUC = replace(ROC_AUC, row_test=RowTest("delong", _delong_terms, (EDGES, _DELONG), _delong_error))
AVERAGE_PRECISION = replace(
    ROC_AUC,
    key="average_precision",
    recipe=replace(
        ROC_AUC.recipe,
        formula=lambda sums: ratio(sums[_PRECISION_EFFECTS].sum(axis=-2), support(sums)),
        reads=(_PRECISION_EFFECTS, SIDES),
    ),
    undefined="no_positives",
    reference=_reference("average_precision_score", needs_negatives=False),
)
TOP_5_ACCURACY = replace(top_accuracy(5), key="top_5_accuracy")
TOP_ACCURACY = Family("top_accuracy", requests.COUNT, lambda k: top_accuracy(int(k.value)))
