"""Numbers the groups and series of all chunks alike, in bounded memory."""

from dataclasses import dataclass

import numpy as np

from evalreport.tables.spelling import identity, spelling
from evalreport.tables.table import Coded
from evalreport.text import natural_order
from evalreport.truth import Array

# Past this many, a stream joins groups at random into this many. Unions of independent groups are independent.
MOST_STREAMED = 1 << 16


def _hashed(values: list[str]) -> Array:
    from pandas.util import hash_array

    # Too many to spell out one by one, but 7.0 in one part must still be 7 in another.
    return np.asarray(hash_array(np.array([value.removesuffix(".0") for value in values], object), categorize=False))


@dataclass(frozen=True)
class Names:
    """Distinct names by their identity while they are few enough, and always the lowest of their hashes."""

    spelt: dict[str, str] | None
    lowest: Array
    most: int | None

    @classmethod
    def of(cls, cells: Coded, most: int | None) -> "Names":
        values = [cells.values[code] for code in np.flatnonzero(np.bincount(cells.codes, minlength=1)).tolist()]
        spelt = (
            {identity(value): spelling(value) for value in reversed(values)}
            if most is None or len(values) <= most
            else None
        )
        return cls(spelt, np.zeros(0, np.uint64) if most is None else np.unique(_hashed(values))[:most], most)

    def __add__(self, other: "Names") -> "Names":
        spelt = None if self.spelt is None or other.spelt is None else other.spelt | self.spelt
        is_few = spelt is not None and (self.most is None or len(spelt) <= self.most)
        return Names(spelt if is_few else None, np.union1d(self.lowest, other.lowest)[: self.most], self.most)

    @property
    def count(self) -> int:
        """Of too many, an estimate from how closely their hashes lie, good to about 0.4%."""
        return (
            len(self.spelt)
            if self.spelt is not None
            else round((len(self.lowest) - 1) * 2.0**64 / float(self.lowest[-1]))
        )

    def shared_with(self, other: "Names") -> int:
        if self.spelt is not None and other.spelt is not None:
            return len(self.spelt.keys() & other.spelt.keys())
        limit = min(float(side.lowest[-1]) for side in (self, other) if side.spelt is None)
        return round(len(np.intersect1d(self.lowest, other.lowest)) * 2.0**64 / limit)

    def numbering(self) -> "Numbering":
        spelt = self.spelt
        if spelt is None:
            return Numbering(None, [])
        ordered = sorted(spelt, key=lambda key: natural_order(spelt[key]))
        return Numbering({key: code for code, key in enumerate(ordered)}, [spelt[key] for key in ordered])


@dataclass(frozen=True)
class Numbering:
    by_identity: dict[str, int] | None  # None numbers by a hash
    names: list[str]

    def codes(self, cells: Coded) -> Array:
        """-1 for a name that is not numbered."""
        if self.by_identity is None:
            return np.asarray((_hashed(cells.values) % np.uint64(MOST_STREAMED)).astype(np.int32)[cells.codes])
        return cells.mapped([self.by_identity.get(identity(value), -1) for value in cells.values], dtype=np.int32)

    def occurring(self, names: Names) -> Array:
        if self.by_identity is None or names.spelt is None:
            return np.arange(MOST_STREAMED)
        return np.sort([self.by_identity[key] for key in names.spelt])
