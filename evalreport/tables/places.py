"""Where each row of a table came from. It holds no column's data."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from evalreport.tables.cells import Arrow, as_text
from evalreport.truth import Array


class PartPlaces(NamedTuple):
    start: int
    name: str  # as the config would name it
    short_name: str  # within its folder
    places: "Places"


@dataclass(frozen=True)
class Places:
    lines: Array | int = 1  # each row's place in the file, or the first of consecutive places
    unit: str = "row"
    index: Arrow | None = None  # a DataFrame's labels, which stand for lines
    parts: tuple[PartPlaces, ...] = ()
    rows: Array | None = None

    def take(self, rows: Array | None) -> Self:
        return self if rows is None else replace(self, rows=rows if self.rows is None else self.rows[rows])

    def window(self, start: int, stop: int) -> Self:
        lines = self.lines + start if isinstance(self.lines, int) else self.lines[start:stop]
        return replace(self, lines=lines, index=None if self.index is None else self.index[start:stop])

    def _within(self, row: int) -> tuple[PartPlaces | None, "Places", int]:
        row = int(row if self.rows is None else self.rows[row])
        if not self.parts:
            return None, self, row
        part = self.parts[bisect_right(self.parts, row, key=lambda part: part.start) - 1]
        return part, part.places, row - part.start

    def line(self, row: int) -> int:
        _, own, row = self._within(row)
        return own.lines + row if isinstance(own.lines, int) else int(own.lines[row])

    def _label(self, row: int) -> str:
        _, own, at = self._within(row)
        return str(self.line(row) if own.index is None else as_text(own.index.slice(at, 1))[0].as_py())

    def name(self, row: int) -> str:
        part = self._within(row)[0]
        return f"{part.short_name}:{self._label(row)}" if part else self._label(row)

    def describe(self, table: str, row: int) -> str:
        part, own, _ = self._within(row)
        return f"{part.name if part else table}, {own.unit} {self._label(row)}"
