"""Training against test, folds, and what tables of slices share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from evalreport.figures import dots
from evalreport.report import cells
from evalreport.report.cells import ABSENT, count_cell, measure_cell, model_cell
from evalreport.report.page import Block, Cell, Gallery, Paragraph, Section, Table, gallery
from evalreport.results import Estimate, FoldSummary, SliceInfo
from evalreport.wording.view import View

_MOST_SLICES = 24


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
                cells.difference_cell(say, gap.measure, write) if gap else ABSENT,
                Cell(say("training.overfits"), strong=True) if gap and gap.flagged else ABSENT,
            ]
        )
        shown += sides
    headers = list(map(say, ("column.model", "training.train", "training.test", "training.gap", "gates.result")))
    everything = cells.model_table(view, view.ranked, findings.settings.headline, say("training.all"), "train")
    blocks: list[Block] = [
        Paragraph(say("training.intro", test=findings.data.n, train=findings.data.n_train)),
        gallery("training", say("training.alt", metric=metric), partial(dots.training, view), say("training.caption")),
        Table(headers, rows, say.heading(metric), cells.footnotes(view, ((metric, item) for item in shown))),
        cells.folded_away(everything),
    ]
    return Section("training", say("training.title"), blocks)


def by_columns(view: View) -> dict[tuple[str, ...], list[SliceInfo]]:
    grouped: dict[tuple[str, ...], list[SliceInfo]] = {}
    for info in view.findings.slices:
        grouped.setdefault(tuple(info.slice), []).append(info)
    return grouped


def weakest(view: View, slices: list[SliceInfo]) -> tuple[list[SliceInfo], str]:
    if len(slices) <= _MOST_SLICES:
        return slices, ""

    def merit(info: SliceInfo) -> tuple[bool, float]:
        found = view.merit(view.estimate(view.ranked[0], view.primary, None, info.slice))
        return info.small, math.inf if math.isinf(found) else found

    return sorted(slices, key=merit)[:_MOST_SLICES], view.say("slices.worst", count=_MOST_SLICES, total=len(slices))


def slice_figure(view: View, name: str, slices: list[SliceInfo], alt: str, caption: str) -> Gallery:
    rows = [(view.slice_name(info.slice), f" · n = {info.n:,}") for info in slices]

    def measure(model: str, row: int) -> Estimate | None:
        return view.estimate(model, view.primary, None, slices[row].slice)

    draw = partial(dots.side_by_side, view, rows, view.primary, measure)
    return gallery(name, alt, draw, view.say.sentences(caption, cells.leading_note(view)))


def slice_leads(view: View, slices: list[SliceInfo], *, with_columns: bool = False) -> list[list[Cell]]:
    small = view.say("slices.small")
    return [
        [Cell(view.slice_name(info.slice, with_columns=with_columns)), count_cell(info.n, small if info.small else "")]
        for info in slices
    ]


def marked(view: View, table: Table, model: str, slices: list[SliceInfo], metrics: Sequence[str]) -> Table:
    """Marks the clear gaps in a table that has a row for each slice, and ends in a column for each metric."""
    flagged = [(gap.metric, gap.slice) for gap in view.findings.slice_gaps if gap.flagged and gap.model == model]
    rows = [list(row) for row in table.rows]
    for info, row in zip(slices, rows, strict=True):
        for at, metric in enumerate(metrics, -len(metrics)):
            if (metric, info.slice) in flagged:
                mark = "▼" if view.metrics[metric].direction in ("higher", "lower") else "◆"
                row[at] = replace(row[at], mark=mark, strong=True, alarm=True)
    return replace(table, rows=rows)


def _spread_cell(view: View, summary: FoldSummary | None) -> Cell:
    if summary is None:
        return ABSENT
    write = view.overall_notation(summary.metric)
    return Cell(write(summary.mean), "" if summary.spread is None else f"± {write(summary.spread)}")


def folds(view: View) -> Section | None:
    say, findings, metric = view.say, view.findings, view.primary
    if findings.data.fold_column is None:
        return None
    shown, note = weakest(view, by_columns(view)[findings.data.fold_column,])
    summaries = {(item.model, item.metric): item for item in findings.folds}
    found = [[view.estimate(model, metric, None, info.slice) for model in view.featured] for info in shown]
    write, by_fold = view.overall_notation(metric), view.notation(metric, chain(*found))
    leads = slice_leads(view, shown)
    rows = [
        [*lead, *(measure_cell(say, item, by_fold) for item in row)] for lead, row in zip(leads, found, strict=True)
    ]
    note = say.sentences(note, cells.footnotes(view, ((metric, item) for item in chain(*found))))
    headers = [say("folds.fold"), say("column.rows"), *map(say.name, view.featured)]
    table = Table(headers, rows, say.heading(metric), note)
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
    figure = slice_figure(view, "folds", shown, say("folds.alt", metric=metric), say("folds.caption", metric=metric))
    return Section("folds", say("folds.title"), [figure, table, cells.folded_away(spreads)])
