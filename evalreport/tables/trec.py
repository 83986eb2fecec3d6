"""TREC's files of judgments and of runs, which have no header and part their fields by any white space."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalreport.config.schema import FileConfig
from evalreport.errors import EvalReportError
from evalreport.tables import grid
from evalreport.tables.decoding import utf8_content
from evalreport.tables.dialect import Dialect
from evalreport.tables.parts import Part
from evalreport.tables.text_file import TextFile, scan

_BLOCK = 1 << 18
_HEADERS = {4: ["query", "iteration", "item", "relevance"], 6: ["query", "iteration", "item", "rank", "score", "tag"]}


def _is_padded(text: bytes) -> bool:
    """Whether a tab stands at an end or beside other white space. Searching for each such pair is far slower."""
    letters = np.frombuffer(text, np.uint8)
    for start in range(0, len(letters), _BLOCK):
        block = letters[start : start + _BLOCK + 1]
        is_blank, is_tab = block <= ord(" "), block == ord("\t")
        if ((is_tab[1:] & is_blank[:-1]) | (is_tab[:-1] & is_blank[1:])).any():
            return True
    return b"\t" in (text[:1], text[-1:])


class TrecFile(FileConfig):
    """Its columns take the names that they have in the files that it is joined to."""

    names: dict[str, str]


def open_trec(part: Part, options: FileConfig, wanted: grid.Wanted) -> TextFile:
    content, names = utf8_content(part, options.encoding), options.names if isinstance(options, TrecFile) else {}
    text = (content.read_bytes() if isinstance(content, Path) else content.to_pybytes()).removeprefix(b"\xef\xbb\xbf")
    text = text.replace(b" ", b"\t")
    if _is_padded(text):
        text = re.sub(rb"(?m)^\t+|\t+(?=[\t\r]|$)", b"", text)
    if not (first := re.search(rb"\S[^\r\n]*", text)):
        raise grid.no_rows(part.name)
    if (width := len(first[0].split())) not in _HEADERS:
        line = text.count(b"\n", 0, first.start()) + 1
        raise EvalReportError(
            f"{part.name}, line {line}: this has {width} fields, but TREC's judgments have 4 and its runs 6. "
            "If the file has a header, remove `format`."
        )
    owned = pa.allocate_buffer(len(text))  # Arrow's own memory, which it can parse in place
    pa.FixedSizeBufferWriter(owned).write(text)
    return scan(part.name, owned, Dialect([names.get(name, name) for name in _HEADERS[width]], "\t", 1, 0), wanted)
