"""The commands that read stored folders and compute nothing from rows."""

from pathlib import Path
from typing import Annotated

import typer

from evalreport.text import printable


def index(directory: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of report folders.")]) -> None:
    """Write index.html and index.md over many reports."""
    from evalreport.archive.index import write_index

    print(printable(f"Index: {write_index(directory)}"))


COMMANDS = (index,)
