"""What a page, the terminal and an excerpt all open with, for one test set or for several."""

from collections.abc import Sequence

from evalreport.report import overview
from evalreport.report.page import Block, Section
from evalreport.report.sets import tables
from evalreport.report.sets.verdict import verdict as verdict_over_sets
from evalreport.report.verdict import verdict as verdict_of_one
from evalreport.wording.sets_view import AnyView, SetsView
from evalreport.wording.view import View


def facts(view: View) -> list[str]:
    """About the rows."""
    say, data = view.say, view.findings.data
    parts = [view.cases(data.n)]
    if data.groups is not None:
        parts.append(say("data.about_groups" if data.groups_estimated else "data.groups", count=data.groups))
    if data.time:
        parts += [say("data.series", count=data.time.series)] if data.time.series else []
        parts.append(say("data.steps", count=data.time.steps))
    if data.positive is not None:
        count = data.class_counts[data.classes.index(data.positive)]
        parts.append(say("data.positive", label=data.positive, count=count, share=count / data.n))
    elif data.classes:
        count = len(data.classes) - (data.no_answer is not None)
        parts.append(say("data.classes", count=count))
    parts += [say("data.events", count=found.events) for found in view.findings.follow_up[:1]]
    return [*parts, say("data.weighted")] if data.weighted else parts


def data_line(view: AnyView) -> str:
    if isinstance(view, SetsView):
        return tables.data_line(view)
    say = view.say
    named = [] if view.test_set is None else [say("sets.named", name=view.test_set)]
    return " · ".join([say.task(view.kind), say("data.models", count=len(view.ranked)), *named, *facts(view)])


def verdict(view: AnyView) -> Section:
    return verdict_over_sets(view) if isinstance(view, SetsView) else verdict_of_one(view)


def row_names(view: AnyView) -> list[str]:
    """What may head a row of the headline table."""
    if isinstance(view, SetsView):
        return [*view.sets, view.say("sets.new_site")]
    return [*map(view.say.name, view.ranked), view.say("column.trivial")]


def headline(view: AnyView, most_columns: int, metrics: Sequence[str] = ()) -> Section:
    """Models by metrics; or with test sets, sets by models for each of `metrics`, by default the primary one."""
    if isinstance(view, View):
        return Section("overview", overview.title(view), overview.headline(view, most_columns, metrics))
    models = max(1, most_columns - 1)  # one column counts the rows
    blocks: list[Block] = [own for metric in metrics or [view.primary] for own in tables.values(view, metric, models)]
    return Section("overview", view.say("sets.title"), blocks)
