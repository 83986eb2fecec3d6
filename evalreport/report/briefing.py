"""What the terminal and `print` say before any table: the verdict, failed gates and the notes that matter."""

from evalreport.report.gates import gates
from evalreport.report.notes import listed, more_kinds, remarks
from evalreport.report.opening import verdict
from evalreport.report.page import Paragraph, Remarks
from evalreport.text import printable
from evalreport.wording.sets_view import AnyView

Part = list[Paragraph | Remarks]


def _failed_gates(view: AnyView) -> Part:
    if (section := gates(view)) is None or not section.alarm:
        return []
    return [Paragraph(section.title, "lead"), *(block for block in section.blocks if isinstance(block, Paragraph))]


def _notes(view: AnyView) -> Part:
    shown, folded = remarks(view)
    if not shown:
        return []
    more = (
        [Paragraph(view.say("notes.in_report", count=count), "quiet")] if (count := more_kinds(shown, folded)) else []
    )
    return [listed(shown), *more]


def _streaming(view: AnyView) -> Part:
    if not (streamed := [own for own in view.views if own.findings.settings.streamed]):
        return []
    say, binned = view.say, streamed[0].binned_names()
    return [Paragraph(say.sentences(say("stream.unchecked"), say("stream.binned", metrics=binned) if binned else None))]


def briefing(view: AnyView) -> list[Part]:
    said: Part = [block for block in verdict(view).blocks if isinstance(block, Paragraph)]
    return [part for part in (said, _failed_gates(view), _notes(view), _streaming(view)) if part]


def lead(view: AnyView) -> str:
    return next(block.text for block in verdict(view).blocks if isinstance(block, Paragraph))


def _lines(block: Paragraph | Remarks) -> list[str]:
    return [block.text] if isinstance(block, Paragraph) else [f"! {title}: {text}" for title, text in block.items]


def briefing_text(view: AnyView) -> str:
    parts = ([printable(line) for block in part for line in _lines(block)] for part in briefing(view))
    return "\n\n".join(map("\n".join, parts))
