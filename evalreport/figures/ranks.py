"""Mean ranks over data sets, with bars that join the models that no test tells apart."""

import math

from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import EM, WIDE, Canvas
from evalreport.figures.labels import width, wrap


def diagram(mean_ranks: dict[str, float], undecided: list[tuple[int, int]], axis: str) -> Figure:
    """`undecided` holds the first and last row of each bar."""
    count, ranks = len(mean_ranks), list(mean_ranks.values())
    names = list(wrap(mean_ranks, 15).values())
    height = 0.46 + count * (0.3 + 0.1 * max(name.count("\n") for name in names))
    bars = 0.12 * len(undecided) + 0.1
    sheet = Canvas(WIDE + bars, height)
    left = max(map(width, names)) * EM + 0.14
    axes = sheet.axes(left, 0.46, WIDE - 0.1, height, axis)
    ticks = range(1, count + 1, math.ceil(count / 10))
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.set_yticks(range(count), names, color=canvas.INK)
    axes.set(xlim=(1 - 0.05 * (count - 1), count + 0.2 * (count - 1)), ylim=(count - 0.5, -0.5))
    axes.grid(True)
    axes.spines["left"].set_visible(False)
    axes.plot(ranks, range(count), "o", color=canvas.COLOURS[0])
    for row, rank in enumerate(ranks):
        axes.annotate(f"{rank:.2f}", (rank, row), (6, 0), textcoords="offset points", va="center", color=canvas.QUIET)
    for lane, (first, last) in enumerate(undecided):
        place = 1 + 0.12 * (lane + 0.5) / (WIDE - 0.1 - left)
        beside = axes.get_yaxis_transform()
        axes.plot([place] * 2, [first - 0.1, last + 0.1], color=canvas.INK, lw=2.5, transform=beside, clip_on=False)
    return sheet.figure
