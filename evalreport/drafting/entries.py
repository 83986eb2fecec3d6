"""What a draft is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from evalreport.drafting.input_file import InputFile

Value: TypeAlias = "str | Sequence[Value] | Mapping[str, Value]"


@dataclass(frozen=True)
class Entry:
    """One line of the config. A key that `run` cannot do without is left open as None, and any other as `OPEN`."""

    key: str
    value: "Value | None"
    reason: str | None = None
    active: bool = True


@dataclass
class ModelDraft:
    name: str | None  # None if only the file names it
    entries: dict[str, Entry] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # all that it reads
    needs_class_order: bool = False

    def add(self, entry: Entry, *columns: str) -> "ModelDraft":
        self.entries[entry.key] = entry
        self.columns += columns
        return self


@dataclass(frozen=True)
class TrueColumns:
    file: InputFile
    columns: list[str]
    reason: str | None = None


@dataclass
class TaskDraft:
    name: str
    reason: str
    truth: TrueColumns  # with no columns, if each row already holds its score
    find_models: Callable[[InputFile, list[str]], list[ModelDraft]]  # among these columns of a file
    classes: list[str] = field(default_factory=list)
    settings: list[Entry] = field(default_factory=list)
    data: list[Entry] = field(default_factory=list)
    key: list[str] | None = None  # the columns that name a row, where the task has keys of its own for them


@dataclass
class ConfigDraft:
    settings: list[Entry]
    data: list[Entry]
    models: list[tuple[InputFile, ModelDraft]]
    main: InputFile  # the file that the keys under `data` are read from
    files: list[InputFile]


def one_or_list(columns: list[str]) -> Value:
    return columns if columns[1:] else columns[0]
