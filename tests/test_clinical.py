"""What a validation study takes from the page: calibration, net benefit, operating points, Methods and their words."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import NO_INTERVALS, binary_columns, evaluate
from scipy.special import expit, logit

from evalreport.archive.migration import migrate
from evalreport.figures.probabilities import reliability
from evalreport.report import probabilities, subgroups
from evalreport.report.flow import row_flow
from evalreport.report.overview import headline
from evalreport.report.page import Details, Table
from evalreport.report.statistics import estimators, inference
from evalreport.results import Findings
from evalreport.wording.catalogue import Wording, languages, references
from evalreport.wording.view import View

FEW = {"intervals": {"resamples": 200}}
RISKS = {name: {"probability": name} for name in "ab"}


def table_titled(section, start):
    for block in section.blocks:
        if isinstance(block, Details) and block.summary.startswith(start):
            return block.blocks[0]
        if isinstance(block, Table) and block.title.startswith(start):
            return block
    raise AssertionError(f"no table starts with {start}")


def said(findings):
    view = View(findings)
    return view.say.sentences(*row_flow(view.say, findings), *estimators(view), *inference(view))


def test_at_one_percent_the_curve_finds_the_true_rates_on_axes_that_fit():
    random = np.random.default_rng(0)
    log_odds = random.normal(-4.8, 1, 60_000)
    columns = {"y": random.random(60_000) < expit(-2.4 + log_odds / 2), "a": expit(log_odds)}
    results = evaluate("binary", columns, {"a": RISKS["a"]}, **FEW)
    [found] = results.calibration
    true_rates = expit(-2.4 + logit(np.array(found.curve.x)) / 2)
    assert np.all((found.curve.low < true_rates) & (true_rates < found.curve.high))
    assert found.curve.y == pytest.approx(true_rates, rel=0.25)
    tenths = columns["y"][np.argsort(log_odds)].reshape(10, -1).mean(axis=1)
    assert [group.observed.value for group in found.groups] == pytest.approx(tenths, abs=1e-3)
    assert np.quantile(columns["a"], 0.99) < reliability(View(results), found).axes[0].get_xlim()[1] < 0.16


def test_gains_in_net_benefit_and_the_counts_and_cost_of_each_point():
    columns, costs = binary_columns(0, 800, shifts=(1, 2)), {"false_positive": 1, "false_negative": 4}
    results = evaluate("binary", columns, RISKS, baseline="a", decision_thresholds=[0.2], costs=costs)
    view, truth = View(results), columns["y"] == 1
    section, worth = probabilities.thresholds(view), np.where(truth, 1, -0.25)
    a, b = (worth * (columns[name] > 0.2) for name in "ab")
    for cell, by_row in zip(table_titled(section, "Net benefit").rows[0][2:], (b, b - worth, b - a), strict=True):
        ends = by_row.mean() + np.array([-1.96, 1.96]) * by_row.std() / np.sqrt(800)
        assert float(cell.text) == pytest.approx(by_row.mean(), abs=6e-4)
        assert list(map(float, cell.detail.split("–"))) == pytest.approx(ends, abs=3e-3)
    rows = table_titled(section, "Counts and cost").rows
    assert len(rows) == 10
    for model, _, threshold, *numbers in ([cell.text for cell in row] for row in rows):
        called = columns[model] > float(threshold)
        tp, fp, fn, tn = (np.sum(own & side) for own in (called, ~called) for side in (truth, ~truth))
        assert list(map(float, numbers)) == pytest.approx([tp, fp, fn, tn, (fp + 4 * fn) / 800], abs=6e-4)
    assert "cheapest constant decision" in headline(view)[-1].text


def test_the_subgroup_table_says_when_the_share_of_positives_explains_a_gap():
    truth = np.repeat([1, 0, 1, 0], [100, 900, 500, 500])
    wrong = np.arange(2000) % 5 == 0
    columns = {"y": truth, "a": truth ^ wrong, "site": np.repeat(["low", "high"], 1000)}
    results = evaluate("binary", columns, {"a": {"prediction": "a"}}, slices=["site"], **FEW)
    table = subgroups.subgroups(View(results)).blocks[0]
    assert {row[0].text: row[2].text for row in table.rows[:2]} == {"site: high": "50%", "site: low": "10%"}
    assert "The share of positives explains most of the gap in F1 (site: low) and precision (site: low)." in table.note


def test_the_flow_accounts_for_every_row():
    columns = binary_columns(0, 100, shifts=(1, 2))
    columns["a"][:3] = np.nan
    columns |= {"part": np.repeat(["test", "val", "other", "test"], [60, 20, 5, 15]), "adult": np.arange(100) < 90}
    split = {"column": "part", "test": "test", "validation": "val"}
    data = {"where": {"adult": True}, "split": split, "missing": "drop"}
    results = evaluate("binary", columns, RISKS, data, **NO_INTERVALS)
    assert results.data.n == 90 - 5 - 3 - 20
    assert said(results).startswith(
        "We read 100 lines of data. The filter or the choice of test set kept 90. "
        "We left out 5 rows marked for neither training nor test. "
        "We dropped 3 rows for all models, because of empty cells in a (3). The validation set had 20 rows."
    )


@pytest.mark.parametrize("language", languages())
def test_every_citation_has_its_reference_and_every_reference_is_cited(language):
    text = " ".join(Wording(language).messages.values())
    cited = re.findall(r"[A-Z][A-Za-z]+(?: et al\.| & [A-Z][a-z]+)? (?:19|20)\d\d\b", text)
    assert set(cited) == set(references())


def test_methods_cite_only_what_was_used():
    columns = binary_columns(0, 200, shifts=(1, 2)) | {"site": np.arange(200) % 20}
    plain, grouped = (said(evaluate("binary", columns, RISKS, data, **FEW)) for data in ({}, {"group": "site"}))
    works = ("DeLong et al. 1988", "McNemar 1947", "Efron & Stein 1981", "Kaplan & Meier 1958")
    assert [work in plain for work in works] == [True, True, False, False]
    assert [work in grouped for work in works] == [False, False, True, False]


def test_an_older_folder_says_how_it_was_computed():
    stored = Path(__file__).parent / "stored" / "version-1-revision-2-forecast" / "results.json"
    findings = Findings.model_validate(migrate(json.loads(stored.read_text("utf-8")))).model_copy(
        update={"language": "en"}
    )
    findings.data.fold_column = "fold"
    by_revision = {}
    for findings.settings.revision in (1, 2, 3):
        by_revision[findings.settings.revision] = said(findings)
    phrases = ("batches were the independent units", "multiplied by 1.75", "doubled. That is a rule of thumb")
    assert [phrase in by_revision[1] for phrase in phrases] == [True, False, False]
    assert [phrase in by_revision[2] for phrase in phrases] == [True, True, False]
    assert [phrase in by_revision[3] for phrase in phrases] == [False, False, True]


@pytest.mark.parametrize(
    ("language", "words", "gone"),
    [
        ("en", ["sensitivity", "PPV", "NPV", "accuracy", "Threshold", "1 − specificity", "5 patients"], "recall"),
        ("ja", ["感度", "陽性的中率", "陰性的中率", "正診率", "カットオフ値", "1−特異度", "5 例"], "再現率"),
    ],
)
def test_clinical_terms_change_our_words_and_not_the_users(language, words, gone):
    columns, report = binary_columns(0, 50), {"terms": "clinical"}
    view = View(evaluate("binary", columns, {gone: RISKS["a"]}, language=language, report=report, **NO_INTERVALS))
    say = view.say
    found = [*map(say.metric, ("recall", "precision", "npv", "accuracy")), say("thresholds.axis")]
    assert [*found, say("curves.false_positive_rate"), say("data.rows", count=5)] == words
    assert say.metric("average_precision") == Wording(language).metric("average_precision")
    assert gone in say("calibration.alt", model=gone)
    assert "条例" not in "".join(say.messages.values())
