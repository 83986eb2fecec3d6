"""`init` reads each layout rightly, or asks. It never drafts a config that runs and gives a wrong number."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import estimate, evaluate_files, refusal, value, write_files
from pytest import approx

Y = [1, 0, 1, 0, 1, 0, 0, 1]
CHANCE = [0.9, 0.2, 0.4, 0.6, 0.8, 0.1, 0.3, 0.7]  # an AUC of 15/16
LABEL = [int(chance > 0.5) for chance in CHANCE]
CONFIDENCE = [round(max(chance, 1 - chance), 1) for chance in CHANCE]
GRADES = [0, 1, 2, 1]
SHARES = [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.3, 0.5], [0.5, 0.4, 0.1]]  # three of four are right
PETS = ["cat", "dog", "eel"]
PRICES = [1.5, 2.5, 4.5, 7.5]


def csv(columns=(), **more):
    return pd.DataFrame(dict(columns, **more)).to_csv(index=False)


def jsonl(**columns):
    return "".join(json.dumps(row) + "\n" for row in pd.DataFrame(columns).to_dict("records"))


def pets(codes):
    return [PETS[code] for code in codes]


@pytest.fixture
def init(run_cli, tmp_path):
    """Writes the files and gives the draft. They are the arguments too, unless `named` replaces them."""

    def draft(files, *options, named=None, status=0):
        write_files(tmp_path, "", {name: text for name, text in files.items() if isinstance(text, str)})
        for name, content in files.items():
            if name.endswith(".npy"):
                np.save(tmp_path / name, content)
            elif name.endswith(".npz"):
                np.savez(tmp_path / name, **content)
            elif not isinstance(content, str):
                getattr(pd.DataFrame(content), "to_" + name.rpartition(".")[2])(tmp_path / name)
        found, printed = run_cli("init", *(named or files), *options)
        assert found == status, printed
        return printed

    return draft


@pytest.fixture
def run(tmp_path):
    return lambda config: evaluate_files(tmp_path, config + "intervals: {resamples: 0}\n", {})


def by_model(results, metric):
    return {model.name: value(results, metric, model.name) for model in results.models}


BY_PET = {f"prediction_{pet}": shares for pet, shares in zip(PETS, np.transpose(SHARES), strict=True)}
PAIRS = [[{"label": pet, "score": share} for pet, share in zip(PETS, row, strict=True)][::-1] for row in SHARES]
TOP = pets([0, 1, 2, 0])
ONE_MODEL = {
    "mljar": ({"p.csv": csv(prediction=CHANCE, label=LABEL, y=Y)}, "roc_auc", 15 / 16),
    "mljar, by class": ({"p.csv": csv(BY_PET, label=TOP, outcome=pets(GRADES))}, "accuracy", 0.75),
    "label and score are truth and model": ({"p.csv": csv(label=Y, score=CHANCE)}, "roc_auc", 15 / 16),
    "pipeline": ({"p.jsonl": jsonl(gold=Y, label=LABEL, score=CONFIDENCE)}, "roc_auc", 15 / 16),
    "pipeline, nested": (
        {"p.jsonl": jsonl(y=Y, out=[{"label": a, "score": b} for a, b in zip(LABEL, CONFIDENCE, strict=True)])},
        "roc_auc",
        15 / 16,
    ),
    "pipeline, before the truth's file": (
        {"a.csv": csv(label=LABEL, score=CONFIDENCE), "b.csv": csv(label=Y)},
        "roc_auc",
        15 / 16,
    ),
    "confidence beside a model's name": ({"p.csv": csv(y=Y, bert=LABEL, score=CONFIDENCE)}, "roc_auc", 15 / 16),
    "multiclass confidence": ({"p.csv": csv(gold=pets(GRADES), label=TOP, score=[0.5] * 4)}, "ece", 0.25),
    "the truth's file comes second": (
        {"net.csv": csv(id=range(4), label=list("aaab")), "gold.csv": csv(id=range(4), label=list("abcb"))},
        "recall_macro",
        0.5,
    ),
    "a truth's file with a label too": (
        {"t.csv": csv(target=Y, label=Y), "m.csv": csv(prob=CHANCE)},
        "roc_auc",
        15 / 16,
    ),
    "PyCaret 2 regression": ({"p.csv": csv(age=[3.5, 1, 2, 9], target=PRICES, Label=np.add(PRICES, 1))}, "mae", 1),
    "values tell the truth's file": ({"a.csv": csv(y=CHANCE), "b.csv": csv(y=Y)}, "roc_auc", 15 / 16),
    "a confidence beside all probabilities": (
        {"p.csv": csv(y=Y, pred=LABEL, p_0=np.subtract(1, CHANCE), p_1=CHANCE, confidence=CONFIDENCE)},
        "roc_auc",
        15 / 16,
    ),
    "two scans of each patient": (
        {"p.csv": csv(patient_id=[1, 2, 1, 2], eye=list("llrr"), y=Y[:4], pred=LABEL[:4])},
        "accuracy",
        0.5,
    ),
    "a prediction named model": ({"p.csv": csv(y=PRICES, model=np.add(PRICES, 1))}, "mae", 1),
    "multilabel logits": (
        {"p.npz": {"label_ids": [[1, 1], [0, 0]], "predictions": [[2.5, -1], [-2, -1]]}},
        "hamming_loss",
        0.25,
    ),
    "constant truth": ({"p.csv": csv(actual=[0, 0], predicted=[12.5, 1.5])}, "mae", 7),
    "whole truth, decimals elsewhere": ({"test.csv": csv(y=[1, 2, 3]), "m.csv": csv(y=[1.5, 2.5, 3.5])}, "mae", 0.5),
    "a class that only the model has": ({"p.csv": csv(y=[0, 1, 1, 0], pred=[0, 1, 2, 0])}, "accuracy", 0.75),
    "unnamed Series": ({"a.csv": pd.Series(Y).to_csv(), "b.csv": pd.Series(CHANCE).to_csv()}, "roc_auc", 15 / 16),
    "padding": ({"p.csv": csv(y=[0, 1, -100, 1, -100], pred=[0, 1, -100, 0, 1])}, "accuracy", 2 / 3),
    "padding of -1": ({"p.csv": csv(y=[0, 1, -1, 1], prob=[0.2, 0.9, 0.8, 0.1])}, "accuracy", 2 / 3),
    "-1 as a class": ({"p.csv": csv(y=[0, 1, -1, 1], pred=[0, 1, -1, 0])}, "accuracy", 0.75),
    "padded arrays": ({"y.npy": [*GRADES, -1], "p.npy": [*SHARES, SHARES[0]]}, "accuracy", 0.75),
    "a key of two columns": (
        {
            "t.csv": csv(store=list("aabb"), week=[1, 2, 1, 2], y=PRICES),
            "m.csv": csv(store=list("bbaa"), week=[2, 1, 2, 1], pred=np.add(PRICES[::-1], 1)),
        },
        "mae",
        1,
    ),
    "files that are folds": (
        {"fold1.csv": csv(y=Y[:4], prob=CHANCE[:4]), "fold2.csv": csv(y=Y[4:], prob=CHANCE[4:])},
        "roc_auc",
        15 / 16,
    ),
    "folds beside the truth": (
        {
            "t.csv": csv(id=range(8), y=Y),
            "m1.csv": csv(id=range(4, 8), prob=CHANCE[4:]),
            "m2.csv": csv(id=range(4), prob=CHANCE[:4]),
        },
        "roc_auc",
        15 / 16,
    ),
    "lists": (
        {"p.parquet": {"y": GRADES, "probs": SHARES, "embedding": np.negative(SHARES).tolist()}},
        "accuracy",
        0.75,
    ),
    "lists as text": ({"p.csv": csv(y=GRADES, probs=SHARES)}, "accuracy", 0.75),
    "a struct": (
        {"p.jsonl": jsonl(y=pets(GRADES), p=[dict(zip(PETS, r, strict=True)) for r in SHARES])},
        "accuracy",
        0.75,
    ),
    "label and score lists": ({"p.jsonl": jsonl(label=pets(GRADES), output=PAIRS)}, "accuracy", 0.75),
    "a JSON array": ({"p.json": json.dumps([{"y": 1, "pred": 1}, {"y": 0, "pred": 1}])}, "accuracy", 0.5),
    "Arrow": ({"p.feather": {"y": Y, "prob": CHANCE}}, "roc_auc", 15 / 16),
    "npz": ({"p.npz": {"label_ids": GRADES, "predictions": np.log(SHARES) + 3}}, "log_loss", 0.61923462),
    "two logits": ({"p.npz": {"label_ids": Y, "predictions": np.c_[np.negative(CHANCE), [0] * 8]}}, "roc_auc", 15 / 16),
    "logits before the truth": ({"logits.npy": np.log(SHARES), "y.npy": GRADES}, "log_loss", 0.61923462),
    "one-hot array": ({"a.npy": np.eye(3)[GRADES], "b.npy": SHARES}, "log_loss", 0.61923462),
    "one-hot in npz": ({"p.npz": {"y_true": np.eye(3)[GRADES], "y_pred": SHARES}}, "log_loss", 0.61923462),
    "one-hot columns": (
        {"p.csv": csv(dict(zip((f"true_{pet}" for pet in PETS), np.eye(3)[GRADES].T, strict=True)), **BY_PET)},
        "log_loss",
        0.61923462,
    ),
    "multilabel arrays": ({"y.npy": [[1, 1], [0, 0]], "p.npy": [[0.9, 0.2], [0.1, 0.3]]}, "hamming_loss", 0.25),
    "multilabel columns": (
        {"p.csv": csv(true_a=[1, 0], true_b=[1, 0], prob_a=[0.9, 0.1], prob_b=[0.2, 0.3])},
        "hamming_loss",
        0.25,
    ),
    "multilabel submission": (
        {"t.csv": csv(id=[1, 2], a=[1, 0], b=[1, 0]), "sub.csv": csv(id=[2, 1], a=[0.1, 0.9], b=[0.3, 0.2])},
        "hamming_loss",
        0.25,
    ),
    "label lists": ({"p.jsonl": jsonl(labels=[["a", "b"], []], predicted=[["a"], []])}, "hamming_loss", 0.25),
    "label lists as text": ({"p.csv": csv(y_true=[["a", "b"], []] * 2, y_pred=[["a"], []] * 2)}, "hamming_loss", 0.25),
    "a feature named model": (
        {"p.csv": csv(model=list("abab"), doors=[3, 3, 5, 5], y=PRICES, pred=np.add(PRICES, 1))},
        "mae",
        1,
    ),
}


@pytest.mark.parametrize(("files", "metric", "expected"), ONE_MODEL.values(), ids=ONE_MODEL)
def test_one_model(init, run, files, metric, expected):
    config = init(files)
    assert list(by_model(run(config), metric).values()) == [approx(expected)], config


QUESTIONS = {
    "a threshold": ({"p.csv": csv(prediction=CHANCE, label=np.greater(CHANCE, 0.25) * 1, income=Y)}, "--truth"),
    "an argmax": ({"p.csv": csv(BY_PET, label=TOP, pet=pets(GRADES))}, "--truth"),
    "a confidence": ({"p.csv": csv(mood=Y, label=LABEL, score=CONFIDENCE)}, "--truth"),
    "a multiclass confidence": ({"p.csv": csv(pet=pets(GRADES), label=TOP, score=[0.4, 0.9, 0.5, 0.7])}, "--truth"),
    "two columns of labels": ({"p.csv": csv(mood=Y, label=LABEL)}, "--truth"),
    "PyCaret 2 regression": ({"p.csv": csv(price=PRICES, Label=np.add(PRICES, 1))}, "--truth"),
    "two files alike": ({"a.csv": csv(id=range(8), label=Y), "b.csv": csv(id=range(8), label=LABEL)}, "--truth"),
    "labels in other words": (
        {"p.csv": csv(gold=Y, label=[f"LABEL_{label}" for label in LABEL], score=CONFIDENCE)},
        "'LABEL_1'",
    ),
    "candidates with no id": ({"p.csv": csv(mtry=[2] * 4 + [5] * 4, obs=PRICES * 2, pred=range(8))}, "'mtry'"),
    "only the top label": (
        {"p.jsonl": jsonl(gold=["a", "b"], pred=[[{"label": label, "score": 0.9}] for label in "ab"])},
        "no column looks like",
    ),
    "only a truth": ({"p.csv": csv(y_true=Y, target=Y)}, "no column looks like"),
    "no header": ({"a.csv": "1\n0\n1\n", "b.csv": "0.9\n0.2\n0.8\n"}, "header"),
    "no header over words": ({"a.csv": "cat,cat\ndog,cat\ncat,dog\n" * 2}, "header"),
    "long, with no id": ({"p.csv": csv(model=list("aaaabbbb"), y=PRICES * 2, pred=range(8))}, "'model'"),
    "candidates on few rows": (
        {"p.csv": csv(rowIndex=[1, 2, 3, 4, 1], Resample="Fold1", k=[1, 1, 1, 1, 3], obs=[*PRICES, 1.5], pred=2.5)},
        "'k'",
    ),
}


@pytest.mark.parametrize(("files", "words"), QUESTIONS.values(), ids=QUESTIONS)
def test_it_asks(init, files, words):
    assert words in init(files, status=2)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"y.csv": ",y_true\n5,0\n7,1\n", "p.csv": ",y_pred\n7,1\n5,0\n"}, "`data.id` to 'id'"),
        ({"a.csv": csv(y=Y[:3], p=CHANCE[:3]), "b.csv": csv(y=Y[3:], p=CHANCE[3:])}, "pattern"),
    ],
)
def test_it_says_what_will_stop_the_run(init, run, files, words):
    config = init(files)
    assert "`run` will stop" in config and words in config and words in refusal(run, config)


def test_the_order_of_lists_is_asked_for(init, run):
    config = init({"p.jsonl": jsonl(y=pets(GRADES), probs=SHARES)})
    assert "FILL THIS IN" in config and "`classes`" in refusal(run, config)
    assert value(run(config.replace("classes: ", "classes: [cat, dog, eel]")), "accuracy") == 0.75


def test_na_among_labels_is_asked_about(init, run):
    config = init({"p.csv": "obs,pred\nyes,yes\nno,yes\nNA,no\nno,no\n"})
    assert "'NA'" in refusal(run, config)
    settled = config.replace("# classes", "classes").replace("# missing", "missing")
    assert value(run(settled), "accuracy") == approx(2 / 3)


def long_table(**levels):
    """Every case under every combination of the levels. The error is 1 at the first level of the first, else 3."""
    table = pd.MultiIndex.from_product([*levels.values(), range(4)], names=[*levels, "case"]).to_frame(index=False)
    first, truth = table.iloc[:, 0], np.take(PRICES, table["case"])
    return table.assign(obs=truth, pred=truth + np.where(first == first[0], 1, 3))


@pytest.mark.parametrize(
    ("case", "levels", "expected", "n"),
    [
        ("id", {"model": ["a: b", "null"]}, {"a: b": 1, "null": 3}, 4),
        ("image", {"model": ["a", "b"]}, {"a": 1, "b": 3}, 4),
        ("image_id", {"net": ["a", "b"]}, {"a": 1, "b": 3}, 4),
        ("id", {"model": ["a", "b"], "seed": [1, 2, 3]}, {"a": 1, "b": 3}, 4),
        ("id", {"seed": [1, 2]}, {"p": 2}, 4),
        ("rowIndex", {"Resample": ["Fold1.Rep1", "Fold1.Rep2"]}, {"p": 2}, 8),
        ("id", {"repeat": [1, 2]}, {"p": 2}, 8),
        ("rowIndex", {"C": [0.5, 1], "Resample": ["Fold1.Rep1", "Fold1.Rep2"]}, {"C=0.5": 1, "C=1.0": 3}, 8),
        ("rowIndex", {"a": [1, 2], "k": [5, 7]}, {"a=1 k=5": 1, "a=1 k=7": 1, "a=2 k=5": 3, "a=2 k=7": 3}, 4),
        (".row", {".config": ["M1", "M2"], "id": ["Repeat1", "Repeat2"], "id2": ["Fold1"]}, {"M1": 1, "M2": 3}, 8),
    ],
)
def test_several_rows_for_one_case(init, run, case, levels, expected, n):
    config = init({"p.csv": csv(long_table(**levels).rename(columns={"case": case}))})
    results = run(config)
    assert by_model(results, "mae") == approx(expected), config
    assert estimate(results, "mae").n == n
    assert (f"\n  group: {case} " in config) == (n == 8)


def test_a_long_file_beside_the_truth(init, run):
    long = long_table(model=["a", "b"]).rename(columns={"case": "id"}).drop(columns="obs")
    assert by_model(run(init({"t.csv": csv(id=range(4), y=PRICES), "m.csv": csv(long)})), "mae") == {"a": 1, "b": 3}


@pytest.mark.parametrize("name", ["net", "net/part-*.csv"])
def test_a_folder_or_a_pattern(init, run, name):
    files = {"net/part-0.csv": csv(y=Y[:4], prob=CHANCE[:4]), "net/part-1.csv": csv(y=Y[4:], prob=CHANCE[4:])}
    assert list(by_model(run(init(files, named=[name])), "roc_auc").values()) == [15 / 16]


def samples(strict, target="4"):
    filters, marks = ["strict-match"] * 4 + ["flexible"] * 4, [*strict, 1, 1, 1, 1]
    return jsonl(doc_id=[0, 1, 2, 3] * 2, doc=[{"n": 1}] * 8, target=target, filter=filters, exact_match=marks, f1=0.5)


def test_harness_samples(init, run):
    config = init({"small/samples_t.jsonl": samples([1, 0, 0, 0]), "large/samples_t.jsonl": samples([1, 1, 1, 0])})
    assert by_model(run(config), "exact_match") == {"small": 0.25, "large": 0.75}
    assert "'flexible'" in config and "f1: {best: higher}" in config
    assert "one task" in init({"a.jsonl": samples([1] * 4), "b.jsonl": samples([1] * 4, "5")}, status=2)


DAYS = ["2024-01-05", "2024-01-06", "2024-01-07"]


def test_statsforecast(init, run):
    bounds = {"ETS-lo-80": [9, 10, 8], "ETS-hi-80": [13, 14, 12], "ETS-lo-95": 0, "ETS-hi-95": 20}
    table = csv(bounds, unique_id=1, ds=DAYS, cutoff="2024-01-04", y=[10, 12, 14], ETS=[11, 12, 10], Naive=12)
    config = init({"p.csv": table})
    results = run(config)
    assert by_model(results, "mae") == approx({"ETS": 5 / 3, "Naive": 4 / 3})
    assert [value(results, f"coverage@{level}", "ETS") for level in (0.8, 0.95)] == approx([2 / 3, 1])
    assert "\n  time: ds" in config and "\n  series: unique_id" in config


def test_prophet_states_no_level(init, run):
    cutoffs = ["2024-01-03"] * 3 + ["2024-01-04"] * 3
    config = init(
        {"p.csv": csv(ds=DAYS * 2, yhat=11.5, yhat_lower=9, yhat_upper=13, y=[10, 12, 14] * 2, cutoff=cutoffs)}
    )
    assert not any(found.metric.startswith("coverage") for found in run(config).estimates)
    assert value(run(config.replace("# intervals: {LEVEL", "intervals: {0.8")), "coverage@0.8") == approx(2 / 3)
    assert "\n  time: ds" in config and "group" not in config


def test_autogluon_beside_the_whole_series(init, run):
    forecast = csv({"item_id": "a", "timestamp": DAYS[1:], "mean": 12.5, "0.1": 11, "0.5": 12, "0.9": 13})
    results = run(init({"net.csv": forecast, "test.csv": csv(item_id="a", timestamp=DAYS, target=[10, 12, 14])}))
    assert by_model(results, "mae") == {"net": 1} and value(results, "coverage@0.8") == 0.5


def test_time_and_segments_are_only_proposed(init, run):
    config = init({"p.csv": csv(sold=DAYS * 2, region=list("aabbab"), y=Y[:6], prob=CHANCE[:6])})
    assert "  # time: sold" in config and "\n# segments: auto" in config
    run(config.replace("# time", "time").replace("# segments", "segments"))
    assert "segments" not in init({"p.csv": csv(id=range(8), y=Y, prob=CHANCE)})


SEEDS = [CHANCE, [0.9, 0.2, 0.7, 0.6, 0.8, 0.1, 0.3, 0.7]]  # AUCs of 15/16 and 1
BY_SEED = [csv(id=range(8), y=Y, prob=chance) for chance in SEEDS]
RUNS = {
    "a pattern": ({f"net_seed{at}.csv": text for at, text in enumerate(BY_SEED)}, ["net_seed*.csv"]),
    "a pattern of folders": ({f"net/{at}/out.csv": text for at, text in enumerate(BY_SEED)}, ["net/*/out.csv"]),
    "a pattern, no id": ({f"net_seed{at}.csv": csv(y=Y, prob=p) for at, p in enumerate(SEEDS)}, ["net_seed*.csv"]),
    "files": ({f"net_seed{at}.csv": text for at, text in enumerate(BY_SEED)}, None),
    "folders": ({f"net/seed{at}/out.csv": text for at, text in enumerate(BY_SEED)}, None),
    "columns": ({"p.csv": csv(y=Y, net_seed0=SEEDS[0], net_seed1=SEEDS[1])}, None),
    "a Japanese column": (
        {"net.csv": csv(id=[*range(8)] * 2, y=Y * 2, シード=[0] * 8 + [1] * 8, prob=SEEDS[0] + SEEDS[1])},
        None,
    ),
}


@pytest.mark.parametrize("layout", RUNS)
def test_seeds_are_runs_of_one_model(layout, init, run):
    files, named = RUNS[layout]
    results = run(init(files, named=named))
    [model], found = results.models, estimate(results, "roc_auc")
    assert (model.name.partition("/")[0], found.value, found.runs, found.n) == ("net", 31 / 32, 2, 8)


def test_a_model_without_seeds_beside_one_with(init, run):
    models, seeds = ["net"] * 16 + ["line"] * 8, [0] * 8 + [1] * 8 + [None] * 8
    table = csv(id=[*range(8)] * 3, y=Y * 3, model=models, seed=seeds, prob=[*SEEDS[0], *SEEDS[1], *CHANCE])
    assert by_model(run(init({"p.csv": table})), "roc_auc") == {"net": 31 / 32, "line": 15 / 16}


def test_trials_of_one_case_are_a_group(init, run):
    trials, models = ([0] * 8 + [1] * 8) * 2, ["a"] * 16 + ["b"] * 16
    table = csv(id=[*range(8)] * 4, y=Y * 4, model=models, trial=trials, prob=CHANCE * 4)
    assert run(init({"p.csv": table})).data.groups == 8


@pytest.mark.parametrize(("train", "test"), [("train", "val"), ("Training", "Test"), ("学習", "検証")])
def test_training_rows_are_never_pooled(train, test, init, run):
    results = run(init({"p.csv": csv(y=Y * 2, prob=Y + CHANCE, split=[train] * 8 + [test] * 8)}))
    assert (value(results, "roc_auc"), results.data.n_train) == (15 / 16, 8)


def test_a_horizon_is_no_forecast(init, run):
    table = csv(unique_id="a", ds=range(4), y=PRICES, ETS=PRICES[::-1], h=range(1, 5))
    assert by_model(run(init({"p.csv": table})), "mae") == {"ETS": 4}


def test_spark_vectors(init, run):
    vectors = [{"type": 1, "size": None, "indices": None, "values": [1 - p, p]} for p in CHANCE]
    table = jsonl(label=Y, rawPrediction=vectors, probability=vectors, prediction=LABEL)
    assert by_model(run(init({"p.jsonl": table})), "roc_auc") == {"p": 15 / 16}


def test_harness_samples_of_several_tasks(init, run):
    files = {
        f"{model}/samples_{task}.jsonl": jsonl(doc_id=[0, 1], filter="none", doc_hash=[task, task * 2], acc=[1, mark])
        for model, mark in (("small", 0), ("large", 1))
        for task in ("law", "art")
    }
    results = run(init(files, named=["small/samples_*.jsonl", "large/samples_*.jsonl"]))
    assert (by_model(results, "mean"), results.data.n) == ({"small": 0.5, "large": 1}, 4)


RANKED = np.argsort(SHARES)[:, ::-1].tolist()
FALLING = np.sort(SHARES)[:, ::-1].tolist()
MISLEADING = {
    "top k": ("p.jsonl", jsonl(y=GRADES, top_classes=RANKED, top_probs=FALLING), "sorted within each row"),
    "zero-shot": ("p.jsonl", jsonl(gold=pets(GRADES), labels=list(map(pets, RANKED)), scores=FALLING), "sorted"),
    "token tags": ("p.jsonl", jsonl(labels=[["O", "PER", "O"]] * 2, predictions=[["PER", "O", "O"]] * 2), "token"),
    "repeats without an id": ("p.csv", csv(repeat=[0] * 8 + [1] * 8, y=Y + Y[::-1], prob=CHANCE * 2), "id column"),
    "JSON by column": ("p.json", pd.DataFrame({"y": Y, "prob": CHANCE}).to_json(), 'orient="records"'),
    "JSON of lists": ("p.json", json.dumps({"y": Y, "prob": CHANCE}), 'orient="records"'),
    "numbers of unknown meaning": ("p.csv", csv(question_id=range(8), a=Y, b=LABEL), "task: scores"),
}


@pytest.mark.parametrize("layout", MISLEADING)
def test_layouts_that_would_mislead_are_refused(layout, init):
    name, text, cause = MISLEADING[layout]
    assert cause in init({name: text}, status=2)
