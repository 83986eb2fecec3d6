"""Two classes, one of which is looked for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from evalreport.config.rules import ThresholdRule, check_cut, refuse, threshold_rule
from evalreport.config.schema import Config, RunConfig
from evalreport.diagnostics import confusion, curves, mistakes, notes
from evalreport.diagnostics.calibration import CALIBRATION
from evalreport.diagnostics.thresholds import DEARER_THAN_NO_MODEL, THRESHOLDS
from evalreport.errors import ConfigError, Key, examples, quoted, suggestion
from evalreport.inference.subset import Subset
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import (
    Classes,
    ClassSet,
    LabelSet,
    classes_in_truth,
    listed_classes,
    missing_words,
    usual_pair,
)
from evalreport.inputs.missing import CellReader
from evalreport.inputs.scores import ByClass, read_column, read_matrix, sigmoid
from evalreport.inputs.signs.decisions import PredictedLabel
from evalreport.inputs.signs.layouts import TableOfCounts
from evalreport.inputs.signs.other_truth import OtherTruth
from evalreport.inputs.signs.stand_ins import CodesAmongScores
from evalreport.inputs.signs.unfilled import UnfilledOutputs
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.inputs.telltales import is_of_its_label
from evalreport.metrics import cutoffs, diagnosis, labels, probability, recalibration, roc, summary
from evalreport.metrics.costs import BINARY_KINDS, Costs, by_outcome
from evalreport.metrics.declaration import MetricSpec
from evalreport.predictions import Layout, Output
from evalreport.results import Note, Topic
from evalreport.tables.spelling import identity
from evalreport.tables.table import Table
from evalreport.tasks.classification import OneClassARow, refuse_no_truth
from evalreport.tasks.task import check_prices, one_column, one_truth
from evalreport.text import is_number
from evalreport.truth import Array, Labels, Truth


class Binary(OneClassARow):
    name = "binary"
    signs = (
        PredictedLabel(),
        TableOfCounts(),
        CodesAmongScores(),
        OtherTruth(of_labels=True),
        UnfilledOutputs(("probability",)),
    )
    has_positive = True
    options = ("positive", "classes", "ordered", "costs", "decision_thresholds")
    outputs = ("prediction", "probability", "logit", "score", "confidence", "threshold", "estimator")
    metrics = (
        labels.ACCURACY,
        labels.BINARY_BALANCED_ACCURACY,
        *labels.RATES,
        labels.NPV,
        labels.SELECTION_RATE,
        labels.MCC,
        labels.KAPPA,
        roc.BINARY_ROC_AUC,
        roc.AVERAGE_PRECISION,
        probability.BINARY_LOG_LOSS,
        probability.BINARY_BRIER,
        probability.ECE,
        recalibration.SLOPE,
        recalibration.INTERCEPT,
    )
    on_request = (
        labels.F_BETA,
        labels.WITHIN_GRADES,
        *cutoffs.FAMILIES,
        cutoffs.KS,
        *diagnosis.RATIOS,
        *diagnosis.AT_PREVALENCE,
        probability.OE_RATIO,
        probability.NET_BENEFIT,
        probability.NET_BENEFIT_GAIN,
    )
    primary = ("roc_auc", "f1")
    headline = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1")
    row_metrics = ("accuracy",)
    diagnostics = (
        CALIBRATION,
        notes.IDENTICAL_TO_TRUTH,
        notes.no_better_than_trivial(("accuracy", "balanced_accuracy"), "roc_auc"),
        notes.inverted_score("roc_auc"),
        notes.MISCALIBRATED,
        notes.CLIPPED,
        mistakes.worst_rows(mistakes.BY_CONFIDENCE),
        curves.OF_POSITIVE_CLASS,
        THRESHOLDS,
        DEARER_THAN_NO_MODEL,
        confusion.MATRIX,
        mistakes.SUSPECT_LABELS,
        mistakes.changes(labels.wrong_labels),
    )
    sections = (Topic.CONFUSION, Topic.CURVES, Topic.CALIBRATION, Topic.THRESHOLDS, Topic.MISTAKES)

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        one_truth(config)
        count = len(config.classes or "ab")
        refuse(count != 2, ("classes",), f"a binary task has two classes, not {count}.")
        check_prices(config, BINARY_KINDS)

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "prediction", "confidence")
        key = (*key, "threshold")
        check_cut(key, run, [run.threshold] if isinstance(run.threshold, float) else [])
        if isinstance(run.threshold, dict):
            rule = threshold_rule(key, run.threshold)
            refuse(
                not (config.is_one_of_several or (config.data.parts and config.data.parts.validation)),
                key,
                "a rule is settled on validation rows, since one chosen on the test rows would flatter the model. "
                "Name them under `data`, as in `split: {column: part, validation: val, test: test}`.",
            )
            refuse(run.prediction, key, "the labels in `prediction` would win over this rule. Remove one of the two.")
            refuse(rule.metric == "cost" and config.costs is None, key, "this needs `costs`.")

    def rule(self, key: Key, run: RunConfig) -> ThresholdRule | None:
        return threshold_rule((*key, "threshold"), run.threshold) if isinstance(run.threshold, dict) else None

    def costs(self, config: Config, layout: Layout) -> Costs | None:
        return None if config.costs is None else by_outcome(check_prices(config, BINARY_KINDS))

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        families = (probability.NET_BENEFIT, probability.NET_BENEFIT_GAIN)
        named = [family.member(repr(risk)) for risk in config.decision_thresholds or () for family in families]
        return (*self.metrics, *named, *([probability.OE_RATIO] if config.report.terms == "clinical" else []))

    def counted_wrong(self, output: Output, truth: Truth, classes: ClassSet, unanswered: Array) -> Output:
        return replace(output, prediction=np.where(unanswered, 1 - truth.values, summary.given(output.prediction)))

    def sample_notes(self, subset: Subset) -> Iterable[Note]:
        return notes.imbalance(subset)

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        """The negative class, then the positive."""
        listed, given = job.config.classes, job.config.positive
        refuse_no_truth(job, sources, found[None])
        absent = missing_words(listed, list(found.values()))
        classes = listed_classes(listed) if listed else _two_in_truth(found[None])
        for text in filter(None, [given, *(value for column in found.values() for value in column.values)]):
            if len(classes.names) < 2:
                classes.include([text])
        positive = _positive(classes, given)
        names = [*classes.names, f"not {classes.names[0]}"]
        if given is not None and not listed and identity(given) == identity(names[positive]):
            names[positive] = given
        order = [1, 0] if listed and not positive else [0, 1]
        return ClassSet(
            Classes([names[1 - positive], names[positive]]),
            order,
            listed,
            absent,
            outcomes=frozenset(found[None].values) - absent,
        )

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Labels:
        return Labels(reader.labels(table, job.truth_columns[0], classes.absent).codes(classes.classes))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives, kind, prediction, values = run.gives, run.gives.score_key, None, None
        if isinstance(gives.prediction, str):
            prediction = reader.labels(table, gives.prediction, classes.absent).codes(classes.classes)
        if kind:
            key = (*run.place, kind)
            if (source := ByClass.find(table, gives.columns[kind], classes.listed, key)) is None:
                values = read_column(table, str(gives.columns[kind]), kind, reader)
            elif kind == "logit" and source.has(classes.classes, 0):
                # A network with two outputs gives a logit for each class, and only their difference means anything.
                values = np.diff(read_matrix(source, kind, classes.classes, [0, 1], reader).astype(float))[:, 0]
            else:
                values = read_column(source.table, source.names(classes.classes, [1])[0], kind, reader)
            if prediction is not None and reader.is_telling:
                _refuse_the_other_kind(kind, str(gives.columns[kind]), prediction, values, key)
        return self.complete(run, classes, prediction, values, kind)

    def complete(
        self, run: Run, classes: ClassSet, prediction: Array | None, scores: Array | None, kind: str | None
    ) -> Output:
        if scores is None:
            return Output(prediction, n_features=run.gives.n_features)
        score = scores[:, 1] if scores.ndim == 2 else scores
        if kind == "confidence":
            # Rounded, so that 1 − 0.7 ties with 0.3 as it would in a file of probabilities.
            complement = np.where(score.round(12) == score, (1 - score).round(12), 1 - score)
            score = np.where(prediction == 1, score, complement)
        chance = None if kind == "score" else sigmoid(score) if kind == "logit" else score
        output, threshold = (
            Output(prediction, score, chance, kind, n_features=run.gives.n_features),
            run.gives.threshold,
        )
        if prediction is not None or isinstance(threshold, dict) or (threshold is None and chance is None):
            return output
        return output.cut_at(0.5 if threshold is None else threshold)


def _two_in_truth(truth: LabelSet) -> Classes:
    classes, counts = classes_in_truth(truth), truth.counts
    if len(classes.names) > 2:
        task = "regression" if len(counts) > 20 and all(map(is_number, counts)) else "multiclass"
        raise truth.error(
            min(counts, key=counts.__getitem__),
            f"a binary task has two labels, but the truth has {examples(classes.names)}. "
            f"Mend the stray ones, empty those that mean missing, or use `task: {task}`.",
        )
    return classes


def _positive(classes: Classes, given: str | None) -> int:
    """Completes a usual pair of which only one occurs."""
    pair = usual_pair(classes.names)
    if len(classes.names) < 2 and pair:
        classes.include(("False", "True") if classes.names[0].lower() in ("true", "false") else pair)
    if given is None and not pair:
        example = f"`positive: {quoted(classes.names[0])}`"
        raise ConfigError(("positive",), f"say which of {examples(classes.names)} is the positive class: {example}.")
    if (positive := classes.find(pair[1] if pair and given is None else str(given))) is None:
        raise ConfigError(
            ("positive",), f"{quoted(given)} is not a label here. {suggestion(str(given), classes.names)}"
        )
    return positive


def _refuse_the_other_kind(kind: str, column: str, prediction: Array, values: Array, key: Key) -> None:
    negative, positive = (values[(prediction == label) & ~np.isnan(values)] for label in (0, 1))
    if kind == "confidence" and len(negative) > 1 and (negative < 0.5).all():
        problem = "every row predicted negative has a value below 0.5, so this is no confidence in its label."
        raise ConfigError(key, f"{problem} If it is of the positive class, name it under `probability`.")
    if kind != "confidence" and min(len(negative), len(positive)) > 2 and positive.max() < negative.min():
        problem = "every row predicted positive has a lower value than the others, so this is of the negative class."
        raise ConfigError(key, f"{problem} Save that of the positive class, or name the other class as `positive`.")
    ends = [(own.min(), own.max()) for own in (negative, positive) if len(own)]
    if kind == "probability" and len(negative) > 1 and ends[1:] and is_of_its_label(*ends):
        problem = f"{quoted(column)} seems to be of whichever label is predicted, and not of the positive class."
        raise ConfigError(key, f"{problem} Name it under `confidence`.")
