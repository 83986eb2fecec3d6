"""What made a report folder, as stored in `manifest.json`."""

from evalreport.results import Record

FORMAT_VERSION = 1


class InputFile(Record):
    name: str  # as in the folder's config.yaml
    size: int | None  # None for a DataFrame
    rows: int | None
    sha256: str | None
    path: str | None = None  # relative to the report folder, where that gives nothing away


class Commit(Record):
    commit: str
    dirty: bool


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    created: str
    versions: dict[str, str]
    seed: int
    inputs: list[InputFile]
    git: Commit | None
    rendered_with: str | None = None  # the evalreport version that drew the folder again
    verified_source: bool = True  # false if it was drawn from a results.json that nothing vouched for
