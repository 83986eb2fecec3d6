"""Outputs that mean something else than a hand-written config says: another cut, scale, direction or spelling."""

import numpy as np
import pytest
from helpers import evaluate, evaluate_files, refusal, value
from pytest import approx
from test_init_layouts import csv
from test_one_load_path import ROWS, both_refusals, config, small_batches

import evalreport

__all__ = ["small_batches"]  # a fixture

RANDOM = np.random.default_rng(3)
CLASSES = RANDOM.integers(0, 2, ROWS)
LOGITS = 2 * CLASSES - 1.5 + RANDOM.normal(size=ROWS)
CHANCE = 1 / (1 + np.exp(-LOGITS))
PRICES = np.exp(RANDOM.normal(12, 0.5, ROWS))
ESTIMATES = PRICES * np.exp(RANDOM.normal(0, 0.2, ROWS))
DEGREES = RANDOM.uniform(-15, 35, ROWS).round(1)
DAYS = RANDOM.permutation(np.arange(30, 3000, 50))


def beside_labels(folder, labels, **model):
    return config(folder, csv(y=CLASSES, p=CHANCE, z=LOGITS, y_pred=labels), task="binary") | {"models": {"m": model}}


@pytest.mark.parametrize("output", [{"probability": "p"}, {"logit": "z"}])
def test_a_decision_at_another_threshold_is_not_ignored(tmp_path, output):
    labels = (CHANCE > 0.3).astype(int)
    assert "'y_pred': these labels cut the probability of 'm' near 0.3" in both_refusals(
        beside_labels(tmp_path, labels, **output)
    )
    for way_out, decided in (({"prediction": "y_pred"}, labels), ({"threshold": 0.5}, CHANCE > 0.5)):
        results = evalreport.evaluate(beside_labels(tmp_path, labels, **output, **way_out))
        assert value(results, "accuracy") == approx(np.mean(decided == CLASSES))


@pytest.mark.parametrize("labels", [CHANCE > 0.5, CLASSES, LOGITS + RANDOM.normal(size=ROWS) > -1])
def test_labels_that_show_no_other_threshold(tmp_path, labels):
    results = evalreport.evaluate(beside_labels(tmp_path, labels.astype(int), probability="p"))
    assert value(results, "accuracy") == approx(np.mean((CHANCE > 0.5) == CLASSES))


@pytest.mark.parametrize("log", [np.log, np.log1p, np.log10])
def test_a_logarithm_on_one_side(tmp_path, log):
    assert "this seems to be the logarithm of the truth" in both_refusals(
        config(tmp_path, csv(y=PRICES, p=log(ESTIMATES)))
    )
    assert "the truth seems to be the logarithm of this" in both_refusals(
        config(tmp_path, csv(y=log(PRICES), p=ESTIMATES))
    )


@pytest.mark.parametrize("factor", [0, 0.001, 0.3, 5])
def test_a_bad_model_is_no_logarithm(tmp_path, factor):
    results = evalreport.evaluate(config(tmp_path, csv(y=PRICES, p=factor * ESTIMATES)))
    assert value(results, "mae") == approx(np.abs(PRICES - factor * ESTIMATES).mean())


def test_a_code_that_lies_further_out_than_the_values_lie_apart(tmp_path):
    measured = np.where(np.arange(ROWS) == 400, -99, DEGREES)
    assert "line 402, column 'y': -99 lies outside" in both_refusals(config(tmp_path, csv(y=measured, p=DEGREES + 0.3)))


def test_a_price_of_999_that_the_model_foresaw(tmp_path):
    prices = RANDOM.choice([99, 199, 299, 999], ROWS)
    assert value(evalreport.evaluate(config(tmp_path, csv(y=prices, p=prices - 7.5))), "mae") == approx(7.5)


def survival(days, column, scores):
    columns = {"days": days, "event": np.arange(len(days)) % 3 > 0, column: scores}
    return evaluate("survival", columns, {"m": {"score": column}}, {"truth": {"time": "days", "event": "event"}})


def test_a_code_among_the_times_to_an_event():
    assert "9999 lies outside" in refusal(survival, np.append(DAYS[1:], 9999), "risk", -DAYS)


@pytest.mark.parametrize("column", ["pred_time", "median_survival", "expected_days", "pred"])
def test_a_predicted_time_is_no_risk(column):
    assert "this rises with the time" in refusal(survival, DAYS, column, DAYS * 1.1)
    assert value(survival(DAYS, column, -DAYS), "c_index") == 1


def test_a_class_under_a_longer_name():
    columns = {"y": ["NEG", "neutral", "positive"] * 2, "p": ["negative", "neutral", "positive"] * 2}
    assert "writes 'negative' as 'NEG'" in refusal(evaluate, "multiclass", columns, {"m": {"prediction": "p"}})
    columns["p"][0] = "NEG"  # then the model tells the two apart
    assert value(evaluate("multiclass", columns, {"m": {"prediction": "p"}}), "accuracy") == approx(5 / 6)


def test_a_type_of_span_under_a_longer_name():
    columns = {"y": [["B-PER", "O", "B-LOC"]] * 3, "p": [["B-PERSON", "O", "B-LOC"]] * 3}
    assert "writes 'PERSON' as 'PER'" in refusal(evaluate, "spans", columns, {"m": {"prediction": "p"}})
    listed = evaluate("spans", columns, {"m": {"prediction": "p"}}, classes=["PER", "PERSON", "LOC"])
    assert value(listed, "f1_micro") == approx(0.5)


def test_codes_that_differ_in_a_last_zero(tmp_path):
    own = "task: multiclass\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: p}}\n"
    rows = "y,p\n250.0,250.00\n250.00,250.0\n401.9,401.9\n428.1,428.1\n"
    said = refusal(evaluate_files, tmp_path, own, {"p.csv": rows})
    assert "line 3, column 'y': '250.0' and '250.00' may be one number or two codes" in said
    assert value(evaluate_files(tmp_path, own, {"p.csv": "y,p\n1.0,1\n1,1.0\n2,2\n3,3\n"}), "accuracy") == 1


def test_a_rank_of_zero_for_no_rank_leaves_the_grades_of_zero():
    columns = {"q": [1, 1, 1, 2, 2, 2], "d": [0, 1, 2] * 2, "y": [1, 0, 0, 0, 0, 0], "rank": [1, 2, 0, 1, 0, 0]}
    data = {"query": "q", "item": "d", "na_values": [0]}
    assert value(evaluate("ranking", columns, {"m": {"rank": "rank"}}, data), "mrr") == approx(0.5)


def test_a_shuffled_index_in_a_few_rows(tmp_path):
    own = "task: regression\ndata: {path: t.csv, truth: y}\nmodels: {m: {path: m.csv, prediction: p}}\n"
    files = {"t.csv": ",y\n2,30\n0,10\n3,40\n1,20\n", "m.csv": ",p\n0,11\n1,21\n2,31\n3,41\n"}
    assert "in another order" in refusal(evaluate_files, tmp_path, own, files)


def test_labels_that_are_another_models_at_a_half(tmp_path):
    own = beside_labels(tmp_path, (CHANCE > 0.5).astype(int), probability="p")
    (tmp_path / "p.csv").write_text(csv(y=CLASSES, p=CHANCE, q=CHANCE**2, y_pred=1 * (CHANCE > 0.5)))
    own["models"]["other"] = {"probability": "q"}
    assert value(evalreport.evaluate(own), "accuracy", "other") == approx(np.mean((CHANCE**2 > 0.5) == CLASSES))


def test_a_time_of_999_in_a_long_tail():
    days = np.append(DAYS[1:] // 7, 999)
    assert value(survival(days, "risk", -days), "c_index") == 1
