"""The overall values as a flat mapping, for experiment trackers."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.results import Findings
from evalreport.text import printable

_STYLES = ("plain", "mlflow")
_SPELLED_OUT = str.maketrans({"@": "_at_", "%": "pct"})
_LONGEST_MLFLOW_KEY = 250
Key = tuple[str, ...]  # any test set, a model, a metric, and for an interval its end


def _mlflow_key(key: Key, folders: int) -> str:
    """MLflow takes a key for a path, so no part is only dots, and an interval's end is no folder under its value."""
    parts = [re.sub(r"^\.|[^\w.\- ]", "_", part.translate(_SPELLED_OUT)) for part in key]
    return "/".join([*parts[:folders], "_".join(parts[folders:])])


def _mlflow_keys(keys: list[Key], folders: int) -> list[str]:
    """Keys that would be alike or too long end in a digest of what they stood for, which is the same in every run."""
    written = [_mlflow_key(key, folders) for key in keys]
    counts = Counter(text.casefold() for text in written)  # as some databases and file systems compare them

    def distinct(key: Key, text: str) -> str:
        if counts[text.casefold()] == 1 and len(text) <= _LONGEST_MLFLOW_KEY:
            return text
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:8]
        if len(text) > _LONGEST_MLFLOW_KEY - 9:
            text = f"{text[:120]}_{text[-120:]}"
        return f"{text}_{digest}"

    return list(map(distinct, keys, written))


def _numbers(findings: Findings) -> Iterator[tuple[Key, float | None]]:
    names = [info.name for info in findings.test_sets]
    for item in findings.estimates:
        if item.is_overall:
            key = (str(item.test_set), item.model, item.metric) if names else (item.model, item.metric)
            yield from ((key, item.value), ((*key, "low"), item.low), ((*key, "high"), item.high))
    over_all = "pooled"
    while over_all in names:
        over_all += "_"
    for pooled in findings.pooled:
        if pooled.against is None:
            yield (key := (over_all, pooled.model, pooled.metric)), pooled.value
            for end in ("low", "high", "prediction_low", "prediction_high"):
                yield (*key, end), getattr(pooled, end)


def flat_metrics(findings: Findings, style: str = "plain") -> dict[str, float]:
    """Overall test values as `model/metric` or `set/model/metric`, with `/low` and `/high` for an interval."""
    if style not in _STYLES:
        raise EvalReportError(f"there is no style {quoted(style)}. {suggestion(style, _STYLES)}")
    values = {key: number for key, number in _numbers(findings) if number is not None}
    keys = _mlflow_keys(list(values), 2 if findings.test_sets else 1) if style == "mlflow" else map("/".join, values)
    return dict(zip(keys, values.values(), strict=True))


def flat_json(values: dict[str, float]) -> str:
    """What could steer a terminal or reorder a line is written as JSON's escape, so the keys read back the same."""
    text = json.dumps(values, ensure_ascii=False, indent=1)
    return re.sub(r"[^\n -~]", lambda found: _escaped(found[0]), text) + "\n"


def _escaped(letter: str) -> str:
    return letter if printable(letter) == letter else f"\\u{ord(letter):04x}"
