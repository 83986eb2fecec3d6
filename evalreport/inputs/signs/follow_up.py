"""Times to an event that do not count from 0, and scores that predict the time and not the risk."""

from collections.abc import Iterable

from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs import moments
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.inputs.telltales import is_named, those_named
from evalreport.metrics.summary import given
from evalreport.tables.table import Table

_BEYOND_CHANCE = 2  # standard errors of a correlation


class DelayedEntry(Sign[dict[str, str]]):
    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return those_named(telltales.ENTRY, spare)

    def look(self, job: Job, batch: Batch) -> dict[str, str]:
        entries, times = batch.table.numbers(self.subject), batch.sample.truth.values
        kinds = {"late": (entries > 0) & (entries <= times), "unrelated": (entries < 0) | (entries > times)}
        return {kind: batch.table.place(int(rows.argmax()), self.subject) for kind, rows in kinds.items() if rows.any()}

    def faults(self, job: Job, seen: dict[str, str]) -> Faults:
        if list(seen) == ["late"]:
            yield (
                seen["late"],
                "this lies before the time in every row, as a delayed entry does. That is not supported, since every "
                "case counts as at risk from time 0. Save times that count from each case's entry, without this "
                "column. If it means something else, list it under `report.columns`.",
            )


class PredictedTime(Sign[moments.Agreement]):
    """It is named as a time, or is on the scale of the times."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [run.key for run in job.given_runs if run.gives.score]

    def look(self, job: Job, batch: Batch) -> moments.Agreement:
        scores, table = given(batch.sample.outputs[self.subject].score), batch.by_run[self.subject]
        place = table.place(0, str(job.gives(self.subject).score))
        return moments.Agreement(moments.products(scores, batch.sample.truth.values), place)

    def faults(self, job: Job, seen: moments.Agreement) -> Faults:
        (rows, scores, times), own = seen.products[0], moments.correlation(seen.products)
        is_named_so = is_named(telltales.RISES_WITH_TIME, str(job.gives(self.subject).score))
        bar = _BEYOND_CHANCE / rows**0.5
        if own > min(bar, 0.5) if is_named_so else own > 2 * bar and times / 3 < scores < 10 * times:
            yield (
                seen.place,
                "this rises with the time, but a `score` must be higher for an earlier event. Save it with a minus "
                "sign, or name a probability of survival under `survival`, by its horizon.",
            )
