"""Notices a test set that is there several times over, as repeated cross-validation leaves it."""

import numpy as np

from evalreport.predictions import Array
from evalreport.results import Note

_FEWEST_ROWS = 20  # in one repeat; a shorter pattern may be chance, or the order of a design
_FEWEST_CHANGES = 8
_FEWEST_VALUES = 30


def _times_in_order(truth: Array) -> int:
    """How often the shortest run of rows that tiles the truth is there."""
    n = len(truth)
    small = [size for size in range(1, int(n**0.5) + 1) if n % size == 0]
    for size in sorted({*small, *(n // size for size in small)} - {n}):
        if np.array_equal(truth[: min(size, 64)], truth[size : size + min(size, 64)]) and np.array_equal(
            truth[size:], truth[:-size]
        ):
            block = truth[:size].reshape(size, -1)
            is_cycle = truth.dtype.kind != "f" and len(np.unique(block, axis=0)) == size  # each class in turn
            changes = np.count_nonzero((block[1:] != block[:-1]).any(axis=1))
            return n // size if size >= _FEWEST_ROWS and changes >= _FEWEST_CHANGES and not is_cycle else 1
    return 1


def _times_in_any_order(truth: Array) -> int:
    """For measured values, whose counts would share no factor by chance."""
    if truth.dtype.kind != "f" or np.count_nonzero(truth == truth[0]) < 2:
        return 1
    counts = np.unique(truth, return_counts=True)[1]
    return int(np.gcd.reduce(counts)) if len(counts) >= _FEWEST_VALUES else 1


def repeated_rows(truth: Array) -> list[Note]:
    times = max(_times_in_order(truth), _times_in_any_order(truth))
    return [Note(code="repeated_rows", params={"count": times, "rows": len(truth) // times})] if times > 1 else []
