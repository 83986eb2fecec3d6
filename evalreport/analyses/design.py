"""What must be settled on the rows before any is resampled: threshold rules, and batches of time."""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from evalreport.analyses.plan import Plan
from evalreport.config.rules import ThresholdRule
from evalreport.config.schema import IntervalConfig
from evalreport.diagnostics.cuts import EXTREMES, cost_by_place, settle_rule
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.engine.draws import Resamples
from evalreport.engine.tallying import Engine
from evalreport.errors import ConfigError
from evalreport.inputs.job import Run
from evalreport.metrics.costs import Costs
from evalreport.metrics.declaration import ByRow
from evalreport.metrics.summary import Rows, Summary, given
from evalreport.predictions import Split, model_of
from evalreport.results import ThresholdChoice
from evalreport.stats.dependence import MOST_BATCHES, batch_count, correlation_time
from evalreport.tasks.task import Task
from evalreport.truth import Array

_VALIDATION = RowFilter("validation")


class NoValidationRows(ConfigError):
    """One test set among several may lack them."""


@dataclass(frozen=True)
class ChosenThresholds:
    by_run: dict[str, float] = field(default_factory=dict)
    choices: list[ThresholdChoice] = field(default_factory=list)  # those of first runs
    rows: int | None = None  # that they were chosen on


def settle_thresholds(engine: Engine, rules: list[tuple[Run, ThresholdRule]], costs: Costs | None) -> ChosenThresholds:
    """Each run gets its own threshold, from the validation rows alone."""
    if "validation" not in engine.layout.rows:
        raise NoValidationRows(("data", "split"), "there are no validation rows.")
    for run, _ in rules:
        if run.key not in engine.layout.shapes["validation"]:
            raise ConfigError((*run.place, "threshold"), "this model's file lacks the validation rows. Add them.")
        if engine.layout.outputs[run.key].score is None:
            raise ConfigError((*run.place, "threshold"), "this model gives no score to cut.")
    reads: list[Summary[Any]] = [EXTREMES, *([cost_by_place(costs)] if costs else [])]
    engine.expect(Request(_VALIDATION, run.key, summary) for run, _ in rules for summary in reads)
    thresholds, choices = {}, []
    for run, rule in rules:
        if not engine.row_counts(_VALIDATION).class_carrying.all():
            raise ConfigError(
                ("data", "split"), "the validation rows lack one of the classes, so no threshold rule can be settled."
            )
        if (found := settle_rule(rule, engine.tally(_VALIDATION, run.key), costs)) is None:
            problem = f"no threshold reaches a {rule.metric} of {rule.bar:g} on the validation rows. Lower the bar."
            raise ConfigError((*run.place, "threshold"), problem)
        thresholds[run.key] = found[0]
        if not run.index:
            choices.append(
                ThresholdChoice(
                    model=run.model, rule=rule.metric, bar=rule.bar, threshold=found[0], on_validation=found[1]
                )
            )
    return ChosenThresholds(thresholds, choices, engine.layout.rows["validation"])


def _misranking(rows: Rows) -> Array:
    """A stand-in loss for a model that gives only scores."""
    signed = np.where(rows.truth == 1, -rows.score, rows.score)
    return np.asarray(signed.sum(axis=1) if signed.ndim == 2 else signed)


def _loss_by_step(loss: ByRow) -> Summary[Array]:
    def of_chunk(rows: Rows) -> Array:
        assert rows.layout.timeline is not None
        step, count = given(rows.sample.step), len(rows.layout.timeline.steps)
        return np.array([rows.binned(step, count, values) for values in (None, loss(rows))])

    return Summary("loss by step", of_chunk, as_given=True)


@dataclass(frozen=True)
class Batches:
    """The finest batches of time, and each model's loss at each step, which says how many of them to join."""

    of_step: Array
    steps: int
    losses: dict[str, Array]

    def reach(self, runs: tuple[str, ...]) -> float:
        """The longest dependence in these runs' models or between them. No other model has a say."""
        own = [self.losses[model] for run in runs if (model := model_of(run)) in self.losses]
        return max(map(correlation_time, (*own, *(loss - own[0] for loss in own[1:]))), default=1.0)

    def count(self, runs: tuple[str, ...]) -> int:
        return batch_count(self.steps, self.reach(runs))


def _batches(engine: Engine, task: Task, plan: Plan, split: Split) -> Batches:
    requests = []
    for model in (model for model in plan.by_model if model in engine.layout.shapes[split]):
        by_row = task.row_loss(plan.by_model[model], plan.primary)
        requests.append(Request(RowFilter(split), model, _loss_by_step(by_row[1] if by_row else _misranking)))
    engine.expect(requests)
    sums = {model: engine.tally(rows, model)[summary] for rows, model, summary in requests}
    used = next(iter(sums.values()))[0] > 0
    steps = max(int(used.sum()), 1)
    of_step = np.maximum(np.cumsum(used) - 1, 0) * min(steps, MOST_BATCHES) // steps
    losses = {model: total[used] / weight[used] for model, (weight, total) in sums.items() if used.any()}
    return Batches(of_step.astype(np.int16), steps, losses)


def deal(
    engine: Engine, task: Task, plan: Plan, intervals: IntervalConfig, seed: int
) -> tuple[dict[Split, Resamples], Batches | None]:
    layout, resamples = engine.layout, dict[Split, Resamples]()
    splits: list[Split] = ["test", "train"] if layout.shapes.get("train") else ["test"]
    batches = {split: _batches(engine, task, plan, split) for split in splits if layout.timeline}
    for split in splits:
        make = partial(Resamples.make, layout, split, intervals.resamples, intervals.level, seed)
        resamples[split] = make(batches[split].of_step, cache(batches[split].count)) if batches else make()
    engine.change(replace(engine.design, assignments={split: own.assignment for split, own in resamples.items()}))
    return resamples, batches.get("test")
