"""Predicted against observed, residuals against predicted, and the distribution of the errors."""

import math

import numpy as np

from evalreport.diagnostics.curves import rounded
from evalreport.predictions import Array, Sample
from evalreport.results import Cloud, Residuals

MOST_POINTS = 1000
_GRID = 64
_MOST_ERROR_BINS = 41
Range = tuple[float, float]


def _covering(arrays: list[Array]) -> Range:
    low, high = min(float(values.min()) for values in arrays), max(float(values.max()) for values in arrays)
    margin = 0.03 * (high - low) or 0.05 * abs(high) or 1.0
    return low - margin, high + margin


def _bin(values: Array, span: Range, count: int) -> Array:
    return np.clip((values - span[0]) * (count / (span[1] - span[0])), 0, count - 1).astype(np.int16)


def _cloud(x: Array, y: Array, x_range: Range, y_range: Range) -> Cloud:
    if len(x) > MOST_POINTS:
        counts = np.bincount(_bin(y, y_range, _GRID) * _GRID + _bin(x, x_range, _GRID), minlength=_GRID**2)
        return Cloud(x_range=x_range, y_range=y_range, counts=counts.reshape(_GRID, _GRID).tolist())
    decimals = [4 - math.floor(math.log10(high - low)) for low, high in (x_range, y_range)]
    return Cloud(x_range=x_range, y_range=y_range, x=rounded(x, decimals[0]), y=rounded(y, decimals[1]))


def residuals(sample: Sample) -> list[Residuals]:
    """All models share each axis, so that their panels compare."""
    predictions = {name: output.prediction for name, output in sample.outputs.items() if output.prediction is not None}
    values = _covering([sample.truth, *predictions.values()])
    widest = max(float(np.abs(prediction - sample.truth).max()) for prediction in predictions.values())
    errors = _covering([np.array([-widest, widest])])
    bins = min(round(2.5 * len(sample) ** (1 / 3)) | 1, _MOST_ERROR_BINS)  # odd, so that one is centred on zero
    found = []
    for name, prediction in predictions.items():
        error = prediction - sample.truth
        weights = np.bincount(_bin(error, errors, bins), sample.weight, bins)
        found.append(
            Residuals(
                model=name,
                fit=_cloud(sample.truth, prediction, values, values),
                residual=_cloud(prediction, error, values, errors),
                edges=np.linspace(*errors, bins + 1).tolist(),
                shares=rounded(weights / weights.sum(), 8),
            )
        )
    return found
