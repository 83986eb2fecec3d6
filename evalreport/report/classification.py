"""Confusion matrices, curves, and results by class."""

import math
from functools import partial

from evalreport.figures import confusion as confusion_figure
from evalreport.figures import curves as curve_figures
from evalreport.figures import dots
from evalreport.report import cells
from evalreport.report.cells import count_cell, model_cell
from evalreport.report.page import Block, Cell, Figure, Gallery, Image, Paragraph, Section, Table, gallery
from evalreport.results import Confusion
from evalreport.wording.notation import exact, percent
from evalreport.wording.view import View

_MOST_CLASS_ROWS = 30
_WORST_CLASSES = 15
_OUTCOMES = ("tp", "fp", "fn", "tn")


def _outcome_cells(view: View, confusion: Confusion) -> list[Cell]:
    yes = confusion.classes.index(view.findings.data.positive or "1")
    counts, no = confusion.counts or [], 1 - yes
    model = next(model for model in view.findings.models if model.name == confusion.model)
    threshold = model.threshold[confusion.class_ or ""] if isinstance(model.threshold, dict) else model.threshold
    return [
        Cell(view.say("confusion.given"), quiet=True) if threshold is None else Cell(exact(threshold)),
        *(count_cell(counts[row][column]) for row, column in ((yes, yes), (no, yes), (yes, no), (no, no))),
    ]


def _outcome_table(
    view: View, first: str, rows: list[tuple[Cell, Confusion]], title: str = "", note: str = ""
) -> Table:
    headers = [first, "confusion.threshold", *(f"confusion.{outcome}" for outcome in _OUTCOMES)]
    return Table(
        list(map(view.say, headers)), [[lead, *_outcome_cells(view, item)] for lead, item in rows], title, note
    )


def _pair_tables(view: View) -> list[Table]:
    headers = list(map(view.say, ("column.truth", "column.prediction", "column.rows", "confusion.share")))
    return [
        Table(headers, rows, view.say("confusion.pairs", model=model), text_columns=2)
        for model in view.featured
        if (
            rows := [
                [
                    Cell(pair.truth),
                    Cell(confusion_figure.class_name(view, pair.prediction)),
                    count_cell(pair.count),
                    Cell(percent(pair.share)),
                ]
                for pair in view.findings.confused_pairs
                if pair.model == model
            ]
        )
    ]


def _label_tables(view: View) -> list[Table]:
    tables = []
    for model in view.featured:
        by_label = {item.class_: item for item in view.findings.confusions if item.model == model}
        if by_label:
            shown, note = _classes_to_show(view, model)
            rows = [(Cell(label), by_label[label]) for label in shown]
            tables.append(_outcome_table(view, "column.label", rows, view.say("confusion.by_label", model=model), note))
    return tables


def confusion(view: View) -> Section | None:
    say, data, matrices = view.say, view.findings.data, view.findings.confusions
    if not matrices:
        return None
    blocks: list[Block]
    if matrices[0].class_ is not None:
        blocks = cells.first_open(_label_tables(view))
    elif len(data.classes) > confusion_figure.MOST_CLASSES:
        blocks = [Paragraph(say("confusion.too_many", count=len(data.classes))), *cells.first_open(_pair_tables(view))]
    else:
        caption = say.sentences(say("confusion.caption"), say("confusion.weighted") if data.weighted else None)
        featured = view.of_featured(matrices)
        blocks = [cells.panels(view, "confusion", "confusion.alt", featured, confusion_figure.matrix, caption)]
        blocks += map(cells.folded_away, _pair_tables(view))
    if data.positive is not None:
        ranked = sorted(matrices, key=lambda item: view.ranked.index(item.model))
        rows = [(model_cell(view, item.model), item) for item in ranked]
        blocks.append(cells.folded_away(_outcome_table(view, "column.model", rows, say("confusion.table"))))
    if blocks and not isinstance(blocks[0], Gallery) and cells.run_note(view):
        blocks.append(Paragraph(cells.run_note(view), "quiet"))
    return Section("confusion", say("confusion.title"), blocks) if blocks else None


def curves(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.curves)
    if not found:
        return None
    if found[0].class_ is None:
        figures = []
        for kind in ("roc", "pr"):
            lines = [curve for curve in found if curve.kind == kind]
            banded = lines[0].band and len(lines) <= curve_figures.MOST_BANDS
            caption = say.sentences(
                say(f"curves.{kind}"),
                say("curves.bands") if banded else None,
                cells.leading_note(view),
                cells.run_note(view),
            )
            image = Image(kind, say(f"curves.{kind}_alt"), partial(curve_figures.overlaid, view, lines))
            figures.append(Figure([image], caption))
        return Section("curves", say("curves.title"), [Gallery(figures)])
    classes = view.findings.data.classes
    images = [
        Image(
            f"curves-{index}", say("curves.class_alt", label=label), partial(curve_figures.of_class, view, label, lines)
        )
        for index, label in enumerate(classes, 1)
        if (lines := [curve for curve in found if curve.class_ == label])
    ]
    occurring = sum(map(bool, view.findings.data.class_counts))
    some = say("curves.some_classes", count=len(images), model=view.findings.curves[0].model)
    caption = say.sentences(
        say("curves.by_class"),
        some if len(images) < occurring - 1 else None,
        cells.leading_note(view),
        cells.run_note(view),
    )
    return Section("curves", say("curves.title"), [Gallery([Figure(images, caption)])])


def _class_metric(view: View, model: str) -> str:
    return "f1" if view.estimate(model, "f1", view.findings.data.classes[0]) else "roc_auc"


def _classes_to_show(view: View, model: str) -> tuple[list[str], str]:
    """All classes, or of very many this model's worst, with a note that says so."""
    data, metric = view.findings.data, _class_metric(view, model)
    if len(data.classes) <= _MOST_CLASS_ROWS:
        return [label for label in data.classes if label != data.no_answer], ""

    def merit(label: str) -> float:
        found = view.merit(view.estimate(model, metric, label))
        return math.inf if math.isinf(found) else found

    occurring = [label for label, count in zip(data.classes, data.class_counts, strict=True) if count]
    worst = sorted(occurring, key=merit)[:_WORST_CLASSES]
    return worst, view.say("classes.worst", count=len(worst), total=len(data.classes), metric=metric)


def weakest_class(view: View) -> str | None:
    """The leading model's, in words."""
    data, model = view.findings.data, view.ranked[0]
    if not data.classes or data.positive is not None:
        return None
    metric, counts = _class_metric(view, model), dict(zip(data.classes, data.class_counts, strict=True))
    estimates = (view.estimate(model, metric, label) for label, count in counts.items() if count)
    found = [item for item in estimates if item and item.value is not None]
    if len({item.value for item in found}) < 2:
        return None
    worst = min(found, key=view.merit)
    return view.say(
        "classes.weakest",
        model=model,
        labels=[view.say("list.quoted", text=item.class_) for item in found if item.value == worst.value],
        metric=metric,
        value=view.notation(metric, found)(worst.value or 0),
    )


def _class_table(view: View, model: str) -> Table:
    say, data = view.say, view.findings.data
    shown, note = _classes_to_show(view, model)
    counts = dict(zip(data.classes, data.class_counts, strict=True))
    return cells.metric_table(
        view,
        [say("column.class"), say("class_table.support")],
        [[Cell(label), count_cell(counts[label])] for label in shown],
        list(view.metrics),
        lambda row, metric: view.estimate(model, metric, shown[row]),
        say("classes.table", model=model),
        note,
    )


def by_class(view: View) -> Section | None:
    say, data = view.say, view.findings.data
    if not data.classes or data.positive is not None:
        return None
    (shown, note), metric = _classes_to_show(view, view.ranked[0]), _class_metric(view, view.ranked[0])
    rows = [(label, "") for label in shown]
    draw = partial(dots.side_by_side, view, rows, metric, lambda model, row: view.estimate(model, metric, shown[row]))
    caption = say.sentences(say("classes.caption"), view.if_intervals("classes.bars"), note, cells.leading_note(view))
    tables = cells.first_open([_class_table(view, model) for model in view.featured])
    return Section(
        "classes", say("classes.title"), [gallery("classes", say("classes.alt", metric=metric), draw, caption), *tables]
    )
