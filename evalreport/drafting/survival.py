"""Drafts `task: survival`, from a time and an event column."""

import re

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.entries import OPEN, Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.evidence import is_probability
from evalreport.drafting.input_file import InputFile
from evalreport.errors import examples
from evalreport.inputs.labels import usual_pair

_TIME = r"(.+_)?(time|futime|duration|days|months|years|follow_?up|tte)(_.+)?|t|.*(期間|日数|時間)"
_EVENT = (
    r"(.+_)?(event|status|fustat|dead|death|died|cens(or(ed)?)?)(_(observed|indicator))?|e|イベント|転帰|死亡|打ち切り"
)
_OUTPUT = re.compile(
    r"(?P<before>.*?)_?(?:(?<![a-z])(?P<kind>risk|surv(?:ival)?|リスク|生存率)(?:_prob(?:ability)?)?(?:_at)?_?"
    r"(?P<horizon>\d+)_?(?P<unit>d(?:ays?)?|m(?:o|onths?)?|y(?:rs?|ears?)?|[日年])?"
    r"|(?<![a-z])(?:risk(?:_score)?|lp|linear_pred(?:ictor)?|(?:partial_|log_)?hazard|crank|score|pi|リスク(?:スコア)?))"
    r"(?:_(?P<after>.+))?"
)
_DAYS = {"d": 1, "日": 1, "m": 365 / 12, "y": 365, "年": 365}


def _horizon(found: re.Match[str], truth: TrueColumns) -> str:
    """In the unit of the time column. A bare 5 beside times in days is more likely years, so it is asked about."""
    times, horizon = truth.file.numbers(truth.columns[0]), float(found["horizon"])
    unit = re.search(r"day|month|year|日", vocabulary.words(truth.columns[0]))
    if found["unit"] and unit:
        return f"{horizon * _DAYS[found['unit'][0]] / _DAYS[unit[0][0]]:g}"
    is_within = times is not None and np.nanmax(times) / 25 <= horizon <= 1.5 * np.nanmax(times)
    return f"{horizon:g}" if is_within else f"{OPEN} {found['horizon']}{found['unit'] or ''}"


def _models(file: InputFile, free: list[str], truth: TrueColumns) -> list[ModelDraft]:
    models: dict[str | None, ModelDraft] = {}
    curves: dict[tuple[str | None, str], dict[str, str]] = {}
    for column in free:
        if not (found := _OUTPUT.fullmatch(vocabulary.words(column))) or (values := file.numbers(column)) is None:
            continue
        name = re.sub(r"^pred(icted)?(_|$)", "", "_".join(filter(None, [found["before"], found["after"]]))) or None
        model = models.setdefault(name, ModelDraft(name))
        if not found["horizon"] and "score" not in model.entries:
            model.add(Entry("score", column, "higher must mean an earlier event"), column)
        elif found["horizon"] and is_probability(values):
            key = "risk" if found["kind"] in ("risk", "リスク") else "survival"
            curves.setdefault((name, key), {})[_horizon(found, truth)] = column
            model.add(Entry(key, curves[name, key], f"by horizon, in the unit of {truth.columns[0]}"), column)
    return [model for model in models.values() if model.entries]


def guess_survival(files: list[InputFile], given: str | None) -> TaskDraft | None:
    for main in files:
        named = main.find(*given.split(",")) if given else []
        events = [
            c for c in (*named, *main.matching(_EVENT)) if 1 < len(main.labels(c)) <= 3 and not main.holds_fractions(c)
        ]
        times = [c for c in (*named, *main.matching(_TIME)) if c not in events[:1] and main.numbers(c) is not None]
        if not (events and times and set(named) <= {times[0], events[0]}) or (
            not given and set(main.named("truth")) - {events[0]}
        ):
            continue
        if len(named) < 2 and not (times[0] in main.matching(_TIME) and events[0] in main.matching(_EVENT)):
            continue
        truth, labels = TrueColumns(main, [times[0], events[0]]), main.labels(events[0])
        is_coded = usual_pair(labels) or main.numbers(events[0]) is not None
        if not (is_coded or re.search("dead|died|death|cens|event|alive|死亡|生存", " ".join(labels).lower())):
            continue  # such as a request's status beside its duration
        models = [
            model for file in files for model in _models(file, [c for c in file.free if c not in truth.columns], truth)
        ]
        if not models:
            continue
        task = TaskDraft(
            "survival",
            f"{times[0]} and {events[0]} are a time to an event",
            truth,
            lambda file, free, truth=truth: _models(file, free, truth),
        )
        task.data.append(Entry("truth", {"time": times[0], "event": events[0]}, "by their names"))
        curves = [entry.value for model in models for entry in model.entries.values() if isinstance(entry.value, dict)]
        if horizons := list(dict.fromkeys(horizon for curve in curves for horizon in curve)):
            task.settings.append(Entry("horizons", horizons, f"in the unit of {times[0]}, here and in each model"))
        # Under `censored` or `cens`, some writers mean an event by 1, and others its lack.
        if not usual_pair(labels) or re.search("cens|打ち切り", events[0].lower()):
            task.settings.append(Entry("positive", OPEN, f"which of {examples(labels)} in {events[0]} is the event?"))
        task.settings.append(Entry("report", {"terms": "clinical"}))
        return task
    return None
