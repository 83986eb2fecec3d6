"""Findings with test sets: a `View` of each, and what holds between them."""

from typing import TypeVar

from evalreport.errors import EvalReportError, quoted, suggestion
from evalreport.results import Findings, Measure, Pooled, Shift, Standing
from evalreport.wording.catalogue import Wording, overlays_of
from evalreport.wording.notation import Notation
from evalreport.wording.view import View

F = TypeVar("F", bound=Findings)


class SetsView:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.sets = {name: View(own) for name, own in findings.by_set().items()}
        self.views = list(self.sets.values())
        self.first_name, self.first = next(iter(self.sets.items()))
        self.metrics = {metric.key: metric for metric in findings.metrics}
        self.say = Wording(findings.language, self.first.short_names, findings.metrics, overlays_of(findings))
        self.primary, self.level = findings.verdict.metric, self.first.level
        self.is_pooled = findings.verdict.test_set is None
        self._pooled = {(item.metric, item.model, item.against): item for item in findings.pooled}
        self._shifts = {(item.test_set, item.model, item.metric): item for item in findings.shifts}
        self.of_other_truth = [info.name for info in findings.test_sets if info.has_other_truth]
        models = list(dict.fromkeys(model for view in self.views for model in view.ranked))
        pooled = {model: item.value for model in models if (item := self.pooled(self.primary, model))}
        by_pooled = sorted(pooled, key=lambda model: -self.sign * pooled[model])
        self.ranked = list(dict.fromkeys([*by_pooled, *models]))
        self.featured = [model for model in self.ranked if model in self.first.style]

    @property
    def sign(self) -> int:
        """Of a gain in the primary metric."""
        return -1 if self.metrics[self.primary].direction == "lower" else 1

    def standings(self) -> dict[str, Standing]:
        """On the primary metric, for the sets where it has a value."""
        return {
            name: standing
            for name, view in self.sets.items()
            for standing in view.findings.standings
            if standing.metric == self.primary and standing.best is not None
        }

    def shift(self, test_set: str, model: str, metric: str) -> Shift | None:
        return self._shifts.get((test_set, model, metric))

    def pooled(self, metric: str, model: str, against: str | None = None) -> Pooled | None:
        """A difference is turned round if it is stored the other way."""
        if against is None or not (item := self._pooled.get((metric, against, model))):
            return self._pooled.get((metric, model, against))
        turned = {"model": model, "against": against, "value": -item.value, "low": -item.high, "high": -item.low}
        ends = {"prediction_low": -item.prediction_high, "prediction_high": -item.prediction_low}
        return item.model_copy(update=turned | ends)

    def by_set(self, model: str, against: str | None = None, metric: str | None = None) -> dict[str, Measure | None]:
        """A metric in each set, by default the primary, or its paired difference."""
        metric = metric or self.primary
        if against is None:
            return {name: view.estimate(model, metric) for name, view in self.sets.items()}
        found = {name: view.comparison(model, against, metric) for name, view in self.sets.items()}
        return {name: item.measure if item else None for name, item in found.items()}

    def shares_scale(self, metric: str) -> bool:
        return not (self.of_other_truth and self.metrics[metric].in_target_units)

    def notation(self, metric: str) -> Notation:
        measures = (view.estimate(model, metric) for view in self.views for model in view.ranked)
        return self.first.notation(metric, measures)


AnyView = View | SetsView


def one_set(findings: F, name: str | None) -> F:
    """The set that a user asked for, or all of the findings for None."""
    names = [info.name for info in findings.test_sets]
    if name is None:
        return findings
    if name not in names:
        hint = suggestion(name, names) if names else "This report is of one set alone."
        raise EvalReportError(f"there is no test set {quoted(name)}. {hint}")
    return findings.model_copy(update=dict(findings.by_set()[name]) | {"shifts": []})


def view_of(findings: Findings) -> AnyView:
    return SetsView(findings) if findings.test_sets else View(findings)
