"""The models of one file, with the keys that say where their rows are."""

from dataclasses import replace

from evalreport.drafting.entries import Entry, ModelDraft, TaskDraft, Value, one_or_list
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.long_tables import RowDividers, variants
from evalreport.drafting.non_models import candidates
from evalreport.errors import EvalReportError, examples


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
        file.take(role, *set(columns).intersection(file.free))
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
