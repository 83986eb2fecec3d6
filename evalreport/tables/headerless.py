"""Tells a header from a first row of data."""

from evalreport.tables.numbers import EMPTY
from evalreport.text import folded, is_number


def _is_value(cell: str) -> bool:
    return is_number(cell.replace(",", ".")) or folded(cell) in ("true", "false")


def looks_like_data(header: list[str], columns: list[list[str]]) -> bool:
    """Whether some name is like the cells below it, and none is plainly unlike them."""
    below = [{cell.strip() for cell in cells}.difference(EMPTY) for cells in columns]
    over_values = [bool(cells) and all(map(_is_value, cells)) for cells in below]
    if not header[0] and over_values[0] and "" not in columns[0]:  # an unnamed index
        return False
    if any(over and name not in EMPTY and not _is_value(name) for name, over in zip(header, over_values, strict=True)):
        return False
    # pandas numbers its columns from 0, and classes are often numbers too.
    numbered = [(name, cells) for name, cells in zip(header, below, strict=True) if _is_value(name)]
    counts_up = [name for name, _ in numbered] == list(map(str, range(len(numbered))))
    if numbered and counts_up and all(any("." in cell for cell in cells) for _, cells in numbered):
        return False
    return bool(numbered) or any(name in cells for name, cells in zip(header, below, strict=True))
