"""Guesses the task from the truth and from what the models give."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_patterns, guess_by_class, score_lists
from evalreport.drafting.entries import Entry, Guess
from evalreport.drafting.labels import guess_classifiers
from evalreport.drafting.multilabel import guess_flaggers, holds_flags, label_of
from evalreport.drafting.regressors import forecast_time, guess_regressors
from evalreport.drafting.source import PADDING, Source, has_fractions, is_probability
from evalreport.drafting.truth import Truth
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.labels import Classes, odd_ones_out, usual_pair
from evalreport.tables.spelling import spelling
from evalreport.text import is_number, natural_order

_MOST_CLASSES_AS_NUMBERS = 20
Free = dict[Source, list[str]]  # the columns of each file that may be outputs


@dataclass(frozen=True)
class GuessedTask:
    name: str
    reason: str
    find_models: Callable[[Source, list[str], bool], list[Guess]]
    classes: list[str] = field(default_factory=list)
    settings: list[Entry] = field(default_factory=list)
    data: list[Entry] = field(default_factory=list)


def _sorted_classes(values: list[str]) -> list[str]:
    return sorted(Classes(map(spelling, values)).names, key=natural_order)


def _one_class_a_row(classes: list[str], reason: str) -> GuessedTask:
    find = partial(guess_classifiers, classes=classes)
    if len(classes) > 2:
        return GuessedTask("multiclass", reason, find, classes)
    question = Entry("positive", None, f"which of {examples(classes)} do the models look for?")
    return GuessedTask("binary", reason, find, classes, [] if usual_pair(classes) else [question])


def _multilabel(classes: list[str], reason: str) -> GuessedTask:
    return GuessedTask("multilabel", reason, partial(guess_flaggers, classes=classes), classes)


def _of_flags(source: Source, columns: list[str]) -> GuessedTask:
    values = source.matrix(columns)
    if values is None or not (values.sum(axis=1) == 1).all():
        return _multilabel(columns, "a row may have any number of labels")
    is_prefixed = list(map(label_of, columns)) != columns
    find = partial(guess_flaggers if is_prefixed else guess_classifiers, classes=columns)
    return GuessedTask("multiclass", "the truth is one-hot", find, columns)


def _predictions(free: Free) -> list[tuple[Source, str]]:
    """The columns that are named as predictions, or else any that may be."""
    columns = [(source, column) for source, own in free.items() for column in own]
    named = [(source, column) for source, column in columns if source.kind(column)[0] == "prediction"]
    if named or any(source.kind(column)[0] for source, column in columns):
        return named
    return [(source, column) for source, column in columns if not vocabulary.is_id(column)]


def _is_measured(truth: Truth, classes: list[str], free: Free) -> bool:
    values = truth.source.numbers(truth.columns[0])
    if values is None or not any(is_number(label.replace(",", ".")) for label in classes):
        return False
    if any(map(forecast_time, free)) or (classes[2:] and has_fractions(values)):
        return True
    if any(guess_by_class(source, classes, own) for source, own in free.items()):
        return False
    predictions = _predictions(free)
    are_named = any(source.kind(column)[0] for source, column in predictions)
    decimals = [found for source, column in predictions if has_fractions(found := source.numbers(column))]
    if not are_named and any(source.holds_labels(column, classes) for source, column in predictions):
        decimals = []
    if classes[2:]:
        return bool(decimals) or len(classes) > max(_MOST_CLASSES_AS_NUMBERS, len(values) / 10)
    are_unbounded = not all(map(is_probability, decimals))
    if classes[1:]:
        return are_unbounded and not usual_pair(classes)
    return are_unbounded or (bool(decimals) and (are_named or not usual_pair(classes)))


def _is_minus_one_predicted(rest: list[str], free: Free) -> bool:
    signed = ["-1", *rest]
    return any(
        "-1" in map(spelling, source.values(column)) and source.holds_labels(column, signed)
        for source, column in _predictions(free)
    ) or any(
        guess_by_class(source, signed, own) and not _has_scores_for(source, rest, own) for source, own in free.items()
    )


def _padding(classes: list[str], free: Free) -> list[str]:
    """-100, and a -1 beside classes from 0 that no model predicts."""
    rest = [label for label in classes if label not in (PADDING, "-1")]
    if not rest or any(label.startswith("-") for label in rest):
        return []
    is_odd_one = "-1" in classes and rest[1:] and all(label.isdigit() for label in rest)
    padding = [PADDING, "-1"] if is_odd_one and not _is_minus_one_predicted(rest, free) else [PADDING]
    return [label for label in padding if label in classes]


def _has_scores_for(source: Source, classes: list[str], free: list[str]) -> bool:
    """Whether there are scores for just these classes, and none for -1."""
    patterns = class_patterns(source, classes, free)
    widths = [len(inner.columns) for _, inner, _ in score_lists(source, free)] + [len(free)] * source.is_array
    has_own = any(source.named(pattern.replace(PLACEHOLDER, "-1")) for pattern in patterns)
    return len(classes) in widths if widths else bool(patterns) and not has_own


def _with_unseen(classes: list[str], free: Free) -> list[str]:
    """A small test set may lack classes that the models know, and is no binary task for that."""
    known = Classes(classes)
    for source, column in _predictions(free):
        labels = source.labels(column)
        is_like = source.kind(column)[0] and any(known.find(label) is not None for label in labels[:100])
        if is_like and len(labels) <= _MOST_CLASSES_AS_NUMBERS and not has_fractions(source.numbers(column)):
            known.include(labels)
    for source, own in free.items():
        inners = [inner for _, inner, _ in score_lists(source, own)] + [source] * (source.is_array and bool(own))
        for inner in inners:
            if set(classes) <= set(inner.columns):
                known.include(inner.columns)
    return _sorted_classes(known.names)


def _refuse_sequences(source: Source, column: str) -> None:
    """As sets, the tags of a sentence would look right wherever in it they were put."""
    labels, rows, _ = source.table.label_lists(column)
    if len(set(zip(rows.tolist(), labels.codes.tolist(), strict=True))) < 0.8 * len(rows):
        raise EvalReportError(
            f"{source.name}: the lists in {quoted(column)} repeat their labels, as a tag for each token would. "
            "Save one row for each token, and name the sentence's column as `group`."
        )


def guess_task(truth: Truth, free: Free) -> GuessedTask:
    source, (column, *others) = truth.source, truth.columns
    if others:
        return _of_flags(source, truth.columns)
    inner = source.expanded(column)
    if inner and all(holds_flags(inner, position) for position in inner.columns):
        return _of_flags(inner, inner.columns)
    if (listed := source.label_lists(column)) and source.numbers(column) is None:
        _refuse_sequences(source, column)
        return _multilabel(_sorted_classes(listed), f"{column} holds lists of labels")
    values = source.table.coded(column).values
    absent = odd_ones_out(values)
    if not (found := _sorted_classes([value for value in values if value not in absent])):
        raise EvalReportError(f"{source.name}: {quoted(column)} is empty. Name the true values with --truth.")
    padding = _padding(found, free)
    classes = [label for label in found if label not in padding]
    if _is_measured(truth, classes, free):
        return GuessedTask("regression", f"{column} holds measured numbers", guess_regressors)
    known = classes if classes[2:] else _with_unseen(classes, free)
    task = _one_class_a_row(known if known[2:] else classes, f"{column} holds {len(classes):,} labels")
    if absent:
        reason = f"needed, since {examples(absent)} may be a label or a missing value; add it here if it is a label"
        task = replace(
            task,
            settings=[*task.settings, Entry("classes", task.classes, reason, False)],
            data=[Entry("missing", "drop", f"leaves out the rows with {examples(absent)}", False)],
        )
    if padding:
        reason = f"leaves out {examples(padding)}, which looks like padding"
        task = replace(task, data=[*task.data, Entry("where", {column: classes + absent}, reason)])
    return task
