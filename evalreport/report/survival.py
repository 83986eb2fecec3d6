"""Time to event: the follow-up, the risk groups, and the figures of binary risks at each horizon."""

from functools import partial

from evalreport.figures import curves, probabilities
from evalreport.figures.survival import kaplan_meier
from evalreport.report import cells
from evalreport.report.benefit import benefit_table
from evalreport.report.page import Block, Cell, Details, Figure, Gallery, Image, Paragraph, Section, Table
from evalreport.report.probabilities import calibration_caption
from evalreport.results import FollowUpInfo, Measure
from evalreport.wording.notation import Notation, exact
from evalreport.wording.view import View


def _summary(view: View, follow_up: FollowUpInfo) -> Paragraph:
    say, rows, longest = view.say, follow_up.events + follow_up.censored, f"{follow_up.longest:.6g}"
    events = say("survival.events", rows=rows, events=follow_up.events, censored=follow_up.censored)
    median = follow_up.median
    span = say(
        "survival.no_median" if median is None else "survival.median", median=f"{median or 0:.6g}", longest=longest
    )
    return Paragraph(say.sentences(events, span, say("survival.unit", column=view.findings.data.follow_up_column)))


def _horizon_table(view: View, follow_up: FollowUpInfo) -> Table:
    say = view.say
    rows = [
        [
            Cell(exact(horizon.time)),
            *map(cells.count_cell, (horizon.events, horizon.censored, horizon.at_risk)),
            cells.measure_cell(say, Measure(value=horizon.risk), Notation()),
        ]
        for horizon in follow_up.horizons
    ]
    past = [exact(horizon.time) for horizon in follow_up.horizons if not horizon.at_risk]
    note = say.sentences(
        say("survival.past", times=past) if past else None, say("survival.weighted") * view.findings.data.weighted
    )
    headers = [say(f"survival.{key}") for key in ("horizon", "events_by", "censored_by", "still_at_risk", "risk")]
    return Table(headers, rows, note=note)


def _risk_groups(view: View) -> Gallery:
    say, order = view.say, [model.name for model in view.findings.models]
    images = [
        Image(f"survival-{order.index(model) + 1}", say("survival.alt", model=model), partial(kaplan_meier, view, own))
        for model in view.featured
        if (own := [group for group in view.findings.risk_groups if group.model == model])
    ]
    caption = say.sentences(say("survival.caption"), cells.leading_note(view), cells.run_note(view))
    return Gallery([Figure(images, caption)])


def _at_horizon(view: View, time: float, number: int) -> list[Block]:
    say, findings, at = view.say, view.findings, exact(time)
    figures, blocks = [], list[Block]()
    if lines := [item for item in view.of_featured(findings.curves) if item.horizon == time]:
        image = Image(f"roc-{number}", say("curves.roc_alt"), partial(curves.overlaid, view, lines))
        figures.append(Figure([image], say("survival.roc", time=at)))
    if decisions := [item for item in view.of_featured(findings.thresholds) if item.horizon == time]:
        draw = partial(probabilities.decision_curves, view, decisions)
        caption = say.sentences(say("survival.by", time=at), say("thresholds.benefit_caption"))
        figures.append(Figure([Image(f"decision-{number}", say("thresholds.benefit_alt"), draw)], caption))
    if risks := [item for item in view.of_featured(findings.calibration) if item.horizon == time]:
        caption = say.sentences(say("survival.by", time=at), calibration_caption(view, risks))
        blocks.append(
            cells.panels(view, f"calibration-{number}", "calibration.alt", risks, probabilities.reliability, caption)
        )
    return [*blocks, Gallery(figures)] if figures else []


def survival(view: View) -> Section | None:
    if not view.findings.follow_up:
        return None
    say, follow_up = view.say, view.findings.follow_up[0]
    blocks: list[Block] = [_summary(view, follow_up)]
    blocks += [_horizon_table(view, follow_up)] if follow_up.horizons else []
    blocks.append(_risk_groups(view))
    drawn = [
        (exact(horizon.time), own)
        for number, horizon in enumerate(follow_up.horizons, 1)
        if (own := _at_horizon(view, horizon.time, number))
    ]
    blocks += drawn[-1][1] if drawn else []
    if follow_up.horizons:
        blocks += benefit_table(view, say("survival.benefit", time=exact(follow_up.horizons[-1].time)))
    blocks += [Details(say("survival.figures_at", time=time), own) for time, own in drawn[:-1]]
    return Section("survival", say("survival.title"), blocks)
