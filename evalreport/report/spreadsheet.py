"""The estimates as `metrics.csv`."""

import csv
import io
import json
from typing import Any

from evalreport.results import Estimate
from evalreport.text import is_formula, printable

FIELDS = (
    *("model", "metric", "class", "slice", "split", "n", "value", "low", "high"),
    *("method", "undefined", "no_interval", "undefined_resamples"),
)


def safe_cell(value: Any) -> Any:
    value = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
    if not isinstance(value, str):
        return value
    return "'" + printable(value) if is_formula(value) else printable(value)


def fields_of(estimates: list[Estimate]) -> list[str]:
    sets = ["test_set"] if any(estimate.test_set is not None for estimate in estimates) else []
    return [*sets, *FIELDS, *(["runs", "run_sd"] if any(estimate.runs for estimate in estimates) else [])]


def metrics_csv(estimates: list[Estimate]) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(names := fields_of(estimates))
    writer.writerows([safe_cell(fields[name]) for name in names] for fields in map(Estimate.model_dump, estimates))
    # Without the mark, Excel reads Japanese in the wrong encoding.
    return stream.getvalue().encode("utf-8" if stream.getvalue().isascii() else "utf-8-sig")
