"""Guesses the models of a task with one class a row."""

from collections.abc import Iterator
from math import comb

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_outputs, score_key
from evalreport.drafting.entries import Entry, ModelDraft
from evalreport.drafting.evidence import follows, is_probability, label_above_cut
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.predictions import Array
from evalreport.tables.spelling import likeness, spelling
from evalreport.text import folded

_SCORES = ("probability", "score", "confidence")
Scored = tuple[ModelDraft, Array]  # a model, and its scores as a matrix


def _is_confidence(file: InputFile, score: str, label: str | None, class_count: int) -> bool:
    """Whether the score may be the probability of the predicted label."""
    if (values := file.numbers(score)) is None or not is_probability(values):
        return False
    if class_count > 2 or np.nanmin(values) >= 0.5:  # the likelier of two classes has at least a half
        return True
    if label is None or (cells := file.coded(label)) is None or label_above_cut(file, label, values):
        return False
    # Under another threshold, the label is a cut of the probability that the confidence stands for.
    implied = np.where(cells.codes == 0, values, 1 - values)
    return file.hint(score).role == "confidence" or label_above_cut(file, label, implied) == cells.values[0]


def is_predicted_label(file: InputFile, column: str) -> bool:
    """Whether a `label` comes from the scores beside it, as with mljar and Hugging Face."""
    classes = list(map(spelling, file.labels(column)))
    if file.hint(column).is_output:
        return True
    if file.holds_fractions(column) or any(file.holds_labels(other, classes) for other in file.named("prediction")):
        return False
    scores = list(filter(file.holds_fractions, file.outputs))
    if len(scores) == 1 and scores[0] in file.named(*_SCORES) and _is_confidence(file, scores[0], None, len(classes)):
        return True
    by_class = class_outputs(file, classes, [other for other in file.columns if other != column])
    matrices = [*(file.matrix([score]) for score in scores), file.matrix(scores), *(one.matrix for one in by_class)]
    return any(follows(file, column, matrix) for matrix in matrices)


def _positive_scores(file: InputFile, free: list[str]) -> Iterator[Scored]:
    for column in free:
        if (values := file.matrix([column])) is None:
            continue
        role, name = file.hint(column) if column in file.outputs else (None, column)
        if file.is_array:
            role, name = vocabulary.output_hint(file.stem).role or "score", None
        if is_probability(values):
            entry = Entry("probability", column, "it lies in [0, 1]; it must be that of the positive class")
        elif role:
            entry = Entry("logit" if role == "logit" else "score", column, "higher must mean positive")
        else:
            continue
        yield ModelDraft(name).add(entry, column), values


def _confidences(file: InputFile, classes: list[str], free: list[str], labels: list[str]) -> dict[str, str]:
    """Each column of predicted labels that has its confidence beside it, with that column."""
    scores = [column for column in file.named(*_SCORES) if column in free and column not in labels]
    named = [column for column in labels if column in file.outputs or folded(column) == "label"]
    found = {}
    for column in named or (labels if len(labels) == 1 else []):
        own = [score for score in scores if file.hint(score).model == file.hint(column).model]
        for score in own or (scores if len(scores) == 1 and not named[1:] else []):
            if _is_confidence(file, score, column, len(classes)):
                found[column] = score
    # Without its labels, a confidence would pass for the probability of the positive class.
    foreign = [column for column in (*file.find("label"), *file.named("prediction")) if column in free]
    foreign = [column for column in foreign if column not in labels and not file.holds_fractions(column)]
    for score in scores if foreign else set(scores).intersection(file.named("confidence")):
        if score not in found.values() and not classes[2:] and _is_confidence(file, score, None, 2):
            other = f" {quoted(foreign[0])} has {examples(file.labels(foreign[0]))}." if foreign else ""
            raise EvalReportError(
                f"{file.name}: {quoted(score)} seems to be the confidence in a predicted label, but no column "
                f"predicts {examples(classes)}.{other} Save the predicted labels as the truth spells them."
            )
    return found


def _is_decision(file: InputFile, column: str, scores: Array) -> bool:
    """Among a handful of rows, labels follow a score by chance."""
    counts = np.bincount(file.combinations(column))
    return (counts.sum() > 100 or comb(counts.sum(), counts.max()) >= 15) and follows(file, column, scores)


def _owner(file: InputFile, label: str, scored: list[Scored]) -> ModelDraft | None:
    """The model whose labels these are: by their values, or else by their names."""
    undecided = [(model, scores) for model, scores in scored if "prediction" not in model.entries]
    name = file.hint(label).model if label in file.outputs or folded(label) == "label" else label
    namesakes = [model for model, _ in undecided if model.name == name]
    by_values = [model for model, scores in undecided if _is_decision(file, label, scores)]
    return next(iter([*(model for model in by_values if model in namesakes), *by_values, *namesakes]), None)


def _settle_cut(file: InputFile, model: ModelDraft, scores: Array, classes: list[str], positive: str | None) -> None:
    """Finds the threshold of a model of two classes, and refuses a score that is of the negative one."""
    column, decision = model.columns[0], model.entries.get("prediction")
    if scores.shape[1] == 1 and positive:
        of_class = label_above_cut(file, str(decision.value), scores[:, 0]) if decision else None
        if model.name and file.holds_fractions(column) and not file.has(column.replace(model.name, positive)):
            of_class = model.name if model.name in classes else of_class
        if of_class and likeness(of_class) != likeness(positive) and len(file.table) > 3:
            raise EvalReportError(
                f"{file.name}: {quoted(column)} seems to be of the class {quoted(of_class)}, not of {quoted(positive)}. "
                f"Pass --positive {of_class}, or save the probability of {quoted(positive)}."
            )
    for stated in [] if decision else file.named("threshold"):
        if len(file.values(stated)) == 1 and file.numbers(stated) is not None:
            model.add(Entry("threshold", file.values(stated)[0], f"as {stated} states"), stated)


def guess_classifiers(
    file: InputFile, free: list[str], *, classes: list[str], positive: str | None
) -> list[ModelDraft]:
    by_class = class_outputs(file, classes, free)
    scored = [(output.as_model(score_key(output)), output.matrix) for output in by_class]
    named = {*file.outputs, *(column for output in by_class for column in output.columns)}
    free = [column for column in free if not any(column in output.columns for output in by_class)]
    labels = [column for column in free if column not in file.named(*_SCORES) and file.holds_labels(column, classes)]
    labels.sort(key=lambda column: column not in named)
    confidences = _confidences(file, classes, free, labels)
    if not classes[2:]:
        scored += _positive_scores(file, [column for column in free if column not in (*labels, *confidences.values())])
    models = [model for model, _ in scored]
    for column in labels:
        entry = Entry("prediction", column, "it holds the truth's labels")
        if owner := _owner(file, column, scored):
            owner.add(entry, column)
            continue
        is_plain = column in named or file.is_array or folded(column) == "label"
        models.append(ModelDraft(file.hint(column).model if is_plain else column).add(entry, column))
        if score := confidences.get(column):
            models[-1].add(Entry("confidence", score, "it seems to be the probability of the predicted label"), score)
    # Columns without a telling name count only when no other does.
    tiers = (named, file.find("label"), free)
    models = next(filter(None, ([m for m in models if set(m.columns).intersection(tier)] for tier in tiers)), [])
    models = _without_twins(file, models)
    for model, scores in [] if classes[2:] else scored:
        if model in models:
            _settle_cut(file, model, scores, classes, positive)
    return sorted(models, key=lambda model: min(file.columns.index(c) for c in model.columns))


def _without_twins(file: InputFile, models: list[ModelDraft]) -> list[ModelDraft]:
    """A logit or a margin beside the same model's probability is no rival. Other namesakes go by their columns."""
    kept: dict[str | None, ModelDraft] = {}
    for model in sorted(models, key=lambda model: "probability" not in model.entries):
        first = kept.setdefault(model.name, model)
        if first is not model and "probability" in first.entries and model.entries.keys() & {"logit", "score"}:
            file.leave_out("the same model's score again", model.columns[0])
            if "prediction" in model.entries:
                first.add(model.entries["prediction"], *model.columns[1:])
        elif first is not model:
            model.name = model.columns[0]
            kept[model.name] = model
    return list(kept.values())
