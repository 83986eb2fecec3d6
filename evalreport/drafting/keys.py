"""Guesses the columns that name a case: an id, or a time and a series."""

from typing import NamedTuple

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.entries import TrueColumns
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.spare_columns import is_row_index

RESAMPLING = ("repeat", "resampling", "fold")
_MOST_KEY_COLUMNS = 30  # among which a key is looked for


class Timeline(NamedTuple):
    time: str
    series: list[str]
    origin: list[str]  # one column, or none

    @property
    def columns(self) -> list[str]:
        return [*self.series, self.time, *self.origin]


def dividers(file: InputFile) -> list[str]:
    """The columns that are named for models or seeds, and hold several."""
    return [column for column in file.named("model", "seed") if file.values(column)[1:] and column not in file.roles]


def parts(file: InputFile) -> list[str]:
    """The columns that divide the rows into splits or test sets, each of which may number its rows anew."""
    return [column for column, role in file.roles.items() if role in ("split", "test set")]


def _key_columns(file: InputFile) -> list[str]:
    """Those that may be part of a key, the likeliest first."""
    barred = {*file.named("model", "seed", "truth", *RESAMPLING), *file.outputs}
    columns = [*file.named("series", "id", "row"), *filter(vocabulary.is_id, file.free), *parts(file), *file.free]
    columns = [
        column for column in dict.fromkeys(columns) if column not in barred and column in (*file.free, *parts(file))
    ]
    return [
        c
        for c in columns[:_MOST_KEY_COLUMNS]
        if file.values(c) and (vocabulary.is_id(c) or not file.holds_fractions(c))
    ]


def find_timeline(truth: TrueColumns, files: list[InputFile]) -> Timeline | None:
    """If each true value is that of one series at one time."""
    main = truth.file
    is_known = any(file.named("series", "origin") for file in files)
    times = [c for c in main.free if main.dates(c) is not None or c == "ds" or (is_known and c == "timestamp")]
    if not times:
        return None
    time = max(times, key=lambda column: (main.hint(column).role != "origin", main.distinct(column)))
    series = main.named("series")[:1]
    others = [column for column in _key_columns(main) if column not in (*times, *parts(main), *main.named("step"))]
    for column in sorted(others, key=lambda column: main.numbers(column) is not None):
        is_needed = not main.settles([*series, time], *truth.columns)
        if (
            is_needed
            and main.crossing([*series, time], column) * main.distinct(column) > 1.5
            and (main.distinct(*series, column) <= len(main.table) / 2)
        ):
            series.append(column)
    if not main.settles([*series, time], *truth.columns) or (main.distinct(time) < 2 and not is_known):
        return None
    origins = [column for column in main.named("origin") if column in main.free and column != time]
    found = Timeline(time, series, [*origins, *main.narrowing([*series, time], times)][:1])
    for column in main.matching(r"(sample|draw|path|member)(_id)?"):
        if main.crossing(found.columns, column) > 0.8:
            raise EvalReportError(
                f"{main.name}: {quoted(column)} seems to number draws of each forecast, which cannot be scored as such. "
                "Save one row for each forecast, with a column for each quantile."
            )
    return found


def _joins(main: InputFile, other: InputFile, column: str) -> bool:
    """Unless it is named as an id, a column must have mostly the same values, which a model's answers do not."""
    if not other.has(column) or vocabulary.is_id(column) or main.dates(column) is not None:
        return other.has(column)
    ours, theirs = set(main.values(column)), set(other.values(column))
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def _shortest(file: InputFile, columns: list[str], beside: list[str]) -> list[str]:
    """Few of the columns, that tell all rows apart together with those beside them."""
    key = file.narrowing(beside, columns)
    for column in reversed(key[:-1]):
        if file.is_unique(*beside, *(rest := [other for other in key if other != column])):
            key = rest
    return key if file.is_unique(*key, *beside) else []


def find_key(truth: TrueColumns, files: list[InputFile], timeline: Timeline | None) -> list[str]:
    """The columns that name a case, in every file that can have them."""
    main, named = truth.file, dividers(truth.file)
    others = [other for other in files if other is not main and not other.is_array]
    others = [other for other in others if not other.name.lower().endswith(".npz") or other.named("id")]
    if timeline and (key := [c for c in timeline.columns if all(other.has(c) for other in others)]):
        if timeline.time in key and main.settles(key, *truth.columns):
            steps = [column for column in main.named("step") if all(other.has(column) for other in others)]
            return key + main.narrowing(key, steps)
    indexes = [name for name in main.table.names if name and is_row_index(name)]
    shared = [column for column in (*_key_columns(main), *indexes) if all(_joins(main, o, column) for o in others)]
    ids, resampling = list(filter(vocabulary.is_id, shared)), main.named(*RESAMPLING)

    def repeats_evenly(column: str) -> bool:
        if main.hint(column).role == "subject" and not any(main.crossing([column], other) for other in resampling):
            return False  # a patient's several scans
        return column in main.named("id") or np.ptp(np.bincount(main.combinations(column))) == 0

    crossed = [column for column in shared if any(main.crossing([column], divider) > 0.8 for divider in named)]
    long_key = _shortest(main, crossed, [*named, *resampling]) if named else []
    within_parts = [column for column in parts(main) if column in shared]
    choices = [
        *([column] for column in ids if column in main.named("row")),
        long_key if any(main.crossing(long_key, divider) > 0.8 for divider in named) else [],
        *([column] for column in ids if main.is_unique(column)),
        *([column, *within_parts] for column in ids if main.is_unique(column, *within_parts)),
        *(
            [column]
            for column in ids
            if main.values(column)[1:]
            and repeats_evenly(column)
            and (truth.columns or not others or column in main.named("id"))
        ),
        _shortest(main, shared, []) if others else [],
    ]
    checks = [*truth.columns, *main.find("doc_hash")]
    for key in filter(None, choices):
        if main.settles(key, *truth.columns):
            return key + main.narrowing(key, checks)  # every task of a benchmark numbers its documents from 0
    return []


def refuse_copies(file: InputFile) -> None:
    """Rows that repeat an id, and differ in nothing, would count twice."""
    for column in [column for column in file.columns if vocabulary.is_id(column) and file.values(column)[1:]][:1]:
        ids = file.combinations(column)
        extra = len(ids) - file.distinct(column)
        if not extra or file.hint(column).role in ("subject", "site", "series", "fold") or column in file.roles:
            return
        is_padded = 2 * extra < len(ids) and np.array_equal(ids[:extra], ids[-extra:])
        if file.settles([column], *(c for c in file.columns if not (is_padded and file.holds_fractions(c)))):
            row = int(np.setdiff1d(np.arange(len(ids)), np.unique(ids, return_index=True)[1])[0])
            problem = f"{extra:,} rows repeat earlier ones, from the id {examples(file.rows(column)[row])} on"
            cause = "as when a file is appended to itself or a last batch is padded"
            raise file.table.error(row, column, f"{problem}, {cause}. Remove the repeated rows.")
