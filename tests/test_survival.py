"""Time to event, against sums over every pair and case, and as the page shows it."""

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, codes, estimate, refusal, value
from scipy import stats

import evalreport
from evalreport.report.survival import survival
from evalreport.stats.survival import AtHorizon, Censoring, Pairs
from evalreport.wording.view import View

SEVEN = {
    "time": [1, 2, 2, 3, 4, 5, 6],
    "event": [1, 1, 0, 0, 1, 0, 1],
    "a": [0.9, 0.4, 0.5, 0.2, 0.6, 0.4, 0.1],
}


def evaluate(columns, data=None, horizon=4, models="a", **rest):
    given = {name: {"score": name, "risk": {horizon: name}} for name in models}
    data = {"truth": {"time": "time", "event": "event"}, **(data or {})}
    return evalreport.evaluate({"task": "survival", "data": data, "models": given, **rest}, pd.DataFrame(columns))


def patients(seed, n):
    """Times and risks with many ties."""
    random = np.random.default_rng(seed)
    score = random.normal(size=n)
    event, left = np.ceil(random.exponential(6, n) / np.exp(score)), np.ceil(random.exponential(8, n))
    risks = {name: (1 / (1 + np.exp(-score - random.normal(size=n) / 2))).round(1).clip(0.1, 0.9) for name in "ab"}
    return {"time": np.minimum(event, left), "event": (event <= left).astype(int), **risks}


def by_definition(time, event, risk, weight, horizon=4):
    """Straight from the definitions, with a matrix of all pairs."""
    event, steps = event == 1, np.unique(time)[:-1]
    stays = [weight[time > t].sum() / weight[(time > t) | ((time == t) & ~event)].sum() for t in steps]
    before = np.array([np.prod(np.compress(steps < t, stays)) for t in time])
    case, control = event & (time <= horizon), time > horizon
    ipcw = weight * (case / before + control / np.prod(np.compress(steps <= horizon, stays)))
    hazards = [weight[event & (time == t)].sum() / weight[time >= t].sum() for t in steps[steps <= horizon]]
    observed, brier = 1 - np.prod(1 - np.array(hazards)), ipcw @ (case - risk) ** 2 / weight.sum()
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    ordered = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    return {
        "c_index": np.average(right, weights=ordered * np.outer(weight, weight)),
        "c_uno@4": np.average(right, weights=ordered * np.outer(weight * case / before**2, weight)),
        "auc@4": np.average(right, weights=np.outer(ipcw * case, ipcw * control)),
        "brier@4": brier,
        "scaled_brier@4": 1 - brier / (observed * (1 - observed)),
        "oe_ratio@4": observed / np.average(risk, weights=weight),
        "net_benefit@0.3": ipcw @ ((risk > 0.3) * (case - control * 3 / 7)) / weight.sum(),
        "net_benefit_gain@0.3": ipcw @ ((risk <= 0.3) * (control * 3 / 7 - case)) / weight.sum(),
    }


def arrays(columns, model="a"):
    return columns["time"], columns["event"], columns[model]


def test_seven_patients_by_hand():
    # G is 4/5 from time 2 and 3/5 from time 3, so the cases weigh 1, 1 and 5/3, and both controls 5/3.
    results = evaluate(SEVEN, **NO_INTERVALS)
    assert value(results, "c_index") == pytest.approx((6 + 2.5 + 2) / (6 + 5 + 2))
    assert value(results, "c_uno@4") == pytest.approx((6 + 2.5 + 2 * 25 / 9) / (6 + 5 + 2 * 25 / 9))
    assert value(results, "auc@4") == pytest.approx((1 + 0.75 + 5 / 3) / (11 / 3))
    assert value(results, "brier@4") == pytest.approx((0.01 + 0.36 + 5 / 3 * (0.16 + 0.16 + 0.01)) / 7)
    assert value(results, "oe_ratio@4") == pytest.approx((1 - 6 / 7 * 5 / 6 * 2 / 3) / (3.1 / 7))
    summary, table = survival(View(results)).blocks[:2]
    assert summary.text.startswith("Of 7 rows, 4 had the event and 3 were censored. The median follow-up is 5,")
    assert [cell.text for cell in table.rows[0]] == ["4", "3", "2", "2", "0.524"]


@pytest.mark.parametrize("seed", range(3))
def test_values_with_ties_weights_and_slices(seed):
    columns = patients(seed, 150)
    columns |= {"w": np.random.default_rng(seed).uniform(0.2, 3, 150), "sex": np.array(list("fm") * 75)}
    results = evaluate(columns, {"weight": "w"}, decision_thresholds=[0.3], slices=["sex"], **NO_INTERVALS)
    expected = by_definition(*arrays(columns), columns["w"])
    assert {key: value(results, key) for key in expected} == pytest.approx(expected, abs=1e-12)
    women = {name: column[::2] for name, column in columns.items()}
    for key, own in list(by_definition(*arrays(women), women["w"]).items())[:6]:
        assert value(results, key, slice={"sex": "f"}) == pytest.approx(own, abs=1e-12)
    [roc], [decision] = results.curves, results.thresholds
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(expected["auc@4"], abs=1e-3)
    assert decision.net_benefit[30] == pytest.approx(expected["net_benefit@0.3"], abs=1e-6)


@pytest.mark.parametrize("n", [2, 3, 17, 64, 65, 300])
def test_pairs_are_counted_for_any_number_of_distinct_scores(n):
    random = np.random.default_rng(n)
    time, score, weight = random.permutation(n), random.random(n), random.uniform(0.5, 2, n)
    pairs = (time[:, None] < time) * np.outer(weight, weight)
    found = Pairs(Censoring(time, np.ones(n, bool), weight), score).concordance()
    assert found.value == pytest.approx(np.average(score[:, None] > score, weights=pairs), abs=1e-12)


def test_influences_are_derivatives_with_the_censoring_curve_estimated_again():
    time, event, risk = arrays(patients(3, 40))
    weight = np.random.default_rng(3).uniform(0.5, 2, 40)
    curve = Censoring(time, event == 1, weight)
    at, pairs = AtHorizon(curve, 4), Pairs(curve, risk)
    found = [pairs.concordance(), pairs.concordance(4), at.area(risk), at.brier(risk), at.scaled_brier(risk)]
    found.append(at.observed_over_expected(risk))
    up, down = (
        np.array([list(by_definition(time, event, risk, weight + step).values())[:6] for step in by * np.eye(40)])
        for by in (1e-5, -1e-5)
    )
    assert np.transpose([own.slopes for own in found]) == pytest.approx((up - down) / 2e-5, abs=1e-8)


@pytest.mark.parametrize("groups", [None, 30])
def test_paired_intervals_match_a_jackknife_that_starts_afresh(groups):
    columns, count = patients(4, 150), groups or 150
    columns["site"] = np.arange(150) % count
    data = {"group": "site"} if groups else {}
    results = evaluate(columns, data, models="ab", baseline="a", decision_thresholds=[0.3])
    gaps = []
    for kept in (columns["site"] != site for site in range(count)):
        a, b = (by_definition(*(own[kept] for own in arrays(columns, name)), np.ones(kept.sum())) for name in "ab")
        gaps.append({key: b[key] - a[key] for key in a})
    errors = pd.DataFrame(gaps).std(ddof=0) * np.sqrt(count - 1)
    found = {item.metric: (item.high - item.low) / 2 / stats.t.ppf(0.975, count - 1) for item in results.comparisons}
    assert found == pytest.approx(dict(errors), rel=0.08)


def test_risk_groups_have_their_own_curves_and_numbers_at_risk():
    columns = patients(5, 90) | {"a": np.linspace(0.05, 0.95, 90)}
    high = evaluate(columns, **NO_INTERVALS).risk_groups[-1]
    time, event = columns["time"][60:], columns["event"][60:]
    assert high.at_risk == [(time >= tick).sum() for tick in high.ticks]
    for at, drawn in zip(high.times, high.survival, strict=True):
        steps = [1 - event[time == t].sum() / (time >= t).sum() for t in np.unique(time[time <= at])]
        assert drawn == pytest.approx(np.prod(steps), abs=1e-4)


def test_counts_equal_repeated_rows_and_no_weight_is_not_censoring():
    frame = pd.DataFrame(patients(6, 60) | {"n": np.arange(60) % 3})
    counted = evaluate(frame, {"count": "n"}, **NO_INTERVALS)
    repeated = evaluate(frame.loc[frame.index.repeat(frame.n)], **NO_INTERVALS)
    assert (counted.follow_up, counted.risk_groups) == (repeated.follow_up, repeated.risk_groups)
    weighted, carrying = evaluate(frame, {"weight": "n"}, **NO_INTERVALS), frame[frame.n > 0]
    text = f"Of 40 rows, {carrying.event.sum()} had the event and {(1 - carrying.event).sum()} were censored."
    assert survival(View(weighted)).blocks[0].text.startswith(text)


def test_a_horizon_past_follow_up_is_undefined_with_that_reason():
    results = evaluate(SEVEN, horizon=6, decision_thresholds=[0.3])
    assert {item.undefined for item in results.estimates if item.metric != "c_index"} == {"past_follow_up"}
    blocks = survival(View(results)).blocks
    assert blocks[1].note == "No one was followed past 6, so the values there are undefined."
    assert "no one was followed past that horizon" in blocks[-1].note


def test_bad_times_and_competing_risks_are_refused():
    assert "row 3" in (message := refusal(evaluate, SEVEN | {"time": [1, 2, -2, 3, 4, 5, 6]}))
    assert "cannot be negative" in message
    assert "competing risks" in refusal(evaluate, SEVEN | {"event": [1, 2, 0, 0, 1, 0, 1]})


def test_risks_that_are_too_low_are_noted():
    random = np.random.default_rng(7)
    rate = np.exp(random.normal(size=600)) / 8
    event, left = random.exponential(1 / rate), random.uniform(0, 12, 600)
    columns = {"time": np.minimum(event, left), "event": (event <= left).astype(int), "a": 1 - np.exp(-4 * rate)}
    assert "miscalibrated" not in codes(evaluate(columns))
    halved = evaluate(columns | {"a": columns["a"] / 2})
    assert "miscalibrated" in codes(halved)
    assert estimate(halved, "oe_ratio@4").low < 2 < estimate(halved, "oe_ratio@4").high


def test_a_draft_runs_in_the_clinics_words(tmp_path, run_cli):
    columns = patients(8, 120)
    names = {"a": "cox_score", "b": "cox_risk_4"}
    pd.DataFrame(columns).rename(columns=names).to_csv(tmp_path / "p.csv", index=False)
    (tmp_path / "c.yaml").write_text(run_cli("init", "p.csv")[1], "utf-8")
    assert run_cli("run", "c.yaml", "--out", "out")[0] == 0
    page = (tmp_path / "out" / "report.md").read_text("utf-8")
    assert f"{by_definition(*arrays(columns, 'b'), np.ones(120))['brier@4']:.3f}" in page
    assert "Uno H, Cai T" in page
    assert "1 − specificity" in (tmp_path / "out" / "figures" / "roc-1.svg").read_text("utf-8")
    assert "Number at risk" in (tmp_path / "out" / "figures" / "survival-1.svg").read_text("utf-8")
