"""Guesses the models of a regression, with their intervals and quantiles."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.drafting.entries import Entry, Guess
from evalreport.drafting.source import Source
from evalreport.text import folded

_LOWER_BOUND = re.compile(r"(?:(.+)[._-])?(lower|lo)(?:[._-](\d\d(?:\.\d+)?|0\.\d+))?", re.IGNORECASE)
_QUANTILE = re.compile(r"(?:(.+)[._-](?=q))??(?:(?:q|quantile)[_-]?(?:(\d\d)|(0\.\d+))|(0\.\d+))", re.IGNORECASE)
_HORIZONS = ("h", "horizon", "step", "lead", "lead_time")
_SPREADS = ("lower", "upper", "std", "se")


def forecast_time(source: Source) -> str | None:
    """The time column, in the layouts of statsforecast, Prophet and AutoGluon."""
    if source.named("unique_id", "cutoff", "yhat") and (time := source.named("ds")):
        return time
    return source.named("timestamp") if source.named("item_id") and source.named("mean", "0.5") else None


def _intervals(source: Source, free: list[str]) -> Iterator[tuple[str | None, str | None, list[str]]]:
    """The stem of each pair of bounds, its level if the names state one, and its columns."""
    for found in filter(None, map(_LOWER_BOUND.fullmatch, free)):
        word = "hi" if folded(found[2]) == "lo" else "upper"
        if (upper := source.named(found[0][: found.start(2)] + word + found[0][found.end(2) :])) in free and upper:
            level = found[3] and (found[3] if found[3].startswith("0.") else f"{float(found[3]) / 100:g}")
            yield found[1], level, [found[0], upper]


def _quantiles(source: Source, free: list[str]) -> Iterator[tuple[str | None, dict[str, str]]]:
    by_stem: dict[str | None, dict[float, str]] = {}
    for found in filter(None, map(_QUANTILE.fullmatch, free)):
        if level := int(found[2]) / 100 if found[2] else float(found[3] or found[4]):
            by_stem.setdefault(found[1], {})[level] = found[0]
    for stem, levels in by_stem.items():
        columns = {f"{level:g}": levels[level] for level in sorted(levels)}
        values = source.matrix(list(columns.values()))
        # q10 and q11 may be a survey's questions, which do not rise along a row.
        if values is not None and len(columns) > 1 and np.mean(np.diff(values) < 0) < 0.1:
            yield stem, columns


def guess_regressors(source: Source, free: list[str], any_name: bool) -> list[Guess]:
    horizons = source.all_named(_HORIZONS) if forecast_time(source) else []
    free = [column for column in free if source.numbers(column) is not None and column not in horizons]
    ranges: dict[str | None, Guess] = {}
    stated: dict[str | None, dict[str, list[str]]] = {}
    for stem, level, ends in _intervals(source, free):
        if level:
            stated.setdefault(stem, {})[level] = ends
            entry = Entry("intervals", stated[stem], "the names state the level")
        else:
            entry = Entry("intervals", {"LEVEL": ends}, "the file does not state the level; give it, as 0.8", False)
        ranges.setdefault(stem, Guess(stem)).add(entry, *ends)
    for stem, levels in _quantiles(source, free):
        entry = Entry("quantiles", levels, "the names state the levels")
        ranges.setdefault(stem, Guess(stem)).add(entry, *levels.values())
    bounds = {column for guess in ranges.values() for column in guess.columns}
    free = [column for column in free if column not in bounds and folded(source.kind(column)[1] or "") not in _SPREADS]
    choices = [source.of_kind("prediction"), source.of_kind(), source.all_named(["mean"] if None in ranges else [])]
    if any_name:  # PyCaret 2 calls its prediction Label
        choices += [
            source.all_named(["label"]),
            [] if None in ranges and ranges[None].entries.get("quantiles") else free,
        ]
    points = next(filter(None, ([column for column in choice if column in free] for choice in choices)), [])
    guesses = []
    for column in dict.fromkeys([*points, *(stem for stem in ranges if stem in free and stem)]):
        kind, name = source.kind(column)
        stems = (column, column.removesuffix("-median"), name, *([None] if len(points) == 1 else []))
        guess = next((ranges.pop(stem) for stem in stems if stem in ranges and (stem or not points[1:])), Guess(None))
        guess.name = name if kind or source.is_array or folded(column) == "mean" else column
        entry = Entry("prediction", column, "by its name" if kind else "numbers beside the truth")
        guess.entries = {"prediction": entry} | guess.entries
        guesses.append(guess.add(entry, column))
    return guesses + [guess for guess in ranges.values() if any(entry.active for entry in guess.entries.values())]
