"""Bytes to text, in the encoding that the config names."""

import codecs
import gzip
import mmap
import shutil
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.parts import Part

_ENCODINGS = (
    "Add the line `encoding: cp932` beside the file's `path` if Japanese Excel saved it; "
    "other usual values are `cp1252` and `utf-16`."
)


def decode(name: str, content: bytes, first_line: int = 1) -> str:
    """From UTF-8."""
    if (at := content.find(b"\0")) >= 0 and 4 * (head := content[:200].rstrip(b"\0")).count(b"\0") < len(head):
        line = first_line + content.count(b"\n", 0, at)
        raise EvalReportError(f"{name}, line {line}: there is a NUL byte, which text does not hold. Remove it.")
    try:
        text = content.decode()
    except UnicodeError as error:
        at = getattr(error, "start", 0)
    if at >= 0:
        line = first_line + content.count(b"\n", 0, at)
        raise EvalReportError(f"{name}, line {line}: the text is not in the encoding utf-8. {_ENCODINGS}")
    return text


def utf8_content(part: Part, encoding: str | None) -> Path | Any:
    """The file itself if it is plain UTF-8, or else a buffer that holds it so."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
    except LookupError:
        raise EvalReportError(f"{part.name}: there is no encoding {quoted(encoding)}. {_ENCODINGS}") from None
    is_gzip = part.path.suffix.lower() == ".gz"
    if codec == "utf-8" and not is_gzip and part.path.is_file():  # a pipe can be read only once
        return part.path
    with (gzip.open if is_gzip else open)(part.path, "rb") as file, tempfile.TemporaryFile() as copy:
        try:
            shutil.copyfileobj(file if codec == "utf-8" else codecs.EncodedFile(file, "utf-8", codec), copy)
        except (UnicodeError, TypeError):
            raise EvalReportError(f"{part.name}: the text is not in the encoding {encoding}. {_ENCODINGS}") from None
        copy.flush()
        # Mapped, so that a large file is held on disk.
        return pa.py_buffer(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b"")


def read_text(part: Part, encoding: str | None) -> str:
    content = utf8_content(part, encoding)
    text = decode(part.name, content.read_bytes() if isinstance(content, Path) else content.to_pybytes())
    return text.removeprefix("\ufeff")
