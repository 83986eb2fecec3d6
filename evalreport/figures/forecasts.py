"""Values over time, and promised against observed coverage."""

from datetime import UTC, datetime, timedelta

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import GUIDE, WIDE
from evalreport.results import Coverage, Estimate, Trace, Trend
from evalreport.wording.view import View

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _date_form(times: list[float]) -> str:
    span = times[-1] - times[0]
    return "month" if span > 400 * _DAY else "day" if span >= 2 * _DAY else "minute" if span > 300 else "second"


def time_name(view: View, time: float, times: list[float]) -> str:
    """As exactly as tells it from the other `times`."""
    if view.findings.data.time and view.findings.data.time.is_date:
        return view.say.date(_EPOCH + timedelta(seconds=time), _date_form(times))
    return f"{_time_label(view)} = {time:.10g}"


def _time_axis(view: View, axes: Axes, times: list[float]) -> None:
    info, span = view.findings.data.time, times[-1] - times[0]
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if info is None or not info.is_date:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=span >= 4))
        return
    step = {"minute": 60, "second": 1}.get(_date_form(times), _DAY)
    ticks = np.unique(np.round(np.linspace(times[0] + span / 12, times[-1] - span / 12, 3) / step) * step).tolist()
    axes.set_xticks(ticks, [time_name(view, tick, times) for tick in ticks])


def _time_label(view: View) -> str:
    return view.findings.data.time.column if view.findings.data.time else ""


def trends(view: View, found: list[Trend]) -> Figure:
    legend = canvas.model_legend(view, (item.model for item in found))
    figure, axes = canvas.panel(WIDE, 2.5, _time_label(view), view.say.heading(view.primary), left=0.76, legend=legend)
    for item, (_, style) in reversed(list(zip(found, legend, strict=True))):
        axes.plot(item.times, np.array(item.values, float), **style, markersize=4)
    _time_axis(view, axes, found[0].times)
    return figure


def by_step(view: View, found: dict[str, dict[int, Estimate]]) -> Figure:
    """`found` holds each model's estimates by step, in order."""
    legend = canvas.model_legend(view, found)
    figure, axes = canvas.panel(
        WIDE, 2.5, view.say("steps.axis"), view.say.heading(view.primary), left=0.76, legend=legend
    )
    for (model, own), (_, style) in reversed(list(zip(found.items(), legend, strict=True))):
        value, low, high = np.array([(item.value, item.low, item.high) for item in own.values()], float).T
        axes.fill_between(list(own), low, high, color=canvas.colour(view, model), alpha=0.13, linewidth=0)
        axes.plot(list(own), value, **style, markersize=4 if len(own) < 30 else 0)
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def trace(view: View, found: Trace) -> Figure:
    names = canvas.model_labels(view, 30)
    truth: canvas.Style = {"color": canvas.INK, "linewidth": 1.2}
    models = [model for model in view.featured if model in found.forecasts]
    legend = [
        (view.say("residuals.observed"), truth),
        *((names[model], canvas.line_style(view, model)) for model in models),
    ]
    figure, axes = canvas.panel(WIDE, 2.1, _time_label(view), "", left=0.66, title=found.series, legend=legend)
    for model in reversed(models):
        axes.plot(found.times, np.array(found.forecasts[model], float), **canvas.line_style(view, model), linewidth=1.1)
    axes.plot(found.times, found.truth, **truth, marker="." if len(found.times) < 30 else "")
    _time_axis(view, axes, found.times)
    return figure


def coverage(view: View, found: list[Coverage]) -> Figure:
    say, names, models = view.say, canvas.model_labels(view, 30), list(dict.fromkeys(item.model for item in found))
    legend = [(names[model], canvas.marker_style(view, model)) for model in models]
    figure, axes = canvas.panel(WIDE, 2.9, say("coverage.promised"), say("coverage.observed"), legend=legend)
    canvas.unit_axes(axes)
    axes.plot([0, 1], [0, 1], **GUIDE)
    for lane, model in enumerate(models):
        own = [item for item in found if item.model == model]
        # Set a little apart, or one model's bar would hide another's.
        places = [item.promised + 0.012 * (lane - (len(models) - 1) / 2) for item in own]
        if bars := [
            (x, item.observed.low, item.observed.high)
            for x, item in zip(places, own, strict=True)
            if item.observed.method
        ]:
            axes.vlines(*zip(*bars, strict=True), color=canvas.colour(view, model), linewidth=1.2)
        axes.plot(
            places, [item.observed.value or 0.0 for item in own], **canvas.marker_style(view, model), clip_on=False
        )
    return figure
