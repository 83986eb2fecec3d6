"""Which rows are resampled together, and how often each resample draws them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from evalreport.metrics.tally import Rows, ratio
from evalreport.predictions import Array, Index, Output, Sample

MOST_UNITS = 2048


@dataclass(frozen=True)
class Draws:
    """One run's resamples. Every model, metric and slice shares them, so every difference is paired."""

    unit: Array  # of each row
    counts: Array  # resamples × units
    blocked: bool
    level: float

    @classmethod
    def make(cls, sample: Sample, resamples: int, level: float, seed: int | list[int]) -> Self:
        random = np.random.default_rng(seed)
        group = None if sample.group is None else compact(sample.group)[1]
        n_units = len(sample) if group is None else int(group.max()) + 1
        if blocked := n_units > MOST_UNITS:
            unit = random.permutation(n_units)
            unit %= MOST_UNITS
            n_units = MOST_UNITS
        else:
            unit = np.arange(n_units)
        counts = np.empty((resamples, n_units))
        for start in range(0, resamples, 64):
            part = counts[start : start + 64]
            drawn = random.integers(n_units, size=part.shape) + n_units * np.arange(len(part))[:, None]
            part[:] = np.bincount(drawn.ravel(), minlength=part.size).reshape(part.shape)
        return cls(unit if group is None else unit[group], counts, blocked, level)

    def take(self, index: Index) -> Self:
        present, unit = compact(self.unit[index])
        return replace(self, unit=unit, counts=self.counts if len(present) == self.n_units else self.counts[:, present])

    @property
    def n_units(self) -> int:
        return int(self.counts.shape[1])


def compact(codes: Array) -> tuple[Array, Array]:
    """The codes that occur, and each row's index among them."""
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


class Subset:
    """Rows to measure: all that are evaluated, a slice, a fold or the training rows."""

    def __init__(self, sample: Sample, draws: Draws) -> None:
        self.n = len(sample)
        self.sample = sample.carrying_weight()
        self.draws = draws.take(sample.weight > 0) if self.sample.weightless and sample.weight is not None else draws
        self.independent = self.sample.weight is None and self.sample.group is None
        masses = self.sample.weight
        if self.sample.group is not None:
            masses = np.bincount(self.sample.group, masses)
        # Kish's effective number of rows or groups.
        self.size = float(len(self.sample) if masses is None else ratio(masses.sum() ** 2, masses @ masses))

    @property
    def resampled(self) -> bool:
        return len(self.draws.counts) > 0

    def rows(self, output: Output) -> Rows:
        return Rows.of(self.sample, output, self.draws.unit, self.draws.n_units)

    def effective_size(self, by_unit: Array, *, dependent: bool = False) -> Array:
        """How many independent rows of equal weight are worth as much as this weight, given for each unit."""
        total = np.asarray(by_unit.sum(axis=0))
        if self.independent and not dependent:
            return total
        # Blocks were dealt at random, so the scatter of their sums gives the sum of squares of their members.
        members = self._members[:, None]
        mean = total / members.sum()
        squares = ((by_unit - mean * members) ** 2).sum(axis=0) + mean * total
        return np.asarray(np.nan_to_num(ratio(total**2, squares)))

    @cached_property
    def _members(self) -> Array:
        """How many rows or groups each unit holds."""
        unit, group = self.draws.unit, self.sample.group
        if group is not None:
            unit = unit[np.unique(group, return_index=True)[1]]
        return np.bincount(unit, minlength=self.draws.n_units)

    def critical(self, degrees: Array | float | None = None) -> Array:
        """The quantile of Student's t for the level, or without `degrees` that of the normal distribution."""
        tail = (1 + self.draws.level) / 2
        return np.asarray(special.ndtri(tail) if degrees is None else special.stdtrit(np.maximum(degrees, 1), tail))

    def standard_error(self, resamples: Array) -> Array:
        """Over the resamples that have a value, without the bootstrap's downward bias on few units."""
        defined = np.isfinite(resamples)
        count = defined.sum(axis=0)
        centre = ratio(np.where(defined, resamples, 0).sum(axis=0), count)
        variance = ratio((np.where(defined, resamples - centre, 0) ** 2).sum(axis=0), count - 1)
        return np.asarray(np.sqrt(variance * self.draws.n_units / max(self.draws.n_units - 1, 1)))
