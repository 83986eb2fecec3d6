"""Settles what a config asks of the metrics, before any is computed."""

from dataclasses import dataclass

from evalreport.config.schema import Config, GateConfig
from evalreport.errors import ConfigError, Key, examples, quoted, suggestion
from evalreport.inference.gates import GatePlan
from evalreport.metrics.declaration import Metric, NoInterval
from evalreport.metrics.tasks import TASKS, is_overall, metrics_for
from evalreport.predictions import Predictions

_NEEDS = {
    "prediction": "predicted labels: give it a `threshold` or `prediction`",
    "score": "scores: give it `probability`, `logit` or `score`",
    "probability": "probabilities: give it `probability` or `logit`",
}
_OTHER_NAMES = {
    "sensitivity": "recall",
    "tpr": "recall",
    "ppv": "precision",
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "pr_auc": "average_precision",
    "auprc": "average_precision",
}


@dataclass(frozen=True)
class Plan:
    by_model: dict[str, list[Metric]]
    metrics: list[Metric]  # those that any model has, in the order of their declaration
    overall: list[Metric]
    primary: Metric
    headline: list[str]
    gates: list[GatePlan]


def make_plan(config: Config, predictions: Predictions) -> Plan:
    sample, task = predictions.test, TASKS[config.task]
    by_model = {name: metrics_for(sample, output) for name, output in sample.outputs.items()}
    metrics = [metric for metric in task.metrics if any(metric in own for own in by_model.values())]
    overall = [metric for metric in metrics if is_overall(metric, config.task)]
    lookup = _Lookup(config.task, by_model)
    primary = _primary(config, lookup)
    for index, key in enumerate(config.metrics or []):
        if (metric := lookup.overall(key, ("metrics", index))) not in metrics:
            lookup.require(metric, next(iter(by_model)), ("metrics", index))
    usual = [key for key in task.headline if any(metric.key == key for metric in metrics)]
    headline = config.metrics or usual
    headline = list(dict.fromkeys(headline if config.metrics and primary.key in headline else [primary.key, *headline]))
    gates = [_gate(gate, ("gates", index), lookup, predictions) for index, gate in enumerate(config.gates)]
    return Plan(by_model, metrics, overall, primary, headline, gates)


@dataclass(frozen=True)
class _Lookup:
    task: str
    by_model: dict[str, list[Metric]]

    def metric(self, name: str, key: Key) -> Metric:
        known = {metric.key: metric for metric in TASKS[self.task].metrics}
        if name not in known:
            advice = suggestion(_OTHER_NAMES.get(name, name), known)
            raise ConfigError(key, f"a {self.task} task has no metric {quoted(name)}. {advice}")
        return known[name]

    def overall(self, name: str, key: Key) -> Metric:
        if not is_overall(metric := self.metric(name, key), self.task):
            raise ConfigError(key, f"{name} has a value for each class. Use {name}_macro or {name}_weighted.")
        return metric

    def require(self, metric: Metric, model: str, key: Key) -> None:
        if metric not in self.by_model[model]:
            has_input = any(other.needs == metric.needs for other in self.by_model[model])
            needs = metric.condition if has_input else _NEEDS[metric.needs]
            raise ConfigError(key, f"the model {quoted(model)} has no {metric.key}, which needs {needs}.")


def _primary(config: Config, lookup: _Lookup) -> Metric:
    if config.primary:
        metric = lookup.overall(config.primary, ("primary",))
        if not metric.sign:
            raise ConfigError(
                ("primary",), f"{metric.key} has a target, not a direction, so it cannot rank the models."
            )
        for model in lookup.by_model:
            lookup.require(metric, model, ("primary",))
        return metric
    for name in TASKS[config.task].primary:
        metric = lookup.metric(name, ())
        if all(metric in own for own in lookup.by_model.values()):
            return metric
    unlabelled = [name for name, own in lookup.by_model.items() if all(item.needs != "prediction" for item in own)]
    raise ConfigError(
        ("models",),
        f"the models share no metric: some give only labels, and {examples(unlabelled)} only scores. "
        "Give the latter a `threshold`.",
    )


def _gate(gate: GateConfig, key: Key, lookup: _Lookup, predictions: Predictions) -> GatePlan:
    classes, class_index, slice_ = predictions.test.classes, None, None
    find = lookup.overall if gate.class_ is None else lookup.metric
    metric = find(gate.metric, (*key, "metric"))
    for model in filter(None, (gate.model, gate.against)):
        lookup.require(metric, model, (*key, "metric"))
    if gate.class_ is not None:
        class_index = predictions.find_class(gate.class_)
        if class_index is None:
            problem = f"there is no class {quoted(gate.class_)}. {suggestion(gate.class_, classes)}"
            raise ConfigError((*key, "class"), problem)
        if is_overall(metric, lookup.task):
            if not (metric.per_class and class_index == 1):
                raise ConfigError((*key, "class"), f"{metric.key} has no value for this class alone. Remove `class`.")
            class_index = None
    if gate.slice and (slice_ := predictions.find_slice(gate.slice)) is None:
        known = [entry for slicing in predictions.slicings for entry in slicing.slices]
        advice = f"The slices are {examples(known)}." if known else "List its columns under `slices`."
        raise ConfigError((*key, "slice"), f"no rows form the slice {gate.slice}. {advice}")
    if gate.judge == "interval" and isinstance(metric.interval, NoInterval):
        raise ConfigError(key, f"{metric.key} never has an interval. Add `judge: value`.")
    for side in ("at_least", "at_most"):
        if abs(bar := getattr(gate, side) or 0) > max(map(abs, metric.bounds)) * (2 if gate.against else 1):
            raise ConfigError((*key, side), f"{metric.key} never reaches {bar:g}. Rates are fractions: 0.9 is 90%.")
    harmful, harmless = ("at_least", "at_most")[:: metric.sign or 1]
    if gate.against and metric.sign and getattr(gate, harmful) is None:
        raise ConfigError(
            (*key, harmless),
            f"{metric.best} is better for {metric.key}, so `{harmless}` bounds the harmless side. Use `{harmful}`.",
        )
    return GatePlan(gate, class_index, slice_)
