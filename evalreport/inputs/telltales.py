"""The names and values that show rows to be other than they seem. `init` drafts by these rules, and `run` stops."""

import re
from collections.abc import Collection

import numpy as np

from evalreport.inputs.labels import usual_pair
from evalreport.tables.spelling import likeness
from evalreport.text import is_number, words
from evalreport.truth import Array

# Patterns are matched against `words(text)`.
MOST_PARTS = 12
SIDES = {
    "train": r"train(ing)?\d?|trn|fit(ted)?|in_?sample|derivation|development|estimation|(学習|訓練)用?",
    "test": r"test(ing)?|tst|hold_?out|held_?out|out_?of_?sample|oos|oof|forecast|(テスト|評価)用?",
    "validation": r"val(id(ate|ation)?)?|dev|eval(uation)?|calibration|検証用?",
    "another test": r"(.+_)?(internal|external|temporal|prospective|ood|oot)(_.+)?|test_.+|.+_test|test\d|[内外]部.*",
}
_PAIRS = (("is", "oos"), ("tr", "te"), ("analysis", "assessment"), ("dev", "oot"))  # that tell only together
_AROUND_A_SIDE = r"^\d_|(?<!in)(?<!of)(?<!_)_?(set|data|sample|データ)(_\d+)*$|(_\d+)+$"
_AROUND_A_FLAG = r"^(is|in|for|used_(in|for))_(?!sample)|^is_|_?(flag|mask|フラグ)$"
_SAS_PARTS = {"1": "train", "0": "validation", "2": "test"}

SURELY_A_MODEL = r"(model|llm|agent|provider)(_(name|id|label))?|モデル名?"  # beside marks
MODEL = r"wflow_id|(model|learner)(_name|_id)?|method|algorithm|estimator|system|config|モデル名?|手法"

_JUDGE = r"(.+_)?(judge|grader|grading|scorer?|pars(e|ing)|eval(uator)?|api)_?"
FAILED = rf"{_JUDGE}(fail(ed|ure)?|err(or|ored)?|invalid|timeout)"
JUDGED = rf"{FAILED}|{_JUDGE}(valid|ok|status)"
CODES = (-1, -9, -99, -100, -999, -1000, -9999, 99, 999, 9999)

COUNT = r"n|counts?|freq(uency)?|(n_|num_)?(cases|patients|rows|impressions)|件数|度数|人数|例数"
COUNT_IN_A_TABLE = rf"{COUNT}|(n|num|number)_.+|.+_(count|n)|nobs|num|total|samples|support|合計|計"

NO_EVENT = r".*(cens|cnsr|alive|surviv(ed|or|ing)|event_free|no_event|打ち切り|生存).*"  # where 1 may be no event
ENTRY = r"(entry|enter|t_?start|start|(left_)?truncation)(_(time|days?|months?|years?))?|time_(of_)?entry"
DELAYED_ENTRY = (
    "this lies before the time in every row, as a delayed entry does. That is not supported, since every case "
    "counts as at risk from time 0. Save times that count from each case's entry, without this column."
)


def is_named(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, words(text)) is not None


def _bare(value: str) -> str:
    """`1_Training`, `Training Sample` and `training (80%)` are all training."""
    return re.sub(_AROUND_A_SIDE, "", words(value))


def _side(value: str) -> str | None:
    return next((side for side, pattern in SIDES.items() if re.fullmatch(pattern, _bare(value))), None)


def _flagged_side(column: str) -> str | None:
    name = re.sub(_AROUND_A_FLAG, "", words(column))
    # `is_valid` may be a check, and `test` alone a diagnostic test's result.
    is_vague = is_named("valid|fit(ted)?|forecast|oof|評価", name) or is_named(
        r"(test|val|dev(elopment)?|eval(uation)?|estimation|calibration)|.*\d", column
    )
    return None if is_vague or _side(name) == "another test" else _side(name)


def _flag(values: Collection[str]) -> tuple[str, str] | None:
    return ("n", "y") if set(map(likeness, values)) == {"n", "y"} else usual_pair(values)


def may_split(column: str, values: Collection[str]) -> bool:
    """Going by the first rows, which may all be of one side."""
    has_word = any(_side(value) or any(_bare(value) in pair for pair in _PAIRS) for value in values)
    return bool(has_word or _flagged_side(column)) or is_named("(data_)?split|partition|part_ind", column)


def split_sides(column: str, values: Collection[str], *, names_parts: bool = False) -> dict[str, str | None]:
    """What each value means, or None where that is open, if the column divides the rows into training and test."""
    if not 1 < len(values) <= MOST_PARTS:
        return {}
    pair = _flag(values) if len(values) == 2 else None
    if pair and (side := _flagged_side(column)):
        if words(column) == "training":  # which people have, too
            return dict.fromkeys(values)
        return {value: "train" if (likeness(value) == pair[1]) == (side == "train") else "test" for value in values}
    if words(column) == "part_ind":
        return {value: _SAS_PARTS.get(likeness(value)) for value in values}
    bare = {value: _bare(value) for value in values}
    paired = {own[at]: ("train", "test")[at] for own in _PAIRS if set(own) <= set(bare.values()) for at in (0, 1)}
    sides = {value: paired.get(bare[value]) or _side(value) for value in values}
    known = [bare[value] for value in values if sides[value]]
    if names_parts or is_named("(data_)?split|partition", column):
        is_split = (is_named("(data_)?split", column) and len(values) == 2) or (words(column) == "partition" and pair)
        return sides if known or is_split else {}
    # A train beside a bus is no split, and nor are the names of unit tests.
    is_plain = any(re.match("training|hold_?out|in_sample|学習|訓練", word) for word in known)
    are_alike = all("test" in word for word in known) or set(sides.values()) <= {"train", None}
    return sides if is_plain or (known[1:] and not are_alike) else {}


def failures(column: str, values: Collection[str]) -> list[str]:
    """The values of a flag, a status or a message which say that a row could not be judged."""
    if is_named(".*status", column):
        # A bare `failed`, or one beside `passed`, is a verdict.
        is_verdict = words(column) == "status" or any(is_named("pass(ed)?", value) for value in values)
        pattern = "error|time_?d?_?out|invalid" + "|fail" * (not is_verdict)
        return [value for value in values if re.search(pattern, words(value))]
    is_inverted = is_named(".*(ok|(?<!in)valid|success)", column)
    if pair := _flag(values):
        return [value for value in values if likeness(value) == pair[not is_inverted]]
    messages = [] if is_inverted else [value for value in values if not is_number(value)]
    return [value for value in messages if not is_named("|none|null|n_?an?|ok|false|no(_errors?)?", value)]


def mark_kinds(marks: Array, name: str) -> dict[str, Array]:
    """The rows of each kind of mark that occurs. The kinds of several batches add up, for `failure_codes`."""
    far = marks[(marks < 0) | (marks >= 99)]
    kinds = {f"{code:g}": marks == code for code in np.unique(far[np.isin(far, CODES)])}
    rest = np.where(np.any(list(kinds.values()), axis=0), np.nan, marks)
    # -1, 0 and 1 are a scale of their own, unless the name says right or wrong.
    is_verdict = bool(re.search("acc|correct|pass|match|judge|正", words(name)))
    kinds |= {"negative": rest < 0, "plain": rest >= 0, "graded": (rest != 1) & (rest >= 0 if is_verdict else rest > 0)}
    kinds |= {f"over {limit}": rest > limit for limit in (10, 100, 1000)}
    return {kind: rows for kind, rows in kinds.items() if rows.any()}


def failure_codes(kinds: Collection[str]) -> list[str]:
    """Codes such as -1 or 999 that lie outside the scale of the other marks."""

    def is_outside(code: int) -> bool:
        if code > 0:
            return f"over {(code + 1) // 10}" not in kinds
        return "negative" not in kinds and (code != -1 or "graded" in kinds)

    return [str(code) for code in CODES if str(code) in kinds and "plain" in kinds and is_outside(code)]


def entry_kinds(entries: Array, times: Array) -> dict[str, Array]:
    """The entry is delayed if only `late` occurs."""
    kinds = {"late": (entries > 0) & (entries <= times), "unrelated": (entries < 0) | (entries > times)}
    return {kind: rows for kind, rows in kinds.items() if rows.any()}
