"""Opens the files, and finds those that are parts of one table."""

import glob
import re
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from evalreport.config import limits
from evalreport.config.paths import data_files, is_pattern, named_matches, system_name, text_name
from evalreport.config.schema import FileConfig
from evalreport.drafting import vocabulary
from evalreport.drafting.seeds import SEED_NUMBER
from evalreport.drafting.source import Source
from evalreport.errors import EvalReportError, examples
from evalreport.inputs.spare_columns import is_row_index
from evalreport.tables.dataset import open_table
from evalreport.text import folded, is_number

_PART_NUMBER = re.compile(r"(fold|part|chunk|shard|batch|split|oof|cv)[_ -]?\d", re.IGNORECASE)
AS_ONE_PATTERN = 'If they are folds or parts of one model, pass them as one pattern in quotes, such as "fold*.csv".'


def open_sources(paths: list[Path], truth: str | None, encoding: str | None, sheet: str | None) -> list[Source]:
    truths = (truth,) if truth else vocabulary.TRUTH
    wanted = set(map(folded, (*truths, *vocabulary.ID)))

    def opened(path: Path) -> Source:
        options = FileConfig(path=text_name(path), encoding=encoding, sheet=sheet)
        try:
            table = open_table(path, options, wanted.__contains__)
        except EvalReportError as error:
            hints = (f" For `init`, pass it as --{key}." for key in ("encoding", "sheet") if f"`{key}" in str(error))
            raise EvalReportError(f"{error}{''.join(hints)}") from None
        is_vouched_for = truth and not is_number(truth) and table.positions(truth)
        if not is_vouched_for and table.header_looks_like_data:
            raise EvalReportError(
                f"{table.name}: the first row ({examples(table.names)}) looks like data, not like a header. "
                "Add a header that names the columns, such as y_true and y_pred."
            )
        return Source(table)

    def runs_or_parts(path: Path) -> Source:
        names = named_matches(text_name(path), path.absolute()) if is_pattern(path.absolute()) else []
        if 1 < len(names) <= limits.RUNS:
            each = (opened(Path(system_name(name))) for name in names)
            if _are_runs(first := next(each), each, truths):
                return Source(first.table, text_name(path))
        return opened(path)

    numbered_alike: dict[str, list[Source]] = {}
    sources = [runs_or_parts(path) for path in dict.fromkeys(paths)]
    for source in (source for source in sources if not source.runs):
        numbered_alike.setdefault(_pattern(source.name), []).append(source)
    for pattern, group in numbered_alike.items():
        if group[1:] and _are_parts(group, truths):
            path = Path(system_name(pattern))
            if {file.resolve() for file in data_files(path.absolute())} != {
                Path(system_name(part.name)).resolve() for part in group
            }:
                raise _different_rows(group)
            sources[sources.index(group[0])] = opened(path)
            sources = [source for source in sources if source not in group]
    return sources


def _pattern(name: str) -> str:
    """The name with a star for its part number, or else for its last number."""
    name = glob.escape(name)
    if found := _PART_NUMBER.search(name):
        return name[: found.end() - 1] + "*" + name[found.end() :].lstrip("0123456789")
    return re.sub(r"\d+(?=\D*$)", "*", name)


def _are_parts(group: list[Source], truths: tuple[str, ...]) -> bool:
    first = group[0]
    if any(set(other.columns) != set(first.columns) for other in group):
        return False
    ids = [column for column in first.columns if vocabulary.is_id(column) and first.is_unique(column)]
    if any(all(_share_none(*pair, column) for pair in combinations(group, 2)) for column in ids):
        return True
    truth = first.named(*truths)
    if not (truth and _PART_NUMBER.search(first.name) and first.columns[1:]):
        return False
    return any(_rows(other, [*ids[:1], truth]) != _rows(first, [*ids[:1], truth]) for other in group)


def _are_runs(first: Source, others: Iterable[Source], truths: tuple[str, ...]) -> bool:
    """Whether the files of a pattern all hold the same cases. Without an id, equal folds could pass for that."""
    ids = [column for column in first.columns if vocabulary.is_id(column)][:1]
    marks = [*ids, *first.all_named(["doc_hash"]), *first.all_named(truths)[:1]]
    is_seeded = SEED_NUMBER.search(first.name)
    if not is_seeded and (not ids or (_PART_NUMBER.search(first.name) and not marks[1:])):
        return False
    ours = _rows(first, marks)
    return all(len(other.table) == len(first.table) and _rows(other, marks) == ours for other in others)


def _rows(source: Source, columns: list[str]) -> list[tuple[str, ...]]:
    """In the order of the file, unless an id comes before the last column."""
    coded = filter(None, map(source.coded, columns))
    rows = list(zip(*(cells.mapped(cells.values, "", object).tolist() for cells in coded), strict=True))
    return sorted(rows) if columns[1:] else rows


def _share_none(first: Source, second: Source, column: str) -> bool:
    return set(first.values(column)).isdisjoint(second.values(column))


def _different_rows(sources: list[Source]) -> EvalReportError:
    return EvalReportError(
        f"{examples(source.name for source in sources)} hold different rows, so they cannot be compared as models. "
        f"{AS_ONE_PATTERN} If they hold the same rows in another order, give each file an id column."
    )


def check_same_rows(main: Source, other: Source, key: list[str], truth_copy: str | None) -> None:
    """`truth_copy` is a column of true values that both files have."""
    if key and all(map(other.named, key)):
        if any(_share_none(main, other, column) for column in key):
            raise _different_rows([main, other])
        return
    if truth_copy and main.table.names == other.table.names and not _same_truth(main, other, truth_copy):
        raise _different_rows([main, other])
    ours, theirs = _index(main), _index(other)
    if ours and theirs and ours != theirs and (set(ours) == set(theirs) or not any(map(_counts_up, (ours, theirs)))):
        raise EvalReportError(
            f"{other.name}: its unnamed first column, a saved index, differs from that of {main.name}, so the rows "
            "cannot be paired by position. Name that column `id` in the header of each file."
        )


def _same_truth(main: Source, other: Source, truth: str) -> bool:
    ours, theirs = main.numbers(truth), other.numbers(truth)
    if ours is None or theirs is None or len(ours) != len(theirs):
        return folded(str(_rows(main, [truth]))) == folded(str(_rows(other, [truth])))
    return not (abs(ours - theirs) > 1e-6 * abs(ours)).any()


def _index(source: Source) -> list[str]:
    first = source.table.names[0]
    return [value for (value,) in _rows(source, [first])] if is_row_index(first) else []


def _counts_up(index: list[str]) -> bool:
    return any(index == list(map(str, range(start, start + len(index)))) for start in (0, 1))
