"""Kaplan–Meier curves by risk group, above the numbers at risk."""

from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.canvas import DASHES, EM, WIDE, Canvas, Style
from evalreport.figures.labels import width
from evalreport.results import RiskGroup
from evalreport.text import printable
from evalreport.wording.view import View

# Equal scores stay in one group, so there may be fewer than three.
_NAMES = {1: ("all",), 2: ("low", "high"), 3: ("low", "middle", "high")}
_DASHES = {"all": DASHES[0], "low": DASHES[3], "middle": DASHES[1], "high": DASHES[0]}
_LINE = 0.17  # inches


def kaplan_meier(view: View, groups: list[RiskGroup]) -> Figure:
    say, model, follow_up = view.say, groups[0].model, view.findings.follow_up[0]
    kinds, table = _NAMES[len(groups)], _LINE * (len(groups) + 1)
    names = [say(f"survival.{kind}") for kind in kinds]
    styles: list[Style] = [{"color": canvas.colour(view, model), "linestyle": _DASHES[kind]} for kind in kinds]
    half_count = max(width(f"{group.at_risk[0]:,}") for group in groups) / 2
    left, right = 0.2 + (max(map(width, names)) + half_count) * EM, WIDE - 0.25
    title, legend = canvas.model_labels(view, canvas.TITLE_EMS)[model], list(zip(names, styles, strict=True))
    sheet = Canvas(WIDE, table + 2.7, title=title, legend=legend)
    time = say("survival.time", column=printable(view.findings.data.follow_up_column or ""))
    axes = sheet.axes(left, table + 0.46, right, table + 2.7, time, say("survival.event_free"))
    counts = sheet.axes(left, 0, right, table)
    canvas.unit_axes(axes, x=False)
    axes.grid(True)
    axes.set_xticks(groups[0].ticks)
    axes.set_xlim(0, follow_up.longest or 1)
    counts.set(xlim=axes.get_xlim(), ylim=(len(groups) + 0.5, -0.5), xticks=[], yticks=[])
    counts.set_axis_off()
    margin = (0.05 - left) / (right - left) * axes.get_xlim()[1]
    counts.text(margin, 0, say("survival.at_risk"), va="center", color=canvas.QUIET)
    for line, (group, (name, style)) in enumerate(zip(groups, legend, strict=True), 1):
        axes.plot(group.times, group.survival, drawstyle="steps-post", **style)
        counts.text(margin, line, name, va="center")
        for tick, count in zip(group.ticks, group.at_risk, strict=True):
            counts.text(tick, line, f"{count:,}", ha="center", va="center")
    return sheet.figure
