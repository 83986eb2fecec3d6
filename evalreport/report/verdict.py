"""The verdict in plain words."""

from evalreport.report.classification import weakest_class
from evalreport.report.forecasts import worst_stretch
from evalreport.report.methods import rule_name
from evalreport.report.page import Block, Paragraph, Section
from evalreport.report.ranking import wins_and_losses
from evalreport.report.trade_offs import worth_their_cost
from evalreport.results import Resolution
from evalreport.wording.view import View

_MOST_DETAILED = 2


def verdict(view: View) -> Section:
    say, findings = view.say, view.findings
    scope = "verdict.scope_runs" if any(model.runs for model in findings.models) else "verdict.scope"
    blocks: list[Block] = [Paragraph(verdict_text(view), "lead", (*view.ranked, *map(say.name, view.ranked)))]
    own_questions = (weakest_class, worst_stretch, wins_and_losses, worth_their_cost, _different_rules)
    if text := say.sentences(*(answer(view) for answer in own_questions)):
        blocks.append(Paragraph(text))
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
    return [detectable, _what_would_settle(view, found)]


def _what_would_settle(view: View, tie: Resolution) -> str:
    say, data = view.say, view.findings.data
    spreads = [item for item in view.findings.run_spreads if item.model in (tie.model, tie.against)]
    if tie.rows_needed is None:
        return say("verdict.runs_needed" if spreads else "verdict.never_settled")
    rows = int(float(f"{tie.rows_needed:.2g}"))
    if not spreads and (data.time or data.groups):
        kind = "groups" if not data.time else "panel" if data.time.clustered else "time"
        return say(f"verdict.{kind}_needed", times=float(f"{tie.rows_needed / data.n:.2g}"))
    if not spreads:
        return say("verdict.rows_needed", count=rows)
    noisiest = max(spreads, key=lambda item: item.share_of_runs or 0)
    if (noisiest.share_of_runs or 0) > 0.5:
        return say("verdict.runs_first", model=noisiest.model, share=noisiest.share_of_runs, count=rows)
    return say("verdict.rows_first", count=rows)


def _different_rules(view: View) -> str | None:
    say, findings = view.say, view.findings
    chosen = {choice.model: rule_name(view, choice) for choice in findings.threshold_choices}
    deciding = {confusion.model for confusion in findings.confusions}
    by_rule: dict[str, list[str]] = {}
    for model in filter(deciding.__contains__, view.ranked):
        by_rule.setdefault(chosen.get(model, say("verdict.given_rule")), []).append(model)
    rules = [say("list.aside", text=rule, aside=say.list(models)) for rule, models in by_rule.items()]
    return say("verdict.different_rules", rules=rules) if rules[1:] else None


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
    value = view.in_words(leader, write)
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
