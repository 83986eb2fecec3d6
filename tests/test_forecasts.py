"""Time, scaled errors, quantiles and intervals."""

import numpy as np
import pandas as pd
import pytest
from helpers import codes, comparison, estimate, evaluate, evaluate_files, refusal, value
from pytest import approx
from scipy import signal
from sklearn import metrics

NUMBER = {"a": {"prediction": "a"}}
CONFIG = """task: regression
data: {path: p.csv, truth: y, time: day, series: shop, history: h.csv, season: 2}
models: {a: {prediction: a}}
"""


def sales(history=20, test=30):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=history + test)
    frame = pd.concat(
        pd.DataFrame({"shop": shop, "day": days, "y": random.normal(50, scale, len(days))})
        for shop, scale in (("x", 1), ("y", 10), ("flat", 0))
    )
    frame["a"] = 50 + random.normal(size=len(frame))
    return frame[frame.day < days[history]], frame[frame.day >= days[history]]


def test_mase_and_rmsse_scale_each_series_by_its_own_history(tmp_path, run_cli):
    history, test = sales()
    files = {"h.csv": history.sample(frac=1, random_state=0).to_csv(), "p.csv": test.to_csv(date_format="%Y/%m/%d")}
    results = evaluate_files(tmp_path, CONFIG, files)
    naive = [history[history.shop == shop].y.diff(2).dropna() for shop in "xy"]
    errors = [test[test.shop == shop].eval("a - y") for shop in "xy"]
    pairs = list(zip(errors, naive, strict=True))
    assert value(results, "mase") == approx(np.mean([e.abs().mean() / n.abs().mean() for e, n in pairs]))
    assert value(results, "rmsse") == approx(np.mean([np.sqrt((e**2).mean() / (n**2).mean()) for e, n in pairs]))
    assert {"flat_history", "short_series"} <= codes(results)
    results.write(tmp_path / "out", with_inputs=True)
    assert run_cli("verify", "out", "--recompute")[0] == 0
    assert run_cli("run", "config.yaml", "--stream", "--out", "streamed")[0] == 0


def test_history_that_overlaps_the_test_period_is_refused(tmp_path):
    history, test = sales()
    files = {"h.csv": pd.concat([history, test[:1]]).to_csv(), "p.csv": test.to_csv()}
    assert "h.csv" in refusal(evaluate_files, tmp_path, CONFIG, files)


def test_a_day_that_could_be_a_month_is_asked_about():
    columns = {"y": [1, 2, 3], "a": [2, 2, 2], "t": ["01/02/2024", "02/02/2024", "03/02/2024"]}
    assert "month" in refusal(evaluate, "regression", columns, NUMBER, {"time": "t"})


def test_errors_that_last_widen_intervals_whatever_the_order_of_rows():
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(3, 3000)))
    frame = pd.DataFrame({"y": noise[0], "a": noise[0] + noise[1], "b": noise[0] + noise[2], "t": range(3000)})
    models = {name: {"prediction": name} for name in "ab"}
    plain, timed, shuffled = (
        comparison(evaluate("regression", rows, models, data), "rmse")
        for rows, data in ((frame, {}), (frame, {"time": "t"}), (frame.sample(frac=1, random_state=0), {"time": "t"}))
    )
    assert 2 < (timed.high - timed.low) / (plain.high - plain.low) < 5  # √((1 + 0.81) / (1 − 0.81)) is 3.1
    assert (shuffled.low, shuffled.high) == approx((timed.low, timed.high))


@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_and_their_central_interval(weighted):
    random = np.random.default_rng(0)
    y, mid = random.normal(10, 2, 300).round(), random.normal(10, 0.3, 300).round()
    w = random.integers(1, 4, 300) if weighted else np.ones(300)
    given = {0.1: mid - 1, 0.5: mid, 0.9: mid + 1}
    columns = {"y": y, "w": w} | {f"q{level}": values for level, values in given.items()}
    results = evaluate("regression", columns, {"a": {"quantiles": {q: f"q{q}" for q in given}}}, {"weight": "w"})
    losses = [metrics.mean_pinball_loss(y, values, alpha=level, sample_weight=w) for level, values in given.items()]
    outside = np.maximum(abs(y - mid) - 1, 0)
    answers = {
        "mae": np.average(abs(y - mid), weights=w),
        "pinball@0.9": losses[2],
        "wql": 2 * np.mean(losses) / np.average(abs(y), weights=w),
        "coverage@0.8": np.average(outside == 0, weights=w),
        "width@0.8": 2,
        "winkler@0.8": np.average(2 + 10 * outside, weights=w),
    }
    assert {key: value(results, key) for key in answers} == approx(answers)
    assert estimate(results, "coverage@0.8").high < 0.8
    assert codes(results) & {"coverage_off", "crossing_quantiles"} == {"coverage_off"}


def test_crossing_quantiles_get_a_note():
    columns = {"y": [1, 2, 3], "low": [0, 3, 2], "a": [1, 2, 4]}
    assert "crossing_quantiles" in codes(evaluate("regression", columns, {"a": {"quantiles": {0.1: "low", 0.5: "a"}}}))


@pytest.mark.parametrize(("step", "season", "back"), [("D", 7, "7D"), ("B", 5, "7D"), ("MS", 12, None)])
def test_a_season_is_a_length_of_time_where_the_history_has_gaps(step, season, back, tmp_path):
    random, days = np.random.default_rng(0), pd.date_range("2015-01-01", periods=120, freq=step)
    frame = pd.DataFrame({"shop": "x", "day": days, "y": 10.0 * (np.arange(120) % season) + random.normal(size=120)})
    history, test = frame[:100].drop([17, 40, 41, 77]), frame[100:].assign(a=lambda rows: rows.y + 2)
    files = {"h.csv": history.to_csv(), "p.csv": test.to_csv()}
    results = evaluate_files(tmp_path, CONFIG.replace("season: 2", f"season: {season}"), files)
    past = history.set_index("day").y
    naive = past - past.shift(freq=back or pd.DateOffset(years=1))
    assert value(results, "mase") == approx(2 / naive.abs().mean())
    assert "uneven_history" in codes(results)


def test_quantiles_that_wql_leaves_out_are_named():
    columns = {"y": [1.0, 2, 3, 4], "low": [0.0, 1, 2, 3], "mid": [1.0, 3, 3, 5]}
    models = {"a": {"quantiles": {0.1: "low", 0.5: "mid"}}, "b": {"quantiles": {0.5: "mid"}}}
    results = evaluate("regression", columns, models)
    assert value(results, "wql", "a") == value(results, "wql", "b") == approx(0.2)
    assert [note.model for note in results.notes if note.code == "unshared_quantiles"] == ["a"]


@pytest.mark.parametrize("data", [{}, {"series": "shop"}])
def test_slices_are_tested_on_the_fewest_batches_of_time(data):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"t": np.repeat(range(28), 20), "shop": np.tile(range(20), 28), "y": 0.0})
    frame = frame.assign(big=frame.shop < 10, a=random.normal(size=560) * np.where(frame.shop < 10, 10, 1))
    results = evaluate("regression", frame, NUMBER, {"time": "t", **data}, slices=["big"])
    assert ("short_series" in codes(results)) == (not data)  # twenty series are units too
    assert [gap.p_value < 0.01 for gap in results.slice_gaps if gap.metric == "mae"] == [True, True]


def test_a_good_forecast_of_a_short_trend_is_not_called_trivial():
    random = np.random.default_rng(0)
    y = np.cumsum(random.normal(size=60))
    columns = {"y": y, "t": range(60), "a": y + random.normal(0, y.std() / 4, 60), "b": random.permutation(y)}
    results = evaluate("regression", columns, {name: {"prediction": name} for name in "ab"}, {"time": "t"})
    assert metrics.r2_score(y, columns["a"]) > 0.9
    assert [note.model for note in results.notes if note.code == "no_better_than_trivial"] == ["b"]
