"""The models of one file, with the keys that say where their rows are."""

import re
from dataclasses import replace
from math import isfinite

from evalreport.config.schema import OPEN
from evalreport.drafting.entries import Entry, ModelDraft, TaskDraft, Value, one_or_list
from evalreport.drafting.evidence import (
    BEYOND_DOUBT,
    BY_CHANCE,
    FEWEST_FEATURES,
    MOST_COMPARED,
    clearly,
    correlation,
    is_off_scale,
    misses,
)
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.long_tables import RowDividers, variants
from evalreport.drafting.non_models import candidates
from evalreport.drafting.vocabulary import BASELINE, is_measure, label_of, may_name_a_model, words
from evalreport.errors import EvalReportError, examples
from evalreport.inputs.labels import usual_pair
from evalreport.inputs.telltales import is_named

_FAR_OFF = 4  # of `misses`
_CLEAR_WIN, _UNRELATED = 0.95, 2.5  # another draw of the truth has 2
_MOST_RIVALS = 10  # that lose to the mean
_RISING = ("probability", "logit", "score")


def _is_named_otherwise(column: str, rivals: list[str], truth: str) -> bool:
    """Such as z_pred beside y_pred, or upsell_prob beside churn_prob. Beside y_pred, forest_pred is a model."""
    other = r"[a-z]\d?" if len(truth) == 1 else f"(?!{BASELINE})[^_]+"
    shapes = (parts for rival in rivals if words(truth) in (parts := words(rival).split("_")) and rival != column)
    return any(is_named("_".join(other if word == words(truth) else word for word in own), column) for own in shapes)


def _features(
    file: InputFile, task: TaskDraft, models: list[ModelDraft], following: dict[str, float], errors: dict[str, float]
) -> list[str]:
    """Among other features, those that would pass for a model, but lose to the truth's mean and hardly follow it."""
    unnamed = file.unnamed_numbers(list(following))
    doubtful = {column: errors[column] for column in unnamed if column in errors and not may_name_a_model(column)}
    least, best = min(filter(isfinite, errors.values()), default=1), max(abs(following.get(one, 0)) for one in errors)
    if not least < _CLEAR_WIN:
        return []
    if sum(own > 1 for own in doubtful.values()) > _MOST_RIVALS:  # of so many, some win narrowly by chance
        return [one for one, own in doubtful.items() if own > (1 + least) / 2 and abs(following[one]) < 0.8 * best]
    if len(set(unnamed).difference(*(one.columns for one in models))) < FEWEST_FEATURES:
        return []
    if task.classes:
        return [one for one, own in doubtful.items() if own > 1 and abs(following[one]) < best / 2]
    is_weak = {one: own > _UNRELATED and following[one] < best / 2 for one, own in doubtful.items()}
    return [one for one in doubtful if is_weak[one] or following[one] < -BY_CHANCE]


def _by_following(file: InputFile, task: TaskDraft, models: list[ModelDraft], free: list[str]) -> list[ModelDraft]:
    """What it says of a column that it follows the truth, fails to, or runs against it."""
    truth = task.truth.columns[0]
    errors = {model.columns[0]: misses(file, model.columns[0], truth) for model in models}
    compared = dict.fromkeys([*free[:MOST_COMPARED], *(column for column in errors if column in free)])
    following = {column: correlation(file, column, truth) for column in compared}
    features = _features(file, task, models, following, errors)
    file.leave_out("it seems to be one of the features", *features)
    models = [model for model in models if model.columns[0] not in features]
    best = max((abs(following.get(column, 0)) for model in models for column in model.columns), default=0)
    sound = [column for model in models for column in model.columns if following.get(column, 0) > BEYOND_DOUBT]
    near = [] if task.classes else [one.columns[0] for one in models if errors[one.columns[0]] < 0.5]
    kept = []
    for model in models:
        column, *others = model.columns
        hint, own = file.hint(column), abs(following.get(column, best))
        is_far = near and errors[column] > _FAR_OFF and _is_named_otherwise(column, near, label_of(truth))
        if is_far or (0 < own < BY_CHANCE and _is_named_otherwise(column, sound, truth)):
            file.leave_out("another target or its prediction", *model.columns)
            continue
        is_unnamed = not (task.classes or hint.role or re.search(BASELINE, column, re.IGNORECASE))
        is_doubtful = is_measure(hint.model or "") or (is_unnamed and not errors[column] < 1.5)
        bar = BEYOND_DOUBT + (0 if errors[column] > _FAR_OFF else 2)
        if is_doubtful and not others and best > bar and own < BY_CHANCE - 1:
            file.leave_out("it does not follow the truth", column)
            continue
        for key, entry in model.entries.items() if usual_pair(task.classes) else ():
            if key in _RISING and entry.value == column and following.get(column, 0) < -clearly(file, BY_CHANCE - 0.5):
                reason = f"{column} falls with the truth, as if of the other class; save this one's, or write {column}"
                model.entries[key] = Entry(key, OPEN, reason)
        kept.append(model)
    read = {column for model in models for column in model.columns}
    for column in (
        column for column in following if column not in (*read, *file.roles, *file.outputs, *task.truth.columns)
    ):
        is_closer = max(1.01 * best, BEYOND_DOUBT) < following[column] < 0.9999 * len(file.table) ** 0.5
        for model in task.find_models(file, [column]) if is_closer and _is_on_scale(file, column, task) else ():
            reason = f"{column} follows the truth best; write it if it is a model's, or remove this model"
            kept.append(replace(model, entries={key: Entry(key, OPEN, reason) for key in model.entries}))
    return kept


def _is_on_scale(file: InputFile, column: str, task: TaskDraft) -> bool:
    values, truth = file.numbers(column), file.numbers(task.truth.columns[0])
    return bool(task.classes) or not (values is None or truth is None or is_off_scale(values, truth))


def find_outputs(file: InputFile, task: TaskDraft, *, alone: bool) -> list[ModelDraft]:
    free, truth = candidates(file), task.truth
    if file is truth.file and truth.columns and not alone:
        # Beside the models' own files, only a telling name makes a column of the truth's file a model.
        return [model for model in task.find_models(file, free) if set(model.columns).intersection(file.outputs)]
    # A column that is named as the truth is a submission's prediction only where the file has no other.
    copies = [] if file is truth.file else file.find(*truth.columns)
    models = task.find_models(file, free if file.outputs else [column for column in free if column not in copies])
    if not (models := models or task.find_models(file, list(dict.fromkeys([*free, *copies])))):
        raise EvalReportError(
            f"{file.name}: no column looks like a {task.name} prediction of {examples(truth.columns)}"
            f"{f', which holds {examples(task.classes)}' if task.classes else ''}. Its columns are "
            f"{examples(file.table.names)}. Write the config by hand, or pass another --truth."
        )
    if len(truth.columns) == 1 and task.name in ("binary", "regression"):
        models = _by_following(file, task, models, free)
    names = [None if model.name in truth.columns else model.name for model in models]
    return [
        replace(model, name=model.columns[0] if names.count(name) > 1 else name)
        for model, name in zip(models, names, strict=True)
    ]


def where_entries(filters: dict[str, tuple[list[str], str]], own: dict[str, Value]) -> list[Entry]:
    kept = {column: one_or_list(values) for column, (values, _) in filters.items()} | own
    reasons = [reason for _, reason in filters.values()] or ["each has its own rows for the same cases"]
    return [Entry("where", kept, "; ".join(reasons))] if kept else []


def place_models(
    file: InputFile, task: TaskDraft, outputs: list[ModelDraft], dividers: RowDividers
) -> list[ModelDraft]:
    """A model for each output, and in a long table for each value that divides the rows."""
    main = task.truth.file
    # Where nothing is named as an output, a column that divides the rows may have passed for one.
    outputs = [model for model in outputs if set(model.columns).isdisjoint(dividers.columns)]
    for model in outputs if task.truth.columns else []:
        file.take(f"output of {model.name}" if model.name else "output", *model.columns)
    for role, columns in {"model": dividers.models, "run": dividers.seed, "repeat": dividers.repeats}.items():
        file.take(role, *(column for column in columns if column in file.unused))
    place = [] if file is main and task.truth.columns else [Entry("path", file.name)]
    if file.runs:
        place = [Entry("runs", file.runs, "its files hold the same rows, so each is one run")]
    place += [Entry("sheet", file.sheet)] if file.sheet and place else []
    filters = {column: kept for column, kept in file.filters.items() if main.filters.get(column) != kept}
    models = []
    for variant, where, runs in variants(file, dividers):
        for model in outputs:
            name = " ".join(filter(None, [variant, model.name if outputs[1:] or not variant else None]))
            entries = {entry.key: entry for entry in (*place, *where_entries(filters, where), *runs)}
            models.append(replace(model, name=name or None, entries=entries | model.entries))
    return models
