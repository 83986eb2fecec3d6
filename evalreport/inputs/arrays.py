"""Bare arrays to the config and the table that `evaluate` takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalreport.config.schema import SCORE_KEYS
from evalreport.errors import EvalReportError, examples, quoted, suggestion
from evalreport.inputs.labels import usual_pair

_KINDS = ("prediction", *(kind for kind in SCORE_KEYS if kind != "confidence"))
_ROLES = ("id", "group", "weight", "fold", "split", "time", "series")
_TRUTH = "truth"


def _array(values: Any, name: str) -> Any:
    try:
        found = np.asarray(values)
    except ValueError:  # lists of labels
        return np.fromiter(values, object)
    if not found.ndim:
        raise EvalReportError(f"{name} must be an array with a value for each row, not {type(values).__name__}.")
    return found


def _labels(truth: Any) -> list[Any]:
    """Sorted, as scikit-learn's `classes_` are."""
    known = [label for label in dict.fromkeys(truth.ravel().tolist()) if str(label) not in ("None", "nan", "<NA>", "")]
    return sorted(known, key=lambda label: (isinstance(label, str), label))


def _has_fractions(values: Any) -> bool:
    return bool(values.dtype.kind == "f" and (np.nan_to_num(values) % 1).any())


def _only_task(truth: Any, outputs: list[Any], kind: str, classes: Sequence[Any] | None, positive: bool) -> str:
    """Raises unless the arguments allow just one."""
    widths = {values.shape[1] if values.ndim > 1 else 1 for values in outputs}
    if truth is None:
        return "scores"
    if truth.dtype == object and any(isinstance(labels, list | tuple | set | np.ndarray) for labels in truth[:100]):
        return "multilabel"
    if truth.ndim > 1 and truth.shape[1] > 1:
        if (truth.sum(axis=1) != 1).any():
            return "multilabel"
        choices = ["multiclass", "multilabel"]
    elif positive or kind != "prediction":
        return "binary" if positive or max(widths) <= 2 else "multiclass"
    elif classes is None and any(map(_has_fractions, (truth, *outputs))) and len(_labels(truth)) > 2:
        return "regression"
    else:
        labels = list(dict.fromkeys(classes or [label for values in (truth, *outputs) for label in _labels(values)]))
        are_numbers = classes is None and not any(isinstance(label, str | bool) for label in labels)
        if len(labels) <= 2 and (usual_pair(map(str, labels)) or not are_numbers):
            return "binary"
        if not are_numbers:
            return "multiclass"
        choices = ["multiclass" if len(labels) > 2 else "binary", "regression"]
        if any(map(_has_fractions, outputs)):
            raise EvalReportError(
                'the predictions are no labels of the truth. Pass kind="probability", or task="regression".'
            )
    raise EvalReportError(
        f"these arrays could be {' or '.join(choices)}. Pass task={choices[0]!r} or task={choices[1]!r}."
    )


def _add(table: dict[str, Any], name: str, values: Any) -> str:
    """Under a name that no other column has, even in another case."""
    while name.casefold() in map(str.casefold, table):
        name += "_"
    table[name] = values
    return name


def _slices(table: dict[str, Any], given: Any) -> list[str]:
    if hasattr(given, "columns") or isinstance(given, Mapping):
        named = {name: given[name] for name in (given if isinstance(given, Mapping) else given.columns)}
        return [_add(table, str(name), values) for name, values in named.items()]
    several = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) > 0
    return [
        _add(table, str(getattr(values, "name", None) or "slice"), values) for values in (given if several else [given])
    ]


def as_config_and_table(
    truth: Any,
    models: Mapping[str, Any],
    kind: str,
    task: str | None,
    classes: Sequence[Any] | None,
    rest: dict[str, Any],
) -> tuple[dict[str, Any], dict[str, Any]]:
    if kind not in _KINDS:
        raise EvalReportError(f"{quoted(kind)} is no kind of output. {suggestion(str(kind), _KINDS)}")
    if not (isinstance(models, Mapping) and models):
        raise EvalReportError('`models` takes a dict of arrays by name, as in {"a": p_a, "b": p_b}.')
    table, config = dict[str, Any](), dict(rest)
    data, classes = dict(config.pop("data", None) or {}), None if classes is None else list(classes)
    if (slices := config.pop("slices", None)) is not None:
        config["slices"] = _slices(table, slices)
    given = {_TRUTH: truth} | {role: config.pop(role, None) for role in _ROLES}
    data |= {role: _add(table, role, values) for role, values in given.items() if values is not None}
    data |= {"missing": config.pop("missing")} if "missing" in config else {}
    shared = {"threshold": config.pop("threshold")} if "threshold" in config else {}
    entries = {name: {kind: _add(table, str(name), values), **shared} for name, values in models.items()}
    truth = None if truth is None else _array(truth, "the truth")
    outputs = [_array(values, f"the model {quoted(name)}") for name, values in models.items()]
    task = task or _only_task(truth, outputs, kind, classes, "positive" in config)
    widths = {values.shape[1] for values in outputs if values.ndim > 1 and values.shape[1] > 1}
    if (
        classes is None
        and widths
        and truth is not None
        and truth.ndim == 1
        and not isinstance(truth[0], list | tuple | set | np.ndarray)
    ):
        classes = _labels(truth)
        if widths != {len(classes)}:
            raise EvalReportError(
                f"a matrix has {max(widths):,} columns, but the truth has the {len(classes):,} labels "
                f"{examples(classes)}. "
                "Pass `classes`, with one for each column."
            )
    return config | {"task": task, "classes": classes, "data": data, "models": entries}, table
