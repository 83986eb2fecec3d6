"""The Python API."""

import html
import os
import sys
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PrivateAttr
from threadpoolctl import ThreadpoolController

from evalreport.archive import folder
from evalreport.archive.checksums import ROWS_FILE
from evalreport.archive.origins import Source, describe
from evalreport.config.loading import Origin, load_config
from evalreport.config.schema import Config
from evalreport.errors import EvalReportError
from evalreport.inputs.arrays import as_config_and_table
from evalreport.inputs.loading import given_table
from evalreport.inputs.sources import Files
from evalreport.metrics.user import Metric, declare
from evalreport.pipeline.opening import ReadOptions
from evalreport.pipeline.row_table import row_table
from evalreport.pipeline.run import Progress
from evalreport.pipeline.test_sets import Experiment
from evalreport.report.briefing import briefing_text, lead
from evalreport.report.flat import flat_metrics
from evalreport.report.layout import report_page
from evalreport.report.rendering import draw_images, render
from evalreport.report.spreadsheet import fields_of
from evalreport.results import Findings
from evalreport.tables.table import parquet_bytes
from evalreport.tasks import TASKS
from evalreport.text import printable
from evalreport.wording.sets_view import one_set, view_of

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Metric", "Results", "compare", "evaluate", "load"]

_QUIET_SECONDS = 5
PathLike = str | os.PathLike[str]


class KeptEdit(UserWarning):
    pass


class Results(Findings):
    """What a run found. Each field of `results.json` is an attribute."""

    _source: Source = PrivateAttr()

    @classmethod
    def _of(cls, findings: Findings, source: Source) -> "Results":
        results = cls.model_construct(findings.model_fields_set, **dict(findings))
        results._source = source
        return results

    def test_set(self, name: str) -> "Results":
        """One test set's results, as a run on it alone would give them."""
        return one_set(self, name)

    def to_frame(self, *, test_set: str | None = None) -> "pd.DataFrame":
        """The estimates, one row each, with the field names of `results.json`: of all test sets, or of one."""
        import pandas as pd

        estimates = one_set(self, test_set).estimates
        frame = pd.DataFrame([estimate.model_dump() for estimate in estimates], columns=fields_of(estimates))
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    def rows(self, *, test_set: str | None = None) -> "pd.DataFrame":
        """A row for each test row and model: the ids, `model`, `truth`, `output`, `loss` and `report.columns`."""
        from pyarrow import parquet

        own = one_set(self, test_set)
        if self._source.rows:
            frame = self._source.rows().to_pandas()
        elif stored := self._source.attachments.get(ROWS_FILE):
            frame = parquet.read_table(stored).to_pandas()
        else:
            raise EvalReportError(
                f"this folder has no sound {ROWS_FILE}. Run its config with `report: {{rows: true}}`."
            )
        if own.test_sets or own.verdict.test_set is None:
            return frame
        return frame[frame["test_set"] == own.verdict.test_set].reset_index(drop=True)

    def to_metrics(self, style: str = "plain", *, test_set: str | None = None) -> dict[str, float]:
        """The overall values as a flat mapping, such as `forest/roc_auc` and `forest/roc_auc/low`.

        `style="mlflow"` gives distinct keys that MLflow accepts, such as `forest/precision_at_5pct_low`. With test
        sets, a key starts with its set or with `pooled`, unless one `test_set` is asked for.
        """
        return flat_metrics(one_set(self, test_set), style)

    def write(self, directory: PathLike, *, force: bool = False, with_inputs: bool = False) -> Path:
        """Writes the report folder, whole or not at all, and returns its path.

        A folder that holds files is refused without `force`. `with_inputs` copies the input files into it.
        """
        for name in folder.write_folder(self, self._source, Path(directory), force=force, with_inputs=with_inputs):
            warnings.warn(f"a file that you had edited was kept as {Path(directory, name)}.", KeptEdit, stacklevel=2)
        return Path(directory)

    def _repr_html_(self) -> str:
        # In a frame, so that the report's style and the notebook's leave each other alone.
        page = report_page(view_of(self), self._source.manifest)
        document = html.escape(render(page, draw_images(page), "html", self._source.templates))
        document = document.replace("href=&quot;#", "href=&quot;about:srcdoc#")
        look = "width:100%;height:80vh;border:0"
        return f'<iframe title="evalreport" sandbox="allow-scripts" style="{look}" srcdoc="{document}"></iframe>'

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Findings) and dict(self) == dict(other)

    def __str__(self) -> str:
        return briefing_text(view_of(self))

    def __repr__(self) -> str:
        return f"<Results: {lead(view_of(self))}>"


class _SlowProgress:
    """Says nothing until a run has proved slow, and then a line every few seconds."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, step: str) -> None:
        if time.monotonic() - self._last > _QUIET_SECONDS:
            self._last = time.monotonic()
            print(f"evalreport: {printable(step)}", file=sys.stderr)


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes as long as a small run, and only a new module brings a new one."""
    return ThreadpoolController()


def evaluate(
    config: PathLike | Mapping[str, Any],
    data: Any = None,
    *,
    metrics: Iterable[Metric] = (),
    stream: bool | None = None,
    scheduler: str | None = None,
) -> Results:
    """Evaluates a config, given as a YAML file's path or as a dict.

    `data` stands in for `data.path`: a DataFrame, a dict of arrays, or an Arrow or polars table. `stream` reads in
    chunks, as a run does by itself if the rows would not fit, and `scheduler` does so on a Dask cluster.
    Raises `EvalReportError` for bad input.
    """
    return run(
        *load_config(config),
        data,
        metrics=[metrics] if isinstance(metrics, Metric) else list(metrics),
        stream=stream,
        scheduler=scheduler,
    )


def compare(
    truth: Any,
    models: Mapping[str, Any],
    *,
    kind: str = "prediction",
    task: str | None = None,
    classes: Sequence[Any] | None = None,
    **config: Any,
) -> Results:
    """Compares models given as arrays of one `kind`, which is a model key such as "probability".

    `group`, `weight`, `id`, `time` and `slices` take arrays, and other arguments are config keys.
    """
    if not isinstance(config.get("data", {}), Mapping):
        raise EvalReportError(
            "`compare` takes arrays, and its `data` the keys of a config. "
            "Pass a table to `evaluate(config, data=table)`."
        )
    listed = config.get("metrics") or []
    own = [metric for metric in listed if isinstance(metric, Metric)]
    if own:
        keys = [metric.key if isinstance(metric, Metric) else metric for metric in listed]
        config["metrics"] = keys if len(own) < len(keys) else None
    return evaluate(*as_config_and_table(truth, models, kind, task, classes, config), metrics=own)


def run(
    config: Config,
    origin: Origin,
    data: Any = None,
    *,
    metrics: Sequence[Metric] = (),
    stream: bool | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    if strangers := [metric for metric in metrics if not isinstance(metric, Metric)]:
        raise EvalReportError(
            f"`metrics` takes evalreport.Metric objects, not {strangers[0]!r}. Name others in the config."
        )
    task, slow = TASKS[config.task], progress or _SlowProgress()
    own = [declare(metric, slow) for metric in metrics]
    # One BLAS thread a job: the jobs fill the cores, and sums do not depend on how many there are.
    with (
        origin.locating_errors(),
        np.errstate(all="ignore"),
        _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"),
    ):
        options = ReadOptions(stream, scheduler, bool(own), slow)
        experiment = Experiment(origin, task, Files(data), options, own, progress or (lambda step: None))
        try:
            config, findings = experiment.run(config)
        except MemoryError:
            raise EvalReportError(
                "the run ran out of memory. Pass --stream (in Python, stream=True) to read the rows in batches. If "
                "they were streamed already, use fewer slices, classes or models at a time."
            ) from None
        experiment.progress("Hashing the inputs")
        every = [evaluation.inputs for evaluation in experiment.evaluations.values()]
        lengths = {path: rows for inputs in every for path, rows in inputs.lengths.items()}
        source = describe(config, origin, lengths, given_table(every))
    rows = partial(row_table, experiment.evaluations)
    attachments: dict[str, bytes | Path] = {ROWS_FILE: parquet_bytes(rows())} if config.report.rows else {}
    for number, fitted in enumerate((inputs.fitted for inputs in every if inputs.fitted), 1):
        attachments |= {
            name.replace(".", f"_{number}.") if every[1:] else name: own for name, own in fitted.saved.items()
        }
    return Results._of(findings, replace(source, attachments=attachments, rows=rows))


def load(directory: PathLike) -> Results:
    """The results stored in a report folder. Raises `EvalReportError` if they cannot be read."""
    findings = folder.read_findings(Path(directory))
    return Results._of(findings, folder.read_source(Path(directory), findings))
