"""Runs independent jobs side by side. NumPy releases the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")
_MOST_WORKERS = 2  # each holds a model's sort in memory


def in_parallel(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    def quietly(item: T) -> R:
        with np.errstate(all="ignore"):  # NaN is how a formula says "undefined"
            return job(item)

    pool = ThreadPoolExecutor(min(_MOST_WORKERS, os.cpu_count() or 1))
    try:
        return list(pool.map(quietly, items))
    finally:
        pool.shutdown(cancel_futures=True)
