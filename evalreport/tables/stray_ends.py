"""Refuses totals and units at the two ends of a text file that is too long to hold."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.predictions import Array
from evalreport.tables.stray_rows import refuse_stray_rows
from evalreport.tables.table import Table
from evalreport.tables.tidy import Tidy
from evalreport.text import is_number

_END_ROWS = 1000


def refuse_stray_ends(file: Tidy, decimal: str | None, classes: Collection[str]) -> None:
    length = file.cuts[-1]
    for start, stop in dict.fromkeys([(0, min(length, _END_ROWS)), (max(length - _END_ROWS, 0), length)]):
        table = replace(file.table(start, stop), decimal=decimal)
        first, second, *tail = table.edges
        # Where the run was cut from the file, its edge is not the file's.
        edges = (second if start else first, second, *(tail if stop == length else [second]))
        numeric = [file.names[at] for at in file.used if is_number(second[at].strip().replace(",", "."))]
        texts = [file.names[at] for at in file.used if file.names[at] not in numeric]
        # A label may be called Mean; an id, which never repeats, may not.
        labels = [name for name in texts if not numeric or len(table.coded(name, checked=False).values) < len(table)]
        refuse_stray_rows(replace(table, edges=edges), labels, numeric, classes, whole=length <= _END_ROWS)
    kind = None
    with suppress(EvalReportError):  # a bad cell is refused when it is used
        kind = _kind_of_total(file, table, numeric) if numeric and length > 2 else None
    if kind:
        problem = f"this looks like a totals row (its numbers are the {kind} of those above), not data. Remove it."
        raise table.error(len(table) - 1, None, problem)


def _kind_of_total(file: Tidy, tail: Table, columns: list[str]) -> str | None:
    """The whole file is added up only if its last row stands out."""

    def numbers(table: Table) -> Array:
        table = replace(table, decimal=tail.decimal, marks=tail.marks)
        return np.array([table.numbers(column) for column in columns])

    values = numbers(tail)
    last, given = values[:, -1], ~np.isnan(values[:, -1])
    unnamed = not tail.edges[-1][0].strip() and all(row[0].strip() for row in tail.edges[:-1])
    is_large = len(tail) == _END_ROWS and (np.abs(last) > 2 * np.nan_to_num(np.abs(values[:, :-1])).max(axis=1)).any()
    if not given.any() or not (unnamed or is_large):
        return None
    window, sums, counts = file.walk(_END_ROWS), np.zeros(len(columns)), np.zeros(len(columns))
    for start, stop in pairwise(dict.fromkeys([*file.cuts[:-1], file.cuts[-1] - 1])):
        values = numbers(window(start, stop))
        sums, counts = sums + np.nansum(values, axis=1), counts + (~np.isnan(values)).sum(axis=1)
    if np.allclose(last[given], sums[given], rtol=1e-4, atol=0):
        return "sums"
    means = sums / np.maximum(counts, 1)
    return "means" if unnamed and np.allclose(last[given], means[given], rtol=1e-3, atol=0) else None
