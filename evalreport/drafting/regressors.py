"""Guesses the models of a regression, with their intervals and quantiles."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting.entries import Entry, ModelDraft, TrueColumns
from evalreport.drafting.evidence import (
    MOST_COMPARED,
    is_error,
    is_off_scale,
    without_bounds,
)
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.vocabulary import A_MODEL, words
from evalreport.errors import EvalReportError, quoted
from evalreport.text import folded

_UPPER = {"lower": "upper", "low": "high", "lo": "hi", "lwr": "upr", "下限": "上限"}
_LOWER = re.compile(
    rf"(?:(.+)[._-])?\.?({'|'.join(_UPPER)})(?:_bound)?(?:[._ -]?(\d\d(?:\.\d+)?|0\.\d+))?", re.IGNORECASE
)
_QUANTILE = re.compile(
    r"(?:(.+?)[._ -])??(?:(?:q|quantile|p)[ _=:-]*(?:0(?=\d\d))?(\d\d?(?:\.\d+)?)|(0\.\d+)"
    r"|(\d\d?(?:\.\d+)?)(?:%|th[ _]percentile)|(?<=pred_)(\d[05]))",
    re.IGNORECASE,
)


def _intervals(file: InputFile, free: list[str]) -> Iterator[tuple[str | None, str | None, list[str]]]:
    """The stem of each pair of bounds, its level if the names state one, and its columns."""
    for found in filter(None, map(_LOWER.fullmatch, free)):
        for upper in file.find(found[0][: found.start(2)] + _UPPER[folded(found[2])] + found[0][found.end(2) :]):
            level = found[3] and (found[3] if found[3].startswith("0.") else f"{float(found[3]) / 100:g}")
            yield found[1], level, [found[0], upper]


def _quantiles(file: InputFile, free: list[str]) -> Iterator[tuple[str | None, dict[str, str]]]:
    by_stem: dict[str | None, dict[float, str]] = {}
    for found in filter(None, map(_QUANTILE.fullmatch, free)):
        text = found[found.lastindex or 0]
        if level := float(text) if text.startswith("0.") else float(text) / 100:
            by_stem.setdefault(found[1], {})[level] = found[0]
    for stem, levels in by_stem.items():
        columns = {f"{level:g}": levels[level] for level in sorted(levels)}
        values = file.matrix(list(columns.values()))
        # q10 and q11 may be a survey's questions, and p1 and p2 two models. Those do not rise along a row.
        if values is not None and len(columns) > 1 and max(levels) >= 0.5 and np.mean(np.diff(values) < 0) < 0.1:
            yield stem, columns


def _ranges(file: InputFile, free: list[str]) -> dict[str | None, ModelDraft]:
    ranges: dict[str | None, ModelDraft] = {}
    stated: dict[str | None, dict[str, list[str]]] = {}
    for stem, level, ends in _intervals(file, free):
        if level:
            stated.setdefault(stem, {})[level] = ends
            entry = Entry("intervals", stated[stem], "the names state the level")
        else:
            entry = Entry("intervals", {"LEVEL": ends}, "the file does not state the level; give it, as 0.8", False)
        ranges.setdefault(stem, ModelDraft(stem)).add(entry, *ends)
    for stem, levels in _quantiles(file, free):
        entry = Entry("quantiles", levels, "the names state the levels")
        ranges.setdefault(stem, ModelDraft(stem)).add(entry, *levels.values())
    return ranges


def _plausible(file: InputFile, columns: list[str], truth: TrueColumns) -> list[str]:
    """Without errors, and without those off the truth's scale unless all are."""
    values, true = file.matrix(columns), truth.file.numbers(truth.columns[0])
    if values is None or true is None:
        return columns
    if file.has(*truth.columns) and (own := file.numbers(truth.columns[0])) is not None:
        for column, numbers in zip(columns[:MOST_COMPARED], values.T, strict=False):
            if any(is_error(numbers, own, other) for other in values.T[:MOST_COMPARED]):
                file.leave_out("the error of a prediction", column)
    far = [column for column, numbers in zip(columns, values.T, strict=True) if is_off_scale(numbers, true)]
    for other in file.matching(f"(.+_)?{words(truth.columns[0])}(_.+)?") if far == columns else []:
        theirs = file.numbers(other)
        if other not in columns and theirs is not None and not is_off_scale(values[:, 0], theirs):
            raise EvalReportError(
                f"{file.name}: {quoted(columns[0])} is on the scale of {quoted(other)}, not of "
                f"{quoted(truth.columns[0])}. Pass --truth {other}, or save predictions on the truth's scale."
            )
    if (rest := set(columns).intersection(file.free)).difference(far):
        file.leave_out("far off the truth's scale", *rest.intersection(far))
    return without_bounds(file, [column for column in columns if column not in file.roles])


def _nearest(file: InputFile, points: list[str], ends: list[str]) -> str:
    """The prediction that bounds or quantiles with no name of their own lie around."""
    numbers = {one: np.nan_to_num(own) for one in (*points, *ends) if (own := file.numbers(one)) is not None}
    middle = np.mean([numbers[end] for end in ends if end in numbers], axis=0)
    return min(points, key=lambda point: np.abs(numbers[point] - middle).sum())


def guess_regressors(file: InputFile, free: list[str], *, truth: TrueColumns) -> list[ModelDraft]:
    free = [column for column in free if file.numbers(column) is not None]
    ranges = _ranges(file, free)
    free = [column for column in free if not any(column in model.columns for model in ranges.values())]
    has_quantiles = None in ranges and "quantiles" in ranges[None].entries
    named = [*file.named("prediction"), *(file.matching(A_MODEL) if file.named("prediction") else [])]
    tiers = [named, file.outputs, file.find("mean", "median")[:1] if None in ranges else [], file.find("label")]
    tiers.append([column for column in free if column in ranges or not has_quantiles])
    points = _plausible(file, next(filter(None, ([c for c in tier if c in free] for tier in tiers)), []), truth)
    if None in ranges and points:
        ranges.setdefault(_nearest(file, points, ranges[None].columns), ranges.pop(None))
    models = []
    for column in points:
        hint = file.hint(column)
        stems = [column, column.removesuffix("-median"), *filter(None, [hint.model])]
        model = next((ranges.pop(stem) for stem in stems if stem in ranges), ModelDraft(None))
        model.name = (
            hint.model if hint.is_output or file.is_array or folded(column) in ("mean", "median", "label") else column
        )
        entry = Entry("prediction", column, "by its name" if hint.is_output else "numbers on the truth's scale")
        values, true = file.numbers(column), truth.file.numbers(truth.columns[0])
        if values is not None and true is not None and is_off_scale(values, true):
            reason = f"{column} is far off the truth's scale; write it if their units are the same, or else convert it"
            entry = Entry("prediction", OPEN, reason)
        model.entries = {"prediction": entry} | model.entries
        model.columns = [column, *model.columns]
        models.append(model)
    return models + [model for model in ranges.values() if any(entry.active for entry in model.entries.values())]
