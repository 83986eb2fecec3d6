"""The lines under `data` that give the remaining columns a role."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.config import limits
from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, TaskDraft, one_or_list
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.keys import Timeline, own_numbering
from evalreport.drafting.long_tables import RowDividers
from evalreport.inputs.telltales import COUNT_IN_A_TABLE

_MOST_TIMES_LISTED = 500
_MOST_FOLDS = 20


def _taken(file: InputFile, role: str, column: str, reason: str) -> Entry:
    file.take(role.replace("_", " "), column)
    return Entry(role, column, reason)


def id_entries(main: InputFile, key: list[str], found: RowDividers) -> Iterator[Entry]:
    if key and main.is_unique(*key, *found.columns):
        yield Entry("id", one_or_list([*key, *found.repeats]), "it tells each model's rows apart")


def _subjects(main: InputFile, *other_roles: str) -> list[str]:
    """A subject that is no number or code is a topic."""
    ids = [column for column in main.named("subject", *other_roles) if column in main.free and main.values(column)[1:]]
    return [column for column in ids if vocabulary.is_id(column) or re.search(r"\d", main.values(column)[0])]


def forecast_entries(main: InputFile, files: list[InputFile], timeline: Timeline) -> Iterator[Entry]:
    time = timeline.time
    yield _taken(main, "time", time, "errors near in time are not independent")
    if timeline.series:
        main.take("series", *timeline.series)
        yield Entry("series", one_or_list(timeline.series), "each has one true value at a time")
    for origin in timeline.origin:
        yield _taken(main, "origin", origin, "when each forecast was made")
    for column in [column for column in _subjects(main) if not main.is_unique(column)][:1]:
        yield _taken(main, "group", column, "it repeats, and the rows that share it are not independent")
    yield Entry("history", "FILE", "each series' past, for MASE and RMSSE", False)
    # The truth's file often holds the past as well.
    ahead = next((other.values(time) for other in files if other is not main), [])
    if ahead and set(ahead) < set(main.values(time)) and len(ahead) <= _MOST_TIMES_LISTED:
        main.filters[time] = ahead, "the times that were forecast"


def group_entries(task: TaskDraft, key: list[str], found: RowDividers) -> Iterator[Entry]:
    main = task.truth.file
    ids = _subjects(main, "id")
    # The rest of such a key numbers a case's trials or visits.
    same = [*task.truth.columns, *set(own_numbering(main)).intersection([*key, "doc_hash"])]
    ids += [column for column in key if (vocabulary.is_id(column) or not key[1:]) and main.settles([column], *same)]
    for column in ids:
        if main.values(column)[1:] and not main.is_unique(column, *found.models, *found.seed, *main.parts):
            rest = [other for other in (*key, *found.repeats) if other != column and column in key]
            hint = f"; if {rest[0]} numbers retrained models, give them `runs` instead" if len(rest) == 1 else ""
            yield _taken(main, "group", column, f"it repeats, and the rows that share it are not independent{hint}")
            return
    for column in set(main.named("group")).intersection(main.free):
        yield Entry("group", column, "if the rows of one group are not independent", False)
    for column in [column for column in main.free if main.dates(column) is not None][:1]:
        yield Entry("time", column, "if errors near in time are alike", False)


def _is_table_of_counts(main: InputFile, column: str, truth: list[str]) -> bool:
    """Each row is another combination, and the same outputs stand beside different truths."""
    rest = [other for other in main.columns if other != column]
    is_whole = (values := main.numbers(column)) is not None and not main.holds_fractions(column) and np.all(values >= 0)
    outputs = main.distinct(*(other for other in rest if other not in truth))
    return bool(is_whole) and main.is_unique(*rest) and max(outputs, main.distinct(*truth)) <= 0.75 * len(main.table)


def other_entries(task: TaskDraft, key: list[str], found: RowDividers) -> Iterator[Entry]:
    main, rows = task.truth.file, len(task.truth.file.table)

    def free(*roles: str) -> list[str]:
        return [column for column in main.named(*roles) if column in main.free and main.values(column)[1:]][:1]

    for column in free("fold"):
        if "-1" in main.values(column):
            main.filters[column] = [OPEN], "list the folds to evaluate, since -1 may mark training or held-out rows"
        of_folds = {main.hint(output).model for output in main.outputs}
        if of_folds in [{f"{word}{fold}" for fold in main.values(column)} for word in ("", "fold", "fold_")]:
            problem = "there is an output for each fold, and only a row's own is out of fold. Save that in one column."
            if not task.classes or len(task.classes) != len(of_folds):
                raise main.table.error(0, column, problem)
        # A case that changes its fold from one model or run to the next has none of its own.
        if main.distinct(column) <= _MOST_FOLDS and (not found.columns or main.settles(key, column)):
            yield _taken(main, "fold", column, "the folds of a cross-validation")
    for column in free("site"):
        if main.distinct(column) <= min(rows / 2, limits.MODELS) and "test set" not in main.roles.values():
            yield _taken(main, "test_set", column, "each is evaluated on its own; remove this to put them together")
    for column in free("count"):
        if _is_table_of_counts(main, column, task.truth.columns):
            yield _taken(main, "count", column, "a row stands for this many")
        elif main.numbers(column) is not None:
            yield Entry("count", column, "if a row stands for this many", False)
    # Beside nothing but each combination of the truth and the outputs, whole numbers are counts under any name.
    is_bare = len(main.free) == 1 and 4 <= rows <= len(task.classes) ** 2 and not main.named("count", "weight")
    for column in main.free if is_bare and not vocabulary.is_id(main.free[0]) else []:
        if _is_table_of_counts(main, column, task.truth.columns) and not main.holds_flags(column):
            if column in main.matching(COUNT_IN_A_TABLE):
                yield _taken(main, "count", column, "a row stands for this many")
            else:
                yield Entry("count", OPEN, f"write {column} if a row stands for that many; if not, remove this line")
    for column in free("weight", "weight or feature"):
        if main.hint(column).role == "weight":
            yield _taken(main, "weight", column, "by its name")
        elif main.unnamed_numbers(main.free) or main.numbers(column) is None:
            yield Entry("weight", column, "if it holds sampling weights", False)
        else:
            yield Entry("weight", OPEN, f"write {column} if it holds sampling weights; if not, remove this line")
