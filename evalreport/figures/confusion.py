"""A confusion matrix."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import EM, NARROW, WIDE, Canvas
from evalreport.figures.labels import shorten, width
from evalreport.results import Confusion
from evalreport.wording.notation import percent
from evalreport.wording.view import View

MOST_CLASSES = 20
_SHADES = LinearSegmentedColormap.from_list("share", ["#f6f8fa", "#a9bfd4", "#1f4266"])


def matrix(view: View, confusion: Confusion) -> Figure:
    counts, k = np.array(confusion.counts), len(confusion.classes)
    amounts = counts if confusion.weighted_counts is None else np.array(confusion.weighted_counts)
    totals = amounts.sum(axis=1, keepdims=True)
    shares = amounts / np.where(totals > 0, totals, 1)
    size = NARROW if k <= 4 else WIDE if k <= 12 else 2 * NARROW
    names = list(shorten(confusion.classes, 6.5 if k <= 4 else 9).values())
    longest = max(map(width, names)) * EM
    left = longest + 0.36
    side = size - left - 0.1
    upright = longest < side / k - 0.04
    bottom = 0.46 if upright else longest + 0.36
    sheet = Canvas(size, bottom + side, title=canvas.model_labels(view, 23)[confusion.model])
    axes = sheet.axes(left, bottom, left + side, bottom + side, view.say("column.prediction"), view.say("column.truth"))
    axes.xaxis.set_label_coords(0.5, -(bottom - 0.2) / side)
    axes.yaxis.set_label_coords(-(left - 0.2) / side, 0.5)
    axes.pcolormesh(shares, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_ylim(k, 0)
    axes.set_xticks(np.arange(k) + 0.5, names, rotation=0 if upright else 90, color=canvas.INK)
    axes.set_yticks(np.arange(k) + 0.5, names, color=canvas.INK)
    axes.spines[:].set_visible(False)
    points = min(10, 72 * 0.92 * side / k / max(width(f"{counts.max():,}"), width("100%")))
    for row, column in np.argwhere(counts > 0) if k > 4 else np.ndindex(k, k):
        lines = [f"{counts[row, column]:,}", percent(shares[row, column], most_decimals=3 if k <= 4 else 1)]
        if positive := view.findings.data.positive:
            lines.insert(0, "FT"[int(row == column)] + "NP"[confusion.classes[column] == positive])
        ink = "white" if shares[row, column] > 0.68 else canvas.INK
        text = "\n".join(lines if totals[row] else lines[:-1])
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=points, color=ink, linespacing=1.25)
    return sheet.figure
