"""Puts a folder in place whole or not at all, and never harms what was there."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from evalreport.archive.checksums import REQUIRED, SUMS, files_in, format_sums, read_sums, sha256
from evalreport.config.paths import is_litter
from evalreport.errors import EvalReportError, examples

Contents = Mapping[str, bytes | Path]  # by name: the bytes, or the file to copy
WORK_PREFIX = ".evalreport-"
_BACKUP_PREFIX = f"{WORK_PREFIX}previous-"
_INCOMING = "incoming"  # in a backup: the checksums of the report that is being moved in
_ALSO_OURS = re.compile(
    r"figures/[\w-]+\.(svg|png|pdf)|fitted_predictions(_\d+)?\.(csv|parquet)|rows\.parquet|inputs/.+"
)


def holds_files(folder: Path) -> bool:
    return folder.is_dir() and not all(name.startswith(WORK_PREFIX) or is_litter(name) for name in os.listdir(folder))


def refuse_occupied(out: Path, *, force: bool) -> None:
    with reporting_failure(out):
        if out.exists() and not out.is_dir():
            raise EvalReportError(f"{out} is a file. Give a folder to write to.")
        if holds_files(out) and not force:
            raise EvalReportError(
                f"{out} already holds files. Choose another folder, or pass --force to replace an earlier report there."
            )


@contextmanager
def reporting_failure(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise EvalReportError(
            f"{out}: cannot write here ({cause}). Free some space, or choose another folder."
        ) from None


def publish(out: Path, contents: Contents, *, force: bool, keep: Collection[Path] = ()) -> list[str]:
    """Writes `contents` and their checksums. The files in `keep` are in use, and stay even if a report wrote them.

    Gives the names under which edited files of an earlier report were kept.
    """
    refuse_occupied(out, force=force)
    with reporting_failure(out):
        target = out.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = not target.exists() or (os.access(target.parent, os.W_OK) and not os.path.ismount(target))
        stage = (target.parent if beside else target) / f"{WORK_PREFIX}{secrets.token_hex(6)}"
        stage.mkdir()
        try:
            _fill(stage, contents)
            with _locked(target.parent):
                refuse_occupied(out, force=force)
                if target.exists():
                    return _replace(target, stage, {path.resolve() for path in keep})
                stage.rename(target)
                return []
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def write_durably(path: Path, content: bytes | Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        if isinstance(content, bytes):
            file.write(content)
        else:
            with content.open("rb") as source:
                shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())


def _fill(stage: Path, contents: Contents) -> None:
    for name, content in contents.items():
        write_durably(stage / name, content)
    write_durably(stage / SUMS, format_sums({name: sha256(stage / name) for name in contents}))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One run at a time may put a report in place under this folder. The lock dies with its process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _backups(out: Path) -> list[Path]:
    """What runs that were killed while they swapped files left behind."""
    return [folder for folder in out.glob(f"{_BACKUP_PREFIX}*") if folder.is_dir() and not folder.is_symlink()]


def _earlier_files(out: Path, keep: set[Path]) -> tuple[list[str], list[str]]:
    """The files of earlier reports as they wrote them, and those that someone has edited since."""
    listings = [out / SUMS, *(folder / name for folder in _backups(out) for name in (SUMS, _INCOMING))]
    found = {listing: read_sums(out, listing)[0] for listing in listings if listing.is_file()}
    reports = {listing: digests for listing, digests in found.items() if "results.json" in digests}
    written = {pair for digests in reports.values() for pair in digests.items()}
    ours = sorted({name for name, _ in written if name in REQUIRED or _ALSO_OURS.fullmatch(name)})
    present = [name for name in ours if (out / name).is_file() and keep.isdisjoint([out / name, *(out / name).parents])]
    edited = [name for name in present if (name, sha256(out / name)) not in written]
    return [SUMS] * (out / SUMS in reports) + [name for name in present if name not in edited], edited


def _replace(out: Path, stage: Path, keep: set[Path]) -> list[str]:
    earlier, edited = _earlier_files(out, keep)
    fresh = files_in(stage)
    # An input that is already where its copy would go needs no copy.
    fresh = [name for name in fresh if not (out / name in keep and sha256(out / name) == sha256(stage / name))]
    blocked = [name for name in fresh if name not in (*earlier, *edited) and _is_taken(out, name)]
    if blocked:
        raise EvalReportError(
            f"{out} holds {examples(blocked)}, which the report would overwrite, but which is in use or which "
            "evalreport did not write. Choose another folder."
        )
    kept = {out / name: _edited_name(out / name) for name in edited if name in fresh}
    _swap_files(out, stage, fresh, earlier, kept)
    return [path.relative_to(out).as_posix() for path in kept.values()]


def _is_taken(out: Path, name: str) -> bool:
    folders = [out / parent for parent in Path(name).parents[:-1]]
    return os.path.lexists(out / name) or any(folder.is_symlink() or folder.is_file() for folder in folders)


def _swap_files(out: Path, stage: Path, fresh: list[str], earlier: list[str], kept: dict[Path, Path]) -> None:
    """File by file, among the user's own. The checksums go first and come last, so a mix never verifies."""
    backup = out / f"{_BACKUP_PREFIX}{secrets.token_hex(3)}"
    moves = [(out / name, backup / name) for name in earlier]
    moves += kept.items()
    moves += [
        (stage / name, out / name) for name in sorted(fresh, key=lambda name: (name == SUMS, name == "report.html"))
    ]
    # Undone from what is on disk, since an interrupt can land between a move and any record of it.
    done = 0
    try:
        write_durably(backup / _INCOMING, stage / SUMS)
        for done, (source, destination) in enumerate(moves, 1):  # noqa: B007
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(moves[:done]):
            if not source.exists():
                destination.replace(source)
        shutil.rmtree(backup, ignore_errors=True)
        raise
    for folder in _backups(out):
        shutil.rmtree(folder, ignore_errors=True)


def _edited_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.edited{number or ''}") for number in count())
    return next(name for name in names if not os.path.lexists(name))
