"""Finds rows that share a case, though the config takes each for a case of its own."""

import numpy as np

from evalreport.config import limits
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.dependence import refuse_alike_errors
from evalreport.inputs.job import Job
from evalreport.inputs.repeats import RowHashes, cases_of, has_repeats
from evalreport.inputs.rereading import Tables, at_first_repeat, cell_hashes, repeating_keys, tell_rows_apart
from evalreport.inputs.telltales import (
    OF_A_FORECAST,
    OF_ONE_CASE,
    PART,
    QUESTION_ID,
    REPEAT,
    ROW_ID,
    ROW_NUMBER,
    is_named,
)
from evalreport.merging import merged
from evalreport.tables.table import Table
from evalreport.text import is_id_name, is_number
from evalreport.truth import Array, hashes, scrambled

_MOST_COLUMNS = 200
_FEWEST_CASES = 4
_FEWEST_UNNAMED = 20  # values of a column that is no id by its name; fewer may be the levels of a designed study
_DENSE = 0.8  # of the pairs of a case and a value occur in a long table


def _crosses(cases: Array, values: Array, count: int, *, of_cases: bool) -> bool:
    """Whether every value stands beside the same cases, or once beside most of them. `count` is that of the cases.

    Where the name of their column says that they are `of_cases`, two rows for each will do.
    """
    distinct, codes = np.unique(values, return_inverse=True)
    if not 1 < len(distinct) <= min(limits.MODELS, count):
        return False
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, codes, scrambled(cases))
    is_dense = len(cases) > _DENSE * count * len(distinct) or (of_cases and len(cases) >= 2 * count)
    return not np.ptp(sums) or (is_dense and tell_rows_apart(cases, [values]))


def _refusal(tables: Tables, column: str, problem: str) -> EvalReportError:
    """At the first row of the column's second value."""
    seen: dict[str, str] = {}
    for table in tables():
        cells = table.coded(column)
        seen = merged(seen, {value: table.place(cells.first_row(value), column) for value in cells.values})
    first = next(tables()).texts(column)[0].as_py()
    place = next((place for value, place in seen.items() if value != first), quoted(column))
    return EvalReportError(f"{place}: cases have a row for each of {examples(seen)}. {problem}")


def _refuse_long_table(tables: Tables, spare: list[str], key: str, cases: Array) -> None:
    count, others = len(np.unique(cases)), ((column, cell_hashes(tables, column)) for column in spare if column != key)
    of_cases = bool(key) and is_named(f"{OF_ONE_CASE}|{ROW_NUMBER}|{QUESTION_ID}", key)
    crossed = {
        column: own for column, own in others if own is not None and _crosses(cases, own, count, of_cases=of_cases)
    }
    repeats = [values for column, values in crossed.items() if is_named(REPEAT, column)]
    column = next((column for column in crossed if not is_named(REPEAT, column)), None)
    if column is not None and not tell_rows_apart(cases, repeats):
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


def _numbers_anew(job: Job, tables: Tables, top: Table, key: str, keys: Array) -> bool:
    """Each task of a benchmark numbers its own questions, and there is no truth to tell them apart."""
    if job.truth_columns or not is_number(next(tables()).texts(key)[0].as_py() or ""):
        return False
    parts = (
        cell_hashes(tables, column) for column in top.names[:_MOST_COLUMNS] if is_named(PART, column) and column != key
    )
    return any(own is not None and not tell_rows_apart(own, []) and _splits(keys, own) for own in parts)


def _splits(keys: Array, values: Array) -> bool:
    return len(np.unique(keys + scrambled(values))) > len(np.unique(keys))


def _are_copies(key: str, keys: Array, rows: RowHashes) -> bool:
    """A benchmark may well ask a question twice, but not one in twenty. An id has no such excuse."""
    share = len(np.unique(keys)) / len(keys)
    if rows.have_fractions and (is_id_name(key) or is_named("|(sample_)?(idx|index)", key)):
        return not _splits(keys, np.concatenate(rows.unnamed))
    return is_named(OF_ONE_CASE, key) and 0.5 <= share < 0.95 and not _splits(keys, hashes(np.concatenate(rows.errors)))


def refuse_shared_times(job: Job, tables: Tables, top: Table, moments: Array) -> None:
    """`moments` are hashes of a series, a time and its truth, which may repeat for each step ahead."""
    if has_repeats(moments):
        spare = [name for name in job.spare_headers(top) if not is_named(OF_A_FORECAST, name)]
        _refuse_long_table(tables, spare, "", moments)


def refuse_shared_cases(job: Job, tables: Tables, top: Table, rows: RowHashes, case_count: int | None) -> None:
    """`top` is the file's head. `case_count` is given if the truth has shown that the cases repeat."""
    spare, truths = job.spare_headers(top), np.concatenate(rows.truths)
    if case_count is not None:
        _refuse_long_table(tables, spare, "", cases := cases_of(truths, case_count))
        if case_count * np.unique(cases, return_counts=True)[1].min() > 0.9 * len(cases):
            return  # else many cases share a truth, and a column of ids would tell them apart
    repeating = repeating_keys(tables, top, spare, len(truths))
    shared = {key: keys for key, keys in repeating if not _numbers_anew(job, tables, top, key, keys)}
    for key, keys in shared.items():
        is_telling = (
            is_id_name(key) or is_named(f"{OF_ONE_CASE}|{ROW_ID}", key) or (rows.are_measured and rows.have_fractions)
        )
        names_cases = not (job.truth_columns and _splits(keys, truths))
        if names_cases and len(np.unique(keys)) >= (_FEWEST_CASES if is_telling else _FEWEST_UNNAMED):
            _refuse_long_table(tables, spare, key, keys)
            is_an_id = is_named(ROW_ID if job.truth_columns else f"{ROW_ID}|{QUESTION_ID}", key)
            # A slice may tell the repeats apart. So may folds that number their own rows, and have labels in one order.
            is_numbered_anew = job.config.data.fold and not (rows.are_measured or is_named(ROW_NUMBER, key))
            if (is_an_id or _are_copies(key, keys, rows)) and not (job.config.slicings or is_numbered_anew):
                problem = "this row's id is an earlier one's. Remove any copies, or name its column as `data.group`."
                raise at_first_repeat(tables, key, keys, problem)
    refuse_alike_errors(job, tables, top, shared, rows)
