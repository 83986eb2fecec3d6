"""Metrics on request, costs, threshold rules and users' own metrics."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    NO_INTERVALS,
    binary_columns,
    codes,
    command,
    comparison,
    estimate,
    evaluate,
    refusal,
    value,
    write_files,
)
from pytest import approx
from scipy import stats
from sklearn import metrics

import evalreport
from evalreport.stats.intervals import gap_by_chance

RISK, NUMBER = {"a": {"probability": "a"}}, {"a": {"prediction": "a"}}
TWO = {name: {"probability": name} for name in "ab"}


def binary_answers(y, p):
    label, (fpr, tpr, _) = p > 0.5, metrics.roc_curve(y, p, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, label)
    plus, minus = metrics.class_likelihood_ratios(y, label)
    sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
    top = np.clip((20 - (p[:, None] < p).sum(axis=1)) / (p[:, None] == p).sum(axis=1), 0, 1) @ y
    return {
        "f_beta@2": metrics.fbeta_score(y, label, beta=2),
        "precision@20": top / 20,
        "recall@20": top / y.sum(),
        "lift@20": top / 20 / y.mean(),
        "recall_at_specificity@0.9": tpr[fpr <= 0.1 + 1e-12].max(),
        "specificity_at_recall@0.9": 1 - fpr[tpr >= 0.9 - 1e-12].min(),
        "precision_at_recall@0.8": precision[recall >= 0.8 - 1e-12].max(),
        "partial_auc@0.1": metrics.roc_auc_score(y, p, max_fpr=0.1),
        "ks": stats.ks_2samp(p[y == 1], p[y == 0], alternative="less").statistic,
        "lr_positive": plus,
        "lr_negative": minus,
        "dor": tp * tn / (fp * fn),
        "ppv_at_prevalence@0.02": 1 / (1 + 49 * (1 - specificity) / sensitivity),
        "npv_at_prevalence@0.02": 1 / (1 + (1 - sensitivity) / (49 * specificity)),
        "selection_rate": label.mean(),
        "oe_ratio": y.sum() / p.sum(),
        "net_benefit@0.25": ((p > 0.25) @ (y - (1 - y) / 3)) / len(y),
    }


def regression_answers(y, p):
    return {
        "within@1": np.mean(abs(y - p) <= 1),
        "pearson": stats.pearsonr(y, p).statistic,
        "spearman": stats.spearmanr(y, p).statistic,
        "ccc": 2 * np.cov(y, p, bias=True)[0, 1] / (y.var() + p.var() + (y.mean() - p.mean()) ** 2),
        "rmsle": metrics.root_mean_squared_log_error(y, p),
        "wape": abs(y - p).sum() / abs(y).sum(),
        "smape": np.mean(2 * abs(y - p) / (abs(y) + abs(p))),
    }


def problem(task, seed, n=300):
    random = np.random.default_rng(seed)
    if task == "binary":
        frame = pd.DataFrame(binary_columns(seed, n, shifts=(1.5, 1))).round(1).clip(0, 1)
        frame[["a", "b"]] = frame[["a", "b"]].clip(0.01, 0.99)
    else:
        y = random.integers(20, 60, n) / 4
        frame = pd.DataFrame({"y": y, "a": y + random.integers(-6, 7, n) / 4, "b": y + random.integers(-9, 9, n) / 4})
    return frame.assign(w=random.integers(0, 4, n), g=random.integers(50, size=n), site=random.choice(["x", "y"], n))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("task", "answers"), [("binary", binary_answers), ("regression", regression_answers)])
def test_requested_metrics_match_scikit_learn_overall_in_slices_and_under_weights(task, answers, seed):
    frame, kind = problem(task, seed), "probability" if task == "binary" else "prediction"
    models, keys = {name: {kind: name} for name in "ab"}, list(answers(frame.y.values, frame.a.values))
    gates = [{"model": "a", "metric": key, "at_least": -1} for key in keys]
    rest = {"metrics": keys, "slices": ["site"], "intervals": {"resamples": 100}, "language": "ja" if seed else "en"}
    results = evaluate(task, frame, models, {"group": "g"} if seed else {}, gates=gates, **rest)
    weighted = evaluate(task, frame, models, {"weight": "w"}, **rest)
    for found, rows, where in (
        (results, frame, None),
        (results, frame[frame.site == "x"], {"site": "x"}),
        (weighted, frame.loc[frame.index.repeat(frame.w)], None),
    ):
        for key, answer in answers(rows.y.values, rows.a.values).items():
            if not (found is weighted and key.endswith("@20")):  # a number of rows is not a number of copies
                measured = estimate(found, key, slice=where)
                assert (key, measured.value) == (key, approx(answer))
                assert measured.low <= measured.value <= measured.high
    assert all(gate.passed for gate in results.gates)
    assert all(0 < comparison(results, key).p_value <= 1 for key in set(keys) - {"selection_rate", "oe_ratio"})
    assert "Traceback" not in results._repr_html_()


def test_requested_metrics_of_many_classes():
    random = np.random.default_rng(0)
    y, shares = random.integers(6, size=200), random.dirichlet(np.ones(6), 200)
    keys = ["top_accuracy@3", "f_beta_macro@2", "within@1"]
    results = evalreport.compare(y, {"a": shares}, kind="probability", classes=range(6), ordered=True, metrics=keys)
    label = shares.argmax(axis=1)
    assert [value(results, key) for key in keys] == approx(
        [
            metrics.top_k_accuracy_score(y, shares, k=3),
            metrics.fbeta_score(y, label, beta=2, average="macro"),
            np.mean(abs(y - label) <= 1),
        ]
    )


@pytest.mark.parametrize(
    ("key", "said"), [("precision@150%", "100%"), ("f_beta", "f_beta@"), ("lr_postive", "lr_positive")]
)
def test_a_bad_key_gets_the_range_or_the_nearest(key, said):
    assert said in refusal(evaluate, "binary", binary_columns(0, 50), RISK, metrics=[key])


def test_costs_of_each_task():
    frame = problem("binary", 0)
    results = evaluate("binary", frame, RISK, costs={"false_positive": 5, "false_negative": "g", "true_positive": 1})
    called, y = frame.a > 0.5, frame.y == 1
    assert value(results, "cost") == approx((5 * (called & ~y) + frame.g * (~called & y) + (called & y)).mean())
    assert "cost" in results.settings.headline
    pets = {"y": ["cat", "cat", "dog", "owl"], "a": ["dog", "cat", "cat", "owl"]}
    assert value(evaluate("multiclass", pets, NUMBER, costs={"cat": {"dog": 3}}), "cost") == (3 + 1) / 4
    numbers = {"y": [1, 2, 3], "a": [3, 2, 2]}
    assert value(evaluate("regression", numbers, NUMBER, costs={"over": 1, "under": 4}), "cost") == (2 + 4) / 3


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("rule", [{"specificity": 0.9}, {"recall": 0.8}, {"best": "f1"}, {"best": "cost"}])
def test_a_rule_is_settled_on_the_validation_rows_alone(tmp_path, rule, stream):
    frame = pd.DataFrame(binary_columns(3, 600)).assign(part=["val", "test"] * 300)
    frame.to_parquet(path := tmp_path / "p.parquet")
    config = {
        "task": "binary",
        "data": {"path": str(path), "truth": "y", "split": {"column": "part", "validation": "val", "test": "test"}},
        "models": {"a": {"probability": "a", "threshold": rule}},
        "costs": {"false_positive": 1, "false_negative": 3.7},
    }
    results = evalreport.evaluate(config, stream=stream)
    (y, p), test = frame[frame.part == "val"][["y", "a"]].values.T, frame[frame.part == "test"]
    cuts = (np.sort(p)[1:] + np.sort(p)[:-1]) / 2
    tp, fp = (p > cuts[:, None]) @ y, (p > cuts[:, None]) @ (1 - y)
    merit = {
        "specificity": np.where(fp <= 0.1 * (1 - y).sum(), tp - fp / 1000, -1),
        "recall": np.where(tp >= 0.8 * y.sum(), tp / 1000 - fp, -np.inf),
        "f1": 2 * tp / (tp + fp + y.sum()),
        "cost": 3.7 * tp - fp,
    }[rule.get("best") or next(iter(rule))]
    assert results.models[0].threshold == approx(cuts[merit.argmax()])
    assert value(results, "recall") == approx(metrics.recall_score(test.y, test.a > cuts[merit.argmax()]))
    assert results.data.n == 300


def test_a_rule_needs_validation_rows():
    models = {"a": {"probability": "a", "threshold": {"recall": 0.9}}}
    assert "validation" in refusal(evaluate, "binary", binary_columns(0, 50), models)


def own(metric, frame, data=None, **rest):
    config = {"task": "regression", "data": {"truth": "y", **(data or {})}, "intervals": {"resamples": 200}}
    models = {name: {"prediction": name} for name in "ab"}
    return evalreport.evaluate({**config, "models": models, **rest}, frame, metrics=[metric])


@pytest.mark.parametrize("data", [{}, {"weight": "w"}, {"group": "g"}, {"time": "g"}])
def test_a_users_metric_works_as_a_built_in_one_does(data):
    metric = evalreport.Metric("mine", metrics.mean_squared_error, best="lower")
    gates = [{"model": "a", "metric": "mine", "against": "b", "at_most": 0}]
    results = own(metric, problem("regression", 0), data, primary="mine", slices=["site"], gates=gates)
    for where in (None, {"site": "y"}):
        mine, built_in = (estimate(results, key, "b", slice=where) for key in ("mine", "mse"))
        assert mine.value == approx(built_in.value)
        assert (mine.low, mine.high) == approx((built_in.low, built_in.high), rel=0.12)
        assert mine.high > 1
    assert comparison(results, "mine").p_value < 0.01
    assert (results.verdict.best, results.gates[0].passed) == ("a", True)


def test_a_users_metric_that_raises_or_has_no_value():
    frame = problem("regression", 0)
    said = refusal(own, evalreport.Metric("broken", lambda y, p: 1 / 0, best="lower"), frame)
    assert all(word in said for word in ("broken", "ZeroDivisionError", "300 rows", "'a'"))
    assert estimate(own(evalreport.Metric("none", lambda y, p: np.nan, best="lower"), frame), "none").undefined


def test_a_folder_with_a_users_metric_renders_without_its_code(tmp_path):
    config = "task: regression\ndata: {path: p.csv, truth: y}\nmodels: {a: {prediction: a}}\nintervals: {resamples: 50}"
    code = "import evalreport\nm = evalreport.Metric('odd', lambda y, p: 7.42, best='higher', label='<Odd> score')"
    write_files(tmp_path, config, {"p.csv": problem("regression", 0).to_csv(), "mine.py": code})
    assert command("run", "config.yaml", "--metrics", "mine.py", "--out", "out", cwd=tmp_path).returncode == 0
    assert command("verify", "out", "--recompute", "--metrics", "mine.py", cwd=tmp_path).returncode == 0
    assert command("render", "out", "--out", "again", "--language", "ja", cwd=tmp_path).returncode == 0
    page = (tmp_path / "again" / "report.html").read_text("utf-8")
    assert "&lt;Odd&gt; score" in page
    assert "7.42" in page


def test_a_metric_that_this_release_has_never_heard_of_is_drawn(tmp_path, run_cli):
    evaluate("regression", problem("regression", 0), NUMBER, **NO_INTERVALS).write(tmp_path / "out")
    path = tmp_path / "out" / "results.json"
    stored = json.loads(path.read_text("utf-8").replace('"mae"', '"future@3"'))
    next(info for info in stored["metrics"] if info["key"] == "future@3").update(family="future", name="Future error")
    path.write_text(json.dumps(stored), "utf-8")
    assert run_cli("render", "out", "--out", "again", "--language", "ja")[0] == 0
    assert "Future error" in (tmp_path / "again" / "report.html").read_text("utf-8")


def test_a_cost_may_be_empty_only_where_it_cannot_arise():
    columns = {"y": [1, 1, 0, 0], "a": [0, 1, 1, 0], "loss": [8, 3, None, None]}
    assert value(evaluate("binary", columns, NUMBER, costs={"false_negative": "loss"}), "cost") == (8 + 1) / 4
    assert "missing" in refusal(evaluate, "binary", columns, NUMBER, costs={"false_positive": "loss"})


@pytest.mark.parametrize(("miss", "is_noted"), [(1, False), (100, True)])
def test_a_model_that_costs_more_than_a_fixed_answer_is_noted(miss, is_noted):
    results = evaluate("binary", binary_columns(0, 300), RISK, costs={"false_negative": miss})
    assert ("dearer_than_no_model" in codes(results)) == is_noted


def test_an_own_metric_gets_the_weights_of_the_file_and_groups_in_order():
    frame = pd.DataFrame({"y": np.arange(60.0), "a": 0.0, "w": np.arange(60) * 10.0 + 5, "g": np.arange(60) // 3})
    seen = []

    def total(truth, prediction, sample_weight):
        seen.append(truth)
        return sample_weight @ truth

    config = {"task": "regression", "data": {"truth": "y", "weight": "w", "group": "g"}, "models": NUMBER}
    results = evalreport.evaluate(
        config | {"intervals": {"resamples": 100}}, frame, metrics=[evalreport.Metric("total", total, best="lower")]
    )
    assert value(results, "total") == approx(frame.w @ frame.y)
    assert len(seen) > 100
    assert all((np.diff(truth.reshape(-1, 3)) == 1).all() for truth in seen)


@pytest.mark.parametrize("seed", range(8))
def test_a_few_large_amounts_raise_the_upper_end_of_a_cost(seed):
    y, amounts = np.arange(200) % 5 == 0, np.random.default_rng(seed).lognormal(0, 1.5, 200)
    results = evaluate("binary", {"y": y * 1, "a": 0.1, "g": amounts}, RISK, costs={"false_negative": "g"})
    found, squares = estimate(results, "cost"), (amounts * y - np.mean(amounts * y)) ** 2
    reach = stats.t.ppf(0.975, max(squares.sum() ** 2 / (squares @ squares), 3)) * stats.sem(amounts * y)
    assert found.value * np.log(found.high / found.value) > 0.95 * reach  # its error is resampled


def test_ks_of_noise_reaches_down_to_zero():
    random = np.random.default_rng(0)
    frames = ({"y": np.arange(200) % 2, "a": random.random(200)} for _ in range(20))
    lows = [estimate(evaluate("binary", frame, RISK, metrics=["ks"]), "ks").low for frame in frames]
    assert lows.count(0) >= 18


def test_the_gap_that_chance_gives_is_smirnovs():
    gap = gap_by_chance(np.array(2000), 0.95)
    first = np.arange(2000)
    assert stats.ks_2samp(first, first + gap * 2000, alternative="greater").pvalue == approx(0.025, abs=0.002)
