"""A seeded hold-out or folds, with groups kept whole."""

import warnings

import numpy as np
from sklearn import model_selection

from evalreport.errors import ConfigError
from evalreport.predictions import Sample
from evalreport.truth import Array

Division = list[tuple[Array, Array]]  # the rows to fit on, and the rows to predict, for each fit


def divide(sample: Sample, folds: int | None, holdout: float | None, seed: int, *, stratified: bool) -> Division:
    key = "folds" if folds else "holdout"
    rows = np.arange(len(sample))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a class with fewer rows than folds; the small-sample note covers it
            if folds:
                kind = f"{'Stratified' if stratified else ''}{'' if sample.group is None else 'Group'}KFold"
                splitter = getattr(model_selection, kind)(folds, shuffle=True, random_state=seed)
                division = list(splitter.split(rows, sample.truth.values, sample.group))
            else:
                division = [_hold_out(sample, holdout or 0.2, seed, stratified=stratified)]
    except ValueError as error:
        raise ConfigError((key,), f"these {len(sample):,} rows cannot be divided so. {error}") from None
    if not all(len(train) and len(test) for train, test in division):
        raise ConfigError((key,), "there are too few groups to divide so. Use fewer folds, or another share.")
    return division


def _hold_out(sample: Sample, share: float, seed: int, *, stratified: bool) -> tuple[Array, Array]:
    rows = np.arange(len(sample))
    if sample.group is None:
        strata = sample.truth.values if stratified else None
        _, test = model_selection.train_test_split(rows, test_size=share, stratify=strata, random_state=seed)
    else:
        # scikit-learn has no stratified hold-out of groups: take the best balanced of many seeded ones.
        splitter = model_selection.GroupShuffleSplit(50 if stratified else 1, test_size=share, random_state=seed)
        tests = [test for _, test in splitter.split(rows, groups=sample.group)]
        totals = np.bincount(sample.truth.values) if stratified else np.zeros(0)

        def imbalance(test: Array) -> float:
            return float(
                np.abs(np.bincount(sample.truth.values[test], minlength=len(totals)) / totals - share)[totals > 0].sum()
            )

        test = min(tests, key=imbalance) if stratified else tests[0]
    return np.setdiff1d(rows, test), np.sort(test)
