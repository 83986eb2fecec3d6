"""Weak segments: searched for on one half of the test rows, and tested and measured on the other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.analyses.declaration import Analysis, Evaluation
from evalreport.diagnostics.segment_search import Feature, Term, candidates, inside
from evalreport.engine.accumulating import RowFilter
from evalreport.engine.tallying import MemoryEngine
from evalreport.errors import ConfigError, quoted
from evalreport.inference.measurements import value_of
from evalreport.inference.subset import Subset
from evalreport.inputs.slicing import equal_count_edges
from evalreport.inputs.spare_columns import SpareColumn
from evalreport.metrics.declaration import MetricSpec
from evalreport.metrics.roc import BINARY_ROC_AUC
from evalreport.metrics.summary import Rows
from evalreport.predictions import Chunk, Slicing
from evalreport.results import Condition, Record, Segment, SegmentSearch
from evalreport.stats.errors import placements
from evalreport.stats.significance import cluster_gap, holm
from evalreport.truth import Array, scrambled

_BINS = 80
_STRATA = 10  # of a column of numbers
_FEWEST_OF_A_CLASS = 5
_MOST_SEARCHED = 40_000  # rows; the rest all go to the test


@dataclass(frozen=True)
class _Binned:
    column: SpareColumn
    edges: list[float]
    feature: Feature

    @classmethod
    def of(cls, column: SpareColumn, searched: Array) -> "_Binned":
        if column.labels is not None:
            count = len(column.labels) + 1
            return cls(column, [], Feature(column.values % count, count, is_ordered=False))
        edges = equal_count_edges(column.values[searched], _BINS)
        codes = np.where(np.isnan(column.values), len(edges) + 1, np.searchsorted(edges, column.values, side="right"))
        return cls(column, edges, Feature(codes.astype(np.uint8), len(edges) + 2, is_ordered=True))

    def condition(self, term: Term) -> Condition:
        name, bins = self.column.name, np.flatnonzero(term.bins)
        if self.column.labels is not None:
            return Condition(column=name, values=[[*self.column.labels, None][index] for index in bins])
        if term.bins[-1]:
            return Condition(column=name, values=[None])
        ends = [None, *self.edges, None]
        return Condition(column=name, low=ends[bins[0]], high=ends[bins[-1] + 1])


def _halves(engine: MemoryEngine, subset: Subset, seed: int) -> tuple[Array, Array, Array]:
    """The rows to search, whether each row is left for the test, and each row's independent unit.

    Groups and series stay whole. Batches of time take turns, so that both halves span the whole period.
    """
    sample, assignment = engine.rows(RowFilter(), as_given=True).sample, subset.draws.assignment
    unit = sample.position if sample.group is None else sample.group
    if engine.layout.timeline and assignment.n_clusters > 1:
        unit = unit // assignment.n_batches
    elif engine.layout.timeline:
        unit = unit * subset.for_runs(*engine.layout.runs).batches // assignment.n_batches
    lots = scrambled(unit + (np.int64(seed) << 32)) >> np.uint64(11)
    share = min(0.5, _MOST_SEARCHED / len(sample))
    searched = unit % 2 == 0 if engine.layout.timeline else lots < share * 2.0**53
    carries = np.ones(len(sample), bool) if sample.weight is None else sample.weight > 0
    rows = np.flatnonzero(searched & carries)
    return rows[:: max(1, len(rows) // _MOST_SEARCHED)], ~searched & carries, unit


def _capped(loss: Array) -> Array:
    """A few huge losses would otherwise decide both the search and the test. Rare ones still stand above the rest."""
    loss = np.nan_to_num(loss, nan=np.finfo(float).max)
    low, high = np.quantile(loss, [0.01, 0.99], method="lower")
    if len(above := loss[loss > np.quantile(loss, 0.5, method="lower")]):
        high = max(high, np.quantile(above, 0.5, method="lower"))
    return np.asarray(np.clip(loss, low, high) / (max(abs(low), abs(high)) or 1))


def _values(engine: MemoryEngine, model: str, metric: MetricSpec, codes: Array) -> list[float]:
    """Of the rows whose code is 0, and of those whose code is 1."""
    layout = replace(engine.layout, slicings=[Slicing([{}, {}])])
    own = MemoryEngine(layout, Chunk(engine.chunk.samples, [codes]))
    own.design.thresholds, runs = engine.design.thresholds, layout.runs[model]
    found = [
        np.mean([value_of(metric, own.tally(RowFilter("test", 0, code), run))[0][-1] for run in runs])
        for code in (0, 1)
    ]
    own.change(own.design)
    return list(map(float, found))


def _steps(rows: Rows) -> Array:
    """Each row's place among the distinct scores, from the highest down."""
    return np.unique(-rows.score, return_inverse=True)[1]


def _placement_losses(step: Array, truth: Array, weight: Array) -> Array:
    """For each row, the share of the other class that it is ranked wrongly against. ROC AUC is 1 less their mean."""
    if len(step) < step.max() / 8:  # few of the steps occur
        step = np.unique(step, return_inverse=True)[1]
    above, below = placements(*(np.bincount(step, weight * (truth == side)) for side in (0, 1)))
    return np.asarray(1 - np.where(truth == 1, below[step], above[step]))


def _class_shares(truth: Array, weight: Array) -> Array:
    return np.asarray((np.bincount(truth, weight, 2) / weight.sum())[truth])


def _auc_terms(rows: list[Rows], among: Array, weight: Array) -> Array:
    """Values whose mean is 1 less the AUC of these rows alone, and whose scatter gives DeLong's variance."""
    truth, weight = rows[0].truth[among], weight[among]
    losses = np.mean([_placement_losses(run.kept(_steps)[among], truth, weight) for run in rows], axis=0)
    shares = _class_shares(truth, weight)
    mean = np.average(losses, weights=weight / shares)
    return np.asarray(mean + (losses - mean) / shares)


def _auc_contrasts(
    rows: list[Rows], weight: Array, inside: Array, outside: Array, features: list[Feature]
) -> Iterator[Array]:
    """The segment's own AUC against the rest's, and against the rest's within the levels of each of its columns.

    Rows of mixed base rates are easier to rank, so a segment would otherwise look weak for being all of one level.
    """
    truth = rows[0].truth

    def has_both(side: Array) -> bool:
        return bool(np.bincount(truth[side], minlength=2).min() >= _FEWEST_OF_A_CLASS)

    levels = [one.codes.astype(int) * _STRATA // one.count if one.is_ordered else one.codes for one in features]
    for codes in (np.zeros(len(truth), int), *levels):
        counts = np.bincount(2 * codes[outside].astype(int) + truth[outside], minlength=2 * int(codes.max()) + 2)
        enough = np.flatnonzero(counts.reshape(-1, 2).min(axis=1) >= _FEWEST_OF_A_CLASS)
        sides = [inside, outside & ~np.isin(codes, enough), *(outside & (codes == code) for code in enough)]
        terms = np.full(len(truth), np.nan)
        for side in filter(has_both, map(np.flatnonzero, sides)):
            terms[side] = _auc_terms(rows, side, weight)
        yield terms


@dataclass(frozen=True)
class _Target:
    """What the search follows for one model, and how a segment's rows are set against the rest."""

    metric: MetricSpec
    loss: Array
    weight: Array
    # Given the rows inside and outside, and the rule's columns: values for every row, on all of which it must be worse.
    terms: Callable[[Array, Array, list[Feature]], Iterable[Array]]


def _target(evaluation: Evaluation, engine: MemoryEngine, model: str, weight: Array) -> _Target:
    plan, rows = evaluation.plan, [engine.rows(RowFilter(), run, as_given=True) for run in engine.layout.runs[model]]
    if plan.primary is BINARY_ROC_AUC:
        truth = rows[0].truth
        # With the classes weighed equally, a segment does not look weak for its base rate.
        loss = np.mean([_placement_losses(run.kept(_steps), truth, weight) for run in rows], axis=0)
        contrasts = partial(_auc_contrasts, rows, weight)
        return _Target(plan.primary, np.nan_to_num(loss), weight / _class_shares(truth, weight), contrasts)
    if (by_row := evaluation.task.row_loss(plan.by_model[model], plan.primary)) is None:
        problem = f"the search needs each row's error, and {quoted(model)} gives no labels. Give it a `threshold`."
        raise ConfigError(("segments",), problem)
    for run in engine.layout.runs[model]:
        for summary in by_row[0].loss_reads:
            engine.tally(RowFilter(), run)[summary]
    loss = _capped(sum(map(by_row[1], rows)) + np.zeros(1))
    return _Target(by_row[0], loss, weight, lambda inside, outside, features: [loss])


def _p_value(values: Array, own: Array, among: Array, unit: Array, weight: Array) -> float:
    """1 unless the segment is the worse."""
    among = among & np.isfinite(values)
    if not ((among & own).any() and (among & ~own).any()):
        return 1.0
    means = [np.average(values[rows], weights=weight[rows]) for rows in (among & own, among)]
    return cluster_gap(values[among], own[among], unit[among], weight[among]) if means[0] > means[1] else 1.0


def _segments(evaluation: Evaluation) -> Iterator[Record]:
    engine, columns = evaluation.engine, evaluation.inputs.spare_columns
    if not (evaluation.config.segments and isinstance(engine, MemoryEngine)):
        return
    searched, tested, unit = _halves(engine, evaluation.subset, evaluation.config.seed)
    binned = [_Binned.of(column, searched) for column in columns]
    features, weight = [one.feature for one in binned], engine.rows(RowFilter(), as_given=True).weight
    weight = np.ones(len(unit)) if weight is None else weight / weight.max()
    tests: list[tuple[str, MetricSpec, list[Term], Array, float]] = []
    for model in engine.layout.runs:
        target, left = _target(evaluation, engine, model, weight), tested
        for terms in candidates(features, target.loss, target.weight, searched):
            own = inside(terms, features)
            contrasts = target.terms(left & own, left & ~own, [features[term.feature] for term in terms])
            p_value = 0.0
            for values in contrasts:
                if (p_value := max(p_value, _p_value(values, own, left, unit, weight))) >= 1 - evaluation.subset.level:
                    break  # no further contrast can save it
            tests.append((model, target.metric, terms, left, p_value))
            left = left & ~own
    yield SegmentSearch(columns=[column.name for column in columns], candidates=len(tests))
    for (model, metric, terms, among, _), p_adjusted in zip(tests, holm([test[-1] for test in tests]), strict=True):
        if p_adjusted >= 1 - evaluation.subset.level:
            continue
        own = inside(terms, features)
        value, other = _values(engine, model, metric, np.where(among, ~own, -1))
        if metric.sign * (value - other) < 0:
            yield Segment(
                model=model,
                conditions=[binned[term.feature].condition(term) for term in terms],
                n=int(own.sum()),
                n_tested=int((own & among).sum()),
                metric=metric.key,
                value=value,
                other=other,
                p_adjusted=p_adjusted,
            )


SEGMENTS = Analysis(_segments, progress="Searching for weak segments")
