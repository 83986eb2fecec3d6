"""Numbers written with as many digits as their intervals support."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import Self

Span = tuple[float | None, float | None, float | None]  # a value, and the ends of its interval
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DECIMALS = 6
_LARGEST_PLAIN = 1e7


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


@dataclass(frozen=True)
class Notation:
    """One number of decimals for a column, so that its digits line up."""

    decimals: int = 3

    @classmethod
    def fitting(cls, spans: Iterable[Span], *, in_target_units: bool = False) -> Self:
        spans = list(spans)
        sizes = [abs(value) for value, _, _ in spans if value]
        widths = [high - low for _, low, high in spans if low is not None and high is not None and high > low]
        # Two digits of the usual interval's width, and at least one of the narrowest's.
        by_width = [1 - _magnitude(median(widths)), -_magnitude(min(widths))] if widths else []
        typical = median(sizes) if sizes else 1.0
        if in_target_units or typical >= 10:
            by_size = (2 if widths else 3) - _magnitude(max([typical, *widths[:1]]))
            return cls(min(max([by_size, *by_width]), by_size + 9))
        return cls(min(max([3, *by_width]), _MOST_DECIMALS - 1))

    def __call__(self, value: float, *, signed: bool = False) -> str:
        decimals = self.decimals
        # Scientific notation would hide the digits that differ when a large value is known closely.
        is_large = abs(value) >= _LARGEST_PLAIN and (_magnitude(value) + decimals <= 7 or abs(value) >= 1e15)
        if value and (is_large or (decimals > _MOST_DECIMALS and abs(value) < 1e-3)):
            mantissa, exponent = f"{value:.{min(max(_magnitude(value) + decimals, 1), 7)}e}".split("e")
            text = f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPT)}"
        else:
            decimals = max(decimals, 0) if value or decimals <= _MOST_DECIMALS else 0
            # A score just short of perfect must not read 1.000, nor a small difference 0.000.
            for more in range(decimals, max(decimals, _MOST_DECIMALS * (1 + (value > 0.5))) + 1):
                if round(value, more) not in (0, 1) or value == 0 or value >= 1:
                    decimals = more
                    break
            text = f"{round(value, decimals) + 0.0:,.{decimals}f}"
        return ("+" if signed and value > 0 else "") + text.replace("-", "−")


def plain(value: float) -> str:
    """A number that has no interval beside it."""
    return Notation(3 if 0.01 <= abs(value) < 1 else 2 - _magnitude(value))(value) if value else "0"


def exact(value: float) -> str:
    """As it would be typed in a config."""
    return repr(value).removesuffix(".0")


def percent(share: float, most_decimals: int = 3) -> str:
    """Never 0% or 100% for a share that is neither."""
    for decimals in range(most_decimals + 1):
        if share in (0, 1) or round(100 * share, decimals) not in (0, 100):
            return f"{100 * share:.{decimals}f}%"
    step = 10.0**-most_decimals
    return f"<{step:g}%" if share < 0.5 else f">{100 - step:g}%"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
