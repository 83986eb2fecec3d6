"""What must be settled on the rows before any is resampled: threshold rules, and batches of time."""

from dataclasses import dataclass, replace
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
from evalreport.predictions import Split
from evalreport.results import ThresholdChoice
from evalreport.stats.dependence import batch_count, correlation_time
from evalreport.tasks.task import Task
from evalreport.truth import Array

_VALIDATION = RowFilter("validation")


def settle_thresholds(
    engine: Engine, rules: list[tuple[Run, ThresholdRule]], costs: Costs | None
) -> list[ThresholdChoice]:
    """Each run gets its own threshold, from the validation rows alone. The choices are those of first runs."""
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
    engine.change(replace(engine.design, thresholds=thresholds))
    return choices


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
    of_step: Array
    steps: int
    count: int
    reach: float


def _batches(engine: Engine, task: Task, plan: Plan, split: Split) -> Batches:
    """The dependence that counts is the longest in any model's loss, or in its difference from the first model's."""
    orders = []
    for model in (model for model in plan.by_model if model in engine.layout.shapes[split]):
        found = task.row_loss(plan.by_model[model], plan.primary)
        orders.append(Request(RowFilter(split), model, _loss_by_step(found[1] if found else _misranking)))
    engine.expect(orders)
    sums = np.array([engine.tally(selection, model)[summary] for selection, model, summary in orders])
    used = sums[0, 0] > 0
    losses = sums[:, 1, used] / sums[:, 0, used]
    reach = max(map(correlation_time, (*losses, *(losses[1:] - losses[0]))), default=1.0) if used.any() else 1.0
    steps = max(int(used.sum()), 1)
    count = batch_count(steps, reach)
    return Batches((np.maximum(np.cumsum(used) - 1, 0) * count // steps).astype(np.int16), steps, count, reach)


def deal(
    engine: Engine, task: Task, plan: Plan, intervals: IntervalConfig, seed: int
) -> tuple[dict[Split, Resamples], Batches | None]:
    layout = engine.layout
    splits: list[Split] = ["test", "train"] if layout.shapes.get("train") else ["test"]
    batches = {split: _batches(engine, task, plan, split) for split in splits if layout.timeline}
    draws = {
        split: Resamples.make(
            layout, split, intervals.resamples, intervals.level, seed, batches[split].of_step if batches else None
        )
        for split in splits
    }
    engine.change(replace(engine.design, assignments={split: found.assignment for split, found in draws.items()}))
    return draws, batches.get("test")
