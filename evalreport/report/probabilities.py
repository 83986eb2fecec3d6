"""Calibration and thresholds."""

from dataclasses import replace
from functools import partial

from evalreport.figures import probabilities as figures
from evalreport.report import cells
from evalreport.report.benefit import benefit_table
from evalreport.report.page import Block, Cell, Figure, Gallery, Image, Paragraph, Section, Table, gallery
from evalreport.report.sliders import sliders
from evalreport.results import Calibration, Measure, OperatingPoint, ThresholdChoice, Thresholds
from evalreport.wording.notation import exact
from evalreport.wording.view import View

_CALIBRATION_METRICS = ("ece", "calibration_slope", "calibration_intercept", "brier", "log_loss")


def calibration_caption(view: View, found: list[Calibration]) -> str:
    say = view.say
    text = say("risks.caption" if found[0].groups else "calibration.caption")
    if any(item.curve for item in found):
        return say.sentences(say("risks.curve"), text, view.if_intervals("risks.band"))
    return say.sentences(text, view.if_intervals("calibration.bars"))


def calibration(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.calibration)
    if not found:
        return None
    models = [model for model in view.ranked if view.estimate(model, "ece")]
    table = cells.model_table(view, models, _CALIBRATION_METRICS)
    caption = calibration_caption(view, found)
    diagrams = cells.panels(view, "calibration", "calibration.alt", found, figures.reliability, caption)
    return Section("calibration", say("calibration.title"), [diagrams, table])


def _chosen_on(view: View, model: str, point: OperatingPoint) -> str:
    if point.rule != "configured":
        return view.say("thresholds.test_rows")
    if any(choice.model == model for choice in view.findings.threshold_choices):
        return view.say("thresholds.validation_rows")
    return view.say("confusion.given" if point.threshold is None else "thresholds.fixed")


def _threshold_cell(point: OperatingPoint) -> Cell:
    return cells.ABSENT if point.threshold is None else Cell(exact(point.threshold))


def _operating_points(view: View, found: Thresholds) -> Table:
    say, points = view.say, found.points
    leads = [
        [Cell(say(f"thresholds.{point.rule}")), Cell(_chosen_on(view, found.model, point)), _threshold_cell(point)]
        for point in points
    ]
    table = cells.metric_table(
        view,
        [say("thresholds.rule"), say("thresholds.chosen_on"), say("thresholds.axis")],
        leads,
        list(points[0].measures),
        lambda row, metric: points[row].measures[metric],
        say("thresholds.points", model=found.model),
        say.sentences(say("points.measured"), say("thresholds.optimistic")),
    )
    return replace(table, text_columns=2)


def _counts(view: View, found: list[Thresholds]) -> list[Block]:
    """Older folders have none."""
    say, weighted, outcomes = view.say, view.findings.data.weighted, ("tp", "fp", "fn", "tn")
    points = [(item.model, point) for item in found for point in item.points if point.counts]
    leads = [
        [
            cells.model_cell(view, model),
            Cell(say(f"thresholds.{point.rule}")),
            _threshold_cell(point),
            *(Cell(f"{point.counts[key]:,.{int(weighted)}f}") for key in outcomes),
        ]
        for model, point in points
    ]
    has_costs = any(point.cost is not None for _, point in points)
    table = cells.metric_table(
        view,
        [*map(say, ("column.model", "thresholds.rule", "thresholds.axis")), *map(str.upper, outcomes)],
        leads,
        ["cost"] * has_costs,
        lambda row, _: Measure(value=points[row][1].cost),
        say("points.with_cost" if has_costs else "points.counts"),
        say.sentences(say("points.measured"), say("points.weighted") * weighted, cells.run_note(view)),
    )
    return [cells.folded_away(replace(table, text_columns=2))] if points else []


def _choice(view: View, choice: ThresholdChoice) -> str:
    say, test = view.say, choice.on_test
    fields = {
        "model": choice.model,
        "metric": choice.rule,
        "threshold": exact(float(f"{choice.threshold:.6g}")),
        "count": view.findings.data.n_validation,
    }
    chosen = say(
        "thresholds.chosen_best" if choice.bar is None else "thresholds.chosen_bar",
        bar=choice.bar,
        value=choice.on_validation,
        **fields,
    )
    if test is None or test.value is None:
        return chosen
    value = view.in_words(test, view.notation(choice.rule, [test]))
    outcome = {None: "thresholds.on_test", True: "thresholds.held", False: "thresholds.not_held"}[choice.held]
    return say.sentences(chosen, say(outcome, value=value))


def thresholds(view: View) -> Section | None:
    say, found = view.say, view.of_featured(view.findings.thresholds)
    if not found:
        return None
    blocks: list[Block] = [
        cells.panels(view, "thresholds", "thresholds.alt", found, figures.rates, say("thresholds.caption")),
        sliders(view, found),
        *cells.first_open([_operating_points(view, item) for item in found]),
        *_counts(view, found),
    ]
    if with_costs := [item for item in found if item.cost is not None]:
        # Scores on different scales share no axis.
        groups = (
            [with_costs]
            if all(item.net_benefit is not None for item in with_costs)
            else [[item] for item in with_costs]
        )
        images = [
            Image(f"cost-{at}", say("thresholds.cost_alt"), partial(figures.costs, view, group))
            for at, group in enumerate(groups, 1)
        ]
        blocks.insert(0, Gallery([Figure(images, say("thresholds.cost_caption"))]))
    blocks[:0] = [
        Paragraph(_choice(view, choice), names=(say.name(choice.model),))
        for choice in view.of_featured(view.findings.threshold_choices)
    ]
    if with_risks := [item for item in found if item.net_benefit is not None]:
        draw = partial(figures.decision_curves, view, with_risks)
        blocks.append(gallery("decision", say("thresholds.benefit_alt"), draw, say("thresholds.benefit_caption")))
    return Section("thresholds", say("thresholds.title"), [*blocks, *benefit_table(view, say("benefit.title"))])
