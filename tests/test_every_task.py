"""Invariants of the tasks that scikit-learn does not have."""

import pytest
from helpers import NO_INTERVALS, values
from problems import problem, run

pytestmark = pytest.mark.parametrize("task", ["scores", "ranking", "spans", "survival"])


@pytest.mark.parametrize("data", [{}, {"weight": "w"}, {"group": "site"}])
def test_values_lie_in_their_intervals_and_bounds(task, data):
    results = run(*problem(task), data)
    bounds = {info.key: info.bounds for info in results.metrics}
    for found in results.estimates:
        assert (found.low is None) == bool(found.no_interval)
        least, most = bounds[found.metric]
        ends = [end for end in (least, found.low, found.value, found.high, most) if end is not None]
        assert ends == sorted(ends), found


def test_neither_the_order_of_cases_nor_the_scale_of_weights_matters(task):
    frame, config = problem(task)
    other = frame.sample(frac=1, random_state=0).assign(w=lambda own: own.w * 0.0037)
    first, second = (values(run(own, config, {"weight": "w"}, **NO_INTERVALS)) for own in (frame, other))
    assert first == pytest.approx(second)


def test_a_slice_equals_a_run_on_its_cases(task):
    frame, config = problem(task)
    sliced = run(frame, config, {"weight": "w"}, slices=["kind"], **NO_INTERVALS)
    for kind, rows in frame.groupby("kind"):
        assert values(sliced, {"kind": kind}) == pytest.approx(
            values(run(rows, config, {"weight": "w"}, **NO_INTERVALS))
        )
