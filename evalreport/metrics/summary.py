"""What may be asked of rows that come in chunks.

A *summary* is made from one chunk at a time, and the parts merge. It sees no other row, only the summaries that it
names in `after`, which an earlier pass has merged and settled. A *cell* is the commonest kind: it sums something over
the rows of each *unit* (a row, a group, or a block of either), so its parts add up and a resample is a weighted sum.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import add
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from evalreport.predictions import Layout, Output, Sample, Slice
from evalreport.truth import Array, Ragged, scrambled

CACHE_ROWS = 1 << 17  # longer temporaries leave the processor's cache; with shorter ones, threads wait for each other
T = TypeVar("T")


class Settled(Protocol):
    """The summaries that are settled so far, for one run on one subset."""

    @property
    def layout(self) -> Layout: ...
    @property
    def output(self) -> Output: ...
    def __getitem__(self, summary: "Summary[T]", /) -> T: ...


def _as_merged(part: Any, known: Settled) -> Any:
    return part


@dataclass(frozen=True)
class Summary(Generic[T]):
    """Summaries with one name are one summary, in any process."""

    name: str
    of_chunk: Callable[["Rows"], Any] | None = field(compare=False)  # None if it follows from `after` alone
    merge: Callable[[Any, Any], Any] = field(default=add, compare=False)
    settle: Callable[[Any, Settled], T] = field(default=_as_merged, compare=False)
    after: tuple["Summary[Any]", ...] = field(default=(), compare=False)
    peers: tuple[str, ...] = field(default=(), compare=False)  # other runs that it reads, with their own `after`
    as_given: bool = field(default=False, compare=False)  # it sees weights unscaled, and the rows that have none
    span: int | None = field(default=None, compare=False)  # of a cell: the rows that are summed at a time

    @property
    def by_unit(self) -> bool:
        return self.span is not None


Cell = Summary[Array]


def cell(name: str, sums: Callable[["Rows"], Array], *after: Summary[Any], is_wide: bool = False) -> Cell:
    """A wide one has dozens of sums for each unit, which would outnumber the rows of a short span."""
    return Summary(name, sums, after=after, span=4 * CACHE_ROWS if is_wide else CACHE_ROWS)


def mean_cell(name: str, by_row: Callable[["Rows"], Array], *after: Summary[Any]) -> Cell:
    return cell(name, lambda rows: rows.total(by_row(rows)), *after)


def derived(name: str, settle: Callable[[Settled], T], *after: Summary[Any]) -> Summary[T]:
    """Something that follows from other summaries, and costs no pass over the rows."""
    return Summary(name, None, settle=lambda _, known: settle(known), after=after)


@dataclass(frozen=True)
class Rows:
    """One run on one chunk of a subset. Unless a summary takes them as given, weights are above 0 and average 1."""

    layout: Layout
    sample: Sample
    output: Output
    unit: Array
    n_units: int = 1
    prepared: Mapping[str, Any] = field(default_factory=dict)
    peer: Callable[[str], "Rows"] = field(default_factory=lambda: dict[str, Rows]().__getitem__)
    describe: Callable[[int], tuple[str, Slice]] = lambda position: (str(position), {})  # a row's name and slices
    _within: tuple["Rows", slice] | None = None
    _kept: dict[Callable[["Rows"], Array], Array] = field(default_factory=dict, init=False, repr=False)
    _spans: dict[int, list["Rows"]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, summary: Summary[T]) -> T:
        found: T = self.prepared[summary.name]
        return found

    @property
    def truth(self) -> Array:
        return self.sample.truth.values

    @cached_property
    def weight(self) -> Array | None:
        return self.sample.total_weight

    @property
    def n_classes(self) -> int:
        return len(self.layout.classes)

    @property
    def prediction(self) -> Array:
        return given(self.output.prediction)

    @property
    def score(self) -> Array:
        return given(self.output.score)

    @property
    def probability(self) -> Array:
        return given(self.output.probability)

    def kept(self, by_row: Callable[["Rows"], Array]) -> Array:
        """A costly value for each row, along the last axis, which several summaries share."""
        if self._within:
            return self._within[0].kept(by_row)[..., self._within[1]]
        if by_row not in self._kept:
            self._kept[by_row] = by_row(self)
        return self._kept[by_row]

    def forget(self) -> None:
        self._kept.clear()
        self._spans.clear()

    def spans(self, size: int = CACHE_ROWS) -> list["Rows"]:
        if len(self) <= size:
            return [self]
        if size not in self._spans:
            alone = replace(self.sample, outputs={})
            self._spans[size] = [
                replace(
                    self, sample=alone.take(at), output=self.output.take(at), unit=self.unit[at], _within=(self, at)
                )
                for at in (slice(start, start + size) for start in range(0, len(self), size))
            ]
        return self._spans[size]

    def narrow_spans(self) -> list["Rows"]:
        """Spans small enough that copies of their rows × classes matrices do not matter."""
        return self.spans(max(1, (1 << 21) // self.n_classes))

    def weighted(self, values: Array | None) -> Array | None:
        if self.weight is None or values is None:
            return self.weight if values is None else values
        return np.asarray(values * self.weight)

    def total(self, values: Array | None = None) -> Array:
        """Each unit's weighted sum of `values`, or its weight."""
        return self._spread(np.bincount(self.unit, self.weighted(values), self.n_units + 1))

    def total_by(self, codes: Array, n_codes: int, values: Array | None = None) -> Array:
        """The same, apart for each code: units × codes."""
        places = self.unit * n_codes
        places += codes
        return self._spread(
            np.bincount(places, self.weighted(values), (self.n_units + 1) * n_codes).reshape(-1, n_codes)
        )

    def total_of_items(self, codes: Ragged, n_codes: int) -> Array:
        """The same, where a case has any number of codes."""
        weight = None if self.weight is None else self.weight[codes.owners]
        sums = np.bincount(self.unit[codes.owners] * n_codes + codes.items, weight, (self.n_units + 1) * n_codes)
        return self._spread(sums.reshape(-1, n_codes))

    def _spread(self, sums: Array) -> Array:
        """What lies in the unit after the last belongs to all units evenly."""
        return sums[:-1].astype(float, copy=False) if self.sample.count is None else sums[:-1] + sums[-1] / self.n_units

    def cases(self, where: Array) -> int:
        """How many these rows stand for."""
        return int(np.count_nonzero(where) if self.sample.count is None else self.sample.count[where].sum())

    def binned(self, codes: Array, n_codes: int, values: Array | None = None) -> Array:
        """Each code's weighted sum, over all units."""
        return np.bincount(codes, self.weighted(values), n_codes).astype(float, copy=False)


def given(values: Array | None) -> Array:
    assert values is not None, "a summary read something that its metric or task does not ask for"
    return values


def lots(rows: Rows) -> Array:
    """A random number for each row, which depends on its position alone."""
    return scrambled(rows.sample.position)


def each(merge: Callable[[Any, Any], Any]) -> Callable[[list[Any], list[Any]], list[Any]]:
    """Merges lists of parts, such as one for each class."""
    return lambda first, second: [merge(*pair) for pair in zip(first, second, strict=True)]


WEIGHT = cell("weight", Rows.total)
