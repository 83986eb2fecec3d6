"""Guesses what a file's columns are from their usual names. Only `init` guesses; `run` does what the config says."""

import re
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.labels import Classes, usual_pair
from evalreport.predictions import Array
from evalreport.tables.spelling import likeness, spelling
from evalreport.tables.table import Table
from evalreport.text import folded, is_number, natural_order

TRUTH_NAMES = (
    *("y_true", "ytrue", "truth", "true", "target", "obs", "observed", "actual", "ground_truth", "true_label"),
    *("y_test", "label", "y", "class", "outcome", "正解", "正解ラベル", "実測値", "実測", "目的変数"),
)
ID_NAMES = ("id", "row_id", "case_id", "sample_id", "uid", "rowindex", ".row", "症例id", "番号")
ROLE_NAMES = {
    "fold": ("fold", "cv_fold", "fold_id", "resample"),
    "split": ("split", "part", "partition", "set", "subset"),
    "weight": ("weight", "weights", "sample_weight", "sampling_weight", "重み"),
    "group": ("group", "group_id", "patient_id", "subject_id", "patient", "subject", "患者id"),
}
_WORDS = {
    "logit": r"logits?",
    "confidence": r"confidence|conf|確信度",
    "probability": r"prediction_score|y_?proba?|probs?|probas?|probability|p|risk|予測確率|確率",
    "score": r"y_?score|scores?|スコア",
    "prediction": r"y_?pred|y_?hat|pred_class|(?:prediction|predicted|pred)_label|predictions?|predicted|predict|pred"
    r"|予測ラベル|予測値|予測",
}
_MOST_CLASSES_AS_NUMBERS = 20


@dataclass
class Guess:
    """One model's keys, each with its value and the reason for the guess."""

    name: str | None  # None if only the file names it
    keys: dict[str, tuple[str | dict[str, str], str]] = field(default_factory=dict)


def named(table: Table, usual: tuple[str, ...]) -> str | None:
    return next((table.names[table.positions(name)[0]] for name in usual if table.positions(name)), None)


def numbers_in(table: Table, column: str) -> Array | None:
    try:
        return table.numbers(column)
    except EvalReportError:
        return None


def _has_fractions(values: Array | None) -> bool:
    return values is not None and bool(np.nan_to_num(values % 1).any())


def could_be_key(table: Table, column: str) -> bool:
    return _kind_by_name(column)[0] is None and not _has_fractions(numbers_in(table, column))


def _is_probability(values: Array | None) -> bool:
    return values is not None and bool(np.isfinite(values).any()) and not ((values < 0) | (values > 1)).any()


def guess_task(table: Table, truth: str) -> tuple[str, list[str], str]:
    """The task, its classes, and the reason."""
    values = table.coded(truth).values
    numbers = numbers_in(table, truth)
    is_numeric = numbers is not None and any(map(is_number, (value.replace(",", ".") for value in values)))
    classes = sorted(Classes(map(spelling, values)).names, key=natural_order)
    if is_numeric and numbers is not None and len(classes) > 2:
        whole = not _has_fractions(numbers)
        if not whole or not (_class_patterns(table, classes, {truth}) or _predicts_labels(table, truth, classes)):
            return "regression", [], f"{truth} holds {len(classes):,} different numbers"
    return "binary" if len(classes) <= 2 else "multiclass", classes, f"{truth} holds {len(classes):,} labels"


def _predicts_labels(table: Table, truth: str, classes: list[str]) -> bool:
    if len(classes) > max(_MOST_CLASSES_AS_NUMBERS, len(table) / 10):
        return False
    kinds = {column: _kind_by_name(column)[0] for column in table.names if column != truth}
    predictions = [numbers_in(table, column) for column, kind in kinds.items() if kind == "prediction"]
    fractional = list(map(_has_fractions, predictions))
    return not any(fractional) or _summing_to_one(table, len(classes), {truth}) is not None


def _kind_by_name(column: str) -> tuple[str | None, str | None]:
    """What a header says that it holds, and the model that it names, as in `forest_prob` or `pred_tree`."""
    text = column.strip(" ._")
    for shape in ("(?:{})()", "(?:{})[._ -](.+)", "(.+)[._ -](?:{})"):
        for kind, words in _WORDS.items():
            if found := re.fullmatch(shape.format(words), text, re.IGNORECASE):
                return kind, found[1] or None
    return None, None


def _class_patterns(table: Table, classes: list[str], taken: set[str]) -> list[str]:
    """Patterns under which every class has a column of numbers."""
    found = []
    for header in table.names:
        for match in re.finditer(re.escape(classes[0]), header, re.IGNORECASE):
            pattern = header[: match.start()] + PLACEHOLDER + header[match.end() :]
            columns = [pattern.replace(PLACEHOLDER, label) for label in classes]
            if all(column not in taken and numbers_in(table, column) is not None for column in columns):
                found.append(pattern)
    return list(dict.fromkeys(found))


def _summing_to_one(table: Table, count: int, taken: set[str]) -> list[str] | None:
    """Neighbouring columns, one for each class, whose values sum to 1."""
    free = {column: numbers_in(table, column) for column in table.names if column and column not in taken}
    shares = {column: values for column, values in free.items() if values is not None and _is_probability(values)}
    if any(_kind_by_name(column)[0] == "prediction" and column not in shares for column in free) or len(shares) > count:
        # Beside other predictions, columns of 0 and 1 are a one-hot feature.
        shares = {column: values for column, values in shares.items() if _has_fractions(values)}
    runs = (list(shares)[start : start + count] for start in range(len(shares) - count + 1))
    return next((run for run in runs if np.nanmax(np.abs(sum(shares[column] for column in run) - 1)) < 0.02), None)


def _by_class(table: Table, classes: list[str], taken: set[str], *, binary: bool) -> dict[str | None, Guess]:
    guesses: dict[str | None, Guess] = {}
    for pattern in _class_patterns(table, classes, taken) if classes[1:] else []:
        columns = [table.names[table.positions(pattern.replace(PLACEHOLDER, label))[0]] for label in classes]
        values = np.column_stack([table.numbers(column) for column in columns])
        kind, name = _kind_by_name(stem := pattern.replace(PLACEHOLDER, "").strip(" ._-"))
        sums_to_one = _is_probability(values) and np.nanmax(np.abs(values.sum(axis=1) - 1)) < 0.05
        if not sums_to_one and ((binary and kind != "logit") or not (kind or _is_probability(values))):
            continue  # such as pred_0 and pred_1, which are two models
        could_be = sums_to_one or (kind != "score" and _is_probability(values) and np.nanmax(values.sum(axis=1)) < 1.05)
        kind, name = (
            "probability" if could_be else "logit" if kind == "logit" else "score",
            name if kind else stem or None,
        )
        guesses[name] = Guess(name, {kind: (pattern, "one column for each class")})
        taken.update(columns)
    if not guesses and classes[1:] and (columns := _summing_to_one(table, len(classes), taken) or []):
        guesses[None] = Guess(None, {"probability": _mapping(classes, columns)})
        taken.update(columns)
    return guesses


def _mapping(classes: list[str], columns: list[str]) -> tuple[dict[str, str], str]:
    if len(classes) <= 6:
        for order in permutations(columns):
            if all(folded(column).endswith(folded(label)) for label, column in zip(classes, order, strict=True)):
                return dict(zip(classes, order, strict=True)), "matched by the ends of their names"
    reason = (
        "CHECK THIS. The names do not say which class is which; sorted classes were paired with the columns in order"
    )
    return dict(zip(classes, columns, strict=True)), reason


def _holds_labels(table: Table, column: str, classes: list[str]) -> bool:
    try:
        values, known = table.coded(column).values, set(map(likeness, classes))
    except EvalReportError:
        return False
    shared = sum(likeness(value) in known for value in values[:5000])
    return bool(shared) and (shared == len(values) or (len(classes) != 2 and 2 * shared >= len(values)))


def _single_column(
    table: Table, column: str, kind: str | None, task: str, classes: list[str]
) -> tuple[str, str] | None:
    """The key that a column goes under, and the reason."""
    values = numbers_in(table, column)
    if task == "regression":
        return None if values is None else ("prediction", "numbers beside the truth" if kind is None else "by its name")
    if kind in ("prediction", None) and _holds_labels(table, column, classes):
        return "prediction", "it holds the truth's labels"
    if task != "binary" or values is None:
        return None
    if kind == "logit":
        return "logit", "by its name"
    if _is_probability(values):
        if (name := _kind_by_name(column)[1]) and (pair := usual_pair(classes)) and likeness(name) == pair[0]:
            return "probability", f"CHECK THIS. It seems to be of the class {name}; if so, set `positive: {name}`"
        return "probability", "it lies in [0, 1]; it must be that of the positive class"
    return None if kind is None else ("score", "numbers outside [0, 1]; higher must mean positive")


def _settle_confidence(table: Table, guess: Guess) -> None:
    """A value of at least a half beside both labels is the probability of the label, not of the positive class."""
    (labels, _), (column, _) = (guess.keys.get(key, (None, "")) for key in ("prediction", "probability"))
    if isinstance(labels, str) and isinstance(column, str) and PLACEHOLDER not in column:
        never_below_half = np.nanmin(table.numbers(column)) >= 0.5 and table.coded(labels).values[1:]
        if never_below_half or folded(column) == "prediction_score":
            del guess.keys["probability"]
            guess.keys["confidence"] = column, "it seems to be the probability of the predicted label, as PyCaret's is"


def guess_models(table: Table, task: str, classes: list[str], taken: set[str], *, any_name: bool = True) -> list[Guess]:
    """`taken` holds the columns that have another role. Without `any_name`, only telling names count."""
    taken = {*taken, ""}
    guesses = _by_class(table, classes, taken, binary=task == "binary") if classes else {}
    free = [column for column in dict.fromkeys(table.names) if column not in taken and not column.startswith("Unnamed")]
    by_name = {column: _kind_by_name(column) for column in free}
    if {"Label", "Score"} <= by_name.keys():  # PyCaret 2
        by_name["Label"] = "prediction", None
    for use_names in (True, False)[: 1 + any_name]:
        for column, (kind, name) in by_name.items():
            is_bound = folded(name or "") in ("lower", "upper", "std", "se")
            if (
                bool(kind) == use_names
                and not is_bound
                and (found := _single_column(table, column, kind, task, classes))
            ):
                name = name if kind else column
                guess = guesses.setdefault(name, Guess(name))
                if found[0] in guess.keys or (found[0] != "prediction" and guess.keys.keys() - {"prediction"}):
                    guess = guesses.setdefault(column, Guess(column))
                guess.keys[found[0]] = column, found[1]
        if guesses:  # columns without a telling name count only when no other does
            break
    for guess in guesses.values():
        _settle_confidence(table, guess)
    return list(guesses.values())
