"""What differs between a stored `results.json` and a fresh one. Only what the stored one holds is compared, by key."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalreport.results import METHODS_REVISION, Findings

RELATIVE_TOLERANCE = 1e-6
_NAMING = (
    "model",
    "against",
    "metric",
    "key",
    "name",
    "code",
    "class",
    "slice",
    "split",
    "kind",
    "rule",
    "column",
    "series",
)
_INFERRED = ("low", "high", "method", "no_interval", "undefined_resamples", "p_value", "test", "band")
_DRAWN = ("curves", "thresholds")
_OF_A_FAMILY = ("p_adjusted", "flagged")
_JUDGED = ("tied_with", "judged", "passed")
_REVISED_NOTES = ("no_better_than_trivial", "overfitting", "small_sample", "cross_check_failed", "pooled_folds")
_ACCURACY_BY_OTHER_NAMES = ("precision_micro", "recall_micro", "f1_micro", "recall_weighted")


@dataclass(frozen=True)
class Change:
    path: tuple[str, ...]
    record: dict[str, Any]  # the innermost stored one, other than a note's parameters
    fresh: dict[str, Any]
    text: str


def _identity(item: Any, names: list[str]) -> str:
    return json.dumps([item.get(name) for name in names], sort_keys=True)


def _paired(stored: list[Any], fresh: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Records that name the same things pair up in order. A fresh one with no partner is an addition."""
    names = [name for name in _NAMING if name in stored[0]]
    waiting: dict[str, list[Any]] = {}
    for item in reversed(fresh):
        waiting.setdefault(_identity(item, names), []).append(item)
    for item in stored:
        partners = waiting.get(_identity(item, names))
        yield item, partners.pop() if partners else None


def _is_rounded_the_other_way(stored: Any, fresh: Any) -> bool:
    """The points of a figure are kept to four decimals or six, and an exact half may have gone either way."""
    if not (isinstance(stored, float) and isinstance(fresh, float)):
        return False
    return any(math.isclose(abs(stored - fresh), step, rel_tol=1e-6) for step in (1e-4, 1e-6))


def _changes(stored: Any, fresh: Any, path: tuple[str, ...], where: str, records: tuple[Any, Any]) -> Iterator[Change]:
    if isinstance(stored, dict):
        subject = " ".join(str(stored[key]) for key in ("model", "metric", "code", "class", "slice") if stored.get(key))
        if not isinstance(fresh, dict):
            yield Change(path, stored, {}, f"{where} {subject}: stored, but not found again")
            return
        for key, value in stored.items():
            within = " ".join(filter(None, (where, subject, key)))
            yield from _changes(
                value, fresh.get(key), (*path, key), within, records if path[-1:] == ("params",) else (stored, fresh)
            )
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if (stored and isinstance(stored[0], dict)) or (fresh and isinstance(fresh[0], dict)):
            for pair in _paired(list(stored), list(fresh)) if stored else ():
                yield from _changes(*pair, path, where, records)
        elif len(stored) != len(fresh):
            yield Change(path, *records, f"{where}: {len(stored)} stored, {len(fresh)} recomputed")
        else:
            for first, second in zip(stored, fresh, strict=True):
                if not (path[0] in _DRAWN and _is_rounded_the_other_way(first, second)):
                    yield from _changes(first, second, path, where, records)
    elif isinstance(stored, float) and isinstance(fresh, float):
        # The trivial predictor's bias and R² are zero but for rounding.
        noise = 1e-9 * max(abs(value or 0) for value in records[0].values()) if path[0] == "trivial" else 1e-15
        if not math.isclose(stored, fresh, rel_tol=RELATIVE_TOLERANCE, abs_tol=noise):
            yield Change(path, *records, f"{where}: {stored!r} stored, {fresh!r} recomputed")
    elif stored != fresh:
        yield Change(path, *records, f"{where}: {stored!r} stored, {fresh!r} recomputed")


def _was_corrected(change: Change, stored: Findings, fresh: Findings) -> bool:
    """Whether revision 2 made this in another way than revision 1 did. No metric's value is among these."""
    (section, *_), field, data = change.path, change.path[-1], stored.data
    if section in ("cross_check", "slice_gaps"):
        return field not in ("value", "other", "difference")
    if section == "notes":
        return change.record.get("code") in _REVISED_NOTES
    if section in ("mistakes", "changes"):
        return any(mistake.kind == "loss" for mistake in fresh.mistakes)
    if section == "residuals":
        return len({item.fit.x_range for item in fresh.residuals}) > 1  # a diverged model now has axes of its own
    if field == "small":  # uneven groups now count by their effective number
        return data.groups is not None
    if field in _OF_A_FAMILY:
        return True
    if field not in (*_INFERRED, *_JUDGED) and "band" not in change.path:
        return False
    how = [(record.get("method"), record.get("test")) for record in (change.record, change.fresh)]
    is_uneven = data.weighted or data.groups is not None or data.fold_column is not None
    return is_uneven or how[0] != how[1] or change.record.get("metric") in _ACCURACY_BY_OTHER_NAMES


def differences(stored: Findings, fresh: Findings) -> tuple[list[str], int]:
    """Each difference that is a fault, and how many others come from methods that were corrected since."""
    held = {key: value for key, value in stored.as_stored().items() if key != "language"}
    changes = list(_changes(held, fresh.model_dump(), (), "", ({}, {})))
    if stored.settings.revision >= METHODS_REVISION:
        return [change.text for change in changes], 0
    faults = [change for change in changes if not _was_corrected(change, stored, fresh)]
    # A verdict, a gate or a gap from training follows the intervals and tests that it rests on.
    revised = {
        change.record.get("metric")
        for change in changes
        if change.path[0] in ("estimates", "comparisons") and change not in faults
    }
    derived = ("verdict", "standings", "gates", "train_gaps")
    faults = [
        change
        for change in faults
        if not (
            change.path[0] in derived
            and change.path[-1] in (*_INFERRED, *_JUDGED)
            and change.record.get("metric") in revised
        )
    ]
    return [change.text for change in faults], len(changes) - len(faults)
