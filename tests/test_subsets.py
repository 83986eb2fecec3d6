"""Slices, splits, folds, multilabel tasks, and gates on any of them."""

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, binary_columns, codes, estimate, evaluate, refusal, value
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

LABEL, RISK = {"m": {"prediction": "p"}}, {"a": {"probability": "a"}}


def right_on(counts):
    """Balanced labels in parts, each with this many rows right and wrong."""
    rows = [
        (at % 2, at % 2 ^ (at >= right), part) for part, (right, wrong) in counts.items() for at in range(right + wrong)
    ]
    return pd.DataFrame(rows, columns=["y", "p", "part"])


def test_bins_crossings_and_empty_values():
    columns = {"y": [0.0] * 5, "p": [1, 2, 3, 4, 5], "age": [39.9, 40, 65, None, 64], "sex": ["F", "F", "", "M", "M"]}
    slices = [{"column": "age", "bins": [40, 65]}, "sex", ["sex", {"column": "age", "bins": [40]}], "sex"]
    results = evaluate("regression", columns, LABEL, slices=slices)
    found = [(*e.slice.values(), e.n, e.value) for e in results.estimates if e.metric == "mae" and e.slice]
    assert found == [
        *(("(-inf, 40)", 1, 1), ("[40, 65)", 2, 3.5), ("[65, inf)", 1, 3), (None, 1, 4)),
        *(("F", 2, 1.5), ("M", 2, 4.5), (None, 1, 3)),
        *(("F", "(-inf, 40)", 1, 1), ("F", "[40, inf)", 1, 2), ("M", "[40, inf)", 1, 5), ("M", None, 1, 4)),
        (None, "[40, inf)", 1, 3),
    ]
    assert all(info.small for info in results.slices)


def test_a_slice_with_one_class_or_no_weight_is_undefined(tmp_path):
    columns = {"y": [1, 0, 1, 0], "a": [0.9, 0.1, 0.7, 0.2], "site": list("NNWZ"), "w": [1, 2, 1, 0]}
    results = evaluate("binary", columns, RISK, {"weight": "w"}, slices=["site"])
    assert [estimate(results, "roc_auc", slice={"site": site}).undefined for site in "NWZ"] == [
        None,
        "one_class",
        "no_weight",
    ]
    assert (results.write(tmp_path / "out") / "figures/slices-1.svg").exists()


@pytest.mark.parametrize(("other", "noted"), [("f", [["F", "f"]]), ("Ｆ", [["F", "Ｆ"]]), ("M", [])])
def test_slices_spelt_nearly_alike_stay_apart_with_a_note(other, noted):
    columns = binary_columns(0, 40) | {"sex": ["F", other] * 20}
    results = evaluate("binary", columns, RISK, slices=["sex"])
    assert [info.n for info in results.slices] == [20, 20]
    assert [sorted(note.params["values"]) for note in results.notes if note.code == "lookalike_slices"] == noted


def test_too_many_slices_are_refused():
    assert "501 distinct values" in refusal(evaluate, "binary", binary_columns(0, 501), RISK, slices=["a"])


def test_only_a_clearly_worse_slice_is_listed():
    frame = right_on(
        {"bad": (60, 40), "tiny": (0, 2), "better": (100, 0)} | {f"s{at}": (90 - at, 10 + at) for at in range(6)}
    )
    results = evaluate("binary", frame, LABEL, primary="accuracy", slices=["part"])
    [gap] = [gap for gap in results.slice_gaps if gap.flagged and gap.metric == "accuracy"]
    assert {gap.slice["part"] for gap in results.slice_gaps if gap.flagged} == {"bad"}
    assert (gap.slice, gap.other) == ({"part": "bad"}, approx(625 / 702))


def test_slices_of_chance_are_rarely_listed():
    alarms = 0
    for seed in range(20):
        columns = binary_columns(seed, 1000) | {"site": np.arange(1000) % 12}
        results = evaluate("binary", columns, {"a": {"score": "a"}}, slices=["site"], intervals={"resamples": 100})
        alarms += any(gap.flagged for gap in results.slice_gaps)
    assert alarms <= 2


@pytest.mark.parametrize(
    ("train", "test", "fires"),
    [
        ((120, 0), (30, 30), True),
        ((48, 12), (48, 12), False),
        ((9, 1), (7, 3), False),
        ((18000, 2000), (17700, 2300), False),
        ((30, 30), (120, 0), False),
    ],
    ids=["clear and large", "no gap", "unclear", "clear but small", "better on test"],
)
def test_the_overfitting_rule(train, test, fires):
    results = evaluate("binary", right_on({"train": train, "test": test}), LABEL, {"split": "part"})
    assert ("overfitting" in codes(results)) == fires
    assert (value(results, "accuracy"), results.data.n) == (test[0] / sum(test), sum(test))
    assert estimate(results, "accuracy", split="train").n == sum(train)


def test_other_split_values_are_left_out_unread():
    columns = {
        "y": [1, 0, 1, "?"],
        "p": [1, 0, 0, None],
        "part": ["fit", "Holdout", "holdout", "valid"],
        "g": list("abac"),
    }
    data = {"split": {"column": "part", "train": "fit", "test": "holdout"}, "group": "g"}
    results = evaluate("binary", columns, LABEL, data)
    assert value(results, "accuracy") == 0.5
    assert {"rows_dropped", "group_leak"} <= codes(results)
    assert "group_leak" not in codes(evaluate("binary", columns | {"g": list("abca")}, LABEL, data))
    assert "'holdout'" in refusal(evaluate, "binary", columns, LABEL, {"split": "part"})


def test_folds_are_pooled_and_described_but_not_tested():
    columns = binary_columns(0, 300) | {"k": np.arange(300) % 3}
    results = evaluate("binary", columns, RISK, {"fold": "k"}, slices=["k"])
    by_fold = [value(results, "roc_auc", slice={"k": str(fold)}) for fold in range(3)]
    [summary] = [item for item in results.folds if item.metric == "roc_auc"]
    assert (summary.mean, summary.spread) == approx((np.mean(by_fold), np.std(by_fold, ddof=1)))
    assert value(results, "roc_auc") == value(evaluate("binary", columns, RISK), "roc_auc")
    assert "pooled_folds" not in codes(results)
    assert not evaluate("binary", columns, RISK, {"fold": "k"}).slice_gaps
    shifted = columns | {"a": columns["a"] + 5 * columns["k"]}
    assert "pooled_folds" in codes(evaluate("binary", shifted, {"a": {"score": "a"}}, {"fold": "k"}))


def test_multilabel():
    columns = {
        "a": [1, 0, 1, 0],
        "b": ["no", "yes", "yes", "no"],
        "p_a": [0.9, 0.2, 0.4, 0.1],
        "p_b": [0.1, 0.4, 0.8, 0.2],
    }
    model = {"m": {"probability": "p_{class}", "threshold": {"b": 0.3}}}
    results = evaluate("multilabel", columns, model, {"truth": ["a", "b"]})
    keys = ("subset_accuracy", "hamming_loss", "f1_macro", "f1_micro")
    assert [value(results, key) for key in keys] == approx([0.75, 0.125, 5 / 6, 6 / 7])
    assert "row 1" in refusal(evaluate, "multilabel", columns | {"a": [2, 0, 1, 0]}, model, {"truth": ["a", "b"]})


GATED = right_on({"x": (90, 10), "z": (40, 60)}).assign(copy=lambda frame: frame.p, best=lambda frame: frame.y)
THREE = {name: {"prediction": column} for name, column in (("m", "p"), ("copy", "copy"), ("best", "best"))}


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({"at_least": 0.6}, False),
        ({"at_least": 0.55}, True),
        ({"at_least": 0.65, "judge": "value"}, True),
        ({"at_least": 0.5, "at_most": 0.7}, False),
        ({"at_least": 0.8, "slice": {"part": "X"}}, True),
        ({"metric": "recall", "class": 1, "at_most": 0.6, "slice": {"part": "z"}}, True),
        ({"against": "copy", "at_least": -0.05}, True),
        ({"against": "copy", "at_least": -0.001}, False),
        ({"against": "copy", "at_least": -0.5, "metric": "mcc"}, False),
        ({"against": "best", "at_least": -0.35, "judge": "value"}, True),
        ({"against": "best", "at_least": -0.35}, False),
        ({"against": "best", "at_least": -0.3, "metric": "recall", "class": 0, "slice": {"part": "x"}}, True),
    ],
)
def test_gates(gate, passed):
    gates = [{"model": "m", "metric": "accuracy"} | gate]
    [judged] = evaluate("multiclass", GATED, THREE, slices=["part"], gates=gates).gates
    assert judged.passed == passed


def test_an_undefined_value_passes_no_gate():
    gates = [{"model": "a", "metric": "roc_auc", "at_least": 0, "judge": "value"}]
    assert not evaluate("binary", {"y": [1, 1], "a": [0.9, 0.8]}, RISK, gates=gates).gates[0].passed


@pytest.mark.parametrize(
    ("gate", "rest", "word"),
    [
        ({"at_most": 1}, NO_INTERVALS, "judge: value"),
        ({"at_least": 0, "against": "best"}, {}, "harmless"),
        ({"at_most": 1, "slice": {"part": "x"}}, {}, "slices"),
        ({"at_most": 1, "metric": "roc_auc"}, {}, "no metric"),
        ({}, {}, "at_least"),
    ],
)
def test_gates_that_are_refused(gate, rest, word):
    assert word in refusal(evaluate, "regression", GATED, THREE, gates=[{"model": "m", "metric": "mae"} | gate], **rest)


def test_the_other_slices_count_by_their_weight():
    right = np.concatenate([np.arange(100) < hits for hits in (70, 60, 100)])
    columns = {"y": 1, "p": right.astype(int), "s": np.repeat(list("ABC"), 100), "w": np.repeat([1, 100, 1], 100)}
    results = evaluate("binary", columns, {"m": {"prediction": "p"}}, {"weight": "w"}, slices=["s"], primary="accuracy")
    assert (results.slice_gaps[0].other, results.slice_gaps[0].flagged) == (approx(61 / 101), False)


def test_slices_too_small_for_an_interval_still_count_among_the_others():
    errors = np.concatenate([np.linspace(0.5, 1.5, 100), np.linspace(0.1, 0.3, 100), np.full(100, 10)])
    columns = {"y": 0.0, "p": errors, "s": ["A"] * 100 + ["B"] * 100 + [f"c{at}" for at in range(100)]}
    results = evaluate("regression", columns, {"m": {"prediction": "p"}}, slices=["s"], primary="mae")
    assert (results.slice_gaps[0].other, results.slice_gaps[0].flagged) == (approx(5.1), False)


@pytest.mark.parametrize(("right", "fires"), [(50, True), (95, False)])
def test_overfitting_without_intervals_needs_a_gap_beyond_chance(right, fires):
    columns = {"y": 1, "p": [1] * (300 + right) + [0] * (100 - right), "part": ["train"] * 300 + ["test"] * 100}
    results = evaluate("binary", columns, {"m": {"prediction": "p"}}, {"split": "part"}, **NO_INTERVALS)
    assert ("overfitting" in codes(results)) == fires


def test_one_label_passes_the_cross_check():
    columns = {"l": [1, 1, 0, 0, 0], "p_l": [0.9, 0.2, 0.1, 0.1, 0.1]}
    results = evaluate("multilabel", columns, {"m": {"probability": "p_{class}"}}, {"truth": ["l"]})
    assert results.cross_check.agreed == results.cross_check.checked > 0


def test_two_slices_within_sites_get_the_paired_test_once():
    random, (site, sex, _) = np.random.default_rng(0), np.indices((12, 2, 20)).reshape(3, -1)
    errors = 20 + 3 * random.normal(size=12)[site] + 0.3 * sex + random.normal(size=480)
    columns = {"y": 0.0, "p": errors, "site": site, "sex": sex}
    results = evaluate("regression", columns, LABEL, {"group": "site"}, slices=["sex"], primary="mae")
    paired = stats.ttest_rel(*errors.reshape(12, 2, 20).mean(axis=2).T)
    first, second = results.slice_gaps[:2]
    assert (first.low, first.high) == approx(paired.confidence_interval(), rel=0.03)
    assert first.p_adjusted == second.p_adjusted == first.p_value == approx(paired.pvalue / 0.8, rel=0.15)
    assert (first.metric, first.flagged, second.flagged) == ("mae", False, True)


def losses_by_site(worse):
    """Model b errs more than a by `worse` in the first of ten sites, and alike elsewhere."""
    random = np.random.default_rng(0)
    site, errors = np.arange(1000) % 10, random.normal(size=(2, 1000))
    columns = {"y": np.zeros(1000), "a": errors[0], "b": errors[1] * np.where(site == 0, worse, 1), "site": site}
    models = {name: {"prediction": name} for name in "ab"}
    return evaluate("regression", columns, models, slices=["site"], baseline="a", intervals={"resamples": 300})


@pytest.mark.parametrize(("worse", "flagged"), [(3, ["0"]), (1 / 3, [])])
def test_a_slice_is_flagged_where_a_loss_is_higher_after_holms_adjustment(worse, flagged):
    found = losses_by_site(worse).slice_comparisons
    assert [item.slice["site"] for item in found if item.flagged] == flagged
    adjusted = multipletests([item.p_value for item in found], method="holm")[1]
    assert [item.p_adjusted for item in found] == pytest.approx(adjusted)


def test_the_gap_from_training_is_of_all_test_rows_though_there_are_slices():
    columns = {
        "y": [0.0] * 8,
        "p": [1.0, 1, 1, 1, 2, 2, 4, 4],
        "part": ["train"] * 4 + ["test"] * 4,
        "s": list("aabb") * 2,
    }
    results = evaluate(
        "regression", columns, {"m": {"prediction": "p"}}, {"split": "part"}, slices=["s"], primary="mae"
    )
    assert [(gap.value, gap.other) for gap in results.train_gaps] == [(3, 1)]
