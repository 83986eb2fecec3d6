"""Settles summaries in the order that they need each other, and hands them out as tallies."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from evalreport.engine.accumulating import NO_RUN, ChunkView, Design, Parts, Pass, Request, RowFilter
from evalreport.metrics.row_counts import ROW_COUNTS, RowCounts
from evalreport.metrics.summary import Rows, Summary
from evalreport.metrics.tally import Tally
from evalreport.predictions import Chunk, Layout, Output


def _needs(request: Request) -> Iterator[Request]:
    selection, run, summary = request
    if summary.of_chunk and not summary.as_given:
        yield Request(selection, NO_RUN, ROW_COUNTS)
    for owner in (run, *summary.peers):
        yield from (Request(selection, owner, earlier) for earlier in summary.after)


class Engine(ABC):
    """Rows in memory and rows in a stream differ only in when the parts are made."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.design = layout, Design(layout)
        self._settled: defaultdict[tuple[RowFilter, str], dict[str, Any]] = defaultdict(dict)

    def tally(self, selection: RowFilter, run: str = NO_RUN) -> Tally:
        output = self.design.constants.get(run) or self.layout.outputs.get(run) or Output()
        if run in self.design.thresholds:
            output = output.cut_at(self.design.thresholds[run])
        return Tally(self.layout, output, partial(self._fetch, selection, run))

    def row_counts(self, selection: RowFilter) -> RowCounts:
        return self.tally(selection)[ROW_COUNTS]

    def _fetch(self, selection: RowFilter, run: str, summary: Summary[Any]) -> Any:
        request = Request(selection, NO_RUN if summary == ROW_COUNTS else run, summary)
        if not self._has(request):
            self._make(request)
        return self._settled[request.selection, request.run][summary.name]

    def _has(self, request: Request) -> bool:
        return request.summary.name in self._settled[request.selection, request.run]

    def _settle(self, request: Request, part: Any) -> None:
        tally = self.tally(request.selection, request.run)
        self._settled[request.selection, request.run][request.summary.name] = request.summary.settle(part, tally)

    def change(self, design: Design) -> None:
        """Rows are dealt or cut anew, so nothing that was settled still holds."""
        self.design = design
        self._settled.clear()

    @abstractmethod
    def _make(self, request: Request) -> None: ...

    @abstractmethod
    def expect(self, requests: Iterable[Request]) -> None:
        """Says what will be read. Anything may be read without it, but in a stream at the price of a pass."""

    @abstractmethod
    def release(self, selection: RowFilter, run: str | None = None) -> None:
        """Says that a subset, or one run on it, is done with."""


class MemoryEngine(Engine):
    """All rows are one chunk, so a summary is made when it is first read, and one model at a time takes memory."""

    def __init__(self, layout: Layout, chunk: Chunk) -> None:
        super().__init__(layout)
        self.chunk, self._lock = chunk, threading.Lock()
        self._views: dict[RowFilter, ChunkView] = {}
        self._cells: defaultdict[tuple[RowFilter, str], list[str]] = defaultdict(list)

    def _make(self, request: Request) -> None:
        for need in _needs(request):
            self._fetch(*need)
        selection, run, summary = request
        self._settle(request, self._view(selection).part(run, summary) if summary.of_chunk else None)
        if summary.by_unit:
            self._cells[selection, run].append(summary.name)

    def _view(self, selection: RowFilter) -> ChunkView:
        with self._lock:
            if selection not in self._views:
                self._views[selection] = ChunkView(self.chunk, self.design, self._settled, selection)
            return self._views[selection]

    def rows(self, selection: RowFilter, run: str = NO_RUN, *, as_given: bool = False) -> Rows:
        """For the few steps that need all rows at once, and so are not for streams."""
        self.row_counts(selection)
        return self._view(selection).rows(run, as_given)

    def change(self, design: Design) -> None:
        for selection in list(self._views):
            self.release(selection)
        super().change(design)

    def expect(self, requests: Iterable[Request]) -> None:
        pass

    def release(self, selection: RowFilter, run: str | None = None) -> None:
        if run is not None:
            for name in self._cells.pop((selection, run), []):
                self._settled[selection, run].pop(name, None)
            # A binary model's places are small, and its paired tests will want them.
            if not self.layout.has_positive and selection in self._views:
                self._views[selection].forget(run)
            return
        if view := self._views.pop(selection, None):
            view.forget()
        for key in [key for key in list(self._settled) if key[0] == selection and key[1] != NO_RUN]:
            del self._settled[key]


class StreamEngine(Engine):
    """Each pass over the chunks makes every expected summary whose needs the passes before it have settled."""

    def __init__(self, layout: Layout, sweep: Callable[[Pass], Parts]) -> None:
        super().__init__(layout)
        self._sweep, self._lock = sweep, threading.RLock()

    def _make(self, request: Request) -> None:
        self.expect([request])

    def _is_empty(self, request: Request) -> bool:
        row_counts = self._settled[request.selection, NO_RUN].get(ROW_COUNTS.name)
        return row_counts is not None and not row_counts.carrying

    def expect(self, requests: Iterable[Request]) -> None:
        with self._lock:
            waiting = self._with_needs(requests)
            while waiting := [request for request in waiting if not self._has(request) and not self._is_empty(request)]:
                ready = [request for request in waiting if all(map(self._has, _needs(request)))]
                if free := [request for request in ready if request.summary.of_chunk is None]:
                    for request in free:
                        self._settle(request, None)
                else:
                    self._run_pass(ready)

    def _with_needs(self, requests: Iterable[Request]) -> list[Request]:
        found: dict[Request, None] = {}
        pending = list(requests)
        while pending:
            request = pending.pop()
            request = request._replace(run=NO_RUN) if request.summary == ROW_COUNTS else request
            if request not in found and not self._has(request):
                found[request] = None
                pending += _needs(request)
        return sorted(found, key=lambda request: (request.run, request.summary.name))

    def _run_pass(self, requests: list[Request]) -> None:
        prepared: defaultdict[tuple[RowFilter, str], dict[str, Any]] = defaultdict(dict)
        for selection, run, summary in (need for request in requests for need in _needs(request)):
            prepared[selection, run][summary.name] = self._settled[selection, run][summary.name]
        parts = self._sweep(Pass(self.design, requests, prepared))
        for request in requests:
            self._settle(request, parts.pop(request.key, None))

    def release(self, selection: RowFilter, run: str | None = None) -> None:
        pass
