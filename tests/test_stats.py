"""Each statistical method against SciPy, statsmodels, a published figure, or its definition written out."""

import numpy as np
import pytest
from helpers import estimate, evaluate
from pytest import approx
from scipy import signal, special, stats
from statsmodels.api import OLS, add_constant
from statsmodels.stats import contingency_tables, multitest, power, proportion

from evalreport.metrics import bins
from evalreport.stats import dependence, errors, intervals, significance

RANDOM = np.random.default_rng(0)
SKEWED = RANDOM.lognormal(size=40)
Z = stats.norm.ppf(0.975)


def means_without_each(values, weights=None):
    weights = np.ones(len(values)) if weights is None else weights
    return (weights @ values - weights * values) / (weights.sum() - weights)


def test_critical_values_and_tails():
    assert intervals.critical_value(0.9) == approx(stats.norm.ppf(0.95))
    assert intervals.critical_value(0.95, 7.5) == approx(stats.t.ppf(0.975, 7.5))
    assert significance.two_sided(-2.1) == approx(2 * stats.norm.sf(2.1))
    assert significance.two_sided(2.1, 4) == approx(2 * stats.t.sf(2.1, 4))


@pytest.mark.parametrize(("hits", "n"), [(0, 20), (1, 29), (81, 263), (20, 20)])
def test_wilson(hits, n):
    assert intervals.wilson(np.array(hits / n), n, Z) == approx(proportion.proportion_confint(hits, n, method="wilson"))


def test_tango():
    """Where nothing disagrees, the ends solve n·d = z²(1 − d). Elsewhere they are where the score test just rejects."""
    assert intervals.tango(0, 0, 50, Z) == approx((-(Z**2) / (50 + Z**2), Z**2 / (50 + Z**2)))
    for end in intervals.tango(12, 2, 50, Z):
        behind = np.linspace(max(0, -end), (1 - end) / 2, 400_001)[1:-1]
        likeliest = behind[
            np.argmax(12 * np.log(behind + end) + 2 * np.log(behind) + 36 * np.log(1 - 2 * behind - end))
        ]
        assert abs(10 - 50 * end) / np.sqrt(50 * (2 * likeliest + end * (1 - end))) == approx(Z, rel=1e-4)


def test_the_bootstrap_and_the_jackknife_give_the_error_of_a_mean():
    resamples = RANDOM.choice(SKEWED[:8], (200_000, 8)).mean(axis=1)
    assert errors.bootstrap_error(resamples, 8) == approx(stats.sem(SKEWED[:8]), rel=0.01)
    assert errors.jackknife_error(means_without_each(SKEWED)) == approx(stats.sem(SKEWED))


def test_kish():
    assert errors.kish_size(np.array([1.0, 1, 4])) == approx(36 / 18)
    weights = RANDOM.uniform(0.5, 3, 4000)
    values = RANDOM.normal(size=4000)
    found = errors.kish_error(means_without_each(values, weights), weights, np.zeros(4000, int))
    spread = np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)
    assert found == approx(np.sqrt(spread * (weights @ weights)) / weights.sum(), rel=1e-3)


def test_satterthwaite():
    one, other = SKEWED[:9], SKEWED[9:]
    variances = np.array([stats.sem(one), stats.sem(other)]) ** 2
    assert errors.satterthwaite(variances, np.array([8, 30])) == approx(stats.ttest_ind(one, other, equal_var=False).df)


def test_delong():
    """The ratings in table I of Hanley and McNeil (1982), with the variance written out over all pairs."""
    negatives, positives = np.array([2, 11, 6, 6, 33]), np.array([33, 11, 2, 2, 3])
    low, high = (np.repeat([5, 4, 3, 2, 1], counts) for counts in (negatives, positives))
    wins = (high[:, None] > low) + (high[:, None] == low) / 2
    assert positives @ errors.placements(negatives, positives)[1] / 51 == approx(0.893, abs=5e-4)
    variance = wins.mean(axis=0).var(ddof=1) / 58 + wins.mean(axis=1).var(ddof=1) / 51
    assert errors.delong_error(negatives, positives) == approx(np.sqrt(variance))


def test_the_delta_method_on_a_logit_and_a_log_scale():
    reach = Z * np.sqrt(0.2 * 0.8 / 50)
    odds = 0.25 * np.exp(np.array([-Z, Z]) * np.sqrt(1 / 10 + 1 / 40))
    assert intervals.delta_interval(np.array(0.2), reach, reach, intervals.Scale(0, 1)) == approx(odds / (1 + odds))
    assert intervals.delta_interval(np.array(2.0), 1, 1, intervals.Scale(0, np.inf)) == approx(2 * np.exp([-0.5, 0.5]))


def test_the_percentile_bootstrap():
    theirs = stats.bootstrap((SKEWED,), np.mean, method="percentile", n_resamples=20_000, rng=1)
    assert intervals.percentile_bootstrap(theirs.bootstrap_distribution, 0.95) == approx(
        theirs.confidence_interval, rel=1e-3
    )


def test_the_studentised_bootstrap_in_a_run():
    """Written out row by row, on the log scale. On skewed errors it is far from the symmetric interval."""
    drawn = RANDOM.choice(SKEWED, (100_000, 40))
    means, mean, error = drawn.mean(axis=1), SKEWED.mean(), stats.sem(SKEWED)
    t = np.log(means / mean) / (stats.sem(drawn, axis=1) / means)
    theirs = mean * np.exp(-np.quantile(t, [0.975, 0.025]) * error / mean)
    columns = {"y": np.arange(40), "a": np.arange(40) + SKEWED}
    found = estimate(
        evaluate("regression", columns, {"a": {"prediction": "a"}}, intervals={"resamples": 20_000}), "mae"
    )
    assert (found.method, found.low, found.high) == ("bootstrap_t", *(approx(end, rel=0.015) for end in theirs))
    assert found.high > 1.03 * mean * np.exp(stats.t.ppf(0.975, 39) * error / mean)


def test_mover_gives_newcombes_interval_of_a_difference():
    (low_a, high_a), (low_b, high_b) = (intervals.wilson(np.array(k / n), n, Z) for k, n in ((56, 70), (48, 80)))
    found = intervals.mover(np.array([0.8, -0.6]), np.array([low_a, -high_b]), np.array([high_a, -low_b]))
    assert found == approx(proportion.confint_proportions_2indep(56, 70, 48, 80, method="newcomb"))


def test_the_interval_of_a_range():
    values, error = np.array([0.2, 0.5, 0.9]), np.array([0.03, 0.2, 0.04])
    low, high = intervals.range_interval(values, values - 2 * error, values + 2 * error, error, np.full(3, 3.0))
    assert (low, high) == approx((0.7 - 3 * 0.05, 0.4 + 2 * np.hypot(0.2, 0.04)))


@pytest.mark.parametrize(("ahead", "behind"), [(0, 0), (5, 5), (0, 6), (12, 3), (400, 460)])
def test_mcnemar(ahead, behind):
    assert significance.mcnemar(ahead, behind) == approx(contingency_tables.mcnemar([[9, ahead], [behind, 9]]).pvalue)


def test_the_small_tests():
    assert significance.sign_test(7) == approx(stats.binomtest(7, 7).pvalue)
    assert significance.markov_test(1000, 5) == approx(2 * stats.bernoulli(5 / 1000).sf(0))  # the worst case
    assert significance.chi_squared(np.array([3, -3, 1.0]), np.array([4, 9, 2.0])) == approx(stats.chi2.sf(3.75, 3))


def test_holm():
    p_values = [0.04, 0.001, 0.03, 0.6, 0.03]
    assert significance.holm(p_values) == approx(multitest.multipletests(p_values, method="holm")[1])


def test_a_gap_between_clusters():
    unit = np.repeat(np.arange(30), 10)
    values, inside = RANDOM.normal(size=30)[unit] + (unit < 12), unit < 12
    fit = OLS(values[::10], add_constant(inside[::10].astype(float))).fit(cov_type="HC3")
    statistic = fit.tvalues[1] * np.sqrt(30 / 29)  # HC3 is the jackknife, but for this factor
    assert significance.cluster_gap(values, inside, unit, np.ones(300)) == approx(2 * stats.t.sf(abs(statistic), 11))


def test_the_detectable_difference():
    size = power.NormalIndPower().solve_power(nobs1=100, alpha=0.05, power=0.8, ratio=0)
    assert significance.detectable_difference(0.1, Z) == approx(size, rel=1e-3)


@pytest.mark.parametrize("rho", [0, 0.5, 0.8])
def test_the_correlation_time_of_an_autoregression(rho):
    series = signal.lfilter([1], [1, -rho], np.random.default_rng(1).normal(size=200_000))
    assert dependence.correlation_time(series) == approx((1 + rho) / (1 - rho), rel=0.06)


def test_batches_are_ten_correlation_times_long_within_limits():
    assert [dependence.batch_count(*case) for case in ((3, 1), (100, 9), (300, 3), (10_000, 1))] == [3, 4, 8, 24]


@pytest.mark.parametrize("seed", range(20))
def test_values_are_located_among_edges_as_a_binary_search_does(seed):
    random = np.random.default_rng(seed)
    awkward = [0.0, -0.0, 5e-324, -5e-324, 1e300, -1e300, 1.0, np.nextafter(1, 0), np.nextafter(1, 2), 3.5e38]
    spread = special.expit(random.normal(0, 1 + seed, 3000)) if seed % 2 else random.standard_cauchy(3000).round(seed)
    values = np.append(spread, awkward)
    edges = np.unique(random.choice(values if seed % 3 else np.abs(values), seed**3 // 2))
    expected = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    assert np.array_equal(bins.Edges(edges).locate(values), expected)
