"""Drafts `task: scores` from the samples of lm-evaluation-harness."""

from pathlib import PurePosixPath

from evalreport.drafting.entries import Entry, Guess
from evalreport.drafting.files import AS_ONE_PATTERN
from evalreport.drafting.multilabel import holds_flags
from evalreport.drafting.source import Source
from evalreport.errors import EvalReportError, examples
from evalreport.tables.filtering import keep_rows

_NOT_METRICS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
_LOWER_IS_BETTER = ("brier_score", "ter")


def are_samples(sources: list[Source]) -> bool:
    return all(source.named("doc_id") and source.named("filter", "filtered_resps", "doc") for source in sources)


def _metrics(source: Source) -> list[str]:
    """Those with one number a row. BLEU and perplexity are not means of rows."""
    return [
        column
        for column in source.columns
        if column.partition(".")[0] not in _NOT_METRICS and not column.endswith(("_hash", "perplexity"))
        if source.values(column) and (source.numbers(column) is not None or holds_flags(source, column))
    ]


def _documents(source: Source, mark: str) -> dict[str | None, str | None]:
    return dict(zip(*(source.table.texts(column).to_pylist() for column in ("doc_id", mark)), strict=True))


def _check_same_documents(first: Source, other: Source) -> None:
    """Every task numbers its documents from 0."""
    for mark in [mark for mark in ("doc_hash", "target") if first.values(mark) and other.values(mark)][:1]:
        ours, theirs = _documents(first, mark), _documents(other, mark)
        if any(ours[doc] != theirs[doc] for doc in ours.keys() & theirs.keys()):
            raise EvalReportError(
                f"{other.name}: its `{mark}` differs from that of {first.name} for the same `doc_id`. "
                f"Pass the samples of one task, a file for each model. {AS_ONE_PATTERN}"
            )


def guess_scores(sources: list[Source]) -> tuple[list[Entry], list[Entry], list[tuple[Source, Guess]]]:
    """The top-level lines, those under `data`, and the models."""
    data = []
    filters = [name for name in sources[0].values("filter") if all(name in one.values("filter") for one in sources)]
    if filters and any(source.values("filter")[1:] for source in sources):
        others = [name for source in sources for name in source.values("filter") if name != filters[0]]
        reason = f"a document has a row for each filter; the others are {examples(dict.fromkeys(others), 24)}"
        data.append(Entry("where", {"filter": filters[0]}, reason))
        sources = [Source(keep_rows(source.table, {"filter": filters[:1]}), source.runs) for source in sources]
    if sources[0].is_unique("doc_id") or not all(source.named("doc_hash") for source in sources):
        data.insert(0, Entry("id", "doc_id", "it names the document"))
        for other in sources[1:]:
            _check_same_documents(sources[0], other)
    else:
        data.insert(0, Entry("id", ["doc_id", "doc_hash"], "each task numbers its documents from 0"))
    metrics = [name for name in _metrics(sources[0]) if all(name in _metrics(other) for other in sources[1:])]
    if not metrics:
        raise EvalReportError(
            f"{sources[0].name}: no key holds a score for each row in every file. If these are predictions, "
            "name the column of true values with --truth."
        )
    metric, *others = metrics
    score = {"name": metric, "best": "lower" if metric in _LOWER_IS_BETTER else "higher"}
    settings = [Entry("task", "scores", "each row already holds its score"), Entry("score", score, "by its name")]
    entry = Entry("score", metric, f"the others are {examples(others, 24)}" if others else "the only metric")
    # The harness writes a folder for each model.
    folders = (
        PurePosixPath(source.name).parent.name * source.stem.startswith("samples") * (not source.runs)
        for source in sources
    )
    return settings, data, [(one, Guess(name or None).add(entry)) for one, name in zip(sources, folders, strict=True)]
