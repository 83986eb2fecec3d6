"""Dot-and-whisker figures: values with their intervals, one row for each model, class, slice or fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import EM, WIDE, Canvas, Style
from evalreport.figures.labels import width, wrap
from evalreport.results import Measure
from evalreport.wording.view import View

_LABEL_EMS = 15


@dataclass(frozen=True)
class Series:
    style: Style
    measures: dict[int, Measure | None]  # by row
    lane: int = 0


def dots(
    rows: Sequence[str],
    series: Sequence[Series],
    axis: str,
    *,
    legend: Sequence[tuple[str, Style]] = (),
    guide: float | None = None,
    title: str | None = None,
) -> Figure:
    """Series in different lanes sit one under another within a row."""
    lanes = max(item.lane for item in series) + 1
    lines = max(row.count("\n") for row in rows) + 1
    height = 0.46 + max(0.9, len(rows) * max(0.21 if len(rows) > 8 else 0.34, 0.1 * lanes + 0.14, 0.15 * lines + 0.06))
    sheet = Canvas(WIDE, height, title=title, legend=legend)
    axes = sheet.axes(max(map(width, rows)) * EM + 0.14, 0.46, WIDE - 0.25, height, axis)
    axes.set_yticks(range(len(rows)), rows, color=canvas.INK)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.grid(True, axis="x")
    axes.spines["left"].set_visible(False)
    if lanes > 1:
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f6f8fa", linewidth=0, zorder=0)
    if guide is not None:
        axes.axvline(guide, **canvas.SOLID_GUIDE)
    for item in series:
        shift = (item.lane - (lanes - 1) / 2) * 0.72 / lanes
        found = {row + shift: at for row, at in item.measures.items() if at and at.value is not None}
        bars = [(place, at.low, at.high) for place, at in found.items() if at.low is not None and at.high is not None]
        if bars:
            axes.hlines(*zip(*bars, strict=True), color=item.style["color"], linewidth=1.5)
        axes.plot([at.value or 0.0 for at in found.values()], list(found), **item.style)
    return sheet.figure


def _by_model(
    view: View, models: list[str], measure: Callable[[str], Measure | None], lane: int = 0, **style: str
) -> list[Series]:
    return [
        Series(canvas.marker_style(view, model) | style, {row: measure(model)}, lane)
        for row, model in enumerate(models)
    ]


def _names(view: View, models: list[str]) -> list[str]:
    labels = wrap(map(view.say.name, view.ranked), _LABEL_EMS, lines=2)
    return [labels[view.say.name(model)] for model in models]


def ranking(view: View, title: str | None = None) -> Figure:
    series = _by_model(view, view.ranked, lambda model: view.estimate(model, view.primary))
    return dots(_names(view, view.ranked), series, view.say.heading(view.primary), title=title)


def differences(view: View, baseline: str) -> Figure:
    def measure(model: str) -> Measure | None:
        found = view.comparison(model, baseline)
        return None if found is None else found.measure

    name = canvas.model_labels(view, 11)[baseline]
    axis = view.say("evidence.differences_axis", metric=view.say.heading(view.primary), baseline=name)
    # The baseline keeps its row, so that this figure lines up with the ranking beside it.
    series = _by_model(view, view.ranked, lambda model: Measure(value=0) if model == baseline else measure(model))
    return dots(_names(view, view.ranked), series, axis, guide=0)


def training(view: View) -> Figure:
    series = [
        *_by_model(view, view.ranked, lambda model: view.estimate(model, view.primary, split="train"), mfc="white"),
        *_by_model(view, view.ranked, lambda model: view.estimate(model, view.primary), lane=1),
    ]
    key = {"color": canvas.QUIET, "marker": "o", "linestyle": "none"}
    legend = [(view.say("training.train"), key | {"mfc": "white"}), (view.say("training.test"), key)]
    return dots(_names(view, view.ranked), series, view.say.heading(view.primary), legend=legend)


def runs(view: View) -> Figure:
    values = {item.model: item.values for item in view.findings.run_spreads}
    series = _by_model(view, view.ranked, lambda model: view.estimate(model, view.primary), lane=1)
    for row, model in enumerate(view.ranked):
        style = canvas.marker_style(view, model) | {"marker": "o", "markersize": 4, "alpha": 0.55, "mew": 0}
        series += [Series(style, {row: Measure(value=value)}) for value in values.get(model, [])]
    return dots(_names(view, view.ranked), series, view.say.heading(view.primary))


def side_by_side(
    view: View, rows: list[tuple[str, str]], metric: str, measure: Callable[[str, int], Measure | None]
) -> Figure:
    """The featured models within each row. A row is a name, and what follows it however the name is cut."""
    short, names = wrap((name for name, _ in rows), _LABEL_EMS - 3), canvas.model_labels(view, 30)
    series = [
        Series(canvas.marker_style(view, model), {row: measure(model, row) for row in range(len(rows))}, lane)
        for lane, model in enumerate(view.featured)
    ]
    legend = [(names[model], canvas.marker_style(view, model)) for model in view.featured]
    return dots([short[name] + after for name, after in rows], series, view.say.heading(metric), legend=legend)
