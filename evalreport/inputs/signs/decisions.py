"""A spare column of predicted labels, which shows what the probability beside it is and where it was cut."""

import re
from collections.abc import Iterable
from math import comb

from evalreport.errors import quoted
from evalreport.inputs import telltales
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.inputs.signs.sign import ByValue, Faults, Sign, by_value
from evalreport.inputs.slicing import round_between
from evalreport.inputs.telltales import those_named
from evalreport.predictions import model_of
from evalreport.tables.table import Table
from evalreport.text import words

_LEAST_ORDERS = 15  # of the labels, one of which follows any probability
_TRUTH = ""


class PredictedLabel(Sign[dict[str, ByValue]]):
    """Beside each label: the truth, and the probability of each run that has no labels of its own."""

    in_any_file = True

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        has_chances = any(run.gives.probability or run.gives.logit for run in job.given_runs)
        after_the_truth = f"[a-z]{{1,3}}_{re.escape(words(job.truth_columns[0]))}"  # SAS's I_y, and SPSS's $C-y
        return those_named(f"{telltales.PREDICTED}|{after_the_truth}", spare) if has_chances else []

    def look(self, job: Job, batch: Batch) -> dict[str, ByValue]:
        runs = (run.key for run in job.given_runs if batch.by_run[run.key] is batch.table and not run.gives.prediction)
        columns = {_TRUTH: batch.sample.truth.values} | {run: batch.sample.outputs[run].probability for run in runs}
        return {name: by_value(batch.table, self.subject, own, 3) for name, own in columns.items() if own is not None}

    def faults(self, job: Job, seen: dict[str, ByValue]) -> Faults:
        if all(own.low == own.high for own in seen[_TRUTH].values()):  # a copy of the truth
            return
        way_out = "If this column is no prediction, list it under `report.columns`."
        by_run = {run: [own for label, own in seen[run].items() if label] for run in seen if run}
        pairs = {run: sorted(sides, key=lambda own: own.high) for run, sides in by_run.items() if len(sides) == 2}
        is_explained = any(below.high <= 0.5 <= above.low for below, above in pairs.values())
        for run, sides in pairs.items():
            (below, above), model, column = sides, quoted(model_of(run)), quoted(self.subject)
            rows, ends = below.rows + above.rows, [(own.low, own.high) for own in sides]
            is_sure_of_all = min(below.low, above.low) >= 0.5 and rows < telltales.FEWEST_FOR_A_CUT
            if job.gives(run).probability and (telltales.is_of_its_label(*ends) or is_sure_of_all):
                yield (
                    below.place,
                    f"the probability of {model} seems to be that of whichever label stands here, and not that of the "
                    f"positive class. Name it under `confidence`, and {column} under `prediction`. {way_out}",
                )
            is_a_cut = below.high < above.low and (rows >= _LEAST_ORDERS or comb(rows, below.rows) >= _LEAST_ORDERS)
            if is_a_cut and job.gives(run).threshold is None and not is_explained:
                yield (
                    above.place,
                    f"these labels cut the probability of {model} near {round_between(below.high, above.low):g}, and "
                    f"not at 0.5. Name {column} under `prediction`, or write the model's `threshold`. {way_out}",
                )
