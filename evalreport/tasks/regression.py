"""A number for each row, with quantiles or intervals where a model gives them."""

from collections.abc import Sequence

import numpy as np

from evalreport.config.schema import Config, RunConfig
from evalreport.diagnostics import forecasts as forecast_diagnostics
from evalreport.diagnostics import mistakes, notes
from evalreport.diagnostics.residuals import RESIDUALS
from evalreport.errors import ConfigError, Key, quoted
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.signs.other_truth import LogScale, OtherTruth
from evalreport.inputs.signs.series_totals import TotalSeries
from evalreport.inputs.signs.stand_ins import CodesAmongMeasurements, CopiedTruth
from evalreport.inputs.signs.unfilled import UnfilledOutputs, UnfilledTruth
from evalreport.metrics import correlation, forecasts, regression
from evalreport.metrics.costs import REGRESSION_KINDS, Costs, by_direction
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.quantiles import MEDIAN_AE
from evalreport.predictions import Layout, Output
from evalreport.results import Topic
from evalreport.tables.table import Table
from evalreport.tasks.task import Task, check_prices, one_column, one_truth
from evalreport.truth import Array, Truth


class Regression(Task):
    name = "regression"
    signs = (
        CodesAmongMeasurements(),
        CopiedTruth(),
        UnfilledTruth(),
        UnfilledOutputs(("prediction",)),
        TotalSeries(),
        OtherTruth(of_labels=False),
        LogScale(),
    )
    estimator_kind = "regressor"
    options = ("costs", "data.history")
    outputs = ("prediction", "quantiles", "intervals", "estimator")
    data_sets = ("diabetes",)
    metrics = (
        regression.MSE,
        regression.RMSE,
        regression.MAE,
        regression.R2,
        regression.ADJUSTED_R2,
        MEDIAN_AE,
        regression.MAX_ERROR,
        regression.MAPE,
        regression.BIAS,
        forecasts.MASE,
        forecasts.RMSSE,
        forecasts.WQL,
    )
    on_request = (
        regression.WITHIN,
        correlation.PEARSON,
        correlation.SPEARMAN,
        correlation.CCC,
        regression.RMSLE,
        regression.WAPE,
        regression.SMAPE,
        *regression.DEVIANCES,
        forecasts.PINBALL,
        forecasts.COVERAGE,
        forecasts.WIDTH,
        forecasts.WINKLER,
    )
    primary = ("rmse", "wql", "winkler")
    headline = ("rmse", "mse", "mae", "r2", "adjusted_r2")
    loss_against_trivial = "mse"
    row_metrics = ("mae", "wql")
    diagnostics = (
        notes.OVERFLOW,
        notes.IDENTICAL_TO_TRUTH,
        notes.NO_BETTER_THAN_TRIVIAL,
        notes.NEGATIVE_R2,
        notes.OUTLIERS,
        forecast_diagnostics.NO_BETTER_THAN_NAIVE,
        forecast_diagnostics.COVERAGE,
        mistakes.worst_rows(mistakes.BY_RESIDUAL),
        RESIDUALS,
        mistakes.changes(regression.absolute_error),
        forecast_diagnostics.TRACES,
    )
    sections = (Topic.RESIDUALS, Topic.COVERAGE, Topic.MISTAKES)

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        one_truth(config)
        check_prices(config, REGRESSION_KINDS)

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "prediction")

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        quantiles, intervals = _levels(layout)
        of_intervals = (forecasts.COVERAGE, forecasts.WIDTH, forecasts.WINKLER)
        return (
            *self.metrics,
            *map(forecasts.PINBALL.member, quantiles),
            *(family.member(level) for level in intervals for family in of_intervals),
        )

    def usual_headline(self, config: Config, layout: Layout) -> Sequence[str]:
        quantiles, intervals = _levels(layout)
        if not (quantiles or intervals or layout.history):
            return self.headline
        # Of several intervals, the one that most models give, and then the nearest to 80%.
        counts = [round(level, 12) for output in layout.outputs.values() for level in output.intervals]
        usual = sorted(intervals, key=lambda level: (-counts.count(float(level)), abs(float(level) - 0.8)))[:1]
        return (
            "rmse",
            "mae",
            "mase",
            "rmsse",
            "wql",
            *(f"{stem}@{level}" for level in usual for stem in ("coverage", "winkler")),
        )

    def costs(self, config: Config, layout: Layout) -> Costs | None:
        return None if config.costs is None else by_direction(check_prices(config, REGRESSION_KINDS))

    def trivial(self, mean_truth: Array) -> Output:
        return Output(mean_truth.reshape(1), n_features=0)

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Truth:
        return Truth(reader.numbers(table, job.truth_columns[0]))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives = run.gives
        quantiles = {
            round(level, 12): reader.numbers(table, column) for level, column in (gives.quantiles or {}).items()
        }
        intervals = {
            round(1 - 2 * level, 12): np.column_stack([lower, quantiles[round(1 - level, 12)]])
            for level, lower in quantiles.items()
            if level < 0.5 and round(1 - level, 12) in quantiles
        }
        for level, ends in (gives.intervals or {}).items():
            intervals[round(level, 12)] = bounds = np.column_stack([reader.numbers(table, column) for column in ends])
            if reader.is_telling and (bounds[:, 0] > bounds[:, 1]).all():
                raise ConfigError(
                    (*run.place, "intervals"),
                    f"{quoted(ends[0])} is always above {quoted(ends[1])}. Name the lower column first.",
                )
        prediction = (
            reader.numbers(table, gives.prediction) if isinstance(gives.prediction, str) else quantiles.get(0.5)
        )
        return Output(prediction, n_features=gives.n_features, quantiles=quantiles, intervals=intervals)


def _levels(layout: Layout) -> tuple[list[str], list[str]]:
    """Those of any model's quantiles, and of its intervals, as a key spells them."""
    outputs = layout.outputs.values()
    found = (
        {level for one in outputs for level in one.quantiles},
        {level for one in outputs for level in one.intervals},
    )
    return [repr(level) for level in sorted(found[0])], [repr(level) for level in sorted(found[1])]
