"""Guesses the columns that name a case: an id, or a time and a series."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.entries import TrueColumns
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.spare_columns import is_row_index
from evalreport.inputs.telltales import PART
from evalreport.tables.spelling import spelling

RESAMPLING = ("repeat", "resampling", "fold")
_NUMBERED_TIME = r"timestamp|time(_(idx|index|step))?|year|yyyymm|year_?month|month|week|day|period|年月?|年度"
_FEWEST_ROWS = 20  # in fewer, values may all differ or rise by chance
_MOST_KEY_COLUMNS = 30  # among which a key is looked for


class Timeline(NamedTuple):
    time: str
    series: list[str]
    origin: list[str]  # one column, or none


def dividers(file: InputFile) -> list[str]:
    """The columns that are named for models or seeds, and hold several. A seed for each row is a setting."""
    most = max(len(file.table), _FEWEST_ROWS)
    return [
        column for column in file.named("model", "seed") if 1 < file.distinct(column) < most and column in file.free
    ]


def _key_columns(file: InputFile) -> list[str]:
    """Those that may be part of a key, the likeliest first."""
    barred = {*file.named("model", "seed", "truth", *RESAMPLING), *file.outputs}
    free = [column for column in file.free if column not in barred]
    ids = sorted(filter(vocabulary.is_id, free), key=lambda column: file.hint(column).role not in ("row", "id"))
    others = [column for column in free[:_MOST_KEY_COLUMNS] if column not in ids and not file.holds_fractions(column)]
    others.sort(key=lambda column: (file.hint(column).role != "case", file.numbers(column) is not None))
    return list(filter(file.values, [*ids, *file.parts, *others]))


def _fewest(columns: list[str], are_enough: Callable[[list[str]], bool]) -> list[str]:
    """The first of the columns that are enough, less those that turn out not to be needed. Empty if all are not."""
    kept = next((columns[:count] for count in range(len(columns) + 1) if are_enough(columns[:count])), [])
    for column in kept[::-1]:
        if are_enough(rest := [other for other in kept if other != column]):
            kept = rest
    return kept


def _rises_throughout(file: InputFile, column: str) -> bool:
    values = file.numbers(column)
    return values is not None and len(values) >= _FEWEST_ROWS and bool((np.diff(values) > 0).all())


def find_timeline(truth: TrueColumns, files: list[InputFile]) -> Timeline | None:
    """If each true value is that of one series at one time."""
    main, is_named = truth.file, any(file.named("series", "origin") for file in files)
    numbered = main.find("ds", "timestamp") if is_named else main.find("ds")
    numbered += [column for column in main.matching(_NUMBERED_TIME) if _rises_throughout(main, column)]
    if not (times := [column for column in main.free if column in numbered or main.dates(column) is not None]):
        return None
    time = max(times, key=lambda column: (main.hint(column).role != "origin", main.distinct(column)))
    series, barred = main.named("series")[:1], {*times, *main.parts, *main.named("step")}
    repeating = [c for c in _key_columns(main) if c not in barred and 2 * main.distinct(c) <= len(main.table)]
    series += _fewest(repeating, lambda columns: main.settles([time, *series, *columns], *truth.columns))
    is_dense = main.distinct(time) > 1 and main.crossing(series, time) > 0.5  # unlike sales of houses on the same days
    if not (main.settles([time, *series], *truth.columns) and (is_named or is_dense)):
        return None
    origins = [*(column for column in main.named("origin") if column != time), *main.narrowing([*series, time], times)]
    for column in main.matching(r"(sample|draw|path|member)(_id)?"):
        if main.crossing([*series, time, *origins], column) > 0.8:
            raise EvalReportError(
                f"{main.name}: {quoted(column)} seems to number the draws of each forecast. "
                "Save one row for each forecast, with a column for each quantile."
            )
    return Timeline(time, series, origins[:1])


def _shared_values(main: InputFile, other: InputFile, column: str) -> int:
    ours, theirs = (set(map(spelling, file.values(column))) for file in (main, other))
    return len(ours & theirs)


def _has(file: InputFile, column: str) -> bool:
    """An index counts only where it holds dates, and not the file's own numbering."""
    return column in file.columns if is_row_index(column) else file.has(column)


def _joins(main: InputFile, other: InputFile, column: str) -> bool:
    """Unless it is an id or a date, a column must have mostly the same values, which models' answers do not."""
    if column in main.columns and is_row_index(column):
        return _has(other, column) and _shared_values(main, other, column) > 0
    if not other.has(column) or vocabulary.is_id(column) or main.dates(column) is not None:
        return other.has(column)
    return 2 * _shared_values(main, other, column) >= min(len(main.values(column)), len(other.values(column)))


def _repeats_as_a_case(main: InputFile, column: str) -> bool:
    role, counts = main.hint(column).role, np.bincount(main.combinations(column))
    if role == "subject":  # a patient's several scans are several cases
        return any(main.crossing([column], other) for other in main.named(*RESAMPLING))
    is_even = counts.min() == counts.max() and (role == "case" or vocabulary.is_id(column))
    return 1 < len(counts) < len(main.table) and (role == "id" or is_even)


def own_numbering(file: InputFile) -> list[str]:
    """Columns within whose values the ids start anew. Beside marks alone, a `task` has questions of its own."""
    is_bare = not (file.taken_as("truth") or file.named("case"))
    return [*file.find("doc_hash"), *(file.matching(PART) if is_bare else [])]


def _keys(main: InputFile, others: list[InputFile], timeline: Timeline | None) -> Iterator[list[str]]:
    """The likeliest first."""
    if timeline and all(_has(other, timeline.time) for other in others):
        key = [*timeline.series, timeline.time, *timeline.origin]
        key += main.narrowing(key, main.named("step"))
        yield [column for column in key if all(other.has(column) for other in others)]
    named = dividers(main)
    indexes = [name for name in main.table.names if name and is_row_index(name)]
    shared = [column for column in _key_columns(main) + indexes if all(_joins(main, one, column) for one in others)]
    yield from ([column] for column in main.named("row") if column in shared)
    crossed = [column for column in shared if any(main.crossing([column], divider) > 0.8 for divider in named)]
    key = _fewest(crossed, lambda columns: main.is_unique(*columns, *named, *main.named(*RESAMPLING)))
    yield key if any(main.crossing(key, divider) > 0.8 for divider in named) else []
    # Each split may number its rows anew, as each task of a benchmark does its documents.
    numbering = (*main.parts, *own_numbering(main))
    ids, within = list(filter(vocabulary.is_id, shared)), [column for column in shared if column in numbering]
    # An id that each file makes up for its own rows joins nothing.
    for column in [c for c in ids if all(_shared_values(main, one, c) for one in others)] or ids:
        yield _fewest([column, *within], lambda columns: bool(columns) and main.is_unique(*columns))
    yield from ([column] for column in shared if _repeats_as_a_case(main, column))
    yield _fewest(shared if others else [], lambda columns: bool(columns) and main.is_unique(*columns))


def find_key(truth: TrueColumns, files: list[InputFile], timeline: Timeline | None) -> list[str]:
    """The columns that name a case, in every file that can have them."""
    others = [other for other in files if other is not truth.file and not other.is_array]
    others = [other for other in others if not other.name.lower().endswith(".npz") or other.named("id")]
    own = {one for one in truth.file.columns for file in files if file.has(one) and file.is_array and is_row_index(one)}
    keys = (key for key in _keys(truth.file, others, timeline) if key and own.isdisjoint(key))
    return next((key for key in keys if truth.file.settles(key, *truth.columns)), [])


def refuse_copies(file: InputFile, key: list[str]) -> None:
    """Rows that repeat an id, and differ in nothing, would count twice."""
    ids = [
        column for column in file.columns if vocabulary.is_id(column) and file.hint(column).role in (None, "id", "row")
    ]
    if not (key := key if key and file.has(*key) else ids[:1]) or file.distinct(*key) in (1, len(file.table)):
        return
    cases = file.combinations(*key)
    copies = np.setdiff1d(np.arange(len(cases)), np.unique(cases, return_index=True)[1])
    # The rows that pad a batch may be predicted a little differently.
    is_padded = 2 * len(copies) < len(cases) and np.array_equal(cases[: len(copies)], cases[-len(copies) :])
    if file.settles(key, *(column for column in file.columns if not (is_padded and file.holds_fractions(column)))):
        raise file.table.error(
            int(copies[0]),
            ", ".join(key),
            f"this row repeats an earlier one ({len(copies):,} in all), as when a file is appended to itself or a last "
            "batch is padded. Remove the repeated rows.",
        )
