"""Links from an index or a summary to reports."""

from os import fsencode
from os.path import relpath
from pathlib import Path
from urllib.parse import quote


def _address(target: Path, start: Path) -> str:
    return quote(fsencode(Path(relpath(target, start)).as_posix()))


def report_link(page: Path, folder: Path) -> str:
    """From `page` to the report in `folder`. A stored report never changes, so the link tells it the way back."""
    return f"{_address(folder / 'report.html', page.parent)}?from={quote(_address(page, folder))}"
