"""What `results.json` says about the data, the models and the metrics."""

import json
import math
from collections.abc import Iterator

from evalreport.analyses.declaration import Evaluation
from evalreport.analyses.design import Batches
from evalreport.config.schema import BalanceConfig, Config, FollowUpConfig
from evalreport.engine.accumulating import RowFilter
from evalreport.engine.draws import FEWEST_SERIES
from evalreport.engine.tallying import Engine
from evalreport.inputs.loading import Inputs
from evalreport.metrics.declaration import MetricSpec
from evalreport.results import METHODS_REVISION, DataInfo, MetricInfo, ModelInfo, Record, Settings, TimeInfo
from evalreport.wording.catalogue import Wording


def describe_data(inputs: Inputs, engine: Engine, batches: Batches | None) -> DataInfo:
    layout, config, totals = inputs.layout, inputs.job.config, engine.row_counts(RowFilter()).class_rows
    time = None
    if layout.timeline and batches:
        time = TimeInfo(
            column=layout.timeline.column,
            is_date=layout.timeline.is_date,
            steps=batches.steps,
            batches=min(batches.count((model,)) for model in layout.runs),
            correlation_steps=max(batches.reach((model,)) for model in layout.runs),
            clustered="groups" if layout.groups else "series" if len(layout.series) >= FEWEST_SERIES else None,
            series=len(layout.series) if config.data.series else None,
            season=layout.history.season if layout.history else None,
        )
    return DataInfo(
        n=layout.rows["test"],
        n_train=layout.rows["train"] if layout.shapes.get("train") else None,
        n_validation=layout.rows.get("validation"),
        groups=inputs.groups.count if inputs.groups else len(layout.groups.get("test", ())) or None,
        groups_estimated=bool(inputs.groups and inputs.groups.spelt is None),
        weighted=layout.heaviest is not None,
        classes=[layout.classes[index] for index in layout.display_order],
        class_counts=[int(totals[index]) for index in layout.display_order],
        positive=layout.classes[1] if layout.has_positive else None,
        row_names=inputs.row_name_kind if config.report.row_ids else None,
        fold_column=next((next(iter(part.slices[0])) for part in layout.slicings if part.kind == "folds"), None),
        fingerprint=inputs.fingerprint,
        time=time,
        flow=inputs.flow,
        no_answer=None if layout.no_answer is None else layout.classes[layout.no_answer],
        step_column=config.step_column if config.data.origin else None,
        follow_up_column=config.data.truth.time if isinstance(config.data.truth, FollowUpConfig) else None,
        counted_rows=layout.counted_rows,
        balanced=config.data.weight.balance if isinstance(config.data.weight, BalanceConfig) else None,
    )


def describe_models(config: Config, engine: Engine) -> list[ModelInfo]:
    models = []
    for name, model in config.models.items():
        runs, first = engine.layout.runs[name], model.listed_runs[0]
        output, cuts = (
            engine.tally(RowFilter(), name).output,
            [engine.tally(RowFilter(), run).output.threshold for run in runs],
        )
        given = [*first.columns, *first.columns_by_level]
        models.append(
            ModelInfo(
                name=name,
                gives=given or ["prediction", *filter(None, [output.score_kind])],
                threshold=output.threshold,
                n_features=output.n_features,
                estimator=first.estimator,
                params=json.dumps(first.params, ensure_ascii=False, default=repr) if first.params else None,
                runs=len(runs) if runs[1:] else None,
                run_thresholds=[cut for cut in cuts if isinstance(cut, float)] if len(set(map(str, cuts))) > 1 else [],
                missing=None if model.report or config.missing_in(first) == "error" else config.missing_in(first),
                report=(model.model or name) if model.report else None,
            )
        )
    return models


def describe_metric(metric: MetricSpec, *, streamed: bool) -> MetricInfo:
    naming, (low, high) = metric.named, metric.bounds
    info = MetricInfo(
        key=metric.key,
        direction="target" if isinstance(metric.best, float) else metric.best or "none",
        target=metric.best if isinstance(metric.best, float) else None,
        in_target_units=metric.unit == "target",
        name=naming.label,
        family=None if naming.label else naming.family,
        average=naming.average,
        parameter=naming.parameter,
        bounds=(low if math.isfinite(low) else None, high if math.isfinite(high) else None),
        unit=metric.unit,
        binned=streamed and metric.recipe.sorts,
        linearised=metric.recipe.linearised,
        is_score=naming.is_score,
        unit_name=naming.unit,
        users_own=naming.family is None,
    )
    return info.model_copy(update={"name": naming.label or Wording("en", metrics=[info]).metric(metric.key)})


def describe(evaluation: Evaluation) -> Iterator[Record]:
    config, inputs, resamples = evaluation.config, evaluation.inputs, evaluation.resamples["test"]
    is_streamed = evaluation.layout.fineness is not None
    data = describe_data(inputs, evaluation.engine, evaluation.batches)
    yield data.model_copy(update={"n_validation": evaluation.thresholds.rows or data.n_validation})
    yield from describe_models(config, evaluation.engine)
    yield from (describe_metric(metric, streamed=is_streamed) for metric in evaluation.plan.metrics)
    yield from [inputs.fitted.described] if inputs.fitted else []
    yield Settings(
        level=resamples.level,
        resamples=config.intervals.resamples,
        blocks=resamples.assignment.n_units if resamples.blocked else None,
        seed=config.seed,
        baseline=evaluation.baseline,
        headline=evaluation.plan.headline,
        revision=METHODS_REVISION,
        streamed=is_streamed,
        costs=config.costs,
        terms=config.report.terms,
        columns=config.report.columns,
        options={
            key: value
            for key in ("relevant", "strict")
            if (value := getattr(config, key)) is not None and value is not False
        },
        trivial="seasonal" if (config.data.season or 1) > 1 else "cheapest" if config.costs is not None else None,
    )
