"""Training against test, folds, and subgroups."""

import math
from collections.abc import Iterator
from functools import partial

from evalreport.figures import dots
from evalreport.report import cells
from evalreport.report.cells import ABSENT, count_cell, measure_cell, model_cell
from evalreport.report.page import Block, Cell, Details, Gallery, Paragraph, Section, Table, gallery
from evalreport.results import Estimate, FoldSummary, SliceInfo
from evalreport.wording.view import View

_MOST_SLICES = 24
_MOST_FLAGGED = 20


def training(view: View) -> Section | None:
    say, findings, metric = view.say, view.findings, view.primary
    if findings.data.n_train is None:
        return None
    gaps, write = {gap.model: gap for gap in findings.train_gaps}, view.overall_notation(metric)
    rows, shown = [], list[Estimate | None]()
    for model in view.ranked:
        sides = [view.estimate(model, metric, split=split) for split in ("train", None)]
        gap = gaps.get(model)
        rows.append(
            [
                model_cell(view, model),
                *(measure_cell(say, side, write) for side in sides),
                cells.difference_cell(view, metric, gap) if gap else ABSENT,
                Cell(say("training.overfits"), strong=True) if gap and gap.flagged else ABSENT,
            ]
        )
        shown += sides
    headers = list(map(say, ("column.model", "training.train", "training.test", "training.gap", "gates.result")))
    everything = cells.metric_table(
        view,
        [say("column.model")],
        [[model_cell(view, model)] for model in view.ranked],
        findings.settings.headline,
        lambda row, key: view.estimate(view.ranked[row], key, split="train"),
        say("training.all"),
    )
    blocks: list[Block] = [
        Paragraph(say("training.intro", test=findings.data.n, train=findings.data.n_train)),
        gallery("training", say("training.alt", metric=metric), partial(dots.training, view), say("training.caption")),
        Table(headers, rows, say.heading(metric), cells.footnotes(view, ((metric, item) for item in shown))),
        cells.folded_away(everything),
    ]
    return Section("training", say("training.title"), blocks)


def _by_columns(view: View) -> dict[tuple[str, ...], list[SliceInfo]]:
    grouped: dict[tuple[str, ...], list[SliceInfo]] = {}
    for info in view.findings.slices:
        grouped.setdefault(tuple(info.slice), []).append(info)
    return grouped


def _weakest(view: View, slices: list[SliceInfo]) -> tuple[list[SliceInfo], str]:
    if len(slices) <= _MOST_SLICES:
        return slices, ""

    def merit(info: SliceInfo) -> tuple[bool, float]:
        found = view.merit(view.estimate(view.ranked[0], view.primary, None, info.slice))
        return info.small, math.inf if math.isinf(found) else found

    return sorted(slices, key=merit)[:_MOST_SLICES], view.say("slices.worst", count=_MOST_SLICES, total=len(slices))


def _figure(view: View, name: str, slices: list[SliceInfo], alt: str, caption: str) -> Gallery:
    rows = [(view.slice_name(info.slice), f" · n = {info.n:,}") for info in slices]

    def measure(model: str, row: int) -> Estimate | None:
        return view.estimate(model, view.primary, None, slices[row].slice)

    draw = partial(dots.side_by_side, view, rows, view.primary, measure)
    return gallery(name, alt, draw, view.say.sentences(caption, cells.leading_note(view)))


def _leads(view: View, slices: list[SliceInfo]) -> list[list[Cell]]:
    small = view.say("slices.small")
    return [[Cell(view.slice_name(info.slice)), count_cell(info.n, small if info.small else "")] for info in slices]


def _models_table(view: View, first: str, slices: list[SliceInfo], note: str) -> Table:
    say, metric = view.say, view.primary
    found = [[view.estimate(model, metric, None, info.slice) for model in view.featured] for info in slices]
    flagged = [(gap.model, gap.slice) for gap in view.findings.slice_gaps if gap.flagged]
    write = view.notation(metric, (item for row in found for item in row))
    rows = [
        [
            *lead,
            *(
                measure_cell(say, item, write, "▼" if item and (item.model, item.slice) in flagged else "")
                for item in row
            ),
        ]
        for lead, row in zip(_leads(view, slices), found, strict=True)
    ]
    reasons = cells.footnotes(view, ((metric, item) for row in found for item in row))
    headers = [first, say("column.rows"), *map(say.name, view.featured)]
    return Table(headers, rows, say.heading(metric), say.sentences(note, reasons))


def _spread_cell(view: View, summary: FoldSummary | None) -> Cell:
    if summary is None:
        return ABSENT
    write = view.overall_notation(summary.metric)
    return Cell(write(summary.mean), "" if summary.spread is None else f"± {write(summary.spread)}")


def folds(view: View) -> Section | None:
    say, findings, metric = view.say, view.findings, view.primary
    if findings.data.fold_column is None:
        return None
    shown, note = _weakest(view, _by_columns(view)[findings.data.fold_column,])
    summaries = {(item.model, item.metric): item for item in findings.folds}
    table, write = _models_table(view, say("folds.fold"), shown, note), view.overall_notation(metric)
    means = [_spread_cell(view, summaries.get((model, metric))) for model in view.featured]
    pooled = [measure_cell(say, view.estimate(model, metric), write) for model in view.featured]
    table.rows.append([Cell(say("folds.mean"), strong=True), ABSENT, *means])
    table.rows.append([Cell(say("folds.pooled"), strong=True), count_cell(findings.data.n), *pooled])
    headline = findings.settings.headline
    spreads = Table(
        [say("column.model"), *map(say.heading, headline)],
        [
            [model_cell(view, model), *(_spread_cell(view, summaries.get((model, key))) for key in headline)]
            for model in view.ranked
        ],
        say("folds.all"),
    )
    figure = _figure(view, "folds", shown, say("folds.alt", metric=metric), say("folds.caption", metric=metric))
    return Section("folds", say("folds.title"), [figure, table, cells.folded_away(spreads)])


def _worse_slices(view: View) -> Iterator[Block]:
    say, metric = view.say, view.primary
    tested = [gap for gap in view.findings.slice_gaps if gap.p_adjusted is not None]
    flagged = sorted(
        (gap for gap in tested if gap.flagged), key=lambda gap: (gap.p_adjusted, -abs(gap.value - gap.other))
    )
    if tested and not flagged:
        yield Paragraph(say("slices.none_worse", metric=metric, count=len(tested)))
    elif flagged:
        write = view.overall_notation(metric)
        rows = [
            [
                Cell(view.slice_name(gap.slice or {}, with_columns=True)),
                model_cell(view, gap.model),
                Cell(write(gap.value)),
                Cell(write(gap.other)),
                cells.difference_cell(view, metric, gap),
                cells.p_cell(gap.p_adjusted),
            ]
            for gap in flagged[:_MOST_FLAGGED]
        ]
        headers = [say("slices.slice"), say("column.model"), say.heading(metric)]
        headers += map(say, ("slices.rest", "column.difference", "column.p_adjusted"))
        cut = say("slices.worst", count=len(rows), total=len(flagged)) if len(flagged) > len(rows) else None
        yield Table(
            headers, rows, say("slices.worse"), say.sentences(say("slices.worse_note", count=len(tested)), cut), 2
        )


def _slicing(view: View, number: int, columns: str, slices: list[SliceInfo]) -> list[Block]:
    say, (shown, note) = view.say, _weakest(view, slices)
    fields = {"metric": view.primary, "columns": columns}

    def of_model(model: str) -> Table:
        return cells.metric_table(
            view,
            [columns, say("column.rows")],
            _leads(view, shown),
            [key for key in view.findings.settings.headline if key != view.primary] or [view.primary],
            lambda row, key: view.estimate(model, key, None, shown[row].slice),
            say.name(model),
        )

    return [
        _figure(view, f"slices-{number}", shown, say("slices.alt", **fields), say("slices.caption", **fields)),
        _models_table(view, columns, shown, say.sentences(say("slices.marks"), note)),
        Details(say("slices.more", columns=columns), list(map(of_model, view.featured))),
    ]


def subgroups(view: View) -> Section | None:
    grouped = _by_columns(view)
    grouped.pop((view.findings.data.fold_column or "",), None)
    blocks = list(_worse_slices(view))
    for number, (columns, slices) in enumerate(grouped.items(), 1):
        blocks += _slicing(view, number, " × ".join(columns), slices)
    return Section("subgroups", view.say("slices.title"), blocks) if grouped else None
