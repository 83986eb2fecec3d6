"""Finds each class's column from a pattern or a mapping. Position is never used."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from evalreport.config.schema import Columns
from evalreport.errors import ConfigError, EvalReportError, Key, examples, quoted, suggestion
from evalreport.inputs.labels import Classes
from evalreport.tables.stray_rows import is_summary_word
from evalreport.tables.table import Table
from evalreport.text import folded

PLACEHOLDER = "{class}"


def is_by_class(columns: Columns) -> bool:
    return isinstance(columns, dict) or PLACEHOLDER in columns


def captured(pattern: str, header: str) -> str | None:
    """The class that a header names under this pattern."""
    for form in ("NFC", "NFKC"):
        before, _, after = unicodedata.normalize(form, pattern).partition(PLACEHOLDER)
        expression = f"{re.escape(before)}(.+){re.escape(after)}"
        if found := re.fullmatch(expression, unicodedata.normalize(form, header), re.IGNORECASE | re.DOTALL):
            return found[1]
    return None


def offered(columns: Columns, table: Table, claimed: Collection[str] = ()) -> dict[str, str]:
    """Each class that has a column here, with that column. `claimed` holds folded headers that have another role."""
    if isinstance(columns, dict):
        return columns
    headers = (header for header in table.names if folded(header) not in claimed)
    return {label: header for header in headers if (label := captured(columns, header))}


def columns_for(columns: Columns, table: Table, classes: Classes, wanted: list[int], key: Key) -> list[str]:
    """The column of each class in `wanted`."""
    found: dict[int | None, list[str]] = {}
    for label, header in offered(columns, table).items():
        index = classes.find(label)
        if index is None and isinstance(columns, dict):
            raise ConfigError(key, f"{quoted(label)} is not a class. {suggestion(label, classes.names)}")
        found.setdefault(index, []).append(header)
    chosen = []
    for index in wanted:
        name, headers = classes.names[index], found.get(index, [])
        spelt = columns.replace(PLACEHOLDER, name) if isinstance(columns, str) else None
        if spelt and not headers:
            problem = f"{table.name} has no column {quoted(spelt)} for the class {quoted(name)}."
            raise ConfigError(key, f"{problem} {suggestion(spelt, table.names)}")
        if not headers:
            raise ConfigError(key, f"the class {quoted(name)} has no column. Add it to the mapping.")
        if headers[1:] and spelt not in headers:
            raise ConfigError(key, f"the columns {examples(headers)} all name the class {quoted(name)}. Keep one.")
        chosen.append(spelt if spelt and spelt in headers else headers[0])
    return chosen


def unseen_classes(columns: Columns, kind: str, table: Table, known: Classes, claimed: Collection[str]) -> list[str]:
    """Classes that have a column of scores, though no label names them."""
    by_label = offered(columns, table, claimed)
    extra = [label for label in by_label if known.find(label) is None]
    if not extra or isinstance(columns, dict) or table.is_array or table.parent:
        return extra
    if kind != "probability":
        return [label for label in extra if columns != PLACEHOLDER and not is_summary_word(label)]
    # A header may fit the pattern by accident, like p_value. The classes are those that make up the sum of 1.
    head = table.take(np.arange(min(len(table), 1000)))
    head.preload_numbers(by_label.values())
    shortfall = 1 - sum(head.numbers(header) for label, header in by_label.items() if label not in extra)
    unseen = []
    for label in extra:
        try:
            values = head.numbers(by_label[label])
        except EvalReportError:
            continue
        if not ((values < 0) | (values > shortfall + 0.02)).any() and np.isfinite(values).any():
            unseen.append(label)
    return unseen
