"""The notes: one of each kind, those that would change most first, and the rest folded."""

from dataclasses import dataclass, replace
from typing import Any

from evalreport.report.page import Block, Details, Remarks, Section
from evalreport.report.sets.tables import MOST_WHOLE_SETS, anchor
from evalreport.report.subgroups import weak_spots
from evalreport.results import Note
from evalreport.wording.sets_view import AnyView, SetsView
from evalreport.wording.view import View

_MOST_SHOWN = 4
# What a note would change, the gravest first. A code that is not listed counts as changing the choice of model.
_VALUES, _CHOICE, _CERTAINTY, _USE, _READING, _NOTHING = range(6)
_STAKES = {
    _VALUES: (
        *("cross_check_failed", "identical_to_truth", "group_leak", "inverted_score", "repeated_rows", "diverged"),
        *("paired_by_position", "rows_dropped", "class_not_in_truth", "other_task", "queries_lacking"),
        *("rows_new", "rows_changed", "ill_formed_truth"),
    ),
    _CERTAINTY: ("small_sample", "short_series", "few_runs"),
    _USE: ("miscalibrated", "coverage_off", "crossing_quantiles", "undefined_as_zero"),
    _READING: (
        *("imbalance", "clipped", "outliers", "lookalike_slices"),
        *("flat_history", "uneven_history", "unshared_quantiles", "nothing_relevant", "cases_not_in_truth"),
    ),
}
# The section or table that shows what a note is about.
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
    "subgroups": ("lookalike_slices",),
    "within-subgroups": ("loses_in_slice",),
    "coverage": ("coverage_off", "crossing_quantiles", "unshared_quantiles"),
    "time": ("short_series", "no_better_than_naive"),
    "runs": ("few_runs", "odd_run"),
    "evidence": ("small_sample",),
    "depth": ("unjudged_items",),
}


@dataclass(frozen=True)
class Remark:
    title: str
    text: str
    evidence: str | None
    stake: int


def _stake(note: Note) -> int:
    if note.variant == "harmless":
        return _NOTHING
    return next((stake for stake, codes in _STAKES.items() if note.code in codes), _CHOICE)


def _remark(view: View, note: Note) -> Remark:
    fields: dict[str, Any] = {
        name: [item or view.say("slices.empty") for item in value] if isinstance(value, list) else value
        for name, value in note.params.items()
    }
    if note.slice:
        fields["slice"] = view.slice_name(note.slice, with_columns=True)
    evidence = next((target for target, codes in _EVIDENCE.items() if note.code in codes), None)
    return Remark(
        view.say(f"note.{note.code}.title"),
        view.say(f"note.{note.code}.{note.variant or 'text'}", model=note.model, **fields),
        "survival" if evidence == "calibration" and view.findings.follow_up else evidence,
        _stake(note),
    )


def _by_variant(kind: list[Note]) -> list[list[Note]]:
    variants = dict.fromkeys(note.variant for note in kind)
    return [[note for note in kind if note.variant == variant] for variant in variants]


def _merged(view: View, kind: list[Note]) -> Remark:
    """The first of each variant in full, and its other models by name."""
    sentences = []
    for first, *rest in _by_variant(kind):
        sentences.append(_remark(view, first).text)
        if others := list(dict.fromkeys(note.model for note in rest if note.model and note.model != first.model)):
            sentences.append(view.say("notes.also", models=others))
    return replace(_remark(view, kind[0]), text=view.say.sentences(*sentences))


def _of_one_set(view: View) -> tuple[list[Remark], list[Remark]]:
    """One for each kind, and those that it stands for."""
    kinds: dict[tuple[str, int], list[Note]] = {}
    for note in sorted(view.findings.notes, key=lambda note: view.ranked.index(note.model) if note.model else -1):
        kinds.setdefault((note.code, _stake(note)), []).append(note)
    merged = [*(Remark(*spot, _USE) for spot in weak_spots(view)), *(_merged(view, kind) for kind in kinds.values())]
    repeats = [_remark(view, note) for kind in kinds.values() for own in _by_variant(kind) for note in own[1:]]
    return merged, [remark for remark in repeats if remark.stake != _NOTHING]


def _over_sets(view: SetsView) -> list[Remark]:
    """One for each kind, in the words of its first set. Doubts about the values are spelt out for a few."""
    say, kinds = view.say, dict[tuple[str, int], list[tuple[str, Remark]]]()
    for name, own in view.sets.items():
        for remark in _of_one_set(own)[0]:
            kinds.setdefault((remark.title, remark.stake), []).append((name, remark))
    merged = []
    for (_, stake), found in kinds.items():
        by_text: dict[str, list[str]] = {}
        for name, remark in found:
            by_text.setdefault(remark.text, []).append(name)
        texts, most = list(by_text.items()), _MOST_SHOWN if stake == _VALUES else 1
        sentences = [say("sets.note", sets=say.list(names, 3), text=text) for text, names in texts[:most]]
        if others := list(dict.fromkeys(name for _, names in texts[most:] for name in names)):
            sentences.append(say("sets.note_also", sets=say.list(others, 3)))
        name, first = found[0]
        is_there = first.evidence and len(view.sets) <= MOST_WHOLE_SETS
        evidence = anchor(view, name) + (f"-{first.evidence}" if is_there else "")
        merged.append(replace(first, text=say.sentences(*sentences), evidence=evidence))
    return merged


def remarks(view: AnyView) -> tuple[list[Remark], list[Remark]]:
    """Those that matter, and the rest. One that puts the values in doubt always matters."""
    merged, repeats = (_over_sets(view), []) if isinstance(view, SetsView) else _of_one_set(view)
    merged.sort(key=lambda remark: remark.stake)
    shown = [
        remark
        for place, remark in enumerate(merged)
        if remark.stake == _VALUES or (place < _MOST_SHOWN and remark.stake != _NOTHING)
    ]
    return shown, [*merged[len(shown) :], *repeats]


def titles(view: AnyView) -> list[str]:
    shown, folded = remarks(view)
    return list(dict.fromkeys(remark.title for remark in (*shown, *folded) if remark.stake != _NOTHING))


def more_kinds(shown: list[Remark], folded: list[Remark]) -> int:
    """The rest of the folded ones give other models' own figures."""
    return len({remark.title for remark in folded} - {remark.title for remark in shown})


def listed(found: list[Remark]) -> Remarks:
    evidence = {remark.title: remark.evidence for remark in found if remark.evidence}
    return Remarks([(remark.title, remark.text) for remark in found], evidence)


def notes(view: AnyView) -> Section | None:
    shown, folded = remarks(view)
    blocks: list[Block] = [listed(shown)] if shown else []
    if folded:
        count = more_kinds(shown, folded)
        summary = "notes.by_model" if not count else "notes.more" if shown else "notes.minor"
        blocks.append(Details(view.say(summary, count=count), [listed(folded)]))
    alarm = any(note.code == "cross_check_failed" for note in view.findings.notes)
    return Section("notes", view.say("notes.title"), blocks, alarm) if blocks else None
