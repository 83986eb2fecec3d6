"""What is to be read: each run with its file and columns, and the columns that have a role."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from evalreport.config import limits
from evalreport.config.loading import Origin
from evalreport.config.paths import is_pattern, named_matches
from evalreport.config.schema import BalanceConfig, Config, FileConfig, RunColumn, RunConfig, as_list
from evalreport.errors import ConfigError, Key, quoted
from evalreport.inputs.class_columns import PLACEHOLDER, captured, is_by_class, offered
from evalreport.inputs.labels import Classes
from evalreport.inputs.slicing import one_spelling
from evalreport.tables.cells import Arrow
from evalreport.tables.table import UNNAMED_INDEX, Table
from evalreport.tables.trec import TrecFile
from evalreport.text import folded

DATASET_TRUTH = "target"
_MOST_SPARE = 200
FileKey = tuple[Path, str | None]  # the path and the sheet


def _headers(columns: list[str]) -> set[str]:
    return set(map(folded, columns)) | ({""} if UNNAMED_INDEX in columns else set())


@dataclass(frozen=True)
class CaseRule:
    """Which rows make one case. By default each row does."""

    key: list[str] = field(default_factory=list)  # the columns that tell cases apart, in place of `data.id`
    has_rows: bool = False  # whether the rows that agree in them are one case
    in_order: bool = False  # whether those must follow each other
    may_differ: bool = False  # whether a model's file may lack cases, or have others


@dataclass(frozen=True)
class Run:
    """One set of predictions. A model that is given once is one run."""

    model: str
    index: int
    gives: RunConfig
    place: Key  # in the config

    @property
    def key(self) -> str:
        return f"{self.model}\0{self.index}" if self.index else self.model

    @property
    def columns(self) -> dict[Key, str]:
        """Those that it names outright, not through a pattern."""
        columns: dict[Key, str] = {}
        for kind, value in self.gives.columns.items():
            if isinstance(value, dict):
                columns |= {(*self.place, kind, label): column for label, column in value.items()}
            elif not is_by_class(value):
                columns[*self.place, kind] = value
        for kind, by_level in self.gives.columns_by_level.items():
            for level, named in by_level.items():
                own = named if isinstance(named, tuple) else [named]
                columns |= {(*self.place, kind, f"{level:g}", side): column for side, column in enumerate(own)}
        columns |= {(*self.place, "scores", key): column for key, column in (self.gives.scores or {}).items()}
        return columns

    @property
    def patterns(self) -> list[str]:
        return [value for value in self.gives.columns.values() if isinstance(value, str) and is_by_class(value)]


@dataclass(frozen=True)
class Job:
    config: Config
    origin: Origin
    runs: list[Run]
    cases: CaseRule
    lent_ids: list[Arrow] = field(default_factory=list)  # of each stored report; other test rows are left out
    truth_repeats: bool = False  # whether it is there several times over, once all rows have shown that

    @property
    def case_columns(self) -> list[str]:
        return self.cases.key if self.cases.has_rows else []

    @property
    def time_columns(self) -> list[str]:
        return list(filter(None, (self.config.data.time, self.config.data.origin)))

    @property
    def id_columns(self) -> list[str]:
        return self.cases.key or as_list(self.config.data.id)

    @property
    def truth_columns(self) -> list[str]:
        return [DATASET_TRUTH] if self.config.data.dataset else self.config.data.truth_columns

    @property
    def given_runs(self) -> list[Run]:
        return [run for run in self.runs if not run.gives.estimator]

    def gives(self, run: str) -> RunConfig:
        return next(own.gives for own in self.runs if own.key == run)

    @cached_property
    def roles(self) -> dict[Key, str]:
        """The main table's columns that `data` and `costs` name, by their key."""
        data = self.config.data
        named = {"truth": self.truth_columns, "split": [data.parts.column] if data.parts else []}
        named |= {
            role: as_list(getattr(data, role))
            for role in ("id", "count", "group", "fold", "time", "series", "origin", "query", "item", "sequence")
        }
        named["weight"] = [data.weight.balance] if isinstance(data.weight, BalanceConfig) else as_list(data.weight)
        columns: dict[Key, str] = {}
        for role, names in named.items():
            is_list = bool(names[1:]) or isinstance(getattr(data, role), list)
            columns |= {("data", role, at) if is_list else ("data", role): name for at, name in enumerate(names)}
        return columns | {("costs", kind): column for kind, column in self.config.cost_columns.items()}

    @cached_property
    def main_columns(self) -> dict[Key, str]:
        """All that the config names in the main table, but for models' own."""
        config, columns = self.config, dict(self.roles)
        for at, parts in enumerate(config.slicings):
            columns |= {
                ("slices", at, index) if parts[1:] else ("slices", at): part.column for index, part in enumerate(parts)
            }
        columns |= {("data", "features", at): column for at, column in enumerate(config.data.features or [])}
        columns |= {("data", "where", column): column for column in config.data.filters}
        listed = config.segments if isinstance(config.segments, list) else []
        columns = {
            key: name for key, name in columns.items() if not (config.data.origin and name == config.step_column)
        }
        return columns | {("segments", at): column for at, column in enumerate(listed)}

    @cached_property
    def _named(self) -> set[str]:
        return _headers([*self.roles.values(), *(column for run in self.runs for column in run.columns.values())])

    @cached_property
    def _others(self) -> set[str]:
        filters = (column for run in self.runs for column in run.gives.filters)
        return _headers([*self.main_columns.values(), *self.config.report.columns, *filters])

    def wants(self, header: str) -> bool:
        """Whether anything is read from this folded header."""
        if header in self._others:
            return True
        shapes = {pattern for run in self.runs for pattern in run.patterns} - {PLACEHOLDER}
        return header in self._named or any(captured(pattern, header) for pattern in shapes)

    def spare_headers(self, head: Table) -> list[str]:
        """Of a wide table, those on both sides of its features."""
        names = dict.fromkeys([*head.names[:_MOST_SPARE], *head.names[-_MOST_SPARE // 4 :]])
        return [name for name in names if not self.wants(folded(name))]

    def claimed(self, table: Table, besides: str | None = None) -> set[str]:
        """The folded headers that have a role. With `besides`, those of that pattern and of looser ones stay free."""
        claimed = set(self._named)
        for run in self.runs:
            claimed.update(map(folded, run.gives.filters))
            for pattern in run.patterns:
                if len(pattern) > len(besides or PLACEHOLDER):
                    claimed.update(map(folded, offered(pattern, table).values()))
        return claimed

    def outputs_and_roles(self, table: Table, classes: Classes) -> set[str]:
        """As `claimed`, once the classes say which headers a bare pattern means."""
        patterns = {pattern for run in self.runs for pattern in run.patterns}
        by_class = (
            header
            for pattern in patterns
            for label, header in offered(pattern, table).items()
            if classes.find(label) is not None
        )
        return self.claimed(table) | set(map(folded, by_class))

    def file_of(self, section: FileConfig) -> tuple[FileKey, FileConfig]:
        """The file that a section reads, and how, with what it inherits from `data`."""
        data = self.config.data
        file = FileConfig(
            path=section.path or data.path,
            encoding=section.encoding or data.encoding,
            sheet=section.sheet,
            decimal=section.decimal,
            format=section.format,
        )
        if data.path in (None, file.path):
            file.sheet, file.decimal = file.sheet or data.sheet, file.decimal or data.decimal
            file.format = file.format or data.format
        if file.format == "trec" and isinstance(data.query, str) and data.item:
            file = TrecFile(**file.model_dump(), names={"query": data.query, "item": data.item})
        return (self.origin.resolve(str(file.path)), file.sheet), file


def _by_pattern(pattern: str, origin: Origin, key: Key) -> list[str]:
    path = origin.resolve(pattern)
    found = named_matches(pattern, path) if is_pattern(path) or path.is_dir() else [pattern] * path.exists()
    if not found:
        raise ConfigError(key, f'no file matches {quoted(pattern)}. Give a pattern such as "net/seed*.csv".')
    return found


def make_job(config: Config, origin: Origin, cases: CaseRule, rows_of: Callable[[Job, Run], Table]) -> Job:
    """`rows_of` gives a run's rows, in which the runs of a long table are found."""
    runs: list[Run] = []
    for name, model in config.models.items():
        listed = [] if model.report else model.listed_runs
        for index, gives in enumerate(listed):
            if config.scores and not gives.estimator:
                gives = gives.model_copy(update={"scores": {key: key for key in config.scores} | (gives.scores or {})})
            runs.append(
                Run(
                    name,
                    index,
                    gives,
                    ("models", name, "runs", index) if isinstance(model.runs, list) else ("models", name),
                )
            )
    unexpanded, expanded = Job(config, origin, runs, cases), list[Run]()
    for run in runs:
        how, key = config.models[run.model].runs, (*run.place, "runs")
        changes: list[dict[str, object]] = []
        if isinstance(how, str):
            changes = [{"path": path} for path in _by_pattern(how, origin, key)]
        elif isinstance(how, RunColumn):
            table = rows_of(unexpanded, run)
            cells = one_spelling(table.coded(how.column))
            if (empty := cells.codes < 0).any():
                raise table.error(int(empty.argmax()), how.column, "the run is missing. Give every row its run.")
            changes = [{"where": (run.gives.where or {}) | {how.column: value}} for value in cells.values]
        if len(changes) > limits.RUNS:
            raise ConfigError(key, f"{len(changes):,} runs pass the limit of {limits.RUNS}.")
        copies = [
            Run(run.model, at, run.gives.model_copy(update=change), run.place) for at, change in enumerate(changes)
        ]
        expanded += copies or [run]
    return Job(config, origin, expanded, cases)
