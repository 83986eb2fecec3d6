"""Reads the columns in use, and deals with their empty cells as the config says."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from evalreport.errors import EvalReportError
from evalreport.inputs.labels import MISSING_WORDS, LabelColumn, odd_ones_out
from evalreport.merging import Additive
from evalreport.predictions import model_of
from evalreport.results import Note, Parameter
from evalreport.tables.table import Coded, Table
from evalreport.truth import Array

_TELLING_ROWS = 10_000
Notices = Counter[tuple[str, str | None]]  # how many cases each note is about, by its code and model


@dataclass(frozen=True)
class Dropped(Additive):
    count: int = 0
    total: int = 0
    by_column: Counter[str] = field(default_factory=Counter)
    # The rest is of the test rows.
    tested: int = 0
    unanswered: Counter[str] = field(default_factory=Counter)  # by run, whether they were dropped or not
    dropping: frozenset[str] = frozenset()  # the runs for whose sake some were
    truth: Array | float = 0.0  # the weight and weighted truth of those dropped

    @property
    def _columns(self) -> list[str]:
        return [f"{column} ({empty:,})" for column, empty in self.by_column.items()]

    def refuse_if_all(self) -> None:
        if self.count and self.count == self.total:
            raise EvalReportError(f"no rows are left: each has a missing value in {', '.join(self._columns[:8])}.")

    def notes(self, kept_truth: Array, classes: list[str], *, has_truth: bool) -> Iterator[Note]:
        """How many, for whose sake, and how their truth differs from `kept_truth`."""
        if not self.count:
            return
        params: dict[str, Parameter] = {"count": self.count, "total": self.total, "columns": self._columns}
        yield Note(code="rows_dropped", params=params)
        if models := {model_of(run): count for run, count in self.unanswered.items() if run in self.dropping}:
            named = [f"{model} ({count:,})" for model, count in models.items()]
            yield Note(code="rows_dropped", variant="models", params={"models": named})
        if has_truth and (totals := np.atleast_1d(self.truth))[0]:
            dropped = np.asarray(totals[1:] / totals[0], float)
            at = len(dropped) - 1 - int(np.abs(dropped - kept_truth).round(9)[::-1].argmax())
            params = {"dropped": float(dropped[at]), "kept": float(kept_truth[at])}
            params |= {"label": classes[at]} if classes else {}
            yield Note(code="rows_dropped", variant="share" if classes else "mean", params=params)


class CellReader:
    """An empty cell is an error, or marks its row to be dropped for all models. An output may also be stood in for."""

    def __init__(self, main: Table, *, drop: bool, is_whole: bool = True) -> None:
        self.main, length = main, len(main)
        self._policy: str | float = "drop" if drop else "error"
        self._key = ""  # the config key that gives the policy
        self._excused: Array | None = None
        self._unanswered: Array | None = None
        self._coded: dict[tuple[int, str], tuple[Table, Coded]] = {}
        self.incomplete, self.unjudged = np.zeros(length, bool), np.zeros(length, bool)
        self.empty, self.notices = Counter[str](), Notices()
        self.model: str | None = None  # whose output is being read
        # Whether what holds for every row here says something of the whole file.
        self.is_telling = is_whole or length >= _TELLING_ROWS

    @contextmanager
    def of_output(
        self, model: str, policy: str | float, excused: Array | None, key: str = "the model's `missing`"
    ) -> Iterator[Array]:
        """Gives the rows that turn out to lack it. Those that are `excused` may."""
        usual, unanswered = self._policy, np.zeros(len(self.incomplete), bool)
        self.model, self._policy, self._excused, self._unanswered = model, policy, excused, unanswered
        self._key = key
        yield unanswered
        self.model, self._policy, self._excused, self._unanswered = None, usual, None, None

    def notice(self, code: str, cases: Array) -> None:
        cases = cases if self._excused is None else cases & ~self._excused
        self.notices[code, self.model] += int(np.count_nonzero(cases & ~self.unjudged))

    def record(self, table: Table, column: str, empty: Array) -> None:
        empty = empty if self._excused is None else empty & ~self._excused
        if not (count := int(np.count_nonzero(empty))):
            return
        if self._policy == "error":
            ways = f", or say under {self._key} what no output counts as" if self.model else ""
            raise table.error(
                int(empty.argmax()),
                column,
                f"the value is missing ({count:,} in this column). Fill it in, or add `missing: drop` under `data` "
                f"to leave such rows out for all models{ways}.",
            )
        if self._unanswered is not None:
            self._unanswered |= empty
        if self._policy == "drop":
            self.incomplete |= empty
            self.empty[column] = max(count, self.empty[column])

    def filled(self, table: Table, column: str, values: Array) -> Array:
        """Numbers that are NaN where empty, with any stand-in."""
        self.record(table, column, empty := np.isnan(values))
        return np.where(empty, self._policy, values) if isinstance(self._policy, float) else values

    def numbers(
        self,
        table: Table,
        column: str,
        bounds: tuple[float, float] | None = None,
        rule: str = "",
        is_moot: Array | None = None,
    ) -> Array:
        """An empty cell reads as 0 where it `is_moot`."""
        values = table.numbers(column)
        values = self.filled(
            table, column, values if is_moot is None else np.where(is_moot & np.isnan(values), 0, values)
        )
        if bounds and (outside := (values < bounds[0]) | (values > bounds[1])).any():
            row = int(outside.argmax())
            if np.isnan(table.numbers(column)[row]):
                raise table.error(
                    row, column, f"the value is missing, and {self._key} of {values[row]:g} is out of range."
                )
            raise table.error(row, column, f"{float(values[row])!r} is out of range. {rule}")
        return values

    def coded(self, table: Table, column: str) -> Coded:
        if (id(table), column) not in self._coded:
            self._coded[id(table), column] = table, table.coded(column)
        return self._coded[id(table), column][1]

    def labels(self, table: Table, column: str, absent: Collection[str] = ()) -> LabelColumn:
        """The words in `absent` count as empty cells."""
        cells = self.coded(table, column)
        del self._coded[id(table), column]
        if any(word in cells.values for word in absent):
            place = {value: at for at, value in enumerate(value for value in cells.values if value not in absent)}
            cells = Coded(list(place), cells.mapped([place.get(value, -1) for value in cells.values], dtype=np.int32))
        self.record(table, column, cells.codes < 0)
        return LabelColumn(table, column, cells)

    def names(self, table: Table, column: str) -> Coded:
        """A column of groups or the like, in which R's NA must not become one big group."""
        values = self.coded(table, column).values
        words = [word for word in MISSING_WORDS if word in values]
        return self.labels(table, column, odd_ones_out([*values[:1000], *words]) if words else ()).cells
