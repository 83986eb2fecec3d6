"""Lists that were saved as text, as pandas, NumPy and DuckDB write them into a CSV file."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import pyarrow.compute as pc

from evalreport.errors import quoted
from evalreport.tables.cells import Arrow, BadCell, as_text, first_true, in_one_piece, is_text
from evalreport.tables.objects import from_objects
from evalreport.text import is_number

_LIST = r"(?s)^\s*(\[.*\]|\{.*:.*\})\s*$"
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s][^,]*""")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(('[^']*'|[^()]*)\)")


def are_lists(cells: Arrow) -> bool:
    """Whether most of the first cells are. One odd cell is then named, and one label in brackets stays a label."""
    if not is_text(cells.type):
        return False
    head = as_text(cells.slice(0, 200)).drop_null()
    head = head if len(head) else as_text(cells).drop_null().slice(0, 200)
    return bool(2 * pc.sum(pc.match_substring_regex(head, _LIST), min_count=0).as_py() > len(head))


def parse(cells: Arrow) -> Arrow:
    encoded = in_one_piece(pc.dictionary_encode(as_text(cells)))
    parsed = []
    for text in encoded.dictionary.to_pylist():
        try:
            parsed.append(_value(text))
        except (ValueError, SyntaxError, TypeError, RecursionError):
            row = first_true(pc.equal(encoded.indices, len(parsed))) or 0
            raise BadCell(row, f"{quoted(text)} is not a list. Write it as [0.1, 0.9] or ['a', 'b'].") from None
    return from_objects(parsed).take(encoded.indices)


def _value(text: str) -> Any:
    if not re.match(_LIST, text):
        raise ValueError
    with suppress(ValueError):
        return json.loads(text)
    text = _NUMPY_SCALAR.sub(r"\1", text)
    if text.lstrip("[ ").startswith("{"):
        return ast.literal_eval(text)
    if all(map(is_number, words := text.strip("[]").split())):
        return list(map(float, words))
    # Item by item, since Python would read NumPy's ['a' 'b'] as the one label 'ab'.
    return [ast.literal_eval(item) if item[0] in "'\"" else item for item in _ITEM.findall(text[1:-1])]
