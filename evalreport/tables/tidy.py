"""Text files in which each line is one row. pyarrow parses them, and any run of rows can be read on its own."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from evalreport.predictions import Array
from evalreport.tables import delimited, grid, numbers
from evalreport.tables.cells import Arrow, bytes_array, is_text
from evalreport.tables.decoding import decode
from evalreport.tables.delimited import Layout
from evalreport.tables.parts import reading
from evalreport.tables.places import Places
from evalreport.tables.table import Table
from evalreport.text import folded, is_number

Content = Path | Any  # a file in UTF-8, or a pyarrow buffer of such text
_BLOCK_BYTES = 1 << 20
_SINGLE_READS = 6  # of columns that the config does not name; after that, each read takes more along


class Untidy(Exception):
    """The file has to be read row by row. The message says where and why."""


def _open(content: Content) -> Any:
    return pa.OSFile(os.fsencode(content)) if isinstance(content, Path) else pa.BufferReader(content)


def _blocks(content: Content, offset: int) -> Iterator[bytes]:
    """Whole lines, without the empty ones that end the file."""
    with _open(content) as file:
        end = file.size()
        while end > offset and file.read_at(1, end - 1) in b"\r\n":
            end -= 1
        size = _BLOCK_BYTES
        while offset < end:
            block = file.read_at(min(size, end - offset), offset)
            if offset + size < end and not (block := block[: block.rfind(b"\n") + 1]):
                size *= 2
                continue
            yield block
            offset += len(block)


def read_layout(name: str, content: Content, wanted: grid.Wanted) -> Layout:
    head = b""
    for block in _blocks(content, 0):
        head += block
        if head.count(b"\n") >= delimited.HEAD_LINES:
            break
    return delimited.find_layout(name, decode(name, head), wanted)


def read_rows(name: str, content: Content, layout: Layout) -> Table:
    """The slow way, for a body that is not tidy."""
    with _open(content) as file:
        body = decode(name, file.read_at(file.size() - layout.offset, layout.offset), first_line=layout.first_line)
    return delimited.read_rows(name, layout, body, layout.first_line)


def _line_starts(block: bytes) -> Array:
    return np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1)


def _fault(block: bytes, separator: str, starts: Array) -> str | None:
    """Why these lines are not one row each."""

    def matches(pattern: bytes | str) -> bool:
        lines = bytes_array(block.removesuffix(b"\n"), pa.large_binary())
        return bool(pc.match_substring_regex(lines, pattern)[0].as_py())

    blank_starts = np.frombuffer(f' "{separator}\t\r\n\xe3\xc2'.encode("latin-1"), np.uint8)
    may_be_blank = np.isin(np.frombuffer(block, np.uint8)[starts], blank_starts, kind="table").any()
    if may_be_blank and matches(f'(^|\n)([ "{separator}\t]|\xe3\x80\x80|\xc2\xa0)*\r?(\n|$)'.encode("latin-1")):
        return "is empty"
    if b"\r" in block and matches("\r[^\n]"):
        return "ends with a carriage return alone"
    cell = f'("([^"\r\n]|"")*"|[^"{separator}\r\n]*)'
    row = f"{cell}([{separator}]{cell})*"
    if b'"' in block and not matches(f"^({row}\r?\n)*{row}\r?$"):
        return "has a line break in quotes, or a quote within a field"
    return None


def _header_within(block: bytes, layout: Layout) -> int | None:
    """The line at which files were joined with their headers."""
    if len(layout.header) < 2 or is_number(layout.header[-1]):
        return None
    for quote in ("", '"') if b'"' in block else ("",):
        header = layout.separator.join(f"{quote}{name}{quote}" for name in layout.header).encode()
        at = block.find(header)
        if at >= 0 and block[at - 1 : at] in b"\n" and block[at + len(header) :][:1] in b"\r\n":
            return block.count(b"\n", 0, at)
    return None


def starts_tidy(head: bytes) -> bool:
    """A guess from a file's first bytes, past any titles."""
    block = head[: head.rfind(b"\n") + 1].split(b"\n", grid.HEADER_ROWS)[-1]
    return not block or any(not _fault(block, separator, _line_starts(block)) for separator in ",\t;|")


def _first_fault(block: bytes, separator: str, first_line: int) -> str:
    starts = _line_starts(block)

    def up_to(row: int) -> str | None:
        return _fault(block[: starts[row + 1]] if row + 1 < len(starts) else block, separator, starts[: row + 1])

    row = bisect_right(range(len(starts)), False, key=lambda row: bool(up_to(row)))
    return f"line {first_line + row} {up_to(row)}"


@dataclass(frozen=True)
class Tidy:
    name: str
    content: Content
    layout: Layout
    used: list[int]  # the columns that are parsed together
    fractional: frozenset[int]  # those that start with plain fractions, and are parsed as numbers unless text is wanted
    cuts: list[int]  # the first row of each block, then the length
    offsets: list[int]

    @property
    def names(self) -> list[str]:
        return self.layout.header

    def _bytes(self, start: int, stop: int) -> bytes:
        with reading(self.name), _open(self.content) as file:
            return bytes(file.read_at(stop - start, start))

    def _offsets(self) -> Callable[[int], int]:
        @lru_cache(maxsize=1)
        def starts(block: int) -> Array:
            return _line_starts(self._bytes(*self.offsets[block : block + 2]))

        def offset(row: int) -> int:
            block = bisect_right(self.cuts, row) - 1
            return self.offsets[block] + (int(starts(block)[row - self.cuts[block]]) if row > self.cuts[block] else 0)

        return offset

    def walk(self, rows: int = 0) -> Callable[[int, int], Table]:
        """Gives the table of any run of rows."""
        offset = self._offsets()

        def window(start: int, stop: int) -> Table:
            line = self.layout.first_line + start
            run = _Run(self, offset(start), offset(stop), line, threads=not rows)
            return Table(self.name, self.names, run.read, stop - start, Places(line, "line"), self.layout.separator)

        return window

    def table(self, start: int = 0, stop: int | None = None) -> Table:
        """With its edges, and with every row known to have the right number of fields."""
        stop = self.cuts[-1] if stop is None else stop
        table, offset = self.walk()(start, stop), self._offsets()
        table.read(self.used or [0], True)
        head = self._rows(offset(start), offset(min(start + 2, stop)))
        tail = self._rows(offset(max(start, stop - grid.TAIL_ROWS)), offset(stop))
        return replace(table, edges=(head[0], head[-1], *tail))

    def _rows(self, start: int, stop: int) -> list[list[str]]:
        return [row[: len(self.names)] for row in _split(self.name, self._bytes(start, stop), self.layout)]


@delimited.fields_of_any_length()
def _split(name: str, content: bytes, layout: Layout) -> list[list[str]]:
    lines = content.decode().removesuffix("\n").split("\n")
    return [row for _, row, _ in delimited.records(name, lines, layout.separator, layout.first_line)]


def scan(name: str, content: Content, layout: Layout, wanted: grid.Wanted) -> Tidy:
    """One pass in bounded memory, which counts the rows and notes where the blocks start."""
    header, cuts, offsets, head = layout.header, [0], [layout.offset], list[list[str]]()
    if layout.separator == " " or grid.filled(header) < len(header):
        raise Untidy(
            "its fields are parted by spaces" if layout.separator == " " else "its header ends with a separator"
        )
    for block in _blocks(content, layout.offset):
        line, starts = layout.first_line + cuts[-1], _line_starts(block)
        if not block.isascii() or b"\0" in block:
            decode(name, block, first_line=line)
        if _fault(block, layout.separator, starts):
            raise Untidy(_first_fault(block, layout.separator, line))
        if (again := _header_within(block, layout)) is not None:
            raise Untidy(f"line {line + again} repeats the header")
        head = head or _split(name, block[: starts[5]] if len(starts) > 5 else block, layout)
        if len(head[0]) != len(header):
            raise Untidy(f"line {line} has {len(head[0])} fields, but the header has {len(header)}")
        cuts.append(cuts[-1] + len(starts))
        offsets.append(offsets[-1] + len(block))
    if not cuts[-1]:
        raise grid.no_rows(name)
    columns = enumerate(zip(*head, strict=False)) if layout.separator != ";" else ()
    fractional = frozenset(at for at, cells in columns if any("." in cell and is_number(cell) for cell in cells))
    used = [position for position, cell in enumerate(header) if wanted(folded(cell))]
    return Tidy(name, content, layout, used, fractional, cuts, offsets)


@dataclass
class _Run:
    """The parsed columns of some rows. Each parse passes over all their text, so columns are kept."""

    file: Tidy
    start: int
    stop: int
    first_line: int
    threads: bool
    _kept: dict[int, Arrow] = field(default_factory=dict)
    _passes: int = 0
    _lock: Lock = field(default_factory=Lock)

    def read(self, positions: list[int], numeric: bool) -> list[Arrow]:
        with self._lock:
            kept = self._kept
            if lacking := [at for at in positions if at not in kept or not (numeric or is_text(kept[at].type))]:
                self._passes += 1
                following = (at for at in range(max(lacking), len(self.file.names)) if at not in kept)
                along = islice(following, 2 ** min(self._passes, 30) >> _SINGLE_READS) if kept else self.file.used
                wanted = sorted({*lacking, *along})
                floats = self.file.fractional.difference(() if numeric else positions)
                kept.update(zip(wanted, self._columns(wanted, floats), strict=True))
            return [kept[position] for position in positions]

    def _columns(self, positions: list[int], floats: frozenset[int]) -> list[Arrow]:
        file = self.file
        with reading(file.name):
            # Where some cell is not a plain number, the table reads the text and says which.
            for attempt in dict.fromkeys([floats.intersection(positions), frozenset[int]()]):
                with suppress(pa.ArrowInvalid):
                    return self._parse({str(at): pa.float64() if at in attempt else pa.string() for at in positions})
            with _open(file.content) as source:  # a ragged row, which is named if it matters
                body = source.read_at(self.stop - self.start, self.start).decode()
        table = delimited.read_rows(file.name, file.layout, body, self.first_line)
        return table.read(positions, False)

    def _parse(self, types: dict[str, pa.DataType]) -> list[Arrow]:
        names = list(map(str, range(len(self.file.names))))
        table = arrow_csv.read_csv(
            _open(self.file.content).get_stream(self.start, self.stop - self.start),
            arrow_csv.ReadOptions(column_names=names, block_size=1 << 21, use_threads=self.threads),
            arrow_csv.ParseOptions(delimiter=self.file.layout.separator),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=numbers.EMPTY),
        )
        return list(table.columns)
