"""Takes a model from a report folder that was stored with its inputs, and lines it up with the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evalreport.archive import checksums
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.archive.origins import with_inputs_at
from evalreport.config.loading import Origin, load_config
from evalreport.config.paths import system_name
from evalreport.config.schema import Config, ScoreConfig
from evalreport.config.test_sets import of_set
from evalreport.errors import ConfigError, EvalReportError, Key, examples, quoted, suggestion
from evalreport.inputs.job import Job
from evalreport.inputs.joining import loosely_by_id, read_ids, shown_id
from evalreport.inputs.labels import Classes
from evalreport.inputs.loading import Inputs
from evalreport.inputs.missing import CellReader
from evalreport.inputs.pairing import refuse_other_questions
from evalreport.metrics.summary import given
from evalreport.predictions import Output
from evalreport.results import ModelInfo, Note
from evalreport.tables.cells import Arrow
from evalreport.tasks.task import Task
from evalreport.text import folded
from evalreport.truth import Array, Labels, LabelSets, Truth

_MOST_ALWAYS_TAKEN = 5  # corrected labels
_SAME_ROWS = "A paired test needs the same rows: run that model on these, and name its file under `path`."


Read = Callable[[Config, Origin], Inputs]


def _read_folder(
    folder: Path, name: str, test_set: str | None, task: Task, key: Key, read: Read
) -> tuple[Inputs, ModelInfo]:
    findings, manifest = read_findings(folder), read_manifest(folder)
    if faults := [f"{kind}: {file}" for kind, file in checksums.faults(folder) if kind != "extra"]:
        raise ConfigError(key, f"that folder is damaged ({faults[0]}). `evalreport verify` shows what changed.")
    if not manifest.verified_source or not all((file.path or "").startswith("inputs/") for file in manifest.inputs):
        raise ConfigError(key, "that folder was stored without its inputs. Run its config again with --with-inputs.")
    if sets := [info.name for info in findings.test_sets]:
        if test_set not in sets:
            raise ConfigError(
                key,
                f"that report has the test sets {examples(sets)}. Give this one the same name, or name the folder "
                "that `evalreport render --test-set` writes for one of them.",
            )
        findings = findings.by_set()[str(test_set)]
    if findings.task != task.name:
        raise ConfigError(key, f"that report is of a {findings.task} task, and this is a {task.name} task.")
    models = {model.name: model for model in findings.models}
    if name not in models:
        raise ConfigError(
            key, f"that report has no model {quoted(name)}. Name one as `model`. {suggestion(name, models)}"
        )
    config, origin = load_config(folder / "config.yaml")
    config = with_inputs_at(config, {file.name: folder / system_name(str(file.path)) for file in manifest.inputs})
    if findings.verdict.test_set is not None:
        config = of_set(config, findings.verdict.test_set)
    with origin.locating_errors():
        inputs = read(config.model_copy(update={"segments": None}), origin)
    for file, content in inputs.fitted.saved.items() if inputs.fitted and models[name].estimator else ():
        if not (folder / file).is_file() or (folder / file).read_bytes() != content:
            raise ConfigError(
                key, f"fitting {quoted(name)} again gives other predictions. Name that folder's {file} under `path`."
            )
    return inputs, models[name]


@dataclass(frozen=True)
class StoredModel:
    inputs: Inputs
    info: ModelInfo
    ids: Arrow | None


def _joinable_ids(inputs: Inputs) -> Arrow | None:
    job = inputs.job
    return read_ids(inputs.test.table, job.id_columns, job.time_columns) if inputs.test and job.id_columns else None


def read_stored_models(job: Job, task: Task, read: Read) -> dict[str, StoredModel]:
    stored = {}
    for name, model in job.config.models.items():
        if model.report:
            key, folder = ("models", name, "report"), job.origin.resolve(model.report)
            try:
                inputs, info = _read_folder(folder, model.model or name, job.config.set_name, task, key, read)
            except ConfigError:
                raise
            except EvalReportError as error:
                raise ConfigError(key, str(error)) from None
            stored[name] = StoredModel(inputs, info, _joinable_ids(inputs))
    return stored


def _row_order(new: Inputs, stored: StoredModel, key: Key) -> Array:
    """Rows that the report lacks have already been left out, unless that is all of them."""
    ids, counts = _joinable_ids(new), (new.layout.rows["test"], stored.inputs.layout.rows["test"])
    if ids is not None and stored.ids is not None:
        if ((rows := loosely_by_id(ids, stored.ids)) < 0).any():
            absent = [shown_id(text) for text in ids.filter(rows < 0)[:100].to_pylist()]
            raise ConfigError(key, f"that report lacks the ids {examples(absent, 5)}. {_SAME_ROWS}")
        return rows
    if not new.layout.has_truth:
        raise ConfigError(
            key, "nothing shows that its rows are these. Set `data.id`, both here and in that report's config."
        )
    if counts[0] != counts[1]:
        problem = f"that report has {counts[1]:,} test rows, and this config has {counts[0]:,}."
        raise ConfigError(key, f"{problem} Set `data.id` in both, so that they can be joined.")
    return np.arange(len(new.chunk.samples["test"]) if new.chunk else 0)


def _relabelled_rows(old: Truth, new: Truth, order: Array) -> Array:
    if isinstance(new, Labels | LabelSets):
        return np.asarray(new.mismatches(given(_relabelled(old.values, order, are_labels=True))) > 0)
    return (
        ~np.isclose(old.values, new.values, rtol=1e-7, atol=0) if type(new) is Truth else old.hashes() != new.hashes()
    )


def _class_order(new: Inputs, old: Inputs, key: Key) -> Array:
    """For each class here, its index there."""
    ours, theirs = new.layout.classes, old.layout.classes
    order = list(map(Classes(theirs).find, ours))
    if None in order or len(ours) != len(theirs):
        raise ConfigError(key, f"that report has the classes {examples(theirs)}. List the same in `classes`.")
    if new.layout.has_positive and order != [0, 1]:
        raise ConfigError(key, f"that report's positive class is {quoted(theirs[1])}. Set `positive` to the same.")
    return np.array(order, np.int16)


def _check_same_score(new: Inputs, old: Inputs, key: Key) -> None:
    """Rows that hold their own scores have no truth by which two reports could be seen to differ."""
    for name, score in new.job.config.scores.items():
        if (own := old.job.config.scores.get(name)) and own.best != score.best:
            raise ConfigError(key, f"in that report, {own.best} is better for {quoted(name)}. Set `best` to match.")
    if not new.layout.has_truth and bool(new.job.config.scores) != bool(old.job.config.scores):
        raise ConfigError(key, "one of the two configs has `score` and the other `scores`. Use the same in both.")
    ours, theirs = (inputs.job.config.score or ScoreConfig() for inputs in (new, old))
    if ours.best != theirs.best or (ours.name and theirs.name and folded(ours.name) != folded(theirs.name)):
        raise ConfigError(
            key,
            f"that report's score is {quoted(theirs.name or 'unnamed')}, and {theirs.best} is better. "
            "If this one measures the same, set `score` to match.",
        )


def _relabelled(values: Array | None, order: Array, *, are_labels: bool) -> Array | None:
    if values is None or not len(order) or (values.ndim == 1 and not are_labels):
        return values
    return values[:, order] if values.ndim == 2 else np.argsort(order).astype(np.int16)[values]


def _translated(output: Output, order: Array) -> Output:
    score = _relabelled(output.score, order, are_labels=False)
    probability = (
        score if output.probability is output.score else _relabelled(output.probability, order, are_labels=False)
    )
    return replace(
        output, prediction=_relabelled(output.prediction, order, are_labels=True), score=score, probability=probability
    )


def _with_model(task: Task, inputs: Inputs, name: str, stored: StoredModel) -> Inputs:
    key, chunk, old, info = ("models", name, "report"), inputs.chunk, stored.inputs, stored.info
    assert chunk is not None and old.chunk is not None and inputs.test is not None
    _check_same_score(inputs, old, key)
    test, order, by_id = chunk.samples["test"], _class_order(inputs, old, key), bool(inputs.ids and old.ids)
    lent = old.chunk.samples["test"].take(rows := _row_order(inputs, stored, key))
    if old.test and not inputs.job.cases.key:
        refuse_other_questions(inputs.job, inputs.test.table, old.test.table.take(rows))
    differs = _relabelled_rows(lent.truth, test.truth, order)
    # Corrections are few. Ids that mean other rows differ about as often as rows picked at random do.
    by_chance = 1 - ((np.unique(test.truth.hashes(), return_counts=True)[1] / len(test)) ** 2).sum()
    if (relabelled := int(differs.sum())) > (max(_MOST_ALWAYS_TAKEN, by_chance * len(test) / 2) if by_id else 0):
        first = f"{inputs.row_name_kind} {chunk.row_name(int(differs.argmax()))}"
        raise ConfigError(key, f"that report's truth differs on {relabelled:,} rows, such as {first}. {_SAME_ROWS}")
    outputs, reader = {}, CellReader(inputs.test.table, drop=False)
    for index, run in enumerate(old.layout.runs[info.name]):
        output, cut = lent.outputs[run], info.run_thresholds[index] if info.run_thresholds else info.threshold
        if output.prediction is None and isinstance(cut, float):
            output = output.cut_at(cut)  # as its rule was settled then
        output = replace(
            task.scored(inputs.job, _translated(output, order), test.truth, reader), flags=old.layout.outputs[run].flags
        )
        outputs[f"{name}\0{index}" if index else name] = output
    layout, empty = inputs.layout, {run: output.take(np.zeros(0, np.intp)) for run, output in outputs.items()}
    layout = replace(
        layout, runs=layout.runs | {name: list(outputs)}, shapes=layout.shapes | {"test": layout.outputs | empty}
    )
    notes = [] if by_id else [Note(code="paired_by_position", params={"models": [name]})]
    if (gone := len(old.chunk.samples["test"]) - len(test)) or relabelled:
        notes.append(Note(code="rows_changed", model=name, params={"gone": gone, "relabelled": relabelled}))
    chunk = replace(chunk, samples=chunk.samples | {"test": replace(test, outputs=test.outputs | outputs)})
    return replace(inputs, layout=layout, notes=[*inputs.notes, *notes], chunk=chunk)


def add_stored_models(task: Task, inputs: Inputs, stored: dict[str, StoredModel]) -> Inputs:
    for name, model in stored.items():
        inputs = _with_model(task, inputs, name, model)
    return inputs
