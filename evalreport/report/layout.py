"""The sections of a report, in order. A section that has nothing to show gives None."""

from evalreport.report import (
    evidence,
    forecasts,
    gates,
    methods,
    notes,
    subgroups,
    subsets,
)
from evalreport.report.manifest import Manifest
from evalreport.report.overview import overview
from evalreport.report.page import Page
from evalreport.report.topics import OF_ROWS, OF_THE_MODELS, Build
from evalreport.report.verdict import verdict
from evalreport.results import Topic
from evalreport.version import __version__
from evalreport.wording.view import View

_OPENING: tuple[Build, ...] = (forecasts.over_time, evidence.evidence, evidence.runs, subsets.training)
_OF_SUBSETS: tuple[Build, ...] = (subgroups.subgroups, subgroups.segments, subsets.folds)


def _builders(view: View) -> list[Build]:
    of_models, of_rows = (
        [known[topic] for topic in view.topics if topic in known] for known in (OF_THE_MODELS, OF_ROWS)
    )
    return [*_OPENING, *of_models, *_OF_SUBSETS, *of_rows]


def data_line(view: View) -> str:
    say, findings, data = view.say, view.findings, view.findings.data
    parts = [
        say.task(view.kind),
        say("data.models", count=len(findings.models)),
        say("data.rows" if data.n_train is None and data.n_validation is None else "data.test_rows", count=data.n),
    ]
    if data.groups is not None:
        parts.append(say("data.about_groups" if data.groups_estimated else "data.groups", count=data.groups))
    if data.time:
        parts += [say("data.series", count=data.time.series)] if data.time.series else []
        parts.append(say("data.steps", count=data.time.steps))
    if data.positive is not None:
        count = data.class_counts[data.classes.index(data.positive)]
        parts.append(say("data.positive", label=data.positive, count=count, share=count / data.n))
    elif data.classes:
        parts.append(say("data.labels" if Topic.LABELS in view.topics else "data.classes", count=len(data.classes)))
    return " · ".join([*parts, say("data.weighted")] if data.weighted else parts)


def report_page(view: View, manifest: Manifest) -> Page:
    say, judged = view.say, gates.gates(view)
    summary = [verdict(view), notes.notes(view), overview(view)]
    summary = [judged, *summary] if judged and judged.alarm else [*summary, judged]
    sections = [
        *(build(view) for build in _builders(view)),
        methods.methods(view, manifest),
        methods.provenance(view, manifest),
        methods.glossary(view),
    ]
    return Page(
        language=say.language,
        title=view.findings.title or say("page.title"),
        subtitle=data_line(view),
        footer=say("page.footer", version=__version__),
        contents_title=say("page.contents"),
        description=view.findings.description or "",
        summary=list(filter(None, summary)),
        sections=list(filter(None, sections)),
    )
