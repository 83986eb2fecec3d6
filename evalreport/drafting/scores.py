"""Drafts `task: scores`, for files in which each row already holds its marks."""

import re

import numpy as np

from evalreport.config.directions import known_direction, leaning
from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.keys import dividers
from evalreport.errors import examples
from evalreport.inputs import telltales
from evalreport.inputs.labels import NEGATIVE_AND_POSITIVE, usual_pair
from evalreport.inputs.marks import WRONG_AND_RIGHT
from evalreport.tables.spelling import likeness, spelling

_ALSO_CLASSES = [{"n", "y"}, {"ng", "ok"}, {"failure", "success"}]
_VERDICTS = [
    set(pair) for pair in WRONG_AND_RIGHT if pair not in NEGATIVE_AND_POSITIVE and set(pair) not in _ALSO_CLASSES
]
_REPEATS = r"epoch|trial|attempt|turn|sample(_(idx|index))?|generation"
_AN_ERROR = rf"(.+_)?(status|error|exception)(_.+)?|{telltales.JUDGED}|.*エラー"
_MOST_METRICS = 24
_ASPECTS = (
    r"answer|context|prompt|completion|input|output|total|response|retrieval|working|.*_level|tool|format|strict|loose"
    r"|exact|fuzzy|macro|micro|weighted|semantic|lexical"
)
_AT_A_DEPTH = r"(rouge|bleu|recall|precision|ndcg|hits?|pass)_(at_)?(\d+|l|lsum)"
_EXPENSE = r"(.+_)?(latency(_m?s)?|cost_usd|(input|output|prompt|completion|total)_tokens)"
Marks = dict[str | None, dict[str, str]]  # each model's column of each score


def _holds_prose(file: InputFile, column: str) -> bool:
    texts = [] if file.numbers(column) is not None or file.dates(column) is not None else file.values(column)[:100]
    return 2 * sum(" " in text or len(text) > 12 for text in texts) > len(texts) > min(len(file.table) / 3, 20)


def _holds_verdicts(file: InputFile, column: str) -> bool:
    """Words such as OK and NG may be classes, unless nothing beside them could predict them."""
    pair = set(map(likeness, file.labels(column)[:3]))
    is_alone = all(one == column or vocabulary.is_id(one) or file.hint(one).role == "case" for one in file.columns)
    if is_alone and (pair in ({"pass"}, {"fail"}) or {"c", "i"} <= pair <= {"c", "i", "p"}):
        return True
    return pair in _VERDICTS or (is_alone and not file.hint(column).role and pair in _ALSO_CLASSES)


def _direction(file: InputFile, column: str) -> str | None:
    return "higher" if _holds_verdicts(file, column) else leaning(column)


def _may_be_mark(file: InputFile, column: str) -> bool:
    hint, labels = file.hint(column), file.labels(column)
    if (
        vocabulary.is_id(column)
        or re.fullmatch(f"{_REPEATS}|task|problem|example|case|checkpoint|tstamp|gt|answer", vocabulary.words(column))
        or (column != "is_valid" and telltales.split_sides(column, labels))
        or not (labels or file.holds_fractions(column))
    ):
        return False
    if (values := file.numbers(column)) is not None and np.isfinite(values).sum() == 1 < len(values) - 1:
        return False  # of a last line of overall results
    is_valued = values is not None or usual_pair(labels[:3]) or _holds_verdicts(file, column)
    is_outcome = column.lower() == "outcome" and not file.outputs and _holds_verdicts(file, column)
    return bool(is_valued and (is_outcome or hint.role in (None, "score") or (hint.model and leaning(column))))


def _predicts(file: InputFile, column: str, truth: str) -> bool:
    if column in file.labels(truth):  # the probability of a class called `error`
        return True
    if column == truth or vocabulary.is_id(column) or vocabulary.is_measure(column):
        return False
    if _holds_verdicts(file, column) and not _holds_verdicts(file, truth):
        return False
    if _direction(file, column) and file.numbers(column) is not None:  # one number cannot predict several classes
        return len(file.labels(truth)) <= 2 or file.numbers(truth) is not None or len(file.named("score")) > 1
    is_named = column in (*file.outputs, *file.matching(vocabulary.FORECAST))
    return is_named or file.holds_labels(column, file.labels(truth)) or file.holds_fractions(column)


def _holds_marks(file: InputFile, marks: list[str]) -> bool:
    """Whether the file is better read as marks than as true values and predictions."""
    known = [mark for mark in marks if _direction(file, mark)]
    short = [column for column in file.free if not _holds_prose(file, column)]
    has_texts = bool(file.named("text")) or short != file.free
    judged = [mark for mark in known if _direction(file, mark) == "higher"]
    judged = [mark for mark in judged if not (mark in file.outputs and file.holds_fractions(mark))]
    for truth in (column for column in file.named("truth") if column in short and column not in marks):
        is_open_ended = not file.holds_fractions(truth) and file.distinct(truth) > max(3, 0.7 * len(file.table))
        is_predicted = any(_predicts(file, column, truth) for column in short)
        # Texts that hardly repeat are no classes, and any measure of them is a mark.
        are_texts = file.numbers(truth) is None and any(not re.fullmatch(_EXPENSE, mark) for mark in known)
        return bool(known and not is_predicted) or (is_open_ended and bool(are_texts or (judged and has_texts)))
    outputs = [column for column in file.named("prediction", "probability", "logit") if column not in known]
    if set(outputs).intersection(short) and not (judged and has_texts):
        return False
    # A column of two values beside a bare score may be a truth under a name of its own.
    unknown = [column for column in short if not (file.hint(column).role or _direction(file, column))]
    scores = {mark for mark in marks if mark in (*file.outputs, *unknown)}
    pairs = (column for column in unknown if file.distinct(column) == 2 < len(file.table))
    has_truth = any(scores - {column} and max(map(len, file.values(column)), default=0) < 20 for column in pairs)
    return bool(judged) or (not has_truth and (has_texts or known == marks))


def _names_metrics(file: InputFile, column: str) -> bool:
    """Whether each case has a row for each of its values, and those are such as Faithfulness."""
    values = file.labels(column)
    cases = (other for other in file.free if vocabulary.is_id(other) or file.hint(other).role == "case")
    is_named = 1 < len(values) <= _MOST_METRICS and 2 * sum(bool(leaning(value)) for value in values) >= len(values)
    is_a_verdict = all(re.match("pass|fail", vocabulary.words(value)) for value in values)
    return is_named and not is_a_verdict and any(file.crossing([case], column) > 0.8 for case in cases)


def _failed(file: InputFile, column: str, mark: str) -> list[str]:
    rows = file.rows(column, mark) if column != mark and file.coded(column) else []
    return telltales.failed_states(column, {(state, spelling(own)) for state, own in rows if own})


def _add_hints(file: InputFile, marks: list[str]) -> None:
    """What names and values mean only beside marks."""
    unnamed = [column for column in file.free if column not in marks and not file.hint(column).role]
    doubtful = [column for column in file.free if telltales.may_tell_of_failure(column, file.labels(column))]
    graded = [mark for mark in marks if mark not in doubtful] or [m for m in marks if _direction(file, m)][:1]
    roles = {
        "repeat": file.matching(_REPEATS),
        "metric": [column for column in unnamed if column != "type" and _names_metrics(file, column)],
        "model": [column for column in file.matching(telltales.SURELY_A_MODEL) if column in unnamed],
        "failure": [column for column in doubtful if graded and _failed(file, column, graded[0])],
    }
    file.hints |= {column: vocabulary.Hint(role) for role, columns in roles.items() for column in columns}


def _keep_marked_rows(file: InputFile, marks: list[str]) -> None:
    for column in file.named("variant", "metric"):
        if (values := file.values(column))[1:]:
            reason = f"a case has a row for each {column}: {examples(values, 24)}"
            file.keep(column, values[:1] if column in file.named("variant") else [OPEN], reason)
    for column in file.named("failure"):
        if failed := set(_failed(file, column, marks[0])):
            fine = list(dict.fromkeys(state for (state,) in file.rows(column) if state not in failed))
            reason = "where the judge failed, the mark says nothing about the model"
            # Unless a judge is named, a 0 may be the model's doing: on its scale, or beside `compiled` or a time-out.
            others = {spelling(mark) for state, mark in file.rows(column, marks[0]) if state not in failed}
            is_plain_error = column in file.matching(_AN_ERROR) and not (file.holds_flags(marks[0]) or "0" in others)
            if len(fine) > _MOST_METRICS or not (is_plain_error or re.search(telltales.A_JUDGE, column.lower())):
                fine, reason = [], f"if the judge failed, keep {examples(fine)}; if the model did, list every value"
            file.keep(column, fine or [OPEN], reason)
    for column in file.find("type"):  # a log of events, of which one kind holds the marks
        kinds = {kind for kind, mark in file.rows(column, marks[0]) if mark}
        if len(kinds) == 1 and file.values(column)[1:]:
            file.keep(column, list(kinds), f"only these rows have {marks[0]}")


def _failure_codes(files: list[InputFile], column: str) -> list[int]:
    marks = (values for file in files if (values := file.numbers(column)) is not None)
    return telltales.failure_codes({mark for values in marks for mark in telltales.outermost(values)}, column)


def _by_model(marks: list[str]) -> Marks | None:
    """With a_correct and b_correct, one row holds the marks of several models. Other measures rule that out."""
    by_score: dict[tuple[str, int], dict[str, str]] = {}  # by the score, and the side of the header that it is on
    for mark in marks:
        for gap in re.finditer(r"(?<=\S)\s*[._|:/]+\s*(?=\S)", mark):
            sides = mark[: gap.start()], mark[gap.end() :]
            for side, (score, model) in enumerate((sides, sides[::-1])):
                if not (leaning(model) or telltales.is_named(_ASPECTS, model) or telltales.is_named(_AT_A_DEPTH, mark)):
                    by_score.setdefault((score, side), {})[model] = mark
    known = [(own, side) for (score, side), own in by_score.items() if leaning(score) and len(own) > 1]
    for models, side in sorted(known, key=lambda one: (-len(one[0]), -one[1], len("".join(one[0])))):
        scores = {score: own for (score, at), own in by_score.items() if at == side and own.keys() >= models.keys()}
        rest = set(marks).difference(own[model] for own in scores.values() for model in models)
        if not any(known_direction(mark) for mark in rest):
            ordered = sorted(scores, key=lambda score: leaning(score) != "higher")
            return {model: {_key(score, ordered): scores[score][model] for score in ordered} for model in models}
    return None


def _key(mark: str, marks: list[str]) -> str:
    """After an @, a metric's key has its parameter."""
    return re.sub(r"[\s,/]+", "_", mark.replace("@", "_at_")) if marks[1:] else mark.replace("@", "_at_")


def _model(name: str | None, columns: dict[str, str]) -> ModelDraft:
    first, *others = columns.values()
    return ModelDraft(name).add(Entry("scores", columns) if others else Entry("score", first), first, *others)


def guess_scores(files: list[InputFile]) -> TaskDraft | None:
    first = files[0]
    marks = [column for column in first.free if all(_may_be_mark(file, column) for file in files)]
    is_setting = {mark: all(file.distinct(mark) == 1 < len(file.table) for file in files) for mark in marks}
    marks = [mark for mark in marks if _direction(first, mark) or not is_setting[mark] or all(is_setting.values())]
    marks.sort(key=lambda mark: _direction(first, mark) != "higher")  # the first one ranks the models
    rest = [column for column in first.free if not vocabulary.is_id(column)]
    is_all = not files[1:] and len(rest) == 1 < len(first.free) and rest == marks  # there is nothing to predict
    if not (marks and (is_all or all(_holds_marks(file, marks) for file in files))):
        return None
    for file in files:
        _add_hints(file, marks)
    marks = [mark for mark in marks if not any(mark in file.named("failure") for file in files)]
    for file in files:
        _keep_marked_rows(file, marks)
    grid = (None if files[1:] else _by_model(marks)) or {None: {_key(mark, marks): mark for mark in marks}}
    marks = [column for columns in grid.values() for column in columns.values()]
    for file in files:
        file.take("score", *marks)
    models = [_model(name, columns) for name, columns in grid.items()]
    task = TaskDraft("scores", "each row already holds its marks", TrueColumns(first, []), lambda file, free: models)
    best = {
        score: "higher" if _holds_verdicts(first, column) else known_direction(score) or OPEN
        for score, column in next(iter(grid.values())).items()
    }
    # A bare `score` is of the metric that a column names.
    for column in [*first.named("metric"), *first.matching("(.+_)?(name|key)")]:
        if column in first.filters or (len(names := first.values(column)) == 1 and leaning(names[0]) == "lower"):
            best |= {score: OPEN for score in best if column in first.filters or first.hint(score).role == "score"}
    unknown = [score for score in best if best[score] == OPEN]
    reason = f"is higher or lower better for {examples(unknown)}?" if unknown else "the direction goes by the name"
    if len(best) > 1:
        task.settings.append(Entry("scores", {score: {"best": best[score]} for score in best}, reason))
    else:
        task.settings += [Entry("score", {"name": score, "best": best[score]}, reason) for score in best]
    if codes := sorted({code for mark in marks for code in _failure_codes(files, mark)}):
        usual = Entry("na_values", list(map(str, codes)), "outside the scale of the other marks, so a failure to mark")
        asked = Entry("na_values", OPEN, f"{codes} for a failure to mark, or [] if that is on the scale")
        # Next to 0, -1 may be a penalty, as in negative marking.
        penalised = (mark for mark in marks if {"-1", "0"} <= set(map(spelling, first.values(mark))))
        is_penalty = any(not re.search(telltales.A_VERDICT, vocabulary.words(mark)) for mark in penalised)
        task.data.append(usual if set(codes) <= set(telltales.CODES) and not is_penalty else asked)
    has_rivals = files[1:] or dividers(first)
    if codes or (has_rivals and any(file.named("failure") for file in files)):
        task.data.append(Entry("missing", "drop", "rows with no mark; a model's `missing: 0` would count them"))
    return task


def add_expenses(models: list[tuple[InputFile, ModelDraft]]) -> list[Entry]:
    """Beside another task: the costs and latencies that every model has for every row."""
    found = []
    for file, model in models:
        columns = [column for column in file.matching(_EXPENSE) if file.roles.get(column) != "truth"]
        columns = [c for c in columns if (values := file.numbers(c)) is not None and np.isfinite(values).all()]
        is_alone = all(other is not file or rival.columns == model.columns for other, rival in models)
        own = (
            re.fullmatch(("()" if is_alone else f"({re.escape(model.name or '')}[._])") + "(.+)", c) for c in columns
        )
        found.append({match[2]: match[0] for match in own if match and match[0] not in model.columns})
    if not (shared := [score for score in found[0] if all(score in own for own in found)]):
        return []
    for (file, model), own_columns in zip(models, found, strict=True):
        model.add(Entry("scores", {score: own_columns[score] for score in shared}))
        file.take("score", *(own_columns[score] for score in shared))
    return [Entry("scores", {score: {"best": "lower"} for score in shared}, "what each row cost the model")]
