"""Which classes a task has."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalreport.config import limits
from evalreport.config.schema import Config
from evalreport.errors import ConfigError, examples, quoted, suggestion
from evalreport.predictions import Array
from evalreport.tables.spelling import identity, likeness, spelling
from evalreport.tables.table import Coded, Table
from evalreport.text import is_number, natural_order

NEGATIVE_AND_POSITIVE = (
    ("0", "1"),
    ("-1", "1"),
    ("f", "t"),
    ("no", "yes"),
    ("negative", "positive"),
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
        return alike[0] if exact is None and len(alike) == 1 else exact

    def include(self, texts: Iterable[str]) -> None:
        for text in texts:
            if self.find(text) is None:
                self.add(spelling(text))

    def lookalikes(self) -> list[str]:
        return next(([self.names[index] for index in alike] for alike in self._by_likeness.values() if alike[1:]), [])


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

    def within_limit(self) -> "LabelColumn":
        values = self.cells.values
        if len(values) > limits.CLASSES:
            hint = "They are numbers: did you mean `task: regression`?" if all(map(is_number, values[:100])) else ""
            raise self.table.error(
                0, self.name, f"{len(values):,} distinct labels pass the limit of {limits.CLASSES:,} classes. {hint}"
            )
        return self


def listed_classes(config: Config) -> Classes:
    classes = Classes(config.classes or [])
    if len(classes.names) < len(config.classes or []):
        twice = next(name for index, name in enumerate(config.classes or []) if classes.find(name) != index)
        raise ConfigError(("classes",), f"{quoted(twice)} is listed twice, perhaps in two spellings. Keep one.")
    return classes


def classes_in_truth(truth: LabelColumn) -> Classes:
    classes = Classes(map(spelling, truth.cells.values))
    if alike := classes.lookalikes():
        typed = next(value for value in truth.cells.values if spelling(value) == alike[1])
        raise truth.error(
            typed,
            f"{quoted(alike[0])} and {quoted(alike[1])} differ only in letter case or width. "
            "List one of them in `classes` to make them one label, or both to keep them apart.",
        )
    return classes


def binary_classes(config: Config, truth: LabelColumn, predicted: list[LabelColumn]) -> tuple[Classes, list[int]]:
    """The negative class then the positive, and the order to show them in."""
    classes = listed_classes(config) if config.classes else classes_in_truth(truth)
    if len(classes.names) > 2:
        counts = {value: int((truth.cells.codes == code).sum()) for code, value in enumerate(truth.cells.values)}
        task = "regression" if len(counts) > 20 and all(map(is_number, counts)) else "multiclass"
        raise truth.error(
            min(counts, key=counts.__getitem__),
            f"a binary task has two labels, but the truth has {examples(classes.names)}. "
            f"Mend the stray ones, empty those that mean missing, or use `task: {task}`.",
        )
    for text in filter(None, [config.positive, *(value for column in predicted for value in column.cells.values)]):
        if len(classes.names) < 2:
            classes.include([text])
    pair = usual_pair(classes.names)
    if len(classes.names) < 2 and pair:
        words = classes.names[0].lower() in ("true", "false")
        classes.include(("False", "True") if words else pair)
    if config.positive is None and not pair:
        example = f"`positive: {quoted(classes.names[0])}`"
        raise ConfigError(("positive",), f"say which of {examples(classes.names)} is the positive class: {example}.")
    positive = classes.find(pair[1] if pair and config.positive is None else str(config.positive))
    if positive is None:
        problem = f"{quoted(config.positive)} is not a label here. {suggestion(str(config.positive), classes.names)}"
        raise ConfigError(("positive",), problem)
    names = [*classes.names, f"not {classes.names[0]}"]
    if config.positive is not None and not config.classes and identity(config.positive) == identity(names[positive]):
        names[positive] = config.positive
    return Classes([names[1 - positive], names[positive]]), [1, 0] if config.classes and not positive else [0, 1]


def multiclass_classes(config: Config, truth: LabelColumn, predicted: list[LabelColumn], scored: list[str]) -> Classes:
    """Those listed, or else all that the truth, a prediction or a column of scores names, sorted."""
    if config.classes:
        return listed_classes(config)
    classes = classes_in_truth(truth)
    in_truth = Classes(classes.names)
    for column in predicted:
        values = column.cells.values
        if values and all(in_truth.find(value) is None for value in values):
            raise column.error(
                values[0],
                f"the predicted labels ({examples(values, 4)}) have none in common with the truth's "
                f"({examples(in_truth.names, 4)}). Use the same labels in both, or list them all in `classes`."
                + " If they are measurements, use `task: regression`."
                * all(map(is_number, values)),
            )
        classes.include(values)
    classes.include(scored)
    if len(classes.names) > limits.CLASSES:
        raise ConfigError(("task",), f"{len(classes.names):,} labels pass the limit of {limits.CLASSES:,} classes.")
    fractional = [name for name in classes.names if is_number(name) and not float(name).is_integer()]
    if len(fractional) > max(20, len(truth.table) / 2):
        problem = f"most rows have a number of their own, such as {examples(fractional, 3)}. Use `task: regression`."
        raise ConfigError(("task",), problem)
    if config.ordered and not all(map(is_number, classes.names)):
        raise ConfigError(("ordered",), f"list {examples(classes.names)} in `classes`, from the lowest grade up.")
    return Classes(sorted(classes.names, key=natural_order))


def flags(column: LabelColumn) -> Array:
    """A multilabel column as 0 and 1, with -1 where the cell is empty."""
    pair = usual_pair(column.cells.values) or ("0", "1")
    for value in column.cells.values:
        if likeness(value) not in pair:
            raise column.error(value, f"{quoted(value)} is neither 0 nor 1, as a multilabel column must be.")
    return column.cells.mapped([pair.index(likeness(value)) for value in column.cells.values], dtype="int8")
