"""Finds the file and the columns that hold the true values, or asks for them."""

import re
from dataclasses import dataclass

from evalreport.drafting import vocabulary
from evalreport.drafting.labels import is_predicted_label
from evalreport.drafting.multilabel import flag_columns, holds_flags
from evalreport.drafting.source import Source, has_fractions, is_probability
from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.text import folded

_FILE_WORDS = (
    (-1, r"pred.*|prob.*|logits?|scores?|sub|submission|oof|outputs?"),
    (2, r"y?true|truth|gold|solutions?|answers?|actuals?|labels?|targets?"),
    (1, r"y|test|val|valid|train|data"),
)


@dataclass(frozen=True)
class Truth:
    source: Source
    columns: list[str]
    reason: str | None


def _claim(source: Source) -> tuple[int, bool, bool]:
    """How much a file looks like the truth's: by its name, by having no outputs, and by having features."""
    words = re.findall("[a-z]+", source.stem.lower())
    by_name = next((rank for rank, usual in _FILE_WORDS if any(re.fullmatch(usual, word) for word in words)), 0)
    own = [column for column in source.columns if not vocabulary.is_id(column)]
    values = source.matrix(own) if source.is_array or not own[1:] else None
    has_outputs = bool(source.of_kind()) or (is_probability(values) and has_fractions(values))
    return by_name, not has_outputs, bool(own[1:]) and not source.is_array


def _ask(source: Source, why: str = "") -> EvalReportError:
    return EvalReportError(
        f"{source.name}: {why}name the column of true values with --truth. {suggestion('', source.columns)}"
    )


def _is_doubtful_label(source: Source, label: str, *, alone: bool) -> bool:
    """Whether another column has as good a claim, so that `label` may be the prediction."""
    others = [column for column in source.columns if column != label and not vocabulary.is_id(column)]
    is_unaided = alone and not source.of_kind()
    if has_fractions(source.numbers(label)):
        return is_unaided and source.columns[-1] == label
    rivals = [
        column
        for column in others
        if not source.kind(column)[0]
        and source.holds_labels(column, source.labels(label))
        and source.distinct(column, label) > source.distinct(label)
    ]
    return any(folded(column) in vocabulary.TRUTH for column in rivals) or (is_unaided and len(rivals) == 1)


def _leaves(source: Source, column: str) -> list[str]:
    return [column] if column in source.columns else [leaf for leaf in source.columns if leaf.startswith(f"{column}.")]


def _given(sources: list[Source], truth: str) -> Truth:
    for names in ([truth], truth.split(",")):
        for source in sorted(sources, key=_claim, reverse=True):
            if len(columns := source.all_named(names)) == len(names):
                return Truth(source, [leaf for column in columns for leaf in _leaves(source, column) or [column]], None)
    first = sources[0]
    raise EvalReportError(f"{first.name}: no file has the column {quoted(truth)}. {suggestion(truth, first.columns)}")


def find_truth(sources: list[Source], given: str | None) -> Truth:
    if given:
        return _given(sources, given)
    ranked, why = sorted(sources, key=_claim, reverse=True), ""
    for name in vocabulary.TRUTH:
        holders = [(source, column) for source in ranked if (column := source.named(name))]
        if name == "label" and holders:
            why = f"{quoted(holders[0][1])} may be a model's prediction, so "
            holders = [(source, column) for source, column in holders if not is_predicted_label(source, column)]
            if holders and _is_doubtful_label(*holders[0], alone=not sources[1:]):
                raise _ask(holders[0][0], why)
        if holders:
            (source, column), claim = holders[0], _claim(holders[0][0])
            if not (claim[2] or source.of_kind()) and any(_claim(other) == claim for other, _ in holders[1:]):
                raise _ask(source, f"several files have only {quoted(column)}. Put the truth's file first, and ")
            return Truth(source, _leaves(source, column), "by its name")
    for source in ranked:
        if columns := flag_columns(source, sources):
            return Truth(source, columns, "columns of 0 and 1 that each have a prediction")
    first = ranked[0]
    is_one_or_flags = len(first.columns) == 1 or all(holds_flags(first, column) for column in first.columns)
    if sources[1:] and first.columns and first.is_array and is_one_or_flags:
        return Truth(first, first.columns, "by the names and the order of the files")
    if not why and sources[0].of_kind("score"):
        why = "if each row already holds its mark, write a config with `task: scores`. Otherwise, "
    raise _ask(sources[0], why)
