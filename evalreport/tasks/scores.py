"""Each row already holds its score, such as 0/1 or a judge's mark. There is no truth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalreport.config.directions import shared_direction
from evalreport.config.rules import given_runs, refuse
from evalreport.config.schema import Config, ModelConfig, RunConfig, ScoreConfig
from evalreport.diagnostics import mistakes
from evalreport.errors import EvalReportError, Key, quoted
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.marks import read_marks
from evalreport.inputs.missing import CellReader
from evalreport.inputs.signs.failures import FailedState
from evalreport.inputs.signs.stand_ins import CodesAmongMarks
from evalreport.metrics.declaration import MetricSpec, Naming
from evalreport.metrics.marks import mean_mark
from evalreport.metrics.summary import given
from evalreport.predictions import MARK, Layout, Output
from evalreport.results import Topic
from evalreport.tables.table import Table
from evalreport.tasks.task import Task, one_column
from evalreport.truth import Array, Truth


def _leading(config: Config) -> str:
    """The score that stands for a run's output in lists of rows, and for a user's own metric."""
    stem = (config.primary or "").partition("@")[0]
    return stem if stem in config.scores else next(iter(config.scores))


def _is_lower_better(config: Config) -> bool:
    return (config.score or config.scores[_leading(config)]).best == "lower"


def _reading_score(model: ModelConfig, key: str) -> ModelConfig:
    runs = model.runs
    if isinstance(runs, list):
        runs = [run.model_copy(update={"score": (run.scores or {}).get(key)}) for run in runs]
    return (
        model if model.report else model.model_copy(update={"score": (model.scores or {}).get(key, key), "runs": runs})
    )


def _direction(config: Config) -> ScoreConfig:
    score = config.score or ScoreConfig()
    columns = [str(run.score) for _, run in given_runs(config)]
    best, name = score.best or shared_direction(score.name, columns), score.name or "".join(columns[:1])
    refuse(not best, ("score",), f"say whether a higher or a lower {quoted(name)} is better, as in `best: lower`.")
    return score.model_copy(update={"best": best})


class Scores(Task):
    name = "scores"
    signs = (CodesAmongMarks(), FailedState())
    options = ("score",)
    outputs = ("score",)
    headline = row_metrics = ("mean",)
    diagnostics = (mistakes.changes(lambda rows: rows.output.arrays["loss"]),)
    sections = (Topic.MISTAKES,)

    def with_defaults(self, config: Config) -> Config:
        if not config.scores:
            return config.model_copy(update={"score": _direction(config)})
        refuse(config.score, ("score",), "`scores` already says what each score is. Remove this key.")
        for key, run in given_runs(config):
            refuse(run.score, (*key, "score"), "with several `scores`, name the model's columns under `scores`.")
        models = {name: _reading_score(model, _leading(config)) for name, model in config.models.items()}
        return config.model_copy(update={"models": models})

    def check_truth(self, config: Config) -> None:
        problem = "each row already holds its score, so there is no truth. Remove this key."
        refuse(config.data.truth, ("data", "truth"), problem)

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "score")
        problem = "lower is better here, so 0 is no mistake. Give a number that stands in."
        refuse(config.missing_in(run) == "wrong" and _is_lower_better(config), (*key, "missing"), problem)

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        if config.score is None:
            return []
        return [mean_mark("mean", MARK, config.score.best or "higher", Naming("mean", label=config.score.name), layout)]

    def usual_primary(self, config: Config) -> Sequence[str]:
        return list(config.scores) or ["mean"]

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Truth:
        return Truth(np.zeros(len(table)))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        return Output(read_marks(table, str(run.gives.score), reader))

    def counted_wrong(self, output: Output, truth: Truth, classes: ClassSet, unanswered: Array) -> Output:
        marks = np.where(unanswered, 0.0, given(output.prediction))
        if ((marks < 0) | (marks > 1)).any():
            raise EvalReportError(
                "`missing: wrong` is for marks from 0 to 1. Give the number that stands in, as in `missing: 0`."
            )
        return replace(output, prediction=marks, arrays={"loss": -marks})

    def scored(self, job: Job, output: Output, truth: Truth, reader: CellReader) -> Output:
        marks = given(output.prediction)
        return replace(output, arrays={"loss": marks if _is_lower_better(job.config) else -marks})
