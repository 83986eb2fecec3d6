"""Bytes to text, in the encoding that the config names."""

import codecs
import gzip

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.parts import Part

BOM = codecs.BOM_UTF8.decode()
_ENCODINGS = (
    "Add the line `encoding: cp932` beside the file's `path` if Japanese Excel saved it; "
    "other usual values are `cp1252` and `utf-16`."
)


def is_gzip(part: Part) -> bool:
    return part.path.suffix.lower() == ".gz"


def is_utf8(encoding: str | None) -> bool:
    return (encoding or "utf8").lower().replace("-", "").replace("_", "") in ("utf8", "utf8sig")


def decode(name: str, content: bytes, encoding: str = "utf-8", first_line: int = 1) -> str:
    try:
        text = content.decode(encoding)
    except LookupError:
        raise EvalReportError(f"{name}: there is no encoding {quoted(encoding)}. {_ENCODINGS}") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + first_line
        raise EvalReportError(
            f"{name}, line {line}: the text is not in the encoding {encoding}. {_ENCODINGS}"
        ) from None
    if "\0" in text:
        raise EvalReportError(f"{name}: the file holds zero bytes, so it is not text in {encoding}. {_ENCODINGS}")
    return text


def read_text(part: Part, encoding: str | None) -> str:
    content = gzip.decompress(part.path.read_bytes()) if is_gzip(part) else part.path.read_bytes()
    return decode(part.name, content, encoding or "utf-8").removeprefix(BOM)
