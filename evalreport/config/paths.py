"""Finds files: the bundled `templates` and `configs`, and the parts of an input."""

import glob
import os
from fnmatch import fnmatch
from pathlib import Path

from evalreport.text import natural_order


def bundled(folder: str) -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def is_litter(name: str) -> bool:
    """Whether a file manager made this file for itself."""
    return name.lower() in (".ds_store", "thumbs.db", "desktop.ini") or name.startswith("._")


def parts_root(path: Path) -> Path:
    """The folder that the files behind a path are named from: the nearest that exists."""
    return next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path.parent)


def is_pattern(path: Path) -> bool:
    """A real file or folder is never one, whatever its name."""
    return not os.path.exists(path) and any(mark in str(path.relative_to(parts_root(path))) for mark in "*?[")


def data_files(path: Path) -> list[Path]:
    """The files behind a file, folder or pattern. Spark's `_SUCCESS` and hidden files are not data."""
    if not os.path.isdir(path) and not is_pattern(path):
        return [path]
    root = parts_root(path)
    pattern = path.relative_to(root)
    matches = [root / match for match in glob.glob(str(pattern), root_dir=root, recursive=True)]
    files = {file for match in matches for file in (match, *match.rglob("*")) if file.is_file()}
    hidden = tuple({".", "_", "~$"} - {part[0] for part in pattern.parts})

    def is_data(file: Path) -> bool:
        *folders, name = file.relative_to(root).parts
        plain_names = (name, *(folder for folder in folders if "=" not in folder))
        return not is_litter(name) and not any(part.startswith(hidden) for part in plain_names)

    return sorted(filter(is_data, files), key=lambda file: natural_order(file.relative_to(root).as_posix()))


def named_matches(typed: str, path: Path) -> list[str]:
    """Each file or folder of parts that a pattern matches, or that a folder holds, named as it was typed."""
    root = parts_root(path)
    pattern, given = path.relative_to(root).parts, Path(typed.replace("\\", "/")).parts
    start = Path(*given[: len(given) - len(pattern)])

    def match(parts: tuple[str, ...]) -> str:
        depth = max(len(pattern), 1)
        if "**" in pattern:
            depth = max((at for at, part in enumerate(parts, 1) if fnmatch(part, pattern[-1])), default=len(parts))
        return text_name(start.joinpath(*parts[:depth]))

    return list(dict.fromkeys(match(file.relative_to(root).parts) for file in data_files(path)))


def system_name(text: str) -> str:
    """A name as this process must spell it. Names on disk are UTF-8, whatever the locale says."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def text_name(name: str | Path) -> str:
    """The reverse of `system_name`, with forward slashes."""
    return os.fsencode(Path(name).as_posix()).decode("utf-8", "replace")
