"""What a reader must not miss: gates and notes."""

from collections import Counter
from typing import Any

from evalreport.report.cells import measure_cell
from evalreport.report.page import Block, Cell, Details, Paragraph, Remarks, Section, Table
from evalreport.report.subgroups import weak_spots
from evalreport.results import GateOutcome, Measure, Note
from evalreport.wording.notation import Notation, exact
from evalreport.wording.view import View

_MOST_OF_A_KIND = 2
# The section that shows what a note is about.
_EVIDENCE = {
    "training": ("overfitting", "group_leak"),
    "confusion": ("no_better_than_trivial", "imbalance"),
    "curves": ("inverted_score",),
    "residuals": ("negative_r2",),
    "mistakes": ("outliers", "clipped", "diverged"),
    "calibration": ("miscalibrated",),
    "thresholds": ("poor_threshold", "bar_missed", "dearer_than_no_model"),
    "classes": ("undefined_as_zero",),
    "folds": ("pooled_folds",),
    "subgroups": ("lookalike_slices", "loses_in_slice"),
    "coverage": ("coverage_off", "crossing_quantiles", "unshared_quantiles"),
    "time": ("short_series", "no_better_than_naive"),
    "runs": ("few_runs", "odd_run"),
    "evidence": ("small_sample",),
}


def _gate_row(view: View, gate: GateOutcome) -> tuple[list[Cell], str | None]:
    say = view.say
    subject = say("gates.minus", model=gate.model, against=gate.against) if gate.against else say.name(gate.model)
    bars = [f"{sign} {exact(bar)}" for sign, bar in (("≥", gate.at_least), ("≤", gate.at_most)) if bar is not None]
    rule = f"{say.heading(gate.metric)} {', '.join(bars)}".replace(" -", " −")
    where = [
        gate.class_,
        gate.each and say("gates.each", column=gate.each),
        gate.across and say("gates.across", column=gate.across),
        gate.slice and view.slice_name(gate.slice, with_columns=True),
    ]
    lacks = gate.judge == "interval" and gate.low is None
    measure = Measure(value=gate.value, low=gate.low, high=gate.high, no_interval="lacking" if lacks else None)
    write = view.notation(gate.metric, [measure])
    if not gate.passed and gate.judged is not None:
        # A number that misses its bar must not round to it.
        most = write.decimals + 8
        while write.decimals < most and round(gate.judged, write.decimals) in (gate.at_least, gate.at_most):
            write = Notation(write.decimals + 1)
    named = say("list.aside", text=rule, aside=say("gates.across", column=gate.across)) if gate.across else rule
    return [
        Cell(say("gates.pass" if gate.passed else "gates.fail"), strong=not gate.passed),
        Cell(subject),
        Cell(rule, " · ".join(part for part in where if part)),
        Cell(say("gates.interval" if gate.judge == "interval" else "gates.point")),
        measure_cell(say, measure, write),
    ], None if gate.passed else say("gates.why", subject=subject, rule=named, reason=_reason(view, gate, write))


def _reason(view: View, gate: GateOutcome, write: Notation) -> str:
    say, value = view.say, gate.value
    if value is None or gate.judged is None:
        reason = say("gates.undefined" if value is None else "gates.no_interval")
    else:
        misses = (gate.at_least is not None and value < gate.at_least) or (
            gate.at_most is not None and value > gate.at_most
        )
        reason = (
            say("gates.value_misses", value=write(value))
            if misses
            else say("gates.interval_misses", value=write(gate.judged))
        )
    names = [view.slice_name(slice_, with_columns=True) for slice_ in gate.failed_slices]
    kind = "gates.between" if gate.across and value is not None else "gates.in_slices"
    return say(kind, reason=reason, slices=names) if names else reason


def gates(view: View) -> Section | None:
    say, judged = view.say, view.findings.gates
    if not judged:
        return None
    failed = sum(not gate.passed for gate in judged)
    headers = [say(key) for key in ("gates.result", "column.model", "gates.gate", "gates.judged", "gates.value")]
    rows = [_gate_row(view, gate) for gate in judged]
    blocks: list[Block] = [
        Table(headers, [row for row, _ in rows], text_columns=4),
        *(Paragraph(why) for _, why in rows if why),
    ]
    title = say("gates.failed", failed=failed, total=len(judged)) if failed else say("gates.passed")
    return Section("gates", title, blocks, alarm=bool(failed))


def _remark(view: View, note: Note) -> tuple[str, str]:
    fields: dict[str, Any] = {
        name: [item or view.say("slices.empty") for item in value] if isinstance(value, list) else value
        for name, value in note.params.items()
    }
    if note.slice:
        fields["slice"] = view.slice_name(note.slice, with_columns=True)
    text = view.say(f"note.{note.code}.{note.variant or 'text'}", model=note.model, **fields)
    return view.say(f"note.{note.code}.title"), text


def notes(view: View) -> Section | None:
    found = view.findings.notes
    weak = weak_spots(view)
    if not found and not weak:
        return None
    codes = list(dict.fromkeys(note.code for note in found))
    ordered = sorted(
        found, key=lambda note: (codes.index(note.code), view.ranked.index(note.model) if note.model else -1)
    )
    shown, folded, seen = list[tuple[str, str]](), list[tuple[str, str]](), Counter[str]()
    for note in ordered:
        seen[note.code] += 1
        minor = note.variant == "harmless" or (seen[note.code] > _MOST_OF_A_KIND and len(view.ranked) > 3)
        (folded if minor else shown).append(_remark(view, note))
    evidence = {view.say(f"note.{code}.title"): section for section, own in _EVIDENCE.items() for code in own}
    evidence |= {title: section for title, _, section in weak}
    shown += [(title, text) for title, text, _ in weak]
    blocks: list[Block] = [Remarks(shown, evidence)] if shown else []
    if folded:
        blocks.append(
            Details(view.say("notes.more" if shown else "notes.minor", count=len(folded)), [Remarks(folded, evidence)])
        )
    return Section("notes", view.say("notes.title"), blocks, alarm="cross_check_failed" in codes)
