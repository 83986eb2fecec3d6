"""Looks a message up and fills it in."""

import re
import string
import tomllib
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.results import METHODS_REVISION, Findings, MetricInfo
from evalreport.text import capitalised, is_wide
from evalreport.wording import notation

_FOLDER = Path(__file__).parent
_MOST_LISTED = 6


def languages() -> list[str]:
    return sorted({file.parent.name for file in _FOLDER.glob("*/*.toml")})


@cache
def references() -> dict[str, str]:
    """Each work under the words that cite it."""
    return tomllib.loads((_FOLDER / "references.toml").read_text("utf-8"))


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


@cache
def _messages(language: str) -> dict[str, str]:
    files = sorted((_FOLDER / language).glob("*.toml"))
    return {key: text for file in files for key, text in _flatten(tomllib.loads(file.read_text("utf-8")))}


@cache
def _overlaid(language: str, overlays: tuple[str, ...]) -> dict[str, str]:
    """`OVERLAY.KEY` stands in for a whole message, and `OVERLAY.words` swaps words in all but the `OVERLAY.kept` ones.

    Words are pairs such as `recall=sensitivity`, with `_` for a space. Fields are filled in later, so the user's own
    text is never touched.
    """
    messages = plain = _messages(language)
    for prefix in (f"{overlay}." for overlay in overlays):
        own = {key.removeprefix(prefix): text for key, text in plain.items() if key.startswith(prefix)}
        if words := dict(pair.replace("_", " ").split("=") for pair in own.pop("words", "").split()):
            messages = _swapped(messages, words, tuple(own.pop("kept", "").split()))
        messages = messages | own
    return messages


def _swapped(messages: dict[str, str], words: dict[str, str], kept: tuple[str, ...]) -> dict[str, str]:
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    whole_word = re.compile(rf"(?<![A-Za-z_{{])({longest_first})(?![A-Za-z_@])")  # and no field's or metric's key
    return {
        key: text if key.startswith(kept) else whole_word.sub(lambda found: words[found[0]], text)
        for key, text in messages.items()
    }


def overlays_of(findings: Findings) -> tuple[str, ...]:
    """An older folder says how it was computed, and a task or a field has its own words."""
    settings, data = findings.settings, findings.data
    is_one_row_each = data.groups is None and data.time is None
    return (
        *(f"until_revision.{revision}" for revision in reversed(range(settings.revision, METHODS_REVISION))),
        f"with_trivial.{settings.trivial}",
        f"in_task.{findings.task}",
        f"in_terms.{settings.terms}",
        *["of_patients"] * (settings.terms == "clinical" and is_one_row_each),
    )


class Wording(string.Formatter):
    """A message's fields may ask for a form: `list`, `metric`, `num`, `pct`, `p`, or `row|rows` after a count.

    A name that has a short form is written so, unless its field asks for `full`.
    """

    def __init__(
        self,
        language: str,
        short_names: dict[str, str] | None = None,
        metrics: Iterable[MetricInfo] = (),
        overlays: tuple[str, ...] = (),
    ) -> None:
        if language not in languages():
            raise EvalReportError(f"there is no language {quoted(language)}. {suggestion(language, languages())}")
        self.language, self._short_names = language, short_names or {}
        self.messages, self._metrics = _overlaid(language, overlays), {info.key: info for info in metrics}

    def __call__(self, key: str, /, **fields: Any) -> str:
        pieces = list(self.parse(self.messages[key]))
        values = ["" if name is None else self.format_field(fields[name], form or "") for _, name, form, _ in pieces]
        text = ""
        for (literal, *_), value in zip(pieces, values, strict=True):
            # Japanese sets a space around Latin words only, and a field may hold either script.
            literal = literal.removeprefix(" ") if is_wide(text[-1:]) and is_wide(literal[1:2]) else literal
            literal = literal.removesuffix(" ") if is_wide(literal[-2:-1]) and is_wide(value[:1]) else literal
            text += literal + value
        return text

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            return f"{value:,} {format_spec.split('|')[value != 1]}"
        forms: dict[str, Any] = {
            "": lambda field: self.name(str(field)),
            "full": str,
            "list": self.list,
            "metric": self.metric,
            "num": notation.plain,
            "pct": notation.percent,
            "p": lambda p: f"p {notation.p_value(p)}" if p < 0.001 else f"p = {notation.p_value(p)}",
        }
        return str(forms[format_spec](value)) if format_spec in forms else format(value, format_spec)

    def name(self, name: str) -> str:
        return self._short_names.get(name, name)

    def list(self, items: list[str], most: int = _MOST_LISTED) -> str:
        items = list(map(self.name, items))
        if len(items) > most + 1:
            return self("list.more", items=self("list.comma").join(items[:most]), count=len(items) - most)
        if len(items) < 2:
            return "".join(items)
        return self("list.and", items=self("list.comma").join(items[:-1]), last=items[-1])

    def sentences(self, *parts: str | None) -> str:
        return self("list.between_sentences").join(filter(None, parts))

    def metric(self, key: str) -> str:
        """From its family's entry. A metric that the catalogue lacks goes by the name that came with it."""
        info = self._metrics.get(key)
        family = info.family if info else key
        if f"metric.{family}.name" not in self.messages:
            return (info.name if info else None) or key
        parameter, average = (info.parameter, info.average) if info else (None, None)
        name = self(f"metric.{family}.name", parameter=parameter)
        if average is None:
            return name
        assert info is not None
        return (
            self(f"average.{average}.of", metric=name) if f"average.{average}.of" in self.messages else info.name or key
        )

    def date(self, moment: datetime, form: str) -> str:
        fields = {name: getattr(moment, name) for name in ("year", "month", "day", "hour", "minute", "second")}
        return self(f"date.{form}", **fields)

    def task(self, name: str) -> str:
        return self.messages.get(f"task.{name}", name)

    def heading(self, key: str) -> str:
        """A metric's name at the head of a column or an axis. A name that the user gave keeps its case."""
        name = self.metric(key)
        is_users = key in self._metrics and self._metrics[key].family is None
        if is_users and (unit := self._metrics[key].unit_name):
            return self("list.aside", text=name, aside=unit)
        return name if is_users else capitalised(name)
