"""A correlation from sums that add up over batches."""

from dataclasses import dataclass, field

import numpy as np

from evalreport.merging import Additive
from evalreport.truth import Array


@dataclass(frozen=True)
class Agreement(Additive):
    products: Array = field(default_factory=lambda: np.zeros((3, 3)))
    place: str = ""


def products(first: Array, second: Array) -> Array:
    """The sums of products of 1 and the two columns, so the count is at [0, 0] and their sums beside it."""
    columns = np.array([np.ones(len(first)), first, second])
    return np.asarray(columns @ columns.T)


def of_labels(first: Array, second: Array) -> Array:
    """As `products`, with Cohen's kappa for the correlation, since the codes of classes have no order."""
    count, size = len(first), int(max(first.max(), second.max())) + 2
    by_chance = np.bincount(first + 1, minlength=size) @ np.bincount(second + 1, minlength=size) / count**2
    kappa = (np.mean(first == second) - by_chance) / (1 - by_chance) if np.ptp(first) and np.ptp(second) else np.nan
    return np.asarray(count * np.array([[1, 0, 0], [0, 1, kappa], [0, kappa, 1]]))


def correlation(sums: Array) -> float:
    """NaN where either column is constant."""
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / max(sums[0, 0], 1)
    varies = (np.diag(centred) > 1e-9 * np.diag(sums)[1:]).all()
    return float(centred[0, 1] / np.sqrt(centred[0, 0] * centred[1, 1])) if varies else np.nan
