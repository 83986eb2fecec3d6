"""Quality against a cost, with a line through the models that no other beats on both."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.figures import canvas
from evalreport.figures.canvas import GUIDE, WIDE
from evalreport.results import Estimate
from evalreport.truth import Array
from evalreport.wording.view import View

Points = dict[str, tuple[Estimate, Estimate]]  # each model's cost and quality
_WIDE_RANGE = 30  # prices that differ by this factor get a logarithmic axis


def _ends(estimates: list[Estimate]) -> Array:
    return np.array([(item.value, item.low, item.high) for item in estimates], float)


def trade_off(view: View, points: Points, unbeaten: list[str]) -> Figure:
    say, names, models = view.say, canvas.model_labels(view, 30), list(points)
    costs, qualities = (list(side) for side in zip(*points.values(), strict=True))
    x, y = _ends(costs), _ends(qualities)
    is_logarithmic = np.nanmin(x) > 0 and x[:, 0].max() > _WIDE_RANGE * x[:, 0].min()
    x = np.log10(x) if is_logarithmic else x
    styles: dict[str, canvas.Style] = {
        model: canvas.marker_style(view, model) | ({} if model in unbeaten else {"mfc": "white"}) for model in models
    }
    legend = [(names[model], styles[model]) for model in view.featured if model in points]
    headings = say.heading(costs[0].metric), say.heading(qualities[0].metric)
    figure, axes = canvas.panel(WIDE, 2.8, *headings, left=0.76, legend=legend)
    front = [models.index(model) for model in unbeaten]
    axes.plot(x[front, 0], y[front, 0], **GUIDE, drawstyle="steps-post")
    for model, across, up in zip(models, x, y, strict=True):
        bars = [*across[1:], np.nan, across[0], across[0]], [up[0], up[0], np.nan, *up[1:]]
        axes.plot(*bars, color=canvas.colour(view, model), linewidth=1)
        axes.plot(across[0], up[0], **styles[model], markersize=7, zorder=3)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if is_logarithmic:
        powers = np.arange(np.floor(np.nanmin(x)), np.ceil(np.nanmax(x)) + 1)
        powers = powers[:: 1 + len(powers) // 8]
        axes.set_xticks(powers, [f"{10**power:g}" for power in powers])
        axes.set_xlim(min(powers[0], np.nanmin(x)) - 0.15, max(powers[-1], np.nanmax(x)) + 0.15)
    return figure
