"""A model's own values and intervals do not depend on which other models are in the run."""

import numpy as np
import pytest
from problems import TASKS, by_subject, problem, run

DESIGNS = {"rows": {}, "groups and weights": {"group": "site", "weight": "w"}}


def assert_same_alone(frame, config, data=None, **rest):
    alone = by_subject(run(frame, config, data, **rest, models={"b": config["models"]["b"]}))
    among = by_subject(run(frame, config, data, **rest), "b")
    assert any(item.low is not None for item in alone.values())
    for key, item in alone.items():
        found = among[key]
        ends = [np.array([own.value, own.low, own.high], float) for own in (found, item)]
        assert ends[0] == pytest.approx(ends[1], 1e-9, nan_ok=True), key
        assert (found.n, found.method, found.undefined) == (item.n, item.method, item.undefined), key


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", TASKS)
def test_other_models_change_nothing(task, design):
    assert_same_alone(*problem(task, len(task)), DESIGNS[design], slices=["kind"])


@pytest.mark.parametrize("design", DESIGNS)
def test_nor_does_their_junk_label(design):
    frame, config = problem("multiclass")
    frame.loc[3, "a"], frame.loc[9, "c"] = "I cannot tell", "aardvark"
    assert_same_alone(frame, config, DESIGNS[design], slices=["kind"])


def test_nor_their_missing_answer():
    frame, config = problem("multiclass")
    frame.loc[3:9, "a"] = None
    config["models"]["a"]["missing"] = "wrong"
    assert_same_alone(frame, config)


def test_nor_a_type_of_span_that_only_they_know():
    frame, config = problem("spans")
    frame.at[3, "a"] = ["B-ANIMAL", *frame.at[3, "a"][1:]]
    assert_same_alone(frame, config)


def test_nor_how_their_errors_run_in_time():
    frame, config = problem("regression", n=400)
    frame["a"] = frame.y + np.random.default_rng(0).normal(size=400).cumsum()
    assert_same_alone(frame.assign(day=range(400)), config, {"time": "day"})
