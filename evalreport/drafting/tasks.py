"""Guesses the task from the truth and from what the models give."""

import re
from functools import partial

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_outputs, guess_multilabel, in_lists
from evalreport.drafting.classifiers import guess_classifiers
from evalreport.drafting.entries import Entry, TaskDraft, TrueColumns
from evalreport.drafting.evidence import is_probability
from evalreport.drafting.input_file import PADDING, InputFile
from evalreport.drafting.non_models import candidates
from evalreport.drafting.regressors import guess_regressors
from evalreport.drafting.test_sets import several_targets
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.labels import Classes, odd_ones_out, usual_pair
from evalreport.tables.spelling import spelling
from evalreport.text import is_number, natural_order

_MOST_CLASSES_AS_NUMBERS = 20


def _sorted_classes(values: list[str]) -> list[str]:
    return sorted(Classes(map(spelling, values)).names, key=natural_order)


def _one_class_a_row(truth: TrueColumns, classes: list[str], reason: str, positive: str | None) -> TaskDraft:
    pair = usual_pair(classes)
    find = partial(guess_classifiers, classes=classes, positive=positive or (pair[1] if pair else None))
    task = TaskDraft("multiclass" if classes[2:] else "binary", reason, truth, find, classes)
    if not (classes[2:] or pair):
        task.settings.append(Entry("positive", None, f"which of {examples(classes)} do the models look for?"))
    return task


def _of_flags(truth: TrueColumns, file: InputFile, columns: list[str]) -> TaskDraft:
    values = file.matrix(columns)
    if values is None or not (values.sum(axis=1) == 1).all():
        find = partial(guess_multilabel, classes=columns)
        return TaskDraft("multilabel", "a row may have any number of labels", truth, find, columns)
    find = partial(guess_classifiers, classes=columns, positive=None)
    return TaskDraft("multiclass", "the truth is one-hot", truth, find, columns)


def _predictions(files: list[InputFile]) -> list[tuple[InputFile, str]]:
    """The columns that are named as predictions, or else any that may be."""
    columns = [(file, column) for file in files for column in candidates(file)]
    if any(file.hint(column).is_output for file, column in columns):
        return [(file, column) for file, column in columns if file.hint(column).role in ("prediction", "logit")]
    return columns


def _are_amounts(truth: TrueColumns, classes: list[str], files: list[InputFile]) -> bool:
    """Whether whole numbers, predicted as whole numbers, are amounts and not the codes of classes."""
    file, codes = truth.file, np.array([float(label) for label in classes if is_number(label)])
    if {"label", "labels", "class"}.intersection(vocabulary.words(truth.columns[0]).split("_")):
        return False
    if any(other.matching(vocabulary.FORECAST) for other in files) or len(codes) > max(
        _MOST_CLASSES_AS_NUMBERS, len(file.table) / 10
    ):
        return True
    # Classes repeat, are numbered from 0 or 1, and are all that a classifier predicts.
    if codes.min() >= 0 and codes.max() <= len(codes) and (len(codes) < 5 or not file.is_unique(*truth.columns)):
        return False
    predicted = [_sorted_classes(other.labels(c)) for other, c in _predictions(files) if other.numbers(c) is not None]
    fewest = 1 if np.ptp(codes) > 2 * len(codes) > 8 else 2  # among scattered numbers, one new one is no slip
    is_new = bool(predicted) and all(len(set(labels).difference(classes)) >= fewest for labels in predicted)
    filled = sum(is_number(value) for (value,) in file.rows(*truth.columns))
    return is_new or (len(codes) > 4 and len(codes) > 0.7 * filled)


def _is_measured(truth: TrueColumns, classes: list[str], files: list[InputFile]) -> bool:
    main, column = truth.file, truth.columns[0]
    if main.numbers(column) is None or not any(is_number(label.replace(",", ".")) for label in classes):
        return False
    if any(class_outputs(file, classes, candidates(file)) for file in files):
        return False
    if not usual_pair(classes) and any(file.named("series") and file.named("step") for file in files):
        return True
    predictions = _predictions(files)
    are_named = any(file.hint(column).is_output for file, column in predictions)
    decimals = [file.numbers(column) for file, column in predictions if file.holds_fractions(column)]
    if not are_named and any(file.holds_labels(column, classes) for file, column in predictions):
        decimals = []
    if classes[2:]:
        return bool(decimals) or _are_amounts(truth, classes, files)
    are_unbounded = not all(map(is_probability, decimals))
    if classes[1:]:
        return not usual_pair(classes) and (are_unbounded or (not decimals and _are_amounts(truth, classes, files)))
    return are_unbounded or (bool(decimals) and (are_named or not usual_pair(classes)))


def _padding(classes: list[str], files: list[InputFile]) -> list[str]:
    """-100, and a -1 beside classes from 0 that no model predicts."""
    rest = [label for label in classes if label not in (PADDING, "-1")]
    if not rest or any(label.startswith("-") for label in rest):
        return []
    is_odd_one = rest[1:] and all(label.isdigit() for label in rest) and "-1" in classes
    if is_odd_one:
        signed = ["-1", *rest]
        labels = (file.values(column) for file, column in _predictions(files) if file.holds_labels(column, signed))
        is_predicted = any("-1" in map(spelling, values) for values in labels)
        is_odd_one = not (is_predicted or any(class_outputs(file, signed, candidates(file)) for file in files))
    return [label for label in ([PADDING, "-1"] if is_odd_one else [PADDING]) if label in classes]


def _with_unseen(classes: list[str], files: list[InputFile]) -> list[str]:
    """A small test set may lack classes that the models know, and is no binary task for that."""
    known = Classes(classes)
    for file, column in _predictions(files):
        labels = file.labels(column)
        if file.hint(column).is_output and 0 < len(labels) <= _MOST_CLASSES_AS_NUMBERS:
            is_known = np.isin(file.rows(column), [label for label in labels if known.find(label) is not None])
            # Beside a probability, labels that are often not the truth's are bands of risk.
            if is_known.mean() > (0.8 if file.named("probability", "score") else 0):
                known.include(labels)
    for file in files:
        lists = [file.expanded(output.columns[0]) for output in in_lists(file, classes, candidates(file))]
        for inner in filter(None, [*lists, file if file.is_array and file.free else None]):
            if set(classes) <= set(inner.columns):
                known.include(inner.columns)
    return _sorted_classes(known.names)


def _refuse_sequences(file: InputFile, column: str) -> None:
    """As sets, the tags of a sentence would look right wherever in it they were put."""
    labels, rows, _ = file.table.label_lists(column)
    if len(set(zip(rows.tolist(), labels.codes.tolist(), strict=True))) < 0.8 * len(rows):
        raise EvalReportError(
            f"{file.name}: the lists in {quoted(column)} repeat their labels, as a tag for each token would. "
            "Save tags such as B-PER, or save one row for each token and name the sentence's column as `group`."
        )


def _refuse_joined_labels(file: InputFile, column: str, labels: list[str]) -> None:
    for label in labels:
        if (parts := re.split(r"\s*[|;,、]\s*", label))[1:] and set(parts) <= set(labels) and not is_number(parts[0]):
            raise EvalReportError(
                f"{file.name}: {quoted(label)} in {quoted(column)} seems to be several labels. Save each cell as a "
                'list, as in ["a", "b"], or write `task: multiclass` by hand if each combination is a class.'
            )


def guess_task(truth: TrueColumns, files: list[InputFile], positive: str | None) -> TaskDraft:
    main, (column, *others) = truth.file, truth.columns
    if others:
        return (
            _of_flags(truth, main, truth.columns)
            if all(map(main.holds_flags, truth.columns))
            else several_targets(truth)
        )
    if (inner := main.expanded(column)) and all(map(inner.holds_flags, inner.columns)):
        return _of_flags(truth, inner, inner.columns)
    if (listed := main.label_lists(column)) and main.numbers(column) is None:
        _refuse_sequences(main, column)
        find = partial(guess_multilabel, classes=_sorted_classes(listed))
        return TaskDraft("multilabel", f"{column} holds lists of labels", truth, find, _sorted_classes(listed))
    regression = TaskDraft(
        "regression", f"{column} holds measured numbers", truth, partial(guess_regressors, truth=truth)
    )
    if main.holds_fractions(column) and main.values(column)[2:]:
        return regression
    values = main.table.coded(column).values
    absent = odd_ones_out(values)
    if not (found := _sorted_classes([value for value in values if value not in absent])):
        raise EvalReportError(f"{main.name}: {quoted(column)} is empty. Name the true values with --truth.")
    _refuse_joined_labels(main, column, found)
    padding = _padding(found, files)
    classes = [label for label in found if label not in padding]
    if _is_measured(truth, classes, files):
        return regression
    known = classes if classes[2:] else _with_unseen(classes, files)
    task = _one_class_a_row(truth, known if known[2:] else classes, f"{column} holds {len(classes):,} labels", positive)
    if absent:
        reason = f"needed, since {examples(absent)} may be a label or a missing value; add it here if it is a label"
        task.settings.append(Entry("classes", task.classes, reason, False))
        task.data.append(Entry("missing", "drop", f"leaves out the rows with {examples(absent)}", False))
    if padding == ["-1"] and classes == ["0", "1"] and not any(file.named("probability", "score") for file in files):
        main.filters[column] = (
            [OPEN],
            "[0, 1] if -1 marks no label; if it is a class, list it too, as `task: multiclass`",
        )
    elif padding:
        main.filters[column] = classes + absent, f"leaves out {examples(padding)}, which looks like padding"
    return task
