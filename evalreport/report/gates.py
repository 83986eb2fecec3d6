"""The gates, and why each one failed."""

from evalreport.report.cells import measure_cell
from evalreport.report.page import Block, Cell, Details, Paragraph, Section, Table
from evalreport.results import GateOutcome, Measure
from evalreport.wording.notation import Notation, exact
from evalreport.wording.sets_view import AnyView
from evalreport.wording.view import View

_MOST_OPEN = 4


def _gate_row(view: View, gate: GateOutcome) -> tuple[list[Cell], str | None]:
    say = view.say
    subject = say("gates.minus", model=gate.model, against=gate.against) if gate.against else say.name(gate.model)
    bars = [f"{sign} {exact(bar)}" for sign, bar in (("≥", gate.at_least), ("≤", gate.at_most)) if bar is not None]
    rule = f"{say.heading(gate.metric)} {', '.join(bars)}".replace(" -", " −")
    where = [
        gate.test_set and say("sets.named", name=gate.test_set),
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
    who = say("sets.model_on", model=subject, sets=gate.test_set) if gate.test_set else subject
    return [
        Cell(say("gates.pass" if gate.passed else "gates.fail"), strong=not gate.passed),
        Cell(subject),
        Cell(rule, " · ".join(part for part in where if part)),
        Cell(say("gates.interval" if gate.judge == "interval" else "gates.point")),
        measure_cell(say, measure, write),
    ], None if gate.passed else say("gates.why", subject=who, rule=named, reason=_reason(view, gate, write))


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


def gates(view: AnyView) -> Section | None:
    say = view.say
    rows = [_gate_row(own, gate) for own in view.views for gate in own.findings.gates]
    if not rows:
        return None
    headers = [say(key) for key in ("gates.result", "column.model", "gates.gate", "gates.judged", "gates.value")]
    reasons = [why for _, why in rows if why]
    table = Table(headers, [row for row, _ in rows], text_columns=4)
    blocks: list[Block] = [table, *map(Paragraph, reasons)]
    if view.views[1:] and len(rows) > _MOST_OPEN:  # a gate holds on each of many sets
        more = [Paragraph(say("sets.more_failed", count=len(rest)))] if (rest := reasons[_MOST_OPEN:]) else []
        blocks = [
            *map(Paragraph, reasons[:_MOST_OPEN]),
            *more,
            Details(say("sets.all_gates", count=len(rows)), [table]),
        ]
    title = say("gates.failed", failed=len(reasons), total=len(rows)) if reasons else say("gates.passed")
    return Section("gates", title, blocks, alarm=bool(reasons))
