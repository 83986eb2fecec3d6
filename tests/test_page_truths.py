"""What the page says in words is true of the run."""

import numpy as np
import pytest
from helpers import NO_INTERVALS, binary_columns, codes, evaluate

pytestmark = pytest.mark.usefixtures("undrawn")
RISK = {"a": {"probability": "a"}}


def markdown(results, folder):
    return (results.write(folder / "out", force=True) / "report.md").read_text("utf-8")


def test_a_tie_never_stands_beside_a_small_adjusted_p():
    for seed in range(12):
        columns = binary_columns(seed, 150, shifts=(1.5, 1.2, 1.0, 0.9))
        results = evaluate("binary", columns, {name: {"score": name} for name in "abcd"}, intervals={"resamples": 50})
        for standing in results.standings:
            for found in results.comparisons:
                pair = {found.model, found.against}
                if found.metric == standing.metric and standing.best in pair:
                    assert (found.p_adjusted >= 0.05) == bool(pair & set(standing.tied_with))


def test_no_value_is_best_when_all_are_zero(tmp_path):
    columns = {"y": [0, 1] * 20, "a": [0] * 40, "b": [0] * 40}
    page = markdown(evaluate("binary", columns, {name: {"prediction": name} for name in "ab"}), tmp_path)
    assert [line for line in page.splitlines() if line.startswith("|") and {"☆", "★"} & set(line)] == []


def test_nothing_speaks_of_intervals_that_are_off(tmp_path):
    columns = binary_columns(0, 200, shifts=(1, 2)) | {"site": ["x", "y"] * 100}
    results = evaluate(
        "binary", columns, {name: {"probability": name} for name in "ab"}, slices=["site"], **NO_INTERVALS
    )
    said = [line for line in markdown(results, tmp_path).splitlines() if "interval" in line.lower()]
    assert [line for line in said if "No intervals or tests were computed" not in line] == []


def test_worst_rows_say_when_many_more_tie(tmp_path):
    columns = {"y": np.arange(100.0), "a": np.arange(100.0) + (np.arange(100) < 60)}
    assert "50 more" in markdown(evaluate("regression", columns, {"a": {"prediction": "a"}}), tmp_path)


def test_a_useful_score_with_useless_labels_is_told_of_its_threshold():
    found = codes(evaluate("binary", binary_columns(0, 2000, share=0.05, shifts=(0.9,)), RISK))
    assert found & {"poor_threshold", "no_better_than_trivial"} == {"poor_threshold"}


def test_overfitting_needs_no_interval():
    y, noise = np.random.default_rng(0).normal(size=(2, 400))
    columns = {"y": y, "a": y + noise * np.tile([0.01, 1], 200), "part": ["train", "test"] * 200}
    results = evaluate("regression", columns, {"a": {"prediction": "a"}}, {"split": "part"}, primary="max_error")
    assert "overfitting" in codes(results)


def test_methods_speak_of_clusters_only_where_there_are_some(tmp_path):
    columns = binary_columns(0, 120) | {"site": np.arange(120) % 12}
    for data in ({}, {"group": "site"}):
        page = markdown(evaluate("binary", columns, RISK, data, intervals={"resamples": 50}), tmp_path)
        assert ("by the clusters' skew" in page) == bool(data)


def test_a_failed_gate_says_why(tmp_path):
    columns = {"y": [1] * 50 + [0] * 50, "a": [1] * 46 + [0] * 54}
    gates = [{"model": "a", "metric": "recall", "at_least": 0.9}]
    page = markdown(evaluate("binary", columns, {"a": {"prediction": "a"}}, gates=gates), tmp_path)
    assert "value passes, but its interval reaches 0.81" in page
