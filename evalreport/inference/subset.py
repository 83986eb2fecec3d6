"""Rows to measure, and how much they can tell: their effective size, standard errors and critical values."""

import math
from copy import copy
from functools import cached_property

import numpy as np

from evalreport.engine.accumulating import RowFilter
from evalreport.engine.draws import Resamples
from evalreport.engine.tallying import Engine
from evalreport.metrics.summary import Rows, cell
from evalreport.metrics.tally import Tally
from evalreport.stats import errors
from evalreport.stats.intervals import critical_value
from evalreport.stats.significance import two_sided
from evalreport.truth import Array, Labels

# Out-of-fold rows are each other's training rows. That leaves the variance as it is for a stable learner, and up to
# doubles it for one that fits noise (Nadeau and Bengio 2003). One run cannot tell which.
FOLD_VARIANCE = 1.75
FOLD_VARIANCE_OF_DIFFERENCES = 2.0  # what two models share cancels, and their fits to noise are most of what is left
_FOLD_VARIANCE_BY_SCORE = (0.55, 0.75), (FOLD_VARIANCE, 1.3)  # a high score is no fit to noise alone
_MOST_STRATA = 50
_KISH_DEGREES = 5  # the say of Kish's variance, as if it had been observed on so many rows
_SETTLED_SIZE = 1000  # past this effective size, the heavy rows are many enough to show their own variance


def _by_stratum(rows: Rows) -> Array:
    if isinstance(rows.sample.truth, Labels) and rows.n_classes <= _MOST_STRATA:
        return rows.total_by(rows.truth, rows.n_classes)
    return rows.total()[:, None]


STRATA = cell("weight by stratum", _by_stratum)


class Subset:
    """All test rows, a slice, a fold, or another split."""

    def __init__(self, engine: Engine, selection: RowFilter, draws: Resamples) -> None:
        self.engine, self.selection, self.draws, self.layout = engine, selection, draws, engine.layout
        self.row_counts = row_counts = engine.row_counts(selection)
        self.n, self.size, self.level = row_counts.n, row_counts.size, draws.level
        self.n_units = int(np.count_nonzero(row_counts.unit_rows))
        self.grouped, self.weighted = row_counts.group_weights is not None, row_counts.is_weighted
        self.independent = not (self.grouped or self.weighted)
        self.has_heavy_rows = self.weighted and not self.grouped and self.size < _SETTLED_SIZE
        slicings = self.layout.slicings
        is_fold = selection.slicing is not None and slicings[selection.slicing].kind == "folds"
        pools_folds = not is_fold and any(slicing.kind == "folds" and slicing.slices[1:] for slicing in slicings)
        self.widening = math.sqrt(FOLD_VARIANCE) if pools_folds else 1.0

    @cached_property
    def for_differences(self) -> "Subset":
        return self._with_fold_variance(FOLD_VARIANCE_OF_DIFFERENCES)

    def for_score(self, score: float) -> "Subset":
        """For a value that is 1 at best."""
        return self._with_fold_variance(float(np.interp(score, *_FOLD_VARIANCE_BY_SCORE)))

    def _with_fold_variance(self, factor: float) -> "Subset":
        if self.widening == 1:
            return self
        widened = copy(self)
        widened.widening = math.sqrt(factor)
        return widened

    def tally(self, run: str) -> Tally:
        return self.engine.tally(self.selection, run)

    @property
    def resampled(self) -> bool:
        return len(self.draws.counts) > 0

    @cached_property
    def counts(self) -> Array:
        """How often each resample draws each of this subset's units."""
        present = self.row_counts.unit_rows > 0
        return self.draws.counts if present.all() else self.draws.counts[:, present]

    @property
    def degrees(self) -> float:
        """A few large groups decide the variance, and it is known only from those. Heavy rows get Kish's error."""
        return (min(self.n_units, self.size) if self.grouped else self.n_units) - 1

    def effective_size(self, by_unit: Array, *, dependent: bool = False) -> Array:
        """How many independent rows of equal weight are worth as much as this weight, given for each unit."""
        total = np.asarray(by_unit.sum(axis=0))
        if self.independent and not dependent:
            return total
        # Blocks were dealt at random, so the scatter of their sums gives the sum of squares of their members.
        members = self._members[:, None]
        mean = total / members.sum()
        squares = ((by_unit - mean * members) ** 2).sum(axis=0) + mean * total
        return np.asarray(np.nan_to_num(errors.ratio(total**2, squares)))

    @cached_property
    def _members(self) -> Array:
        """How many rows or groups each unit holds."""
        members, assignment = self.row_counts.unit_rows, self.draws.assignment
        if self.row_counts.group_weights is not None:
            if assignment.by == "step" or assignment.table is None:
                return np.ones(self.n_units)
            members = np.bincount(
                assignment.table[np.flatnonzero(self.row_counts.group_weights)], minlength=len(members)
            )
        return np.asarray(members[self.row_counts.unit_rows > 0])

    def critical(self, degrees: Array | float | None = None) -> Array:
        return critical_value(self.level, degrees) * self.widening

    def p_value(self, statistic: float, degrees: float | None = None) -> float:
        return two_sided(statistic / self.widening, degrees)

    def standard_error(self, resamples: Array, left_out: Array | None = None) -> Array:
        """The bootstrap's on independent rows. Groups and weights bring `left_out`, the value without each unit."""
        if left_out is None:
            return errors.bootstrap_error(resamples, self.degrees + 1)
        if not self.has_heavy_rows:
            return errors.jackknife_error(left_out)
        seen, by_kish = self.standard_error(resamples), errors.kish_error(left_out, *self._strata)
        # The fewer rows the observed variance rests on, the further it is raised toward Kish's.
        doubt = _KISH_DEGREES / (_KISH_DEGREES + errors.variance_degrees(self._strata[0]))
        return np.asarray(np.fmax(seen, np.hypot((1 - doubt) ** 0.5 * seen, doubt**0.5 * by_kish)))

    @cached_property
    def _strata(self) -> tuple[Array, Array]:
        """Each unit's share of its classes' weight, and its main class: weights often differ by class on purpose."""
        weights = self.engine.tally(self.selection)[STRATA]
        shares = np.nan_to_num(errors.ratio(weights, weights.sum(axis=0)))
        return shares.sum(axis=1), shares.argmax(axis=1)
