"""Guesses the models of a task with one class a row."""

from functools import partial
from math import comb

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_outputs, score_key
from evalreport.drafting.entries import Entry, ModelDraft
from evalreport.drafting.evidence import (
    FEWEST_FEATURES,
    correlation,
    follows,
    is_probability,
    label_above_cut,
    without_bounds,
)
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs import telltales
from evalreport.tables.spelling import likeness, spelling
from evalreport.text import folded
from evalreport.truth import Array

_SCORES = ("probability", "score", "confidence")
_VAGUE_OUTPUT = r"(?!.*prob)(.+_(score|risk)|risk_.+)"
Scored = tuple[ModelDraft, Array]  # a model, and its scores as a matrix


def _is_confidence(file: InputFile, score: str, label: str | None, class_count: int) -> bool:
    """Whether the score may be the probability of the predicted label."""
    if (values := file.numbers(score)) is None or not is_probability(values):
        return False
    is_cut = label is not None and label_above_cut(file, label, values)
    if class_count > 2 or (np.nanmin(values) >= 0.5 and not (is_cut and len(values) >= telltales.FEWEST_FOR_A_CUT)):
        return True  # the likelier of two classes has at least a half
    if label is None or (cells := file.coded(label)) is None or is_cut:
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


def _says_the_same(values: Array, others: list[Scored], *, is_chance: bool) -> bool:
    """It rises or falls with how sure another model is or, if it is no probability, with that one's probability."""
    for chances in (
        scores[np.lexsort((scores[:, -1], values)), -1] for model, scores in others if "probability" in model.entries
    ):
        sureness = np.abs(chances - 0.5)
        crosses = len(values) >= telltales.FEWEST_FOR_A_CUT and chances.min() < 0.4 < 0.6 < chances.max()
        falls_back = min((np.maximum.accumulate(own) - own).max() for own in (sureness, -sureness))
        if crosses and falls_back < min(0.06, np.ptp(sureness) / 4):
            return True
        if not is_chance and np.ptp(chances) and (np.diff(chances) >= 0).all():
            return True
    return False


def _is_sureness_of(confidence: Array | None, chances: Array) -> bool:
    return confidence is not None and not (np.abs(np.abs(confidence - 0.5) - np.abs(chances - 0.5)) > 0.006).any()


def _positive_scores(file: InputFile, free: list[str], by_class: list[Scored]) -> list[Scored]:
    scored: list[Scored] = []
    chances = [column for column in free if is_probability(file.numbers(column))]
    unbounded = without_bounds(file, [*(column for model, _ in by_class for column in model.columns), *chances])
    for column in (*(one for one in chances if one in unbounded), *(one for one in free if one not in chances)):
        role = vocabulary.output_hint(file.stem).role or "score" if file.is_array else file.hint(column).role
        is_named = file.is_array or column in file.outputs
        if (values := file.matrix([column])) is None or not (is_named or is_probability(values)):
            continue
        entry = Entry("probability", column, "it lies in [0, 1]; it must be that of the positive class")
        if scored and role == "prediction" and not file.holds_fractions(column):
            continue  # bands of risk, or the classes of another target
        if not is_probability(values):
            entry = Entry("logit" if role == "logit" else "score", column, "higher must mean positive")
        if _says_the_same(values[:, 0], [*by_class, *scored], is_chance=entry.key == "probability"):
            file.leave_out("a probability beside it says the same", column)
            continue
        scored.append((ModelDraft(_name_of(file, column)).add(entry, column), values))
    return scored


def _confidences(file: InputFile, classes: list[str], free: list[str], labels: list[str]) -> dict[str, str]:
    """Each column of predicted labels that has its confidence beside it, with that column."""
    scores = [column for column in file.named(*_SCORES) if column in free and column not in labels]
    named = [column for column in labels if column in file.outputs or folded(column) == "label"]
    found, truth = {}, next(iter(file.taken_as("truth")), "")
    # A feature of 0 and 1 holds the truth's labels too, but follows the truth less than a probability does.
    closest = max((correlation(file, score, truth) for score in scores), default=0) if not classes[2:] else 0
    unnamed = [column for column in labels if closest < 1 or correlation(file, column, truth) > closest]
    for column in named or (unnamed if len(labels) == 1 else []):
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


def _is_decision(file: InputFile, column: str, model: ModelDraft, scores: Array) -> bool:
    """Labels follow a score by chance among a handful of rows, and so does a feature that the model leans on."""
    counts = np.bincount(file.combinations(column))
    between = file.columns[file.columns.index(column) : file.columns.index(model.columns[0])]
    if column not in file.outputs and len(file.unnamed_numbers(between[1:])) >= FEWEST_FEATURES:
        return False
    return (counts.sum() > 100 or comb(counts.sum(), counts.max()) >= 15) and follows(file, column, scores)


def _give_labels(file: InputFile, labels: list[str], scored: list[Scored]) -> list[str]:
    """Gives models their own labels: those of the same name, and then those that their scores decide."""

    def is_namesake(column: str, model: ModelDraft, scores: Array) -> bool:
        return model.name == _name_of(file, column)

    for is_own in (is_namesake, partial(_is_decision, file)):
        for model, scores in scored:
            own = (column for column in labels if "prediction" not in model.entries and is_own(column, model, scores))
            if column := next(own, None):
                model.add(Entry("prediction", column, "the model's own decision"), column)
                labels = [other for other in labels if other != column]
    return labels


def _name_of(file: InputFile, column: str) -> str | None:
    return file.hint(column).model if column in file.outputs or file.is_array or folded(column) == "label" else column


def _refuse_other_class(file: InputFile, model: ModelDraft, scores: Array, classes: list[str], positive: str) -> None:
    column, of_class = model.columns[0], None
    if model.columns[1:] and _is_decision(file, model.columns[1], model, scores):
        of_class = label_above_cut(file, model.columns[1], scores[:, 0])
    elif model.name and model.name in classes and not file.has(column.replace(model.name, positive)):
        of_class = None if model.name.isdigit() and model.name != "0" else model.name
    if of_class and likeness(of_class) != likeness(positive):
        evidence = "its name" if of_class == model.name else quoted(model.columns[1])
        raise EvalReportError(
            f"{file.name}: {quoted(column)} seems to be of the class {quoted(of_class)}, judging by {evidence}. "
            f"Pass --positive {of_class}, or save the probability of {quoted(positive)}."
        )


def _add_threshold(file: InputFile, model: ModelDraft, scores: Array) -> None:
    """One that a column states, or that a decision in other words than the truth's shows."""
    for column in file.free if model.entries.keys() in ({"probability"}, {"score"}) else []:
        values = file.values(column) if file.hint(column).role == "threshold" else file.labels(column)
        if file.hint(column).role == "threshold" and len(values) == 1 and file.numbers(column) is not None:
            model.add(Entry("threshold", values[0], f"as {column} states"), column)
        elif len(values) == 2 and column not in model.columns and _is_decision(file, column, model, scores):
            is_above = np.array(file.rows(column)) == label_above_cut(file, column, scores[:, 0])
            cut = (np.nanmax(scores[~is_above]) + np.nanmin(scores[is_above])) / 2
            model.add(Entry("threshold", f"{cut:.12g}", f"it gives the decisions in {column}"), column)


def _leave_out_features(file: InputFile, free: list[str], *, has_outputs: bool) -> None:
    """Among features and beside a probability, a `credit_score` is one more, unless a prediction goes with it."""
    vague = [column for column in file.matching(_VAGUE_OUTPUT) if column in free and file.hint(column).model]
    plain = [column for column in free if column in file.outputs and column not in vague]
    has_chances = has_outputs or any(is_probability(file.numbers(one)) and file.holds_fractions(one) for one in plain)
    for column in vague if len(file.unnamed_numbers(free)) >= FEWEST_FEATURES and has_chances else []:
        name = file.hint(column).model
        has_own = any(file.hint(one).model == name or follows(file, one, file.matrix([column])) for one in plain)
        if not (has_own or is_probability(file.numbers(column)) or vocabulary.may_name_a_model(str(name))):
            file.leave_out("it seems to be one of the features", column)


def guess_classifiers(
    file: InputFile, free: list[str], *, classes: list[str], positive: str | None
) -> list[ModelDraft]:
    by_class = class_outputs(file, classes, free)
    scored = [(output.as_model(score_key(output)), output.matrix) for output in by_class]
    taken = {column for output in by_class for column in output.columns}
    free = [column for column in free if column not in taken]
    _leave_out_features(file, free, has_outputs=bool(taken))
    free = [column for column in free if not file.is_left_out(column)]
    labels = [column for column in free if column not in file.named(*_SCORES) and file.holds_labels(column, classes)]
    confidences = _confidences(file, classes, free, labels)
    rest = [column for column in free if column not in (*labels, *confidences.values())]
    single = [] if classes[2:] else _positive_scores(file, rest, scored)
    for label in list(confidences):
        if any(_is_sureness_of(file.matrix([confidences[label]]), chances) for _, chances in single):
            file.leave_out("a probability beside it says the same", confidences.pop(label))
    models = [model for model, _ in (*scored, *single)]
    # A confidence's labels may belong to the probabilities of all classes, but to no other single score.
    labels = _give_labels(file, labels, scored)
    unowned = _give_labels(file, [column for column in labels if column not in confidences], single)
    for column in (column for column in labels if column in unowned or column in confidences):
        model = ModelDraft(_name_of(file, column))
        model.add(Entry("prediction", column, "it holds the truth's labels"), column)
        if score := confidences.get(column):
            model.add(Entry("confidence", score, "it seems to be the probability of the predicted label"), score)
        models.append(model)
    # Columns without a telling name count only when no other does.
    named = {*file.outputs, *taken}
    tiers = (
        {*named, *file.matching(vocabulary.A_MODEL)} if named.difference(file.roles) else named,
        set(file.find("label")),
        set(free),
    )
    models = next(filter(None, ([model for model in models if tier.intersection(model.columns)] for tier in tiers)), [])
    for model, scores in (pair for pair in single if pair[0] in models):
        if positive:
            _refuse_other_class(file, model, scores, classes, positive)
        _add_threshold(file, model, scores)
    return sorted(models, key=lambda model: min(map(file.columns.index, model.columns)))
