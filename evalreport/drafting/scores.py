"""Drafts `task: scores`, for files in which each row already holds its marks."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.config.directions import known_direction
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import OPEN, Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.input_file import InputFile
from evalreport.errors import examples
from evalreport.inputs.labels import usual_pair
from evalreport.tables.spelling import likeness

_VERDICTS = ({"pass", "fail"}, {"passed", "failed"}, {"c", "i"}, {"correct", "incorrect"}, {"合格", "不合格"})
_JUDGE_FAILED = r"(.+_)?(judge|grader|grading|scorer|parse|parsing|eval)_(fail(ed|ure)?|err(or|ored)?|invalid|timeout)"
_SETTINGS = r"(.+_)?(index|idx|no|number|temperature|top_[kp]|max_.+|threshold|created(_at)?|version|level|difficulty)"
_REPEATS = r"epoch|trial|attempt|sample(_(idx|index))?|generation"
_ASPECTS = r"answer|context|prompt|completion|input|output|total|rouge.*|inst|response|retrieval|.*_level"


def _holds_verdicts(file: InputFile, column: str) -> bool:
    return set(map(likeness, file.labels(column)[:3])) in _VERDICTS


def _holds_prose(file: InputFile, column: str) -> bool:
    texts = file.values(column)[:100]
    is_wordy = 2 * sum(" " in text or len(text) > 12 for text in texts) > len(texts)
    return is_wordy and 2 * file.distinct(column) > min(len(file.table), 40) and file.dates(column) is None


def _marks(file: InputFile) -> list[str]:
    """The columns that may be marks, with those of quality first."""
    barred = {*file.matching(_SETTINGS), *file.matching(_REPEATS), *file.matching(_JUDGE_FAILED)}
    found = [
        column
        for column in file.free
        if file.hint(column).role in (None, "score") or (file.hint(column).model and known_direction(column))
        if column not in barred and not vocabulary.is_id(column) and file.labels(column)
        if file.numbers(column) is not None or usual_pair(file.labels(column)[:3]) or _holds_verdicts(file, column)
    ]
    return sorted(found, key=lambda column: _direction(file, column) != "higher")


def _direction(file: InputFile, column: str) -> str | None:
    return "higher" if _holds_verdicts(file, column) else known_direction(column)


def _has_truth(file: InputFile, marks: list[str]) -> bool:
    """Whether the file is better read as true values and predictions, although it has columns named as marks."""
    rest = [column for column in file.free if column not in marks and not _holds_prose(file, column)]
    for truth in file.named("truth"):
        labels = file.labels(truth)
        is_open_ended = len(labels) > max(3, 0.7 * len(file.table)) and not file.holds_fractions(truth)
        if _holds_prose(file, truth) or (is_open_ended and any(_holds_prose(file, c) for c in file.columns)):
            return False
        scores = [mark for mark in marks if file.hint(mark).is_output and not _holds_verdicts(file, mark)]
        is_scored = scores and (len(labels) <= 2 or file.numbers(truth) is not None or scores[1:])
        others = [column for column in rest if column != truth and not vocabulary.is_id(column)]
        is_labelled = any(file.holds_labels(column, labels) or file.holds_fractions(column) for column in others)
        return bool(is_scored or is_labelled or set(file.outputs).intersection(rest))
    if set(file.named("prediction", "probability", "logit")).intersection(rest):
        return True
    # A bare score beside a column of two values, or of numbers, may be a classifier's or a regressor's.
    is_bare = all(file.hint(mark).is_output for mark in marks) and not any(_holds_prose(file, c) for c in file.columns)
    unnamed = [column for column in rest if not file.hint(column).role and not vocabulary.is_id(column)]
    is_scaled = any(map(file.holds_fractions, marks))
    return is_bare and is_scaled and any(file.distinct(c) == 2 and not file.is_unique(c) for c in unnamed)


def _keep_marked_rows(file: InputFile, marks: list[str]) -> None:
    for column in file.named("variant", "metric"):
        if values := file.values(column)[1:]:
            reason = f"a case has a row for each {column}: {examples(file.values(column), 24)}"
            file.keep(column, file.values(column)[:1] if column in file.named("variant") else [OPEN], reason)
    for column in file.matching(_JUDGE_FAILED):
        if (pair := usual_pair(values := file.values(column))) and (
            fine := [v for v in values if likeness(v) == pair[0]]
        ):
            file.keep(column, fine, "where the judge failed, the mark says nothing about the model")
    for column in file.find("type"):  # a log of events, of which one kind holds the marks
        kinds = {kind for kind, mark in file.rows(column, marks[0]) if mark}
        if len(kinds) == 1 and file.values(column)[1:]:
            file.keep(column, list(kinds), f"only these rows have {marks[0]}")


def _failure_marks(files: list[InputFile], column: str) -> list[str]:
    """A code such as -1 or -999 among marks that are otherwise from 0. Marks of -1, 0 and 1 are a scale."""
    values = np.concatenate([found for file in files if (found := file.numbers(column)) is not None] or [[]])
    codes, rest = np.unique(values[values < 0]), values[values >= 0]
    is_code = len(codes) == 1 and re.fullmatch(r"-(1|9+|100+)", f"{codes[0]:g}") and 2 * len(rest) > len(values)
    is_scale = is_code and codes[0] == -1 and set(rest) <= {0, 1} and not re.search("judge|correct|acc|pass", column)
    return [f"{codes[0]:g}"] if is_code and not is_scale else []


def _by_model(file: InputFile, marks: list[str]) -> dict[str | None, dict[str, str]]:
    """Each model's column of each score. With a_correct and b_correct, one row holds the marks of several."""
    for shape in (
        r"(?P<model>.+?)[._](?P<score>.+)",
        r"(?P<model>.+)[._](?P<score>.+)",
        r"(?P<score>.+)[._](?P<model>.+)",
    ):
        grid: dict[str | None, dict[str, str]] = {}
        for found in filter(None, (re.fullmatch(shape, mark) for mark in marks)):
            if known_direction(found["score"]) and not (
                known_direction(found["model"]) or re.fullmatch(_ASPECTS, found["model"])
            ):
                grid.setdefault(found["model"], {})[found["score"]] = found[0]
        is_full = sum(map(len, grid.values())) == len(marks) and len({frozenset(own) for own in grid.values()}) == 1
        if (
            len(grid) > 1
            and is_full
            and all(known_direction(column) or "score" not in own for own in grid.values() for column in own.values())
        ):
            return grid
    return {None: {mark: mark for mark in marks}}


def _models(grid: dict[str | None, dict[str, str]], keys: dict[str, str]) -> Iterator[ModelDraft]:
    for name, own in grid.items():
        columns: dict[str, str] = {keys[score]: column for score, column in own.items()}
        entry = Entry("scores", columns) if len(own) > 1 else Entry("score", next(iter(own.values())))
        yield ModelDraft(name).add(entry, *own.values())


def guess_scores(files: list[InputFile]) -> TaskDraft | None:
    first = files[0]
    marks = [mark for mark in _marks(first) if all(mark in _marks(other) for other in files[1:])]
    known = [mark for mark in marks if _direction(first, mark)]
    is_beside_texts = first.named("text") or any(_holds_prose(first, column) for column in first.columns)
    if not (known or is_beside_texts) or not marks:
        return None
    if (
        known != marks
        and not is_beside_texts
        and all(first.hint(mark).is_output or _direction(first, mark) == "lower" for mark in known)
    ):
        return None  # a score or an error beside other numbers, of which one may be the truth
    if any(_has_truth(file, known if file.named("truth") else marks) for file in files) or (
        not known and first.named("truth") and not _holds_prose(first, first.named("truth")[0])
    ):
        return None
    for file in files:
        file.hints |= dict.fromkeys(file.matching(_REPEATS), vocabulary.Hint("repeat"))
        _keep_marked_rows(file, marks)
    grid = {None: {mark: mark for mark in marks}} if files[1:] else _by_model(first, marks)
    own = next(iter(grid.values()))
    is_open = any(OPEN in values for values, _ in first.filters.values())
    best = {
        score: OPEN if is_open else _direction(first, column) or known_direction(score) or OPEN
        for score, column in own.items()
    }
    keys = {score: score.replace("@", "_at_") for score in own}  # after an @, a metric's key has its parameter
    task = TaskDraft(
        "scores", "each row already holds its marks", TrueColumns(first, []), lambda *_: list(_models(grid, keys))
    )
    unknown = [score for score in own if best[score] == OPEN]
    reason = f"is higher or lower better for {examples(unknown)}?" if unknown else "the names say which way is better"
    if len(own) > 1:
        task.settings.append(Entry("scores", {keys[score]: {"best": best[score]} for score in own}, reason))
    else:
        task.settings += [Entry("score", {"name": score, "best": best[score]}, reason) for score in own]
    codes = sorted({code for mark in marks for code in _failure_marks(files, mark)})
    if codes:
        task.data.append(Entry("na_values", codes, "outside the scale of the other marks, so a failure to mark"))
    if codes or (files[1:] and any(file.matching(_JUDGE_FAILED) for file in files)):
        task.data.append(
            Entry("missing", "drop", "leaves out the rows with no mark; a model's `missing: 0` counts them")
        )
    for file in files:
        file.take("score", *marks)
    return task
