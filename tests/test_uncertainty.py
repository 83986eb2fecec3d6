"""Intervals, paired tests and the verdict."""

from functools import partial

import designs
import interval_coverage
import numpy as np
import pytest
from helpers import NO_INTERVALS, binary_columns, codes, comparison, estimate, evaluate
from pytest import approx
from scipy import special, stats
from simulated import prepared
from statsmodels.api import Logit, add_constant

from evalreport.analyses.measuring import read_models
from evalreport.stats.intervals import tango

FEW = {"intervals": {"resamples": 200}}
LABELS = {"a": {"prediction": "a"}, "b": {"prediction": "b"}}
PROBABILITIES = {"a": {"probability": "a"}, "b": {"probability": "b"}}


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_wilson_equals_scipy(level):
    columns = {"y": [1] * 258 + [0] * 86, "a": [1] * 231 + [0] * 27 + [1] * 32 + [0] * 54}
    results = evaluate("binary", columns, {"a": {"prediction": "a"}}, intervals={"level": level})
    for key, hits, trials in (("recall", 231, 258), ("specificity", 54, 86), ("precision", 231, 263)):
        found = estimate(results, key)
        assert (found.low, found.high) == approx(stats.binomtest(hits, trials).proportion_ci(level, "wilson"))
        assert found.method == "wilson"


def test_delong_equals_the_definition_over_all_pairs():
    columns = {name: column.round(1) for name, column in binary_columns(0, 150, shifts=(1, 1.4)).items()}
    results, positive = evaluate("binary", columns, PROBABILITIES, baseline="b"), columns["y"] == 1
    wins = {name: (1 + np.sign(columns[name][positive, None] - columns[name][~positive])) / 2 for name in "ab"}

    def error(table):
        return np.sqrt(sum(table.mean(axis).var(ddof=1) / table.shape[1 - axis] for axis in (0, 1)))

    found, gap = comparison(results, "roc_auc"), wins["a"] - wins["b"]
    assert (found.test, found.difference) == ("delong", approx(gap.mean()))
    assert (found.low, found.high) == approx(stats.norm.interval(0.95, gap.mean(), error(gap)))
    assert found.p_value == approx(2 * stats.norm.sf(abs(gap.mean()) / error(gap)))
    auc = wins["a"].mean()
    on_logit = stats.norm.interval(0.95, special.logit(auc), error(wins["a"]) / (auc * (1 - auc)))
    assert (estimate(results, "roc_auc").low, estimate(results, "roc_auc").high) == approx(
        special.expit(on_logit), abs=2e-3
    )


@pytest.mark.parametrize(("ahead", "behind"), [(7, 1), (6, 0), (5, 0), (12, 3), (2, 2), (0, 0)])
def test_mcnemar_is_exact_and_its_interval_agrees(ahead, behind):
    columns = {"y": [1] * (20 + ahead + behind), "a": [1] * (20 + ahead) + [0] * behind}
    columns["b"] = [1] * 20 + [0] * ahead + [1] * behind
    found = comparison(evaluate("binary", columns, LABELS, primary="accuracy", baseline="b"), "accuracy")
    assert found.test == "mcnemar"
    assert found.p_value == approx(stats.binomtest(ahead, ahead + behind).pvalue if ahead else 1)
    assert found.low < found.difference < found.high
    assert (found.low > 0) == (found.p_value < 0.05)


def test_tango_without_disagreement_has_its_closed_form():
    assert tango(0, 0, 30, 1.96) == approx((-(1.96**2) / (30 + 1.96**2), 1.96**2 / (30 + 1.96**2)))


def test_a_copy_is_not_called_equal():
    column = binary_columns(0, 40)
    results = evaluate("binary", column | {"b": column["a"]}, PROBABILITIES)
    auc, recall = comparison(results, "roc_auc"), comparison(results, "recall")
    assert (auc.difference, auc.p_value, auc.low, auc.no_interval) == (0, 1, None, "no_variation")
    assert recall.low < -0.1 < 0.1 < recall.high
    assert results.verdict.tied_with == ["b"]
    assert "cannot tell" in str(results) and "equal" not in str(results)


def test_a_perfect_score_is_never_certain():
    y = np.array([0, 1] * 6)
    for task, model in (("binary", {"probability": "p"}), ("multiclass", {"probability": "p{class}"})):
        p = 0.1 + 0.8 * y
        results = evaluate(task, {"y": y, "p": p} if task == "binary" else {"y": y, "p0": 1 - p, "p1": p}, {"m": model})
        perfect = [found for found in results.estimates if found.value == 1]
        assert len(perfect) > 10
        assert all(found.low < 0.9 and found.high == 1 for found in perfect)


def test_where_no_honest_interval_exists_it_says_why():
    results = evaluate("binary", {"y": [1, 0, 0, 0, 0], "p": [0.6, 0.1, 0.7, 0.3, 0.2]}, {"m": {"probability": "p"}})
    assert [estimate(results, key).no_interval for key in ("roc_auc", "ece")] == ["too_few_in_class", "biased_upward"]
    results = evaluate("regression", {"y": [1, 2, 3], "p": [2, 3, 4]}, {"m": {"prediction": "p"}})
    assert [estimate(results, key).no_interval for key in ("max_error", "mae")] == ["extreme_value", "no_variation"]


def test_undefined_resamples_are_counted():
    columns = {"y": [1, 1] + [0] * 18, "p": [0.9, 0.3] + [0.6] * 3 + [0.1] * 15}
    found = estimate(evaluate("binary", columns, {"m": {"probability": "p"}}), "average_precision")
    assert found.undefined_resamples / 2000 == approx(0.9**20, abs=0.03)


def test_copies_within_a_group_add_no_evidence():
    columns = binary_columns(2, 80, shifts=(1, 1.5))
    copies = {name: np.repeat(column, 10) for name, column in columns.items()} | {"g": np.repeat(np.arange(80), 10)}
    once, grouped = (
        evaluate("binary", columns, PROBABILITIES),
        evaluate("binary", copies, PROBABILITIES, {"group": "g"}),
    )
    for key in ("accuracy", "recall", "f1", "mcc", "roc_auc", "average_precision", "brier"):
        first, second = estimate(once, key), estimate(grouped, key)
        assert second.high - second.low == approx(first.high - first.low, rel=0.12)
    assert {found.test for found in grouped.comparisons} == {"jackknife", None}


def test_few_groups_are_called_rough():
    columns = binary_columns(2, 400)
    for groups, rough in ((8, True), (100, False)):
        results = evaluate(
            "binary", columns | {"g": np.arange(400) % groups}, {"a": {"probability": "a"}}, {"group": "g"}
        )
        assert ("small_sample" in codes(results)) == rough


def test_holm_and_a_clear_winner_among_many():
    random = np.random.default_rng(0)
    y = random.normal(size=300)
    columns = {"y": y} | {f"m{at}": y + random.normal(0, 1 if at else 0.3, 300) for at in range(12)}
    results = evaluate("regression", columns, {name: {"prediction": name} for name in columns if name != "y"})
    pairs = sorted((found for found in results.comparisons if found.metric == "rmse"), key=lambda found: found.p_value)
    holm = np.minimum(1, np.maximum.accumulate([found.p_value * (66 - rank) for rank, found in enumerate(pairs)]))
    assert [found.p_adjusted for found in pairs] == approx(holm)
    assert (results.verdict.best, results.verdict.tied_with, pairs[0].p_value > 0) == ("m0", [], True)
    assert {found.against for found in results.comparisons if found.metric == "mae"} == {"m0"}
    assert all((found.low > 0 or found.high < 0) == (found.p_value < 0.05) for found in pairs)


def test_no_resamples_means_no_intervals_and_no_tests():
    results = evaluate("binary", binary_columns(0, 50, shifts=(1, 2)), PROBABILITIES, **NO_INTERVALS)
    assert results.verdict.tied_with is None
    assert {found.low for found in results.estimates} | {found.p_value for found in results.comparisons} == {None}


def test_the_seed_decides_the_resamples():
    columns = binary_columns(0, 100)
    first, again, other = (evaluate("binary", columns, {"a": {"probability": "a"}}, seed=seed) for seed in (1, 1, 2))
    assert first.estimates == again.estimates != other.estimates


@pytest.mark.parametrize("share", [0.2, 0.002])
def test_standard_errors_match_a_plain_row_bootstrap(share):
    columns = binary_columns(3, 50_000, share)
    order = np.argsort(-columns["a"])
    y, p = columns["y"][order], columns["a"][order]
    called, random, plain = p > share, np.random.default_rng(0), []
    for _ in range(800):
        drawn = np.bincount(random.integers(len(y), size=len(y)), minlength=len(y))
        hit, miss = drawn * y, drawn * (1 - y)
        tp, seen = np.cumsum(hit), np.cumsum(drawn)
        f1 = 2 * hit[called].sum() / (drawn[called].sum() + tp[-1])
        plain.append(
            [
                miss @ tp / tp[-1] / miss.sum(),
                hit @ (tp / np.maximum(seen, 1)) / tp[-1],
                f1,
                drawn @ (p - y) ** 2 / len(y),
            ]
        )
    keys = ["roc_auc", "average_precision", "f1", "brier"]
    with np.errstate(all="ignore"):
        config = {"task": "binary", "data": {"truth": "y"}, "models": {"m": {"probability": "p", "threshold": share}}}
        evaluation = prepared(config, {"y": y, "p": p}, keys, 2000)
        readings = read_models(evaluation.subset, evaluation.plan, "all rows")["m"]
    assert evaluation.subset.draws.blocked
    assert [readings[key, None].resamples.std() for key in keys] == approx(np.std(plain, axis=0), rel=0.1)


@pytest.mark.parametrize(
    ("group", "name"),
    [
        ("rows", "Binary, 50 rows"),
        ("rows", "4 classes, 200 rows"),
        ("rows", "Normal errors, 200 rows"),
        ("rows", "Lognormal weights, 200 rows"),
        ("groups", "100 groups of 5, binary"),
        ("time", "30 groups in time"),
    ],
)
def test_intervals_cover_and_equal_models_tie(group, name):
    """A quick form of the benchmark, on 320 intervals and pairs. Its limits are widened by two standard errors."""
    design = designs.GROUPS[group][name]
    with np.errstate(all="ignore"):
        scores = interval_coverage.simulate(name, design, 80, interval_coverage.true_values(design, 100_000))
    for key in design.metrics:
        coverage, _, false_winners, _ = scores[key].mean(axis=0)
        assert 0.895 <= coverage <= 0.995 and false_winners <= 0.09, key


def test_one_row_of_a_rare_class_decides_nothing():
    y = ["a"] * 50 + ["b"] * 50 + ["c"]
    results = evaluate("multiclass", {"y": y, "a": y, "b": [*y[:-1], "a"]}, LABELS)
    assert results.verdict.tied_with == ["b"]
    assert comparison(results, "f1_macro").p_value > 0.2


def test_no_disagreement_in_a_rare_class_is_not_certainty():
    y = np.array([1] * 5 + [0] * 195)
    results = evaluate("binary", {"y": y, "a": y | (np.arange(200) == 10), "b": y | (np.arange(200) == 11)}, LABELS)
    assert comparison(results, "balanced_accuracy").high == approx(comparison(results, "recall").high / 2, rel=0.02)


def test_a_precision_from_one_row_leads_nobody():
    columns = {"y": [1] * 100 + [0] * 100, "a": [1] + [0] * 199, "b": [1] * 70 + [0] * 30 + [1] * 30 + [0] * 70}
    assert evaluate("binary", columns, LABELS, primary="precision").verdict.tied_with == ["b"]


@pytest.mark.parametrize("negatives", [1000, 2049, 20_000])
def test_blocks_do_not_turn_weight_or_rows_into_evidence(negatives):
    for role, of_positives, trials in (("weight", [5] * 5, 5), ("group", [-1] * 100 + [-2] * 100, 2)):
        y = [1] * len(of_positives) + [0] * negatives
        column = [*of_positives, *([1] * negatives if role == "weight" else range(negatives))]
        results = evaluate("binary", {"y": y, "c": column}, {"m": {"prediction": "y"}}, {role: "c"})
        wilson = stats.binomtest(trials, trials).proportion_ci(method="wilson").low
        assert estimate(results, "recall").low == approx(wilson, abs=0.01)


def test_an_average_stays_within_its_range():
    results = evaluate("multiclass", {"y": list("aabc"), "a": list("abba")}, {"a": {"prediction": "a"}})
    for name in ("precision_weighted", "f1_weighted", "recall_macro"):
        found = estimate(results, name)
        assert 0 <= found.low < found.value < found.high <= 1


def test_an_auc_on_two_positives_is_unsure_but_not_vacuous():
    columns = {"y": [0] * 198 + [1, 1], "a": [*np.linspace(0, 0.9, 198), 0.85, 0.95]}
    found = estimate(evaluate("binary", columns, {"a": {"probability": "a"}}), "roc_auc")
    by_rows = stats.norm.ppf(0.975) ** 2
    assert 2 / (2 + by_rows) < found.low < 6 / (6 + by_rows)  # Wilson's bounds for 2 of 2, and for 6 of 6
    assert found.value < found.high <= 1


def test_folds_double_the_variance_of_any_score():
    columns = binary_columns(0, 4000, shifts=(0.05, 2)) | {"fold": np.arange(4000) % 5}
    plain, folded = (evaluate("binary", columns, PROBABILITIES, data, **FEW) for data in ({}, {"fold": "fold"}))
    for read in (partial(estimate, model="a"), partial(estimate, model="b"), comparison):
        narrow, wide = read(plain, "roc_auc"), read(folded, "roc_auc")
        assert ((wide.high - wide.low) / (narrow.high - narrow.low)) ** 2 == approx(2, rel=0.01)


def jackknife(values, codes):
    """By brute force: how far each cluster moves the mean, and the variance."""
    left_out = np.array([values[codes != one].mean() for one in np.unique(codes)])
    return left_out.mean() - left_out, left_out.var() * (len(left_out) - 1)


def errors_of(data, **columns):
    models = {name: {"prediction": name} for name in "ab" if name in columns}
    return evaluate("regression", {"y": 0.0} | columns, models, data, primary="mae", **FEW)


def test_a_few_large_groups_leave_the_jackknife_fewer_degrees_of_freedom():
    random = np.random.default_rng(0)
    sizes = np.array([100, 100] + [10] * 20)
    group = np.repeat(np.arange(22), sizes)
    a, b = np.abs(random.normal(size=(2, 22))[:, group] + random.normal(size=(2, 400)))
    results, critical = errors_of({"group": "g"}, a=a, b=b, g=group), stats.t.ppf(0.975, 400**2 / (sizes @ sizes))
    found, factor = estimate(results, "mae"), np.exp(critical * jackknife(a, group)[1] ** 0.5 / a.mean())
    short = factor ** (stats.t.ppf(0.975, 21) / critical)  # no long tail lies toward 0
    assert (found.low, found.high, found.method) == (approx(a.mean() / short), approx(a.mean() * factor), "jackknife")
    gap = comparison(results, "mae")
    assert gap.high - gap.difference == approx(critical * jackknife(a - b, group)[1] ** 0.5)


def test_a_gap_within_groups_whose_shares_differ_is_the_fixed_effects_one(tmp_path):
    random, group = np.random.default_rng(3), np.arange(600) // 50
    inside = random.random(600) < np.linspace(0.15, 0.85, 12)[group]
    errors = 20 + 2 * random.normal(size=12)[group] + 0.5 * inside + random.normal(size=600)
    columns = {"y": 0.0, "a": errors, "g": group, "sex": np.where(inside, "f", "m")}
    results = evaluate(
        "regression", columns, {"a": {"prediction": "a"}}, {"group": "g"}, metrics=["mae"], slices=["sex"], **FEW
    )

    def fitted(rows):
        return np.linalg.lstsq(np.column_stack([inside, np.eye(12)[group]])[rows], errors[rows])[0][0]

    [within, gap] = (
        next(one for one in own if one.slice == {"sex": "f"} and one.metric == "mae")
        for own in (results.within_gaps, results.slice_gaps)
    )
    error = np.std([fitted(group != left_out) for left_out in range(12)]) * 11**0.5
    assert within.difference == approx(fitted(group >= 0))
    assert within.high - within.difference == approx(stats.t.ppf(0.975, 11) * error)
    assert (gap.flagged, gap.test, gap.p_value) == (True, "within_groups", approx(within.p_value / 0.8))
    assert gap.low < 0 < gap.difference == approx(errors[inside].mean() - errors[~inside].mean())
    assert "Within the same groups, it is" in str(results.write(tmp_path).joinpath("report.md").read_text("utf-8"))


def test_skewed_groups_widen_an_error_on_its_worse_side():
    group = np.arange(200) // 10
    errors = 5 + np.random.default_rng(0).exponential(size=20)[group] ** 2
    found, (moves, variance) = estimate(errors_of({"group": "g"}, a=errors, g=group), "mae"), jackknife(errors, group)
    edgeworth = (moves**3).sum() / variance**1.5 * (2 * stats.norm.ppf(0.975) ** 2 + 1) / 6
    critical, error = stats.t.ppf(0.975, 19), variance**0.5
    assert found.high == approx(errors.mean() + (critical + edgeworth) * error)
    assert found.low == approx(errors.mean() * np.exp(-critical * error / errors.mean()))


@pytest.mark.parametrize("role", ["series", "group"])
def test_a_panel_is_clustered_by_series_and_by_batch_of_time(role):
    random, (series, step) = np.random.default_rng(0), np.indices((15, 24)).reshape(2, -1)
    gaps = random.normal(size=15)[series] + random.normal(size=24)[step] + random.normal(size=360)
    found = comparison(errors_of({"time": "t", role: "s"}, a=20 + gaps, b=20.0, s=series, t=step), "mae")
    batch = step // 6  # so few steps make four batches
    parts = np.array([jackknife(gaps, codes)[1] for codes in (series, batch, 4 * series + batch)])
    variance = parts @ [1, 1, -1]
    degrees = variance**2 / (parts**2 / [14, 3, 59]).sum()
    assert variance > parts.max() and degrees > 3
    assert found.high - found.difference == approx(stats.t.ppf(0.975, degrees) * variance**0.5)


def test_a_slope_is_noted_where_all_risks_fall_in_the_first_bin():
    columns = binary_columns(0, 4000, 0.01, shifts=(0.6,))
    columns["b"] = special.expit(2.5 * (special.logit(columns["a"]) - special.logit(0.014)) + special.logit(0.01))
    notes = [note for note in evaluate("binary", columns, PROBABILITIES, **FEW).notes if note.code == "miscalibrated"]
    slope = Logit(columns["y"], add_constant(special.logit(columns["b"]))).fit(disp=0).params[1]
    assert [(note.model, note.variant, note.params["value"]) for note in notes] == [("b", "slope", approx(slope))]
