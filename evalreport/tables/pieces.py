"""A table that is read a batch at a time, in bounded memory, by any process that can reach its files."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow.compute as pc

from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError
from evalreport.tables import grid, tidy
from evalreport.tables.cells import is_text
from evalreport.tables.columnar import Columnar, open_columnar
from evalreport.tables.decoding import is_gzip, is_utf8
from evalreport.tables.parts import Part, find_parts, reading
from evalreport.tables.sizing import estimate
from evalreport.tables.stacking import joint_names, stack
from evalreport.tables.stray_ends import refuse_stray_ends
from evalreport.tables.table import Table
from evalreport.text import folded

__all__ = ["Pieces", "cannot_stream", "estimate", "open_pieces"]

_HEAD_ROWS = 1000
_COLUMNAR = ("Parquet", "Arrow")
_WAY_ROUND = "Save it as Parquet or as a plain CSV file in UTF-8, or run without streaming."


@dataclass(frozen=True)
class Pieces:
    name: str
    names: list[str]
    parts: list[Part]
    files: list[Columnar | tidy.Tidy]
    starts: list[int]  # the first row of each part, then the length
    decimal: str | None
    marks: dict[str, str] = field(default_factory=dict)

    @property
    def length(self) -> int:
        return self.starts[-1]

    def head(self) -> Table:
        return next(self.batches(0, _HEAD_ROWS, _HEAD_ROWS))

    def spans(self, rows: int) -> list[tuple[int, int]]:
        """Runs of about that many rows, each of which is cheap to read on its own."""
        ends = [0]
        for start, file in zip(self.starts, self.files, strict=False):
            for low, high in pairwise(start + cut for cut in file.cuts):
                if isinstance(file, tidy.Tidy):  # text can be entered at any row
                    ends += range(max(ends[-1] + rows, low), high, rows)
                elif low > ends[-1] and high - ends[-1] - rows > rows - (low - ends[-1]):
                    ends.append(low)
        return list(pairwise(dict.fromkeys([*ends, self.length])))

    def batches(self, start: int, stop: int, rows: int) -> Iterator[Table]:
        """Tables of `rows` rows, but for the last. They may be read on any thread, in any order."""
        stop = min(stop, self.length)
        walks: dict[int, Callable[[int, int], Table]] = {}
        for low in range(start, stop, rows):
            high = min(low + rows, stop)
            inside = range(bisect_right(self.starts, low) - 1, bisect_left(self.starts, high))
            walks = {at: walks.get(at) or self.files[at].walk(rows) for at in inside}
            tables = [
                walk(max(low - self.starts[at], 0), min(high, self.starts[at + 1]) - self.starts[at])
                for at, walk in walks.items()
            ]
            parts = self.parts[inside.start : inside.stop]
            table = stack(self.name, self.names, parts, tables) if parts[0].short_name else tables[0]
            yield replace(table, decimal=self.decimal, marks=dict(self.marks))


def cannot_stream(path: Path, options: FileConfig) -> str | None:
    """Why not, and the way round. A file that is not there is left for `open_pieces` to report."""
    with suppress(EvalReportError):
        for part in find_parts(str(options.path), path):
            if part.format in _COLUMNAR:
                continue
            if part.format != "text":
                return f"{part.name}: {part.format} files cannot be streamed. {_WAY_ROUND}"
            if is_gzip(part):
                return f"{part.name}: a gzip file cannot be streamed. Unpack it, or save it as Parquet."
            if not is_utf8(options.encoding):
                return f"{part.name}: text in {options.encoding} cannot be streamed. {_WAY_ROUND}"
    return None


def open_pieces(path: Path, options: FileConfig, wanted: grid.Wanted, classes: Collection[str] = ()) -> Pieces:
    """A label in `classes` is never taken for the word of a totals row."""
    name = str(options.path)
    if reason := cannot_stream(path, options):
        raise EvalReportError(reason)
    parts: list[Part] = []
    files: list[Columnar | tidy.Tidy] = []
    for part in find_parts(name, path):
        with reading(part.name), suppress(grid.NoRows):
            file = open_columnar(part) if part.format in _COLUMNAR else _open_text(part, options, wanted, classes)
            if file.cuts[-1]:
                parts.append(part)
                files.append(_sharing_names(file, files[-1]) if files else file)
    if not files:
        raise grid.no_rows(name)
    names = joint_names(parts, [file.names for file in files]) if parts[0].short_name else files[0].names
    starts = list(accumulate((file.cuts[-1] for file in files), initial=0))
    pieces = Pieces(name, names, parts, files, starts, options.decimal)
    return replace(pieces, marks=_decimal_marks(pieces.head(), wanted))


def _sharing_names(file: Columnar | tidy.Tidy, previous: Columnar | tidy.Tidy) -> Columnar | tidy.Tidy:
    """Parts mostly have the same columns, and a pickle then holds them once."""
    if isinstance(file, tidy.Tidy):
        return (
            replace(file, layout=replace(file.layout, header=previous.names)) if file.names == previous.names else file
        )
    if isinstance(previous, Columnar) and (file.names, file.sources) == (previous.names, previous.sources):
        return replace(file, names=previous.names, sources=previous.sources)
    return file


def _decimal_marks(head: Table, wanted: grid.Wanted) -> dict[str, str]:
    """The first rows settle the mark for every batch. If they show none, one that leaves doubt is refused."""
    if not head.separator:
        return {}
    for column in (column for column in head.names if wanted(folded(column))):
        with suppress(EvalReportError):
            cells = head.cells(column, numeric=True)
            if not is_text(cells.type) or pc.any(pc.match_substring_regex(cells, "[.,．，]")).as_py():
                head.numbers(column)
    return head.marks or dict.fromkeys(".," if head.separator == ";" else ".", "")


def _open_text(part: Part, options: FileConfig, wanted: grid.Wanted, classes: Collection[str]) -> tidy.Tidy:
    try:
        file = tidy.scan(part.name, part.path, tidy.read_layout(part.name, part.path, wanted), wanted)
    except tidy.Untidy as fault:
        raise EvalReportError(
            f"{part.name} cannot be streamed, since {fault}. Each line must be one row. {_WAY_ROUND}"
        ) from None
    refuse_stray_ends(file, options.decimal, classes)
    return file
