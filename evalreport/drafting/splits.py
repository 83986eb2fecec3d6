"""Finds the rows that must not be pooled with the rest, and those that are no data."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.telltales import SIDES, flag_of_test_rows, lone_side, split_sides
from evalreport.tables.spelling import likeness

_MEDIAN = r"0?\.50*|[pq]?50(\.0*)?|median|mean|yhat"
_FOLD = re.compile(r"(fold|repeat|resample|bootstrap|slice)[ _]?\d+", re.IGNORECASE)


def _split(file: InputFile, column: str, sides: dict[str, str | None]) -> Entry:
    train, test, validation, others, unknown = (
        [value for value in sides if sides[value] == side] for side in (*SIDES, None)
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
    if unknown and not file.hint(column).role:  # training, a test and a match are what athletes do
        test = []
    chosen = {"column": [column], "train": train, "test": test or [OPEN], "validation": validation if test else []}
    parts = {name: values[0] for name, values in chosen.items() if values}
    is_usual = sorted(map(likeness, sides)) == ["test", "train"]
    question = "" if test else "; which are the test rows? If all are, name the column under `slices` instead"
    return Entry("split", column if is_usual else parts, reason + question)


def split_entries(files: list[InputFile], main: InputFile) -> Iterator[Entry]:
    for column in main.free:
        if (values := main.labels(column)) and all(map(_FOLD.match, values)):  # tidymodels calls its folds `id`
            is_repeat = values[0].lower().startswith("repeat")
            main.hints[column] = vocabulary.Hint("repeat" if is_repeat else "fold")
        steps = main.numbers(column) if main.hint(column).role == "resampling" else None
        if steps is not None and (steps > 2 * main.distinct(column)).any():  # resamples go 1, 2, 3; checkpoints do not
            main.hints[column] = vocabulary.Hint()
    if flagged := flag_of_test_rows({column: main.labels(column) for column in main.free}):
        main.keep(flagged[0], [flagged[1]], "each side has a flag, and this one marks the test rows")
    for file in (main, *files):
        for column in (column for column in file.free if column not in file.outputs):
            if len(file.values(column)) == 1 and (side := lone_side(column, {own for (own,) in file.rows(column)})):
                reason = f"{examples(file.labels(column))} seems to mark the {side} rows, and other cells are empty"
                file.keep(column, [""] if side == "train" and file is main else [OPEN], reason)
            names_parts = file.hint(column).role in ("split", "site", "fold")
            if not (sides := split_sides(column, file.labels(column), names_parts=names_parts)):
                continue
            if len(sides) == len(file.table) > 3:  # names of cases, which `run` looks at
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
    names = list(map(vocabulary.words, file.labels(column)[:100]))
    if names[2:] and all(re.fullmatch(f"{_MEDIAN}|[pq]\\d\\d?|(.+_)?(lower|upper)", name) for name in names):
        return len(set(np.bincount(file.combinations(column)))) == 1 and bool(re.search(r"upper|9\d", " ".join(names)))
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
            median = [value for value in file.values(column) if re.fullmatch(_MEDIAN, value.lower())]
            reason = "a row for each quantile, of which one is scored; to score them all, save a column for each"
            file.keep(column, median or [OPEN], reason)
            return
