"""Sets a run's overall values against scikit-learn's."""

import warnings

from evalreport.inference.measuring import Readings
from evalreport.inference.resampling import Subset
from evalreport.metrics import crosscheck
from evalreport.metrics.declaration import sklearn_metrics
from evalreport.metrics.tally import Rows
from evalreport.pipeline.workers import in_parallel
from evalreport.results import CrossCheck, Note


def cross_check(subset: Subset, readings: dict[str, Readings]) -> tuple[CrossCheck, list[Note]]:
    check = CrossCheck(checked=0, agreed=0, row_limit=crosscheck.ROW_LIMIT, skipped=subset.n > crosscheck.ROW_LIMIT)
    notes: list[Note] = []
    if check.skipped:
        return check, notes

    def references(model: str) -> dict[str, float]:
        defined = (
            item for (_, index), item in readings[model].items() if index is None and item.measure.value is not None
        )
        rows = Rows.of(subset.sample, subset.sample.outputs[model])
        return crosscheck.reference_values(rows, [item.metric for item in defined])

    sklearn_metrics()  # imported before the threads start
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = in_parallel(references, readings)
    for model, theirs in zip(readings, found, strict=True):
        for key, reference in theirs.items():
            reading = readings[model][key, None]
            check.checked += 1
            if crosscheck.agree(reading.metric, reading.measure.value or 0.0, reference):
                check.agreed += 1
            else:
                params = {"metric": key, "ours": repr(reading.measure.value), "theirs": repr(reference)}
                notes.append(Note.model_validate({"code": "cross_check_failed", "model": model, "params": params}))
    return check, notes
