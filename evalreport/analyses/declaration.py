"""What an analysis declares, and what it is shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from evalreport.analyses.design import Batches, ChosenThresholds
from evalreport.analyses.plan import Plan
from evalreport.config.schema import Config
from evalreport.diagnostics.declaration import MeasuredModel, PlannedModel
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.engine.draws import Resamples
from evalreport.engine.tallying import Engine
from evalreport.inference.measurements import Measurements
from evalreport.inference.subset import Subset
from evalreport.inputs.loading import Inputs
from evalreport.predictions import Layout, Split
from evalreport.results import GateOutcome, Record, Standing
from evalreport.tasks.task import Task

R = TypeVar("R", bound=Record)
ALL_ROWS = RowFilter()


@dataclass
class Evaluation:
    """One test set, ready to be measured, and what the analyses so far have found in it."""

    task: Task
    inputs: Inputs
    engine: Engine
    plan: Plan
    resamples: dict[Split, Resamples]
    batches: Batches | None
    thresholds: ChosenThresholds
    records: list[Record] = field(default_factory=list)
    measured: dict[str, MeasuredModel] = field(default_factory=dict)
    by_run: dict[str, Measurements] = field(default_factory=dict)  # without their resamples
    trivial: dict[str, float | None] = field(default_factory=dict)
    gates: dict[int, GateOutcome] = field(default_factory=dict)

    @property
    def config(self) -> Config:
        return self.inputs.job.config

    @property
    def layout(self) -> Layout:
        return self.engine.layout

    @cached_property
    def subset(self) -> Subset:
        return Subset(self.engine, ALL_ROWS, self.resamples["test"])

    @property
    def measurements(self) -> dict[str, Measurements]:
        return {model: measured.measurements for model, measured in self.measured.items()}

    @property
    def baseline(self) -> str | None:
        """Until the models are ranked, only one that the config names."""
        return self.config.baseline or next((standing.best for standing in self.of_kind(Standing)), None)

    @property
    def planned(self) -> list[PlannedModel]:
        plan, models = self.plan, self.layout.runs
        outputs = {model: self.engine.tally(ALL_ROWS, model).output for model in models}
        shared = (
            self.layout,
            outputs,
            plan.primary,
            plan.costs,
            self.config.report.row_ids,
            self.config.report.columns,
            self.baseline,
        )
        return [PlannedModel(model, *shared) for model in models]

    def of_kind(self, kind: type[R]) -> list[R]:
        return [record for record in self.records if type(record) is kind]


@dataclass(frozen=True)
class Analysis:
    """Each record goes to the field of `Findings` that holds its type."""

    find: Callable[[Evaluation], Iterable[Record]]
    reads: Callable[[Evaluation], Iterable[Request]] = lambda evaluation: ()  # so that a stream makes them together
    progress: str | None = None
