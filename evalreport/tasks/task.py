"""What a task declares."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from evalreport.config.rules import ThresholdRule, given_runs, refuse
from evalreport.config.schema import Config, RunConfig
from evalreport.diagnostics.declaration import Diagnostic
from evalreport.errors import ConfigError, Key, quoted, suggestion
from evalreport.inference.subset import Subset
from evalreport.inputs.class_columns import is_by_class
from evalreport.inputs.job import Run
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
}
_OUTPUTS = (
    "prediction",
    "probability",
    "logit",
    "score",
    "confidence",
    "threshold",
    "quantiles",
    "intervals",
    "estimator",
)


class Task(TaskReader):
    options: ClassVar[tuple[str, ...]] = ()  # of the top level, and `history`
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
            is_given = getattr(config, option) not in (None, False)
            refuse(
                is_given and option not in self.options,
                (option,),
                f"a {self.name} task has no {lacked}. Remove this key.",
            )
        data = config.data
        refuse(
            data.history and "history" not in self.options,
            ("data", "history"),
            "this scales a regression's errors. Remove it.",
        )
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

    def usual_headline(self, layout: Layout) -> Sequence[str]:
        return self.headline

    def costs(self, config: Config, layout: Layout) -> Costs | None:
        return None

    def rule(self, run: Run) -> ThresholdRule | None:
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
