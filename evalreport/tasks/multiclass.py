"""One of several classes for each row."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evalreport.config.rules import refuse
from evalreport.config.schema import Config, RunConfig
from evalreport.diagnostics import confusion, curves, mistakes, notes
from evalreport.diagnostics.calibration import CALIBRATION
from evalreport.errors import ConfigError, Key, examples, quoted, suggestion
from evalreport.inference.subset import Subset
from evalreport.inputs.class_columns import offered
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import (
    Classes,
    ClassSet,
    LabelSet,
    classes_in_truth,
    flags,
    listed_classes,
    missing_words,
    refuse_foreign_labels,
    refuse_other_codes,
    refuse_other_spellings,
    refuse_padding,
    with_strays,
)
from evalreport.inputs.missing import CellReader
from evalreport.inputs.scores import (
    ByClass,
    check_sums,
    read_column,
    read_scores,
    refuse_other_class_order,
    require_by_class,
    softmax,
)
from evalreport.inputs.signs.layouts import TableOfCounts
from evalreport.inputs.signs.other_truth import OtherTruth
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.metrics import labels, probability, roc
from evalreport.metrics.costs import Costs, by_table
from evalreport.metrics.summary import given
from evalreport.predictions import Layout, Output, top_class
from evalreport.results import Note, Topic
from evalreport.tables.table import Table
from evalreport.tasks.classification import BY_CLASS, MICRO_RATES, OneClassARow, refuse_no_truth, scored_classes
from evalreport.tasks.task import one_column
from evalreport.text import is_number
from evalreport.truth import Array, Labels, Truth

NO_ANSWER = "(no answer)"


class Multiclass(OneClassARow):
    name = "multiclass"
    signs = (TableOfCounts(), OtherTruth(of_labels=True))
    options = ("classes", "ordered", "costs")
    outputs = ("prediction", "probability", "logit", "score", "confidence", "estimator")
    metrics = (
        labels.ACCURACY,
        labels.BALANCED_ACCURACY,
        roc.TOP_5_ACCURACY,
        labels.MCC,
        labels.KAPPA,
        labels.KAPPA_QUADRATIC,
        probability.LOG_LOSS,
        probability.BRIER,
        probability.ECE,
        *(labels.as_accuracy(labels.RECALL, "weighted") if one.key == "recall_weighted" else one for one in BY_CLASS),
        *(labels.as_accuracy(rate, "micro") for rate in MICRO_RATES),
    )
    on_request = (labels.F_BETA_MACRO, roc.TOP_ACCURACY, labels.WITHIN_GRADES)
    primary = ("f1_macro",)
    headline = (
        "f1_macro",
        "accuracy",
        "precision_macro",
        "recall_macro",
        "kappa_quadratic",
        "roc_auc_macro",
        "log_loss",
    )
    row_metrics = ("accuracy",)
    diagnostics = (
        CALIBRATION,
        notes.IDENTICAL_TO_TRUTH,
        notes.no_better_than_trivial(("accuracy", "balanced_accuracy"), "roc_auc_macro"),
        notes.inverted_score("roc_auc_macro"),
        notes.MISCALIBRATED,
        notes.CLIPPED,
        notes.UNDEFINED_AS_ZERO,
        mistakes.worst_rows(mistakes.BY_CONFIDENCE),
        curves.OF_EACH_CLASS,
        confusion.MATRIX,
        confusion.CONFUSED_PAIRS,
        mistakes.SUSPECT_LABELS,
        mistakes.changes(labels.wrong_labels),
    )
    sections = (Topic.CONFUSION, Topic.CLASSES, Topic.CURVES, Topic.CALIBRATION, Topic.MISTAKES)

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        truth = config.data.truth
        refuse(
            isinstance(truth, list) and not truth[1:],
            ("data", "truth"),
            "name one column, or a list of one-hot columns.",
        )
        for label, row in (config.costs or {}).items():
            refuse(
                not isinstance(row, dict),
                ("costs", label),
                "give the true class, then the predicted one, as in {cat: {dog: 3}}.",
            )

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "prediction", "confidence")

    def costs(self, config: Config, layout: Layout) -> Costs | None:
        if config.costs is None:
            return None
        classes, table = Classes(layout.classes), 1 - np.eye(len(layout.classes))

        def find(label: str, key: Key) -> int:
            if (index := classes.find(label)) is None:
                raise ConfigError(key, f"{quoted(label)} is not a class. {suggestion(label, classes.names)}")
            return index

        for truth, row in config.costs.items():
            for predicted, cost in row.items() if isinstance(row, dict) else ():
                table[find(truth, ("costs", truth)), find(predicted, ("costs", truth, predicted))] = cost
        return by_table(table)

    def sample_notes(self, subset: Subset) -> Iterable[Note]:
        return notes.imbalance(subset)

    def labels_of_truth(self, job: Job, table: Table, reader: CellReader) -> LabelSet:
        if (one_hot := _one_hot(job, table)) is None:
            return super().labels_of_truth(job, table, reader)
        names = list(offered(one_hot.columns, one_hot.table))
        return LabelSet(dict.fromkeys(names, 1), dict.fromkeys(names, table.name))

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        named = self._named_classes(job, found, sources)
        if not any(job.config.missing_in(run.gives) == "wrong" for run in job.given_runs):
            return named
        refuse(job.config.ordered, ("ordered",), "no output has no grade, so it cannot be `wrong`. Remove one key.")
        last, classes = len(named.display_order), Classes([*named.classes.names, NO_ANSWER])
        refuse(
            len(classes.names) == last, ("classes",), f"{quoted(NO_ANSWER)} stands for no output. Rename that class."
        )
        return replace(
            named,
            classes=classes,
            display_order=[*named.display_order, last],
            strays=named.strays | {last},
            no_answer=last,
        )

    def counted_wrong(self, output: Output, truth: Truth, classes: ClassSet, unanswered: Array) -> Output:
        return replace(
            output, prediction=np.where(unanswered, np.int16(classes.no_answer or 0), given(output.prediction))
        )

    def _named_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        """Those listed, or else all that the truth, a prediction or a column of scores names, sorted."""
        listed, truth = job.config.classes, found[None]
        refuse_no_truth(job, sources, truth)
        absent = missing_words(listed, list(found.values()))
        if listed:
            return ClassSet(listed_classes(listed), list(range(len(listed))), listed, absent)
        classes = classes_in_truth(truth)
        for predicted in (column for key, column in found.items() if key):
            refuse_foreign_labels(predicted, Classes(truth.values))
            refuse_other_spellings(predicted, truth)
            refuse_other_codes(predicted, truth)
            classes.include(predicted.values)
        fractional = [name for name in classes.names if is_number(name) and not float(name).is_integer()]
        if len(fractional) > max(20, sum(truth.counts.values()) / 2):
            raise ConfigError(
                ("task",),
                f"most rows have a number of their own, such as {examples(fractional, 3)}. Use `task: regression`.",
            )
        classes.include(scored_classes(job, sources, classes))
        if job.given_runs and not any(run.gives.score_key not in (None, "confidence") for run in job.runs):
            refuse_padding(truth, Classes(label for key, own in found.items() if key for label in own.values))
        if job.config.ordered and not all(map(is_number, classes.names)):
            raise ConfigError(("ordered",), f"list {examples(classes.names)} in `classes`, from the lowest grade up.")
        return with_strays(classes, truth)

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Labels:
        if (one_hot := _one_hot(job, table)) is None:
            return Labels(reader.labels(table, job.truth_columns[0], classes.absent).codes(classes.classes))
        truth, ones, known = np.zeros(len(table), np.int16), np.zeros(len(table), int), np.ones(len(table), bool)
        for label, column in offered(one_hot.columns, one_hot.table).items():
            if (index := classes.classes.find(label)) is None:
                raise ConfigError(("classes",), f"the truth has the class {quoted(label)}. List it here too.")
            marks = flags(reader.labels(one_hot.table, column))
            truth[marks == 1], ones, known = index, ones + (marks == 1), known & (marks >= 0)
        if (wrong := known & (ones != 1)).any():
            problem = f"a one-hot truth has one 1 in each row, but this has {ones[wrong.argmax()]}."
            raise table.error(int(wrong.argmax()), None, f"{problem} For several labels a row, use `task: multilabel`.")
        return Labels(truth)

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives, kind, prediction, values = run.gives, run.gives.score_key, None, None
        if isinstance(gives.prediction, str):
            prediction = reader.labels(table, gives.prediction, classes.absent).codes(classes.classes)
        scored = frozenset[int]()
        if gives.confidence:
            confidence = read_column(table, gives.confidence, "confidence", reader)
            return replace(self.complete(run, classes, prediction, None, None), confidence=confidence)
        if kind:
            source = require_by_class(table, gives.columns[kind], classes, (*run.place, kind))
            values, scored = read_scores(source, kind, classes, reader)
            if kind == "probability":
                check_sums(values, table, classes.classes)
        return replace(self.complete(run, classes, prediction, values, kind), scored_classes=scored)

    def scored(self, job: Job, output: Output, truth: Truth, reader: CellReader) -> Output:
        if output.score is not None and output.score.shape[1] > 2 and reader.is_telling:
            refuse_other_class_order(output, truth, reader)
        return output

    def complete(
        self, run: Run, classes: ClassSet, prediction: Array | None, scores: Array | None, kind: str | None
    ) -> Output:
        if scores is None:
            return Output(prediction, n_features=run.gives.n_features)
        prediction, score = (
            top_class(scores) if prediction is None else prediction,
            softmax(scores) if kind == "logit" else scores,
        )
        return Output(prediction, score, None if kind == "score" else score, kind, n_features=run.gives.n_features)


def _one_hot(job: Job, table: Table) -> ByClass | None:
    """The truth's columns by class, unless it is one column of labels."""
    columns, listed, key = job.truth_columns, job.config.classes, ("data", "truth")
    if not columns[1:]:
        return ByClass.find(table, columns[0], listed, key) if table.holds_lists(columns[0]) else None
    named = listed and all(Classes(listed).find(column) is not None for column in columns)
    if listed and not named and len(listed) != len(columns):
        raise ConfigError(
            ("classes",), f"list one class for each of the {len(columns)} columns of the truth, in their order."
        )
    return ByClass(table, dict(zip(columns if named else listed or columns, columns, strict=True)), key)
