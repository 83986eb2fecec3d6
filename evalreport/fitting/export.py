"""Fitted predictions as an ordinary input file."""

import io

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from evalreport.predictions import Sample
from evalreport.tables.table import Arrow
from evalreport.text import is_formula
from evalreport.truth import Array, LabelSets

STEM = "fitted_predictions"


def export(sample: Sample, classes: list[str], roles: dict[str, Arrow], *, keep_order: bool) -> dict[str, bytes]:
    """One file by its name: CSV, or Parquet if a spreadsheet would run some text in it."""

    def by_class(prefix: str, values: Array) -> dict[str, Array]:
        return {f"{prefix}_{label}": values[:, index] for index, label in enumerate(classes)}

    def labels(name: str, values: Array) -> dict[str, Array]:
        if values.ndim == 2:
            return by_class(name, values.astype(np.int8))
        return {name: np.array(classes, object)[values] if classes else values}

    columns = dict(roles)
    if isinstance(sample.truth, LabelSets):
        columns |= dict(zip(classes, sample.truth.values.astype(np.int8).T, strict=True))
    else:
        columns |= labels("truth", sample.truth.values)
    for key, output in sample.outputs.items():
        name = key.replace("\0", "_run")
        if output.prediction is not None:
            columns |= labels(f"{name}_prediction", output.prediction)
        if output.score is not None:
            prefix = f"{name}_{'score' if output.probability is None else 'probability'}"
            values = output.score if output.probability is None else output.probability
            columns |= {prefix: values} if values.ndim == 1 else by_class(prefix, values)
    table = pa.table(columns)
    if not keep_order:  # which would tell who is who
        table = table.sort_by([(name, "ascending") for name in reversed(table.column_names)])
    texts = [text for column in table.columns if column.type == pa.string() for text in column.unique().to_pylist()]
    stream = io.BytesIO()
    if any(text and is_formula(text) for text in (*table.column_names, *texts)):
        parquet.write_table(table, stream)
        return {f"{STEM}.parquet": stream.getvalue()}
    csv.write_csv(table, stream)
    return {f"{STEM}.csv": stream.getvalue()}
