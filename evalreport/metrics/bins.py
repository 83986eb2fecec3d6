"""Sorting in a form that merges. Edges are values that occur, and each edge and each gap between two is a bin.

With every value for an edge that is the exact sort. A stream takes a sample of them, drawn by position.
"""

from dataclasses import dataclass

import numpy as np

from evalreport.metrics.summary import CACHE_ROWS, Rows, lots
from evalreport.truth import Array

_SLOTS_AN_EDGE = 4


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


def n_bins(edges: Array) -> int:
    return 2 * len(edges) + 1


def _keys(values: Array) -> Array:
    """Whole numbers that never fall as the values rise: the bits of each in single precision."""
    with np.errstate(over="ignore"):
        bits = (values.astype(np.float32) + 0).view(np.int32)
    return np.asarray(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def locate(edges: Array, values: Array) -> Array:
    """Each value's bin from the lowest up. Odd bins are the edges themselves.

    A guide table (Chen and Asau 1974) leaves most values one edge to be compared with. Each 128th of an octave has
    slots in proportion to its edges, so that it suits any spread of scores.
    """
    found = np.zeros(len(values), np.int32)
    if not len(edges):
        return found
    keys = _keys(edges)
    widths = _SLOTS_AN_EDGE * np.bincount((keys >> 16) - (keys[0] >> 16)) + 1
    starts = np.cumsum(widths) - widths

    def slots(own: Array) -> Array:
        stretch = ((own >> 16) - (keys[0] >> 16)).astype(np.intp)
        return np.asarray(starts.take(stretch) + ((own & 0xFFFF) * widths.take(stretch) >> 16))

    held = np.bincount(slots(keys), minlength=widths.sum())
    guide = np.where(held > 1, -2, np.cumsum(held) - held).astype(np.int32)
    for start in range(0, len(values), CACHE_ROWS // 4):
        part = values[start : start + CACHE_ROWS // 4]
        below = guide.take(slots(_keys(part).clip(keys[0], keys[-1])))
        edge = edges.take(below, mode="clip")
        found[start : start + len(part)] = 2 * below + (part >= edge) + (part > edge)
    crowded = np.flatnonzero(found < 0)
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
