import sys

import pytest

from evalreport import cli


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
