"""Metrics that are computed only when a config names them, most with a parameter after an @."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from evalreport.errors import quoted
from evalreport.metrics.declaration import MetricSpec, Naming
from evalreport.text import is_number


@dataclass(frozen=True)
class Parameter:
    value: float
    is_percent: bool  # then `value` is the share


@dataclass(frozen=True)
class Allowed:
    """What a parameter may be."""

    accepts: Callable[[Parameter], bool]
    rule: str
    example: str


RATE = Allowed(lambda given: 0 < given.value <= 1, "above 0 and at most 1 (100%)", "0.9")
INNER_RATE = Allowed(lambda given: 0 < given.value < 1, "between 0 and 1 (100%)", "0.2")
ABOVE_ZERO = Allowed(lambda given: 0 < given.value < 1e6 and not given.is_percent, "a number above 0", "2")
POWER = Allowed(lambda given: 1 <= given.value < 100 and not given.is_percent, "a power from 1 up", "1.5")
TIME = Allowed(lambda given: given.value > 0 and not given.is_percent, "a time above 0", "365")
DISTANCE = Allowed(lambda given: given.value >= 0 and not given.is_percent, "a number from 0 up", "1")
COUNT = Allowed(
    lambda given: given.value >= 1 and given.value.is_integer() and not given.is_percent, "a whole number from 1", "3"
)
TOP = Allowed(
    lambda given: (RATE if given.is_percent else COUNT).accepts(given),
    "a share above 0% and at most 100%, or a whole number of rows from 1",
    "10%",
)


@dataclass(frozen=True)
class Family:
    stem: str
    allowed: Allowed
    declare: Callable[[Parameter], MetricSpec]

    @property
    def example(self) -> str:
        return f"{self.stem}@{self.allowed.example}"

    def member(self, typed: str) -> MetricSpec:
        """Raises ValueError with the allowed range."""
        digits = typed.removesuffix("%").strip()
        number = float(digits) if is_number(digits) else math.nan
        given = Parameter(number / 100 if typed.endswith("%") else number, typed.endswith("%"))
        if not (math.isfinite(number) and self.allowed.accepts(given)):
            raise ValueError(
                f"{quoted(typed)} is not a valid parameter of {self.stem}. It must be {self.allowed.rule}, "
                f"as in {self.example}."
            )
        metric = self.declare(given)
        naming = Naming(metric.named.family, metric.named.average, typed)
        return replace(metric, key=f"{self.stem}@{typed}", naming=naming)
