"""Predicted against observed, residuals against predicted, and the distribution of the errors."""

import math
from collections.abc import Sequence
from operator import add
from typing import Any

import numpy as np

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel, has_labels, rounded
from evalreport.metrics.regression import ERROR_SIZE, PREDICTION, TRUTH, error
from evalreport.metrics.row_counts import ROW_COUNTS
from evalreport.metrics.summary import Rows, Settled, Summary, derived, each
from evalreport.results import Cloud, Residuals
from evalreport.truth import Array

MOST_POINTS = 1000
DIVERGED = 1000  # times the widest error of the steadiest model, and the range of the truth
_GRID = 64
_MOST_ERROR_BINS = 41
_LARGEST_DRAWN = 1e300
Range = tuple[float, float]


def _covering(low: float, high: float) -> Range:
    low, high = np.clip([low, high], -_LARGEST_DRAWN, _LARGEST_DRAWN).tolist()
    margin = max(0.03 * (high - low), 1e-13 * abs(high)) if high > low else 0.05 * abs(high) or 1.0
    return low - margin, high + margin


def _ranges(own: Settled | Rows, others: Sequence[Settled | Rows]) -> tuple[Range, Range]:
    """Of the values and of the errors. Models share each axis, so that their panels compare, unless one diverged."""
    truth, models = own[TRUTH], [own, *others]
    limit = DIVERGED * max(truth.high - truth.low, min(model[ERROR_SIZE].high for model in models))
    models = [model for model in models if model[ERROR_SIZE].high <= limit] if own[ERROR_SIZE].high <= limit else [own]
    extents, widest = [truth, *(model[PREDICTION] for model in models)], max(model[ERROR_SIZE].high for model in models)
    return _covering(min(one.low for one in extents), max(one.high for one in extents)), _covering(-widest, widest)


def _bin(values: Array, span: Range, count: int) -> Array:
    return np.clip((values - span[0]) * (count / (span[1] - span[0])), 0, count - 1).astype(np.int16)


def _peers(planned: PlannedModel) -> list[str]:
    return list(filter(planned.has_labels_of, planned.others))


def _error_bins(rows: int) -> int:
    return min(round(2.5 * math.cbrt(rows)) | 1, _MOST_ERROR_BINS)  # odd, so that one is centred on zero


_CARRYING = derived("rows that carry weight", lambda known: known[ROW_COUNTS].carrying)


def _summary(planned: PlannedModel) -> Summary[list[Any]]:
    peers = _peers(planned)

    def of_chunk(rows: Rows) -> list[Any]:
        values, errors = _ranges(rows, list(map(rows.peer, peers)))
        residuals, bins = error(rows), _error_bins(rows[_CARRYING])
        shares = rows.binned(_bin(residuals, errors, bins), bins)
        if rows[_CARRYING] <= MOST_POINTS:
            return [shares, *(side.tolist() for side in (rows.truth, rows.prediction))]
        predicted = _bin(rows.prediction, values, _GRID)
        cells = (
            predicted * _GRID + _bin(rows.truth, values, _GRID),
            _bin(residuals, errors, _GRID) * _GRID + predicted,
        )
        return [
            shares,
            *(np.bincount(codes, rows.sample.count, _GRID**2).astype(int).reshape(_GRID, _GRID) for codes in cells),
        ]

    return Summary("clouds", of_chunk, each(add), after=(TRUTH, PREDICTION, ERROR_SIZE, _CARRYING), peers=tuple(peers))


def _points(x: Array, y: Array, x_range: Range, y_range: Range) -> Cloud:
    sides = [
        rounded(np.clip(values, low, high), 4 - math.floor(math.log10(high - low)))
        for values, (low, high) in ((x, x_range), (y, y_range))
    ]
    return Cloud(x_range=x_range, y_range=y_range, x=sides[0], y=sides[1])


def _residuals(measured: MeasuredModel) -> list[Residuals]:
    values, errors = _ranges(measured.tally, [measured.subset.tally(model) for model in _peers(measured.planned)])
    shares, *clouds = measured.tally[_summary(measured.planned)]
    if measured.tally[_CARRYING] <= MOST_POINTS:
        truth, prediction = np.array(clouds)[:, np.lexsort(clouds[::-1])]  # the file's order would tell who is who
        fit, residual = (
            _points(truth, prediction, values, values),
            _points(prediction, prediction - truth, values, errors),
        )
    else:
        fit = Cloud(x_range=values, y_range=values, counts=clouds[0].tolist())
        residual = Cloud(x_range=values, y_range=errors, counts=clouds[1].tolist())
    edges, shares = np.linspace(*errors, len(shares) + 1).tolist(), rounded(shares / shares.sum(), 8)
    return [Residuals(model=measured.model, fit=fit, residual=residual, edges=edges, shares=shares)]


RESIDUALS = Diagnostic(_residuals, lambda planned: [_summary(planned)], has_labels)
