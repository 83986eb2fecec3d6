"""Where the models go wrong: residuals, and single rows."""

from functools import partial

from evalreport.figures import regression as figures
from evalreport.report import cells
from evalreport.report.page import Block, Cell, Gallery, Section, Table, gallery
from evalreport.results import Disagreement, Mistake
from evalreport.wording.notation import Notation
from evalreport.wording.view import View


def residuals(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.residuals)
    if not found:
        return None
    density = None if found[0].fit.counts is None else say("residuals.density")
    fit, against = (say.sentences(say(key), density) for key in ("residuals.fit", "residuals.residuals"))
    clouds = [
        cells.panels(view, "fit", "residuals.fit_alt", found, figures.fit, fit),
        cells.panels(view, "residuals", "residuals.residual_alt", found, figures.against_predicted, against),
    ]
    blocks: list[Block] = [
        *(clouds if found[1:] else [Gallery([figure for cloud in clouds for figure in cloud.figures])]),
        gallery("errors", say("residuals.errors_alt"), partial(figures.errors, view, found), say("residuals.errors")),
    ]
    return Section("residuals", say("residuals.title"), blocks)


_TITLES = {
    "confidence": "confident",
    "score": "confident",
    "residual": "largest",
    "wrong_labels": "most_labels",
    "loss": "costliest",
    "wrong_spans": "most_spans",
}


def _row_table(
    view: View,
    found: list[Mistake] | list[Disagreement],
    columns: list[tuple[str, list[Cell]]],
    title: str,
    text_columns: int,
) -> Table:
    """Each row's name and what it shares with others, then `columns`."""
    say, named = view.say, view.findings.data.row_names
    leads = [(say(f"mistakes.{named}"), [Cell(item.row or "") for item in found])] if named else []
    leads += [(column, [Cell(view.value_name(item.context[column])) for item in found]) for column in found[0].context]
    headers, cells_by_column = zip(*leads, *columns, strict=True)
    tied = say("mistakes.more_tied", count=found[-1].more_tied) if found[-1].more_tied else ""
    rows = [list(row) for row in zip(*cells_by_column, strict=True)]
    return Table(list(headers), rows, title, say.sentences(tied, cells.run_note(view)), len(leads) + text_columns)


def _mistake_table(view: View, found: list[Mistake]) -> Table:
    say, first, kind = view.say, found[0], found[0].kind or "score"
    spans = [(item.size, None, None) for item in found]
    write = Notation(0) if kind.startswith("wrong_") else Notation.fitting(spans, in_target_units=kind != "confidence")
    values = Notation.fitting(
        [(item.truth, None, None) for item in found if isinstance(item.truth, float)], in_target_units=True
    )

    def cell(value: float | str | list[str]) -> Cell:
        if isinstance(value, list):
            return Cell(say.list(value)) if value else Cell(say("mistakes.no_labels"), quiet=True)
        return Cell((values if kind == "loss" else write)(value) if isinstance(value, float) else value)

    columns = [
        (say("column.observed" if view.findings.residuals else "column.truth"), [cell(item.truth) for item in found]),
        (say("column.prediction"), [cell(item.prediction) for item in found]),
    ]
    if has_sizes := any(item.size is not None for item in found):
        columns.append(
            (say(f"mistakes.{kind}"), [cells.ABSENT if item.size is None else Cell(write(item.size)) for item in found])
        )
    title = say(f"mistakes.{_TITLES[kind]}" if has_sizes else "mistakes.some", model=first.model, metric=view.primary)
    return _row_table(view, found, columns, title, 0 if isinstance(first.truth, float) else 2)


def disagreements(view: View) -> Section | None:
    say, tables = view.say, []
    for model in view.featured:
        if found := [item for item in view.findings.disagreements if item.model == model]:
            sides = {model: [item.value for item in found], found[0].against: [item.other for item in found]}
            columns = [
                (say.name(name), [Cell(f"{value:.6g}".replace("-", "−")) for value in values])
                for name, values in sides.items()
            ]
            tables.append(
                _row_table(view, found, columns, say("mistakes.furthest", model=model, baseline=found[0].against), 0)
            )
    return Section("mistakes", say("mistakes.title_scores"), cells.first_open(tables)) if tables else None


def mistakes(view: View) -> Section | None:
    say, findings = view.say, view.findings
    blocks: list[Block] = []
    if changes := sorted(findings.changes, key=lambda change: view.ranked.index(change.model)):
        outcomes = ("fixed", "broken") if findings.data.classes else ("closer", "further")
        rows = [
            [cells.model_cell(view, item.model), *map(cells.count_cell, (item.fixed, item.broken))] for item in changes
        ]
        headers = [say("column.model"), *(say(f"mistakes.{outcome}") for outcome in outcomes)]
        blocks.append(Table(headers, rows, say("mistakes.changes", baseline=changes[0].against)))
    by_model = ([item for item in findings.mistakes if item.model == model] for model in view.featured)
    blocks += cells.first_open([_mistake_table(view, found) for found in by_model if found])
    return Section("mistakes", say("mistakes.title"), blocks) if blocks else None
