"""A ranking metric against k, and a model's difference from the baseline query by query."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import NARROW
from evalreport.results import CaseDifferences, DepthCurve
from evalreport.text import capitalised
from evalreport.wording.view import View


def by_depth(view: View, curves: list[DepthCurve]) -> Figure:
    legend = canvas.model_legend(view, (item.model for item in curves), 18)
    title = capitalised(view.say(f"metric.{curves[0].metric}.name", parameter="k"))
    figure, axes = canvas.panel(NARROW, 2.3, "k", "", left=0.42, title=title, legend=legend)
    for item, (_, style) in reversed(list(zip(curves, legend, strict=True))):
        axes.plot(np.log(item.depths), item.values, **style, markersize=4)
    depths = max((item.depths for item in curves), key=len)
    axes.set_xticks(np.log(depths), list(map(str, depths)))
    canvas.unit_axes(axes, x=False)
    return figure


def differences(view: View, found: CaseDifferences) -> Figure:
    """On one scale for all models."""
    say, title = view.say, canvas.model_labels(view, canvas.TITLE_EMS)[found.model]
    figure, axes = canvas.panel(NARROW, 2.3, say("depth.share"), say("column.difference"), left=0.66, title=title)
    edges = np.linspace(0, 1, len(found.differences) + 1)
    axes.stairs(found.differences[::-1], edges, fill=True, color=canvas.colour(view, found.model), linewidth=0)
    axes.axhline(0, **canvas.SOLID_GUIDE)
    reach = max(abs(value) for item in view.findings.case_differences for value in item.differences) or 1
    axes.set(xlim=(0, 1), ylim=(-1.05 * reach, 1.05 * reach))
    axes.set_xticks([0, 0.25, 0.5, 0.75], ["0%", "25%", "50%", "75%"])
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure
