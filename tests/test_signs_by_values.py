"""Faults that show in the values of a file of ordinary size, whatever its headers; and sound files, which run."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import evaluate, refusal, value, write_files
from pytest import approx
from sklearn.metrics import roc_auc_score
from test_init_columns import parsed
from test_init_layouts import by_model, csv, init, jsonl, run
from test_signs import REGRESSION, SCORES

import evalreport
from evalreport.config.directions import known_direction
from evalreport.pipeline.trial import what_stops

__all__ = ["init", "run"]  # fixtures

RANDOM = np.random.default_rng(5)
N = 60
IDS, SHUFFLED = np.arange(1, N + 1), RANDOM.permutation(N)
TRUE = RANDOM.normal(50, 8, N).round(2)
NEAR, FAR = ((TRUE + RANDOM.normal(0, spread, N)).round(2) for spread in (2, 6))
MAE = np.abs(NEAR - TRUE).mean()
Y = RANDOM.integers(0, 2, N)
CHANCE = (1 / (1 + np.exp(1.5 - 3 * Y + RANDOM.normal(size=N)))).round(4)
STARS = RANDOM.integers(1, 6, N)
CLASS = np.arange(N) % 3
SHARES = RANDOM.dirichlet([1, 1, 1], N) * 0.4 + 0.6 * np.eye(3)[CLASS]
DAYS = pd.date_range("2024-01-13", periods=N)
QUESTIONS = [f"What is {number} squared?" for number in IDS]
ROWS = pd.DataFrame({"id": IDS, "y": TRUE, "pred": NEAR})
PATIENTS = np.repeat(np.arange(12), RANDOM.integers(3, 8, 12))
BY_PATIENT = (RANDOM.random(12)[PATIENTS] + RANDOM.random(len(PATIENTS)) / 50).round(4)
BINARY = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p, prediction: pred}}\n"
MULTICLASS = "task: multiclass\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: 'p{class}'}}\n"


def stacked(*frames):
    return pd.concat(map(pd.DataFrame, frames)).to_csv(index=False)


def by_class(shares):
    return csv({f"p{at}": shares[:, at] for at in range(3)}, y=CLASS)


def with_quarters():
    blocks = (ROWS[start : start + 3].astype({"id": str}) for start in range(0, 12, 3))
    return stacked(*(part for own in blocks for part in (own, [{"id": "Q", "y": own.y.sum(), "pred": own.pred.sum()}])))


def with_totals(word, of):
    blocks = []
    for name, pred in (("a", NEAR), ("b", FAR)):
        total = {"id": word, "model": name, "y": round(of(TRUE), 2), "pred": round(of(pred), 2)}
        blocks += [ROWS.assign(model=name, pred=pred), [total]]
    return stacked(*blocks)


OF_MODEL_A = REGRESSION.replace("truth: y", "truth: y, where: {model: a}")
SERIES = pd.DataFrame({"shop": np.repeat(list("ABC"), 20), "day": np.tile(DAYS[:20], 3), "y": TRUE, "pred": NEAR})
# The file, the config, and words of the refusal.
STOPS = {
    "paths of training rows": (
        csv(file=[f"data/{'train' if at < 40 else 'test'}/{at}.png" for at in IDS], y=TRUE, pred=NEAR),
        REGRESSION,
        "line 2, column 'file': this name is of training rows",
    ),
    "a fold called train": (
        csv(fold=np.where(IDS < 40, "train", "test"), y=TRUE, pred=NEAR),
        REGRESSION.replace("truth: y", "truth: y, fold: fold"),
        "line 2, column 'fold'",
    ),
    "a total under a model's rows": (with_totals("Total", np.sum), OF_MODEL_A, "line 62: this looks like a totals row"),
    "a rounded mean under them": (with_totals("平均", np.mean), OF_MODEL_A, "line 62: this looks like a totals row"),
    "quarters among months": (with_quarters(), REGRESSION, "line 5: this looks like a totals row"),
    "a last line under any name": (csv(id=[*IDS, "正答率"], score=[*Y, 45]), SCORES, "line 62: this looks like a line"),
    "a last line among labels": (
        csv(y=CLASS, pred=CLASS[SHUFFLED]) + "Accuracy,0.35\n",
        "task: multiclass\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: pred}}\n",
        "line 62: this looks like a line of overall results",
    ),
    "the mean of the series": (
        stacked(SERIES, SERIES.groupby("day", as_index=False)[["y", "pred"]].mean().assign(shop="Average")),
        REGRESSION.replace("truth: y", "truth: y, time: day, series: shop"),
        "line 62, column 'shop': the series 'Average' is the mean",
    ),
    "a resumed run": (stacked(ROWS[["y", "pred"]][:40], ROWS[["y", "pred"]][33:]), REGRESSION, "line 42: 7 rows"),
    "padding among shards": (stacked(ROWS[:30], ROWS[:1], ROWS[30:]), REGRESSION, "line 32, column 'id'"),
    "a model with fewer rows": (
        csv(question=[*QUESTIONS, *QUESTIONS[3:]], engine=np.repeat(["a", "b"], [N, N - 3]), score=[*Y, *Y[:-3]]),
        SCORES,
        "line 62, column 'engine'",
    ),
    "a patient's rows": (csv(MRN=PATIENTS, score=BY_PATIENT), SCORES, "`group: MRN`"),
    "a patient within a file's name": (
        csv(file=[f"patient{own}_slice{at}.png" for at, own in enumerate(PATIENTS)], score=BY_PATIENT),
        SCORES,
        "line 3, column 'file': this names a subject",
    ),
    "a 0 beside any flag": (
        csv(score=STARS * (IDS % 6 > 0), 備考=np.where(IDS % 6, "", "APIエラー")),
        SCORES,
        "line 7, column '備考'",
    ),
    "folds that were never filled": (csv(y=TRUE, pred=NEAR * (IDS > 9)), REGRESSION, "column 'pred': 0 lies outside"),
    "a truth of -1": (csv(y=np.where(IDS > 50, -1, TRUE), pred=NEAR), REGRESSION, "line 52, column 'y': -1 lies"),
    "history in the forecast": (csv(y=TRUE, pred=np.where(IDS > 40, NEAR, TRUE)), REGRESSION, "40 predictions"),
    "the other class's probability": (csv(y=Y, p=1 - CHANCE, pred=1 * (CHANCE > 0.5)), BINARY, "the negative class"),
    "scores by rank": (by_class(-np.sort(-SHARES)), MULTICLASS, "sorted within each row"),
    "two subtotals": (
        csv(y=[103, 127, 230, 208, 226, 434], pred=[121, 152, 273, 191, 219, 410]),
        REGRESSION,
        "line 4: this looks like a totals row",
    ),
    "two subtotals above their rows": (
        csv(y=[230, 103, 127, 434, 208, 226], pred=[273, 121, 152, 410, 191, 219]),
        REGRESSION,
        "line 2: this looks like a totals row",
    ),
    "six rows twice": (stacked(*[ROWS[["y", "pred"]][:6]] * 2), REGRESSION, "Keep the first 6"),
    "one padded row": (stacked(*(ROWS.rename(columns={"id": "idx"})[:n] for n in (7, 1))), REGRESSION, "line 9"),
    "two models on four rows": (
        csv(version=np.repeat(["v1", "v2"], 4), day=[*DAYS[:4]] * 2, y=[*TRUE[:4]] * 2, pred=NEAR[:8]),
        REGRESSION,
        "line 6, column 'version'",
    ),
    "quantiles of each time": (
        csv(day=[*DAYS[:5]] * 3, tau=np.repeat([0.1, 0.5, 0.9], 5), y=[*TRUE[:5]] * 3, pred=NEAR[:15]),
        REGRESSION.replace("truth: y", "truth: y, time: day"),
        "line 7, column 'tau'",
    ),
    "a 0 beside a message": (
        csv(score=[0.8, 0, 0.6, 1], reason=["Sound.", "Failed to parse the output", "Vague.", "Exact."]),
        SCORES,
        "line 3, column 'reason'",
    ),
    "classes in another order": (by_class(SHARES[:, [1, 0, 2]]), MULTICLASS, "another order"),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("text", "config", "words"), STOPS.values(), ids=STOPS)
def test_it_stops(tmp_path, text, config, words, stream):
    assert words in refusal(evalreport.evaluate, write_files(tmp_path, config, {"p.csv": text}), stream=stream)


@pytest.mark.parametrize(
    ("name", "answer", "n"),
    [
        ("paths of training rows", "report: {columns: [file]}", N),
        ("a patient's rows", "report: {columns: [MRN]}", len(PATIENTS)),
        ("a 0 beside any flag", "slices: [備考]", N),
    ],
)
def test_the_key_that_it_names_settles_it(run, tmp_path, name, answer, n):
    text, config, _ = STOPS[name]
    (tmp_path / "p.csv").write_text(text, "utf-8")
    assert run(f"{config}{answer}\n").estimates[0].n == n


def test_totals_that_a_filter_leaves_out_are_no_fault(run, tmp_path):
    (tmp_path / "p.csv").write_text(with_totals("Subtotal", np.sum))
    kept = ", ".join(map(str, IDS))
    assert value(run(OF_MODEL_A.replace("model: a", f"model: a, id: [{kept}]")), "mae") == approx(MAE)


def test_files_of_training_and_test_rows(run, tmp_path):
    write_files(tmp_path, "", {"p_train.csv": stacked(ROWS[:40]), "p_test.csv": stacked(ROWS[40:])})
    assert "p_train.csv: this name is of training rows" in refusal(run, REGRESSION.replace("p.csv", '"p_*.csv"'))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"患者番号": IDS + 100}, {"ID": IDS + 100}),
        ({"image": [f"im{at}" for at in IDS]}, {"path": [f"/data/val/im{at}.jpg" for at in IDS]}),
        ({"id": [f"{at:04}" for at in IDS]}, {"id": [f"tensor({at})" for at in IDS]}),
        ({"code": [f"ab{at}" for at in IDS]}, {"code": [f"AB{at}" for at in IDS]}),
        ({"date": DAYS.strftime("%d.%m.%Y")}, {"ds": DAYS.strftime("%Y%m%d")}),
        ({"shop": SERIES.shop, "day": SERIES.day}, {"unique_id": SERIES.shop, "ds": SERIES.day}),
    ],
)
def test_keys_in_another_order_under_any_header_and_spelling(run, tmp_path, ours, theirs):
    config, predictions = REGRESSION.replace("{prediction", "{path: m.csv, prediction"), pd.DataFrame(theirs)
    write_files(tmp_path, "", {"p.csv": csv(ours, y=TRUE), "m.csv": stacked(predictions.assign(pred=NEAR))})
    assert value(run(config), "mae") == approx(MAE)
    write_files(tmp_path, "", {"m.csv": stacked(predictions.assign(pred=NEAR).iloc[SHUFFLED])})
    assert "in another order" in refusal(run, config)


def test_two_benchmarks_are_no_rivals(init, run):
    files = {f"{name}.csv": csv(id=IDS, question=[name + own for own in QUESTIONS], correct=Y) for name in "ab"}
    assert "b.csv, line 2, column 'question'" in refusal(run, init(files))


@pytest.mark.parametrize("feature", [np.sort(RANDOM.choice(900, N, replace=False)), np.take(["B", "M"], np.sort(Y))])
def test_a_feature_that_gives_the_truth_away(feature):
    columns, models = {"a": feature, "x": TRUE, "y": np.sort(Y)}, {"m": {"estimator": "LogisticRegression"}}
    assert "column 'a'" in refusal(evaluate, "binary", columns, models)
    assert evaluate("binary", columns, models, {"features": ["x"]}).fitting.numeric == ["x"]


@pytest.mark.parametrize(
    ("name", "best"),
    [("tokens/s", "higher"), ("tokens_sec", "higher"), ("1-WER", None), ("one_minus_acc", None), ("self_bleu", None)],
)
def test_names_that_turn_a_direction_round(name, best):
    assert known_direction(name) == best


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ({"Actual": TRUE, "Target": FAR, "Forecast": NEAR}, 12),
        ({"x": FAR[SHUFFLED], "y": TRUE[SHUFFLED], "zinc": TRUE, "prediction": NEAR}, 12),
        ({"Obs": IDS, "weight_kg": TRUE, "predicted": NEAR}, 6),
        ({"class": CLASS, "survived": Y, "prob": CHANCE}, N),
    ],
)
def test_a_usual_name_that_is_not_the_truth(init, columns, rows):
    assert "--truth" in init({"p.csv": stacked(pd.DataFrame(columns)[:rows])}, status=2)


def test_an_unknown_measure_of_two_models_needs_its_direction():
    models = {name: {"score": "recall_gap", "where": {"m": name}} for name in "ab"}
    table = {"id": [1, 2] * 2, "m": list("aabb"), "recall_gap": CHANCE[:4]}
    assert "`best: lower`" in refusal(
        evalreport.evaluate, {"task": "scores", "data": {"id": "id"}, "models": models}, table
    )


@pytest.mark.parametrize("name", ["CustomerNo", "顧客番号", "Obs"])
def test_rising_ids_are_no_features(name):
    columns, models = {name: IDS * 7, "x": NEAR, "y": np.sort(TRUE)}, {"m": {"estimator": "LinearRegression"}}
    assert evaluate("regression", columns, models).fitting.numeric == ["x"]


def test_a_lent_model_answered_the_same_questions(run, tmp_path):
    config = SCORES.replace("p.csv}", "p.csv, id: id}")
    (tmp_path / "p.csv").write_text(csv(id=IDS, question=QUESTIONS, score=Y))
    run(config).write(tmp_path / "old", with_inputs=True)
    (tmp_path / "p.csv").write_text(csv(id=IDS, question=QUESTIONS[::-1], score=Y))
    assert "column 'question'" in refusal(run, config.replace("score}}", "score}, last: {report: old, model: m}}"))


LEFT_OPEN = {
    "a better model without a name": ({"y": TRUE, "pred_rf": FAR, "ours": NEAR}, "models.ours.prediction"),
    "a probability of the other class": ({"y": Y, "phat": 1 - CHANCE}, "models.p.probability"),
    "classes under other words": ({"y": Y, "prob_fraud": CHANCE, "prob_legit": 1 - CHANCE}, "models.p.probability.0"),
    "failures that may be the model's": (
        {"id": IDS, "passed": Y, "status": np.where(Y, "ok", np.where(IDS % 2, "wrong", "error"))},
        "data.where.status",
    ),
    "a 0 beside any flag": (
        {"id": IDS, "score": STARS * (IDS % 6 > 0), "compiled": IDS % 6 > 0},
        "data.where.compiled",
    ),
    "a -1 that may be a penalty": ({"id": IDS, "score": np.take([-1, 0, 0.5, 1], IDS % 4)}, "data.na_values"),
    "a metric that a column names": ({"id": IDS, "metric": "wer", "score": CHANCE}, "score.best"),
}


@pytest.mark.parametrize(("columns", "key"), LEFT_OPEN.values(), ids=LEFT_OPEN)
def test_it_leaves_open(init, run, columns, key):
    assert f"{key}: the draft left this open" in refusal(run, init({"p.csv": csv(columns)}))


AUC = roc_auc_score(Y, CHANCE)
READ = {
    "features beside unnamed models": ({"y": TRUE, "rf": NEAR, "age": FAR[SHUFFLED]}, "mae", {"rf": MAE}),
    "bands of risk": ({"y": Y, "prob": CHANCE, "pred_level": (CHANCE * 4).astype(int)}, "roc_auc", {"p": AUC}),
    "classes that a label pairs": (
        {"y": Y, "p_malignant": CHANCE, "p_benign": 1 - CHANCE, "pred": 1 * (CHANCE > 0.5)},
        "roc_auc",
        {"p": AUC},
    ),
    "CatBoost": ({"Label": Y, "RawFormulaVal": np.log(CHANCE / (1 - CHANCE))}, "roc_auc", {"p": AUC}),
    "percentiles in words": (
        {"level": np.repeat(["P10", "P50", "P90"], N), "y": [*TRUE] * 3, "pred": np.r_[NEAR - 5, NEAR, NEAR + 5]},
        "mae",
        {"p": MAE},
    ),
    "checkpoints": (
        {"id": [*IDS] * 2, "iter": np.repeat([500, 900], N), "y": [*TRUE] * 2, "pred": np.r_[TRUE + 3, NEAR]},
        "mae",
        {"iter=500": 3, "iter=900": MAE},
    ),
    "a 0 beside any flag": (
        {"id": IDS, "score": STARS * (IDS % 6 > 0), "http_status": np.where(IDS % 6, 200, 429)},
        "mean",
        {"p": STARS[IDS % 6 > 0].mean()},
    ),
    "errors in lists": ({"id": IDS, "correct": Y, "error": [["boom"] * own for own in Y]}, "mean", {"p": Y.mean()}),
    "a seed for each row": ({"episode_id": IDS * 7, "seed": IDS * 3, "reward": TRUE}, "mean", {"p": TRUE.mean()}),
    "tasks that number their own questions": (
        {"task": np.repeat(list("abc"), 20), "id": IDS % 20, "correct": Y},
        "mean",
        {"p": Y.mean()},
    ),
    "a feature beside high probabilities": ({"sex": IDS % 2, "y": Y, "prob": 0.5 + CHANCE / 2}, "roc_auc", {"p": AUC}),
    "a high threshold": ({"y": Y, "prob": 0.5 + CHANCE / 2, "pred": 1 * (CHANCE > 0.5)}, "roc_auc", {"p": AUC}),
    "levels in percent": ({"y": TRUE, "yhat": NEAR, "yhat 5%": NEAR - 4, "yhat 95%": NEAR + 4}, "mae", {"p": MAE}),
    "words with nothing to predict": ({"id": IDS, "result": np.take(["NG", "OK"], Y)}, "mean", {"p": Y.mean()}),
    "a feature called count": (
        {"count": STARS, "y": TRUE, "pred": NEAR.round()},
        "mae",
        {"p": abs(NEAR.round() - TRUE).mean()},
    ),
    "small counts and their forecast": (
        {"sales": STARS, "sales_forecast": STARS[SHUFFLED]},
        "mae",
        {"sales_forecast": abs(STARS - STARS[SHUFFLED]).mean()},
    ),
    "circles and crosses": ({"id": IDS, "判定": np.take(["✕", "〇"], Y)}, "mean", {"p": Y.mean()}),
    "slashes in names": ({"id": IDS, "f1/v1": CHANCE, "recall/v1": Y}, "recall_v1", {"p": Y.mean()}),
}


@pytest.mark.parametrize(("columns", "metric", "expected"), READ.values(), ids=READ)
def test_it_reads(init, run, columns, metric, expected):
    assert by_model(run(init({"p.jsonl": jsonl(**columns)})), metric) == approx(expected)


def test_a_folder_with_a_file_for_each_model(init, run):
    files = {"out/small.csv": csv(id=IDS, correct=Y), "out/large.csv": csv(id=IDS, correct=1 - Y)}
    assert by_model(run(init(files, named=["out"])), "mean") == approx({"large": 1 - Y.mean(), "small": Y.mean()})


def test_numbers_for_times_and_patients(init):
    assert parsed(init({"p.csv": csv(timestamp=1704067200 + 3600 * IDS, y=TRUE, pred=NEAR)}))["data"]["time"]
    assert parsed(init({"p.csv": csv(カルテ番号=PATIENTS, dice=BY_PATIENT)}))["data"]["group"] == "カルテ番号"


SOUND = {
    "a total gastrectomy": csv(id=IDS, surgery=np.where(IDS == N - 1, "total", "partial"), score=CHANCE),
    "subtotal resections": csv(id=IDS, surgery=np.where(IDS % 3, "none", "subtotal"), score=CHANCE),
    "chromosomes": csv(chromosome=[*IDS[:22], "X", "Y"], score=CHANCE[:24]),
    "a column that cycles": csv(language=np.tile(list("abcdefghij"), 100), score=RANDOM.integers(2, size=1000)),
    "school subjects": csv(subject=np.take(list("abcdefghijkl"), PATIENTS), score=BY_PATIENT),
    "two validation sets": csv(split=np.repeat(["validation_matched", "validation_mismatched"], 30), score=CHANCE),
    "a verdict beside its mark": csv(score=STARS * Y, correct=Y),
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_what_only_resembles_a_fault(run, tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    assert value(run(SCORES), "mean") == approx(pd.read_csv(tmp_path / "p.csv").score.mean())


def test_whole_ids_among_fractions(run, tmp_path):
    predictions = pd.DataFrame({"depth": IDS / 2, "pred": NEAR})[::-1]
    write_files(tmp_path, "", {"p.csv": csv(depth=IDS / 2, y=TRUE), "m.csv": stacked(predictions)})
    config = REGRESSION.replace("{prediction", "{path: m.csv, prediction").replace("truth: y", "truth: y, id: depth")
    assert value(run(config), "mae") == approx(MAE)


def test_an_open_choice_is_refused_with_its_question(init, run):
    assert ": is higher or lower better" in refusal(run, init({"p.csv": csv(id=IDS, metric="wer", score=CHANCE)}))


def sound_file(random):
    """Independent rows of any size, coarseness and order, beside columns that say nothing of them."""
    n, task = int(random.choice([6, 12, 30, 100, 600])), random.choice(["regression", "multiclass", "scores"])
    levels = int(random.choice([2, 3, 5, 12]))
    if task == "regression":
        y = random.gamma(random.choice([0.5, 3, 30]), random.choice([1, 20]), n).round(decimals := random.integers(3))
        columns = {"y": y, "pred": (y * random.lognormal(0, random.choice([0.05, 0.4]), n)).round(decimals)}
    elif task == "multiclass":
        y = random.integers(levels, size=n)
        columns = {"y": y, "pred": np.where(random.random(n) < random.random(), y, random.choice(y, n))}
    else:
        columns = {"score": random.integers(levels, size=n) * random.choice([1, 25, 0.1])}
    spare = {
        "id": np.arange(n),
        "patient_id": random.integers(n // 2, size=n),
        "age": random.integers(20, 80, n),
        "sex": random.choice(["f", "m"], n),
        "topic": random.choice(list("abcd"), n),
    }
    frame = pd.DataFrame({name: own for name, own in spare.items() if random.random() < 0.4} | columns)
    frame = frame.sort_values(list(columns)[: random.integers(1, 3)]) if random.random() < 0.3 else frame
    return task, frame


def test_sound_files_are_not_stopped(tmp_path):
    random, stopped = np.random.default_rng(0), []
    for task, frame in (sound_file(random) for _ in range(150)):
        config = SCORES if task == "scores" else REGRESSION.replace("regression", task)
        frame.to_csv(tmp_path / "p.csv", index=False)
        stopped += what_stops(config.replace("p.csv", json.dumps(str(tmp_path / "p.csv"))).encode())
    assert stopped == []
