"""`SHA256SUMS`, in the form that `sha256sum -c` reads."""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath

from evalreport.config.paths import is_litter

SUMS = "SHA256SUMS"
ROWS_FILE = "rows.parquet"
REQUIRED = ("report.html", "report.md", "results.json", "metrics.csv", "config.yaml", "manifest.json")
_IN_A_SUMMARY = REQUIRED[:3]
_SUMMARY = re.compile(rb'\{\s*"kind":\s*"summary"')  # its first field
_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def format_sums(digests: dict[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items())).encode("utf-8", "surrogateescape")


def stays_inside(folder: Path, name: str) -> bool:
    """Whether a name from a folder's own files leads to a place in that folder, through no link."""
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or re.search(r"[\\\x00-\x1f]|^\w:", name):
        return False
    return not any((folder / part).is_symlink() for part in (path, *path.parents[:-1]))


def read_sums(folder: Path, listing: Path | None = None) -> tuple[dict[str, str], list[str]]:
    """Each listed file's digest, and the lines that cannot be followed."""
    digests, refused = {}, []
    for line in map(os.fsdecode, (listing or folder / SUMS).read_bytes().splitlines()):
        if (found := _LINE.fullmatch(line)) and stays_inside(folder, found[2]):
            digests[found[2]] = found[1]
        elif line.strip():
            refused.append(line)
    return digests, refused


def files_in(folder: Path) -> list[str]:
    entries = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in entries)


def is_summary(folder: Path) -> bool:
    try:
        with (folder / "results.json").open("rb") as file:
            return _SUMMARY.match(file.read(100)) is not None
    except OSError:
        return False


def faults(folder: Path) -> list[tuple[str, str]]:
    """Each file that is changed, missing or extra, as that word and its name."""
    if not (folder / SUMS).is_file():
        return [("missing", SUMS)]
    digests, refused = read_sums(folder)
    found = [("changed", f"{SUMS} (this line is not valid: {line[:200]})") for line in refused]
    expected = {*digests, *(_IN_A_SUMMARY if is_summary(folder) else REQUIRED)}
    for name in sorted(expected):
        if not (folder / name).is_file():
            found.append(("missing", name))
        elif name not in digests:
            found.append(("changed", f"{SUMS} (it does not list {name})"))
        elif sha256(folder / name) != digests[name]:
            found.append(("changed", name))
    extra = (name for name in files_in(folder) if name != SUMS and name not in expected)
    return found + [("extra", name) for name in extra if not is_litter(PurePosixPath(name).name)]
