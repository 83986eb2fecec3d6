"""The page, the terminal and `print` answer the reader's question first."""

import html
import re

import numpy as np
import pytest
from extremes import REPORTS
from helpers import CONFIG, NO_INTERVALS, ROWS, binary_columns, evaluate, value, write_files

import evalreport
from evalreport.archive.folder import read_manifest
from evalreport.archive.index import write_index
from evalreport.report.base_rates import explaining_shares
from evalreport.report.layout import report_page
from evalreport.report.notes import remarks
from evalreport.report.opening import data_line
from evalreport.report.page import Paragraph, Table
from evalreport.report.subgroups import subgroups
from evalreport.results import Note, Resolution
from evalreport.wording.sets_view import view_of
from evalreport.wording.view import View

FEW_RESAMPLES = {"intervals": {"resamples": 100}}


@pytest.mark.usefixtures("undrawn")
def test_the_terminal_gives_verdict_gates_notes_table_and_path(tmp_path, run_cli):
    write_files(tmp_path, CONFIG + "gates: [{model: m, metric: recall, at_least: 0.99}]", {"p.csv": ROWS})
    printed = run_cli("run", "config.yaml", "--out", "out")[1]
    places = [printed.index(text) for text in ("The ROC AUC of m", "gate failed", "! ", "Trivial predictor", "Report:")]
    assert places == sorted(places) and "streamed" not in printed
    results = evalreport.load("out")
    notes = re.findall("^! .*", printed, re.MULTILINE)
    assert re.findall("^! .*", str(results), re.MULTILINE) == notes and "gate failed" in str(results)
    notebook = html.unescape(html.unescape(results._repr_html_()))
    assert all(note.partition(": ")[2] in notebook for note in notes)


@pytest.mark.usefixtures("undrawn")
def test_the_terminal_says_what_a_stream_left_out(tmp_path, run_cli):
    write_files(tmp_path, CONFIG, {"p.csv": ROWS})
    printed = run_cli("run", "config.yaml", "--out", "out", "--stream")[1]
    assert re.search("streamed, so no value was cross-checked.* fine bins.*ROC AUC", printed)


def test_notes_are_merged_ordered_and_few(report):
    results = evalreport.load(report("multilabel"))
    first, second, third = View(results).ranked
    results.notes = [
        Note(code="imbalance", params={"label": "x", "share": 0.9}),
        Note(code="small_sample", params={"count": 9}),
        Note(code="small_sample", variant="classes", params={"count": 5, "classes": ["x"]}),
        *(Note(code="not_converged", model=model) for model in (third, first, second)),
        Note(code="negative_r2", model=first, params={"value": -1.0}),
        Note(code="group_leak", params={"count": 3}),
    ]
    shown, folded = remarks(View(results))
    assert [remark.title.split()[-1] for remark in shown] == ["groups", "converge", "negative", "small"]
    assert f"fitting {first} " in shown[1].text and shown[1].text.endswith(f"goes for {second} and {third}.")
    assert "With 9 rows" in shown[3].text and "Fewer than 5 rows" in shown[3].text
    assert [remark.title.split()[-1] for remark in folded] == ["unbalanced", "converge", "converge"]


@pytest.mark.parametrize("name", REPORTS)
def test_every_mark_has_its_legend_beside_it(report, name):
    page = report_page(view_of(evalreport.load(report(name))), read_manifest(report(name)))
    blocks = list(page.blocks())
    for at, table in enumerate(blocks):
        if isinstance(table, Table):
            after = next((block for block in blocks[at:] if not isinstance(block, Table)), None)
            key = table.note + (after.text if isinstance(after, Paragraph) else "")
            marks = {letter for row in table.rows for cell in row for letter in cell.mark + "†" * ("†" in cell.detail)}
            assert marks <= set(key), table.headers


@pytest.mark.usefixtures("undrawn")
def test_a_forecast_says_so_and_names_where_it_went_worst():
    day, shop = np.tile(np.arange(120), 3), np.repeat(["x", "y", "z"], 120)
    columns = {"y": day % 7, "p": day % 7 + 0.1 + (shop == "y") + 3 * (day >= 110), "day": day, "shop": shop}
    results = evaluate(
        "regression", columns, {"m": {"prediction": "p"}}, {"time": "day", "series": "shop"}, **NO_INTERVALS
    )
    assert "Forecast · 1 model" in results._repr_html_()
    assert re.search(r"does worst around day = 11\d.* The worst series of m is “y”", str(results))


def test_a_forecast_says_how_its_error_grows_with_the_step():
    day = np.arange(60)
    columns = {"y": day % 5, "p": day % 5 + 2 * (day % 3 + 1), "day": day, "made": day - day % 3 - 1}
    data = {"time": "day", "origin": "made"}
    results = evaluate("regression", columns, {"m": {"prediction": "p"}}, data, primary="mae", **NO_INTERVALS)
    assert "The MAE of m goes from 2.000 at step 1 to 6.000 at step 3." in str(results)


def test_the_weakest_class_is_named():
    truth = np.repeat(list("abc"), 10)
    called = np.array(list("a" * 10 + "bbbbbbaacc" + "c" * 10))
    results = evaluate("multiclass", {"y": truth, "p": called}, {"m": {"prediction": "p"}}, **NO_INTERVALS)
    assert "Of the classes, m is weakest on “b”, where its F1 is 0.750." in str(results)


def test_a_ranking_counts_its_wins_and_scores_name_the_models_worth_their_cost(report):
    ranking = evalreport.load(report("ranking"))
    [change] = [item for item in ranking.changes if item.model == "reranker"]
    assert f"Against bm25, reranker is better on {change.fixed} queries and worse on {change.broken}." in str(ranking)
    # medium is both cheaper and more accurate than older.
    assert "Weighing Accuracy against Cost leaves small, medium and large:" in str(evalreport.load(report("llm")))


@pytest.mark.parametrize(("data", "cases"), [({}, "60 patients"), ({"group": "patient"}, "60 rows")])
def test_clinical_terms_call_rows_patients_unless_a_patient_may_have_several(data, cases):
    columns = binary_columns(0, 60) | {"patient": np.arange(60) // 2}
    results = evaluate("binary", columns, {"a": {"score": "a"}}, data, report={"terms": "clinical"}, **NO_INTERVALS)
    assert f"· {cases} ·" in data_line(View(results))


@pytest.mark.parametrize(
    ("rows", "share", "advice"),
    [(9000, 0.2, "More test rows would settle"), (9000, 0.8, "More runs would help most"), (None, 0.8, "more runs")],
)
def test_a_tie_of_runs_says_whether_runs_or_rows_would_settle_it(report, rows, share, advice):
    results = evalreport.load(report("runs"))
    best, rival, _ = View(results).ranked
    results.resolutions = [Resolution(model=best, against=rival, detectable=0.02, rows_needed=rows)]
    for spread in results.run_spreads:
        spread.share_of_runs = share
    assert advice in str(results)


def test_thresholds_say_by_which_rule_and_on_which_rows_they_were_set(report):
    assert "different rules: the best cost (candidate) and a specificity" in str(evalreport.load(report("costs")))
    assert "different rules" not in str(evalreport.load(report("binary")))
    page = (report("costs") / "report.md").read_text("utf-8")
    assert "| As configured | validation rows |" in page and "| Best F1 | test rows |" in page
    assert "All are measured on the test rows." in page


def by_group(counts, **config):
    """Each group's counts of TP, FN, FP and TN."""
    outcomes = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (group, *outcome)
        for group, own in counts.items()
        for outcome, n in zip(outcomes, own, strict=True)
        for _ in range(n)
    ]
    columns = dict(zip(("group", "y", "p"), zip(*rows, strict=True), strict=True))
    results = evaluate("binary", columns, {"m": {"prediction": "p"}}, slices=["group"], **config)
    for info, own in zip(results.slices, counts.values(), strict=True):
        info.positive_share = sum(own[:2]) / sum(own)
    return results


def test_one_table_gives_each_groups_rates_and_the_named_gaps():
    counts = {"a": (40, 10, 5, 45), "b": (14, 6, 32, 48), "c": (30, 10, 12, 48)}
    results = by_group(counts, metrics=["f1", "recall", "selection_rate"], **FEW_RESAMPLES)
    table = subgroups(View(results)).blocks[0]
    assert table.headers[1:6] == [
        "Rows",
        "Share of positives",
        "Selection rate",
        "False negative rate",
        "False positive rate",
    ]
    assert [[cell.text for cell in row[:6]] for row in table.rows] == [
        ["group: a", "100", "50%", "0.450", "0.200", "0.100"],
        ["group: b", "100", "20%", "0.460", "0.300", "0.400"],
        ["group: c", "100", "40%", "0.420", "0.250", "0.200"],
        ["Demographic parity difference", "", "", "0.040", "", ""],
        ["Equal opportunity difference", "", "", "", "0.100", ""],
        ["Equalised odds difference", "", "", "", "", "0.300"],
    ]
    assert table.rows[0][4].detail == "0.112–0.330"  # Wilson's, for 10 of 50


@pytest.mark.parametrize(
    ("rare", "explained"), [((80, 20, 380, 1520), {"precision", "f1", "npv"}), ((500, 400, 800, 200), set())]
)
def test_a_gap_is_put_down_to_the_share_of_positives_only_if_that_explains_it(rare, explained):
    """The first has the recall and specificity of the common group. The second has nearly its share of positives."""
    results = by_group(
        {"common": (800, 200, 200, 800), "rare": rare}, metrics=["precision", "f1", "npv"], **FEW_RESAMPLES
    )
    flagged = [gap for gap in results.slice_gaps if gap.flagged]
    assert {gap.metric for gap in flagged} == {"precision", "f1", "npv"}
    assert {gap.metric for gap in flagged if explaining_shares(View(results), gap)} == explained
    assert ("share of positives, " in str(results)) == bool(explained)


@pytest.mark.usefixtures("undrawn")
def test_the_index_draws_each_model_over_time_and_marks_new_test_data(tmp_path, monkeypatch):
    runs, drawn = [], []
    for day, (seed, shift) in enumerate([(0, 1.5), (0, 0.2), (1, 1.4)]):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86_400))
        columns = binary_columns(seed, 200, shifts=(2, shift))
        runs.append(evaluate("binary", columns, {name: {"score": name} for name in "ab"}, **FEW_RESAMPLES))
    for name, results in zip("zyx", runs, strict=True):
        results.write(tmp_path / name)
    monkeypatch.setattr("evalreport.archive.index.draw_images", lambda page: drawn.extend(page.images()) or {})
    monkeypatch.setattr("evalreport.archive.index.render", lambda page, *_, **__: page.summary[0].blocks[-1].text)
    assert write_index(tmp_path).read_text().startswith("The test data changed at x.")
    [axes] = drawn[0].draw().axes
    change, *lines = axes.lines
    assert list(change.get_xdata()) == [1.5, 1.5]
    assert [list(line.get_ydata()) for line in lines] == [
        [value(run, "roc_auc", model) for run in runs] for model in "ab"
    ]
    assert [len(bars.get_segments()) for bars in axes.collections] == [3, 3]
