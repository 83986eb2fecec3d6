"""Each series' past, as the errors of the seasonal naive forecast in it."""

from dataclasses import replace

import numpy as np

from evalreport.config.schema import FileConfig, as_list
from evalreport.errors import ConfigError, examples, quoted, suggestion
from evalreport.inputs.batch import read_series
from evalreport.inputs.job import Job
from evalreport.inputs.missing import CellReader
from evalreport.inputs.names import Numbering
from evalreport.predictions import History
from evalreport.results import Note
from evalreport.stats.errors import ratio
from evalreport.tables.dataset import open_table
from evalreport.tables.times import read_times, write_time
from evalreport.truth import Array

_KEY = ("data", "history")


def read_history(
    job: Job, series: Numbering, first_times: dict[str, float], *, is_date: bool
) -> tuple[History, list[Note]]:
    """`first_times` holds when each series' test rows start, by its identity."""
    data = job.config.data
    assert data.time and series.by_identity is not None
    (path, _), file = job.file_of(FileConfig(path=data.history, decimal=data.decimal))
    table, season, count = open_table(path, file, job.wants), data.season or 1, len(series.names)
    for column in (*job.truth_columns, data.time, *as_list(data.series)):
        if not table.positions(column):
            raise ConfigError(_KEY, f"{table.name} has no column {quoted(column)}. {suggestion(column, table.names)}")
    reader = CellReader(table, drop=False)
    times, are_dates = read_times(table, data.time)
    reader.record(table, data.time, np.isnan(times))
    if are_dates != is_date:
        problem = "one of the history and the test rows has dates, and the other numbers."
        raise table.error(0, data.time, f"{problem} Write both alike, as in 2024-01.")
    codes = series.codes(read_series(table, as_list(data.series), reader))
    starts = np.array([*(first_times.get(key, np.inf) for key in series.by_identity), np.inf])
    if (late := times >= starts[codes]).any():
        row = int(late.argmax())
        raise table.error(
            row,
            data.time,
            f"{write_time(times[row], is_date)} is not before the test rows, which start at "
            f"{write_time(starts[codes[row]], is_date)} for this series. Keep only earlier rows in the history.",
        )
    order = np.lexsort((times, codes))
    order = order[codes[order] >= 0]
    truth = replace(table, na_values=tuple(data.na_values or ())).numbers(job.truth_columns[0])
    codes, times, truth = codes[order], times[order], truth[order]
    if (twice := (np.diff(codes) == 0) & (np.diff(times) == 0)).any():
        problem = "this time is there twice for one series. Keep one row, or name the column of series as `series`."
        raise table.error(int(order[twice.argmax() + 1]), data.time, problem)
    tested = np.isfinite(starts[:-1])
    if absent := [series.names[code] for code in np.flatnonzero(tested & (np.bincount(codes, minlength=count) == 0))]:
        raise ConfigError(_KEY, f"{table.name} has no rows of the series {examples(absent)}. Add their past.")
    earlier, uneven, span, slack = _a_season_earlier(codes, times, season, count)
    errors = truth - np.append(truth, np.nan)[earlier]
    paired = ~np.isnan(errors)
    owners, errors = codes[paired], errors[paired]
    absolute, squared = (
        ratio(np.bincount(owners, values, count), np.bincount(owners, minlength=count))
        for values in (np.abs(errors), errors**2)
    )
    flat = [series.names[code] or data.truth_columns[0] for code in np.flatnonzero(tested & ~(absolute > 0))]
    note = Note(
        code="flat_history", params={"count": len(flat), "series": flat[:20] if job.config.report.row_ids else []}
    )
    gapped = int((uneven & tested).sum())
    gaps = Note(code="uneven_history", params={"count": gapped, "season": season})
    spans, known = np.zeros((3, count)), np.flatnonzero(~np.isnan(truth))
    spans[:, codes[known]] = span[known], slack[known], times[known]  # of repeated indices, the last stays
    recent = known[times[known] >= spans[2, codes[known]] - 2 * span[known]]
    history = History(absolute, squared, season, codes[recent] + 1j * times[recent], truth[recent], spans)
    return history, [note] * bool(flat) + [gaps] * bool(gapped)


def _a_season_earlier(codes: Array, times: Array, season: int, count: int) -> tuple[Array, Array, Array, Array]:
    """For rows sorted by series and time: that row or -1, the series with gaps, a season's length and half a step's.

    Counting rows back across a gap would set a Monday against a Sunday. A season lasts the shortest time that its
    steps ever span, which makes five working days a week. Times on no grid at all leave only the count.
    """
    rows = np.arange(len(times))

    def back(steps: int) -> tuple[Array, Array]:
        earlier = np.where((rows >= steps) & (codes[np.maximum(rows - steps, 0)] == codes), rows - steps, -1)
        shortest = np.full(count, np.inf)
        np.minimum.at(shortest, codes[earlier >= 0], (times - times[earlier])[earlier >= 0])
        return earlier, np.where(np.isfinite(shortest), shortest, 0)[codes]

    counted, span = back(season)
    if season == 1:  # the naive forecast is the last value, however old
        return counted, np.zeros(count, bool), span, span / 2
    slack = back(1)[1] / 2  # months are not all of one length
    found = np.searchsorted(codes + 1j * times, codes + 1j * (times - span - slack))  # complex numbers sort as pairs
    timed = np.where((times[found] < times - span + slack) & (found < rows), found, -1)
    by_count, by_time, differing = (
        np.bincount(codes, held, count) for held in (counted >= 0, timed >= 0, (counted >= 0) & (timed != counted))
    )
    return np.where((2 * by_time >= by_count)[codes], timed, counted), differing > 0, span, slack
