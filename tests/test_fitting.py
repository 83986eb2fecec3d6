"""Estimators named in the config."""

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, codes, evaluate, refusal, value, values
from pytest import approx
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evalreport

RIDGE = {"m": {"estimator": "Ridge", "params": {"alpha": 30}}}


def saved_predictions(results, folder):
    return pd.read_csv(results.write(folder) / "fitted_predictions.csv")


def messy_table(n=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=n), "kind": random.choice(["u", "v", "w"], n), "g": np.arange(n) // 4}
    )
    frame["y"] = 2 * frame.x + (frame.kind == "u") + random.normal(size=n)
    return frame.assign(x=frame.x.where(np.arange(n) % 7 > 0))


def test_folds_equal_cross_val_predict_and_are_saved_as_an_input(tmp_path):
    config = {"task": "multiclass", "data": {"dataset": "wine"}, "folds": 4, "seed": 3, **NO_INTERVALS}
    results = evalreport.evaluate(config | {"models": {"m": {"estimator": "LogisticRegression"}}})
    features, truth = datasets.load_wine(return_X_y=True)
    folds, model = (
        StratifiedKFold(4, shuffle=True, random_state=3),
        make_pipeline(StandardScaler(), LogisticRegression()),
    )
    expected = cross_val_predict(model, features, truth, cv=folds, method="predict_proba")
    assert saved_predictions(results, tmp_path / "out").filter(like="probability").to_numpy() == approx(
        expected, abs=1e-9
    )
    data = {"path": tmp_path / "out/fitted_predictions.csv", "truth": "truth", "fold": "fold"}
    again = evalreport.evaluate(
        {"task": "multiclass", "data": data, "models": {"m": {"probability": "m_probability_{class}"}}}
    )
    assert values(again, {"fold": "2"}) == approx(values(results, {"fold": "2"}))


def test_nothing_is_learnt_from_held_out_rows(tmp_path):
    frame = messy_table().drop(columns="g")
    before = saved_predictions(evaluate("regression", frame, RIDGE, **NO_INTERVALS), tmp_path / "before")
    changed = before.index[before.split == "test"][1:]
    frame.loc[changed, ["x", "y"]], frame.loc[changed, "kind"] = 1e6, "new"
    results = evaluate("regression", frame, RIDGE, **NO_INTERVALS)
    after = saved_predictions(results, tmp_path / "after")
    assert len(changed) == 23
    assert after.m_prediction.drop(changed).to_numpy() == approx(before.m_prediction.drop(changed).to_numpy())
    assert (results.models[0].n_features, results.fitting.categorical) == (4, ["kind"])


@pytest.mark.parametrize(("division", "column"), [({"holdout": 0.3}, "split"), ({"folds": 3}, "fold")])
def test_groups_stay_whole_and_classes_balanced(tmp_path, division, column):
    frame = messy_table().assign(y=lambda frame: (frame.g % 3 == 0).astype(int))
    results = evaluate("binary", frame, {"m": {"estimator": "LinearSVC"}}, {"group": "g"}, **division, **NO_INTERVALS)
    saved = saved_predictions(results, tmp_path / "out")
    assert saved.groupby("group")[column].nunique().max() == 1
    assert saved.groupby(column).truth.mean().to_numpy() == approx(1 / 3, abs=0.07)
    assert results.fitting.numeric == ["x"]


def test_a_full_depth_tree_overfits():
    models = {"tree": {"estimator": "DecisionTreeRegressor"}, "ridge": {"estimator": "Ridge"}}
    results = evalreport.evaluate({"task": "regression", "data": {"dataset": "diabetes"}, "models": models})
    assert (value(results, "rmse", "tree", split="train"), results.data.n) == (0, 89)
    assert [note.model for note in results.notes if note.code == "overfitting"] == ["tree"]


def test_multilabel_with_a_given_split():
    frame = messy_table().assign(
        a=lambda frame: frame.y > 0, b=lambda frame: frame.kind == "v", part=["train", "test"] * 60
    )
    data = {"truth": ["a", "b"], "features": ["x", "kind"], "split": "part"}
    results = evaluate("multilabel", frame, {"m": {"estimator": "LogisticRegression"}}, data, **NO_INTERVALS)
    assert (value(results, "roc_auc", label="b"), results.data.n_train) == (1, 60)


def test_a_stalled_fit_is_noted_and_formulas_stay_out_of_csv(tmp_path):
    frame = messy_table().assign(y=lambda frame: np.where(frame.y > 0, "=1+1", "b"))
    model = {"m": {"estimator": "LogisticRegression", "params": {"max_iter": 1}}}
    results = evaluate("multiclass", frame, model, **NO_INTERVALS)
    assert "not_converged" in codes(results)
    assert [path.suffix for path in results.write(tmp_path / "out").glob("fitted*")] == [".parquet"]


@pytest.mark.parametrize(
    ("model", "data", "word"),
    [
        ({"estimator": "collections.Counter"}, {}, "collections.Counter"),
        ({"estimator": "LogisticRegression"}, {}, "regressor"),
        ({"estimator": "StackingRegressor"}, {}, "wraps"),
        ({"estimator": "Ridge", "params": {"alhpa": 1}}, {}, "Did you mean 'alpha'"),
        ({"estimator": "Ridge", "params": {"alpha": -1}}, {}, "could not be fitted"),
        ({"estimator": "Ridge"}, {"features": ["x", "y"]}, "is the truth"),
    ],
)
def test_refusals(model, data, word):
    assert word in refusal(evaluate, "regression", messy_table(), {"m": model}, data)


@pytest.mark.parametrize("spoil", ["{:,}".format, "{}%".format, lambda x: "?" if x % 7 == 0 else str(x)])
def test_a_spoilt_number_column_is_not_taken_for_categories(spoil):
    columns = {"y": [0, 1] * 20, "x": [spoil(x) for x in range(1000, 1040)]}
    assert "column 'x'" in refusal(evaluate, "binary", columns, {"m": {"estimator": "LogisticRegression"}})


def test_a_few_numbered_stages_are_categories():
    columns = {"y": [0, 1] * 21, "stage": ["1", "2", "3", "4"] * 10 + ["4a", "4b"]}
    assert evaluate("binary", columns, {"m": {"estimator": "LogisticRegression"}}).fitting.categorical == ["stage"]


def test_parameters_name_classes_by_their_labels():
    columns = {"y": [1, 2, 3] * 10, "x": np.zeros(30)}
    models = {
        "constant": {"estimator": "DummyClassifier", "params": {"strategy": "constant", "constant": 1}},
        "weighted": {"estimator": "LogisticRegression", "params": {"class_weight": {"1": 50}}},
    }
    results = evaluate("multiclass", columns, models)
    assert [value(results, "recall", model, "1") for model in models] == [1, 1]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"estimator": "LogisticRegression", "threshold": 50}, "not a probability"),
        ({"estimator": "SVC", "params": {"decision_function_shape": "ovo"}}, "ovr"),
    ],
)
def test_settings_that_would_be_misread_are_refused(model, words):
    assert words in refusal(evaluate, "binary", {"y": [0, 1] * 10, "x": range(20)}, {"m": model})
