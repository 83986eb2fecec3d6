"""The sections that a task asks for by topic."""

from collections.abc import Callable

from evalreport.report import classification, forecasts, mistakes, probabilities, ranking, survival
from evalreport.report.page import Section
from evalreport.results import Topic
from evalreport.wording.view import View

Build = Callable[[View], Section | None]
OF_THE_MODELS: dict[str, Build] = {
    Topic.CONFUSION: classification.confusion,
    Topic.CLASSES: classification.by_class,
    Topic.LABELS: classification.by_class,
    Topic.SPANS: mistakes.span_errors,
    Topic.DEPTH: ranking.depth,
    Topic.CURVES: classification.curves,
    Topic.RESIDUALS: mistakes.residuals,
    Topic.COVERAGE: forecasts.coverage,
    Topic.CALIBRATION: probabilities.calibration,
    Topic.THRESHOLDS: probabilities.thresholds,
    Topic.SURVIVAL: survival.survival,
}
OF_ROWS: dict[str, Build] = dict.fromkeys((Topic.MISTAKES, Topic.DISAGREEMENTS), mistakes.mistakes)
