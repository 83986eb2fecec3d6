"""Finds rows that are there more than once, from hashes that each batch gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

import numpy as np

from evalreport.merging import Additive
from evalreport.predictions import Sample
from evalreport.tables.cells import hashed, is_numeric, is_text, to_numpy
from evalreport.tables.table import Table
from evalreport.truth import Array, hashes

MOST_ROWS = 1 << 21  # repeats are looked for among the first so many
MOST_IDS = 1 << 23  # of more ids in a stream, a sample is looked at, which their hashes pick
_FEWEST_ROWS = 20  # in one repeat; a shorter pattern may be chance, or the order of a design
_FEWEST_TO_COPY, _FEWEST_FRACTIONS, _FEWEST_DISTINCTIVE = 8, 5, 4
_PROSE = 12  # letters
_FEWEST_CHANGES = 8
_FEWEST_VALUES = 30
_SHORTEST_STRETCH = 3
_MANY_ROWS, _PROBED = 1 << 18, 300
_BY_CHANCE = 0.002
Grouping = Callable[[Sample], Array]


def sampled_ids(ids: Array, total: int) -> Array:
    """Copies of an id have one hash, so the sample has all of them or none."""
    return ids if total <= MOST_IDS else ids[ids < np.uint64(2**64 * MOST_IDS // total)]


def has_repeats(values: Array) -> bool:
    """By a sort, which is faster than `np.unique`."""
    return not np.diff(np.sort(values)).all()


def repeated_values(parts: list[Array]) -> Array:
    ordered = np.sort(np.concatenate(parts))
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


@dataclass(frozen=True)
class RowHashes(Additive):
    """Of each row's truth, and of the whole row. Those of batches add up, in their order."""

    truths: list[Array] = field(default_factory=list)
    rows: list[Array] = field(default_factory=list)
    unnamed: list[Array] = field(default_factory=list)  # as `rows`, without a spare column that names them
    errors: list[Array] = field(default_factory=list)  # the first run's, which show whether rows belong together
    are_measured: bool = False
    ranges: list[Array] = field(default_factory=list)  # for each run: the lowest, highest, and those of the last row
    have_fractions: bool = False  # in the outputs, which then seldom repeat by chance
    are_distinctive: bool = False  # being measured on both sides, or named in prose

    @classmethod
    def of(cls, sample: Sample, table: Table, naming_column: str | None, *, has_truth: bool) -> "RowHashes":
        sample, table = sample.take(slice(MOST_ROWS)), table.take(np.arange(min(len(table), MOST_ROWS)))
        truths = rows = sample.truth.hashes()
        ranges, have_fractions = [], False
        for output in sample.outputs.values():
            if output.score is None and output.confidence is not None:
                rows, have_fractions = rows + hashes(output.confidence), True
            if (values := output.prediction if output.score is None else output.score) is not None:
                rows = rows * np.uint64(31) + hashes(values if values.ndim == 1 else values[:, :_FEWEST_VALUES])
                ranges.append([values.min(), values.max(), values[-1].min(), values[-1].max()])
                have_fractions |= has_truth and bool((values[:_FEWEST_ROWS] % 1).any())
        truths, unnamed = truths if has_truth else rows, rows
        are_measured = has_truth and sample.truth.values.dtype.kind == "f"
        are_distinctive = are_measured and have_fractions
        if naming_column is not None:
            names = table.cells(naming_column, numeric=True)
            if is_text(names.type):
                rows = rows + hashed(names)
                are_distinctive |= fmean(len(str(name)) for name in names[:_FEWEST_ROWS]) > _PROSE
            elif is_numeric(names.type) and not names.null_count:
                rows = rows + hashes(to_numpy(names))
        ends = np.reshape(ranges, (-1, 4))
        return cls(
            [truths], [rows], [unnamed], [_errors(sample)], are_measured, [ends], have_fractions, are_distinctive
        )

    @property
    def ends_in_extreme(self) -> bool:
        """As a sorted file does, whose last rows may well tie."""
        lows, highs, last_lows, last_highs = np.transpose(self.ranges)
        return bool(((last_lows[:, -1] == lows.min(axis=1)) | (last_highs[:, -1] == highs.max(axis=1))).all())

    def _started_again(self, rows: Array) -> tuple[int, str] | None:
        again = np.flatnonzero(rows[:-1] == rows[0])[1:]
        for start in again[: _FEWEST_ROWS - 1].tolist():
            fewest = _FEWEST_FRACTIONS if self.have_fractions and not len(rows) % start else _FEWEST_TO_COPY
            fewest = _FEWEST_DISTINCTIVE if self.are_distinctive else fewest
            if start >= fewest and np.array_equal(rows[start:], rows[:-start]):
                problem = (
                    "from here on, the file repeats its first rows exactly, as when it is appended to itself or its "
                    f"last batch is padded. Keep the first {start:,}."
                )
                return (start, problem) if len(np.unique(rows[:start])) >= 0.9 * start else None
        return None

    def renumbered_copy(self) -> tuple[int, str] | None:
        """As `first_copy`, whatever names the rows have."""
        return self._started_again(np.concatenate(self.unnamed)[:MOST_ROWS]) if self.have_fractions else None

    def first_copy(self) -> tuple[int, str] | None:
        """The first row of a copy that chance cannot explain, and what to say of it."""
        rows = np.concatenate(self.rows)[:MOST_ROWS]
        if copy := self._started_again(rows):
            return copy
        again = np.flatnonzero(rows == rows[0])[1:]
        if len(again) and len(rows) < MOST_ROWS:
            counts = np.unique(rows, return_counts=True)[1]
            if len(counts) >= _FEWEST_VALUES and (times := np.gcd.reduce(counts)) > 1:
                problem = f"this repeats the first row, and every row is there {times} times. Keep one each."
                return int(again[0]), problem
        if len(rows) < MOST_ROWS and not self.ends_in_extreme and (start := _padded_from(rows)):
            return (
                start,
                f"from here on, every row repeats the one before, as in a padded last batch. Keep the first {start:,}.",
            )
        return None

    def overlap(self) -> tuple[int, str] | None:
        """As `first_copy`, of a stretch anywhere. Two models that agree for a while look the same."""
        if not (found := _copied_stretch(np.concatenate(self.rows)[:MOST_ROWS])):
            return None
        problem = "rows from here on repeat earlier ones in their order, as when a run is resumed. Keep one each."
        return found[0], f"{found[1]:,} {problem}"

    def repeated_cases(self, total: int) -> tuple[int, Grouping] | None:
        """If the truth is there several times, as after repeated cross-validation: its cases, and each row's."""
        truths = np.concatenate(self.truths)[:MOST_ROWS]
        if period := _period(truths, total, self.are_measured):
            return period, partial(_in_turn, period)
        if self.are_measured and total == len(truths) and np.count_nonzero(truths == truths[0]) > 1:
            # The counts of measured values would share no factor by chance.
            distinct, counts = np.unique(truths, return_counts=True)
            if len(distinct) >= _FEWEST_VALUES and np.gcd.reduce(counts) > 1:
                return len(distinct), partial(_by_truth, distinct)
        return None


def _errors(sample: Sample) -> Array:
    truth, outputs = sample.truth, list(sample.outputs.values())
    if not outputs or (prediction := outputs[0].prediction) is None:
        return np.zeros(len(sample), np.float32)
    is_measured = truth.values.dtype.kind == "f"
    return np.asarray(prediction - truth.values if is_measured else truth.mismatches(prediction), np.float32)


def _copied_stretch(rows: Array) -> tuple[int, int] | None:
    """The start and the length of the longest, if it is too long for chance, given how often two rows are alike."""
    stretches = rows[2:] + np.uint64(3) * rows[1:-1] + np.uint64(9) * rows[:-2]
    # Where the shortest stretches repeat at once, as bare labels do, a long search would find nothing.
    if (len(rows) > _MANY_ROWS and has_repeats(stretches[:_PROBED])) or not has_repeats(stretches):
        return None
    _, firsts, codes, counts = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)
    sources = firsts[codes]
    is_copy = sources < np.arange(len(rows))
    goes_on = np.append(False, is_copy[1:] & is_copy[:-1] & (np.diff(sources) == 1))
    starts = np.flatnonzero(~goes_on)
    lengths = np.diff(starts, append=len(rows))
    start, length = int(starts[lengths.argmax()]), int(lengths.max())
    # Where a column cycles, rows at the distance of a cycle are alike more often than others.
    lag = max(start - int(sources[start]), 1)
    elsewhere = (np.count_nonzero(rows[lag:] == rows[:-lag]) - length) / max(len(rows) - lag - length, 1)
    alike = max(float(counts @ (counts - 1.0)) / len(rows) ** 2, float(elsewhere))
    is_beyond_chance = length >= _SHORTEST_STRETCH and len(rows) ** 2 / 2 * alike**length < _BY_CHANCE
    return (start, length) if is_beyond_chance and len(firsts) >= _FEWEST_TO_COPY else None


def _padded_from(rows: Array) -> int | None:
    """The first of the copies of the last row, if the other rows repeat too seldom for chance to make so many."""
    copies = int((rows[::-1] != rows[-1]).argmax()) - 1
    if copies < 1 or (start := len(rows) - copies) < _FEWEST_TO_COPY:
        return None
    repeating = (start - len(np.unique(rows[:start])) + 1) / start
    return start if repeating <= 1 / _FEWEST_TO_COPY and repeating**copies < _BY_CHANCE else None


def _period(truths: Array, total: int, are_measured: bool) -> int | None:
    """The length of the shortest run of rows that tiles the truth."""
    small = [size for size in range(1, int(total**0.5) + 1) if total % size == 0]
    for size in sorted({*small, *(total // size for size in small)}):
        if 2 * size <= len(truths) and all(
            np.array_equal(truths[size:][:most], truths[:-size][:most]) for most in (64, len(truths))
        ):
            is_cycle = not are_measured and len(np.unique(truths[:size])) == size  # each class in turn
            changes = np.count_nonzero(truths[1:size] != truths[: size - 1])
            return size if size >= _FEWEST_ROWS and changes >= _FEWEST_CHANGES and not is_cycle else None
    return None


def cases_of(truths: Array, count: int) -> Array:
    """A hash of each row's case, where `repeated_cases` has found so many."""
    is_tiled = np.array_equal(truths[count:], truths[:-count])
    return (np.arange(len(truths)) % count).astype(np.uint64) if is_tiled else truths


def _in_turn(period: int, sample: Sample) -> Array:
    return sample.position % period


def _by_truth(distinct: Array, sample: Sample) -> Array:
    return np.searchsorted(distinct, sample.truth.hashes())
