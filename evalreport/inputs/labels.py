"""Which classes a task has."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from evalreport.config import limits
from evalreport.errors import ConfigError, EvalReportError, examples, quoted
from evalreport.merging import merged
from evalreport.tables.spelling import abbreviates, identity, likeness, spelling
from evalreport.tables.table import Coded, Table
from evalreport.text import is_number, natural_order
from evalreport.truth import Array

_SELDOM_LABELS = ("NA", "<NA>", "unlabeled", "unlabelled")
_DASHES = ("-", "--", "---", "\u2013", "\u2014", "\u2015", "\u2212", "\uff0d", "?", "\uff1f", ".")
MISSING_WORDS = (*_SELDOM_LABELS, "N/A", "NaN", "nan", "NULL", "null", "None")  # the later ones only among numbers
_MOST_TO_SHORTEN = 50  # classes; among more, a car may well stand beside a carpet
NEGATIVE_AND_POSITIVE = (
    ("0", "1"),
    ("-1", "1"),
    ("f", "t"),
    ("no", "yes"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("陰性", "陽性"),
)


def usual_pair(labels: Iterable[str]) -> tuple[str, str] | None:
    alike = set(map(likeness, labels))
    return next((pair for pair in NEGATIVE_AND_POSITIVE if alike <= set(pair)), None)


class Classes:
    """Class names in order, found by any spelling."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._by_identity: dict[str, int] = {}
        self._by_likeness: dict[str, list[int]] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        if identity(name) not in self._by_identity:
            self._by_identity[identity(name)] = len(self.names)
            self._by_likeness.setdefault(likeness(name), []).append(len(self.names))
            self.names.append(name)

    def find(self, text: str) -> int | None:
        exact = self._by_identity.get(identity(text))
        alike = self._by_likeness.get(likeness(text), [])
        if exact is None and not alike and len(self.names) <= 2:
            alike = [index for index, name in enumerate(self.names) if abbreviates(name, text)]
        return alike[0] if exact is None and len(alike) == 1 else exact

    def include(self, texts: Iterable[str]) -> None:
        for text in texts:
            if self.find(text) is None:
                self.add(spelling(text))

    def lookalikes(self) -> list[str]:
        return next(([self.names[index] for index in alike] for alike in self._by_likeness.values() if alike[1:]), [])


@dataclass(frozen=True)
class ClassSet:
    """A task's classes, as all rows have settled them."""

    classes: Classes = field(default_factory=Classes)
    display_order: list[int] = field(default_factory=list)
    listed: list[str] | None = None  # the class at each position of a list, where the config says so
    absent: frozenset[str] = frozenset()  # words such as NA, where they mean a missing value
    strays: frozenset[int] = frozenset()  # the classes that neither the truth nor the config names
    no_answer: int | None = None  # the stray class that stands for a missing output
    scheme: str = ""  # how labels are to be read, where all rows must settle that
    outcomes: frozenset[str] = frozenset()  # the truth's labels, where it may have only two

    @property
    def key(self) -> tuple[list[str], list[int], frozenset[str], frozenset[int], str, frozenset[str]]:
        return self.classes.names, self.display_order, self.absent, self.strays, self.scheme, self.outcomes


def odd_ones_out(values: Collection[str]) -> list[str]:
    """The words for a missing value that look like none of the other labels. NA beside EU and AS is a region."""
    others = [value for value in values if value not in MISSING_WORDS]
    marks = [value for value in others if not any(map(str.isalnum, value))]
    if len(marks) == 1 and marks[0] in _DASHES and others[2:]:  # beside + or a comma, it is a label too
        return [*marks, *odd_ones_out([value for value in values if value not in marks])]
    if others and all(map(is_number, others)):
        return [word for word in MISSING_WORDS if word in values]
    if any(word in values for word in MISSING_WORDS if word not in _SELDOM_LABELS):
        return []  # beside None as a label, NA is not the odd one
    are_codes = all(len(value) in (2, 3) and value.isalpha() and value.isupper() for value in others)
    return (
        [] if are_codes and not (others and usual_pair(others)) else [word for word in _SELDOM_LABELS if word in values]
    )


@dataclass(frozen=True)
class LabelSet:
    """A column's distinct labels, each with its rows and the place of the first. Those of chunks add up."""

    counts: dict[str, int]
    places: dict[str, str]

    @classmethod
    def of(cls, table: Table, column: str, cells: Coded, rows: Array | None = None) -> "LabelSet":
        """`rows` gives the row of each code, where a row has several."""
        _refuse_too_many(cells.values, table.place(0, column))
        first = np.zeros(len(cells.values) + 1, np.intp)
        first[cells.codes[::-1]] = np.arange(len(cells.codes))[::-1] if rows is None else rows[::-1]
        counts = np.bincount(cells.codes + 1, minlength=len(first))[1:].tolist()
        order = sorted(np.flatnonzero(counts).tolist(), key=first.__getitem__)
        return cls(
            {cells.values[at]: counts[at] for at in order},
            {cells.values[at]: table.place(first[at], column) for at in order},
        )

    def __add__(self, other: "LabelSet") -> "LabelSet":
        total = LabelSet(merged(self.counts, other.counts), merged(self.places, other.places))
        _refuse_too_many(total.values, next(iter(total.places.values()), ""))
        return total

    @property
    def values(self) -> list[str]:
        return list(self.counts)

    def error(self, value: str, problem: str) -> EvalReportError:
        return EvalReportError(f"{self.places[value]}: {problem}")


def _refuse_too_many(values: list[str], place: str) -> None:
    if len(values) > limits.CLASSES:
        hint = "They are numbers: did you mean `task: regression`?" if all(map(is_number, values[:100])) else ""
        raise EvalReportError(
            f"{place}: {len(values):,} distinct labels pass the limit of {limits.CLASSES:,} classes. {hint}"
        )


def missing_words(listed: list[str] | None, columns: list[LabelSet]) -> frozenset[str]:
    """Those that `classes` leaves out. Without `classes`, the odd one out could be a label too, and is refused."""
    if listed:
        known = Classes(listed)
        return frozenset(
            word
            for word in (*_SELDOM_LABELS, *_DASHES, *odd_ones_out([*listed, *MISSING_WORDS]))
            if known.find(word) is None
        )
    values = list(dict.fromkeys(value for column in columns for value in column.values))
    for word in odd_ones_out(values):
        others = [value for value in values if value != word]
        raise next(column for column in columns if word in column.counts).error(
            word,
            f"{quoted(word)} could be a label or a missing value. List the labels in `classes`: with it, it is a "
            f"label; with only {examples(others)}, it is missing, and `missing: drop` leaves its rows out.",
        )
    return frozenset()


@dataclass(frozen=True)
class LabelColumn:
    table: Table
    name: str
    cells: Coded

    def error(self, value: str, problem: str) -> Exception:
        return self.table.error(self.cells.first_row(value), self.name, problem)

    def codes(self, classes: Classes) -> Array:
        """Each row's class, and -1 where the cell is empty."""
        found = [classes.find(value) for value in self.cells.values]
        if None in found:
            value = self.cells.values[found.index(None)]
            advice = "Mend it, or list it in `classes`."
            if len(classes.names) == 2 and is_number(value) and not float(value).is_integer():
                advice = "If the column holds probabilities, name it under `probability`."
            elif len(classes.names) == 2:
                advice = "Mend it, empty the cell if it means missing, or use `task: multiclass`."
            problem = f"the label {quoted(value)} is not one of the classes {examples(classes.names)}. {advice}"
            raise self.error(value, problem)
        return self.cells.mapped(found)


def listed_classes(listed: list[str] | None) -> Classes:
    classes = Classes(listed or [])
    if len(classes.names) < len(listed or []):
        twice = next(name for index, name in enumerate(listed or []) if classes.find(name) != index)
        raise ConfigError(("classes",), f"{quoted(twice)} is listed twice, perhaps in two spellings. Keep one.")
    return classes


def classes_in_truth(truth: LabelSet) -> Classes:
    classes = Classes(map(spelling, truth.values))
    if alike := classes.lookalikes():
        typed = next(value for value in truth.values if spelling(value) == alike[1])
        raise truth.error(
            typed,
            f"{quoted(alike[0])} and {quoted(alike[1])} differ only in letter case or width. "
            "List one of them in `classes` to make them one label, or both to keep them apart.",
        )
    numbers = [value for value in truth.values if is_number(value)]
    if any(float(value) % 1 for value in numbers) and len(classes.names) > 2:  # as in ICD-9, a last 0 may be a digit
        first = {spelling(value): value for value in reversed(numbers)}
        for value in (value for value in numbers if first[spelling(value)] != value):
            raise truth.error(
                value,
                f"{quoted(first[spelling(value)])} and {quoted(value)} may be one number or two codes. If they are "
                "one, list the labels in `classes`. If not, put a letter before every code.",
            )
    return classes


def _core(label: str) -> str:
    """Without zeros in front, or the quotes and the full stop of a written answer."""
    return label.lstrip("0") if label.isdigit() else likeness(label.strip("\"'`*「」").rstrip(".。!") or label)


def _is_short_for(first: str, second: str) -> bool:
    short, full = sorted((first, second), key=len)
    return len(short) > 2 and full.isascii() and full.isalpha() and full.startswith(short)


def refuse_other_spellings(predicted: LabelSet, truth: LabelSet) -> None:
    """07 against 7, or PERSON from a model that never gives the truth's PER."""
    by_core, in_truth = {_core(value): value for value in truth.values}, Classes(truth.values)
    never_given = sorted(by_core.keys() - map(_core, predicted.values)) if len(by_core) <= _MOST_TO_SHORTEN else []
    for value in (value for value in predicted.values if in_truth.find(value) is None):
        cores = [core := _core(value), *(other for other in never_given if _is_short_for(core, other))]
        for alike in filter(None, map(by_core.get, cores)):
            problem = f"the truth writes {quoted(value)} as {quoted(alike)}. Save both alike"
            raise predicted.error(value, f"{problem}, or list both in `classes` if they are two.")


def refuse_other_codes(predicted: LabelSet, truth: LabelSet) -> None:
    """Classes numbered from 0 on one side and from 1 on the other, or ±1 against 0 and 1."""
    if sum(truth.counts.values()) < 5 * len(truth.values) or not all(
        map(is_number, [*predicted.values, *truth.values])
    ):
        return
    ours, theirs = (sorted(set(map(float, own.values))) for own in (predicted, truth))
    if (
        sorted([ours, theirs]) in ([[-1, 1], [0, 1]], [list(range(len(ours))), list(range(1, len(ours) + 1))])
        and ours[1:]
    ):
        raise predicted.error(
            next(value for value in predicted.values if float(value) not in theirs),
            f"predictions run from {ours[0]:g} to {ours[-1]:g}, but the truth from {theirs[0]:g} to {theirs[-1]:g}. "
            "Save both in the same codes. If they already are, list every class in `classes`.",
        )


def refuse_padding(truth: LabelSet, known_to_models: Classes) -> None:
    """PyTorch leaves out -100, and many data sets mark a row that has no label by -1."""
    negative = [value for value in truth.values if not spelling(value).isdigit()]
    is_padding = len(negative) == 1 < len(truth.values) - 1 and spelling(negative[0]) in ("-1", "-100", "-999")
    if is_padding and known_to_models.find(negative[0]) is None:
        raise truth.error(
            negative[0],
            f"no model gives {negative[0]}, which looks like padding. Add `na_values: [{negative[0]}]` and "
            "`missing: drop` under `data`, or list it in `classes`.",
        )


def refuse_foreign_labels(predicted: LabelSet, in_truth: Classes) -> None:
    values = [value for value in predicted.values if in_truth.find(value) is None]
    measured = sum(predicted.counts[value] for value in values if is_number(value) and not float(value).is_integer())
    if values and (values == predicted.values or 2 * measured > sum(predicted.counts.values())):
        shared = "none" if values == predicted.values else "little"
        raise predicted.error(
            values[0],
            f"the predicted labels ({examples(values, 4)}) have {shared} in common with the truth's "
            f"({examples(in_truth.names, 4)}). Use the same labels in both, or list them all in `classes`."
            + " If they are measurements, use `task: regression`."
            * all(map(is_number, values)),
        )


def in_natural_order(classes: Classes) -> Classes:
    if len(classes.names) > limits.CLASSES:
        raise ConfigError(("task",), f"{len(classes.names):,} labels pass the limit of {limits.CLASSES:,} classes.")
    return Classes(sorted(classes.names, key=natural_order))


def with_strays(classes: Classes, truth: LabelSet) -> ClassSet:
    """All that the truth or any model names, sorted."""
    classes = in_natural_order(classes)
    every = range(len(classes.names))
    return ClassSet(classes, list(every), strays=frozenset(every) - set(map(classes.find, truth.values)))


def flags(column: LabelColumn) -> Array:
    """A multilabel column as 0 and 1, with -1 where the cell is empty."""
    pair = usual_pair(column.cells.values) or ("0", "1")
    for value in column.cells.values:
        if likeness(value) not in pair:
            raise column.error(value, f"{quoted(value)} is neither 0 nor 1, as every value in this column must be.")
    return column.cells.mapped([pair.index(likeness(value)) for value in column.cells.values], dtype="int8")
