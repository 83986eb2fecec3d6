"""What is known to be true of each case. A task picks one of these types, or brings its own."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Array | slice
Shown = float | str | list[str]


def scrambled(numbers: Array) -> Array:
    """SplitMix64's hash of whole numbers: a random choice that no chunk size or worker can change."""
    mixed = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def hashes(values: Array) -> Array:
    """One for each row of numbers."""
    flat = values if values.ndim == 1 else values @ np.arange(1, values.shape[1] + 1) ** 3
    return scrambled(np.ascontiguousarray(flat, float).view(np.uint64))


@dataclass(frozen=True)
class Ragged:
    """Any number of items for each case, such as a query's documents. It is indexed by case, as an array is."""

    items: Array
    lengths: Array

    @classmethod
    def of(cls, items: Array, owners: Array, cases: int) -> "Ragged":
        """`owners` gives each item's case, and must rise."""
        return cls(items, np.bincount(owners, minlength=cases))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def ranks(self) -> Array:
        """Each item's place in its case, from 0."""
        return np.asarray(np.arange(len(self.items)) - np.repeat(self.starts, self.lengths))

    def __getitem__(self, index: Index) -> "Ragged":
        if isinstance(index, slice) and index.indices(len(self)) == (0, len(self), 1):
            return self
        lengths = self.lengths[index]
        shifts = np.repeat(self.starts[index] - (np.cumsum(lengths) - lengths), lengths)
        return Ragged(self.items[np.arange(len(shifts)) + shifts], lengths)

    def holding(self, items: Array) -> "Ragged":
        """Other values for the same items."""
        other = Ragged(items, self.lengths)
        other.__dict__.update({name: getattr(self, name) for name in ("starts", "owners", "ranks")})
        return other

    def head(self, most: int) -> "Ragged":
        if self.lengths.max(initial=0) <= most:
            return self
        return Ragged(self.items[self.ranks < most], np.minimum(self.lengths, most))

    def sums(self, values: Array) -> Array:
        """Of a value for each item, by case."""
        return np.bincount(self.owners, values, len(self))


@dataclass(frozen=True)
class Truth:
    """A number for each case. Every field of a subclass is indexed by case too."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: Index) -> Self:
        return replace(self, **{part.name: getattr(self, part.name)[index] for part in fields(self)})

    def class_totals(self, n_classes: int, weight: Array | None = None) -> Array:
        """How often each class occurs, or its weight."""
        return np.zeros(0)

    def is_of(self, label: int) -> Array:
        return np.asarray(self.values == label)

    def mismatches(self, prediction: Array) -> Array:
        """In how many ways a prediction of the same form differs, for each case."""
        return np.asarray(prediction != self.values)

    def hashes(self) -> Array:
        return hashes(self.values)

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        """Values and class names that do not depend on the order or the spelling of the classes."""
        return self.values, names

    def spelt(self, value: Array, classes: list[str]) -> Shown:
        """One case's truth or prediction, for a reader."""
        return float(value)

    def shown(self, case: int, classes: list[str]) -> Shown:
        return self.spelt(self.values[case], classes)

    def shown_output(self, output: Any, case: int, classes: list[str]) -> Shown:
        if output.prediction is None:
            values = output.score if output.probability is None else output.probability
            return "" if values is None or values.ndim > 1 else float(values[case])
        return self.spelt(output.prediction[case], classes)


@dataclass(frozen=True)
class Labels(Truth):
    """An index into the classes. In a binary task, 1 is positive."""

    def class_totals(self, n_classes: int, weight: Array | None = None) -> Array:
        return np.bincount(self.values, weight, n_classes)

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        occurring = sorted(names[index] for index in np.flatnonzero(self.class_totals(len(names))))
        place = {name: index for index, name in enumerate(occurring)}
        return np.array([place.get(name, -1) for name in names])[self.values], occurring

    def spelt(self, value: Array, classes: list[str]) -> Shown:
        return classes[int(value)]


@dataclass(frozen=True)
class LabelSets(Truth):
    """Cases × classes, true where a case has the label."""

    def class_totals(self, n_classes: int, weight: Array | None = None) -> Array:
        return np.asarray(self.values.sum(axis=0) if weight is None else weight @ self.values)

    def is_of(self, label: int) -> Array:
        return self.values[:, label]

    def mismatches(self, prediction: Array) -> Array:
        return np.asarray((prediction != self.values).sum(axis=1))

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        return self.values[:, np.argsort(names)], sorted(names)

    def spelt(self, value: Array, classes: list[str]) -> Shown:
        return [classes[index] for index in np.flatnonzero(value)]
