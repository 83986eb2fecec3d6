"""Settles summaries in the order that they need each other, and hands them out as tallies."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from evalreport.engine.accumulating import NO_RUN, ChunkView, Order, Parts, Pass, Selection, Setup
from evalreport.metrics.census import CENSUS, Census
from evalreport.metrics.summary import Rows, Summary
from evalreport.metrics.tally import Tally
from evalreport.predictions import Chunk, Layout, Output


def _needs(order: Order) -> Iterator[Order]:
    selection, run, summary = order
    if summary.of_chunk and not summary.as_given:
        yield Order(selection, NO_RUN, CENSUS)
    for owner in (run, *summary.peers):
        yield from (Order(selection, owner, earlier) for earlier in summary.after)


class Engine(ABC):
    """Rows in memory and rows in a stream differ only in when the parts are made."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.setup = layout, Setup(layout)
        self._settled: defaultdict[tuple[Selection, str], dict[str, Any]] = defaultdict(dict)

    def tally(self, selection: Selection, run: str = NO_RUN) -> Tally:
        output = self.setup.constants.get(run) or self.layout.outputs.get(run) or Output()
        if run in self.setup.thresholds:
            output = output.cut_at(self.setup.thresholds[run])
        return Tally(self.layout, output, partial(self._fetch, selection, run))

    def census(self, selection: Selection) -> Census:
        return self.tally(selection)[CENSUS]

    def _fetch(self, selection: Selection, run: str, summary: Summary[Any]) -> Any:
        order = Order(selection, NO_RUN if summary == CENSUS else run, summary)
        if not self._has(order):
            self._make(order)
        return self._settled[order.selection, order.run][summary.name]

    def _has(self, order: Order) -> bool:
        return order.summary.name in self._settled[order.selection, order.run]

    def _settle(self, order: Order, part: Any) -> None:
        tally = self.tally(order.selection, order.run)
        self._settled[order.selection, order.run][order.summary.name] = order.summary.settle(part, tally)

    def change(self, setup: Setup) -> None:
        """Rows are dealt or cut anew, so nothing that was settled still holds."""
        self.setup = setup
        self._settled.clear()

    @abstractmethod
    def _make(self, order: Order) -> None: ...

    @abstractmethod
    def expect(self, orders: Iterable[Order]) -> None:
        """Says what will be read. Anything may be read without it, but in a stream at the price of a pass."""

    @abstractmethod
    def release(self, selection: Selection, run: str | None = None) -> None:
        """Says that a subset, or one run on it, is done with."""


class MemoryEngine(Engine):
    """All rows are one chunk, so a summary is made when it is first read, and one model at a time takes memory."""

    def __init__(self, layout: Layout, chunk: Chunk) -> None:
        super().__init__(layout)
        self.chunk, self._lock = chunk, threading.Lock()
        self._views: dict[Selection, ChunkView] = {}
        self._cells: defaultdict[tuple[Selection, str], list[str]] = defaultdict(list)

    def _make(self, order: Order) -> None:
        for need in _needs(order):
            self._fetch(*need)
        selection, run, summary = order
        self._settle(order, self._view(selection).part(run, summary) if summary.of_chunk else None)
        if summary.by_unit:
            self._cells[selection, run].append(summary.name)

    def _view(self, selection: Selection) -> ChunkView:
        with self._lock:
            if selection not in self._views:
                self._views[selection] = ChunkView(self.chunk, self.setup, self._settled, selection)
            return self._views[selection]

    def rows(self, selection: Selection, run: str = NO_RUN, *, as_given: bool = False) -> Rows:
        """For the few steps that need all rows at once, and so are not for streams."""
        self.census(selection)
        return self._view(selection).rows(run, as_given)

    def change(self, setup: Setup) -> None:
        for selection in list(self._views):
            self.release(selection)
        super().change(setup)

    def expect(self, orders: Iterable[Order]) -> None:
        pass

    def release(self, selection: Selection, run: str | None = None) -> None:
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

    def _make(self, order: Order) -> None:
        self.expect([order])

    def _is_empty(self, order: Order) -> bool:
        census = self._settled[order.selection, NO_RUN].get(CENSUS.name)
        return census is not None and not census.carrying

    def expect(self, orders: Iterable[Order]) -> None:
        with self._lock:
            waiting = self._with_needs(orders)
            while waiting := [order for order in waiting if not self._has(order) and not self._is_empty(order)]:
                ready = [order for order in waiting if all(map(self._has, _needs(order)))]
                if free := [order for order in ready if order.summary.of_chunk is None]:
                    for order in free:
                        self._settle(order, None)
                else:
                    self._run_pass(ready)

    def _with_needs(self, orders: Iterable[Order]) -> list[Order]:
        found: dict[Order, None] = {}
        pending = list(orders)
        while pending:
            order = pending.pop()
            order = order._replace(run=NO_RUN) if order.summary == CENSUS else order
            if order not in found and not self._has(order):
                found[order] = None
                pending += _needs(order)
        return sorted(found, key=lambda order: (order.run, order.summary.name))

    def _run_pass(self, orders: list[Order]) -> None:
        prepared: defaultdict[tuple[Selection, str], dict[str, Any]] = defaultdict(dict)
        for selection, run, summary in (need for order in orders for need in _needs(order)):
            prepared[selection, run][summary.name] = self._settled[selection, run][summary.name]
        parts = self._sweep(Pass(self.setup, orders, prepared))
        for order in orders:
            self._settle(order, parts.pop(order.key, None))

    def release(self, selection: Selection, run: str | None = None) -> None:
        pass
