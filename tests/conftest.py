import os
import sys
from contextlib import suppress

import pytest
from extremes import REPORTS
from helpers import blank_figure

from evalreport import EvalReportError, cli


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a scratch folder. Gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "300")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evalreport", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        return stop.value.code or 0, printed.out + printed.err

    return run


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is most of the time that a small report takes. Never use this with `report`, whose folders are shared."""
    monkeypatch.setattr("evalreport.figures.canvas.save", blank_figure)


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """The folder of one of `REPORTS`, written once and shared by parallel workers."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "reports"

    def folder(name):
        if not (shared / name).exists():
            results = REPORTS[name]()
            with suppress(EvalReportError):  # another worker was faster
                results.write(shared / name)
        return shared / name

    return folder
