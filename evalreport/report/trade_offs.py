"""What each model's quality costs, where the config has `scores` such as a price or a latency."""

from functools import partial

from evalreport.figures.trade_offs import Points, trade_off
from evalreport.report.page import Figure, Gallery, Image, Paragraph, Section
from evalreport.wording.view import View

_MOST_COSTS = 4


def _quality_and_costs(view: View) -> tuple[str, list[str]]:
    """A cost is a score of which less is better, or which has a unit. Each counts once, in its first form."""
    keys = dict.fromkeys([view.primary, *view.findings.settings.headline, *view.metrics])
    ranked = [view.metrics[key] for key in keys if view.metrics[key].direction in ("higher", "lower")]
    costs = [info.key for info in ranked if info.is_score and (info.direction == "lower" or info.unit_name)]
    quality = next((info.key for info in ranked if info.key not in (*costs, "answered")), view.primary)
    by_score: dict[str, str] = {}
    for key in (quality, *costs):
        by_score.setdefault(key.partition("@")[0], key)
    return quality, list(by_score.values())[1 : 1 + _MOST_COSTS]


def _unbeaten(view: View, points: Points) -> list[str]:
    """From the cheapest. To beat a model is to be as good on both, and better on one."""
    merits = {model: (view.merit(cost), view.merit(quality)) for model, (cost, quality) in points.items()}
    return [
        model
        for model, own in sorted(merits.items(), key=lambda item: -item[1][0])
        if not any(other != own and other[0] >= own[0] and other[1] >= own[1] for other in merits.values())
    ]


def _figures(view: View) -> list[Figure]:
    say, (quality, costs), figures = view.say, _quality_and_costs(view), list[Figure]()
    for number, cost in enumerate(costs, 1):
        found = {model: (view.estimate(model, cost), view.estimate(model, quality)) for model in view.ranked}
        points = {model: (x, y) for model, (x, y) in found.items() if x and y and None not in (x.value, y.value)}
        if len(points) > 1:
            unbeaten, metrics = _unbeaten(view, points), {"quality": quality, "cost": cost}
            image = Image(
                f"trade-off-{number}", say("trade_offs.alt", **metrics), partial(trade_off, view, points, unbeaten)
            )
            caption = say("trade_offs.unbeaten", models=say.list(unbeaten, len(unbeaten)), **metrics)
            figures.append(Figure([image], caption))
    return figures


def worth_their_cost(view: View) -> str | None:
    """By the first cost."""
    return next((figure.caption for figure in _figures(view)), None)


def trade_offs(view: View) -> Section | None:
    say, figures = view.say, _figures(view)
    if not figures:
        return None
    legend = say.sentences(say("trade_offs.legend"), view.if_intervals("trade_offs.bars"))
    return Section("trade-offs", say("trade_offs.title"), [Gallery(figures), Paragraph(legend, "quiet")])
