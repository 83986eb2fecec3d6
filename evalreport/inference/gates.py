"""Judges a gate."""

import math
from dataclasses import dataclass

from evalreport.config.schema import GateConfig
from evalreport.inference.measurements import Measurements
from evalreport.inference.paired import compare
from evalreport.inference.subset import Subset
from evalreport.results import GateOutcome, Measure, Slice


@dataclass(frozen=True)
class GatePlan:
    """A gate with its metric, class and slices found in the data."""

    config: GateConfig
    metric: str
    class_index: int | None
    class_name: str | None
    slices: list[Slice]  # none for all rows; several for `each` and `across`


def measure_for(plan: GatePlan, measurements: dict[str, Measurements], subset: Subset) -> Measure:
    gate, key = plan.config, (plan.metric, plan.class_index)
    if gate.against is None:
        return measurements[gate.model][key].measure
    return compare(measurements[gate.model][key], measurements[gate.against][key], subset).measure


def judge(plan: GatePlan, measure: Measure, slice_: Slice | None = None) -> GateOutcome:
    gate = plan.config
    worst_low, worst_high = (measure.low, measure.high) if gate.judge == "interval" else (measure.value, measure.value)
    bars = [(worst_low, gate.at_least, 1), (worst_high, gate.at_most, -1)]
    outcomes = [(clears(number, bar, side), number) for number, bar, side in bars if bar is not None]
    passed, judged = min(outcomes, key=lambda outcome: outcome[0])
    return GateOutcome(
        model=gate.model,
        metric=plan.metric,
        class_=plan.class_name,
        slice=slice_,
        against=gate.against,
        at_least=gate.at_least,
        at_most=gate.at_most,
        judge=gate.judge,
        value=measure.value,
        low=measure.low,
        high=measure.high,
        judged=judged,
        passed=passed,
        each=gate.each,
        across=gate.across,
    )


def worst_of(outcomes: list[GateOutcome]) -> GateOutcome:
    """One outcome for a gate on each slice: that of the slice with the least to spare, and all that failed."""

    def margin(outcome: GateOutcome) -> tuple[bool, float]:
        if outcome.judged is None:  # a slice that is seen to fail says more than one with no value
            return False, math.inf
        bars = ((outcome.at_least, 1), (outcome.at_most, -1))
        return outcome.passed, min(side * (outcome.judged - bar) for bar, side in bars if bar is not None)

    ranked = sorted(outcomes, key=margin)
    return ranked[0].model_copy(update={"failed_slices": [item.slice for item in ranked if not item.passed]})


def clears(number: float | None, bar: float, side: int) -> bool:
    # 0.7 − 0.8 must clear a bar of −0.1, though it rounds to just below.
    return number is not None and (side * (number - bar) >= 0 or math.isclose(number, bar, rel_tol=1e-12))
