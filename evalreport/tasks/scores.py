"""Each row already holds its score, such as 0/1 or a judge's mark. There is no truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalreport.config.rules import refuse
from evalreport.config.schema import Config, RunConfig, ScoreConfig
from evalreport.diagnostics import mistakes
from evalreport.errors import EvalReportError, Key
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import ClassSet, flags, usual_pair
from evalreport.inputs.missing import CellReader
from evalreport.metrics.declaration import UNBOUNDED, MetricSpec, Naming, mean_of
from evalreport.metrics.labels import hit_rate
from evalreport.metrics.summary import Rows, mean_cell
from evalreport.predictions import Layout, Output
from evalreport.results import Topic
from evalreport.tables.table import Table
from evalreport.tasks.task import Task, one_column
from evalreport.truth import Array, Truth


def _mark(rows: Rows) -> Array:
    return rows.prediction


class Scores(Task):
    name = "scores"
    options = ("score",)
    outputs = ("score",)
    primary = headline = row_metrics = ("mean",)
    diagnostics = (mistakes.DISAGREEMENTS,)
    sections = (Topic.DISAGREEMENTS,)

    def check_truth(self, config: Config) -> None:
        refuse(
            config.data.truth,
            ("data", "truth"),
            "each row already holds its score, so there is no truth. Remove this key.",
        )

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "score")

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        score = config.score or ScoreConfig()
        metric = MetricSpec("mean", mean_of(mean_cell("marks", _mark)), score.best, UNBOUNDED, unit="target")
        if layout.zero_or_one:
            metric = hit_rate("mean", "marks", _mark)
        sign, naming = -1 if score.best == "higher" else 1, Naming("mean", label=score.name)
        return [replace(metric, best=score.best, row_loss=lambda rows: sign * _mark(rows), naming=naming)]

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Truth:
        return Truth(np.zeros(len(table)))

    def read_output(self, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        column = str(run.gives.score)
        try:
            return Output(reader.numbers(table, column))
        except EvalReportError:
            if not usual_pair(table.coded(column).values):
                raise
        return Output(flags(reader.labels(table, column)).astype(float))  # true and false, yes and no
