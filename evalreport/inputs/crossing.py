"""Finds a long table that the config reads as a plain one: each case has a row for every value of some spare column."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from evalreport.config import limits
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.job import Job
from evalreport.inputs.telltales import PART, REPEAT, is_named
from evalreport.tables.cells import hashed
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import Table
from evalreport.text import folded, is_id_name, is_number
from evalreport.truth import Array, scrambled

_MOST_COLUMNS = 200
_MOST_TO_TRY_ALL = 200_000  # rows; in more, only a column that is named as an id may name the cases
_FEWEST_CASES = 4
_FEWEST_UNNAMED = 20  # values of a column that is no id by its name; fewer may be the levels of a designed study
Tables = Callable[[], Iterator[Table]]  # the test rows, batch by batch


def _hashes(tables: Tables, column: str) -> Array | None:
    with suppress(EvalReportError):  # an unused column never stops a run by its type
        return np.concatenate([hashed(table.texts(column).fill_null("")) for table in tables()])
    return None


def _crosses(cases: Array, values: Array, most_values: int) -> bool:
    """Whether every value stands beside the same cases."""
    distinct, codes = np.unique(values, return_inverse=True)
    if not 1 < len(distinct) <= most_values or np.ptp(np.bincount(codes)):
        return False
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, codes, scrambled(cases))
    return not np.ptp(sums)


def _tell_rows_apart(cases: Array, columns: list[Array]) -> bool:
    for place, values in enumerate(columns):
        cases = cases + scrambled(values + np.uint64(place))
    return len(np.unique(cases)) == len(cases)


def _is_measured(top: Table, column: str) -> bool:
    """Fractions name no case, and each column that is tried costs a pass over the file."""
    with suppress(EvalReportError):
        return bool((top.numbers(column) % 1 > 0).any())
    return False


def _keyed_cases(tables: Tables, top: Table, spare: list[str], truths: Array) -> Iterator[tuple[str, Array]]:
    """Each column whose values all repeat equally often with the same truth, and the rows' cases by it."""
    ids = list(filter(is_id_name, spare))[:LEADING_COLUMNS]
    leading = (column for column in spare[:LEADING_COLUMNS] if not _is_measured(top, column))
    for column in dict.fromkeys([*ids, *leading] if len(truths) <= _MOST_TO_TRY_ALL else ids):
        if (keys := _hashes(tables, column)) is not None and np.count_nonzero(keys == keys[0]) > 1:
            counts = np.unique(keys + truths, return_counts=True)[1]
            fewest = _FEWEST_CASES if column in ids else _FEWEST_UNNAMED
            if fewest <= len(counts) == len(np.unique(keys)) and not np.ptp(counts):
                yield column, keys + truths


def _refusal(tables: Tables, column: str, problem: str) -> EvalReportError:
    """At the first row of the column's second value."""
    seen: dict[str, str] = {}
    for table in tables():
        cells = table.coded(column)
        seen = {value: table.place(cells.first_row(value), column) for value in cells.values} | seen
    first = next(tables()).texts(column)[0].as_py()
    place = next((place for value, place in seen.items() if value != first), quoted(column))
    return EvalReportError(f"{place}: every case has a row for each of {examples(seen)}. {problem}")


def refuse_crossed_rows(job: Job, tables: Tables, top: Table, truths: Array, repeated: Array | None) -> None:
    """`top` is the file's head, `truths` are hashes. `repeated` gives each row's case, if the truth has shown it."""
    spare = [name for name in dict.fromkeys(top.names[:_MOST_COLUMNS]) if name and not job.wants(folded(name))]
    keyed = _keyed_cases(tables, top, spare, truths) if repeated is None else [("", repeated)]
    for key, cases in keyed:
        others = [(column, _hashes(tables, column)) for column in spare if column != key]
        most = min(limits.MODELS, len(np.unique(cases)))
        crossed = {column: own for column, own in others if own is not None and _crosses(cases, own, most)}
        if key and not job.truth_columns and is_number(next(tables()).texts(key)[0].as_py() or ""):
            # Each task of a benchmark numbers its own questions, and there is no truth to tell them apart.
            crossed = {} if any(is_named(PART, column) for column in crossed) else crossed
        repeats = [values for column, values in crossed.items() if is_named(REPEAT, column)]
        column = next((column for column in crossed if not is_named(REPEAT, column)), None)
        if column is not None and not _tell_rows_apart(cases, repeats):
            raise _refusal(
                tables,
                column,
                f"If these are models or metrics, give each its rows by `where: {{{column}: …}}`, and name the cases "
                f"by `data.id`. If they are one model's repeats, name the cases by `data.group`, or {quoted(column)} "
                "under `slices`.",
            )
        if crossed and key:
            problem = f"Repeats are not independent, so write `group: {key}` under `data`."
            raise _refusal(
                tables, next(iter(crossed)), f"{problem} If these are other cases, name both columns as `data.id`."
            )
