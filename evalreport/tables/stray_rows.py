"""Refuses rows that are not data but would pass for it: totals, units, and a second header."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.predictions import Array
from evalreport.tables.cells import first_true, text_scalar
from evalreport.tables.numbers import EMPTY
from evalreport.tables.table import Table
from evalreport.text import folded, is_number

_SUBTOTAL = "subtotals?|小計"
_TOTAL = f"{_SUBTOTAL}|(grand)?totals?|sum|summe|gesamt|合計|総計|総合計|集計|計"
_SUMMARY = f"{_TOTAL}|average|avg|mean|median|sd|std|stdev|overall|平均値?|中央値|標準偏差|全体"
_ALSO_NAMES = "all|max|min|count|n|最大値?|最小値?|件数"
_UNIT = re.compile(r"(?![(][-+±][)])[(\[【].*[)\]】]|-")
_FEWEST_TO_SUM = 5
_MOST_EDITED_BY_HAND = 50_000  # in a longer table, only the edges are looked at


def _says(words: str, cell: str) -> bool:
    """Whatever its spacing, and with a remark or a colon after it, as in `合　計` or `Total (n=6):`."""
    return re.fullmatch(rf"({words})(\(.*\))?:?", "".join(folded(cell).split())) is not None


def is_summary_word(text: str) -> bool:
    return _says(f"{_SUMMARY}|{_ALSO_NAMES}", text) and len(text) > 1


def refuse_stray_rows(
    table: Table, labels: list[str], numbers: list[str], classes: Collection[str], *, whole: bool = True
) -> None:
    """`labels` and `numbers` are the columns that the config reads in those ways. A listed class is always data.

    Sums are looked for only in a `whole` file.
    """
    table = replace(table, rows=None)
    for part in table.parts:
        refuse_stray_rows(replace(part, decimal=table.decimal), labels, numbers, classes)
    if table.edges and len(table) > 1:
        labels_at, numbers_at = (
            sorted({at for column in columns for at in table.positions(column)[:1]}) for columns in (labels, numbers)
        )
        rows = _Rows(table, labels_at, numbers_at, set(map(folded, classes)))
        totals = rows.bare_total() if whole else ()
        for row, problem in chain(rows.named_summaries(), totals, rows.units(), rows.repeated_header()):
            raise table.error(row, None, f"this looks like {problem}, not data. Remove it.")


@dataclass
class _Rows:
    """Each check yields a row and what it seems to be."""

    table: Table
    labels: list[int]
    numbers: list[int]
    classes: set[str]

    def __post_init__(self) -> None:
        self._first, self._second, *self._tail = ([cell.strip() for cell in row] for row in self.table.edges)
        self._is_small = len(self.table) <= _MOST_EDITED_BY_HAND

    def _count(self, position: int, value: str) -> int:
        [cells] = self.table.read([position], False)
        return int(pc.sum(pc.equal(pc.utf8_trim_whitespace(cells), text_scalar(value))).as_py())

    def _is_alone(self, position: int, value: str) -> bool:
        return folded(value) not in self.classes and self._count(position, value) == 1

    def named_summaries(self) -> Iterator[tuple[int, str]]:
        last = len(self.table) - 1
        for row, cells in {0: self._first, **dict(enumerate(self._tail, last + 1 - len(self._tail)))}.items():
            for position, cell in enumerate(cells):
                if position in self.labels:
                    words = _TOTAL if row == last and not any(cells[:position]) else ""
                elif is_number(self._first[position]) and is_number(self._second[position]):
                    words = f"{_SUMMARY}|{_ALSO_NAMES}" if row > 1 and not any(cells[:position]) else _TOTAL
                else:
                    words = _TOTAL if any(cells[:position]) else _SUMMARY + "|all" * (row == last)
                if words and _says(words, cell) and self._is_alone(position, cell):
                    yield row, f"a totals row (it says {quoted(cell)})"
        if self._is_small and 0 not in self.labels:
            [cells] = self.table.read([0], False)
            if (found := first_true(pc.match_substring_regex(cells, rf"(?i)^\s*({_SUBTOTAL})\s*$"))) is not None:
                yield found, f"a totals row (it says {quoted(cells[found].as_py())})"

    def _number_columns(self) -> Iterator[Array]:
        for position in self.numbers or (self.labels if self._is_small and not self.classes else []):
            with suppress(EvalReportError):  # a bad cell is refused when it is used, and a filter may leave it out
                yield self.table.numbers(self.table.names[position])

    def bare_total(self) -> Iterator[tuple[int, str]]:
        last = self._tail[-1]
        # A row that leaves its name or number out needs less to be suspect.
        unnamed = len(self.table) > 2 and bool(self._first[0]) and not last[0] and self._count(0, "") == 1
        kinds: set[str] | None = None
        for values in self._number_columns():
            rest, found = values[:-1][~np.isnan(values[:-1])], set()
            if not len(rest) or np.ptp(rest) == 0:
                return
            is_large = np.count_nonzero(rest) >= _FEWEST_TO_SUM and (
                self.numbers[1:] or abs(values[-1]) > np.abs(rest).max()
            )
            if (unnamed or is_large) and values[-1] and np.isclose(values[-1], rest.sum(), rtol=1e-4, atol=0):
                found.add("sums")
            if unnamed and np.isclose(values[-1], rest.mean(), rtol=1e-3, atol=0):
                found.add("means")
            if not (kinds := found if kinds is None else kinds & found):
                return
        if kinds:
            yield len(self.table) - 1, f"a totals row (its numbers are the {min(kinds)} of those above)"

    def units(self) -> Iterator[tuple[int, str]]:
        first = self._first
        bracketed = all(_UNIT.fullmatch(cell) for cell in first if cell)
        text_over_numbers = not any(is_number(cell.replace(",", ".")) for cell in first) and any(
            top not in EMPTY
            and is_number(below)
            and is_number(bottom)
            and (at not in self.labels or len(self.table) > 10)
            for at, (top, below, bottom) in enumerate(zip(first, self._second, self._tail[-1], strict=False))
        )
        alone = (first[position] and self._is_alone(position, first[position]) for position in self.labels)
        if self.labels and (bracketed or text_over_numbers) and all(alone):
            yield 0, f"a row of units or a second header ({quoted(first[self.labels[0]])})"

    def repeated_header(self) -> Iterator[tuple[int, str]]:
        if self.numbers or len(self.labels) < 2:  # a header in a column of numbers is refused there
            return
        same = (
            pc.equal(pc.utf8_trim(cells, " \ufeff"), text_scalar(self.table.names[at]))
            for at, cells in zip(self.labels, self.table.read(self.labels, False), strict=True)
        )
        if (row := first_true(reduce(pc.and_, same))) is not None:
            yield row, "a row where the header is repeated"
