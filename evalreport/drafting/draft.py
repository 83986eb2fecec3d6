"""Puts the guesses together. Each step takes the columns that it can explain, and leaves the rest to the next."""

from collections.abc import Iterator
from pathlib import Path

from evalreport.config.schema import OPEN
from evalreport.drafting import keys, non_models, roles, splits, test_sets, writing
from evalreport.drafting.entries import ConfigDraft, Entry, ModelDraft, TaskDraft, one_or_list
from evalreport.drafting.files import Options, check_same_rows, open_files
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.long_tables import RowDividers, find_dividers
from evalreport.drafting.models import find_outputs, place_models, where_entries
from evalreport.drafting.ranking import draft_trec, guess_ranking
from evalreport.drafting.scores import add_expenses, guess_scores
from evalreport.drafting.spans import guess_spans
from evalreport.drafting.survival import guess_survival
from evalreport.drafting.tasks import guess_task
from evalreport.drafting.truth import find_truth
from evalreport.errors import examples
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


def _dividers(file: InputFile, task: TaskDraft, key: list[str], outputs: list[ModelDraft]) -> RowDividers:
    main, truth = task.truth.file, task.truth.columns
    columns = {column for model in outputs for column in model.columns}
    if task.key is None:
        keys.refuse_copies(file, key)
        if file is not main:
            check_same_rows(main, file, key)
    elif task.name == "spans" or not keys.dividers(file):
        return RowDividers()
    return find_dividers(file, key, truth, columns)


def _segments(main: InputFile, dividers: RowDividers) -> Iterator[Entry]:
    spare = spare_names(main.table, main.roles.__contains__)
    if len(spare) <= MOST_COLUMNS:
        # A candidate's parameters say nothing about a case.
        spare = [column for column in spare if not (dividers.models and main.settles(dividers.models, column))]
        if found := [column.name for column in telling_columns(main.table, spare)]:
            yield Entry("segments", "auto", f"searches {examples(found, 3)} for where a model does worse", False)


def _file_entries(task: TaskDraft, options: Options) -> Iterator[Entry]:
    if truth := task.truth.columns:
        yield Entry("path", task.truth.file.name)
        yield from [Entry("sheet", options.sheet)] if options.sheet else []
    yield from [Entry("encoding", options.encoding)] if options.encoding else []
    if truth and not any(entry.key in ("truth", "test_sets") for entry in (*task.data, *task.settings)):
        yield Entry("truth", one_or_list(truth), task.truth.reason)


def _draft(files: list[InputFile], options: Options) -> ConfigDraft:
    task, split = _task_and_split(files, options)
    main = task.truth.file
    timeline = keys.find_timeline(task.truth, files) if task.name == "regression" else None
    key = keys.find_key(task.truth, files, timeline) if task.key is None else task.key
    models, dividers = [], {}
    for file in files:
        file.take("id", *set(key).difference(file.roles))
        outputs = find_outputs(file, task, alone=not files[1:])
        dividers[file] = _dividers(file, task, key, outputs)
        models += [(file, model) for model in place_models(file, task, outputs, dividers[file])]
    data = [*_file_entries(task, options), *task.data, *split]
    settings = [Entry("task", task.name, task.reason), *task.settings, *test_sets.in_order(main, split)]
    if task.key is None:
        data += roles.id_entries(main, key, dividers[main])
        data += (
            roles.forecast_entries(main, files, timeline)
            if timeline
            else roles.group_entries(task, key, dividers[main])
        )
        settings += add_expenses(models) if task.truth.columns else []
    data += [*roles.other_entries(task, key, dividers[main]), *where_entries(main.filters, {})]
    if options.positive is not None:
        settings = [*(entry for entry in settings if entry.key != "positive"), Entry("positive", options.positive)]
    if any(model.needs_class_order for _, model in models):
        unset = OPEN if all(map(str.isdigit, task.classes)) else None  # `run` would take numbers for positions
        settings.append(Entry("classes", unset, f"list {examples(task.classes)} in the order of the models' lists"))
    return ConfigDraft([*settings, *_segments(main, dividers[main])], data, models, main, files)


def draft_config(paths: list[Path], options: Options) -> tuple[str, list[str]]:
    """The config, and the lines that say what each column was taken for."""

    def draft_one(paths: list[Path]) -> ConfigDraft:
        return draft_trec(paths) or _draft(open_files(paths, options), options)

    sets = test_sets.files_by_set(paths)
    draft = test_sets.for_each_set(sets, draft_one) if sets else draft_one(paths)
    config = writing.as_yaml(draft)
    return config, list(writing.account(draft.files))
