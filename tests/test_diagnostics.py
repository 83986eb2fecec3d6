"""Notes, curves, thresholds and mistakes."""

import numpy as np
import pytest
from helpers import NO_INTERVALS, binary_columns, codes, estimate, evaluate, value
from pytest import approx
from scipy import special
from sklearn import metrics

RANDOM = np.random.default_rng(0)
GOOD, RARE = binary_columns(0, 1000), binary_columns(0, 2000, share=0.05, shifts=(2,))
TARGET, NOISE = RANDOM.normal(0, 3, 500), RANDOM.normal(size=500)
RISK, NUMBER = {"a": {"probability": "a"}}, {"a": {"prediction": "a"}}


@pytest.mark.parametrize(
    ("task", "columns", "models", "expected"),
    [
        ("binary", GOOD, RISK, set()),
        ("binary", binary_columns(1, 200), RISK, set()),
        ("binary", binary_columns(2, 60), RISK, {"small_sample"}),
        ("binary", RARE, RISK, {"imbalance"}),
        ("binary", RARE, {"a": {"probability": "a", "threshold": 0.05}}, {"imbalance"}),
        ("binary", RARE | {"a": 0 * RARE["y"]}, NUMBER, {"imbalance", "no_better_than_trivial"}),
        ("binary", GOOD | {"a": RANDOM.random(1000)}, {"a": {"score": "a"}}, {"no_better_than_trivial"}),
        ("binary", GOOD | {"a": -GOOD["a"]}, {"a": {"score": "a"}}, {"inverted_score", "no_better_than_trivial"}),
        ("binary", GOOD | {"a": special.expit(3 * special.logit(GOOD["a"]))}, RISK, {"miscalibrated"}),
        ("binary", RARE | {"a": np.minimum(0.99, 3 * RARE["a"])}, RISK, {"miscalibrated", "imbalance"}),
        ("regression", {"y": TARGET, "a": TARGET + NOISE}, NUMBER, set()),
        ("regression", {"y": TARGET, "a": np.full(500, TARGET.mean())}, NUMBER, {"no_better_than_trivial"}),
        ("regression", {"y": TARGET, "a": TARGET + 9 + NOISE}, NUMBER, {"negative_r2", "no_better_than_trivial"}),
        ("regression", {"y": 9 * TARGET, "a": 9 * TARGET + NOISE + 30 * (np.arange(500) < 2)}, NUMBER, {"outliers"}),
        ("multiclass", {"y": list("abc") * 50, "a": list("abc") * 50}, NUMBER, {"identical_to_truth"}),
        ("multiclass", {"y": list("abc") * 50, "a": list("abc") * 49 + list("cab")}, NUMBER, set()),
        (
            "multiclass",
            {"y": list("abc") * 50, "a": list("abd") * 50},
            NUMBER,
            {"undefined_as_zero", "class_not_in_truth"},
        ),
    ],
)
def test_each_note_fires_only_where_it_should(task, columns, models, expected):
    assert codes(evaluate(task, columns, models)) == expected


def test_the_trivial_predictor():
    columns = {"y": [1, 0, 0, 0], "a": [0.9, 0.1, 0.2, 0.3]}
    trivial = evaluate("binary", columns, RISK).trivial
    assert [trivial[key] for key in ("accuracy", "roc_auc", "average_precision", "brier")] == approx(
        [0.75, 0.5, 0.25, 3 / 16]
    )
    assert evaluate("regression", columns, NUMBER).trivial["mse"] == approx(3 / 16)


def test_thinned_curves_keep_their_shape():
    columns = binary_columns(0, 40_000, share=0.2)
    results = evaluate("binary", columns, RISK)
    roc, pr = results.curves
    x, y, _ = metrics.roc_curve(columns["y"], columns["a"])
    assert len(roc.x) + len(pr.x) < 2500
    assert np.abs(np.interp(x + y, np.add(roc.x, roc.y), roc.y) - y).max() < 0.003
    assert np.diff(pr.x) @ pr.y[1:] == approx(value(results, "average_precision"), abs=0.001)
    drawn = np.interp(roc.band.x, roc.x, roc.y)
    assert ((np.array(roc.band.low) - 0.003 <= drawn) & (drawn <= np.array(roc.band.high) + 0.003))[2:].all()


@pytest.mark.parametrize("kind", ["probability", "logit", "score"])
@pytest.mark.parametrize("decimals", [1, 12])
def test_operating_points_are_optimal_and_reproducible(kind, decimals):
    columns = binary_columns(4, 300)
    columns["a"] = (columns["a"] if kind == "probability" else special.logit(columns["a"])).round(decimals)
    points = {point.rule: point for point in evaluate("binary", columns, {"a": {kind: "a"}}).thresholds[0].points}
    found = {rule: {key: measure.value for key, measure in point.measures.items()} for rule, point in points.items()}
    fpr, tpr, cuts = metrics.roc_curve(columns["y"], columns["a"], drop_intermediate=False)
    assert found["youden"]["recall"] + found["youden"]["specificity"] - 1 == approx((tpr - fpr).max())
    assert found["best_f1"]["f1"] == approx(
        max(metrics.f1_score(columns["y"], columns["a"] >= cut) for cut in cuts[1:])
    )
    assert found["specificity_90"]["recall"] == approx(tpr[fpr <= 0.1].max())
    assert found["specificity_95"]["specificity"] >= 0.95
    models = {rule: {kind: "a", "threshold": point.threshold} for rule, point in points.items()}
    again = evaluate("binary", columns, models, **NO_INTERVALS)
    assert {rule: {key: value(again, key, rule) for key in row} for rule, row in found.items()} == found


def test_net_benefit_and_reliability_bins():
    results = evaluate("binary", {"y": [1, 1, 0, 0, 0], "a": [0.9, 0.15, 0.6, 0.2, 0.1]}, RISK)
    [sweep], [calibration] = results.thresholds, results.calibration
    at = sweep.thresholds.index(0.2)
    assert (sweep.net_benefit[at], sweep.net_benefit_of_all[at]) == approx(((1 - 0.25) / 5, (2 - 0.75) / 5))
    first = calibration.bins[0]
    assert (first.index, first.share, first.predicted, first.observed.value) == approx((1, 0.4, 0.125, 0.5))


def test_mistakes_and_changes(tmp_path):
    columns = {
        "id": ["pt-a", "pt-b", "pt-c", "pt-d"],
        "y": [1, 0, 1, 0],
        "a": [0.3, 0.9, 0.8, 0.1],
        "b": [0.6, 0.2, 0.4, 0.1],
    }
    models = RISK | {"b": {"probability": "b"}}
    results = evaluate("binary", columns, models, {"id": "id"}, baseline="a")
    assert [(item.row, item.size) for item in results.mistakes if item.model == "a"] == [("pt-b", 0.9), ("pt-a", 0.7)]
    assert [(item.model, item.fixed, item.broken) for item in results.changes] == [("b", 2, 1)]
    shared = evaluate("binary", columns, models, {"id": "id"}, report={"row_ids": False}).write(tmp_path / "out")
    assert not any(b"pt-b" in path.read_bytes() for path in shared.rglob("*.*"))


def test_confused_pairs_and_weighted_counts():
    columns = {"y": list("aaabbc"), "a": list("bbacbc"), "w": [1, 2, 3, 4, 5, 0]}
    results = evaluate("multiclass", columns, NUMBER, {"weight": "w"})
    assert [(pair.truth, pair.prediction, pair.count) for pair in results.confused_pairs] == [
        ("a", "b", 2),
        ("b", "c", 1),
    ]
    assert results.confusions[0].counts == [[1, 2, 0], [0, 1, 1], [0, 0, 1]]
    assert results.confusions[0].weighted_counts == [[3, 3, 0], [0, 5, 4], [0, 0, 0]]
    assert estimate(results, "accuracy").n == 6


def test_a_large_set_becomes_a_density_that_holds_every_row():
    y = RANDOM.normal(size=5000)
    [found] = evaluate("regression", {"y": y, "a": y / 2}, NUMBER, **NO_INTERVALS).residuals
    assert (found.fit.x, np.sum(found.fit.counts), np.sum(found.residual.counts)) == (None, 5000, 5000)


@pytest.mark.parametrize(
    ("kind", "column", "f1"), [("logit", [-5, 40, 50, 60], 0.8), ("probability", [0.6, 0.7, 0, 0.5], 0.4)]
)
def test_best_f1_is_the_best_that_a_config_can_reach(kind, column, f1):
    [found] = evaluate("binary", {"y": [0, 0, 1, 1], "p": column}, {"m": {kind: "p"}}).thresholds
    assert [point.measures["f1"].value for point in found.points if point.rule == "best_f1"] == [approx(f1)]


def test_certain_and_always_wrong_is_miscalibrated():
    assert "miscalibrated" in codes(
        evaluate("binary", {"y": [0, 1] * 100, "p": [1, 0] * 100}, {"m": {"probability": "p"}})
    )
