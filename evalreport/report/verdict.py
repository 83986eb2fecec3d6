"""The verdict in plain words."""

from evalreport.report.page import Block, Paragraph, Section
from evalreport.wording.view import View

_MOST_DETAILED = 2


def verdict(view: View) -> Section:
    say, findings = view.say, view.findings
    scope = "verdict.scope_runs" if any(model.runs for model in findings.models) else "verdict.scope"
    blocks: list[Block] = [Paragraph(verdict_text(view), "lead", (*view.ranked, *map(say.name, view.ranked)))]
    if text := say.sentences(*_what_a_tie_leaves_open(view), view.if_intervals(scope)):
        blocks.append(Paragraph(text, "quiet"))
    return Section("verdict", say("verdict.title"), blocks)


def _what_a_tie_leaves_open(view: View) -> list[str]:
    """For the nearest rival."""
    if not view.findings.resolutions:
        return []
    found = min(view.findings.resolutions, key=lambda item: view.ranked.index(item.against))
    say, write = view.say, view.overall_notation(view.primary)
    detectable = say("verdict.detectable", difference=write(found.detectable), model=found.against)
    if found.rows_needed is None:
        return [detectable, say("verdict.runs_needed" if view.findings.run_spreads else "verdict.never_settled")]
    return [detectable, say("verdict.rows_needed", count=int(float(f"{found.rows_needed:.2g}")))]


def verdict_text(view: View) -> str:
    if (best := view.findings.verdict.best) is not None:
        return view.say.sentences(*_sentences(view, best))
    first = view.estimate(view.ranked[0], view.primary)
    assert first is not None
    return view.say("verdict.none", metric=view.primary, reason=view.say(f"undefined.{first.undefined}"))


def _sentences(view: View, best: str) -> list[str]:
    say, tied = view.say, view.findings.verdict.tied_with
    write = view.overall_notation(view.primary)
    values = {model: found.value for model in view.ranked if (found := view.estimate(model, view.primary))}
    leader = view.estimate(best, view.primary)
    assert leader is not None and leader.value is not None
    value = write(leader.value)
    if leader.low is not None and leader.high is not None:
        value = say(
            "verdict.with_interval", value=value, level=view.level, low=write(leader.low), high=write(leader.high)
        )
    rivals = [model for model in view.ranked if model != best and values[model] is not None]
    level = [model for model in view.ranked if values[model] == leader.value]
    opening = "shared" if level[1:] else view.metrics[view.primary].direction if rivals else "only"
    sentences = [say(f"verdict.{opening}", model=best, models=level, metric=view.primary, value=value)]
    if rivals and tied is None:
        sentences.append(say("verdict.untested"))
    elif tied is not None:
        if behind := [model for model in rivals if model not in tied]:
            sentences.append(say("verdict.ahead" if level[1:] else "verdict.ahead_it", model=best, others=behind))
        if close := [model for model in rivals if model in tied]:
            sentences += _undecided(view, best, close, named=bool(level[1:]))
    if unranked := [model for model in view.ranked if values[model] is None]:
        sentences.append(say("verdict.unranked", others=unranked))
    return sentences


def _undecided(view: View, best: str, close: list[str], *, named: bool) -> list[str]:
    say, write, others, by_adjustment = view.say, view.overall_notation(view.primary), [], False
    for model in close:
        found = view.comparison(best, model)
        if (
            len(close) > _MOST_DETAILED
            or not found
            or found.difference is None
            or found.low is None
            or found.high is None
        ):
            others.append(model)
            continue
        ends = {"difference": write(found.difference), "low": write(found.low), "high": write(found.high)}
        others.append(say("verdict.difference", model=model, **ends))
        by_adjustment |= (found.p_value or 1) < 1 - view.findings.settings.level
    has_runs = "_runs" if any(model.runs for model in view.findings.models) else ""
    text = say(f"verdict.tied{'_named' * named}{has_runs}", count=view.findings.data.n, model=best, others=others)
    return [text, say("verdict.adjusted")] if by_adjustment else [text]
