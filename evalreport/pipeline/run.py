"""The order of the work."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from evalreport.config.schema import Config
from evalreport.diagnostics.mistakes import changes
from evalreport.diagnostics.notes import sample_notes
from evalreport.diagnostics.residuals import residuals
from evalreport.diagnostics.trivial import trivial_values
from evalreport.inference.gaps import train_gaps
from evalreport.inference.plan import Plan, make_plan
from evalreport.inference.resampling import Draws, Subset
from evalreport.inference.standings import rank_models
from evalreport.inputs.assembly import Inputs
from evalreport.pipeline import subsets
from evalreport.pipeline.checking import cross_check
from evalreport.pipeline.overall import Overall
from evalreport.pipeline.workers import in_parallel
from evalreport.predictions import Predictions, Sample
from evalreport.results import DataInfo, Estimate, Findings, Gap, MetricInfo, ModelInfo, Note, Settings

Progress = Callable[[str], None]
_PER_MODEL = ("confusions", "confused_pairs", "curves", "calibration", "thresholds", "mistakes")


def find(config: Config, inputs: Inputs, progress: Progress) -> Findings:
    # One BLAS thread a job: the jobs fill the cores, and sums do not depend on how many there are.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        return _find(config, inputs, progress)


def _find(config: Config, inputs: Inputs, progress: Progress) -> Findings:
    predictions, (level, resamples) = inputs.predictions, (config.intervals.level, config.intervals.resamples)
    plan = make_plan(config, predictions)
    progress("Measuring and resampling")
    draws = Draws.make(predictions.test, resamples, level, config.seed)
    subset = Subset(predictions.test, draws)
    trivial = trivial_values(subset.sample, plan.overall)
    models = in_parallel(Overall(predictions, subset, plan, trivial, config.report.row_ids).assess, config.models)
    readings = {name: found.readings for name, found in zip(config.models, models, strict=True)}
    estimates = subsets.to_estimates(readings, subset)
    keys = [metric.key for metric in plan.overall]
    standings, comparisons = rank_models(readings, keys, plan.primary.key, config.baseline, subset)
    baseline = config.baseline or standings[0].best
    progress("Measuring subsets")
    sliced = subsets.measure_slices(predictions, draws, plan)
    gates = subsets.judge_gates(plan, readings, subset, None) | sliced.gates
    train, gaps = _training(config, predictions.train, plan, estimates)
    progress("Checking against scikit-learn")
    check, notes = cross_check(subset, readings)
    notes += [note for note in inputs.notes if note.code == "group_leak"]
    notes += [_overfitting(gap) for gap in gaps if gap.flagged]
    notes += [note for found in models for note in found.notes]
    notes += sample_notes(subset.sample, subset.n, subset.size)
    notes += subsets.pooling_notes(estimates, sliced.folds, plan)
    notes += [note for note in inputs.notes if note.code != "group_leak"]
    per_model: dict[str, Any] = {
        name: [item for found in models for item in found.records.get(name, [])] for name in _PER_MODEL
    }
    return Findings(
        task=config.task,
        title=config.title,
        description=config.description,
        language=config.language,
        data=_describe_data(config, predictions),
        settings=Settings(
            level=level,
            resamples=resamples,
            blocks=draws.n_units if draws.blocked else None,
            seed=config.seed,
            baseline=baseline,
            headline=plan.headline,
        ),
        models=_describe_models(config, predictions.test),
        metrics=_describe_metrics(plan),
        fitting=inputs.fitting,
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
        residuals=[] if predictions.test.classes else residuals(subset.sample),
        changes=changes(predictions.test, baseline) if baseline else [],
        **per_model,
    )


def _training(
    config: Config, train: Sample | None, plan: Plan, test: list[Estimate]
) -> tuple[list[Estimate], list[Gap]]:
    if train is None:
        return [], []
    # Resamples of their own, so that the test rows get the intervals that they would get alone.
    subset = Subset(train, Draws.make(train, config.intervals.resamples, config.intervals.level, [config.seed, 1]))
    estimates = subsets.to_estimates(subsets.read_subset(subset, plan), subset, split="train")
    sides = subsets.on_primary(test, plan), subsets.on_primary(estimates, plan)
    return estimates, train_gaps(*sides, plan.primary, config.intervals.level)


def _overfitting(gap: Gap) -> Note:
    return Note(
        code="overfitting", model=gap.model, params={"metric": gap.metric, "test": gap.value, "train": gap.other}
    )


def _describe_data(config: Config, predictions: Predictions) -> DataInfo:
    sample, order = predictions.test, predictions.display_order
    totals = sample.class_totals()
    return DataInfo(
        n=len(sample),
        n_train=None if predictions.train is None else len(predictions.train),
        groups=None if sample.group is None else len(np.unique(sample.group)),
        weighted=sample.weight is not None,
        classes=[sample.classes[index] for index in order],
        class_counts=[int(totals[index]) for index in order],
        positive=sample.classes[1] if sample.task == "binary" else None,
        row_names=predictions.row_name_kind if config.report.row_ids else None,
        fold_column=next((next(iter(part.slices[0])) for part in predictions.slicings if part.is_folds), None),
        fingerprint=predictions.fingerprint,
    )


def _describe_models(config: Config, sample: Sample) -> list[ModelInfo]:
    return [
        ModelInfo(
            name=name,
            gives=list(model.columns) or ["prediction", *filter(None, [sample.outputs[name].score_kind])],
            threshold=sample.outputs[name].threshold,
            n_features=sample.outputs[name].n_features,
            estimator=model.estimator,
            params=json.dumps(model.params, ensure_ascii=False, default=repr) if model.params else None,
        )
        for name, model in config.models.items()
    ]


def _describe_metrics(plan: Plan) -> list[MetricInfo]:
    return [
        MetricInfo(
            key=metric.key,
            direction="target" if isinstance(metric.best, float) else metric.best,
            target=metric.best if isinstance(metric.best, float) else None,
            in_target_units=metric.in_target_units,
        )
        for metric in plan.metrics
    ]
