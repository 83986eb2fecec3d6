"""All that is known of older folders: what they lack, and which of their methods have been corrected since."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalreport.results import Findings, Topic

_AVERAGES = ("macro", "weighted", "micro")
_LINEARISED = ("roc_auc", "average_precision", "calibration_slope", "calibration_intercept")
_FIRST_TOPICS = ("confusion", "classes", "labels", "curves", "residuals", "calibration", "thresholds", "mistakes")
_ACCURACY_BY_OTHER_NAMES = ("precision_micro", "recall_micro", "f1_micro", "recall_weighted")


def _merge_disagreements(results: dict[str, Any]) -> None:
    """Scores once had one list for the rows that got better and worse, so its count of ties is of neither kind."""
    sign = 1 if any(info["key"] == "mean" and info["direction"] == "lower" for info in results["metrics"]) else -1
    results["changed_rows"] = [
        {key: row[key] for key in ("model", "against", "row", "context", "other") if key in row}
        | {"output": row["value"], "truth": None, "loss": sign * row["value"], "other_loss": sign * row["other"]}
        | {"kind": "fixed" if sign * row["value"] < sign * row["other"] else "broken"}
        for row in results["disagreements"]
    ]


def migrate(results: Any) -> Any:
    """Fills in what a `results.json` of the first release leaves out. Defaults cover all that came later."""
    if isinstance(results, dict) and results.get("disagreements"):
        _merge_disagreements(results)
    if not isinstance(results, dict) or results.get("sections") is not None:
        return results
    unused = Topic.CLASSES if results["task"] == "multilabel" else Topic.LABELS
    results["sections"] = [topic for topic in _FIRST_TOPICS if topic != unused]  # those with nothing to show fall away
    for info in results["metrics"]:
        base, _, average = info["key"].rpartition("_")
        family = base if average in _AVERAGES else info["key"]
        info |= {"family": family, "average": average if family == base else None, "linearised": family in _LINEARISED}
    with_probabilities = {item["model"] for item in results["estimates"] if item["metric"] == "brier"}
    for mistake in results["mistakes"]:
        by_score = "confidence" if mistake["model"] in with_probabilities else "score"
        mistake["kind"] = {float: "residual", list: "wrong_labels"}.get(type(mistake["truth"]), by_score)
    return results


@dataclass(frozen=True)
class Revision:
    """What a revision of the methods makes in another way than the one before. No metric's value is among it."""

    sections: dict[str, tuple[str, ...]]  # each with the fields that must still agree
    notes: tuple[str, ...]
    intervals: Callable[[Findings, str | None], bool]  # of a metric, besides those whose method has another name
    fields: tuple[str, ...] = ()


def _is_dependent(findings: Findings) -> bool:
    data = findings.data
    return bool(data.groups or data.fold_column or data.time or any(model.runs for model in findings.models))


_GAP_VALUES = ("value", "other", "difference")
REVISIONS = {
    2: Revision(
        {"cross_check": (), "slice_gaps": _GAP_VALUES, "mistakes": (), "changes": (), "residuals": (), "sections": ()},
        ("no_better_than_trivial", "overfitting", "small_sample", "cross_check_failed", "pooled_folds"),
        lambda stored, metric: stored.data.weighted or _is_dependent(stored) or metric in _ACCURACY_BY_OTHER_NAMES,
        ("p_adjusted", "flagged", "small"),
    ),
    3: Revision(
        {
            **dict.fromkeys(("slice_gaps", "spreads"), _GAP_VALUES),
            **dict.fromkeys(("segments", "segment_search", "cross_check", "sections", "trivial", "changed_rows"), ()),
            **dict.fromkeys(("mistakes", "disagreements", "residuals", "calibration"), ("truth", "prediction")),
        },
        (
            *("no_better_than_trivial", "poor_threshold", "miscalibrated", "repeated_rows", "few_runs", "odd_run"),
            *("short_series", "coverage_off", "loses_in_slice", "class_not_in_truth", "rows_dropped", "small_sample"),
        ),
        lambda stored, metric: (
            _is_dependent(stored)
            or 0 in stored.data.class_counts
            or any(note.code == "repeated_rows" for note in stored.notes)
        ),
        ("batches", "correlation_steps", "headline", "blocks"),
    ),
}
