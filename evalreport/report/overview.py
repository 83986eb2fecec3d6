"""The models side by side."""

from collections.abc import Sequence

from evalreport.report.cells import ABSENT, footnotes, in_parts, legend, measure_cell, metric_heading, model_cell
from evalreport.report.page import Block, Cell, Details, Paragraph, Section, Table
from evalreport.wording.notation import Notation
from evalreport.wording.view import View

_MOST_METRIC_COLUMNS = 7
_MOST_MODEL_COLUMNS = 5


def column(view: View, metric: str, write: Notation) -> dict[str, Cell]:
    """Each model's cell, marked as far as the evidence goes."""
    if not (standing := next((item for item in view.findings.standings if item.metric == metric), None)):
        return {}
    found = {model: view.estimate(model, metric) for model in view.ranked}
    values = {model: item.value for model, item in found.items() if item and item.value is not None}
    # No test says who is nearest a target, and a narrow interval that does not cover is no merit.
    info, uncovered = view.metrics[metric], [note for note in view.findings.notes if note.code == "coverage_off"]
    is_ranked = (
        len(set(values.values())) > 1 and info.direction != "target" and not (info.family == "width" and uncovered)
    )
    cells = {}
    for model, estimate in found.items():
        leads = is_ranked and standing.best is not None and values.get(model) == values[standing.best]
        mark = "★" if standing.tied_with == [] else "☆"
        mark = mark if leads else "≈" if model in (standing.tied_with or []) and is_ranked else ""
        cells[model] = measure_cell(view.say, estimate, write, mark, leads)
    return cells


def _column(view: View, metric: str) -> dict[str | None, Cell]:
    """With the trivial predictor's cell under None."""
    write, trivial = view.overall_notation(metric), view.findings.trivial.get(metric)
    cells = dict[str | None, Cell](column(view, metric, write).items())
    return cells | {None: ABSENT if trivial is None else Cell(write(trivial), quiet=True)}


def _has_trivial(view: View) -> bool:
    return any(value is not None for value in view.findings.trivial.values())


def _reasons(view: View, metrics: Sequence[str]) -> str:
    return footnotes(view, ((metric, view.estimate(model, metric)) for metric in metrics for model in view.ranked))


def _headline_tables(view: View, shown: Sequence[str], most_columns: int) -> list[Table]:
    tables = []
    for metrics in in_parts(shown, most_columns):
        columns = [_column(view, metric) for metric in metrics]
        rows = [[model_cell(view, model), *(column[model] for column in columns)] for model in view.ranked]
        if _has_trivial(view):
            rows.append([Cell(view.say("column.trivial"), quiet=True), *(column[None] for column in columns)])
        tables.append(Table([view.say("column.model"), *(metric_heading(view, metric) for metric in metrics)], rows))
    return tables


def _all_metrics(view: View) -> list[Block]:
    tested = {standing.metric for standing in view.findings.standings}
    columns = {metric: _column(view, metric) for metric in view.metrics if metric in tested}
    trivial = _has_trivial(view)
    tables = [
        Table(
            [view.say("column.metric"), *map(view.say.name, models), *[view.say("column.trivial")] * trivial],
            [
                [Cell(metric_heading(view, metric)), *(column[model] for model in models), *[column[None]] * trivial]
                for metric, column in columns.items()
            ],
        )
        for models in in_parts(view.ranked, _MOST_MODEL_COLUMNS)
    ]
    key = view.say.sentences(legend(view, tables), view.say("table.arrows"), _reasons(view, list(columns)))
    return [*tables, Paragraph(key, "quiet")]


def _key(view: View, shown: Sequence[str], tables: list[Table]) -> str:
    say, findings = view.say, view.findings
    return say.sentences(
        say("table.intervals", level=view.level) if findings.settings.resamples else None,
        legend(view, tables),
        say("runs.means") if any(model.runs for model in findings.models) else None,
        say("table.arrows"),
        view.omitted_start and say("table.omitted_start", start=view.omitted_start),
        say("table.trivial_class" if findings.data.classes else "table.trivial_mean") if _has_trivial(view) else None,
        _reasons(view, shown),
    )


def headline(view: View, most_columns: int = _MOST_METRIC_COLUMNS, metrics: Sequence[str] = ()) -> list[Block]:
    """The headline metrics or those given, and the key to their marks."""
    shown = metrics or view.findings.settings.headline
    tables = _headline_tables(view, shown, most_columns)
    return [*tables, Paragraph(_key(view, shown, tables), "quiet")]


def title(view: View) -> str:
    return view.say("overview.title" if view.ranked[1:] else "overview.title_one")


def overview(view: View) -> Section:
    blocks = headline(view)
    if {standing.metric for standing in view.findings.standings} - set(view.findings.settings.headline):
        blocks.append(Details(view.say("overview.all"), _all_metrics(view)))
    return Section("overview", title(view), blocks)
