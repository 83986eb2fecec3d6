"""How a model's runs differ."""

from collections.abc import Iterator

from evalreport.analyses.declaration import Analysis, Evaluation
from evalreport.inference.measurements import number
from evalreport.inference.runs import odd_run
from evalreport.results import Note, Record, RunSpread

FEW_RUNS = 5


def _runs(evaluation: Evaluation) -> Iterator[Record]:
    key, runs = evaluation.plan.primary.key, evaluation.layout.runs
    for model, measurements in evaluation.measurements.items():
        mean = measurements[key, None]
        if mean.run_values is None:
            continue
        of_rows = mean.error * evaluation.subset.widening
        share = 1 / (1 + (of_rows / mean.run_error) ** 2) if mean.run_error else 0 * of_rows
        yield RunSpread(model=model, metric=key, values=mean.run_values.tolist(), share_of_runs=number(share))
        # The other notes see only a model's first run, and a mean hides one that leaked or collapsed.
        if odd := odd_run(mean):
            index, value, others = odd
            yield Note(
                code="odd_run", model=model, params={"metric": key, "run": index + 1, "value": value, "others": others}
            )
    if few := [model for model, own in runs.items() if 1 < len(own) < FEW_RUNS]:
        yield Note(code="few_runs", params={"models": few, "count": FEW_RUNS})
    if (single := [model for model, own in runs.items() if not own[1:]]) and len(single) < len(runs):
        yield Note(code="few_runs", variant="single", params={"models": single})


RUNS = Analysis(_runs)
