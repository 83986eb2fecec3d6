"""A smooth curve of an outcome's rate against its predicted risk."""

import numpy as np

from evalreport.truth import Array

_RIDGE = 1e-4  # keeps the fit finite where the risks separate the outcomes


def natural_spline(x: Array, knots: Array) -> Array:
    """The basis of a cubic spline that is straight beyond its outer knots (Durrleman and Simon 1989)."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, (bends[:, :-1] - bends[:, -1:]) / (knots[-1] - knots[0])])


def logistic_fit(basis: Array, trials: Array, events: Array) -> tuple[Array, Array] | None:
    """The coefficients and their covariance, from clusters × bins of weights; None if the fit does not settle.

    The covariance is the sandwich over the clusters (Liang and Zeger 1986).
    """
    total, observed, ridge = trials.sum(axis=0), events.sum(axis=0), _RIDGE * np.eye(basis.shape[1])
    coefficients = np.zeros(basis.shape[1])
    for _ in range(100):
        rate = 1 / (1 + np.exp(-basis @ coefficients))
        bread = np.linalg.inv((basis.T * total * rate * (1 - rate)) @ basis + ridge)
        step = bread @ (basis.T @ (observed - total * rate) - _RIDGE * coefficients)
        if np.abs(step).max() < 1e-8:
            scores = (events - trials * rate) @ basis @ bread
            return coefficients, scores.T @ scores * len(trials) / max(len(trials) - 1, 1)
        coefficients = coefficients + step / max(1, np.abs(basis @ step).max() / 4)
    return None
