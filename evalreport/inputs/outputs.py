"""One model's columns to its predictions, scores and probabilities."""

import numpy as np

from evalreport.config.schema import Columns, ModelConfig
from evalreport.errors import ConfigError, Key, examples, quoted, suggestion
from evalreport.inputs.class_columns import columns_for, is_by_class, offered
from evalreport.inputs.labels import Classes, LabelColumn, flags
from evalreport.inputs.missing import Reader
from evalreport.predictions import Array, Output, cut_for, top_class
from evalreport.tables.table import Table

_PROBABILITY = "A probability lies in [0, 1]. Divide percentages by 100; other numbers go under `logit` or `score`."


def read_output(
    task: str, name: str, model: ModelConfig, table: Table, classes: Classes, labels: LabelColumn | None, reader: Reader
) -> Output:
    """`labels` is the model's column of predicted labels, where it has one."""
    key, every = ("models", name), list(range(len(classes.names)))
    prediction = None
    if labels:
        prediction = labels.codes(classes)
    elif isinstance(model.prediction, str) and task == "regression":
        prediction = reader.numbers(table, model.prediction)
    elif model.prediction:
        columns = columns_for(model.prediction, table, classes, every, (*key, "prediction"))
        prediction = np.array([flags(reader.labels(table, column)) == 1 for column in columns]).T
    values, kind = None, model.score_key
    if kind:
        given = model.columns[kind]
        # A network with two outputs gives a logit for each class, and only their difference means anything.
        is_pair = kind == "logit" and is_by_class(given) and 0 in map(classes.find, offered(given, table))
        wanted = [1] if task == "binary" and not is_pair else every
        values = _read_scores(given, kind, table, classes, wanted, reader, (*key, kind))
        if task == "binary":
            values = values[:, 1] - values[:, 0] if is_pair else values[:, 0]
        if kind == "confidence" and len(of_negatives := values[prediction == 0]) > 1 and (of_negatives < 0.5).all():
            problem = "every row predicted negative has a value below 0.5, so this is no confidence in its label."
            raise ConfigError((*key, kind), f"{problem} If it is of the positive class, name it under `probability`.")
        if task == "multiclass" and kind == "probability":
            _check_sums(values, table, classes)
    return derive(task, name, model, classes, prediction, values, kind)


def _read_scores(
    columns: Columns, kind: str, table: Table, classes: Classes, wanted: list[int], reader: Reader, key: Key
) -> Array:
    names = columns_for(columns, table, classes, wanted, key) if is_by_class(columns) else [str(columns)]
    bounds = (0, 1) if kind in ("probability", "confidence") else None
    if len(names) == 1:
        return reader.numbers(table, names[0], bounds, _PROBABILITY)[:, None]
    if table.separator:  # each read of a text file passes over all of it
        table.preload_numbers(names)
    values = np.empty((len(table), len(names)), order="F")  # by column, as the ranking metrics read it
    for index, column in enumerate(names):
        values[:, index] = reader.numbers(table, column, bounds, _PROBABILITY)
    return values


def _check_sums(probability: Array, table: Table, classes: Classes) -> None:
    sums = probability.sum(axis=1)
    suspects = np.flatnonzero(np.abs(sums - 1) > 0.011)
    for decimals in (4, 3, 2, 1):
        # Rounding each of k values moves their sum by at most k half-steps.
        rows = probability[suspects]
        rounded = (np.abs(rows - rows.round(decimals)) < 1e-7).all(axis=1)
        slack = min(len(classes.names) * 0.5 * 10.0**-decimals, 0.1) + 1e-6
        suspects = suspects[~(rounded & (np.abs(sums[suspects] - 1) <= slack))]
    if len(suspects):
        raise table.error(
            int(suspects[0]),
            None,
            f"the probabilities of {examples(classes.names)} sum to {sums[suspects[0]]:.6g}, not 1 "
            f"({len(suspects):,} rows). If a class is missing, list it in `classes`; "
            "if these are one-against-rest scores, name them under `score`.",
        )


def derive(
    task: str,
    name: str,
    model: ModelConfig,
    classes: Classes,
    prediction: Array | None,
    values: Array | None,
    kind: str | None,
) -> Output:
    """Completes what a model gives: probabilities from logits or confidences, and labels from scores."""
    if values is None:
        return Output(prediction, n_features=model.n_features)
    score, probability = values, None
    if kind == "confidence":
        # Rounded, so that 1 − 0.7 ties with 0.3 as it would in a file of probabilities.
        complement = np.where(values.round(12) == values, (1 - values).round(12), 1 - values)
        score = probability = np.where(prediction == 1, values, complement)
    elif kind == "probability":
        probability = values
    elif kind == "logit":
        probability = _softmax(values) if task == "multiclass" else 1 / (1 + np.exp(-values))
        score = probability if task == "multiclass" else values
    threshold = None
    if prediction is None and task == "multiclass":
        prediction = top_class(values)
    elif prediction is None and (model.threshold is not None or probability is not None):
        threshold = _thresholds(name, model, classes, has_default=probability is not None)
        typed = list(threshold.values()) if isinstance(threshold, dict) else [threshold]
        prediction = values > np.array([cut_for(value, logit=kind == "logit") for value in typed])
        prediction = prediction.view(np.int8) if task == "binary" else prediction
    return Output(prediction, score, probability, kind, threshold, model.n_features)


def _softmax(logits: Array) -> Array:
    shares = logits - logits.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(shares)


def _thresholds(name: str, model: ModelConfig, classes: Classes, *, has_default: bool) -> float | dict[str, float]:
    if not isinstance(model.threshold, dict):
        return 0.5 if model.threshold is None else model.threshold
    key, given = ("models", name, "threshold"), {}
    for label, value in model.threshold.items():
        if (index := classes.find(label)) is None:
            raise ConfigError((*key, label), f"{quoted(label)} is not a label. {suggestion(label, classes.names)}")
        given[classes.names[index]] = value
    if not has_default and (lacking := [label for label in classes.names if label not in given]):
        raise ConfigError(key, f"a score has no default threshold. Add one for {examples(lacking)}.")
    return {label: given.get(label, 0.5) for label in classes.names}
