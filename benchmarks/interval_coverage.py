"""Coverage, width, false winners and power of the 95% intervals and tests, beside the textbook's for each design.

Usage: python benchmarks/interval_coverage.py GROUP... [--only TEXT] [--sets 400]

A set has four equal models and a better one. benchmarks/README.md explains the columns.
"""

from collections import defaultdict

import numpy as np
import simulated
import textbook
from designs import GROUPS

from evalreport.analyses.measuring import read_models
from evalreport.inference.paired import compare

POPULATION = 500_000  # rows behind each true value
FALSE_PAIRS, TRUE_PAIRS = ("ab", "cd", "ad", "cb"), ("eb", "ed")
HEADER = ("Metric", "Coverage", "Width", "False winners", "Power", "Other metrics: coverage", "False winners", "±")


def true_values(design, size=POPULATION):
    """The definitions themselves are held to independent ones by the tests."""
    size //= 10 if "ndcg@10" in design.metrics else 1
    drawn = design.draw(np.random.default_rng(0), design.rows.population(size), {"a": 0})
    drawn.columns.pop("group", None)
    evaluation = simulated.prepared(drawn.config, drawn.columns, design.metrics, resamples=0)
    found = read_models(evaluation.subset, evaluation.plan, "the population")["a"]
    return {key: found[key, None].measure.value for key in design.metrics}


def _scores(own, differences, truth):
    """Of one set, from the ends of each model's interval and whether each pair was told apart."""
    return (
        np.mean([low <= truth <= high for low, high in own]) if own else np.nan,
        np.mean([high - low for low, high in own]) if own else np.nan,
        np.mean([differences[pair] != 0 for pair in FALSE_PAIRS]),
        abs(np.mean([differences[pair] for pair in TRUE_PAIRS])),
    )


def _ours(found, key, models, subset, truth):
    measures = [found[model][key, None].measure for model in models]
    tests = {pair: compare(*(found[model][key, None] for model in pair), subset) for pair in FALSE_PAIRS + TRUE_PAIRS}
    signs = {pair: np.sign(test.difference) if (test.p_value or 1) < 0.05 else 0 for pair, test in tests.items()}
    return _scores([(one.low, one.high) for one in measures if one.low is not None], signs, truth)


def _by_the_book(drawn, key, models, truth):
    columns, terms = drawn.columns, {}
    for model, entry in drawn.models.items():
        names = [run["probability"] for run in entry["runs"]] if "runs" in entry else [entry.get("probability", model)]
        terms[model] = np.array([textbook.TERMS[key](columns, columns[name]) for name in names])
    ends = {pair: textbook.interval(columns, *map(terms.get, pair)) for pair in FALSE_PAIRS + TRUE_PAIRS}
    signs = {pair: int(low > 0) - int(high < 0) for pair, (low, high) in ends.items()}
    return _scores([textbook.interval(columns, terms[model]) for model in models], signs, truth)


def simulate(name, design, sets, truths):
    """For each metric and for the textbook: sets × (coverage, width, false winners, power)."""
    random, scores, first = simulated.generator(name), defaultdict(list), design.metrics[0]
    for seed in range(sets):
        drawn = design.draw(random, design.rows, dict.fromkeys("abcd", 0) | {"e": design.lead})
        evaluation = simulated.prepared(drawn.config, drawn.columns, design.metrics, seed=seed)
        found = read_models(evaluation.subset, evaluation.plan, "a simulated set")
        models = "ac" if "runs" in drawn.models["a"] else "abcd"  # a single run's interval is of that run
        for key in design.metrics:
            scores[key].append(_ours(found, key, models, evaluation.subset, truths[key]))
        if first in textbook.TERMS:
            scores["textbook"].append(_by_the_book(drawn, first, models, truths[first]))
    return {key: np.array(own) for key, own in scores.items()}


def lines(name, design, sets):
    scores = simulate(name, design, sets, true_values(design))
    means = {key: 100 * np.nanmean(own, axis=0) for key, own in scores.items()}
    (first, *others), cells = design.metrics, [f"{mean:.1f}" for mean in means[design.metrics[0]]]
    cells[1] = ""
    if "textbook" in means:
        cells = [f"{own} ({book:.1f})" for own, book in zip(cells, means["textbook"], strict=True)]
        cells[1] = f"{np.nanmean(scores[first][:, 1] / scores['textbook'][:, 1]):.2f}"
    lowest = min(others, key=lambda key: means[key][0], default=None)
    falsest = max(others, key=lambda key: means[key][2], default=None)
    worst = [f"{means[key][at]:.1f} `{key}`" if key else "" for key, at in ((lowest, 0), (falsest, 2))]
    error = max(np.nanstd(scores[key][:, [0, 2]], axis=0).max() for key in design.metrics) / sets**0.5
    yield name, f"`{first}`", *cells, *worst, f"{100 * error:.1f}"


if __name__ == "__main__":
    simulated.main(__doc__, GROUPS, HEADER, lines)
