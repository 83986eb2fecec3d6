"""The cells and tables that many sections share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from evalreport.figures.canvas import colour
from evalreport.report.page import Block, Cell, Details, Figure, Gallery, Image, Table
from evalreport.results import Estimate, Measure
from evalreport.wording.catalogue import Wording
from evalreport.wording.notation import Notation, p_value
from evalreport.wording.sets_view import AnyView
from evalreport.wording.view import R, View

T = TypeVar("T")
ABSENT = Cell("–", quiet=True)
_ARROWS = {"higher": "\xa0↑", "lower": "\xa0↓", "target": "", "none": ""}
_MARKS = {"★": "ahead", "☆": "best", "≈": "tied", "▼": "worse", "◆": "different"}


def in_parts(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few parts as fit, of even size."""
    count = -(-len(items) // most)
    size = -(-len(items) // count) if count else 1
    return [items[start : start + size] for start in range(0, len(items), size)]


def model_cell(view: View, model: str) -> Cell:
    return Cell(view.say.name(model), colour=colour(view, model))


def count_cell(count: int, detail: str = "") -> Cell:
    return Cell(f"{count:,}", detail)


def p_cell(p: float | None) -> Cell:
    return ABSENT if p is None else Cell(p_value(p))


def metric_heading(view: AnyView, metric: str) -> str:
    return view.say.heading(metric) + _ARROWS[view.metrics[metric].direction]


def interval_text(low: float | None, high: float | None, write: Notation) -> str:
    if low is None or high is None:
        return ""
    # A dash beside a minus sign reads badly.
    return f"{write(low)}, {write(high)}" if low < 0 else f"{write(low)}–{write(high)}"


def measure_cell(say: Wording, measure: Measure | None, write: Notation, mark: str = "", strong: bool = False) -> Cell:
    if measure is None:
        return ABSENT
    if measure.value is None:
        return Cell(say("table.undefined"), quiet=True)
    detail = interval_text(measure.low, measure.high, write)
    if measure.no_interval not in (None, "turned_off"):
        detail = say("table.no_interval")
    if isinstance(measure, Estimate) and measure.undefined_resamples:
        detail += "†"
    return Cell(write(measure.value), detail, mark, strong)


def difference_cell(say: Wording, measure: Measure | None, write: Notation, *, flagged: bool = False) -> Cell:
    cell = measure_cell(say, measure, write, "▼" * flagged)
    if measure is None or measure.value is None:
        return cell
    return replace(cell, text=write(measure.value, signed=True), alarm=flagged)


def footnotes(view: View, measures: Iterable[tuple[str, Measure | None]]) -> str:
    """Why values or intervals are lacking, and how many resamples had no value. Each measure comes with its metric."""
    say, reasons, most_undefined = view.say, dict[str, list[str]](), 0
    for metric, measure in measures:
        if measure is None or measure.no_interval == "turned_off":
            continue
        most_undefined = max(most_undefined, getattr(measure, "undefined_resamples", 0))
        if measure.undefined or measure.no_interval:
            reason = f"undefined.{measure.undefined}" if measure.undefined else f"no_interval.{measure.no_interval}"
            reasons.setdefault(reason, []).append(say.metric(metric))
    lines = [
        say(f"table.why_{reason.partition('.')[0]}", metrics=list(dict.fromkeys(names)), reason=say(reason))
        for reason, names in reasons.items()
    ]
    if most_undefined:
        lines.append(say("table.resamples", count=most_undefined, total=view.findings.settings.resamples))
    return say.sentences(*lines)


def legend(view: View, tables: Iterable[Table], leaving: str = "") -> str:
    """What each mark in these tables means."""
    used = {mark for table in tables for row in table.rows for cell in row for mark in cell.mark} - set(leaving)
    names = _MARKS if view.findings.settings.resamples else _MARKS | {"☆": "untested"}
    return view.say.sentences(*(view.say(f"mark.{name}") for mark, name in names.items() if mark in used))


def with_legend(view: View, table: Table) -> Table:
    return replace(table, note=view.say.sentences(legend(view, [table]), table.note))


def metric_table(
    view: View,
    headers: list[str],
    leads: list[list[Cell]],
    metrics: Sequence[str],
    measure: Callable[[int, str], Measure | None],
    title: str = "",
    note: str = "",
) -> Table:
    """A column for each metric that some row has, after the `leads` of each row."""
    columns = {metric: [measure(row, metric) for row in range(len(leads))] for metric in metrics}
    columns = {metric: column for metric, column in columns.items() if any(column)}
    writers = {metric: view.notation(metric, column) for metric, column in columns.items()}
    rows = [
        [*lead, *(measure_cell(view.say, column[row], writers[metric]) for metric, column in columns.items())]
        for row, lead in enumerate(leads)
    ]
    reasons = footnotes(view, ((metric, item) for metric, column in columns.items() for item in column))
    return Table([*headers, *map(view.say.heading, columns)], rows, title, view.say.sentences(note, reasons))


def model_table(
    view: View, models: list[str], metrics: Sequence[str], title: str = "", split: str | None = None
) -> Table:
    leads, headers = [[model_cell(view, model)] for model in models], [view.say("column.model")]
    return metric_table(
        view, headers, leads, metrics, lambda row, key: view.estimate(models[row], key, split=split), title
    )


def by_models(
    say: Wording, headers: list[str], models: list[str], rows: list[tuple[list[Cell], dict[str, Cell]]], most: int
) -> list[Table]:
    """A column for each model, after each row's own cells. A table takes `most` models."""
    return [
        Table(
            [*headers, *map(say.name, part)],
            [[*leads, *(cells.get(model, ABSENT) for model in part)] for leads, cells in rows],
        )
        for part in in_parts(models, most)
    ]


def leading_note(view: View) -> str:
    count = len(view.featured)
    if view.featured != view.ranked[:count]:
        return view.say("table.leading_and_baseline", count=count - 1)
    return view.say("table.leading", count=count) if len(view.ranked) > count else ""


def run_note(view: View) -> str:
    return view.say("runs.first_shown") if any(model.runs for model in view.findings.models) else ""


def panels(view: View, name: str, alt: str, records: list[R], draw: Callable[[View, R], Any], caption: str) -> Gallery:
    """One figure with a panel for each featured model. `alt` is a message's key."""
    order = [model.name for model in view.findings.models]
    images = [
        Image(f"{name}-{order.index(record.model) + 1}", view.say(alt, model=record.model), partial(draw, view, record))
        for record in records
    ]
    return Gallery([Figure(images, view.say.sentences(caption, leading_note(view), run_note(view)))])


def first_open(tables: list[Table]) -> list[Block]:
    """The first table in view, and each other folded under its title."""
    return [*tables[:1], *map(folded_away, tables[1:])]


def folded_away(table: Table) -> Details:
    return Details(table.title, [replace(table, title="")])
