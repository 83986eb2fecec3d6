"""Divides the evaluated rows by the values of columns."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evalreport.config import limits
from evalreport.config.schema import SliceConfig
from evalreport.errors import ConfigError, Key, quoted
from evalreport.inputs.labels import Classes
from evalreport.predictions import Slicing
from evalreport.results import Note, Slice
from evalreport.tables.spelling import identity, spelling
from evalreport.tables.table import Coded, Table
from evalreport.text import folded, natural_order
from evalreport.truth import Array


def one_spelling(cells: Coded) -> Coded:
    """The column with 1 and 1.0 as one value, sorted."""
    shown: dict[str, str] = {}
    for value in cells.values:
        shown.setdefault(identity(value), spelling(value))
    place = {key: index for index, key in enumerate(sorted(shown, key=lambda key: natural_order(shown[key])))}
    codes = cells.mapped([place[identity(value)] for value in cells.values], dtype=np.int32)
    return Coded([shown[key] for key in place], codes)


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`, nearest the middle."""
    middle = low / 2 + high / 2
    first = -math.floor(math.log10(max(abs(low), abs(high)) or 1)) - 1
    candidates = (round(value, decimals) + 0.0 for decimals in range(first, first + 18) for value in (middle, high))
    return next((value for value in candidates if low < value <= high), high)


def equal_count_edges(values: Array, count: int, repeats: Array | None = None) -> list[float]:
    """Each may move by 2% of a bin's rows, to be a round number. Rows that tie stay together, so bins can be fewer."""
    known = ~np.isnan(values)
    distinct, index = np.unique(values[known], return_inverse=True)
    reached, edges = np.cumsum(np.bincount(index, None if repeats is None else repeats[known])), set()
    total = int(reached[-1]) if len(distinct) > 1 else 0
    slack = int(0.02 * total / count)
    for cut in (round(total * step / count) for step in range(1, count if total else 0)):
        low, high = np.searchsorted(reached, [max(cut - 1 - slack, 0), min(cut + slack, total - 1)], "right")
        if low == high:  # go to the nearer end of the tie
            ends = np.array([end for end in (low - 1, low) if 0 <= end < len(distinct) - 1])
            low = ends[np.abs(reached[ends] - cut).argmin()]
            high = low + 1
        edges.add(round_between(float(distinct[low]), float(distinct[high])))
    return sorted(edges)


def _binned(table: Table, column: str, bins: list[float]) -> Coded:
    edges = ["-inf", *(spelling(repr(edge)) for edge in bins), "inf"]
    names = [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(edges)]
    values = table.numbers(column)
    return Coded(names, np.where(np.isnan(values), -1, np.searchsorted(bins, values, side="right")))


def _refuse_too_many(count: int, what: str, key: Key) -> None:
    if count > limits.SLICE_VALUES:
        raise ConfigError(
            key,
            f"{what} has {count:,} distinct values, and the limit is {limits.SLICE_VALUES}. "
            "Cut a number into bins, as in {column: age, bins: [40, 65]}.",
        )


SliceKey = tuple[str | int | None, ...]  # for each column: a label's identity, a bin's index, or None if empty


@dataclass(frozen=True)
class FoundSlices:
    """The slices that occur. Those of chunks add up."""

    slices: dict[SliceKey, Slice]
    key: Key  # in the config

    def __add__(self, other: "FoundSlices") -> "FoundSlices":
        slices = other.slices | self.slices
        _refuse_too_many(len(slices), "this slicing", self.key)
        return FoundSlices(slices, self.key)

    def in_order(self) -> dict[SliceKey, Slice]:
        def order(key: SliceKey) -> list[tuple[bool, object]]:
            shown = zip(key, self.slices[key].values(), strict=True)
            return [
                (part is None, natural_order(text or "") if isinstance(part, str) else part or 0)
                for part, text in shown
            ]

        return {key: self.slices[key] for key in sorted(self.slices, key=order)}


def read_slicing(
    table: Table, parts: list[SliceConfig], key: Key, count: Array | None = None
) -> tuple[FoundSlices, Array]:
    """The slices, and each row's index into them."""
    slices: list[tuple[SliceKey, Slice]] = [((), {})]
    codes = np.zeros(len(table), np.int16)
    for part in parts:
        keys: list[str | int | None]
        if part.bins is None:
            cells = table.coded(part.column)
            _refuse_too_many(len(cells.values), f"the column {quoted(part.column)}", key)
            cells = one_spelling(cells)
            keys = [*map(identity, cells.values), None]
        else:
            edges = (
                equal_count_edges(table.numbers(part.column), part.bins, count)
                if isinstance(part.bins, int)
                else part.bins
            )
            cells = _binned(table, part.column, edges)
            keys = [*range(len(cells.values)), None]
        values = [*cells.values, None]
        crossed = codes.astype(np.int32) * len(values) + cells.codes % len(values)
        occurs = np.bincount(crossed) > 0
        _refuse_too_many(int(occurs.sum()), "the crossing", key)
        pairs = [(slices[at // len(values)], at % len(values)) for at in np.flatnonzero(occurs)]
        slices = [((*before, keys[at]), named | {part.column: values[at]}) for (before, named), at in pairs]
        codes = (np.cumsum(occurs) - 1).astype(np.int16)[crossed]
    return FoundSlices(dict(slices), key), codes


def lookalike_notes(slicings: list[Slicing]) -> Iterator[Note]:
    """`F` and `f` may be one group or, like the genotypes `AA` and `aa`, two, so they stay apart and get a note."""
    by_column: dict[str, Classes] = {}
    for entry in (entry for slicing in slicings for entry in slicing.slices):
        for column, value in entry.items():
            if value is not None:
                by_column.setdefault(column, Classes()).add(value)
    for column, values in by_column.items():
        if alike := values.lookalikes():
            yield Note(code="lookalike_slices", params={"column": column, "values": alike})


def find_slice(slicings: list[Slicing], typed: Slice) -> Slice | None:
    """The slice that a gate names, in any spelling."""

    def compact(value: str) -> str:
        return re.sub(r", +", ",", value)

    wanted = {folded(column): value for column, value in typed.items()}
    for slicing in slicings:
        found = slicing.slices if set(map(folded, slicing.slices[0])) == set(wanted) else []
        for column in slicing.slices[0] if found else []:
            value = wanted[folded(column)]
            values = Classes(compact(own) for entry in slicing.slices if (own := entry[column]) is not None)
            index = None if value is None else values.find(compact(value))
            found = [
                entry
                for entry in found
                if (value is None if (own := entry[column]) is None else values.find(compact(own)) == index)
            ]
        if found:
            return found[0]
    return None
