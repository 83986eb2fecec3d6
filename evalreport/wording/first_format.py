"""What folders of the first release leave out. It is the only place that reads a key's parts."""

from evalreport.results import Findings, MetricInfo, Topic

_AVERAGES = ("macro", "weighted", "micro")
_LINEARISED = ("roc_auc", "average_precision", "calibration_slope", "calibration_intercept")


def completed(info: MetricInfo) -> MetricInfo:
    if info.name is not None:
        return info
    base, _, average = info.key.rpartition("_")
    family = base if average in _AVERAGES else info.key
    return info.model_copy(
        update={
            "family": family,
            "average": average if family != info.key else None,
            "linearised": family in _LINEARISED,
        }
    )


def topics(findings: Findings) -> list[str]:
    """Those that have nothing to show fall away by themselves."""
    if findings.sections is not None:
        return findings.sections
    return [topic for topic in Topic if topic != (Topic.CLASSES if findings.task == "multilabel" else Topic.LABELS)]
