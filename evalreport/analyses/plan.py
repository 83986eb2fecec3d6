"""Settles what a config asks of the metrics, before any is computed."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.config.schema import Config, GateConfig
from evalreport.errors import ConfigError, EvalReportError, Key, examples, quoted, suggestion
from evalreport.inference.gates import GatePlan
from evalreport.inputs.labels import Classes
from evalreport.inputs.slicing import find_slice
from evalreport.metrics import marks
from evalreport.metrics.costs import Costs
from evalreport.metrics.declaration import MetricSpec, NoInterval
from evalreport.metrics.requests import Family
from evalreport.predictions import Layout, Output, Slice
from evalreport.tasks.task import Task
from evalreport.text import folded, is_number

_NEEDS = {
    "prediction": "predicted labels or values: give it a `threshold` or `prediction`",
    "score": "scores: give it `probability`, `logit` or `score`",
    "probability": "probabilities: give it `probability` or `logit`",
    "confidence": "probabilities: give it `probability`, `logit` or `confidence`",
    "spread": "`quantiles` or `intervals`",
    "nothing": "",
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

_MOST_CLASSES_ON_TWO_THREADS = 500


@dataclass(frozen=True)
class Plan:
    by_model: dict[str, list[MetricSpec]]
    metrics: list[MetricSpec]  # those that any model has, in the order of their declaration
    overall: list[MetricSpec]
    primary: MetricSpec
    headline: list[str]
    gates: list[GatePlan]
    costs: Costs | None
    threads: int  # a user's function may not be safe on two, and each holds a model's ranking of every class

    @property
    def paired_classes(self) -> set[int]:
        return {gate.class_index for gate in self.gates if gate.config.against and gate.class_index is not None}


class _Lookup:
    """The metrics in use. Naming one on request adds it."""

    def __init__(self, task: Task, layout: Layout, outputs: dict[str, Output], usual: Sequence[MetricSpec]) -> None:
        self.task, self.layout, self.outputs = task, layout, outputs
        self.known = {metric.key: metric for metric in usual}

    def is_overall(self, metric: MetricSpec) -> bool:
        return self.layout.has_positive or not metric.per_class

    def has(self, model: str, metric: MetricSpec) -> bool:
        return metric.suits(self.layout, self.outputs[model])

    def metric(self, typed: str, key: Key) -> MetricSpec:
        name = typed if typed in self.known else folded(typed)
        stem, at, parameter = typed.rpartition("@")
        if at and typed not in self.known and stem in self.known and self.known[stem].named.is_score:
            try:
                self.known[name := typed] = marks.percentile_metric(self.known[stem], folded(parameter))
            except ValueError as error:
                raise ConfigError(key, str(error)) from None
        if name not in self.known:
            self.known[name] = self._on_request(name, key)
        return self.known[name]

    def _on_request(self, name: str, key: Key) -> MetricSpec:
        stem, at, parameter = name.partition("@")
        if name == "answered":
            return marks.answered(self.layout)
        for offer in self.task.on_request:
            if isinstance(offer, MetricSpec) and offer.key == name:
                return offer
            if isinstance(offer, Family) and offer.stem == stem:
                if not at:
                    raise ConfigError(
                        key, f"{stem} needs a parameter, as in {offer.example}. It must be {offer.allowed.rule}."
                    )
                try:
                    return offer.member(parameter)
                except ValueError as error:
                    raise ConfigError(key, str(error)) from None
        if name == "cost" and "costs" in self.task.options:
            raise ConfigError(key, "this needs `costs`, which says what each kind of error costs.")
        offers = [offer.example if isinstance(offer, Family) else offer.key for offer in self.task.on_request]
        advice = suggestion(
            _OTHER_NAMES.get(stem, stem) + at + parameter * is_number(parameter), [*self.known, *offers]
        )
        raise ConfigError(
            key, f"a {self.task.name} task has no metric {quoted(name)}. {advice} For one of your own, pass --metrics."
        )

    def overall(self, name: str, key: Key) -> MetricSpec:
        if not self.is_overall(metric := self.metric(name, key)):
            raise ConfigError(key, f"{name} has a value for each class. Use {name}_macro or {name}_weighted.")
        return metric

    def require(self, metric: MetricSpec, model: str, key: Key) -> None:
        if not self.has(model, metric):
            needs = metric.condition if self.outputs[model].gives(metric.needs) else _NEEDS[metric.needs]
            raise ConfigError(key, f"the model {quoted(model)} has no {metric.key}, which needs {needs}.")


def make_plan(
    config: Config, task: Task, layout: Layout, outputs: dict[str, Output], own: Sequence[MetricSpec]
) -> Plan:
    """`outputs` holds each model's first run, and `own` the user's metrics."""
    if own and any(output.lists for output in outputs.values()):
        raise ConfigError(("task",), f"a metric of your own takes one value a row, which a {task.name} task has not.")
    costs = task.costs(config, layout)
    scores = [marks.score_metric(key, score, layout) for key, score in config.scores.items()]
    added = [*([costs.metric(binary=layout.has_positive)] if costs else []), *scores, *own]
    usual = list(task.usual_metrics(config, layout))
    if any(output.answered is not None for output in outputs.values()):
        usual.append(marks.answered(layout))
    _refuse_clashes(task, usual, added)
    lookup = _Lookup(task, layout, outputs, [*usual, *added])
    primary = _primary(config, lookup)
    listed = [
        (lookup.overall(key, ("metrics", index)), ("metrics", index)) for index, key in enumerate(config.metrics or [])
    ]
    for metric, key in (*listed, *((metric, ("models",)) for metric in added)):
        if not any(lookup.has(model, metric) for model in outputs):
            lookup.require(metric, next(iter(outputs)), key)
    gates = [_gate(gate, ("gates", index), lookup) for index, gate in enumerate(config.gates)]
    by_model = {model: [metric for metric in lookup.known.values() if lookup.has(model, metric)] for model in outputs}
    metrics = [metric for metric in lookup.known.values() if any(metric in found for found in by_model.values())]
    headline = [metric.key for metric, _ in listed] or [
        key for key in task.usual_headline(config, layout) if lookup.known.get(key) in metrics
    ]
    headline = headline if listed and primary.key in headline else [primary.key, *headline]
    lacking = ["answered"] if any(output.answered_share < 1 for output in outputs.values()) else []
    shown = (metric.key for metric in added if not (listed and metric in scores))
    headline = list(dict.fromkeys([*headline, *shown, *lacking]))
    threads = 1 if own or len(layout.classes) > _MOST_CLASSES_ON_TWO_THREADS else 2
    threads += threads > 1 and len(layout.classes) <= 2 and len(outputs) == 3  # or the third model would run alone
    return Plan(by_model, metrics, list(filter(lookup.is_overall, metrics)), primary, headline, gates, costs, threads)


def _refuse_clashes(task: Task, usual: Sequence[MetricSpec], added: Sequence[MetricSpec]) -> None:
    taken = {metric.key for metric in usual}
    for metric in added:
        if metric.key in taken:
            raise EvalReportError(
                f"a {task.name} task already has a metric {quoted(metric.key)}. Give yours another key."
            )
        taken.add(metric.key)


def _primary(config: Config, lookup: _Lookup) -> MetricSpec:
    if config.primary:
        metric = lookup.overall(config.primary, ("primary",))
        if not metric.sign:
            lacks = "no direction" if metric.best is None else "a target, not a direction"
            raise ConfigError(("primary",), f"{metric.key} has {lacks}, so it cannot rank the models.")
        for model in lookup.outputs:
            lookup.require(metric, model, ("primary",))
        return metric
    for metric in (
        one
        for name in lookup.task.usual_primary(config)
        for one in lookup.known.values()
        if name in (one.key, not one.named.average and one.named.family)
    ):
        if all(lookup.has(model, metric) for model in lookup.outputs):
            return metric
    unlabelled = examples(name for name, output in lookup.outputs.items() if output.prediction is None)
    if "quantiles" not in lookup.task.outputs and "threshold" not in lookup.task.outputs:
        raise ConfigError(("models",), "the models share no metric. Give them all the same kind of output.")
    if not lookup.layout.classes:
        raise ConfigError(
            ("models",), f"the models share no metric. Give {unlabelled} a `prediction`, or the quantile 0.5."
        )
    raise ConfigError(
        ("models",),
        f"the models share no metric: some give only labels, and {unlabelled} only scores. Give the latter a "
        "`threshold`.",
    )


def _gate_class(gate: GateConfig, metric: MetricSpec, key: Key, lookup: _Lookup) -> int | None:
    if gate.class_ is None:
        return None
    classes = lookup.layout.classes
    if (index := Classes(classes).find(gate.class_)) is None:
        raise ConfigError(key, f"there is no class {quoted(gate.class_)}. {suggestion(gate.class_, classes)}")
    if lookup.is_overall(metric) and not (metric.per_class and index == 1):
        raise ConfigError(key, f"{metric.key} has no value for this class alone. Remove `class`.")
    return None if lookup.is_overall(metric) else index


def _gate_slices(gate: GateConfig, key: Key, layout: Layout) -> list[Slice]:
    slicings = [slicing for slicing in layout.slicings if slicing.kind != "periods"]
    if column := gate.each or gate.across:
        for slicing in slicings:
            if folded(" × ".join(slicing.slices[0])) == folded(column):
                return slicing.slices
        raise ConfigError(
            (*key, "each" if gate.each else "across"), f"{quoted(column)} is not a column of `slices`. List it there."
        )
    if not gate.slice:
        return []
    if (found := find_slice(slicings, gate.slice)) is None:
        known = [entry for slicing in slicings for entry in slicing.slices]
        advice = f"The slices are {examples(known)}." if known else "List its columns under `slices`."
        raise ConfigError((*key, "slice"), f"no rows form the slice {gate.slice}. {advice}")
    return [found]


def _gate(gate: GateConfig, key: Key, lookup: _Lookup) -> GatePlan:
    metric = (lookup.overall if gate.class_ is None else lookup.metric)(gate.metric, (*key, "metric"))
    for model in filter(None, (gate.model, gate.against)):
        lookup.require(metric, model, (*key, "metric"))
    index, slices = _gate_class(gate, metric, (*key, "class"), lookup), _gate_slices(gate, key, lookup.layout)
    if gate.judge == "interval" and isinstance(metric.recipe.interval, NoInterval):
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
    return GatePlan(gate, metric.key, index, None if index is None else lookup.layout.classes[index], slices)
