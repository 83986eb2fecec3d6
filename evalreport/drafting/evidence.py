"""What values show about a column, whatever its name."""

import math
import re

import numpy as np

from evalreport.drafting.input_file import InputFile, has_fractions
from evalreport.inputs.labels import usual_pair
from evalreport.stats.errors import ratio
from evalreport.tables.spelling import likeness
from evalreport.text import words
from evalreport.truth import Array

_SCALE_FACTOR = 3  # no model is this many times too large or too small on average
_BOUND = r"(^|_)(low(er)?|upper|high|lo|hi|lwr|upr|[lu]c[lbi]m?|[lu]b|min|max|[lu]\d\d)(_|\d|$)|[上下]限"
_FEWEST_IN_ORDER = 30  # rows; over so many, rivals cross
BY_CHANCE, BEYOND_DOUBT = 3, 4  # of a `correlation`
_FEWEST_TO_CORRELATE = 8
FEWEST_FEATURES = 3  # columns of numbers that are no outputs, which show that the features were saved too
MOST_COMPARED = 50  # columns, of which each pair is tried


def is_probability(values: Array | None) -> bool:
    return values is not None and bool(np.isfinite(values).any()) and not (np.abs(values - 0.5) > 0.5001).any()


def sums_to_one(matrix: Array, slack: float = 0.05) -> bool:
    sums = matrix.sum(axis=1)
    return is_probability(matrix) and bool(np.isfinite(sums).any()) and not (np.abs(sums - 1) > slack).any()


def label_above_cut(file: InputFile, column: str, scores: Array | None) -> str | None:
    """If a threshold on the scores gives the column's two labels, the label of the higher ones."""
    if scores is None or (cells := file.coded(column)) is None or len(cells.values) != 2:
        return None
    sides = [scores[(cells.codes == code) & ~np.isnan(scores)] for code in (0, 1)]
    for label, own, other in zip(cells.values, sides, sides[::-1], strict=True):
        if own.size and other.size and own.min() >= other.max() and own.max() > other.min():
            return label
    return None


def follows(file: InputFile, column: str, scores: Array | None) -> bool:
    """Whether the labels are decided by these scores: by a threshold on one column, or as the highest of several."""
    if scores is None or (cells := file.coded(column)) is None:
        return False
    if scores.shape[1] <= 2 and len(cells.values) == 2:
        return bool(label_above_cut(file, column, scores[:, 0] - scores[:, 1:].sum(axis=1)))
    top = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
    return 1 < len(cells.values) == len(np.unique(top)) == len(np.unique(top * len(cells.values) + cells.codes))


def counts_rows(file: InputFile, column: str) -> bool:
    return (values := file.numbers(column)) is not None and len(values) > 4 and bool((np.diff(values) == 1).all())


def is_relabelling(file: InputFile, column: str, other: str) -> bool:
    """Whether it is the other again, perhaps in other words or codes."""
    ours, theirs = file.numbers(column), file.numbers(other)
    if ours is not None and theirs is not None and (has_fractions(theirs) or 2 * file.distinct(other) > len(theirs)):
        return np.array_equal(ours, theirs, equal_nan=True)  # values that seldom repeat pair off with any others
    return file.settles([column], other) and file.settles([other], column)


def without_bounds(file: InputFile, columns: list[str]) -> list[str]:
    """Leaves out what lies on one side of a prediction in every row: if it is named so, or one of such a pair."""
    numbers = {c: values for c in columns[:MOST_COMPARED] if (values := file.numbers(c)) is not None}
    numbers = {column: values for column, values in numbers.items() if not file.holds_flags(column)}
    named = {column for column in numbers if re.search(_BOUND, words(column))}
    bounds: set[str] = set()
    for middle in (values for column, values in numbers.items() if column not in named):
        below, above = (
            {c for c, values in numbers.items() if beyond(values, middle).any() and not beyond(middle, values).any()}
            for beyond in (np.less, np.greater)
        )
        bounds |= named & (below | above)
        are_levels = all(re.search(r"\d\d$", column) for column in below | above)
        if below and above and len(below) == len(above) and (are_levels or len(middle) >= _FEWEST_IN_ORDER):
            bounds |= below | above
    file.leave_out("a bound of a prediction", *bounds)
    return [column for column in columns if column not in bounds]


def _quantities(file: InputFile, column: str) -> Array | None:
    """Two labels count as 0 and 1, the usual positive one as 1."""
    if (values := file.numbers(column)) is not None or len(labels := file.labels(column)) != 2:
        return values
    pair = usual_pair(labels)
    return np.array([likeness(label) == (pair[1] if pair else likeness(labels[1])) for (label,) in file.rows(column)])


def correlation(file: InputFile, column: str, other: str) -> float:
    """In units of what chance gives, and 0 if there is none to measure."""
    sides = [values for one in (column, other) if file.has(one) and (values := _quantities(file, one)) is not None]
    pairs = np.column_stack(sides).astype(float) if sides[1:] else np.zeros((0, 2))
    if len(pairs := pairs[np.isfinite(pairs).all(axis=1)]) < 3 or not np.ptp(pairs, axis=0).all():
        return 0
    return float(np.ravel(np.corrcoef(pairs.T))[1] * np.sqrt(len(pairs)))


def misses(file: InputFile, column: str, truth: str) -> float:
    """Its squared error, over that of the truth's mean; NaN if there is none to measure."""
    values, true = file.numbers(column), _quantities(file, truth) if file.has(truth) else None
    if values is None or true is None:
        return np.nan
    codings = [true] if file.numbers(truth) is not None else [true, ~true]  # either label may be the positive one
    return min(float(ratio(np.nanmean((values - own) ** 2), float(np.nanvar(own)))) for own in codings)


def clearly(file: InputFile, bar: float) -> float:
    """A bar for `correlation`. A handful of rows cannot reach it, so there a coefficient of 0.22 times it will do."""
    return bar * min(1, 0.22 * len(file.table) ** 0.5) if len(file.table) >= _FEWEST_TO_CORRELATE else math.inf


def _mean_size(values: Array) -> float:
    return float(np.nansum(np.abs(values)) / max(np.isfinite(values).sum(), 1))


def is_off_scale(values: Array, truth: Array) -> bool:
    ratio = _mean_size(values) / _mean_size(truth) if _mean_size(truth) else 1
    # A good prediction of a truth that is near 0 on average, such as a return, may be far smaller.
    may_shrink = (truth < 0).any() and (truth > 0).any()
    return ratio > _SCALE_FACTOR or (ratio < 1 / _SCALE_FACTOR and not may_shrink)


def is_error(values: Array, truth: Array, prediction: Array) -> bool:
    """Whether they are the prediction's errors. Of two columns that add up to the truth, the further one is."""
    known = np.isfinite(values + truth + prediction)
    size, error = np.abs(values[known]), np.abs(truth - prediction)[known]
    is_further = np.abs(values - truth)[known].sum() > error.sum() > 0
    return is_further and any(np.abs(size - form).sum() < 0.02 * form.sum() for form in (error, error**2))
