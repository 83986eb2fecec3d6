"""Models across data sets: the tests against SciPy, and the command."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import NO_INTERVALS, blank_figure, contents, evaluate, refusal
from scipy import stats

from evalreport.archive import checksums
from evalreport.results import Measure, MetricInfo
from evalreport.summary import gathering, statistics
from evalreport.summary.comparing import compare, undecided_runs
from evalreport.summary.results import DataSet
from evalreport.wording.view import View

ERRORS = {"good": 1.0, "fair": 2.0, "<b>poor|": 3.0}


def summarised(columns, direction="higher", target=None):
    known = {"title": None, "n": 1, "fingerprint": "", "results_sha256": ""}
    data_sets = [
        DataSet(name=str(at), estimates={m: Measure(value=v) for m, v in zip(columns, row, strict=True)}, **known)
        for at, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return compare(data_sets, MetricInfo(key="m", direction=direction, target=target, in_target_units=False))


def regression(seed, errors, **config):
    truth = np.arange(6.0) * (seed + 1)
    columns = {"y": truth} | {model: truth + error * (1 + seed / 10) for model, error in errors.items()}
    return evaluate("regression", columns, {model: {"prediction": model} for model in errors}, **NO_INTERVALS, **config)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Seven data sets, of which the first has one more model, and two folders that do not fit with them."""
    folder = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evalreport.figures.canvas.save", blank_figure)
        for seed in range(7):
            regression(seed, ERRORS | ({} if seed else {"extra": 0.5}), primary="mae").write(folder / f"set{seed}")
        regression(7, ERRORS, primary="r2").write(folder / "by r2")
        regression(8, {"good": 1, "renamed": 2}, primary="mae").write(folder / "renamed")
    return folder


@pytest.fixture
def runs(stored, tmp_path):
    shutil.copytree(stored, tmp_path / "runs")
    return [f"runs/set{seed}" for seed in range(7)]


@pytest.mark.parametrize("seed", range(8))
def test_wilcoxon_is_exact_with_and_without_zeros_and_ties(seed):
    random = np.random.default_rng(seed)
    smooth, coarse = random.normal(0.4, 1, 5 + 5 * seed), random.integers(-2, 5, 9).astype(float)
    assert statistics.wilcoxon(smooth)[1] == pytest.approx(stats.wilcoxon(smooth, method="exact").pvalue)
    every_sign = stats.PermutationMethod(n_resamples=np.inf)
    assert statistics.wilcoxon(coarse)[1] == pytest.approx(stats.wilcoxon(coarse, method=every_sign).pvalue)
    assert statistics.wilcoxon(np.zeros(seed + 1)) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_friedman_and_ranks_allow_for_ties(seed):
    merits = np.random.default_rng(seed).integers(0, 4, (9, 3 + seed)).astype(float)
    assert statistics.friedman(merits) == pytest.approx(tuple(stats.friedmanchisquare(*merits.T)))
    assert statistics.ranks(merits).tolist() == stats.rankdata(-merits, axis=1).tolist()
    assert statistics.friedman(np.ones((4, 3))) is None


@pytest.mark.parametrize(("models", "needed"), [(2, 6), (3, 7), (5, 9)])
def test_a_clean_sweep_decides_from_the_stated_number_of_data_sets(models, needed):
    for count in (needed - 1, needed):
        found = summarised({f"m{at}": np.arange(1, count + 1) * (9.0 - at) for at in range(models)})
        assert (found.fewest_data_sets, found.verdict.tied_with == []) == (needed, count == needed)
        assert undecided_runs(found) == ([] if count == needed else [(0, models - 1)])


def test_rounding_error_breaks_no_tie():
    [found] = summarised({"a": [0.81, 0.70, 0.1 + 0.2, 0.9], "b": [0.80, 0.71, 0.3, 0.5]}).comparisons
    assert (found.wins, found.ties, found.losses, found.signed_rank_sum) == (2, 1, 1, 3)


def test_the_direction_decides_who_leads():
    columns = {"low": [0.1, 0.2], "near": [0.9, 1.2], "high": [2.0, 3.0]}
    leaders = [summarised(columns, *way).verdict.best for way in (["higher"], ["lower"], ["target", 1])]
    assert leaders == ["high", "low", "near"]


def test_a_summary_ranks_tests_and_names_what_is_missing(runs, run_cli, tmp_path):
    status, printed = run_cli("summary", *runs, "--out", "runs/all")
    assert status == 0
    assert "good has the best mean rank by MAE, 1.00 over 7 data sets. It is clearly ahead of fair and <b>" in printed
    assert "extra has no value on set1, set2" in printed
    assert "No ranked model has a better value than good on any data set." in printed
    assert "[set3](../set3/report.md)" in (tmp_path / "runs" / "all" / "report.md").read_text("utf-8")
    folder = tmp_path / "runs" / "all"
    found = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert (found["kind"], found["metric"], found["mean_ranks"]) == ("summary", "mae", ERRORS)
    assert found["verdict"] == {"metric": "mae", "best": "good", "tied_with": []}
    assert found["friedman"] == pytest.approx({"statistic": 14, "p_value": np.exp(-7)})
    expected = {"model": "good", "against": "fair", "difference": -1.3, "p_value": 2 / 128, "p_adjusted": 6 / 128}
    assert {key: found["comparisons"][0][key] for key in expected} == pytest.approx(expected)
    files = ["figures/ranks.svg", "report.html", "report.md", "results.json"]
    assert checksums.read_sums(folder)[0] == {name: checksums.sha256(folder / name) for name in files}
    assert not any(b"<b>" in (folder / name).read_bytes().replace(b"\\<", b"") for name in files[:3])
    assert not any(str(tmp_path).encode() in content for content in contents(folder).values())

    assert run_cli("index", "runs")[0] == 0
    index = (tmp_path / "runs" / "index.md").read_text("utf-8")
    assert "[all](all/report.md)" in index and "Damaged" not in index
    assert "is a summary" in run_cli("show", "runs/all")[1]
    assert "--force" in run_cli("summary", *runs, "--out", "runs/all")[1]
    assert run_cli("summary", *runs, "runs/by r2", "--metric", "r2", "--out", "runs/all", "--force")[0] == 0


def test_too_few_data_sets_decide_nothing_in_either_language(runs, run_cli, tmp_path):
    printed = run_cli("summary", *runs[1:4], "--out", "en")[1]
    assert "3 data sets are too few for any test to decide" in printed and "would need 7" in printed
    assert "少なすぎて" in run_cli("summary", *runs[1:4], "--out", "ja", "--language", "ja")[1]
    words = set(re.findall("[a-z]{3,}", (tmp_path / "ja" / "report.md").read_text("utf-8").lower()))
    names, markup = {"good", "fair", "poor", "set", "mae"}, {"verdict", "notes", "ranks", "values", "figures", "svg"}
    proper = {"friedman", "wilcoxon", "holm", "evalreport", "results", "json", "generator", "strong", "runs", "report"}
    assert words - names - markup - proper == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "two or more"),
        (["runs/../runs/set1"], "are the same folder"),
        (["copy"], "same truth"),
        (["runs/by r2"], "Pass --metric"),
        (["runs/set2", "--metric", "maee"], "Did you mean 'mae'?"),
        (["runs/renamed"], "'fair' has none in 'renamed'"),
        (["runs/set3"], "is damaged (missing: report.md)"),
        (["nowhere"], "Give a report folder"),
        (["runs/set2", "--language", "fr"], "no language 'fr'"),
        (["runs/set2", "--out", "runs/set2/all"], "would change the stored report"),
        (["runs/set2", "--out", "runs/set4", "--force"], "holds the report of a run"),
    ],
)
def test_folders_that_do_not_compare_are_refused(runs, run_cli, tmp_path, arguments, message):
    shutil.copytree(tmp_path / runs[1], tmp_path / "copy")
    (tmp_path / runs[3] / "report.md").unlink()
    before = contents(tmp_path)
    status, printed = run_cli("summary", "--out", "out", runs[1], *arguments)
    assert (status, message in printed) == (2, True), printed
    assert contents(tmp_path) == before


def test_one_key_with_two_directions_is_refused():
    views = {name: View(regression(seed, ERRORS)) for seed, name in enumerate("ab")}
    views["b"].metrics["mae"].direction = "higher"
    assert "disagree on which 'mae' is best" in refusal(gathering.shared_metric, views, "mae")


@pytest.mark.usefixtures("undrawn")
def test_a_stream_and_a_run_in_memory_of_one_truth_count_once(tmp_path, run_cli):
    (tmp_path / "p.csv").write_text("y,z,a,b\n1,5,2,1\n2,9,2,4\n4,1,3,3\n")
    for out, truth, options in (("whole", "y", []), ("streamed", "y", ["--stream"]), ("other", "z", ["--stream"])):
        models = "{a: {prediction: a}, b: {prediction: b}}"
        (tmp_path / "c.yaml").write_text(f"task: regression\ndata: {{path: p.csv, truth: {truth}}}\nmodels: {models}")
        assert run_cli("run", "c.yaml", "--out", out, *options)[0] == 0
    assert "same truth" in refusal(gathering.read_runs, [tmp_path / "whole", tmp_path / "streamed"])
    assert len(gathering.read_runs([tmp_path / "whole", tmp_path / "other"])) == 2


@pytest.mark.usefixtures("undrawn")
def test_a_summary_says_where_its_winner_loses_and_links_to_no_far_folder(stored, run_cli, tmp_path):
    regression(9, ERRORS | {"good": 2.5}, primary="mae").write(tmp_path / "upset")
    printed = run_cli("summary", stored / "set1", stored / "set2", "upset", "--out", "all")[1]
    assert "By value alone, good loses to fair on upset." in printed
    assert re.findall(r"\]\((.*report.md)\)", (tmp_path / "all" / "report.md").read_text("utf-8")) == [
        "../upset/report.md"
    ]
