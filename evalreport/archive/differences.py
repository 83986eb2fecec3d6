"""What differs between a stored `results.json` and a fresh one. Only what the stored one holds is compared, by key."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalreport.archive.migration import REVISIONS, Revision
from evalreport.results import Findings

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
    "horizon",
    "group",
    "test_set",
)
_INFERRED = (
    *("low", "high", "method", "no_interval", "undefined_resamples", "p_value", "p_adjusted", "test", "flagged"),
    *("tied_with", "judged", "passed", "failed_slices", "detectable", "rows_needed", "share_of_runs", "resolutions"),
)
_DRAWN = ("curves", "thresholds")
_FOLLOWING = ("verdict", "standings", "gates", "train_gaps", "resolutions", "run_spreads")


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
    names = [name for name in _NAMING if any(name in item for item in stored)]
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


def _was_corrected(change: Change, stored: Findings, revision: Revision) -> bool:
    section, field = change.path[0], change.path[-1]
    if section in revision.sections:
        return field not in revision.sections[section]
    if section == "notes":
        return change.record.get("code") in revision.notes
    if field not in _INFERRED and "band" not in change.path:
        return field in revision.fields
    how = [(record.get("method"), record.get("test")) for record in (change.record, change.fresh)]
    return field in revision.fields or how[0] != how[1] or revision.intervals(stored, change.record.get("metric"))


def differences(stored: Findings, fresh: Findings) -> tuple[list[str], int]:
    """Each difference that is a fault, and how many others come from methods that were corrected since."""
    later = [revision for number, revision in REVISIONS.items() if number > stored.settings.revision]
    # In an older folder, a default stands for a field that came after it.
    held = stored.model_dump(exclude={"language": True, "settings": {"revision"}}, exclude_defaults=bool(later))
    faults, corrected = list[Change](), list[Change]()
    for change in _changes(held, fresh.model_dump(), (), "", ({}, {})):
        (corrected if any(_was_corrected(change, stored, revision) for revision in later) else faults).append(change)
    # A verdict, a gate or a gap from training follows the intervals and tests that it rests on.
    revised = {change.record.get("metric") for change in corrected if change.path[0] in ("estimates", "comparisons")}
    texts = [
        change.text
        for change in faults
        if not (
            change.path[0] in _FOLLOWING and change.path[-1] in _INFERRED and change.record.get("metric") in revised
        )
    ]
    return texts, len(corrected) + len(faults) - len(texts)
