"""A score for each row: a number, or a word for right and wrong."""

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.labels import NEGATIVE_AND_POSITIVE
from evalreport.inputs.missing import CellReader
from evalreport.tables.numbers import EMPTY
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.truth import Array

WRONG_AND_RIGHT = (
    *NEGATIVE_AND_POSITIVE,
    *(("fail", "pass"), ("failed", "passed"), ("i", "c"), ("incorrect", "correct"), ("wrong", "correct")),
    *(("wrong", "right"), ("n", "y"), ("ng", "ok"), ("failure", "success"), ("×", "○"), ("×", "〇"), ("✗", "✓")),
    *(("✕", "○"), ("✕", "〇"), ("❌", "✅"), ("❌", "⭕")),
    *(("unresolved", "resolved"), ("不正解", "正解"), ("不合格", "合格"), ("誤", "正")),
)
_INSPECT: dict[str, float] = {"c": 1, "p": 0.5, "i": 0, "n": 0}  # correct, partial, incorrect, no answer
_SCALES = (*({wrong: 0.0, right: 1.0} for wrong, right in WRONG_AND_RIGHT), _INSPECT)


def read_marks(table: Table, column: str, reader: CellReader) -> Array:
    try:
        values = table.numbers(column)
    except EvalReportError:
        cells = table.coded(column)
        words = [None if value in EMPTY else likeness(value) for value in cells.values]
        scale = next((scale for scale in _SCALES if set(words) <= {None, *scale}), None)
        if scale is None:
            raise
        values = cells.mapped([np.nan if word is None else scale[word] for word in words], np.nan, float)
    return reader.filled(table, column, values)
