"""What each command does. Each returns its exit status."""

import runpy
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.text import Text

from evalreport import api
from evalreport.archive import checksums, folder, staging
from evalreport.archive.differences import RELATIVE_TOLERANCE
from evalreport.archive.index import write_index
from evalreport.archive.origins import now
from evalreport.cli.recompute import recompute
from evalreport.cli.terminal import show_summary
from evalreport.config.loading import load_config
from evalreport.errors import EvalReportError
from evalreport.metrics.user import Metric
from evalreport.text import printable
from evalreport.wording.sets_view import one_set, view_of

DONE, BAD_INPUT, FAILED = 0, 2, 3
_REPORTS = Path("reports")


@dataclass(frozen=True)
class RunOptions:
    force: bool
    with_inputs: bool
    stream: bool | None
    scheduler: str | None
    metrics: list[Metric]


def load_metrics(file: Path | None) -> list[Metric]:
    if file is None:
        return []
    sys.path.insert(0, str(file.absolute().parent))  # as when Python runs it, so that it can import its neighbours
    try:
        values = runpy.run_path(str(file)).values()
    except (Exception, SystemExit) as error:
        raise EvalReportError(f"{file} could not be run ({type(error).__name__}: {error}).") from None
    found = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    if not (metrics := list({id(item): item for item in found if isinstance(item, Metric)}.values())):
        raise EvalReportError(
            f'{file} holds no metric. Write one as: worst = evalreport.Metric("worst", function, best="lower")'
        )
    return metrics


def _say(line: str, *, error: bool = False) -> None:
    print(printable(line), file=sys.stderr if error else sys.stdout)


@contextmanager
def _progress() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(f"{printable(step)}…"))


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))


def _write_new(results: api.Results, stem: str, *, with_inputs: bool) -> Path:
    """To a folder of its own under `reports`, even if another run starts in the same second."""
    names = _numbered(f"{stem}-{now().astimezone():%Y%m%d-%H%M%S}")
    while True:
        if (out := _REPORTS / next(names)).exists():
            continue
        try:
            return results.write(out, with_inputs=with_inputs)
        except EvalReportError:
            if not staging.holds_files(out):
                raise


def _run_one(config: Path, out: Path | None, options: RunOptions) -> tuple[int, Path]:
    loaded = load_config(config)
    if out is not None:
        staging.refuse_occupied(out, force=options.force)
    with _progress() as progress:
        results = api.run(
            *loaded, metrics=options.metrics, stream=options.stream, scheduler=options.scheduler, progress=progress
        )
        if progress:
            progress("Drawing and writing")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", api.KeptEdit)
            if out is None:
                out = _write_new(results, config.stem, with_inputs=options.with_inputs)
            else:
                results.write(out, force=options.force, with_inputs=options.with_inputs)
    for warning in caught:
        _say(f"Warning: {warning.message}", error=True)
    view = view_of(results)
    show_summary(Console(highlight=False), view)
    _say(view.say("page.written", path=out / "report.html"))
    return DONE if all(gate.passed for gate in results.gates) else FAILED, out


def run(configs: list[Path], out: Path | None, options: RunOptions) -> int:
    if len(configs) == 1:
        return _run_one(configs[0], out, options)[0]
    if out is not None:
        staging.refuse_occupied(out, force=options.force)
    taken, outcomes = {"index.html", "index.md"}, []
    for config in configs:
        # Compared without case, as some file systems do.
        name = next(name for name in _numbered(config.stem.strip(".") or "run") if name.lower() not in taken)
        taken.add(name.lower())
        try:
            status, written = _run_one(config, out and out / name, options)
            outcomes.append((status, f"{'ok' if status == DONE else 'gate failed':<12}{config} -> {written}"))
        except EvalReportError as error:
            _say(f"Error: {error}", error=True)
            outcomes.append((BAD_INPUT, f"{'bad input':<12}{config}"))
        _say("")
    statuses = [status for status, _ in outcomes]
    _say(f"{len(configs)} configs: {statuses.count(BAD_INPUT)} with bad input, {statuses.count(FAILED)} failed a gate.")
    for _, line in outcomes:
        _say(f"  {line}")
    if set(statuses) != {BAD_INPUT}:
        index(out or _REPORTS)
    return BAD_INPUT if BAD_INPUT in statuses else max(statuses)


def render(
    directory: Path,
    out: Path,
    language: str | None,
    templates: Path | None,
    figures: list[str],
    force: bool,
    test_set: str | None,
) -> int:
    findings = one_set(folder.read_findings(directory), test_set)
    if out.resolve().is_relative_to(directory.resolve()):
        raise EvalReportError(f"{out} would change the stored report. Give a new folder outside {directory}.")
    source = folder.read_source(directory, findings)
    source.templates, source.figure_formats = templates, figures or source.figure_formats
    findings.language = language or findings.language
    try:
        for name in folder.write_folder(findings, source, out, force=force):
            _say(f"Warning: a file that you had edited was kept as {out / name}.", error=True)
    except (LookupError, ValueError, AssertionError, StopIteration):
        if source.manifest.verified_source:
            raise
        raise EvalReportError(f"{directory / 'results.json'} is damaged: its parts do not fit together.") from None
    if not source.manifest.verified_source:
        _say(f"Warning: no checksum in {directory} vouches for its results. The new report says so.", error=True)
    _say(f"Report: {out / 'report.html'}")
    return DONE


def verify(directory: Path, *, again: bool, inputs: Path | None, metrics: list[Metric]) -> int:
    if not any((directory / name).exists() for name in (checksums.SUMS, *checksums.REQUIRED)):
        raise EvalReportError(f"{directory} is not a report folder: it has no {checksums.SUMS} and no results.json.")
    if inputs is not None and not (again and inputs.is_dir()):
        raise EvalReportError("--inputs takes an existing folder, and goes with --recompute.")
    try:
        faults, revised = checksums.faults(directory), 0
        if again and all(kind == "extra" for kind, _ in faults):
            found, revised = recompute(directory, inputs, metrics)
            faults += found
    except OSError as error:
        raise EvalReportError(f"{error.filename} cannot be read ({error.strerror}).") from None
    for kind, subject in faults:
        _say(f"{kind}: {subject}")
    if faults:
        _say(f"{directory} failed verification.")
        return FAILED
    _say(f"{directory}: every file matches its checksum.")
    if again:
        _say(
            f"The inputs match their hashes, and evaluating them again agrees within a relative {RELATIVE_TOLERANCE:g}."
        )
    if revised:
        _say(
            f"{revised:,} intervals, tests and notes differ because this release has corrected their methods. Run the "
            "config again for those."
        )
    return DONE


def index(directory: Path) -> int:
    _say(f"Index: {write_index(directory)}")
    return DONE
