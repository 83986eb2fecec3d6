"""Metrics of predicted labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalreport.metrics import requests
from evalreport.metrics.declaration import (
    FRACTION,
    SIGNED,
    ByRow,
    Formula,
    MetricSpec,
    Naming,
    Proportion,
    Recipe,
    RowTest,
    StandardError,
    Transform,
    average,
    share,
    share_of_rows,
)
from evalreport.metrics.reference import from_sklearn, sklearn_metrics
from evalreport.metrics.requests import Family, Parameter
from evalreport.metrics.summary import WEIGHT, Rows, cell, mean_cell
from evalreport.metrics.tally import Sums, remainder, sum_of_others
from evalreport.stats.errors import ratio
from evalreport.truth import Array, LabelSets


class Outcomes(NamedTuple):
    """The weight of each outcome, for each class against the rest."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array


def wrong_labels(rows: Rows) -> Array:
    return rows.sample.truth.mismatches(rows.prediction)


def is_correct(rows: Rows) -> Array:
    return np.logical_not(wrong_labels(rows))


def of_two_classes(table: Array) -> Array:
    """The outcomes of each class, from units × (twice the truth, plus the prediction)."""
    return table[:, [[0, 3], [2, 1], [1, 2], [3, 0]]]


def _count_outcomes(rows: Rows) -> Array:
    """Units × (true positives, false positives, false negatives, true negatives) × classes."""
    truth, prediction, k = rows.truth, rows.prediction, rows.n_classes
    if isinstance(rows.sample.truth, LabelSets):
        by_label = [rows.total_by(prediction[:, label] + 2 * truth[:, label], 4) for label in range(k)]
        return np.stack(by_label, axis=-1)[:, [3, 1, 2, 0]]
    if k == 2:
        return of_two_classes(rows.total_by(prediction + 2 * truth, 4))
    wrong = truth != prediction
    counts = np.empty((rows.n_units, 4, k))
    counts[:, 0::2] = rows.total_by(truth + k * wrong, 2 * k).reshape(-1, 2, k)
    counts[:, 1] = rows.total_by(prediction, k, wrong)
    tp, fp, fn = counts[:, 0], counts[:, 1], counts[:, 2]
    # Of two ways to the true negatives, the one with the smaller sums loses less to rounding.
    counts[:, 3] = np.where(fp < fn, remainder(sum_of_others(tp + fn), fp), remainder(sum_of_others(tp + fp), fn))
    return counts


OUTCOMES = cell("outcomes", _count_outcomes)
CORRECT = mean_cell("correct", is_correct)


def outcomes(sums: Sums) -> Outcomes:
    return Outcomes(*np.moveaxis(sums[OUTCOMES], -2, 0))


def support(sums: Sums) -> Array:
    found = outcomes(sums)
    return np.asarray(found.tp + found.fn)


def _predicted(sums: Sums) -> Array:
    found = outcomes(sums)
    return np.asarray(found.tp + found.fp)


def _classes_reference(rows: Rows, beta: float = 1.0) -> Array:
    found = sklearn_metrics().precision_recall_fscore_support(
        rows.truth,
        rows.prediction,
        beta=beta,
        labels=range(rows.n_classes),
        sample_weight=rows.weight,
        zero_division=np.nan,
    )
    return np.array(found[:3])


def _rest_reference(rows: Rows) -> Array:
    tables = sklearn_metrics().multilabel_confusion_matrix(
        rows.truth, rows.prediction, labels=range(rows.n_classes), sample_weight=rows.weight
    )
    negatives = tables[:, 0, 0] + np.array([tables[:, 0, 1], tables[:, 1, 0]])
    return ratio(tables[:, 0, 0], np.where(negatives > 1e-12 * tables[0].sum(), negatives, 0))


def _rate(
    key: str,
    parts: Callable[[Outcomes], tuple[Array, Array]],
    undefined: str,
    reference: tuple[ByRow, int],
    then: Transform | None = None,
) -> MetricSpec:
    return MetricSpec(
        key,
        share(lambda sums: parts(outcomes(sums)), OUTCOMES, then=then),
        "higher",
        FRACTION,
        unit="fraction",
        undefined=undefined,
        per_class=True,
        reference=lambda rows: rows.kept(reference[0])[reference[1]],
    )


PRECISION = _rate("precision", lambda o: (o.tp, o.tp + o.fp), "none_predicted_positive", (_classes_reference, 0))
RECALL = _rate("recall", lambda o: (o.tp, o.tp + o.fn), "no_positives", (_classes_reference, 1))
SPECIFICITY = _rate("specificity", lambda o: (o.tn, o.tn + o.fp), "no_negatives", (_rest_reference, 0))
NPV = _rate("npv", lambda o: (o.tn, o.tn + o.fn), "none_predicted_negative", (_rest_reference, 1))
# F1 is a rising function of TP / (TP + FP + FN), which is a proportion.
F1 = _rate(
    "f1",
    lambda o: (o.tp, o.tp + o.fp + o.fn),
    "no_positives_at_all",
    (_classes_reference, 2),
    then=lambda found: 2 * found / (1 + found),
)
RATES = [PRECISION, RECALL, SPECIFICITY, F1]


def pooled(of: MetricSpec) -> MetricSpec:
    """The micro average of a multilabel rate: its value on the outcomes of all labels added together."""
    by_class = of.recipe.interval
    assert isinstance(by_class, Proportion)

    def parts(sums: Sums) -> tuple[Array, Array]:
        successes, trials = by_class.parts(sums)
        return successes.sum(axis=-1), trials.sum(axis=-1)

    return replace(
        of,
        key=f"{of.key}_micro",
        recipe=share(parts, OUTCOMES, then=by_class.then, pools_labels=True),
        per_class=False,
        reference=from_sklearn(f"{of.key}_score", average="micro"),
        naming=Naming(of.key, "micro"),
    )


def as_accuracy(of: MetricSpec, kind: str) -> MetricSpec:
    """An average that equals accuracy when each row has one class. One number gets one interval and one test."""
    reference = from_sklearn(f"{of.key}_score", average=kind)
    return replace(ACCURACY, key=f"{of.key}_{kind}", reference=reference, naming=Naming(of.key, kind))


def _commonest_and_rest(sums: Sums) -> tuple[Array, Array]:
    found, commonest = outcomes(sums), support(sums.whole).argmax()
    return support(sums)[..., commonest], (found.tn + found.fp)[..., commonest]


def _beyond_chance(first: Array, second: Array) -> Array:
    """The weight of the pairs of rows in which `first` and `second` name different classes."""
    return np.asarray((first * sum_of_others(second)).sum(axis=-1))


def _kappa(sums: Sums) -> Array:
    wrong = outcomes(sums).fn.sum(axis=-1)
    return 1 - ratio(wrong * sums[WEIGHT], _beyond_chance(support(sums), _predicted(sums)))


def _mcc(sums: Sums) -> Array:
    actual, predicted, o = support(sums), _predicted(sums), outcomes(sums)
    spreads = _beyond_chance(actual, actual) * _beyond_chance(predicted, predicted)
    return ratio((o.tp * o.tn - o.fp * o.fn).sum(axis=-1), np.sqrt(spreads))


def grade_gap(rows: Rows) -> Array:
    return np.asarray(np.abs(rows.prediction.astype(float) - rows.truth))


_SQUARED_GRADE_GAP = mean_cell("squared grade gap", lambda rows: grade_gap(rows) ** 2)


def _kappa_quadratic(sums: Sums) -> Array:
    actual, predicted = support(sums), _predicted(sums)
    grades = np.arange(actual.shape[-1]) - support(sums.whole).argmax()
    crossed = 2 * ratio((actual @ grades) * (predicted @ grades), sums[WEIGHT])
    return 1 - ratio(sums[_SQUARED_GRADE_GAP], remainder((actual + predicted) @ grades**2, crossed))


def _wrong_of_all_labels(sums: Sums) -> tuple[Array, Array]:
    o = outcomes(sums)
    return (o.fp + o.fn).sum(axis=-1), sums[WEIGHT] * o.fp.shape[-1]


def _agreement(key: str, formula: Formula, undefined: str, reference: ByRow) -> MetricSpec:
    recipe = Recipe(formula, (OUTCOMES, WEIGHT), StandardError(_commonest_and_rest))
    return MetricSpec(key, recipe, "higher", SIGNED, undefined=undefined, reference=reference)


def hit_rate(key: str, name: str, hits: ByRow) -> MetricSpec:
    """The share of rows that are right in some sense, which McNemar's test compares."""
    return MetricSpec(
        key,
        share_of_rows(mean_cell(name, hits)),
        "higher",
        FRACTION,
        unit="fraction",
        row_test=RowTest("mcnemar", hits),
        row_loss=lambda rows: ~hits(rows),
    )


ACCURACY = replace(hit_rate("accuracy", CORRECT.name, is_correct), reference=from_sklearn("accuracy_score"))
SUBSET_ACCURACY = replace(ACCURACY, key="subset_accuracy")
HAMMING_LOSS = MetricSpec(
    "hamming_loss",
    share(_wrong_of_all_labels, OUTCOMES, pools_labels=True),
    "lower",
    FRACTION,
    unit="fraction",
    reference=from_sklearn("hamming_loss"),
    row_loss=wrong_labels,
)
BALANCED_ACCURACY = replace(
    average(RECALL, "macro", support),
    key="balanced_accuracy",
    reference=from_sklearn("balanced_accuracy_score"),
    naming=None,
)
BINARY_BALANCED_ACCURACY = replace(
    BALANCED_ACCURACY,
    recipe=replace(BALANCED_ACCURACY.recipe, formula=lambda sums: RECALL.recipe.formula(sums).mean(axis=-1)),
    undefined="one_class",
)
MCC = _agreement("mcc", _mcc, "one_class_either_side", from_sklearn("matthews_corrcoef"))
KAPPA = _agreement("kappa", _kappa, "one_class_both_sides", from_sklearn("cohen_kappa_score"))
KAPPA_QUADRATIC = replace(
    KAPPA,
    key="kappa_quadratic",
    recipe=Recipe(_kappa_quadratic, (OUTCOMES, WEIGHT, _SQUARED_GRADE_GAP), KAPPA.recipe.interval),
    applies=lambda layout, output: layout.ordered,
    condition="`ordered: true`",
    reference=lambda rows: from_sklearn("cohen_kappa_score", weights="quadratic", labels=range(rows.n_classes))(rows),
    row_loss=grade_gap,
)
SELECTION_RATE = MetricSpec(
    "selection_rate",
    share(lambda sums: (_predicted(sums)[..., 1], sums[WEIGHT]), OUTCOMES),
    None,
    FRACTION,
    unit="fraction",
)


def _f_beta(beta: Parameter) -> MetricSpec:
    squared = beta.value**2

    def formula(sums: Sums) -> Array:
        o = outcomes(sums)
        return ratio((1 + squared) * o.tp, (1 + squared) * o.tp + squared * o.fn + o.fp)

    def sides(sums: Sums) -> tuple[Array, Array]:
        o = outcomes(sums)
        counted = o.tp + o.fn * min(1, squared) + o.fp * min(1, 1 / squared)
        return counted, o.tp + o.fn + o.fp

    recipe = Recipe(formula, (OUTCOMES,), StandardError(sides))
    return replace(F1, key="f_beta", recipe=recipe, reference=lambda rows: _classes_reference(rows, beta.value)[2])


def _within_grades(most: Parameter) -> MetricSpec:
    metric = hit_rate("within", f"within {most.value} grades", lambda rows: grade_gap(rows) <= most.value)
    return replace(metric, applies=KAPPA_QUADRATIC.applies, condition=KAPPA_QUADRATIC.condition)


F_BETA = Family("f_beta", requests.ABOVE_ZERO, _f_beta)
F_BETA_MACRO = Family("f_beta_macro", requests.ABOVE_ZERO, lambda beta: average(_f_beta(beta), "macro", support))
WITHIN_GRADES = Family("within", requests.DISTANCE, _within_grades)
