"""Fits names and numbers into a figure without making two of them look alike."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise, takewhile

from evalreport.text import is_wide, printable, shared_start

# Japanese sets no spaces, so each of its letters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_UNBROKEN = re.compile(rf"[(（「]?(?:{_WORD.pattern}|.)(?:[.,]\d+)*[-_/.,:;)）」、。ー]* *")
_LETTER = re.compile(r". *")
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def width(text: str) -> float:
    """In ems, and on the generous side, since the reader's browser picks the font."""

    def of(letter: str) -> float:
        if is_wide(letter) or letter in "WMmw@%…":
            return 1.0
        return 0.36 if letter in " iljtfr.,:;'()[]|!-" else 0.72 if letter.isupper() else 0.63

    return max(sum(map(of, line)) for line in text.split("\n"))


def elide(text: str, most: float) -> str:
    """Cut in the middle, because names tend to differ at one end."""
    text = printable(text)
    if width(text) <= most:
        return text
    keep = min(len(text), int(most / 0.36)) // 2
    while keep > 1 and width(text[:keep] + "…" + text[-keep:]) > most:
        keep -= 1
    return text[:keep] + "…" + text[-keep:]


def _without_shared_parts(name: str, start: int, end: int, words: set[str], most: float) -> str:
    """Gives up the shared start, then the shared end, then every shared word, until the name fits."""
    label = "…" + name[start:] if start else name
    if end and width(label) > most:
        label = label[:-end] + "…"
    if width(label) > most and not words.issuperset(_WORD.findall(name)):
        kept = _WORD.sub(lambda word: "…" if word[0] in words else word[0], name)
        label = re.sub(r"[\W_]*…[\W_]*", "…", kept)
    return elide(label, most)


def _told_apart(names: list[str], most: float) -> dict[str, str]:
    start = len(shared_start(names))
    end = len(shared_start([name[start:][::-1] for name in names]))
    words = set.intersection(*(set(_WORD.findall(name)) for name in names)) if names[1:] else set()
    labels = {name: _without_shared_parts(name, start, end, words, most) for name in names}
    alike: dict[str, list[str]] = {}
    for name, label in labels.items():
        alike.setdefault(label, []).append(name)
    for group in (group for group in alike.values() if group[1:]):
        if len(group) < len(names):
            labels |= _told_apart(group, most)  # fewer names share more
        else:
            shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))))
            labels |= {name: elide("…" + name[max(shared - 1, 0) :], most) for name in group}
    return labels


def _numbered(labels: dict[str, str], most: float) -> dict[str, str]:
    """The last resort, for names that differ only in what cannot be seen."""
    first = {label: name for name, label in reversed(labels.items())}
    return {
        name: label if first[label] == name else f"{elide(label, most - 3)} #{index}"
        for index, (name, label) in enumerate(labels.items(), 1)
    }


def shorten(names: Iterable[str], most: float) -> dict[str, str]:
    """A distinct label of at most `most` ems for each name, which keeps the part in which long names differ."""
    texts = {name: printable(name) for name in names}
    cut = _told_apart([text for text in dict.fromkeys(texts.values()) if width(text) > most], most)
    return _numbered({name: cut.get(text, text) for name, text in texts.items()}, most)


def _lines(text: str, most: float, unit: re.Pattern[str]) -> list[str]:
    lines = [""]
    for piece in unit.findall(text):
        if lines[-1] and width((lines[-1] + piece).rstrip()) > most:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines[:-1]] + lines[-1:]


def _broken(text: str, most: float, lines: int) -> str | None:
    """Broken between words if that fits, or else anywhere; None if neither does."""
    for unit in (_UNBROKEN, _LETTER):
        found = _lines(text, most, unit)
        if len(found) <= lines and width(label := "\n".join(found)) <= most:
            return label
    return None


def wrap(names: Iterable[str], most_ems: float, lines: int = 3) -> dict[str, str]:
    """A distinct label for each name, of at most `lines` lines. Only a name that these cannot hold is shortened."""
    labels = {name: _broken(printable(name), most_ems, lines) for name in names}
    # A line may end up to a letter short.
    cut = shorten(labels, most_ems + (lines - 1) * (most_ems - 1))
    found = {name: label or _broken(cut[name], most_ems, lines) or cut[name] for name, label in labels.items()}
    return _numbered(found, most_ems)


def numbers(ticks: list[float]) -> list[str]:
    """Ticks with the digits that tell them apart: plain, or each with its power of ten where that is shorter."""
    step = min((abs(second / 2 - first / 2) for first, second in pairwise(ticks)), default=0) or max(
        [*ticks, 0], key=abs
    )
    finest = Decimal(step or 1).adjusted() - 1
    values = [Decimal(round(Decimal(tick).scaleb(-finest))).scaleb(finest).normalize() for tick in ticks]
    decimals = max((len(f"{value:f}".partition(".")[2]) for value in values), default=0)
    plain = [f"{value:,.{decimals}f}" for value in values]
    powers = [
        f"{value.scaleb(-value.adjusted()):f}×10{str(value.adjusted()).translate(_SUPERSCRIPT)}" if value else "0"
        for value in values
    ]
    longest_plain, longest_power = (max(map(len, labels), default=0) for labels in (plain, powers))
    return [label.replace("-", "−") for label in (plain if longest_plain <= max(7, longest_power) else powers)]
