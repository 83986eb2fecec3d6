"""What a statistician would do by hand for each design. Nothing here comes from evalreport."""

import numpy as np
from scipy import special, stats


def _auc(columns, score):
    """DeLong's placements."""
    positive, weight = columns["y"] == 1, columns.get("weight", np.ones(len(score)))
    order = np.argsort(score)
    terms, masses = np.empty(len(score)), [np.cumsum((weight * side)[order]) for side in (~positive, positive)]
    terms[order] = np.where(positive[order], masses[0] / masses[0][-1], 1 - masses[1] / masses[1][-1])
    area, share = np.average(terms, weights=weight * positive), np.average(positive, weights=weight)
    return area + (terms - area) / np.where(positive, share, 1 - share)


def _ratio(top, bottom):
    value = top.sum() / bottom.sum()
    return value + (top - value * bottom) / bottom.mean()


def _ndcg(columns, score):
    grades = columns["y"].reshape(columns["query"][-1] + 1, -1)
    ranked = np.take_along_axis(grades, np.argsort(-score.reshape(grades.shape)), axis=1)
    own, ideal = (order[:, :10] @ (1 / np.log2(np.arange(2, 12))) for order in (ranked, -np.sort(-grades)))
    return own / np.where(ideal > 0, ideal, 1)


def _span_f1(columns, tags):
    truth = columns["y"]
    parts = (2 * ((tags == truth) & (truth != "O")), (tags != "O") + 1 * (truth != "O"))
    return _ratio(*(np.bincount(columns["sentence"], part) for part in parts))


def _harrell(columns, score):
    """The projection of a U statistic, over all pairs."""
    usable = (columns["y"][:, None] < columns["y"]) & (columns["event"][:, None] == 1)
    terms = _ratio(*(pairs.sum(axis=0) + pairs.sum(axis=1) for pairs in (usable & (score[:, None] > score), usable)))
    return 2 * terms - terms.mean()


# For each case, a term whose mean is the metric and whose scatter gives its variance.
TERMS = {
    "mse": lambda columns, own: (own - columns["y"]) ** 2,
    "mae": lambda columns, own: np.abs(own - columns["y"]),
    "roc_auc": _auc,
    "ndcg@10": _ndcg,
    "f1_micro": _span_f1,
    "c_index": _harrell,
}


def _clustered(terms, codes):
    sums = np.bincount(codes, terms - terms.mean())[np.unique(codes)]
    return sums @ sums / len(terms) ** 2 * len(sums) / (len(sums) - 1), len(sums) - 1


def variance(terms, columns):
    """Of the terms' mean, with its degrees of freedom."""
    n, cluster = len(terms), columns.get("group", columns.get("series"))
    if "time" in columns and cluster is not None:  # two-way clusters (Cameron, Gelbach and Miller 2011)
        ways = [_clustered(terms, codes) for codes in (cluster, columns["time"], np.arange(n))]
        return max(ways[0][0] + ways[1][0] - ways[2][0], ways[0][0], ways[1][0]), min(ways[0][1], ways[1][1])
    if "time" in columns:  # Newey and West's, with the lags and degrees of freedom of a √n rule
        centred, lags = terms - terms.mean(), round(1.3 * n**0.5)
        weights = np.maximum(1 - np.abs(np.arange(1 - n, n)) / lags, 0)
        return np.correlate(centred, centred, "full") @ weights / n**2, 1.5 * n / lags
    if cluster is not None:  # the delete-one-group jackknife
        cluster = cluster[:: len(cluster) // n]
        left_out = (terms.sum() - np.bincount(cluster, terms)) / (n - np.bincount(cluster))
        return left_out.var() * (len(left_out) - 1), len(left_out) - 1
    weight = columns.get("weight", np.ones(n))
    moved = weight * (terms - np.average(terms, weights=weight)) / weight.sum()
    return moved @ moved * n / (n - 1), n - 1


def interval(columns, first, second=None):
    """Student's interval from each run's terms, or that of a difference. Runs add their variance as in Welch's test."""
    sides = [first] if second is None else [first, -second]
    terms, weight = sum(side.mean(axis=0) for side in sides), columns.get("weight")
    parts, singles = [variance(terms, columns)], sum(len(side) == 1 for side in sides)
    for side in (side for side in sides if len(side) > 1):  # against a single run, the pooled t
        parts.append((side.mean(axis=1).var(ddof=1) * (1 / len(side) + singles), len(side) - 1))
    variances, degrees = np.array(parts).T
    reach = special.stdtrit(variances.sum() ** 2 / (variances**2 / degrees).sum(), 0.975) * np.sqrt(variances.sum())
    return np.average(terms, weights=weight) + np.array([-reach, reach])


def gap(terms, inside, columns):
    """The p of a difference between two slices: Welch's test, or the paired t test over groups that hold both."""
    if "group" not in columns:
        return stats.ttest_ind(terms[inside], terms[~inside], equal_var=False).pvalue
    group, count = columns["group"], columns["group"].max() + 1
    means = [np.bincount(group, terms * side, count) / np.bincount(group, side, count) for side in (inside, ~inside)]
    if np.isfinite(gaps := means[0] - means[1]).any():
        return stats.ttest_1samp(gaps[np.isfinite(gaps)], 0).pvalue
    return stats.ttest_ind(*(own[np.isfinite(own)] for own in means), equal_var=False).pvalue


def random_effects(values, variances):
    """The p of a pooled difference: DerSimonian and Laird's τ², with Hartung and Knapp's test."""
    weights, k = 1 / variances, len(values)
    scatter = weights @ (values - np.average(values, weights=weights)) ** 2
    weights = 1 / (variances + max(scatter - k + 1, 0) / (weights.sum() - weights @ weights / weights.sum()))
    mean = np.average(values, weights=weights)
    return 2 * special.stdtr(k - 1, -abs(mean) / np.sqrt(np.average((values - mean) ** 2, weights=weights) / (k - 1)))
