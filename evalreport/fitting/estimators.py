"""Fits scikit-learn estimators on training rows alone, and yields ordinary predictions."""

import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, impute, model_selection, pipeline, preprocessing
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import all_estimators

from evalreport.config.rules import check_probability_threshold
from evalreport.config.schema import Config, ModelConfig
from evalreport.errors import ConfigError, EvalReportError, Key, quoted, suggestion
from evalreport.inputs.labels import Classes
from evalreport.inputs.outputs import derive
from evalreport.inputs.slicing import one_spelling
from evalreport.predictions import Array, Output, Sample
from evalreport.results import Note
from evalreport.tables.table import Table

MOST_CATEGORIES = 100  # rarer values of a text feature share one column
_MOST_NUMBERED_CATEGORIES = 10
Division = list[tuple[Array, Array]]  # the rows to fit on, and the rows to predict, for each fit


def read_features(table: Table, columns: list[str]) -> pd.DataFrame:
    """A column with many different numbers must be all numbers; any other with text is a category."""
    features = {}
    for column in columns:
        try:
            features[column] = table.numbers(column)
        except EvalReportError:
            cells = one_spelling(table.coded(column))
            numeric = sum(bool(re.fullmatch(r"[-+−]?[\d.,' ]*\d(e[-+]?\d+)?[%％]?", value)) for value in cells.values)
            if numeric > max(_MOST_NUMBERED_CATEGORIES, len(cells.values) / 2):
                raise
            features[column] = pd.Series(cells.mapped(cells.values, "", object), dtype=object)
    return pd.DataFrame(features)


def divide(config: Config, sample: Sample) -> tuple[Division, bool]:
    """A seeded hold-out or folds, with groups kept whole; and whether it is stratified."""
    key = "folds" if config.folds else "holdout"
    seed, rows = config.seed, np.arange(len(sample))
    stratified = config.task in ("binary", "multiclass")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a class with fewer rows than folds; the small-sample note covers it
            if config.folds:
                kind = f"{'Stratified' if stratified else ''}{'' if sample.group is None else 'Group'}KFold"
                splitter = getattr(model_selection, kind)(config.folds, shuffle=True, random_state=seed)
                division = list(splitter.split(rows, sample.truth, sample.group))
            else:
                division = [_hold_out(sample, config.holdout or 0.2, seed, stratified=stratified)]
    except ValueError as error:
        raise ConfigError((key,), f"these {len(sample):,} rows cannot be divided so. {error}") from None
    if not all(len(train) and len(test) for train, test in division):
        raise ConfigError((key,), "there are too few groups to divide so. Use fewer folds, or another share.")
    return division, stratified


def _hold_out(sample: Sample, share: float, seed: int, *, stratified: bool) -> tuple[Array, Array]:
    rows = np.arange(len(sample))
    if sample.group is None:
        strata = sample.truth if stratified else None
        _, test = model_selection.train_test_split(rows, test_size=share, stratify=strata, random_state=seed)
    else:
        # scikit-learn has no stratified hold-out of groups: take the best balanced of many seeded ones.
        splitter = model_selection.GroupShuffleSplit(50 if stratified else 1, test_size=share, random_state=seed)
        tests = [test for _, test in splitter.split(rows, groups=sample.group)]
        totals = sample.class_totals() if stratified else np.zeros(0)

        def imbalance(test: Array) -> float:
            return float(np.abs(sample.take(test).class_totals() / totals - share)[totals > 0].sum())

        test = min(tests, key=imbalance) if stratified else tests[0]
    return np.setdiff1d(rows, test), np.sort(test)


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


def make_pipeline(config: Config, name: str, features: pd.DataFrame, classes: list[str]) -> Any:
    model, key = config.models[name], ("models", name)
    kind = "regressor" if config.task == "regression" else "classifier"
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
    fitted_on = Classes(["0", "1"] if config.task == "multilabel" else classes)
    params = _with_class_codes(model.params or {}, fitted_on, (*key, "params"))
    if params.get("decision_function_shape") == "ovo":
        raise ConfigError(
            (*key, "params"), "`ovo` scores pairs of classes, not classes. Use `ovr`; the fit is the same."
        )
    estimator.set_params(**({"random_state": config.seed} if "random_state" in valid else {}) | params)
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
    kind: str | None = None
    n_features: int = 0

    def record(self, fitted: Any, features: pd.DataFrame, rows: Array, label: int | None) -> None:
        part = features.iloc[rows]
        self.prediction[rows if label is None else (rows, label)] = fitted.predict(part)
        self.n_features = max(self.n_features, int(fitted["prepare"].transform(part[:1]).shape[1]))
        if hasattr(fitted, "predict_proba"):
            self.kind, scores, absent = "probability", fitted.predict_proba(part), 0.0
        elif hasattr(fitted, "decision_function"):
            self.kind, scores, absent = "score", fitted.decision_function(part), -float(np.finfo(np.float32).max)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            return
        by_class = np.full((len(rows), self.values.shape[1] if label is None else 2), absent)
        by_class[:, fitted.classes_.astype(int)] = scores
        self.values[rows if label is None else (rows, label)] = by_class if label is None else by_class[:, 1]


def fit_model(
    config: Config, name: str, sample: Sample, features: pd.DataFrame, division: Division
) -> tuple[Output, list[Note]]:
    template, model = make_pipeline(config, name, features, sample.classes), config.models[name]
    answers = _Answers(np.zeros_like(sample.truth), np.zeros((len(sample), len(sample.classes))))
    labels = range(len(sample.classes)) if config.task == "multilabel" else [None]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            for train, test in division:
                for label in labels:
                    truth = sample.truth[train] if label is None else sample.truth[train, label]
                    fitted = clone(template).fit(features.iloc[train], truth)
                    # With one fit, its training rows are predicted too, to show overfitting.
                    answers.record(fitted, features, test if division[1:] else np.arange(len(sample)), label)
            if not (np.isfinite(answers.values).all() and np.isfinite(answers.prediction).all()):
                raise ValueError("It predicts values that are not finite.")
        except (ValueError, TypeError, ArithmeticError) as error:
            problem = f"{model.estimator} could not be fitted. {' '.join(str(error).split())}"
            raise ConfigError(("models", name), problem) from None
    stalled = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return _as_output(config.task, name, model, sample, answers), [Note(code="not_converged", model=name)] * stalled


def _as_output(task: str, name: str, model: ModelConfig, sample: Sample, answers: _Answers) -> Output:
    values = None if answers.kind is None else answers.values[:, 1] if task == "binary" else answers.values
    if answers.kind == "probability":
        check_probability_threshold(("models", name, "threshold"), model)
    prediction = answers.prediction if model.threshold is None or values is None else None
    output = derive(task, name, model, Classes(sample.classes), prediction, values, answers.kind)
    return replace(output, n_features=answers.n_features if model.n_features is None else model.n_features)
