"""The search for weak segments, gaps on every metric, spreads, and gates over a column."""

import numpy as np
import pandas as pd
import pytest
from helpers import codes, evaluate, refusal
from pytest import approx
from scipy import special, stats

LABEL = {"a": {"prediction": "a"}}


def planted(seed, n=5000, rate=0.5):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": random.integers(20, 90, n), "site": random.choice(list("ABC"), n)})
    frame = frame.assign(noise=random.normal(size=n), y=random.integers(2, size=n), w=random.uniform(1, 3, n))
    weak = (frame.age >= 70) & (frame.site == "B")
    wrong = random.random((2, n)) < [np.where(weak, rate, 0.1), np.full(n, 0.1)]
    return frame.assign(a=frame.y ^ wrong[0], b=frame.y ^ wrong[1], g=np.arange(n) // 5)


@pytest.mark.parametrize("data", [{}, {"weight": "w"}, {"group": "g"}, {"time": "g"}])
def test_a_planted_segment_is_found_and_only_for_the_model_that_has_it(data):
    results = evaluate("binary", planted(0), {name: {"prediction": name} for name in "ab"}, data, segments="auto")
    [found] = results.segments
    age, site = sorted(found.conditions, key=lambda condition: condition.column)
    assert (found.model, site.values, age.low, age.high) == ("a", ["B"], approx(70, abs=4), None)
    assert (found.value, found.other) == approx((0.5, 0.9), abs=0.1)
    assert found.p_adjusted < 0.05


def test_noise_has_no_segment():
    assert [evaluate("binary", planted(seed, rate=0.1), LABEL, segments="auto").segments for seed in range(3)] == [
        []
    ] * 3


def test_worst_rows_show_their_columns_unless_ids_are_kept_out():
    frame = planted(0, 300).assign(p=lambda rows: 0.2 + 0.6 * rows.a)
    shown, hidden = (
        evaluate(
            "binary", frame, {"a": {"probability": "p"}}, slices=["site"], segments=["age"], report={"row_ids": ids}
        )
        for ids in (True, False)
    )
    assert set(shown.mistakes[0].context) == {"site", "age"}
    assert not any(mistake.context for mistake in hidden.mistakes)


def by_site(**sites):
    """Each site has 200 positives and 200 negatives, and this many of each are called right."""
    rows = [
        (site, truth, truth if at < right else 1 - truth)
        for site, counts in sites.items()
        for truth, right in zip((1, 0), counts, strict=True)
        for at in range(200)
    ]
    return pd.DataFrame(rows, columns=["site", "y", "a"])


def test_a_gap_on_another_metric_is_flagged_and_spreads_are_ranges():
    frame = by_site(x=(180, 120), y=(140, 160), z=(150, 150))
    keys = ["accuracy", "recall", "specificity", "selection_rate"]
    results = evaluate("binary", frame, LABEL, primary="accuracy", metrics=keys, slices=["site"])
    flagged = {(gap.slice["site"], gap.metric) for gap in results.slice_gaps if gap.flagged}
    assert ("x", "specificity") in flagged
    assert "accuracy" not in {metric for _, metric in flagged}
    spreads = {spread.metric: spread for spread in results.spreads}
    assert (spreads["selection_rate"].value, spreads["selection_rate"].ratio) == approx((0.2, 0.45 / 0.65))
    assert 0 < spreads["recall"].low < 0.2 < spreads["recall"].high
    assert (spreads["accuracy"].value, spreads["accuracy"].low) == (0, 0)


def test_gates_on_each_slice_and_across_them_name_the_slice():
    gates = [
        {"model": "a", "metric": "recall", "judge": "value", **rest}
        for rest in (
            {"each": "site", "at_least": 0.65},
            {"each": "site", "at_least": 0.72},
            {"across": "site", "at_most": 0.25},
            {"across": "site", "at_most": 0.15},
        )
    ]
    results = evaluate("binary", by_site(x=(180, 120), yonder=(140, 160)), LABEL, slices=["site"], gates=gates)
    assert [gate.passed for gate in results.gates] == [True, False, True, False]
    assert "yonder" in results.gates[1].model_dump_json()
    gate = {"model": "a", "metric": "recall", "each": "lost", "at_least": 0.5}
    assert "lost" in refusal(evaluate, "binary", by_site(x=(1, 1)), LABEL, gates=[gate])


def test_a_winner_that_loses_in_a_slice_gets_a_note():
    frame = by_site(x=(200, 200), y=(200, 200), z=(130, 130)).assign(
        b=by_site(x=(150, 150), y=(150, 150), z=(170, 170)).a
    )
    models = {name: {"prediction": name} for name in "ab"}
    results = evaluate("binary", frame, models, primary="accuracy", baseline="b", slices=["site"])
    assert [found.difference for found in results.slice_comparisons] == approx([0.25, 0.25, -0.2])
    assert "loses_in_slice" in codes(results)


def test_a_number_of_bins_gives_about_equal_counts():
    results = evaluate("binary", planted(0), LABEL, slices=[{"column": "noise", "bins": 4}])
    assert [found.n for found in results.slices] == approx([1250] * 4, rel=0.1)
    assert all(len(found.slice["noise"]) < 16 for found in results.slices)


def test_a_segment_whose_mistakes_are_no_commoner_but_dearer_is_found():
    frame = planted(0, rate=0.1)
    frame["amount"] = np.where(frame.site == "C", 200, 5)
    results = evaluate(
        "binary", frame, LABEL, costs={"false_negative": "amount"}, primary="cost", segments=["site", "age"]
    )
    assert [(condition.column, condition.values) for condition in results.segments[0].conditions] == [("site", ["C"])]


def test_under_auc_a_blind_segment_is_found():
    frame = planted(0)
    frame["a"] = frame.noise + 1.5 * np.where(frame.site == "B", 0.5, frame.y)
    [found] = evaluate("binary", frame, {"a": {"score": "a"}}, segments=["site", "age"]).segments
    assert [(condition.column, condition.values) for condition in found.conditions] == [("site", ["B"])]
    assert (found.value, found.other) == approx((0.5, stats.norm.cdf(1.5 / 2**0.5)), abs=0.05)


def test_under_auc_no_segment_is_weak_for_its_base_rate():
    frame, random = planted(0, 20_000), np.random.default_rng(1)
    odds = np.where(frame.site == "A", 1, -2) + (frame.age - 55) / 20
    frame["y"] = (random.random(len(frame)) < special.expit(odds)) * 1
    frame["a"] = frame.noise + frame.y + odds
    results = evaluate("binary", frame, {"a": {"score": "a"}}, segments=["site", "age"], intervals={"resamples": 20})
    assert results.segment_search.candidates and not results.segments
