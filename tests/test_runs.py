"""Repeated runs, per-row scores, models from stored reports, and what a tie could have shown."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    binary_columns,
    codes,
    comparison,
    estimate,
    evaluate,
    evaluate_files,
    random_problem,
    refusal,
    value,
)
from pytest import approx
from scipy import stats
from sklearn import metrics

import evalreport


def scores(columns, models, data=None, **rest):
    config = {"task": "scores", "data": data or {}, "models": models, **rest}
    return evalreport.evaluate(config, pd.DataFrame(columns))


def test_a_value_is_the_mean_of_its_runs_however_they_are_given(tmp_path, run_cli):
    frame = pd.DataFrame(binary_columns(0, 200, shifts=(1, 1.5, 2))).assign(id=range(200))
    areas = [metrics.roc_auc_score(frame.y, frame[run]) for run in "abc"]
    long = frame.melt(["id", "y"], var_name="seed", value_name="p")
    files = {f"seed{run}.csv": rows.to_csv(index=False) for run, rows in long.groupby("seed")}
    files |= {
        "wide.csv": frame.to_csv(index=False),
        "long.csv": long.sample(frac=1, random_state=0).to_csv(index=False),
    }
    for number, (path, model) in enumerate(
        [
            ("wide.csv", "{runs: [{probability: a}, {probability: b}, {probability: c}]}"),
            ("wide.csv", "{probability: p, runs: 'seed*.csv'}"),
            ("long.csv", "{probability: p, runs: {column: seed}}"),
        ]
    ):
        config = f"task: binary\ndata: {{path: {path}, truth: y, id: id}}\nmodels: {{m: {model}}}\n"
        results = evaluate_files(tmp_path, config, files)
        found = estimate(results, "roc_auc")
        assert (found.value, found.runs, found.run_sd, found.n) == approx(
            (np.mean(areas), 3, np.std(areas, ddof=1), 200)
        )
        results.write(tmp_path / f"out{number}", with_inputs=True)
        assert run_cli("verify", f"out{number}", "--recompute")[0] == 0


def runs_without_row_noise(**means):
    noise = np.random.default_rng(0).normal(0, 1e-6, 50)
    columns = {f"{name}{at}": mean + noise for name, runs in means.items() for at, mean in enumerate(runs)}
    runs = {name: [{"score": column} for column in columns if column[0] == name] for name in means}
    return scores(columns, {name: {"runs": own} if own[1:] else own[0] for name, own in runs.items()}, baseline="b")


FIVE_RUNS = [0.70, 0.74, 0.69, 0.77, 0.72]


def test_with_no_noise_in_the_rows_unequal_numbers_of_runs_get_banerjees_test():
    others = [0.68, 0.71, 0.66]
    results = runs_without_row_noise(a=FIVE_RUNS, b=others)
    found = comparison(results, "mean")

    def reach(alpha):
        return np.hypot(*(stats.t.isf(alpha / 2, len(runs) - 1) * stats.sem(runs) for runs in (FIVE_RUNS, others)))

    assert (found.high - found.difference, found.difference) == approx((reach(0.05), reach(found.p_value)), rel=1e-3)
    own = estimate(results, "mean")
    assert (own.low, own.high) == approx(stats.ttest_1samp(FIVE_RUNS, 0).confidence_interval(), rel=1e-3)
    assert "few_runs" in codes(results)


@pytest.mark.parametrize(("others", "pooled"), [([0.68, 0.69, 0.67, 0.68, 0.69], False), ([0.64], True)])
def test_as_many_runs_get_welchs_test_and_a_single_run_the_pooled_one(others, pooled):
    found = comparison(runs_without_row_noise(a=FIVE_RUNS, b=others), "mean")
    assert found.p_value == approx(stats.ttest_ind(FIVE_RUNS, others, equal_var=pooled).pvalue, rel=1e-3)


@pytest.mark.parametrize("data", [{}, {"weight": "w"}, {"group": "g"}, {"time": "g"}])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_runs_that_agree_give_the_values_of_one(task, data):
    columns, model, rest = random_problem(task, 0, 120)
    columns |= {"w": np.arange(120) % 3 + 1, "g": np.arange(120) // 2, "site": ["x", "y"] * 60}
    models = {"one": model, "many": {"runs": [model, model]}}
    rest |= {"slices": ["site"], "intervals": {"resamples": 100}}
    results = evaluate(task, columns, models, rest.pop("data", {}) | data, **rest)
    one, many = ([found.value for found in results.estimates if found.model == name] for name in models)
    assert many == approx(one)
    assert results.verdict.tied_with == ["many"]
    assert "many" in results._repr_html_()


def test_scores_of_0_and_1_get_wilson_and_mcnemar():
    columns = {"a": [1] * 40 + [0] * 10, "b": [0] * 12 + [1] * 30 + [0] * 8}
    results = scores(columns, {name: {"score": name} for name in "ab"}, score={"name": "Exact match"})
    found = estimate(results, "mean")
    assert (found.low, found.high) == approx(stats.binomtest(40, 50).proportion_ci(method="wilson"))
    assert comparison(results, "mean").p_value == approx(stats.binomtest(2, 14).pvalue)
    assert "Exact match" in str(results)
    assert scores(columns, {name: {"score": name} for name in "ab"}, score={"best": "lower"}).verdict.best == "b"


def test_a_model_from_a_stored_report_is_paired_by_id(tmp_path):
    frame = pd.DataFrame(binary_columns(0, 200, shifts=(1, 2))).assign(id=range(200))
    start = "task: binary\ndata: {path: p.csv, truth: y, id: id}\nmodels:\n"
    first = evaluate_files(tmp_path, start + "  old: {probability: a, threshold: 0.3}", {"p.csv": frame.to_csv()})
    first.write(tmp_path / "v1", with_inputs=True)
    first.write(tmp_path / "bare")
    config, turned = start + "  new: {probability: b}\n  last: {report: v1, model: old}", frame[::-1].drop(columns="a")
    results = evaluate_files(tmp_path, config, {"p.csv": turned.to_csv()})
    both = evaluate("binary", frame, {name: {"probability": name} for name in "ab"})
    assert value(results, "recall", "last") == value(first, "recall")
    assert comparison(results, "roc_auc").p_value == approx(comparison(both, "roc_auc").p_value)
    assert "--with-inputs" in refusal(evaluate_files, tmp_path, config.replace("v1", "bare"), {})
    fewer = evaluate_files(tmp_path, config, {"p.csv": turned[5:].to_csv()})
    assert value(fewer, "roc_auc", "last") == approx(metrics.roc_auc_score(frame.y[:-5], frame.a[:-5]))


def test_a_tie_says_what_it_could_have_shown():
    random = np.random.default_rng(0)
    differences = random.normal(size=400)
    differences += 0.05 - differences.mean()
    results = scores({"a": 3 + differences, "b": np.full(400, 3.0)}, {name: {"score": name} for name in "ab"})
    [found], factor = results.resolutions, stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    assert found.detectable == approx(factor * stats.sem(differences), rel=0.06)
    assert found.rows_needed == approx((factor * differences.std() / 0.05) ** 2, rel=0.15)


@pytest.mark.parametrize("leaks", [False, True])
def test_a_run_far_from_the_others_is_named(leaks):
    columns = binary_columns(0, 2000, shifts=(1,) * 5)
    columns["d"] = columns["y"] if leaks else columns["d"]
    results = evaluate("binary", columns, {"m": {"runs": [{"probability": run} for run in "abcde"]}})
    assert [note.params["run"] for note in results.notes if note.code == "odd_run"] == [4] * leaks


@pytest.mark.parametrize("pattern", ["net/seed*", "net", "**/seed*"])
def test_a_run_may_be_a_folder_of_parts(pattern, tmp_path, run_cli):
    files = {f"net/seed{seed}/part-{part}.csv": f"mark\n{seed}\n{part}\n" for seed in range(3) for part in range(2)}
    results = evaluate_files(
        tmp_path, f"task: scores\ndata: {{}}\nmodels: {{m: {{score: mark, runs: '{pattern}'}}}}", files
    )
    found = estimate(results, "mean")
    assert (found.value, found.runs, found.n) == (0.75, 3, 4)
    results.write(tmp_path / "out", with_inputs=True)
    assert run_cli("verify", "out", "--recompute")[0] == 0


@pytest.mark.parametrize("score", ["{name: Recall}", "{best: lower}"])
def test_a_stored_score_must_be_the_same_measure(score, tmp_path):
    start = "task: scores\ndata: {path: p.csv, id: id}\nmodels:\n  m: {score: mark}\n"
    first = evaluate_files(tmp_path, start + "score: {name: Exact match}", {"p.csv": "id,mark\na,0\nb,1\nc,1\n"})
    first.write(tmp_path / "v1", with_inputs=True)
    config = start + "  last: {report: v1, model: m}\n"
    assert value(evaluate_files(tmp_path, config, {}), "mean", "last") == approx(2 / 3)
    assert "'Exact match'" in refusal(evaluate_files, tmp_path, config + f"score: {score}", {})
