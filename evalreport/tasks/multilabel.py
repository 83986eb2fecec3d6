"""Any number of labels for each row."""

from dataclasses import replace

import numpy as np

from evalreport.config.rules import check_cut, refuse
from evalreport.config.schema import Config, RunConfig
from evalreport.diagnostics import confusion, curves, mistakes, notes
from evalreport.errors import ConfigError, EvalReportError, Key, examples, quoted, suggestion
from evalreport.inputs.class_columns import is_by_class
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import (
    Classes,
    ClassSet,
    LabelSet,
    classes_in_truth,
    flags,
    listed_classes,
    with_strays,
)
from evalreport.inputs.missing import CellReader
from evalreport.inputs.scores import ByClass, read_scores, require_by_class, sigmoid
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.metrics import labels
from evalreport.predictions import Output, cut_for
from evalreport.results import Topic
from evalreport.tables.spelling import identity
from evalreport.tables.table import Table
from evalreport.tasks.classification import BY_CLASS, MICRO_RATES, scored_classes
from evalreport.tasks.task import Task
from evalreport.truth import Array, LabelSets

_LISTS = "a multilabel task takes a list of 0/1 columns, as in [cat, dog], or one column of label lists."


class Multilabel(Task):
    name = "multilabel"
    has_labels = True
    estimator_kind = "classifier"
    options = ("classes",)
    outputs = ("prediction", "probability", "logit", "score", "threshold", "estimator")
    metrics = (labels.SUBSET_ACCURACY, labels.HAMMING_LOSS, *BY_CLASS, *map(labels.pooled, MICRO_RATES))
    on_request = (labels.F_BETA_MACRO,)
    primary = ("f1_macro", "roc_auc_macro")
    headline = ("f1_macro", "f1_micro", "subset_accuracy", "hamming_loss", "roc_auc_macro", "average_precision_macro")
    row_metrics = ("hamming_loss",)
    diagnostics = (
        notes.IDENTICAL_TO_TRUTH,
        notes.no_better_than_trivial(("hamming_loss", "f1_macro"), "roc_auc_macro"),
        notes.inverted_score("roc_auc_macro"),
        notes.UNDEFINED_AS_ZERO,
        mistakes.worst_rows(mistakes.BY_WRONG_LABELS),
        curves.OF_EACH_CLASS,
        confusion.BY_LABEL,
        mistakes.changes(labels.wrong_labels),
    )
    sections = (Topic.CONFUSION, Topic.LABELS, Topic.CURVES, Topic.MISTAKES)

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        if config.classes and isinstance(truth := config.data.truth, list) and sorted(config.classes) != sorted(truth):
            raise ConfigError(("classes",), "in a multilabel task these are the columns of `data.truth`. Remove them.")

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        given = list(run.threshold.values()) if isinstance(run.threshold, dict) else [run.threshold or 0.0]
        cuts = [value for value in given if isinstance(value, float)]
        refuse(
            len(cuts) < len(given),
            (*key, "threshold"),
            "rules are for binary tasks. Give a number, or one for each label.",
        )
        check_cut((*key, "threshold"), run, cuts)

    def trivial(self, mean_truth: Array) -> Output:
        return Output(mean_truth[None] > 0.5, mean_truth[None], mean_truth[None])

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        if isinstance(job.config.data.truth, list):
            return {None: LabelSet({}, {})}
        if not sources.main.holds_lists(job.truth_columns[0]):
            raise ConfigError(("data", "truth"), _LISTS)
        found: FoundLabels = {None: _labels_in(sources.main, job.truth_columns[0])}
        for run in job.given_runs:
            column, table = run.gives.prediction, sources.by_run[run.key]
            if isinstance(column, str) and not is_by_class(column) and table.holds_lists(column):
                found[run.key] = _labels_in(table, column)
        return found

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        listed = job.config.classes
        if isinstance(columns := job.config.data.truth, list):
            classes, listed = Classes(listed or columns), listed or columns
            if len(classes.names) < len(columns):
                raise EvalReportError(
                    f"{sources.main.name}: two columns of the truth, {quoted(columns)}, name the same label."
                )
        elif listed:
            classes = listed_classes(listed)
        else:
            classes = classes_in_truth(found[None])
            classes.include(value for column in found.values() for value in column.values)
            classes.include(scored_classes(job, sources, classes))
            refuse(not classes.names, ("data", "truth"), "no row has any label.")
            return with_strays(classes, found[None])
        return ClassSet(classes, list(range(len(classes.names))), listed)

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> LabelSets:
        if isinstance(job.config.data.truth, list):
            return LabelSets(_read_flags(table, classes.classes.names, reader))
        return LabelSets(_read_lists(table, job.truth_columns[0], classes, reader, ("data", "truth")))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives, kind, key, prediction, values = run.gives, run.gives.score_key, (*run.place, "prediction"), None, None
        if (
            isinstance(gives.prediction, str)
            and not is_by_class(gives.prediction)
            and table.holds_lists(gives.prediction)
        ):
            prediction = _read_lists(table, gives.prediction, classes, reader, key)
        elif gives.prediction:
            source = require_by_class(table, gives.prediction, classes, key)
            prediction = _read_flags(table, source.names(classes.classes, classes.display_order), reader)
        scored = frozenset[int]()
        if kind:
            source = require_by_class(table, gives.columns[kind], classes, (*run.place, kind))
            values, scored = read_scores(source, kind, classes, reader)
        return replace(self.complete(run, classes, prediction, values, kind), scored_classes=scored)

    def complete(
        self, run: Run, classes: ClassSet, prediction: Array | None, scores: Array | None, kind: str | None
    ) -> Output:
        if scores is None:
            return Output(prediction, n_features=run.gives.n_features)
        probability, threshold = None if kind == "score" else sigmoid(scores) if kind == "logit" else scores, None
        if prediction is None and (run.gives.threshold is not None or probability is not None):
            threshold = _thresholds(run, classes.classes, has_default=probability is not None)
            typed = list(threshold.values()) if isinstance(threshold, dict) else [threshold]
            prediction = scores > np.array([cut_for(value, logit=kind == "logit") for value in typed])
        return Output(prediction, scores, probability, kind, threshold, run.gives.n_features)


def _holds_flags(table: Table, column: str) -> bool:
    """Whether the lists are rows of 0 and 1, not lists of labels, which would never hold one twice."""
    labels, rows, is_null = table.label_lists(column)
    lengths = np.bincount(rows, minlength=len(table))[~is_null]
    if not (len(lengths) and set(map(identity, labels.values)) <= {"0", "1"} and lengths.min() == lengths.max() > 1):
        return False
    return bool(lengths[0] > 2 or (labels.codes[0::2] == labels.codes[1::2]).any() or len(set(labels.codes[0::2])) > 1)


def _labels_in(table: Table, column: str) -> LabelSet:
    if _holds_flags(table, column):
        names = table.expand(column).names
        return LabelSet(dict.fromkeys(names, 1), dict.fromkeys(names, table.name))
    return LabelSet.of(table, column, *table.label_lists(column)[:2])


def _read_flags(table: Table, columns: list[str], reader: CellReader) -> Array:
    return np.array([flags(reader.labels(table, column)) == 1 for column in columns]).T


def _read_lists(table: Table, column: str, classes: ClassSet, reader: CellReader, key: Key) -> Array:
    if _holds_flags(table, column) and (source := ByClass.find(table, column, classes.listed, key)):
        return _read_flags(source.table, source.names(classes.classes, classes.display_order), reader)
    labels, rows, is_null = table.label_lists(column)
    reader.record(table, column, is_null)
    indices = [classes.classes.find(value) for value in labels.values]
    if None in indices:
        at = indices.index(None)
        problem = f"the label {quoted(labels.values[at])} is not one of {examples(classes.classes.names)}."
        raise table.error(
            int(rows[np.argmax(labels.codes == at)]), column, f"{problem} Mend it, or list it in `classes`."
        )
    found = np.zeros((len(table), len(classes.classes.names)), bool, order="F")
    found[rows[labels.codes >= 0], labels.mapped(indices)[labels.codes >= 0]] = True
    return found


def _thresholds(run: Run, classes: Classes, *, has_default: bool) -> float | dict[str, float]:
    threshold, key, given = run.gives.threshold, (*run.place, "threshold"), {}
    if not isinstance(threshold, dict):
        return 0.5 if threshold is None else threshold
    for label, value in threshold.items():
        if (index := classes.find(label)) is None:
            problem = f"{quoted(label)} is not a label, and threshold rules are for binary tasks."
            raise ConfigError((*key, label), f"{problem} {suggestion(label, classes.names)}")
        given[classes.names[index]] = float(value)
    if not has_default and (lacking := [label for label in classes.names if label not in given]):
        raise ConfigError(key, f"a score has no default threshold. Add one for {examples(lacking)}.")
    return {label: given.get(label, 0.5) for label in classes.names}
