"""One model on all evaluated rows: its metrics, and the diagnostics that share their sort and tallies."""

from dataclasses import dataclass, field

import numpy as np

from evalreport.diagnostics import confusion
from evalreport.diagnostics.calibration import calibration
from evalreport.diagnostics.curves import curves
from evalreport.diagnostics.mistakes import mistakes
from evalreport.diagnostics.notes import ModelNotes
from evalreport.diagnostics.thresholds import thresholds
from evalreport.inference.measuring import Readings, measure, value_of
from evalreport.inference.plan import Plan
from evalreport.inference.resampling import Subset
from evalreport.metrics import ranking
from evalreport.metrics.tally import Tally
from evalreport.pipeline.subsets import paired_classes
from evalreport.predictions import Predictions
from evalreport.results import Note, Record

MOST_CURVE_CLASSES = 12


@dataclass
class ModelFindings:
    readings: Readings
    notes: list[Note] = field(default_factory=list)
    records: dict[str, list[Record]] = field(default_factory=dict)  # by their field in `Findings`

    def add(self, name: str, *records: Record | None) -> None:
        self.records.setdefault(name, []).extend(filter(None, records))


@dataclass
class Overall:
    predictions: Predictions
    subset: Subset
    plan: Plan
    trivial: dict[str, float | None]
    row_ids: bool

    def __post_init__(self) -> None:
        self._sorted: dict[str, Tally] = {}
        self._curve_classes = self._classes_to_draw()

    def _classes_to_draw(self) -> list[int] | None:
        """None if binary. Of many classes, those that the first model with scores ranks worst."""
        sample = self.subset.sample
        scored = [model for model, output in sample.outputs.items() if output.score is not None]
        if sample.task == "binary" or not scored:
            return None
        if len(sample.classes) <= MOST_CURVE_CLASSES:
            return list(range(len(sample.classes)))
        tally = self._sorted[scored[0]] = Tally(self.subset.rows(sample.outputs[scored[0]]))
        return sorted(np.argsort(value_of(ranking.ROC_AUC, tally)[0], kind="stable")[:MOST_CURVE_CLASSES].tolist())

    def assess(self, model: str) -> ModelFindings:
        subset, sample, given = self.subset, self.subset.sample, self.predictions.test
        output = sample.outputs[model]
        tally = self._sorted.pop(model, None) or Tally(subset.rows(output))
        found = ModelFindings(measure(subset, tally, self.plan.by_model[model], paired_classes(self.plan)))
        reliability = calibration(model, tally, subset) if ("ece", None) in found.readings else None
        found.add("calibration", reliability)
        found.notes += ModelNotes(model, sample, tally, found.readings, self.trivial, reliability)
        found.add("mistakes", *mistakes(model, given, self.predictions.row_name if self.row_ids else None))
        if output.score is not None:
            found.add("curves", *curves(model, tally, subset, self._curve_classes))
            found.add(
                "thresholds", thresholds(model, tally, subset, found.readings) if output.score.ndim == 1 else None
            )
        if sample.classes and (prediction := given.outputs[model].prediction) is not None:
            found.add("confusions", *confusion.confusions(model, given, prediction, self.predictions.display_order))
            if sample.task == "multiclass":
                found.add("confused_pairs", *confusion.confused_pairs(model, given, prediction))
        return found
