"""The errors that bad input raises, and the phrases their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

from evalreport.text import folded, printable

Key = tuple[str | int, ...]


class EvalReportError(Exception):
    """Bad input or usage. The message names the cause and the fix."""


class ConfigError(EvalReportError):
    """A fault at one key of the config. Whoever knows the config's file adds its name and the line."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.key).removeprefix(".")
        return f"{path}: {self.problem}" if path else self.problem


def quoted(value: object) -> str:
    text = printable(str(value))
    return f"'{text[:120]}…'" if len(text) > 120 else f"'{text}'"


def examples(values: Iterable[object], most: int = 8) -> str:
    values = list(values)
    shown = ", ".join(map(quoted, values[:most]))
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The nearest valid name if one is near, and the choice."""
    by_folded = {folded(choice): choice for choice in valid if choice}
    near = get_close_matches(folded(name), by_folded, n=1)
    choice = f"Choose from {examples(by_folded.values(), 24)}." if by_folded else ""
    return f"Did you mean {quoted(by_folded[near[0]])}? {choice}" if near else choice


class CannotStream(EvalReportError):
    """These files or this config need all rows at once. The message says why, and the way round."""

    def __str__(self) -> str:
        return f"this cannot be streamed: {self.args[0]}, or run without streaming."
