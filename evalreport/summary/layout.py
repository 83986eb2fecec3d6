"""The page of a summary."""

from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.figures import sets as figures
from evalreport.figures.canvas import COLOURS
from evalreport.report.cells import by_models, count_cell, folded_away, measure_cell, p_cell
from evalreport.report.page import Block, Cell, Page, Paragraph, Remarks, Section, Table, gallery
from evalreport.report.sets.tables import MOST_OPEN_SETS
from evalreport.results import MetricInfo
from evalreport.summary.comparing import is_decided, merit, undecided_runs
from evalreport.summary.results import DataSet, Summary
from evalreport.version import __version__
from evalreport.wording.catalogue import Wording
from evalreport.wording.notation import Notation, plain

_MOST_MODEL_COLUMNS = 6
_MOST_OPEN_PAIRS = 15


def verdict(say: Wording, summary: Summary, metric: str) -> Paragraph:
    count, tied = len(summary.data_sets), summary.verdict.tied_with or []
    (best, rank), *others = summary.mean_ranks.items()
    level = [model for model, other in summary.mean_ranks.items() if other == rank]
    opening = "summary.shared" if level[1:] else "summary.best"
    sentences = [say(opening, model=best, models=level, metric=metric, rank=rank, count=count)]
    if count < summary.fewest_data_sets:
        models = len(summary.mean_ranks)
        sentences.append(say("summary.too_few", count=count, models=models, needed=summary.fewest_data_sets))
    else:
        if behind := [model for model, _ in others if model not in tied]:
            sentences.append(say("verdict.ahead" if level[1:] else "verdict.ahead_it", model=best, others=behind))
        if tied:
            sentences.append(say("summary.tied", model=best, others=tied))
    return Paragraph(say.sentences(*sentences), "lead", tuple(summary.mean_ranks))


def remarks(say: Wording, summary: Summary, metric: MetricInfo) -> list[tuple[str, str]]:
    found = [
        (say("summary.missing_title"), say("summary.missing", model=model, data_sets=names))
        for model, names in summary.missing.items()
    ]
    return [*found, (say("summary.units_title"), say("summary.units"))] if metric.in_target_units else found


def _merits(summary: Summary, metric: MetricInfo, data_set: DataSet) -> dict[str, float]:
    values = np.array([data_set.estimates[model].value for model in summary.mean_ranks])
    return dict(zip(summary.mean_ranks, merit(metric, values).tolist(), strict=True))


def losses(say: Wording, summary: Summary, metric: MetricInfo) -> Paragraph:
    """Where each model with the best mean rank is beaten, and by which."""
    leaders = [model for model, rank in summary.mean_ranks.items() if rank == min(summary.mean_ranks.values())]
    return Paragraph(say.sentences(*(_losses_of(say, summary, metric, model) for model in leaders[:3])))


def _losses_of(say: Wording, summary: Summary, metric: MetricInfo, best: str) -> str:
    lost: dict[str, list[str]] = {}
    for data_set in summary.data_sets:
        merits = _merits(summary, metric, data_set)
        winner = max(merits, key=merits.__getitem__)
        if merits[winner] > merits[best]:
            lost.setdefault(winner, []).append(data_set.name)
    places = [say("summary.loses_to", model=winner, data_sets=names) for winner, names in lost.items()]
    if not places:
        return say("summary.unbeaten", model=best)
    return say("summary.loses", model=best, places=say("list.semicolon").join(places))


def _value_cells(say: Wording, summary: Summary, metric: MetricInfo, data_set: DataSet) -> dict[str, Cell]:
    found = data_set.estimates
    spans = [(item.value, item.low, item.high) for item in found.values()]
    write = Notation.fitting(spans, in_target_units=metric.in_target_units)
    merits = _merits(summary, metric, data_set)
    leaders = [model for model, own in merits.items() if min(merits.values()) < own == max(merits.values())]
    # The reasons for a lacking interval are in the data set's own report.
    measures = {model: item.model_copy(update={"no_interval": None}) for model, item in found.items()}
    return {model: measure_cell(say, item, write, strong=model in leaders) for model, item in measures.items()}


def _value_tables(say: Wording, summary: Summary, metric: MetricInfo, links: list[str | None]) -> list[Table]:
    rows = [
        ([Cell(item.name, item.title or "", link=link), count_cell(item.n)], _value_cells(say, summary, metric, item))
        for item, link in zip(summary.data_sets, links, strict=True)
    ]
    mean_ranks = {model: Cell(f"{rank:.2f}", strong=True) for model, rank in summary.mean_ranks.items()}
    rows.append(([Cell(say("summary.mean_rank"), strong=True), Cell("")], mean_ranks))
    headers, models = [say("summary.data_set"), say("column.rows")], [*summary.mean_ranks, *summary.missing]
    *tables, last = by_models(say, headers, models, rows, _MOST_MODEL_COLUMNS)
    return [*tables, replace(last, note=say("summary.values_note"))]


def _styles(summary: Summary) -> dict[str, int]:
    return {model: at for at, model in enumerate(list(summary.mean_ranks)[: len(COLOURS)])}


def _value_figure(say: Wording, summary: Summary, metric: MetricInfo, name: str) -> list[Block]:
    """Values in the units of each target share no axis."""
    if metric.in_target_units:
        return []
    data_sets, is_few = summary.data_sets, len(summary.data_sets) <= MOST_OPEN_SETS
    measures = {model: [item.estimates.get(model) for item in data_sets] for model in summary.mean_ranks}
    table = figures.ModelsBySets([item.name for item in data_sets], measures, _styles(summary), name)
    draw, caption = (figures.by_set, "summary.by_set") if is_few else (figures.by_model, "summary.by_model")
    return [gallery("values", say("summary.values", metric=name), partial(draw, table), say(caption))]


def _pairs(say: Wording, summary: Summary) -> Block:
    headers = ["column.model", "column.against", "summary.wins", "summary.ties", "summary.losses"]
    headers += ["summary.difference", "column.p", "column.p_adjusted"]
    rows = [
        [
            Cell(item.model),
            Cell(item.against),
            *map(count_cell, (item.wins, item.ties, item.losses)),
            Cell(plain(item.difference or 0)),
            p_cell(item.p_value),
            replace(p_cell(item.p_adjusted), strong=is_decided(item)),
        ]
        for item in summary.comparisons
    ]
    note = say("summary.pairs_note", alpha=summary.alpha)
    table = Table(list(map(say, headers)), rows, say("summary.pairs"), note, text_columns=2)
    return table if len(rows) <= _MOST_OPEN_PAIRS else folded_away(table)


def _friedman(say: Wording, summary: Summary) -> Paragraph:
    found, degrees = summary.friedman, len(summary.mean_ranks) - 1
    if found.statistic is None:
        return Paragraph(say("summary.all_tied"))
    return Paragraph(say("summary.friedman", statistic=found.statistic, degrees=degrees, p=found.p_value))


def summary_page(say: Wording, summary: Summary, metric: MetricInfo, metric_name: str, links: list[str | None]) -> Page:
    """`links` lead to the data sets' reports."""
    draw = partial(
        figures.mean_ranks, summary.mean_ranks, _styles(summary), undecided_runs(summary), say("summary.axis")
    )
    diagram = gallery("ranks", say("summary.alt"), draw, say("summary.caption"))
    opening: list[Block] = [
        verdict(say, summary, metric_name),
        losses(say, summary, metric),
        Paragraph(say("summary.scope"), "quiet"),
    ]
    sections = [Section("verdict", say("verdict.title"), opening)]
    if found := remarks(say, summary, metric):
        sections.append(Section("notes", say("notes.title"), [Remarks(found)]))
    values = [*_value_figure(say, summary, metric, metric_name), *_value_tables(say, summary, metric, links)]
    sections += [
        Section("ranks", say("summary.ranks"), [diagram, _friedman(say, summary), _pairs(say, summary)]),
        Section("values", say("summary.values", metric=metric_name), values),
    ]
    subtitle = [
        say("summary.data_sets", count=len(summary.data_sets)),
        say("data.models", count=len(summary.mean_ranks) + len(summary.missing)),
        say(f"summary.{metric.direction}", metric=metric_name, target=metric.target),
    ]
    footer = say("summary.footer", version=__version__)
    return Page(say.language, say("summary.title"), " · ".join(subtitle), footer, "", summary=sections)
