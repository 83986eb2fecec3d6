"""The verdict over test sets: who leads where, who falls most, and the pooled value."""

from evalreport.figures.sets import pooled_value
from evalreport.report.page import Block, Paragraph, Section
from evalreport.results import Shift
from evalreport.wording.sets_view import SetsView
from evalreport.wording.view import View

_MOST_NAMED = 4


def _on_top(view: View, metric: str) -> list[str]:
    merits = {model: view.merit(view.estimate(model, metric)) for model in view.ranked}
    return [model for model, merit in merits.items() if merit == max(merits.values())]


def _one_model(view: SetsView) -> list[str]:
    say, model = view.say, view.ranked[0]
    found = {name: item for name, item in view.by_set(model).items() if item and item.value is not None}
    if len(found) > _MOST_NAMED and view.shares_scale(view.primary):
        write, order = view.notation(view.primary), sorted(found, key=lambda name: found[name].value or 0)
        low, high = (
            say("sets.value_on", value=write(found[name].value or 0), name=name) for name in (order[0], order[-1])
        )
        return [say("sets.range", model=model, metric=view.primary, low=low, high=high)]
    values = [
        say("sets.value_on", value=view.sets[name].overall_notation(view.primary)(item.value or 0), name=name)
        for name, item in found.items()
    ]
    return [say("sets.only", model=model, metric=view.primary, values=values)]


def _leaders(view: SetsView) -> list[str]:
    say, standings = view.say, view.standings()
    if not standings:
        return []
    if not view.ranked[1:]:
        return _one_model(view)
    tops = {name: _on_top(view.sets[name], view.primary) for name in standings}
    if always := [model for model in view.ranked if all(model in top for top in tops.values())]:
        scope = "same" if len(standings) == len(view.sets) else "same_where_defined"
        opening = say(f"sets.{'shared' if always[1:] else scope}", models=always, metric=view.primary)
    else:
        places = [
            say("sets.model_on", model=model, sets=_some(view, names))
            for model in view.ranked
            if (names := [name for name, top in tops.items() if model in top])
        ]
        opening = say("sets.differs", metric=view.primary, places=say("list.semicolon").join(places))
    if all(standing.tied_with is None for standing in standings.values()):
        return [opening, say("verdict.untested")]
    clear = [name for name, standing in standings.items() if standing.tied_with == []]
    extent = "everywhere" if len(clear) == len(standings) else "on" if clear else "nowhere"
    unbeaten = [
        model
        for model in view.ranked
        if all(item.tied_with is None or model in (item.best, *item.tied_with) for item in standings.values())
    ]
    by_chance = [say("sets.unbeaten", models=unbeaten)] if unbeaten and clear and not always else []
    return [opening, say(f"sets.clear_{extent}", sets=_some(view, clear)), *by_chance]


def _some(view: SetsView, names: list[str]) -> str:
    return view.say("sets.several", count=len(names)) if len(names) > _MOST_NAMED else view.say.list(names)


def _undefined(view: SetsView) -> list[str]:
    say, ranked, reasons = view.say, view.standings(), dict[str, list[str]]()
    for name, own in view.sets.items():
        if name not in ranked:
            found = own.estimate(own.ranked[0], view.primary)
            reasons.setdefault(f"undefined.{found.undefined}" if found else "sets.not_computed", []).append(name)
    return [say("sets.undefined", sets=names, metric=view.primary, reason=say(key)) for key, names in reasons.items()]


def _fall(view: SetsView, shift: Shift) -> str:
    say, write = view.say, view.notation(view.primary)
    return say(
        "sets.falls",
        model=shift.model,
        first=view.first_name,
        name=shift.test_set,
        metric=view.primary,
        change=view.first.in_words(shift.measure, write, signed=True),
    )


def _falls(view: SetsView) -> list[str]:
    say = view.say
    shifts = [item for item in view.findings.shifts if item.metric == view.primary and item.difference is not None]
    if not shifts:
        return []
    worst, *others = sorted(shifts, key=lambda item: view.sign * (item.difference or 0))
    if view.sign * (worst.difference or 0) >= 0:
        return [say("sets.no_fall", first=view.first_name, metric=view.primary)]
    outcome = "clear" if worst.flagged else "untested" if worst.p_adjusted is None else "unclear"
    sentences = [_fall(view, worst), say(f"sets.fall_{outcome}", p=worst.p_adjusted)]
    if clear := [say("sets.model_on", model=item.model, sets=item.test_set) for item in others if item.flagged]:
        sentences.append(say("sets.other_falls", falls=say.list(clear, 3)))
    return sentences


def _pooled(view: SetsView) -> list[str]:
    say, best, tied = view.say, view.findings.verdict.best, view.findings.verdict.tied_with
    if best is None or not (found := view.pooled(view.primary, best)):
        return [say("sets.none_pooled")]
    write = view.notation(view.primary)
    rivals = [model for model in view.ranked if model != best and view.pooled(view.primary, model)]
    value = view.first.in_words(pooled_value(found), write)
    opening = "sets.pooled_best" if rivals else "sets.pooled_only"
    sentences = [say(opening, count=found.sets, model=best, metric=view.primary, value=value)]
    if rivals and tied is None:
        sentences.append(say("verdict.untested"))
    elif tied is not None:
        if behind := [model for model in rivals if model not in tied]:
            sentences.append(say("verdict.ahead_it", others=behind))
        if tied:
            sentences.append(say("sets.pooled_tied", others=tied))
    ends = {"low": write(found.prediction_low), "high": write(found.prediction_high)}
    return [*sentences, say("sets.expect", model=best, level=view.level, **ends)]


def verdict(view: SetsView) -> Section:
    say, names = view.say, (*view.ranked, *map(view.say.name, view.ranked))
    parts = [[*_leaders(view), *_undefined(view)], _falls(view)]
    lead, *rest = [_pooled(view), *parts] if view.is_pooled else parts
    blocks: list[Block] = [Paragraph(say.sentences(*lead), "lead", names)]
    blocks += [Paragraph(say.sentences(*part), names=names) for part in rest if part]
    other_truth = view.of_other_truth and say("sets.other_truth", sets=view.of_other_truth, first=view.first_name)
    scope = view.first.if_intervals("sets.scope_pooled" if view.findings.pooled else "sets.scope")
    if text := say.sentences(other_truth or None, scope):
        blocks.append(Paragraph(text, "quiet"))
    return Section("verdict", say("verdict.title"), blocks)
