"""The reliability diagram, rates against the threshold, and decision curves."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import DASHES, GUIDE, NARROW, WIDE, Canvas, Style
from evalreport.results import Calibration, Thresholds
from evalreport.wording.view import View


def reliability(view: View, calibration: Calibration) -> Figure:
    say, bins, shade = view.say, calibration.bins, canvas.colour(view, calibration.model)
    sheet = Canvas(NARROW, 3.3, title=canvas.model_labels(view, canvas.TITLE_EMS)[calibration.model])
    axes = sheet.axes(0.56, 1.02, NARROW - 0.16, 3.3, "", say("calibration.observed"))
    canvas.unit_axes(axes)
    axes.tick_params(labelbottom=False)
    axes.grid(True)
    axes.plot([0, 1], [0, 1], **GUIDE)
    if bars := [(item.predicted, item.observed.low, item.observed.high) for item in bins if item.observed.method]:
        axes.vlines(*zip(*bars, strict=True), color=shade, linewidth=1.2, alpha=0.55)
    observed = [item.observed.value or 0.0 for item in bins]
    axes.plot(
        [item.predicted for item in bins], observed, **canvas.marker_style(view, calibration.model), clip_on=False
    )
    axis = say("calibration.predicted" if view.findings.data.positive else "calibration.predicted_top")
    spread = sheet.axes(0.56, 0.46, NARROW - 0.16, 0.92, axis, say("calibration.share"))
    canvas.unit_axes(spread)
    spread.set_yticks([])
    spread.set_ylim(0, max(item.share for item in bins))
    spread.bar(
        [(item.index + 0.5) / 10 for item in bins], [item.share for item in bins], 0.092, color=shade, alpha=0.55
    )
    return sheet.figure


def rates(view: View, thresholds: Thresholds) -> Figure:
    shade = canvas.colour(view, thresholds.model)
    looks: list[Style] = [
        {"color": shade},
        {"color": shade, "linestyle": DASHES[1]},
        {"color": canvas.INK, "linewidth": 1},
        {"color": canvas.INK, "linewidth": 1, "linestyle": DASHES[3]},
    ]
    styles = dict(zip(thresholds.series, looks, strict=True))
    legend = [(view.say.heading(metric), style) for metric, style in styles.items()]
    title = canvas.model_labels(view, canvas.TITLE_EMS)[thresholds.model]
    figure, axes = canvas.panel(NARROW, 2.5, view.say("thresholds.axis"), "", left=0.4, title=title, legend=legend)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    canvas.unit_axes(axes, x=thresholds.net_benefit is not None)
    for metric, values in thresholds.series.items():
        axes.plot(thresholds.thresholds, np.array(values, float), **styles[metric])
    for point in thresholds.points:
        if point.rule == "configured" and point.threshold is not None:
            axes.axvline(point.threshold, **canvas.SOLID_GUIDE)
    return figure


def decision_curves(view: View, models: list[Thresholds]) -> Figure:
    say, names, first = view.say, canvas.model_labels(view, 30), models[0]
    lines = [(names[item.model], item.net_benefit or [], canvas.line_style(view, item.model)) for item in models]
    lines.append((say("thresholds.all"), first.net_benefit_of_all or [], GUIDE))
    lines.append((say("thresholds.none"), [0.0] * len(first.thresholds), canvas.SOLID_GUIDE))
    legend = [(label, style) for label, _, style in lines]
    figure, axes = canvas.panel(
        WIDE, 2.9, say("thresholds.benefit_axis"), say("thresholds.benefit"), left=0.72, legend=legend
    )
    for _, values, style in reversed(lines):
        axes.plot(first.thresholds, values, **style)
    top = max(max(values) for _, values, _ in lines) or 0.01
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.06 * top))
    return figure


def costs(view: View, models: list[Thresholds]) -> Figure:
    """The models share their thresholds."""
    say, names, first = view.say, canvas.model_labels(view, 30), models[0]
    lines = [(names[item.model], item.cost or [], canvas.line_style(view, item.model)) for item in models]
    for key, cost, style in (
        ("thresholds.all", first.cost_of_all, GUIDE),
        ("thresholds.none", first.cost_of_none, canvas.SOLID_GUIDE),
    ):
        lines.append((say(key), [cost or 0.0] * len(first.thresholds), style))
    legend = [(label, style) for label, _, style in lines]
    figure, axes = canvas.panel(WIDE, 2.9, say("thresholds.axis"), say.heading("cost"), left=0.72, legend=legend)
    for _, values, style in reversed(lines):
        axes.plot(first.thresholds, values, **style)
    for item in models:
        for point in (point for point in item.points if point.rule == "configured" and point.threshold is not None):
            found = view.estimate(item.model, "cost")
            if found and found.value is not None and point.threshold is not None:
                axes.plot(
                    point.threshold,
                    found.value,
                    **canvas.marker_style(view, item.model),
                    mec="white",
                    markersize=7,
                    zorder=3,
                )
    return figure
