"""Keeps the rows that hold given values."""

import numpy as np

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.tables.spelling import identity, same_labels
from evalreport.tables.table import Table
from evalreport.text import natural_order


def _matching(listed: list[str], values: list[str]) -> set[str]:
    return {value for text in listed for value in same_labels(text, values)}


def _in_words(where: dict[str, list[str]]) -> str:
    return " and ".join(f"{examples(listed)} in the column {quoted(column)}" for column, listed in where.items())


def keep_rows(table: Table, where: dict[str, list[str]], *, allow_empty: bool = False) -> Table:
    """The rows that have one of the listed values in every listed column. One batch of a stream may have none."""
    met: dict[str, list[str]] = {}
    for column, listed in where.items():
        cells = table.coded(column, checked=False)
        matches = _matching(listed, cells.values)
        # A look-alike counts only if no other batch has the value as it was typed.
        if table.values_in_file and not set(map(identity, matches)) <= set(map(identity, listed)):
            matches &= _matching(listed, table.values_in_file(column, met))
        keeps_empty = "" in listed
        if not (matches or allow_empty or (keeps_empty and (cells.codes < 0).any())):
            condition, among = _in_words({column: listed}), f" among those with {_in_words(met)}" if met else ""
            occurring = examples(sorted(cells.values, key=natural_order), 24) or "only empty cells"
            raise EvalReportError(f"{table.name}: no row has {condition}{among}. It has {occurring}. Mend `where`.")
        is_kept = cells.mapped([value in matches for value in cells.values], keeps_empty, bool)
        table = table.take(np.flatnonzero(is_kept))
        met[column] = listed
    return table
