"""Passes over a stream's spans, on this machine's threads or on a cluster."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Protocol, TypeVar

import numpy as np

from evalreport.engine.accumulating import Parts, Pass
from evalreport.engine.tallying import StreamEngine
from evalreport.engine.threads import in_parallel
from evalreport.inputs.assembly import Inputs
from evalreport.inputs.fingerprint import stream_fingerprint
from evalreport.inputs.profile import Profile, settle
from evalreport.inputs.stream import Span, Stream
from evalreport.predictions import Layout, Split
from evalreport.results import Note

T = TypeVar("T")
FINEST = 1 << 15
_COARSEST = 1 << 11
_ALL_EDGES = 1 << 22  # over all subsets, classes and runs
_MOST_THREADS = 8


class Workers(Protocol):
    def __call__(self, job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
        """The results, in the order of the spans."""


def on_threads(job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
    return in_parallel(job, spans, _MOST_THREADS)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


@dataclass
class _Passes:
    workers: Workers
    progress: Callable[[str], None]
    rows: int
    done: int = 0

    def run(self, job: Callable[[Span], T], spans: list[Span]) -> Iterator[T]:
        self.done += 1
        started = time.monotonic()
        self.progress(f"Pass {self.done}: 0 of {self.rows:,} rows")
        for span, result in zip(spans, self.workers(job, spans), strict=True):
            left = (time.monotonic() - started) * (self.rows / span.stop - 1)
            self.progress(
                f"Pass {self.done}: {span.stop:,} of {self.rows:,} rows, about {_duration(left)} left in this pass"
            )
            yield result


def _accumulate(stream: Stream, work: Pass, span: Span) -> Parts:
    return work.merge(map(work.accumulate, stream.chunks(span)))


def _fineness(layout: Layout) -> int:
    subsets = len(layout.rows) + sum(len(slicing.slices) for slicing in layout.slicings)
    rankings = subsets * len(layout.outputs) * (1 if layout.has_positive else max(len(layout.classes), 1))
    return int(np.clip(_ALL_EDGES // rankings, min(_COARSEST, FINEST), FINEST))


def open_stream(stream: Stream, workers: Workers, progress: Callable[[str], None]) -> tuple[Inputs, StreamEngine]:
    job, task, passes = stream.job, stream.task, _Passes(workers, progress, stream.length)
    if task.has_labels or stream.counted_bins:
        stream = stream.knowing(reduce(add, passes.run(stream.glance, stream.spans())))
    profile, spans = Profile(), stream.spans()
    for index, found in enumerate(passes.run(stream.profile, list(spans))):
        spans[index] = replace(spans[index], before=Counter[Split](profile.rows))
        profile += found
    settled = settle(job, task, stream.classes, profile, has_folds=bool(job.config.data.fold))
    layout, reader = (
        replace(settled.layout, fineness=_fineness(settled.layout)),
        replace(stream, codebook=settled.codebook),
    )

    def sweep(work: Pass) -> Parts:
        return work.merge(passes.run(partial(_accumulate, reader, work), spans))

    head, notes = stream.head(), settled.notes
    if not job.config.data.id and (others := [run.model for run in job.runs if head.by_run[run.key] is not head.main]):
        notes = [Note(code="paired_by_position", params={"models": list(dict.fromkeys(others))}), *notes]
    inputs = Inputs(
        job,
        layout,
        notes,
        stream_fingerprint(task.name, layout, profile.row_sum),
        "id" if job.config.data.id else head.main.unit,
        settled.groups,
        {path: file.length for (path, _), file in stream.files.items()},
    )
    return inputs, StreamEngine(layout, sweep)
