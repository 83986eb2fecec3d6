"""Rows of text cells, from a spreadsheet or an untidy text file, to a table."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from evalreport.errors import EvalReportError
from evalreport.tables.places import Places
from evalreport.tables.table import Table
from evalreport.text import folded, is_number

HEADER_ROWS = 100  # the header is looked for among this many
TAIL_ROWS = 6
Wanted = Callable[[str], bool]  # whether the config names this folded header


def filled(row: Sequence[str]) -> int:
    """The width of a row without its trailing empty cells."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def header_merit(row: Sequence[str], below: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, ...]:
    """The header names the most configured columns. Failing that, it is text as wide as the rows below it."""
    names = {folded(cell) for cell in row} - {""}
    below = [other for other in below if filled(other)]
    fits = all(filled(other) <= len(row) and filled(row) <= len(other) for other in below)
    over_index = bool(names and below) and not row[0].strip() and all(other[0].strip() for other in below)
    wide = len(names) + over_index > 1 and len(names) + 1 >= max(map(filled, below), default=0)
    named = sum(map(wanted, names))
    return named, bool(names) and fits, wide, not named and (over_index or not all(map(is_number, names)))


class NoRows(EvalReportError):
    """A fault in a file on its own, but not in one part among others."""


def no_rows(name: str) -> NoRows:
    return NoRows(f"{name} has no rows of data. It needs a header and at least one row below it.")


def from_rows(name: str, header: list[str], rows: Iterable[tuple[int, list[str]]], unit: str) -> Table:
    """`rows` gives each row below the header with its line. Empty ones are passed over."""
    width, least = len(header), filled(header)
    lines: list[int] = []
    kept: list[list[str]] = []
    for line, row in rows:
        # In a table of one column, an empty cell is not an empty row.
        if not (used := filled(row)) and not (width == 1 and row == [""]):
            continue
        if used > width or len(row) < least:
            count = max(used, min(len(row), least))
            raise EvalReportError(
                f"{name}, {unit} {line}: this row has {count} field{'s' * (count != 1)}, but the header has {least}. "
                "Mend or remove the ragged row; a value that holds the separator needs quotes."
            )
        if used > least and kept and filled(kept[0]) <= least and unit == "line":
            raise EvalReportError(
                f"{name}, line {line}: this ragged row has {used} fields, but the header has {least}."
            )
        lines.append(line)
        kept.append(row if len(row) >= width else row + [""] * (width - len(row)))
    if not kept:
        raise no_rows(name)
    return Table(
        name,
        [cell.strip() for cell in header],
        lambda positions, numeric: [pa.array([row[index] for row in kept], pa.string()) for index in positions],
        len(kept),
        Places(np.array(lines), unit),
        edges=(kept[0], kept[min(1, len(kept) - 1)], *kept[-TAIL_ROWS:]),
    )
