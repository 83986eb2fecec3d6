"""`evalreport show`, and the flat mapping of values."""

import csv
import json
import math
import os
import re
import shutil
import subprocess

import cmarkgfm
import pytest
from extremes import HOSTILE, hostile
from helpers import CONFIG, NO_INTERVALS, ROWS, binary_columns, estimate, evaluate, evaluate_files

import evalreport
from evalreport.report.excerpt import excerpt
from evalreport.report.flat import flat_metrics
from evalreport.report.latex import latex
from evalreport.report.page import Cell, Paragraph, Section, Table
from evalreport.wording.catalogue import Wording

NAMES = [
    *HOSTILE,
    r"\input{x} 100% #1 & ~^",
    "[1cm]",
    "*",
    '"a"\tb\nc',
    "-x--y",
    "£5 €6 §7",
    "café ąð Привет 森 😀 e\u0301\u0301",
]


@pytest.fixture(scope="module")
def awkward():
    columns = binary_columns(0, 60, shifts=(2, 1))
    models = {name: {"probability": "ab"[at % 2]} for at, name in enumerate(NAMES) if name.isprintable()}
    gates = [{"model": "=1+1", "metric": "recall", "at_least": 0.99}]
    return evaluate("binary", columns, models, gates=gates, intervals={"resamples": 200})


def typeset(folder, fragment):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("EVALREPORT_REQUIRE_LATEX") else pytest.skip)("pdflatex is not on PATH")
    (folder / "paper.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{fragment}\\end{{document}}", "utf-8"
    )
    run = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(run, cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    assert b"Missing character" not in (folder / "paper.log").read_bytes()


def test_markdown_is_the_top_of_the_report_and_nothing_else(report, run_cli):
    status, printed = run_cli("show", report("binary"))
    assert status == 0
    assert re.findall("^#.*", printed, re.MULTILINE) == ["### Against logistic", "### Verdict", "### Side by side"]
    whole = (report("binary") / "report.md").read_text("utf-8").splitlines()
    top = printed.partition("### Verdict")[2].splitlines()
    assert [line for line in top if line not in whole and not line.startswith("#")] == [
        "Notes in the full report: Subgroups differ; Probabilities are miscalibrated; Probabilities of exactly 0 or 1."
    ]
    assert cmarkgfm.github_flavored_markdown_to_html(printed).count("<table>") == 1


def test_flat_metrics_are_overall_test_values(report, run_cli):
    results = evalreport.load(report("overfitting"))
    flat, found = flat_metrics(results), estimate(results, results.verdict.metric)
    key = f"{found.model}/{found.metric}"
    assert (flat[key], flat[f"{key}/low"], flat[f"{key}/high"]) == (found.value, found.low, found.high)
    assert json.loads(run_cli("show", report("overfitting"), "--format", "json")[1]) == flat
    undefined = flat_metrics(evaluate("regression", {"y": [1, 1], "p": [1, 2]}, {"m": {"prediction": "p"}}))
    assert "m/r2" not in undefined and all(map(math.isfinite, undefined.values()))


def test_metrics_choose_the_columns(report, run_cli):
    assert (
        "| Model | MCC\xa0↑ | Log loss\xa0↓ |\n" in run_cli("show", report("binary"), "--metrics", "mcc, log_loss")[1]
    )
    flat = json.loads(run_cli("show", report("binary"), "--metrics", "mcc", "--format", "json")[1])
    assert {key.split("/")[1] for key in flat} == {"mcc"}
    status, printed = run_cli("show", report("binary"), "--metrics", "mcc,roc_acu")
    assert status == 2 and "Did you mean 'roc_auc'?" in printed


@pytest.mark.usefixtures("undrawn")
def test_changed_results_are_not_shown(tmp_path, run_cli):
    path = evaluate_files(tmp_path, CONFIG, {"p.csv": ROWS}).write(tmp_path / "out") / "results.json"
    path.write_text(path.read_text().replace("0.6666", "0.9999"))
    status, printed = run_cli("show", "out")
    assert status == 2 and "does not match its checksum" in printed


def test_tsv_holds_plain_numbers_and_no_formula(awkward):
    rows = list(csv.reader(excerpt(awkward, "tsv", ["roc_auc"]).splitlines(), delimiter="\t"))
    found = estimate(awkward, "roc_auc", "=1+1")
    assert rows[0] == ["Model", "ROC AUC", "ROC AUC, low", "ROC AUC, high"]
    assert ["'=1+1", *map(repr, (found.value, found.low, found.high))] in rows
    assert {len(row) for row in rows[: rows.index([])]} == {4}
    assert ["Verdict"] in rows and ["1 of 1 gate failed"] in rows
    assert [cell for row in rows for cell in row if re.match(r"[=@+]|-\D", cell)] == []


def test_markdown_keeps_names_as_text():
    markup = cmarkgfm.github_flavored_markdown_to_html(
        excerpt(hostile(), "markdown"), cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    assert markup.count("<table>") == 2 and not re.search("<img|<a |<em>", markup)


def test_latex_compiles_with_any_name_and_every_symbol(tmp_path, awkward):
    english = "".join(Wording("en").messages.values())
    symbols = " ".join(sorted({letter for letter in english if not letter.isascii()})) + " ★☆≈↑↓κ²−×†▼£€¥§° 1×10⁻⁶"
    table = Table(["[a]", "*"], [[Cell(name, name, strong=at % 2 == 0), Cell(name)] for at, name in enumerate(NAMES)])
    names = latex([Section("", NAMES[7], [table, Paragraph(" ".join(NAMES), names=tuple(NAMES))])], Wording("en"))
    marks = latex([Section("", "", [Paragraph(symbols)])], Wording("en"))
    assert "U+" not in marks
    assert r"\textbackslash{}input\{x\} 100\% \#1 \&" in names
    typeset(tmp_path, names + marks + excerpt(awkward, "latex"))


def test_japanese_latex_says_what_it_needs(report, run_cli):
    printed = run_cli("show", report("japanese"), "--format", "latex")[1]
    assert "LuaLaTeX" in printed.splitlines()[0] and r"\subsection*{結論}" in printed and "U+" not in printed


@pytest.mark.parametrize(
    ("model", "outcome"), [("a", "clearly better"), ("b", "no clear difference"), ("c", "clearly worse")]
)
@pytest.mark.parametrize("primary", ["roc_auc", "brier"])
def test_a_comment_leads_with_the_change_from_the_baseline(model, outcome, primary):
    columns = binary_columns(0, 400, shifts=(3, 1.5, 0.2, 1.5))
    models = {"new": {"probability": model}, "old": {"probability": "d"}}
    results = evaluate("binary", columns, models, baseline="old", primary=primary, intervals={"resamples": 200})
    heading, _, first, *_ = excerpt(results, "markdown").splitlines()
    [found] = [item for item in results.comparisons if item.metric == primary]
    numbers = [float(text.replace("−", "-")) for text in re.findall(r"[+−][\d.]+", first)]
    assert numbers == pytest.approx([found.difference, found.low, found.high], abs=5e-4)
    assert (heading, first[:8]) == ("### Against old", "**new**:") and first.endswith(f", {outcome}.")


def test_json_escapes_what_would_reorder_a_line():
    results = evaluate(
        "regression", {"y": [1, 2], "p": [1, 3]}, {"森\u202eab\u2066": {"prediction": "p"}}, **NO_INTERVALS
    )
    printed = excerpt(results, "json")
    assert r"森\u202eab\u2066/mae" in printed and "\u202e" not in printed
    assert json.loads(printed) == results.to_metrics()
