"""Finds outputs that have a value for each class: in a column each, in one column of lists, or in an array."""

import re
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from evalreport.drafting.entries import Entry, Guess
from evalreport.drafting.source import Source, has_fractions, is_probability, sums_to_one
from evalreport.drafting.vocabulary import output_kind
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.tables.spelling import likeness
from evalreport.text import folded
from evalreport.truth import Array


def class_patterns(source: Source, classes: list[str], free: list[str]) -> dict[str, list[str]]:
    """Patterns under which every class has a column of numbers, each with those columns."""
    found, allowed = {}, set(free)
    for header in free if classes[1:] else []:
        for match in re.finditer(re.escape(classes[0]), header, re.IGNORECASE):
            pattern = header[: match.start()] + PLACEHOLDER + header[match.end() :]
            if not source.named(pattern.replace(PLACEHOLDER, classes[-1])):
                continue
            columns = source.all_named(pattern.replace(PLACEHOLDER, label) for label in classes)
            if len(columns) == len(classes) and allowed.issuperset(columns) and source.matrix(columns) is not None:
                found[pattern] = columns
    return found


def summing_to_one(source: Source, count: int, free: list[str]) -> list[str]:
    """Neighbouring columns, one for each class, whose values sum to 1."""
    shares = [column for column in free if is_probability(source.numbers(column))]
    if set(source.of_kind("prediction")).intersection(free).difference(shares) or len(shares) > count:
        # Beside other predictions, columns of 0 and 1 are a one-hot feature.
        shares = [column for column in shares if has_fractions(source.numbers(column))]
    for start in range(len(shares) - count + 1 if count > 1 else 0):
        if (values := source.matrix(run := shares[start : start + count])) is not None and sums_to_one(values, 0.02):
            return run
    return []


def score_lists(source: Source, free: list[str]) -> Iterator[tuple[str, Source, Array]]:
    """Each column of lists that may be a model's, and not an embedding, with its positions and its values."""
    for column in free:
        inner = source.expanded(column)
        values = inner.matrix() if inner else None
        if inner is None or values is None or not np.isfinite(values).all(axis=1).any():
            continue  # such as lists of only the likeliest labels
        if source.kind(column)[0] or not inner.is_array or sums_to_one(values):
            if inner.is_array and has_fractions(values) and not (np.diff(values) > 0).any():
                _refuse_ranked(source, column, values.shape[1])
            yield column, inner, values


def _refuse_ranked(source: Source, column: str, width: int) -> None:
    """Scores that fall along every row, beside a list of labels in changing order, go by rank and not by class."""
    for other in source.columns:
        inner = source.expanded(other)
        if not (inner and inner.is_array and len(inner.columns) == width and inner.values("0")[1:]):
            continue
        labels = inner.matrix()
        if labels is None or (not has_fractions(labels) and labels.max() > 1 and np.diff(np.sort(labels)).all()):
            raise EvalReportError(
                f"{source.name}: {quoted(column)} is sorted within each row, so its positions seem to follow "
                f"{quoted(other)} and not the classes. Save the scores in class order, or as {{label, score}} pairs."
            )


def _key(values: Array, kind: str | None, *, are_logits: bool = False) -> str:
    are_shares = is_probability(values)
    if sums_to_one(values) or (kind != "score" and are_shares and np.nansum(values, axis=1).max() < 1.05):
        return "probability"
    return "logit" if kind == "logit" or (are_logits and not are_shares) else "score"


def _mapping(classes: list[str], columns: list[str]) -> Entry:
    for order in permutations(columns) if len(classes) <= 6 else []:
        if all(folded(column).endswith(folded(label)) for label, column in zip(classes, order, strict=True)):
            return Entry("probability", dict(zip(classes, order, strict=True)), "matched by the ends of their names")
    reason = "CHECK THIS. The names do not say which class is which; sorted classes were paired with them in order"
    return Entry("probability", dict(zip(classes, columns, strict=True)), reason)


def guess_by_class(source: Source, classes: list[str], free: list[str]) -> list[Guess]:
    guesses, known = [], set(map(likeness, classes))
    # Of two outputs only the difference means anything, and Hugging Face saves logits as `predictions`.
    are_logits = len(classes) == 2 or bool(source.named("label_ids"))
    for column, inner, values in score_lists(source, free):
        kind, name = source.kind(column)
        is_labelled = known <= set(map(likeness, inner.columns))
        if is_labelled or (inner.is_array and len(inner.columns) >= len(classes)):
            entry = Entry(_key(values, kind, are_logits=are_logits), column, "each row has a value for each class")
            guesses.append(Guess(name if kind else column, needs_class_order=not is_labelled).add(entry, column))
    is_matrix = source.is_array and free == source.columns and known <= set(free) and free[1:]
    if is_matrix and (matrix := source.matrix()) is not None:
        key = _key(matrix, output_kind(source.stem)[0], are_logits=are_logits)
        return [Guess(None).add(Entry(key, PLACEHOLDER, "one column for each class"), *free)]
    for pattern, columns in class_patterns(source, classes, free).items():
        kind, name = output_kind(stem := pattern.replace(PLACEHOLDER, "").strip(" ._-"))
        if (matrix := source.matrix(columns)) is None:
            continue
        if not sums_to_one(matrix) and (
            (len(classes) == 2 and kind != "logit") or not (kind or is_probability(matrix))
        ):
            continue  # such as pred_0 and pred_1, which are two models
        entry = Entry(_key(matrix, kind), pattern, "one column for each class")
        guesses.append(Guess(name if kind else stem or None).add(entry, *columns))
    if not guesses and (columns := summing_to_one(source, len(classes), free)):
        guesses.append(Guess(None).add(_mapping(classes, columns), *columns))
    return guesses
