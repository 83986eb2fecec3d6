"""Where a model is weak: in the slices that the config names, and in segments that a search found."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.report import cells
from evalreport.report.base_rates import explained_gaps, explaining_shares
from evalreport.report.cells import count_cell, model_cell, p_cell
from evalreport.report.fairness import fairness_table, leading_columns
from evalreport.report.page import Block, Cell, Details, Paragraph, Section, Table
from evalreport.report.subsets import by_columns, marked, slice_figure, weakest
from evalreport.results import Condition, Gap, Measure, Segment, SliceInfo
from evalreport.wording.notation import exact, plain
from evalreport.wording.view import View

_MOST_ROWS = 20
_MOST_SAID = 2
_MOST_METRIC_COLUMNS = 7


def _flagged(view: View) -> list[Gap]:
    """The leading model's first, and of each model's the surest."""
    found = (gap for gap in view.findings.slice_gaps if gap.flagged)
    return sorted(found, key=lambda gap: (view.ranked.index(gap.model), gap.p_adjusted, -abs(gap.value - gap.other)))


def _condition(view: View, condition: Condition) -> str:
    if condition.values == [None]:
        return view.say("segments.is_empty", column=condition.column)
    if condition.values is not None:
        return view.say(
            "segments.is",
            column=condition.column,
            values=view.say("segments.or").join(map(view.value_name, condition.values)),
        )
    low, high = (None if end is None else exact(end) for end in (condition.low, condition.high))
    if low and high:
        return view.say("segments.between", column=condition.column, low=low, high=high)
    return view.say("segments.in_range", column=condition.column, range=view.range_name(low, high))


def _rule(view: View, segment: Segment) -> str:
    return view.say("segments.and").join(_condition(view, condition) for condition in segment.conditions)


def _segments(view: View) -> list[Segment]:
    return sorted(view.findings.segments, key=lambda segment: view.ranked.index(segment.model))


def _gap_in_words(view: View, gap: Gap) -> str:
    text = view.say(
        "slices.gap",
        model=gap.model,
        metric=gap.metric,
        slice=view.slice_name(gap.slice or {}, with_columns=True),
        value=gap.value,
        other=gap.other,
        difference=abs(gap.value - gap.other),
    )
    for within in view.findings.within_gaps if gap.test == "within_groups" else ():
        if (within.model, within.metric, within.slice) == (gap.model, gap.metric, gap.slice):
            low, high = sorted(abs(end or 0) for end in (within.low, within.high))
            text = view.say.sentences(
                text, view.say("slices.within", value=abs(within.difference or 0), low=low, high=high)
            )
    if shares := explaining_shares(view, gap):
        return view.say.sentences(
            text, view.say("fairness.base_rate", share=shares[0], other=shares[1], metric=gap.metric)
        )
    return text


def weak_spots(view: View) -> list[tuple[str, str, str]]:
    """For the top of the page: a title, what was found in words, and the section or table that shows it."""
    say, found, gaps = view.say, [], _flagged(view)
    # One for each metric before a second on any, so that a trade of recall for specificity shows both its sides.
    said = list({gap.metric: gap for gap in reversed(gaps) if gap.model == gaps[0].model}.values())
    said = sorted(said, key=lambda gap: (explaining_shares(view, gap) is not None, gaps.index(gap)))[:_MOST_SAID]
    if gaps:
        sentences = [_gap_in_words(view, gap) for gap in said]
        more = say("slices.more_gaps", count=len(gaps) - len(said)) if len(gaps) > len(said) else None
        found.append((say("slices.gap_title"), say.sentences(*sentences, more), "clear-gaps"))
    if segments := _segments(view):
        first = segments[0]
        text = say(
            "segments.found",
            model=first.model,
            metric=first.metric,
            rule=_rule(view, first),
            count=first.n,
            value=first.value,
            other=first.other,
        )
        more = say("segments.more", count=len(segments) - 1) if segments[1:] else None
        found.append((say("segments.note_title"), say.sentences(text, more), "segments"))
    return found


def _overview(view: View, model: str, slices: list[SliceInfo], note: str) -> Iterator[Table]:
    say, (headers, leads) = view.say, leading_columns(view, slices)
    metrics = [key for key in view.findings.settings.headline if view.estimate(model, key, None, slices[0].slice)]
    title = say("slices.overview", model=model)
    for part in cells.in_parts(metrics, _MOST_METRIC_COLUMNS):
        table = cells.metric_table(
            view,
            headers,
            leads,
            part,
            lambda row, key: view.estimate(model, key, None, slices[row].slice),
            title,
            say.sentences(explained_gaps(view, model, part), note),
        )
        yield cells.with_legend(view, marked(view, table, model, slices, part))


def _value_tables(view: View, shown: dict[tuple[str, ...], list[SliceInfo]], note: str) -> Iterator[Block]:
    """The leading model's in view: its decisions if it makes binary ones, and else the headline metrics."""
    slices = [info for own in shown.values() for info in own]
    decisions = [fairness_table(view, model, shown, note) for model in view.featured]
    headlines = [list(_overview(view, model, slices, note)) for model in view.featured]
    by_model = [[table] if table else own for table, own in zip(decisions, headlines, strict=True)]
    yield from by_model[0]
    if others := [table for own in by_model[1:] for table in own]:
        yield Details(view.say("slices.other_models"), [*others])
    if rest := [table for decided, own in zip(decisions, headlines, strict=True) if decided for table in own]:
        yield Details(view.say("slices.headline"), [*rest])


def _cut_note(view: View, count: int) -> str | None:
    return view.say("slices.some_rows", count=_MOST_ROWS, total=count) if count > _MOST_ROWS else None


def _gap_table(view: View, tested: int) -> Iterator[Block]:
    say, gaps = view.say, _flagged(view)
    rows = [
        [
            Cell(view.slice_name(gap.slice or {}, with_columns=True)),
            model_cell(view, gap.model),
            Cell(say.heading(gap.metric), say("fairness.base_rate_short") if explaining_shares(view, gap) else ""),
            *(Cell(view.overall_notation(gap.metric)(value)) for value in (gap.value, gap.other)),
            cells.difference_cell(say, gap.measure, view.overall_notation(gap.metric)),
            p_cell(gap.p_adjusted),
        ]
        for gap in gaps[:_MOST_ROWS]
    ]
    if rows:
        headers = (
            "slices.slice",
            "column.model",
            "column.metric",
            "gates.value",
            "slices.rest",
            "column.difference",
            "column.p_adjusted",
        )
        note = say.sentences(
            say("subgroups.against_others"), say("subgroups.adjusted", count=tested), _cut_note(view, len(gaps))
        )
        yield cells.folded_away(Table(list(map(say, headers)), rows, say("slices.worse"), note, 3, id="clear-gaps"))


def _baseline_table(view: View) -> Iterator[Block]:
    say, found = view.say, view.findings.slice_comparisons
    if len(found) > _MOST_ROWS:
        found = sorted(found, key=lambda item: item.p_adjusted or 2)
    rows = [
        [
            Cell(view.slice_name(item.slice, with_columns=True)),
            model_cell(view, item.model),
            cells.difference_cell(say, item.measure, view.overall_notation(item.metric), flagged=item.flagged),
            p_cell(item.p_adjusted),
        ]
        for item in found[:_MOST_ROWS]
    ]
    if rows:
        headers = list(map(say, ("slices.slice", "column.model", "column.difference", "column.p_adjusted")))
        untested = view.if_intervals("slices.untested") if any(item.p_adjusted is None for item in found) else None
        note = say.sentences(view.if_intervals("slices.against_note"), untested, _cut_note(view, len(found)))
        title = say("slices.against", baseline=found[0].against, metric=view.primary)
        yield cells.folded_away(Table(headers, rows, title, note, 2, id="within-subgroups"))


def _spread_tables(view: View) -> Iterator[Block]:
    say, spreads = (
        view.say,
        {(item.column, item.model, item.metric): item for item in view.of_featured(view.findings.spreads)},
    )
    if not (pairs := list(dict.fromkeys(key[:2] for key in spreads))):
        return

    def measure(row: int, metric: str) -> Measure | None:
        found = spreads.get((*pairs[row], metric))
        return None if found is None else Measure(value=found.value, low=found.low, high=found.high)

    leads = [[Cell(column), model_cell(view, model)] for column, model in pairs]
    tables: list[Block] = [
        replace(
            cells.metric_table(view, [say("slices.column"), say("column.model")], leads, part, measure), text_columns=2
        )
        for part in cells.in_parts(view.findings.settings.headline, _MOST_METRIC_COLUMNS)
    ]
    if note := view.if_intervals("slices.spreads_interval"):
        tables.append(Paragraph(note, "quiet"))
    yield Details(say("slices.spreads"), tables)


def _shown(view: View, slices: list[SliceInfo]) -> tuple[list[SliceInfo], str]:
    """Of very many the weakest, and every one that is marked."""
    shown, note = weakest(view, slices)
    flagged = [gap.slice for gap in _flagged(view)]
    extra = [info for info in slices if info not in shown and info.slice in flagged][:_MOST_ROWS]
    return [*shown, *extra], view.say("slices.worst", count=len(shown) + len(extra), total=len(slices)) if note else ""


def subgroups(view: View) -> Section | None:
    say, grouped = view.say, by_columns(view)
    grouped.pop((view.findings.data.fold_column or "",), None)
    if not grouped:
        return None
    shown = {columns: _shown(view, slices) for columns, slices in grouped.items()}
    slices = [info for own, _ in shown.values() for info in own]
    tested = sum(gap.p_adjusted is not None for gap in view.findings.slice_gaps)
    none_worse = say("subgroups.none_worse", count=tested) if tested and not _flagged(view) else None
    small = say("slices.small_note") if any(info.small for info in slices) else None
    note = say.sentences(none_worse, small, *dict.fromkeys(cut for _, cut in shown.values()))
    blocks = list(_value_tables(view, {columns: own for columns, (own, _) in shown.items()}, note))
    blocks += [*_gap_table(view, tested), *_baseline_table(view), *_spread_tables(view)]
    figures: list[Block] = []
    for number, (columns, (own, _)) in enumerate(shown.items(), 1):
        fields = {"metric": view.primary, "columns": " × ".join(columns)}
        figures.append(
            slice_figure(view, f"slices-{number}", own, say("slices.alt", **fields), say("slices.caption", **fields))
        )
    return Section(
        "subgroups", say("slices.title"), [*blocks, Details(say("slices.figures", metric=view.primary), figures)]
    )


def segments(view: View) -> Section | None:
    say, search = view.say, view.findings.segment_search
    if search is None:
        return None
    if not (found := _segments(view)):
        text = say("segments.none", columns=search.columns) if search.columns else say("segments.no_columns")
        return Section("segments", say("segments.title"), [Paragraph(text)])
    rows = [
        [
            Cell(_rule(view, item)),
            model_cell(view, item.model),
            Cell(say.heading(item.metric)),
            replace(count_cell(item.n), detail=say("segments.measured", count=item.n_tested)),
            Cell(plain(item.value)),
            Cell(plain(item.other)),
            p_cell(item.p_adjusted),
        ]
        for item in found
    ]
    headers = (
        "segments.rule",
        "column.model",
        "column.metric",
        "column.rows",
        "segments.inside",
        "segments.outside",
        "column.p_adjusted",
    )
    by_errors = any(item.metric != view.primary and item.metric == "accuracy" for item in found)
    note = say.sentences(
        say("subgroups.searched", columns=search.columns),
        say("subgroups.segment_rows"),
        say("segments.by_errors") * by_errors,
    )
    return Section("segments", say("segments.title"), [Table(list(map(say, headers)), rows, note=note, text_columns=3)])
