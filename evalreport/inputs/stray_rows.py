"""Refuses rows that are not data but would pass for it: totals, units, and a second header."""

import re

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.table import Table
from evalreport.text import folded, is_number

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|合計|総計|小計|総合計|計)\s*:?")
_MEAN = re.compile(r"(average|avg|mean|平均値?)\s*:?")
_UNIT = re.compile(r"[(\[【].*[)\]】]|-")
_FEWEST_TO_SUM = 5


def refuse_stray_rows(table: Table, labels: list[str], numbers: list[str]) -> None:
    """`labels` and `numbers` are the table's columns that the config reads in those ways."""
    if table.edges and len(table) > 1:
        _refuse_named_total(table, labels)
        _refuse_bare_total(table, [column for column in numbers if table.positions(column)])
        _refuse_units(table, [column for column in labels if table.positions(column)])
        _refuse_repeated_header(table, [column for column in labels if table.positions(column)], numbers)


def _occurs_once(table: Table, position: int, value: str) -> bool:
    [cells] = table.read([position], False)
    return bool(pc.sum(pc.equal(pc.utf8_trim_whitespace(cells), value.strip())).as_py() == 1)


def _totals_error(table: Table, evidence: str) -> EvalReportError:
    return table.error(len(table) - 1, None, f"this looks like a totals row ({evidence}), not data. Remove it.")


def _refuse_named_total(table: Table, labels: list[str]) -> None:
    label_positions = {position for column in labels for position in table.positions(column)}
    position, cell = next((pair for pair in enumerate(table.edges[-1]) if pair[1].strip()), (0, ""))
    named = _TOTAL.fullmatch(folded(cell)) or (_MEAN.fullmatch(folded(cell)) and position not in label_positions)
    if named and _occurs_once(table, position, cell):
        raise _totals_error(table, f"it says {quoted(cell.strip())}")


def _refuse_bare_total(table: Table, columns: list[str]) -> None:
    if len(table) <= _FEWEST_TO_SUM or not columns:
        return
    for column in columns:
        values = table.numbers(column)
        rest = values[:-1]
        if not np.isclose(values[-1], np.nansum(rest), rtol=1e-4, atol=0) or np.count_nonzero(rest) < _FEWEST_TO_SUM:
            return
        if abs(values[-1]) <= np.nanmax(np.abs(rest)) and len(columns) < 2:
            return
    raise _totals_error(table, "its numbers are the sums of those above")


def _refuse_units(table: Table, labels: list[str]) -> None:
    first, second, last = ([cell.strip() for cell in row] for row in table.edges)
    positions = [table.positions(column)[0] for column in labels]
    bracketed = all(_UNIT.fullmatch(cell) for cell in first if cell)
    text_over_numbers = any(
        top and not is_number(top.replace(",", ".")) and is_number(below) and is_number(bottom)
        for top, below, bottom in zip(first, second, last, strict=False)
    ) and not any(map(is_number, first))
    alone = (first[position] and _occurs_once(table, position, first[position]) for position in positions)
    if positions and (bracketed or (text_over_numbers and len(table) > 10)) and all(alone):
        shown = quoted(first[positions[0]])
        raise table.error(0, None, f"this looks like a row of units or a second header ({shown}), not data. Remove it.")


def _refuse_repeated_header(table: Table, labels: list[str], numbers: list[str]) -> None:
    if numbers or len(set(labels)) < 2:  # a header in a column of numbers is refused there
        return
    positions = [table.positions(column)[0] for column in labels]
    same = [pc.equal(cells, table.names[at]) for at, cells in zip(positions, table.read(positions, False), strict=True)]
    repeated = np.logical_and.reduce([found.to_numpy(zero_copy_only=False) for found in same])
    if repeated.any():
        raise table.error(int(repeated.argmax()), None, "the header is repeated here. Remove this row.")
