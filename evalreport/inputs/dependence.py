"""Finds rows whose errors are alike, though the config takes them to be independent."""

from collections.abc import Iterator
from contextlib import suppress
from math import isqrt

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.job import Job
from evalreport.inputs.repeats import RowHashes, has_repeats
from evalreport.inputs.rereading import Tables, at_first_repeat, cell_hashes, tell_rows_apart
from evalreport.inputs.telltales import (
    CASE,
    CLUSTER,
    OCCASION,
    OF_A_FORECAST,
    ROW_ID,
    SUBJECT_WITHIN,
    is_named,
    those_named,
)
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import UNNAMED_INDEX, Table
from evalreport.tables.times import read_times
from evalreport.truth import Array

_FEWEST_UNITS, _FEWEST_IN_A_PANEL, _FEWEST_DATES = 4, 10, 20
_ALIKE = "have errors alike, so the intervals would be too narrow"


def _cluster(keys: Array, errors: Array) -> bool:
    """Whether the design effect of these groups is above 1.5 beyond doubt, so that intervals would be too narrow."""
    distinct, codes = np.unique(keys, return_inverse=True)
    deviations = errors - errors.mean(dtype=float)
    between = (np.bincount(codes, deviations) ** 2).sum()
    least = (1.5 + 4 * (2 / len(distinct)) ** 0.5) * (deviations @ deviations)
    return len(distinct) >= _FEWEST_UNITS and bool(between > least)


def _says_throughout(top: Table, column: str, pattern: str) -> bool:
    with suppress(EvalReportError):
        return bool(pc.all(pc.match_substring_regex(top.texts(column), pattern)).as_py())
    return False


def _is_followed(job: Job, tables: Tables, spare: list[str], key: str, keys: Array) -> bool:
    """As in a panel, where each firm or animal has one row at each time."""
    is_a_time = is_named(f"{OCCASION}|hour|{OF_A_FORECAST}", key)
    if is_a_time or not job.truth_columns or len(np.unique(keys)) < _FEWEST_IN_A_PANEL:
        return False
    times = (cell_hashes(tables, column) for column in those_named(OCCASION, spare))
    return any(own is not None and has_repeats(own) and tell_rows_apart(keys, [own]) for own in times)


def _is_in_order_of_date(top: Table, column: str) -> bool:
    with suppress(EvalReportError):
        times, are_dates = read_times(top, column)
        return bool(are_dates and len(np.unique(times)) >= _FEWEST_DATES and np.mean(np.diff(times) >= 0) > 0.9)
    return False


def _units(
    job: Job, tables: Tables, top: Table, shared: dict[str, Array], rows: RowHashes
) -> Iterator[tuple[str, Array, str]]:
    """Each way in which rows may belong together: its column, each row's unit, and what to say of it."""
    spare, count = job.spare_headers(top), sum(map(len, rows.errors))
    for key, keys in shared.items():
        is_topic = is_named("subject", key) and not _says_throughout(top, key, r"\d")
        is_named_so = is_named(f"{CASE}|{CLUSTER}|{ROW_ID}", key) and not is_topic
        if is_named_so or _is_followed(job, tables, spare, key, keys):
            yield key, keys, f"rows that share this {_ALIKE}. Write `group: {key}` under `data`."
    for column in spare[:LEADING_COLUMNS]:
        is_within = _says_throughout(top, column, SUBJECT_WITHIN)
        if is_within and (own := cell_hashes(tables, column, SUBJECT_WITHIN)) is not None:
            yield column, own, f"this names a subject, whose rows {_ALIKE}. Add a column of subjects as `data.group`."
        if rows.are_measured and _is_in_order_of_date(top, column):
            way_out = f"Write `time: {quoted(column or UNNAMED_INDEX)}` under `data`, and any `series`."
            yield column, np.arange(count) // isqrt(count), f"rows near in time {_ALIKE}. {way_out}"


def refuse_alike_errors(job: Job, tables: Tables, top: Table, shared: dict[str, Array], rows: RowHashes) -> None:
    """`shared` has the hashes of each spare column whose values repeat."""
    for column, units, problem in _units(job, tables, top, shared, rows):
        if _cluster(units, np.concatenate(rows.errors)):
            raise at_first_repeat(tables, column, units, problem)
