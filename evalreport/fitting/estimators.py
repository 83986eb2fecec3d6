"""Fits scikit-learn estimators on training rows alone, and yields ordinary predictions."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import all_estimators

from evalreport.config.rules import check_probabilities
from evalreport.errors import ConfigError, EvalReportError, Key, quoted, suggestion
from evalreport.fitting.division import Division
from evalreport.inputs.job import Run
from evalreport.inputs.labels import Classes, ClassSet
from evalreport.inputs.slicing import one_spelling
from evalreport.inputs.task_reader import TaskReader
from evalreport.predictions import Output, Sample
from evalreport.results import Note
from evalreport.tables.spelling import identity
from evalreport.tables.table import Table
from evalreport.text import is_number
from evalreport.truth import Array, Labels, LabelSets

MOST_CATEGORIES = 100  # rarer values of a text feature share one column
_MOST_NUMBERED_CATEGORIES = 10


def read_features(table: Table, columns: list[str]) -> pd.DataFrame:
    """A column with many different numbers must be all numbers; any other with text is a category."""
    features = {}
    for column in columns:
        try:
            features[column] = table.numbers(column)
        except EvalReportError as error:
            cells = one_spelling(table.coded(column))
            numeric = sum(bool(re.fullmatch(r"[-+−]?[\d.,' ]*\d(e[-+]?\d+)?[%％]?", value)) for value in cells.values)
            if numeric > max(_MOST_NUMBERED_CATEGORIES, len(cells.values) / 2):
                raise EvalReportError(
                    f"{error} To fit without this column, list the others as `data.features`."
                ) from None
            features[column] = pd.Series(cells.mapped(cells.values, "", object), dtype=object)
    return pd.DataFrame(features)


def fitting_order(names: list[str]) -> list[int]:
    """The classes as scikit-learn would sort the user's own labels, which is what `priors` and ties go by."""
    keys = list(map(identity, names))
    are_numbers = all(map(is_number, keys))
    return sorted(range(len(names)), key=lambda index: float(keys[index]) if are_numbers else names[index])


def _with_class_codes(params: dict[str, Any], classes: Classes, key: Key) -> dict[str, Any]:
    """Estimators are fitted on each class's index, so parameters that name classes must use those."""

    def code(label: object) -> int:
        if (index := classes.find(str(label))) is None:
            raise ConfigError(key, f"{quoted(label)} is not a class. {suggestion(str(label), classes.names)}")
        return index

    params = dict(params)
    if isinstance(weights := params.get("class_weight"), dict):
        params["class_weight"] = {code(label): weight for label, weight in weights.items()}
    if classes.names and params.get("constant") is not None:
        params["constant"] = code(params["constant"])
    return params


def make_pipeline(run: Run, kind: str | None, seed: int, features: pd.DataFrame, fitted_on: Classes) -> Any:
    model, key = run.gives, run.place
    known = dict(all_estimators(type_filter=kind))
    if model.estimator not in known:
        problem = f"{quoted(model.estimator)} is not the name of a scikit-learn {kind}."
        raise ConfigError((*key, "estimator"), f"{problem} {suggestion(str(model.estimator), known)}")
    try:
        estimator = known[model.estimator]()
    except TypeError:
        problem = f"{model.estimator} wraps other estimators, which a config cannot name. Fit it yourself."
        raise ConfigError((*key, "estimator"), problem) from None
    valid = estimator.get_params(deep=False)
    for parameter in (model.params or {}).keys() - valid.keys():
        problem = f"{model.estimator} has no parameter {quoted(parameter)}. {suggestion(parameter, valid)}"
        raise ConfigError((*key, "params", parameter), problem)
    params = _with_class_codes(model.params or {}, fitted_on, (*key, "params"))
    if params.get("decision_function_shape") == "ovo":
        raise ConfigError(
            (*key, "params"), "`ovo` scores pairs of classes, not classes. Use `ovr`; the fit is the same."
        )
    estimator.set_params(**({"random_state": seed} if "random_state" in valid else {}) | params)
    numeric = list(features.select_dtypes("number"))
    scale = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median", keep_empty_features=True), preprocessing.StandardScaler()
    )
    encode = preprocessing.OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
    )
    others = [column for column in features if column not in numeric]
    prepare = compose.ColumnTransformer([("numbers", scale, numeric), ("categories", encode, others)])
    return pipeline.Pipeline([("prepare", prepare), ("estimator", estimator)])


@dataclass
class _Answers:
    """What the fits predict, gathered over all rows."""

    prediction: Array
    values: Array
    order: Array  # the class of each code that the estimator sees
    kind: str | None = None
    n_features: int = 0

    def record(self, fitted: Any, features: pd.DataFrame, rows: Array, label: int | None) -> None:
        part = features.iloc[rows]
        predicted = fitted.predict(part)
        self.prediction[rows if label is None else (rows, label)] = (
            self.order[predicted.astype(int)] if len(self.order) else predicted
        )
        self.n_features = max(self.n_features, int(fitted["prepare"].transform(part[:1]).shape[1]))
        if hasattr(fitted, "predict_proba"):
            self.kind, scores, absent = "probability", fitted.predict_proba(part), 0.0
        elif hasattr(fitted, "decision_function"):
            self.kind, scores, absent = "score", fitted.decision_function(part), -float(np.finfo(np.float32).max)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            return
        by_class = np.full((len(rows), self.values.shape[1] if label is None else 2), absent)
        by_class[:, self.order[fitted.classes_.astype(int)]] = scores
        self.values[rows if label is None else (rows, label)] = by_class if label is None else by_class[:, 1]


def fit_model(
    run: Run, task: TaskReader, classes: ClassSet, sample: Sample, features: pd.DataFrame, division: Division, seed: int
) -> tuple[Output, list[Note]]:
    """Multilabel gets one fit for each label."""
    model, count, by_label = run.gives, len(classes.classes.names), isinstance(sample.truth, LabelSets)
    names = ["0", "1"] if by_label else classes.classes.names
    order = np.array(fitting_order(names), int)
    template = make_pipeline(run, task.estimator_kind, seed, features, Classes(names[index] for index in order))
    answers = _Answers(np.zeros_like(sample.truth.values), np.zeros((len(sample), count)), order)
    coded = np.argsort(order)[sample.truth.values] if isinstance(sample.truth, Labels) else sample.truth.values
    labels = range(count) if by_label else [None]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            for train, test in division:
                for label in labels:
                    truth = coded[train] if label is None else coded[train, label]
                    fitted = clone(template).fit(features.iloc[train], truth)
                    # With one fit, its training rows are predicted too, to show overfitting.
                    answers.record(fitted, features, test if division[1:] else np.arange(len(sample)), label)
            if not (np.isfinite(answers.values).all() and np.isfinite(answers.prediction).all()):
                raise ValueError("It predicts values that are not finite.")
        except (ValueError, TypeError, ArithmeticError) as error:
            problem = f"{model.estimator} could not be fitted. {' '.join(str(error).split())}"
            raise ConfigError(run.place, problem) from None
    stalled = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    if answers.kind == "probability" and not task.has_positive and isinstance(model.threshold, dict):
        check_probabilities((*run.place, "threshold"), list(map(float, model.threshold.values())))
    elif answers.kind == "probability" and isinstance(model.threshold, float):
        check_probabilities((*run.place, "threshold"), [model.threshold])
    scores = None if answers.kind is None else answers.values
    output = task.complete(
        run, classes, answers.prediction if model.threshold is None or scores is None else None, scores, answers.kind
    )
    output = replace(output, n_features=answers.n_features if model.n_features is None else model.n_features)
    return output, [Note(code="not_converged", model=run.model)] * stalled
