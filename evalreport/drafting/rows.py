"""Guesses what tells rows apart: the id, the models of a long table, and repeats of one case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from evalreport.config import limits
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry
from evalreport.drafting.source import Source, has_fractions
from evalreport.drafting.truth import Truth
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.tables.times import read_times
from evalreport.text import folded

_MOST_KEY_COLUMNS = 10  # among which a key of up to three is looked for
_FEWEST_TO_RULE_OUT_CHANCE = 20
_RESAMPLE = re.compile(r"(fold|repeat|resample|bootstrap|slice) ?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Why one case has several rows in a file."""

    models: list[str] = field(default_factory=list)
    seed: str | None = None
    repeats: list[str] = field(default_factory=list)
    is_repeated: bool = False

    @property
    def columns(self) -> list[str]:
        return [*self.models, *filter(None, [self.seed]), *self.repeats]


def holds_dates(source: Source, column: str) -> bool:
    try:
        times, are_dates = read_times(source.table.take(np.arange(min(len(source.table), 1000))), column)
    except EvalReportError:
        return False
    return are_dates and bool(np.isfinite(times).any())


def resampling_columns(source: Source) -> list[str]:
    """tidymodels calls its column of folds `id`."""
    ids = [column for column in source.all_named(["id"]) if all(map(_RESAMPLE.match, source.values(column)))]
    return [*ids, *source.all_named(vocabulary.REPEAT)]


def _named_dividers(source: Source) -> list[str]:
    return [column for column in source.all_named((*vocabulary.MODEL, *vocabulary.SEED)) if source.values(column)[1:]]


def _coverage(source: Source, key: list[str], column: str) -> float:
    """The share of the pairs of a case and a value that occur; 0 if no case has two values."""
    cases, pairs = source.distinct(*key), source.distinct(*key, column)
    return pairs / (cases * source.distinct(column)) if pairs > cases else 0


def _keys(columns: list[str]) -> Iterator[list[str]]:
    for size in (1, 2, 3):
        yield from map(list, combinations(columns if size == 1 else columns[:_MOST_KEY_COLUMNS], size))


def find_key(truth: Truth, sources: list[Source]) -> list[str]:
    """The columns that name a case, in every file that can have them."""
    main = truth.source
    others = [other for other in sources if other is not main and not other.is_array]
    others = [other for other in others if not other.name.lower().endswith(".npz") or other.named(*vocabulary.ID)]
    dividers, resampling = _named_dividers(main), resampling_columns(main)
    barred = {*truth.columns, *dividers, *resampling, *main.of_kind(), *main.all_named(vocabulary.TRUTH)}
    usual = main.all_named(vocabulary.ID)
    indexes = [name for name in main.table.names if name and name not in main.columns and (others or dividers)]
    shared = [
        column
        for column in dict.fromkeys([*usual, *filter(vocabulary.is_id, main.columns), *main.columns, *indexes])
        if column not in barred and all(other.named(column) for other in others)
        if vocabulary.is_id(column) or ((others or dividers) and not has_fractions(main.numbers(column)))
        if main.values(column)
    ]
    ids = list(filter(vocabulary.is_id, shared))

    def names_a_case(key: list[str]) -> bool:
        return main.distinct(*key, *truth.columns) == main.distinct(*key)

    def divides_evenly(key: list[str]) -> bool:
        is_crossed = any(_coverage(main, key, column) > 0.8 for column in dividers)
        return is_crossed and main.is_unique(*key, *dividers, *resampling) and names_a_case(key)

    def repeats_evenly(column: str) -> bool:
        is_resampled = any(_coverage(main, [column], other) for other in resampling)
        if folded(column) in vocabulary.ROLES["group"] and not is_resampled:  # a patient's several scans
            return False
        return column in usual or np.ptp(np.bincount(main.combinations([column]))) == 0

    choices = (
        ([column] for column in ids if folded(column) in vocabulary.ROW_NUMBER and names_a_case([column])),
        filter(divides_evenly, _keys(shared) if dividers else ()),
        ([column] for column in ids if main.is_unique(column)),
        ([column] for column in ids if main.values(column)[1:] and repeats_evenly(column) and names_a_case([column])),
        (key for key in (_keys(shared) if others else ()) if main.is_unique(*key)),
    )
    return next((key for choice in choices for key in choice), [])


def _narrowing(source: Source, start: list[str], columns: list[str]) -> list[str]:
    """Those that tell more rows apart than the ones before them do."""
    kept: list[str] = []
    for column in columns:
        kept += [column] * (source.distinct(*start, *kept, column) > source.distinct(*start, *kept))
    return kept


def _repeats_the_truth(source: Source, column: str, truth: list[str], *, is_named: bool) -> bool:
    """Whether each value of the column has the same truth. Without a telling name, chance must be ruled out."""
    if not 1 < len(source.values(column)) <= limits.MODELS:
        return False
    truths, blocks = source.combinations(truth), source.combinations([column])
    first, *rest = (truths[blocks == block] for block in range(blocks.max() + 1))
    if is_named or (has_fractions(source.numbers(truth[0])) and len(np.unique(first)) > 2):
        return len(first) > 1 and all(np.array_equal(np.sort(first), np.sort(block)) for block in rest)
    is_irregular = len(first) >= _FEWEST_TO_RULE_OUT_CHANCE and len(set(np.diff(np.flatnonzero(np.diff(first))))) > 2
    return is_irregular and all(np.array_equal(first, block) for block in rest)


def _refuse_unjoinable(source: Source, truth: list[str], outputs: set[str]) -> None:
    """Without an id, a long table shows in a truth that each model repeats."""
    repeats = source.all_named(vocabulary.REPETITION)
    named, barred = [*_named_dividers(source), *repeats], {*truth, *outputs, *resampling_columns(source)} - {*repeats}
    for column in source.columns if all(map(source.named, truth)) else []:
        is_config = column == ".config" and column in named
        if is_config or (column not in barred and _repeats_the_truth(source, column, truth, is_named=column in named)):
            raise EvalReportError(
                f"{source.name}: {quoted(column)} seems to hold several models or runs, which must not be pooled, but "
                "no column says which of their rows are the same case. Add an id column, or save a file for each."
            )


def find_layout(source: Source, key: list[str], truth: list[str], outputs: set[str]) -> Layout:
    if not key or not all(map(source.named, key)):
        _refuse_unjoinable(source, truth, outputs)
        return Layout()
    if source.is_unique(*key):
        return Layout()
    seeds = source.all_named(vocabulary.SEED)
    seed = next((column for column in seeds if _coverage(source, key, column) == 1), None)
    resampling = [*resampling_columns(source), *seeds, *source.all_named(vocabulary.ROLES["split"])]
    named = source.all_named(vocabulary.MODEL)
    barred = {*key, *truth, *outputs, *resampling, *named, *source.all_named(vocabulary.STEP)}
    unnamed = [column for column in source.columns if column not in barred and not holds_dates(source, column)]
    # A tuning parameter has any name, but every case is predicted under each of its values.
    crossed = [column for column in unnamed if _coverage(source, key, column) > 0.8]
    models = _narrowing(source, [], [*(column for column in named if _coverage(source, key, column)), *crossed])
    run = [*key, *models, *filter(None, [seed])]
    repeats = _narrowing(source, run, resampling)
    if not source.is_unique(*run, *repeats) and (models or seed or resampling_columns(source)):
        varying = _narrowing(source, [*run, *repeats], unnamed)
        if varying or models or seed:
            raise EvalReportError(
                f"{source.name}: several rows have the same {examples([*run, *repeats])}. "
                + (
                    f"They differ in {examples(varying)}, which may mark candidates that must not be pooled. "
                    * bool(varying)
                )
                + "Keep one candidate's rows, or add a column `repeat` that numbers the repeats."
            )
    return Layout(models, seed, repeats, not source.is_unique(*run))


def variants(source: Source, layout: Layout) -> list[tuple[str, list[Entry]]]:
    """The name and the keys of each model of a long table. A plain table has one, without a name."""
    runs = [Entry("runs", {"column": layout.seed}, "every case has a row for each value")] if layout.seed else []
    if not layout.models:
        return [("", runs)]
    first_rows = np.sort(np.unique(source.combinations(layout.models), return_index=True)[1])
    cells = {column: source.table.coded(column, checked=False) for column in layout.models}
    if len(first_rows) > limits.MODELS or any((coded.codes < 0).any() for coded in cells.values()):
        raise EvalReportError(
            f"{source.name}: {examples(layout.models)} must name the model of every row, and at most {limits.MODELS} "
            f"models; there are {len(first_rows):,}. Keep the rows of those that you want to compare."
        )
    found = []
    for row in first_rows:
        where = {column: coded.values[coded.codes[row]] for column, coded in cells.items()}
        own_runs = runs if layout.seed and source.table.coded(layout.seed, checked=False).codes[row] >= 0 else []
        words = (value if source.numbers(column) is None else f"{column}={value}" for column, value in where.items())
        found.append((" ".join(words), [Entry("where", where, "each has its own rows for the same cases"), *own_runs]))
    return found
