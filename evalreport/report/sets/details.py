"""Each set's own sections, folded into the page, and how the sets were compared."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.report import methods
from evalreport.report.manifest import Manifest
from evalreport.report.page import Block, Details, Gallery, Heading, Paragraph, Remarks, Section, Table
from evalreport.wording.sets_view import SetsView
from evalreport.wording.view import View


def _renamed(block: Block, prefix: str) -> Block:
    """With ids and figure names that no other set has."""
    if isinstance(block, Details):
        block = replace(block, blocks=[_renamed(inner, prefix) for inner in block.blocks])
    if isinstance(block, Remarks):
        return replace(block, evidence={title: f"{prefix}-{target}" for title, target in block.evidence.items()})
    if isinstance(block, Gallery):
        figures = [
            replace(figure, images=[replace(image, name=f"{prefix}-{image.name}") for image in figure.images])
            for figure in block.figures
        ]
        return replace(block, figures=figures)
    if isinstance(block, Table | Details | Heading) and block.id:
        return replace(block, id=f"{prefix}-{block.id}")
    return block


def fold(summary: str, anchor: str, sections: list[Section]) -> Details:
    blocks = [block for section in sections for block in (Heading(section.title, section.id), *section.blocks)]
    return Details(summary, [_renamed(block, anchor) for block in blocks], anchor)


def own_methods(view: View, shared: Section, manifest: Manifest) -> list[Section]:
    """What differs from the page's Methods: sets may differ in design, and so in how their intervals were made."""
    blocks = methods.methods(view, manifest).blocks
    own: list[Block] = [block for block in blocks if isinstance(block, Paragraph) and block not in shared.blocks]
    return [replace(shared, blocks=[Details(view.say("sets.own_methods"), own)])] if own else []


def _across(view: SetsView) -> Iterator[str]:
    say, findings = view.say, view.findings
    yield say("sets.methods_thresholds") * bool(findings.threshold_choices and not view.of_other_truth)
    if any(item.p_adjusted is not None for item in findings.shifts):
        yield say("sets.methods_shifts", first=view.first_name)
    yield say("sets.methods_pooling") * bool(findings.pooled)


def closing(view: SetsView, manifest: Manifest) -> list[Section | None]:
    """Methods, provenance and glossary, once for all sets."""
    say, first = view.say, view.first_name
    section, made = methods.methods(view.first, manifest, _across(view)), methods.provenance(view.first, manifest)
    intro = say.sentences(say("sets.methods", count=len(view.sets)), say("sets.methods_of", first=first))
    blocks: list[Block] = [Paragraph(intro), *section.blocks]
    whose = Paragraph(say("sets.fingerprint", first=first), "quiet")
    provenance = [replace(own, blocks=[*own.blocks, whose]) if isinstance(own, Details) else own for own in made.blocks]
    with_all_metrics = View(view.first.findings.model_copy(update={"metrics": view.findings.metrics}))
    return [replace(section, blocks=blocks), replace(made, blocks=provenance), methods.glossary(with_all_metrics)]
