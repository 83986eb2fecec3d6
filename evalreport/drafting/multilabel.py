"""Guesses a truth of several 0/1 columns or of label lists, and the models that predict it."""

import re
from collections import Counter

from evalreport.drafting import vocabulary
from evalreport.drafting.by_class import class_patterns, score_lists
from evalreport.drafting.entries import Entry, Guess, Value
from evalreport.drafting.source import Source, has_fractions, is_probability
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.tables.spelling import likeness
from evalreport.truth import Array

_TRUTH_WORD = "(?:y_true|true|truth|targets?|labels?|gold|actual|y)"


def label_of(column: str) -> str:
    return re.sub(rf"^{_TRUTH_WORD}[._](?=.)|(?<=.)[._]{_TRUTH_WORD}$", "", column, count=1, flags=re.IGNORECASE)


def holds_flags(source: Source, column: str) -> bool:
    return bool(values := source.labels(column)) and set(map(likeness, values[:5])) <= {"0", "1"}


def flag_columns(main: Source, sources: list[Source]) -> list[str]:
    """Two or more 0/1 columns that each have an output named after them."""
    flags = [column for column in main.columns if not main.kind(column)[0] and holds_flags(main, column)]
    outputs = {
        (header[: found.start()] + PLACEHOLDER + header[found.end() :], column)
        for source in sources
        for header in source.of_kind()
        for column in flags
        for found in re.finditer(re.escape(label_of(column)), header)
    }
    shapes = Counter(shape for shape, _ in sorted(outputs) if vocabulary.output_kind(shape.replace(PLACEHOLDER, ""))[0])
    for shape, count in shapes.most_common(1):
        if count > 1:
            return [column for column in flags if (shape, column) in outputs]
    for other in sources:  # a submission names its columns as the truth does
        columns = [column for column in other.columns if not vocabulary.is_id(column)]
        if other is not main and columns[1:] and set(columns) <= set(flags):
            return columns
    return []


def _key(values: Array, kind: str | None) -> str:
    if kind == "logit":
        return kind
    if not is_probability(values):
        return "score"
    return "probability" if has_fractions(values) or kind == "probability" else "prediction"


def guess_flaggers(source: Source, free: list[str], any_name: bool, *, classes: list[str]) -> list[Guess]:
    guesses: dict[str | None, Guess] = {}

    def add(name: str | None, key: str, value: Value, *columns: str) -> Guess:
        guess = guesses.setdefault(name, Guess(name))
        if key in guess.entries or (key != "prediction" and guess.entries.keys() - {"prediction"}):
            guess = guesses.setdefault(columns[0], Guess(columns[0]))
        return guess.add(Entry(key, value, "it has the truth's labels"), *columns)

    for labels in dict.fromkeys([tuple(classes), tuple(map(label_of, classes))]):
        for pattern, columns in class_patterns(source, list(labels), free).items():
            kind, name = vocabulary.output_kind(stem := pattern.replace(PLACEHOLDER, "").strip(" ._-"))
            if (values := source.matrix(columns)) is not None and (kind or any_name):
                key = _key(values, kind or vocabulary.output_kind(source.stem)[0])
                value = pattern if list(labels) == classes else dict(zip(classes, columns, strict=True))
                add(name if kind else stem or None, key, value, *columns)
                free = [column for column in free if column not in columns]
    known = set(map(likeness, classes))
    for column, inner, values in score_lists(source, free):
        if has_fractions(values) and (not inner.is_array or len(inner.columns) >= len(classes)):
            kind, name = source.kind(column)
            key = _key(values, "logit" if source.named("label_ids") and not is_probability(values) else kind)
            guess = add(name if kind else column, key, column, column)
            guess.needs_class_order = inner.is_array and not known <= set(inner.columns)
            free = [other for other in free if other != column]
    lists = [column for column in free if known.intersection(map(likeness, source.label_lists(column) or []))]
    named = [column for column in lists if source.kind(column)[0]]
    for column in named or (lists if any_name and not guesses else []):
        add(source.kind(column)[1] if named else column, "prediction", column, column)
    return list(guesses.values())
