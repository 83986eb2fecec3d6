"""The lines under `data` that give columns a role beside the truth."""

from collections.abc import Iterator

from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, one_or_list
from evalreport.drafting.regressors import forecast_time
from evalreport.drafting.rows import Layout, holds_dates, resampling_columns
from evalreport.drafting.source import Source
from evalreport.drafting.truth import Truth
from evalreport.tables.spelling import likeness

_SERIES = ("unique_id", "item_id")
_MOST_TIMES_LISTED = 500
_IF_SO = "remove the # if so"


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


def _repeated_case(main: Source, key: list[str], layout: Layout, truth: list[str]) -> str | None:
    split = main.all_named(vocabulary.ROLES["split"])
    for column in filter(vocabulary.is_id, key if key[1:] else []):  # the rest of the key numbers its trials or visits
        if 1 < main.distinct(column) == main.distinct(column, *truth) < main.distinct(*key):
            return column
    if key:
        return key[0] if layout.is_repeated and not (layout.repeats and set(layout.repeats) <= set(split)) else None
    ids = (column for column in main.all_named(vocabulary.ID) if column not in resampling_columns(main))
    return next((column for column in ids if main.values(column)[1:] and not main.is_unique(column, *split)), None)


def _split(main: Source, column: str) -> Entry:
    """Training rows must not pass for test rows."""
    values = {likeness(value): value for value in main.values(column)}
    train = next((values.pop(word) for word in vocabulary.TRAINING if word in values), None)
    if train is None or not values:
        return Entry("split", column, _IF_SO, False)
    test = next((values[word] for word in vocabulary.TESTING if word in values), None)
    if test is None and len(values) > 1:
        return Entry(
            "split", None, f"which rows are the test rows? Write {{column: {column}, train: {train}, test: VALUE}}"
        )
    named = {"column": column, "train": train, "test": test or next(iter(values.values()))}
    is_usual = all(likeness(named[side]) == side for side in ("train", "test"))
    return Entry("split", column if is_usual else named, f"it holds {train} and {named['test']}")


def other_roles(truth: Truth, key: list[str], layout: Layout, taken: set[str], *, has_time: bool) -> Iterator[Entry]:
    main = truth.source
    group = None if has_time else _repeated_case(main, key, layout, truth.columns)
    if group:
        rest = [column for column in (*key, *layout.repeats) if column != group]
        hint = f"; if {rest[0]} numbers retrained models, give them `runs` instead" if len(rest) == 1 else ""
        yield Entry("group", group, f"it repeats, and the rows of one case are not independent{hint}")
    for role, usual in vocabulary.ROLES.items():
        column = main.named(*usual)
        if column and column not in taken and not (role == "group" and (group or has_time or [column] == key)):
            yield _split(main, column) if role == "split" else Entry(role, column, _IF_SO, False)
    if not (group or has_time):
        dates = (column for column in main.columns if column not in taken and holds_dates(main, column))
        if date := next(dates, None):
            yield Entry("time", date, "if errors near in time are alike; not together with `group`", False)
