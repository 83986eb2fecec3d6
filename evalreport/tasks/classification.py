"""What the tasks with classes share."""

import re
from collections.abc import Iterator

import numpy as np

from evalreport.inputs.class_columns import unseen_classes
from evalreport.inputs.job import Job
from evalreport.inputs.labels import Classes, ClassSet, LabelSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.scores import ByClass
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.metrics import labels, roc
from evalreport.metrics.declaration import MetricSpec, average
from evalreport.predictions import Output
from evalreport.results import Note
from evalreport.tables.table import Table
from evalreport.tasks.task import Task
from evalreport.truth import Array

_RANKING = [roc.ROC_AUC, roc.AVERAGE_PRECISION]
BY_CLASS: list[MetricSpec] = [
    *labels.RATES,
    *_RANKING,
    *(
        average(
            metric,
            kind,
            roc.support if metric in _RANKING else labels.support,
            undefined_as_zero=metric is labels.PRECISION,
        )
        for kind in ("macro", "weighted")
        for metric in (*labels.RATES, *_RANKING)
    ),
]
MICRO_RATES = (labels.PRECISION, labels.RECALL, labels.F1)


_TAG = re.compile(r"[BI]|[BIESLU]-.+")
_QUERY = re.compile(r"(?i)q(uery|uestion)?[_ ]?(id|no)|query|topic([_ ]?id)?|(srch|search|user)[_ ]?id|クエリ(id)?")
_ITEM = re.compile(r"(?i)(doc(ument)?|passage|item|candidate|product|prop|movie)([_ ]?(id|no))?|[dp]id|文書(id)?")


class OneClassARow(Task):
    has_labels = True
    estimator_kind = "classifier"
    data_sets = ("breast_cancer", "digits", "wine", "iris")

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        found: FoundLabels = {None: self.labels_of_truth(job, sources.main, reader)}
        for run in job.given_runs:
            if isinstance(column := run.gives.prediction, str):
                found[run.key] = LabelSet.of(
                    sources.by_run[run.key], column, reader.coded(sources.by_run[run.key], column)
                )
        return found

    def labels_of_truth(self, job: Job, table: Table, reader: CellReader) -> LabelSet:
        return LabelSet.of(table, job.truth_columns[0], reader.coded(table, job.truth_columns[0]))

    def shape_notes(self, header: Table, classes: ClassSet) -> Iterator[Note]:
        names = classes.classes.names
        if sum(_TAG.fullmatch(name) is not None for name in names) >= max(2, len(names) - 2):
            yield Note(code="other_task", variant="spans")
        query, item = (next(filter(pattern.fullmatch, header.names), None) for pattern in (_QUERY, _ITEM))
        if query and item:
            yield Note(code="other_task", variant="ranking", params={"query": query, "item": item})

    def trivial(self, mean_truth: Array) -> Output:
        """The commonest class, with the classes' rates for probabilities."""
        score = mean_truth[1:] if self.has_positive else mean_truth[None]
        return Output(np.array([mean_truth.argmax()]), score, score)


def scored_classes(job: Job, sources: Sources, known: Classes) -> list[str]:
    """Those that have a score, though no label names them."""
    unseen = []
    for run in job.given_runs:
        kind = run.gives.score_key
        if kind and (
            source := ByClass.find(sources.by_run[run.key], run.gives.columns[kind], None, (*run.place, kind))
        ):
            if source.is_unlabelled:
                source.names(known, [])  # refuses labels that are no positions
            claimed = job.claimed(source.table, source.columns if isinstance(source.columns, str) else None)
            unseen += unseen_classes(source.columns, kind, source.table, known, () if source.table.parent else claimed)
    return unseen


def refuse_no_truth(job: Job, sources: Sources, truth: LabelSet) -> None:
    if not truth.values:
        raise sources.main.error(0, job.truth_columns[0], "every value in this column is missing.")
