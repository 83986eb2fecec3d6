"""The names and values that show rows to be other than they seem. `init` drafts by these rules, and `run` stops."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from evalreport.config.directions import leaning
from evalreport.inputs.labels import usual_pair
from evalreport.tables.spelling import likeness
from evalreport.text import common_start, is_number, words
from evalreport.truth import Array

# Patterns are matched against `words(text)`.
MOST_PARTS = 12
FEWEST_FOR_A_CUT = 20  # rows; among fewer, labels follow a threshold by chance
SIDES = {
    "train": r"train(ing)?\d?|trn|fit(ted)?|in_?(sample|bag)|lernen|learn(ing)?|derivation|development|estimation"
    r"|(モデル)?(学習|訓練|教師|開発|作成|導出|構築)用?|discovery|trainingsdaten|entra[iî]nement|apprentissage|entrenamiento"
    r"|trein(o|amento)|训练集?|학습|훈련|обуча\w+",
    "test": r"test(ing)?|tst|hold_?out|held_?out|out_?of_?(sample|bag)|oo[sfb]|forecast|(テスト|評価)用?"
    r"|replication|testdaten|prueba|teste|测试集?|테스트|тест\w*",
    "validation": r"val(id(ate|ation)?)?|dev|eval(uation)?|calibration|検証用?|验证集?|검증",
    "another test": r"(.+_)?(internal|external|temporal|prospective|ood|oot)(_.+)?"
    r"|test_.+|.+_test|test\d|[内外]部.*",
}
# These have other uses, so they tell only where every value is some side's.
_VAGUE = r"fit(ted)?|learn(ing)?|development|estimation|discovery|forecast|replication|eval(uation)?|calibration|評価"
# Words that tell only together, that for the training rows first.
_TELLING_TOGETHER = (
    ("is", "oos"),
    ("tr", "te"),
    ("tr", "ts"),
    ("ins", "oot"),
    ("calibration", "verification"),
    ("historical_fit", "forecast"),
    ("analysis", "assessment"),
    ("dev", "oot"),
    ("cal", "val"),
    ("seen", "unseen"),
    ("history", "forecast"),
    ("fit", "predict"),
    ("train", "public", "private"),
    ("学習", "予測"),
)
_AROUND_A_SIDE = r"^\d_|(?<!^in)(?<!of)(?<!_)_?(set|data|sample|データ(セット)?|群|コホート)(_\d+)*$|(_\d+)+$"
_AROUND_A_FLAG = r"^(is|in|for|idx|(used|seen)_(in|for))_(?!sample)|^is_|_?(fla?g|mask|row|フラグ|に使用)$"
# As SPSS, Stata, SAS and fastai mark the rows of a fit, or the others.
_PICKS_ROWS = r"filter_\$|_est_.+|_ROLE_|e_?\(?sample\)?|Selected|is_(valid|forecast)|(?i:train(_or)?_?test)"
_NAMES_SIDES = "(data_)?split|partition|validation"  # even where its values are codes
# Within a longer name, such as X_train, data/test/5.png or nnU-Net's imagesTr. Arrow matches these too.
WITHIN = {
    "train": r"(^|[^A-Za-z])(?i:train(ing)?|in_?sample)($|[^a-z])|[a-z]Tr(ain)?($|[^a-z])"
    r"|(^|[_/])(学習|訓練)用?($|[_/.])",
    "test": r"(^|[^A-Za-z])(?i:test(ing)?|val(id(ation)?)?|h[eo]ld_?out|out_?(of_?)?sample)($|[^a-z])"
    r"|[a-z]T(es)?[st]($|[^a-z])|(^|[_/])(テスト|検証|評価)用?($|[_/.])",
}
_OFF_AND_ON = (("n", "y"), ("×", "○"), ("×", "〇"))
_SIDES_IN_CODES = ({"0", "1"}, {"0", "1", "2"}, {"1", "2", "3"})
_SAS_PARTS = {"1": "train", "0": "validation", "2": "test"}

SURELY_A_MODEL = r"(model|llm|agent|provider|arm)(_(name|id|label))?|モデル名?"  # beside marks
MODEL = (
    r"wflow_id|(model|learner)(_name|_id)?|method|algorithm|estimator|classifier|regressor|forecaster"
    r"|system|config|モデル名?|手法|modelo"
)

REPEAT = (
    r"(.+_)?(seed|run|rep|repeat|repetition|trial|attempt|generation|iter(ation)?|fold|resample)"
    r"(_?(id|idx|index|no|num(ber)?))?|sample(_(idx|index))?|id2?|random_state"
)
A_WHOLE_REPEAT = rf"(cv_)?(rep(eat|etition)?|seed|random_state|iter(ation)?)(_?(id|idx|index|no|num))?|{MODEL}"
PART = (
    r"(task|subject|category|data_?set|benchmark|subset|domain|topic|suite|section|lang(uage)?|split|site|file)(_.+)?"
)
ROW_NUMBER = r"row(_?index|_ids|_number)?"
ROW_ID = rf"((row|case|sample|prediction|response)_)?id|uid|症例id|番号|{ROW_NUMBER}"
OCCASION = r"date|time|timestamp|ds|year|month|week|day|visit"
QUESTION_ID = r"(doc|question|example|instance|problem|task)_id"
CASE = r"question|prompt|(user_)?input|text|image|file(_?name)?|test_(case|name)|質問|問題"
SUBJECT = (
    r"(patient|subject|participant|speaker|conversation|dialog(ue)?)(_?(id|no|nbr|number))?|group_id|mrn|pid|usubjid"
    r"|(患者|カルテ|被験者)(id|番号|no)"
)
OF_ONE_CASE = (  # an unnamed index too
    r"|idx|index|row|path|smiles|question|query|image|file(name)?|(image|img|file|doc|question|example|instance)_(id|name|path)"
)
AN_ORIGIN = r"(.+_)?(cutoff|origin|issued?|as_of|made)(_(?!by).+)?"
OF_A_FORECAST = rf"h|horizon|step|lead(_time)?|{AN_ORIGIN}|(forecast|reference)_date"
CLUSTER = rf"{SUBJECT}|item"
SUBJECT_WITHIN = r"^(?:.*[^A-Za-z])?((?i:patient|subject|sub|case)[-_]?\d+)\D.*$"
PREDICTED = (
    r"(.+_)?(y_?)?(pred(icted|iction)?s?|y_?hat|labels?|decision|classification)(_.+)?|予測.*|判定.*"
    r"|class|output|(is_)?flagged|alert|pgr_\d"
)

RECODED = r".*(index|idx|encod|_enc|code|_id|label|class|target).*"  # a truth in other codes
A_VERDICT = "acc|correct|pass|match|judge|正"
A_REASON = r"(.+_)?(reason(ing)?|rationale|explanation|comment|feedback)|理由"
A_JUDGE = r"judge|grader|grading|scorer?|eval(uator)?"
_JUDGE = rf"(.+_)?({A_JUDGE}|pars(e|ing)|api)_?"
FAILED = rf"{_JUDGE}(fail(ed|ure)?|err(or|ored)?|invalid|timeout)"
JUDGED = rf"{FAILED}|{_JUDGE}(valid|ok|status)"
CODES = (-1, -9, -99, -100, -999, -1000, -9999, 98, 99, 998, 999, 9999)
WHOSE_FAILURE = r"(is_)?(in)?valid|timed?_?out|parsed"  # the model's, which counts, or the judge's, which does not
MAY_TELL_OF_FAILURE = (
    rf"{WHOSE_FAILURE}|(judge|grader|grading|pars(e|ing))_success|(error|exception)(_(message|msg|type))?"
)
_OF_FAILURE = r"fail|err(or)?(_|$)|valid|skip|エラー|失敗"
_FAILURE_MESSAGE = (
    r"^(error|exception|failed_to)(_(?!in_)|$)|time_?d?_?out|rate_limit|not_?pars|errored|(採点|評価|判定)失敗|エラー"
)
_NINES = (-99, -999, -9999, -99999, -999999, 999, 9999, 99999, 999999, -99.9, -999.9, 999.9, 9999.9, -32768, 32767)
_MOST_OUTERMOST = 4

COUNT = r"n|counts?|freq(uency)?|(n_|num_)?(cases|patients|rows|impressions)|件数|度数|人数|例数"
COUNT_IN_A_TABLE = rf"{COUNT}|(n|num|number)_.+|.+_(count|n)|nobs|num|total|samples|support|合計|計"

NO_EVENT = r".*(cens|cnsr|alive|surviv(ed|or|ing)|event_free|no_event|打ち切り|生存).*"  # where 1 may be no event
RISES_WITH_TIME = (
    r"(?!.*(risk|hazard)).*(surv|time|duration|lifespan|days|months|years|median|生存|期間).*|(.+_)?(aft|rul)(_.+)?"
)
MASK = (
    r"(.+_)?mask(ed)?|w|(is_|has_)?(observed|available|labell?ed|pad(ded|ding)?|ignored?|missing|imputed)|usage"
    r"|has_(.+_)?(label|truth|target|outcome)"
)
ENTRY = r"(entry|enter|t_?start|start|(left_)?truncation)(_(time|days?|months?|years?))?|time_(of_)?entry"


def is_named(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, words(text)) is not None


def those_named(pattern: str, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if is_named(pattern, column)]


def _bare(value: str) -> str:
    """`1_Training`, `Training Sample` and `training (80%)` are all training."""
    return re.sub(_AROUND_A_SIDE, "", words(value))


def _bare_words(values: Collection[str]) -> dict[str, str]:
    """Also without what they all end in, as `Training period` and `Test period` do."""
    bare = {value: _bare(value) for value in values}
    ending = common_start([own[::-1] for own in bare.values()])[::-1]
    ending = ending if not ending.isascii() else "".join(ending.partition("_")[1:])
    return {value: _bare(own.removesuffix(ending)) for value, own in bare.items()}


def _side(value: str) -> str | None:
    return next((side for side, pattern in SIDES.items() if re.fullmatch(pattern, _bare(value))), None)


def side_within(text: str) -> str | None:
    """A sentence that happens to have such a word is no name."""
    sides = [side for side, pattern in WITHIN.items() if re.search(pattern, text) and " " not in text]
    return sides[0] if len(sides) == 1 else None


def _flagged_side(column: str) -> str | None:
    if is_named(r"(was_|is_)?(trained|fitted)_on|(used_(in|for|to)|in)_fit(ting)?", column):
        return "train"
    name = re.sub(_AROUND_A_FLAG, "", words(column))
    # `is_valid` may be a check, and `test` alone a diagnostic test's result.
    is_vague = is_named("valid|fit(ted)?|forecast|oof|評価", name) or is_named(
        r"(test|val|dev(elopment)?|eval(uation)?|estimation|calibration)|.*\d", column
    )
    return None if is_vague or _side(name) == "another test" else _side(name)


def _flag(values: Collection[str]) -> tuple[str, str] | None:
    alike = set(map(likeness, values))
    return usual_pair(values) or next((pair for pair in _OFF_AND_ON if alike == set(pair)), None)


def may_split(column: str, values: Collection[str]) -> bool:
    """Going by the first rows, which may all be of one side."""
    starts = "|".join([*SIDES.values(), *(f"{word}$" for own in _TELLING_TOGETHER for word in own)])
    has_word = any(re.match(starts, _bare(value)) or side_within(value) for value in values)
    is_named_so = _flagged_side(column) or is_named(f"{_NAMES_SIDES}|part_ind", column)
    return bool(has_word or is_named_so or re.fullmatch(_PICKS_ROWS, column))


def split_sides(column: str, values: Collection[str], *, names_parts: bool = False) -> dict[str, str | None]:
    """What each value means, or None where that is open, if the column divides the rows into training and test."""
    if not 1 < len(values) <= MOST_PARTS:
        return {}
    pair = _flag(values) if len(values) == 2 else None
    if pair and (side := _flagged_side(column)):
        if words(column) == "training":  # which people have, too
            return dict.fromkeys(values)
        return {value: "train" if (likeness(value) == pair[1]) == (side == "train") else "test" for value in values}
    if re.fullmatch(_PICKS_ROWS, column) and len(values) <= 3 and (pair or all(map(is_number, values))):
        return dict.fromkeys(values)
    if words(column) == "part_ind":
        return {value: _SAS_PARTS.get(likeness(value)) for value in values}
    bare = _bare_words(values)
    together = (own for own in _TELLING_TOGETHER if set(own) <= set(bare.values()))
    paired = {word: "test" if at else "train" for own in together for at, word in enumerate(own)}
    sides = {value: paired.get(bare[value]) or _side(bare[value]) or _side(value) for value in values}
    within = {value: sides[value] or side_within(value) for value in values}
    if within != sides and None not in within.values() and {"train"} < set(within.values()):
        return within
    if within != sides and set(within.values()) == {"test"} and is_named("(data_)?split", column):
        return dict.fromkeys(values, "another test")
    known = [bare[value] for value in values if sides[value]]
    if names_parts or is_named(_NAMES_SIDES, column):
        are_codes = set(map(likeness, values)) in _SIDES_IN_CODES and is_named(_NAMES_SIDES, column)
        return sides if known or are_codes or (is_named("(data_)?split", column) and len(values) == 2) else {}
    # A train beside a bus is no split, and nor are the names of unit tests.
    is_plain = any(re.match("training|hold_?out|in_sample|(モデル)?(学習|訓練|教師)|モデル", word) for word in known)
    are_alike = all("test" in word for word in known) or len(set(known)) == 1 or set(sides.values()) <= {"train", None}
    is_vague = None in sides.values() and all(is_named(_VAGUE, word) for word in known)
    return sides if is_plain or (known[1:] and not (are_alike or is_vague)) else {}


def lone_side(column: str, values: Collection[str]) -> str | None:
    """The side of the marked rows, in a column that has one value and else empty cells."""
    if len(values) != 2 or "" not in values:
        return None
    mark = max(values)
    is_off = (pair := usual_pair([mark])) and likeness(mark) == pair[0]
    if _side(mark) in ("train", "test") and not is_named(_VAGUE, mark):
        return _side(mark)
    return None if is_off or words(column) == "training" else _flagged_side(column)


def flag_of_test_rows(flags: dict[str, Collection[str]]) -> tuple[str, str] | None:
    """Where each side has a flag of its own, the test rows' column and its value."""
    sides = {_flagged_side(column): column for column, values in flags.items() if len(values) == 2 and _flag(values)}
    if "test" not in sides or len(sides.keys() - {None}) < 2:
        return None
    meanings = split_sides(sides["test"], flags[sides["test"]])
    return next((sides["test"], value) for value in meanings if meanings[value] == "test")


def failures(column: str, values: Collection[str]) -> list[str]:
    """The values of a flag, a status or a message which say that a row could not be judged."""
    if is_named(".*status", column):
        # A bare `failed`, or one beside `passed`, is a verdict.
        if words(column) == "status" and {"passed", "failed"} <= set(map(words, values)):
            return [value for value in values if re.search(A_JUDGE, words(value))]  # of tests that the model ran into
        is_verdict = words(column) == "status" or any(is_named("pass(ed)?", value) for value in values)
        pattern = "error|time_?d?_?out|invalid" + "|fail" * (not is_verdict)
        return [value for value in values if re.search(pattern, words(value))]
    is_inverted = is_named(".*(ok|(?<!in)valid|success|parsed)", column)
    if pair := _flag(values):
        return [value for value in values if likeness(value) == pair[not is_inverted]]
    messages = [] if is_inverted else [value for value in values if not is_number(value)]
    return [value for value in messages if not is_named("|none|null|n_?an?|ok|false|no(_errors?)?", value)]


def failed_states(column: str, rows: Collection[tuple[str, ...]]) -> list[str]:
    """The values of any column which say that a row failed. `rows` are the pairs of a value and a mark that occur."""
    states = list(dict.fromkeys(state for state, _ in rows))
    named = failures(column, list(filter(None, states)))
    if is_named(f"status|{JUDGED}", column):
        return named
    # `judge_success` may be a verdict, and `error` a kind of mistake. After a failure, one mark stands in for all.
    is_failed = set(named).__contains__
    stand_ins, others = ({mark for state, mark in rows if is_failed(state) == side} for side in (True, False))
    is_verdict = words(column) == "error" and usual_pair(filter(None, states))
    if is_named(MAY_TELL_OF_FAILURE, column) and len(stand_ins) == 1 < len(others) and not is_verdict:
        return named
    marks: dict[str, set[float]] = {state: set() for state in states}
    for state, mark in rows:
        marks[state] |= {float(mark)} if is_number(mark) else set()
    zeroed = [state for state in states if marks[state] == {0}]
    rest = {mark for own in marks.values() if own != {0} for mark in own}
    if not rest - {0, 1}:
        return []
    # Under any other name: a 0 beside words of failure, or a flag beside every 0 if its name or the scale says so.
    is_off_scale = rest <= set(range(1, 11)) and len(rest) > 1 and max(rest) > 2 and leaning(column) != "higher"
    is_telling = (len(states) == 2 and is_off_scale) or re.search(_OF_FAILURE, words(column))
    return [state for state in zeroed if says_failure(state) or (is_telling and 0 not in rest and len(zeroed) == 1)]


def says_failure(text: str) -> bool:
    return re.search(_FAILURE_MESSAGE, words(text[:200])) is not None


def may_tell_of_failure(column: str, values: Collection[str]) -> bool:
    is_named_so = is_named(f"status|{MAY_TELL_OF_FAILURE}", column) or re.search("failure|error_code", words(column))
    return bool(is_named_so) or len(values) in (1, 2) or any(map(says_failure, values))


def is_of_its_label(ends: tuple[float, float], other_ends: tuple[float, float]) -> bool:
    """From a probability's ends beside each of two labels: they follow it only once one side is taken from 1."""
    overlap = ends[1] > other_ends[0] and other_ends[1] > ends[0]
    return overlap and ends[0] + other_ends[0] >= 1


def outermost(values: Array) -> dict[float, int]:
    """The values at both ends, up to the first that can be no code, with their first rows. Those of batches add up."""
    rows: dict[float, int] = {}
    for sign in (1, -1):
        rest = np.where(np.isnan(values), np.inf, sign * values)
        for _ in range(_MOST_OUTERMOST if len(rest) else 0):
            if (end := rest[row := int(rest.argmin())]) < np.inf:
                rows[float(values[row])] = row
            if end == np.inf or (end % 1 and sign * end not in _NINES) or (end > 0 and sign > 0 and len(rows) > 1):
                break
            rest[rest == end] = np.inf
    return rows


def failure_codes(marks: Collection[float], name: str) -> list[int]:
    """Codes such as -1 or 999 that lie outside the scale of the other marks. The `outermost` marks will do."""
    scale = [mark for mark in marks if mark not in CODES]
    below, top = [mark for mark in scale if mark < 0], max(scale, default=-1)
    # -1, 0 and 1 are a scale of their own, unless the name says right or wrong.
    is_verdict = re.search(A_VERDICT, words(name))
    is_graded = any(mark != 1 and (mark > 0 or (mark == 0 and is_verdict)) for mark in scale)
    codes = [code for code in CODES if code in marks and top >= 0]
    if len(below) == 1 and below[0] in range(-8, -1) and is_graded and min(codes, default=0) >= -1:
        is_on_scale = -below[0] == top or {-2, -1, 0} <= set(marks)
        codes, below = (codes, below) if is_on_scale else ([int(below[0]), *codes], [])
    return [code for code in codes if (top <= (code + 1) / 10 if code > 0 else not below and (code != -1 or is_graded))]


def missing_codes(values: Collection[float], like_them: Collection[float] = ()) -> list[float]:
    """Among measurements, only a run of nines is suspect: ten times as far out as any other value, or further below
    many values `like_them` than these lie apart, or twice that above."""
    scale, wider = ([value for value in own if value not in _NINES] for own in (values, like_them))

    def is_far_out(code: float) -> bool:
        gap = max(min(wider) - code, (code - max(wider)) / 2) if wider else 0  # prices and times have long tails
        is_apart = len(set(wider)) > 1 and gap > max(wider) - min(wider)
        return is_apart or all(value / code < 0.1 for value in scale)

    return [code for code in _NINES if code in values and scale and is_far_out(code)]
