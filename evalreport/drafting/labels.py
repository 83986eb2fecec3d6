"""Guesses the models of a task with one class a row."""

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_patterns, guess_by_class, score_lists, summing_to_one
from evalreport.drafting.entries import Entry, Guess
from evalreport.drafting.source import Source, has_fractions, is_probability
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.labels import usual_pair
from evalreport.tables.spelling import likeness, spelling
from evalreport.text import folded

_SCORES = ("probability", "score", "confidence")


def _could_be_confidence(source: Source, column: str, class_count: int) -> bool:
    """The likelier of two classes has at least a half."""
    values = source.numbers(column)
    return values is not None and is_probability(values) and (class_count > 2 or np.nanmin(values) >= 0.5)


def is_predicted_label(source: Source, column: str) -> bool:
    """Whether a `label` comes from the scores beside it, as with mljar, PyCaret 2 and Hugging Face."""
    if column == "Label" and "Score" in source.columns:
        return True
    cells, classes = source.coded(column), list(map(spelling, source.labels(column)))
    others = [other for other in source.columns if other != column]
    if cells is None or has_fractions(source.numbers(column)):
        return False
    if any(source.holds_labels(other, classes) for other in source.of_kind("prediction")):
        return False
    scores = [other for other in source.of_kind() if has_fractions(source.numbers(other))]
    is_lone_score = len(scores) == 1 and scores[0] in source.of_kind(*_SCORES)
    if is_lone_score and _could_be_confidence(source, scores[0], len(classes)):
        return True
    for values in map(source.numbers, scores if len(cells.values) == 2 else []):
        if values is not None:
            first, second = (values[(cells.codes == code) & ~np.isnan(values)] for code in (0, 1))
            if first.size and second.size and (first.max() <= second.min() or second.max() <= first.min()):
                return True
    groups = [scores, summing_to_one(source, len(classes), others), *class_patterns(source, classes, others).values()]
    matrices = [*map(source.matrix, groups), *(values for _, _, values in score_lists(source, others))]
    tops = (np.nan_to_num(matrix, nan=-np.inf).argmax(axis=1) for matrix in matrices if matrix is not None)
    return any(
        1 < len(cells.values) == len(np.unique(top)) == len(np.unique(top * len(cells.values) + cells.codes))
        for top in tops
    )


def _positive_score(source: Source, column: str, classes: list[str]) -> Entry | None:
    (kind, name), values = source.kind(column), source.numbers(column)
    if values is None or classes[2:]:
        return None
    if kind == "logit" or (source.is_array and vocabulary.output_kind(source.stem)[0] == "logit"):
        return Entry("logit", column, "by its name")
    if not is_probability(values):
        is_output = kind or source.is_array
        return Entry("score", column, "numbers outside [0, 1]; higher must mean positive") if is_output else None
    if name and (pair := usual_pair(classes)) and likeness(name) == pair[0]:
        reason = f"CHECK THIS. It seems to be of the class {name}; if so, set `positive: {name}`"
        return Entry("probability", column, reason)
    return Entry("probability", column, "it lies in [0, 1]; it must be that of the positive class")


def _file_under(guesses: dict[str | None, Guess], name: str | None, entry: Entry, *columns: str) -> Guess:
    """A model has one column of labels and one kind of score. A second makes another model."""
    guess = guesses.setdefault(name, Guess(name))
    if entry.key in guess.entries or (entry.key != "prediction" and guess.entries.keys() - {"prediction"}):
        guess = guesses.setdefault(str(entry.value), Guess(str(entry.value)))
    return guess.add(entry, *columns)


def _confidences(source: Source, classes: list[str], free: list[str], labels: list[str]) -> dict[str, str]:
    """Each column of predicted labels that has its confidence beside it, with that column."""
    scores = [column for column in source.of_kind(*_SCORES) if column in free and column not in labels]
    named = [column for column in labels if source.kind(column)[0] or folded(column) == "label"]
    found = {}
    for column in named or labels[: len(labels) == 1]:
        own = [score for score in scores if source.kind(score)[1] == source.kind(column)[1]]
        for score in own or (scores if len(scores) == 1 and not named[1:] else []):
            is_pycaret = folded(score) == "prediction_score" and is_probability(source.numbers(score))
            if is_pycaret or _could_be_confidence(source, score, len(classes)):
                found[column] = score
    return found


def _refuse_stray_confidence(source: Source, classes: list[str], unused: list[str]) -> None:
    """Without its labels, a confidence would pass for the probability of the positive class."""
    predicted = [*source.all_named(["label"]), *source.of_kind("prediction")]
    foreign = [column for column in predicted if column in unused and not has_fractions(source.numbers(column))]
    for score in source.of_kind(*_SCORES) if foreign else source.of_kind("confidence"):
        if score in unused and not classes[2:] and _could_be_confidence(source, score, 2):
            found = f" {quoted(foreign[0])} has {examples(source.labels(foreign[0]))}." if foreign else ""
            raise EvalReportError(
                f"{source.name}: {quoted(score)} seems to be the confidence in a predicted label, but no column "
                f"predicts {examples(classes)}.{found} Save the predicted labels as the truth spells them."
            )


def guess_classifiers(source: Source, free: list[str], any_name: bool, *, classes: list[str]) -> list[Guess]:
    """`free` holds the columns with no other role. Without `any_name`, only telling names count."""
    guesses: dict[str | None, Guess] = {}
    for found in guess_by_class(source, classes, free):
        [scores] = found.entries.values()
        guess = _file_under(guesses, found.name, scores, *found.columns)
        guess.needs_class_order = found.needs_class_order
        free = [column for column in free if column not in found.columns]
    labels = [
        column
        for column in free
        if source.kind(column)[0] in ("prediction", None) and source.holds_labels(column, classes)
    ]
    confidences = _confidences(source, classes, free, labels)
    _refuse_stray_confidence(
        source, classes, [column for column in free if column not in (*labels, *confidences.values())]
    )
    named = [column for column in free if source.kind(column)[0] or column in confidences]
    if (label := source.named("label")) in labels and label:
        named += [label] * (label not in named and is_predicted_label(source, label))
    unnamed = [column for column in free if column not in named]
    for columns in (named, [label] if label in labels and label else [], unnamed)[: 3 if any_name else 1]:
        for column in columns:
            name = source.kind(column)[1] if column in named or source.is_array else column
            if column in labels:
                guess = _file_under(guesses, name, Entry("prediction", column, "it holds the truth's labels"), column)
                if (score := confidences.get(column)) and len(guess.entries) == 1:
                    guess.add(
                        Entry("confidence", score, "it seems to be the probability of the predicted label"), score
                    )
            elif column not in confidences.values() and (entry := _positive_score(source, column, classes)):
                _file_under(guesses, name, entry, column)
        if guesses:  # columns without a telling name count only when no other does
            break
    return list(guesses.values())
