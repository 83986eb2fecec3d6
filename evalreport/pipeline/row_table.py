"""Every test row with each model's output and loss, for `Results.rows()` and `rows.parquet`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evalreport.analyses.declaration import ALL_ROWS, Evaluation
from evalreport.diagnostics.mistakes import compared_loss
from evalreport.engine.tallying import MemoryEngine
from evalreport.errors import EvalReportError
from evalreport.inputs.row_columns import RowColumns
from evalreport.metrics.summary import Rows
from evalreport.tables.cells import Arrow
from evalreport.truth import Array, Labels, Truth


def _column(rows: Rows, *, of_output: bool) -> Arrow:
    truth, classes = rows.sample.truth, rows.layout.classes
    values = rows.output.prediction if of_output else truth.values
    if values is not None and type(truth) is Truth:
        return pa.array(values, pa.float64())
    if values is not None and type(truth) is Labels:
        return pa.array(classes).take(values)
    cases = range(len(rows))
    return pa.array(
        [truth.shown_output(rows.output, at, classes) if of_output else truth.shown(at, classes) for at in cases]
    )


def _tables(evaluation: Evaluation, engine: MemoryEngine) -> Iterator[Arrow]:
    job, test, layout = evaluation.inputs.job, evaluation.inputs.test, evaluation.layout
    assert test is not None
    own = RowColumns(job, test.table, test.by_run)
    ids = {name: test.table.texts(name) for name in job.id_columns}
    ids = ids or {test.table.unit: pa.array(list(map(engine.chunk.row_name, range(len(test.sample)))))}
    for planned in evaluation.planned:
        by_metric = evaluation.task.row_loss(evaluation.plan.by_model[planned.model], planned.primary)
        by_row = compared_loss(planned, evaluation.task.diagnostics) or (by_metric[1] if by_metric else None)
        for number, run in enumerate(layout.runs[planned.model], 1):
            for summary in planned.primary.loss_reads:
                engine.tally(ALL_ROWS, run)[summary]
            rows = engine.rows(ALL_ROWS, run, as_given=True)
            first = np.flatnonzero(np.diff(rows.sample.position, prepend=-1))  # a counted row may be in pieces
            loss: Array = np.full(len(rows), np.nan) if by_row is None else by_row(rows)
            columns = ids | {"model": pa.repeat(planned.model, len(first))}
            if any(runs[1:] for runs in layout.runs.values()):
                columns["run"] = pa.repeat(number, len(first))
            columns["truth"] = _column(rows, of_output=False).take(first) if layout.has_truth else pa.nulls(len(first))
            columns |= {"output": _column(rows, of_output=True).take(first), "loss": np.asarray(loss, float)[first]}
            for name in job.config.report.columns:
                columns[name if name not in columns or name in ids else f"{name}_"] = own.texts(run, name)
            yield pa.table(columns)


def row_table(evaluations: dict[str | None, Evaluation]) -> Arrow:
    """`evaluations` are by test set."""
    tables = []
    for test_set, evaluation in evaluations.items():
        if not isinstance(evaluation.engine, MemoryEngine):
            raise EvalReportError("a stream keeps no rows. Run with stream=False.")
        with np.errstate(all="ignore"):
            for table in _tables(evaluation, evaluation.engine):
                tables.append(
                    table if test_set is None else table.add_column(0, "test_set", pa.repeat(test_set, len(table)))
                )
    if len({table["output"].type for table in tables}) > 1:  # labels beside bare scores
        as_text = [pa.array(list(map(str, table["output"].to_pylist()))) for table in tables]
        tables = [
            table.set_column(table.column_names.index("output"), "output", text)
            for table, text in zip(tables, as_text, strict=True)
        ]
    return pa.concat_tables(tables, promote_options="permissive")
