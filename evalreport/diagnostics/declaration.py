"""What a diagnostic declares, and what it is shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalreport.inference.measurements import Measurements
from evalreport.inference.subset import Subset
from evalreport.metrics.costs import Costs
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.summary import Summary
from evalreport.metrics.tally import Tally
from evalreport.predictions import Layout, Output
from evalreport.results import Measure, Record
from evalreport.truth import Array

Read = Summary[Any] | tuple[str, Summary[Any]]  # one of the model itself, or of the model that is named


@dataclass(frozen=True)
class PlannedModel:
    """What is known of a model before any row is tallied. Of several runs, diagnostics show the first."""

    model: str
    layout: Layout
    outputs: dict[str, Output]  # without their rows, and with the labels that threshold rules give
    primary: MetricSpec
    costs: Costs | None
    row_ids: bool
    columns: list[str]  # the user's own that are to stand beside listed rows
    baseline: str | None  # until the models are ranked, only one that the config names

    @property
    def output(self) -> Output:
        return self.outputs[self.model]

    def has_labels_of(self, model: str) -> bool:
        return self.outputs[model].prediction is not None

    @property
    def others(self) -> list[str]:
        return [model for model in self.layout.runs if model != self.model]


@dataclass(frozen=True)
class MeasuredModel:
    """One model on all test rows."""

    planned: PlannedModel
    subset: Subset
    measurements: Measurements
    trivial: dict[str, float | None]
    trivial_loss: Measurements  # with its resamples, where the task tests models against it
    records: list[Record] = field(default_factory=list)  # by the diagnostics before this one

    @property
    def model(self) -> str:
        return self.planned.model

    @property
    def classes(self) -> list[str]:
        return self.planned.layout.classes

    @property
    def tally(self) -> Tally:
        return self.subset.tally(self.model)

    def measure(self, key: str) -> Measure:
        return self.measurements[key, None].measure if (key, None) in self.measurements else Measure(value=None)


@dataclass(frozen=True)
class Diagnostic:
    find: Callable[[MeasuredModel], Iterable[Record]]
    reads: Callable[[PlannedModel], Iterable[Read]] = lambda planned: ()
    applies: Callable[[PlannedModel], bool] = lambda planned: True
    needs_baseline: bool = False  # so it waits until all models are measured


def has_labels(planned: PlannedModel) -> bool:
    return planned.output.prediction is not None


def has_scores(planned: PlannedModel) -> bool:
    return planned.output.score is not None


def rounded(values: Array, decimals: int = 4) -> list[float]:
    kept = np.round(values, decimals)
    return [float(value) + 0.0 for value in np.where(np.isfinite(kept), kept, values)]


def rounded_sums(values: Array, decimals: int = 4) -> list[float]:
    """Rounded twice, so that the order in which chunks were added cannot tip an exact half."""
    return rounded(np.array(rounded(values, decimals + 6)), decimals)
