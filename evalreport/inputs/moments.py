"""A correlation from sums that add up over batches."""

import numpy as np

from evalreport.truth import Array


def products(first: Array, second: Array) -> Array:
    """The sums of products of 1 and the two columns, so the count is at [0, 0] and their sums beside it."""
    columns = np.array([np.ones(len(first)), first, second])
    return np.asarray(columns @ columns.T)


def correlation(sums: Array) -> float:
    """NaN where either column is constant."""
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / max(sums[0, 0], 1)
    varies = (np.diag(centred) > 1e-9 * np.diag(sums)[1:]).all()
    return float(centred[0, 1] / np.sqrt(centred[0, 0] * centred[1, 1])) if varies else np.nan
