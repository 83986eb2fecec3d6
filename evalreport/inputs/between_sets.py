"""What must hold between test sets: they code the truth alike, and to be pooled they share no case."""

from collections.abc import Hashable

import numpy as np

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.labels import Classes
from evalreport.inputs.loading import Inputs
from evalreport.tables.cells import hashed
from evalreport.text import is_number
from evalreport.truth import Array

# Of the truth along the shared ids. Sites that each number their cases from 1 would not agree on so many.
_FEWEST_CHANGES = 8


def first_overlap(sets: dict[str, Inputs]) -> str | None:
    """The first set that has rows of an earlier one's file, or an earlier one's ids with the same truth."""
    rows_of: dict[Hashable, Array] = {}
    ids, truths = np.zeros(0, np.uint64), np.zeros(0, np.uint64)
    for name, inputs in sets.items():
        if inputs.test is None:
            continue
        table, data = inputs.test.table, inputs.job.config.data
        rows, file = np.arange(len(table)) if table.rows is None else table.rows, (table.name, data.sheet)
        if not inputs.job.case_columns:
            if np.isin(rows, earlier := rows_of.get(file, rows[:0])).any():
                return name
            rows_of[file] = np.append(earlier, rows)
        if inputs.ids is not None and inputs.job.truth_columns:
            own_ids, own_truths = hashed(inputs.ids), inputs.test.sample.truth.hashes()
            _, here, there = np.intersect1d(own_ids, ids, return_indices=True)
            changes = np.count_nonzero(np.diff(own_truths[np.sort(here)]))
            if changes >= _FEWEST_CHANGES and np.array_equal(own_truths[here], truths[there]):
                return name
            ids, truths = np.append(ids, own_ids), np.append(truths, own_truths)
    return None


def refuse_other_outcomes(sets: dict[str, Inputs]) -> None:
    """One file has two outcomes at most. Files may word them otherwise, but not as 0/1 in one and 1/2 in another."""
    by_file: dict[object, Classes] = {}
    numbers = Classes()
    for name, inputs in sets.items():
        data, own = inputs.job.config.data, sorted(inputs.outcomes)
        (seen := by_file.setdefault((data.path, data.sheet), Classes())).include(own)
        numbers.include(label for label in own if is_number(label) and float(label) >= 0)
        if mixed := next((known.names for known in (seen, numbers) if known.names[2:]), None):
            raise EvalReportError(
                f"the test set {quoted(name)} has {examples(own)} in {quoted(inputs.job.truth_columns[-1])}, which "
                f"makes {examples(mixed)} over the sets. Code the two outcomes alike in all of them. A third outcome, "
                "such as a competing risk, is not supported."
            )
