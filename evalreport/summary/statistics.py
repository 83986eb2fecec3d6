"""Rank tests over data sets. In a table of merits, rows are data sets, columns are models, and higher is better."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]


def without_noise(values: Array, digits: int) -> Array:
    """Rounded to significant digits, so that 0.81 − 0.80 ties with 0.71 − 0.70."""
    return np.array([float(f"{value:.{digits}g}") for value in values.flat]).reshape(values.shape)


def midranks(values: Array) -> Array:
    """1 for the least. Equal values share the mean of their ranks."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts.cumsum() - (counts - 1) / 2)[place]


def ranks(merits: Array) -> Array:
    """Each model's rank within each data set, 1 the best."""
    return np.array([midranks(-row) for row in merits])


def friedman(merits: Array) -> tuple[float, float] | None:
    """Friedman's (1937) chi-squared, corrected for ties, and its p on k − 1 degrees. None if every row is all ties.

    (k − 1) Σⱼ (Σᵢ dᵢⱼ)² / Σᵢⱼ dᵢⱼ², where d is a rank less the mean rank (k + 1) / 2.
    """
    k = merits.shape[1]
    centred = ranks(merits) - (k + 1) / 2
    if not centred.any():
        return None
    statistic = float((k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return statistic, float(special.chdtrc(k - 1, statistic))


def wilcoxon(differences: Array) -> tuple[float, float]:
    """Wilcoxon's (1945) signed-rank test: the positive ranks' sum less the negative ranks', and its two-sided p.

    Zeros are dropped and ties get midranks. The p is exact given those ranks: it counts all 2ⁿ choices of sign.
    """
    differences = differences[differences != 0]
    doubled = (2 * midranks(np.abs(differences))).astype(int)  # whole numbers, even with ties
    positive, negative = int(doubled[differences > 0].sum()), int(doubled[differences < 0].sum())
    chances = np.zeros(min(positive, negative) + 1)  # of each sum up to the smaller one
    chances[0] = 1
    for rank in doubled:
        chances[rank:] += chances[:-rank]
        chances /= 2
    return (positive - negative) / 2, min(1.0, 2 * float(chances.sum()))


def fewest_data_sets(pairs: int, alpha: float) -> int:
    """The fewest on which a model that wins them all gets a Holm-adjusted p below alpha: pairs · 2¹⁻ⁿ < alpha."""
    return int(np.log2(pairs / alpha)) + 2
