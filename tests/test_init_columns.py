"""`init` gives each column the role that its values show, under any header, or leaves the choice open."""

import numpy as np
import pytest
from helpers import refusal, value
from pytest import approx
from ruamel.yaml import YAML
from test_init_layouts import CHANCE, GRADES, LABEL, PETS, SHARES, Y, by_model, csv, init, jsonl, pets, run

__all__ = ["init", "run"]  # fixtures

TRUE = np.array([21.5, 30.0, 26.5, 41.0, 35.5, 18.0, 28.5, 33.0])
NEAR = TRUE + np.tile([1, -1, 2, -2], 2)  # an MAE of 1.5, in each half too
FAR = TRUE + 3
DAYS = [f"2024-03-{day}" for day in range(11, 19)]
EAGER = [int(chance > 0.35) for chance in CHANCE]  # a recall of 1, where 0.5 gives 0.75
QUESTIONS = [f"What is {number} squared?" for number in range(8)]
MARKS = [4, 5, 3, 5, 2, 4, 5, 4]
HALVES = np.repeat([0, 1], 4)


def parsed(config):
    return YAML(typ="base").load(config)


def halves(first, second):
    return np.take([first, second], HALVES)


def twice(values):
    return np.tile(values, 2)


def with_training(**split):
    return csv(split, y=TRUE, pred=np.where(HALVES, NEAR, TRUE))


def quantile_rows(name):
    levels = np.repeat([0.1, 0.5, 0.9], 8)
    return csv({name: levels}, day=DAYS * 3, observed=np.tile(TRUE, 3), predicted=np.r_[NEAR - 9, NEAR, NEAR + 9])


# The file or files, the options, a metric, and each model's value of it.
READ = {
    "training rows under any header": (with_training(stage=halves("TRAIN", "VALIDATE")), [], "mae", {"p": 1.5}),
    "in and out of sample": (with_training(period=halves("in-sample", "out-of-sample")), [], "mae", {"p": 1.5}),
    "Japanese training rows": (with_training(区分=halves("学習用", "評価用")), [], "mae", {"p": 1.5}),
    "a flag for training": (with_training(inTrain=halves(True, False)), [], "mae", {"p": 1.5}),
    "a flag of Y and N": (with_training(used_for_training=halves("Y", "N")), [], "mae", {"p": 1.5}),
    "fitted values and forecasts": (with_training(type=halves("fitted", "forecast")), [], "mae", {"p": 1.5}),
    "a flag for testing": (with_training(is_test=HALVES), [], "mae", {"p": 1.5}),
    "validation beside test rows": (with_training(kind=halves("val", "test")), [], "mae", {"p": 1.5}),
    "ids that start anew in each split": (
        with_training(id=twice(range(4)), set=halves("train", "test")),
        [],
        "mae",
        {"p": 1.5},
    ),
    "a train beside a bus": (with_training(vehicle=halves("train", "bus")), [], "mae", {"p": 0.75}),
    "errors, times and features": (
        csv(y=TRUE, a=NEAR, b=FAR, gap=TRUE - NEAR, abs_error=3, fit_time=TRUE[::-1], area=TRUE * 40),
        [],
        "mae",
        {"a": 1.5, "b": 3},
    ),
    "the error of a centred truth": (csv(y=TRUE - 29, d=TRUE - FAR, net=FAR - 29), [], "mae", {"net": 3}),
    "a spread": (csv(y=TRUE, pred_mean=NEAR, pred_std=TRUE / 2), [], "mae", {"mean": 1.5}),
    "a prediction on another scale": (csv(y=TRUE, pred=NEAR, pred_log=np.log(NEAR)), [], "mae", {"p": 1.5}),
    "another target": (
        csv(heat=TRUE, cool=FAR, net_heat=NEAR, net_cool=FAR + 1),
        ["--truth", "heat"],
        "mae",
        {"net_heat": 1.5},
    ),
    "a second task's labels": (csv(y=Y, pred=LABEL, sex=EAGER, pred_sex=HALVES), [], "accuracy", {"p": 0.75}),
    "a cost as the truth": (csv(cost=TRUE, cost_a=NEAR), ["--truth", "cost"], "mae", {"cost_a": 1.5}),
    "a truth that its prediction names": (csv(age=FAR, price=TRUE, predicted_price=NEAR), [], "mae", {"p": 1.5}),
    "broom": (csv({".fitted": NEAR, ".resid": TRUE - NEAR, "x": FAR}, y=TRUE), [], "mae", {"p": 1.5}),
    "mlr3": (csv(row_ids=range(8), truth=TRUE, response=NEAR, se=FAR), [], "mae", {"p": 1.5}),
    "a mark of being right": (csv(gold=Y, answer=LABEL, correct=np.equal(Y, LABEL)), [], "accuracy", {"answer": 0.75}),
    "a small number beside labels": (csv(gold=Y, llm=LABEL, spend=np.divide(CHANCE, 99)), [], "recall", {"llm": 0.75}),
    "a margin beside its probability": (csv(y=Y, score=np.log(CHANCE), prob=CHANCE), [], "roc_auc", {"p": 15 / 16}),
    "a decision under any name": (csv(y=Y, prob=CHANCE, flagged=EAGER), [], "recall", {"p": 1}),
    "a decision in other words": (
        csv(y=Y, prob=CHANCE, action=np.take(["let", "stop"], EAGER)),
        [],
        "recall",
        {"p": 1},
    ),
    "a stated threshold": (csv(y=Y, prob=CHANCE, threshold=0.35), [], "recall", {"p": 1}),
    "two models' decisions": (
        csv(y=Y, rf=EAGER, rf_prob=CHANCE, svm_out=np.roll(CHANCE, 1), svm_pred=np.roll(LABEL, 1)),
        [],
        "recall",
        {"rf": 1, "svm_out": 0.5},
    ),
    "a toxicity that is predicted": (csv(label=Y, toxicity=CHANCE), [], "roc_auc", {"toxicity": 15 / 16}),
    "classes named as marks": (
        csv(y=np.take(["ok", "error"], Y), ok=np.subtract(1, CHANCE), error=CHANCE),
        ["--positive", "error"],
        "roc_auc",
        {"p": 15 / 16},
    ),
    "True is no header": (csv(question=QUESTIONS, passed=np.equal(Y, 1)), [], "mean", {"p": 0.5}),
    "H2O": (csv(y=Y, predict=EAGER, p0=np.subtract(1, CHANCE), p1=CHANCE), [], "recall", {"p": 1}),
    "the likeliest class under any name": (
        csv(dict(zip(PETS, np.transpose(SHARES), strict=True)), y=pets(GRADES), pick=pets([0, 1, 2, 0])),
        [],
        "accuracy",
        {"p": 0.75},
    ),
    "a confidence under another threshold": (
        csv(y=Y, pred=EAGER, score=np.where(EAGER, CHANCE, np.subtract(1, CHANCE))),
        [],
        "roc_auc",
        {"p": 15 / 16},
    ),
    "PyCaret's Score as a probability": (csv(y=Y, Label=EAGER, Score=CHANCE), [], "roc_auc", {"p": 15 / 16}),
    "a truth in other codes": (
        csv(label=np.take(["b", "a"], Y), label_index=Y, prediction=LABEL),
        [],
        "accuracy",
        {"p": 0.75},
    ),
    "named quantile rows": (quantile_rows("quantile"), [], "mae", {"p": 1.5}),
    "unnamed quantile rows": (quantile_rows("alpha"), [], "mae", {"p": 1.5}),
    "p10 and p90": (csv(y=TRUE, P10=NEAR - 1.5, P50=NEAR, P90=NEAR + 1.5), [], "coverage@0.8", {"p": 0.5}),
    "p1 and p2 are models": (csv(y=TRUE, p1=NEAR, p2=FAR), [], "mae", {"p1": 1.5, "p2": 3}),
    "forecasters under any header": (
        csv(
            who=np.repeat(["a", "b"], 8),
            shop=twice(halves("x", "z")),
            day=DAYS[:4] * 4,
            y=twice(TRUE),
            f=np.r_[NEAR, FAR],
        ),
        [],
        "mae",
        {"a": 1.5, "b": 3},
    ),
    "a .model column": (
        csv({".model": np.repeat(["a", "b"], 8), ".mean": np.r_[NEAR, FAR]}, at=twice(range(8)), y=twice(TRUE)),
        [],
        "mae",
        {"a": 1.5, "b": 3},
    ),
    "a key of four columns": (
        csv(
            dict(zip("stuv", np.tile(np.eye(5, dtype=int)[:4], 2), strict=True)),
            model=np.repeat(["a", "b"], 5),
            y=twice(TRUE[:5]),
            pred=np.r_[TRUE[:5] + 1, FAR[:5]],
        ),
        [],
        "mae",
        {"a": 1, "b": 3},
    ),
    "a number as an id": (csv(passenger_id=range(20, 28), y=TRUE, net=NEAR), [], "mae", {"net": 1.5}),
    "a row counter": (csv(i=range(20, 28), y=TRUE, net=NEAR), [], "mae", {"net": 1.5}),
    "whole amounts": (csv(actual=[12, 30, 7, 45], predicted=[14, 28, 7, 41]), [], "mae", {"p": 2}),
    "codes of classes": (csv(y=[10, 20, 30, 10], pred=[10, 20, 10, 10]), [], "accuracy", {"p": 0.75}),
    "sampling weights": (csv(y=[1, 0], pred=[1, 1], sample_weight=[3, 1]), [], "accuracy", {"p": 0.75}),
    "names of tests are no sets": (csv(name=[f"test_{at}" for at in range(8)], passed=Y), [], "mean", {"p": 0.5}),
    "marks with an id": (csv(question_id=range(8), score=MARKS), [], "mean", {"p": 4}),
    "marks beside texts": (csv(input=QUESTIONS, targets=QUESTIONS[::-1], rating=MARKS), [], "mean", {"p": 4}),
    "marks beside a letter's truth": (csv(target=list("ABCDABCD"), acc=Y), [], "mean", {"p": 0.5}),
    "marks of several models in a row": (csv(a_correct=Y, b_correct=EAGER), [], "mean", {"a": 0.5, "b": 0.625}),
    "marks in a long table": (
        csv(question=QUESTIONS * 2, provider=np.repeat(["a", "b"], 8), passed=Y + EAGER),
        [],
        "mean",
        {"a": 0.5, "b": 0.625},
    ),
    "marks joined on their question": (
        {"a.csv": csv(question=QUESTIONS, em=Y), "b.csv": csv(question=QUESTIONS[::-1], em=EAGER)},
        [],
        "mean",
        {"a": 0.5, "b": 0.625},
    ),
    "epochs of one model": (csv(id=twice(range(4)), epoch=HALVES + 1, score=MARKS), [], "mean", {"p": 4}),
    "a judge that failed": (csv(id=range(8), score=MARKS * HALVES, judge_failed=HALVES == 0), [], "mean", {"p": 3.75}),
    "a reply that was parsed": (csv(id=range(8), score=MARKS * HALVES, parse_ok=HALVES), [], "mean", {"p": 3.75}),
    "a status": (csv(id=range(8), score=MARKS * HALVES, status=halves("judge_error", "ok")), [], "mean", {"p": 3.75}),
    "a log of events": (
        {"p.jsonl": jsonl(sample_id=[1, 1, 2, 2], type=["sampling", "match"] * 2, correct=[None, 1, None, 0])},
        [],
        "mean",
        {"p": 0.5},
    ),
    "marks as words": (csv(id=range(8), target=list("ABCDABCD"), grade=list("CCCICICC")), [], "mean", {"p": 0.75}),
    "a judge's code for failure": (csv(id=range(9), score=[*MARKS, -1]), [], "mean", {"p": 4}),
    "a code above the scale": (csv(id=range(9), score=[*MARKS, 99]), [], "mean", {"p": 4}),
    "a win, a tie or a loss": (csv(id=range(4), score=[1, 0, -1, 1]), [], "mean", {"p": 0.25}),
    "a table of counts": (csv(y=[1, 0, 1, 0], scan=[1, 1, 0, 0], Freq=[6, 1, 1, 2]), [], "accuracy", {"scan": 0.8}),
    "a count that is a feature": (csv(y=Y, prob=CHANCE, count=range(1, 9)), [], "roc_auc", {"p": 15 / 16}),
}


def as_files(files):
    return {"p.csv": files} if isinstance(files, str) else files


@pytest.mark.parametrize(("files", "options", "metric", "expected"), READ.values(), ids=READ)
def test_it_reads(init, run, files, options, metric, expected):
    config = init(as_files(files), *options)
    assert by_model(run(config), metric) == approx(expected), config


LEFT_OPEN = {
    "a split of unknown words": (with_training(split=halves("a", "b")), "data.split.test"),
    "a weight that may be a feature": (csv(y=Y, prob=CHANCE, weight=MARKS), "data.weight"),
    "a fold of -1": (csv(fold=halves(-1, 0), y=Y, prob=CHANCE), "data.where.fold"),
    "a direction": (csv(question=QUESTIONS, verbosity=MARKS), "score.best"),
    "a row for each metric": (csv(id=twice(range(4)), metric=halves("bias", "recall"), score=CHANCE), "score.best"),
    "quantile rows with no median": (csv(quantile=halves(0.1, 0.9), y=twice(TRUE[:4]), pred=NEAR), "where.quantile"),
}


@pytest.mark.parametrize(("text", "named"), LEFT_OPEN.values(), ids=LEFT_OPEN)
def test_what_would_change_a_number_is_left_open(init, run, text, named):
    config = init({"p.csv": text})
    assert "# FILL THIS IN" in config and named in refusal(run, config)


REFUSED = {
    "a file appended to itself": (
        csv(image_id=twice(range(8)), y=Y * 2, prob=CHANCE * 2),
        "line 10, column 'image_id'",
    ),
    "a padded batch, predicted anew": (csv(id=[*range(8), 0], y=[*Y, 1], prob=[*CHANCE, 0.88]), "(1 in all)"),
    "a probability of the other class": (csv(y=Y, pred=LABEL, prob=np.subtract(1, CHANCE)), "--positive 0"),
    "a prediction of the logarithm": (csv(y=TRUE, log_y=np.log(TRUE), pred=np.log(NEAR)), "--truth log_y"),
    "draws": (csv(day=DAYS * 2, sample=np.repeat([1, 2], 8), y=twice(TRUE), pred=np.r_[NEAR, FAR]), "'sample'"),
    "a score beside what may be a truth": (csv(churn=Y, score=CHANCE), "--truth"),
    "a score beside two words": (csv(kind=np.take(["ok", "fraud"], Y), score=CHANCE), "--truth"),
}


@pytest.mark.parametrize(("text", "words"), REFUSED.values(), ids=REFUSED)
def test_it_refuses(init, text, words):
    assert words in init({"p.csv": text}, status=2)


def test_a_split_that_only_the_model_knows_is_refused(init):
    files = {"truth.csv": csv(y=TRUE), "net.csv": csv(pred=NEAR, phase=halves("train", "test"))}
    assert "'phase'" in init(files, status=2)


def test_the_lower_error_wins(init, run):
    files = {"a.csv": csv(id=range(8), wer=CHANCE), "b.csv": csv(id=range(8), wer=np.divide(CHANCE, 2))}
    assert run(init(files)).verdict.best == "b"


def test_folds_and_patients_are_used(init, run):
    results = run(init({"p.csv": csv(patient_id=np.repeat(range(4), 2), kfold=HALVES, target=Y, oof=CHANCE)}))
    assert (value(results, "roc_auc", slice={"kfold": "0"}), results.data.groups) == (0.75, 4)


def test_every_column_is_accounted_for(init):
    text = csv(id=range(8), y=TRUE, net=NEAR, gap=TRUE - NEAR, kind=halves("train", "test"), note=list("abcdefgh"), v=1)
    assert init({"p.csv": text}).partition("# p.csv\n")[2].splitlines() == [
        "#   truth: 'y'",
        "#   split: 'kind'",
        "#   id: 'id'",
        "#   output of net: 'net'",
        "#   left out, as the error of a prediction: 'gap'",
        "#   left out, as far off the truth's scale: 'v'",
        "#   left out, as no role fits: 'note'",
    ]


QUERIES = {"qid": halves("q1", "q2"), "doc": list("abcdabcd")}
TAGS = ["B-PER", "I-PER", "O", "O", "O", "B-LOC", "O", "O"]
FOLLOW_UP = {"days": [90, 400, 800, 1200, 150, 2000, 700, 1900], "status": Y}
# The files, the options, and a part of the draft.
DRAFTED = {
    "several scores": (
        csv(id=range(8), latency_ms=TRUE, correct=Y),
        [],
        {
            "scores": {"correct": {"best": "higher"}, "latency_ms": {"best": "lower"}},
            "models": {"p": {"path": "p.csv", "scores": {"correct": "correct", "latency_ms": "latency_ms"}}},
        },
    ),
    "several scores of several models": (
        csv(a_correct=Y, a_cost=CHANCE, b_correct=EAGER, b_cost=CHANCE),
        [],
        {
            "models": {
                name: {"path": "p.csv", "scores": {"correct": f"{name}_correct", "cost": f"{name}_cost"}}
                for name in "ab"
            }
        },
    ),
    "a latency beside each classifier": (
        {"t.csv": csv(id=range(8), y=Y), "m.csv": csv(id=range(8), pred=LABEL, latency=TRUE)},
        [],
        {
            "scores": {"latency": {"best": "lower"}},
            "models": {"m": {"path": "m.csv", "prediction": "pred", "scores": {"latency": "latency"}}},
        },
    ),
    "sites": (csv(hospital=halves("A", "B"), y=TRUE, pred=NEAR), [], {"data": {"test_set": "hospital"}}),
    "sets beside training rows": (
        csv(kind=["train"] * 2 + ["internal"] * 3 + ["external"] * 3, y=TRUE, pred=NEAR),
        [],
        {
            "test_sets": {"internal": {}, "external": {}},
            "data": {"test_set": "kind", "where": {"kind": ["internal", "external"]}},
        },
    ),
    "files of sets": (
        {f"{name}_{where}.csv": csv({name: TRUE}) for where in ("internal", "external") for name in ("y", "pred")},
        [],
        {
            "test_sets": {"internal": {"path": "y_internal.csv"}, "external": {"path": "y_external.csv"}},
            "models": {"pred": {"path": "pred_{test_set}.csv", "prediction": "pred"}},
        },
    ),
    "several targets": (
        csv(true_heat=TRUE, true_cool=FAR, pred_heat=NEAR, pred_cool=NEAR),
        [],
        {
            "test_sets": {"heat": {"truth": "true_heat"}, "cool": {"truth": "true_cool"}},
            "models": {"p": {"prediction": "pred_{test_set}"}},
        },
    ),
    "origins": (
        csv(made=halves(DAYS[0], DAYS[1]), day=DAYS[2:6] + DAYS[3:7], y=np.r_[TRUE[:4], TRUE[1:5]], f=NEAR),
        [],
        {"data": {"time": "day", "origin": "made"}},
    ),
    "TREC": (
        {"bm25.run": "1 Q0 a 1 2.5 x\n1 Q0 b 2 1.5 x\n", "qrels.txt": "1 0 a 0\n1 0 b 1\n"},
        [],
        {"data": {"path": "qrels.txt", "format": "trec"}, "models": {"bm25": {"path": "bm25.run", "format": "trec"}}},
    ),
    "grades and scores": (
        csv(QUERIES, label=Y, trees=CHANCE, line=TRUE),
        [],
        {
            "task": "ranking",
            "data": {"query": "qid", "item": "doc", "truth": "label"},
            "models": {"trees": {"score": "trees"}, "line": {"score": "line"}},
        },
    ),
    "a file of ranks": (
        {"run.csv": csv(QUERIES, rank=twice(range(1, 5))), "judged.csv": csv(QUERIES, relevance=Y)},
        [],
        {"data": {"path": "judged.csv"}, "models": {"run": {"path": "run.csv", "rank": "rank"}}},
    ),
    "ratings are no ranking": (
        csv(user_id=HALVES, item_id=twice(range(4)), rating=MARKS, prediction=np.add(MARKS, 0.5)),
        ["--truth", "rating"],
        {"task": "regression"},
    ),
    "lists of ids": (
        {"p.jsonl": jsonl(qid=["a", "b"], gold=[["d1"], ["d2", "d3"]], dense=[["d2", "d1"], ["d3"]])},
        [],
        {"task": "ranking", "data": {"query": "qid", "truth": "gold"}, "models": {"dense": {"prediction": "dense"}}},
    ),
    "a row for each token": (
        csv(s=HALVES, word=list("abcdefgh"), tag=TAGS, crf=TAGS[::-1]),
        [],
        {"task": "spans", "data": {"truth": "tag", "sequence": "s"}, "models": {"crf": {"prediction": "crf"}}},
    ),
    "sentences numbered in each document": (
        csv(doc=HALVES, sentence=twice([1, 1, 2, 2]), tag=TAGS, crf=TAGS[::-1]),
        [],
        {"data": {"sequence": ["doc", "sentence"], "group": "doc"}},
    ),
    "lists of tags": (
        {"p.jsonl": jsonl(ner_tags=[TAGS[:3], TAGS[3:]], predictions=[TAGS[:3], ["O"] * 5])},
        [],
        {"task": "spans", "models": {"p": {"prediction": "predictions"}}},
    ),
    "survival": (
        csv(FOLLOW_UP, cox_lp=TRUE, cox_risk_1y=CHANCE, forest_surv_365=CHANCE),
        [],
        {
            "data": {"truth": {"time": "days", "event": "status"}},
            "horizons": ["365"],
            "report": {"terms": "clinical"},
            "models": {
                "cox": {"score": "cox_lp", "risk": {"365": "cox_risk_1y"}},
                "forest": {"survival": {"365": "forest_surv_365"}},
            },
        },
    ),
    "a horizon in an unknown unit": (csv(FOLLOW_UP, risk5=CHANCE), [], {"horizons": ["FILL THIS IN 5"]}),
    "an event that may be its opposite": (csv(time=TRUE, censored=Y, risk=CHANCE), [], {"positive": "FILL THIS IN"}),
    "a predicted time": (csv(time=TRUE, event=Y, pred=NEAR), [], {"models": {"pred": {"score": "FILL THIS IN"}}}),
    "topics are no groups": (csv(subject=halves("law", "art"), y=Y, prob=CHANCE), [], {"data": {"group": None}}),
    "an event alone": (csv(FOLLOW_UP, prob=CHANCE), ["--truth", "status"], {"task": "binary"}),
}


@pytest.mark.parametrize(("files", "options", "expected"), DRAFTED.values(), ids=DRAFTED)
def test_it_drafts(init, files, options, expected):
    draft = parsed(init(as_files(files), *options))
    draft["data"] = {key: draft["data"].get(key) for key in expected.get("data", {})}
    assert {key: draft.get(key) for key in expected} == expected
