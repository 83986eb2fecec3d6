"""Rules between config keys that hold for every task, and can be checked before any data is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from evalreport.config.schema import SCORE_KEYS, Config, GateConfig, ModelConfig, RunConfig, as_list
from evalreport.errors import ConfigError, Key, quoted, suggestion

BARS = ("specificity", "recall", "precision")
AIMS = ("f1", "cost", "youden")


@dataclass(frozen=True)
class ThresholdRule:
    """Reach `bar` on `metric`, or without a bar make it best."""

    metric: str
    bar: float | None = None


def refuse(broken: object, key: Key, problem: str) -> None:
    if broken:
        raise ConfigError(key, problem)


def given_runs(config: Config) -> Iterator[tuple[Key, RunConfig]]:
    """What each model or listed run gives, with the key that a message should name."""
    for name, model in config.models.items():
        for index, run in enumerate([] if model.report else model.listed_runs):
            yield ("models", name, "runs", index) if isinstance(model.runs, list) else ("models", name), run


def check(config: Config) -> None:
    if config.test_sets or config.data.test_set:
        return  # each set's own config is checked in its turn
    refuse(config.pool, ("pool",), "this needs three test sets or more, under `test_sets` or `data.test_set`.")
    _check_scores(config)
    refuse(config.report.rows and not config.report.row_ids, ("report", "rows"), "this needs `row_ids`. Remove one.")
    _check_data(config)
    _check_time(config)
    _check_fitting(config)
    for name, model in config.models.items():
        refuse(not name.strip(), ("models",), "a model needs a name.")
        _check_model(config, ("models", name), model)
    for key, run in given_runs(config):
        _check_run(key, run, has_scores=bool(config.scores) and config.task == "scores")
    _check_model_name(config, ("baseline",), config.baseline)
    for index, parts in enumerate(config.slicings):
        key = ("slices", index)
        refuse(len({part.column for part in parts}) < len(parts), key, "a column cannot be crossed with itself.")
        for part in parts:
            rising = not isinstance(part.bins, list) or all(low < high for low, high in pairwise(part.bins))
            refuse(not rising, key, f"bins must rise, but they are {part.bins}.")
    for index, gate in enumerate(config.gates):
        _check_gate(config, ("gates", index), gate)


def _check_model_name(config: Config, key: Key, name: str | None) -> None:
    if name is not None and name not in config.models:
        raise ConfigError(key, f"there is no model {quoted(name)}. {suggestion(name, config.models)}")


def _check_data(config: Config) -> None:
    data = config.data
    for role in ("id", "weight", "count", "group", "fold", "split", "time", "series"):
        unnamed = getattr(data, role) in ("", []) or (role in ("id", "series") and "" in as_list(getattr(data, role)))
        refuse(unnamed, ("data", role), "a column needs a name. A first one with no header is 'Unnamed: 0'.")
    for needs_rows, what in ((config.fits, "fitting"), (config.segments, "the search for `segments`")):
        refuse(data.count and needs_rows, ("data", "count"), f"{what} needs a row for each case. Write the rows out.")
    if data.dataset:
        refuse(data.path, ("data", "path"), "give `path` or `dataset`, not both.")
        refuse(data.truth, ("data", "truth"), "a `dataset` brings its own truth. Remove this key.")
    refuse(len(set(data.truth_columns)) < len(data.truth_columns), ("data", "truth"), "a column is listed twice.")


def _check_scores(config: Config) -> None:
    for name in config.scores:
        refuse(
            not re.fullmatch(r"[^\s,/@]+", name), ("scores", name), "a key has no space, comma, slash or @. Use `name`."
        )
    sharing: dict[str, str] = {}
    for key, run in given_runs(config):
        for name in (run.scores or {}).keys() - config.scores.keys():
            advice = suggestion(name, config.scores) or "Declare it under `scores`, with which way is `best`."
            raise ConfigError((*key, "scores", name), f"there is no score {quoted(name)}. {advice}")
        is_own = run.estimator or isinstance(config.models[str(key[1])].runs, str)
        for name in () if is_own else config.scores.keys() - (run.scores or {}).keys():
            other = sharing.setdefault(f"{name} {run.path} {run.sheet} {run.where}", str(key[1]))
            problem = f"this and {quoted(other)} would both read the column {quoted(name)}. Name each one's own."
            refuse(other != key[1], (*key, "scores"), problem)


def _check_time(config: Config) -> None:
    data = config.data
    for role in ("series", "history", "origin"):
        refuse(
            getattr(data, role) and not data.time, ("data", role), "this needs `time`, the column of dates or steps."
        )
    refuse(data.season and not data.history, ("data", "season"), "this needs `history`, the file of each series' past.")
    refuse(
        data.time and config.fits and not (data.split or data.fold),
        ("data", "time"),
        "a random division would fit on the future. Mark earlier and later rows in a `split` column.",
    )


def _check_fitting(config: Config) -> None:
    data = config.data
    ways = {"holdout": config.holdout, "folds": config.folds, "data.split": data.split, "data.fold": data.fold}
    given = [name for name, value in ways.items() if value]
    if not config.fits:
        for name, value in (("holdout", config.holdout), ("folds", config.folds), ("data.features", data.features)):
            refuse(value, tuple(name.split(".")), "this applies only to models with an `estimator`. Remove it.")
    elif len(given) > 1:
        raise ConfigError(tuple(given[0].split(".")), f"`{given[0]}` and `{given[1]}` both divide the rows. Keep one.")


def _check_model(config: Config, key: Key, model: ModelConfig) -> None:
    refuse(model.model and not model.report, (*key, "model"), "this needs `report`, the folder that holds the model.")
    if model.report:
        others = [name for name, value in model if value is not None and name not in ("report", "model")]
        refuse(others, (*key, *others[:1]), "a model from a `report` is taken as it was stored. Remove this key.")
    by_pattern = isinstance(model.runs, str)
    refuse(by_pattern and model.path, (*key, "path"), "`runs` already names the files. Remove `path`.")
    for option in ("encoding", "sheet", "decimal"):
        has_file = by_pattern or all(run.path for run in model.listed_runs)
        refuse(getattr(model, option) and not has_file, (*key, option), "this needs the model's own `path`.")
    if model.runs is not None and not isinstance(model.runs, list):
        refuse(model.estimator, (*key, "runs"), "list an estimator's runs, as in [{params: {random_state: 1}}, …].")
        refuse(not (by_pattern or config.data.id), (*key, "runs"), "runs in a long table are joined on `data.id`.")
    kinds = {
        (*run.columns, *(level for levels in run.columns_by_level.values() for level in levels))
        for run in model.listed_runs
    }
    refuse(len(kinds) > 1, (*key, "runs"), "every run must give the same kinds of output.")


def _check_run(key: Key, run: RunConfig, *, has_scores: bool) -> None:
    columns = run.columns
    if run.estimator:
        given = columns or run.path or run.where or run.columns_by_level
        refuse(given, key, "give an `estimator` or prediction columns, not both.")
        return
    refuse(run.params is not None, (*key, "params"), "this needs an `estimator`.")
    refuse(
        not (columns or run.columns_by_level or run.format or has_scores),
        key,
        "name the model's column under `prediction`, `probability`, `logit` or `score`.",
    )
    scores = [kind for kind in SCORE_KEYS if kind in columns]
    refuse(len(scores) > 1, key, f"give only one of {' and '.join(f'`{kind}`' for kind in scores)}.")
    refuse(run.confidence and not run.prediction, (*key, "confidence"), "this needs `prediction` beside it.")
    for kind, value in columns.items():
        if isinstance(value, dict):
            refuse(len(set(value.values())) < len(value), (*key, kind), "two classes share one column.")


def check_cut(key: Key, run: RunConfig, cuts: list[float]) -> None:
    """For tasks whose labels may come from a threshold."""
    if run.threshold is not None:
        refuse(not (run.score_key or run.estimator), key, "this needs a `probability`, `logit` or `score` to cut.")
    if run.score_key not in ("score", None):
        check_probabilities(key, cuts)


def check_probabilities(key: Key, cuts: list[float]) -> None:
    for value in cuts:
        refuse(not 0 <= value <= 1, key, f"{value:g} is not a probability. Give a value from 0 to 1.")


def threshold_rule(key: Key, given: dict[str, float | str]) -> ThresholdRule:
    name, value = next(iter(given.items()), ("", ""))
    name = {"sensitivity": "recall"}.get(name.lower(), name.lower())
    if len(given) == 1 and name == "best" and str(value).lower() in AIMS:
        return ThresholdRule(str(value).lower())
    if len(given) == 1 and name in BARS and isinstance(value, float):
        refuse(not 0 < value <= 1, key, f"{value:g} is out of range. A bar is above 0 and at most 1: 0.9 is 90%.")
        return ThresholdRule(name, value)
    raise ConfigError(
        key,
        "a binary task takes one number, or one rule: {specificity: 0.95}, {recall: 0.9}, {precision: 0.8}, "
        "{best: f1}, {best: cost} or {best: youden}.",
    )


def _check_gate(config: Config, key: Key, gate: GateConfig) -> None:
    refuse(gate.test_set, (*key, "test_set"), "this config has no test sets. Remove this key.")
    _check_model_name(config, (*key, "model"), gate.model)
    _check_model_name(config, (*key, "against"), gate.against)
    refuse(gate.against == gate.model, (*key, "against"), "a model cannot be judged against itself.")
    refuse(gate.at_least is None and gate.at_most is None, key, "give `at_least` or `at_most`.")
    if gate.at_least is not None and gate.at_most is not None:
        refuse(gate.at_least > gate.at_most, key, "`at_least` is above `at_most`, so nothing can pass.")
    scopes = [name for name in ("slice", "each", "across") if getattr(gate, name)]
    refuse(scopes[1:], key, "give only one of `slice`, `each` and `across`.")
    refuse(gate.across and gate.against, key, "`across` judges one model's slices. Remove `against`, or use `each`.")
    refuse(gate.across and gate.at_most is None, key, "`across` bounds the gap between slices. Use `at_most`.")
    if gate.judge == "interval" and not config.intervals.resamples:
        raise ConfigError(key, "this is judged on the interval, but `resamples` is 0. Add `judge: value`.")
