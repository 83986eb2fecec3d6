"""Rows become tallies, and tallies become sums.

A *unit* is what gets resampled: a row, a group, or a block of either. A *cell* is a function that sums something
over the rows of each unit. A metric reads cells from `Sums`, and its arithmetic is the same whether they were summed
over all units, over each resample's units, or not at all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from evalreport.predictions import Array, Output, Sample, pick

CHUNK_ROWS = 1 << 16  # temporaries of this length stay in the processor's cache
T = TypeVar("T")


class Undefined(Exception):
    """A metric has no value on these rows; the argument is the reason's code."""


@dataclass(frozen=True)
class Rows:
    """One model's rows, or a chunk of them. Weights are above zero."""

    n_classes: int
    truth: Array
    output: Output
    weight: Array | None
    unit: Array
    n_units: int
    counted: int  # the n of the whole set, rows of weight zero included
    parent: "Rows | None" = None
    span: slice = field(default_factory=lambda: slice(None))
    _summaries: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, sample: Sample, output: Output, unit: Array | None = None, n_units: int = 1) -> Self:
        unit = np.zeros(len(sample), np.intp) if unit is None else unit
        counted = len(sample) + sample.weightless
        return cls(len(sample.classes), sample.truth, output, sample.weight, unit, n_units, counted)

    def __len__(self) -> int:
        return len(self.truth)

    def _given(self, values: Array | None) -> Array:
        assert values is not None, "a metric read an output that it does not declare in `needs`"
        return values

    @property
    def prediction(self) -> Array:
        return self._given(self.output.prediction)

    @property
    def score(self) -> Array:
        return self._given(self.output.score)

    @property
    def probability(self) -> Array:
        return self._given(self.output.probability)

    def summary(self, summarise: Callable[["Rows"], T]) -> T:
        """Something that needs all rows at once, such as a sort. It is made once, and every chunk sees the same."""
        whole = self.parent or self
        if summarise not in whole._summaries:
            whole._summaries[summarise] = summarise(whole)
        found: T = whole._summaries[summarise]
        return found

    def chunks(self, size: int = CHUNK_ROWS) -> Iterator["Rows"]:
        for start in range(0, len(self), size):
            span = slice(start, start + size)
            yield replace(
                self,
                truth=self.truth[span],
                output=self.output.take(span),
                weight=pick(self.weight, span),
                unit=self.unit[span],
                parent=self,
                span=span,
            )

    def narrow_chunks(self) -> Iterator["Rows"]:
        """Chunks small enough that copies of their rows × classes matrices do not matter."""
        return self.chunks(max(1, (1 << 22) // self.n_classes))

    def weighted(self, values: Array | None) -> Array | None:
        if self.weight is None or values is None:
            return self.weight if values is None else values
        return np.asarray(values * self.weight)

    def total(self, values: Array | None = None) -> Array:
        """Each unit's weighted sum of `values`, or its weight."""
        return np.bincount(self.unit, self.weighted(values), self.n_units).astype(float, copy=False)

    def total_by(self, codes: Array, n_codes: int, values: Array | None = None) -> Array:
        """The same, apart for each code: units × codes."""
        sums = np.bincount(self.unit * n_codes + codes, self.weighted(values), self.n_units * n_codes)
        return sums.astype(float, copy=False).reshape(self.n_units, n_codes)


Cell = Callable[[Rows], Array]


class Sums:
    """Cells by their function, each made when it is first read."""

    def __init__(self, rows: Rows, make: Callable[[Cell], Array], whole: "Sums | None" = None) -> None:
        self.rows = rows
        self.cells: dict[Cell, Array] = {}
        self._make = make
        self._whole = whole

    def __getitem__(self, cell: Cell) -> Array:
        if cell not in self.cells:
            self.cells[cell] = self._make(cell)
        return self.cells[cell]

    @property
    def whole(self) -> "Sums":
        """The sums over the rows as observed, for what a resample must hold fixed."""
        return self._whole or self


class Tally:
    """One model's cells on one set of rows: by unit, and in total."""

    def __init__(self, rows: Rows, chunk_rows: int = CHUNK_ROWS) -> None:
        chunks = list(rows.chunks(chunk_rows))
        by_unit = Sums(rows, lambda cell: sum(map(cell, chunks[1:]), cell(chunks[0])))
        self.rows = rows
        # Two views of the same cells, so that no reference cycle keeps a sort in memory after its use.
        self.total = Sums(rows, lambda cell: by_unit[cell].sum(axis=0))
        self.by_unit = Sums(rows, by_unit.__getitem__, self.total)
        self._made = by_unit.cells

    def resampled(self, counts: Array) -> Sums:
        """Every resample at once, from how often it draws each unit. Cells made so far share one product."""
        by_unit = self.by_unit
        sums = Sums(self.rows, lambda cell: np.tensordot(counts, by_unit[cell], 1), self.total)
        if self._made:
            flat = [made.reshape(len(made), -1) for made in self._made.values()]
            parts = np.split(counts @ np.hstack(flat), np.cumsum([made.shape[1] for made in flat])[:-1], axis=1)
            for (cell, made), part in zip(self._made.items(), parts, strict=True):
                sums.cells[cell] = part.reshape(len(counts), *made.shape[1:])
        return sums


def weight(rows: Rows) -> Array:
    return rows.total()


def ratio(top: Array, bottom: Array) -> Array:
    """NaN, meaning undefined, where the bottom is not above zero."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def remainder(whole: Array, part: Array) -> Array:
    """A difference of sums, with what rounding leaves of an exact zero removed."""
    rest = whole - part
    return np.where(rest > 1e-13 * whole, rest, 0.0)
