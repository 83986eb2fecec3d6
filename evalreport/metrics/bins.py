"""Sorting in a form that merges. Edges are values that occur, and each edge and each gap between two is a bin.

With every value for an edge that is the exact sort. A stream takes a sample of them, drawn by position.
"""

from dataclasses import dataclass

import numpy as np

from evalreport.metrics.summary import Rows, lots
from evalreport.truth import Array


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


def locate(edges: Array, values: Array, labels: Array | None = None) -> Array:
    """Each value's bin from the lowest up, or that bin's entry in `labels`. Odd bins are the edges themselves."""
    labels = np.arange(n_bins(edges), dtype=np.min_scalar_type(2 * n_bins(edges))) if labels is None else labels
    if not len(values):
        return labels[:0]
    # Sorting first is several times as fast as a binary search for each value.
    order = np.argsort(values)
    ranked, ends = values[order], np.empty(n_bins(edges), np.intp)
    ends[0:-1:2] = starts = np.searchsorted(ranked, edges, "left")
    # Most edges are met once at most, which needs no second search.
    ends[1::2] = starts + (ranked.take(starts, mode="clip") == edges)
    tied = np.flatnonzero(ranked.take(starts + 1, mode="clip") == edges)
    ends[1::2][tied] = np.searchsorted(ranked, edges[tied], "right")
    ends[-1] = len(values)
    del ranked
    found = np.empty(len(values), labels.dtype)
    found[order] = np.repeat(labels, np.diff(ends, prepend=0))
    return found


def count_below(few_edges: Array, values: Array) -> Array:
    """As `searchsorted`, whose every step is a branch that the processor cannot foresee. For up to 255 edges."""
    passed = np.zeros(len(values), np.uint8)
    for edge in few_edges:
        passed += (values > edge).view(np.uint8)
    return passed.astype(np.intp)
