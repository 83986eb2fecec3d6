"""The models on all test rows: their metrics, the verdict, gates and the task's diagnostics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from evalreport.analyses.declaration import ALL_ROWS, Analysis, Evaluation
from evalreport.analyses.measuring import read_runs, requests_for, to_estimates
from evalreport.analyses.trivial import trivial_requests, trivial_values
from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel
from evalreport.diagnostics.notes import sample_notes
from evalreport.engine.accumulating import Request
from evalreport.engine.threads import in_parallel
from evalreport.inference.gates import clears, judge, measure_for
from evalreport.inference.measurements import Measurements, read_metrics
from evalreport.inference.runs import over_runs
from evalreport.inference.standings import rank_models, resolutions
from evalreport.predictions import TRIVIAL
from evalreport.results import Note, Record
from evalreport.stats.dependence import FEWEST_BATCHES


def _diagnostics(evaluation: Evaluation, *, with_baseline: bool) -> list[Diagnostic]:
    return [diagnostic for diagnostic in evaluation.task.diagnostics if diagnostic.needs_baseline == with_baseline]


def _diagnostic_requests(evaluation: Evaluation, *, with_baseline: bool) -> Iterator[Request]:
    for planned in evaluation.planned:
        for diagnostic in _diagnostics(evaluation, with_baseline=with_baseline):
            for read in diagnostic.reads(planned) if diagnostic.applies(planned) else ():
                yield Request(ALL_ROWS, *read) if isinstance(read, tuple) else Request(ALL_ROWS, planned.model, read)


def _diagnose(diagnostics: Sequence[Diagnostic], measured: MeasuredModel) -> MeasuredModel:
    for diagnostic in diagnostics:
        if diagnostic.applies(measured.planned):
            measured.records.extend(list(diagnostic.find(measured)))
    return measured


def _measure(evaluation: Evaluation, trivial_loss: Measurements, planned: PlannedModel) -> MeasuredModel:
    subset = evaluation.subset
    runs = read_runs(subset, planned.model, evaluation.plan, "all test rows")
    measured = MeasuredModel(
        planned, subset.for_runs(planned.model), over_runs(runs, subset), evaluation.trivial, trivial_loss
    )
    _diagnose(_diagnostics(evaluation, with_baseline=False), measured)
    subset.engine.release(ALL_ROWS, planned.model)
    for run, own in zip(evaluation.layout.runs[planned.model], runs, strict=True):
        evaluation.by_run[run] = {key: replace(one, resamples=None, left_out=None) for key, one in own.items()}
    return measured


def _models(evaluation: Evaluation) -> Iterator[Record]:
    plan, subset = evaluation.plan, evaluation.subset
    tested = [metric for metric in plan.overall if metric.key == evaluation.task.loss_against_trivial]
    trivial_loss = read_metrics(subset, TRIVIAL, tested) if tested else {}
    evaluation.trivial = trivial_values(evaluation.engine, evaluation.task, plan.overall)
    for measured in in_parallel(partial(_measure, evaluation, trivial_loss), evaluation.planned, plan.threads):
        evaluation.measured[measured.model] = measured
        yield from measured.records
    measurements, keys = evaluation.measurements, [metric.key for metric in plan.overall]
    standings, comparisons = rank_models(measurements, keys, plan.primary.key, evaluation.config.baseline, subset)
    yield from (*to_estimates(measurements, subset), *standings, *comparisons)
    yield from resolutions(standings[0], measurements, comparisons, subset)
    for at, gate in enumerate(plan.gates):
        if not gate.slices:
            evaluation.gates[at] = judge(gate, measure_for(gate, measurements, subset))


def _model_requests(evaluation: Evaluation) -> Iterator[Request]:
    yield from requests_for(evaluation.layout, ALL_ROWS, evaluation.plan, evaluation.plan.overall)
    yield from trivial_requests(evaluation.engine, evaluation.task, evaluation.plan.overall)
    yield from _diagnostic_requests(evaluation, with_baseline=False)


def _against_baseline(evaluation: Evaluation) -> Iterator[Record]:
    if evaluation.baseline:
        evaluation.engine.expect(_diagnostic_requests(evaluation, with_baseline=True))
        for planned in evaluation.planned:
            measured = replace(evaluation.measured[planned.model], planned=planned, records=[])
            yield from _diagnose(_diagnostics(evaluation, with_baseline=True), measured).records
    evaluation.engine.release(ALL_ROWS)


def _threshold_rules(evaluation: Evaluation) -> Iterator[Record]:
    """A bar that was just reached on validation rows is missed by chance half the time, so only a clear miss counts."""
    for choice in evaluation.thresholds.choices:
        measurement = evaluation.measurements[choice.model].get((choice.rule, None))
        measure = measurement.measure if measurement else None
        held = None if choice.bar is None or measure is None else clears(measure.value, choice.bar, 1)
        yield choice.model_copy(update={"on_test": measure, "held": held})
        if choice.bar and measure and measure.high is not None and measure.high < choice.bar:
            yield Note(
                code="bar_missed",
                model=choice.model,
                params={"metric": choice.rule, "bar": choice.bar, "value": measure.value},
            )


def _sample_notes(evaluation: Evaluation) -> Iterator[Note]:
    subset, batches = evaluation.subset, evaluation.batches
    yield from (*sample_notes(subset), *evaluation.task.sample_notes(subset))
    if subset.resampled and batches:
        fewest = min((subset.for_runs(model) for model in evaluation.layout.runs), key=lambda own: own.batches)
        if fewest.n_clusters <= FEWEST_BATCHES:
            yield Note(code="short_series", params={"steps": batches.steps, "count": fewest.batches})
    yield from evaluation.inputs.notes


MODELS = Analysis(_models, _model_requests, "Measuring and resampling")
AGAINST_BASELINE = Analysis(_against_baseline, partial(_diagnostic_requests, with_baseline=True))
THRESHOLD_RULES = Analysis(_threshold_rules)
GATES = Analysis(lambda evaluation: (evaluation.gates[at] for at in sorted(evaluation.gates)))
SAMPLE_NOTES = Analysis(_sample_notes)
