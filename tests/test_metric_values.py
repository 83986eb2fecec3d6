"""Values worked out by hand or by another library, at the edges of each definition."""

import numpy as np
import pytest
from helpers import NO_INTERVALS, binary_columns, codes, estimate, evaluate, random_problem, refusal, value, values
from pytest import approx
from scipy import optimize, special
from sklearn import metrics

from evalreport.analyses import cross_check as checking
from evalreport.metrics import regression
from evalreport.report import notes
from evalreport.wording.view import View

PROBABILITY, LABEL = {"m": {"probability": "p"}}, {"m": {"prediction": "p"}}


def test_five_rows():
    columns = {"p": [0.1, 0.3, 0.6, 0.8, 0.9], "y": list("TFFTT")}
    results = evaluate("binary", columns, {"m": {"probability": "p", "threshold": 0.3}})
    [roc] = [curve for curve in results.curves if curve.kind == "roc"]
    assert roc.operating_point == approx((0.5, 2 / 3))
    assert value(results, "roc_auc") == approx(2 / 3) == approx(np.trapezoid(roc.y, roc.x), abs=1e-4)
    assert results.confusions[0].counts == [[1, 1], [1, 2]]


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_class_values_and_averages_equal_scikit_learn(task):
    columns, model, rest = random_problem(task, 5, 200)
    labels = rest.get("classes") or rest["data"]["truth"]
    score = np.column_stack([columns[f"p_{label}"] for label in labels])
    truth = np.column_stack([columns["y"] == label if "y" in columns else columns[label] for label in labels])
    called = score == score.max(axis=1, keepdims=True) if task == "multiclass" else score > 0.5
    results = evaluate(task, columns, {"m": model}, **rest, **NO_INTERVALS)
    for key in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        function, given = getattr(metrics, f"{key}_score"), score if key[0] == "a" or "auc" in key else called
        assert [value(results, key, label=label) for label in labels] == approx(function(truth, given, average=None))
        for average in ("macro", "weighted"):
            assert value(results, f"{key}_{average}") == approx(function(truth, given, average=average))


@pytest.mark.parametrize(
    ("task", "columns", "models", "expected"),
    [
        (
            "binary",
            {"y": [1, 0, 0, 0], "p": [0.5] * 4},
            PROBABILITY,
            {"average_precision": 0.25, "roc_auc": 0.5, "f1": 0, "precision": None, "mcc": None},
        ),
        (
            "binary",
            {"y": [1, 1], "p": [0.9, 0.8]},
            PROBABILITY,
            {"recall": 1, "roc_auc": None, "specificity": None, "balanced_accuracy": None, "kappa": None},
        ),
        ("binary", {"y": [0, 0], "p": [0, 0]}, LABEL, {"f1": None, "recall": None, "npv": 1}),
        ("binary", {"y": [0, 1], "p": [40, 50]}, {"m": {"logit": "p"}}, {"roc_auc": 1, "accuracy": 0.5}),
        ("binary", {"y": [0, 1], "p": [0.0, 1e-30]}, {"m": {"logit": "p"}}, {"accuracy": 1}),
        ("binary", {"y": [1, 0], "p": [0.92, 1]}, PROBABILITY, {"ece": 0.46}),
        ("binary", {"y": [1, 0], "p": [0.3, 0.29]}, PROBABILITY, {"ece": 0.495}),
        ("regression", {"y": [1, 2, 3], "p": [11, 12, 13]}, LABEL, {"r2": -149, "bias": 10}),
        ("regression", {"y": [0.1] * 3, "p": [0.1, 0.1, 0.4]}, LABEL, {"r2": None, "mae": 0.1}),
        ("regression", {"y": 1e9 + np.array([1, 2, 3]), "p": 1e9 + np.array([1, 2, 4])}, LABEL, {"r2": 0.5}),
        ("regression", {"y": [0, 2], "p": [1, 5]}, LABEL, {"mape": None, "median_ae": 2, "max_error": 3}),
        (
            "regression",
            {"y": [1, 2, 3, 4, 5], "p": [1.5, 2, 2.5, 4, 6]},
            {"m": {"prediction": "p", "n_features": 1}},
            {"adjusted_r2": 0.8},
        ),
        (
            "regression",
            {"y": [1, 2, 3], "p": [1, 2, 4]},
            {"m": {"prediction": "p", "n_features": 2}},
            {"adjusted_r2": None},
        ),
        ("multiclass", {"y": list("aabb"), "p": list("aabc")}, LABEL, {"f1_macro": 5 / 6, "balanced_accuracy": 0.75}),
        (
            "multiclass",
            {"y": list("abc"), "p": list("aaa")},
            LABEL,
            {"precision_macro": 1 / 9, "mcc": None, "kappa": 0},
        ),
    ],
)
def test_edges(task, columns, models, expected):
    results = evaluate(task, columns, models)
    assert {key: value(results, key) for key in expected} == approx(expected)
    assert all(estimate(results, key).undefined for key, number in expected.items() if number is None)
    assert "cross_check_failed" not in codes(results)


def test_a_score_gives_only_ranking_metrics_and_is_never_flipped():
    results = evaluate("binary", {"y": [1, 0], "s": [0.1, 0.9]}, {"m": {"score": "s"}})
    assert values(results) == {("m", "roc_auc", None): 0, ("m", "average_precision", None): 0.5}


def test_ties_go_to_the_class_listed_first():
    columns = {"y": ["f", "a"]} | {label: [1 / 6] * 2 for label in "abcdef"}
    results = evaluate("multiclass", columns, {"m": {"probability": "{class}"}}, classes=list("fedcba"))
    assert value(results, "recall", label="f") == 1
    assert value(results, "top_5_accuracy") == 0.5
    assert results.cross_check.agreed == results.cross_check.checked


def test_softmax_and_prediction_winning_over_scores():
    columns = {"y": ["a", "b"], "z_a": [1000, 0], "z_b": [1000 - np.log(3), 0], "z_c": [-1e4, -1e4], "p": ["b", "b"]}
    results = evaluate("multiclass", columns, {"m": {"logit": "z_{class}", "prediction": "p"}})
    assert value(results, "log_loss") == approx(-np.log(0.75 * 0.5) / 2)
    assert value(results, "accuracy") == 0.5


@pytest.mark.parametrize("n", [300, 60_000])
def test_calibration_equals_a_direct_fit(n):
    columns = binary_columns(1, n)
    x, y = 1.7 * special.logit(columns["a"]) + 0.4, columns["y"]
    results = evaluate("binary", {"y": y, "p": special.expit(x)}, PROBABILITY, **NO_INTERVALS)
    fit = optimize.root(
        lambda c: [np.mean((y - special.expit(c[0] + c[1] * x)) * z) for z in (1, x)], [0, 0.5], tol=1e-12
    )
    assert value(results, "calibration_slope") == approx(fit.x[1], abs=1e-7)
    intercept = optimize.brentq(lambda a: np.sum(y - special.expit(a + x)), -5, 5)
    assert value(results, "calibration_intercept") == approx(intercept, abs=1e-7)


@pytest.mark.parametrize(
    ("p", "reason"),
    [
        ([0.1, 0.2, 0.8, 0.9], "separated"),
        ([0.3] * 4, "constant_probability"),
        ([1, 0.6, 0.4, 0.9], "certain_and_wrong"),
    ],
)
def test_calibration_slope_says_why_it_is_undefined(p, reason):
    results = evaluate("binary", {"y": [0, 0, 1, 1], "p": p}, PROBABILITY)
    assert estimate(results, "calibration_slope").undefined == reason


def test_certainty_that_comes_true_leaves_calibration_as_it_was():
    y, p = [0, 0, 1, 1, 0], [0.2, 0.6, 0.4, 0.9, 0.3]
    plain, certain = (evaluate("binary", {"y": y + more, "p": p + more}, PROBABILITY) for more in ([], [0, 1]))
    assert value(certain, "calibration_slope") == approx(value(plain, "calibration_slope"))
    assert [note.params["count"] for note in certain.notes if note.code == "clipped"] == [2]


@pytest.mark.parametrize("off", [1, 1e-6])
def test_a_wrong_formula_fails_the_cross_check(monkeypatch, off):
    monkeypatch.setattr(regression, "error", lambda rows: rows.prediction - rows.truth + off)
    results = evaluate("regression", {"y": [1, 2, 4], "p": [2, 4, 5]}, LABEL)
    assert "cross_check_failed" in codes(results)
    assert notes.titles(View(results))[0] == "A value disagrees with scikit-learn"
    assert results.cross_check.agreed < results.cross_check.checked


def test_a_large_run_says_that_it_was_not_checked():
    rows = np.arange(checking.ROW_LIMIT + 1.0)
    assert evaluate("regression", {"y": rows, "p": rows + 1}, LABEL, **NO_INTERVALS).cross_check.skipped


def test_the_primary_metric():
    columns = {"y": [0, 1, 1], "p": [0.2, 0.9, 0.4], "label": [0, 1, 1]}
    mixed = {"a": {"probability": "p"}, "b": {"prediction": "label"}}
    assert evaluate("binary", columns, PROBABILITY).verdict.metric == "roc_auc"
    assert evaluate("binary", columns, mixed).verdict.metric == "f1"
    assert "'b' has no roc_auc" in refusal(evaluate, "binary", columns, mixed, primary="roc_auc")
    assert "target" in refusal(evaluate, "binary", columns, PROBABILITY, primary="calibration_slope")
    assert "threshold" in refusal(evaluate, "binary", columns, mixed | {"a": {"score": "p"}})
