"""Predictions as people have them: in memory, long, repeated, or diverged."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import (
    CONFIG,
    ROWS,
    binary_columns,
    codes,
    command,
    estimate,
    evaluate,
    evaluate_files,
    refusal,
    value,
    values,
    write_files,
)
from pytest import approx
from sklearn import metrics

import evalreport

COLUMNS = binary_columns(0, 120, shifts=(1, 2))
TWO = {name: {"probability": name} for name in "ab"}


@pytest.mark.parametrize("holder", [dict, pa.table, pl.DataFrame])
def test_any_table_in_memory(holder):
    config = {"task": "binary", "data": {"truth": "y"}, "models": TWO}
    assert values(evalreport.evaluate(config, holder(COLUMNS))) == values(evaluate("binary", COLUMNS, TWO))


def test_compare_takes_bare_arrays():
    weight, site = np.arange(120) % 3, ["x", "y"] * 60
    results = evalreport.compare(
        COLUMNS["y"], {"a": COLUMNS["a"]}, kind="probability", weight=weight, slices={"s": site}
    )
    assert value(results, "roc_auc") == approx(metrics.roc_auc_score(COLUMNS["y"], COLUMNS["a"], sample_weight=weight))
    assert len(results.slices) == 2
    truth, shares = ["owl", "cat", "dog", "cat"], np.random.default_rng(0).dirichlet(np.ones(3), 4)
    results = evalreport.compare(truth, {"a": shares}, kind="probability")
    assert value(results, "log_loss") == approx(metrics.log_loss(truth, shares))


def test_series_pair_by_index_or_are_refused():
    truth = pd.Series([1.0, 2, 4], index=list("xyz"))
    assert value(evalreport.compare(truth, {"a": truth[::-1] + 1}, task="regression"), "mae") == 1
    assert "index" in refusal(evalreport.compare, truth, {"a": truth.reset_index(drop=True)}, task="regression")


def test_a_long_table_with_an_id_of_two_columns():
    wide = pd.DataFrame(COLUMNS).assign(shop=np.arange(120) // 10, week=np.arange(120) % 10)
    long = wide.melt(["shop", "week", "y"], var_name="net", value_name="p").sample(frac=1, random_state=0)
    models = {name: {"where": {"net": name}, "probability": "p"} for name in "ab"}
    found = evaluate("binary", long, models, {"id": ["shop", "week"]})
    assert values(found) == approx(values(evaluate("binary", wide, TWO)))
    long.loc[0, "y"] ^= 1
    assert "'y'" in refusal(evaluate, "binary", long, models, {"id": ["shop", "week"]})


def test_a_run_on_a_frame_recomputes_from_its_saved_columns(tmp_path, run_cli):
    frame = pd.DataFrame(COLUMNS, index=[f"case {at}" for at in range(120)]).assign(secret="unused")
    results = evalreport.evaluate({"task": "binary", "data": {"truth": "y"}, "models": TWO}, frame)
    assert results.mistakes[0].row in frame.index
    results.write(tmp_path / "out", with_inputs=True)
    [saved] = (tmp_path / "out" / "inputs").iterdir()
    assert "secret" not in pd.read_parquet(saved)
    assert run_cli("verify", "out", "--recompute")[0] == 0


def test_inputs_whose_names_differ_only_in_case_stay_apart(tmp_path, run_cli):
    config = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {path: other/P.csv, probability: p}}\n"
    write_files(tmp_path, config, {"p.csv": ROWS.replace("0.", "0.0"), "other/P.csv": ROWS})
    assert run_cli("run", "config.yaml", "--with-inputs", "--out", "out")[0] == 0
    assert len({str(path).lower() for path in (tmp_path / "out" / "inputs").rglob("*.csv")}) == 2
    assert run_cli("verify", "out", "--recompute")[0] == 0


def test_an_infinite_parameter_survives_in_the_stored_config(tmp_path, run_cli):
    config = "task: multiclass\ndata: {dataset: wine}\nmodels: {m: {estimator: LogisticRegression, params: {C: .inf}}}"
    evaluate_files(tmp_path, config, {}).write(tmp_path / "out")
    assert run_cli("verify", "out", "--recompute")[0] == 0


def test_a_kept_edit_is_announced_on_a_console_that_is_not_utf_8(tmp_path):
    write_files(tmp_path, CONFIG + "language: ja\n", {"p.csv": ROWS})
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert command("run", "config.yaml", "--out", "out", cwd=tmp_path, env=env).returncode == 0
    (tmp_path / "out" / "report.md").write_text("mine")
    done = command("run", "config.yaml", "--out", "out", "--force", cwd=tmp_path, env=env)
    assert "report.edited.md" in done.stdout + done.stderr


def test_a_truth_that_repeats_as_a_whole_gets_a_note():
    frame = pd.concat([pd.DataFrame(COLUMNS).assign(case=range(120))] * 3, ignore_index=True)
    assert "repeats its first rows" in refusal(evaluate, "binary", frame, TWO)
    frame["a"] = np.clip(frame.a + np.linspace(0, 0.01, len(frame)), 0, 1)
    assert "repeated_rows" in codes(evaluate("binary", frame, TWO))
    assert "repeated_rows" not in codes(evaluate("binary", frame, TWO, {"group": "case"}))


def test_na_is_asked_about_where_it_is_the_odd_one_out():
    columns = {"y": ["NA", *"12" * 9], "a": [*"12" * 9, "1"]}
    assert "`classes`" in refusal(evaluate, "multiclass", columns, {"a": {"prediction": "a"}})


def test_lists_of_labels_in_a_file_of_two_rows(tmp_path):
    config = "task: multilabel\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: p}}\n"
    assert (
        value(evaluate_files(tmp_path, config, {"p.csv": "y,p\n\"['a', 'b']\",['a']\n[],[]\n"}), "hamming_loss")
        == 1 / 4
    )


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("huge", [1e100, 1e200, -1.7e308])
def test_a_diverged_model_loses_and_leaves_the_others_whole(tmp_path, huge, language):
    y, good, other = np.random.default_rng(0).normal(size=(3, 200))
    columns = {"y": y, "a": y + good, "b": np.append(huge, (y + other)[1:]), "site": ["x", "y"] * 100}
    models = {name: {"prediction": name} for name in "ab"}
    results = evaluate("regression", columns, models, slices=["site"], language=language)
    assert (results.verdict.best, results.verdict.tied_with) == ("a", [] if huge == 1e100 else None)
    assert estimate(results, "rmse") == estimate(evaluate("regression", columns, {"a": models["a"]}), "rmse")
    assert estimate(results, "r2", "b").undefined == (None if huge == 1e100 else "overflow")
    assert "cross_check_failed" not in codes(results)
    assert results.write(tmp_path / "out").is_dir()


def test_rounding_alone_does_not_fail_the_cross_check():
    y, noise = np.random.default_rng(0).normal(0, 100, (2, 200))
    far = evaluate("regression", {"y": y + 1e15, "a": y + noise + 1e15}, {"a": {"prediction": "a"}})
    heavy = evaluate("binary", COLUMNS | {"w": [1e12] + [1] * 119}, TWO, {"weight": "w"})
    assert "cross_check_failed" not in codes(far) | codes(heavy)
