"""Finds the rows that must not be pooled with the rest, and those that are no data."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.labels import usual_pair
from evalreport.tables.spelling import likeness

_MOST_PARTS = 12
_FOLD = re.compile(r"(fold|repeat|resample|bootstrap|slice)[ _]?\d+", re.IGNORECASE)


def _sides(file: InputFile, column: str) -> dict[str, str | None]:
    """What each value means, if the column divides training from test rows: by its words, or as a flag named so."""
    values = file.labels(column)
    if not 1 < len(values) <= _MOST_PARTS:
        return {}
    name = re.sub(r"^(is|in|for|used_(in|for))_(?!sample)|^is_|_?(flag|mask|フラグ)$", "", vocabulary.words(column))
    side = vocabulary.lookup(vocabulary.SPLITS, name)
    # `test` alone may be a diagnostic test's result, and `is_valid` a check.
    is_clear = name not in ("valid", "fit", "fitted", "forecast", "eval", "oof", "評価") and column.lower() != "test"
    pair = ("n", "y") if set(map(likeness, values)) == {"n", "y"} else usual_pair(values)
    if side in ("train", "test", "validation") and is_clear and len(values) == 2 and pair:
        return {value: "train" if (likeness(value) == pair[1]) == (side == "train") else "test" for value in values}
    sides = {value: vocabulary.lookup(vocabulary.SPLITS, value) for value in values}
    known = [vocabulary.words(value) for value in values if sides[value]]
    if file.hint(column).role in ("split", "site", "fold"):
        return sides if known or (vocabulary.words(column) == "split" and len(values) == 2) else {}
    # A train beside a bus is no split, and nor are the names of unit tests.
    is_plain = any(re.match("training|hold_?out|in_sample|学習|訓練", word) for word in known)
    return sides if is_plain or (known[1:] and not all("test" in word for word in known)) else {}


def _split(file: InputFile, column: str, sides: dict[str, str | None]) -> Entry:
    train, test, validation, others, unknown = (
        [value for value in sides if sides[value] == side] for side in (*vocabulary.SPLITS, None)
    )
    reason = f"it holds {examples(sides)}"
    if others or test[1:]:
        file.take("test set", column)
        if train:
            file.filters[column] = [value for value in sides if value not in train], "leaves out the training rows"
        return Entry("test_set", column, reason)
    file.take("split", column)
    rest = validation + unknown
    if not test and len(rest) == 1 and (train or not unknown):
        test, validation = rest, []
    chosen = {"column": [column], "train": train, "test": test or [OPEN], "validation": validation if test else []}
    parts = {name: values[0] for name, values in chosen.items() if values}
    is_usual = sorted(map(likeness, sides)) == ["test", "train"]
    return Entry("split", column if is_usual else parts, reason if test else f"{reason}; which are the test rows?")


def split_entries(files: list[InputFile], main: InputFile) -> Iterator[Entry]:
    for column in main.free:
        if (values := main.labels(column)) and all(map(_FOLD.match, values)):  # tidymodels calls its folds `id`
            is_repeat = values[0].lower().startswith("repeat")
            main.hints[column] = vocabulary.Hint("repeat" if is_repeat else "fold")
    for file in (main, *files):
        for column in (column for column in file.free if column not in file.outputs):
            if not (sides := _sides(file, column)):
                continue
            if file is not main:
                raise EvalReportError(
                    f"{file.name}: {quoted(column)} holds {examples(sides)}, which must not be pooled. "
                    f"Add that column to {main.name}, which has the truth."
                )
            yield _split(main, column, sides)
            for other in files:
                other.take(main.roles[column], column)
            return


def _holds_quantile_levels(file: InputFile, column: str) -> bool:
    """Unless it is named so, the levels must lie evenly about the median, which a tuning parameter's seldom do."""
    if (values := file.numbers(column)) is None or not np.isfinite(values).any():
        return False
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if file.hint(column).role == "quantile":
        return len(levels) > 1 and counts.min() > 1
    is_even = 2 < len(levels) < 100 and levels[0] > 0 and np.allclose(levels + levels[::-1], 1) and not np.ptp(counts)
    if not is_even or counts[0] < 2 or file.hint(column).is_output:
        return False
    blocks = [values == level for level in levels]
    outputs = (numbers for other in file.free if other != column and (numbers := file.numbers(other)) is not None)
    return any((np.diff(np.column_stack([numbers[rows] for rows in blocks])) > 0).mean() > 0.9 for numbers in outputs)


def keep_median(file: InputFile) -> None:
    """Of a table with a row for each quantile."""
    for column in file.free:
        if _holds_quantile_levels(file, column):
            median = [value for value in file.values(column) if re.fullmatch(r"0?\.50*|50(\.0*)?", value)]
            reason = "a row for each quantile, of which one is scored; to score them all, save a column for each"
            file.keep(column, median or [OPEN], reason)
            return
