"""A confusion matrix."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import EM, NARROW, WIDE, Canvas
from evalreport.figures.labels import width, wrap
from evalreport.results import Confusion
from evalreport.wording.notation import percent
from evalreport.wording.view import View

MOST_CLASSES = 20
_SHADES = LinearSegmentedColormap.from_list("share", ["#f6f8fa", "#a9bfd4", "#1f4266"])
_LINE = 0.15  # inches


def class_name(view: View, label: str) -> str:
    return view.say("listed.no_answer") if label == view.findings.data.no_answer else label


def _row_names(classes: list[str]) -> tuple[float, list[str]]:
    """The figure's width, and the labels. A small matrix is drawn wider if that keeps its names whole."""
    k = len(classes)
    if k <= 4:
        names = list(wrap(classes, 6.5).values())
        if not any("…" in name for name in names):
            return NARROW, names
    size, ems = (WIDE if k <= 12 else 2 * NARROW), (13 if k <= 6 else 9)
    cell = (size - ems * EM - 0.46) / k
    return size, list(wrap(classes, ems, min(3, int(cell / _LINE))).values())


def matrix(view: View, confusion: Confusion) -> Figure:
    k = len(confusion.classes)
    true = k - (confusion.classes[-1] == view.findings.data.no_answer)  # no answer is never the truth
    counts = np.array(confusion.counts)[:true]
    amounts = counts if confusion.weighted_counts is None else np.array(confusion.weighted_counts)[:true]
    totals = amounts.sum(axis=1, keepdims=True)
    shares = amounts / np.where(totals > 0, totals, 1)
    size, names = _row_names([class_name(view, label) for label in confusion.classes])
    longest = max(map(width, names)) * EM
    left = longest + 0.36
    side = size - left - 0.1
    upright = longest < side / k - 0.04
    bottom = 0.46 + _LINE * max(name.count("\n") for name in names) if upright else longest + 0.36
    tall = side * true / k
    sheet = Canvas(size, bottom + tall, title=canvas.model_labels(view, canvas.TITLE_EMS)[confusion.model])
    axes = sheet.axes(left, bottom, left + side, bottom + tall, view.say("column.prediction"), view.say("column.truth"))
    axes.xaxis.set_label_coords(0.5, -(bottom - 0.2) / tall)
    axes.yaxis.set_label_coords(-(left - 0.2) / side, 0.5)
    axes.pcolormesh(shares, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_ylim(true, 0)
    turned: canvas.Style = {} if upright else {"rotation": 90, "multialignment": "right"}
    axes.set_xticks(np.arange(k) + 0.5, names, color=canvas.INK, **turned)
    axes.set_yticks(np.arange(true) + 0.5, names[:true], color=canvas.INK)
    axes.spines[:].set_visible(False)
    points = min(10, 72 * 0.92 * side / k / max(width(f"{counts.max():,}"), width("100%")))
    for row, column in np.argwhere(counts > 0) if k > 4 else np.ndindex(true, k):
        lines = [f"{counts[row, column]:,}", percent(shares[row, column], most_decimals=3 if k <= 4 else 1)]
        if positive := view.findings.data.positive:
            lines.insert(0, "FT"[int(row == column)] + "NP"[confusion.classes[column] == positive])
        ink = "white" if shares[row, column] > 0.68 else canvas.INK
        text = "\n".join(lines if totals[row] else lines[:-1])
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=points, color=ink, linespacing=1.25)
    return sheet.figure
