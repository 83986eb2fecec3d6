"""How a ranking's metrics change with the depth, and from query to query."""

from functools import partial

from evalreport.figures import ranking as figures
from evalreport.report import cells
from evalreport.report.page import Block, Figure, Gallery, Image, Paragraph, Section, gallery
from evalreport.results import DepthCurve, Topic
from evalreport.wording.view import View


def depth(view: View) -> Section:
    say, curves = view.say, dict[str, list[DepthCurve]]()
    for curve in view.of_featured(view.findings.depth_curves):
        curves.setdefault(curve.metric, []).append(curve)
    judged = curves.pop("judged_at_k", [])
    images = [
        Image(f"depth-{family.removesuffix('_at_k')}", say("depth.alt"), partial(figures.by_depth, view, own))
        for family, own in curves.items()
    ]
    caption = say.sentences(say("depth.caption"), cells.leading_note(view), cells.run_note(view))
    blocks: list[Block] = [Gallery([Figure(images, caption)])]
    if any(value < 1 for curve in judged for value in curve.values):
        draw = partial(figures.by_depth, view, judged)
        blocks.append(gallery("depth-judged", say("depth.judged_alt"), draw, say("depth.judged")))
    elif judged:
        blocks.append(Paragraph(say("depth.all_judged", depth=judged[0].depths[-1]), "quiet"))
    if found := view.of_featured(view.findings.case_differences):
        caption = say("depth.differences", metric=view.primary, baseline=found[0].against)
        blocks.append(cells.panels(view, "queries", "depth.differences_alt", found, figures.differences, caption))
    return Section("depth", say("depth.title"), blocks)


def wins_and_losses(view: View) -> str | None:
    """Of the leader, or if that is the baseline, of its nearest rival."""
    if Topic.DEPTH not in view.topics or not view.findings.changes:
        return None
    found = min(view.findings.changes, key=lambda change: view.ranked.index(change.model))
    return view.say("depth.wins", model=found.model, baseline=found.against, better=found.fixed, worse=found.broken)
