"""Predictions saved beside the features, or with several rows for each case, as analysts' own tables have them."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, write_files
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score
from test_init_layouts import by_model, csv, init, run
from test_signs import REGRESSION, SCORES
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
    "Spanish": ({"valor_real": TRUE, "predicción": NEAR}, "mae", {"p": MAE}),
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
    "features on the truth's scale": (
        FEATURES | {"age": 110 - FAR, "y": TRUE, "ours": NEAR, "lwr": NEAR - 4, "upr": NEAR + 4},
        "mae",
        {"ours": MAE},
    ),
    "a poor model with no features beside it": (
        {"y": TRUE, "ours": NEAR, "theirs": TRUE + 12},
        "mae",
        {"ours": MAE, "theirs": 12},
    ),
    "many features between 0 and 1": (
        {f"band{at}": RANDOM.random(N) * 0.9 + Y / 10 for at in range(60)} | {"y": Y, "ours": CHANCE},
        "roc_auc",
        {"ours": AUC},
    ),
    "a flag that the model leans on": (
        {"smoker": 1 * (CHANCE > 0.3)} | FEATURES | {"y": Y, "prob": CHANCE},
        "accuracy",
        {"p": np.mean((CHANCE > 0.5) == Y)},
    ),
    "bounds of a class's probability": (
        {"y": Y, "pred_0": 1 - CHANCE, "pred_1": CHANCE, "pred_lower_1": CHANCE / 2, "pred_upper_1": CHANCE**0.5},
        "roc_auc",
        {"p": AUC},
    ),
    "small tuning parameters": (
        {"rowIndex": [*IDS] * 2, "lambda": np.repeat([0.001, 0.01], N), "obs": [*Y] * 2}
        | {"prob": np.r_[CHANCE, CHANCE.round(0)]},
        "roc_auc",
        {"lambda=0.001": AUC, "lambda=0.01": roc_auc_score(Y, CHANCE.round(0))},
    ),
    "coordinates beside labels": (
        {"x": TRUE, "y": FAR, "y_true": np.take(ANIMALS, CLASS), "y_pred": "cat"},
        "accuracy",
        {"p": 1 / 3},
    ),
    "lengths of a window": (
        {"id": [*IDS] * 2, "window": np.repeat([7, 14], N), "y": [*TRUE] * 2, "pred": np.r_[NEAR, FAR]},
        "mae",
        {"window=7": MAE, "window=14": FAR_MAE},
    ),
    "a badly calibrated model among features": (
        FEATURES | {"y": Y, "plain": CHANCE, "weighted": 0.9 + CHANCE / 10},
        "roc_auc",
        {"plain": AUC, "weighted": AUC},
    ),
    "a rival's score among features": (
        FEATURES | {"y": Y, "champion_prob": CHANCE, "challenger_score": CHANCE**2},
        "roc_auc",
        {"champion": AUC, "challenger": AUC},
    ),
    "kinds of ROUGE": ({"id": IDS, "rouge_1": CHANCE, "rouge_2": CHANCE / 2}, "rouge_1", {"p": CHANCE.mean()}),
    "kinds of a match": ({"id": IDS, "Exact Match": Y, "Fuzzy Match": CHANCE}, "Exact_Match", {"p": Y.mean()}),
    "a second choice": (
        {"y": CLASS, "pred_1": CLASS, "prob_1": SHARES.max(axis=1), "pred_2": (CLASS + 1) % 3, "prob_2": CHANCE / 5},
        "accuracy",
        {"1": 1},
    ),
    "two models that agree at times": (
        {"y": CLASS, "pred_1": CLASS, "pred_2": np.where(Y, CLASS, (CLASS + 1) % 3)},
        "accuracy",
        {"1": 1, "2": Y.mean()},
    ),
    "ML.NET": (
        {
            "Label": Y,
            "PredictedLabel": 1 * (CHANCE > 0.5),
            "Score": np.log(CHANCE / (1 - CHANCE)),
            "Probability": CHANCE,
        },
        "roc_auc",
        {"p": AUC},
    ),
    "NeuralProphet": ({"y": TRUE, "yhat1": NEAR, "ar1": NEAR * 0.6, "trend": NEAR * 0.4}, "mae", {"yhat1": MAE}),
    "a setting beside a mark": ({"id": IDS, "beams": 4, "hit@5": Y}, "mean", {"p": Y.mean()}),
}


@pytest.mark.parametrize(("columns", "metric", "expected"), READ.values(), ids=READ)
def test_init_reads(init, run, columns, metric, expected):
    assert by_model(run(init({"p.csv": csv(columns)})), metric) == approx(expected)


def test_bounds_belong_to_the_prediction_that_they_lie_around(init, run):
    draft = init({"p.csv": csv(y=TRUE, pred_b=NEAR, pred_a=FAR, lower_90=NEAR - 3, upper_90=NEAR + 3)})
    covered = [one.model for one in run(draft).estimates if one.metric.startswith("coverage")]
    assert set(covered) == {"b"}


def test_a_truth_that_is_empty(init):
    assert "'label' is empty" in init({"p.csv": csv(id=IDS, label="", score=CHANCE)}, status=2)


def test_labels_joined_in_one_cell(init):
    labels = ["cat", "dog", "cat|dog", "eel"] * 3
    assert "seems to be several labels" in init({"p.csv": csv(y=labels, pred=labels[::-1])}, status=2)


@pytest.mark.parametrize("header", ["", "Unnamed: 0", "__index_level_0__"])
def test_dates_in_an_index_without_a_name(init, run, header):
    days = pd.date_range("2024-01-01", periods=N)
    named, unnamed = (init({"p.csv": csv({own: days}, y=TRUE, pred=NEAR)}) for own in ("day", header))
    assert "  time: day " in named
    assert f"time: '{header or 'Unnamed: 0'}'" in unnamed  # in its account of the columns
    assert by_model(run(unnamed), "mae") == approx({"p": MAE})


@pytest.mark.parametrize("header", ["pred", "0"])
def test_an_index_of_dates_beside_one_that_counts(init, run, header):
    days = pd.date_range("2024-01-01", periods=N)
    files = {"y.csv": csv({"": days}, y=TRUE), "m.csv": csv({"": IDS - 1, header: NEAR})}
    assert by_model(run(init(files)), "mae") == approx({"m": MAE})


def test_patients_in_a_table_of_times(init):
    draft = init({"p.csv": csv(day=pd.date_range("2024-01-01", periods=N), patient_id=IDS % 9, y=TRUE, pred=NEAR)})
    assert "  group: patient_id " in draft


def test_a_bound_that_is_no_number(init):
    draft = init({"p.csv": csv(y=TRUE, pred=NEAR, lower_90=NEAR - 3, upper_90=["-", *NEAR[1:] + 3])})
    assert "line 2, column 'upper_90'" in draft


@pytest.mark.parametrize(
    "headers",
    [
        "tmax_obs tmax_fcst tmin_obs tmin_fcst",
        "売上実績 売上予測 客数実績 客数予測",
        "home_goals pred_home away_goals pred_away",
        "y1 yhat1 y2 yhat2",
    ],
)
def test_another_target_under_any_words(init, run, headers):
    columns = dict(zip(headers.split(), (TRUE, NEAR, FAR - 5, FAR - 5 + (NEAR - TRUE)[::-1]), strict=True))
    draft = init({"p.csv": csv(columns)}, "--truth", headers.split()[0])
    assert list(by_model(run(draft), "mae").values()) == approx([MAE])


def test_a_metric_that_a_key_names(init, run):
    draft = init({"p.csv": csv(example_id=IDS, feedback_key="toxicity", score=CHANCE)})
    assert "score.best: the draft left this open" in refusal(run, draft)


@pytest.mark.parametrize("sides", [("予測_学習", "予測_テスト"), ("p_insample", "p_outsample")])
def test_files_named_for_their_sides(run, tmp_path, sides):
    write_files(tmp_path, "", {f"{side}.csv": csv(y=TRUE[at::2], pred=NEAR[at::2]) for at, side in enumerate(sides)})
    assert "this name is of training rows" in refusal(run, REGRESSION.replace("p.csv", '"*_*.csv"'))


def test_a_coordinate_called_y(init):
    said = init({"p.csv": csv(y=FAR / 10, price=TRUE * 100, pred=NEAR * 100)}, status=2)
    assert "'price' is a likelier truth than 'y'" in said


DAYS = RANDOM.permutation(N) * 9 + 5
FOLLOWED = {"status": 1 * (IDS % 3 > 0), "lp": -np.log(DAYS)}


@pytest.mark.parametrize(
    "times",
    [
        {"Age_in_years": FAR, "Months_from_Diagnosis": STARS, "Survival_in_days": DAYS},
        {"diag.time": STARS, "stime": DAYS},
        {"smoking_years": FAR, "smoking_status": Y, "days": DAYS},
        {"days": DAYS, "adverse_event": Y},
        {"grade": STARS, "rfstime": DAYS},
        {"os_days": DAYS, "os_years": DAYS / 365},
    ],
)
def test_the_time_to_the_event_among_other_times(init, run, times):
    assert by_model(run(init({"p.csv": csv(times | FOLLOWED)})), "c_index") == {"p": 1}


def test_a_time_stays_with_the_event_that_it_is_named_after(init, run):
    columns = {"followup_time": FAR, "pfs_time": DAYS, "pfs_event": FOLLOWED["status"], "lp": FOLLOWED["lp"]}
    assert by_model(run(init({"p.csv": csv(columns)})), "c_index") == {"p": 1}
    assert "which time and event" in init(
        {"p.csv": csv(graft_time=DAYS, graft_status=Y, dead=IDS % 2, lp=FAR)}, status=2
    )


def test_two_endpoints_are_asked_about(init, run):
    files = {"p.csv": csv(pfs_time=FAR, pfs_event=Y, os_time=DAYS, os_event=FOLLOWED["status"], lp=FOLLOWED["lp"])}
    assert "--truth pfs_time,pfs_event or --truth os_time,os_event" in init(files, status=2)
    assert by_model(run(init(files, "--truth", "os_time,os_event")), "c_index") == {"p": 1}


def test_two_scores_without_a_name_are_two_models(init, run):
    draft = init({"p.csv": csv({"time": DAYS, "risk": -(DAYS // 100)} | FOLLOWED)})
    assert by_model(run(draft), "c_index").keys() == {"p", "lp"}


def resampled(key, size):
    """As caret and tidymodels save the held-out rows of each resample."""
    rows = pd.DataFrame({key: IDS, "y": TRUE.round()})
    drawn = (rows.assign(Resample=f"R{at}", pred=NEAR + RANDOM.normal(size=N)) for at in range(5))
    return stacked(*(own.sample(size, random_state=RANDOM) for own in drawn))


def panel(unit, shifts):
    units = np.repeat(np.arange(12), 5)
    return csv({unit: units, "year": 2020 + IDS % 5, "y": TRUE, "pred": NEAR + shifts * RANDOM.normal(size=12)[units]})


def dated(predictions, header="day"):
    return csv({header: pd.date_range("2024-01-01", periods=N)}, y=TRUE, pred=predictions)


@pytest.mark.parametrize("text", [panel("firm", 0), dated(NEAR)])
def test_errors_that_are_not_alike(run, tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    assert by_model(run(REGRESSION), "mae") == approx({"m": MAE})


def test_an_index_is_kept_under_the_name_that_the_refusal_gives(run, tmp_path):
    (tmp_path / "p.csv").write_text(dated(np.sort(NEAR - TRUE) + TRUE, ""))
    assert by_model(run(REGRESSION + "report: {columns: ['Unnamed: 0']}\n"), "mae") == approx({"m": MAE})


def sampled(key, column, values):
    """Each case has rows for two of the values."""
    drawn = (np.take(values, (IDS + at) % len(values)) for at in (0, 1))
    return stacked(*({key: QUESTIONS, column: own, "score": RANDOM.permutation(STARS)} for own in drawn))


BINARY = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"
# The file, the config, and words of the refusal.
STOPS = {
    "two of five systems for each query": (sampled("query", "engine", list("abcde")), SCORES, "a row for each of"),
    "bootstrapped rows": (resampled("rowIndex", 22), REGRESSION, "rowIndex"),
    "repeats with their folds": (
        resampled("row_ids", N),
        REGRESSION.replace("truth: y", "truth: y, fold: Resample"),
        "`data.group`",
    ),
    "repeats of a truth with ties": (resampled(".row", N), REGRESSION, "`group: .row`"),
    "errors that last": (dated(np.sort(NEAR - TRUE) + TRUE), REGRESSION, "`time: 'day'`"),
    "errors that last, by an index": (dated(np.sort(NEAR - TRUE) + TRUE, ""), REGRESSION, "`time: 'Unnamed: 0'`"),
    "a panel": (panel("firm", 20), REGRESSION, "`group: firm`"),
    "a few ids of training rows": (
        csv(id=["train_0", "train_1", "test_2", "test_3"], y=TRUE[:4], pred=NEAR[:4]),
        REGRESSION.replace("truth: y", "truth: y, id: id"),
        "this name is of training rows",
    ),
    "forecasts by their maker": (
        stacked(*({"day": IDS, "made_by": who, "y": TRUE, "pred": own} for who, own in (("a", NEAR), ("b", FAR)))),
        REGRESSION.replace("truth: y", "truth: y, time: day"),
        "`where: {made_by: …}`",
    ),
    "a decision": (csv(y=Y, p=CHANCE, decision=1 * (CHANCE > 0.2)), BINARY, "these labels cut the probability"),
    "a confidence beside SPSS's label": (
        csv({"y": Y, "$C-y": 1 * (CHANCE > 0.5), "p": np.maximum(CHANCE, 1 - CHANCE)}),
        BINARY,
        "under `confidence`",
    ),
    "TR and TS": (csv(Status=np.repeat(["TR", "TS"], N // 2), y=TRUE, pred=NEAR), REGRESSION, "training rows"),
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
