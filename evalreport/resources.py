"""Finds files: the bundled `templates` and `configs`, and the parts of an input."""

from pathlib import Path

from evalreport.text import natural_order


def bundled(folder: str) -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent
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
