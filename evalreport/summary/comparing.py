"""Ranks the models over the data sets, and says who leads.

Tests of mean ranks depend on which other models are present (Benavoli, Corani and Mangili 2016), so pairs decide.
"""

from itertools import combinations

import numpy as np

from evalreport.errors import EvalReportError, examples, quoted
from evalreport.inference.paired import adjust
from evalreport.results import MetricInfo, Standing
from evalreport.summary import statistics
from evalreport.summary.results import Contest, DataSet, Friedman, Summary
from evalreport.summary.statistics import Array

ALPHA = 0.05


def merit(metric: MetricInfo, values: Array) -> Array:
    """Higher is better."""
    if metric.target is not None:
        values = abs(values - metric.target)
    return statistics.without_noise(values if metric.direction == "higher" else -values, 14)


def _contest(metric: MetricInfo, model: str, against: str, values: dict[str, Array]) -> Contest:
    gains = statistics.without_noise(merit(metric, values[model]) - merit(metric, values[against]), 9)
    signed_rank_sum, p_value = statistics.wilcoxon(gains)
    return Contest(
        metric=metric.key,
        model=model,
        against=against,
        difference=float(np.median(values[model] - values[against])),
        p_value=p_value,
        test="wilcoxon",
        wins=int((gains > 0).sum()),
        ties=int((gains == 0).sum()),
        losses=int((gains < 0).sum()),
        signed_rank_sum=signed_rank_sum,
    )


def is_decided(contest: Contest) -> bool:
    return contest.p_adjusted is not None and contest.p_adjusted < ALPHA


def compare(data_sets: list[DataSet], metric: MetricInfo) -> Summary:
    named = dict.fromkeys(model for item in data_sets for model in item.estimates)
    lacking = {model: [item.name for item in data_sets if model not in item.estimates] for model in named}
    models = [model for model in named if not lacking[model]]
    missing = {model: names for model, names in lacking.items() if names}
    if len(models) < 2:
        gaps = [f"{quoted(model)} has none in {examples(names, 3)}. " for model, names in missing.items()]
        raise EvalReportError(
            f"fewer than two models have a value of {quoted(metric.key)} in every folder. {''.join(gaps[:4])}"
            "Give reports that compare the same models under the same names."
        )
    values = {model: np.array([item.estimates[model].value for item in data_sets]) for model in models}
    merits = np.column_stack([merit(metric, values[model]) for model in models])
    mean_ranks = dict(zip(models, statistics.ranks(merits).mean(axis=0).tolist(), strict=True))
    ranked = sorted(models, key=mean_ranks.__getitem__)
    contests = list(adjust([_contest(metric, *pair, values) for pair in combinations(ranked, 2)]))
    rivals = [item for item in contests if item.model == ranked[0]]
    tied_with = [item.against for item in rivals if not (is_decided(item) and item.signed_rank_sum > 0)]
    statistic, p_value = statistics.friedman(merits) or (None, None)
    return Summary(
        metric=metric.key,
        direction=metric.direction,
        alpha=ALPHA,
        fewest_data_sets=statistics.fewest_data_sets(len(contests), ALPHA),
        verdict=Standing(metric=metric.key, best=ranked[0], tied_with=tied_with),
        mean_ranks={model: mean_ranks[model] for model in ranked},
        friedman=Friedman(statistic=statistic, p_value=p_value),
        comparisons=contests,
        missing=missing,
        data_sets=data_sets,
    )


def undecided_runs(summary: Summary) -> list[tuple[int, int]]:
    """The first and last place of each longest run of neighbours in rank within which no pair is decided."""
    ranked = list(summary.mean_ranks)
    decided = {(item.model, item.against) for item in summary.comparisons if is_decided(item)}
    runs: list[tuple[int, int]] = []
    for first in range(len(ranked)):
        last = first
        while last + 1 < len(ranked) and decided.isdisjoint((model, ranked[last + 1]) for model in ranked[first:]):
            last += 1
        if last > (max(first, runs[-1][1]) if runs else first):
            runs.append((first, last))
    return runs
