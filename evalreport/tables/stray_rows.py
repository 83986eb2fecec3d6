"""Refuses rows that are not data but would pass for it: totals, units, and a second header."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.cells import Arrow, encode, first_true, is_text, text_scalar, to_numpy
from evalreport.tables.grid import Row
from evalreport.tables.numbers import EMPTY
from evalreport.tables.table import Table
from evalreport.text import folded, is_number
from evalreport.truth import Array

_SUBTOTAL = "sub-?totals?|小計"
_TOTAL = f"{_SUBTOTAL}|(grand)?totals?|sum|summe|gesamt|合計|総計|総合計|集計|計"
_MEAN = "average|avg|mean|moyenne|mittelwert|durchschnitt|promedio|(全体)?平均値?"
_SUMMARY = f"{_TOTAL}|median|sd|std|stdev|overall|summary|corpus|{_MEAN}|中央値|標準偏差|全体"
_ALSO_NAMES = "all|max|min|count|n|最大値?|最小値?|件数"
_CLOSING = f"overall|((micro|macro|weighted)[-_]?)({_MEAN})"
_EXTREMES = ("min(imum)?|最小値?", "max(imum)?|最大値?")
_METRICS = r"r?mse|mape|mae(?=/)|accuracy|r\^2|r-?squared|決定係数|正解率"
_MAY_BE_A_TOTAL = rf"(?i)total|\bsum|gesamt|計|\b({_MEAN}|overall|all)\b|平均|全体"
_UNIT = re.compile(r"(?![(][-+±][)])[(\[【].*[)\]】]|-")
_FRACTION = r"\d*\.\d*[1-9]\d*%?"
_SUMS = "a totals row (its numbers are the sums of other rows)"
_FEWEST_TO_SUM = 5
_FEWEST_BLOCKS, _LONGEST_BLOCK = 3, 100
_LAST_ROWS = 6
_MOST_SUSPECTS = 20
LEADING_COLUMNS = 3  # where people write what a row is


def _says(words: str, cell: str) -> bool:
    """Whatever its spacing, and with a remark or a colon after it, as in `合　計` or `Total (n=6):`."""
    return re.fullmatch(rf"[_*]*({words})(±\w+|/\w+)?(\(.*\))?[:._*]*", "".join(folded(cell).split())) is not None


def is_summary_word(text: str) -> bool:
    return _says(f"{_SUMMARY}|{_ALSO_NAMES}", text) and len(text) > 1


def _refusal(place: str, problem: str) -> EvalReportError:
    way_out = " If it is data, list that column under `report.columns`." if "(it says" in problem else ""
    return EvalReportError(f"{place}: this looks like {problem}, not data. Remove it.{way_out}")


def _positions(table: Table, columns: list[str]) -> list[int]:
    return sorted({at for column in columns for at in table.positions(column)[:1]})


def refuse_stray_ends(table: Table, labels: list[str], classes: Collection[str], keys: list[str]) -> None:
    """Totals and units in a file's first and last rows. A listed class is always data, and so is a word in `keys`."""
    if table.ends is None or len(rows := [(line, [cell.strip() for cell in row]) for line, row in table.ends()]) < 2:
        return
    ends = _Ends(rows, _positions(table, labels), set(map(folded, classes)), _positions(table, keys))
    for line, problem in chain(ends.named_summaries(), ends.units(), ends.closing_lines()):
        raise _refusal(f"{table.name}, {table.unit} {line}", problem)


@dataclass(frozen=True)
class _Ends:
    """Each check yields a line and what it seems to be."""

    rows: list[Row]
    labels: list[int]
    classes: set[str]
    keys: list[int]

    def _is_alone(self, position: int, value: str) -> bool:
        is_data = folded(value) in self.classes or (position in self.keys and position not in self.labels)
        return not is_data and sum(row[position] == value for _, row in self.rows) == 1

    def _closing_words(self, position: int) -> str:
        """Max and R2 may be names too, but hardly Max beside Min, or R2 where no name is like it."""
        names = [row[position] for _, row in self.rows]
        has_both = all(any(_says(word, name) for name in names[-_LAST_ROWS:]) for word in _EXTREMES)
        words = [
            _METRICS,
            _CLOSING,
            *_EXTREMES * has_both,
            *["r2"] * (sum(_says(r"r\d+", name) for name in names) == 1),
        ]
        return "|".join(words)

    def named_summaries(self) -> Iterator[tuple[int, str]]:
        (_, first), (_, second), last = self.rows[0], self.rows[1], len(self.rows) - 1
        for row in dict.fromkeys([0, *range(len(self.rows))[-_LAST_ROWS:]]):
            line, cells = self.rows[row]
            for position, cell in enumerate(cells):
                if is_number(cell):
                    continue
                leads = not any(cells[:position])
                if position in self.labels:
                    words = _TOTAL if row == last and leads else ""
                elif is_number(first[position]) and is_number(second[position]):
                    words = f"{_SUMMARY}|{_ALSO_NAMES}" if row > 1 and leads else _TOTAL
                else:
                    words = _SUMMARY + "|all" * (row == last) if leads else _TOTAL
                words += (
                    f"|{self._closing_words(position)}" if leads and row > 1 and position not in self.labels else ""
                )
                if not leads and all(cells):  # a `total` gastrectomy; if it has the sums, the numbers show it
                    continue
                if words and _says(words, cell) and self._is_alone(position, cell):
                    yield line, f"a totals row (it says {quoted(cell)})"

    def closing_lines(self) -> Iterator[tuple[int, str]]:
        """Whatever they say: last rows that lack the number of those above, or have a fraction for a label."""
        for position in dict.fromkeys([0, *self.labels]):
            cells = [row[position] for _, row in self.rows]
            is_label = position in self.labels
            is_odd = [bool(re.fullmatch(_FRACTION if is_label else r"(?![A-Z]{1,2}$)\D+", cell)) for cell in cells]
            start = is_odd.index(True) if is_odd[-1] else 0
            if start < max(_FEWEST_TO_SUM + 1, len(cells) - _LAST_ROWS) or not all(is_odd[start:]):
                continue
            above = cells[:start]
            are_numbered = all(map(str.isdecimal, above)) and (np.diff(list(map(int, above))) == 1).mean() > 0.9
            if self._is_alone(position, cells[start]) and (2 * len(set(above)) < start if is_label else are_numbered):
                yield self.rows[start][0], f"a line of overall results (it says {quoted(cells[start])})"

    def units(self) -> Iterator[tuple[int, str]]:
        line, first = self.rows[0]
        are_lists = any(_UNIT.fullmatch(self.rows[1][1][at]) for at in self.labels)
        bracketed = not are_lists and all(_UNIT.fullmatch(cell) for cell in first if cell)
        text_over_numbers = not any(is_number(cell.replace(",", ".")) for cell in first) and any(
            top not in EMPTY and is_number(below) and is_number(bottom) and (at not in self.labels or self.rows[10:])
            for at, (top, below, bottom) in enumerate(zip(first, self.rows[1][1], self.rows[-1][1], strict=True))
        )
        alone = (first[position] and self._is_alone(position, first[position]) for position in self.labels)
        if self.labels and (bracketed or text_over_numbers) and all(alone):
            yield line, f"a row of units or a second header ({quoted(first[self.labels[0]])})"


class _Suspect(NamedTuple):
    place: str
    values: Array
    is_unnamed: bool
    above: Array  # for each column: the sum of the rows above, their count, and how many of them are not 0


@dataclass(frozen=True)
class RunningSums:
    """Finds a row with the sums or means of all rows above it, as the first block's total is. Batches add up."""

    totals: Array
    varies: Array
    unnamed: int
    suspects: list[_Suspect]
    fractions: Array  # how many of each column's values are not whole
    last: tuple[str, Array]  # the last row's place and values

    def __add__(self, later: "RunningSums") -> "RunningSums":
        moved = [suspect._replace(above=suspect.above + self.totals) for suspect in later.suspects]
        suspects = self.suspects[: 2 * _MOST_SUSPECTS] + moved
        summed = (self.totals + later.totals, self.varies | later.varies, self.unnamed + later.unnamed)
        return RunningSums(*summed, suspects, self.fractions + later.fractions, later.last)

    def _ends_with_its_mean(self) -> bool:
        """Chance gives neither the only fraction among whole marks, nor a mean to all its digits."""
        values, (sums, counts, _) = self.last[1], self.totals
        if counts.min() <= _FEWEST_TO_SUM:
            return False
        means = (sums - values) / (counts - 1)
        if ((means <= 1) & (values > _FEWEST_TO_SUM) & (np.abs(values - 100 * means) < 1)).all():  # in percent
            return True
        if not (values % 1 > 0).all():
            return False
        off = np.abs(values - means)
        return bool(np.where(self.fractions == 1, off <= 0.005, (off < 1e-9) & (values.round(6) != values)).all())

    def refuse(self) -> None:
        for place, values, is_unnamed, (sums, counts, nonzero) in self.suspects if self.varies.all() else ():
            # A row that leaves its name out needs less to be suspect.
            is_unnamed = is_unnamed and counts.min() > 1 and 3 * self.unnamed <= self.totals[1].max()
            if (is_unnamed or nonzero.min() >= _FEWEST_TO_SUM) and _agree(values, sums, 1e-4):
                raise _refusal(place, _SUMS)
            if is_unnamed and _agree(values, sums / counts, 1e-3):
                raise _refusal(place, "a totals row (its numbers are the means of those above)")
        if self.varies.all() and self._ends_with_its_mean():
            raise _refusal(self.last[0], "the overall result (its numbers are the means of those above)")


def _agree(values: Array, expected: Array, tolerance: float) -> bool:
    given = ~np.isnan(values)
    return bool(values[given].any() and np.allclose(values[given], expected[given], rtol=tolerance, atol=0))


def _rounding(values: Array, fewest: int) -> Array:
    """How far each may have been moved by rounding it to the decimals that it has, and at least so many."""
    decimals = sum(np.abs(values.round(count) - values) > 1e-12 for count in range(fewest, 10)) + fewest
    return np.asarray(0.5 * 10.0**-decimals + 1e-12)


def _running_sums(table: Table, values: Array, names: Arrow) -> RunningSums:
    known = ~np.isnan(values)
    filled = values if known.all() else np.where(known, values, 0)
    size = np.abs(filled).sum(axis=0)
    larger = np.flatnonzero(size[1:] > np.maximum.accumulate(size)[:-1]) + 1
    larger = larger[(size[larger] > np.append(size, 0)[larger + 1]) & (values.shape[0] > 1 or larger == len(size) - 1)]
    unnamed = to_numpy(pc.indices_nonzero(pc.equal(names, text_scalar("")))).tolist() if is_text(names.type) else []
    ends = [0, len(size) - 1] if values.shape[0] > 1 else []
    rows = sorted({*larger[np.argsort(-size[larger])[:_MOST_SUSPECTS]].tolist(), *unnamed[:_MOST_SUSPECTS], *ends})
    above, suspects = np.zeros((3, len(values))), []
    for start, row in zip([0, *rows], [*rows, len(size)], strict=True):
        between = filled[:, start:row]
        above = np.add(above, [between.sum(axis=1), known[:, start:row].sum(axis=1), np.count_nonzero(between, axis=1)])
        if row < len(size):
            suspects.append(_Suspect(table.place(row), values[:, row].copy(), row in unnamed, above))
    varies = np.ptp(filled[:, :-1], axis=1) > 0 if len(size) > 1 else known[:, 0] & False
    fractions, last = (filled != np.rint(filled)).sum(axis=1), (table.place(len(size) - 1), values[:, -1].copy())
    return RunningSums(above, varies, len(unnamed), suspects, fractions, last)


def _leading_total(values: Array) -> Iterator[tuple[int, str]]:
    """A pivot table puts each total above its rows."""
    first, below = values[:, :1], np.nan_to_num(values[:, 1:10_000])
    are_enough = (np.cumsum(below != 0, axis=1) >= _FEWEST_TO_SUM).all(axis=0)
    agree = np.isclose(np.cumsum(below, axis=1), first, rtol=1e-4, atol=0).all(axis=0)
    if (first > 1).all() and (below >= 0).all() and (agree & are_enough).any():
        yield 0, "a totals row (its numbers are the sums of those below)"


def _totals_of_blocks(values: Array, codes: Array) -> Iterator[tuple[int, str]]:
    """In most blocks, wherever its rows lie, one holds the sums of the others. The truth is the last of `values`."""
    sizes, filled = np.bincount(codes, values[-1] != 0), np.nan_to_num(values)
    others = np.array([np.bincount(codes, own) for own in filled])[:, codes] - filled
    off = np.abs(others - filled)
    is_rounded = (off <= np.maximum(1e-6 * filled, 0.5 * (filled >= 100))).all(axis=0)
    # A total's forecast may have been made on its own.
    is_exact = (off[-1] <= 1e-9 * filled[-1]) & (filled[-1] >= 100) & (off <= 0.1 * filled).all(axis=0)
    rows = np.flatnonzero((is_rounded | is_exact) & (filled > 1).all(axis=0) & (sizes[codes] > _FEWEST_TO_SUM))
    if 2 * len(rows) > np.count_nonzero(sizes) and len(np.unique(filled[-1])) > _FEWEST_TO_SUM:
        yield int(rows[0]), _SUMS


def _ends_of_blocks(values: Array) -> list[int]:
    """The first few rows from the top that each have the sums since the last such."""
    ends = [-1]
    while len(ends) <= _FEWEST_BLOCKS:
        block = values[:, ends[-1] + 1 :][:, :_LONGEST_BLOCK]
        is_sum = np.isclose(np.cumsum(block, axis=1)[:, 1:-1], block[:, 2:], rtol=1e-6, atol=0)
        is_sum &= block[:, 2:] > np.maximum.accumulate(block, axis=1)[:, 1:-1].clip(10)
        if not (is_total := is_sum.all(axis=0)).any():
            break
        ends.append(ends[-1] + 3 + int(is_total.argmax()))
    return ends[1:]


def _regular_totals(values: Array) -> Iterator[tuple[int, str]]:
    """Under any name, as quarters among months, below their blocks or above: three, or two that leave no other row."""
    last = values.shape[1] - 1
    for is_above, ordered in ((False, values), (True, values[:, ::-1])):
        ends = _ends_of_blocks(ordered)
        are_enough = len(ends) == _FEWEST_BLOCKS or (len(ends) == 2 and ends[-1] >= last - 1 and len(values) > 1)
        # Marks of a few values, such as 0, 50 and 100, add up by chance.
        if are_enough and len(np.unique(ordered[:, ends])) >= _FEWEST_BLOCKS + (len(values) == 1):
            yield last - ends[-1] if is_above else ends[0], _SUMS


def _named_totals(names: Arrow, values: Array | None, *, goes_on: bool) -> Iterator[tuple[int, str]]:
    """A subtotal by its word, and a row such as `North Total` if it holds the sums or means of rows just above."""
    rows = to_numpy(pc.indices_nonzero(pc.match_substring_regex(names, _MAY_BE_A_TOTAL)))
    for row in rows[: 50 * _MOST_SUSPECTS].tolist():
        name = names[row].as_py()
        is_total = _says(f".*({_SUBTOTAL})", name) and len(name) < 40 and len(rows) <= max(2, len(names) / 7)
        is_total |= 1 < row == len(names) - 1 and len(rows) == 1 and _says(_CLOSING, name)
        if values is not None and row > 1 and len(name) < 40 and not is_total:
            sums = np.nancumsum(values[:, row - 1 :: -1][:, :10_000], axis=1)[:, 1:]
            is_mean = re.search(f"(?i){_MEAN}|all|全体", name) and (values[:, row] % 1).any()
            expected = np.hstack([sums, sums / np.arange(2, sums.shape[1] + 2)]) if is_mean else sums
            is_telling = len(values) > 1 and len(rows) <= _MOST_SUSPECTS and np.abs(values[:, row]).min() > 10
            rounding = _rounding(values[:, row], 1 if is_telling else 2) if is_mean else 0
            slack = np.maximum(1e-4 * np.abs(values[:, row]), rounding)
            agree = (np.abs(expected - values[:, row, None]) <= slack[:, None]).all(axis=0).any()
            is_total = bool(agree and (is_mean or np.abs(values[:, row]).min() > 1))
        if values is not None and goes_on and row < 10_000 and _says(".*(total|計)", name) and not is_total:
            # Its block may have started in the batch before.
            least = np.maximum(np.nansum(values[:, :row], axis=1), 2 * np.nanmedian(values, axis=1))
            is_total = bool((values[:, row] > least).all() and (least > 1).all())
        if is_total:
            yield row, f"a totals row (it says {quoted(name)})"


def _repeated_header(table: Table, labels: list[int]) -> Iterator[tuple[int, str]]:
    columns = table.read(labels, False)
    same = (
        pc.equal(pc.utf8_trim(cells, " \ufeff"), text_scalar(table.names[at]))
        for at, cells in zip(labels, columns, strict=True)
    )
    if all(is_text(cells.type) for cells in columns) and (row := first_true(reduce(pc.and_, same))) is not None:
        yield row, "a row where the header is repeated"


def check_batch(
    table: Table, is_used: Array, labels: list[str], numbers: list[str], keys: list[str], *, goes_on: bool = False
) -> dict[str, RunningSums]:
    """Refuses what one batch shows, and gives each part's sums. A total that `keys` name is a series or a slice.

    The batch `goes_on` from an earlier one.
    """
    sums: dict[str, RunningSums] = {}
    for part, place in zip(table.parts, table.places.parts, strict=False):
        own = replace(part, decimal=table.decimal, marks=table.marks)
        sums |= check_batch(
            own, is_used[place.start :][: len(part)], labels, numbers, keys, goes_on=goes_on and not place.start
        )
    if table.parts:
        return sums
    values, present = None, [column for column in numbers if table.positions(column)]
    with suppress(EvalReportError):  # a bad cell is refused when it is used, and a filter may leave it out
        values = np.array([table.numbers(column) for column in present]) if present else None
    if values is not None and not is_used.all():
        values[:, ~is_used] = np.nan
    leading = range(min(LEADING_COLUMNS, len(table.names)))
    naming = sorted(set(leading) - set(_positions(table, [*labels, *numbers, *keys])))
    texts = [cells for cells in table.read(naming, True) if is_text(cells.type)] if naming else []
    problems = [_named_totals(names, values, goes_on=goes_on) for names in texts]
    if values is not None and len(values) > 1 and np.nanmax(values[-1], initial=0) > 1:
        blocks = [encode(names).codes + 1 for names in texts if 2 * len(pc.unique(names[:1000])) < len(names[:1000])]
        problems += [_totals_of_blocks(values, codes) for codes in (np.zeros(len(table), np.intp), *blocks)]
        problems += [_leading_total(values), _regular_totals(values)]
    if len(label_positions := _positions(table, labels)) > 1:
        problems.append(_repeated_header(table, label_positions))
    for row, problem in chain(*problems):
        if is_used[row]:
            raise _refusal(table.place(row), problem)
    return {} if values is None else {table.name: _running_sums(table, values, table.read([0], True)[0])}
