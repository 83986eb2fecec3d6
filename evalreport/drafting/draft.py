"""Puts the guesses together. Each step takes the columns that it can explain, and leaves the rest to the next."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalreport.drafting import keys, non_models, roles, splits, test_sets, writing
from evalreport.drafting.entries import OPEN, ConfigDraft, Entry, ModelDraft, TaskDraft, Value, one_or_list
from evalreport.drafting.files import Options, check_same_rows, open_files
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.long_tables import RowDividers, find_dividers, variants
from evalreport.drafting.ranking import draft_trec, guess_ranking
from evalreport.drafting.scores import guess_scores
from evalreport.drafting.spans import guess_spans
from evalreport.drafting.survival import guess_survival
from evalreport.drafting.tasks import guess_task
from evalreport.drafting.truth import find_truth
from evalreport.errors import EvalReportError, examples
from evalreport.inputs.spare_columns import MOST_COLUMNS, spare_names, telling_columns


def _task_and_split(files: list[InputFile], options: Options) -> tuple[TaskDraft, list[Entry]]:
    given = options.truth
    task = guess_spans(files, given) or guess_ranking(files, given) or guess_survival(files, given)
    task = task or (None if given else guess_scores(files))
    truth = task.truth if task else find_truth(files, given)
    truth.file.take("truth", *truth.columns)
    split = list(splits.split_entries(files, truth.file))
    for file in files if truth.columns else []:
        splits.keep_median(file)
        non_models.set_aside(file, truth)
    return task or guess_task(truth, files, options.positive), split


def _outputs(file: InputFile, task: TaskDraft, *, alone: bool) -> list[ModelDraft]:
    free, truth = non_models.candidates(file), task.truth
    copies = [] if file is truth.file else file.find(*truth.columns)
    if file is truth.file and truth.columns and not alone:
        # Beside the models' own files, only a telling name makes a column of the truth's file a model.
        return [model for model in task.find_models(file, free) if set(model.columns).intersection(file.outputs)]
    # A column that is named as the truth is a submission's prediction only where the file has no other.
    models = task.find_models(file, free if file.outputs else [column for column in free if column not in copies])
    if not (models := models or task.find_models(file, list(dict.fromkeys([*free, *copies])))):
        raise EvalReportError(
            f"{file.name}: no column looks like a {task.name} prediction of {examples(truth.columns)}"
            f"{f', which holds {examples(task.classes)}' if task.classes else ''}. Its columns are "
            f"{examples(file.table.names)}. Write the config by hand, or pass another --truth."
        )
    return [replace(model, name=None) if model.name in truth.columns else model for model in models]


def _where(filters: dict[str, tuple[list[str], str]], own: dict[str, Value]) -> list[Entry]:
    kept = {column: one_or_list(values) for column, (values, _) in filters.items()} | own
    reasons = [reason for _, reason in filters.values()] or ["each has its own rows for the same cases"]
    return [Entry("where", kept, "; ".join(reasons))] if kept else []


def _models(
    file: InputFile, task: TaskDraft, key: list[str], options: Options, *, alone: bool
) -> tuple[list[ModelDraft], RowDividers]:
    main, models = task.truth.file, _outputs(file, task, alone=alone)
    outputs = {column for model in models for column in model.columns}
    is_row_a_case = task.key is None
    if is_row_a_case:
        keys.refuse_copies(file, key)
    dividers = RowDividers()
    if is_row_a_case or (keys.dividers(file) and task.name == "ranking"):
        dividers = find_dividers(file, key, task.truth.columns, outputs)
    if file is not main and is_row_a_case:
        check_same_rows(main, file, key, [column for column in file.find(*task.truth.columns) if column not in outputs])
    # Where nothing is named as an output, a column that divides the rows may have passed for one.
    models = [model for model in models if set(model.columns).isdisjoint(dividers.columns)]
    place = [] if file is main and task.truth.columns else [Entry("path", file.name)]
    if file.runs:
        place = [Entry("runs", file.runs, "its files hold the same rows, so each is one run")]
    place += [Entry("sheet", options.sheet)] if options.sheet and place else []
    filters = {column: kept for column, kept in file.filters.items() if main.filters.get(column) != kept}
    names = [model.name for model in models]
    models = [replace(model, name=model.columns[0]) if names.count(model.name) > 1 else model for model in models]
    found = []
    for variant, where, runs in variants(file, dividers):
        for model in models:
            name = " ".join(filter(None, [variant, model.name if models[1:] or not variant else None]))
            entries = {entry.key: entry for entry in (*place, *_where(filters, where), *runs)} | model.entries
            found.append(replace(model, name=name or None, entries=entries))
    for model in models if task.truth.columns else []:
        file.take(f"output of {model.name}" if model.name else "output", *model.columns)
    for role, columns in {"model": dividers.models, "run": dividers.seed, "repeat": dividers.repeats}.items():
        file.take(role, *(column for column in columns if column in file.free))
    for column in file.free:
        if file.values(column) and file.settles(dividers.models, column) and len(file.table) > 1:
            file.leave_out("the same in every row of a model", column)
    return found, dividers


def _segments(main: InputFile) -> Iterator[Entry]:
    spare = spare_names(main.table, lambda name: name in main.roles)
    if len(spare) <= MOST_COLUMNS and (found := [column.name for column in telling_columns(main.table, spare)]):
        yield Entry("segments", "auto", f"searches {examples(found, 3)} for where a model does worse", False)


def _draft(files: list[InputFile], options: Options) -> ConfigDraft:
    task, split = _task_and_split(files, options)
    truth, main = task.truth, task.truth.file
    timeline = keys.find_timeline(truth, files) if task.name == "regression" else None
    key = keys.find_key(truth, files, timeline) if task.key is None else task.key
    for file in files:
        file.take(
            "id" if task.key is None else "names the case", *(column for column in key if column not in file.roles)
        )
    data = [*task.data, *split, *(roles.forecast_entries(main, files, timeline) if timeline else [])]
    by_file = {file: _models(file, task, key, options, alone=not files[1:]) for file in files}
    models = [(file, model) for file, (found, _) in by_file.items() for model in found]
    dividers = by_file[main][1]
    if task.key is None:
        if key and main.is_unique(*key, *dividers.columns):
            data.insert(0, Entry("id", one_or_list([*key, *dividers.repeats]), "it tells each model's rows apart"))
        data += [] if timeline else roles.group_entries(task, key, dividers)
    data += [*roles.other_entries(task, key, dividers), *_where(main.filters, {})]
    settings = [Entry("task", task.name, task.reason), *task.settings]
    if options.positive is not None:
        settings = [*(entry for entry in settings if entry.key != "positive"), Entry("positive", options.positive)]
    if any(model.needs_class_order for _, model in models):
        settings.append(Entry("classes", None, f"list {examples(task.classes)} in the order of the models' lists"))
    if truth.columns and not any(entry.key in ("truth", "test_sets") for entry in (*data, *settings)):
        data.insert(0, Entry("truth", one_or_list(truth.columns), truth.reason))
    place = {
        "path": truth.columns and main.name,
        "sheet": truth.columns and options.sheet,
        "encoding": options.encoding,
    }
    data = [*(Entry(name, value) for name, value in place.items() if value), *data]
    return ConfigDraft([*settings, *_segments(main)], data, models, main if truth.columns else None)


def draft_config(paths: list[Path], options: Options) -> tuple[str, list[str]]:
    """The config, and the lines that say what each column was taken for."""
    files: list[InputFile] = []

    def draft_one(paths: list[Path]) -> ConfigDraft:
        if trec := draft_trec(paths):
            files.extend(trec[1])
            return trec[0]
        files.extend(open_files(paths, options))
        return _draft(files, options)

    sets = test_sets.files_by_set(paths)
    draft = test_sets.for_each_set(sets, draft_one) if sets else draft_one(paths)
    config = writing.as_yaml(draft)
    questions = [f"# Fill in the lines marked {OPEN} before you run it."] if OPEN in config else []
    return config, [*writing.account(files), *questions]
