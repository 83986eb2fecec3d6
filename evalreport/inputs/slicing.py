"""Divides the evaluated rows by the values of columns."""

import re
from collections.abc import Iterator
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


def one_spelling(cells: Coded) -> Coded:
    """The column with 1 and 1.0 as one value, sorted."""
    shown: dict[str, str] = {}
    for value in cells.values:
        shown.setdefault(identity(value), spelling(value))
    place = {key: index for index, key in enumerate(sorted(shown, key=lambda key: natural_order(shown[key])))}
    codes = cells.mapped([place[identity(value)] for value in cells.values], dtype=np.int32)
    return Coded([shown[key] for key in place], codes)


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


def read_slicing(table: Table, parts: list[SliceConfig], key: Key, *, is_folds: bool = False) -> Slicing:
    slices: list[Slice] = [{}]
    codes = np.zeros(len(table), np.int16)
    for part in parts:
        cells = _binned(table, part.column, part.bins) if part.bins else table.coded(part.column)
        _refuse_too_many(len(cells.values), f"the column {quoted(part.column)}", key)
        cells = cells if part.bins else one_spelling(cells)
        values = [*cells.values, None]
        crossed = codes.astype(np.int32) * len(values) + cells.codes % len(values)
        occurs = np.bincount(crossed) > 0
        _refuse_too_many(int(occurs.sum()), "the crossing", key)
        slices = [slices[at // len(values)] | {part.column: values[at % len(values)]} for at in np.flatnonzero(occurs)]
        codes = (np.cumsum(occurs) - 1).astype(np.int16)[crossed]
    return Slicing(slices, codes, is_folds)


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
