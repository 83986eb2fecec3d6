"""Invariants that hold for every declared metric."""

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, codes, evaluate, random_problem, values

from evalreport.tasks import TASKS as ALL_TASKS

TASKS = {name: task for name, task in ALL_TASKS.items() if task.estimator_kind}  # test_every_task.py has the rest
NEEDS_MORE = {"mase", "rmsse", "wql"}  # a history or quantiles; test_forecasts.py has those
pytestmark = pytest.mark.parametrize(("task", "seed"), [(task, seed) for task in TASKS for seed in range(3)])


def run(task, columns, model, rest, data=None, **more):
    rest = rest | {"data": rest.get("data", {}) | (data or {})}
    return evaluate(task, columns, {"m": model}, **rest, **more)


def with_weights(task, seed):
    columns, model, rest = random_problem(task, seed)
    return columns | {"w": np.random.default_rng(seed).integers(0, 4, 60)}, model, rest


@pytest.mark.parametrize("data", [{}, {"weight": "w"}])
def test_agrees_with_scikit_learn(task, seed, data):
    results = run(task, *with_weights(task, seed), data, **NO_INTERVALS)
    overall = {key for _, key, label in values(results) if label is None}
    assert {estimate.metric for estimate in results.estimates} == {
        metric.key for metric in TASKS[task].metrics
    } - NEEDS_MORE
    with_reference = [metric for metric in TASKS[task].metrics if metric.reference and metric.key in overall]
    assert results.cross_check.agreed == results.cross_check.checked == len(with_reference)
    assert "cross_check_failed" not in codes(results)


@pytest.mark.parametrize("data", [{}, {"weight": "w"}, {"group": "w"}])
def test_values_lie_in_their_intervals_and_bounds(task, seed, data):
    bounds = {metric.key: metric.bounds for metric in TASKS[task].metrics}
    for found in run(task, *with_weights(task, seed), data, intervals={"resamples": 200}).estimates:
        assert (found.value is None) == bool(found.undefined)
        assert (found.low is None) == bool(found.no_interval) == (not found.method)
        ends = [found.value] if found.low is None else [found.low, found.value, found.high]
        ordered = [bounds[found.metric][0], *(end for end in ends if end is not None), bounds[found.metric][1]]
        assert ordered == sorted(ordered), found
        assert found.low is None or found.low < found.high


def test_row_order_does_not_matter(task, seed):
    columns, model, rest = random_problem(task, seed)
    shuffled = pd.DataFrame(columns).sample(frac=1, random_state=seed)
    expected = values(run(task, columns, model, rest, **NO_INTERVALS))
    assert values(run(task, shuffled, model, rest, **NO_INTERVALS)) == pytest.approx(expected)


def test_names_do_not_matter(task, seed):
    columns, model, rest = random_problem(task, seed)
    expected = values(run(task, columns, model, rest, **NO_INTERVALS))
    names = {"0": "zero", "1": "one"} | {label: f"{9 - at}番" for at, label in enumerate("abcdefg")}
    frame = pd.DataFrame(columns).rename(columns=names | {f"p_{old}": f"p_{new}" for old, new in names.items()})
    if task == "multilabel":
        rest = {"data": {"truth": [names[label] for label in "abc"]}}
    elif task != "regression":
        frame["y"] = frame["y"].astype(str).map(names)
        rest = {"positive": "one"} if task == "binary" else rest | {"classes": [names[c] for c in rest["classes"]]}
    renamed = {(model, key, names.get(label)): found for (model, key, label), found in expected.items()}
    assert values(run(task, frame, model, rest, **NO_INTERVALS)) == pytest.approx(renamed)


def test_integer_weights_equal_repeated_rows(task, seed):
    columns, model, rest = with_weights(task, seed)
    model.pop("n_features", None)  # adjusted R² counts rows
    repeated = {name: np.repeat(column, columns["w"]) for name, column in columns.items()}
    weighted = run(task, columns, model, rest, {"weight": "w"}, **NO_INTERVALS)
    assert values(weighted) == pytest.approx(values(run(task, repeated, model, rest, **NO_INTERVALS)))
    assert {estimate.n for estimate in weighted.estimates} == {60}


def test_scaling_the_weights_changes_nothing(task, seed):
    columns, model, rest = with_weights(task, seed)
    first, second = (
        run(task, columns | {"w": columns["w"] * scale}, model, rest, {"weight": "w"}, intervals={"resamples": 100})
        for scale in (1, 0.0037)
    )
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), rtol=1e-5)


def test_a_slice_equals_a_run_on_its_rows(task, seed):
    columns, model, rest = with_weights(task, seed)
    frame = pd.DataFrame(columns).assign(site=np.random.default_rng(seed).choice(["N", "S", "W"], 60))
    sliced = run(task, frame, model, rest, {"weight": "w"}, slices=["site"], **NO_INTERVALS)
    for site, rows in frame.groupby("site"):
        alone = run(task, rows, model, rest, {"weight": "w"}, **NO_INTERVALS)
        assert values(sliced, {"site": site}) == pytest.approx(values(alone))
