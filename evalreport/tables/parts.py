"""The files behind a path, and the format of each."""

import filecmp
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from evalreport.config.paths import data_files, is_pattern, parts_root, text_name
from evalreport.errors import EvalReportError, examples, quoted, suggestion

_SUFFIXES = {
    "text": ".csv .tsv",
    "Parquet": ".parquet .parq .pq",
    "Arrow": ".arrow .arrows .feather .ipc",
    "Excel": ".xlsx .xlsm .xls .xlsb .ods",
    "JSON": ".json .jsonl .ndjson",
    ".npy": ".npy",
    ".npz": ".npz",
}
_COPY = re.compile(r"(?i)( ?\(\d+\)|[ _-]+(copy|コピー)( \d+)?|のコピー)(?=\.)")
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NOT_READ = (".pkl", ".pickle", ".joblib", ".pt", ".zip", ".bz2", ".xz", ".zst", ".orc", ".avro")


@dataclass(frozen=True)
class Part:
    name: str  # as the config would name it
    path: Path
    format: str
    short_name: str = ""  # within its folder; empty for a file that was named outright
    keys: dict[str, str | None] = field(default_factory=dict)  # from `key=value` folders


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, and no fault of the file
        raise
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise EvalReportError(
            f"{name}: the file cannot be read ({cause}). Check that it is whole, and named for its format."
        ) from None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").replace(".parquet.gzip", ".parquet")).suffix


def _format(name: str, path: Path) -> str:
    if (suffix := _suffix(path)) in _NOT_READ:
        raise EvalReportError(
            f"{name}: {suffix} files are not read. Use CSV, TSV, Parquet, Arrow, Excel, JSON, .npy or .npz."
        )
    return _FORMATS.get(suffix, "text")


def find_parts(name: str, path: Path) -> list[Part]:
    with reading(name):
        path = path.absolute()
        if path.exists() and not path.is_dir():
            return [Part(name, path, _format(name, path))]
        root = parts_root(path)
        _refuse_versioned_tables(name, [root / "*"])
        files = _tables_in(name, path) if path.is_dir() else data_files(path) if is_pattern(path) else []
        _refuse_versioned_tables(name, files)
        _refuse_copies(name, files)
        if not files:
            nearby = [other.name for other in root.iterdir()] if root == path.parent else []
            problem = "no file matches this pattern" if is_pattern(path) else "there is no such file"
            raise EvalReportError(
                f"{name}: {problem}. Paths are relative to the config. {suggestion(path.name, nearby)}"
            )
    typed = PurePosixPath(name.replace("\\", "/")).parts
    folder = PurePosixPath(*typed[: len(typed) - len(path.relative_to(root).parts)])
    parts = []
    for file in files:
        short_name = text_name(file.relative_to(root))
        pairs = (step.split("=", 1) for step in short_name.split("/")[:-1] if "=" in step)
        # The values stay text, or `y=01` would be read as 1.
        keys = {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
        own_name = str(folder / short_name)
        kind = _format(own_name, file) if file.suffix or root != path else "Parquet"  # as Hive names its parts
        parts.append(Part(own_name, file, kind, short_name, keys))
    return parts


def _refuse_versioned_tables(name: str, files: list[Path]) -> None:
    for folder in {folder for file in files for folder in file.parents}:
        kinds = {
            "Delta": (folder / "_delta_log").is_dir(),
            "Iceberg": any((folder / "metadata").glob("*.metadata.json")),
            "Hudi": (folder / ".hoodie").is_dir(),
        }
        for kind in filter(kinds.__getitem__, kinds):
            raise EvalReportError(
                f"{name}: the files of this {kind} table also hold rows that were deleted or overwritten. "
                "Export it as plain Parquet."
            )


def _refuse_copies(name: str, files: list[Path]) -> None:
    """As a browser or a file manager names them."""
    for file in (file for file in files if _COPY.search(file.name)):
        if (original := file.with_name(_COPY.sub("", file.name))) in files and filecmp.cmp(original, file, False):
            raise EvalReportError(f"{name}: {quoted(file.name)} is a copy of {quoted(original.name)}. Remove it.")


def _tables_in(name: str, folder: Path) -> list[Path]:
    """A folder's parts, without the notes that lie beside them."""
    if not (files := data_files(folder)):
        raise EvalReportError(f"{name}: the folder holds no data files.")
    files = [file for file in files if _suffix(file) in _FORMATS] or files
    by_format = {_FORMATS.get(_suffix(file)): file for file in files}
    if len(by_format) > 1:
        found = examples(file.name for file in by_format.values())
        raise EvalReportError(
            f"{name}: the folder holds files of several formats, such as {found}. "
            f'Name the parts by a pattern, as in "{name.rstrip("/")}/*{files[0].suffix}".'
        )
    return files
