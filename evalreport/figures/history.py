"""Each model's value from one run to the next."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import COLOURS, DARK_GUIDE, DASHES, EM, MARKERS, NARROW, Style
from evalreport.figures.labels import shorten
from evalreport.results import Measure

MOST_MODELS = len(COLOURS)
_MOST_TICKS = 4
_WIDTH, _LEFT = 2 * NARROW, 0.8


def _label_runs(runs: Sequence[tuple[str, str]]) -> tuple[list[int], list[str]]:
    """The newest run, and as many before it as fit."""
    step = math.ceil(len(runs) / _MOST_TICKS)
    places = list(range(len(runs) - 1, -1, -step))
    room = min(step * (_WIDTH - _LEFT) / (len(runs) + step), 2.0)
    names = shorten((runs[at][1] for at in places), room / EM - 0.5)
    return places, [f"{runs[at][0]}\n{names[runs[at][1]]}" for at in places]


def history(
    runs: Sequence[tuple[str, str]],
    models: dict[str, dict[int, Measure]],
    changes: Sequence[int],
    axis: str,
    change_label: str,
) -> Figure:
    """A run is a day and a name. `models` has values by run, and `changes` the first run on each new test set."""
    names = shorten(models, 30)
    styles: list[Style] = [
        {"color": colour, "marker": marker, "linestyle": dashes, "linewidth": 1}
        for colour, marker, dashes in zip(COLOURS, MARKERS, DASHES, strict=True)
    ]
    legend = [(names[model], style) for model, style in zip(models, styles, strict=False)]
    legend += [(change_label, DARK_GUIDE)] if changes else []
    figure, axes = canvas.panel(_WIDTH, 2.8, "", axis, left=_LEFT, legend=legend)
    axes.grid(False, axis="x")
    for change in changes:
        axes.axvline(change - 0.5, **DARK_GUIDE)
    for lane, (measures, style) in enumerate(zip(models.values(), styles, strict=False)):
        # Set a little apart, or one model's bar would hide another's.
        places = np.array(list(measures)) + min(0.015 * len(runs), 0.12) * (lane - (len(models) - 1) / 2)
        values, lows, highs = np.array([(item.value, item.low, item.high) for item in measures.values()], float).T
        axes.vlines(places, lows, highs, color=style["color"], linewidth=1.5)
        axes.plot(places, values, **style)
    axes.set_xticks(*_label_runs(runs))
    margin = math.ceil(len(runs) / _MOST_TICKS) / 2
    axes.set_xlim(-margin, len(runs) - 1 + margin)
    return figure
