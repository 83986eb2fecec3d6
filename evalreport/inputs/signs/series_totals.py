"""Finds a series that is the sum of the others, and so would count every case twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from evalreport.config.schema import as_list
from evalreport.errors import quoted
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import Faults, Sign, first_values
from evalreport.merging import merged
from evalreport.tables.stray_rows import LEADING_COLUMNS, is_summary_word
from evalreport.tables.table import Table

_MOST_SERIES = 10_000
_LEAST_UNNAMED = 1000  # small whole numbers add up by chance


@dataclass(frozen=True)
class _Totals:
    """The sum of each series' truth, and a place of those that lead in some batch."""

    sums: dict[str, float] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    are_too_many: bool = False

    def __add__(self, later: "_Totals") -> "_Totals":
        if self.are_too_many or later.are_too_many or len(self.sums) > _MOST_SERIES:
            return _Totals(are_too_many=True)
        return _Totals(merged(self.sums, later.sums), later.places | self.places)

    def summaries(self) -> Iterator[tuple[str, str]]:
        """Each series that is the mean or the sum of the others, with that word."""
        if len(self.sums) < 3:
            return
        mean = sum(self.sums.values()) / len(self.sums)
        for name in filter(is_summary_word, self.sums):
            if abs(self.sums[name] - mean) < 1e-4 * abs(mean):
                yield name, "mean"
        if (total := self.sums[name := max(self.sums, key=self.sums.__getitem__)]) <= 0 or name not in self.places:
            return
        times = sum(self.sums.values()) / total - 1  # in a hierarchy, each level adds up to the total
        if any(map(is_summary_word, name.replace("\u2063", "").split(" / "))):
            is_total = times > 0.5 and abs(times - round(times)) < 1e-3
        else:
            is_total = total >= _LEAST_UNNAMED and times > 0.5 and abs(times - round(times)) < 1e-7
            is_total = is_total and len({round(own / total, 9) for own in self.sums.values()}) > 2
        if is_total:
            yield name, "sum"


class TotalSeries(Sign[_Totals]):
    """Among the config's series, or else among the values of a spare column of names."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        if series := as_list(job.config.data.series):
            return [] if any(part.column in series for parts in job.config.slicings for part in parts) else series[:1]
        repeating = (one for one in spare if 0 < 2 * len(first_values(head, one, texts_only=True)) <= len(head))
        return islice(repeating, LEADING_COLUMNS + 1)

    def look(self, job: Job, batch: Batch) -> _Totals:
        names, codes = batch.series if batch.series and job.config.data.series else batch.table.coded(self.subject)
        if len(names) > _MOST_SERIES or not names:
            return _Totals(are_too_many=bool(names))
        sums = np.bincount(codes + 1, batch.sample.truth.values, len(names) + 1)[1:]
        suspects = [int(sums.argmax()), *(code for code, name in enumerate(names) if is_summary_word(name))]
        places = {names[code]: batch.table.place(int((codes == code).argmax()), self.subject) for code in suspects}
        return _Totals({name: float(own) for name, own in zip(names, sums, strict=True) if own}, places)

    def faults(self, job: Job, seen: _Totals) -> Faults:
        return (
            (
                seen.places[name],
                f"the series {quoted(name)} is the {what} of the others, which would count twice. "
                "Remove it, keep the others by `data.where`, or name this column under `slices` to keep them all.",
            )
            for name, what in seen.summaries()
        )
