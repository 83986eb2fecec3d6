"""Where the models go wrong: residuals, and single rows."""

from collections.abc import Sequence
from functools import partial

from evalreport.figures import regression as figures
from evalreport.figures.confusion import class_name
from evalreport.report import cells
from evalreport.report.page import Block, Cell, Details, Gallery, Paragraph, Section, Table, gallery
from evalreport.results import ChangedRow, Mistake, Shown, SuspectLabel, Topic
from evalreport.wording.notation import Notation
from evalreport.wording.view import View

Listed = Sequence[Mistake] | Sequence[ChangedRow] | Sequence[SuspectLabel]
Columns = list[tuple[str, list[Cell]]]
_LONGEST = 60  # letters of a user's text that show before a click
_SPAN_ERRORS = ("wrong_type", "wrong_boundary", "missed", "spurious")
_TITLES = {
    "confidence": "confident",
    "score": "confident",
    "residual": "largest",
    "wrong_labels": "most_labels",
    "loss": "costliest",
    "wrong_spans": "most_spans",
}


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


def span_errors(view: View) -> Section:
    say, found = view.say, {item.model: item for item in view.findings.span_errors}
    rows = [
        [cells.model_cell(view, model), *(cells.count_cell(getattr(found[model], kind)) for kind in _SPAN_ERRORS)]
        for model in view.ranked
    ]
    headers = [say("column.model"), *(say(f"span_errors.{kind}") for kind in _SPAN_ERRORS)]
    note = say.sentences(say("span_errors.note", count=sum(view.findings.data.class_counts)), cells.run_note(view))
    return Section("spans", say("span_errors.title"), [Table(headers, rows, note=note)])


def _text_cell(text: str) -> Cell:
    if len(text) <= 1.2 * _LONGEST:
        return Cell(text)
    end = max(text.rfind(" ", _LONGEST // 2, _LONGEST), 0) or _LONGEST
    return Cell(text[:end], rest=text[end:])


def _context_columns(view: View, found: Listed) -> Columns:
    """Each row's name, its slices and the user's columns. Where the baseline's own differ, they follow the model's."""
    say, named, first = view.say, view.findings.data.row_names, found[0]

    def cell(column: str, text: str | None) -> Cell:
        if text is None:
            return Cell(view.value_name(None), quiet=True)
        return _text_cell(text if column in view.findings.settings.columns else view.value_name(text))

    columns = [(say(f"mistakes.{named}"), [Cell(item.row or "") for item in found])] if named else []
    of_baseline = [item.context | item.other_context for item in found if isinstance(item, ChangedRow)]
    for column in first.context:
        own = [cell(column, item.context[column]) for item in found]
        other = [cell(column, context[column]) for context in of_baseline]
        if isinstance(first, ChangedRow) and other != own:
            sides = ((first.model, own), (first.against, other))
            columns += [(say("list.aside", text=column, aside=model), side) for model, side in sides]
        else:
            columns.append((column, own))
    return columns


def _number_notation(values: Sequence[Sequence[Shown | None]]) -> Notation:
    """With the digits that it takes to tell the numbers of a row apart."""
    rows = [own for row in zip(*values, strict=True) if (own := [value for value in row if isinstance(value, float)])]
    numbers, gaps = [value for row in rows for value in row], [max(row) - min(row) for row in rows]
    if all(value.is_integer() for value in numbers):
        return Notation(0)
    by_size, by_gap = (
        Notation.fitting([(value, None, None) for value in own], in_target_units=True) for own in (numbers, gaps)
    )
    return Notation(max(by_size.decimals, by_gap.decimals - 2 if any(gaps) else by_size.decimals))


def _row_table(
    view: View, found: Listed, title: str, outputs: list[tuple[str, list[Shown]]], sizes: Columns, note: str = ""
) -> Table:
    """Any list of rows: what names each, its truth, the `outputs` under their headings, and why it is listed."""
    say, truth = view.say, [item.truth for item in found if item.truth is not None]
    heading = say("column.observed" if view.findings.residuals else "listed.truth")
    shown = [(heading, truth), *outputs] if truth else outputs
    write = _number_notation([values for _, values in shown])

    def cell(value: Shown) -> Cell:
        if isinstance(value, float):
            return Cell(write(value))
        text = say("list.comma").join(value) if isinstance(value, list) else class_name(view, value)
        return _text_cell(text) if text else Cell(say("mistakes.no_labels"), quiet=True)

    leads = _context_columns(view, found)
    columns = [*leads, *((heading, list(map(cell, values))) for heading, values in shown), *sizes]
    headers, cells_by_column = zip(*columns, strict=True)
    tied = say("mistakes.more_tied", count=found[-1].more_tied) if found[-1].more_tied else ""
    note = say.sentences(note, tied, say("listed.legend"), cells.run_note(view))
    texts = len(leads) + sum(not isinstance(values[0], float) for _, values in shown)
    return Table(list(headers), [list(row) for row in zip(*cells_by_column, strict=True)], title, note, texts)


def _size_column(
    heading: str, sizes: Sequence[float | None], *, is_share: bool = False, signed: bool = False
) -> Columns:
    if all(size is None for size in sizes):
        return []
    write = Notation() if is_share else Notation.fitting([(size, None, None) for size in sizes], in_target_units=True)
    if not is_share and all(size is None or size.is_integer() for size in sizes):
        write = Notation(0)
    return [(heading, [cells.ABSENT if size is None else Cell(write(size, signed=signed)) for size in sizes])]


def _query_metric(view: View) -> str | None:
    """A query's loss is what it lacks of a perfect score, and the score itself reads better."""
    if Topic.DEPTH not in view.topics:
        return None
    return "ndcg@10" if view.metrics[view.primary].is_score else view.primary


def _mistake_table(view: View, found: list[Mistake]) -> Table:
    say, kind, sizes = view.say, found[0].kind or "score", [item.size for item in found]
    if metric := _query_metric(view):
        column = _size_column(say.heading(metric), [1 - (size or 0) for size in sizes], is_share=True)
    else:
        column = _size_column(say(f"mistakes.{kind}"), sizes, is_share=kind == "confidence")
    key = f"mistakes.{_TITLES[kind]}" if column else "mistakes.some"
    title = say(key, model=found[0].model, metric=metric or view.primary)
    return _row_table(view, found, title, [(say("listed.output"), [item.prediction for item in found])], column)


def _outcome(view: View, kind: str) -> str:
    """A label is fixed or broken, and anything else gets better or worse."""
    return kind if view.findings.data.classes else {"fixed": "better", "broken": "worse"}[kind]


def _changed_table(view: View, found: list[ChangedRow]) -> Table:
    say, first = view.say, found[0]
    rises = [None if item.loss is None or item.other_loss is None else item.loss - item.other_loss for item in found]
    if metric := _query_metric(view):
        heading = say("changed.gain", metric=metric)
        column = _size_column(heading, [-(rise or 0) for rise in rises], is_share=True, signed=True)
    elif first.truth is None or {abs(rise or 0) for rise in rises} == {1}:
        column = []  # the outputs say it all
    else:
        column = _size_column(say("changed.rise"), rises, signed=True)
    outputs = [
        (say.name(first.model), [item.output for item in found]),
        (say.name(first.against), [item.other for item in found]),
    ]
    return _row_table(view, found, say(f"changed.{_outcome(view, first.kind)}"), outputs, column)


def _changes(view: View) -> list[Block]:
    """The counts, and each featured model's lists in a fold, unless the section would have none in view."""
    say, findings, blocks = view.say, view.findings, list[Block]()
    if changes := sorted(findings.changes, key=lambda change: view.ranked.index(change.model)):
        rows = [
            [cells.model_cell(view, item.model), *map(cells.count_cell, (item.fixed, item.broken))] for item in changes
        ]
        headers = [say("column.model"), *(say(f"changed.{_outcome(view, kind)}") for kind in ("fixed", "broken"))]
        blocks.append(Table(headers, rows, say("mistakes.changes", baseline=changes[0].against), cells.run_note(view)))
    for model in view.featured:
        if own := [item for item in findings.changed_rows if item.model == model]:
            sides = ([item for item in own if item.kind == kind] for kind in ("broken", "fixed"))
            tables: list[Block] = [_changed_table(view, side) for side in sides if side]
            title = say("changed.title", model=model, baseline=own[0].against)
            is_first_list = len(blocks) == 1 and not findings.mistakes
            blocks += [Paragraph(title), *tables] if is_first_list else [Details(title, tables)]
    return blocks


def _suspects(view: View) -> list[Block]:
    say, found = view.say, view.findings.suspect_labels
    if not found:
        return []
    column = _size_column(say("suspects.confidence"), [item.confidence for item in found], is_share=True)
    outputs = [(say("suspects.output"), [item.prediction for item in found])]
    note = say("suspects.sure" if column else "suspects.agreed")
    return [cells.folded_away(_row_table(view, found, say("suspects.title"), outputs, column, note))]


def mistakes(view: View) -> Section | None:
    by_model = ([item for item in view.findings.mistakes if item.model == model] for model in view.featured)
    worst = cells.first_open([_mistake_table(view, found) for found in by_model if found])
    blocks = [*_changes(view), *worst, *_suspects(view)]
    return Section("mistakes", view.say("mistakes.title"), blocks) if blocks else None
