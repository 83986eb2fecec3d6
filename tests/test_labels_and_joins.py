"""Which labels are the same, which column is whose, and which rows belong together."""

import numpy as np
import pytest
from helpers import codes, estimate, evaluate, evaluate_files, refusal, value
from pytest import approx

LABEL = {"m": {"prediction": "p"}}
JOINED = "task: binary\ndata: {path: p.csv, truth: y, id: id}\nmodels: {m: {path: m.csv, prediction: p}}\n"


@pytest.mark.parametrize(
    ("truth", "predicted", "classes", "accuracy"),
    [
        (["1", "0", "2"], ["1.0", "False", "2.00"], None, 1),
        ([True, False], [1.0, 0.0], None, 1),
        ([1, 20], ["1.000000000000000000e+00", "2.000000000000000000e+01"], None, 1),
        (["None", "NA", "null"], ["None", "null", "null"], None, 2 / 3),
        (["007", "07", "7"], ["007", "007", "7"], None, 2 / 3),
        (["1.1", "1.10"], ["1.1", "1.1"], None, 0.5),
        (["ゴミ", "缶"], ["コ\u3099ミ", " 缶\u3000"], None, 1),
        (["cat", "A1"], ["CAT", "Ａ１"], None, 1),
        (["cat", "Cat", "dog"], ["CAT", "cat", "dog"], ["Cat", "dog"], 1),
        (["a", "A", "b"], ["a", "a", "b"], ["a", "A", "b"], 2 / 3),
    ],
)
def test_when_two_labels_are_the_same(truth, predicted, classes, accuracy):
    results = evaluate("multiclass", {"y": truth, "p": predicted}, LABEL, classes=classes)
    assert (value(results, "accuracy"), results.data.n) == (approx(accuracy), len(truth))


@pytest.mark.parametrize(
    ("task", "columns", "rest", "words"),
    [
        ("multiclass", {"y": ["cat", "Cat"], "p": ["cat"] * 2}, {}, ["'cat'", "'Cat'", "classes"]),
        ("multiclass", {"y": ["a", "b"], "p": ["a", "x"]}, {"classes": ["a", "b"]}, ["row 2", "'x'"]),
        ("multiclass", {"y": ["a", "b"], "p": [0, 1]}, {}, ["none in common"]),
        ("multiclass", {"y": np.arange(6000) / 7, "p": np.arange(6000) / 7}, {}, ["5,000", "regression"]),
        ("multiclass", {"y": np.arange(99) / 7, "p": np.arange(99) / 7}, {}, ["regression"]),
        ("multiclass", {"y": ["low", "high"], "p": ["low"] * 2}, {"ordered": True}, ["classes"]),
        ("binary", {"y": ["fraud", "legit"], "p": ["fraud"] * 2}, {}, ["positive", "fraud", "legit"]),
        ("binary", {"y": [1, 2], "p": [1, 2]}, {}, ["positive"]),
        ("binary", {"y": ["fraud", "ok"], "p": ["ok"] * 2}, {"positive": "fruad"}, ["Did you mean 'fraud'"]),
        ("binary", {"y": ["0", "1", "0", "1", "NA"], "p": [0] * 5}, {}, ["row 5", "'NA'"]),
        ("binary", {"y": [0, 1], "p": [0.2, 0.9]}, {}, ["'0.2'", "probability"]),
    ],
)
def test_ambiguous_labels_are_refused(task, columns, rest, words):
    message = refusal(evaluate, task, columns, LABEL, **rest)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("pair", ["0 1", "-1 1", "FALSE TRUE", "F T", "No Yes", "negative positive", "陰性 陽性"])
def test_usual_positive_classes(pair):
    results = evaluate("binary", {"y": pair.split()[::-1], "p": [0.9, 0.1]}, {"m": {"probability": "p"}})
    assert (results.data.positive, value(results, "roc_auc")) == (pair.split()[1], 1)


def test_config_labels_keep_their_spelling_and_order(tmp_path):
    config = (
        "task: binary\npositive: no\nclasses: [no, null]\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}"
    )
    results = evaluate_files(tmp_path, config, {"p.csv": "y,p\nno,0.9\nnull,0.2\nnull,0.6\n"})
    assert (results.confusions[0].classes, results.confusions[0].counts) == (["no", "null"], [[1, 0], [1, 1]])


def test_class_columns_go_by_name():
    columns = {"y": ["a", "b"], "p_value": [0.9, 0.8], "p_c": [0.7, 0.1], "P_B": [0.1, 0.8], "p_a": [0.2, 0.1]}
    for named in ("p_{class}", {"b": "P_B", "c": "p_c", "a": "p_a"}):
        results = evaluate("multiclass", columns, {"m": {"probability": named}})
        assert (results.data.classes, value(results, "accuracy")) == (["a", "b", "c"], 0.5)
        assert value(results, "log_loss") == approx(-np.log(0.2 * 0.8) / 2)
    assert "sum to 0.3" in refusal(
        evaluate, "multiclass", columns, {"m": {"probability": "p_{class}"}}, classes=["a", "b"]
    )
    assert "'q_a'" in refusal(evaluate, "multiclass", columns, {"m": {"probability": "q_{class}"}})


def test_one_pattern_does_not_capture_another_models_columns():
    columns = {"y": ["a", "b"], "z_a": [1, 0], "z_b": [0, 1], "z_new_a": [0, 5], "z_new_b": [5, 0]}
    results = evaluate("multiclass", columns, {"old": {"logit": "z_{class}"}, "new": {"logit": "z_new_{class}"}})
    assert (value(results, "accuracy", "old"), value(results, "accuracy", "new")) == (1, 0)


def test_a_confidence_is_of_the_predicted_label():
    columns = {"y": [1, 0, 0, 1], "label": [1, 0, 0, 0], "c": [0.9, 0.95, 0.6, 0.7]}
    results = evaluate("binary", columns, {"m": {"prediction": "label", "confidence": "c"}})
    assert value(results, "roc_auc") == 0.75
    assert value(results, "brier") == approx((0.01 + 0.0025 + 0.16 + 0.49) / 4)


def test_ids_join_as_text_in_any_order(tmp_path):
    files = {
        "p.csv": "id,y\n1234567890123456789,1\n1234567890123456788,0\n007,1\n7,0\n,\n",
        "m.csv": "id,p\n7,0\n007,1\n1234567890123456788,0\n1234567890123456789,1\n",
    }
    results = evaluate_files(tmp_path, JOINED, files)
    assert (value(results, "accuracy"), results.data.n) == (1, 4)
    assert "paired_by_position" not in codes(results)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,p\nk1,1\n", ["1 missing ('k2')"]),
        ("id,p\nk1,1\nk2,0\nk9,0\n", ["1 extra ('k9')"]),
        ("id,p\nk1,1\nk2,0\nk2,1\n", ["line 4", "'k2' is repeated"]),
        ("id,p,y\nk2,0,1\nk1,1,1\n", ["line 2", "p.csv, line 3", "truth"]),
        ("id,p\nk2,x\nk1,1\n", ["line 2", "'x'"]),
        ("p\n1\n0\n", ["no column 'id'"]),
    ],
)
def test_files_that_do_not_line_up(tmp_path, text, words):
    message = refusal(evaluate_files, tmp_path, JOINED, {"p.csv": "id,y\nk1,1\nk2,0\n", "m.csv": text})
    assert all(word in message for word in ["m.csv", *words]), message


def test_pairing_by_position(tmp_path):
    config = JOINED.replace(", id: id", "").replace("prediction: p", "prediction: y")
    results = evaluate_files(tmp_path, config, {"p.csv": "y\n1\n0\n", "m.csv": "y\n1\n1\n"})
    assert value(results, "accuracy") == 0.5
    assert "paired_by_position" in codes(results)
    assert "3 rows" in refusal(evaluate_files, tmp_path, config, {"m.csv": "y\n1\n1\n0\n"})


def test_a_shuffled_truth_is_seen_at_any_offset(tmp_path):
    config = JOINED.replace(", id: id", "").replace("binary", "regression")
    files = {"p.csv": "y\n1000000001\n1000000002\n", "m.csv": "y,p\n1000000002,1\n1000000001,1\n"}
    assert "2 rows disagree" in refusal(evaluate_files, tmp_path, config, files)


def test_a_row_is_dropped_for_all_models_alike():
    columns = {"y": [1, 0, 0, 1, None], "a": [1, 0, 0, 1, 1], "b": [0.9, np.nan, 0.8, 0.7, 0.5]}
    results = evaluate("binary", columns, {"a": {"prediction": "a"}, "b": {"probability": "b"}}, {"missing": "drop"})
    assert [(estimate(results, "accuracy", m).n, value(results, "accuracy", m)) for m in "ab"] == [(3, 1), (3, 2 / 3)]
    [note] = [note for note in results.notes if (note.code, note.variant) == ("rows_dropped", None)]
    assert note.params == {"count": 2, "total": 5, "columns": ["y (1)", "b (1)"]}
    assert [mistake.row for mistake in results.mistakes] == ["3"]


@pytest.mark.parametrize(("weights", "word"), [([1, -1], "negative"), ([0, 0], "weight of 0")])
def test_bad_weights(weights, word):
    assert word in refusal(evaluate, "binary", {"y": [0, 1], "p": [0, 1], "w": weights}, LABEL, {"weight": "w"})


@pytest.mark.parametrize("columns", ["l{class}", {0: "l0", 1: "l1"}])
def test_two_logits_of_a_binary_model_count_by_their_difference(columns):
    results = evaluate(
        "binary", {"y": [1, 0, 1, 0], "l0": [-3, 5, 0, 1], "l1": [-1, 2, 1, -2]}, {"m": {"logit": columns}}
    )
    assert (value(results, "accuracy"), value(results, "roc_auc")) == (1, 1)
    assert value(results, "log_loss") == pytest.approx(np.log1p(np.exp([-2, -3, -1, -3])).mean())


def test_a_probability_given_as_a_confidence_is_refused():
    columns = {"y": [1, 0, 0, 1], "p": [1, 0, 0, 1], "c": [0.9, 0.1, 0.2, 0.7]}
    assert "`probability`" in refusal(evaluate, "binary", columns, {"m": {"prediction": "p", "confidence": "c"}})


def test_a_summary_column_is_no_class():
    columns = {"y": ["a", "b"], "s_a": [2, 1], "s_b": [1, 2], "s_total": [3, 3]}
    assert value(evaluate("multiclass", columns, {"m": {"score": "s_{class}"}}), "accuracy") == 1


def test_more_spellings_of_a_number():
    columns = {"y": ["+1", "0E-10", "2.", "cat\u200b"], "p": ["1", "0", "2", "cat"]}
    assert value(evaluate("multiclass", columns, {"m": {"prediction": "p"}}), "accuracy") == 1


def test_models_may_share_a_column(tmp_path):
    config = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {a: {prediction: p}, b: {prediction: P}}"
    assert value(evaluate_files(tmp_path, config, {"p.csv": "y,p\n1,1\n0,1\n"}), "accuracy", "b") == 0.5


def test_classes_kept_apart_must_agree_between_files(tmp_path):
    config = (
        "task: multiclass\nclasses: [a, A]\ndata: {path: t.csv, truth: y}\nmodels: {m: {path: m.csv, prediction: p}}"
    )
    files = {"t.csv": "y\na\nA\n", "m.csv": "y,p\nA,A\na,a\n"}
    assert "2 rows disagree" in refusal(evaluate_files, tmp_path, config, files)
