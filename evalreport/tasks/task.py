"""What a task declares."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import ClassVar

from evalreport.config.rules import ThresholdRule, given_runs, refuse
from evalreport.config.schema import Config, FollowUpConfig, RunConfig
from evalreport.diagnostics.declaration import Diagnostic
from evalreport.errors import ConfigError, Key, quoted, suggestion
from evalreport.inference.subset import Subset
from evalreport.inputs.class_columns import is_by_class
from evalreport.inputs.task_reader import TaskReader
from evalreport.metrics.costs import Costs
from evalreport.metrics.declaration import ByRow, MetricSpec
from evalreport.metrics.requests import Family
from evalreport.predictions import Layout, Output
from evalreport.results import Note, Topic
from evalreport.truth import Array

# Keys that only some tasks take, with what the others lack.
_OPTIONS = {
    "positive": "positive class",
    "classes": "classes",
    "ordered": "grades",
    "costs": "costs",
    "score": "`score` key",
    "relevant": "grades of relevance",
    "strict": "spans",
    "horizons": "horizons",
    "decision_thresholds": "decision curve",
    "data.history": "errors for a history to scale",
    "data.query": "queries (`task: ranking` has)",
    "data.item": "ranked items (`task: ranking` has)",
    "data.sequence": "sequences (`task: spans` has)",
}
_OUTPUTS = (
    *("prediction", "probability", "logit", "score", "confidence", "threshold", "quantiles", "intervals"),
    *("rank", "risk", "survival", "estimator"),
)


class Task(TaskReader):
    options: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = ()  # the keys that a model may give
    data_sets: ClassVar[tuple[str, ...]] = ()
    metrics: ClassVar[Sequence[MetricSpec]] = ()  # computed wherever they apply
    on_request: ClassVar[Sequence[MetricSpec | Family]] = ()
    primary: ClassVar[tuple[str, ...]] = ()  # keys or families; the first that every model has ranks the models
    headline: ClassVar[tuple[str, ...]] = ()
    diagnostics: ClassVar[Sequence[Diagnostic]] = ()
    sections: ClassVar[tuple[Topic, ...]] = ()
    loss_against_trivial: ClassVar[str | None] = None
    row_metrics: ClassVar[tuple[str, ...]] = ()  # the first that a model has finds its weak rows, unless `primary` can

    def check(self, config: Config) -> None:
        """The rules that need no data."""
        for option, lacked in _OPTIONS.items():
            value = attrgetter(option)(config)
            is_foreign = value is not None and value is not False and option not in self.options
            refuse(is_foreign, tuple(option.split(".")), f"a {self.name} task has no {lacked}. Remove this key.")
        data = config.data
        is_follow_up = isinstance(data.truth, FollowUpConfig) and "horizons" not in self.options
        refuse(is_follow_up, ("data", "truth"), "a time and an event are the truth of `task: survival`.")
        refuse(
            data.dataset and data.dataset not in self.data_sets,
            ("task",),
            f"the {data.dataset} data set does not suit a {self.name} task.",
        )
        self.check_truth(config)
        for key, run in given_runs(config):
            for kind in (kind for kind in _OUTPUTS if getattr(run, kind) is not None and kind not in self.outputs):
                choice = ", ".join(f"`{name}`" for name in self.outputs)
                refuse(True, (*key, kind), f"a {self.name} task has no {kind}. Its models give {choice}.")
            self.check_run(config, key, run)
            self._check_missing(config.missing_in(run), (*key, "missing"), run)

    def _check_missing(self, policy: str | float, key: Key, run: RunConfig) -> None:
        is_labels = self.has_labels and run.prediction is not None
        refuse(
            is_labels and isinstance(policy, float), key, "no number can stand in for a label. Use `wrong` or `drop`."
        )
        if policy == "wrong" and not run.estimator:
            can_be_wrong = type(self).counted_wrong is not Task.counted_wrong and not (
                self.has_labels and run.score_key
            )
            refuse(
                not can_be_wrong,
                key,
                "only a single label or a 0/1 mark can be `wrong`. Give a number that stands in, or `drop`.",
            )

    def check_truth(self, config: Config) -> None:
        data, key = config.data, ("data", "truth")
        refuse(
            not (data.truth or data.dataset),
            key,
            "name the column of true values, as in `data: {path: predictions.csv, truth: y}`.",
        )

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        return

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        return self.metrics

    def with_defaults(self, config: Config) -> Config:
        return config

    def usual_primary(self, config: Config) -> Sequence[str]:
        return self.primary

    def usual_headline(self, config: Config, layout: Layout) -> Sequence[str]:
        return self.headline

    def costs(self, config: Config, layout: Layout) -> Costs | None:
        return None

    def rule(self, key: Key, run: RunConfig) -> ThresholdRule | None:
        return None

    def trivial(self, mean_truth: Array) -> Output | None:
        """One row of what the predictor that ignores its input gives."""
        return None

    def sample_notes(self, subset: Subset) -> Iterable[Note]:
        return ()

    def row_loss(self, metrics: Sequence[MetricSpec], primary: MetricSpec) -> tuple[MetricSpec, ByRow] | None:
        """Of a model's metrics, the one that says how badly each row does."""
        by_key = {metric.key: metric for metric in metrics}
        for metric in (primary, *(by_key[key] for key in self.row_metrics if key in by_key)):
            if metric.row_loss:
                return metric, metric.row_loss
        return None


def one_column(key: Key, run: RunConfig, *kinds: str) -> None:
    for kind in kinds:
        columns = getattr(run, kind)
        refuse(columns is not None and is_by_class(columns), (*key, kind), "name one column here.")


def one_truth(config: Config) -> None:
    refuse(
        isinstance(config.data.truth, list),
        ("data", "truth"),
        "only `task: multilabel` and a one-hot `task: multiclass` take a list. Name one column.",
    )


def check_prices(config: Config, kinds: Sequence[str]) -> dict[str, float | str]:
    prices = {}
    for kind, price in (config.costs or {}).items():
        refuse(kind not in kinds, ("costs", kind), f"unknown key {quoted(kind)} here. {suggestion(kind, kinds)}")
        if isinstance(price, dict):
            raise ConfigError(("costs", kind), "give a number, or the name of a column.")
        prices[kind] = price
    return prices
