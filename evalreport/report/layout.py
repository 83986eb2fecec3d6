"""The sections of a report, in order. A section that has nothing to show gives None."""

from evalreport.report import (
    evidence,
    forecasts,
    gates,
    methods,
    notes,
    subgroups,
    subsets,
    trade_offs,
)
from evalreport.report.manifest import Manifest
from evalreport.report.opening import data_line, facts, verdict
from evalreport.report.overview import overview
from evalreport.report.page import Block, Page, Paragraph, Section
from evalreport.report.sets import details, tables
from evalreport.report.topics import OF_ROWS, OF_THE_MODELS, Build
from evalreport.version import __version__
from evalreport.wording.sets_view import AnyView, SetsView
from evalreport.wording.view import View

_OWN_QUESTIONS: tuple[Build, ...] = (forecasts.over_time, trade_offs.trade_offs)
_HOW_SURE: tuple[Build, ...] = (evidence.evidence, evidence.runs, subsets.training)
_OF_SUBSETS: tuple[Build, ...] = (subgroups.subgroups, subgroups.segments, subsets.folds)


def _builders(view: View) -> list[Build]:
    of_models, of_rows = (
        [known[topic] for topic in view.topics if topic in known] for known in (OF_THE_MODELS, OF_ROWS)
    )
    return [*_OWN_QUESTIONS, *_HOW_SURE, *of_models, *_OF_SUBSETS, *of_rows]


def _first_screen(view: AnyView, table: Section) -> list[Section]:
    judged = gates.gates(view)
    summary = [verdict(view), notes.notes(view), table]
    return list(filter(None, [judged, *summary] if judged and judged.alarm else [*summary, judged]))


def _each_set(view: SetsView, manifest: Manifest) -> Section:
    say, is_whole = view.say, len(view.sets) <= tables.MOST_WHOLE_SETS
    blocks: list[Block] = [] if is_whole else [Paragraph(say("sets.abridged"), "quiet")]
    shared = methods.methods(view.first, manifest)
    for name, own in view.sets.items():
        sections = _first_screen(own, overview(own))
        sections += filter(None, (build(own) for build in _builders(own) if is_whole))
        sections += details.own_methods(own, shared, manifest)
        blocks.append(details.fold(" · ".join([name, *facts(own)]), tables.anchor(view, name), sections))
    return Section("sets", say("sets.each"), blocks)


def report_page(view: AnyView, manifest: Manifest) -> Page:
    say = view.say
    if isinstance(view, SetsView):
        table = tables.overview(view)
        sections = [tables.pooling(view), tables.shifts(view), _each_set(view, manifest)]
        sections += details.closing(view, manifest)
    else:
        table, sections = overview(view), [build(view) for build in _builders(view)]
        sections += [methods.methods(view, manifest), methods.provenance(view, manifest), methods.glossary(view)]
    return Page(
        language=say.language,
        title=view.findings.title or say("page.title"),
        subtitle=data_line(view),
        footer=say("page.footer", version=__version__),
        contents_title=say("page.contents"),
        description=view.findings.description or "",
        summary=_first_screen(view, table),
        sections=list(filter(None, sections)),
    )
