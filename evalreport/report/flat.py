"""The overall values as a flat mapping, for experiment trackers."""

import hashlib
import json
import re
from collections import Counter

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.results import Findings
from evalreport.text import printable

_STYLES = ("plain", "mlflow")
_SPELLED_OUT = str.maketrans({"@": "_at_", "%": "pct"})
_LONGEST_MLFLOW_KEY = 250
Key = tuple[str, ...]  # a model, a metric, and for an interval its end


def _mlflow_key(key: Key) -> str:
    """MLflow takes a key for a path, so no part is only dots, and an interval's end is no folder under its value."""
    model, *rest = (re.sub(r"^\.|[^\w.\- ]", "_", part.translate(_SPELLED_OUT)) for part in key)
    return f"{model}/{'_'.join(rest)}"


def _mlflow_keys(keys: list[Key]) -> list[str]:
    """Keys that would be alike or too long end in a digest of what they stood for, which is the same in every run."""
    written = list(map(_mlflow_key, keys))
    counts = Counter(text.casefold() for text in written)  # as some databases and file systems compare them

    def distinct(key: Key, text: str) -> str:
        if counts[text.casefold()] == 1 and len(text) <= _LONGEST_MLFLOW_KEY:
            return text
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:8]
        if len(text) > _LONGEST_MLFLOW_KEY - 9:
            text = f"{text[:120]}_{text[-120:]}"
        return f"{text}_{digest}"

    return list(map(distinct, keys, written))


def flat_metrics(findings: Findings, style: str = "plain") -> dict[str, float]:
    """Overall test values as `model/metric`, with `/low` and `/high` where there is an interval."""
    if style not in _STYLES:
        raise EvalReportError(f"there is no style {quoted(style)}. {suggestion(style, _STYLES)}")
    values: dict[Key, float] = {
        (item.model, item.metric, *end): number
        for item in findings.estimates
        if item.class_ is None and item.slice is None and item.split is None
        for end, number in (((), item.value), (("low",), item.low), (("high",), item.high))
        if number is not None
    }
    keys = _mlflow_keys(list(values)) if style == "mlflow" else map("/".join, values)
    return dict(zip(keys, values.values(), strict=True))


def flat_json(values: dict[str, float]) -> str:
    """What could steer a terminal or reorder a line is written as JSON's escape, so the keys read back the same."""
    text = json.dumps(values, ensure_ascii=False, indent=1)
    return re.sub(r"[^\n -~]", lambda found: _escaped(found[0]), text) + "\n"


def _escaped(letter: str) -> str:
    return letter if printable(letter) == letter else f"\\u{ord(letter):04x}"
