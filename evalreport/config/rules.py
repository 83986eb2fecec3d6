"""Rules between config keys that can be checked before any data is read."""

from itertools import pairwise

from evalreport.config.schema import SCORE_KEYS, Config, ModelConfig
from evalreport.errors import ConfigError, Key, quoted, suggestion


def check(config: Config) -> None:
    _check_task(config)
    _check_data(config)
    _check_fitting(config)
    for name, model in config.models.items():
        _refuse(not name.strip(), ("models",), "a model needs a name.")
        _check_model(config, ("models", name), model)
    _check_model_name(config, ("baseline",), config.baseline)
    for index, parts in enumerate(config.slicings):
        key = ("slices", index)
        _refuse(len({part.column for part in parts}) < len(parts), key, "a column cannot be crossed with itself.")
        for part in parts:
            rising = all(low < high for low, high in pairwise(part.bins or []))
            _refuse(not rising, key, f"bins must rise, but they are {part.bins}.")
    _check_gates(config)


def _refuse(broken: object, key: Key, problem: str) -> None:
    if broken:
        raise ConfigError(key, problem)


def _check_model_name(config: Config, key: Key, name: str | None) -> None:
    if name is not None and name not in config.models:
        raise ConfigError(key, f"there is no model {quoted(name)}. {suggestion(name, config.models)}")


def _check_task(config: Config) -> None:
    task = config.task
    _refuse(config.positive is not None and task != "binary", ("positive",), f"a {task} task has no positive class.")
    _refuse(config.classes and task == "regression", ("classes",), "a regression task has no classes. Remove them.")
    _refuse(config.ordered and task in ("regression", "multilabel"), ("ordered",), f"a {task} task has no grades.")
    if task == "binary" and config.classes and len(config.classes) != 2:
        raise ConfigError(("classes",), f"a binary task has two classes, not {len(config.classes)}.")


def _check_data(config: Config) -> None:
    data, key = config.data, ("data", "truth")
    for role in ("id", "weight", "group", "fold", "split"):
        _refuse(getattr(data, role) == "", ("data", role), "a column needs a name. Give it one in the file's header.")
    if data.dataset:
        _refuse(data.path, ("data", "path"), "give `path` or `dataset`, not both.")
        _refuse(data.truth, key, "a `dataset` brings its own truth. Remove this key.")
        fits = config.task == "regression" if data.dataset == "diabetes" else config.task in ("binary", "multiclass")
        _refuse(not fits, ("task",), f"the {data.dataset} data set does not suit a {config.task} task.")
        return
    _refuse(not data.truth, key, "name the column of true values, as in `data: {path: predictions.csv, truth: y}`.")
    if config.task == "multilabel":
        _refuse(isinstance(data.truth, str), key, "a multilabel task takes a list of 0/1 columns, as in [cat, dog].")
        _refuse(len(set(data.truth_columns)) < len(data.truth_columns), key, "a column is listed twice.")
        if config.classes and sorted(config.classes) != sorted(data.truth_columns):
            raise ConfigError(("classes",), "in a multilabel task these are the columns of `data.truth`. Remove them.")
    else:
        _refuse(isinstance(data.truth, list), key, "only `task: multilabel` takes a list. Name one column.")


def _check_fitting(config: Config) -> None:
    data = config.data
    ways = {"holdout": config.holdout, "folds": config.folds, "data.split": data.split, "data.fold": data.fold}
    given = [name for name, value in ways.items() if value]
    if not config.estimators:
        for name, value in (("holdout", config.holdout), ("folds", config.folds), ("data.features", data.features)):
            _refuse(value, tuple(name.split(".")), "this applies only to models with an `estimator`. Remove it.")
    elif len(given) > 1:
        raise ConfigError(tuple(given[0].split(".")), f"`{given[0]}` and `{given[1]}` both divide the rows. Keep one.")


def _check_model(config: Config, key: Key, model: ModelConfig) -> None:
    task, columns = config.task, model.columns
    for option in ("encoding", "sheet", "decimal"):
        _refuse(getattr(model, option) and not model.path, (*key, option), "this needs the model's own `path`.")
    _check_threshold(config, (*key, "threshold"), model)
    if model.estimator:
        _refuse(columns or model.path, key, "give an `estimator` or prediction columns, not both.")
        return
    _refuse(model.params is not None, (*key, "params"), "this needs an `estimator`.")
    _refuse(not columns, key, "name the model's column under `prediction`, `probability`, `logit` or `score`.")
    scores = [kind for kind in SCORE_KEYS if kind in columns]
    _refuse(len(scores) > 1, key, f"give only one of {' and '.join(f'`{kind}`' for kind in scores)}.")
    _refuse(scores and task == "regression", (*key, *scores), "a regression model gives `prediction`.")
    if model.confidence and (task != "binary" or not model.prediction):
        raise ConfigError((*key, "confidence"), "this needs a binary task, and `prediction` beside it.")
    for kind, value in columns.items():
        by_class = isinstance(value, dict) or "{class}" in value
        if task == "multilabel" or (task == "multiclass" and kind != "prediction"):
            _refuse(not by_class, (*key, kind), 'name a column for each class: "prob_{class}" or {cat: p0, dog: p1}.')
        elif task != "binary" or kind in ("prediction", "confidence"):
            _refuse(by_class, (*key, kind), "name one column here.")
        if isinstance(value, dict):
            _refuse(len(set(value.values())) < len(value), (*key, kind), "two classes share one column.")


def _check_threshold(config: Config, key: Key, model: ModelConfig) -> None:
    if model.threshold is None:
        return
    _refuse(config.task not in ("binary", "multilabel"), key, f"a {config.task} task has no threshold. Remove it.")
    _refuse(not (model.score_key or model.estimator), key, "this needs a `probability`, `logit` or `score` to cut.")
    by_class = model.threshold if isinstance(model.threshold, dict) else None
    _refuse(by_class is not None and config.task == "binary", key, "a binary task takes one number.")
    if model.score_key not in ("score", None):
        check_probability_threshold(key, model)


def check_probability_threshold(key: Key, model: ModelConfig) -> None:
    for value in model.threshold.values() if isinstance(model.threshold, dict) else [model.threshold or 0]:
        _refuse(not 0 <= value <= 1, key, f"{value:g} is not a probability. Give a value from 0 to 1.")


def _check_gates(config: Config) -> None:
    for index, gate in enumerate(config.gates):
        key = ("gates", index)
        _check_model_name(config, (*key, "model"), gate.model)
        _check_model_name(config, (*key, "against"), gate.against)
        _refuse(gate.against == gate.model, (*key, "against"), "a model cannot be judged against itself.")
        _refuse(gate.at_least is None and gate.at_most is None, key, "give `at_least` or `at_most`.")
        if gate.at_least is not None and gate.at_most is not None:
            _refuse(gate.at_least > gate.at_most, key, "`at_least` is above `at_most`, so nothing can pass.")
        if gate.judge == "interval" and not config.intervals.resamples:
            raise ConfigError(key, "this is judged on the interval, but `resamples` is 0. Add `judge: value`.")
