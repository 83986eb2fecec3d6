"""Writes a report folder from findings, and reads one back."""

import hashlib
import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from evalreport.archive import checksums, staging
from evalreport.archive.migration import migrate
from evalreport.archive.origins import GIVEN_NAME, Source, has_parts, input_digest, named_parts, new_manifest
from evalreport.config.paths import data_files, is_pattern, parts_root, system_name, text_name
from evalreport.errors import EvalReportError
from evalreport.report.layout import report_page
from evalreport.report.manifest import FORMAT_VERSION, InputFile, Manifest
from evalreport.report.rendering import draw_images, render
from evalreport.report.spreadsheet import metrics_csv
from evalreport.results import SCHEMA_VERSION, Findings, Record
from evalreport.version import __version__
from evalreport.wording.sets_view import view_of

R = TypeVar("R", bound=Record)
_GIVEN_COPY = f"inputs/{GIVEN_NAME}.parquet"


def _located(file: InputFile, source: Source, out: Path, *, copied: bool) -> InputFile:
    path = source.inputs.get(file.name)
    if path is None:
        return file
    if copied:
        return file.model_copy(update={"path": f"inputs/{file.name}"})
    if source.root and all(place.resolve().is_relative_to(source.root) for place in (path, out)):
        return file.model_copy(update={"path": text_name(os.path.relpath(path.resolve(), out.resolve()))})
    return file


def _input_copies(source: Source) -> dict[str, Path]:
    copies: dict[str, Path] = {}
    for file in source.manifest.inputs:
        if (path := source.inputs.get(file.name)) is None:
            continue
        if not data_files(path) or not data_files(path)[0].exists() or input_digest(path) != file.sha256:
            raise EvalReportError(f"{path} has changed since it was evaluated, so it is not copied. Run again.")
        place = Path("inputs", system_name(file.name))
        if not has_parts(path):
            copies[place.as_posix()] = path
            continue
        root = place.parents[len(path.relative_to(parts_root(path)).parts) - 1] if is_pattern(path) else place
        copies |= {(root / name).as_posix(): part for name, part in named_parts(path).items()}
    return copies


def _with_given_table(file: InputFile, content: bytes | None) -> InputFile:
    if content is None or file.name != GIVEN_NAME:
        return file
    return file.model_copy(
        update={"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "path": _GIVEN_COPY}
    )


def write_folder(findings: Findings, source: Source, out: Path, *, force: bool, with_inputs: bool = False) -> list[str]:
    """Gives the names under which edited files of an earlier report were kept."""
    staging.refuse_occupied(out, force=force)
    given = source.given() if with_inputs and source.given else None
    inputs = [
        _with_given_table(_located(file, source, out, copied=with_inputs), given) for file in source.manifest.inputs
    ]
    manifest = source.manifest.model_copy(update={"inputs": inputs})
    page = report_page(view_of(findings), manifest)
    images = draw_images(page, source.figure_formats)
    contents: dict[str, bytes | Path] = {
        "results.json": findings.to_json().encode(),
        "metrics.csv": metrics_csv(findings.estimates),
        "config.yaml": (with_inputs and source.config_with_ids) or source.config_yaml,
        "manifest.json": manifest.model_dump_json(indent=1).encode() + b"\n",
        **{f"figures/{name}.{kind}": content for name, saved in images.items() for kind, content in saved.items()},
        **source.attachments,
        **(_input_copies(source) if with_inputs else {}),
        **({} if given is None else {_GIVEN_COPY: given}),
        **{f"report.{kind}": render(page, images, kind, source.templates).encode() for kind in ("md", "html")},
    }
    return staging.publish(out, contents, force=force, keep=source.in_use)


class NewerFormat(EvalReportError):
    """The folder is whole, for all that is known, but a later release wrote it."""


def _read_json(path: Path, kind: type[R], version_key: str, supported: int) -> R:
    try:
        values = json.loads(path.read_bytes())
        version = values.get(version_key) if isinstance(values, dict) else None
        if isinstance(version, int) and version > supported:
            raise NewerFormat(
                f"{path} has {version_key} {version}, which is newer than the {supported} that evalreport "
                f"{__version__} reads. Upgrade evalreport."
            )
        return kind.model_validate(migrate(values) if kind is Findings else values)
    except OSError as error:
        raise EvalReportError(f"{path} cannot be read ({error.strerror}). Give a report folder.") from None
    except (ValueError, RecursionError, LookupError, TypeError) as error:
        cause = (
            f"at {error.errors()[0]['loc']}" if isinstance(error, ValidationError) else "it is not JSON of that form"
        )
        raise EvalReportError(f"{path} is damaged ({cause}). `evalreport verify` shows what changed.") from None


def read_findings(folder: Path) -> Findings:
    if checksums.is_summary(folder):
        raise EvalReportError(f"{folder} is a summary, not the report of a run. Give a folder that it was made from.")
    return _read_json(folder / "results.json", Findings, "schema_version", SCHEMA_VERSION)


def read_manifest(folder: Path) -> Manifest:
    return _read_json(folder / "manifest.json", Manifest, "format_version", FORMAT_VERSION)


def read_source(folder: Path, findings: Findings) -> Source:
    """What a redrawn folder inherits. Only files that match their checksums pass into it."""
    digests = checksums.read_sums(folder)[0] if (folder / checksums.SUMS).is_file() else {}
    sound = [
        name
        for name, digest in digests.items()
        if (folder / name).is_file() and checksums.sha256(folder / name) == digest
    ]
    if not {"results.json", "manifest.json", "config.yaml"} <= set(sound):
        manifest = new_manifest(findings.settings.seed, [], None).model_copy(update={"verified_source": False})
        return Source(manifest, b"# The config of this run is not known.\n")
    manifest = read_manifest(folder).model_copy(update={"rendered_with": __version__})
    carried = {
        name: folder / name for name in sound if name.startswith(("inputs/", "fitted_predictions", checksums.ROWS_FILE))
    }
    formats = [kind for kind in ("png", "pdf") if any(name.endswith(f".{kind}") for name in digests)]
    elsewhere = {
        file.name: folder / system_name(file.path)
        for file in manifest.inputs
        if file.path and file.path.startswith("../")
    }
    for file in manifest.inputs:
        file.path = None if file.name in elsewhere else file.path
    return Source(
        manifest,
        (folder / "config.yaml").read_bytes(),
        dict(carried),
        inputs=elsewhere,
        root=Path(os.path.commonpath([path.resolve() for path in (folder, *elsewhere.values())])),
        figure_formats=formats,
    )
