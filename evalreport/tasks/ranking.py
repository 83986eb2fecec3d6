"""Items ranked for queries. A case is a query, and the definitions are trec_eval's."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from evalreport.config.rules import given_runs, refuse
from evalreport.config.schema import Config, ModelConfig, RunConfig, as_list
from evalreport.diagnostics import mistakes
from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel, rounded_sums
from evalreport.errors import ConfigError, Key, quoted
from evalreport.inputs.job import CaseRule, Job, Run
from evalreport.inputs.joining import refuse_lost_zeros, without_zero_decimals
from evalreport.inputs.labels import ClassSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.repeats import has_repeats
from evalreport.metrics import requests
from evalreport.metrics.declaration import FRACTION, ByRow, MetricSpec, mean_of
from evalreport.metrics.labels import hit_rate
from evalreport.metrics.requests import Family
from evalreport.metrics.summary import Rows, Summary, mean_cell
from evalreport.predictions import Layout, Output
from evalreport.results import DepthCurve, Topic
from evalreport.tables.cases import CaseTable
from evalreport.tables.cells import Arrow, blanked, first_true, from_numpy, hashed, to_numpy
from evalreport.tables.spelling import spelling
from evalreport.tables.table import Table
from evalreport.tasks.task import Task, one_column, one_truth
from evalreport.text import folded
from evalreport.truth import Array, Ragged, Shown, Truth, hashes, scrambled

_TOP = 10  # how deep a note or a listed query looks
_JUDGED = "judged@10"
_PARTED = r"[\s,;|]"
_PARTED_IDS = r"\d\S*[\s,;|]+\S*\d|\S[,;|]\S"  # which a title such as Star Wars is not
_LOWEST_FIRST = r"((pred|l2|cosine|euclidean)_)?dist(ance)?|rank|距離|順位"
_TELLING_ITEMS = 50
_DEPTHS = (1, 2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Judgments(Truth):
    """`values` counts each query's relevant items. Its judged items are in the best order there is."""

    items: Ragged  # hashes of their ids
    grades: Ragged

    def hashes(self) -> Array:
        sums = np.zeros(len(self), np.uint64)
        np.add.at(sums, self.items.owners, scrambled(self.items.items ^ hashes(self.grades.items)))
        return sums

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        return self.hashes().astype(float), names

    def shown(self, case: int, classes: list[str]) -> Shown:
        return _spelt(self.grades, case)

    def shown_output(self, output: Output, case: int, classes: list[str]) -> Shown:
        return _spelt(output.lists["grades"], case)


def _spelt(grades: Ragged, case: int) -> str:
    """The grades at the top, with a dash for an item that was never judged."""
    top = grades.items[grades.starts[case] :][: min(grades.lengths[case], _TOP)]
    return " ".join("–" if np.isnan(grade) else f"{grade:g}" for grade in top)


def _top(ranked: Ragged, depth: Array | float) -> tuple[Array, Array, Array]:
    """Of the items above a depth that are not 0: their values, queries and places from 1."""
    kept = np.flatnonzero(ranked.items > 0)
    kept = kept[ranked.ranks[kept] < (depth[ranked.owners[kept]] if isinstance(depth, np.ndarray) else depth)]
    return ranked.items[kept], ranked.owners[kept], ranked.ranks[kept] + 1


def _share(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole > 0, whole, np.inf))


def _count(rows: Rows, name: str, depth: Array | float) -> Array:
    return np.bincount(_top(rows.output.lists[name], depth)[1], minlength=len(rows))


def _ndcg(depth: float, rows: Rows) -> Array:
    def gain(grades: Ragged) -> Array:
        values, queries, places = _top(grades, depth)
        return np.bincount(queries, values / np.log2(places + 1), len(rows))

    truth = rows.sample.truth
    assert isinstance(truth, Judgments)
    return _share(gain(rows.output.lists["grades"]), gain(truth.grades))


def _average_precision(depth: float, rows: Rows) -> Array:
    _, queries, places = _top(rows.output.lists["relevant"], depth)
    hits = Ragged.of(places, queries, len(rows))
    return _share(hits.sums((hits.ranks + 1) / places), rows.truth)


def _reciprocal_rank(depth: float, rows: Rows) -> Array:
    _, queries, places = _top(rows.output.lists["relevant"], depth)
    hits = Ragged.of(places, queries, len(rows))
    return hits.sums((hits.ranks == 0) / places)


def _precision(depth: float, rows: Rows) -> Array:
    return _count(rows, "relevant", depth) / depth


def _recall(depth: float, rows: Rows) -> Array:
    return _share(_count(rows, "relevant", depth), rows.truth)


def _r_precision(rows: Rows) -> Array:
    return _share(_count(rows, "relevant", rows.truth), rows.truth)


def _judged(depth: float, rows: Rows) -> Array:
    return _share(_count(rows, "judged", depth), np.minimum(rows.output.lists["judged"].lengths, depth))


def _mean(family: str, by_query: ByRow, depth: float = np.inf) -> MetricSpec:
    recipe = mean_of(mean_cell(f"{family} {depth}", by_query))
    return MetricSpec(
        family, recipe, "higher", FRACTION, "nothing", "fraction", row_loss=lambda rows: 1 - by_query(rows)
    )


def _at_depth(stem: str, by_query: Callable[[float, Rows], Array]) -> Family:
    return Family(stem, requests.COUNT, lambda k: _mean(f"{stem}_at_k", partial(by_query, k.value), k.value))


def _hit(k: requests.Parameter) -> MetricSpec:
    metric = hit_rate("hit_at_k", f"hit {k.value}", lambda rows: _count(rows, "relevant", k.value) > 0)
    return replace(metric, needs="nothing")


_BY_DEPTH = {"ndcg": _ndcg, "map": _average_precision, "mrr": _reciprocal_rank}
_BY_DEPTH |= {"precision": _precision, "recall": _recall, "judged": _judged}
_FAMILIES = {stem: _at_depth(stem, by_query) for stem, by_query in _BY_DEPTH.items()}
# How much was judged says how far to trust the rest, and is no merit of a model.
_FAMILIES["judged"] = Family(
    "judged", requests.COUNT, lambda k: replace(_at_depth("judged", _judged).declare(k), best=None)
)
_FAMILIES["hit"] = Family("hit", requests.COUNT, _hit)
_DRAWN = ("ndcg", "precision", "recall", "judged")


def _sums_by_depth(rows: Rows) -> Array:
    """For each depth: the queries' weight, how much of it has items that deep, and each drawn metric's sum."""
    lengths = rows.output.lists["grades"].lengths
    shallow = replace(
        rows, output=Output(lists={name: own.head(_DEPTHS[-1]) for name, own in rows.output.lists.items()})
    )
    by_depth = ([None, lengths >= depth, *(_BY_DEPTH[stem](depth, shallow) for stem in _DRAWN)] for depth in _DEPTHS)
    return np.array([[rows.total(values).sum() for values in own] for own in by_depth])


_SUMS_BY_DEPTH: Summary[Array] = Summary("sums by depth", _sums_by_depth)


def _depth_curves(measured: MeasuredModel) -> Iterator[DepthCurve]:
    weight, reached, *sums = measured.tally[_SUMS_BY_DEPTH].T
    shown = int(np.count_nonzero(reached)) + 1
    for stem, own in zip(_DRAWN, sums, strict=True):
        if stem == "judged" and (_JUDGED, None) not in measured.measurements:
            continue
        values = rounded_sums((own / weight)[:shown], 6)
        yield DepthCurve(model=measured.model, metric=f"{stem}_at_k", depths=list(_DEPTHS[:shown]), values=values)


def _pairs(ids: Array, rows: Ragged) -> Array:
    """A hash of each item with its query."""
    return np.asarray(ids ^ rows.owners.astype(np.uint64))


def _ids(table: Table, column: str, rows: Ragged, texts: Arrow, query: Callable[[int], str]) -> Array:
    """The hash of each item. `rows` gives each item's row of `table`."""
    if (empty := first_true(texts.is_null())) is not None:
        raise table.error(int(rows.items[empty]), column, "an item has no id. Give it one.")
    pairs = _pairs(ids := hashed(texts), rows)
    if has_repeats(pairs):
        order = np.argsort(pairs, kind="stable")
        again = int(order[1:][np.diff(pairs[order]) == 0].min())
        problem = (
            f"the item {quoted(texts[again].as_py())} is listed twice for {query(int(rows.owners[again]))}. Keep one."
        )
        raise table.error(int(rows.items[again]), column, problem)
    return ids


def _keeping_zeros(table: Table) -> Table:
    """A rank of 0 may be no rank, but a grade or an id of 0 is one like any other."""
    return replace(table, na_values=tuple(text for text in table.na_values if spelling(text) != "0"))


def _rows_of_queries(job: Job, table: Table) -> tuple[Table, Ragged, Array, Arrow]:
    """The items' rows, how many each query has, and their ids."""
    assert isinstance(table, CaseTable)
    members, queries = table.unfolded()
    column, rows = str(job.config.data.item), Ragged(np.arange(len(members)), queries.lengths)

    def query(case: int) -> str:
        return f"the query {quoted(table.texts(job.case_columns[-1])[case].as_py())}"

    texts = without_zero_decimals(_keeping_zeros(members).texts(column))
    return members, rows, _ids(members, column, rows, texts, query), texts


def _lists_of_ids(table: Table, column: str, several: str) -> tuple[Ragged, Array]:
    """From a column of lists or of single ids, which may not match `several`; and which cells are empty."""
    texts, rows, is_empty = table.text_lists(column)
    if table.na_values:  # such as the -1 that pads a short list
        is_kept = to_numpy(blanked(texts, table.na_values).is_valid()) | to_numpy(texts.is_null())
        texts, rows = texts.filter(from_numpy(is_kept)), rows[is_kept]
    if not table.holds_lists(column) and (at := first_true(pc.match_substring_regex(texts, several))) is not None:
        problem = f"{quoted(texts[at].as_py())} may be one id or several. Write each cell as a list, as in [d1, d2]."
        raise table.error(int(rows[at]), column, problem)
    lists = Ragged.of(rows, rows, len(table))
    return Ragged(_ids(table, column, lists, texts, lambda case: "this query"), lists.lengths), is_empty


def _best_first(rows: Ragged, values: Array, ids: Arrow | None = None) -> Array:
    """The items that have a value, by query and from the highest down; of equals, the id that is last as text leads."""
    order = np.flatnonzero(~np.isnan(values))
    owners, own = rows.owners[order], values[order]
    if ((np.diff(own) > 0) & (np.diff(owners) == 0)).any():
        by_value = np.argsort(-own)
        order = order[by_value[np.argsort(owners[by_value], kind="stable")]]
        owners, own = rows.owners[order], values[order]
    if ids is not None and (is_tied := np.append(False, (np.diff(own) == 0) & (np.diff(owners) == 0))).any():
        tied = np.flatnonzero(is_tied | np.append(is_tied[1:], False))
        by_text = to_numpy(pc.rank(ids.take(from_numpy(order[tied])), "descending"))
        order[tied] = order[tied][np.lexsort((by_text, np.cumsum(~is_tied)[tied]))]
    return order


def _trec_model(model: ModelConfig) -> ModelConfig:
    is_bare = model.format == "trec" and not any(run.columns for run in model.listed_runs)
    return model.model_copy(update={"score": "score"}) if is_bare else model


class Ranking(Task):
    name = "ranking"
    options = ("relevant", "data.query", "data.item")
    outputs = ("score", "rank", "prediction")
    metrics = (
        *(_FAMILIES[stem].member("10") for stem in ("ndcg", "precision", "recall", "hit", "judged")),
        *(_mean(stem, partial(_BY_DEPTH[stem], np.inf)) for stem in ("ndcg", "map", "mrr")),
        _mean("r_precision", _r_precision),
    )
    on_request = tuple(_FAMILIES.values())
    primary = row_metrics = ("ndcg@10",)
    headline = ("ndcg@10", "map", "mrr", "precision@10", "recall@10", _JUDGED)
    diagnostics = (
        Diagnostic(_depth_curves, lambda planned: [_SUMS_BY_DEPTH]),
        mistakes.worst_rows(mistakes.by_loss(lambda rows: 1 - _ndcg(_TOP, rows))),
        mistakes.changes(lambda rows: 1 - _ndcg(_TOP, rows)),
        mistakes.CASE_DIFFERENCES,
    )
    sections = (Topic.DEPTH, Topic.MISTAKES)

    def with_defaults(self, config: Config) -> Config:
        data = config.data
        if data.format == "trec":
            named = {"query": data.query or "query", "item": data.item or "item", "truth": data.truth or "relevance"}
            data = data.model_copy(update=named)
        models = {name: _trec_model(model) for name, model in config.models.items()}
        return config.model_copy(update={"data": data, "models": models})

    def usual_metrics(self, config: Config, layout: Layout) -> Sequence[MetricSpec]:
        """A list of relevant ids does not say what else was looked at."""
        return [metric for metric in self.metrics if config.data.item or metric.key != _JUDGED]

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        one_truth(config)
        data = config.data
        refuse(data.item and not data.query, ("data", "query"), "name the column that tells the queries apart.")
        refuse(
            data.id and data.query,
            ("data", "id"),
            "a ranking's files are joined on `query` and `item`. Remove this key.",
        )
        is_graded = config.relevant not in (None, 1)
        refuse(is_graded and not data.item, ("relevant",), "a list of relevant ids has no grades. Remove this key.")
        for key, run in given_runs(config):
            is_long = data.item and run.where and (run.path or data.path) == data.path and data.path
            refuse(
                is_long,
                (*key, "where"),
                "these rows hold only this model's judgments. Put the judgments in a file of their own.",
            )

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "score", "prediction")
        refuse(len(run.columns) > 1, key, "give only one of `score`, `rank` and `prediction`.")
        is_distance = re.fullmatch(_LOWEST_FIRST, folded(str(run.score)))
        refuse(is_distance, (*key, "score"), "the lowest of these comes first, so name the column as `rank`.")
        if config.data.item:
            refuse(run.prediction, (*key, "prediction"), "with a row for each item, name its `score` or `rank`.")
        else:
            refuse(not run.prediction, key, "name a list of ids as `prediction`, or the items' column as `data.item`.")
        refuse(
            isinstance(config.missing_in(run), float), (*key, "missing"), "an item with no score is simply not ranked."
        )
        refuse(config.missing_in(run) == "wrong", (*key, "missing"), "a query with no ranking already scores 0.")

    def cases(self, config: Config) -> CaseRule:
        return CaseRule(as_list(config.data.query or config.data.id), has_rows=bool(config.data.item), may_differ=True)

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Judgments:
        column = job.truth_columns[0]
        if job.config.data.item:
            members, rows, ids, _ = _rows_of_queries(job, table)
            order = _best_first(rows, values := _keeping_zeros(members).numbers(column))
            items, grades = (Ragged.of(own[order], rows.owners[order], len(table)) for own in (ids, values))
            is_unjudged = items.lengths == 0
        else:
            items, is_unjudged = _lists_of_ids(table, column, _PARTED_IDS)
            grades = Ragged(np.ones(len(items.items)), items.lengths)
        relevant = grades.sums(grades.items >= _least_relevant(job))
        reader.notice("cases_not_in_truth", is_unjudged)
        reader.unjudged |= is_unjudged
        reader.notice("nothing_relevant", relevant == 0)
        return Judgments(relevant, items, grades)

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        gives = run.gives
        if isinstance(gives.prediction, str):
            return Output(lists={"items": _lists_of_ids(table, gives.prediction, _PARTED)[0]})
        members, rows, ids, texts = _rows_of_queries(job, table)
        if table is not reader.main and len(texts) and str(texts[0]).isdigit() and isinstance(reader.main, CaseTable):
            item = str(job.config.data.item)
            refuse_lost_zeros(reader.main, reader.main.members.texts(item), table, texts, item)
        values = -members.numbers(gives.rank) if gives.rank else members.numbers(str(gives.score))
        if gives.rank and (values > 0).any():
            problem = "a rank is not negative. If this marks an item that was not ranked, list it in `data.na_values`."
            raise members.error(int((values > 0).argmax()), gives.rank, problem)
        if gives.rank and (rows.sums(values == 0) > np.maximum(rows.sums(values == -1), 1)).mean() > 0.5:
            problem = "most queries have several items of rank 0. If those were not ranked, list 0 in `data.na_values`."
            if job.config.data.na_values is None and len(np.unique(values)) > 3:
                raise members.error(int((values == 0).argmax()), gives.rank, f"{problem} An empty list keeps them.")
        order = _best_first(rows, values, texts)
        items = Ragged.of(ids[order], rows.owners[order], len(table))
        return Output(lists={"items": items, "scores": items.holding(values[order])})

    def scored(self, job: Job, output: Output, truth: Truth, reader: CellReader) -> Output:
        assert isinstance(truth, Judgments)
        items = output.lists["items"]
        judged, ranked = (from_numpy(_pairs(own.items, own)) for own in (truth.items, items))
        grades = np.append(truth.grades.items, np.nan)[to_numpy(pc.index_in(ranked, judged).fill_null(-1))]
        lists = {"grades": grades, "relevant": grades >= _least_relevant(job), "judged": ~np.isnan(grades)}
        if len(items.items) >= _TELLING_ITEMS and reader.is_telling and not lists["judged"].any():
            _refuse_other_ids(job, items, truth, str(reader.model))
        reader.notice("queries_lacking", items.lengths == 0)
        if job.config.data.item:  # a list of relevant ids does not say what else was looked at
            reader.notice("unjudged_items", items.sums(np.isnan(grades) & (items.ranks < _TOP)) > 0)
        if (scores := output.lists.get("scores")) is not None:
            decides = (np.diff(scores.items, prepend=np.nan) == 0) & (np.diff(np.nan_to_num(grades), prepend=0) != 0)
            reader.notice("tied_scores", items.sums(decides & (items.ranks > 0) & (items.ranks <= _TOP)) > 0)
        held = {"items": items} | {name: items.holding(own) for name, own in lists.items()}
        return replace(output, lists=held, answered=(items.lengths > 0) | reader.unjudged)


def _refuse_other_ids(job: Job, items: Ragged, truth: Judgments, model: str) -> None:
    if not np.isin(items.items, truth.items.items).any():
        problem = "not one of its items is judged for any query, so the ids seem to be written in another way than "
        raise ConfigError(("models", model), f"{problem}beside {quoted(job.truth_columns[0])}. Write them alike.")


def _least_relevant(job: Job) -> float:
    return 1 if job.config.relevant is None else job.config.relevant
