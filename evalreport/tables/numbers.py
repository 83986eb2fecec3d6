"""Numbers from text, as people and spreadsheets write them. What could be read two ways is refused."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import quoted
from evalreport.tables.cells import BadCell, first_true, to_numpy
from evalreport.truth import Array

EMPTY = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>")
UNCALCULATED = "#UNCALCULATED!"  # stands in a cell whose formula has no saved value
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_SAY_WHICH = 'Say which mark is the decimal one: add `decimal: ","` or `decimal: "."` beside the file\'s `path`.'


def spreadsheet_error(value: str) -> str:
    if value == UNCALCULATED:
        return "the formula was never calculated. Open the workbook in Excel or LibreOffice, recalculate, and save it."
    return f"{quoted(value)} is a spreadsheet error. Mend the formula, or empty the cell."


def _first(text: Any, pattern: str, *, matching: bool = True) -> tuple[int, str] | None:
    found = pc.match_substring_regex(text, pattern)
    row = first_true(found if matching else pc.invert(found))
    return None if row is None else (row, text[row].as_py())


def parse_plain(text: Any, marks_seen: dict[str, str]) -> Array | None:
    """The quick way, for a column in which every cell is a number as programs write them."""
    try:
        values = text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if "." not in marks_seen and (row := first_true(pc.match_substring(text, "."))) is not None:
        marks_seen["."] = text[row].as_py()
    return to_numpy(values)


def parse(text: Any, separator: str | None, decimal: str | None, marks_seen: dict[str, str]) -> Array:
    """`marks_seen` holds a value for each decimal mark met so far in this file, which must keep to one.

    An empty value there rules the other mark out: a stream cannot look ahead to settle it.
    """
    text = pc.if_else(pc.is_in(text, pa.array(EMPTY)), None, text)
    typed = text
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        if raised := _first(typed, "[²³¹⁰-₉]"):
            raise BadCell(raised[0], _advice(raised[1]))
    if decimal:
        grouping = r"[, ']" if decimal == "." else r"[. ']"
        grouped = pc.match_substring_regex(text, rf"^[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{decimal}]\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, grouping, ""), text)
        if stray := _first(text, rf"^[+-]?\d*{grouping}\d+$"):
            raise BadCell(stray[0], f'{quoted(stray[1])} does not fit `decimal: "{decimal}"`. Mend one of them.')
    else:
        _refuse_ambiguous_marks(text, separator, marks_seen)
    text = pc.replace_substring(text, ",", ".")
    if wrong := _first(text, NUMBER, matching=False):
        raise BadCell(wrong[0], _advice(typed[wrong[0]].as_py()))
    return to_numpy(text.cast(pa.float64()))


def _refuse_ambiguous_marks(text: Any, separator: str | None, marks_seen: dict[str, str]) -> None:
    for mark in ",.":
        marked = pc.if_else(pc.match_substring_regex(text, rf"^[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?$"), text, None)
        if not (example := _first(marked, ".")):
            continue
        row, value = example
        other = marks_seen.get("." if mark == "," else ",")
        if other == "":
            raise BadCell(row, f"{quoted(value)} has a mark that the file's first rows do not show. {_SAY_WHICH}")
        if other:
            raise BadCell(row, f"{quoted(value)} and {quoted(other)} mix commas and points. {_SAY_WHICH}")
        is_decimal = mark in marks_seen or _first(marked, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$", matching=False)
        # A point is a decimal point, unless a semicolon file has values like 950 beside 1.250.
        in_doubt = mark == "," or (separator == ";" and _first(text, r"^[+-]?\d{2,3}$"))
        if in_doubt and not is_decimal:
            raise BadCell(row, f"{quoted(value)} may have a thousands separator or a decimal mark. {_SAY_WHICH}")
        marks_seen[mark] = value


def _advice(value: str) -> str:
    if value.startswith("#"):
        return spreadsheet_error(value)
    if value.endswith(("%", "％")):
        return f"{quoted(value)} has a percent sign. Save the column as plain numbers, such as 0.85 for 85%."
    if value[1:] and any(mark in value for mark in ",. '") and value.strip("+-0123456789,. '\xa0\u202f") == "":
        return f"{quoted(value)} seems to have thousands separators. {_SAY_WHICH}"
    return f"{quoted(value)} is not a number. Mend the cell, or remove the row if it holds units, totals or a header."
