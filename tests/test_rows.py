"""Lists of rows, the table of all rows, several scores and the steps of a forecast."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, binary_columns, estimate, evaluate, random_problem, value
from test_ranking import DATA, judged_and_scored
from test_spans import sentences, tokens
from test_streams import differences

import evalreport
from evalreport.archive.migration import migrate
from evalreport.figures import canvas
from evalreport.inputs import loader
from evalreport.report import classification, forecasts, mistakes, trade_offs
from evalreport.report.page import Page, Table
from evalreport.report.rendering import render
from evalreport.results import Findings
from evalreport.wording.view import View

SCORES = {"right": {"best": "higher"}, "wait": {"best": "lower", "unit": "s"}}


def plain_rows(task, **rest):
    columns, model, more = random_problem(task, 0, 120)
    columns |= {f"q{name[1:]}": np.roll(own, 1, axis=0) for name, own in columns.items() if name[0] == "p"}
    other = {key: f"q{name[1:]}" if isinstance(name, str) else name for key, name in model.items()}
    data = {"truth": "y", "id": "id"} | more.pop("data", {})
    return pd.DataFrame(columns), {"task": task, "data": data, "models": {"a": model, "b": other}, **more, **rest}


def marks(names="ab", **rest):
    random, columns = np.random.default_rng(0), {}
    for name in names:
        columns |= {f"right_{name}": random.integers(2, size=120), f"wait_{name}": random.lognormal(size=120)}
    models = {name: {"scores": {key: f"{key}_{name}" for key in SCORES}} for name in names}
    return pd.DataFrame(columns), {"task": "scores", "scores": SCORES, "data": {"id": "id"}, "models": models, **rest}


def unanswered(policy):
    table, config = marks()
    config["models"]["a"]["missing"] = policy
    return table.assign(right_a=table["right_a"].mask(table.index % 5 == 0)), config


def survival():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"t": random.integers(1, 50, 120), "e": random.integers(2, size=120)})
    table[["a", "b"]] = random.random((120, 2))
    data, models = {"truth": {"time": "t", "event": "e"}, "id": "id"}, {name: {"score": name} for name in "ab"}
    return table, {"task": "survival", "data": data, "models": models}


def several_rows(task, table, data, output):
    return table, {"task": task, "data": data, "models": {name: {output: name} for name in "ab"}}


JOBS = {
    **{task: lambda task=task: plain_rows(task) for task in ("binary", "multiclass", "multilabel", "regression")},
    "costs": lambda: plain_rows("binary", costs={"false_positive": 1, "false_negative": 5}),
    "log loss": lambda: plain_rows("binary", primary="log_loss"),
    "scores": marks,
    "percentile": lambda: marks(primary="wait@p90"),
    "survival": survival,
    "ranking": lambda: several_rows("ranking", judged_and_scored(0).sort_values("q"), DATA, "score"),
    "spans": lambda: several_rows("spans", tokens(sentences(0)), {"truth": "y", "sequence": "sentence"}, "prediction"),
}


def job(name, folder):
    """Each case has a note that names it."""
    table, config = JOBS[name]()
    key = config["data"].get("query") or config["data"].get("sequence") or "id"
    table = table.assign(id=range(len(table))) if key == "id" else table
    table.assign(note="about " + table[key].astype(str)).to_parquet(folder / "rows.parquet", row_group_size=37)
    config["data"] = config["data"] | {"path": str(folder / "rows.parquet")}
    return key, config | NO_INTERVALS | {"baseline": "b", "report": {"columns": ["note"]}}


def tables(section):
    return [block for block in Page("en", "", "", "", "", sections=[section]).blocks() if isinstance(block, Table)]


@pytest.mark.parametrize("name", JOBS)
def test_changed_rows_agree_with_the_table_of_rows_and_with_a_stream(name, tmp_path, monkeypatch):
    key, config = job(name, tmp_path)
    results = evalreport.evaluate(config)
    rows = results.rows()
    assert list(rows.columns) == [key, "model", "truth", "output", "loss", "note"]
    assert (rows["note"] == "about " + rows[key]).all()
    loss = rows.pivot(index=key, columns="model", values="loss")
    gain = loss["b"] - loss["a"]
    assert (results.changes[0].fixed, results.changes[0].broken) == ((gain > 0).sum(), (gain < 0).sum())
    for kind, sizes in (("fixed", gain), ("broken", -gain)):
        listed = [row for row in results.changed_rows if row.kind == kind]
        assert [sizes[row.row] for row in listed] == pytest.approx(list(sizes[sizes > 0].nlargest(10)))
        assert [row.context for row in listed] == [{"note": f"about {row.row}"} for row in listed]
    shown = [table for table in tables(mistakes.mistakes(View(results))) if "note" in table.headers]
    assert sum(len(table.rows) for table in shown) == len(
        results.changed_rows + results.mistakes + results.suspect_labels
    )
    if name != "survival":
        monkeypatch.setattr(loader, "BATCH_VALUES", 200)
        streamed = evalreport.evaluate(config, stream=True)
        lists = (
            "changes",
            "changed_rows",
            "mistakes",
            "suspect_labels",
            "depth_curves",
            "case_differences",
            "span_errors",
        )
        assert differences(streamed, results, *lists) == {}


@pytest.mark.parametrize("policy", ["wrong", 0])
def test_no_answer_breaks_a_row(policy):
    table, config = unanswered(policy)
    results = evalreport.evaluate(config | NO_INTERVALS | {"data": {}, "baseline": "b"}, table)
    assert results.changes[0].broken == (table["right_a"].fillna(0) < table["right_b"]).sum()


def test_a_shorter_wait_is_a_fixed_row(tmp_path):
    table, results = marks()[0], evalreport.evaluate(job("percentile", tmp_path)[1])
    assert results.changes[0].fixed == (table["wait_a"] < table["wait_b"]).sum()


@pytest.mark.parametrize(("name", "unit"), [("ranking", "クエリ 24 件"), ("spans", "系列 80 件")])
def test_an_archive_of_cases_keeps_its_rows_and_recomputes(name, unit, tmp_path, run_cli):
    config = job(name, tmp_path)[1] | {"report": {"rows": True}, "language": "ja"}
    results = evalreport.evaluate(config)
    folder = results.write(tmp_path / "out", with_inputs=True)
    pd.testing.assert_frame_equal(evalreport.load(folder).rows(), results.rows())
    assert run_cli("verify", folder, "--recompute")[0] == 0
    page = (folder / "report.md").read_text("utf-8")
    assert unit in page
    assert "事例" not in page


def test_labels_that_every_model_is_sure_are_wrong():
    columns = binary_columns(0, 300, shifts=(3, 3))
    columns["y"][:12] ^= 1
    table = pd.DataFrame(columns).assign(id=range(300))
    results = evaluate("binary", table, {name: {"probability": name} for name in "ab"}, {"id": "id"}, **NO_INTERVALS)
    against = table[["a", "b"]].sub(table["y"], axis=0).abs().min(axis=1)
    expected = against[against >= 0.9].nlargest(10)
    assert len(expected) > 5
    assert {int(item.row): item.confidence for item in results.suspect_labels} == pytest.approx(dict(expected))


def test_a_users_text_stays_text_and_each_model_shows_its_own(tmp_path):
    long = "<b>bold</b> | *a* " + "word " * 30 + "<i>end</i>"
    for name, right in (("a", 0), ("b", 1)):
        pd.DataFrame({"id": [1, 2], "right": [right, 1], "said": [f"{name} {long}", "[1, 2)"]}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    models = {name: {"path": str(tmp_path / f"{name}.csv"), "score": "right"} for name in "ab"}
    config = {
        "task": "scores",
        "data": {"id": "id"},
        "models": models,
        "baseline": "b",
        "report": {"columns": ["said"]},
    }
    section = mistakes.mistakes(View(evalreport.evaluate(config | NO_INTERVALS)))
    broken = tables(section)[1]
    assert broken.headers == ["Id", "said (a)", "said (b)", "a", "b"]
    assert [cell.text + cell.rest for cell in broken.rows[0]] == ["1", f"a {long}", f"b {long}", "0", "1"]
    assert len(broken.rows[0][1].text) <= 60
    page = Page("en", "", "", "", "", sections=[section])
    assert "&lt;i&gt;end&lt;/i&gt;</details>" in render(page, {}, "html")
    assert r"\<i\>end\</i\></details>" in render(page, {}, "md")


def test_an_older_folders_disagreements_become_changed_rows():
    config = {
        "task": "scores",
        "score": {"name": "Loss", "best": "lower"},
        "models": {name: {"score": name} for name in "ab"},
    }
    stored = json.loads(evalreport.evaluate(config | NO_INTERVALS, {"a": [1, 5], "b": [3, 4]}).to_json())
    del stored["changed_rows"]
    rows = [{"model": "a", "against": "b", "row": "0", "value": own, "other": other} for own, other in ((1, 3), (5, 4))]
    view = View(Findings.model_validate(migrate(stored | {"disagreements": rows, "sections": ["disagreements"]})))
    listed = {table.title: [cell.text for cell in table.rows[0][-2:]] for table in tables(mistakes.mistakes(view))[1:]}
    assert listed == {"Rows worse": ["5", "4"], "Rows better": ["1", "3"]}


def drawn(section):
    with canvas.house_style():
        return {image.name: image.draw().axes[0] for image in Page("en", "", "", "", "", sections=[section]).images()}


@pytest.mark.parametrize("primary", ["right", "wait"])
def test_the_models_that_no_other_beats_on_both(primary):
    table, config = marks("abcd", primary=primary, data={})
    for name, right, wait in zip("abcd", (60, 90, 60, 90), (0.1, 2, 1, 50), strict=True):
        table[f"right_{name}"], table[f"wait_{name}"] = np.arange(120) < right, wait
    section = trade_offs.trade_offs(View(evalreport.evaluate(config | NO_INTERVALS, table)))
    assert section.blocks[0].figures[0].caption.startswith("Weighing right against wait leaves a and b:")
    [axes] = drawn(section).values()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("wait (s)", "right")
    assert sum(line.get_markerfacecolor() == "white" for line in axes.lines) == 2


def test_a_users_metric_reads_the_marks():
    table, config = marks(primary="wait", data={}, intervals={"resamples": 100})
    slow = evalreport.Metric("slow", lambda truth, output: np.mean(output > 1), "lower")
    found = estimate(evalreport.evaluate(config, table, metrics=[slow]), "slow", "b")
    assert found.low < found.value == (table["wait_b"] > 1).mean() < found.high


def test_no_answer_is_a_column_of_the_matrix_and_no_class():
    columns = {"y": list("xxyyzz"), "p": ["x", None, "y", "x", None, "z"]}
    results = evaluate("multiclass", columns, {"m": {"prediction": "p", "missing": "wrong"}}, **NO_INTERVALS)
    view = View(results.model_copy(update={"language": "ja"}))
    [axes] = drawn(classification.confusion(view)).values()
    assert [label.get_text() for label in axes.get_xticklabels()] == ["x", "y", "z", "（無回答）"]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["x", "y", "z"]
    assert [row[0].text for row in tables(classification.by_class(view))[0].rows] == ["x", "y", "z"]
    assert value(results, "answered") == pytest.approx(4 / 6)


def test_a_forecast_shows_its_error_by_step_and_where_its_worst_rows_are():
    random, steps = np.random.default_rng(0), range(1, 49)
    table = pd.MultiIndex.from_product(
        [["north", "south"], range(0, 96, 12), steps], names=["shop", "origin", "ahead"]
    ).to_frame(index=False)
    table["day"], table["y"] = table["origin"] + table["ahead"], 0.0
    table["p"] = random.normal(0, table["ahead"])
    data = {"time": "day", "series": "shop", "origin": "origin"}
    view = View(evaluate("regression", table, {"m": {"prediction": "p"}}, data, primary="mae", **NO_INTERVALS))
    [line] = drawn(forecasts.over_time(view))["steps"].lines
    assert dict(line.get_xydata()) == pytest.approx(dict(table["p"].abs().groupby(table["ahead"]).mean()))
    worst, listed = table.loc[table["p"].abs().idxmax()], tables(mistakes.mistakes(view))[0]
    first = {header: cell.text for header, cell in zip(listed.headers, listed.rows[0], strict=True)}
    assert (first["shop"], first["day"], first["step"]) == (worst["shop"], str(worst["day"]), str(worst["ahead"]))
