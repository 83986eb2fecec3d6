"""The commands that read stored folders and compute nothing from rows."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalreport.text import printable

TestSet = Annotated[str | None, typer.Option(metavar="NAME", help="One test set alone. Default: all.")]


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    tsv = "tsv"
    json = "json"


class Style(StrEnum):
    plain = "plain"
    mlflow = "mlflow"


def index(directory: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of report folders.")]) -> None:
    """Write index.html and index.md over many reports."""
    from evalreport.archive.index import write_index

    print(printable(f"Index: {write_index(directory)}"))


def show(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A report folder.")],
    kind: Annotated[Format, typer.Option("--format", help="json is a flat mapping of values.")] = Format.markdown,
    metrics: Annotated[str, typer.Option(metavar="KEY,...", help="The metrics to show. Default: the headline.")] = "",
    style: Annotated[Style, typer.Option(help="With json, mlflow gives keys that MLflow accepts.")] = Style.plain,
    test_set: TestSet = None,
) -> None:
    """Print a report's verdict, gates and headline table."""
    from evalreport.archive.index import read_sound_findings
    from evalreport.report.excerpt import excerpt
    from evalreport.wording.sets_view import one_set

    keys = [key.strip() for key in metrics.split(",") if key.strip()]
    text = excerpt(one_set(read_sound_findings(directory), test_set), kind, keys, style)
    # UTF-8 whatever the terminal is, since this is meant to be redirected to a file.
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))


def summary(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Report folders, one a data set.")],
    out: Annotated[Path, typer.Option("--out", metavar="NEW", help="The folder to write.")],
    metric: Annotated[str | None, typer.Option(metavar="KEY", help="Default: the reports' primary metric.")] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="en or ja. Default: as the reports.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier summary in --out.")] = False,
) -> None:
    """Compare models over many data sets, by ranks and paired tests."""
    from evalreport.summary.writing import write_summary

    for line in write_summary(directories, out, metric, language, force=force):
        print(printable(line))


COMMANDS = (index, show, summary)
