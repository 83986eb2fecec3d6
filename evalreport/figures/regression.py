"""Predicted against observed, residuals, and the distribution of the errors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evalreport.figures import canvas
from evalreport.figures.canvas import GUIDE, NARROW, WIDE
from evalreport.results import Cloud, Residuals
from evalreport.wording.view import View


def _cloud(view: View, model: str, cloud: Cloud, x: str, y: str) -> tuple[Figure, Axes]:
    figure, axes = canvas.panel(NARROW, 2.95, x, y, left=0.76, title=canvas.model_labels(view, canvas.TITLE_EMS)[model])
    shade = canvas.colour(view, model)
    if cloud.counts is None:
        axes.plot(cloud.x or [], cloud.y or [], "o", color=shade, alpha=0.45, markersize=3.4, mew=0)
    else:
        # A cell with one row still shows, so that no outlier disappears.
        rgb = np.array(to_rgb(shade))
        shades = LinearSegmentedColormap.from_list("density", [0.72 + 0.28 * rgb, rgb, 0.35 * rgb])
        density = np.ma.log(np.array(cloud.counts, float))
        filling: canvas.Style = {"extent": (0, 1, 0, 1), "transform": axes.transAxes, "aspect": "auto"}
        axes.imshow(density, shades, vmin=0, origin="lower", interpolation="none", zorder=1, **filling)
    axes.set(xlim=cloud.x_range, ylim=cloud.y_range)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, axes


def fit(view: View, residuals: Residuals) -> Figure:
    say, cloud = view.say, residuals.fit
    figure, axes = _cloud(view, residuals.model, cloud, say("residuals.observed"), say("residuals.predicted"))
    axes.plot(cloud.x_range, cloud.x_range, **canvas.DARK_GUIDE)
    return figure


def against_predicted(view: View, residuals: Residuals) -> Figure:
    say = view.say
    figure, axes = _cloud(
        view, residuals.model, residuals.residual, say("residuals.predicted"), say("residuals.residual")
    )
    axes.plot(residuals.residual.x_range, (0, 0), **canvas.DARK_GUIDE)
    return figure


def errors(view: View, models: list[Residuals]) -> Figure:
    names = canvas.model_labels(view, 30)
    legend = [(names[item.model], canvas.line_style(view, item.model)) for item in models]
    x, y = view.say("residuals.residual"), view.say("residuals.share")
    figure, axes = canvas.panel(WIDE, 2.7, x, y, left=0.68, legend=legend)
    axes.axvline(0, **GUIDE)
    for item in reversed(models):
        middles = np.array(item.edges[1:]) / 2 + np.array(item.edges[:-1]) / 2
        axes.plot(middles, item.shares, drawstyle="steps-mid", **canvas.line_style(view, item.model))
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
