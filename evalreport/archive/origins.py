"""Records what made a run, without naming the user, the machine or any absolute path."""

import hashlib
import os
import platform
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evalreport.archive.checksums import sha256
from evalreport.config import yaml_text
from evalreport.config.loading import Origin
from evalreport.config.paths import data_files, is_pattern, parts_root, text_name
from evalreport.config.schema import Config, as_list
from evalreport.errors import EvalReportError, quoted
from evalreport.report.manifest import Commit, InputFile, Manifest
from evalreport.text import folded, is_id_name
from evalreport.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "matplotlib", "jinja2")

GIVEN_NAME = "DataFrame"
WITHHELD = "(withheld)"


@dataclass
class Source:
    """What a report folder holds, or needs, besides the findings."""

    manifest: Manifest
    config_yaml: bytes
    attachments: dict[str, bytes | Path] = field(default_factory=dict)
    inputs: dict[str, Path] = field(default_factory=dict)  # by their names in the manifest
    root: Path | None = None  # the config's repository, or else its folder
    in_use: list[Path] = field(default_factory=list)
    templates: Path | None = None
    figure_formats: list[str] = field(default_factory=list)
    given: Callable[[], bytes] | None = None  # saves the used columns of a table in memory
    rows: Callable[[], Any] | None = None  # makes the table of every row's output and loss
    config_with_ids: bytes | None = None  # for a folder that holds the inputs, if `config_yaml` withholds some


def now() -> datetime:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise EvalReportError(f"SOURCE_DATE_EPOCH is {quoted(epoch)}. Set it to whole seconds since 1970.") from None


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def new_manifest(seed: int, inputs: list[InputFile], git: Commit | None) -> Manifest:
    versions = {"evalreport": __version__, "python": platform.python_version()}
    versions |= _library_versions()
    return Manifest(created=now().strftime("%Y-%m-%dT%H:%M:%SZ"), versions=versions, seed=seed, inputs=inputs, git=git)


def named_parts(path: Path) -> dict[str, Path]:
    """The files behind a folder or a pattern, by their names within it."""
    return {part.relative_to(parts_root(path)).as_posix(): part for part in data_files(path)}


def has_parts(path: Path) -> bool:
    return path.is_dir() or is_pattern(path)


def input_digest(path: Path) -> str:
    """A file's SHA-256; for parts, that of the list of their digests and names."""
    if not has_parts(path):
        return sha256(path)
    parts = named_parts(path)
    with ThreadPoolExecutor(4) as pool:
        listing = "".join(
            f"{digest}  {name}\n" for name, digest in zip(parts, pool.map(sha256, parts.values()), strict=True)
        )
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else None


def _repository(origin: Origin) -> tuple[Path, Commit | None]:
    found = origin.file and _git(origin.folder, "rev-parse", "--show-toplevel", "HEAD")
    if not origin.file or not found:
        return origin.folder.resolve(), None
    top, commit = found.splitlines()
    # Untracked files, such as earlier reports, do not count, unless the config itself is one.
    changed = _git(origin.folder, "status", "--porcelain", "--untracked-files=no") != ""
    untracked = not _git(origin.folder, "ls-files", "--", origin.file.name)
    return Path(top).resolve(), Commit(commit=commit, dirty=changed or untracked)


def _stored_name(path: Path, origin: Origin, taken: dict[str, Path]) -> str:
    """Its path under the config's folder, or else its name alone. No two differ only in case, or hold each other."""
    path = Path(os.path.abspath(path))
    # A dict config has no folder of its own, and the working folder may be as high as the root.
    inside = (
        origin.file is not None
        and path.is_relative_to(folder := os.path.abspath(origin.folder))
        and path != Path(folder)
    )
    name = text_name(
        path.relative_to(folder) if inside else path.relative_to(parts_root(path)) if is_pattern(path) else path.name
    )

    def is_free(name: str) -> bool:
        for other, held in taken.items():
            if other == name and held.resolve() == path.resolve():
                return True
            first, second = (Path(folded(text)).parts for text in (name, other))
            # A pattern would take another input's copy for one of its parts.
            if all(fnmatchcase(a, b) or fnmatchcase(b, a) or a == b for a, b in zip(first, second, strict=False)):
                return False
        return True

    return next(
        filter(is_free, (name, *(f"{number}/{name}" for number in range(2, len(taken) + 3)))),
        f"{len(taken) + 3}/{name}",
    )


def with_inputs_at(config: Config, paths: dict[str, Path]) -> Config:
    """A stored config that reads each input, named as in the manifest, from where it is now."""
    config = config.model_copy(deep=True)
    if any(WITHHELD in values for section in config.file_sections() for values in section.filters.values()):
        raise EvalReportError("config.yaml withholds the ids under `where`. Store the report with --with-inputs.")
    if config.data.path is None and GIVEN_NAME in paths:
        config.data.path = GIVEN_NAME
    for section, key in config.input_names():
        if (name := getattr(section, key)) not in paths:
            raise EvalReportError(f"config.yaml names the input {quoted(name)}, which the manifest lacks.")
        setattr(section, key, text_name(paths[name].absolute()))
    return config


def _plain(value: Any) -> Any:
    """For YAML, which unlike JSON can hold an infinite parameter."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if hasattr(value, "item") and not getattr(value, "shape", ()) else value
    return value if value is None or type(value) in (str, int, float, bool) else repr(value)


def _as_yaml(config: Config) -> bytes:
    return yaml_text.dump(_plain(config.model_dump(exclude_none=True))).encode()


def _withhold_ids(config: Config) -> bool:
    """Under `row_ids: false`, from every `where`. Says whether there were any."""
    roles = ("id", "group", "series", "query", "item", "sequence")
    naming = {
        folded(name)
        for data in (config.data, *config.test_sets.values())
        for role in roles
        for name in as_list(getattr(data, role))
    }
    filters = [] if config.report.row_ids else [section.where for section in config.file_sections() if section.where]
    withheld = [
        (where, column) for where in filters for column in where if folded(column) in naming or is_id_name(column)
    ]
    for where, column in withheld:
        where[column] = WITHHELD
    return bool(withheld)


def describe(
    config: Config, origin: Origin, lengths: dict[Path, int], given: tuple[int, Callable[[], bytes]] | None
) -> Source:
    """`lengths` holds the rows of the files that were read, and `given` those of a table in memory."""
    root, git = _repository(origin)
    stored, paths, inputs = config.model_copy(deep=True), dict[str, Path](), dict[str, InputFile]()
    if given is not None:
        stored.data.path = stored.data.dataset = None
        inputs[GIVEN_NAME] = InputFile(name=GIVEN_NAME, size=None, rows=given[0], sha256=None)
    for section, key in list(stored.input_names()):
        path = origin.resolve(getattr(section, key))
        setattr(section, key, name := _stored_name(path, origin, paths))
        if name not in inputs:
            size = sum(part.stat().st_size for part in data_files(path))
            paths[name], inputs[name] = (
                path,
                InputFile(name=name, size=size, rows=lengths.get(path), sha256=input_digest(path)),
            )
    templates = origin.resolve(config.report.templates) if config.report.templates else None
    stored.report.templates = _stored_name(templates, origin, {}) if templates else None
    whole = _as_yaml(stored)
    withholds = _withhold_ids(stored)
    return Source(
        new_manifest(config.seed, list(inputs.values()), git),
        _as_yaml(stored) if withholds else whole,
        inputs=paths,
        root=root if origin.file else None,
        in_use=[
            *(part for path in paths.values() for part in (data_files(path) if is_pattern(path) else [path])),
            *filter(None, [origin.file]),
        ],
        templates=templates,
        figure_formats=list(config.report.figures),
        given=given[1] if given else None,
        config_with_ids=whole if withholds else None,
    )
