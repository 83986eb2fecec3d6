"""Sets aside the columns that would pass for a model's output, and are none."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations

import numpy as np

from evalreport.drafting import vocabulary
from evalreport.drafting.classifiers import is_predicted_label
from evalreport.drafting.entries import TrueColumns
from evalreport.drafting.evidence import MOST_COMPARED, counts_rows, follows, is_probability, is_relabelling, misses
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.vocabulary import label_of
from evalreport.tables.spelling import likeness
from evalreport.text import common_start

_LATER_CHOICE = r"(?<!\d)[2-9](?!\d)|second|third|runner_up"


def _where_they_differ(first: str, second: str) -> tuple[str, str]:
    start = len(common_start([first, second]))
    end = -len(common_start([first[start:][::-1], second[start:][::-1]])) or None
    return first[start:end], second[start:end]


def _of_other_targets(file: InputFile, truth: TrueColumns) -> Iterator[str]:
    """Where `pred_heating` is of the truth `heating`, both `cooling` and `pred_cooling` are another target's."""
    true, own = truth.columns[0], label_of(truth.columns[0])
    if truth.columns[1:]:
        return
    is_telling, error = own.lower() not in vocabulary.TRUTH, cache(partial(misses, file))
    named_after_it = {header for header in file.columns if is_telling and own in header and label_of(header) != own}
    for other in set(truth.file.columns).difference(truth.columns):
        (stem, other_stem), label = _where_they_differ(true, other), label_of(other)
        for header in (header for header in file.columns if header not in (true, other)):
            if header in named_after_it and label != own and file.has(theirs := header.replace(own, label)):
                yield from (other, theirs)
            # Under any other words, as `tmax_obs` and `tmin_obs` have, the values must bear the pairs out.
            elif stem and stem in header and file.has(theirs := header.replace(stem, other_stem), true, other):
                is_ours = error(header, true) < min(error(other, true), 1)
                if is_ours and error(theirs, other) < error(theirs, true) > error(header, true):
                    yield from (other, theirs)


def _runners_up(file: InputFile) -> Iterator[str]:
    """A second choice is never the first."""
    labels = [column for column in file.columns if file.hint(column).role in (None, "prediction")]
    labels = [column for column in labels[:MOST_COMPARED] if 2 < len(file.labels(column)) < len(file.table) - 2]
    for first, later in combinations(labels, 2):
        is_named_so = re.search(_LATER_CHOICE, vocabulary.words(later)) and file.holds_labels(later, file.labels(first))
        if is_named_so and first not in file.roles and all(ours != theirs for ours, theirs in file.rows(first, later)):
            name = file.hint(later).model
            yield from (later, *(column for column in file.outputs if name and file.hint(column).model == name))


def _marks_its_hits(file: InputFile, flag: str, prediction: str, truth: TrueColumns) -> bool:
    rows = file.rows(flag, prediction, truth.columns[0]) if file.has(*truth.columns) and file.coded(prediction) else []
    return len({(likeness(mark) == "1") == (likeness(said) == likeness(true)) for mark, said, true in set(rows)}) == 1


def _why_no_model(file: InputFile, column: str, truth: TrueColumns) -> str | None:
    hint, true_name = file.hint(column), vocabulary.words(label_of(truth.columns[0]))
    if column.lower() == "label" and is_predicted_label(file, column):
        return None
    if column in file.find(*truth.columns):
        # Without outputs of its own, a submission names its column as the truth does.
        return "the truth again" if file.outputs else None
    is_named_alike = hint.role == "truth" or re.search(f"(^|_){true_name}(_|$)", vocabulary.words(column))
    if file is truth.file and is_named_alike and not hint.is_output and is_relabelling(file, column, truth.columns[0]):
        return "the truth again"
    # Where `rf` is a probability, `rf_pred` is that model's label.
    target = hint.model if hint.role == "prediction" and hint.model in file.columns and file.outputs[1:] else None
    is_chance = target and is_probability(file.numbers(target)) and file.holds_fractions(target)
    if target and target not in truth.columns and not is_chance:
        return "another target or its prediction"
    if hint.is_output and hint.model == "train" and "test" in (file.hint(other).model for other in file.outputs):
        return "of the training rows"
    if column.endswith("-median") and file.has(column.removesuffix("-median")):
        return "a quantile of another column's model"
    may_be_mark = hint.model and vocabulary.is_measure(hint.model) and file.holds_flags(column)
    if may_be_mark and any(_marks_its_hits(file, column, other, truth) for other in file.outputs if other != column):
        return "a mark of whether a prediction is right"
    if hint.role in ("spread", "component"):
        return "a spread, an error or a component"
    values = file.numbers(column)
    if hint.role not in (None, "score") or file.is_array or (values is None and not file.holds_flags(column)):
        return None
    # Beside a truth called cost, cost_forest is a model's.
    if vocabulary.is_measure(re.sub(f"(^|_){true_name}(_|$)", "_", vocabulary.words(column))):
        return "a mark, an error, a cost or a time"
    shares = np.bincount(truth.file.combinations(truth.columns[0]))
    is_small = values is not None and len(shares) == 2 and not (np.abs(values) > shares.min() / shares.sum() / 3).any()
    return "too small for a probability" if is_small and not hint.role and file.holds_fractions(column) else None


def _making_up_the_truth(file: InputFile, truth: TrueColumns) -> Iterator[str]:
    """As the points of two teams give the winner."""
    whole = [column for column in file.named("score") if file.values(column)[2:] and not file.holds_fractions(column)]
    for pair in combinations(whole[:MOST_COMPARED], 2) if file is truth.file and file.outputs[2:] else ():
        if len(file.table) > 5 and follows(file, truth.columns[0], file.matrix(list(pair))):
            yield from pair


def set_aside(file: InputFile, truth: TrueColumns) -> None:
    for why, found in (
        ("another target or its prediction", _of_other_targets(file, truth)),
        ("the truth follows from it", _making_up_the_truth(file, truth)),
        ("a model's second choice, or a later one", _runners_up(file)),
    ):
        columns = set(found)
        file.leave_out(why, *(column for column in file.free if column in columns))
    classes = set(map(vocabulary.words, truth.file.labels(truth.columns[0])))
    for column in file.free:
        if vocabulary.words(column) in classes:  # whatever else the word means, as with `error`, `image` or `true`
            file.hints[column] = vocabulary.Hint()
        elif reason := _why_no_model(file, column, truth):
            file.leave_out(reason, column)


def candidates(file: InputFile) -> list[str]:
    """The free columns that may be outputs. One that is called `model` may be."""
    unnamed = {column for column in file.free if file.hint(column).role in (None, "truth", "model")}
    unnamed = {column for column in unnamed if not (vocabulary.is_id(column) or counts_rows(file, column))}
    unnamed = {column for column in unnamed if not len(file.values(column)) == 1 < file.distinct(column)}  # a mark
    return [column for column in file.free if column in unnamed or file.hint(column).is_output]
