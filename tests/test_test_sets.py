"""Several test sets in one report: their numbers, the page, every export, and a model's history."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import binary_columns, estimate, evaluate, evaluate_files, refusal, value
from pytest import approx
from scipy import optimize, special, stats
from sklearn.metrics import roc_auc_score, roc_curve

from evalreport.archive.index import write_index
from evalreport.figures import history
from evalreport.report import rendering
from evalreport.report.excerpt import excerpt
from evalreport.report.layout import report_page
from evalreport.report.sets import tables
from evalreport.wording.sets_view import view_of
from evalreport.wording.view import View

QUICK = {"intervals": {"resamples": 40}, "metrics": ["roc_auc", "accuracy"]}
MODELS = {"one": {"probability": "a"}, "two": {"probability": "b"}}
START = "task: binary\nmetrics: [roc_auc, recall]\nintervals: {resamples: 40}\n"


def sites(n=200, **shifts):
    parts = [
        pd.DataFrame(binary_columns(seed, n, shifts=own)).assign(site=name)
        for seed, (name, own) in enumerate(shifts.items())
    ]
    return pd.concat(parts, ignore_index=True).assign(id=lambda frame: frame.index)


def by_site(frame, models=MODELS, data=None, **rest):
    return evaluate("binary", frame, models, {"test_set": "site", **(data or {})}, **QUICK | rest)


def page_text(results):
    page = report_page(view_of(results), results._source.manifest)
    return rendering.render(page, rendering.draw_images(page), "md")


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    """The demo's figures are drawn where every demo's are."""
    monkeypatch.setattr(rendering.canvas, "save", lambda draw, formats: {"svg": b'viewBox="0 0 9 9"'})


@pytest.fixture(scope="module")
def crossing():
    gates = [{"model": "one", "metric": "roc_auc", "at_least": 0.8}]
    return by_site(sites(home=(2.5, 1), away=(0.3, 1.5)), gates=gates, baseline="two")


@pytest.fixture(scope="module")
def pooled():
    frame = sites(n1=(2, 0.8), n2=(1.2, 0.5), n3=(1.6, 0.6), n4=(2.4, 0.7), n5=(1, 0.2), empty=(1, 1))
    frame.loc[frame.site == "empty", "y"] = 0
    return by_site(frame, pool=True)


@pytest.mark.parametrize(
    ("data", "rest"),
    [
        ({"weight": "w", "group": "g"}, {"slices": ["k"]}),
        ({"count": "k"}, {"models": {"m": {"runs": [*MODELS.values()]}}}),
    ],
)
def test_each_set_equals_a_run_on_it_alone(data, rest):
    frame = sites(80, home=(2, 1), away=(1, 1)).eval("w = 1 + id % 3").eval("g = id // 4").eval("k = 1 + id % 2")
    config = {"models": MODELS, **QUICK, **rest}
    alone = evaluate("binary", frame, data=data | {"where": {"site": "away"}}, **config)
    away = by_site(frame, data=data, **config).test_set("away")
    assert away.to_json().replace('"test_set":"away"', '"test_set":null') == alone.to_json()


def test_a_view_refuses_joined_findings(crossing):
    with pytest.raises(TypeError):
        View(crossing)


def test_the_verdict_names_each_leader_the_largest_fall_and_the_failed_gate(crossing):
    frame = sites(home=(2.5, 1), away=(0.3, 1.5))
    home, away = (roc_auc_score(rows.y, rows.a) for _, rows in frame.groupby("site", sort=False))
    said = str(crossing)
    assert "not the same everywhere: one on home; two on away. The leader is clearly ahead on each." in said
    assert f"one worsens most: from “home” to “away”, its ROC AUC changes by −{home - away:.3f}" in said
    assert "more than chance (adjusted p < 0.001)" in said
    assert f"1 of 2 gates failed\none on away, ROC AUC ≥ 0.8: the value is {away:.3f}" in said
    assert re.search(rf"\| \[away\]\(#set-2\) \| 200 \| ▼ {away:.3f}", page_text(crossing))


def test_a_rise_in_an_error_is_the_worsening():
    noise = np.random.default_rng(0).normal(size=200)
    columns = {"site": np.repeat(["x", "z"], 100), "y": noise, "up": noise * np.repeat([1.1, 2], 100)}
    columns["down"] = noise * np.repeat([3, 1.1], 100)
    models = {name: {"prediction": name} for name in ("up", "down")}
    said = str(evaluate("regression", columns, models, {"test_set": "site"}, intervals={"resamples": 40}))
    assert "up on x; down on z" in said and "up worsens most" in said and "Also clearly worse" not in said


def random_effects(values, errors):
    """REML, then Hartung and Knapp's error, from their formulas."""

    def fit(tau2):
        weights = 1 / (errors**2 + tau2)
        mean = np.average(values, weights=weights)
        return mean, weights.sum(), weights @ (values - mean) ** 2

    def deviance(tau2):
        return np.log(errors**2 + tau2).sum() + np.log(fit(tau2)[1]) + fit(tau2)[2]

    tau2 = optimize.minimize_scalar(deviance, bounds=(0, 5), method="bounded", options={"xatol": 1e-10}).x
    (mean, weight, spread), k = fit(tau2), len(values)
    error = np.sqrt(max(1, spread / (k - 1)) / weight)
    reach, further = stats.t.ppf(0.975, k - 1) * error, stats.t.ppf(0.975, k - 2) * np.sqrt(tau2 + error**2)
    return mean + np.array([0, -reach, reach, -further, further]), tau2


@pytest.mark.parametrize("against", [None, "two"])
def test_pooling_follows_the_formulas_and_the_page_shows_it(pooled, against):
    own = [pooled.test_set(f"n{number}") for number in range(1, 6)]
    if against:
        found = [View(results).comparison("one", "two") for results in own]
        values, lows, highs = np.array([(item.difference, item.low, item.high) for item in found]).T
    else:
        found = [estimate(results, "roc_auc", "one") for results in own]
        values, lows, highs = special.logit([(item.value, item.low, item.high) for item in found]).T
    expected, tau2 = random_effects(values, (highs - lows) / 2 / stats.norm.ppf(0.975))
    expected = expected if against else special.expit(expected)
    item = view_of(pooled).pooled("roc_auc", "one", against)
    assert [item.value, item.low, item.high, item.prediction_low, item.prediction_high] == approx(expected, abs=1e-5)
    assert item.tau2 == approx(tau2, abs=1e-5)
    assert f"| {'one minus two' if against else 'one'} | 5 | {expected[0]:.3f} " in page_text(pooled)


def test_every_kind_of_figure_draws(pooled, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(tables, "MOST_OPEN_SETS", 5)
    drawn = rendering.draw_images(report_page(view_of(pooled), pooled._source.manifest))
    assert list(drawn) == ["sets", "forest-1", "forest-2", "forest_differences-1"]
    assert all(
        f">{text}<".encode() in drawn["forest_differences-1"]["svg"] for text in ("one minus two", "n5", "Pooled")
    )


def test_a_set_with_one_class_is_undefined_and_named_as_left_out(pooled):
    text = page_text(pooled)
    assert "Pooled over 5 test sets" in text and "It is clearly ahead of **two**" in text
    assert "On empty, ROC AUC is undefined: the truth has only one class." in text
    assert "Left out for lack of a value with an interval: empty." in text
    assert "Riley RD" in text and "--test-set" in text and "figures/set-" not in text


def test_ids_and_figure_names_are_unique_and_links_lead_somewhere(crossing):
    page = report_page(view_of(crossing), crossing._source.manifest)
    names = [image.name for image in page.images()]
    markup = rendering.render(page, rendering.draw_images(page), "html")
    ids = re.findall(r' id="([^"]+)"', markup)
    assert len(set(names)) == len(names) and {"set-1-roc", "set-2-roc"} <= set(names)
    assert len(set(ids)) == len(ids) and set(re.findall(r'href="#([^"]+)"', markup)) <= set(ids)


def test_several_targets_keep_their_scales_and_have_no_shifts():
    height = np.random.default_rng(0).normal(1.7, 0.1, 40)
    columns = {"y": height, "mass": 4000 * height, "p_y": height[::-1], "p_mass": 4000 * height[::-1]}
    sets = {"y": {}, "mass": {"truth": "mass"}}
    results = evaluate(
        "regression", columns, {"m": {"prediction": "p_{test_set}"}}, test_sets=sets, intervals={"resamples": 40}
    )
    text, rmse = page_text(results), np.sqrt(np.mean((height - height[::-1]) ** 2))
    assert f"is {rmse:.4f} on y and {4000 * rmse:.0f} on mass" in text
    assert "its own scale" in text and "## Shifts" not in text and "no shift is given" in text


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("language", ["en", "ja"])
def test_sets_may_differ_in_their_metrics(order, language):
    frame = sites(60, home=(2, 1), away=(1, 1)).eval("label = 1 * (a > 0.5)")
    sets = dict([("home", {"models": {"m": {"probability": "a"}}}), ("away", {})][::order])
    config = {"test_sets": sets, "language": language, "intervals": {"resamples": 40}}
    results = evaluate("binary", frame, {"m": {"prediction": "label"}}, {"test_set": "site"}, **config)
    assert "ROC AUC" in page_text(results)
    assert "home/m/roc_auc" in results.to_metrics() and "away/m/roc_auc" not in results.to_metrics()
    assert all("away" in excerpt(results, kind, ["roc_auc"]) for kind in ("markdown", "latex", "tsv"))


def test_exports_tell_the_sets_apart(crossing, pooled):
    away = value(crossing.test_set("away"), "roc_auc", "one")
    assert json.loads(excerpt(crossing, "json"))["away/one/roc_auc"] == away
    assert crossing.to_metrics(test_set="away")["one/roc_auc"] == away
    assert crossing.to_metrics("mlflow")["away/one/roc_auc_low"] < away
    assert len(crossing.to_metrics("mlflow")) == 2 * len(crossing.to_metrics(test_set="away"))
    assert pooled.to_metrics()["pooled/one/roc_auc"] == view_of(pooled).pooled("roc_auc", "one").value
    rows = list(csv.reader(io.StringIO(excerpt(crossing, "tsv", ["roc_auc"])), delimiter="\t"))
    assert ["away", "one", str(away)] in [row[:3] for row in rows]
    assert re.search(r"\*\*one\*\* on away: ROC AUC −.*clearly worse", excerpt(crossing, "markdown"))
    assert re.search(rf"away & 200 & .*{away:.3f}", excerpt(crossing, "latex"))
    assert (
        crossing.to_frame().query("test_set == 'away' and model == 'one' and metric == 'roc_auc'").value.item() == away
    )
    assert set(crossing.rows(test_set="away").test_set) == set(crossing.to_frame(test_set="away").test_set) == {"away"}
    assert "'home'" in refusal(crossing.test_set, "hom")


def test_the_commands_take_a_report_with_sets(tmp_path, run_cli):
    sites(60, internal=(2, 1), external=(1, 1)).to_csv("p.csv", index=False)
    (tmp_path / "c.yaml").write_text(
        START + "data: {path: p.csv, truth: y, test_set: site}\nmodels: {a: {probability: a}, b: {probability: b}}\n"
        "gates: [{model: a, metric: roc_auc, test_set: external, at_least: 0.99}]\n"
    )
    status, printed = run_cli("run", "c.yaml", "--out", "runs/all", "--with-inputs", "--stream")
    assert status == 3 and "a on external, ROC AUC ≥ 0.99" in printed
    assert set(pd.read_csv("runs/all/metrics.csv").test_set) == {"internal", "external"}
    assert run_cli("render", "runs/all", "--test-set", "external", "--out", "one", "--language", "ja")[0] == 0
    assert "テストセット「external」" in (tmp_path / "one" / "report.md").read_text("utf-8")
    assert [run_cli("verify", folder, "--recompute")[0] for folder in ("runs/all", "one")] == [0, 0]
    assert "a/roc_auc" in json.loads(run_cli("show", "runs/all", "--test-set", "external", "--format", "json")[1])
    assert "'external' of runs/all and one were" in run_cli("summary", "runs/all", "one", "--out", "ranks")[1]
    assert run_cli("summary", "runs/all", "--out", "ranks")[0] == 0
    data_sets = json.loads((tmp_path / "ranks" / "results.json").read_text())["data_sets"]
    assert [item["name"] for item in data_sets] == ["all: internal", "all: external"]
    assert (tmp_path / "ranks" / "figures" / "values.svg").exists()
    assert run_cli("index", "runs")[0] == 0
    index = (tmp_path / "runs" / "index.md").read_text("utf-8")
    assert "1 run\n" in index and "all · internal" in index and "all · external" in index and "over time" not in index


def is_cut_for_recall(cut, truth, risks):
    """Whether it reaches a recall of 0.9 with the fewest false positives."""
    false_rates, recalls, _ = roc_curve(truth, risks, drop_intermediate=False)
    false_rate, recall = (risks > cut).groupby(truth).mean()
    return recall >= 0.9 and false_rate == approx(false_rates[recalls >= 0.9].min())


def test_a_threshold_is_chosen_once_and_a_release_is_lent_set_by_set(tmp_path):
    frame = sites(home=(2, 1), away=(1, 1))
    home, away = frame[:200].assign(part=["val", "test"] * 100), frame[200:]
    config = START + (
        "data: {truth: y, id: id, split: {column: part, validation: val, test: test}}\n"
        "test_sets: {home: {path: home.csv}, away: {path: away.csv}}\nmodels:\n"
    )
    files = {"home.csv": home.to_csv(), "away.csv": away.to_csv()}
    first = evaluate_files(tmp_path, config + "  m: {probability: a, threshold: {recall: 0.9}}", files)
    [cut] = {info.models[0].threshold for info in first.test_sets}
    assert is_cut_for_recall(cut, home.y[::2], home.a[::2])
    assert value(first.test_set("away"), "recall") == approx((away.query("y == 1").a > cut).mean())
    first.write(tmp_path / "v1", with_inputs=True)
    first.test_set("away").write(tmp_path / "v1-away", with_inputs=True)
    second = evaluate_files(tmp_path, config + "  new: {probability: b}\n  m: {report: v1}", {})
    for name in ("home", "away"):
        assert value(second.test_set(name), "recall", "m") == value(first.test_set(name), "recall")
    alone = START + "data: {path: away.csv, truth: y, id: id}\nmodels: {m: {report: v1-away}}"
    assert value(evaluate_files(tmp_path, alone, {}), "recall") == value(first.test_set("away"), "recall")
    assert "'home'" in refusal(evaluate_files, tmp_path, alone.replace("v1-away", "v1"), {})


def test_each_target_gets_its_own_threshold_and_no_set_overrides_a_rule():
    frame = (
        sites(only=(1, 1))
        .assign(part=["val", "test"] * 100)
        .eval("z = 1 - y")
        .eval("p_y = a")
        .eval("p_z = (1 - b) / 9")
    )
    models = {"m": {"probability": "p_{test_set}", "threshold": {"recall": 0.9}}}
    data, sets = {"split": {"column": "part", "validation": "val", "test": "test"}}, {"y": {}, "z": {"truth": "z"}}
    for info in evaluate("binary", frame, models, data, test_sets=sets, **QUICK).test_sets:
        rows = frame.query("part == 'val'")
        assert is_cut_for_recall(info.models[0].threshold, rows[info.name], rows[f"p_{info.name}"])
    sets["z"] = {"models": {"m": {"threshold": 0.3}}}
    assert "settled once" in refusal(evaluate, "binary", frame, models, data, test_sets=sets)


def test_a_past_release_survives_new_gone_and_relabelled_rows(tmp_path):
    frame, config = sites(only=(1, 2)), START + "data: {path: p.csv, truth: y, id: id}\nmodels:\n"
    first = evaluate_files(tmp_path, config + "  old: {probability: a}", {"p.csv": frame[:197].to_csv()})
    first.write(tmp_path / "v1", with_inputs=True)
    frame.loc[50, "y"] = 1 - frame.y[50]
    today = {"p.csv": frame[2:].drop(columns="a").to_csv()}
    results = evaluate_files(tmp_path, config + "  new: {probability: b}\n  old: {report: v1}", today)
    assert value(results, "roc_auc", "old") == approx(roc_auc_score(frame.y[2:197], frame.a[2:197]))
    assert "for all models: 3 rows" in str(results) and "2 are gone and 1 relabelled" in str(results)


def test_the_index_follows_each_model_on_each_set_and_marks_new_data(tmp_path, monkeypatch):
    runs = [sites(60, home=(2, shift), away=(1, 1)) for shift in (1.5, 0.2, 0.2)]
    runs[2].loc[0, "y"] = 1 - runs[2].y[0]
    for number, frame in enumerate(runs):
        by_site(frame).write(tmp_path / "runs" / f"v{number}")
    drawn, draw = [], history.history
    monkeypatch.undo()
    monkeypatch.setattr(history, "history", lambda *given: drawn.append(given) or draw(*given))
    write_index(tmp_path / "runs")
    (_, on_home, changes, *_), (_, _, unchanged, *_) = sorted(drawn, key=lambda given: not given[2])
    assert (changes, unchanged) == ([2], [])
    expected = [roc_auc_score(frame.y[:60], frame.b[:60]) for frame in runs]
    assert [item.value for item in on_home["two"].values()] == approx(expected)
    assert all(item.low < item.value < item.high for item in on_home["two"].values())
    assert "The test data changed at v2" in (tmp_path / "runs" / "index.md").read_text("utf-8")


@pytest.mark.parametrize("data", [{}, {"test_set": "site"}])
def test_dropped_rows_are_on_the_first_screen(data):
    frame = sites(40, home=(0.1, 0.1), away=(0.1, 0.1))
    frame.loc[frame.query("site == 'away' and y == 1").index[:4], "b"] = np.nan
    said = str(evaluate("binary", frame, MODELS, {"missing": "drop", **data}, **QUICK))
    assert ("On away: 4 of 40 rows" if data else "4 of 80 rows") in said
    assert "two (4)" in said and "1 is the truth of 100% of the dropped rows" in said


def test_sets_that_share_cases_are_not_pooled(tmp_path):
    frame = pd.DataFrame(binary_columns(1, 180) | {"id": np.arange(180) % 60, "site": np.repeat(list("abc"), 60)})
    files = {f"{site}.csv": own.to_csv(index=False) for site, own in frame.groupby("site")}
    files |= {"all.csv": frame.to_csv(index=False), "again.csv": frame[:40].to_csv(index=False)}
    config = "task: binary\npool: true\nmodels: {m: {probability: a}}\ndata: {truth: y, %s}\ntest_sets: {%s}\n"
    by_file = config % ('id: id, path: "{test_set}.csv"', "a: {}, b: {}, %s: {}")
    assert evaluate_files(tmp_path, by_file % "c", files).pooled
    assert "'again' has cases of an earlier one" in refusal(evaluate_files, tmp_path, by_file % "again", files)
    nested = config % ("path: all.csv", "a: {where: {site: a}}, b: {where: {site: b}}, whole: {}")
    assert "'whole' has cases of an earlier one" in refusal(evaluate_files, tmp_path, nested, files)


def test_sites_where_two_models_agree_stay_in_the_pooled_difference():
    columns = binary_columns(2, 1800, shifts=(2, 0.7)) | {"site": np.arange(1800) // 200}
    columns["b"] = np.where(columns["site"] < 5, columns["a"], columns["b"])
    models = {name: {"probability": name} for name in "ab"}
    results = evaluate("binary", columns, models, {"test_set": "site"}, pool=True, intervals={"resamples": 50})
    gains = [
        np.diff([roc_auc_score(own.y, own[name]) for name in "ba"])[0]
        for _, own in pd.DataFrame(columns).groupby("site")
    ]
    pooled = view_of(results).pooled("roc_auc", "a", "b")
    assert (pooled.sets, pooled.value) == (9, approx(np.mean(gains), rel=0.05))


def test_sites_where_a_model_treats_no_one_stay_in_its_pooled_benefit():
    columns = binary_columns(2, 1200) | {"site": np.arange(1200) // 200}
    columns["a"] = np.where(columns["site"] < 3, columns["a"] / 10, columns["a"])
    rest = {"pool": True, "decision_thresholds": [0.2], "intervals": {"resamples": 50}}
    results = evaluate("binary", columns, {"a": {"probability": "a"}}, {"test_set": "site"}, **rest)
    mean = np.mean((columns["a"] > 0.2) * np.where(columns["y"], 1, -0.25))
    pooled = view_of(results).pooled("net_benefit@0.2", "a")
    assert (pooled.sets, pooled.value) == (6, approx(mean, rel=0.05))


@pytest.mark.parametrize("task", ["binary", "survival"])
def test_sets_must_code_their_outcomes_alike(task):
    columns = binary_columns(0, 60) | {"site": np.arange(60) // 30, "t": np.arange(60) + 1.0}
    columns["y"] = columns["y"] + columns["site"]
    data = {"test_set": "site", "truth": "y" if task == "binary" else {"time": "t", "event": "y"}}
    assert "'0', '1', '2' over the sets" in refusal(evaluate, task, columns, {"m": {"score": "a"}}, data, positive=1)


def test_a_cohort_with_no_events_has_a_brier_score_and_the_same_truth():
    columns = binary_columns(0, 80) | {"site": np.arange(80) // 40, "t": np.tile(np.arange(40) + 1.0, 2)}
    columns["y"] = columns["y"] * (columns["site"] == 0)
    data = {"test_set": "site", "truth": {"time": "t", "event": "y"}}
    results = evaluate("survival", columns, {"m": {"risk": {20: "a"}}}, data, intervals={"resamples": 50})
    own = results.test_set("1")
    assert (value(own, "brier@20"), value(own, "oe_ratio@20")) == (approx(np.mean(columns["a"][60:] ** 2)), 0)
    assert estimate(own, "auc@20").undefined == "no_events" and view_of(results).of_other_truth == []


def test_a_lent_model_beside_a_threshold_rule(tmp_path):
    columns = binary_columns(0, 240) | {"site": np.arange(240) % 2, "part": np.repeat(["val", "test"], 120)}
    data = {"test_set": "site", "split": {"column": "part", "validation": "val", "test": "test"}}
    old = evaluate("binary", columns, {"old": {"probability": "a"}}, data, intervals={"resamples": 0})
    models = {
        "new": {"probability": "a", "threshold": {"recall": 0.8}},
        "old": {"report": str(old.write(tmp_path / "v1", with_inputs=True))},
    }
    new = evaluate("binary", columns, models, data, baseline="old", intervals={"resamples": 0})
    assert new.to_metrics()["1/old/roc_auc"] == new.to_metrics()["1/new/roc_auc"] == old.to_metrics()["1/old/roc_auc"]


@pytest.mark.parametrize("stray", ["OSAKA", "\uff2f\uff53\uff41\uff4b\uff41"])
def test_a_set_in_two_spellings_stops_unless_both_are_listed(stray):
    frame = sites(**{"Osaka": (1, 1), stray: (1, 1)})
    assert f"the sets 'Osaka' and '{stray}' differ only in letter case or width" in refusal(by_site, frame)
    results = by_site(frame, test_sets={"Osaka": {}, stray: {}})
    assert [estimate(results.test_set(name), "accuracy").n for name in ("Osaka", stray)] == [200, 200]
