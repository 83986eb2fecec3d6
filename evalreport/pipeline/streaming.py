"""Passes over a stream's spans, on this machine's threads or on a cluster."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from evalreport.engine.accumulating import Parts, Pass
from evalreport.engine.tallying import StreamEngine
from evalreport.engine.threads import in_parallel
from evalreport.inputs.loader import Span
from evalreport.inputs.loading import Inputs, Workers
from evalreport.predictions import Chunk, Layout

T = TypeVar("T")
FINEST = 1 << 15
_COARSEST = 1 << 11
_ALL_EDGES = 1 << 22  # over all subsets, classes and runs
_MOST_THREADS = 8


def on_threads(job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
    return in_parallel(job, spans, min(_MOST_THREADS, os.cpu_count() or 1))


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


@dataclass
class Passes:
    workers: Workers
    progress: Callable[[str], None]
    rows: int
    done: int = 0

    def __call__(self, job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
        self.done += 1
        started = time.monotonic()
        self.progress(f"Pass {self.done}: 0 of {self.rows:,} rows")
        for span, result in zip(spans, self.workers(job, spans), strict=True):
            left = (time.monotonic() - started) * (self.rows / span.cuts[-1] - 1)
            self.progress(
                f"Pass {self.done}: {span.cuts[-1]:,} of {self.rows:,} rows, about {_duration(left)} left in this pass"
            )
            yield result


def _accumulate(chunks: Callable[[Span], Iterator[Chunk]], work: Pass, span: Span) -> Parts:
    return work.merge(map(work.accumulate, chunks(span)))


def _fineness(layout: Layout) -> int:
    subsets = len(layout.rows) + sum(len(slicing.slices) for slicing in layout.slicings)
    rankings = subsets * len(layout.outputs) * (1 if layout.has_positive else max(len(layout.classes), 1))
    return int(np.clip(_ALL_EDGES // rankings, min(_COARSEST, FINEST), FINEST))


def stream_engine(inputs: Inputs, passes: Passes) -> tuple[Inputs, StreamEngine]:
    def sweep(work: Pass) -> Parts:
        return work.merge(passes(partial(_accumulate, inputs.chunks, work), inputs.spans))

    layout = replace(inputs.layout, fineness=_fineness(inputs.layout))
    return replace(inputs, layout=layout), StreamEngine(layout, sweep)
