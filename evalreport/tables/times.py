"""A column of dates or numbers as points on one line."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, combinations

import numpy as np
import pyarrow as pa

from evalreport.errors import EvalReportError, quoted
from evalreport.tables.cells import Arrow, as_text, to_numpy
from evalreport.tables.numbers import EMPTY
from evalreport.tables.table import Table
from evalreport.text import folded
from evalreport.truth import Array

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NUMBER = re.compile(r"[+-]?[\d,' ]*\.?\d*([eE][+-]?\d+)?|[\d.]+,\d+")
_DATE = re.compile(r"(\d{1,4})[-/.](\d{1,4})(?:[-/.](\d{1,4}))?\.?(?:[ t]+(.*))?")
_CLOCK = re.compile(r"(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?")
_ORDERS = ("ymd", "dmy", "mdy")
_YEAR_FIRST = "plain"  # stands for an order where every date can be read in one way only
_DOTTED = "dotted"  # stands for one where 2023.9 and 2023.10 are months, and no numbers
_DOTTED_MONTH = re.compile(r"(?:19|20)\d\d\.(0?[1-9]|1[0-2])")
_ABSENT = (*EMPTY, "NaT")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY, _YEAR = r"(?P<m>[a-z]{3})[a-z]*", r"(?P<d>\d\d?)(st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_WITH_MONTH_NAMES = [
    re.compile(
        r"([a-z]+day,? |(mon|tue|wed|thu|fri|sat|sun),? )?" + "[-/., ]*".join(fields) + r"(,? (?P<clock>\d+:.*))?"
    )
    for fields in (
        (r"(?P<y>\d{4})", _MONTH, f"({_DAY})?"),
        (_DAY, _MONTH, _YEAR),
        (_MONTH, _YEAR),
        (_MONTH, _DAY + r"\b", _YEAR),
    )
]
_FIX = "Write dates year first, as in 2024-01-31."


def _typed_times(table: Table, column: str) -> tuple[Array, bool] | None:
    """None if they are dates written as text."""
    cells = table.cells(column, numeric=True)
    if pa.types.is_nested(cells.type):
        raise table.error(0, column, "this holds lists or records, not times. Name another column.")
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        return to_numpy(cells.cast(pa.int64())) / _PER_SECOND[cells.type.unit], pa.types.is_timestamp(cells.type)
    first = next((value for value in as_text(cells[:1000]).to_pylist() if value and value not in _ABSENT), "")
    if first and not _NUMBER.fullmatch(folded(first)):
        return None
    return None if _COMPACT.fullmatch(first) and _are_compact_dates(table, column) else (table.numbers(column), False)


def _are_compact_dates(table: Table, column: str) -> bool:
    """Such as 20240318."""
    return all(_COMPACT.fullmatch(value) or value in _ABSENT for value in table.coded(column).values)


def _dotted_months(table: Table, column: str) -> set[str]:
    """What follows the point, if every value may be a year and a month."""
    if not _DOTTED_MONTH.fullmatch(str(table.cells(column)[0])):
        return set()
    found = [_DOTTED_MONTH.fullmatch(value) for value in table.coded(column).values if value not in _ABSENT]
    return {own[1] for own in found if own} if all(found) else set()


def _order_of_numbers(tables: Iterable[Table], column: str) -> str:
    """2023.1 to 2023.4 may be quarters, and like 2023.09 they are in order as numbers. 2023.9 and 2023.10 are not."""
    months: set[str] = set()
    for table in tables:
        if not (own := _dotted_months(table, column)):
            return _YEAR_FIRST
        months |= own
    if {"1", "11"} <= months and "10" not in months:
        problem = "these seem to be months, and a month of .1 may be January or October."
        raise EvalReportError(f"{table.name}, column {quoted(column)}: {problem} {_FIX}")
    return _DOTTED if len(set(map(len, months))) > 1 else _YEAR_FIRST


def date_order(tables: Iterable[Table], column: str) -> str:
    """The order of year, month and day that holds for a whole file. Its batches are read only until that is settled."""
    orders, doubts = set(_ORDERS), dict[frozenset[str], EvalReportError]()
    for table in (rest := iter(tables)):
        if _typed_times(table, column):
            return _order_of_numbers(chain([table], rest), column)
        coded = table.coded(column)
        for value in (value for value in coded.values if value not in _ABSENT):
            seconds = dict(_readings(value))
            if _YEAR_FIRST in seconds and len(orders) == len(_ORDERS):
                return _YEAR_FIRST
            if len(orders := orders & seconds.keys()) < 2:
                return min(orders, default=_YEAR_FIRST)
            for pair in map(frozenset, combinations(orders, 2)):
                if pair not in doubts and len(times := {seconds[order] for order in pair}) > 1:
                    choice = " or ".join(write_time(time, True) for time in sorted(times, reverse=True))
                    problem = f"may be {choice}, and no other date shows which is the day and which the month."
                    doubts[pair] = table.error(coded.first_row(value), column, f"{quoted(value)} {problem} {_FIX}")
    for pair in (pair for pair in doubts if pair <= orders):
        raise doubts[pair]
    return min(orders)


def read_times(table: Table, column: str, order: str | None = None) -> tuple[Array, bool]:
    """The times with NaN where empty, and whether they are dates. Dates are seconds since 1970, in UTC."""
    if typed := _typed_times(table, column):
        if (order or _order_of_numbers([table], column)) != _DOTTED:
            return typed
        order = _YEAR_FIRST
    order, coded, seconds = order or date_order([table], column), table.coded(column), list[float]()
    for value in coded.values:
        readings = {order: np.nan} if value in _ABSENT else dict(_readings(value))
        if order not in readings:
            problem = "has its day and month in another order than the dates above" if readings else "is not a date"
            raise table.error(coded.first_row(value), column, f"{quoted(value)} {problem}. {_FIX}")
        seconds.append(readings[order])
    return coded.mapped(seconds, np.nan, np.float64), True


def _readings(value: str) -> Iterator[tuple[str, float]]:
    """Each order of year, month and day in which this is a date, with its time."""
    with suppress(ValueError):
        yield from dict.fromkeys(
            (_YEAR_FIRST, *_ORDERS), _seconds(datetime.fromisoformat(value.replace(" W", "-W")))
        ).items()
        return
    if not (match := _DATE.fullmatch(_with_dashes(_with_month_numbers(folded(value))))):
        return
    *fields, clock = match.groups()
    is_plain = len(fields[0]) == 4 or not fields[2]
    for order in (_YEAR_FIRST, *_ORDERS) if is_plain else _ORDERS:
        layout = "ymd" if len(fields[0]) == 4 else order if fields[2] else "myd"
        date = dict(zip(layout, fields, strict=True))
        if len(date["y"]) == 4 or (len(date["y"]) == 2 and fields[2]):
            with suppress(ValueError):
                text = f"{_full_year(date['y'])}-{date['m']:0>2}-{date['d'] or 1:0>2}T{_iso_clock(clock or '0:00')}"
                yield order, _seconds(datetime.fromisoformat(text))


def _full_year(year: str) -> str:
    return year if year[2:] else ("20" if year < "69" else "19") + year


def _with_month_numbers(text: str) -> str:
    """A date that names its month, such as `1 Jan 2024`, `Jan-24` or `2024 Jan`, with its year first."""
    for pattern in _WITH_MONTH_NAMES:
        if (match := pattern.fullmatch(text)) and match["m"] in _MONTHS:
            month, day = _MONTHS.index(match["m"]) + 1, match.groupdict().get("d") or 1
            return f"{_full_year(match['y'])}-{month}-{day} {match['clock'] or ''}".strip()
    return text


def _with_dashes(text: str) -> str:
    """Japanese dates as others are written, and a quarter or a week as its first day."""
    text = re.sub(r"^(\d{4})[- ]?q([1-4])$", lambda found: f"{found[1]}-{int(found[2]) * 3 - 2}", text)
    text = re.sub(r"^(\d{4})m(\d\d?)$", r"\1-\2", text)
    text = re.sub(r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1", text)
    text = re.sub(r"\([月火水木金土日]\)|[分秒]$|月$", "", re.sub(r"時$", ":00", text))
    return re.sub("[時分]", ":", re.sub("[年月] ?", "-", text)).replace("日", " ").strip()


def _iso_clock(clock: str) -> str:
    if not (found := _CLOCK.fullmatch(clock)):
        raise ValueError
    hour, rest, half, zone = found.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return f"{hours:02}{rest}{zone if zone and zone[0] in '+-' else ''}"


def _seconds(time: datetime) -> float:
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH).total_seconds()


def write_time(value: float, is_date: bool) -> str:
    if not is_date:
        return f"{value:.15g}"
    text = (_EPOCH + timedelta(seconds=float(value))).replace(tzinfo=None).isoformat(" ")
    return text.removesuffix(":00").removesuffix(" 00:00")


def spelt_times(table: Table, column: str) -> Arrow:
    """As text, with dates written in one way whatever their form and zone."""
    try:
        times, is_date = read_times(table, column)
    except EvalReportError:  # it is refused where it is read as a time
        is_date = False
    if not is_date:
        return table.texts(column)
    stamps = pa.array(np.nan_to_num(times * 1e6).round().astype("M8[us]"), mask=np.isnan(times))
    return as_text(stamps)
