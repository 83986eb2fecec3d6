"""Finds a series that is the sum of the others, and so would count every case twice."""

from dataclasses import dataclass, field

import numpy as np

from evalreport.config.schema import as_list
from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.profile import merged
from evalreport.tables.stray_rows import is_summary_word

_MOST_SERIES = 10_000
_LEAST_UNNAMED = 1000  # small whole numbers add up by chance


@dataclass(frozen=True)
class SeriesTotals:
    """The sum of each series' truth, and a place of those that lead in some batch. Those of batches add up."""

    sums: dict[str, float] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    are_too_many: bool = False

    @classmethod
    def of(cls, job: Job, batch: Batch) -> "SeriesTotals":
        columns = as_list(job.config.data.series)
        is_sliced = any(part.column in columns for parts in job.config.slicings for part in parts)
        if not (batch.series and columns and batch.sample.truth.values.dtype.kind == "f") or is_sliced:
            return cls()
        names, codes = batch.series
        if len(names) > _MOST_SERIES:
            return cls(are_too_many=True)
        sums = np.bincount(codes, batch.sample.truth.values, len(names))
        suspects = [int(sums.argmax()), *(code for code, name in enumerate(names) if is_summary_word(name))]
        places = {names[code]: batch.table.place(int((codes == code).argmax()), columns[0]) for code in suspects}
        return cls({name: float(own) for name, own in zip(names, sums, strict=True) if own}, places)

    def __add__(self, later: "SeriesTotals") -> "SeriesTotals":
        if self.are_too_many or later.are_too_many or len(self.sums) > _MOST_SERIES:
            return SeriesTotals(are_too_many=True)
        return SeriesTotals(merged(self.sums, later.sums), later.places | self.places)

    def refuse(self) -> None:
        mean = sum(self.sums.values()) / max(len(self.sums), 1)
        for name in filter(is_summary_word, self.sums if len(self.sums) > 2 else ()):
            if abs(self.sums[name] - mean) < 1e-4 * abs(mean):
                raise self._refusal(name, "mean")
        if len(self.sums) < 3 or (total := self.sums[name := max(self.sums, key=self.sums.__getitem__)]) <= 0:
            return
        times = sum(self.sums.values()) / total - 1  # in a hierarchy, each level adds up to the total
        if any(map(is_summary_word, name.replace("\u2063", "").split(" / "))):
            is_total = times > 0.5 and abs(times - round(times)) < 1e-3
        else:
            is_total = total >= _LEAST_UNNAMED and abs(times - 1) < 1e-7 and len(set(self.sums.values())) > 2
        if is_total and name in self.places:
            raise self._refusal(name, "sum")

    def _refusal(self, name: str, what: str) -> EvalReportError:
        return EvalReportError(
            f"{self.places[name]}: the series {quoted(name)} is the {what} of the others, which would count twice. "
            "Remove it, keep the others by `data.where`, or name this column under `slices` to keep them all."
        )
