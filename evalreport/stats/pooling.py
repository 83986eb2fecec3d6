"""Random-effects pooling of independent estimates."""

from typing import NamedTuple

import numpy as np

from evalreport.truth import Array


class RandomEffects(NamedTuple):
    value: float
    error: float  # on k − 1 degrees of freedom
    tau2: float


def _restricted_likelihood(values: Array, variances: Array, tau2: Array) -> Array:
    weights = 1 / (variances + tau2[:, None])
    centred = values - (weights @ values / weights.sum(axis=1))[:, None]
    return np.asarray(np.log(weights).sum(axis=1) - np.log(weights.sum(axis=1)) - (weights * centred**2).sum(axis=1))


def random_effects(values: Array, variances: Array) -> RandomEffects:
    """τ² by REML, and Hartung and Knapp's error with its factor floored at 1 (Knapp and Hartung 2003).

    The likelihood may have two peaks, so a grid is narrowed down in place of Newton's steps.
    """
    grid = np.append(0, np.ptp(values) ** 2 * np.logspace(-8, 0.5, 200))
    for _ in range(6):
        best = int(_restricted_likelihood(values, variances, grid).argmax())
        tau2, grid = float(grid[best]), np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 41)
    tau2 = tau2 if tau2 > 1e-8 * variances.min() else 0.0  # rounding decides below that
    weights = 1 / (variances + tau2)
    value = float(weights @ values / weights.sum())
    factor = max(1.0, float(weights @ (values - value) ** 2) / (len(values) - 1))
    return RandomEffects(value, float(np.sqrt(factor / weights.sum())), tau2)
