"""Each model on all test rows: its metrics, and the diagnostics that share their tallies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, PlannedModel
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.inference.measurements import Measurements
from evalreport.inference.runs import over_runs
from evalreport.inference.subset import Subset
from evalreport.pipeline.measuring import read_runs
from evalreport.pipeline.plan import Plan
from evalreport.results import Record


@dataclass(frozen=True)
class Assessed:
    measured: MeasuredModel
    by_run: list[Measurements]  # without their resamples


def diagnostic_orders(diagnostics: Sequence[Diagnostic], planned: PlannedModel) -> Iterator[Request]:
    for diagnostic in (diagnostic for diagnostic in diagnostics if diagnostic.applies(planned)):
        yield from (Request(RowFilter(), planned.model, summary) for summary in diagnostic.reads(planned))


def _diagnose(diagnostics: Sequence[Diagnostic], measured: MeasuredModel) -> None:
    for diagnostic in diagnostics:
        if diagnostic.applies(measured.planned):
            measured.found.extend(list(diagnostic.find(measured)))


def assess(
    diagnostics: Sequence[Diagnostic],
    subset: Subset,
    plan: Plan,
    trivial: dict[str, float | None],
    planned: PlannedModel,
) -> Assessed:
    runs = read_runs(subset, planned.model, plan, "all test rows")
    measured = MeasuredModel(planned, subset, over_runs(runs, subset), trivial)
    _diagnose([diagnostic for diagnostic in diagnostics if not diagnostic.needs_baseline], measured)
    subset.engine.release(subset.selection, planned.model)
    bare = [
        {key: replace(measurement, resamples=None, left_out=None) for key, measurement in run.items()} for run in runs
    ]
    return Assessed(measured, bare)


def against_baseline(
    diagnostics: Sequence[Diagnostic], measured_models: list[MeasuredModel], baseline: str
) -> list[Record]:
    waiting = [diagnostic for diagnostic in diagnostics if diagnostic.needs_baseline]
    measured_models = [
        replace(measured, planned=replace(measured.planned, baseline=baseline), found=[])
        for measured in measured_models
    ]
    measured_models[0].subset.engine.expect(
        order for measured in measured_models for order in diagnostic_orders(waiting, measured.planned)
    )
    for measured in measured_models:
        _diagnose(waiting, measured)
    return [record for measured in measured_models for record in measured.found]
