"""One test set, from its loaded rows to its findings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args, get_origin

from evalreport.analyses import ANALYSES, design
from evalreport.analyses.declaration import ALL_ROWS, Evaluation
from evalreport.analyses.plan import make_plan
from evalreport.engine.tallying import Engine
from evalreport.inputs.loading import Inputs
from evalreport.metrics.declaration import MetricSpec
from evalreport.pipeline import describing
from evalreport.predictions import TRIVIAL
from evalreport.results import Findings, Record
from evalreport.tasks.task import Task
from evalreport.wording.view import View

Progress = Callable[[str], None]


def prepare(
    task: Task,
    inputs: Inputs,
    engine: Engine,
    own_metrics: Sequence[MetricSpec],
    thresholds: design.ChosenThresholds | None,
) -> Evaluation:
    """`thresholds` are those that another test set's validation rows gave."""
    config, layout = inputs.job.config, inputs.layout
    rules = [(run, rule) for run in inputs.job.runs if (rule := task.rule(run.place, run.gives))]
    ruled = {run.key for run, _ in rules if layout.outputs[run.key].score is not None}
    outputs = {
        model: layout.outputs[model].cut_at(0.5) if model in ruled else layout.outputs[model] for model in layout.runs
    }
    plan = make_plan(config, task, layout, outputs, own_metrics)
    thresholds = thresholds or (
        design.settle_thresholds(engine, rules, plan.costs) if rules else design.ChosenThresholds()
    )
    engine.change(replace(engine.design, thresholds=thresholds.by_run))
    resamples, batches = design.deal(engine, task, plan, config.intervals, config.seed)
    if trivial_output := task.trivial(layout.mean_truth):
        if plan.costs:
            trivial_output = replace(trivial_output, prediction=engine.tally(ALL_ROWS)[plan.costs.cheapest])
        engine.design.constants[TRIVIAL] = trivial_output
        engine.release(ALL_ROWS)  # its rows were laid out before there was a trivial model
    return Evaluation(task, inputs, engine, plan, resamples, batches, thresholds)


def _by_field(records: list[Record]) -> dict[str, Any]:
    """A list takes all records of its type, and any other field the first."""
    by_type: dict[Any, list[Record]] = {}
    for record in records:
        by_type.setdefault(type(record), []).append(record)
    fields: dict[str, Any] = {}
    for name, field in Findings.model_fields.items():
        own = by_type.get((*get_args(field.annotation), field.annotation)[0], [])
        if get_origin(field.annotation) is list:
            fields[name] = own
        elif own:
            fields[name] = own[0]
    return fields


def find(evaluation: Evaluation, progress: Progress) -> Findings:
    evaluation.engine.expect(request for analysis in ANALYSES for request in analysis.reads(evaluation))
    for analysis in ANALYSES:
        if analysis.progress:
            progress(analysis.progress)
        evaluation.records += list(analysis.find(evaluation))
    config = evaluation.config
    fields = _by_field([*evaluation.records, *describing.describe(evaluation)])
    fields |= {"task": evaluation.task.name, "sections": list(evaluation.task.sections), "trivial": evaluation.trivial}
    fields["verdicts"] = [fields["verdict"]]
    findings = Findings(title=config.title, description=config.description, language=config.language, **fields)
    _drop_what_is_never_drawn(findings)
    return findings


def _drop_what_is_never_drawn(findings: Findings) -> None:
    """Of many models, only the leaders get changed rows, a smooth curve and the counts at each threshold."""
    featured = View(findings).featured
    findings.changed_rows = [item for item in findings.changed_rows if item.model in featured]
    for item in (item for item in findings.calibration if item.model not in featured):
        item.groups, item.curve, item.edges, item.shares = [], None, [], []
    for point in (point for own in findings.thresholds if own.model not in featured for point in own.points):
        point.counts = {}
        point.measures.pop("npv", None)
