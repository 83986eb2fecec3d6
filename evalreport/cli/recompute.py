"""Evaluates a stored report again from its inputs, and says what differs."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalreport import api
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.archive.origins import input_digest
from evalreport.config.loading import Origin, load_config
from evalreport.config.paths import system_name, text_name
from evalreport.errors import EvalReportError
from evalreport.report.manifest import InputFile

RELATIVE_TOLERANCE = 1e-6
_MOST_SHOWN = 10


def _locate(file: InputFile, folder: Path, inputs: Path | None) -> Path | None:
    """The candidate with the right digest, or else any that exists."""
    name = Path(system_name(file.name)).name
    candidates = [Origin(folder / "config.yaml").resolve(file.path)] if file.path else []
    if inputs:
        below = sorted(path for path in inputs.rglob("*") if path.name == name)
        candidates = [Origin(inputs / "config.yaml").resolve(file.name), *below, *candidates]
    existing = [path for path in candidates if path.is_file() or path.is_dir()]
    return next((path for path in existing if input_digest(path) == file.sha256), existing[0] if existing else None)


def _differences(stored: Any, fresh: Any, where: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(fresh, dict):
        subject = " ".join(str(stored[key]) for key in ("model", "metric", "class", "slice") if stored.get(key))
        for key in sorted(stored.keys() | fresh.keys()):
            yield from _differences(stored.get(key), fresh.get(key), " ".join(filter(None, (where, subject, key))))
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            yield f"{where}: {len(stored)} stored, {len(fresh)} recomputed"
        else:
            for pair in zip(stored, fresh, strict=True):
                yield from _differences(*pair, where)
    elif isinstance(stored, float) and isinstance(fresh, float):
        if not math.isclose(stored, fresh, rel_tol=RELATIVE_TOLERANCE, abs_tol=1e-15):
            yield f"{where}: {stored!r} stored, {fresh!r} recomputed"
    elif stored != fresh:
        yield f"{where}: {stored!r} stored, {fresh!r} recomputed"


def recompute(folder: Path, inputs: Path | None) -> list[tuple[str, str]]:
    """Each fault, as a word for its kind and what it concerns."""
    stored, manifest = read_findings(folder), read_manifest(folder)
    if not manifest.verified_source or any(file.sha256 is None for file in manifest.inputs):
        raise EvalReportError(
            f"{folder} was made from a DataFrame or a bare results.json, so it has no inputs to read."
        )
    paths = {file.name: _locate(file, folder, inputs) for file in manifest.inputs}
    faults = []
    for file in manifest.inputs:
        if (path := paths[file.name]) is None:
            faults.append(("missing input", f"{file.name} (pass --inputs with the folder that holds it)"))
        elif input_digest(path) != file.sha256:
            faults.append(("changed input", file.name))
    if faults:
        return faults
    config, origin = load_config(folder / "config.yaml")
    for section in config.files:
        if section.path not in paths:
            return [("changed", f"config.yaml (the manifest has no input {section.path})")]
        section.path = text_name(str(paths[section.path]))
    fresh = api.run(config, origin)
    sides = (findings.model_dump(exclude={"language"}) for findings in (stored, fresh))
    differences = list(_differences(next(sides), next(sides), ""))
    more = [f"and {len(differences) - _MOST_SHOWN:,} more"] if len(differences) > _MOST_SHOWN else []
    return [("differs", text) for text in (*differences[:_MOST_SHOWN], *more)]
