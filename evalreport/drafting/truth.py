"""Finds the file and the columns that hold the true values, or asks for them."""

import re
from collections import Counter

from evalreport.drafting import vocabulary
from evalreport.drafting.classifiers import is_predicted_label
from evalreport.drafting.entries import TrueColumns
from evalreport.drafting.evidence import (
    BEYOND_DOUBT,
    BY_CHANCE,
    MOST_COMPARED,
    clearly,
    correlation,
    counts_rows,
    is_probability,
    is_relabelling,
    misses,
)
from evalreport.drafting.input_file import InputFile, has_fractions
from evalreport.drafting.vocabulary import label_of
from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.inputs.telltales import RECODED, is_named
from evalreport.tables.spelling import likeness
from evalreport.text import folded

_FILE_WORDS = (
    (-1, r"pred.*|prob.*|logits?|scores?|sub|submission|oof|outputs?"),
    (2, r"y?true|truth|gold|solutions?|answers?|actuals?|labels?|targets?"),
    (1, r"y|test|val|valid|train|data"),
)
_NAMED_AS_TRUE = r"(true|truth|actual|observed|gold|実[測績])_.+|.+_(true|truth|actual|observed|gold|実[測績])"
_MAY_MEAN_ANOTHER_THING = r"y|target|obs|label|class|reference"


def _claim(file: InputFile) -> tuple[int, bool, bool]:
    """How much a file looks like the truth's: by its name, by having no outputs, and by having features."""
    words = re.findall("[a-z]+", file.stem.lower())
    by_name = next((rank for rank, usual in _FILE_WORDS if any(re.fullmatch(usual, word) for word in words)), 0)
    own = [column for column in file.columns if not vocabulary.is_id(column)]
    values = file.matrix(own) if file.is_array or not own[1:] else None
    has_outputs = bool(file.outputs) or (values is not None and is_probability(values) and has_fractions(values))
    return by_name, not has_outputs, bool(own[1:]) and not file.is_array


def _ask(file: InputFile, why: str = "") -> EvalReportError:
    return EvalReportError(
        f"{file.name}: {why}name the column of true values with --truth. {suggestion('', file.columns)}"
    )


def _is_doubtful_label(file: InputFile, label: str, *, alone: bool) -> bool:
    """Whether another column has as good a claim, so that `label` may be the prediction."""
    is_unaided = alone and not file.outputs
    if file.holds_fractions(label):
        return is_unaided and file.columns[-1] == label
    others = [column for column in file.free if column not in file.outputs and not vocabulary.is_id(column)]
    rivals = [
        other for other in others if file.holds_labels(other, file.labels(label)) and not file.settles([label], other)
    ]
    return any(folded(column) in vocabulary.TRUTH for column in rivals) or (is_unaided and len(rivals) == 1)


def _suits_better(file: InputFile, other: str, column: str) -> bool:
    predictions = file.named("prediction")[:1]
    return any(misses(file, one, other) < 0.5 and misses(file, one, column) > 100 for one in predictions)


def _better_truth(file: InputFile, column: str) -> str | None:
    """`y` may be a coordinate, `Obs` a row number and `target` a goal. The outputs then follow another column."""
    if vocabulary.words(column) == "class" and is_predicted_label(file, column):  # as R's `predict` names it
        return next((one for one in file.free if one != column and file.holds_labels(one, file.labels(column))), None)
    is_measurable = file.numbers(column) is not None or len(file.labels(column)) == 2
    if not (is_measurable and re.fullmatch(_MAY_MEAN_ANOTHER_THING, vocabulary.words(column))):
        return None
    true_names = [*file.named("truth"), *file.matching(f"{_NAMED_AS_TRUE}|sales|demand|売上")]
    others = [other for other in file.free[:MOST_COMPARED] if other != column and other not in file.outputs]
    outputs = file.outputs[:MOST_COMPARED] or [other for other in others if file.holds_fractions(other)]

    def following(one: str) -> float:
        followers = (output for output in outputs if output != one and output not in true_names)
        return max((abs(correlation(file, output, one)) for output in followers), default=0)

    own, is_numbering = following(column), file.is_unique(column) and not file.holds_fractions(column)
    if vocabulary.words(column) == "obs" and counts_rows(file, column):  # as SAS and Minitab print it
        return max(others, key=following, default=None) if any(map(following, others)) else None
    for other in others:
        is_alike = (file.distinct(other) == 2) == (file.distinct(column) == 2)
        is_true = other in true_names and is_alike and not is_predicted_label(file, other)
        if is_true and not is_relabelling(file, other, column) and following(other) > own:
            return other
        is_unfollowed = (
            own < clearly(file, BY_CHANCE - 1) and (file.outputs or is_numbering) and not file.hint(other).role
        )
        is_on_its_scale = following(other) > own and _suits_better(file, other, column)
        if (is_unfollowed or is_on_its_scale) and following(other) > clearly(file, BEYOND_DOUBT):
            return other
    return None


def _leaves(file: InputFile, column: str) -> list[str]:
    return [column] if column in file.columns else [leaf for leaf in file.columns if leaf.startswith(f"{column}.")]


def _given(ranked: list[InputFile], truth: str) -> TrueColumns:
    for names in ([truth], truth.split(",")):
        for file in ranked:
            if file.has(*names):
                return TrueColumns(file, [leaf for name in file.find(*names) for leaf in _leaves(file, name) or [name]])
    first = ranked[0]
    raise EvalReportError(f"{first.name}: no file has the column {quoted(truth)}. {suggestion(truth, first.columns)}")


def _with_own_outputs(main: InputFile, files: list[InputFile]) -> list[str]:
    """The columns that each have an output named after them in one way, as `price` has `predicted_price`."""
    columns = [column for column in main.free if column not in main.outputs]
    shapes = {
        (header[: found.start()] + "\0" + header[found.end() :], column)
        for file in files
        for header in (*file.outputs, *file.matching(vocabulary.FORECAST))
        for column in columns
        if column != header
        for found in re.finditer(rf"(?<![^\W_]){re.escape(label_of(column))}(?![^\W_])", header)
    }
    for shape, count in Counter(shape for shape, _ in sorted(shapes)).most_common():
        found = [column for column in columns if (shape, column) in shapes]
        # `rf` beside `rf_prob` is that model's label, and beside `rf_pred` it may be its probability.
        is_predicted = vocabulary.output_hint(shape.replace("\0", "")).role == "prediction" or "forecast" in shape
        if count > 1 and all(map(main.holds_flags, found)):
            return found
        if is_predicted and not any(is_probability(main.numbers(c)) and main.holds_fractions(c) for c in found):
            return found
    for other in files:  # a submission names its columns as the truth does
        found = [column for column in other.columns if not vocabulary.is_id(column)]
        if other is not main and found[1:] and set(found) <= set(columns) and all(map(main.holds_flags, found)):
            return found
    return []


def _names_the_target(file: InputFile, column: str) -> bool:
    """A `target` that says what was predicted, beside the true values."""
    sure = [other for other in file.named("truth") if not is_named(_MAY_MEAN_ANOTHER_THING, other)]
    has_rival = any(map(file.holds_fractions, sure)) or (file.distinct(column) == 1 and file.named("truth")[1:])
    return is_named("target", column) and file.numbers(column) is None and bool(has_rival)


def _guessed(ranked: list[InputFile]) -> TrueColumns:
    why = ""
    for name in vocabulary.TRUTH:
        holders = [(file, column) for file in ranked for column in file.find(name) or file.matching(name)[:1]]
        holders = [(file, column) for file, column in holders if not _names_the_target(file, column)]
        if name == "label" and holders:
            why = f"{quoted(holders[0][1])} may be a model's prediction, so "
            holders = [(file, column) for file, column in holders if not is_predicted_label(file, column)]
            if holders and _is_doubtful_label(*holders[0], alone=not ranked[1:]):
                raise _ask(holders[0][0], why)
        if holders:
            (file, column), claim = holders[0], _claim(holders[0][0])
            if not (claim[2] or file.outputs) and any(_claim(other) == claim for other, _ in holders[1:]):
                raise _ask(file, f"several files have only {quoted(column)}. Put the truth's file first, and ")
            return TrueColumns(file, _leaves(file, column), "by its name")
    for file in ranked:
        if columns := _with_own_outputs(file, ranked):
            return TrueColumns(file, columns, "a prediction is named after it")
        if len(columns := file.matching(_NAMED_AS_TRUE) or file.find("reference") * bool(file.outputs)) == 1:
            return TrueColumns(file, columns, "by its name")
    first = ranked[0]
    if ranked[1:] and first.is_array and (len(first.columns) == 1 or all(map(first.holds_flags, first.columns))):
        return TrueColumns(first, first.columns, "by the names and the order of the files")
    raise _ask(
        first, why or "if each row already holds its mark, write `task: scores` and which way is `best`. Otherwise, "
    )


def _as_predicted(truth: TrueColumns) -> TrueColumns:
    """A model may have been fitted to the truth in other codes, as with Spark's StringIndexer."""
    file, (column, *others) = truth.file, truth.columns
    if others or not (predictions := file.named("prediction")):
        return truth
    named = [other for other in file.matching(RECODED) if other != column and other not in file.outputs]
    codings = [column, *(other for other in named if is_relabelling(file, other, column))]

    def agreement(coding: str) -> int:
        pairs = Counter(file.rows(coding, predictions[0]))
        return sum(count for pair, count in pairs.items() if likeness(pair[0]) == likeness(pair[-1]))

    if not codings[1:] or (best := max(codings, key=agreement)) == column:
        return truth
    again = (other for other in predictions[1:] if is_relabelling(file, other, predictions[0]))
    file.leave_out("the truth in other codes", column)
    file.leave_out("a prediction in other codes", *again)
    return TrueColumns(file, [best], f"it is {column} in the codes that {predictions[0]} uses")


def find_truth(files: list[InputFile], given: str | None) -> TrueColumns:
    ranked = sorted(files, key=_claim, reverse=True)
    truth = _given(ranked, given) if given else _guessed(ranked)
    if not given and (other := _better_truth(truth.file, truth.columns[0])):
        raise _ask(
            truth.file, f"by the outputs, {quoted(other)} is a likelier truth than {quoted(truth.columns[0])}, so "
        )
    return _as_predicted(truth)
