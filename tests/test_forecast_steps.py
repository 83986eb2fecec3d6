"""The step of each forecast, from its origin."""

import pandas as pd
import pytest
from helpers import NO_INTERVALS, evaluate

DAYS, MONTHS, WORKDAYS = (pd.date_range("2024-01-01", periods=60, freq=unit) for unit in ("D", "MS", "B"))


@pytest.mark.parametrize(
    ("grid", "steps", "every", "late"),
    [
        (DAYS, (1, 2, 3), 1, 0),
        (DAYS, (2, 3), 1, 0),
        (DAYS, (1, 7, 28), 1, 0),
        (DAYS, (1, 2, 3), 1, 9),
        (MONTHS, (1, 2, 3), 1, 0),
        (WORKDAYS, (1, 2, 3), 1, 0),
        (WORKDAYS[4:], (1, 2, 3, 4, 5), 5, 0),
    ],
    ids=["days", "no first step", "gaps", "made at nine", "months", "workdays", "on Fridays"],
)
def test_each_step_holds_one_horizon(grid, steps, every, late):
    rows = [
        {"made": grid[at] + pd.Timedelta(hours=late), "day": grid[at + step], "y": at + step, "p": at + 2 * step}
        for at in range(0, 8 * every, every)
        for step in steps
    ]
    results = evaluate(
        "regression", rows, {"m": {"prediction": "p"}}, {"time": "day", "origin": "made"}, **NO_INTERVALS
    )
    found = {
        item.slice["step"]: (item.n, item.value) for item in results.estimates if item.slice and item.metric == "mae"
    }
    assert found == {str(step): (8, step) for step in steps}


def test_a_trend_is_the_mean_over_the_runs():
    rows = {"day": DAYS, "y": 0.0, "a": 1.0, "b": 3.0}
    results = evaluate("regression", rows, {"m": {"runs": [{"prediction": run} for run in "ab"]}}, {"time": "day"})
    assert set(results.trends[0].values) == {2}
