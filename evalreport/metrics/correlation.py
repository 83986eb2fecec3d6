"""Correlations between the truth and the predictions."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from evalreport.metrics import bins
from evalreport.metrics.declaration import SIGNED, Formula, MetricSpec, StandardError, linearised
from evalreport.metrics.regression import (
    DEVIATION,
    PREDICTION,
    SQUARED_DEVIATION,
    SQUARED_ERROR,
    TRUTH,
    smooth,
    spread_of_truth,
)
from evalreport.metrics.summary import WEIGHT, Cell, Rows, Settled, Summary, derived, each, mean_cell
from evalreport.metrics.tally import Sums, remainder
from evalreport.stats.errors import ratio
from evalreport.truth import Array


def _centred(rows: Rows) -> Array:
    return np.asarray(rows.prediction - rows[PREDICTION].centre)


_OWN = mean_cell("centred prediction", _centred, PREDICTION)
_SQUARED = mean_cell("squared centred prediction", lambda rows: _centred(rows) ** 2, PREDICTION)
_CROSSED = mean_cell("crossed", lambda rows: _centred(rows) * (rows.truth - rows[TRUTH].centre), PREDICTION, TRUTH)


def _covariation(sums: Sums) -> Array:
    return np.asarray(sums[_CROSSED] - ratio(sums[_OWN] * sums[DEVIATION], sums[WEIGHT]))


def _pearson(sums: Sums) -> Array:
    own = remainder(sums[_SQUARED], ratio(sums[_OWN] ** 2, sums[WEIGHT]))
    return ratio(_covariation(sums), np.sqrt(own) * np.sqrt(spread_of_truth(sums)))


def _concordance(sums: Sums) -> Array:
    # The two variances and the squared bias add up to the squared error and twice the covariance.
    return ratio(2 * _covariation(sums), sums[SQUARED_ERROR] + 2 * _covariation(sums))


_VALUES: Summary[list[bins.Edges]] = Summary(
    "value edges",
    lambda rows: [
        bins.draw(rows, values, slice(None), rows.layout.fineness) for values in (rows.truth, rows.prediction)
    ],
    each(add),
    lambda drawn, known: [bins.Edges(side.values) for side in drawn],
    as_given=True,
)


def _bins(rows: Rows) -> Array:
    sides = zip(rows[_VALUES], (rows.truth, rows.prediction), strict=True)
    return np.array([edges.locate(values) for edges, values in sides])


def _by_bin(rows: Rows, values: tuple[Array | None, Array | None]) -> list[Array]:
    sides = zip(rows.kept(_bins), rows[_VALUES], values, strict=True)
    return [rows.binned(codes, edges.n_bins, summed) for codes, edges, summed in sides]


def _below(shares: Array) -> Array:
    """What lies below each bin, with its own counted half."""
    return np.asarray(np.cumsum(shares) - shares / 2)


_WEIGHTS: Summary[list[Array]] = Summary(
    "weights by value", lambda rows: _by_bin(rows, (None, None)), each(add), after=(_VALUES,)
)
_RANKS = derived("mid-ranks", lambda known: [_below(side / side.sum()) - 0.5 for side in known[_WEIGHTS]], _WEIGHTS)


def _ranks(rows: Rows) -> tuple[Array, Array]:
    of_truth, of_prediction = (table.take(codes) for table, codes in zip(rows[_RANKS], rows.kept(_bins), strict=True))
    return of_truth, of_prediction


@dataclass(frozen=True)
class _Spearman:
    value: float
    scale: float
    effects: list[Array]  # for each side, what a row in each bin does by moving the ranks of the others


def _settle_spearman(crossed: list[Array], known: Settled) -> _Spearman:
    total, ranks = known[_WEIGHTS][0].sum(), known[_RANKS]
    shares = [side / total for side in known[_WEIGHTS]]
    variances = [
        share @ rank**2 if np.count_nonzero(share) > 1 else np.nan for share, rank in zip(shares, ranks, strict=True)
    ]
    scale = float(np.sqrt(variances[0] * variances[1]))
    value = float(crossed[0] @ ranks[0] / total / scale)
    effects = [
        -_below(other / total) / scale - value * (rank**2 / 2 - _below(share * rank)) / variance
        for other, share, rank, variance in zip(crossed, shares, ranks, variances, strict=True)
    ]
    return _Spearman(value, scale, effects)


_SPEARMAN: Summary[_Spearman] = Summary(
    "crossed ranks", lambda rows: _by_bin(rows, _ranks(rows)[::-1]), each(add), _settle_spearman, (_VALUES, _RANKS)
)


def _spearman_effects(rows: Rows) -> Array:
    found, (first, second) = rows[_SPEARMAN], _ranks(rows)
    moved = (table.take(codes) for table, codes in zip(found.effects, rows.kept(_bins), strict=True))
    return np.asarray(np.nan_to_num(first * second / found.scale + sum(moved)))


def _pearson_reference(rows: Rows) -> Any:
    sides = [values - np.median(values) for values in (rows.truth, rows.prediction)]
    covariance = np.cov(sides, aweights=rows.weight)
    return covariance[0, 1] / np.sqrt(np.diag(covariance)).prod()


def _from_moments(key: str, formula: Formula, own: Cell, *more: Cell) -> MetricSpec:
    recipe = smooth(formula, _CROSSED, _OWN, DEVIATION, WEIGHT, own, *more)
    return MetricSpec(key, recipe, "higher", SIGNED, undefined="constant_side")


PEARSON = replace(_from_moments("pearson", _pearson, _SQUARED, SQUARED_DEVIATION), reference=_pearson_reference)
CCC = _from_moments("ccc", _concordance, SQUARED_ERROR)
SPEARMAN = MetricSpec(
    "spearman",
    linearised(
        lambda tally: tally[_SPEARMAN].value,
        mean_cell("effects on spearman", _spearman_effects, _VALUES, _RANKS, _SPEARMAN),
        StandardError(lambda sums: (sums[WEIGHT], sums[WEIGHT])),
        sorts=True,
    ),
    "higher",
    SIGNED,
    undefined="constant_side",
)
