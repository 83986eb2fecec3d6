"""The Python API."""

import html
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pydantic import PrivateAttr

from evalreport.archive import folder
from evalreport.archive.origins import Source, describe
from evalreport.config.loading import Origin, load_config
from evalreport.config.schema import Config
from evalreport.inputs.assembly import read_inputs
from evalreport.pipeline.run import Progress, find
from evalreport.report.layout import report_page
from evalreport.report.rendering import draw_images, render
from evalreport.report.spreadsheet import FIELDS
from evalreport.report.verdict import verdict_text
from evalreport.results import Findings
from evalreport.wording.view import View

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


class Results(Findings):
    """What a run found. Each field of `results.json` is an attribute."""

    _source: Source = PrivateAttr()

    @classmethod
    def _of(cls, findings: Findings, source: Source) -> "Results":
        results = cls.model_construct(**dict(findings))
        results._source = source
        return results

    def to_frame(self) -> "pd.DataFrame":
        """The estimates, one row each, with the field names of `results.json`."""
        import pandas as pd

        frame = pd.DataFrame([estimate.model_dump() for estimate in self.estimates], columns=list(FIELDS))
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    def write(self, directory: PathLike, *, force: bool = False, with_inputs: bool = False) -> Path:
        """Writes the report folder, whole or not at all, and returns its path.

        A folder that holds files is refused without `force`. `with_inputs` copies the input files into it.
        """
        folder.write_folder(self, self._source, Path(directory), force=force, with_inputs=with_inputs)
        return Path(directory)

    def _repr_html_(self) -> str:
        # In a frame, so that the report's style and the notebook's leave each other alone.
        page = report_page(View(self), self._source.manifest)
        document = html.escape(render(page, draw_images(page), "html", self._source.templates))
        document = document.replace("href=&quot;#", "href=&quot;about:srcdoc#")
        return (
            f'<iframe title="evalreport" sandbox style="width:100%;height:80vh;border:0" srcdoc="{document}"></iframe>'
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Findings) and dict(self) == dict(other)

    def __str__(self) -> str:
        return verdict_text(View(self))

    def __repr__(self) -> str:
        return f"<Results: {self}>"


def evaluate(config: PathLike | Mapping[str, Any], data: "pd.DataFrame | None" = None) -> Results:
    """Evaluates a config, given as a YAML file's path or as a dict. `data` stands in for `data.path`.

    Raises `EvalReportError` for bad input.
    """
    return run(*load_config(config), data)


def run(config: Config, origin: Origin, frame: Any = None, progress: Progress = lambda step: None) -> Results:
    with origin.locating_errors():
        progress("Reading")
        with np.errstate(all="ignore"):
            inputs = read_inputs(config, origin, frame)
        pa.default_memory_pool().release_unused()
        source = describe(config, origin, inputs.lengths, None if frame is None else len(frame))
        return Results._of(find(config, inputs, progress), replace(source, attachments=dict(inputs.saved)))


def load(directory: PathLike) -> Results:
    """The results stored in a report folder. Raises `EvalReportError` if they cannot be read."""
    findings = folder.read_findings(Path(directory))
    return Results._of(findings, folder.read_source(Path(directory), findings))
