"""Which rows are resampled together, and how often each resample draws them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evalreport.metrics.summary import given
from evalreport.predictions import Layout, Sample, Split
from evalreport.truth import Array, scrambled

MOST_UNITS = 2048
FEWEST_SERIES = 4  # fewer are taken as given, and not as a sample of series
RESAMPLED_BATCHES = 6
_MOST_SHUFFLED = 1 << 21  # in a stream; up to here it deals the rows exactly as a run in memory does
_MOST_PIECES, _FEWEST_PIECES = 1 << 22, 16
_SEED_SUFFIX: dict[Split, list[int]] = {"test": [], "train": [1], "validation": [2]}


@dataclass(frozen=True)
class UnitAssignment:
    """Gives each row its unit, from the row alone. In time, a unit is one cluster's rows in one batch of steps."""

    n_clusters: int
    table: Array | None  # the cluster of each row, group or series; None deals by a hash
    salt: int = 0
    batch_of_step: Array | None = None
    most_pieces: int = MOST_UNITS  # into which a row that stands for many is dealt

    @property
    def n_batches(self) -> int:
        return 1 if self.batch_of_step is None else int(self.batch_of_step.max()) + 1

    @property
    def n_units(self) -> int:
        return self.n_clusters * self.n_batches

    def _cluster(self, members: Array) -> Array:
        if self.table is None:
            drawn = (scrambled(members.astype(np.int64) + self.salt) >> np.uint64(32)).view(np.intp)
            return np.asarray(drawn - drawn // self.n_clusters * self.n_clusters)  # several times as fast as %
        return np.asarray(self.table.take(members).astype(np.intp))

    def deal(self, sample: Sample) -> tuple[Sample, Array]:
        if self.batch_of_step is not None:
            members = sample.series if sample.group is None else sample.group
            cluster = self._cluster(given(members)) if self.n_clusters > 1 else 0
            unit = cluster * self.n_batches + self.batch_of_step[given(sample.step)].astype(np.intp)
            return replace(sample, group=unit), unit
        if sample.group is None and sample.count is not None:
            return self._in_pieces(sample, sample.count)
        return sample, self._cluster(sample.position if sample.group is None else sample.group)

    def _in_pieces(self, sample: Sample, count: Array) -> tuple[Sample, Array]:
        """A row that stands for n is dealt as n rows, or as fewer pieces whose squared sizes add up to n.

        Those vary between units as n rows would. What is left of the row is spread evenly over all units, for which
        `Rows` takes the unit after the last.
        """
        size = np.ceil(np.sqrt(count / self.most_pieces)).astype(np.int64)
        pieces = np.round(count / size**2).astype(np.int64)
        rest = count - pieces * size
        lengths = pieces + (rest > 0)
        row = np.repeat(np.arange(len(count)), lengths)
        piece = np.arange(len(row)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        is_rest = piece == pieces[row]
        unit = np.where(is_rest, self.n_units, self._cluster(sample.position[row] + piece))
        return replace(sample.take(row), count=np.where(is_rest, rest[row], size[row])), unit


@dataclass(frozen=True)
class Resamples:
    """One split's resamples. Every model, metric and slice shares them, so every difference is paired."""

    assignment: UnitAssignment
    counts: Array  # resamples × units
    blocked: bool
    level: float
    batches_for: Callable[[tuple[str, ...]], int]  # how many batches of time outlast the dependence of these runs

    @classmethod
    def make(
        cls,
        layout: Layout,
        split: Split,
        resamples: int,
        level: float,
        seed: int,
        batch_of_step: Array | None = None,
        batches_for: Callable[[tuple[str, ...]], int] = lambda runs: 1,
    ) -> Self:
        """Each split has its own draws, so that none changes another's."""
        random = np.random.default_rng([seed, *_SEED_SUFFIX[split]] if _SEED_SUFFIX[split] else seed)
        groups, n_batches = layout.groups.get(split), 1 if batch_of_step is None else int(batch_of_step.max()) + 1
        if groups is None and batch_of_step is not None:
            groups = np.arange(len(layout.series) if len(layout.series) >= FEWEST_SERIES else 1)
        members, most = layout.rows[split] if groups is None else len(groups), MOST_UNITS // n_batches
        if groups is None and members > _MOST_SHUFFLED and (layout.fineness or layout.counted_rows):
            table, salt = None, int(random.integers(1 << 62))
        else:
            table, salt = (random.permutation(members) % most if members > most else np.arange(members)).astype("i2"), 0
            if groups is not None:
                table, dealt = np.zeros(int(groups[-1]) + 1, np.int16), table
                table[groups] = dealt
        pieces = int(np.clip(_MOST_PIECES // (layout.counted_rows or 1), _FEWEST_PIECES, MOST_UNITS))
        assignment = UnitAssignment(min(members, most), table, salt, batch_of_step, pieces)
        counts = _count_draws(random, resamples, assignment.n_clusters)
        if batch_of_step is not None:  # clusters and batches are drawn apart (Owen 2007)
            drawn = min(RESAMPLED_BATCHES, n_batches)
            of_batches = _count_draws(random, resamples, drawn)[:, np.arange(n_batches) * drawn // n_batches]
            counts = (counts[:, :, None] * of_batches[:, None, :]).reshape(resamples, assignment.n_units)
        return cls(assignment, counts, members > most, level, batches_for)


def _count_draws(random: np.random.Generator, resamples: int, n_units: int) -> Array:
    counts = np.empty((resamples, n_units))
    for start in range(0, resamples, 64):
        part = counts[start : start + 64]
        drawn = random.integers(n_units, size=part.shape) + n_units * np.arange(len(part))[:, None]
        part[:] = np.bincount(drawn.ravel(), minlength=part.size).reshape(part.shape)
    return counts
