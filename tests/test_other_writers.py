"""Files as tools and people save them, which look sound and are not, or the other way round."""

import numpy as np
import pandas as pd
import pytest
from helpers import evaluate_files, refusal, value, write_files
from pytest import approx
from sklearn.metrics import roc_auc_score
from test_init_columns import parsed
from test_init_layouts import by_model, csv, init, jsonl, run
from test_one_load_path import LINES, both_refusals, config, inserted, small_batches, summed
from test_signs import REGRESSION, SCORES
from test_signs_by_values import CHANCE, CLASS, DAYS, FAR, IDS, MAE, NEAR, ROWS, SHARES, SHUFFLED, STARS, TRUE, N, Y

import evalreport

__all__ = ["init", "run", "small_batches"]  # fixtures

RANDOM = np.random.default_rng(2)
IS_TEST = IDS > 40
TEST_MAE = np.abs(NEAR - TRUE)[IS_TEST].mean()
AUC = roc_auc_score(Y, CHANCE)
CALLED = (CHANCE > 0.5).astype(int)
SURENESS = np.maximum(CHANCE, 1 - CHANCE).round(4)
NOISE = RANDOM.random(N).round(4)
PROBABILITY = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"
LABELS = "task: multiclass\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: p}}\n"
TWO_FILES = "task: regression\ndata: {path: t.csv, truth: y}\nmodels: {m: {path: m.csv, prediction: pred}}\n"
RANKING = "task: ranking\ndata: {path: t.csv, truth: rel, query: q, item: d}\nmodels: {m: {path: m.csv, rank: r}}\n"
QUERIES, ITEMS = np.repeat(np.arange(7, 13), 10), np.tile(np.arange(5, 15), 6)


@pytest.mark.parametrize(
    ("train", "test"),
    [("Training period", "Test period"), ("学習期間", "テスト期間"), ("学習期間", "予測期間"), ("fit", "predict")],
)
def test_words_for_the_sides(init, run, train, test):
    draft = init({"p.csv": csv(y=TRUE, pred=NEAR, when=np.where(IS_TEST, test, train))})
    assert value(run(draft), "mae") == approx(TEST_MAE)
    assert "column 'when'" in refusal(run, REGRESSION)


def test_a_flag_for_each_side(init, run):
    flags = {"train_mask": IDS <= 20, "val_mask": (IDS > 20) & (IDS <= 35), "test_mask": IS_TEST}
    assert value(run(init({"p.csv": csv(flags, y=TRUE, pred=NEAR)})), "mae") == approx(TEST_MAE)


def test_three_sides_in_codes_are_asked_about(init):
    draft = parsed(init({"p.csv": csv(y=TRUE, pred=NEAR, Validation=IDS // 25)}))
    assert draft["data"]["split"]["test"] == "FILL THIS IN"


ONE_MODEL = {
    "a flag for being right": {"y_prob": CHANCE, "y_pred": CALLED, "prediction_correct": CALLED == Y},
    "a margin": {"y_prob": CHANCE, "pred_margin": (2 * SURENESS - 1).round(4)},
    "another target": {"y_prob": CHANCE, "z_prob": NOISE},
    "KNIME": {"Prediction (y)": CALLED, "Prediction (y) (Confidence)": SURENESS},
    "SAS": {"EM_EVENTPROBABILITY": CHANCE, "EM_PROBABILITY": SURENESS, "EM_CLASSIFICATION": CALLED},
}


@pytest.mark.parametrize("columns", ONE_MODEL.values(), ids=ONE_MODEL)
def test_columns_that_are_no_rivals(init, run, columns):
    assert list(by_model(run(init({"p.csv": csv(columns, y=Y)})), "roc_auc").values()) == [approx(AUC, abs=1e-3)]


def test_forecasters_whose_names_or_values_look_like_no_model(init, run):
    columns = {"TimeGPT": NEAR, "HistoricAverage": (50 + NOISE).round(2), "rolling_mean_lag1_window_size3": FAR}
    draft = parsed(init({"p.csv": csv(columns, unique_id="A", ds=DAYS, y=TRUE)}))
    assert list(draft["models"]) == ["TimeGPT", "HistoricAverage"]


def test_a_class_that_the_probabilities_decide_is_no_truth(init, run):
    columns = {"Direction": np.where(Y, "Yes", "No"), "class": np.where(CALLED, "Yes", "No")}
    files = {"p.csv": csv(columns, prob_No=(1 - CHANCE).round(4), prob_Yes=CHANCE)}
    assert "'Direction' is a likelier truth than 'class'" in init(files, status=2)
    assert value(run(init(files, "--truth", "Direction")), "roc_auc") == approx(AUC)


def test_a_result_in_words_beside_its_mark(init, run):
    rows = jsonl(task_id=np.repeat(range(20), 3).tolist(), passed=Y.tolist(), result=np.where(Y, "passed", "failed: "))
    assert value(run(init({"p.jsonl": rows})), "mean") == approx(Y.mean())


def ranked(queries=QUERIES, items=ITEMS, ranks=ITEMS - 4):
    return csv(q=queries, d=items, r=ranks)


def judged(queries=QUERIES, items=ITEMS):
    return csv(q=queries, d=items, rel=(ITEMS == 5) * 1)


def padded(numbers):
    return [f"{number:02}" for number in numbers]


def in_another_order(keys, own_keys):
    return {"t.csv": csv(key=keys, y=TRUE), "m.csv": csv(name=np.array(own_keys)[SHUFFLED], pred=NEAR[SHUFFLED])}


WIDE = {f"x{at}": NOISE for at in range(300)}
REPEATS = pd.concat(pd.DataFrame({"repeat": at, "y": Y, "p": CHANCE**at}).sample(N, random_state=at) for at in (1, 2))
REASONS = [f"It is {at}." for at in range(2 * N)] + ["Failed to parse"] * 6
HISTORY = np.tile(np.arange(20) < 16, 3)
# The files, the config, and words of the refusal.
STOPS = {
    "a log of the truth": ({"p.csv": csv(y=TRUE, log_y=np.log(TRUE), pred=np.log(NEAR))}, REGRESSION, "'log_y'"),
    "a confidence under another threshold": (
        {"p.csv": csv(y=Y, Label=(CHANCE > 0.3) * 1, p=np.where(CHANCE > 0.3, CHANCE, 1 - CHANCE))},
        PROBABILITY,
        "Name it under `confidence`",
    ),
    "a last line in percent": (
        {"p.csv": csv(question=[*"abcdefgh", "Final result"], score=[1, 1, 0, 1, 1, 1, 0, 1, 75])},
        SCORES,
        "line 10",
    ),
    "two models on a few rows": (
        {"p.csv": csv(classifier=np.repeat(["svm", "knn"], 4), y=list("abca" * 2), p=list("abcbaaca"))},
        LABELS,
        "line 6, column 'classifier'",
    ),
    "a few rows twice": ({"p.csv": csv(y=np.tile(TRUE[:4], 2), pred=np.tile(NEAR[:4], 2))}, REGRESSION, "line 6"),
    "NUL bytes at the end": ({"p.csv": "y,pred\n1,2\n" + "\0" * 40}, REGRESSION, "line 3: there is a NUL byte"),
    "a split in the second model's file": (
        {
            "t.csv": csv(y=TRUE),
            "a.csv": csv(pred=FAR, part="test"),
            "m.csv": csv(pred=NEAR, part=np.where(IS_TEST, "test", "train")),
        },
        TWO_FILES.replace("{m:", "{a: {path: a.csv, prediction: pred}, m:"),
        "give this model a `where`",
    ),
    "Kaggle's sides": (
        {"p.csv": csv(y=TRUE, pred=NEAR, rows=np.array(["train", "public", "private"])[CLASS])},
        REGRESSION,
        "column 'rows'",
    ),
    "a mask": ({"p.csv": csv(y=TRUE * IS_TEST, pred=NEAR, mask=IS_TEST * 1)}, REGRESSION, "line 2, column 'mask'"),
    "a split after many features": (
        {"p.csv": csv(WIDE, y=TRUE, pred=NEAR, split=np.where(IS_TEST, "test", "train"))},
        REGRESSION,
        "column 'split'",
    ),
    "a split in the model's file": (
        {"t.csv": csv(y=TRUE), "m.csv": csv(pred=NEAR, part=np.where(IS_TEST, "test", "train"))},
        TWO_FILES,
        "m.csv, line 2, column 'part'",
    ),
    "a failure after many reasons": (
        {"p.csv": csv(score=[*STARS, *STARS[::-1], *[0] * 6], reason=REASONS)},
        SCORES,
        "line 122, column 'reason'",
    ),
    "repeats in other orders": ({"p.csv": REPEATS.to_csv(index=False)}, PROBABILITY, "line 62, column 'repeat'"),
    "a sampler's padding": (
        {"p.csv": csv(idx=[*IDS, 1][::-1], y=[*Y, Y[0]][::-1], p=[*CHANCE, CHANCE[0]][::-1])},
        PROBABILITY,
        "column 'idx'",
    ),
    "retries": ({"p.csv": csv(question_id=[*IDS, 3, 9], score=[*Y, 1, 0])}, SCORES, "line 62, column 'question_id'"),
    "a key within a path": (
        in_another_order([f"case{at}" for at in IDS], [f"scans/case{at}/image.nii.gz" for at in IDS]),
        TWO_FILES,
        "in another order",
    ),
    "a key in another form": (in_another_order(DAYS, DAYS.astype("int64")), TWO_FILES, "no better than chance"),
    "a key that repeats": (
        {"t.csv": csv(sku=IDS % 5, y=TRUE), "m.csv": csv(sku=np.sort(IDS % 5), pred=NEAR[np.argsort(IDS % 5)])},
        TWO_FILES,
        "column 'sku'",
    ),
    "a last row of R2": ({"p.csv": csv(id=[*padded(IDS), "R2"], y=[*TRUE, 0.9], pred=[*NEAR, 0.9])}, REGRESSION, "62"),
    "a last min and max": (
        {"p.csv": csv(image=[*(f"a{at}.png" for at in IDS), "min", "max"], score=[*NOISE, 0.01, 0.99])},
        SCORES,
        "line 62",
    ),
    "each series' history": (
        {"p.csv": csv(y=TRUE, pred=np.where(HISTORY, TRUE, FAR + 0.001))},
        REGRESSION,
        "48 predictions",
    ),
    "a raster's no data": ({"p.csv": csv(y=[-32768, *TRUE[1:]], pred=NEAR)}, REGRESSION, "-32768 lies outside"),
    "a code among scores": (
        {"p.csv": csv(y=Y, p=[-999, *CHANCE[1:]])},
        PROBABILITY.replace("probability", "score"),
        "-999 lies outside",
    ),
    "padding among classes": ({"p.csv": csv(y=[-100, *CLASS[1:]], p=SHARES.argmax(1))}, LABELS, "looks like padding"),
    "labels that lost a 0": ({"p.csv": csv(y=padded(CLASS + 9), p=CLASS + 9)}, LABELS, "writes '9' as '09'"),
    "an answer with a full stop": ({"p.csv": csv(y=list("abcab"), p=[*"abca", "b."])}, LABELS, "writes 'b.' as 'b'"),
    "numbers for labels": ({"p.csv": csv(y=CLASS, p=CLASS + (IDS % 9) / 10)}, LABELS, "`task: regression`"),
    "queries that lost a 0": ({"t.csv": judged(queries=padded(QUERIES)), "m.csv": ranked()}, RANKING, "'07' and"),
    "items that lost a 0": ({"t.csv": judged(items=padded(ITEMS)), "m.csv": ranked()}, RANKING, "'05' and"),
    "0 for no rank": ({"t.csv": judged(), "m.csv": ranked(ranks=(ITEMS - 4) * (ITEMS < 10))}, RANKING, "of rank 0"),
    "tokens out of order": (
        {"p.csv": csv(s=[1, 1, 1, 2, 2], token_id=[0, 1, 2, 1, 0], y=["B-X", "I-X", "O", "I-X", "B-X"], p="O")},
        "task: spans\ndata: {path: p.csv, truth: y, sequence: s}\nmodels: {m: {prediction: p}}\n",
        "line 6, column 'token_id'",
    ),
    "types in another case": (
        {"p.csv": csv(s=1, y=["B-PER", "O"], p=["B-per", "O"])},
        "task: spans\ndata: {path: p.csv, truth: y, sequence: s}\nmodels: {m: {prediction: p}}\n",
        "differ only in letter case",
    ),
    "a number that was given class by class": (
        {"p.csv": csv(patient=np.argsort(np.argsort(Y, kind="stable")), x=NOISE, y=Y)},
        "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {estimator: logistic_regression}}\n",
        "column 'patient': this numbers the rows class by class",
    ),
}


@pytest.mark.parametrize(("files", "own", "said"), STOPS.values(), ids=STOPS)
def test_what_stops(tmp_path, files, own, said):
    assert said in refusal(evaluate_files, tmp_path, own, files)


SOUND = {
    "ids from 1 beside an index from 0": {"t.csv": csv(id=IDS, y=TRUE), "m.csv": ROWS[["pred"]].to_csv()},
    "a shuffled index beside a new one": {
        "t.csv": ROWS[["y"]].set_axis(SHUFFLED).to_csv(),
        "m.csv": ROWS[["pred"]].to_csv(),
    },
    "the day before": {"t.csv": csv(ds=DAYS, y=TRUE), "m.csv": csv(made_on=DAYS - pd.Timedelta(days=1), pred=NEAR)},
    "a few remarks": {"t.csv": csv(y=TRUE, remark=np.where(IDS % 9, "", "fit")), "m.csv": csv(pred=NEAR)},
    "stages of a sale": {
        "t.csv": csv(y=TRUE, stage=np.array(["Discovery", "Evaluation", "Won"])[CLASS]),
        "m.csv": csv(pred=NEAR),
    },
}


@pytest.mark.parametrize("files", SOUND.values(), ids=SOUND)
def test_what_runs(tmp_path, run, files):
    write_files(tmp_path, "", files)
    assert value(run(TWO_FILES), "mae") == approx(MAE)


def test_keys_that_pandas_wrote_otherwise(tmp_path, run):
    write_files(tmp_path, "", {"t.csv": judged(), "m.csv": ranked(items=ITEMS * 1.0)})
    assert value(run(RANKING), "mrr") == 1
    hours = pd.date_range("2024-01-13", periods=N, freq="12h")
    for times, form in ((DAYS, "%Y-%m-%d 00:00:00"), (DAYS, "%Y/%m/%d"), (hours, "%Y-%m-%dT%H:%M")):
        own = csv(day=times.strftime(form)[SHUFFLED], pred=NEAR[SHUFFLED])
        write_files(tmp_path, "", {"t.csv": csv(day=times, y=TRUE), "m.csv": own})
        assert value(run(TWO_FILES.replace("truth: y", "truth: y, id: day")), "mae") == approx(MAE)


def test_faults_that_cross_the_edge_of_a_batch(tmp_path):
    total = config(tmp_path, inserted(130, summed("North Total", 100, 130)))
    assert "line 132" in both_refusals(total)
    padding = "".join([*LINES[:574], *[LINES[573]] * 8])
    assert "line 575: from here on, every row repeats" in both_refusals(config(tmp_path, padding))
    history = csv(y=np.tile(TRUE, 3) + np.arange(180), p=np.append(np.tile(TRUE, 2), FAR + 0.001) + np.arange(180))
    assert "line 2, column 'p': 120 predictions" in both_refusals(config(tmp_path, history))
    assert evalreport.evaluate(config(tmp_path, history, na_values=[])).estimates


def test_a_stream_whose_first_batches_are_all_left_out(tmp_path):
    content = csv(k=np.repeat(["x", "z"], 3 * N), y=np.tile(Y, 6), p=np.append(np.zeros(5 * N, int), CALLED))
    own = config(tmp_path, content, task="binary", where={"k": "z"}, group="y")
    held, streamed = (value(evalreport.evaluate(own, stream=flag), "accuracy") for flag in (False, True))
    assert held == streamed == approx((2 * (Y == 0).sum() + (CALLED == Y).sum()) / (3 * N))


def test_a_minus_one_that_may_be_a_class_is_asked_about(init):
    draft = parsed(init({"p.csv": csv(y=[0, 1, -1, 1], pred=[0, 1, 1, 0])}))
    assert draft["data"]["where"] == {"y": "FILL THIS IN"}


def test_spark_with_its_labels_turned_back(init, run):
    label, called = np.array([2, 0, 1])[CLASS], np.where(IDS % 6, CLASS, 0)
    columns = {"label": label, "indexedLabel": CLASS, "prediction": called}
    draft = init({"p.csv": csv(columns, predictedLabel=np.array([2, 0, 1])[called])})
    assert list(by_model(run(draft), "accuracy").values()) == [approx((called == CLASS).mean())]
    by_hand = LABELS.replace("truth: y", "truth: label").replace("prediction: p", "prediction: prediction")
    assert "column 'indexedLabel': this is 'label' in other codes" in refusal(run, by_hand)


def test_a_key_with_decimals_is_no_model(init, run):
    files = {"t.csv": csv(sku=IDS + 20, actual=TRUE), "m.csv": csv(sku=IDS[SHUFFLED] + 20.0, forecast=NEAR[SHUFFLED])}
    assert list(by_model(run(init(files)), "mae").values()) == [approx(MAE)]


def test_shuffled_ids_beside_sorted_ones_in_a_stream(tmp_path):
    order = RANDOM.permutation(3 * N)
    files = {
        "t.csv": csv(id=order, y=np.arange(3 * N)[order] / 7),
        "m.csv": csv(id=range(3 * N), pred=np.arange(3 * N) / 7),
    }
    assert "m.csv, line 2, column 'id'" in refusal(
        evalreport.evaluate, write_files(tmp_path, TWO_FILES, files), stream=True
    )
