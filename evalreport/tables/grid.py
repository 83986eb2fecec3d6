"""Rows of text cells, from a spreadsheet or a text file."""

from collections.abc import Callable, Iterable, Sequence

from evalreport.errors import EvalReportError
from evalreport.text import folded, is_number

HEADER_ROWS = 100  # the header is looked for among this many
END_ROWS = 100  # so many at each end of a file show what its columns usually hold
Row = tuple[int, list[str]]  # with its line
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


def data_rows(name: str, header: list[str], rows: Iterable[Row], unit: str) -> list[Row]:
    """The rows below the header, each as wide as it is. Empty ones are passed over."""
    width, least = len(header), filled(header)
    kept: list[Row] = []
    for line, row in rows:
        # In a table of one column, an empty cell is not an empty row.
        if not (used := filled(row)) and not (width == 1 and row == [""]):
            continue
        is_spilt = used > least and unit == "line" and kept and filled(kept[0][1]) <= least
        if used > width or len(row) < least or is_spilt:
            count = max(used, min(len(row), least))
            raise EvalReportError(
                f"{name}, {unit} {line}: this row has {count} field{'s' * (count != 1)}, but the header has {least}. "
                "Mend or remove the ragged row; a value that holds the separator needs quotes."
            )
        kept.append((line, row[:width] + [""] * (width - len(row))))
    return kept


def ends(rows: list[Row]) -> list[Row]:
    return rows if len(rows) <= 2 * END_ROWS else rows[:END_ROWS] + rows[-END_ROWS:]
