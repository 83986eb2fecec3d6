"""Where the models go wrong: residuals, and single rows."""

from functools import partial

from evalreport.figures import regression as figures
from evalreport.report import cells
from evalreport.report.page import Block, Cell, Gallery, Section, Table, gallery
from evalreport.results import Mistake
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


def _mistake_table(view: View, found: list[Mistake]) -> Table:
    say, first, row_names = view.say, found[0], view.findings.data.row_names
    title, size = "confident", "confidence" if view.estimate(first.model, "brier") else "score"
    if isinstance(first.truth, float):
        title, size = "largest", "residual"
    elif isinstance(first.truth, list):
        title, size = "most_labels", "wrong_labels"
    spans = [(item.size, None, None) for item in found]
    write = Notation(0) if size == "wrong_labels" else Notation.fitting(spans, in_target_units=size != "confidence")

    def cell(value: float | str | list[str] | None) -> Cell:
        if isinstance(value, list):
            return Cell(say.list(value)) if value else Cell(say("mistakes.no_labels"), quiet=True)
        return Cell(write(value) if isinstance(value, float) else value or "")

    columns: dict[str, list[float | str | list[str] | None]] = {
        f"mistakes.{row_names}": [item.row for item in found],
        "column.truth": [item.truth for item in found],
        "column.prediction": [item.prediction for item in found],
        f"mistakes.{size}": [item.size for item in found],
    }
    shown = {say(key): list(map(cell, values)) for key, values in columns.items() if values[0] is not None}
    return Table(
        list(shown),
        [list(row) for row in zip(*shown.values(), strict=True)],
        say("mistakes.some" if first.size is None else f"mistakes.{title}", model=first.model),
        text_columns=bool(row_names) + (0 if size == "residual" else 2),
    )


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
