"""The sections of a report, in order. A section that has nothing to show gives None."""

from evalreport.report import alerts, classification, methods, mistakes, probabilities, subsets
from evalreport.report.evidence import evidence
from evalreport.report.manifest import Manifest
from evalreport.report.overview import overview
from evalreport.report.page import Page
from evalreport.report.verdict import verdict
from evalreport.version import __version__
from evalreport.wording.view import View

SECTIONS = (
    evidence,
    subsets.training,
    classification.confusion,
    classification.by_class,
    classification.curves,
    mistakes.residuals,
    probabilities.calibration,
    probabilities.thresholds,
    subsets.subgroups,
    subsets.folds,
    mistakes.mistakes,
    methods.methods,
)


def data_line(view: View) -> str:
    say, findings, data = view.say, view.findings, view.findings.data
    parts = [
        say(f"task.{findings.task}"),
        say("data.models", count=len(findings.models)),
        say("data.rows" if data.n_train is None else "data.test_rows", count=data.n),
    ]
    if data.groups is not None:
        parts.append(say("data.groups", count=data.groups))
    if data.positive is not None:
        count = data.class_counts[data.classes.index(data.positive)]
        parts.append(say("data.positive", label=data.positive, count=count, share=count / data.n))
    elif data.classes:
        parts.append(say("data.labels" if findings.task == "multilabel" else "data.classes", count=len(data.classes)))
    return " · ".join([*parts, say("data.weighted")] if data.weighted else parts)


def report_page(view: View, manifest: Manifest) -> Page:
    say, gates = view.say, alerts.gates(view)
    summary = [verdict(view), alerts.notes(view), overview(view)]
    summary = [gates, *summary] if gates and gates.alarm else [*summary, gates]
    sections = [*(build(view) for build in SECTIONS), methods.provenance(view, manifest), methods.glossary(view)]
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
