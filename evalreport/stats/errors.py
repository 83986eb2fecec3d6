"""Standard errors, effective sizes and degrees of freedom. Replicates run along the first axis."""

from collections.abc import Sequence

import numpy as np

from evalreport.truth import Array

FEWEST_DEGREES = 3  # that unevenness alone leaves; on fewer, Student's t is absurd


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """NaN, meaning undefined, where the bottom is not above zero."""
    return np.asarray(top / np.where(np.asarray(bottom) > 0, bottom, np.nan))


def _deviations(replicates: Array) -> tuple[Array, Array, Array]:
    """From the mean of those that have a value, over a scale at which squares cannot overflow; and their count."""
    defined = np.isfinite(replicates)
    count = defined.sum(axis=0)
    known = np.where(defined, replicates, 0)
    scale = np.exp2(np.frexp(np.abs(known).max(axis=0, initial=0))[1] - 1.0)
    known = known / scale
    return np.where(defined, known - ratio(known.sum(axis=0), count), 0), scale, count


def bootstrap_error(resamples: Array, units: float) -> Array:
    """The resamples' standard deviation (Efron 1979), without its downward bias on few units."""
    deviations, scale, count = _deviations(resamples)
    variance = ratio((deviations**2).sum(axis=0), count - 1)
    return np.asarray(scale * np.sqrt(variance * units / max(units - 1, 1)))


def jackknife_error(left_out: Array) -> Array:
    """From the values with each unit left out (Tukey 1958). A heavy unit cannot hide by pulling the mean to itself."""
    deviations, scale, count = _deviations(left_out)
    return np.asarray(scale * np.sqrt((deviations**2).sum(axis=0) * ratio(count - 1, count * (count > 1))))


def cluster_deviations(left_out: Array, shares: Array, clusters: Array, count: int) -> Array:
    """How far leaving out each cluster of units moves a value, from how far each unit does; NaN for one with no unit.

    `shares` are the units' parts of the weight. It is exact for a mean, and holds to first order for the rest.
    """
    rest = (1 - shares).reshape(-1, *[1] * (left_out.ndim - 1)) * np.isfinite(left_out)
    known = np.where(rest > 0, left_out, 0)
    moved = (known - ratio((known * rest).sum(axis=0), rest.sum(axis=0))) * rest
    sums, held = np.zeros((count, *left_out.shape[1:])), np.bincount(clusters, shares, count)
    np.add.at(sums, clusters, moved)
    return ratio(sums.T, np.where(held > 0, 1 - held - 1e-12, 0)).T


def clustered_error(ways: Sequence[Array], sizes: Sequence[float] = ()) -> tuple[Array, Array]:
    """The jackknife's error and its degrees of freedom, from the deviations of clusters that were left out.

    Three ways are two kinds of cluster, then the cells where they cross. The variance is then the sum of the first two
    less the third, and at least either of them (Cameron, Gelbach and Miller 2011). A few heavy clusters decide a
    variance, so each way has at most as many degrees as its entry in `sizes`, the clusters' effective number.
    """
    errors = np.array([jackknife_error(way) for way in ways])
    degrees = np.array([np.isfinite(way).sum(axis=0) - 1.0 for way in ways])
    if sizes:
        degrees = np.minimum(degrees.T, np.maximum(sizes, FEWEST_DEGREES)).T
    if len(ways) == 1:
        return errors[0], degrees[0]
    scale = np.fmax(errors[0], errors[1])
    shares = np.nan_to_num(ratio(errors, scale)) ** 2
    is_crossed = np.isfinite(errors).all(axis=0)
    total = np.where(is_crossed, np.maximum(shares[0] + shares[1] - shares[2], 1), 1)
    joint = np.fmax(ratio(total**2, (shares**2 / np.maximum(degrees, 1)).sum(axis=0)), degrees[:2].min(axis=0))
    return scale * np.sqrt(total), np.where(is_crossed, joint, degrees[:2].max(axis=0))


def skew_allowance(ways: Sequence[Array], error: float, critical: float) -> float:
    """By how many errors skewed clusters move the end of an interval: the first term of t's Edgeworth series.

    It is positive where the long tail is above. Leaving a cluster out moves a value away from that cluster's side.
    """
    cubes = sum(np.nansum((way / error) ** 3) for way in ways[:2])
    return float(np.clip(-cubes, -1, 1) * (2 * critical**2 + 1) / 6)


def kish_error(left_out: Array, masses: Array, strata: Array) -> Array:
    """The error if, within a stratum, heavy units vary as much as the others do: Kish's (1965) design effect.

    The few heavy units of a sample may all be ordinary by luck, and the jackknife then sees too little.
    """
    deviations, scale, _ = _deviations(left_out)
    totals, squares = np.bincount(strata, masses), np.bincount(strata, masses**2)
    factor = ratio(squares, totals)[strata] / masses * (1 - masses / totals[strata]) ** 2
    return np.asarray(scale * np.sqrt(np.nan_to_num(factor) @ deviations**2))


def variance_degrees(masses: Array) -> float:
    """From how many units a weighted variance is in effect known: Kish's size of the squared weights."""
    return kish_size((masses / masses.max()) ** 2)


def kish_size(masses: Array) -> float:
    """How many units of equal weight are worth as much as these (Kish 1965)."""
    return float(np.nan_to_num(ratio(masses.sum() ** 2, masses @ masses)))


def satterthwaite(variances: Array, degrees: Array) -> Array:
    """The degrees of freedom of a sum of independent variances (Satterthwaite 1946)."""
    shares = ratio(variances, variances.sum(axis=0))
    return np.asarray(1 / (shares**2 / np.maximum(degrees, 1)).sum(axis=0))


def placements(negatives: Array, positives: Array) -> tuple[Array, Array]:
    """For steps from the highest score down: the share of positives above each, and of negatives below it."""
    above = ratio(np.cumsum(positives) - positives / 2, positives.sum())
    below = ratio(np.cumsum(negatives[::-1])[::-1] - negatives / 2, negatives.sum())
    return above, below


def delong_influence(negatives: Array, positives: Array) -> tuple[Array, Array]:
    """For a negative and a positive in each step, the term whose square it adds to the variance of ROC AUC.

    DeLong, DeLong and Clarke-Pearson 1988. The difference of two models' terms gives the variance of theirs.
    """
    above, below = placements(negatives, positives)
    m, n = negatives.sum(), positives.sum()
    area = positives @ below / n
    return (above - area) / np.sqrt(m * (m - 1)), (below - area) / np.sqrt(n * (n - 1))


def delong_error(negatives: Array, positives: Array) -> float:
    of_negatives, of_positives = delong_influence(negatives, positives)
    return float(np.sqrt(negatives @ of_negatives**2 + positives @ of_positives**2))


def unit_values(moved: Array, weights: Array) -> Array:
    """Each unit's own value less the whole's, from how far leaving it out moves that. It is exact for a mean."""
    rest = np.where(np.isfinite(moved), 1 - weights / weights.sum(), 0)
    centred = moved - ratio(rest @ np.nan_to_num(moved), rest.sum())
    return np.asarray(-centred * ratio(rest, 1 - rest))


def within_clusters(differences: Array, first: Array, second: Array) -> tuple[float, float, float]:
    """The fixed-effects mean of clusters' differences, from both sides' weights; its jackknife error and degrees."""
    weights = np.nan_to_num(ratio(first * second, first + second)) * np.isfinite(differences)
    differences, weights = differences[weights > 0], weights[weights > 0]
    left_out = ratio(weights @ differences - weights * differences, weights.sum() - weights)
    error, degrees = clustered_error([left_out], [kish_size(weights)])
    return float(ratio(weights @ differences, weights.sum())), float(error), float(degrees)
