"""ROC and precision-recall curves."""

from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import GUIDE, WIDE, Canvas
from evalreport.results import Curve
from evalreport.wording.view import View

MOST_BANDS = 3
_AREAS = {"roc": "roc_auc", "pr": "average_precision"}


def _draw(view: View, axes: Axes, curves: list[Curve]) -> None:
    first = curves[0]
    axes.plot([0, 1], [0, 1] if first.kind == "roc" else [first.prevalence] * 2, **GUIDE)
    for curve in reversed(curves):  # the best model on top
        if curve.band and len(curves) <= MOST_BANDS:
            band, shade = curve.band, canvas.colour(view, curve.model)
            step: Literal["pre"] | None = "pre" if curve.kind == "pr" else None
            axes.fill_between(band.x, band.low, band.high, step=step, color=shade, alpha=0.13, linewidth=0)
        steps = "steps-pre" if curve.kind == "pr" else "default"
        axes.plot(curve.x, curve.y, drawstyle=steps, **canvas.line_style(view, curve.model))
        if curve.operating_point:
            marker = canvas.marker_style(view, curve.model)
            axes.plot(*curve.operating_point, **marker, markersize=7, mec="white", mew=0.8, zorder=3, clip_on=False)


def overlaid(view: View, curves: list[Curve]) -> Figure:
    """All of one kind, with each model's area in the legend."""
    say, area, keys = view.say, _AREAS[curves[0].kind], canvas.model_legend(view, (one.model for one in curves), 26)
    if curves[0].horizon is not None:
        area = view.members("auc_at_time")[curves[0].horizon]
    write, legend = view.overall_notation(area), []
    for curve, (name, style) in zip(curves, keys, strict=True):
        found = view.estimate(curve.model, area)
        value = "" if found is None or found.value is None else f"  {write(found.value)}"
        legend.append((name + value, style))
    titles = (say("curves.false_positive_rate"), say("curves.true_positive_rate"))
    x, y = titles if curves[0].kind == "roc" else (say.heading("recall"), say.heading("precision"))
    figure, axes = canvas.panel(WIDE, 3.6, x, y, legend=[*legend, (say("curves.chance"), GUIDE)])
    canvas.unit_axes(axes)
    _draw(view, axes, curves)
    return figure


def of_class(view: View, title: str, curves: list[Curve]) -> Figure:
    say, legend = view.say, canvas.model_legend(view, (curve.model for curve in curves if curve.kind == "roc"))
    sheet = Canvas(WIDE, 2.1, title=title, legend=legend)
    panels = {
        "roc": sheet.axes(0.56, 0.46, 2.35, 2.1, say("curves.false_positive_rate"), say("curves.tpr_short")),
        "pr": sheet.axes(3.0, 0.46, 4.79, 2.1, say.heading("recall"), say.heading("precision")),
    }
    for kind, axes in panels.items():
        canvas.unit_axes(axes, steps=2)
        _draw(view, axes, [curve for curve in curves if curve.kind == kind])
    return sheet.figure
