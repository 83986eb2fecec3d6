"""Rules for users' text that hold everywhere: how it is compared, and how it stays text."""

import re
import unicodedata
from functools import lru_cache
from itertools import takewhile

# Control characters, the overrides that reorder a line, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ID_NAME = re.compile(r"(?i:(.*[_ .])?(id|uuid|guid)|index|row_?(index|number)|\.row|番号)|.*(ID|Id)")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def is_id_name(column: str) -> bool:
    return _ID_NAME.fullmatch(column) is not None


def folded(text: str) -> str:
    """The text without regard to letter case, character width or outer spaces."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


@lru_cache(4096)
def words(text: str) -> str:
    """`rowIndex`, `.row_index` and `Row Index` are all row_index."""
    return "_".join(re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


def printable(text: str) -> str:
    """One line that cannot steer a terminal or break an SVG file."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def common_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)


def shared_start(names: list[str]) -> str:
    """The start that several names can do without: all that they share, less its last word, which gives context."""
    shared = common_start(names) if names[1:] else ""
    last_word = re.search(r"[^\W_]{1,10}[\W_]?[^\W_]{0,3}$", shared)
    return shared[: last_word.start() if last_word else -4]


def is_wide(letter: str) -> bool:
    return bool(letter) and unicodedata.east_asian_width(letter) in "WF"


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this cell."""
    return folded(text).startswith(("=", "+", "-", "@")) and not is_number(text)


def natural_order(text: str) -> tuple[int, float, list[str]]:
    """A sort key that puts numbers first by value, and `fold2` before `fold10`."""
    if is_number(text):
        return 0, float(text), [text]
    return 1, 0.0, [*(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)), text]


def capitalised(name: str) -> str:
    """A name such as nDCG keeps its case."""
    return name if name[1:2].isupper() else name[:1].upper() + name[1:]
