"""A column of dates or numbers as points on one line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from evalreport.errors import quoted
from evalreport.predictions import Array
from evalreport.tables.cells import is_numeric, to_numpy
from evalreport.tables.numbers import EMPTY
from evalreport.tables.table import Table
from evalreport.text import folded

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NUMBER = re.compile(r"[+-]?[\d,' ]*\.?\d*([eE][+-]?\d+)?|[\d.]+,\d+")
_DATE = re.compile(r"(\d{1,4})[-/.](\d{1,4})(?:[-/.](\d{1,4}))?\.?(?:[ t]+(.*))?")
_CLOCK = re.compile(r"(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?")
_ORDERS = ("ymd", "dmy", "mdy")
_FIX = "Write dates year first, as in 2024-01-31."


def read_times(table: Table, column: str) -> tuple[Array, bool]:
    """The times with NaN where empty, and whether they are dates. Dates are seconds since 1970, in UTC."""
    cells = table.cells(column, numeric=True)
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        return to_numpy(cells.cast(pa.int64())) / _PER_SECOND[cells.type.unit], pa.types.is_timestamp(cells.type)
    if is_numeric(cells.type):
        return table.numbers(column), False
    coded = table.coded(column)
    values = [value for value in coded.values if value not in EMPTY and value != "NaT"]
    if not values or _NUMBER.fullmatch(folded(values[0])):
        return table.numbers(column), False
    readings: dict[str, dict[str, float]] = {order: {} for order in _ORDERS}
    for value in values:
        found = dict(_readings(value))
        if found.keys().isdisjoint(readings):
            problem = "has its day and month in another order than the dates above" if found else "is not a date"
            raise table.error(coded.first_row(value), column, f"{quoted(value)} {problem}. {_FIX}")
        readings = {order: seconds for order, seconds in readings.items() if order in found}
        for order, seconds in readings.items():
            seconds[value] = found[order]
    seconds, *others = readings.values()
    for value, other in ((value, other) for other in others for value in values if other[value] != seconds[value]):
        choice = " or ".join(write_time(time[value], True) for time in (seconds, other))
        problem = f"{quoted(value)} may be {choice}, and no other date shows which is the day and which the month."
        raise table.error(coded.first_row(value), column, f"{problem} {_FIX}")
    return coded.mapped([seconds.get(value, np.nan) for value in coded.values], np.nan, np.float64), True


def _readings(value: str) -> Iterator[tuple[str, float]]:
    """Each order of year, month and day in which this is a date, with its time."""
    with suppress(ValueError):
        yield from dict.fromkeys(_ORDERS, _seconds(datetime.fromisoformat(value))).items()
        return
    if not (found := _DATE.fullmatch(_with_dashes(folded(value)))):
        return
    *fields, clock = found.groups()
    for order in _ORDERS:
        layout = "ymd" if len(fields[0]) == 4 else order if fields[2] else "myd"
        date = dict(zip(layout, fields, strict=True))
        if len(date["y"]) == 4 or (len(date["y"]) == 2 and fields[2]):
            year = date["y"] if date["y"][2:] else ("20" if date["y"] < "69" else "19") + date["y"]
            with suppress(ValueError):
                text = f"{year}-{date['m']:0>2}-{date['d'] or 1:0>2}T{_iso_clock(clock or '0:00')}"
                yield order, _seconds(datetime.fromisoformat(text))


def _with_dashes(text: str) -> str:
    """Japanese dates as others are written, and a quarter or a week as its first day."""
    text = re.sub(r"^(\d{4})-?q([1-4])$", lambda found: f"{found[1]}-{int(found[2]) * 3 - 2}", text)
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
