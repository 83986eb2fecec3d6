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


def _crosses(cases: Array, values: Array) -> bool:
    """Whether every value stands beside the same cases."""
    distinct, codes = np.unique(values, return_inverse=True)
    if not 1 < len(distinct) <= min(limits.MODELS, len(np.unique(cases))) or np.ptp(np.bincount(codes)):
        return False
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, codes, scrambled(cases))
    return not np.ptp(sums)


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
            counts, fewest = (
                np.unique(keys + truths, return_counts=True)[1],
                _FEWEST_CASES if column in ids else _FEWEST_UNNAMED,
            )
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
    head = next(tables())
    spare = [name for name in dict.fromkeys(head.names[:_MOST_COLUMNS]) if name and not job.wants(folded(name))]
    keyed = _keyed_cases(tables, top, spare, truths) if repeated is None else [("", repeated)]
    for key, cases in keyed:
        others = [(column, _hashes(tables, column)) for column in spare if column != key]
        crossed = [column for column, values in others if values is not None and _crosses(cases, values)]
        if key and not job.truth_columns and is_number(head.texts(key)[0].as_py() or ""):
            # Each task of a benchmark numbers its own questions, and there is no truth to tell them apart.
            crossed = [] if any(is_named(PART, column) for column in crossed) else crossed
        repeats = [own for column, own in others if column in crossed and is_named(REPEAT, column) and own is not None]
        are_all_repeats = len(
            np.unique(sum((scrambled(own + np.uint64(at)) for at, own in enumerate(repeats)), cases))
        ) == len(cases)
        for column in (column for column in crossed if not (are_all_repeats or is_named(REPEAT, column))):
            raise _refusal(
                tables,
                column,
                f"If these are models or metrics, give each its rows by `where: {{{column}: …}}`, and name the cases "
                f"by `data.id`. If they are one model's repeats, name the cases by `data.group`, or {quoted(column)} "
                "under `slices`.",
            )
        if crossed and key:
            problem = f"Repeats are not independent, so write `group: {key}` under `data`."
            raise _refusal(tables, crossed[0], f"{problem} If these are other cases, name both columns as `data.id`.")
