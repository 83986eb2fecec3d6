"""A quick guess at the size of a table, before it is read."""

import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError
from evalreport.tables import tidy
from evalreport.tables.columnar import open_columnar
from evalreport.tables.decoding import is_gzip, is_utf8
from evalreport.tables.numpy_files import read_npy, read_npz
from evalreport.tables.parts import Part, find_parts, reading

_SAMPLE_BYTES = 1 << 18
# About how many bytes of memory a byte of each kind of file takes while it is opened.
_GROWTH = {"tidy": 1, "recoded": 4, "untidy": 12, "JSON": 10, "Excel": 60}


def estimate(path: Path, options: FileConfig) -> tuple[int, int]:
    """About how many rows there are, and how many bytes `open_table` needs. Zeros for what cannot be read."""
    with suppress(EvalReportError, OSError):
        parts = find_parts(str(options.path), path)
        sizes = [part.path.stat().st_size for part in parts]
        # A few large parts speak for all.
        sample = sorted(range(len(parts)), key=sizes.__getitem__)[-8:]
        found = np.sum([_estimate_part(parts[at], sizes[at], options) for at in sample], axis=0)
        rows, memory = found * (sum(sizes) / max(sum(sizes[at] for at in sample), 1))
        return round(rows), round(memory)
    return 0, 0


def _estimate_part(part: Part, size: int, options: FileConfig) -> tuple[float, float]:
    with reading(part.name):
        if part.format in ("Parquet", "Arrow"):
            return open_columnar(part).cuts[-1], 0
        if part.format == ".npy":
            return len(read_npy(part.name, part.path)), 0
        if part.format == ".npz":
            return len(read_npz(part.name, part.path, lambda name: False)), 0
        if part.format == "Excel":
            return size / 30, size * _GROWTH["Excel"]
        if not part.path.is_file():  # a pipe can be read only once
            return 0, 0
        with part.path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
        if is_gzip(part):
            unpacked = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head)
            head, size = unpacked, size * len(unpacked) // max(len(head), 1)
    rows = max(head.count(b"\n"), head.count(b"\r"))
    if part.format == "JSON":
        kind, rows = "JSON", head.count(b"{") if head.lstrip().startswith(b"[") else rows
    elif not tidy.starts_tidy(head):
        kind = "untidy"
    else:
        kind = "recoded" if is_gzip(part) or not is_utf8(options.encoding) else "tidy"
    return rows * size / max(len(head), 1), size * _GROWTH[kind]
