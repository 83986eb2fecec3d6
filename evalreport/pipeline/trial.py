"""Reads the rows of a draft as `run` would, so that `init` needs no checks of its own for what `run` finds."""

import numpy as np

from evalreport.config.loading import load_config
from evalreport.config.schema import OPEN
from evalreport.config.yaml_text import Document
from evalreport.errors import EvalReportError
from evalreport.pipeline.opening import read_whole
from evalreport.tasks import TASKS
from evalreport.text import printable


def what_stops(draft: bytes) -> list[str]:
    """As a comment, if anything does."""
    if OPEN.encode() in draft:
        return [f"# Fill in the lines marked {OPEN} before you run it."]
    try:
        config, origin = load_config(Document(draft, "the draft").values or {})
        if not (config.test_sets or config.data.test_set):
            with np.errstate(all="ignore"):
                read_whole(config, origin, TASKS[config.task])
    except EvalReportError as error:
        return [printable(f"# As it stands, `run` will stop: {error}")]
    return []
