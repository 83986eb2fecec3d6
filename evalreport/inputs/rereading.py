"""Reads spare columns of the test rows once more, for the checks that must see a column whole."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError
from evalreport.inputs.repeats import has_repeats
from evalreport.inputs.spare_columns import is_measured
from evalreport.inputs.telltales import (
    CASE,
    CLUSTER,
    OF_ONE_CASE,
    ROW_ID,
    is_named,
)
from evalreport.tables.cells import hashed
from evalreport.tables.stray_rows import LEADING_COLUMNS
from evalreport.tables.table import Table
from evalreport.text import is_id_name
from evalreport.truth import Array, scrambled

_MOST_TO_TRY_ALL = 200_000  # rows; in more, only a column that is named as an id may name the cases
Tables = Callable[[], Iterator[Table]]  # the test rows, batch by batch


def cell_hashes(tables: Tables, column: str, part: str | None = None) -> Array | None:
    """Of the cells, or of the first match of a pattern in each."""
    with suppress(EvalReportError):  # an unused column never stops a run by its type
        texts = (table.texts(column).fill_null("") for table in tables())
        return np.concatenate([hashed(pc.replace_substring_regex(own, part, r"\1") if part else own) for own in texts])
    return None


def tell_rows_apart(cases: Array, columns: list[Array]) -> bool:
    for place, values in enumerate(columns):
        cases = cases + scrambled(values + np.uint64(place))
    return not has_repeats(cases)


def repeating_keys(tables: Tables, top: Table, spare: list[str], rows: int) -> Iterator[tuple[str, Array]]:
    """Each column that may name cases and repeats, with its hashes."""
    usual = f"{OF_ONE_CASE}|{ROW_ID}|{CASE}|{CLUSTER}"
    named = [name for name in spare if is_id_name(name) or is_named(usual, name)][:LEADING_COLUMNS]
    leading = (column for column in spare[:LEADING_COLUMNS] if not is_measured(top, column))
    for column in dict.fromkeys([*named, *leading] if rows <= _MOST_TO_TRY_ALL else named):
        if (keys := cell_hashes(tables, column)) is not None and has_repeats(keys):
            yield column, keys


def error_at(tables: Tables, row: int, column: str | None, problem: str) -> EvalReportError:
    for table in tables():
        if row < len(table):
            break
        row -= len(table)
    return table.error(row, column, problem)


def at_first_repeat(tables: Tables, column: str, keys: Array, problem: str) -> EvalReportError:
    row = int(np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])[0])
    return error_at(tables, row, column, f"{problem} If the rows are independent, list it under `report.columns`.")
