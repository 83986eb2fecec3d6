"""Rows on which a model gave no answer."""

import numpy as np
import pandas as pd
import pytest
from helpers import estimate, evaluate, evaluate_files, refusal, value
from sklearn import metrics

import evalreport

ANSWERS = {
    "y": ["a", "b", "c", "a", "b", "c"],
    "shy": ["a", "b", None, "a", None, None],
    "bold": ["a", "b", "c", "a", "b", "a"],
}


def models(**shy):
    return {"shy": {"prediction": "shy", **shy}, "bold": {"prediction": "bold"}}


def test_no_answer_is_a_mistake_in_a_column_of_its_own():
    results = evaluate("multiclass", ANSWERS, models(missing="wrong"))
    given = [answer or "none" for answer in ANSWERS["shy"]]
    assert [value(results, "accuracy", name) for name in ("shy", "bold")] == pytest.approx([3 / 6, 5 / 6])
    assert value(results, "f1_macro") == pytest.approx(
        metrics.f1_score(ANSWERS["y"], given, labels=list("abc"), average="macro")
    )
    assert [value(results, "answered", name) for name in ("shy", "bold")] == [0.5, 1]
    assert "answered" in results.settings.headline
    assert [row[-1] for row in results.confusions[0].counts[:3]] == [0, 1, 2]


def test_in_a_binary_task_no_answer_is_the_other_class():
    columns = {"y": [1, 1, 0, 0, 1], "p": [1, None, None, 0, 1]}
    results = evaluate("binary", columns, {"m": {"prediction": "p", "missing": "wrong"}})
    assert results.confusions[0].counts == [[1, 1], [1, 2]]


def test_dropping_says_how_many_for_whom_and_how_they_differ():
    columns = {"y": [1, 1, 1, 0, 0, 0, 0, 1], "a": [None, None, 0.9, 0.1, 0.2, 0.3, 0.4, 0.8], "b": np.arange(8) / 10}
    results = evaluate("binary", columns, {name: {"probability": name} for name in "ab"}, {"missing": "drop"})
    said = {note.variant: note.params for note in results.notes if note.code == "rows_dropped"}
    assert (said[None]["count"], said["models"]["models"]) == (2, ["a (2)"])
    assert (said["share"]["dropped"], said["share"]["kept"]) == pytest.approx((1, 2 / 6))
    assert (value(results, "answered", "a"), estimate(results, "roc_auc", "b").n) == (0.75, 6)


def test_a_models_own_rule_wins():
    results = evaluate("multiclass", ANSWERS, models(missing="wrong"), {"missing": "drop"})
    assert (results.data.n, value(results, "accuracy")) == (6, 0.5)
    assert "`missing`" in refusal(evaluate, "multiclass", ANSWERS, models())


def test_a_number_stands_in_for_an_empty_cell_a_marked_one_and_a_lacking_row(tmp_path):
    config = """
task: scores
score: {name: mark, best: higher}
data: {id: id, na_values: [-1, N/A]}
models:
  whole: {path: whole.csv, score: mark}
  holey: {path: holey.csv, score: mark, missing: 0.5}
"""
    files = {"whole.csv": "id,mark\n1,5\n2,4\n3,3\n4,2\n5,1\n", "holey.csv": "id,mark\n5,4\n2,-1.0\n3,N/A\n1,\n"}
    results = evaluate_files(tmp_path, config, files)
    assert [value(results, "mean", name) for name in ("whole", "holey")] == pytest.approx([3, 6 / 5])
    assert value(results, "answered", "holey") == pytest.approx(0.2)


def test_a_probability_cannot_be_simply_wrong():
    columns = {"y": [1, 0, 1], "p": [0.9, None, 0.4]}
    assert "missing" in refusal(evaluate, "binary", columns, {"m": {"probability": "p", "missing": "wrong"}})
    assert "range" in refusal(evaluate, "binary", columns, {"m": {"probability": "p", "missing": 2}})


def test_a_stand_in_for_a_mark_does_not_make_a_model_fast():
    frame = pd.DataFrame({"right": [1, 1, None, None], "judge": [1, 1, None, None], "latency": [2, 2, None, None]})
    scores = {"right": {"best": "higher"}, "judge": {"best": "higher"}, "latency": {"best": "lower"}}
    config = {"task": "scores", "scores": scores, "models": {"m": {"missing": 0}}}
    assert "scores.latency.missing" in refusal(evalreport.evaluate, config, frame)
    scores["latency"]["missing"] = 30
    assert [value(evalreport.evaluate(config, frame), key) for key in scores] == [0.5, 0.5, 16]


def test_a_marked_value_is_empty_however_it_is_stored(tmp_path):
    config = "task: regression\nmodels: {m: {prediction: p}}\ndata: {truth: y, na_values: [-99.9], missing: drop, %s}"
    single = pd.DataFrame({"y": [1.0, 2, 3], "p": np.float32([2, -99.9, 3])}).to_parquet()
    files = {"p.parquet": single, "p.csv": "t;y;p\n5;1;2\n6;2;-99,90\n7;3;3,0\n", "h.csv": "t,y\n1,0\n2,2\n3,-99.9\n"}
    assert value(evaluate_files(tmp_path, config % "path: p.parquet", files), "mae") == 0.5
    found = evaluate_files(tmp_path, config % "path: p.csv, time: t, history: h.csv", files)
    assert (value(found, "mae"), value(found, "mase")) == (0.5, 0.25)


def test_a_stand_in_that_is_no_probability_is_blamed_on_its_key():
    columns, models = {"y": [0, 1, 0, 1], "p": [0.1, None, 0.2, 0.9]}, {"m": {"probability": "p", "missing": 2}}
    assert "`missing` of 2 is out of range" in refusal(evaluate, "binary", columns, models)
