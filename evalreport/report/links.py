"""Links from an index or a summary to reports."""

from os import fsencode
from os.path import relpath
from pathlib import Path
from urllib.parse import quote


def _address(target: Path, start: Path) -> str:
    return quote(fsencode(Path(relpath(target, start)).as_posix()))


def report_link(page: Path, folder: Path) -> str:
    """From `page` to the report in `folder`. A stored report never changes, so the link tells it the way back."""
    back = _address(page, folder)
    way = "#from-index" if back == "../index.html" else f"?from={quote(back)}"  # the first needs no script
    return _address(folder / "report.html", page.parent) + way
