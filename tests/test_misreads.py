"""Where the data show a fault, a hand-written config gives the right value or stops and says what settles it."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import binary_columns, evaluate_files, refusal, value
from pyarrow import parquet
from sklearn import metrics

import evalreport

BINARY = "task: binary\ndata: {path: p.csv, truth: y%s}\nmodels: {m: {probability: a}}\n"
MARKS = "task: scores\nscore: {name: mark, best: higher}\ndata: {path: p.csv%s}\nmodels: {m: {score: mark}}\n"
TWO_FILES = "task: binary\ndata: {path: t.csv, truth: y%s}\nmodels: {m: {path: p.csv, probability: a}}\n"
FRAME = pd.DataFrame(binary_columns(0, 60))
AUC = metrics.roc_auc_score(FRAME.y, FRAME.a)


def of(tmp_path, config, frame, keys="", **others):
    files = {f"{name}.csv": own.to_csv(index=False) for name, own in {"p": frame, **others}.items()}
    return evaluate_files(tmp_path, config % keys, files)


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("dataType", "Training", "Test"),
        ("region", "train", "holdout"),
        ("is_train", True, False),
        ("train", 1, 0),
        ("Partition", "1_Training", "2_Testing"),
        ("Data", "Analysis", "Assessment"),
        ("区分", "学習", "検証"),
    ],
)
def test_training_rows_are_not_measured_with_test_rows(tmp_path, name, train, test):
    frame = FRAME.assign(**{name: [train] * 40 + [test] * 20})
    message = refusal(of, tmp_path, BINARY, frame)
    assert all(words in message for words in ("p.csv, line 2", name, "data.split"))
    found = of(tmp_path, BINARY, frame, f", split: {{column: {name}, train: {train}, test: {test}}}")
    assert value(found, "roc_auc") == pytest.approx(metrics.roc_auc_score(FRAME.y[40:], FRAME.a[40:]))


@pytest.mark.parametrize("again", [60, 4], ids=["appended to itself", "padded"])
def test_copies_of_the_first_rows_are_refused(tmp_path, again):
    message = refusal(of, tmp_path, BINARY, pd.concat([FRAME, FRAME[:again]]))
    assert "line 62" in message
    assert "Keep the first 60" in message


def test_a_third_kind_of_row_does_not_hide_the_training_rows(tmp_path):
    frame = FRAME.assign(set=["calibration"] * 5 + ["train"] * 35 + ["test"] * 20)
    assert "data.split" in refusal(of, tmp_path, BINARY, frame)


def test_the_models_of_a_long_table_are_not_measured_as_one(tmp_path):
    frame = pd.concat([FRAME.assign(model="first"), FRAME.assign(model="second", a=FRAME.a / 2)])
    assert "line 62, column 'model'" in refusal(of, tmp_path, BINARY, frame)
    assert of(tmp_path, BINARY, frame.assign(model="first")).data.groups == 60


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_last_line_with_the_accuracy_is_no_mark(tmp_path, suffix):
    frame = pd.DataFrame({"id": [*map(str, range(30)), "run-1"], "mark": [1, 1, 0] * 10 + [0.667]})
    content = {"csv": frame.to_csv, "parquet": frame.to_parquet}.get(
        suffix, lambda: frame.to_json(None, orient="records", lines=True)
    )()
    config = (MARKS % "").replace("csv", suffix)
    assert "overall result" in refusal(evaluate_files, tmp_path, config, {f"p.{suffix}": content})


def test_a_judges_failure_is_no_mark(tmp_path):
    frame = pd.DataFrame({"mark": [7, 9, -1, 4, 8]})
    assert "line 4" in refusal(of, tmp_path, MARKS, frame)
    assert value(of(tmp_path, MARKS, frame, ", na_values: [-1], missing: drop"), "mean") == 7
    flagged = frame.clip(0).assign(judge_failed=frame.mark < 0)
    assert "judge_failed" in refusal(of, tmp_path, MARKS, flagged)
    assert value(of(tmp_path, MARKS, flagged, ", where: {judge_failed: false}"), "mean") == 7
    assert value(of(tmp_path, MARKS, pd.DataFrame({"mark": [1, 0, -1, 1]})), "mean") == 0.25
    assert "na_values" in refusal(
        of, tmp_path, MARKS.replace("name: mark", "name: accuracy"), pd.DataFrame({"mark": [1, 0, -1]})
    )


@pytest.mark.parametrize(("right", "wrong"), [("PASS", "FAIL"), ("C", "I"), ("Correct", "Incorrect")])
def test_marks_may_be_words(tmp_path, right, wrong):
    assert value(of(tmp_path, MARKS, pd.DataFrame({"mark": [right, wrong, right, right]})), "mean") == 0.75


def test_files_that_share_ids_in_another_order_are_not_paired_by_position(tmp_path):
    frame = FRAME.assign(case=[f"c{row}" for row in range(60)])
    files = {"t": frame[["case", "y"]]}
    shuffled = frame[["case", "a"]].sample(frac=1, random_state=0)
    assert "data.id" in refusal(of, tmp_path, TWO_FILES, shuffled, **files)
    assert value(of(tmp_path, TWO_FILES, shuffled, ", id: case", **files), "roc_auc") == pytest.approx(AUC)


def test_a_decimal_id_meets_its_integer(tmp_path):
    frame = FRAME.assign(id=range(60))
    found = of(tmp_path, TWO_FILES, frame[["id", "a"]].astype(float)[::-1], ", id: id", t=frame[["id", "y"]])
    assert value(found, "roc_auc") == pytest.approx(AUC)


@pytest.mark.parametrize("form", ["%Y%m%d", "%b %Y", "%d %b %Y", "%Y/%m/%d", "%Y-%m-%dT09:00:00+09:00"])
def test_a_date_is_a_date_however_it_is_spelt(tmp_path, form):
    months = pd.date_range("2020-01-01", periods=60, freq="MS")
    config = TWO_FILES.replace("binary", "regression").replace("probability", "prediction")
    truth = FRAME[["y"]].assign(day=months.strftime("%Y-%m-%d"))
    found = of(tmp_path, config, FRAME[["a"]].assign(day=months.strftime(form))[::-1], ", id: day, time: day", t=truth)
    assert value(found, "mae") == pytest.approx(metrics.mean_absolute_error(FRAME.y, FRAME.a))
    assert (found.data.time.is_date, found.data.time.steps) == (True, 60)


@pytest.mark.parametrize("log", ["_delta_log/00000000000000000000.json", "metadata/v1.metadata.json"])
def test_a_pattern_does_not_read_the_overwritten_files_of_a_lake_table(tmp_path, log):
    for name in (log, "data/part-0.parquet", "data/part-1.parquet"):
        (path := tmp_path / "lake" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.dumps({}).encode() if name == log else FRAME.to_parquet())
    config = (BINARY % "").replace("p.csv", "lake/data/*.parquet")
    assert ("Delta" if "delta" in log else "Iceberg") in refusal(evaluate_files, tmp_path, config, {})


def test_a_row_number_is_no_feature():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(200), "x": random.normal(size=200), "y": [0] * 100 + [1] * 100})
    config = {"task": "binary", "data": {"truth": "y"}, "models": {"m": {"estimator": "LogisticRegression"}}}
    results = evalreport.evaluate(config, frame)
    assert results.fitting.numeric == ["x"]
    assert value(results, "roc_auc") < 0.7


def test_a_config_saved_by_powershell(tmp_path):
    found = evaluate_files(tmp_path, (BINARY % "").encode("utf-16"), {"p.csv": FRAME.to_csv(index=False)})
    assert value(found, "roc_auc") == pytest.approx(AUC)


def test_a_choice_that_a_draft_left_open_is_named(tmp_path):
    message = refusal(of, tmp_path, MARKS.replace("higher", "FILL THIS IN"), pd.DataFrame({"mark": [1, 2]}))
    assert "line 2" in message
    assert "left this open" in message


def test_a_nul_byte_gets_its_line(tmp_path):
    message = refusal(evaluate_files, tmp_path, BINARY % "", {"p.csv": "y,a\n1,0.9\n0,0.\x002\n"})
    assert "line 3" in message
    assert "NUL" in message


def test_the_last_day_of_int96_time(tmp_path):
    days = np.array(["2024-01-01", "9999-12-31"] * 30, "datetime64[ms]")
    table = pa.table({"y": FRAME.y, "a": FRAME.a, "until": days})
    parquet.write_table(table, tmp_path / "p.parquet", use_deprecated_int96_timestamps=True)
    found = evaluate_files(tmp_path, (BINARY % "").replace("csv", "parquet") + "slices: [until]", {})
    assert [item.slice["until"][:10] for item in found.slices] == ["2024-01-01", "9999-12-31"]


def test_compare_says_what_to_pass_for_a_table():
    assert "evaluate(config, data=table)" in refusal(evalreport.compare, FRAME.y, {"m": FRAME.a}, data=FRAME)


def test_a_list_of_segment_columns_has_the_limit_too():
    names = [f"x{index}" for index in range(201)]
    config = {"task": "binary", "data": {"truth": "y"}, "models": {"m": {"probability": "a"}}, "segments": names}
    assert "200" in refusal(evalreport.evaluate, config, FRAME.join(pd.DataFrame(0, FRAME.index, names)))


def test_ids_under_other_names_or_with_a_few_strangers_still_show_the_order(tmp_path):
    frame = FRAME.assign(id=[f"c{row}" for row in range(60)])
    shuffled = frame[["id", "a"]].sample(frac=1, random_state=0)
    for other in (shuffled.rename(columns={"id": "image_id"}), shuffled.replace({"c1": "new"})):
        assert "data.id" in refusal(of, tmp_path, TWO_FILES, other, t=frame[["id", "y"]])


SALES = pd.DataFrame({"region": np.repeat(list("NESW"), 10), "store": [f"s{row}" for row in range(40)]})
SALES["y"] = np.random.default_rng(0).gamma(9, 50, 40).round(2)
SALES["a"] = (SALES.y + np.random.default_rng(1).normal(0, 9, 40)).round(2)
SUBTOTALS = SALES.groupby("region", as_index=False)[["y", "a"]].sum().assign(store="ALL")
REGRESSION = BINARY.replace("binary", "regression").replace("probability", "prediction")


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([SALES, SUBTOTALS]),
        pd.concat([SALES, SUBTOTALS]).sort_values("y", ascending=False),
        pd.concat([SALES, pd.DataFrame({"region": ["全店"], "y": SALES.y.sum(), "a": 1.02 * SALES.a.sum()})]),
    ],
    ids=["at the end", "sorted by value", "forecast on its own"],
)
def test_totals_are_found_wherever_they_lie(tmp_path, frame):
    assert "totals row" in refusal(of, tmp_path, REGRESSION, frame)
    assert of(tmp_path, REGRESSION, SALES).data.n == 40


def test_a_part_that_was_downloaded_twice(tmp_path):
    files = {f"parts/{name}.csv": FRAME[part::2].to_csv() for name, part in {"a": 0, "a (1)": 0, "b": 1}.items()}
    assert "'a (1).csv' is a copy" in refusal(evaluate_files, tmp_path, (BINARY % "").replace("p.csv", "parts"), files)


def test_inspects_partial_mark(tmp_path):
    assert value(of(tmp_path, MARKS, pd.DataFrame({"mark": list("CPIC")})), "mean") == 2.5 / 4
