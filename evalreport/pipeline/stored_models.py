"""Takes a model from a report folder that was stored with its inputs, and lines it up with the test rows."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from evalreport.archive import checksums
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.archive.origins import with_inputs_at
from evalreport.config.loading import Origin, load_config
from evalreport.config.paths import system_name
from evalreport.config.schema import Config, ScoreConfig
from evalreport.errors import ConfigError, EvalReportError, Key, examples, quoted, suggestion
from evalreport.inputs.joining import shown_id
from evalreport.inputs.labels import Classes
from evalreport.inputs.loading import Inputs
from evalreport.predictions import Output
from evalreport.results import ModelInfo, Note
from evalreport.tables.cells import to_numpy
from evalreport.tasks.task import Task
from evalreport.text import folded
from evalreport.truth import Array

_SAME_ROWS = "A paired test needs the same rows: run that model on these, and name its file under `path`."


Read = Callable[[Config, Origin], Inputs]


def _read_folder(folder: Path, name: str, task: Task, key: Key, read: Read) -> tuple[Inputs, ModelInfo]:
    findings, manifest = read_findings(folder), read_manifest(folder)
    if faults := [f"{kind}: {file}" for kind, file in checksums.faults(folder) if kind != "extra"]:
        raise ConfigError(key, f"that folder is damaged ({faults[0]}). `evalreport verify` shows what changed.")
    if not manifest.verified_source or not all((file.path or "").startswith("inputs/") for file in manifest.inputs):
        raise ConfigError(key, "that folder was stored without its inputs. Run its config again with --with-inputs.")
    if findings.task != task.name:
        raise ConfigError(key, f"that report is of a {findings.task} task, and this is a {task.name} task.")
    models = {model.name: model for model in findings.models}
    if name not in models:
        raise ConfigError(
            key, f"that report has no model {quoted(name)}. Name one as `model`. {suggestion(name, models)}"
        )
    config, origin = load_config(folder / "config.yaml")
    config = with_inputs_at(config, {file.name: folder / system_name(str(file.path)) for file in manifest.inputs})
    with origin.locating_errors():
        inputs = read(config.model_copy(update={"segments": None}), origin)
    for file, content in inputs.fitted.saved.items() if inputs.fitted and models[name].estimator else ():
        if not (folder / file).is_file() or (folder / file).read_bytes() != content:
            raise ConfigError(
                key, f"fitting {quoted(name)} again gives other predictions. Name that folder's {file} under `path`."
            )
    return inputs, models[name]


def _row_order(new: Inputs, old: Inputs, key: Key) -> Array:
    counts = new.layout.rows["test"], old.layout.rows["test"]
    if counts[0] != counts[1]:
        raise ConfigError(
            key, f"that report has {counts[1]:,} test rows, and this config has {counts[0]:,}. {_SAME_ROWS}"
        )
    if new.ids is None or old.ids is None:
        return np.arange(counts[0])
    if (rows := pc.index_in(new.ids, old.ids)).null_count:
        absent = [shown_id(new.ids[row].as_py()) for row in np.flatnonzero(to_numpy(rows.is_null()))[:100]]
        raise ConfigError(key, f"that report lacks the ids {examples(absent, 5)}. {_SAME_ROWS}")
    return to_numpy(rows)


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


def add_stored_models(task: Task, inputs: Inputs, read: Read) -> Inputs:
    chunk = inputs.chunk
    assert chunk is not None
    for name, model in inputs.job.config.models.items():
        if not model.report:
            continue
        key, test = ("models", name, "report"), chunk.samples["test"]
        try:
            old, info = _read_folder(inputs.job.origin.resolve(model.report), model.model or name, task, key, read)
        except ConfigError:
            raise
        except EvalReportError as error:
            raise ConfigError(key, str(error)) from None
        _check_same_score(inputs, old, key)
        assert old.chunk is not None
        order, stored = _class_order(inputs, old, key), old.chunk.samples["test"].take(_row_order(inputs, old, key))
        truth = _relabelled(stored.truth.values, order, are_labels=True)
        assert truth is not None
        if (
            differs := ~np.isclose(truth, test.truth.values, rtol=1e-7, atol=0).reshape(len(test), -1).all(axis=1)
        ).any():
            first = chunk.row_name(int(differs.argmax()))
            raise ConfigError(
                key,
                f"that report's truth differs on {differs.sum():,} rows, such as {inputs.row_name_kind} {first}. "
                f"{_SAME_ROWS}",
            )
        outputs = {}
        for index, run in enumerate(old.layout.runs[info.name]):
            output, cut = stored.outputs[run], info.run_thresholds[index] if info.run_thresholds else info.threshold
            if output.prediction is None and isinstance(cut, float):
                output = output.cut_at(cut)  # as its rule was settled then
            outputs[f"{name}\0{index}" if index else name] = _translated(output, order)
        layout, empty = inputs.layout, {run: output.take(np.zeros(0, np.intp)) for run, output in outputs.items()}
        layout = replace(
            layout,
            runs=layout.runs | {name: list(outputs)},
            shapes=layout.shapes | {"test": layout.outputs | empty},
            zero_or_one=layout.zero_or_one and old.layout.zero_or_one,
        )
        by_position = [Note(code="paired_by_position", params={"models": [name]})] * (
            inputs.ids is None or old.ids is None
        )
        inputs = replace(inputs, layout=layout, notes=[*inputs.notes, *by_position])
        chunk = replace(chunk, samples=chunk.samples | {"test": replace(test, outputs=test.outputs | outputs)})
    return replace(inputs, chunk=chunk)
