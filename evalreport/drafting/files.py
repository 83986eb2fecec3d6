"""Opens the files, and finds those that are parts of one table or runs of one model."""

import glob
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, tee
from pathlib import Path

from evalreport.config import limits
from evalreport.config.paths import data_files, is_pattern, named_matches, system_name, text_name
from evalreport.config.schema import FileConfig
from evalreport.drafting import vocabulary
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples, quoted
from evalreport.tables.dataset import open_table
from evalreport.text import folded, is_number

SEED_NUMBER = re.compile(r"[ _./-]*(?:seed|シード)[ _=-]?\d+", re.IGNORECASE)
_PART_NUMBER = re.compile(r"(fold|part|chunk|shard|batch|split|oof|cv)[_ -]?\d", re.IGNORECASE)
_CHECKPOINT = re.compile(r"(step|epoch|checkpoint|ckpt|iter)[_-]?\d", re.IGNORECASE)
_AS_ONE_PATTERN = 'If they are folds or parts of one model, pass them as one pattern in quotes, such as "fold*.csv".'


@dataclass(frozen=True)
class Options:
    """Those of the command."""

    truth: str | None = None
    positive: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def truth_names(self) -> tuple[str, ...]:
        return (self.truth,) if self.truth else vocabulary.TRUTH


def first_line(path: Path) -> bytes:
    """Empty for a folder, a pattern or a pipe."""
    if not path.is_file():
        return b""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.readline(1000).removeprefix(b"\xef\xbb\xbf").strip()
    except (OSError, EOFError):
        return b""


def _open(path: Path, options: Options, runs: str | None = None) -> InputFile:
    if first_line(path).startswith(b"-DOCSTART-"):
        raise EvalReportError(
            f"{text_name(path)}: this is in CoNLL's format, which cannot be read. Save a table with a header and a row "
            "for each token: its sentence's number, its true tag and its predicted tag."
        )
    # The header is the row with most of these names, and True, Y and 正解 are cells more often than names.
    usual = {*vocabulary.TRUTH, "id", "pred", "y_pred", "prediction", "prob"} - {"true", "y", "正解"}
    wanted = {"id", *map(folded, options.truth.split(","))} if options.truth else usual
    config = FileConfig(path=text_name(path), encoding=options.encoding, sheet=options.sheet)
    try:
        table = open_table(path, config, wanted.__contains__)
    except EvalReportError as error:
        hints = (f" For `init`, pass it as --{key}." for key in ("encoding", "sheet") if f"`{key}" in str(error))
        raise EvalReportError(f"{error}{''.join(hints)}") from None
    is_vouched_for = options.truth and not is_number(options.truth) and table.positions(options.truth)
    if not is_vouched_for and table.header_looks_like_data:
        raise EvalReportError(
            f"{table.name}: the first row ({examples(table.names)}) looks like data, not like a header. "
            "Add a header that names the columns, such as y_true and y_pred."
        )
    return InputFile(table, runs, options.sheet)


def open_files(paths: list[Path], options: Options) -> list[InputFile]:
    files = [file for path in dict.fromkeys(paths) for file in _same_cases(path, options) or [_open(path, options)]]
    numbered_alike: dict[str, list[InputFile]] = {}
    for file in (file for file in files if not file.runs):
        numbered_alike.setdefault(_pattern(file.name), []).append(file)
    for pattern, group in numbered_alike.items():
        if group[1:] and _are_parts(group, options):
            path = Path(system_name(pattern))
            given = {Path(system_name(part.name)).resolve() for part in group}
            if {file.resolve() for file in data_files(path.absolute())} != given:
                raise _different_rows(*group)
            files[files.index(group[0])] = _open(path, options)
            files = [file for file in files if file not in group]
    return files


def _pattern(name: str) -> str:
    """The name with a star for its part number, or else for its last number."""
    name = glob.escape(name)
    if found := _PART_NUMBER.search(name):
        return name[: found.end() - 1] + "*" + name[found.end() :].lstrip("0123456789")
    return re.sub(r"\d+(?=\D*$)", "*", name)


def _marks_of_cases(file: InputFile, options: Options) -> list[str]:
    ids = list(filter(vocabulary.is_id, file.columns))
    return [*ids[:1], *file.find("doc_hash"), *file.find(*options.truth_names)[:1]]


def _hold_same_cases(first: InputFile, others: Iterator[InputFile], options: Options) -> bool:
    marks = _marks_of_cases(first, options)
    in_order = sorted if marks[1:] else list  # only an id can pair rows that are in another order
    ours = in_order(first.rows(*marks))
    return all(len(other.table) == len(first.table) and in_order(other.rows(*marks)) == ours for other in others)


def _are_parts(group: list[InputFile], options: Options) -> bool:
    first = group[0]
    if any(set(other.columns) != set(first.columns) for other in group):
        return False
    ids = [column for column in first.columns if vocabulary.is_id(column) and first.is_unique(column)]
    if any(all(_share_none(*pair, column) for pair in combinations(group, 2)) for column in ids):
        return True
    is_numbered = _PART_NUMBER.search(first.name) and first.find(*options.truth_names) and first.columns[1:]
    return bool(is_numbered) and not _hold_same_cases(first, iter(group), options)


def _same_cases(path: Path, options: Options) -> list[InputFile]:
    """Of a pattern whose files hold the same cases: the first if they are runs, or all if they are models.

    Without an id, equal folds could pass for that.
    """
    has_parts = is_pattern(path.absolute()) or path.is_dir()
    if not 1 < len(names := named_matches(text_name(path), path.absolute()) if has_parts else []) <= limits.RUNS:
        return []
    are_runs = SEED_NUMBER.search(names[0]) or len({re.sub(r"\d+", "", name) for name in names}) == 1
    runs = text_name(path) if are_runs and not _CHECKPOINT.search(names[0]) else None
    first = _open(Path(system_name(names[0])), options, runs)
    may_be_folds = _PART_NUMBER.search(first.name) and not _marks_of_cases(first, options)[1:]
    if not (SEED_NUMBER.search(first.name) or (any(map(vocabulary.is_id, first.columns)) and not may_be_folds)):
        return []
    opened = (_open(Path(system_name(name)), options) for name in names[1:])
    others, kept = (opened, iter(())) if runs else tee(opened)  # runs are let go one by one
    is_partitioned = any("=" in name for name in names) and not runs  # its folders are a column
    return [] if is_partitioned or not _hold_same_cases(first, others, options) else [first, *kept]


def _share_none(first: InputFile, second: InputFile, column: str) -> bool:
    return set(first.values(column)).isdisjoint(second.values(column))


def _different_rows(*files: InputFile) -> EvalReportError:
    return EvalReportError(
        f"{examples(file.name for file in files)} hold different rows, so they cannot be compared as models. "
        f"{_AS_ONE_PATTERN} If they hold the same rows in another order, give each file an id column."
    )


def check_same_rows(main: InputFile, other: InputFile, key: list[str]) -> None:
    """Every task of a benchmark numbers its documents from 0. `run` finds the other ways in which files disagree."""
    for mark in set(main.named("text")).intersection(other.find("target")) if key and other.has(*key) else ():
        ours = {row[:-1]: row for row in main.rows(*key, mark)}
        if any(ours.get(row[:-1], row) != row for row in other.rows(*key, mark)):
            raise EvalReportError(
                f"{other.name}: its {quoted(mark)} differs from that of {main.name} for the same {examples(key)}. "
                f"Pass the samples of one task, a file for each model. {_AS_ONE_PATTERN}"
            )
