"""The order of the work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from evalreport.diagnostics.declaration import MeasuredModel, PlannedModel
from evalreport.diagnostics.notes import sample_notes
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.engine.draws import Resamples
from evalreport.engine.tallying import Engine, MemoryEngine
from evalreport.engine.threads import in_parallel
from evalreport.inference.gaps import train_gaps
from evalreport.inference.gates import clears, judge, measure_for
from evalreport.inference.measurements import Measurements, number
from evalreport.inference.runs import odd_run
from evalreport.inference.standings import rank_models, resolutions
from evalreport.inference.subset import Subset
from evalreport.inputs.assembly import Inputs
from evalreport.metrics.declaration import MetricSpec
from evalreport.pipeline import describing, design, overall, subsets
from evalreport.pipeline.checking import cross_check
from evalreport.pipeline.measuring import orders_for, read_models, to_estimates
from evalreport.pipeline.plan import Plan, make_plan
from evalreport.pipeline.segments import find_segments
from evalreport.pipeline.trivial import TRIVIAL, trivial_orders, trivial_values
from evalreport.predictions import Split
from evalreport.results import (
    METHODS_REVISION,
    Calibration,
    Change,
    ConfusedPair,
    Confusion,
    Coverage,
    Curve,
    Disagreement,
    Estimate,
    Findings,
    Gap,
    Mistake,
    Note,
    Record,
    Residuals,
    RunSpread,
    Segment,
    SegmentSearch,
    Settings,
    ThresholdChoice,
    Thresholds,
    Trace,
)
from evalreport.stats.dependence import FEWEST_BATCHES
from evalreport.tasks.task import Task

Progress = Callable[[str], None]
R = TypeVar("R", bound=Record)
ALL_ROWS = RowFilter()
FEW_RUNS = 5
_MOST_SHOWN_COLUMNS = 6


def find(task: Task, inputs: Inputs, engine: Engine, own_metrics: Sequence[MetricSpec], progress: Progress) -> Findings:
    config, layout = inputs.job.config, inputs.layout
    rules = [(run, rule) for run in inputs.job.runs if (rule := task.rule(run))]
    ruled = {run.key for run, _ in rules if layout.outputs[run.key].score is not None}
    outputs = {
        model: layout.outputs[model].cut_at(0.5) if model in ruled else layout.outputs[model] for model in layout.runs
    }
    plan = make_plan(config, task, layout, outputs, own_metrics)

    choices = design.settle_thresholds(engine, rules, plan.costs) if rules else []
    draws, batches = design.deal(engine, task, plan, config.intervals, config.seed)
    search, segments = _segments(task, inputs, engine, plan, progress)
    if trivial_output := task.trivial(layout.mean_truth):
        engine.design.constants[TRIVIAL] = trivial_output
    outputs = {model: engine.tally(ALL_ROWS, model).output for model in layout.runs}
    settings = [
        PlannedModel(model, layout, outputs, plan.primary, plan.costs, config.report.row_ids, config.baseline)
        for model in layout.runs
    ]
    engine.expect(_orders(task, engine, plan, settings, list(draws)))

    progress("Measuring and resampling")
    subset = Subset(engine, ALL_ROWS, draws["test"])
    trivial = trivial_values(engine, task, plan.overall)
    assessed = list(
        in_parallel(partial(overall.assess, task.diagnostics, subset, plan, trivial), settings, plan.threads)
    )
    measured_models = [one.measured for one in assessed]
    measurements = {measured.model: measured.measurements for measured in measured_models}
    estimates = to_estimates(measurements, subset)
    standings, comparisons = rank_models(
        measurements, [metric.key for metric in plan.overall], plan.primary.key, config.baseline, subset
    )
    baseline = config.baseline or standings[0].best
    records = [record for measured in measured_models for record in measured.found]
    records += overall.against_baseline(task.diagnostics, measured_models, baseline) if baseline else []
    gates = {
        at: judge(gate, measure_for(gate, measurements, subset))
        for at, gate in enumerate(plan.gates)
        if not gate.slices
    }
    engine.release(ALL_ROWS)

    progress("Measuring subsets")
    sliced = subsets.measure_slices(engine, draws["test"], plan, baseline)
    gates |= sliced.gates
    train, gaps = _training(engine, plan, draws.get("train"), estimates)
    progress("Checking against scikit-learn")
    by_run = {
        run: found for one in assessed for run, found in zip(layout.runs[one.measured.model], one.by_run, strict=True)
    }
    check, notes = cross_check(engine, by_run)
    choices = [_on_test(choice, measurements[choice.model]) for choice in choices]

    notes += [note for note in inputs.notes if note.code in ("group_leak", "repeated_rows")]
    notes += [
        Note(code="overfitting", model=gap.model, params={"metric": gap.metric, "test": gap.value, "train": gap.other})
        for gap in gaps
        if gap.flagged
    ]
    notes += [
        *_of_kind(Note, records),
        *_odd_runs(measured_models, plan),
        *_missed_bars(choices),
        *subsets.reversals(estimates, sliced.comparisons, plan, subset.level),
    ]
    notes += [*sample_notes(subset), *task.sample_notes(subset), *_design_notes(subset, batches)]
    notes += subsets.pooling_notes(estimates, sliced.folds, plan)
    notes += [note for note in inputs.notes if note not in notes]
    return Findings(
        task=task.name,
        title=config.title,
        description=config.description,
        language=config.language,
        data=describing.describe_data(inputs, engine, batches),
        settings=Settings(
            level=subset.level,
            resamples=config.intervals.resamples,
            blocks=draws["test"].assignment.n_units if draws["test"].blocked else None,
            seed=config.seed,
            baseline=baseline,
            headline=plan.headline,
            revision=METHODS_REVISION,
            streamed=layout.fineness is not None,
            costs=config.costs,
        ),
        models=describing.describe_models(config, engine),
        metrics=[describing.describe_metric(metric, streamed=layout.fineness is not None) for metric in plan.metrics],
        fitting=inputs.fitted.described if inputs.fitted else None,
        verdict=standings[0],
        notes=notes,
        gates=[gates[index] for index in sorted(gates)],
        cross_check=check,
        estimates=estimates + train + sliced.estimates,
        trivial=trivial,
        comparisons=comparisons,
        standings=standings,
        slices=sliced.slices,
        slice_gaps=sliced.gaps,
        folds=sliced.folds,
        train_gaps=gaps,
        confusions=_of_kind(Confusion, records),
        confused_pairs=_of_kind(ConfusedPair, records),
        curves=_of_kind(Curve, records),
        calibration=_of_kind(Calibration, records),
        thresholds=_of_kind(Thresholds, records),
        residuals=_of_kind(Residuals, records),
        mistakes=_of_kind(Mistake, records),
        changes=_of_kind(Change, records),
        sections=[topic.value for topic in task.sections],
        resolutions=resolutions(standings[0], measurements, comparisons, subset),
        run_spreads=list(_run_spreads(measured_models, plan)),
        threshold_choices=choices,
        slice_comparisons=sliced.comparisons,
        spreads=sliced.spreads,
        segment_search=search,
        segments=segments,
        trends=subsets.trends(engine, plan),
        traces=_of_kind(Trace, records),
        coverages=_of_kind(Coverage, records),
        disagreements=_of_kind(Disagreement, records),
    )


def _of_kind(kind: type[R], records: list[Record]) -> list[R]:
    return [record for record in records if isinstance(record, kind)]


def _orders(
    task: Task, engine: Engine, plan: Plan, settings: list[PlannedModel], splits: list[Split]
) -> Iterator[Request]:
    for split in splits:
        yield from orders_for(engine.layout, RowFilter(split), plan, plan.overall if split == "test" else [])
    yield from trivial_orders(engine, task, plan.overall)
    for planned in settings:
        yield from overall.diagnostic_orders(task.diagnostics, planned)
    yield from subsets.slice_orders(engine.layout, plan)


def _segments(
    task: Task, inputs: Inputs, engine: Engine, plan: Plan, progress: Progress
) -> tuple[SegmentSearch | None, list[Segment]]:
    """From here on, a row that is shown carries its values in the segments' columns."""
    config, columns = inputs.job.config, inputs.spare_columns
    if not (config.segments and isinstance(engine, MemoryEngine)):
        return None, []
    progress("Searching for weak segments")
    search, segments = find_segments(engine, task, plan, columns, config.seed, config.intervals.level)
    named = {condition.column for segment in segments for condition in segment.conditions}
    shown = columns if isinstance(config.segments, list) else [column for column in columns if column.name in named]
    shown = sorted(shown, key=lambda column: column.name not in named)[:_MOST_SHOWN_COLUMNS]
    engine.change(replace(engine.design, more_of_row=lambda row: {column.name: column.shown(row) for column in shown}))
    return search, segments


def _training(
    engine: Engine, plan: Plan, draws: Resamples | None, test: list[Estimate]
) -> tuple[list[Estimate], list[Gap]]:
    if draws is None:
        return [], []
    subset = Subset(engine, RowFilter("train"), draws)
    estimates = to_estimates(read_models(subset, plan, "the training rows"), subset, split="train")
    engine.release(subset.selection)
    on_test = {estimate.model: estimate for estimate in test if estimate.metric == plan.primary.key}
    pairs = [(on_test[estimate.model], estimate) for estimate in estimates if estimate.metric == plan.primary.key]
    return estimates, train_gaps(pairs, plan.primary, draws.level)


def _on_test(choice: ThresholdChoice, measurements: Measurements) -> ThresholdChoice:
    measure = measurements[choice.rule, None].measure if (choice.rule, None) in measurements else None
    held = None if choice.bar is None or measure is None else clears(measure.value, choice.bar, 1)
    return choice.model_copy(update={"on_test": measure, "held": held})


def _missed_bars(choices: list[ThresholdChoice]) -> Iterator[Note]:
    """A bar that was just reached on validation rows is missed by chance half the time, so only a clear miss counts."""
    for choice in choices:
        if choice.bar and choice.on_test and choice.on_test.high is not None and choice.on_test.high < choice.bar:
            yield Note(
                code="bar_missed",
                model=choice.model,
                params={"metric": choice.rule, "bar": choice.bar, "value": choice.on_test.value},
            )


def _design_notes(subset: Subset, batches: design.Batches | None) -> Iterator[Note]:
    if subset.resampled and batches and batches.count <= FEWEST_BATCHES:
        yield Note(code="short_series", params={"steps": batches.steps, "count": batches.count})
    runs = subset.layout.runs
    if few := [model for model, own in runs.items() if 1 < len(own) < FEW_RUNS]:
        yield Note(code="few_runs", params={"models": few, "count": FEW_RUNS})
    if (single := [model for model, own in runs.items() if not own[1:]]) and len(single) < len(runs):
        yield Note(code="few_runs", variant="single", params={"models": single})


def _odd_runs(measured_models: list[MeasuredModel], plan: Plan) -> Iterator[Note]:
    """The other notes see only a model's first run, and a mean hides one that leaked or collapsed."""
    for measured in measured_models:
        if found := odd_run(measured.measurements[plan.primary.key, None]):
            index, value, others = found
            yield Note(
                code="odd_run",
                model=measured.model,
                params={"metric": plan.primary.key, "run": index + 1, "value": value, "others": others},
            )


def _run_spreads(measured_models: list[MeasuredModel], plan: Plan) -> Iterator[RunSpread]:
    for measured in measured_models:
        measurement = measured.measurements[plan.primary.key, None]
        if measurement.run_values is not None:
            of_rows = measurement.error * measured.subset.widening
            share = 1 / (1 + (of_rows / measurement.run_error) ** 2) if measurement.run_error else 0 * of_rows
            yield RunSpread(
                model=measured.model,
                metric=plan.primary.key,
                values=measurement.run_values.tolist(),
                share_of_runs=number(share),
            )
