"""Records what made a run, without naming the user, the machine or any absolute path."""

import hashlib
import os
import platform
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from evalreport.archive.checksums import sha256
from evalreport.config import yaml_text
from evalreport.config.loading import Origin
from evalreport.config.paths import data_files, text_name
from evalreport.config.schema import Config
from evalreport.errors import EvalReportError, quoted
from evalreport.report.manifest import Commit, InputFile, Manifest
from evalreport.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "matplotlib", "jinja2")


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


def now() -> datetime:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise EvalReportError(f"SOURCE_DATE_EPOCH is {quoted(epoch)}. Set it to whole seconds since 1970.") from None


def new_manifest(seed: int, inputs: list[InputFile], git: Commit | None) -> Manifest:
    versions = {"evalreport": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    return Manifest(created=now().strftime("%Y-%m-%dT%H:%M:%SZ"), versions=versions, seed=seed, inputs=inputs, git=git)


def input_digest(path: Path) -> str:
    """A file's SHA-256; for a folder of parts, that of the list of their digests and names."""
    if not path.is_dir():
        return sha256(path)
    listing = "".join(f"{sha256(part)}  {part.relative_to(path).as_posix()}\n" for part in data_files(path))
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
    """Its path under the config's folder, or else its name alone."""
    path = Path(os.path.abspath(path))
    # A dict config has no folder of its own, and the working folder may be as high as the root.
    inside = origin.file is not None and path.is_relative_to(folder := os.path.abspath(origin.folder))
    name = text_name(path.relative_to(folder) if inside else path.name)
    names = (name, *(f"{number}/{name}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if taken.get(name, path).resolve() == path.resolve())


def describe(config: Config, origin: Origin, lengths: dict[str, int], frame_rows: int | None) -> Source:
    """`lengths` holds the rows of each file that was read, by its path in the config."""
    root, git = _repository(origin)
    stored, paths, inputs = config.model_copy(deep=True), dict[str, Path](), dict[str, InputFile]()
    if frame_rows is not None:
        stored.data.path = None
        inputs["DataFrame"] = InputFile(name="DataFrame", size=None, rows=frame_rows, sha256=None)
    for file in stored.files:
        path, rows = origin.resolve(str(file.path)), lengths[str(file.path)]
        file.path = name = _stored_name(path, origin, paths)
        if name not in inputs:
            size = sum(part.stat().st_size for part in data_files(path))
            paths[name], inputs[name] = path, InputFile(name=name, size=size, rows=rows, sha256=input_digest(path))
    templates = origin.resolve(config.report.templates) if config.report.templates else None
    stored.report.templates = _stored_name(templates, origin, {}) if templates else None
    return Source(
        new_manifest(config.seed, list(inputs.values()), git),
        yaml_text.dump(stored.model_dump(mode="json", exclude_none=True, fallback=repr)).encode(),
        inputs=paths,
        root=root if origin.file else None,
        in_use=[*paths.values(), *filter(None, [origin.file])],
        templates=templates,
        figure_formats=list(config.report.figures),
    )
