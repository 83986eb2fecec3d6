"""Finds outputs that have a value for each class: in a column each, in one column of lists, or in an array."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting.entries import Entry, ModelDraft, Value
from evalreport.drafting.evidence import follows, is_probability, sums_to_one
from evalreport.drafting.input_file import InputFile, has_fractions
from evalreport.drafting.vocabulary import Hint, label_of, output_hint
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.tables.spelling import likeness
from evalreport.text import common_start, folded, words
from evalreport.truth import Array


class ClassOutput(NamedTuple):
    hint: Hint
    value: Value  # as the config names it
    columns: list[str]
    matrix: Array
    needs_class_order: bool = False
    reason: str = "a value for each class"

    def as_model(self, key: str) -> ModelDraft:
        model = ModelDraft(self.hint.model, needs_class_order=self.needs_class_order)
        return model.add(Entry(key, self.value, self.reason), *self.columns)


def _patterns(file: InputFile, labels: list[str], free: list[str]) -> Iterator[tuple[str, list[str]]]:
    allowed, headers = set(free), free if labels else []
    for found in (found for header in headers for found in re.finditer(re.escape(labels[0]), header, re.IGNORECASE)):
        before, after = found.string[: found.start()], found.string[found.end() :]
        if file.has(before + labels[-1] + after):
            columns = file.find(*(before + label + after for label in labels))
            if len(columns) == len(labels) > 1 and allowed.issuperset(columns):
                yield before + PLACEHOLDER + after, columns


def in_columns(file: InputFile, classes: list[str], free: list[str]) -> Iterator[ClassOutput]:
    """Each pattern under which every class has a column of numbers."""
    labels = list(map(label_of, classes))
    for pattern, columns in [
        *_patterns(file, classes, free),
        *_patterns(file, labels, free if labels != classes else []),
    ]:
        stem = re.sub(rf"[ ._-]?{re.escape(PLACEHOLDER)}", "", pattern).strip(" ._-")
        hint = output_hint(stem) if stem else Hint(output_hint(file.stem).role)
        is_spelt = file.find(pattern.replace(PLACEHOLDER, classes[0])) == columns[:1]
        if (matrix := file.matrix(columns)) is not None:
            value = pattern if is_spelt else dict(zip(classes, columns, strict=True))
            yield ClassOutput(hint if hint.role else Hint(None, stem or None), value, columns, matrix)


def _names_positions(file: InputFile, column: str, classes: list[str]) -> bool:
    """Whether every row lists all classes in one order, as Vertex AI's `classes` does beside its `scores`."""
    inner = file.expanded(column)
    labels = [inner.values(place) for place in inner.columns] if inner and inner.is_array else []
    return sorted([likeness(value) for value in own[:2]] for own in labels) == sorted(
        [likeness(one)] for one in classes
    )


def in_lists(file: InputFile, classes: list[str], free: list[str]) -> Iterator[ClassOutput]:
    """Each column of lists that may be a model's, and not an embedding."""
    naming = [column for column in file.columns if _names_positions(file, column, classes)]
    for column in free:
        inner, hint = file.expanded(column), file.hint(column)
        matrix = inner.matrix(inner.columns) if inner else None
        if inner is None or matrix is None or not np.isfinite(matrix).all(axis=1).any():
            continue  # such as lists of only the likeliest labels
        if column in naming:
            continue
        if inner.is_array and has_fractions(matrix) and not (np.diff(matrix) > 0).any() and hint.is_output:
            _refuse_ranked(file, column, matrix.shape[1])
        is_labelled = set(map(likeness, classes)) <= set(map(likeness, inner.columns)) and not (
            naming and inner.is_array
        )
        is_long_enough = inner.is_array and len(inner.columns) >= len(classes)
        if (is_labelled or is_long_enough) and (hint.is_output or not inner.is_array or sums_to_one(matrix)):
            yield ClassOutput(hint if hint.is_output else Hint(None, column), column, [column], matrix, not is_labelled)


def _refuse_ranked(file: InputFile, column: str, width: int) -> None:
    """Scores that fall along every row, beside a list of labels in changing order, go by rank and not by class."""
    for other in file.columns:
        inner = file.expanded(other)
        if not (inner and inner.is_array and len(inner.columns) == width and inner.values("0")[1:]):
            continue
        labels = inner.matrix(inner.columns)
        if labels is None or (not has_fractions(labels) and labels.max() > 1 and np.diff(np.sort(labels)).all()):
            raise EvalReportError(
                f"{file.name}: {quoted(column)} is sorted within each row, so its positions seem to follow "
                f"{quoted(other)} and not the classes. Save the scores in class order, or as {{label, score}} pairs."
            )


def _paired(file: InputFile, classes: list[str], run: list[str], matrix: Array) -> tuple[list[str], str]:
    """The columns in class order: by the ends of their names, by labels that they decide, or as they come."""
    for order in permutations(run) if len(run) <= 6 else []:
        if all(folded(column).endswith(folded(label)) for label, column in zip(classes, order, strict=True)):
            return list(order), "matched by the ends of their names"
        if all(words(one).split("_")[-1].startswith(folded(label)) for label, one in zip(classes, order, strict=True)):
            return list(order), "matched by the initials of their last words"
    top, wanted = matrix.argmax(axis=1).tolist(), list(map(likeness, classes))
    for column in (column for column in file.named("prediction") if follows(file, column, matrix)):
        decided = {likeness(label): run[at] for (label,), at in zip(file.rows(column), top, strict=True)}
        if set(decided) == set(wanted) and len(set(decided.values())) == len(run):
            return [decided[label] for label in wanted], f"the highest gives the label in {column}"
    truth = file.rows(*file.taken_as("truth"))
    hits = sum(likeness(row[0]) == wanted[at] for row, at in zip(truth, top, strict=False))
    if hits > 1.25 * len(top) / len(run) or len({re.sub(r"\d+", "", column) for column in run}) == 1:
        return (
            run,
            "CHECK THIS. The names do not say; sorted classes were paired with them in order",
        )
    return [OPEN] * len(run), f"which of {examples(run)} is of which class?"


def _summing_to_one(file: InputFile, classes: list[str], free: list[str]) -> Iterator[ClassOutput]:
    """Neighbouring columns, one for each class, under any names."""
    shares, count = [column for column in free if is_probability(file.numbers(column))], len(classes)
    if set(file.named("prediction")).intersection(free).difference(shares) or len(shares) > count:
        shares = list(filter(file.holds_fractions, shares))  # beside other predictions, 0 and 1 are a one-hot feature
    while count > 1 and len(run := shares[:count]) == count:
        if (matrix := file.matrix(run)) is None or not sums_to_one(matrix, 0.02):
            shares = shares[1:]
            continue
        (columns, reason), shares = _paired(file, classes, run, matrix), shares[count:]
        stem = re.sub(r"[\W_]*[^\W_]*$", "", common_start(run))
        hint = output_hint(stem) if output_hint(stem).role else Hint(None, stem or None)
        yield ClassOutput(hint, dict(zip(classes, columns, strict=True)), run, matrix, reason=reason)


def class_outputs(file: InputFile, classes: list[str], free: list[str]) -> list[ClassOutput]:
    """Those of a task with one class a row."""
    found = list(in_lists(file, classes, free))
    if file.is_array and free == file.columns and free[1:] and set(map(likeness, classes)) <= set(free):
        matrix = file.matrix(free)
        return [] if matrix is None else [ClassOutput(Hint(output_hint(file.stem).role), PLACEHOLDER, free, matrix)]
    for output in in_columns(file, classes, free):
        # pred_0 and pred_1 are two models, unless they sum to 1.
        is_named = (output.hint.role or is_probability(output.matrix)) if classes[2:] else output.hint.role == "logit"
        if is_named or sums_to_one(output.matrix):
            found.append(output)
    return found or list(_summing_to_one(file, classes, free))


def score_key(output: ClassOutput) -> str:
    role, are_shares = output.hint.role, is_probability(output.matrix)
    if sums_to_one(output.matrix) or (role != "score" and are_shares and np.nansum(output.matrix, axis=1).max() < 1.05):
        return "probability"
    # Of two outputs, only the difference means anything.
    return "logit" if not are_shares and (role == "logit" or output.matrix.shape[1] == 2) else "score"


def guess_multilabel(file: InputFile, free: list[str], *, classes: list[str]) -> list[ModelDraft]:
    models = []
    lists = [output for output in in_lists(file, classes, free) if has_fractions(output.matrix)]
    for output in [*in_columns(file, classes, free), *lists]:
        key = "probability" if has_fractions(output.matrix) or output.hint.role == "probability" else "prediction"
        if not is_probability(output.matrix):
            key = "logit" if output.hint.role == "logit" else "score"
        models.append(output.as_model(key))
        free = [column for column in free if column not in output.columns]
    known = set(map(likeness, classes))
    labels = [column for column in free if known.intersection(map(likeness, file.label_lists(column) or []))]
    named = [column for column in labels if column in file.outputs]
    for column in named or ([] if models else labels):
        entry = Entry("prediction", column, "it holds the truth's labels")
        models.append(ModelDraft(file.hint(column).model if named else column).add(entry, column))
    for decision in [model for model in models if "prediction" in model.entries]:
        for model in [model for model in models if model.name == decision.name and "prediction" not in model.entries][
            :1
        ]:
            model.add(decision.entries["prediction"], *decision.columns)
            models.remove(decision)
    return models
