"""Simulated rows, put through the engine that a run uses, without files or diagnostics."""

from dataclasses import dataclass, field, replace

import numpy as np

from evalreport.analyses import design
from evalreport.analyses.plan import make_plan
from evalreport.config.schema import Config, IntervalConfig
from evalreport.engine.accumulating import RowFilter
from evalreport.engine.tallying import MemoryEngine
from evalreport.inference.subset import Subset
from evalreport.predictions import Chunk, Layout, Sample, Slicing, Timeline
from evalreport.tasks import TASKS
from evalreport.truth import Labels, Truth


@dataclass
class Simulated:
    task: str
    classes: int
    truth: np.ndarray
    outputs: dict  # by model: an output, or a list of them, one for each run
    weight: np.ndarray | None = None
    group: np.ndarray | None = None
    step: np.ndarray | None = None
    slices: np.ndarray | None = None
    folds: np.ndarray | None = None
    amounts: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)

    def rows(self):
        """The layout and the one chunk."""
        listed = {model: found if isinstance(found, list) else [found] for model, found in self.outputs.items()}
        runs = {model: [model, *(f"{model}\0{at}" for at in range(1, len(own)))] for model, own in listed.items()}
        outputs = {run: output for model in runs for run, output in zip(runs[model], listed[model], strict=True)}
        n, series = len(self.truth), None if self.step is None else np.zeros(len(self.truth), int)
        truth = (Labels if self.classes else Truth)(self.truth)
        sample = Sample(truth, outputs, np.arange(n), self.weight, self.group, self.step, series, self.amounts)
        divisions = {
            kind: codes for kind, codes in (("folds", self.folds), ("slices", self.slices)) if codes is not None
        }
        layout = Layout(
            classes=list(map(str, range(self.classes))),
            display_order=list(range(self.classes)),
            runs=runs,
            shapes={"test": sample.take(slice(0)).outputs},
            rows={"test": n},
            mean_truth=np.zeros(0),
            has_positive=TASKS[self.task].has_positive,
            groups={} if self.group is None else {"test": np.unique(self.group)},
            heaviest=None if self.weight is None else float(self.weight.max()),
            slicings=[
                Slicing([{kind: str(code)} for code in range(codes.max() + 1)], kind)
                for kind, codes in divisions.items()
            ],
            timeline=None if self.step is None else Timeline("t", np.arange(self.step.max() + 1.0), is_date=False),
        )
        return layout, Chunk({"test": sample}, list(divisions.values()))

    def prepare(self, keys, resamples=2000, seed=0, own=()):
        """The subset of all rows, and a plan with only these metrics."""
        (layout, chunk), task = self.rows(), TASKS[self.task]
        config = Config.model_validate({"task": self.task, "models": {"m": {}}, "metrics": list(keys), **self.config})
        plan = make_plan(config, task, layout, {model: layout.outputs[model] for model in layout.runs}, own)
        engine = MemoryEngine(layout, chunk)
        draws, _ = design.deal(engine, task, plan, IntervalConfig(resamples=resamples), seed)
        metrics = [metric for metric in plan.metrics if metric.key in keys]
        plan = replace(
            plan, by_model=dict.fromkeys(layout.runs, metrics), primary=metrics[0], headline=list(keys), threads=1
        )
        return Subset(engine, RowFilter(), draws["test"]), plan
