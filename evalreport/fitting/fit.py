"""Adds the estimators' outputs to the rows, with the split or folds that they were made on."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from evalreport.config.schema import as_list
from evalreport.errors import ConfigError, quoted
from evalreport.fitting.division import Division, divide
from evalreport.fitting.estimators import fit_model, read_features
from evalreport.fitting.export import export
from evalreport.inputs.batch import Batch, Fitted, read_folds
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.job import Job
from evalreport.inputs.joining import read_ids
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.slicing import FoundSlices, one_spelling
from evalreport.inputs.spare_columns import is_id
from evalreport.inputs.splits import SPLITS, TEST, TRAIN
from evalreport.inputs.task_reader import TaskReader
from evalreport.results import Fitting
from evalreport.tables.table import Arrow, Table
from evalreport.text import folded
from evalreport.truth import Labels, Truth

_FEWEST_FOR_LEAKS = 10  # rows
Scheme = Literal["holdout", "folds", "split_column", "fold_column"]


def _feature_columns(job: Job, table: Table) -> list[str]:
    key = ("data", "features")
    if listed := job.config.data.features:
        for column in listed:
            if folded(column) in map(folded, job.truth_columns):
                raise ConfigError(key, f"{quoted(column)} is the truth, so it cannot be a feature.")
        return list(dict.fromkeys(listed))
    if any(PLACEHOLDER in run.patterns for run in job.runs):
        raise ConfigError(key, 'list the features, since "{class}" could match any column.')
    claimed = job.claimed(table)
    if columns := [
        name for name in dict.fromkeys(table.names) if folded(name) not in claimed and not is_id(table, name)
    ]:
        return columns
    raise ConfigError(key, f"{table.name} has no column left to fit on.")


def _refuse_leaks(table: Table, features: pd.DataFrame, truth: Truth) -> None:
    """Features that nobody chose may be the classes in other words, or number the rows class by class."""
    classes = len(np.unique(truth.values))
    for name, column in features.items() if len(table) > _FEWEST_FOR_LEAKS else ():
        codes, values = column.factorize()
        is_numbering = len(values) == len(table) and column.dtype.kind in "if" and not (column % 1).any()
        if is_numbering and np.count_nonzero(np.diff(truth.values[np.argsort(column.to_numpy())])) < classes:
            problem = "numbers the rows class by class"
        elif len(values) == classes == len(np.unique(codes + 1j * truth.values)):
            problem = "is the truth in other words"
        else:
            continue
        raise table.error(
            0, str(name), f"this {problem}, so it gives the truth away. List the others as `data.features`."
        )


def _divided(job: Job, batch: Batch, *, stratified: bool) -> tuple[Scheme, Division, Batch]:
    config, every = job.config, np.arange(len(batch.sample))
    if batch.side is not None:
        return "split_column", [(every[batch.side == TRAIN], every[batch.side == TEST])], batch
    if config.data.fold:
        found, codes = read_folds(batch.table, config.data.fold)
        division = [(every[codes != code], every[codes == code]) for code in range(len(found.slices))]
        return "fold_column", division, replace(batch, folds=(found, codes))
    division = divide(batch.sample, config.folds, config.holdout, config.seed, stratified=stratified)
    fold = np.full(len(every), -1, np.int16)
    for index, (_, test) in enumerate(division):
        fold[test] = index
    if not config.folds:
        return "holdout", division, replace(batch, side=np.where(fold == 0, TEST, TRAIN))
    column = "fitted_fold" if batch.table.positions("fold") else "fold"
    found = FoundSlices({(index,): {column: str(index + 1)} for index in range(config.folds)}, ("folds",))
    return "folds", division, replace(batch, folds=(found, fold))


def _roles(job: Job, batch: Batch) -> dict[str, Arrow]:
    config = job.config
    roles: dict[str, Arrow] = {
        part.column: batch.table.texts(part.column)
        for parts in config.slicings
        for part in parts
        if config.report.row_ids
    }
    if config.data.id and config.report.row_ids:
        roles = {"id": read_ids(batch.table, as_list(config.data.id))} | roles
    if batch.side is not None:
        roles["split"] = pa.array(np.array(SPLITS)[batch.side])
    if batch.folds:
        roles["fold"] = pa.array([next(iter(entry.values())) for entry in batch.folds[0].slices.values()]).take(
            batch.folds[1]
        )
    given = {"weight": batch.sample.weight, "group": batch.sample.group}
    return roles | {name: values for name, values in given.items() if values is not None}


def fit(job: Job, task: TaskReader, classes: ClassSet, batch: Batch) -> Fitted:
    config, names = job.config, classes.classes.names
    features = read_features(batch.table, _feature_columns(job, batch.table))
    if batch.groups:
        batch = replace(batch, sample=replace(batch.sample, group=one_spelling(batch.groups).codes))
    stratified = isinstance(batch.sample.truth, Labels)
    if stratified and not config.data.features:
        _refuse_leaks(batch.table, features, batch.sample.truth)
    scheme, division, batch = _divided(job, batch, stratified=stratified)
    if not all(len(train) for train, _ in division):
        raise ConfigError(("data", "split" if config.data.split else "fold"), "no rows are left to fit on.")
    outputs, notes = dict(batch.sample.outputs), []
    for run in (run for run in job.runs if run.gives.estimator):
        # Runs that differ in nothing else still get a seed each.
        outputs[run.key], stalled = fit_model(
            run, task, classes, batch.sample, features, division, (config.seed + run.index) % 2**32
        )
        notes += [note for note in stalled if note not in notes]
    batch = replace(batch, sample=replace(batch.sample, outputs={run.key: outputs[run.key] for run in job.runs}))
    numeric = list(features.select_dtypes("number"))
    described = Fitting(
        scheme=scheme,
        folds=len(division) if batch.folds else None,
        stratified=stratified and scheme in ("holdout", "folds"),
        numeric=numeric,
        categorical=[column for column in features if column not in numeric],
    )
    return Fitted(
        batch, described, notes, export(batch.sample, names, _roles(job, batch), keep_order=config.report.row_ids)
    )
