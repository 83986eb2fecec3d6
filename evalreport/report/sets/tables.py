"""Models by test sets: their values, their shifts from the first set, and what is pooled over all."""

from dataclasses import replace
from functools import partial

from evalreport.figures import dots
from evalreport.figures import sets as figures
from evalreport.report.cells import (
    ABSENT,
    by_models,
    count_cell,
    difference_cell,
    folded_away,
    footnotes,
    interval_text,
    legend,
    measure_cell,
    metric_heading,
    model_cell,
    p_cell,
)
from evalreport.report.overview import column
from evalreport.report.page import Block, Cell, Details, Figure, Gallery, Image, Paragraph, Section, Table, gallery
from evalreport.results import Pooled
from evalreport.wording.notation import Notation, plain
from evalreport.wording.sets_view import SetsView

MOST_OPEN_SETS = 12
MOST_WHOLE_SETS = 4  # past these, a set's fold holds its first screen alone
_MOST_MODEL_COLUMNS = 6


def anchor(view: SetsView, name: str) -> str:
    return f"set-{list(view.sets).index(name) + 1}"


def data_line(view: SetsView) -> str:
    say = view.say
    parts = [say.task(view.first.kind), say("data.models", count=len(view.ranked))]
    parts.append(say("sets.count", count=len(view.sets)))
    if not view.of_other_truth:  # several targets share their rows
        parts.append(view.first.cases(sum(own.findings.data.n for own in view.views)))
    return " · ".join(parts)


def _pooled_rows(view: SetsView, metric: str, write: Notation) -> list[tuple[list[Cell], dict[str, Cell]]]:
    say, verdict = view.say, view.findings.verdict
    found = {model: item for model in view.ranked if (item := view.pooled(metric, model))}
    marks = {}
    if metric == view.primary and verdict.best and len(found) > 1:
        marks = dict.fromkeys(verdict.tied_with or [], "≈") | {verdict.best: "★" if verdict.tied_with == [] else "☆"}
    values = {
        model: measure_cell(say, figures.pooled_value(item), write, marks.get(model, ""), strong=True)
        for model, item in found.items()
    }
    ranges = {model: _new_site_cell(item, write) for model, item in found.items()}
    rows = [
        ([Cell(say("sets.pooled"), strong=True), ABSENT], values),
        ([Cell(say("sets.new_site")), ABSENT], ranges),
    ]
    return rows if found else []


def _new_site_cell(item: Pooled, write: Notation) -> Cell:
    return Cell(interval_text(item.prediction_low, item.prediction_high, write))


def values(
    view: SetsView, metric: str, most_columns: int = _MOST_MODEL_COLUMNS, *, linked: bool = False
) -> list[Table]:
    """One metric, with a row for each set and a column for each model."""
    say, write = view.say, view.notation(metric)
    rows, falls = _pooled_rows(view, metric, write), False
    for name, own in view.sets.items():
        cells = column(own, metric, write if view.shares_scale(metric) else own.overall_notation(metric))
        for model, cell in cells.items():
            if not view.is_pooled and (shift := view.shift(name, model, metric)) and shift.flagged:
                cells[model], falls = replace(cell, mark=cell.mark + "▼", alarm=True), True
        lead = Cell(name, link=f"#{anchor(view, name)}" if linked else None)
        rows.append(([lead, count_cell(own.findings.data.n)], cells))
    tables = by_models(say, [say("sets.test_set"), say("column.rows")], view.ranked, rows, most_columns)
    measures = ((metric, own.estimate(model, metric)) for own in view.views for model in own.ranked)
    note = say.sentences(
        view.first.if_intervals("table.intervals", level=view.level),
        legend(view.first, tables, leaving="▼"),
        say("sets.fell", first=view.first_name) if falls else None,
        say("sets.new_site_note", level=view.level) if len(rows) > len(view.sets) else None,
        view.first.omitted_start and say("table.omitted_start", start=view.first.omitted_start),
        footnotes(view.first, measures),
    )
    tables[0] = replace(tables[0], title=metric_heading(view, metric))
    return [*tables[:-1], replace(tables[-1], note=note)]


def _figure(view: SetsView) -> list[Block]:
    say, is_few = view.say, len(view.sets) <= MOST_OPEN_SETS
    alt = say("sets.alt", metric=view.primary)
    if not (ranked := view.standings()):
        return []
    if not view.shares_scale(view.primary):
        images = [
            Image(f"sets-{at}", alt, partial(dots.ranking, view.sets[name], name))
            for at, name in enumerate(list(ranked)[:MOST_OPEN_SETS], 1)
        ]
        some = None if is_few else say("sets.first_drawn", count=len(images))
        return [Gallery([Figure(images, say.sentences(say("sets.own_scales"), some))])]
    table = figures.ModelsBySets.of(view)
    if is_few:
        some = say("sets.some_models", first=view.first_name) if len(view.featured) < len(view.ranked) else None
        return [gallery("sets", alt, partial(figures.by_set, table), say.sentences(say("sets.caption"), some))]
    caption = say.sentences(say("sets.caption_many"), say("sets.diamond") if view.findings.pooled else None)
    return [gallery("sets", alt, partial(figures.by_model, table), caption)]


def _other_metrics(view: SetsView) -> list[str]:
    headlines = dict.fromkeys(metric for own in view.views for metric in own.findings.settings.headline)
    return [metric for metric in headlines if metric != view.primary]


def overview(view: SetsView) -> Section:
    say, tables = view.say, list[Block](values(view, view.primary, linked=True))
    if len(view.sets) > MOST_OPEN_SETS:
        tables = [Details(say("sets.all", count=len(view.sets)), tables)]
    others: list[Block] = [table for metric in _other_metrics(view) for table in values(view, metric)]
    blocks = [*tables, *_figure(view)] if len(view.sets) <= MOST_OPEN_SETS else [*_figure(view), *tables]
    return Section("overview", say("sets.title"), blocks + [Details(say("sets.other_metrics"), others)] * bool(others))


def _titled(view: SetsView, metric: str, table: Table) -> Table:
    falls = any(cell.mark for row in table.rows for cell in row)
    return replace(table, title=metric_heading(view, metric), note=view.say("sets.fell", first=view.first_name) * falls)


def _other_shifts(view: SetsView, metric: str) -> list[Table]:
    write = view.notation(metric)
    rows = [
        ([Cell(name)], cells)
        for name in view.sets
        if (
            cells := {
                model: difference_cell(view.say, item.measure, write, flagged=item.flagged)
                for model in view.ranked
                if (item := view.shift(name, model, metric))
            }
        )
    ]
    tables = by_models(view.say, [view.say("sets.test_set")], view.ranked, rows, _MOST_MODEL_COLUMNS) if rows else []
    return [_titled(view, metric, table) for table in tables]


def shifts(view: SetsView) -> Section | None:
    say, write, first = view.say, view.notation(view.primary), view.first_name
    rows = [
        [
            Cell(name),
            model_cell(view.first, model),
            difference_cell(view.say, item.measure, write, flagged=item.flagged),
            p_cell(item.p_value),
            p_cell(item.p_adjusted),
        ]
        for name in view.sets
        for model in view.ranked
        if (item := view.shift(name, model, view.primary))
    ]
    headers = list(map(say, ("sets.test_set", "column.model", "column.difference", "column.p", "column.p_adjusted")))
    table = _titled(view, view.primary, Table(headers, rows, text_columns=2))
    blocks: list[Block] = [folded_away(table) if view.is_pooled or rows[MOST_OPEN_SETS:] else table] if rows else []
    if others := [table for metric in _other_metrics(view) for table in _other_shifts(view, metric)]:
        blocks.append(Details(say("sets.other_metrics"), [*others]))
    key = say.sentences(say("sets.shifts_note", first=first), view.first.if_intervals("sets.shifts_tests"))
    return Section("shifts", say("sets.shifts", first=first), [*blocks, Paragraph(key, "quiet")]) if blocks else None


def _subject(view: SetsView, item: Pooled) -> str:
    return (
        view.say("gates.minus", model=item.model, against=item.against) if item.against else view.say.name(item.model)
    )


def _pooled_table(view: SetsView, found: list[Pooled], title: str = "") -> Table:
    say, writers = view.say, {metric: view.notation(metric) for metric in {item.metric for item in found}}
    rows = [
        [
            Cell(_subject(view, item), "" if item.metric == view.primary else say.heading(item.metric)),
            count_cell(item.sets),
            measure_cell(say, figures.pooled_value(item), writers[item.metric]),
            _new_site_cell(item, writers[item.metric]),
            Cell(plain(item.tau2), say(f"sets.scale_{item.scale}")),
            p_cell(item.p_adjusted),
        ]
        for item in found
    ]
    headers = [say("column.model"), say("sets.sets"), say("sets.pooled"), say("sets.new_site"), "τ²"]
    return Table([*headers, say("column.p_adjusted")], rows, title)


def _left_out(view: SetsView, found: list[Pooled]) -> list[str]:
    subjects: dict[tuple[str, ...], list[str]] = {}
    for item in found:
        by_set = view.by_set(item.model, item.against, item.metric).items()
        lacking = [name for name, own in by_set if not own or own.low == own.high] * (item.sets < len(view.sets))
        # One whose value does not vary is pooled, unless it lies at an end of the scale.
        surely = [name for name, own in by_set if name in lacking and not (own and own.no_interval == "no_variation")]
        subject = _subject(view, item)
        subjects.setdefault(tuple(surely if len(surely) + item.sets == len(view.sets) else lacking), []).append(
            subject
            if item.metric == view.primary
            else view.say("list.aside", text=subject, aside=view.say.metric(item.metric))
        )
    return [
        view.say(
            "sets.left_out" if len(subjects) > 1 else "sets.left_out_of_all",
            sets=view.say.list(list(names), 20),
            subjects=own,
        )
        for names, own in subjects.items()
        if names
    ]


def _forests(view: SetsView, name: str, found: list[Pooled]) -> list[Block]:
    say = view.say
    images = [
        Image(f"{name}-{at}", say("sets.forest_alt", subject=_subject(view, item)), partial(figures.forest, view, item))
        for at, item in enumerate(found, 1)
    ]
    plots: list[Block] = [Gallery([Figure(images, say(f"sets.{name}_caption"))])] if images else []
    return [Details(say(f"sets.{name}"), plots)] if plots and len(view.sets) > MOST_OPEN_SETS else plots


def pooling(view: SetsView) -> Section | None:
    say, primary, best = view.say, view.primary, view.findings.verdict.best
    own = [item for model in view.ranked if (item := view.pooled(primary, model))]
    pairs = [
        item
        for at, model in enumerate(view.ranked)
        for against in view.ranked[at + 1 :]
        if (model == best or len(view.ranked) <= 4) and (item := view.pooled(primary, model, against))
    ]
    if not own:
        return None
    blocks: list[Block] = [
        _pooled_table(view, [*own, *pairs], metric_heading(view, primary)),
        *([Paragraph(say.sentences(*lacking))] if (lacking := _left_out(view, [*own, *pairs])) else []),
        Paragraph(say.sentences(say("sets.pooled_note"), say("sets.new_site_note", level=view.level)), "quiet"),
        *_forests(view, "forest", own[:_MOST_MODEL_COLUMNS]),
        *_forests(view, "forest_differences", [item for item in pairs if item.model == best][:_MOST_MODEL_COLUMNS]),
    ]
    if others := [item for item in view.findings.pooled if item.metric != primary]:
        table = _pooled_table(view, others, say("sets.other_metrics"))
        blocks.append(folded_away(replace(table, note=say.sentences(*_left_out(view, others)))))
    return Section("pooling", say("sets.pooling"), blocks)
