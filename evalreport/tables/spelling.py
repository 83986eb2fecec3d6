"""When two spellings are one label."""

import re
import unicodedata
from collections.abc import Collection

from evalreport.text import folded

_WHOLE = re.compile(r"[+-]?(0|[1-9][0-9]*)\.0*|-?[0-9]\.[0-9]+e[+-][0-9]{2}|0E-[0-9]+")


def spelling(text: str) -> str:
    """A label as it is shown: composed, without outer spaces, and 1 for 1.0."""
    text = unicodedata.normalize("NFC", text).strip("\u200b\ufeff").strip()
    if _WHOLE.fullmatch(text) and float(text).is_integer():
        return str(int(float(text))) if "e" in text.lower() else str(int(text.partition(".")[0]))
    return text


def identity(text: str) -> str:
    """Spellings with one identity are always one label."""
    text = spelling(text)
    return {"true": "1", "false": "0"}.get(text.lower(), text[1:] if re.fullmatch(r"\+[1-9][0-9]*", text) else text)


def likeness(text: str) -> str:
    """Spellings with one likeness differ at most in letter case or character width."""
    return identity(folded(text))


def abbreviates(first: str, second: str) -> bool:
    """Whether one is R's T or F, and the other its TRUE or FALSE. T is never 1, which may be another class."""
    return {folded(first), folded(second)} in ({"t", "true"}, {"f", "false"})


def same_labels(text: str, labels: Collection[str]) -> list[str]:
    """Those that are this label: by identity, or else the spellings of a single look-alike."""
    exact, alike = identity(text), likeness(text)
    if same := [label for label in labels if identity(label) == exact]:
        return same
    near = [label for label in labels if likeness(label) == alike or abbreviates(label, text)]
    return near if len(set(map(identity, near))) == 1 else []
