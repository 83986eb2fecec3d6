"""Cells that were never filled in, and rows that nothing in the config accounts for. A stream finds the same."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, value
from pytest import approx
from sklearn.metrics import roc_auc_score
from test_init_columns import parsed
from test_init_layouts import csv, init, run
from test_one_load_path import FRAME, MAE, ROWS, both, both_refusals, config, small_batches

import evalreport

__all__ = ["init", "run", "small_batches"]  # fixtures

RANDOM = np.random.default_rng(1)
NUMBERED = FRAME.assign(id=range(ROWS))
CLASSES = RANDOM.integers(0, 2, ROWS)
CHANCE = 1 / (1 + np.exp(1.5 - 3 * CLASSES + RANDOM.normal(size=ROWS)))
IS_LAST_FOLD = RANDOM.random(ROWS) < 0.2
SHOPS = FRAME.assign(shop=np.repeat(list("ABC"), 200), day=np.tile(range(200), 3))[["day", "shop", "y", "p"]]


def text(frame):
    return frame.to_csv(index=False)


def of_probabilities(folder, chances, **data):
    own = config(folder, csv(y=CLASSES, p=chances), task="binary", **data)
    return own | {"models": {"m": {"probability": "p"}}}


def test_a_fold_that_was_never_predicted(tmp_path):
    chances = np.where(IS_LAST_FOLD, 0, CHANCE)
    said = both_refusals(of_probabilities(tmp_path, chances))
    assert f"line {IS_LAST_FOLD.argmax() + 2}, column 'p': {IS_LAST_FOLD.sum()} predictions are exactly 0" in said
    kept = evalreport.evaluate(of_probabilities(tmp_path, chances, na_values=[]))
    assert value(kept, "roc_auc") == approx(roc_auc_score(CLASSES, chances))
    assert "exactly 0" in both_refusals(config(tmp_path, text(FRAME.assign(p=FRAME.p.mask(IS_LAST_FOLD, 0)))))


@pytest.mark.parametrize("chances", [np.where(CHANCE < 0.2, 0, CHANCE), RANDOM.integers(0, 6, ROWS) / 5])
def test_zeros_that_a_model_means(tmp_path, chances):
    assert value(evalreport.evaluate(of_probabilities(tmp_path, chances)), "roc_auc") == approx(
        roc_auc_score(CLASSES, chances)
    )


def test_actuals_that_are_yet_to_come(tmp_path):
    ahead = text(FRAME.assign(y=FRAME.y.mask(FRAME.index >= 590, 0)))
    assert "line 592, column 'y': the truth is 0 from here to the end (10 rows)" in both_refusals(
        config(tmp_path, ahead)
    )
    for results in both(config(tmp_path, ahead, na_values=[0], missing="drop")):
        assert value(results, "mae") == approx((FRAME.y - FRAME.p)[:590].abs().mean())
    by_shop = text(SHOPS.assign(y=SHOPS.y.mask(SHOPS.day >= 198, 0)))
    assert "line 200, column 'y'" in both_refusals(config(tmp_path, by_shop, time="day", series="shop"))


@pytest.mark.parametrize(("closed", "foreseen"), [(FRAME.index % 7 > 3, False), (FRAME.index >= 590, True)])
def test_true_zeros(tmp_path, closed, foreseen):
    frame = FRAME.assign(y=FRAME.y.mask(closed, 0), p=FRAME.p.mask(closed & foreseen, 0.5))
    for results in both(config(tmp_path, text(frame))):
        assert value(results, "mae") == approx((frame.y - frame.p).abs().mean())


@pytest.mark.parametrize("name", ["total", "Japan"])
def test_a_total_in_a_column_that_the_config_ignores(tmp_path, name):
    total = SHOPS.groupby("day", as_index=False)[["y", "p"]].sum().assign(shop=name)
    content = text(pd.concat([SHOPS, total]))
    assert f"line 602, column 'shop': the series '{name}' is the sum" in both_refusals(config(tmp_path, content))
    assert value(evalreport.evaluate(config(tmp_path, content, where={"shop": list("ABC")})), "mae") == approx(MAE)


@pytest.mark.parametrize(("column", "mark"), [("kind", "train"), ("is_train", "1"), ("学習データ", "○")])
def test_only_the_training_rows_are_marked(tmp_path, init, run, column, mark):
    content = text(FRAME.assign(**{column: np.where(FRAME.index < 400, mark, "")}))
    assert f"line 2, column '{column}': this seems to mark the training" in both_refusals(config(tmp_path, content))
    assert value(run(init({"p.csv": content})), "mae") == approx((FRAME.y - FRAME.p)[400:].abs().mean())


def test_only_the_test_rows_are_marked(tmp_path, init):
    content = text(FRAME.assign(holdout=np.where(FRAME.index < 400, "", "x")))
    assert "`where: {holdout: x}`" in both_refusals(config(tmp_path, content))
    assert parsed(init({"p.csv": content}))["data"]["where"] == {"holdout": "FILL THIS IN"}


@pytest.mark.parametrize("data", [{}, {"id": "id"}])
def test_a_file_appended_to_itself_and_numbered_anew(tmp_path, data):
    content = text(pd.concat([NUMBERED, NUMBERED.assign(id=NUMBERED.id + ROWS)]))
    assert "line 602: from here on, the file repeats" in both_refusals(config(tmp_path, content, **data))


def two_files(folder, truth, predictions):
    truth.to_csv(folder / "t.csv", index=not isinstance(truth.index, pd.RangeIndex))
    predictions.to_csv(folder / "m.csv", index=not isinstance(predictions.index, pd.RangeIndex))
    models = {"m": {"path": str(folder / "m.csv"), "prediction": "p"}}
    return {"task": "regression", "data": {"path": str(folder / "t.csv"), "truth": "y"}, "models": models}


def test_an_index_in_one_file_alone(tmp_path):
    shuffled = FRAME.sample(frac=1, random_state=0)
    for truth, predictions, name in ((FRAME, shuffled, "m.csv"), (shuffled, FRAME, "t.csv")):
        said = refusal(evalreport.evaluate, two_files(tmp_path, truth[["y"]], predictions[["p"]]))
        assert f"{name}, line 2" in said
        assert "sorted by this column" in said
    in_step = two_files(tmp_path, shuffled[["y"]], shuffled[["p"]].reset_index(drop=True))
    assert value(evalreport.evaluate(in_step), "mae") == approx(MAE)


def test_files_of_two_different_splits(tmp_path):
    first, second = (FRAME.sample(200, random_state=seed) for seed in (0, 1))
    assert "different rows" in refusal(evalreport.evaluate, two_files(tmp_path, first[["y"]], second[["p"]]))
    counted = first[["p"]].set_axis(pd.Index(list(range(200))))
    results = evalreport.evaluate(two_files(tmp_path, first[["y"]], counted))
    assert value(results, "mae") == approx((first.y - first.p).abs().mean())


@pytest.mark.parametrize("mark", ["-", "?", "—"])
def test_a_dash_among_labels(tmp_path, mark):
    content = csv(y=["cat", "dog", "bird", mark, "dog"], p=["cat", "dog", "cat", "dog", "dog"])
    own = config(tmp_path, content, task="multiclass", missing="drop")
    assert f"line 5, column 'y': '{mark}' could be a label or a missing value" in both_refusals(own)
    assert value(evalreport.evaluate(own | {"classes": ["cat", "dog", "bird"]}), "accuracy") == 0.75
    assert value(evalreport.evaluate(own | {"classes": ["cat", "dog", "bird", mark]}), "accuracy") == 0.6


def test_a_minus_beside_a_plus_is_a_label(tmp_path):
    own = config(tmp_path, csv(y=["-", "+", "1+", "2+"], p=["-", "+", "-", "2+"]), task="multiclass")
    assert value(evalreport.evaluate(own), "accuracy") == 0.75


def test_months_after_a_point(tmp_path):
    months = [f"{year}.{month}" for year in range(2014, 2024) for month in range(1, 13)]
    rows = FRAME[:120].assign(month=months)
    (tmp_path / "h.csv").write_text(text(rows[:36]))
    own = config(tmp_path, text(rows[36:]), time="month", history=str(tmp_path / "h.csv"))
    expected = (rows.y - rows.p)[36:].abs().mean() / rows.y[:36].diff().abs().mean()
    assert [value(results, "mase") for results in both(own)] == approx([expected] * 2)
    as_numbers = text(rows.assign(month=list(map(float, months))))
    assert "January or October" in both_refusals(config(tmp_path, as_numbers, time="month"))


def test_a_lone_prediction_on_another_scale_is_asked_about(init):
    draft = parsed(init({"p.csv": csv(y=FRAME.y, pred=np.log(FRAME.p))}))
    assert [model["prediction"] for model in draft["models"].values()] == ["FILL THIS IN"]
