"""Rows to measure, and how much they can tell: their effective size, standard errors and critical values."""

import math
from copy import copy
from functools import cached_property

import numpy as np

from evalreport.engine.accumulating import RowFilter
from evalreport.engine.draws import RESAMPLED_BATCHES, Resamples
from evalreport.engine.tallying import Engine
from evalreport.metrics.summary import Rows, cell, given
from evalreport.metrics.tally import Tally
from evalreport.stats import errors
from evalreport.stats.intervals import critical_value
from evalreport.stats.significance import two_sided
from evalreport.truth import Array, Labels

# Out-of-fold rows are each other's training rows. That leaves the variance as it is for a stable learner, and up to
# doubles it for one that fits noise (Nadeau and Bengio 2003). One run cannot tell which, so this is a rule of thumb.
FOLD_VARIANCE = 2.0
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
        self.n, self.level, self.batches = row_counts.n, draws.level, RESAMPLED_BATCHES
        self.n_units = int(np.count_nonzero(row_counts.unit_rows))
        self.grouped, self.weighted = row_counts.group_weights is not None, row_counts.is_weighted
        self.independent = not (self.grouped or self.weighted)
        self.has_heavy_rows = self.weighted and not self.grouped and self.size < _SETTLED_SIZE
        slicings = self.layout.slicings
        is_fold = selection.slicing is not None and slicings[selection.slicing].kind == "folds"
        pools_folds = not is_fold and any(slicing.kind == "folds" and slicing.slices[1:] for slicing in slicings)
        self.widening = math.sqrt(FOLD_VARIANCE) if pools_folds else 1.0

    def for_runs(self, *runs: str) -> "Subset":
        """With batches of time that suit these runs."""
        if not self.layout.timeline:
            return self
        own = copy(self)
        own.batches = self.draws.batches_for(runs)
        return own

    def _ways(self, batches: int) -> list[tuple[Array, int]]:
        """In time: each unit's cluster, batch and cell, with how many there are of each."""
        assignment = self.draws.assignment
        cluster, fine = np.divmod(np.flatnonzero(self.row_counts.unit_rows), assignment.n_batches)
        batch, clusters = fine * batches // assignment.n_batches, assignment.n_clusters
        return [(cluster, clusters), (batch, batches), (cluster * batches + batch, clusters * batches)]

    def by_cluster(self, by_unit: Array) -> Array:
        """Sums for each unit, as sums for the independent clusters. In time, those of the kind that has more."""
        if not self.layout.timeline:
            return by_unit
        codes, count = max(self._ways(self.batches)[:2], key=lambda way: len(np.unique(way[0])))
        sums = np.zeros((count, *by_unit.shape[1:]))
        np.add.at(sums, codes, by_unit)
        return np.asarray(sums[np.unique(codes)])

    @property
    def _unit_weights(self) -> Array:
        return given(self.row_counts.group_weights)[np.flatnonzero(self.row_counts.unit_rows)]

    @property
    def n_clusters(self) -> int:
        return len(self.by_cluster(np.ones(self.n_units)))

    @property
    def size(self) -> float:
        """Kish's effective number of independent rows or clusters."""
        return errors.kish_size(self.by_cluster(self._unit_weights)) if self.layout.timeline else self.row_counts.size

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

    @cached_property
    def degrees(self) -> float:
        """Of an error that comes from the resamples."""
        if not self.grouped:
            return self.n_units - 1
        ways = [(float(np.count_nonzero(way) - 1), errors.kish_size(way)) for way in self.masses(RESAMPLED_BATCHES)[:2]]
        return min((min(most, max(size, errors.FEWEST_DEGREES)) for most, size in ways if most > 0), default=0)

    def masses(self, batches: int | None = None) -> list[Array]:
        """The weight of each cluster of the whole split, for each way of clustering. Rows alone have none."""
        if self.layout.timeline:
            return [np.bincount(codes, self._unit_weights, size) for codes, size in self._ways(batches or self.batches)]
        return [self._group_masses] if self.grouped else []

    @cached_property
    def _group_masses(self) -> Array:
        weights, assignment = given(self.row_counts.group_weights), self.draws.assignment
        groups = np.flatnonzero(weights)
        return np.bincount(given(assignment.table)[groups], weights[groups], assignment.n_units)

    def effective_size(self, by_unit: Array, *, dependent: bool = False) -> Array:
        """How many independent rows of equal weight are worth as much as this weight, given for each unit."""
        total = np.asarray(by_unit.sum(axis=0))
        if self.independent and not dependent:
            return total
        if self.layout.timeline:
            return np.asarray(np.nan_to_num(errors.ratio(total**2, (self.by_cluster(by_unit) ** 2).sum(axis=0))))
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
            assert assignment.table is not None
            members = np.bincount(
                assignment.table[np.flatnonzero(self.row_counts.group_weights)], minlength=len(members)
            )
        return np.asarray(members[self.row_counts.unit_rows > 0])

    def critical(self, degrees: Array | float | None = None) -> Array:
        return critical_value(self.level, degrees) * self.widening

    def p_value(self, statistic: float, degrees: float | None = None) -> float:
        return two_sided(statistic / self.widening, degrees)

    def deviations(self, left_out: Array) -> list[Array]:
        """How far leaving out each cluster of the whole split moves a value, for each way of clustering."""
        if self.layout.timeline:
            shares = self._unit_weights / self._unit_weights.sum()
            return [errors.cluster_deviations(left_out, shares, *way) for way in self._ways(self.batches)]
        defined = np.isfinite(left_out)
        moved = np.full((self.draws.assignment.n_units, *left_out.shape[1:]), np.nan)
        centre = np.where(defined, left_out / np.maximum(defined.sum(axis=0), 1), 0).sum(axis=0)
        moved[self.row_counts.unit_rows > 0] = left_out - centre
        return [moved]

    def jackknife(self, left_out: Array) -> tuple[Array, Array]:
        """The error and its degrees of freedom, from the value without each unit."""
        return errors.clustered_error(self.deviations(left_out), list(map(errors.kish_size, self.masses())))

    def standard_error(self, resamples: Array, left_out: Array | None = None) -> tuple[Array, Array]:
        """With its degrees of freedom. Groups, time and weights bring `left_out`, the value without each unit."""
        degrees = np.full(resamples.shape[1:], self.degrees)
        if left_out is None:
            return errors.bootstrap_error(resamples, self.degrees + 1), degrees
        if not self.has_heavy_rows:
            return self.jackknife(left_out)
        seen, by_kish = errors.bootstrap_error(resamples, self.degrees + 1), errors.kish_error(left_out, *self._strata)
        # The fewer rows the observed variance rests on, the further it is raised toward Kish's.
        doubt = _KISH_DEGREES / (_KISH_DEGREES + errors.variance_degrees(self._strata[0]))
        return np.asarray(np.fmax(seen, np.hypot((1 - doubt) ** 0.5 * seen, doubt**0.5 * by_kish))), degrees

    @cached_property
    def _strata(self) -> tuple[Array, Array]:
        """Each unit's share of its classes' weight, and its main class: weights often differ by class on purpose."""
        weights = self.engine.tally(self.selection)[STRATA]
        shares = np.nan_to_num(errors.ratio(weights, weights.sum(axis=0)))
        return shares.sum(axis=1), shares.argmax(axis=1)
