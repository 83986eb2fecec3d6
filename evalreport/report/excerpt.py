"""The verdict, the gates and the headline table alone, to post, to paste into a paper, or to log."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.report import overview
from evalreport.report.cells import in_parts, metric_heading
from evalreport.report.flat import flat_json, flat_metrics
from evalreport.report.gates import gates
from evalreport.report.latex import latex
from evalreport.report.notes import titles
from evalreport.report.page import Cell, Page, Paragraph, Section, Table
from evalreport.report.rendering import render
from evalreport.report.verdict import verdict
from evalreport.results import Comparison, Findings, Measure
from evalreport.text import is_formula, is_wide, printable
from evalreport.wording.view import View

_MOST_COLUMNS_ON_PAPER = 4
_LETTERS_ON_PAPER, _INTERVAL_WIDTH = 76, 14
_MOST_COLUMNS_ON_SCREEN = 7
Row = Sequence[str | float | None]


def _with_headline(findings: Findings, metrics: list[str]) -> Findings:
    known = [standing.metric for standing in findings.standings]
    for metric in metrics:
        if metric not in known:
            raise EvalReportError(f"--metrics: this report has no metric {quoted(metric)}. {suggestion(metric, known)}")
    return findings.model_copy(update={"settings": findings.settings.model_copy(update={"headline": metrics})})


def _columns_on_paper(view: View) -> int:
    """As many as fit across a plain article, whose tables do not wrap."""

    def width(text: str) -> int:
        return len(text) + sum(map(is_wide, text)) + 2

    names = max(width(name) for name in (view.say("column.trivial"), *map(view.say.name, view.ranked)))
    headings = [max(width(metric_heading(view, key)), _INTERVAL_WIDTH) for key in view.findings.settings.headline]
    fitting = (
        most
        for most in range(_MOST_COLUMNS_ON_PAPER, 1, -1)
        if all(names + sum(part) <= _LETTERS_ON_PAPER for part in in_parts(headings, most))
    )
    return next(fitting, 1)


def _sections(view: View, most_columns: int) -> list[Section]:
    blocks = overview.headline(view, most_columns)
    if named := titles(view):
        blocks.append(Paragraph(view.say("excerpt.notes", titles=view.say("list.semicolon").join(named)), "quiet"))
    return list(filter(None, [verdict(view), gates(view), replace(overview.overview(view), blocks=blocks)]))


def _change(view: View, found: Comparison) -> Paragraph:
    say, direction = view.say, view.metrics[view.primary].direction
    measure = Measure(value=found.difference, low=found.low, high=found.high)
    if found.p_adjusted is None:
        outcome = "untested"
    elif found.p_adjusted >= 1 - view.findings.settings.level:
        outcome = "unclear"
    else:
        outcome = "better" if ((found.difference or 0) > 0) == (direction == "higher") else "worse"
    change = view.in_words(measure, view.overall_notation(view.primary), signed=True)
    text = say(f"excerpt.{outcome}", model=found.model, metric=view.primary, change=change)
    return Paragraph(text, names=(say.name(found.model),))


def _against_baseline(view: View) -> list[Section]:
    """What a reviewer asks first: what changed, and by how much."""
    baseline = view.findings.settings.baseline or ""
    found = (view.comparison(model, baseline) for model in view.featured if model != baseline)
    changes = [_change(view, item) for item in found if item and item.difference is not None]
    return [Section("baseline", view.say("excerpt.against", baseline=baseline), [*changes])] if changes else []


def _number_rows(view: View) -> list[Row]:
    """The headline with a column for each number, unrounded, so that a spreadsheet can compute with them."""
    say, metrics = view.say, view.findings.settings.headline
    headers = [say(f"excerpt.{end}", metric=say.heading(key)) for key in metrics for end in ("value", "low", "high")]
    rows: list[Row] = [[say("column.model"), *headers]]
    for model in view.ranked:
        found = [view.estimate(model, metric) for metric in metrics]
        rows.append([model, *(getattr(item, end, None) for item in found for end in ("value", "low", "high"))])
    trivial = (number for metric in metrics for number in (view.findings.trivial.get(metric), None, None))
    return [*rows, [say("column.trivial"), *trivial]]


def _cell_text(cell: Cell) -> str:
    return " ".join(filter(None, (cell.mark, cell.text, cell.detail and f"({cell.detail})")))


def _spreadsheet_text(text: str) -> str:
    return "'" + printable(text) if is_formula(text) else printable(text)


def _tsv(view: View) -> str:
    rows = _number_rows(view)
    for section in filter(None, [verdict(view), gates(view)]):
        rows += [[], [section.title]]
        for block in section.blocks:
            if isinstance(block, Table):
                rows += [block.headers, *(list(map(_cell_text, row)) for row in block.rows)]
            elif isinstance(block, Paragraph):
                rows.append([block.text])
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(
        [_spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return stream.getvalue()


def excerpt(findings: Findings, kind: str, metrics: Sequence[str] = (), style: str = "plain") -> str:
    """`kind` is "markdown", "latex", "tsv" or "json". `metrics` stand in for the headline."""
    if metrics:
        findings = _with_headline(findings, list(dict.fromkeys(metrics)))
    if kind == "json":
        kept = [item for item in findings.estimates if not metrics or item.metric in metrics]
        return flat_json(flat_metrics(findings.model_copy(update={"estimates": kept}), style))
    if style != "plain":
        raise EvalReportError("--style names the keys of --format json. Add that, or leave --style out.")
    view = View(findings)
    if kind == "tsv":
        return _tsv(view)
    if kind == "latex":
        return latex(_sections(view, _columns_on_paper(view)), view.say)
    sections = [*_against_baseline(view), *_sections(view, _MOST_COLUMNS_ON_SCREEN)]
    page = Page(findings.language, "", "", "", "", summary=sections)
    return render(page, {}, "md", layout="excerpt").rstrip() + "\n"
