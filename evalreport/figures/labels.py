"""Fits users' names into a figure without making two of them look alike."""

from collections.abc import Iterable

from evalreport.text import is_wide, printable, shared_start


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


def shorten(names: Iterable[str], most: float) -> dict[str, str]:
    """A distinct label of at most `most` ems for each name. What long names share goes first."""
    names = list(dict.fromkeys(names))
    long = [name for name in names if width(name) > most]
    start = len(shared_start(long))
    end = len(shared_start([name[start:][::-1] for name in long]))
    labels: dict[str, str] = {}
    for index, name in enumerate(names, 1):
        label = name
        if name in long:
            label = "…" + label[start:] if start else label
            label = label[:-end] + "…" if end and width(label) > most else label
        label = elide(label, most)
        labels[name] = label if label not in labels.values() else f"{elide(label, most - 3)} #{index}"
    return labels
