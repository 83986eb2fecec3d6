"""Puts the guesses together as the config that `init` prints."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from evalreport.drafting import harness, roles, rows, vocabulary
from evalreport.drafting.entries import Entry, Guess, flow, one_or_list
from evalreport.drafting.files import check_same_rows, open_sources
from evalreport.drafting.labels import is_predicted_label
from evalreport.drafting.seeds import merge_seeds
from evalreport.drafting.source import Source
from evalreport.drafting.tasks import GuessedTask, guess_task
from evalreport.drafting.truth import Truth, find_truth
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inputs.spare_columns import MOST_COLUMNS, spare_names, telling_columns

Models = list[tuple[Source, Guess]]
_HEADING = "# Check each line marked as a guess. Paths are relative to this file, so save it in the current folder."


def _restates(truth: Truth, column: str) -> bool:
    """Whether a column is the truth again, perhaps with names for its numbers."""
    source = truth.source
    ours, theirs = source.numbers(truth.columns[0]), source.numbers(column)
    if ours is not None and theirs is not None:
        is_same = np.array_equal(ours, theirs, equal_nan=True)
    else:
        is_same = source.distinct(column, *truth.columns) == source.distinct(column) == source.distinct(*truth.columns)
    return is_same and not (column.lower() == "label" and is_predicted_label(source, column))


def _free_columns(source: Source, truth: Truth, key: list[str]) -> list[str]:
    """Those that may be a model's output."""
    usual = (*vocabulary.ID, *vocabulary.SEED, *(n for ns in vocabulary.ROLES.values() for n in ns))
    taken = {*source.all_named([*key, *usual]), *rows.resampling_columns(source)}
    copies = source.all_named(truth.columns)
    if source is truth.source:
        taken.update(copies)
        taken.update(column for column in source.all_named(vocabulary.TRUTH) if _restates(truth, column))
    elif source.of_kind():  # without outputs of its own, a submission names its column as the truth does
        taken.update(column for column in copies if column.lower() != "label" or not is_predicted_label(source, column))
    return [column for column in source.columns if column not in taken]


def _guess_outputs(source: Source, truth: Truth, task: GuessedTask, free: list[str], *, alone: bool) -> list[Guess]:
    copies = source.all_named(truth.columns)
    must_predict = alone or source is not truth.source
    has_no_names = not source.of_kind() and not source.is_array
    guesses = task.find_models(source, [c for c in free if c not in copies] if has_no_names else free, must_predict)
    if must_predict and not guesses:
        guesses = task.find_models(source, free if has_no_names or source is truth.source else [*free, *copies], True)
    if must_predict and not guesses:
        raise EvalReportError(
            f"{source.name}: no column looks like a {task.name} prediction of {examples(truth.columns)}"
            f"{f', which holds {examples(task.classes)}' if task.classes else ''}. Its columns are "
            f"{examples(source.table.names)}. Write the config by hand, or pass another --truth."
        )
    return [replace(guess, name=None) if guess.name in (*copies, "label", "Label") else guess for guess in guesses]


def _segments(main: Source, used: set[str]) -> Iterator[Entry]:
    spare = spare_names(main.table, used.__contains__)
    if len(spare) <= MOST_COLUMNS and (found := [column.name for column in telling_columns(main.table, spare)]):
        yield Entry("segments", "auto", f"searches {examples(found, 3)} for where a model does worse", False)


def _guess_config(sources: list[Source], truth: Truth) -> tuple[list[Entry], list[Entry], Models]:
    """The top-level lines, those under `data`, and the models."""
    main = truth.source
    forecast_key = roles.forecast_key(main, sources)
    key = forecast_key or rows.find_key(truth, sources)
    free = {source: _free_columns(source, truth, key) for source in sources}
    task = guess_task(truth, free)
    models: Models = []
    used, layouts = set(truth.columns), {}
    for source in sources:
        guesses = _guess_outputs(source, truth, task, free[source], alone=not sources[1:])
        outputs = {column for guess in guesses for column in guess.columns}
        layouts[source] = layout = rows.find_layout(source, key, truth.columns, outputs)
        if source.runs and layout.seed:
            raise EvalReportError(f"{source.runs}: both its files and {quoted(layout.seed)} seem to be runs. Keep one.")
        # Where nothing is named as an output, a column that divides the rows may have passed for one.
        guesses = [guess for guess in guesses if guess.columns.isdisjoint(layout.columns)]
        if source is main:
            used |= outputs
        else:
            copy = source.named(truth.columns[0])
            check_same_rows(main, source, key, None if copy in outputs else copy)
        for variant, entries in rows.variants(source, layout):
            for guess in guesses:
                name = " ".join(filter(None, [variant, guess.name if guesses[1:] or not variant else None]))
                lines = {entry.key: entry for entry in entries} | guess.entries
                models.append((source, replace(guess, name=name or None, entries=lines)))
    layout = layouts[main]
    data = [Entry("truth", one_or_list(truth.columns), truth.reason), *task.data, *roles.id_role(main, key, layout)]
    data += roles.forecast_roles(main, sources, key) if forecast_key else []
    data += roles.other_roles(truth, key, layout, used | set(layout.models), has_time=bool(forecast_key))
    settings = [Entry("task", task.name, task.reason), *task.settings]
    if any(guess.needs_class_order for _, guess in models):
        settings.append(Entry("classes", None, f"list {examples(task.classes)} in the order of the models' lists"))
    used |= {*key, *layout.columns, *rows.resampling_columns(main), *(str(entry.value) for entry in data)}
    if layout.models:  # a candidate's parameters say nothing about a case
        count = main.distinct(*layout.models)
        used.update(column for column in main.columns if main.distinct(*layout.models, column) == count)
    return [*settings, *_segments(main, used)], data, models


def _model_names(models: Models) -> list[str]:
    """The shortest that tell the models apart."""
    counts, names = Counter(guess.name or source.stem for source, guess in models), list[str]()
    for source, guess in models:
        stem = source.stem
        choices = [
            guess.name or stem,
            f"{stem} {guess.name}" if guess.name else source.name,
            f"{stem} {len(names) + 1}",
        ]
        names.append(next(choice for choice in choices[counts[choices[0]] > 1 :] if choice not in names))
    return names


def _file_of(source: Source, main: Source | None, in_sheet: list[Entry]) -> list[Entry]:
    if source.runs:
        return [Entry("runs", source.runs, "its files hold the same rows, so each is one run"), *in_sheet]
    return [] if source is main else [Entry("path", source.name), *in_sheet]


def draft_config(
    paths: list[Path], truth: str | None, positive: str | None, encoding: str | None, sheet: str | None
) -> str:
    sources = open_sources(paths, truth, encoding, sheet)
    if not truth and harness.are_samples(sources):
        main, (settings, data, models) = None, harness.guess_scores(sources)
    else:
        found = find_truth(sources, truth)
        main, (settings, data, models) = found.source, _guess_config(sources, found)
    if positive is not None:
        task, *others = (entry for entry in settings if entry.key != "positive")
        settings = [task, Entry("positive", positive), *others]
    in_sheet = [Entry("sheet", sheet)] if sheet else []
    file = [Entry("path", main.name), *in_sheet] if main else []
    data = [*file, *([Entry("encoding", encoding)] if encoding else []), *data]
    lines = [_HEADING, *(entry.line(0) for entry in settings), "", "data:", *(entry.line(1) for entry in data)]
    lines += ["", "models:"]
    named = {
        name: [*_file_of(source, main, in_sheet), *guess.entries.values()]
        for name, (source, guess) in zip(_model_names(models), models, strict=True)
    }
    for name, entries in merge_seeds(named).items():
        lines += [f"  {flow(name)}:", *(entry.line(2) for entry in entries)]
    return "\n".join([*lines, ""])
