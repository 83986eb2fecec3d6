"""Several numbers for each row, and the losses that are given on request."""

import numpy as np
import pandas as pd
import pytest
from helpers import comparison, estimate, evaluate, refusal, value
from problems import problem, run
from scipy import stats
from sklearn import metrics


def test_each_score_has_its_mean_percentile_test_slices_and_gate():
    frame, config = problem("scores", n=200)
    config["models"].pop("c")
    gates = [{"model": "a", "metric": "latency@p95", "at_most": 1, "judge": "value"}]
    results = run(frame, config, metrics=["right", "latency", "latency@p95"], slices=["kind"], gates=gates)
    old = frame[frame.kind == "old"]
    assert results.verdict.metric == "right"
    assert [value(results, key) for key in ("right", "latency")] == pytest.approx([frame.a.mean(), frame.a_s.mean()])
    assert value(results, "latency", slice={"kind": "old"}) == pytest.approx(old.a_s.mean())
    tail = estimate(results, "latency@p95")
    assert tail.value == pytest.approx(np.percentile(frame.a_s, 95))
    assert np.percentile(frame.a_s, 88) < tail.low < tail.value < tail.high <= frame.a_s.max()
    paired = stats.ttest_rel(frame.a_s, frame.b_s).confidence_interval()
    found = comparison(results, "latency")
    assert sorted(map(abs, (found.low, found.high))) == pytest.approx(sorted(map(abs, paired)), abs=0.05)
    assert next(item.best for item in results.standings if item.metric == "latency") == "a"
    assert not results.gates[0].passed


def test_scores_stand_beside_another_task():
    frame, config = problem("binary")
    models = {name: {"probability": name, "scores": {"seconds": "w"}} for name in "ab"}
    results = run(frame, config, models=models, scores={"seconds": {"best": "lower"}})
    assert results.verdict.metric == "roc_auc"
    assert value(results, "seconds") == pytest.approx(frame.w.mean())


def test_balanced_weights_give_the_mean_of_the_subjects_means():
    frame, config = problem("scores", n=150)
    results = run(frame, config, {"weight": {"balance": "site"}})
    assert value(results, "right") == pytest.approx(frame.groupby("site").a.mean().mean())


def test_a_direction_that_is_not_known_is_asked_for():
    def refused(**keys):
        config = {"task": "scores", "models": {"m": {"score": "x"}}, "data": {}}
        return refusal(run, pd.DataFrame({"x": [0.2, 0.4]}), config, **keys)

    assert "best" in refused(score={"name": "zorbiness"})
    assert "best" in refused(scores={"x": {}})


def test_a_loss_is_better_when_lower():
    config = {
        "task": "scores",
        "score": {"name": "loss"},
        "models": {name: {"score": name} for name in "ab"},
        "data": {},
    }
    assert run(pd.DataFrame({"a": [0.9, 0.8, 0.7], "b": [0.2, 0.4, 0.1]}), config).verdict.best == "b"


def test_deviances_are_scikit_learns():
    random = np.random.default_rng(0)
    columns = {"y": random.gamma(2, 2, 50), "p": random.gamma(2, 2, 50), "w": random.random(50)}
    powers = {"poisson_deviance": 1, "gamma_deviance": 2, "tweedie_deviance@1.5": 1.5}
    results = evaluate("regression", columns, {"m": {"prediction": "p"}}, {"weight": "w"}, metrics=list(powers))
    for key, power in powers.items():
        expected = metrics.mean_tweedie_deviance(columns["y"], columns["p"], sample_weight=columns["w"], power=power)
        assert value(results, key) == pytest.approx(expected)
    columns["p"][3] = 0
    results = evaluate("regression", columns, {"m": {"prediction": "p"}}, metrics=list(powers))
    assert [value(results, key) for key in powers] == [None] * 3


def test_a_few_timeouts_do_not_hide_a_slower_tail():
    random = np.random.default_rng(0)
    slow = np.where(np.arange(300) < 11, 60, random.lognormal(1.2, 0.3, 300))
    frame = pd.DataFrame({"a": slow, "b": random.lognormal(-0.5, 0.3, 300)})
    config = {"task": "scores", "data": {}, "scores": {"s": {"best": "lower"}}, "primary": "s@p95"}
    results = run(frame, config, models={name: {"scores": {"s": name}} for name in "ab"})
    assert (results.verdict.best, results.verdict.tied_with) == ("b", [])
