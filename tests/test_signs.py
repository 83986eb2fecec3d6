"""`init` and `run` go by the same signs: what one drafts around, the other stops at."""

import json

import numpy as np
import pytest
from helpers import binary_columns, evaluate, evaluate_files, refusal, value, write_files
from pytest import approx
from sklearn.metrics import roc_auc_score
from test_init_columns import FAR, HALVES, MARKS, NEAR, TRUE, halves, parsed, twice, with_training
from test_init_layouts import CHANCE, Y, by_model, csv, init, run

import evalreport
from evalreport.inputs import telltales
from evalreport.inputs.signs.sign import Beside
from evalreport.inputs.signs.training_rows import TrainingRows
from evalreport.merging import merged

__all__ = ["init", "run"]  # fixtures

REGRESSION = "task: regression\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: pred}}\n"
SCORES = "task: scores\ndata: {path: p.csv}\nmodels: {m: {score: score}}\n"
SURVIVAL = "task: survival\ndata: {path: p.csv, truth: {time: days, event: %s}}\nmodels: {m: {score: risk}}\n"
DAYS = np.arange(1, 9) * 100
FALLING = np.linspace(0.9, 0.2, 8)


@pytest.mark.parametrize(
    ("column", "train", "test"),
    [
        ("cohort", "derivation", "validation"),
        ("in_sample", True, False),
        ("kind", "Training Sample", "Holdout Sample"),
        ("kind", "train (80%)", "test (20%)"),
        ("kind", "IS", "OOS"),
        ("kind", "train_2023", "test_2024"),
        ("kind", "1_Training", "2_Testing"),
        ("kind", "analysis", "assessment"),
        ("_PartInd_", 1, 0),
        ("群", "開発群", "検証群"),
        ("区分", "モデル構築", "評価"),
        ("数据集", "训练集", "测试集"),
        ("conjunto", "entrenamiento", "prueba"),
        ("kind", "TrainSet", "TestSet"),
        ("source", "X_train", "X_test"),
        ("file", "data/train.csv", "data/test.csv"),
        ("folder", "imagesTr", "imagesTs"),
        ("test_flg", 0, 1),
        ("学習に使用", "○", "×"),
        ("群", "教師データ", "テストデータ"),
        ("Sample", "Learning", "Testing"),
    ],
)
def test_training_rows(init, run, column, train, test):
    assert value(run(init({"p.csv": with_training(**{column: halves(train, test)})})), "mae") == 1.5
    assert f"line 2, column '{column}'" in refusal(run, REGRESSION)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("training", halves("yes", "no")),
        ("Partition", HALVES),
        ("is_valid", halves(False, True)),
        ("_est_m1", HALVES),
        ("activity", twice(["training", "test", "match", "test"])),
    ],
)
def test_what_may_be_a_feature_is_asked_about(init, run, column, values):
    assert parsed(init({"p.csv": with_training(**{column: values})}))["data"]["split"]["test"] == "FILL THIS IN"
    assert "`slices`" in refusal(run, REGRESSION)
    assert value(run(f"{REGRESSION}slices: [{column}]\n"), "mae") == 0.75


def test_features_that_are_no_split():
    features = {"mode": ["train", "bus"], "arm": ["test", "control"], "job": ["analysis", "development"]}
    features |= {"country": ["IS", "TR"], "test": ["0", "1"], "test_1": ["0", "1"]}
    assert [column for column, values in features.items() if telltales.split_sides(column, values)] == []


def test_batches_add_up_to_the_first_place():
    first, later = {"IS": Beside("line 2", 1, 5, 5, 5)}, {"OOS": Beside("line 9", 1, 0, 0, 0)}
    total = merged(first, later | {"IS": Beside("line 8", 2, 1, 3, 4)})
    assert total["IS"] == Beside("line 2", 3, 1, 5, 9)
    assert next(TrainingRows(subject="set").faults(None, total))[0] == "line 2"


@pytest.mark.parametrize("code", [99, 9999, -100])
def test_a_code_for_failure(init, run, code):
    assert value(run(init({"p.csv": csv(id=range(9), score=[*MARKS, code])})), "mean") == 4
    assert f"line 10, column 'score': {code} lies outside" in refusal(run, SCORES)


@pytest.mark.parametrize(
    "marks",
    [[99, 80, 5], [-100, -3, 5], [999, 250, 5], [99, 99], [-1, 0, 1], [-2, 0, 2], [-2, -1, 0, 1, 3], [-3, -2, 4]],
)
def test_marks_on_their_scale(marks):
    assert telltales.failure_codes(telltales.outermost(np.array(marks, float)), "score") == []


@pytest.mark.parametrize(
    ("column", "failed", "fine"),
    [("judge_status", "FAILED", "DONE"), ("error", "Timeout", ""), ("judge_success", 0, 1), ("status", "error", "ok")],
)
def test_failed_judgements(init, run, column, failed, fine):
    text = csv({column: halves(failed, fine)}, id=range(8), score=MARKS * HALVES)
    assert value(run(init({"p.csv": text})), "mean") == 3.75
    assert f"line 2, column '{column}'" in refusal(run, SCORES)


def test_a_verdict_is_no_failure(init, run):
    assert value(run(init({"p.csv": csv(id=range(8), score=Y, judge_success=Y)})), "score") == 0.5
    assert telltales.failures("judge_status", ["PASSED", "FAILED"]) == []


@pytest.mark.parametrize("event", ["censored", "alive", "CNSR"])
def test_a_flag_that_may_mean_no_event(init, run, event):
    assert parsed(init({"p.csv": csv({event: HALVES}, days=DAYS, risk=FALLING)}))["positive"] == "FILL THIS IN"
    assert "`positive: 0`" in refusal(run, SURVIVAL % event)
    assert value(run(SURVIVAL % event + "positive: 0\n"), "c_index") == 1


def test_delayed_entry(init, run):
    columns = {"days": DAYS, "dead": Y, "risk": FALLING}
    assert "delayed entry" in init({"p.csv": csv(columns, entry=DAYS // 2)})
    assert "line 2, column 'entry'" in refusal(run, SURVIVAL % "dead")
    assert value(run(init({"p.csv": csv(columns, entry=DAYS[::-1])})), "c_index") == 1


@pytest.mark.parametrize(("case", "model"), [("testIdx", "provider.id"), ("task", "agent"), ("problem", "llm")])
def test_a_long_table_of_marks(init, run, case, model):
    text = csv({case: twice(range(4)), model: halves("a", "b")}, score=MARKS)
    assert by_model(run(init({"p.csv": text})), "mean") == {"a": 4.25, "b": 3.75}
    assert f"line 6, column '{model}'" in refusal(run, SCORES)


def test_a_method_beside_marks_is_no_model():
    columns = {"method": halves("GET", "POST"), "score": MARKS}
    assert value(evaluate("scores", columns, {"m": {"score": "score"}}, {"truth": None}), "mean") == 4


def test_metrics_are_no_models(init):
    text = csv(test_case=twice(list("abcd")), name=halves("Answer Relevancy", "Hallucination"), score=CHANCE, success=Y)
    assert parsed(init({"p.csv": text}))["data"]["where"] == {"name": "FILL THIS IN"}


@pytest.mark.parametrize("count", ["num_samples", "total"])
def test_a_table_of_counts(init, run, count):
    text = csv({count: [50, 5, 10, 35]}, Prediction=[0, 1, 0, 1], Reference=[0, 0, 1, 1])
    assert value(run(init({"p.csv": text})), "accuracy") == 0.85
    config = "task: binary\ndata: {path: p.csv, truth: Reference}\nmodels: {m: {prediction: Prediction}}\n"
    assert f"`count: {count}`" in refusal(run, config)


WAVE = 50 + 10 * np.sin(np.arange(60))
ONE_MODEL = {
    "SAS": (csv(y=Y, phat=CHANCE, lcl=np.multiply(CHANCE, 0.8), ucl=np.sqrt(CHANCE)), "roc_auc", 15 / 16),
    "levels": (csv(y=TRUE, pred=NEAR, pred_05=NEAR - 4, pred_95=NEAR + 4), "mae", 1.5),
    "one bound": (csv(y=TRUE, pred=NEAR, pred_max=FAR), "mae", 1.5),
    "R's forecast": (
        csv({"Point Forecast": NEAR, "Lo 80": NEAR - 1.5, "Hi 80": NEAR + 1.5}, y=TRUE),
        "coverage@0.8",
        0.5,
    ),
    "bounds under any name": (csv(y=WAVE, net=WAVE + 1, floor=WAVE - 3, ceiling=WAVE + 5), "mae", 1),
    "another target": (csv(y=WAVE, y_pred=WAVE + 1, z_pred=50 + 10 * np.cos(np.arange(60))), "mae", 1),
}


@pytest.mark.parametrize(("text", "metric", "expected"), ONE_MODEL.values(), ids=ONE_MODEL)
def test_no_rivals(init, run, text, metric, expected):
    assert list(by_model(run(init({"p.csv": text})), metric).values()) == approx([expected])


def test_the_nearest_comes_first(init, run):
    text = csv(qid=[1, 1, 2, 2], doc_id=list("abab"), label=[1, 0, 0, 1], pred_distance=[0.1, 0.9, 0.7, 0.2])
    assert value(run(init({"p.csv": text})), "ndcg@10") == 1


def test_beir(init, run):
    files = {"test.tsv": "query-id\tcorpus-id\tscore\n1\tb\t1\n", "run.txt": "1 Q0 a 1 2.5 x\n1 Q0 b 2 1.5 x\n"}
    assert value(run(init(files)), "ndcg@10") == approx(1 / np.log2(3))


@pytest.mark.parametrize(
    ("column", "values", "key"),
    [("event_free_prob_365", CHANCE, "survival"), ("365.0", FALLING[::-1], "survival"), ("cox_1y", FALLING, "risk")],
)
def test_a_probability_at_a_horizon(init, column, values, key):
    models = parsed(init({"p.csv": csv({column: values}, days=DAYS, event=Y)}))["models"]
    assert list(models.values()) == [{key: {"365": column}}]


def test_conll_is_refused_in_words(init):
    assert "CoNLL" in init({"p.txt": "-DOCSTART- O O\n\nRome B-LOC O\n"}, status=2)


def test_a_code_near_the_scale_is_asked_about(init, run):
    assert parsed(init({"p.csv": csv(id=range(9), score=[*MARKS, -2])}))["data"]["na_values"] == "FILL THIS IN"
    assert "line 10, column 'score': -2 lies outside" in refusal(run, SCORES)
    assert value(run(SCORES.replace("p.csv", "p.csv, na_values: [-2], missing: drop")), "mean") == 4


def test_a_failure_in_the_second_models_file(tmp_path):
    files = {
        "a.csv": csv(id=range(8), score=MARKS, judge_failed=[0] * 8),
        "b.csv": csv(id=range(8), score=MARKS, judge_failed=HALVES),
    }
    config = "task: scores\ndata: {id: id}\nmodels: {a: {path: a.csv, score: score}, b: {path: b.csv, score: score}}\n"
    assert "b.csv, line 6, column 'judge_failed'" in refusal(evaluate_files, tmp_path, config, files)


@pytest.mark.parametrize("column", ["y", "p"])
@pytest.mark.parametrize("code", [-999, -99, 9999])
def test_a_code_among_measurements(column, code):
    columns, models = {"y": WAVE.copy(), "p": WAVE + 1}, {"m": {"prediction": "p"}}
    columns[column][7] = code
    assert f"column '{column}': {code} lies outside" in refusal(evaluate, "regression", columns, models)
    assert value(evaluate("regression", columns, models, {"na_values": [code], "missing": "drop"}), "mae") == approx(1)
    assert value(evaluate("regression", columns, models, {"na_values": []}), "mae") > 3


def test_nines_on_their_scale():
    assert telltales.missing_codes([999, 450, 20]) == telltales.missing_codes([-99, -30, 80]) == []


def test_a_batch_padded_with_its_last_row():
    columns, models = binary_columns(3, 60), {"m": {"probability": "a"}}
    padded = {key: np.append(own, [own[-1]] * 4) for key, own in columns.items()}
    assert "Keep the first 60." in refusal(evaluate, "binary", padded, models)
    ordered = {key: own[columns["a"].argsort()] for key, own in columns.items()}
    ordered["y"][-4:], ordered["a"][-4:] = 1, 1
    assert evaluate("binary", ordered, models).data.n == 60


@pytest.mark.parametrize("name", ["Total", "Japan"])
def test_a_series_that_is_the_sum_of_the_others(name):
    parts = WAVE.reshape(3, 20)
    truth = np.append(parts, parts.sum(axis=0))
    columns = {"shop": np.repeat(["a", "b", "c", name], 20), "t": np.tile(range(20), 4), "y": truth, "p": truth + 1}
    given = ("regression", columns, {"m": {"prediction": "p"}}, {"time": "t", "series": "shop"})
    assert f"the series '{name}' is the sum" in refusal(evaluate, *given)
    assert evaluate(*given, slices=["shop"]).data.n == 80
    truth[60:] += 5
    assert evaluate(*given).data.n == 80


CASES = binary_columns(5, 40, shifts=(2, 0.5))
BINARY = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"


@pytest.mark.parametrize("column", ["mtry", "step", "variant"])
@pytest.mark.parametrize("order", ["in blocks", "case by case"])
def test_several_models_rows_under_any_header(init, run, tmp_path, column, order):
    rows = np.arange(80) if order == "in blocks" else np.arange(80).reshape(2, 40).T.ravel()
    long = {"id": np.tile(range(40), 2), column: np.repeat([2, 4], 40), "y": np.tile(CASES["y"], 2)}
    long["p"] = np.append(CASES["a"], CASES["b"])
    expected = [roc_auc_score(CASES["y"], CASES[model]) for model in "ab"]
    draft = init({"p.csv": csv({name: own[rows] for name, own in long.items()})})
    assert list(by_model(run(draft), "roc_auc").values()) == approx(expected)
    message = refusal(run, BINARY)
    assert f"line {42 if order == 'in blocks' else 3}, column '{column}'" in message and "`where" in message
    assert refusal(evalreport.evaluate, write_files(tmp_path, BINARY, {}), stream=True) == message


def test_marks_of_repeats_and_of_other_questions():
    def mean(column, **data):
        columns = {"doc_id": np.tile(range(20), 2), column: np.repeat(["a", "b"], 20), "score": CASES["a"]}
        return value(evaluate("scores", columns, {"m": {"score": "score"}}, {"truth": None, **data}), "mean")

    assert "`where: {prompt: …}`" in refusal(mean, "prompt")
    assert "`group: doc_id`" in refusal(mean, "trial")
    assert mean("task") == mean("trial", group="doc_id") == approx(CASES["a"].mean())


def test_a_confidence_named_as_a_probability(run, tmp_path):
    sure = np.maximum(CASES["a"], 1 - CASES["a"])
    (tmp_path / "p.csv").write_text(csv(y=CASES["y"], y_pred=(CASES["a"] > 0.5) * 1, p=sure))
    assert "`confidence`" in refusal(run, BINARY)
    (tmp_path / "p.csv").write_text(csv(y=CASES["y"], y_pred=[1] * 40, p=sure))
    assert value(run(BINARY), "roc_auc") == approx(roc_auc_score(CASES["y"], sure))


@pytest.mark.parametrize(("truth", "predicted"), [([1, 2, 3], [0, 1, 2]), ([0, 1], [-1, 1])])
def test_predictions_in_other_codes(truth, predicted):
    given = ("multiclass", {"y": truth * 6, "p": predicted * 6}, {"m": {"prediction": "p"}})
    assert "the same codes" in refusal(evaluate, *given)
    assert (
        value(evaluate(*given, classes=sorted({*truth, *predicted})), "accuracy") == np.equal(truth, predicted).mean()
    )


def test_a_list_that_names_the_positions_of_the_scores(init, run):
    rows = ({"y": y, "out": {"classes": ["1", "0"], "scores": [p, 1 - p]}} for y, p in zip(Y, CHANCE, strict=True))
    draft = init({"p.jsonl": "\n".join(map(json.dumps, rows))})
    assert list(by_model(run(draft.replace("FILL THIS IN", "[1, 0]", 1)), "roc_auc").values()) == [15 / 16]


def test_a_row_for_each_horizon_and_a_predicted_time(init):
    long = {".eval_time": [200] * 8 + [400] * 8, ".pred_survival": [*FALLING, *FALLING / 2]}
    assert "each horizon" in init({"p.csv": csv(long, time=[*DAYS, *DAYS], status=[*Y, *Y])}, status=2)
    draft = parsed(init({"p.csv": csv({".pred_time": DAYS + 0.5}, time=DAYS, status=Y)}))
    assert (draft["task"], *draft["models"].values()) == ("survival", {"score": "FILL THIS IN"})


def test_models_with_unequal_numbers_of_runs_are_not_pooled():
    columns = {"y": np.tile(CASES["y"], 3), "p": np.concatenate([CASES["a"], CASES["a"] ** 2, CASES["b"]])}
    columns["model"] = np.repeat(["a", "a", "b"], 40)
    assert "a row of another model" in refusal(evaluate, "binary", columns, {"m": {"probability": "p"}})
