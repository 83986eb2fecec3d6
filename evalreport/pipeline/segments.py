"""Weak segments: searched for on one half of the test rows, and tested and measured on the other."""

from dataclasses import dataclass, replace

import numpy as np

from evalreport.diagnostics.segment_search import Feature, Term, candidates, inside
from evalreport.engine.accumulating import RowFilter
from evalreport.engine.tallying import MemoryEngine
from evalreport.errors import ConfigError, quoted
from evalreport.inference.measurements import value_of
from evalreport.inputs.slicing import equal_count_edges
from evalreport.inputs.spare_columns import SpareColumn
from evalreport.metrics.declaration import MetricSpec
from evalreport.pipeline.plan import Plan
from evalreport.predictions import Array, Chunk, Slicing, scrambled
from evalreport.results import Condition, Segment, SegmentSearch
from evalreport.stats.significance import cluster_gap, holm
from evalreport.tasks.task import Task

_BINS = 80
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


def _halves(engine: MemoryEngine, seed: int) -> tuple[Array, Array, Array]:
    """The rows to search, whether each row is left for the test, and each row's independent unit.

    Groups stay whole. Batches of time take turns, so that both halves span the whole period.
    """
    sample = engine.rows(RowFilter(), as_given=True).sample
    unit = sample.position if sample.group is None else sample.group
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


def find_segments(
    engine: MemoryEngine, task: Task, plan: Plan, columns: list[SpareColumn], seed: int, level: float
) -> tuple[SegmentSearch, list[Segment]]:
    searched, tested, unit = _halves(engine, seed)
    binned = [_Binned.of(column, searched) for column in columns]
    features, weight = [one.feature for one in binned], engine.rows(RowFilter(), as_given=True).weight
    weight = np.ones(len(unit)) if weight is None else weight / weight.max()
    tests: list[tuple[str, MetricSpec, list[Term], float]] = []
    for model, runs in engine.layout.runs.items():
        if (found := task.row_loss(plan.by_model[model], plan.primary)) is None:
            raise ConfigError(
                ("segments",),
                f"the search needs each row's error, and {quoted(model)} gives no labels. Give it a `threshold`.",
            )
        loss, left = (
            _capped(sum(found[1](engine.rows(RowFilter(), run, as_given=True)) for run in runs) + np.zeros(1)),
            tested,
        )
        for terms in candidates(features, loss, weight, searched):
            own = inside(terms, features)
            is_worse = (
                (left & own).any()
                and (left & ~own).any()
                and np.average(loss[left & own], weights=weight[left & own])
                > np.average(loss[left], weights=weight[left])
            )
            tests.append(
                (
                    model,
                    found[0],
                    terms,
                    cluster_gap(loss[left], own[left], unit[left], weight[left]) if is_worse else 1.0,
                )
            )
            left = left & ~own
    segments = []
    for (model, metric, terms, _), p_adjusted in zip(tests, holm([test[-1] for test in tests]), strict=True):
        if p_adjusted >= 1 - level:
            continue
        own = inside(terms, features)
        value, other = _values(engine, model, metric, np.where(tested, ~own, -1))
        if metric.sign * (value - other) < 0:
            segments.append(
                Segment(
                    model=model,
                    conditions=[binned[term.feature].condition(term) for term in terms],
                    n=int(own.sum()),
                    n_tested=int((own & tested).sum()),
                    metric=metric.key,
                    value=value,
                    other=other,
                    p_adjusted=p_adjusted,
                )
            )
    return SegmentSearch(columns=[column.name for column in columns], candidates=len(tests)), segments
