"""A report is sent to other people, so it holds no row's content unless that was asked for."""

import numpy as np
import pandas as pd
import pytest
from helpers import contents
from problems import TASKS, problem

import evalreport

MARK = "zq7"


def leaks(folder, *planted):
    texts = {
        name: pd.read_parquet(folder / name).to_csv().encode() if name.endswith(".parquet") else content
        for name, content in contents(folder).items()
    }
    return [name for name, content in texts.items() if any(mark.encode() in content for mark in (MARK, *planted))]


def stored(tmp_path, frame, config, data=None, **rest):
    frame.to_parquet(tmp_path / "p.parquet")
    data = config["data"] | {"path": str(tmp_path / "p.parquet")} | (data or {})
    results = evalreport.evaluate(config | {"data": data, "intervals": {"resamples": 0}} | rest)
    return results, results.write(tmp_path / "out")


@pytest.mark.parametrize("task", TASKS)
def test_no_file_holds_an_id_a_group_or_a_spare_column(tmp_path, task):
    frame, config = problem(task, n=40)
    frame = frame.assign(id=MARK + frame.id, site=[f"{MARK}{site}" for site in frame.site], secret=f"{MARK} note")
    data = {"id": "id", "group": "site", "where": {"id": list(frame.id[:30]), "site": list(set(frame.site))[:8]}}
    models = {name: config["models"][name] for name in "ab"}
    _, folder = stored(tmp_path, frame, config, data, models=models, baseline="a", report={"row_ids": False})
    assert leaks(folder) == []


def test_a_search_for_segments_lists_no_rows_values_from_columns_that_were_never_named(tmp_path):
    frame, config = problem("binary", n=300)
    frame["diagnosis"] = [f"{MARK}{row % 3}" for row in range(300)]
    results, folder = stored(tmp_path, frame, config, {"id": "id"}, segments="auto", baseline="a")
    assert "diagnosis" in results.segment_search.columns
    assert results.mistakes[0].row.startswith("r")
    assert leaks(folder) == []


def test_fitted_predictions_and_residuals_cannot_be_matched_to_rows(tmp_path):
    frame, config = problem("regression", n=60)
    frame = frame.assign(id=MARK + frame.id, site=[f"{MARK}{site}" for site in frame.site])
    models = {"ridge": {"estimator": "Ridge"}}
    data = {"id": "id", "group": "site", "features": ["a", "b"]}
    results, folder = stored(
        tmp_path, frame, config, data, models=models, folds=3, slices=["kind"], report={"row_ids": False}
    )
    assert leaks(folder) == []
    for path in (path for path in folder.rglob("*") if path.suffix in (".csv", ".parquet") and path.stem != "metrics"):
        saved = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        assert "kind" not in saved
        assert not np.array_equal(saved.truth, frame.y)
    points = results.residuals[0].fit
    assert max(abs(np.corrcoef(side, frame.y)[0, 1]) for side in (points.x, points.y)) < 0.5


def test_what_was_asked_for_is_shown(tmp_path):
    frame, config = problem("binary", n=40)
    _, folder = stored(tmp_path, frame.assign(question=f"{MARK}?"), config, report={"columns": ["question"]})
    assert {"results.json", "report.html", "report.md"} <= set(leaks(folder))
