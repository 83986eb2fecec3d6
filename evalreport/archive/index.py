"""A page over many report folders."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from evalreport.archive import checksums, staging
from evalreport.archive.folder import read_findings, read_manifest
from evalreport.errors import EvalReportError
from evalreport.figures import history
from evalreport.report.cells import ABSENT, in_parts, measure_cell
from evalreport.report.links import report_link
from evalreport.report.page import Cell, Figure, Gallery, Image, Page, Paragraph, Section, Table
from evalreport.report.rendering import draw_images, render
from evalreport.results import Estimate, Findings, Measure
from evalreport.text import capitalised
from evalreport.version import __version__
from evalreport.wording.catalogue import Wording
from evalreport.wording.sets_view import view_of
from evalreport.wording.view import View

_MARKS = {"html": b'<meta name="generator" content="evalreport">', "md": b"<!-- generator: evalreport -->"}
_MOST_PLOTTED = 40


@dataclass(frozen=True)
class _Run:
    """A report, or one of its test sets."""

    name: str
    created: datetime
    view: View

    @property
    def best(self) -> Estimate | None:
        return self.view.estimate(self.view.ranked[0], self.view.primary)

    @property
    def fingerprint(self) -> str:
        return self.view.findings.data.fingerprint

    def continues(self, other: "_Run") -> bool:
        """Whether both rank by one metric on a test set of one name, and share their truth or a model."""
        if len({(view.findings.task, view.primary, view.test_set) for view in (self.view, other.view)}) > 1:
            return False
        return self.fingerprint == other.fingerprint or not set(self.view.ranked).isdisjoint(other.view.ranked)


@dataclass(frozen=True)
class _Found:
    runs: list[_Run] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    damaged: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # each fault's kind and subject


def _report_folders(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_dir() and not entry.name.startswith("."):
            if any(
                (entry / name).exists() for name in (checksums.SUMS, "results.json", "manifest.json", "report.html")
            ):
                yield entry
            elif not entry.is_symlink():
                yield from _report_folders(entry)


def _faults(folder: Path) -> list[tuple[str, str]]:
    return [fault for fault in checksums.faults(folder) if fault[0] != "extra"]


def damage(folder: Path) -> str:
    """The first few files that are changed or missing, if any."""
    return "; ".join(f"{kind}: {file}" for kind, file in _faults(folder)[:5])


def read_sound_findings(folder: Path) -> Findings:
    """A run's findings, unless the folder's checksums say that they have changed."""
    findings, path = read_findings(folder), folder / "results.json"
    try:
        stored = checksums.read_sums(folder)[0].get(path.name)
    except OSError:  # results.json may travel alone
        return findings
    if stored not in (None, checksums.sha256(path)):
        raise EvalReportError(f"{path} is damaged (it does not match its checksum). Run its config again.")
    return findings


def _gather(folder: Path) -> _Found:
    found = _Found()
    for entry in _report_folders(folder):
        name = entry.relative_to(folder).as_posix()
        try:
            if faults := _faults(entry):
                found.damaged[name] = faults[:5]
            elif checksums.is_summary(entry):
                found.summaries.append(name)
            else:
                created = datetime.fromisoformat(read_manifest(entry).created)
                found.runs.extend(_Run(name, created, view) for view in view_of(read_findings(entry)).views)
        except (EvalReportError, OSError, ValueError) as error:
            found.damaged[name] = [("unreadable", str(error).replace(str(entry), name))]
    return found


def _link(name: str, title: str | None = None) -> Cell:
    return Cell(title or name, name if title else "", link=report_link(Path("index.html"), Path(name)))


def _day(say: Wording, run: _Run) -> str:
    return say("index.day", year=run.created.year, month=run.created.month, day=run.created.day)


def _metric_name(say: Wording, run: _Run) -> str:
    """In the index's language. A run knows the names of its own metrics."""
    if run.view.say.language == say.language:
        return run.view.say.metric(run.view.primary)
    return View(run.view.findings.model_copy(update={"language": say.language})).say.metric(run.view.primary)


def _verdict(say: Wording, view: View) -> Cell:
    best, tied = view.findings.verdict.best, view.findings.verdict.tied_with
    if best is None or not view.ranked[1:]:
        return ABSENT if best is None else Cell(say("index.only"), best)
    merits = {model: view.merit(view.estimate(model, view.primary)) for model in view.ranked}
    level = [model for model, merit in merits.items() if merit == merits[best] or model in (tied or [])]
    if level[1:]:
        return Cell(say("index.tie"), say.list(level, 3))
    return Cell(say("index.untested" if tied is None else "index.ahead", model=best))


def _row(say: Wording, run: _Run) -> list[Cell]:
    findings, view = run.view.findings, run.view
    gates = (
        Cell(say("gates.pass")) if all(gate.passed for gate in findings.gates) else Cell(say("gates.fail"), strong=True)
    )
    metric = _metric_name(say, run)
    link = _link(run.name, findings.title)
    return [
        replace(link, text=f"{link.text} · {view.test_set}") if view.test_set else link,
        Cell(_day(say, run), f"{run.created:%H:%M}"),
        Cell(say.task(view.kind)),
        _verdict(say, view),
        gates if findings.gates else ABSENT,
        Cell(capitalised(metric)),
        measure_cell(say, run.best, view.overall_notation(view.primary)),
    ]


def _table(say: Wording, runs: list[_Run], note: str) -> Table:
    headers = ("index.run", "index.date", "index.task", "index.verdict", "gates.title", "column.metric", "index.value")
    return Table(list(map(say, headers)), [_row(say, run) for run in runs], note=note, text_columns=6)


def _comparable(say: Wording, number: int, runs: list[_Run]) -> Section:
    ranked, metric = sorted(runs, key=lambda run: -run.view.merit(run.best)), _metric_name(say, runs[0])
    title = say("index.same_truth", rows=runs[0].view.findings.data.n, metric=metric)
    return Section(f"truth-{number}", title, [_table(say, ranked, say("index.same_truth_note"))])


def _histories(runs: list[_Run]) -> list[list[_Run]]:
    """The runs that continue each other, directly or through others. Both they and the histories keep their order."""
    groups: list[set[int]] = []
    for at, run in enumerate(runs):
        linked = [group for group in groups if any(run.continues(runs[other]) for other in group)]
        groups = [*(group for group in groups if group not in linked), {at}.union(*linked)]
    return [[runs[at] for at in sorted(group)] for group in sorted(groups, key=min) if len(group) > 1]


def _history(say: Wording, number: int, newest_first: list[_Run]) -> Section:
    runs, metric = newest_first[:_MOST_PLOTTED][::-1], _metric_name(say, newest_first[0])
    models: dict[str, dict[int, Measure]] = {model: {} for run in reversed(runs) for model in run.view.ranked}
    for at, run in enumerate(runs):
        for model in run.view.ranked:
            if (found := run.view.estimate(model, run.view.primary)) and found.value is not None:
                models[model][at] = found
    changes = [at for at in range(1, len(runs)) if runs[at].fingerprint != runs[at - 1].fingerprint]
    labels, axis = [(_day(say, run), run.name) for run in runs], capitalised(metric)
    images = [
        Image(
            f"history-{number}-{at}",
            say("index.alt", metric=metric),
            partial(
                history.history, labels, {model: models[model] for model in part}, changes, axis, say("index.change")
            ),
        )
        for at, part in enumerate(in_parts([model for model in models if models[model]], history.MOST_MODELS), 1)
    ]
    caption = say.sentences(
        say("index.caption"), say("index.newest", count=len(runs)) if len(runs) < len(newest_first) else None
    )
    changed = [Paragraph(say("index.changes", runs=[runs[at].name for at in changes]))] if changes else []
    figures = [Gallery([Figure(images, caption)])] if images else []
    title, name = say("index.history", metric=metric), runs[0].view.test_set
    title = say("list.aside", text=title, aside=say("sets.named", name=name)) if name else title
    return Section(f"history-{number}", title, [*figures, *changed])


def _damaged(say: Wording, damaged: dict[str, list[tuple[str, str]]]) -> Section:
    rows = [
        [
            Cell(name),
            Cell(say("list.semicolon").join(say(f"index.{kind}", file=text, reason=text) for kind, text in faults)),
        ]
        for name, faults in damaged.items()
    ]
    table = Table([say("index.folder"), say("index.problem")], rows, text_columns=2)
    return Section("damaged", say("index.damaged"), [table], alarm=True)


def _page(found: _Found) -> Page:
    languages = {run.view.say.language for run in found.runs}
    say = Wording(languages.pop() if len(languages) == 1 else "en")
    families: dict[tuple[str, str], list[_Run]] = {}
    runs = sorted(found.runs, key=lambda run: (run.created.timestamp(), run.name), reverse=True)
    for run in runs:
        families.setdefault((run.fingerprint, run.view.primary), []).append(run)
    shared = [family for family in families.values() if family[1:]]
    sections = [_history(say, number, own) for number, own in enumerate(_histories(runs), 1)]
    sections += [_comparable(say, number, family) for number, family in enumerate(shared, 1)]
    if alone := [family[0] for family in families.values() if not family[1:]]:
        table = _table(say, alone, say("index.others_note") if found.runs[1:] else "")
        sections.append(Section("others", say("index.others" if shared else "index.all"), [table]))
    if found.summaries:
        table = Table([say("index.folder")], [[_link(name)] for name in found.summaries])
        sections.append(Section("summaries", say("index.summaries"), [table]))
    if found.damaged:
        sections.append(_damaged(say, found.damaged))
    count = len({run.name for run in found.runs}) + len(found.damaged)
    subtitle, footer = say("index.count", count=count), f"evalreport {__version__}"
    sections = [section for section in sections if section.blocks]
    return Page(say.language, say("index.title"), subtitle, footer, say("page.contents"), summary=sections)


def write_index(folder: Path) -> Path:
    if not folder.is_dir():
        raise EvalReportError(f"{folder} is not a folder. Give the folder that holds the report folders.")
    with staging.reporting_failure(folder):
        for kind, mark in _MARKS.items():
            if (path := folder / f"index.{kind}").exists() and mark not in path.read_bytes():
                raise EvalReportError(f"{path} was not written by evalreport, so it is not replaced. Move it away.")
        found = _gather(folder)
        if not (found.runs or found.summaries or found.damaged):
            raise EvalReportError(f"{folder} holds no report folders. Give the folder above them.")
        page = _page(found)
        images = draw_images(page)
        for kind in _MARKS:
            draft = folder / f"{staging.WORK_PREFIX}{secrets.token_hex(6)}"
            try:
                staging.write_durably(draft, render(page, images, kind, folder=None).encode())
                draft.replace(folder / f"index.{kind}")
            finally:
                draft.unlink(missing_ok=True)
    return folder / "index.html"
