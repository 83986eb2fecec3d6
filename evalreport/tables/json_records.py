"""JSON Lines, and a JSON array of objects."""

import json
from typing import Any

import numpy as np

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.cells import Arrow
from evalreport.tables.objects import dotted, from_objects, keys_in_objects, reach
from evalreport.tables.places import Places
from evalreport.tables.table import Table

_REPEATED = object()  # stands for the values of a key that has several


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: _REPEATED for key, value in pairs if record[key] != value}
    return record


def _holds_repeat(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_repeat, value.values() if isinstance(value, dict) else value))
    return value is _REPEATED


def _lacks_the_others_keys(record: dict[str, Any], others: list[dict[str, Any]]) -> bool:
    """A row that failed lacks its outputs, but still has the key that leads every row."""
    shared = [key for key in others[0] if all(key in other for other in others)]
    has_its_own = not record.keys() <= {key for other in others for key in other}
    lacking = sum(key not in record for key in shared)
    return bool(shared) and shared[0] not in record and (has_its_own or lacking > max(1, len(shared) / 2))


def read_json(name: str, text: str, decimal: str) -> Table:
    # Numbers stay text as written, so that no digit of an id or a score is lost.
    decoder = json.JSONDecoder(
        parse_float=str if decimal == "." else lambda digits: digits.replace(".", decimal),
        parse_int=str,
        parse_constant=lambda word: None if word == "NaN" else word,
        object_pairs_hook=_unique,
    )

    def decode(content: str, line: int) -> Any:
        try:
            return decoder.decode(content)
        except (ValueError, RecursionError) as error:
            line, cause = line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise EvalReportError(
                f"{name}, line {line}: JSON needs one object on each line, or one array of objects ({cause})."
            ) from None

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if is_array := text.lstrip().startswith("["):
        records, places = decode(text, 1), Places()
    else:
        by_line = {line: decode(content, line) for line, content in enumerate(text.split("\n"), 1) if content.strip()}
        records, places = list(by_line.values()), Places(np.array(list(by_line)), "line")
    for row in (row for row, record in enumerate(records) if not isinstance(record, dict)):
        raise EvalReportError(
            f'{places.describe(name, row)}: this is not an object. Write a row as {{"y": 1, "p": 2}}.'
        )
    is_one_object = len(records) == 1 and not is_array and name.lower().removesuffix(".gz").endswith(".json")
    if is_one_object and all(isinstance(value, dict | list) for value in records[0].values()):
        raise EvalReportError(
            f"{name}: this is one object of columns, and JSON needs an object for each row. "
            'In pandas, save it with to_json(orient="records").'
        )
    for row in (0, len(records) - 1) if len(records) > 3 else ():
        if _lacks_the_others_keys(records[row], records[1:-1][:1000]):
            raise EvalReportError(
                f"{places.describe(name, row)}: this lacks the keys of the other rows, so it looks like the overall "
                "result or the settings, not data. Remove it."
            )
    nested: dict[str, list[tuple[str, ...]]] = {}
    for key, *keys in keys_in_objects(records):
        nested.setdefault(key, []).extend([tuple(keys)] if keys else [])
    tops = list(nested)
    found = dotted(tops, nested.values())

    def column(header: str, position: int, keys: tuple[str, ...]) -> Arrow:
        cells = reach(records, (tops[position], *keys))
        for row in (row for row, cell in enumerate(cells) if _holds_repeat(cell)):
            place = f"{places.describe(name, row)}, column {quoted(header)}"
            raise EvalReportError(f"{place}: a key is repeated with different values. Keep one.")
        return from_objects(cells)

    names = [header for header, _, _ in found]
    return Table(name, names, lambda positions, numeric: [column(*found[at]) for at in positions], len(records), places)
