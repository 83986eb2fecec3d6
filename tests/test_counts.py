"""A row with a count is worth that many rows."""

import numpy as np
import pytest
from helpers import estimate, evaluate, refusal
from problems import TASKS, by_subject, problem, run
from statsmodels.stats.proportion import proportion_confint

TABLE = {"y": [1, 1, 0, 0], "p": [1, 0, 1, 0], "n": [190, 10, 40, 760]}


@pytest.mark.parametrize("design", [{}, {"group": "site", "weight": "w"}], ids=["rows", "groups and weights"])
@pytest.mark.parametrize("task", TASKS)
def test_counted_rows_are_worth_the_rows_written_out(task, design):
    frame, config = problem(task, n=60)
    frame["n"] = np.random.default_rng(1).integers(0, 7, 60)
    written = frame.loc[frame.index.repeat(frame.n)].sample(frac=1, random_state=0)
    rest = {
        "intervals": {"resamples": 1500},
        "slices": ["kind"],
        "models": {name: config["models"][name] for name in "ab"},
    }
    counted = run(frame, config, design | {"count": "n"}, **rest)
    plain = run(written.assign(id=range(len(written))), config, design | {"id": "id"}, **rest)
    assert counted.data.n == plain.data.n == frame.n.sum()
    found, widths = by_subject(counted), []
    for key, item in by_subject(plain).items():
        assert (found[key].value, found[key].n) == (pytest.approx(item.value, 1e-9), item.n), key
        assert (found[key].low is None) == (item.low is None), key
        if item.low is not None and item.high > item.low:
            widths.append((found[key].high - found[key].low) / (item.high - item.low))
    assert np.median(widths) == pytest.approx(1, abs=0.05)
    assert np.quantile(widths, [0.05, 0.95]) == pytest.approx(1, abs=0.25)
    for own, other in zip(counted.comparisons, plain.comparisons, strict=True):
        assert own.difference == pytest.approx(other.difference * (1 if own.model == other.model else -1), abs=1e-9)
        assert own.p_value == pytest.approx(other.p_value, abs=0.12), own


def test_a_two_by_two_table_has_the_interval_of_its_cases():
    found = estimate(evaluate("binary", TABLE, {"m": {"prediction": "p"}}, {"count": "n"}), "accuracy")
    assert (found.value, found.n) == (0.95, 1000)
    assert (found.low, found.high) == pytest.approx(proportion_confint(950, 1000, method="wilson"))


def test_billions_of_cases_are_never_written_out():
    table = TABLE | {"n": [count * 10**7 for count in TABLE["n"]]}
    results = evaluate("binary", table, {"m": {"prediction": "p"}}, {"count": "n"})
    f1 = estimate(results, "f1")
    assert results.data.n == 10**10
    assert f1.low < 380 / 430 < f1.high < f1.low + 1e-4


@pytest.mark.parametrize("count", [-1, 2.5])
def test_a_count_is_a_whole_number_from_zero(count):
    table = TABLE | {"n": [3, count, 4, 5]}
    assert "whole number" in refusal(evaluate, "binary", table, {"m": {"prediction": "p"}}, {"count": "n"})


def test_bins_of_equal_count_count_the_cases():
    frame, config = problem("binary", n=40)
    frame["n"] = np.where(frame.w > 0.8, 9, 1)
    written = frame.loc[frame.index.repeat(frame.n)]
    rest = {"slices": [{"column": "w", "bins": 3}], "intervals": {"resamples": 0}}
    plain = run(written.assign(id=range(len(written))), config, {"id": "id"}, **rest)
    assert run(frame, config, {"count": "n"}, **rest).slices == plain.slices


def test_counts_that_are_all_zero():
    columns = {"y": [0, 1, 0, 1], "p": [0, 0, 1, 1], "n": [0] * 4}
    assert "a count of 0" in refusal(evaluate, "binary", columns, {"m": {"prediction": "p"}}, {"count": "n"})
