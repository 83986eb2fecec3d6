"""Calibration and thresholds."""

from functools import partial

from evalreport.figures import probabilities as figures
from evalreport.report import cells
from evalreport.report.page import Block, Cell, Section, Table, gallery
from evalreport.results import Thresholds
from evalreport.wording.notation import exact
from evalreport.wording.view import View

_CALIBRATION_METRICS = ("ece", "calibration_slope", "calibration_intercept", "brier", "log_loss")


def calibration(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.calibration)
    if not found:
        return None
    models = [model for model in view.ranked if view.estimate(model, "ece")]
    table = cells.metric_table(
        view,
        [say("column.model")],
        [[cells.model_cell(view, model)] for model in models],
        _CALIBRATION_METRICS,
        lambda row, metric: view.estimate(models[row], metric),
    )
    diagrams = cells.panels(
        view, "calibration", "calibration.alt", found, figures.reliability, say("calibration.caption")
    )
    return Section("calibration", say("calibration.title"), [diagrams, table])


def _operating_points(view: View, found: Thresholds) -> Table:
    say, points = view.say, found.points
    leads = [
        [
            Cell(say(f"thresholds.{point.rule}")),
            cells.ABSENT if point.threshold is None else Cell(exact(point.threshold)),
        ]
        for point in points
    ]
    return cells.metric_table(
        view,
        [say("thresholds.rule"), say("thresholds.axis")],
        leads,
        list(points[0].measures),
        lambda row, metric: points[row].measures[metric],
        say("thresholds.points", model=found.model),
        say("thresholds.optimistic"),
    )


def thresholds(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.thresholds)
    if not found:
        return None
    blocks: list[Block] = [
        cells.panels(view, "thresholds", "thresholds.alt", found, figures.rates, say("thresholds.caption")),
        *cells.first_open([_operating_points(view, item) for item in found]),
    ]
    if with_risks := [item for item in found if item.net_benefit is not None]:
        draw = partial(figures.decision_curves, view, with_risks)
        blocks.append(gallery("decision", say("thresholds.benefit_alt"), draw, say("thresholds.benefit_caption")))
    return Section("thresholds", say("thresholds.title"), blocks)
