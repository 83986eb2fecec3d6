"""Finds files: the bundled `templates` and `configs`, and the parts of an input."""

import os
from pathlib import Path

from evalreport.text import natural_order


def bundled(folder: str) -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def data_files(path: Path) -> list[Path]:
    """The files behind a path. In a folder, Spark's `_SUCCESS` and hidden files are not data."""
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(
        (file for file in files if not any(part[0] in "._" for part in file.relative_to(path).parts)),
        key=lambda file: natural_order(file.relative_to(path).as_posix()),
    )


def system_name(text: str) -> str:
    """A name as this process must spell it. Names on disk are UTF-8, whatever the locale says."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def text_name(name: str | Path) -> str:
    """The reverse of `system_name`, with forward slashes."""
    return os.fsencode(Path(name).as_posix()).decode("utf-8", "replace")
