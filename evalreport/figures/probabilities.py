"""The reliability diagram, rates against the threshold, and decision curves."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import DASHES, GUIDE, NARROW, WIDE, Canvas, Style
from evalreport.results import Calibration, Thresholds
from evalreport.wording.notation import exact
from evalreport.wording.view import View


def _round_up(risk: float) -> float:
    """The end of an axis of risks."""
    power = 10 ** math.floor(math.log10(max(risk, 1e-6)))
    return min(1.0, next(step * power for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if risk <= step * power))


def _reach(view: View, horizon: float | None) -> float:
    """All models' panels share their axes, which hold the risks and the rates observed."""
    records = [item for item in view.of_featured(view.findings.calibration) if item.horizon == horizon]
    ends = [item.edges[-1] if item.edges else 1.0 for item in records]
    ends += [max(group.predicted, group.observed.value or 0) for item in records for group in item.groups]
    return _round_up(max(ends, default=1.0))


def _axis_titles(view: View, horizon: float | None) -> tuple[str, str]:
    say = view.say
    if horizon is not None:
        return say("survival.predicted", time=exact(horizon)), say("survival.observed", time=exact(horizon))
    predicted = "calibration.predicted" if view.findings.data.positive else "calibration.predicted_top"
    return say(predicted), say("calibration.observed")


def _spread(calibration: Calibration) -> tuple[list[float], list[float]]:
    """Edges and shares. A top class's probabilities, and older folders, have only the ten bins."""
    if calibration.edges:
        return calibration.edges, calibration.shares
    shares = {item.index: item.share for item in calibration.bins}
    return [index / 10 for index in range(11)], [shares.get(index, 0.0) for index in range(10)]


def reliability(view: View, calibration: Calibration) -> Figure:
    bins, shade = calibration.groups or calibration.bins, canvas.colour(view, calibration.model)
    (x, y), reach = _axis_titles(view, calibration.horizon), _reach(view, calibration.horizon)
    sheet = Canvas(NARROW, 3.3, title=canvas.model_labels(view, canvas.TITLE_EMS)[calibration.model])
    left, limits = 0.56 + 0.08 * max(0, math.ceil(-math.log10(reach / 5)) - 1), (-0.025 * reach, 1.025 * reach)
    axes = sheet.axes(left, 1.02, NARROW - 0.16, 3.3, "", y)
    spread = sheet.axes(left, 0.46, NARROW - 0.16, 0.92, x, view.say("calibration.share"))
    for axis in (axes.xaxis, axes.yaxis, spread.xaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set(xlim=limits, ylim=limits)
    axes.tick_params(labelbottom=False)
    axes.grid(True)
    axes.plot([0, reach], [0, reach], **GUIDE)
    if curve := calibration.curve:
        axes.fill_between(curve.x, curve.low, curve.high, color=shade, alpha=0.13, linewidth=0)
        axes.plot(curve.x, curve.y, color=shade)
    if bars := [(item.predicted, item.observed.low, item.observed.high) for item in bins if item.observed.method]:
        axes.vlines(*zip(*bars, strict=True), color=shade, linewidth=1.0, alpha=0.45)
    points = [item.predicted for item in bins], [item.observed.value or 0.0 for item in bins]
    axes.plot(*points, **canvas.marker_style(view, calibration.model), markersize=4.5, clip_on=False)
    edges, shares = _spread(calibration)
    spread.set(xlim=limits, ylim=(0, max(shares) or 1), yticks=[])
    spread.stairs(shares, edges, fill=True, color=shade, alpha=0.55, linewidth=0)
    return sheet.figure


def _fit_to_risks(view: View, axes: Axes, models: list[Thresholds]) -> None:
    """The risks of a rare outcome would crowd the left edge."""
    reach = _round_up(max([0.1, _reach(view, None), *(at.threshold or 0 for item in models for at in item.points)]))
    if models[0].net_benefit is not None and reach < 1:
        axes.set_xlim(-0.025 * reach, 1.025 * reach)
        axes.set_xticks(ticks := MaxNLocator(4).tick_values(0, reach), [f"{tick:g}" for tick in ticks])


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
    _fit_to_risks(view, axes, [thresholds])
    for metric, values in thresholds.series.items():
        axes.plot(thresholds.thresholds, np.array(values, float), **styles[metric])
    for point in thresholds.points:
        if point.rule == "configured" and point.threshold is not None:
            axes.axvline(point.threshold, **canvas.SOLID_GUIDE)
    return figure


def _against_all_and_none(
    view: View, models: list[Thresholds], values: list[list[float]], x: str, y: str
) -> tuple[Figure, Axes]:
    """`values` holds each model's line, then that of treating all, and that of treating none."""
    names = canvas.model_labels(view, 30)
    legend = [(names[item.model], canvas.line_style(view, item.model)) for item in models]
    legend += [(view.say("thresholds.all"), GUIDE), (view.say("thresholds.none"), canvas.SOLID_GUIDE)]
    figure, axes = canvas.panel(WIDE, 2.9, x, y, left=0.72, legend=legend)
    for line, (_, style) in reversed(list(zip(values, legend, strict=True))):
        axes.plot(models[0].thresholds, line, **style)
    return figure, axes


def decision_curves(view: View, models: list[Thresholds]) -> Figure:
    say, grid = view.say, models[0].thresholds
    lines = [*(item.net_benefit or [] for item in models), models[0].net_benefit_of_all or [], [0.0] * len(grid)]
    figure, axes = _against_all_and_none(view, models, lines, say("thresholds.benefit_axis"), say("thresholds.benefit"))
    top = max(map(max, lines)) or 0.01
    # For a rare outcome, all that matters lies at low thresholds.
    useful = [at for line in lines for at, value in zip(grid, line, strict=True) if value > top / 50]
    reach = _round_up(1.1 * max([0.04, min(max(useful, default=0), 8 * top), *view.members("net_benefit")]))
    axes.set(xlim=(0, reach), ylim=(-0.15 * top, 1.06 * top))
    return figure


def costs(view: View, models: list[Thresholds]) -> Figure:
    """The models share their thresholds."""
    say, first = view.say, models[0]
    flat = ([cost or 0.0] * len(first.thresholds) for cost in (first.cost_of_all, first.cost_of_none))
    lines = [*(item.cost or [] for item in models), *flat]
    figure, axes = _against_all_and_none(view, models, lines, say("thresholds.axis"), say.heading("cost"))
    for item in models:
        found, style = view.estimate(item.model, "cost"), canvas.marker_style(view, item.model)
        for point in item.points:
            if point.rule == "configured" and point.threshold is not None and found and found.value is not None:
                axes.plot(point.threshold, found.value, **style, mec="white", markersize=7, zorder=3)
    _fit_to_risks(view, axes, models)
    return figure
