"""Aligned tables to one sample: the truth, weights, groups and every model's outputs."""

import math
from dataclasses import dataclass

import numpy as np

from evalreport.config.schema import Config
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs import labels
from evalreport.inputs.class_columns import PLACEHOLDER, offered, unseen_classes
from evalreport.inputs.labels import Classes, LabelColumn
from evalreport.inputs.missing import Reader
from evalreport.inputs.outputs import read_output
from evalreport.inputs.slicing import one_spelling
from evalreport.inputs.sources import data_columns, model_columns, patterns, truth_columns
from evalreport.predictions import Array, Sample
from evalreport.tables.table import Table
from evalreport.text import folded


@dataclass(frozen=True)
class Truth:
    values: Array
    classes: Classes
    display_order: list[int]


def claimed_columns(config: Config, table: Table, besides: str | None = None) -> set[str]:
    """The folded headers that have a role. With `besides`, those of that pattern and of looser ones are left free."""
    claimed = {*data_columns(config).values()}
    for name, model in config.models.items():
        claimed.update(model_columns(name, model).values())
        for pattern in patterns(model):
            if len(pattern) > len(besides or PLACEHOLDER):
                claimed.update(offered(pattern, table).values())
    return set(map(folded, claimed))


def read_sample(config: Config, main: Table, by_model: dict[str, Table], reader: Reader) -> tuple[Sample, Truth]:
    given = {name: model for name, model in config.models.items() if not model.estimator}
    if main.separator:
        main.preload_numbers(
            column
            for name, model in given.items()
            for key, column in model_columns(name, model).items()
            if by_model[name] is main and (key[2] != "prediction" or config.task == "regression")
        )
    predicted = {
        name: reader.labels(by_model[name], model.prediction).within_limit()
        for name, model in given.items()
        if isinstance(model.prediction, str) and config.task in ("binary", "multiclass")
    }
    truth = _read_truth(config, main, by_model, list(predicted.values()), reader)
    outputs = {
        name: read_output(config.task, name, model, by_model[name], truth.classes, predicted.get(name), reader)
        for name, model in given.items()
    }
    weight = group = None
    if config.data.weight:
        weight = reader.numbers(main, config.data.weight, (0, math.inf), "A weight cannot be negative.")
    if config.data.group:
        group = one_spelling(reader.labels(main, config.data.group).cells).codes
    return Sample(config.task, truth.classes.names, truth.values, outputs, weight, group, config.ordered), truth


def _read_truth(
    config: Config, main: Table, by_model: dict[str, Table], predicted: list[LabelColumn], reader: Reader
) -> Truth:
    columns = config.classes if config.task == "multilabel" and config.classes else truth_columns(config)
    if config.task == "regression":
        return Truth(reader.numbers(main, columns[0]), Classes(), [])
    if config.task == "multilabel":
        classes = Classes(columns)
        if len(classes.names) < len(columns):
            raise EvalReportError(f"{main.name}: two columns of the truth, {quoted(columns)}, name the same label.")
        values = np.array([labels.flags(reader.labels(main, column)) == 1 for column in columns]).T
        return Truth(values, classes, list(range(len(columns))))
    column = reader.labels(main, columns[0]).within_limit()
    if config.task == "binary":
        classes, order = labels.binary_classes(config, column, predicted)
    else:
        classes = labels.multiclass_classes(config, column, predicted, [])
        if not config.classes and (unseen := _unseen_classes(config, by_model, classes)):
            classes = labels.multiclass_classes(config, column, predicted, unseen)
        order = list(range(len(classes.names)))
    return Truth(column.codes(classes), classes, order)


def _unseen_classes(config: Config, by_model: dict[str, Table], known: Classes) -> list[str]:
    unseen = []
    for name, model in config.models.items():
        if kind := model.score_key:
            columns, table = model.columns[kind], by_model[name]
            claimed = claimed_columns(config, table, columns if isinstance(columns, str) else None)
            unseen += unseen_classes(columns, kind, table, known, claimed)
    return unseen
