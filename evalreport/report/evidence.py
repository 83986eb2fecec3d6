"""The ranking with its intervals, and the paired comparisons behind the verdict."""

from functools import partial
from itertools import combinations

from evalreport.figures import dots
from evalreport.report.cells import (
    ABSENT,
    count_cell,
    difference_cell,
    folded_away,
    footnotes,
    measure_cell,
    model_cell,
    p_cell,
)
from evalreport.report.page import Block, Cell, Figure, Gallery, Image, Section, Table, gallery
from evalreport.results import Comparison
from evalreport.wording.notation import percent
from evalreport.wording.view import View

_MOST_FOR_ALL_PAIRS = 8
_MOST_OPEN_ROWS = 6


def _table(view: View, first: str, rows: list[tuple[Cell, Cell, Comparison]], title: str, note: str = "") -> Table:
    say = view.say
    second = "column.against" if first == "column.model" else "column.model"
    headers = [first, second, "column.test", "column.difference", "column.p", "column.p_adjusted"]
    cells = [
        [
            *leads,
            Cell(say(f"test.{item.test}"), quiet=True) if item.test else ABSENT,
            difference_cell(say, item.measure, view.overall_notation(item.metric)),
            p_cell(item.p_value),
            p_cell(item.p_adjusted),
        ]
        for *leads, item in rows
    ]
    most = max(item.undefined_resamples for *_, item in rows)
    undefined = say("table.resamples", count=most, total=view.findings.settings.resamples) if most else None
    return Table(
        list(map(say, headers)),
        cells,
        title,
        say.sentences(say("evidence.pairs_note"), view.if_intervals("evidence.adjustment"), note, undefined),
        3,
    )


def _tables(view: View, baseline: str) -> list[Block]:
    say, few = view.say, len(view.ranked) <= _MOST_FOR_ALL_PAIRS
    pairs = [pair for pair in combinations(view.ranked, 2) if few or pair[0] == view.ranked[0]]
    rows = [(model_cell(view, a), model_cell(view, b), item) for a, b in pairs if (item := view.comparison(a, b))]
    title = say("evidence.pairs", metric=view.primary)
    table = _table(view, "column.model", rows, title, "" if few else say("evidence.most_pairs"))
    blocks: list[Block] = [table if len(rows) <= _MOST_OPEN_ROWS else folded_away(table)]
    others = [
        (Cell(say.heading(item.metric)), model_cell(view, item.model), item)
        for item in view.findings.comparisons
        if item.metric != view.primary and (few or item.metric in view.findings.settings.headline)
    ]
    if others:
        blocks.append(folded_away(_table(view, "column.metric", others, say("evidence.others", baseline=baseline))))
    return blocks


def evidence(view: View) -> Section | None:
    say, baseline = view.say, view.findings.settings.baseline
    if view.findings.verdict.best is None or baseline is None or not view.ranked[1:]:
        return None
    ranking = Image("ranking", say("evidence.ranking_alt", metric=view.primary), partial(dots.ranking, view))
    alt = say("evidence.differences_alt", metric=view.primary, baseline=baseline)
    differences = Image("differences", alt, partial(dots.differences, view, baseline))
    figures = [
        Figure([ranking], say("evidence.ranking" if view.findings.settings.resamples else "evidence.ranking_plain")),
        Figure(
            [differences],
            say.sentences(
                say("evidence.differences", baseline=baseline), view.if_intervals("evidence.differences_bars")
            ),
        ),
    ]
    return Section("evidence", say("evidence.title"), [Gallery(figures), *_tables(view, baseline)])


def runs(view: View) -> Section | None:
    say, found = view.say, sorted(view.findings.run_spreads, key=lambda item: view.ranked.index(item.model))
    if not found:
        return None
    write, rows = view.overall_notation(view.primary), []
    for item in found:
        estimate, share = view.estimate(item.model, view.primary), item.share_of_runs
        shares = [ABSENT] * 2 if share is None else [Cell(percent(part, 0)) for part in (share, 1 - share)]
        deviation = ABSENT if estimate is None or estimate.run_sd is None else Cell(write(estimate.run_sd))
        rows.append(
            [
                model_cell(view, item.model),
                count_cell(len(item.values)),
                measure_cell(say, estimate, write),
                deviation,
                *shares,
            ]
        )
    headers = [
        say("column.model"),
        say("runs.count"),
        say.heading(view.primary),
        *map(say, ("runs.sd", "runs.by_seeds", "runs.by_rows")),
    ]
    figure = gallery("runs", say("runs.alt", metric=view.primary), partial(dots.runs, view), say("runs.caption"))
    reasons = footnotes(view, ((view.primary, view.estimate(item.model, view.primary)) for item in found))
    note = say.sentences(view.if_intervals("runs.shares"), reasons)
    return Section("runs", say("runs.title"), [figure, Table(headers, rows, note=note)])
