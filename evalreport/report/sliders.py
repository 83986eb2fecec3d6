"""The data behind the threshold sliders."""

from typing import Any

from evalreport.report import cells
from evalreport.report.page import Sliders
from evalreport.results import Thresholds
from evalreport.text import printable
from evalreport.wording.view import View

# Rates are stored to four decimals, which give back the counts of a class smaller than this.
_EXACT_COUNTS = 10_000


def _model(view: View, found: Thresholds) -> dict[str, Any]:
    grid = found.thresholds
    configured = next((point.threshold for point in found.points if point.rule == "configured"), None)
    start = grid[len(grid) // 2] if configured is None else min(grid, key=lambda value: abs(value - configured))
    return {
        "name": printable(view.say.name(found.model)),
        "thresholds": [f"{value:.6g}" for value in grid],
        "start": grid.index(start),
        "series": found.series,
    }


def sliders(view: View, found: list[Thresholds]) -> Sliders:
    say, data = view.say, view.findings.data
    positives = data.class_counts[data.classes.index(data.positive or "1")]
    negatives = sum(data.class_counts) - positives
    has_counts = not data.weighted and max(positives, negatives) < _EXACT_COUNTS
    note = say.sentences(say("sliders.note"), None if has_counts else say("sliders.shares"), cells.run_note(view))
    return Sliders(
        {
            "title": say("sliders.title"),
            "note": note,
            "axis": say("thresholds.axis"),
            "outcomes": [say(f"confusion.{outcome}") for outcome in ("tn", "fp", "fn", "tp")],
            "sizes": [negatives, negatives, positives, positives] if has_counts else None,
            "names": [(metric, say.heading(metric)) for metric in found[0].series],
            "models": [_model(view, item) for item in found],
        }
    )
