"""From report folders to a summary folder."""

from pathlib import Path
from typing import Any

from evalreport.archive import staging
from evalreport.archive.checksums import is_summary
from evalreport.errors import EvalReportError
from evalreport.report.links import report_link
from evalreport.report.rendering import draw_images, render
from evalreport.summary import gathering, layout
from evalreport.summary.comparing import compare
from evalreport.wording.catalogue import Wording
from evalreport.wording.view import View

_NO_TEST_SETS: dict[str, Any] = {"verdict": {"test_set"}, "comparisons": {"__all__": {"test_set"}}}


def _refuse_harm(folders: list[Path], out: Path) -> None:
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise EvalReportError(f"{out} would change the stored report {folder}. Give a new folder outside it.")
    if (out / "results.json").exists() and (out / "manifest.json").exists() and not is_summary(out):
        raise EvalReportError(f"{out} holds the report of a run, which a summary does not replace. Give a new folder.")


def _link(folder: Path, out: Path) -> str | None:
    """None where the path between them could give away a user's name."""
    folder, out = folder.resolve(), out.resolve()
    roots = (root for root in (out.parent, Path.cwd()) if root != root.parent)
    is_near = any(folder.is_relative_to(root) and out.is_relative_to(root) for root in roots)
    return report_link(out / "report.html", folder) if is_near else None


def write_summary(folders: list[Path], out: Path, key: str | None, language: str | None, *, force: bool) -> list[str]:
    """Writes the folder, and gives the lines to print."""
    staging.refuse_occupied(out, force=force)
    runs = gathering.read_runs(folders)
    _refuse_harm(folders, out)
    metric = gathering.shared_metric(runs, key)
    summary = compare(gathering.data_sets(runs, metric.key), metric)
    languages = {view.say.language for view in runs.values()}
    say = Wording(language or (languages.pop() if len(languages) == 1 else "en"))
    # A run knows the names of its own metrics.
    name = View(next(iter(runs.values())).findings.model_copy(update={"language": say.language})).say.metric(metric.key)
    page = layout.summary_page(say, summary, metric, name, [_link(source.folder, out) for source in runs])
    images = draw_images(page)
    contents = {
        "results.json": summary.model_dump_json(indent=1, exclude=_NO_TEST_SETS).encode() + b"\n",
        **{f"figures/{image}.svg": saved["svg"] for image, saved in images.items()},
        **{f"report.{kind}": render(page, images, kind).encode() for kind in ("md", "html")},
    }
    staging.publish(out, contents, force=force)
    remarks = [f"! {title}: {text}" for title, text in layout.remarks(say, summary, metric)]
    said = [layout.verdict(say, summary, name).text, layout.losses(say, summary, metric).text]
    return [*said, *remarks, say("page.written", path=out / "report.html")]
