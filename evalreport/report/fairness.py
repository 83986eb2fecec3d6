"""A binary model's decisions in each subgroup, and the gaps between subgroups under the field's names."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.report import cells
from evalreport.report.base_rates import explained_gaps
from evalreport.report.page import Cell, Table
from evalreport.report.subsets import by_columns, marked, slice_leads
from evalreport.results import Estimate, Measure, SliceInfo
from evalreport.wording.notation import percent
from evalreport.wording.view import View

Columns = tuple[str, ...]
_RATES = ("selection_rate", "recall", "specificity", "precision")
# These are shown as one minus their value.
_ERROR_RATES = {"recall": "fairness.false_negative_rate", "specificity": "curves.false_positive_rate"}
# As fairlearn defines them: each is the largest range of its rates.
_CRITERIA = {
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("recall",),
    "equalised_odds": ("recall", "specificity"),
}


def _rate(view: View, model: str, metric: str, info: SliceInfo) -> Estimate | None:
    found = view.estimate(model, metric, None, info.slice)
    if found is None or metric not in _ERROR_RATES:
        return found
    value, low, high = (None if end is None else 1 - end for end in (found.value, found.high, found.low))
    return found.model_copy(update={"value": value, "low": low, "high": high})


def _range(view: View, model: str, metric: str, columns: Columns) -> Measure | None:
    """Over all slices of these columns that have a value, shown or not."""
    for spread in view.findings.spreads:
        if (spread.model, spread.metric, tuple(spread.highest)) == (model, metric, columns):
            return Measure(value=spread.value, low=spread.low, high=spread.high)
    found = (view.estimate(model, metric, None, info.slice) for info in by_columns(view)[columns])
    values = [item.value for item in found if item and item.value is not None]
    return Measure(value=max(values) - min(values)) if values[1:] else None


def _gap_rows(view: View, model: str, columns: Columns, metrics: list[str], leads: int) -> Iterator[list[Cell]]:
    """Each gap stands under the rate that it comes from."""
    for criterion, rates in _CRITERIA.items():
        ranges = {rate: found for rate in rates if (found := _range(view, model, rate, columns))}
        if len(ranges) < len(rates):
            continue
        widest = max(ranges, key=lambda rate: ranges[rate].value or 0)
        # One range's interval does not hold for the larger of two.
        gap = Measure(value=ranges[widest].value) if rates[1:] else ranges[widest]
        cell = cells.measure_cell(view.say, gap, view.notation(widest, [gap]), strong=True)
        name = Cell(view.say(f"fairness.{criterion}"), strong=True)
        yield [name, *[Cell("")] * (leads - 1), *(cell if metric == widest else Cell("") for metric in metrics)]


def leading_columns(view: View, slices: list[SliceInfo]) -> tuple[list[str], list[list[Cell]]]:
    """The headers, and each subgroup's name, size and any share of positives."""
    headers, leads = [view.say("slices.slice"), view.say("column.rows")], slice_leads(view, slices, with_columns=True)
    if any(info.positive_share is not None for info in slices):
        headers.append(view.say("fairness.positive_share"))
        for lead, info in zip(leads, slices, strict=True):
            lead.append(cells.ABSENT if info.positive_share is None else Cell(percent(info.positive_share)))
    return headers, leads


def fairness_table(view: View, model: str, shown: dict[Columns, list[SliceInfo]], note: str) -> Table | None:
    """None unless the model calls rows positive or negative."""
    say, slices = view.say, [info for own in shown.values() for info in own]
    if view.findings.data.positive is None or view.estimate(model, "recall", None, slices[0].slice) is None:
        return None
    headers, leads = leading_columns(view, slices)
    metrics = [key for key in dict.fromkeys([*_RATES, view.primary]) if _rate(view, model, key, slices[0])]
    table = cells.metric_table(
        view,
        headers,
        leads,
        metrics,
        lambda row, key: _rate(view, model, key, slices[row]),
        say("slices.overview", model=model),
        say.sentences(
            explained_gaps(view, model, metrics), say("fairness.note"), view.if_intervals("fairness.no_interval"), note
        ),
    )
    unplaced, rows = iter(marked(view, table, model, slices, metrics).rows), []
    for columns, own in shown.items():
        rows += [next(unplaced) for _ in own]
        rows += _gap_rows(view, model, columns, metrics, len(headers))
    names = [say(_ERROR_RATES[key]) if key in _ERROR_RATES else say.heading(key) for key in metrics]
    return cells.with_legend(view, replace(table, headers=[*headers, *names], rows=rows, sortable=False))
