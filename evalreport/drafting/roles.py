"""The lines under `data` that give columns a role beside the truth."""

from collections.abc import Iterator

from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, one_or_list
from evalreport.drafting.regressors import forecast_time
from evalreport.drafting.rows import Layout, holds_dates, resampling_columns
from evalreport.drafting.source import Source
from evalreport.tables.spelling import likeness

_SERIES = ("unique_id", "item_id")
_MOST_TIMES_LISTED = 500


def forecast_key(main: Source, sources: list[Source]) -> list[str]:
    """The series, the time and the cutoff, if these files are forecasts."""
    time = next(filter(None, map(forecast_time, sources)), None)
    if not time or not main.named(time):
        return []
    columns = main.all_named([*_SERIES, time, "cutoff"])
    return [column for column in columns if all(other.named(column) or other.is_array for other in sources)]


def forecast_roles(main: Source, sources: list[Source], key: list[str]) -> Iterator[Entry]:
    time = next(filter(None, map(forecast_time, sources)))
    yield Entry("time", main.named(time), "errors near in time are not independent")
    if series := main.named(*_SERIES):
        yield Entry("series", series, "by its name")
    yield Entry("history", "FILE", "each series' past, for MASE and RMSSE", False)
    # The truth's file often holds the past as well.
    ahead = next((other.values(time) for other in sources if other is not main and time in key), [])
    if ahead and set(ahead) < set(main.values(time)) and len(ahead) <= _MOST_TIMES_LISTED:
        yield Entry("where", {time: ahead}, "the times that were forecast")


def id_role(main: Source, key: list[str], layout: Layout) -> Iterator[Entry]:
    if key and main.is_unique(*key, *layout.columns):
        yield Entry("id", one_or_list([*key, *layout.repeats]), "it tells each model's rows apart")


def _repeated_case(main: Source, key: list[str], layout: Layout) -> str | None:
    split = main.all_named(vocabulary.ROLES["split"])
    if key:
        return key[0] if layout.is_repeated and not (layout.repeats and set(layout.repeats) <= set(split)) else None
    ids = (column for column in main.all_named(vocabulary.ID) if column not in resampling_columns(main))
    return next((column for column in ids if main.values(column)[1:] and not main.is_unique(column, *split)), None)


def other_roles(main: Source, key: list[str], layout: Layout, taken: set[str], *, has_time: bool) -> Iterator[Entry]:
    group = None if has_time else _repeated_case(main, key, layout)
    if group:
        yield Entry("group", group, "it repeats, and the rows of one case are not independent")
    for role, usual in vocabulary.ROLES.items():
        column = main.named(*usual)
        if column and column not in taken and not (role == "group" and (group or has_time or [column] == key)):
            # Training rows must not pass for test rows; the other roles are the user's to switch on.
            is_split = role == "split" and {"train", "test"} <= set(map(likeness, main.values(column)))
            yield Entry(role, column, "it holds train and test" if is_split else "remove the # if so", is_split)
    if not (group or has_time):
        dates = (column for column in main.columns if column not in taken and holds_dates(main, column))
        if date := next(dates, None):
            yield Entry("time", date, "if errors near in time are alike; not together with `group`", False)
