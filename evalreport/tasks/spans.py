"""Typed spans in sequences of tags. A case is a sequence, and the definitions are seqeval's."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from evalreport.config.rules import refuse
from evalreport.config.schema import Config, RunConfig, as_list
from evalreport.diagnostics import mistakes
from evalreport.diagnostics.declaration import Diagnostic, MeasuredModel
from evalreport.errors import ConfigError, Key, examples, quoted
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import CaseRule, Job, Run
from evalreport.inputs.labels import Classes, ClassSet, LabelSet, refuse_other_spellings, with_strays
from evalreport.inputs.missing import CellReader
from evalreport.inputs.signs.sign import Faults, Sign
from evalreport.inputs.sources import Sources
from evalreport.inputs.task_reader import FoundLabels
from evalreport.inputs.telltales import is_named
from evalreport.metrics.declaration import FRACTION, MetricSpec, Naming, Transform, average, share
from evalreport.metrics.summary import Rows, Summary, cell
from evalreport.metrics.tally import Sums
from evalreport.predictions import Output
from evalreport.results import SpanErrors, Topic
from evalreport.tables.cases import CaseTable
from evalreport.tables.cells import encode
from evalreport.tables.table import Coded, Table
from evalreport.tasks.task import Task, one_column, one_truth
from evalreport.truth import Array, Ragged, Shown, Truth, hashes

_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)
_PLACES = {"B": _BEGIN, "I": _INSIDE, "E": _END, "L": _END, "S": _SINGLE, "U": _SINGLE}
_UNTYPED = "span"
_CLOSED = "IOBES"
_TOKEN_NUMBER = r"((token|tok|word)_?)?(id|idx|index|pos(ition)?|no|num(ber)?)"


@dataclass(frozen=True)
class TaggedSequences(Truth):
    """`values` counts each sequence's tokens."""

    spans: Ragged  # the type, the first token and the last

    def class_totals(self, n_classes: int, weight: Array | None = None) -> Array:
        return np.bincount(self.spans.items[:, 0], None if weight is None else weight[self.spans.owners], n_classes)

    def hashes(self) -> Array:
        sums = hashes(self.values)
        np.add.at(sums, self.spans.owners, hashes(self.spans.items @ [1 << 40, 1 << 20, 1]))
        return sums

    def canonical(self, names: list[str]) -> tuple[Array, list[str]]:
        return self.hashes().astype(float), names

    def shown(self, case: int, classes: list[str]) -> Shown:
        return _spelt(self.spans, case, classes)

    def shown_output(self, output: Output, case: int, classes: list[str]) -> Shown:
        return _spelt(output.lists["spans"], case, classes)


def _spelt(spans: Ragged, case: int, classes: list[str]) -> list[str]:
    own = spans.items[spans.starts[case] :][: spans.lengths[case]].tolist()
    return [f"{classes[kind]} {first + 1}" + f"–{last + 1}" * (last > first) for kind, first, last in own]


def _outcomes(rows: Rows) -> Array:
    """Units × (true positives, false positives, false negatives) × types."""
    outcomes, k = rows.output.lists["outcomes"], rows.n_classes
    return rows.total_of_items(outcomes, 3 * k).reshape(-1, k, 3).swapaxes(1, 2)


_OUTCOMES = cell("outcomes of spans", _outcomes)


def _support(sums: Sums) -> Array:
    return np.asarray(sums[_OUTCOMES][..., [0, 2], :].sum(axis=-2))


def _rates(key: str, trials: list[int], undefined: str, then: Transform | None = None) -> tuple[MetricSpec, MetricSpec]:
    """For each type, and over all. A sequence holds several spans, which are not independent."""

    def by_type(sums: Sums) -> tuple[Array, Array]:
        return sums[_OUTCOMES][..., 0, :], sums[_OUTCOMES][..., trials, :].sum(axis=-2)

    def together(sums: Sums) -> tuple[Array, Array]:
        right, tried = by_type(sums)
        return right.sum(axis=-1), tried.sum(axis=-1)

    own, pooled = (share(parts, _OUTCOMES, then=then, pools_labels=True) for parts in (by_type, together))
    metric = MetricSpec(key, own, "higher", FRACTION, "nothing", "fraction", undefined, per_class=True)
    return metric, replace(metric, key=f"{key}_micro", recipe=pooled, per_class=False, naming=Naming(key, "micro"))


def _wrong_spans(rows: Rows) -> Array:
    return rows.output.arrays["wrong"]


_PRECISION = _rates("precision", [0, 1], "none_predicted_positive")
_RECALL = _rates("recall", [0, 2], "no_positives")
_F1 = _rates("f1", [0, 1, 2], "no_positives_at_all", lambda jaccard: 2 * jaccard / (1 + jaccard))
_ERRORS: Summary[Array] = Summary(
    "kinds of error",
    lambda rows: (
        (np.ones(len(rows), int) if rows.sample.count is None else rows.sample.count) @ rows.output.arrays["errors"]
    ),
    as_given=True,
)


def _span_errors(measured: MeasuredModel) -> list[SpanErrors]:
    counts = zip(("wrong_type", "wrong_boundary", "missed", "spurious"), measured.tally[_ERRORS].tolist(), strict=True)
    return [SpanErrors(model=measured.model, **dict(counts))]


def _tags(table: Table, column: str) -> tuple[Coded, Table, Ragged]:
    """Every token's tag, sequence by sequence, with the table and the row that it is from."""
    if isinstance(table, CaseTable):
        members, sequences = table.unfolded()
        return members.coded(column), members, Ragged(np.arange(len(members)), sequences.lengths)
    if not table.holds_lists(column):
        problem = f"{quoted(column)} holds one tag a row, so name the column that tells the sentences apart."
        raise ConfigError(("data", "sequence"), problem)
    texts, rows, _ = table.text_lists(column)
    return encode(texts), table, Ragged.of(rows, rows, len(table))


def _parsed(tag: str, error: Callable[[str, str], Exception]) -> tuple[int, str | None]:
    if tag == "O":
        return _OUTSIDE, None
    if not (match := _TAG.fullmatch(tag)):
        fix = (
            "Remove the padded tokens, from the predictions too" if tag == "-100" else "Write tags as O, B-PER or I-PER"
        )
        raise error(tag, f"{quoted(tag)} is no tag of IOB1, IOB2, IOBES or BILOU. {fix}.")
    return _PLACES[match[1]], match[2] or _UNTYPED


def _types(tags: LabelSet, parsed: list[tuple[int, str | None]]) -> LabelSet:
    places = {name: tags.places[tag] for tag, (_, name) in zip(tags.values, parsed, strict=True) if name}
    return LabelSet(dict.fromkeys(places, 1), places)


def _read_spans(job: Job, table: Table, column: str, classes: ClassSet, reader: CellReader) -> tuple[Array, Ragged]:
    """Each sequence's length and spans. One with an empty tag counts as an empty cell."""
    tags, source, tokens = _tags(table, column)

    def error(tag: str, problem: str) -> Exception:
        return source.error(int(tokens.items[tags.first_row(tag)]), column, problem)

    parsed = [_parsed(tag, error) for tag in tags.values]
    types = [-1 if name is None else classes.classes.find(name) for _, name in parsed]
    if None in types:
        raise error(
            tags.values[types.index(None)], "this tag's type is not one of `classes`. Mend it, or list it there."
        )
    if (is_empty := tags.codes < 0).any():
        token = int(is_empty.argmax())  # named in place of its sequence's first row
        reader.record(source.take(np.full(len(table), tokens.items[token])), column, tokens.sums(is_empty) > 0)
    place, kind = tags.mapped([own for own, _ in parsed], _OUTSIDE, np.int8), tags.mapped(types)
    follows = (tokens.ranks > 0) & (kind == np.roll(kind, 1)) & np.isin(np.roll(place, 1), (_BEGIN, _INSIDE))
    goes_on = follows & np.isin(place, (_INSIDE, _END))
    first, last = (np.flatnonzero((place != _OUTSIDE) & ~own) for own in (goes_on, np.roll(goes_on, -1)))
    if job.config.strict:
        is_closed = np.isin(place[last], (_END, _SINGLE)) | (classes.scheme != _CLOSED)
        well_formed = np.isin(place[first], (_BEGIN, _SINGLE)) & is_closed
        if table is reader.main and column == job.truth_columns[0]:
            reader.notice("ill_formed_truth", np.bincount(tokens.owners[first[~well_formed]], minlength=len(table)) > 0)
        first, last = first[well_formed], last[well_formed]
    spans = np.column_stack([kind[first], tokens.ranks[first], tokens.ranks[last]]).astype(np.int64)
    return tokens.lengths, Ragged.of(spans, tokens.owners[first], len(table))


def _on_one_line(spans: Ragged, lengths: Array) -> tuple[Array, Array, Array]:
    """The types, and the first and last tokens counted through all sequences."""
    kind, first, last = spans.items.T
    offsets = (np.cumsum(lengths) - lengths)[spans.owners]
    return kind, first + offsets, last + offsets


def _meet(own: tuple[Array, Array, Array], others: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    """For each span: whether another overlaps it, has its ends too, and also its type."""
    kind, first, last = (np.append(side, -1) for side in others)
    at = np.searchsorted(others[2], own[1])  # the first that ends at or after its start
    same_ends = (first[at] == own[1]) & (last[at] == own[2])
    return (at < len(others[0])) & (first[at] <= own[2]), same_ends, same_ends & (kind[at] == own[0])


def _matched(output: Output, truth: Truth, said: Ragged) -> Output:
    assert isinstance(truth, TaggedSequences)
    real = truth.spans
    lines = [_on_one_line(spans, truth.values) for spans in (real, said)]
    (touched, same_ends, is_found), (touches, _, is_right) = _meet(*lines), _meet(*lines[::-1])
    owners = np.append(real.owners, said.owners[~is_right])
    codes = np.append(3 * real.items[:, 0] + 2 * ~is_found, 3 * said.items[~is_right, 0] + 1)
    order = np.argsort(owners, kind="stable")
    errors = [*map(real.sums, (same_ends & ~is_found, touched & ~same_ends, ~touched)), said.sums(~touches)]
    arrays = {"errors": np.column_stack(errors).astype(int), "wrong": real.sums(~is_found) + said.sums(~is_right)}
    return replace(
        output, arrays=arrays, lists={"spans": said, "outcomes": Ragged.of(codes[order], owners[order], len(real))}
    )


class _TokensOutOfOrder(Sign[dict[bool, str]]):
    """A spare column that numbers the tokens of every sequence, and does not always count up."""

    def subjects(self, job: Job, head: Table, spare: list[str]) -> Iterable[str]:
        return [column for column in spare if job.case_columns and is_named(_TOKEN_NUMBER, column)]

    def look(self, job: Job, batch: Batch) -> dict[bool, str]:
        """The first place out of order, by whether the column would count up once sorted."""
        assert isinstance(batch.table, CaseTable)
        members, tokens = batch.table.unfolded()
        numbers, goes_on = members.numbers(self.subject), np.diff(tokens.owners) == 0
        if not (is_out := (np.diff(numbers) != 1) & goes_on).any():
            return {}
        is_numbering = (np.diff(numbers[np.lexsort((numbers, tokens.owners))])[goes_on] == 1).all()
        return {bool(is_numbering): members.place(int(is_out.argmax()) + 1, self.subject)}

    def faults(self, job: Job, seen: dict[bool, str]) -> Faults:
        if list(seen) == [True]:
            yield seen[True], "the tokens of this sequence are out of order. Sort by sequence, then by this column."


class Spans(Task):
    name = "spans"
    signs = (_TokensOutOfOrder(),)
    has_labels = True
    options = ("classes", "strict", "data.sequence")
    outputs = ("prediction",)
    metrics = (
        replace(_F1[1], row_loss=_wrong_spans),
        _PRECISION[1],
        _RECALL[1],
        replace(average(_F1[0], "macro", _support), reference=None),
        *(rates[0] for rates in (_PRECISION, _RECALL, _F1)),
    )
    primary = row_metrics = ("f1_micro",)
    headline = ("f1_micro", "precision_micro", "recall_micro", "f1_macro")
    diagnostics = (
        Diagnostic(_span_errors, lambda planned: [_ERRORS]),
        mistakes.worst_rows(replace(mistakes.by_loss(_wrong_spans), kind=lambda planned: "wrong_spans")),
        mistakes.changes(_wrong_spans),
    )
    sections = (Topic.CLASSES, Topic.SPANS, Topic.MISTAKES)

    def check_truth(self, config: Config) -> None:
        super().check_truth(config)
        one_truth(config)
        problem = "the files are joined on `sequence`, with the tokens in their order. Remove this key."
        refuse(config.data.id and config.data.sequence, ("data", "id"), problem)

    def check_run(self, config: Config, key: Key, run: RunConfig) -> None:
        one_column(key, run, "prediction")

    def cases(self, config: Config) -> CaseRule:
        return (
            CaseRule(as_list(config.data.sequence), has_rows=True, in_order=True)
            if config.data.sequence
            else CaseRule()
        )

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        columns: dict[str | None, tuple[Table, str]] = {None: (sources.main, job.truth_columns[0])}
        columns |= {run.key: (sources.by_run[run.key], str(run.gives.prediction)) for run in job.given_runs}
        labels: FoundLabels = {}
        for key, (table, column) in columns.items():
            tags, source, tokens = _tags(table, column)
            labels[key] = LabelSet.of(source, column, tags, tokens.items)
        return labels

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        parsed = {key: [_parsed(tag, tags.error) for tag in tags.values] for key, tags in found.items()}
        types = {key: _types(found[key], own) for key, own in parsed.items()}
        refuse(not types[None].values, ("data", "truth"), "the truth has no span: every tag is O.")
        places = {place for place, _ in parsed[None]}
        if job.config.strict and not places & {_BEGIN, _SINGLE}:
            raise ConfigError(
                ("strict",), "the truth's tags are IOB1, in which no span would be well formed. Remove this key."
            )
        if listed := job.config.classes:
            classes = ClassSet(Classes(listed), list(range(len(listed))))
        else:
            classes = with_strays(Classes(name for own in types.values() for name in own.values), types[None])
            for own in types.values():
                refuse_other_spellings(own, types[None])
            if (alike := classes.classes.lookalikes()) and not set(alike) <= set(types[None].values):
                problem = f"the types {examples(alike)} differ only in letter case or width. List the truth's here."
                raise ConfigError(("classes",), problem)
        return replace(classes, scheme=_CLOSED if places & {_END, _SINGLE} else "")

    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> TaggedSequences:
        return TaggedSequences(*_read_spans(job, table, job.truth_columns[0], classes, reader))

    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output:
        column, main = str(run.gives.prediction), reader.main
        lengths, spans = _read_spans(job, table, column, classes, reader)
        expected = (
            _tags(main, job.truth_columns[0])[2].lengths if table is not main or not job.case_columns else lengths
        )
        reader.record(table, column, (lengths == 0) & (expected > 0))
        if (differs := (lengths != expected) & (lengths > 0)).any():
            row = int(differs.argmax())
            problem = (
                f"this sequence has {lengths[row]:,} tags, but its truth has {expected[row]:,}, at {main.place(row)}."
            )
            raise table.error(row, column, f"{problem} Give a tag for each token.")
        return Output(lists={"spans": spans})

    def counted_wrong(self, output: Output, truth: Truth, classes: ClassSet, unanswered: Array) -> Output:
        spans = output.lists["spans"]
        kept = ~unanswered[spans.owners]
        return _matched(output, truth, Ragged.of(spans.items[kept], spans.owners[kept], len(spans)))

    def scored(self, job: Job, output: Output, truth: Truth, reader: CellReader) -> Output:
        return _matched(output, truth, output.lists["spans"])
