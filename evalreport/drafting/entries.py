"""The lines of a draft, and how they are written as YAML."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from evalreport.text import printable

Value: TypeAlias = "str | Sequence[Value] | Mapping[str, Value]"


def flow(value: Value) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return "[" + ", ".join(map(flow, value)) + "]"
    if re.fullmatch(r"-?[\w.][\w./-]*", value) and value.lower() != "null":
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


@dataclass(frozen=True)
class Entry:
    key: str
    value: "Value | None"  # None is for the user to fill in
    reason: str | None = None
    active: bool = True

    def line(self, depth: int) -> str:
        value = "" if self.value is None else flow(self.value)
        text = f"{'  ' * depth}{'' if self.active else '# '}{self.key}: {value}"
        lead = "FILL THIS IN" if self.value is None else "guess" if self.active else "optional"
        return f"{text:<40}  # {lead}: {printable(self.reason)}" if self.reason else text


@dataclass
class Guess:
    """One model's keys."""

    name: str | None  # None if only the file names it
    entries: dict[str, Entry] = field(default_factory=dict)
    columns: set[str] = field(default_factory=set)  # all that it reads
    needs_class_order: bool = False

    def add(self, entry: Entry, *columns: str) -> "Guess":
        self.entries[entry.key] = entry
        self.columns.update(columns)
        return self


def one_or_list(columns: list[str]) -> Value:
    return columns if columns[1:] else columns[0]
