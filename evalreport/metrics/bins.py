"""Sorting in a form that merges. Edges are values that occur, and each edge and each gap between two is a bin.

With every value for an edge that is the exact sort. A stream takes a sample of them, drawn by position.
"""

from dataclasses import dataclass

import numpy as np

from evalreport.metrics.summary import CACHE_ROWS, Rows, lots
from evalreport.truth import Array

_SLOTS_AN_EDGE = 8
_WORTH_KEEPING = range(1 << 14, 1 << 16)


@dataclass(frozen=True)
class ValueSample:
    """The values whose lots are lowest, or with no `most` all values."""

    values: Array
    lots: Array
    most: int | None

    @classmethod
    def of(cls, values: Array, drawn: Array, most: int | None) -> "ValueSample":
        if most is None or len(values) <= most:
            return cls(values, drawn, most)
        kept = np.argpartition(drawn, most)[:most]
        return cls(values[kept], drawn[kept], most)

    def __add__(self, other: "ValueSample") -> "ValueSample":
        return ValueSample.of(np.concatenate([self.values, other.values]), np.append(self.lots, other.lots), self.most)


def draw(rows: Rows, values: Array, among: Array | slice, most: int | None) -> ValueSample:
    among = among if isinstance(among, slice) or among.dtype != bool else np.flatnonzero(among)  # faster than a mask
    return ValueSample.of(values[among], np.zeros(0, np.uint64) if most is None else rows.kept(lots)[among], most)


def _keys(values: Array, *, signed: bool) -> Array:
    """Whole numbers that never fall as the values rise: their bits in single precision. Unless `signed`, from 0 on."""
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    if not signed:
        return singles.view(np.int32)
    bits = (singles + 0).view(np.int32)
    return np.asarray(bits ^ ((bits >> 31) & 0x7FFFFFFF))


class _Guide:
    """A guide table (Chen and Asau 1974), which leaves most values one edge to be compared with.

    Each 128th of an octave has slots in proportion to its edges, so that it suits any spread of scores.
    """

    def __init__(self, edges: Array) -> None:
        self._signed = bool(np.signbit(edges[0]))
        keys = _keys(edges, signed=self._signed)
        self._low, self._high = keys[0], keys[-1]
        self._widths = _SLOTS_AN_EDGE * np.bincount((keys >> 16) - (self._low >> 16)) + 1
        self._starts = np.cumsum(self._widths) - self._widths
        held = np.bincount(self._slots(keys), minlength=self._widths.sum())
        crowded = len(edges) + 1
        self._below = np.where(held > 1, crowded, np.cumsum(held) - held).astype(np.min_scalar_type(crowded))

    def _slots(self, keys: Array) -> Array:
        stretch = np.subtract(keys >> 16, self._low >> 16, dtype=np.intp)
        return np.asarray(self._starts.take(stretch) + ((keys & 0xFFFF) * self._widths.take(stretch) >> 16))

    def below(self, values: Array) -> Array:
        """How many edges lie in earlier slots; more than there are, where a value's own slot has several."""
        slots = self._slots(_keys(values, signed=self._signed).clip(self._low, self._high))
        return self._below.take(slots).astype(np.intp)


class Edges:
    def __init__(self, values: Array) -> None:
        self.values = np.unique(values)
        self.n_bins = 2 * len(self.values) + 1
        # A stream's are read again for every chunk. Those of few edges are quick to make, and may be thousands.
        self._guide = _Guide(self.values) if len(self.values) in _WORTH_KEEPING else None

    def locate(self, values: Array) -> Array:
        """Each value's bin from the lowest up. Odd bins are the edges themselves."""
        edges, found = self.values, np.zeros(len(values), np.int32)
        if not len(edges):
            return found
        guide = self._guide or _Guide(edges)
        for start in range(0, len(values), CACHE_ROWS // 2):
            part = values[start : start + CACHE_ROWS // 2]
            edge = edges.take(below := guide.below(part), mode="clip")
            found[start : start + len(part)] = 2 * below + ((part >= edge).view(np.int8) + (part > edge).view(np.int8))
        crowded = np.flatnonzero(found >= self.n_bins)
        crowded = crowded[np.argsort(values[crowded])]  # a binary search is several times as fast for values in order
        passed = np.searchsorted(edges, ranked := values[crowded])
        found[crowded] = 2 * passed + (edges.take(passed, mode="clip") == ranked)
        return found


def count_below(few_edges: Array, values: Array) -> Array:
    """As `searchsorted`, whose every step is a branch that the processor cannot foresee. For up to 255 edges."""
    passed = np.zeros(len(values), np.uint8)
    for edge in few_edges:
        passed += (values > edge).view(np.uint8)
    return passed
