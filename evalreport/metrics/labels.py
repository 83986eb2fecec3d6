"""Metrics of predicted labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evalreport.metrics.declaration import (
    SIGNED,
    Metric,
    StandardError,
    average,
    from_sklearn,
    proportion,
    sklearn_metrics,
)
from evalreport.metrics.tally import Rows, Sums, ratio, remainder, weight
from evalreport.predictions import Array


class Outcomes(NamedTuple):
    """The weight of each outcome, for each class against the rest."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array


def is_correct(rows: Rows) -> Array:
    same = rows.prediction == rows.truth
    return np.asarray(same.all(axis=1) if same.ndim == 2 else same)


def correct(rows: Rows) -> Array:
    return rows.total(is_correct(rows))


def class_counts(rows: Rows) -> Array:
    """Units × (true positives, false positives, false negatives) × classes."""
    truth, prediction, k = rows.truth, rows.prediction, rows.n_classes
    if truth.ndim == 2:
        by_label = [rows.total_by(prediction[:, label] + 2 * truth[:, label], 4) for label in range(k)]
        return np.stack(by_label, axis=-1)[:, [3, 1, 2]]
    wrong = truth != prediction
    right_and_missed = rows.total_by(truth + k * wrong, 2 * k)
    return np.stack([right_and_missed[:, :k], rows.total_by(prediction, k, wrong), right_and_missed[:, k:]], axis=1)


def outcomes(sums: Sums) -> Outcomes:
    tp, fp, fn = np.moveaxis(sums[class_counts], -2, 0)
    return Outcomes(tp, fp, fn, remainder(sums[weight][..., None], tp + fp + fn))


def support(sums: Sums) -> Array:
    return np.asarray(sums[class_counts][..., 0, :] + sums[class_counts][..., 2, :])


def _predicted(sums: Sums) -> Array:
    return np.asarray(sums[class_counts][..., 0, :] + sums[class_counts][..., 1, :])


def _classes_reference(rows: Rows) -> Any:
    return sklearn_metrics().precision_recall_fscore_support(
        rows.truth, rows.prediction, labels=range(rows.n_classes), sample_weight=rows.weight, zero_division=np.nan
    )


def _rest_reference(rows: Rows) -> Array:
    tables = sklearn_metrics().multilabel_confusion_matrix(
        rows.truth, rows.prediction, labels=range(rows.n_classes), sample_weight=rows.weight
    )
    negatives = tables[:, 0, 0] + np.array([tables[:, 0, 1], tables[:, 1, 0]])
    return ratio(tables[:, 0, 0], np.where(negatives > 1e-12 * tables[0].sum(), negatives, 0))


def _rate(key: str, parts: Callable[[Outcomes], tuple[Array, Array]], **rest: Any) -> Metric:
    return proportion(key, lambda sums: parts(outcomes(sums)), per_class=True, **rest)


PRECISION = _rate(
    "precision",
    lambda o: (o.tp, o.tp + o.fp),
    undefined="none_predicted_positive",
    reference=lambda rows: rows.summary(_classes_reference)[0],
)
RECALL = _rate(
    "recall",
    lambda o: (o.tp, o.tp + o.fn),
    undefined="no_positives",
    reference=lambda rows: rows.summary(_classes_reference)[1],
)
SPECIFICITY = _rate(
    "specificity",
    lambda o: (o.tn, o.tn + o.fp),
    undefined="no_negatives",
    reference=lambda rows: rows.summary(_rest_reference)[0],
)
NPV = _rate(
    "npv",
    lambda o: (o.tn, o.tn + o.fn),
    undefined="none_predicted_negative",
    reference=lambda rows: rows.summary(_rest_reference)[1],
)
# F1 is a rising function of TP / (TP + FP + FN), which is a proportion.
F1 = _rate(
    "f1",
    lambda o: (o.tp, o.tp + o.fp + o.fn),
    then=lambda share: 2 * share / (1 + share),
    undefined="no_positives_at_all",
    reference=lambda rows: rows.summary(_classes_reference)[2],
)


def micro(of: Metric) -> Metric:
    """The metric on the outcomes of all classes added together."""
    by_class: Any = of.interval

    def parts(sums: Sums) -> tuple[Array, Array]:
        successes, trials = by_class.parts(sums)
        return successes.sum(axis=-1), trials.sum(axis=-1)

    key, reference = f"{of.key}_micro", from_sklearn(f"{of.key}_score", average="micro")
    return proportion(key, parts, then=by_class.then, pools_labels=True, undefined=of.undefined, reference=reference)


def _commonest_and_rest(sums: Sums) -> tuple[Array, Array]:
    commonest = support(sums)[..., support(sums.whole).argmax()]
    return commonest, remainder(sums[weight], commonest)


def _beyond_chance(sums: Sums, first: Array, second: Array) -> Array:
    """The weight of the pairs of rows in which `first` and `second` name different classes."""
    return np.asarray((first * remainder(sums[weight][..., None], second)).sum(axis=-1))


def _kappa(sums: Sums) -> Array:
    wrong = outcomes(sums).fn.sum(axis=-1)
    return 1 - ratio(wrong * sums[weight], _beyond_chance(sums, support(sums), _predicted(sums)))


def _mcc(sums: Sums) -> Array:
    actual, predicted, o = support(sums), _predicted(sums), outcomes(sums)
    spreads = _beyond_chance(sums, actual, actual) * _beyond_chance(sums, predicted, predicted)
    return ratio((o.tp * o.tn - o.fp * o.fn).sum(axis=-1), np.sqrt(spreads))


def squared_grade_error(rows: Rows) -> Array:
    return rows.total((rows.prediction.astype(float) - rows.truth) ** 2)


def _kappa_quadratic(sums: Sums) -> Array:
    grades = np.arange(sums.rows.n_classes) - support(sums.whole).argmax()
    actual, predicted = support(sums), _predicted(sums)
    crossed = 2 * ratio((actual @ grades) * (predicted @ grades), sums[weight])
    return 1 - ratio(sums[squared_grade_error], remainder((actual + predicted) @ grades**2, crossed))


def _wrong_labels(sums: Sums) -> tuple[Array, Array]:
    o = outcomes(sums)
    return (o.fp + o.fn).sum(axis=-1), sums[weight] * sums.rows.n_classes


def _agreement(key: str, formula: Callable[[Sums], Array], **rest: Any) -> Metric:
    return Metric(key, formula, StandardError(_commonest_and_rest), bounds=SIGNED, **rest)


ACCURACY = proportion(
    "accuracy", lambda sums: (sums[correct], sums[weight]), reference=from_sklearn("accuracy_score"), correct=is_correct
)
SUBSET_ACCURACY = replace(ACCURACY, key="subset_accuracy")
HAMMING_LOSS = proportion(
    "hamming_loss", _wrong_labels, pools_labels=True, best="lower", reference=from_sklearn("hamming_loss")
)
BALANCED_ACCURACY = replace(
    average("balanced_accuracy", RECALL, support=support, weighted=False),
    reference=from_sklearn("balanced_accuracy_score"),
)
BINARY_BALANCED_ACCURACY = replace(
    BALANCED_ACCURACY, formula=lambda sums: RECALL.formula(sums).mean(axis=-1), undefined="one_class"
)
MCC = _agreement("mcc", _mcc, undefined="one_class_either_side", reference=from_sklearn("matthews_corrcoef"))
KAPPA = _agreement("kappa", _kappa, undefined="one_class_both_sides", reference=from_sklearn("cohen_kappa_score"))
KAPPA_QUADRATIC = _agreement(
    "kappa_quadratic",
    _kappa_quadratic,
    undefined="one_class_both_sides",
    applies=lambda sample, output: sample.ordered,
    condition="`ordered: true`",
    reference=lambda rows: from_sklearn("cohen_kappa_score", weights="quadratic", labels=range(rows.n_classes))(rows),
)
