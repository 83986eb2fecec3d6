"""Runs independent jobs side by side. NumPy releases the interpreter's lock, so threads are enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(job: Callable[[T], R], items: Iterable[T], workers: int = 2) -> Iterator[R]:
    """The results in order. Few jobs run ahead of the reader, since each holds a sort or a chunk in memory."""

    def quietly(item: T) -> R:
        with np.errstate(all="ignore"):  # NaN is how a formula says "undefined"
            return job(item)

    pool, started = ThreadPoolExecutor(workers), deque[Future[R]]()
    try:
        for item in items:
            started.append(pool.submit(quietly, item))
            if len(started) > workers + 1:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
