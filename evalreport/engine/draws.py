"""Which rows are resampled together, and how often each resample draws them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from evalreport.metrics.summary import given
from evalreport.predictions import Layout, Sample, Split
from evalreport.truth import Array, scrambled

MOST_UNITS = 2048
_MOST_SHUFFLED = 1 << 21  # in a stream; up to here it deals the rows exactly as a run in memory does
_SEED_SUFFIX: dict[Split, list[int]] = {"test": [], "train": [1], "validation": [2]}


@dataclass(frozen=True)
class UnitAssignment:
    """Gives each row its unit, from the row alone."""

    by: Literal["position", "group", "step"]
    n_units: int
    table: Array | None  # None deals by a hash
    salt: int = 0

    def deal(self, sample: Sample) -> tuple[Sample, Array]:
        """In time, a batch of steps becomes the row's group."""
        codes = given({"position": sample.position, "group": sample.group, "step": sample.step}[self.by])
        if self.table is None:
            return sample, (scrambled(codes.astype(np.int64) + self.salt) >> np.uint64(32)).astype(
                np.intp
            ) % self.n_units
        unit = self.table[codes].astype(np.intp)
        return replace(sample, group=unit) if self.by == "step" else sample, unit


@dataclass(frozen=True)
class Resamples:
    """One split's resamples. Every model, metric and slice shares them, so every difference is paired."""

    assignment: UnitAssignment
    counts: Array  # resamples × units
    blocked: bool
    level: float

    @classmethod
    def make(
        cls, layout: Layout, split: Split, resamples: int, level: float, seed: int, batches: Array | None = None
    ) -> Self:
        """`batches` gives each time step its unit. Each split has its own draws, so that none changes another's."""
        random = np.random.default_rng([seed, *_SEED_SUFFIX[split]] if _SEED_SUFFIX[split] else seed)
        groups = layout.groups.get(split)
        members = layout.rows[split] if groups is None else len(groups)
        if batches is not None:
            assignment, members = UnitAssignment("step", int(batches.max()) + 1, batches), 0
        elif layout.fineness and members > _MOST_SHUFFLED:
            assignment = UnitAssignment("position", MOST_UNITS, None, int(random.integers(1 << 62)))
        else:
            table = (random.permutation(members) % MOST_UNITS if members > MOST_UNITS else np.arange(members)).astype(
                "i2"
            )
            if groups is not None:
                table, dealt = np.zeros(int(groups[-1]) + 1, np.int16), table
                table[groups] = dealt
            assignment = UnitAssignment("position" if groups is None else "group", min(members, MOST_UNITS), table)
        return cls(assignment, _count_draws(random, resamples, assignment.n_units), members > MOST_UNITS, level)


def _count_draws(random: np.random.Generator, resamples: int, n_units: int) -> Array:
    counts = np.empty((resamples, n_units))
    for start in range(0, resamples, 64):
        part = counts[start : start + 64]
        drawn = random.integers(n_units, size=part.shape) + n_units * np.arange(len(part))[:, None]
        part[:] = np.bincount(drawn.ravel(), minlength=part.size).reshape(part.shape)
    return counts
