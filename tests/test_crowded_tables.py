"""Predictions saved beside the features, or with several rows for each case, as analysts' own tables have them."""

import numpy as np
import pytest
from helpers import refusal, write_files
from pytest import approx
from sklearn.metrics import log_loss
from test_init_layouts import by_model, csv, init, run
from test_signs import SCORES
from test_signs_by_values import AUC, CHANCE, CLASS, FAR, IDS, MAE, NEAR, QUESTIONS, SHARES, STARS, TRUE, N, Y, stacked

import evalreport

__all__ = ["init", "run"]  # fixtures

RANDOM = np.random.default_rng(8)
FAR_MAE = np.abs(FAR - TRUE).mean()
FEATURES = {name: RANDOM.normal(300, 40, N).round(1) for name in ("income", "tenure", "balance")}
HOME, AWAY = 2 * RANDOM.integers(40, 60, N), 2 * RANDOM.integers(40, 60, N) + 1
ANIMALS = ["cat", "dog", "eel"]
READ = {
    "a model's name beside a named output": (
        {"y": TRUE, "pred_rf": FAR, "xgboost": NEAR},
        "mae",
        {"rf": FAR_MAE, "xgboost": MAE},
    ),
    "a score among the features": (
        FEATURES | {"credit_score": 600 + IDS[::-1] * 1.5, "y": Y, "prob": CHANCE},
        "roc_auc",
        {"p": AUC},
    ),
    "the points that give the winner": (
        {"home_score": HOME, "away_score": AWAY, "y": 1 * (HOME > AWAY), "prob": np.where(HOME > AWAY, 0.7, 0.4)},
        "roc_auc",
        {"p": 1},
    ),
    "a target that names what was predicted": ({"target": "price", "actual": TRUE, "pred": NEAR}, "mae", {"p": MAE}),
    "Spanish": ({"real": TRUE, "predicción": NEAR}, "mae", {"p": MAE}),
    "Chinese": ({"真实值": TRUE, "预测值": NEAR}, "mae", {"p": MAE}),
    "half a width": ({"y": TRUE, "pred": NEAR, "pred_half_width": FAR}, "mae", {"p": MAE}),
    "two models' shares": (
        {"y": np.take(ANIMALS, CLASS)}
        | {f"net_{name}_share": SHARES[:, at] for at, name in enumerate(ANIMALS)}
        | {f"flat_{name}_share": 1 / 3 for name in ANIMALS},
        "log_loss",
        {"net_share": log_loss(CLASS, SHARES), "flat_share": np.log(3)},
    ),
    "windows of a recording": (
        {"id": [*IDS] * 2, "window": np.repeat([0, 1], N), "y": [*TRUE] * 2, "pred": np.r_[NEAR, FAR]},
        "mae",
        {"p": (MAE + FAR_MAE) / 2},
    ),
    "marks of two models in one row": (
        {"id": IDS, "small / correct": Y, "large / correct": 1 - Y},
        "mean",
        {"small": Y.mean(), "large": 1 - Y.mean()},
    ),
    "a setting beside a mark": ({"id": IDS, "beams": 4, "hit@5": Y}, "mean", {"p": Y.mean()}),
}


@pytest.mark.parametrize(("columns", "metric", "expected"), READ.values(), ids=READ)
def test_init_reads(init, run, columns, metric, expected):
    assert by_model(run(init({"p.csv": csv(columns)})), metric) == approx(expected)


def test_bounds_belong_to_the_prediction_before_them(init, run):
    draft = init({"p.csv": csv(y=TRUE, pred_a=FAR, pred_b=NEAR, lower_90=TRUE - 1, upper_90=TRUE + 1)})
    covered = [one.model for one in run(draft).estimates if one.metric.startswith("coverage")]
    assert set(covered) == {"b"}


def test_labels_joined_in_one_cell(init):
    labels = ["cat", "dog", "cat|dog", "eel"] * 3
    assert "seems to be several labels" in init({"p.csv": csv(y=labels, pred=labels[::-1])}, status=2)


def sampled(key, column, values):
    """Each case has rows for two of the values."""
    drawn = (np.take(values, (IDS + at) % len(values)) for at in (0, 1))
    return stacked(*({key: QUESTIONS, column: own, "score": RANDOM.permutation(STARS)} for own in drawn))


BINARY = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"
# The file, the config, and words of the refusal.
STOPS = {
    "two of five systems for each query": (sampled("query", "engine", list("abcde")), SCORES, "a row for each of"),
    "arms beside marks": (csv(arm=np.repeat(["a", "b"], N // 2), score=CHANCE), SCORES, "a row of another model"),
    "a flag of rows with a label": (
        csv(has_gold_label=1 * (IDS < 40), y=Y * (IDS < 40), p=CHANCE),
        BINARY,
        "'has_gold_label'",
    ),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("text", "config", "words"), STOPS.values(), ids=STOPS)
def test_run_stops(tmp_path, text, config, words, stream):
    assert words in refusal(evalreport.evaluate, write_files(tmp_path, config, {"p.csv": text}), stream=stream)
