"""Drafts `task: survival`, from a time and an event column."""

import re
from functools import partial
from itertools import starmap

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.evidence import correlation, is_probability
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs import telltales
from evalreport.inputs.labels import usual_pair

_TIME = (
    r"(?!age(_|$))(.+_)?((s|surv|fu|os|[dpr](fs)?)?time|duration|days|months|years|follow_?up|tte)(_.+)?"
    r"|t|.*(期間|日数|時間)"
)
_SURELY_THE_TIME = (
    r"(s|fu)?time|t|duration|days|months|years|(.+_)?(surv(ival|time)?|follow_?up|fu|tte|time_to|observed|event)(_.+)?"
    r"|(生存|観察|追跡).*"
)
# Such as smoking_status.
_ANOTHER_STATUS = r"(?!(vital|os|[dpre]fs|dss|.*surv(ival)?|event|death|relapse|recurrence|progression)_).+_status"
_EVENT = (
    r"(.+_)?(event|status|fustat|dead|death|died|cens(or(ed)?)?|cnsr|alive)(_(observed|indicator))?|e"
    r"|イベント|転帰|死亡|打ち切り"
)
_OUTPUT = re.compile(
    r"(?P<before>.*?)_?(?:(?<![a-z])(?P<kind>risk|surv(?:ival)?|リスク|生存率)(?:_prob(?:ability)?)?(?:_at)?_?"
    r"(?P<horizon>\d+)_?(?P<unit>d(?:ays?)?|m(?:o|onths?)?|y(?:rs?|ears?)?|[日年])?"
    r"|(?<![a-z])(?:risk(?:_score)?|lp|linear_pred(?:ictor)?|(?:partial_|log_)?hazard|crank|score|pi|リスク(?:スコア)?))"
    r"(?:_(?P<after>.+))?"
)
# A probability at a horizon whose name does not say of what: cox_5y, pred_365, or lifelines' 365.0.
_AT_HORIZON = re.compile(
    r"(?:(?P<before>.+?)_)??(?P<kind>(?:event_free_)?(?:prob(?:ability)?|pred|p|event_free)_(?:at_)?)?(?P<horizon>\d+)"
    r"(?:_0)?_?(?P<unit>d(?:ays?)?|m(?:o|onths?)?|y(?:rs?|ears?)?|[日年])?(?P<after>)"
)
_HORIZON = r"eval(uation)?_time|(time_)?horizon"
_OUTCOME = r"^[012. ]+$|dea[dt]|died|deceased|cens|event|alive|死亡|生存"
_BEYOND_CHANCE = 2
_DAYS = {"d": 1, "日": 1, "m": 365 / 12, "y": 365, "年": 365}


def _horizon(found: re.Match[str], truth: TrueColumns) -> str:
    """In the unit of the time column. A bare 5 beside times in days is more likely years, so it is asked about."""
    times, horizon = truth.file.numbers(truth.columns[0]), float(found["horizon"])
    unit = re.search(r"day|month|year|日", vocabulary.words(truth.columns[0]))
    if found["unit"] and unit:
        return f"{horizon * _DAYS[found['unit'][0]] / _DAYS[unit[0][0]]:g}"
    longest = 0 if times is None else np.nan_to_num(times).max()
    is_within = longest / 25 <= horizon <= 1.5 * longest
    return f"{horizon:g}" if is_within else f"{OPEN} {found['horizon']}{found['unit'] or ''}"


def _score(file: InputFile, column: str, truth: TrueColumns) -> Entry:
    """A predicted time, or the linear predictor of an accelerated failure time model, runs the other way."""
    is_named_so = telltales.is_named(telltales.RISES_WITH_TIME, column)
    if correlation(file, column, truth.columns[0]) > (-_BEYOND_CHANCE if is_named_so else _BEYOND_CHANCE):
        return Entry(
            "score", OPEN, f"{column} seems to rise with the time. A score must be higher for an earlier event"
        )
    return Entry("score", column, "higher must mean an earlier event")


def _at_horizon(file: InputFile, column: str) -> re.Match[str] | None:
    """The number in forest_500 is no horizon."""
    found = _AT_HORIZON.fullmatch(vocabulary.words(column))
    is_named = found and (found["unit"] or (int(found["horizon"]) > 2 and (found["kind"] or not found["before"])))
    return found if is_named and file.holds_fractions(column) and is_probability(file.numbers(column)) else None


def _curve_key(file: InputFile, found: re.Match[str], column: str, truth: TrueColumns) -> str | None:
    if found.re is _OUTPUT:
        return "risk" if found["kind"] in ("risk", "リスク") else "survival"
    trend = correlation(file, column, truth.columns[0])
    return "survival" if "free" in found[0] or trend > _BEYOND_CHANCE else "risk" if trend < -_BEYOND_CHANCE else None


def _models(file: InputFile, free: list[str], truth: TrueColumns, *, any_name: bool) -> list[ModelDraft]:
    models: dict[str | None, ModelDraft] = {}
    curves: dict[tuple[str | None, str], dict[str, str]] = {}
    for column in free:
        found = _OUTPUT.fullmatch(vocabulary.words(column)) or (_at_horizon(file, column) if any_name else None)
        if not found or (values := file.numbers(column)) is None:
            continue
        name = re.sub(r"^pred(icted)?(_|$)", "", "_".join(filter(None, [found["before"], found["after"]]))) or None
        name = column if not found["horizon"] and name in models and "score" in models[name].entries else name
        model = models.setdefault(name, ModelDraft(name))
        if not found["horizon"]:
            model.add(_score(file, column, truth), column)
        elif found["horizon"] and is_probability(values):
            key = _curve_key(file, found, column, truth)
            reason = f"by horizon, in the unit of {truth.columns[0]}"
            reason = reason if key else f"write {column} if it is the risk of the event; if not, under `survival`"
            curve = curves.setdefault((name, key or "risk"), {})
            curve[_horizon(found, truth)] = column if key else OPEN
            model.add(Entry(key or "risk", curve, reason), column)
    if any_name and not models:
        others = [column for column in free if column not in truth.columns and file.holds_fractions(column)]
        others = [column for column in others if column in file.outputs] or others
        return [ModelDraft(column).add(_score(file, column, truth), column) for column in others]
    return [model for model in models.values() if model.entries]


def _share_a_word(time: str, event: str) -> bool:
    return not set(vocabulary.words(time).split("_")).isdisjoint(vocabulary.words(event).split("_"))


def _claim(time: str, event: str) -> tuple[bool, ...]:
    """Names that belong together come first, such as `time` and `status`, or `os_days` and `os_event`."""
    is_sure, is_plain = telltales.is_named(_SURELY_THE_TIME, time), "_" not in vocabulary.words(event)
    is_whole = _share_a_word(time, event)
    may_be = not telltales.is_named(telltales.ENTRY, time), not telltales.is_named(_ANOTHER_STATUS, event)
    return *may_be, is_sure or is_whole, is_plain or is_whole


def _times_and_events(file: InputFile, given: str | None) -> list[list[str]]:
    """The likeliest pairs. `--truth` may name both, under any names, or one of a pair with usual names."""
    named = file.find(*given.split(",")) if given else []
    events, times = (named, named) if named[1:] else (file.matching(_EVENT), file.matching(_TIME))
    events = [column for column in events if 1 < len(file.labels(column)) <= 3 and not file.holds_fractions(column)]
    # A request's status beside its duration is no event.
    events = [c for c in events if usual_pair(file.labels(c)) or re.search(_OUTCOME, " ".join(file.labels(c)).lower())]
    times = [column for column in times if column not in events and file.numbers(column) is not None]
    times = [column for column in times if named[1:] or column not in (*file.outputs, *file.matching(_HORIZON))]

    wanted = set(named if given else file.named("truth"))
    pairs = [[time, event] for time in times for event in events if wanted <= {time, event}]
    best = max(starmap(_claim, pairs), default=())
    likeliest = [pair for pair in pairs if _claim(*pair) == best]
    # Another event keeps its claim if it comes first, or if the time is named after it.
    for time, event in [pair for pair in likeliest[:1] if not telltales.is_named("event|status|e", pair[1])]:
        rivals = (own for own in pairs if own[1] == events[0] or (own[0] == time and _share_a_word(*own)))
        likeliest += [own for own in rivals if own[1] != event]
    return likeliest if not given or file.has(*given.split(",")) else []


def _refuse_other_endpoints(file: InputFile, pairs: list[list[str]]) -> None:
    """The same time in other units, or the event in other words, is no other endpoint."""
    (time, event), most = pairs[0], 0.999 * len(file.table) ** 0.5
    for other in pairs[1:]:
        if not (other[0] == time or correlation(file, other[0], time) > most) or not file.settles([event], other[1]):
            choices = " or ".join(f"--truth {','.join(pair)}" for pair in (pairs[0], other))
            raise EvalReportError(f"{file.name}: which time and event do the models predict? Pass {choices}.")


def guess_survival(files: list[InputFile], given: str | None) -> TaskDraft | None:
    main, pairs = next(((file, own) for file in files if (own := _times_and_events(file, given))), (files[0], []))
    if not pairs:
        return None
    truth = TrueColumns(main, pairs[0])
    # With only the event as --truth, a plain probability is that of a binary task.
    (time, event), find = truth.columns, partial(_models, truth=truth, any_name=given != truth.columns[1])
    if not (models := [model for file in files for model in find(file, file.free)]):
        return None
    _refuse_other_endpoints(main, pairs)
    for column in (column for column in truth.file.matching(_HORIZON) if truth.file.values(column)[1:]):
        problem = "a case has a row for each horizon. Save one row a case, with a column such as `surv_365` for each."
        raise EvalReportError(f"{truth.file.name}, column {quoted(column)}: {problem}")
    task = TaskDraft("survival", f"{time} is the time to {event}, or to the end of follow-up", truth, find)
    task.data.append(Entry("truth", {"time": time, "event": event}, "by their names"))
    curves = [entry.value for model in models for entry in model.entries.values() if isinstance(entry.value, dict)]
    if horizons := list(dict.fromkeys(horizon for curve in curves for horizon in curve)):
        task.settings.append(Entry("horizons", horizons, f"in the unit of {time}, here and in each model"))
    # Under `censored` or `cens`, some writers mean an event by 1, and others its lack.
    if not usual_pair(labels := truth.file.labels(event)) or telltales.is_named(telltales.NO_EVENT, event):
        task.settings.append(Entry("positive", OPEN, f"which of {examples(labels)} in {event} is the event?"))
    task.settings.append(Entry("report", {"terms": "clinical"}))
    return task
