"""A page over many report folders."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from os import fsencode
from pathlib import Path
from urllib.parse import quote

from evalreport.archive import checksums, staging
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.errors import EvalReportError
from evalreport.figures import dots
from evalreport.report.cells import ABSENT, measure_cell
from evalreport.report.page import Block, Cell, Page, Section, Table, gallery
from evalreport.report.rendering import draw_images, render
from evalreport.results import Estimate
from evalreport.version import __version__
from evalreport.wording.catalogue import Wording
from evalreport.wording.view import View

_MARKS = {"html": b'<meta name="generator" content="evalreport">', "md": b"<!-- generator: evalreport -->"}
_MOST_PLOTTED = 40


@dataclass(frozen=True)
class _Run:
    name: str
    created: str
    view: View

    @property
    def best(self) -> Estimate | None:
        return self.view.estimate(self.view.ranked[0], self.view.primary)


def _report_folders(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_dir() and not entry.name.startswith("."):
            if any(
                (entry / name).exists() for name in (checksums.SUMS, "results.json", "manifest.json", "report.html")
            ):
                yield entry
            elif not entry.is_symlink():
                yield from _report_folders(entry)


def _gather(folder: Path) -> tuple[list[_Run], dict[str, str]]:
    runs, damaged = [], {}
    for entry in _report_folders(folder):
        name = entry.relative_to(folder).as_posix()
        try:
            if faults := [f"{kind}: {file}" for kind, file in checksums.faults(entry) if kind != "extra"]:
                damaged[name] = "; ".join(faults[:5])
            else:
                runs.append(_Run(name, read_manifest(entry).created, View(read_findings(entry))))
        except (EvalReportError, OSError) as error:
            damaged[name] = str(error).replace(str(entry), name)
    return runs, damaged


def _row(say: Wording, run: _Run) -> list[Cell]:
    findings, view = run.view.findings, run.view
    gates = (
        Cell(say("gates.pass")) if all(gate.passed for gate in findings.gates) else Cell(say("gates.fail"), strong=True)
    )
    return [
        Cell(run.name, findings.title or "", link=f"{quote(fsencode(run.name))}/report.html"),
        Cell(run.created[:10], run.created[11:16]),
        Cell(say(f"task.{findings.task}"), findings.data.fingerprint[:12]),
        ABSENT if findings.verdict.best is None else Cell(findings.verdict.best),
        gates if findings.gates else ABSENT,
        Cell(say.heading(view.primary)),
        measure_cell(say, run.best, view.overall_notation(view.primary)),
    ]


def _table(say: Wording, runs: list[_Run], note: str) -> Table:
    headers = ("index.run", "index.date", "index.task", "index.best", "gates.title", "column.metric", "gates.value")
    return Table(list(map(say, headers)), [_row(say, run) for run in runs], note=note, text_columns=6)


def _comparable(say: Wording, number: int, runs: list[_Run]) -> Section:
    view, data = runs[0].view, runs[0].view.findings.data
    ranked = sorted(runs, key=lambda run: -run.view.merit(run.best))
    blocks: list[Block] = [_table(say, ranked, say("index.same_truth_note", fingerprint=data.fingerprint[:12]))]
    if in_time := [(f"{run.created[:10]} {run.name}", run.best) for run in reversed(runs[:_MOST_PLOTTED]) if run.best]:
        draw = partial(dots.history, in_time, say.heading(view.primary))
        blocks.append(gallery(f"history-{number}", say("index.alt", metric=view.primary), draw, say("index.caption")))
    title = say("index.same_truth", task=say(f"task.{view.findings.task}"), rows=data.n, metric=view.primary)
    return Section(f"truth-{number}", title, blocks)


def _page(runs: list[_Run], damaged: dict[str, str]) -> Page:
    languages = {run.view.say.language for run in runs}
    say = Wording(languages.pop() if len(languages) == 1 else "en")
    families: dict[tuple[str, str], list[_Run]] = {}
    for run in sorted(runs, key=lambda run: (run.created, run.name), reverse=True):
        families.setdefault((run.view.findings.data.fingerprint, run.view.primary), []).append(run)
    shared = [family for family in families.values() if family[1:]]
    sections = [_comparable(say, number, family) for number, family in enumerate(shared, 1)]
    if alone := [family[0] for family in families.values() if not family[1:]]:
        sections.append(Section("others", say("index.others"), [_table(say, alone, say("index.others_note"))]))
    if damaged:
        rows = [[Cell(name), Cell(problem)] for name, problem in damaged.items()]
        table = Table([say("index.run"), say("index.problem")], rows, text_columns=2)
        sections.append(Section("damaged", say("index.damaged"), [table], alarm=True))
    subtitle, footer = say("index.count", count=len(runs) + len(damaged)), f"evalreport {__version__}"
    return Page(say.language, say("index.title"), subtitle, footer, say("page.contents"), summary=sections)


def write_index(folder: Path) -> Path:
    if not folder.is_dir():
        raise EvalReportError(f"{folder} is not a folder. Give the folder that holds the report folders.")
    with staging.reporting_failure(folder):
        for kind, mark in _MARKS.items():
            if (path := folder / f"index.{kind}").exists() and mark not in path.read_bytes():
                raise EvalReportError(f"{path} was not written by evalreport, so it is not replaced. Move it away.")
        runs, damaged = _gather(folder)
        if not runs and not damaged:
            raise EvalReportError(f"{folder} holds no report folders. Give the folder above them.")
        page = _page(runs, damaged)
        images = draw_images(page)
        for kind in _MARKS:
            draft = folder / f"{staging.WORK_PREFIX}{secrets.token_hex(6)}"
            try:
                staging.write_durably(draft, render(page, images, kind, folder=None).encode())
                draft.replace(folder / f"index.{kind}")
            finally:
                draft.unlink(missing_ok=True)
    return folder / "index.html"
