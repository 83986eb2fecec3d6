"""The verdict, the gates and the headline table alone, to post, to paste into a paper, or to log."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.report.cells import in_parts, metric_heading
from evalreport.report.flat import flat_json, flat_metrics
from evalreport.report.gates import gates
from evalreport.report.latex import latex
from evalreport.report.notes import titles
from evalreport.report.opening import headline, row_names, verdict
from evalreport.report.page import Block, Cell, Details, Page, Paragraph, Section, Table, unfolded
from evalreport.report.rendering import render
from evalreport.report.spreadsheet import safe_cell
from evalreport.results import Comparison, Findings, Measure, Pooled
from evalreport.text import is_wide
from evalreport.wording.sets_view import AnyView, view_of
from evalreport.wording.view import View

_MOST_COLUMNS_ON_PAPER = 4
_LETTERS_ON_PAPER, _INTERVAL_WIDTH = 76, 14
_MOST_COLUMNS_ON_SCREEN = 7
_MOST_OPEN_SETS = 4
Row = Sequence[str | float | None]


def _check(findings: Findings, metrics: Sequence[str]) -> None:
    known = list(dict.fromkeys(standing.metric for standing in findings.standings))
    for metric in metrics:
        if metric not in known:
            raise EvalReportError(f"--metrics: this report has no metric {quoted(metric)}. {suggestion(metric, known)}")


def _columns_on_paper(view: AnyView, metrics: Sequence[str]) -> int:
    """As many as fit across a plain article, whose tables do not wrap."""

    def width(text: str) -> int:
        return len(text) + sum(map(is_wide, text)) + 2

    if isinstance(view, View):
        heads = [metric_heading(view, key) for key in metrics or view.findings.settings.headline]
    else:
        heads = [max(map(view.say.name, view.ranked), key=width)] * (len(view.ranked) + 1)
    names, headings = max(map(width, row_names(view))), [max(width(head), _INTERVAL_WIDTH) for head in heads]
    fitting = (
        most
        for most in range(_MOST_COLUMNS_ON_PAPER, 1, -1)
        if all(names + sum(part) <= _LETTERS_ON_PAPER for part in in_parts(headings, most))
    )
    return next(fitting, 1)


def _sections(view: AnyView, most_columns: int, metrics: Sequence[str]) -> list[Section]:
    table = headline(view, most_columns, metrics)
    if named := titles(view):
        text = view.say("excerpt.notes", titles=view.say("list.semicolon").join(named))
        table = replace(table, blocks=[*table.blocks, Paragraph(text, "quiet")])
    return list(filter(None, [verdict(view), gates(view), table]))


def _change(view: View, found: Comparison) -> Paragraph:
    say, direction = view.say, view.metrics[view.primary].direction
    if found.p_adjusted is None:
        outcome = "untested"
    elif found.p_adjusted >= 1 - view.findings.settings.level:
        outcome = "unclear"
    else:
        outcome = "better" if ((found.difference or 0) > 0) == (direction == "higher") else "worse"
    who = say("sets.model_on", model=found.model, sets=view.test_set) if view.test_set else found.model
    change = view.in_words(found.measure, view.overall_notation(view.primary), signed=True)
    text = say(f"excerpt.{outcome}", model=who, metric=view.primary, change=change)
    return Paragraph(text, names=(say.name(found.model),))


def _against_baseline(view: AnyView) -> list[Section]:
    """What a reviewer asks first: what changed, and by how much."""
    say, by_baseline = view.say, dict[str, list[Block]]()
    for own in view.views:
        baseline = own.findings.settings.baseline or ""
        for found in (own.comparison(model, baseline) for model in own.featured if model != baseline):
            if found and found.difference is not None:
                by_baseline.setdefault(baseline, []).append(_change(own, found))
    sections = []
    for baseline, changes in by_baseline.items():
        is_long = len(view.views) > _MOST_OPEN_SETS
        blocks: list[Block] = [Details(say("sets.each"), changes)] if is_long else changes
        sections.append(Section("baseline", say("excerpt.against", baseline=baseline), blocks))
    return sections


def _number_rows(view: AnyView, metrics: Sequence[str]) -> list[Row]:
    """The headline with a column for each number, unrounded, so that a spreadsheet can compute with them."""
    say, ends = view.say, ("value", "low", "high")
    metrics = metrics or list(dict.fromkeys(key for own in view.views for key in own.findings.settings.headline))
    headers = [say(f"excerpt.{end}", metric=say.heading(key)) for key in metrics for end in ends]

    def numbers(found: Iterable[Measure | Pooled | None]) -> Row:
        return [getattr(item, end, None) for item in found for end in ends]

    rows: list[Row] = [[say("sets.test_set"), say("column.model"), *headers]]
    for own in view.views:
        rows += [[own.test_set, model, *numbers(own.estimate(model, key) for key in metrics)] for model in own.ranked]
        trivial = (Measure(value=own.findings.trivial.get(key)) for key in metrics)
        rows.append([own.test_set, say("column.trivial"), *numbers(trivial)])
    if isinstance(view, View):
        return [row[1:] for row in rows]
    for model in view.ranked if view.findings.pooled else ():
        rows.append([say("sets.pooled"), model, *numbers(view.pooled(key, model) for key in metrics)])
    return rows


def _cell_text(cell: Cell) -> str:
    return " ".join(filter(None, (cell.mark, cell.text, cell.detail and f"({cell.detail})")))


def _tsv(view: AnyView, metrics: Sequence[str]) -> str:
    rows = _number_rows(view, metrics)
    for section in filter(None, [verdict(view), gates(view)]):
        rows += [[], [section.title]]
        for block in unfolded(section.blocks):
            if isinstance(block, Table):
                rows += [block.headers, *(list(map(_cell_text, row)) for row in block.rows)]
            elif isinstance(block, Paragraph):
                rows.append([block.text])
    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(safe_cell, row) for row in rows)
    return stream.getvalue()


def excerpt(findings: Findings, kind: str, metrics: Sequence[str] = (), style: str = "plain") -> str:
    """`kind` is "markdown", "latex", "tsv" or "json". `metrics` stand in for the headline."""
    _check(findings, metrics := list(dict.fromkeys(metrics)))
    if kind == "json":
        kept = {
            field: [item for item in getattr(findings, field) if not metrics or item.metric in metrics]
            for field in ("estimates", "pooled")
        }
        return flat_json(flat_metrics(findings.model_copy(update=kept), style))
    if style != "plain":
        raise EvalReportError("--style names the keys of --format json. Add that, or leave --style out.")
    view = view_of(findings)
    if kind == "tsv":
        return _tsv(view, metrics)
    if kind == "latex":
        return latex(_sections(view, _columns_on_paper(view, metrics), metrics), view.say)
    sections = [*_against_baseline(view), *_sections(view, _MOST_COLUMNS_ON_SCREEN, metrics)]
    page = Page(findings.language, "", "", "", "", summary=sections)
    return render(page, {}, "md", layout="excerpt").rstrip() + "\n"
