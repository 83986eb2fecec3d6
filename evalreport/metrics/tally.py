"""Merged summaries, and the sums that a metric's formula reads.

The arithmetic is the same whether cells were summed over all units, over each resample's units, or not at all.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from evalreport.metrics.summary import Cell, Summary
from evalreport.predictions import Layout, Output
from evalreport.truth import Array

T = TypeVar("T")


class Undefined(Exception):
    """A metric has no value on these rows; the argument is the reason's code."""


class Tally:
    """One run's summaries on one subset."""

    def __init__(self, layout: Layout, output: Output, fetch: Callable[[Summary[Any]], Any]) -> None:
        self.layout, self.output, self._fetch = layout, output, fetch
        self._totals: dict[Cell, Array] = {}

    def __getitem__(self, summary: Summary[T]) -> T:
        found: T = self._fetch(summary)
        return found

    def swapping(self, cells: Mapping[Cell, Cell]) -> "Tally":
        """The same tally with other cells in place of these, as if the labels came from another threshold."""
        return Tally(self.layout, self.output, lambda summary: self._fetch(cells.get(summary, summary)))

    def summed(self, cell: Cell) -> Array:
        if cell not in self._totals:
            self._totals[cell] = self[cell].sum(axis=0)
        return self._totals[cell]

    @property
    def total(self) -> "Sums":
        return Sums(self, self.summed)

    @property
    def by_unit(self) -> "Sums":
        return Sums(self, self.__getitem__)

    def left_out(self) -> "Sums":
        """The sums without each unit in turn."""
        return Sums(self, lambda cell: sum_of_others(self[cell], axis=0))

    def resampled(self, counts: Array, together: Iterable[Cell] = ()) -> "Sums":
        """Every resample at once, from how often it draws each unit. The cells in `together` share one product."""
        sums = Sums(self, lambda cell: np.tensordot(counts, self[cell], 1), counts)
        if narrow := {cell: self[cell] for cell in together if self[cell][0].size < 100}:
            flat = [made.reshape(len(made), -1) for made in narrow.values()]
            parts = np.split(counts @ np.hstack(flat), np.cumsum([made.shape[1] for made in flat])[:-1], axis=1)
            for (cell, made), part in zip(narrow.items(), parts, strict=True):
                sums.made[cell] = part.reshape(len(counts), *made.shape[1:])
        return sums


class Sums:
    """Cells summed in some way, each when it is first read."""

    def __init__(self, tally: Tally, make: Callable[[Cell], Array], counts: Array | None = None) -> None:
        self.tally, self.counts, self._make = tally, counts, make
        self.made: dict[Cell, Array] = {}

    def __getitem__(self, cell: Cell) -> Array:
        if cell not in self.made:
            self.made[cell] = self._make(cell)
        return self.made[cell]

    @property
    def whole(self) -> "Sums":
        """The sums over the rows as observed, for what a resample must hold fixed."""
        return self.tally.total


def sum_of_others(values: Array, axis: int = -1) -> Array:
    """For each entry, the sum of all others. Taking it from the total would lose them beside a huge one."""
    values = np.moveaxis(values, axis, 0)
    others = np.zeros(values.shape)
    others[1:] = np.cumsum(values[:-1], axis=0)
    others[:-1] += np.cumsum(values[:0:-1], axis=0)[::-1]
    return np.moveaxis(others, 0, axis)


def remainder(whole: Array, part: Array) -> Array:
    """A difference of sums, with what rounding leaves of an exact zero removed."""
    rest = whole - part
    return np.where(rest > 1e-13 * whole, rest, 0.0)
