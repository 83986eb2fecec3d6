"""Evaluates a stored report again from its inputs, and says what differs."""

from pathlib import Path

from evalreport import api
from evalreport.archive.differences import differences
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.archive.origins import input_digest, with_inputs_at
from evalreport.config.loading import Origin, load_config
from evalreport.config.paths import data_files, system_name
from evalreport.errors import EvalReportError, examples
from evalreport.metrics.user import Metric
from evalreport.report.manifest import InputFile
from evalreport.wording.sets_view import one_set

_MOST_SHOWN = 10


def _locate(file: InputFile, folder: Path, inputs: Path | None) -> Path | None:
    """The candidate with the right digest, or else any that exists."""
    name = Path(system_name(file.name)).name
    candidates = [Origin(folder / "config.yaml").resolve(file.path)] if file.path else []
    if inputs:
        below = sorted(path for path in inputs.rglob("*") if path.name == name)
        candidates = [Origin(inputs / "config.yaml").resolve(file.name), inputs / name, *below, *candidates]
    existing = [path for path in candidates if any(part.is_file() for part in data_files(path))]
    return next((path for path in existing if input_digest(path) == file.sha256), existing[0] if existing else None)


def recompute(folder: Path, inputs: Path | None, metrics: list[Metric]) -> tuple[list[tuple[str, str]], int]:
    """Each fault, as a word for its kind and what it concerns; and how much differs only by corrected methods."""
    stored, manifest = read_findings(folder), read_manifest(folder)
    if not manifest.verified_source or any(file.sha256 is None for file in manifest.inputs):
        raise EvalReportError(
            f"{folder} has no inputs to read: it was drawn from a bare results.json, or made from a table in memory "
            "and written without `with_inputs=True`."
        )
    own = [metric.key for metric in stored.metrics if metric.users_own]
    if lacking := [key for key in own if key not in (metric.key for metric in metrics)]:
        raise EvalReportError(
            f"{folder} holds no code, so pass the file that defines {examples(lacking)} as --metrics."
        )
    paths, faults = dict[str, Path](), []
    for file in manifest.inputs:
        if (path := _locate(file, folder, inputs)) is None:
            faults.append(("missing input", f"{file.name} (pass --inputs with the folder that holds it)"))
        elif input_digest(paths.setdefault(file.name, path)) != file.sha256:
            faults.append(("changed input", file.name))
    if faults:
        return faults, 0
    config, origin = load_config(folder / "config.yaml")
    try:
        config = with_inputs_at(config, paths)
    except EvalReportError as error:
        return [("changed", str(error))], 0
    used = [next(metric for metric in metrics if metric.key == key) for key in own]
    fresh = api.run(config, origin, metrics=used, stream=stored.settings.streamed)
    # A folder that was drawn for one test set holds the config of all.
    found, revised = differences(stored, one_set(fresh, None if stored.test_sets else stored.verdict.test_set))
    more = [f"and {len(found) - _MOST_SHOWN:,} more"] if len(found) > _MOST_SHOWN else []
    return [("differs", text) for text in (*found[:_MOST_SHOWN], *more)], revised
