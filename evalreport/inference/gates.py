"""Judges a gate on one subset's readings."""

import math
from dataclasses import dataclass

from evalreport.config.schema import GateConfig
from evalreport.inference.measuring import Readings
from evalreport.inference.paired import compare
from evalreport.inference.resampling import Subset
from evalreport.results import Gate, Slice


@dataclass(frozen=True)
class GatePlan:
    """A gate with its class and slice found in the data."""

    config: GateConfig
    class_index: int | None
    slice: Slice | None


def judge(plan: GatePlan, readings: dict[str, Readings], subset: Subset) -> Gate:
    gate, key = plan.config, (plan.config.metric, plan.class_index)
    reading = readings[gate.model][key]
    value, low, high = reading.measure.value, reading.measure.low, reading.measure.high
    if gate.against is not None:
        difference = compare(reading, readings[gate.against][key], subset)
        value, low, high = difference.difference, difference.low, difference.high
    worst_low, worst_high = (low, high) if gate.judge == "interval" else (value, value)
    bars = [(worst_low, gate.at_least, 1), (worst_high, gate.at_most, -1)]
    outcomes = [(_clears(number, bar, side), number) for number, bar, side in bars if bar is not None]
    passed, judged = min(outcomes, key=lambda outcome: outcome[0])
    return Gate.model_validate(
        gate.model_dump()
        | {"class": None if plan.class_index is None else subset.sample.classes[plan.class_index], "slice": plan.slice}
        | {"value": value, "low": low, "high": high, "judged": judged, "passed": passed}
    )


def _clears(number: float | None, bar: float, side: int) -> bool:
    # 0.7 − 0.8 must clear a bar of −0.1, though it rounds to just below.
    return number is not None and (side * (number - bar) >= 0 or math.isclose(number, bar, rel_tol=1e-12))
