"""How what one batch shows adds to what the batches before it showed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

Rule = Callable[[Any, Any], Any]


def by_key(rule: Rule) -> Rule:
    return lambda first, later: (
        first | {key: rule(first[key], own) if key in first else own for key, own in later.items()}
    )


def merged(first: Any, later: Any) -> Any:
    """By type. Numbers add, lists join, sets and flags unite, and dicts merge by key. Of texts, the first stays."""
    if first is None or later is None:
        return later if first is None else first
    if isinstance(first, dict) and not isinstance(first, Counter):
        return by_key(merged)(first, later)
    if isinstance(first, str):
        return first or later
    return first | later if isinstance(first, bool | frozenset) else first + later


@dataclass(frozen=True)
class Additive:
    """Adds up field by field. A field may name a rule other than `merged`, as in `Annotated[float, min]`."""

    def __add__(self, later: Self) -> Self:
        rules = {own.name: getattr(own.type, "__metadata__", [merged])[0] for own in fields(self)}
        return type(self)(**{name: rule(getattr(self, name), getattr(later, name)) for name, rule in rules.items()})
