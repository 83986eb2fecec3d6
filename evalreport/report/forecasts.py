"""The primary metric over time and by step, the worst series, and the coverage of quantiles and intervals."""

from functools import partial

from evalreport.figures import forecasts as figures
from evalreport.report import cells
from evalreport.report.page import Block, Figure, Gallery, Image, Section
from evalreport.results import Estimate
from evalreport.wording.view import View

_FAMILIES = ("coverage", "width", "winkler", "pinball", "wql")
_MOST_METRIC_COLUMNS = 7


def _worst_period(view: View) -> str | None:
    trend = next((item for item in view.findings.trends if item.model == view.ranked[0]), None)
    if trend is None:
        return None
    times = {value: time for time, value in zip(trend.times, trend.values, strict=True) if value is not None}
    if len(times) < 2:
        return None
    worst = max(times) if view.metrics[view.primary].direction == "lower" else min(times)
    return view.say(
        "time.worst_period",
        model=trend.model,
        count=len(trend.times),
        time=figures.time_name(view, times[worst], trend.times),
        metric=view.primary,
        value=view.overall_notation(view.primary)(worst),
    )


def _at_steps(view: View, model: str) -> dict[int, Estimate]:
    column = view.findings.data.step_column or ""
    values = (info.slice[column] or "" for info in view.findings.slices if list(info.slice) == [column])
    steps = sorted(int(value) for value in values if value.isdecimal())  # the user may have binned them
    return {step: item for step in steps if (item := view.estimate(model, view.primary, None, {column: str(step)}))}


def _first_and_last_step(view: View) -> str | None:
    model, write = view.ranked[0], view.overall_notation(view.primary)
    found = [(step, write(item.value)) for step, item in _at_steps(view, model).items() if item.value is not None]
    if len(found) < 2:
        return None
    (first, near), (last, far) = found[0], found[-1]
    return view.say("steps.ends", model=model, metric=view.primary, first=first, near=near, last=last, far=far)


def worst_stretch(view: View) -> str:
    """The period and the series that went worst, and what looking further ahead does, in words."""
    series = [trace.series for trace in view.findings.traces if trace.series is not None]
    named = (
        view.say("time.worst_of_all", model=view.findings.settings.baseline, series=series[0]) if series[1:] else None
    )
    return view.say.sentences(_worst_period(view), named, _first_and_last_step(view))


def _by_step(view: View) -> list[Figure]:
    say, found = view.say, {model: own for model in view.featured if len(own := _at_steps(view, model)) > 1}
    if not found:
        return []
    image = Image("steps", say("steps.alt", metric=view.primary), partial(figures.by_step, view, found))
    caption = say("steps.caption", metric=view.primary), view.if_intervals("curves.bands"), cells.leading_note(view)
    return [Figure([image], say.sentences(*caption))]


def over_time(view: View) -> Section | None:
    say, findings, blocks = view.say, view.findings, list[Block]()
    drawn = _by_step(view)
    if trends := view.of_featured(findings.trends):
        caption = say.sentences(
            say("time.caption", metric=view.primary, count=len(trends[0].times)), cells.leading_note(view)
        )
        image = Image("time", say("time.alt", metric=view.primary), partial(figures.trends, view, trends))
        drawn.insert(0, Figure([image], caption))
    if drawn:
        blocks.append(Gallery(drawn))
    if images := [
        Image(f"series-{at}", say("time.series_alt"), partial(figures.trace, view, trace))
        for at, trace in enumerate(findings.traces, 1)
    ]:
        worst = (
            say("time.worst_series", model=findings.settings.baseline)
            if findings.data.time and findings.data.time.series
            else None
        )
        blocks.append(Gallery([Figure(images, say.sentences(say("time.series_caption"), worst, cells.run_note(view)))]))
    return Section("time", say("time.title"), blocks) if blocks else None


def coverage(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.coverages)
    if not found:
        return None
    figures_ = [
        Figure(
            [Image(f"coverage-{kind}", say("coverage.alt"), partial(figures.coverage, view, own))],
            say.sentences(say(f"coverage.{kind}"), cells.run_note(view)),
        )
        for kind in ("interval", "quantile")
        if (own := [item for item in found if item.kind == kind])
    ]
    models = [model for model in view.ranked if any(item.model == model for item in view.findings.coverages)]
    metrics = [key for key, info in view.metrics.items() if info.family in _FAMILIES]
    tables = [cells.model_table(view, models, part) for part in cells.in_parts(metrics, _MOST_METRIC_COLUMNS)]
    return Section("coverage", say("coverage.title"), [Gallery(figures_), *tables])
