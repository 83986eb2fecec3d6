"""Reads the folders of a summary, and refuses those that cannot be compared."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple, TypeVar

from evalreport.archive import checksums
from evalreport.archive.folder import read_manifest
from evalreport.archive.index import damage, read_sound_findings
from evalreport.config.paths import text_name
from evalreport.errors import EvalReportError, examples, quoted, suggestion
from evalreport.results import Measure, MetricInfo
from evalreport.summary.results import DataSet
from evalreport.wording.view import View


class Source(NamedTuple):
    """One data set: a report folder, or one of its test sets."""

    folder: Path
    test_set: str | None = None

    def __str__(self) -> str:
        return str(self.folder) if self.test_set is None else f"the test set {quoted(self.test_set)} of {self.folder}"


Runs = dict[Source, View]
T = TypeVar("T")


def _twins(sources: list[T], key: Callable[[T], Hashable]) -> str | None:
    seen: dict[Hashable, T] = {}
    for source in sources:
        if key(source) in seen:
            return f"{seen[key(source)]} and {source}"
        seen[key(source)] = source
    return None


def _twins_across_modes(runs: Runs) -> str | None:
    """A stream has a fingerprint of its own kind, so it is told from a run in memory by its file and its truth."""

    def outline(source: Source) -> Hashable:
        data, inputs = runs[source].findings.data, read_manifest(source.folder).inputs
        spread = f"{runs[source].findings.trivial.get('rmse') or 0:.6g}"
        return (inputs and inputs[0].sha256) or source, data.n, spread, *data.classes, *data.class_counts

    streamed = [source for source, view in runs.items() if view.findings.settings.streamed]
    pairs = ([first, second] for first in streamed for second in runs if second not in streamed)
    return next(filter(None, (_twins(pair, outline) for pair in pairs)), None)


def _read(folder: Path) -> Runs:
    findings = read_sound_findings(folder)
    try:
        problem = damage(folder)
    except OSError as error:
        raise EvalReportError(f"{error.filename} cannot be read ({error.strerror}). Leave {folder} out.") from None
    if problem:
        raise EvalReportError(f"{folder} is damaged ({problem}). Run it again, or leave it out.")
    by_set = {Source(folder, name): View(own) for name, own in findings.by_set().items()}
    return by_set or {Source(folder): View(findings)}


def read_runs(folders: list[Path]) -> Runs:
    if twins := _twins(folders, Path.resolve):
        raise EvalReportError(f"{twins} are the same folder. Give each data set once.")
    runs = {source: view for folder in folders for source, view in _read(folder).items()}
    if len(runs) < 2:
        raise EvalReportError("a summary compares several data sets. Give two or more report folders.")
    twins = _twins(list(runs), lambda source: runs[source].findings.data.fingerprint) or _twins_across_modes(runs)
    if twins:
        raise EvalReportError(
            f"{twins} were evaluated on the same truth, which would count as two data sets. Leave one out, "
            "or evaluate their models in one run. If their rows do differ, give them a data.id that says so."
        )
    return runs


def shared_metric(runs: Runs, key: str | None) -> MetricInfo:
    (first, view), *_ = runs.items()
    offered = [{standing.metric for standing in other.findings.standings} for other in runs.values()]
    shared = [metric for metric in view.metrics if all(metric in keys for keys in offered)]
    if not shared:
        raise EvalReportError("no metric is in all of these folders. Give reports of one kind of task.")
    for (source, other), keys in zip(runs.items(), offered, strict=True):
        if key is None and other.primary != view.primary:
            raise EvalReportError(
                f"{first} is ranked by {quoted(view.primary)}, but {source} by {quoted(other.primary)}. "
                f"Pass --metric with one of {examples(shared, 24)}."
            )
        if key is not None and key not in keys:
            raise EvalReportError(f"--metric: {source} has no metric {quoted(key)}. {suggestion(key, shared)}")
    metric = view.metrics[key or view.primary]
    for source, other in runs.items():
        theirs = other.metrics[metric.key]
        if (theirs.direction, theirs.target) != (metric.direction, metric.target):
            raise EvalReportError(
                f"{first} and {source} disagree on which {quoted(metric.key)} is best ({metric.direction} and "
                f"{theirs.direction}). Leave one out, or pass another --metric."
            )
    if metric.direction not in ("higher", "lower") and metric.target is None:
        raise EvalReportError(f"{quoted(metric.key)} has no best value, so it ranks nothing. Pass another --metric.")
    return metric


def _names(folders: list[Path]) -> list[str]:
    """As few of the paths' last parts as tell them apart, so that no home folder is stored without need."""
    paths = [folder.resolve().parts for folder in folders]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(paths):
        depth += 1
    return [text_name(Path(*parts[-depth:]).as_posix()) for parts in paths]


def data_sets(runs: Runs, metric: str) -> list[DataSet]:
    folders = list(dict.fromkeys(source.folder for source in runs))
    names = dict(zip(folders, _names(folders), strict=True))
    return [
        DataSet(
            name=names[folder] if test_set is None else f"{names[folder]}: {test_set}",
            title=view.findings.title,
            n=view.findings.data.n,
            fingerprint=view.findings.data.fingerprint,
            results_sha256=checksums.sha256(folder / "results.json"),
            estimates={
                model.name: Measure.model_validate(found.model_dump())
                for model in view.findings.models
                if (found := view.estimate(model.name, metric)) and found.value is not None
            },
        )
        for (folder, test_set), view in runs.items()
    ]
