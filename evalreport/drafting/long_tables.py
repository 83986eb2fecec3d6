"""Guesses why one case has several rows in a file: for models, for runs, or for repeats."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evalreport.config import limits
from evalreport.drafting.entries import Entry, Value
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.keys import RESAMPLING, dividers
from evalreport.errors import EvalReportError, examples, quoted

_A_PIECE = r"(window|frame|slice|segment|chunk|patch|tile|crop|clip)(_(idx|index|id|no|num(ber)?))?"  # of a case


@dataclass(frozen=True)
class RowDividers:
    """The columns that tell the rows of one case apart."""

    models: list[str] = field(default_factory=list)
    seed: list[str] = field(default_factory=list)  # one column, or none
    repeats: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [*self.models, *self.seed, *self.repeats]


def _repeats_the_truth(file: InputFile, column: str, truth: list[str]) -> bool:
    truths, blocks = file.combinations(*truth), file.combinations(column)
    first, *rest = (np.sort(truths[blocks == block]) for block in range(min(blocks.max(), limits.MODELS) + 1))
    return bool(rest) and len(first) > 1 and all(np.array_equal(first, block) for block in rest)


def _refuse_unjoinable(file: InputFile, truth: list[str], outputs: set[str]) -> None:
    """Without an id, a long table shows in a truth that each model repeats. Of bare labels, `run` finds it."""
    named, has_truth = [*dividers(file), *file.named("repeat")], bool(truth) and file.has(*truth)
    is_measured = has_truth and file.holds_fractions(truth[0]) and file.distinct(*truth) > 2
    unnamed = set(file.free if is_measured else ()).difference(outputs, file.named("fold", "resampling"))
    for column in (column for column in file.free if column in (*named, *unnamed)):
        if column == ".config" or not truth or (has_truth and _repeats_the_truth(file, column, truth)):
            raise EvalReportError(
                f"{file.name}: {quoted(column)} seems to hold several models or runs, which must not be pooled, but "
                "no column says which of their rows are the same case. Add an id column, or save a file for each."
            )


def _counts_up(file: InputFile, column: str) -> bool:
    """Windows 0, 1 and 2 are pieces, and windows of 7, 14 and 28 are settings."""
    numbers = {value.lstrip("0") or "0" for value in file.values(column)}
    return any(numbers == set(map(str, range(start, start + len(numbers)))) for start in (0, 1))


def find_dividers(file: InputFile, key: list[str], truth: list[str], outputs: set[str]) -> RowDividers:
    if not key or not file.has(*key):
        _refuse_unjoinable(file, truth, outputs)
        return RowDividers()
    if file.is_unique(*key):
        return RowDividers()
    seeds = [column for column in file.named("seed") if file.crossing(key, column) == 1][:1]
    if file.runs and seeds:
        raise EvalReportError(f"{file.runs}: both its files and {quoted(seeds[0])} seem to be runs. Keep one.")
    resampling, named = [*file.named(*RESAMPLING, "seed", "split"), *file.parts], file.named("model")
    # A case's truth is the same at every `step`, which is then one of training and not of time.
    barred = {
        *outputs,
        *resampling,
        *named,
        *file.named("text"),
        *set(file.named("step")).difference(file.find("step")),
    }
    unnamed = [column for column in file.unused if column not in barred and file.dates(column) is None]
    if not truth:  # a column that says the mark in words
        unnamed = [
            one for one in unnamed if file.distinct(one) != 2 or not any(file.settles([one], o) for o in outputs)
        ]
    # A tuning parameter has any name, but every case is predicted under each of its values.
    crossed = [column for column in unnamed if file.crossing(key, column) > 0.8]
    if pieces := [column for column in file.matching(_A_PIECE) if column in crossed and _counts_up(file, column)]:
        crossed, resampling = [one for one in crossed if not file.settles(pieces, one)], [*resampling, *pieces]
    models = file.narrowing([], [*(column for column in named if file.crossing(key, column)), *crossed])
    models = file.narrowing(key, models)
    found = RowDividers(models, seeds, file.narrowing([*key, *models, *seeds], resampling))
    if not file.is_unique(*key, *found.columns) and (models or seeds or file.named(*RESAMPLING)):
        varying = file.narrowing([*key, *found.columns], unnamed)
        if varying or models or seeds:
            why = f"They differ in {examples(varying)}, which may mark candidates that must not be pooled. "
            raise EvalReportError(
                f"{file.name}: several rows have the same {examples([*key, *found.columns])}. {why if varying else ''}"
                "Keep one candidate's rows, or add a column `repeat` that numbers the repeats."
            )
    return found


def variants(file: InputFile, found: RowDividers) -> Iterator[tuple[str, dict[str, Value], list[Entry]]]:
    """The name, the filter and the runs of each model of a long table. A plain table has one, without a name."""
    runs = [Entry("runs", {"column": seed}, "every case has a row for each value") for seed in found.seed]
    if not found.models:
        yield "", {}, runs
        return
    rows = file.rows(*found.models, *found.seed)
    has_seed = {row[: len(found.models)]: bool(row[-1]) for row in rows}
    if len(has_seed) > limits.MODELS or not all(map(all, has_seed)):
        raise EvalReportError(
            f"{file.name}: {examples(found.models)} must name the model of every row, and at most {limits.MODELS} "
            f"models; there are {len(has_seed):,}. Keep the rows of those that you want to compare."
        )
    for values, is_seeded in has_seed.items():
        where = dict(zip(found.models, values, strict=True))
        words = (value if file.numbers(column) is None else f"{column}={value}" for column, value in where.items())
        yield " ".join(words), {**where}, runs if is_seeded else []
