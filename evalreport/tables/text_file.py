"""A text file as blocks of whole rows, each of which Arrow can parse on its own.

Arrow's parser loses rows after an unclosed quote and does not count lines. So a block that is not plainly one row a
line first goes through the strict pass, which names its fault or writes it out plainly.
"""

import csv
import io
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from evalreport.tables import grid, numbers
from evalreport.tables.cells import Arrow, bytes_array, is_text
from evalreport.tables.decoding import decode, utf8_content
from evalreport.tables.dialect import HEAD_LINES, Dialect, UnclosedQuote, find_dialect, strict_rows
from evalreport.tables.parts import Part, reading
from evalreport.tables.places import Places
from evalreport.tables.table import Table
from evalreport.text import folded, is_number

_BLOCK_BYTES = 1 << 20
_LONGEST_FIELD = 1 << 26
_SINGLE_READS = 6  # of columns that the config does not name; after that, each read takes more along


class Block(NamedTuple):
    start: int
    stop: int
    first_line: int
    rows: int
    is_plain: bool


def _open(content: Path | Any) -> Any:
    return pa.OSFile(os.fsencode(content)) if isinstance(content, Path) else pa.BufferReader(content)


def _whole_lines(file: Any, start: int, size: int) -> bytes:
    """At least one, and about `size` bytes of them."""
    while start + size < file.size():
        text: bytes = file.read_at(size, start)
        if end := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1:
            return text[:end]
        size *= 2
    return bytes(file.read_at(file.size() - start, start))


def _line_starts(text: bytes) -> Any:
    return np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8)[:-1] == ord("\n")) + 1)


def _is_plain(text: bytes, dialect: Dialect, starts: Any) -> bool:
    """Whether each line is one row, with quotes only around whole fields."""
    separator = dialect.separator

    def matches(pattern: bytes | str) -> bool:
        lines = bytes_array(text.removesuffix(b"\n"), pa.large_binary())
        return bool(pc.match_substring_regex(lines, pattern)[0].as_py())

    if separator == " " or grid.filled(dialect.header) < len(dialect.header) or (b"\r" in text and matches("\r[^\n]")):
        return False
    blank_starts = np.frombuffer(f' "{separator}\t\r\n\xe3\xc2'.encode("latin-1"), np.uint8)
    may_be_blank = np.isin(np.frombuffer(text, np.uint8)[starts], blank_starts, kind="table").any()
    if may_be_blank and matches(f'(^|\n)([ "{separator}\t]|\xe3\x80\x80|\xc2\xa0)*\r?(\n|$)'.encode("latin-1")):
        return False
    cell = f'("([^"\r\n]|"")*"|[^"{separator}\r\n]*)'
    row = f"{cell}([{separator}]{cell})*"
    return b'"' not in text or matches(f"^({row}\r?\n)*{row}\r?$")


def _next_block(name: str, file: Any, dialect: Dialect, start: int, line: int) -> tuple[Block, int]:
    """With the line that follows it."""
    size = _BLOCK_BYTES
    while True:
        text = _whole_lines(file, start, size)
        starts, stop = _line_starts(text), start + len(text)
        if not text.isascii() or b"\0" in text:
            decode(name, text, line)
        if _is_plain(text, dialect, starts):
            return Block(start, stop, line, len(starts), True), line + len(starts)
        try:
            rows = strict_rows(name, dialect, text.decode(), line)
            return Block(start, stop, line, len(rows), False), line + len(text.splitlines())
        except UnclosedQuote:
            if stop == file.size() or size >= _LONGEST_FIELD:
                raise
            size *= 2


@dataclass(frozen=True)
class TextFile:
    name: str
    content: Path | Any  # in UTF-8: a file, or one of Arrow's buffers
    dialect: Dialect
    used: list[int]  # the columns that are parsed together
    blocks: list[Block]
    cuts: list[int]  # the first row of each block, then the length
    fractional: frozenset[int] = frozenset()  # the columns that start with plain fractions, and are tried as numbers

    @property
    def names(self) -> list[str]:
        return self.dialect.header

    def text(self, block: Block) -> bytes:
        with reading(self.name), _open(self.content) as file:
            return bytes(file.read_at(block.stop - block.start, block.start))

    def rows(self, block: Block, part: slice = slice(None)) -> list[grid.Row]:
        text = self.text(block)
        if not block.is_plain:
            return strict_rows(self.name, self.dialect, text.decode(), block.first_line)[part]
        first, stop, _ = part.indices(block.rows)
        starts = [*_line_starts(text).tolist(), len(text)]
        return strict_rows(
            self.name, self.dialect, text[starts[first] : starts[stop]].decode(), block.first_line + first
        )

    def ends(self) -> list[grid.Row]:
        head = [row for block in self.blocks[:1] for row in self.rows(block, slice(grid.END_ROWS))]
        last = self.blocks[-1 if self.blocks[-1].rows >= grid.END_ROWS else -2 :]
        tail = [row for block in last for row in self.rows(block, slice(-grid.END_ROWS, None))]
        return grid.ends(list(dict(head + tail).items()))

    def walk(self, rows: int | None) -> Callable[[int, int], Table]:
        def window(start: int, stop: int) -> Table:
            first, last = bisect_right(self.cuts, start) - 1, bisect_left(self.cuts, stop)
            parsed = _ParsedBlocks(self, self.blocks[first:last], threads=rows is None)
            length, places = self.cuts[last] - self.cuts[first], Places(parsed.lines, "line")
            table = Table(self.name, self.names, parsed.read, length, places, self.dialect.separator, ends=self.ends)
            return table.window(start - self.cuts[first], stop - self.cuts[first])

        return window


def open_text(part: Part, encoding: str | None, wanted: grid.Wanted) -> TextFile:
    content, size = utf8_content(part, encoding), _BLOCK_BYTES
    with _open(content) as file:
        while len(head := _whole_lines(file, 0, size)) < file.size() and len(head.splitlines()) < HEAD_LINES:
            size *= 2
    return scan(part.name, content, find_dialect(part.name, decode(part.name, head), wanted), wanted)


def scan(name: str, content: Path | Any, dialect: Dialect, wanted: grid.Wanted) -> TextFile:
    """One pass in bounded memory, which counts the rows and notes where the blocks start."""
    start, line, blocks = dialect.offset, dialect.first_line, list[Block]()
    with _open(content) as file:
        while start < file.size():
            block, line = _next_block(name, file, dialect, start, line)
            blocks += [block] if block.rows else []
            start = block.stop
    if not blocks:
        raise grid.no_rows(name)
    used = [position for position, column in enumerate(dialect.header) if wanted(folded(column))]
    cuts = list(accumulate((block.rows for block in blocks), initial=0))
    text = TextFile(name, content, dialect, used, blocks, cuts)
    first_rows = [] if dialect.separator == ";" else text.rows(blocks[0], slice(5))
    fractional = {at for _, row in first_rows for at, cell in enumerate(row) if "." in cell and is_number(cell)}
    return replace(text, fractional=frozenset(fractional))


@dataclass
class _ParsedBlocks:
    """Each parse passes over all the text, so columns are kept."""

    file: TextFile
    blocks: list[Block]
    threads: bool
    _kept: dict[int, Arrow] = field(default_factory=dict)
    _parses: int = 0

    def __post_init__(self) -> None:
        self._rewritten: Any = None
        self.lines: Any = self.blocks[0].first_line
        is_unbroken = all(first.stop == second.start for first, second in pairwise(self.blocks))
        is_arrows = isinstance(self.file.content, Path) or self.file.content.is_mutable  # as Python's bytes are not
        if not (is_arrows and is_unbroken and all(block.is_plain for block in self.blocks)):
            self._rewrite(only_irregular=True)

    def _rewrite(self, *, only_irregular: bool) -> None:
        # In Arrow's memory: its threads abort the process if they hold Python's when it exits.
        stream, lines = pa.BufferOutputStream(), list[Any]()
        for block in self.blocks:
            if block.is_plain and only_irregular:
                stream.write(self.file.text(block))
                lines.append(np.arange(block.rows) + block.first_line)
                continue
            rows, text = self.file.rows(block), io.StringIO()
            csv.writer(text, delimiter=self.file.dialect.separator).writerows(row for _, row in rows)
            stream.write(text.getvalue().encode())
            lines.append([line for line, _ in rows])
        self._rewritten, self.lines = stream.getvalue(), np.concatenate(lines)

    def read(self, positions: list[int], numeric: bool) -> list[Arrow]:
        kept = self._kept
        if lacking := [at for at in positions if at not in kept or not (numeric or is_text(kept[at].type))]:
            self._parses += 1
            is_reread = lacking[-1] in kept  # numbers that are now wanted as text
            following = (at for at in range(max(lacking), len(self.file.names)) if (at in kept) == is_reread)
            along = islice(following, 2 ** min(self._parses, 30) >> _SINGLE_READS) if kept else self.file.used
            wanted = sorted({*lacking, *along})
            floats = self.file.fractional.difference(() if numeric else positions, kept if is_reread else ())
            with reading(self.file.name):
                kept.update(zip(wanted, self._columns(wanted, floats), strict=True))
        return [kept[position] for position in positions]

    def _columns(self, positions: list[int], floats: frozenset[int]) -> list[Arrow]:
        # Where some cell is not a plain number, the table reads the text and says which.
        for attempt in dict.fromkeys([floats.intersection(positions), frozenset[int]()]):
            with suppress(pa.ArrowInvalid):
                return self._parse({str(at): pa.float64() if at in attempt else pa.string() for at in positions})
        self._rewrite(only_irregular=False)  # names a ragged row, or drops the separator that ends it
        return self._parse({str(at): pa.string() for at in positions})

    def _parse(self, types: dict[str, pa.DataType]) -> list[Arrow]:
        start, stop, is_rewritten = self.blocks[0].start, self.blocks[-1].stop, self._rewritten is not None
        source = _open(self._rewritten) if is_rewritten else _open(self.file.content).get_stream(start, stop - start)
        names = list(map(str, range(len(self.file.names))))
        longest = max(block.stop - block.start for block in self.blocks)
        table = arrow_csv.read_csv(
            source,
            arrow_csv.ReadOptions(column_names=names, block_size=max(2 * longest, 1 << 16), use_threads=self.threads),
            arrow_csv.ParseOptions(delimiter=self.file.dialect.separator, newlines_in_values=is_rewritten),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=numbers.EMPTY),
        )
        return list(table.columns)
