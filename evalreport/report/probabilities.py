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
    table = cells.metric_table(
        view,
        [say("column.model")],
        [[cells.model_cell(view, model)] for model in models],
        _CALIBRATION_METRICS,
        lambda row, metric: view.estimate(models[row], metric),
    )
    caption = calibration_caption(view, found)
    diagrams = cells.panels(view, "calibration", "calibration.alt", found, figures.reliability, caption)
    return Section("calibration", say("calibration.title"), [diagrams, table])


def _chosen_on(view: View, model: str, point: OperatingPoint) -> str:
    if point.rule != "configured":
        return view.say("thresholds.test_rows")
    if any(choice.model == model for choice in view.findings.threshold_choices):
        return view.say("thresholds.validation_rows")
    return view.say("confusion.given" if point.threshold is None else "thresholds.fixed")


def _operating_points(view: View, found: Thresholds) -> Table:
    say, points, weighted = view.say, found.points, view.findings.data.weighted
    outcomes = [key for key in ("tp", "fp", "fn", "tn") if key in points[0].counts]
    leads = [
        [
            Cell(say(f"thresholds.{point.rule}")),
            Cell(_chosen_on(view, found.model, point)),
            cells.ABSENT if point.threshold is None else Cell(exact(point.threshold)),
            *(Cell(f"{point.counts[key]:,.{int(weighted)}f}") for key in outcomes),
        ]
        for point in points
    ]
    table = cells.metric_table(
        view,
        [say("thresholds.rule"), say("thresholds.chosen_on"), say("thresholds.axis"), *map(str.upper, outcomes)],
        leads,
        [*points[0].measures, *["cost"] * any(point.cost is not None for point in points)],
        lambda row, metric: Measure(value=points[row].cost) if metric == "cost" else points[row].measures[metric],
        say("thresholds.points", model=found.model),
        say.sentences(
            say("points.measured"), say("points.weighted") * bool(weighted and outcomes), say("thresholds.optimistic")
        ),
    )
    return replace(table, text_columns=2)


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
