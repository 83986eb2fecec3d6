"""A config from a file or a dict, with errors that give the line."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from evalreport.config import limits, rules, schema
from evalreport.config.paths import system_name
from evalreport.config.schema import Config
from evalreport.config.yaml_text import Document
from evalreport.errors import ConfigError, EvalReportError, Key, quoted, suggestion
from evalreport.text import folded, printable


@dataclass(frozen=True)
class Origin:
    """Where a config came from."""

    file: Path | None = None
    lines: dict[Key, int] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return (self.file.parent if self.file else Path()).absolute()

    def resolve(self, path: str) -> Path:
        # A config written on Windows has backslashes.
        return self.folder / os.path.expanduser(system_name(path.replace("\\", "/")))

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            keys = (error.key[:length] for length in range(len(error.key), 0, -1))
            line = next((f", line {self.lines[key]}" for key in keys if key in self.lines), "")
            raise EvalReportError(f"{self.file or 'config'}{line}: {error}") from None


def load_config(source: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[Config, Origin]:
    values: Any
    if isinstance(source, Mapping):
        values, origin, comments = source, Origin(), {}
    elif not isinstance(source, str | os.PathLike):
        raise EvalReportError(f"a config is a path or a dict, not {type(source).__name__}. Pass a table as `data=`.")
    else:
        document = Document(_read(Path(source)), str(source))
        values, origin, comments = document.values, Origin(Path(source), document.lines), document.comments
    with origin.locating_errors():
        if not isinstance(values, Mapping):
            raise ConfigError((), "a config has the keys `task`, `data` and `models`. `evalreport init` writes one.")
        for key in _open_choices(values, ()):
            comment = comments.get(origin.lines.get(key, 0), "").removeprefix(schema.OPEN)
            why = printable(comment) if comment.startswith(":") else "."
            raise ConfigError(key, f"the draft left this open. Replace {schema.OPEN} with your choice{why}")
        if isinstance(sets := values.get("test_sets"), Mapping):  # a set may be named and no more
            values = {**values, "test_sets": {name: {} if own is None else own for name, own in sets.items()}}
        try:
            config = Config.model_validate({key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            raise _explain(error, values) from None
        rules.check(config)
    return config, origin


def _open_choices(values: Any, key: Key) -> Iterator[Key]:
    if isinstance(values, str) and values.startswith(schema.OPEN):
        yield key
    if isinstance(values, Mapping | list) and "params" not in key:
        for name, value in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from (*_open_choices(name, key), *_open_choices(value, (*key, name)))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
        if len(content) > limits.CONFIG_BYTES:
            raise EvalReportError(f"{path}: a config is limited to {limits.CONFIG_BYTES:,} bytes. Is this a data file?")
        return content
    except OSError as error:
        raise EvalReportError(f"{path}: cannot read the config ({error.strerror}).") from None


def _key_in(values: Any, location: Key) -> Key:
    """The error's location without the names that pydantic gives to the branches of a union."""
    key: list[str | int] = []
    for part in location:
        if (isinstance(values, Mapping) and part in values) or (isinstance(values, list) and isinstance(part, int)):
            values = values[part]  # type: ignore[index]
            key.append(part)
    return tuple(key)


def _keys_of(kind: Any, key: Key) -> list[str]:
    """Those that the section at this key takes."""
    if isinstance(kind, type) and issubclass(kind, schema.Section):
        fields = {info.alias or name: info.annotation for name, info in kind.model_fields.items()}
        return _keys_of(fields.get(str(key[0])), key[1:]) if key else list(fields)
    if get_origin(kind) in (list, dict):
        return _keys_of(get_args(kind)[-1], key[1:]) if key else []
    return [name for part in get_args(kind) for name in _keys_of(part, key)]


def _explain(error: ValidationError, values: Any) -> ConfigError:
    # A misspelt key also leaves one missing, and of a union's branches the one that got furthest was meant.
    fault = max(
        error.errors(),
        key=lambda fault: (
            fault["type"] == "extra_forbidden",
            len(_key_in(values, fault["loc"])),
            not fault["type"].endswith("_type"),
        ),
    )
    key, name, given = _key_in(values, fault["loc"]), str(fault["loc"][-1]), fault["input"]
    if fault["type"] == "extra_forbidden":
        valid = _keys_of(Config, key[:-1])
        sections = (home for home in Config.model_fields if home != "test_sets")
        homes = [
            f"under `{home}`" for home in sections if name in _keys_of(Config, (home,)) + _keys_of(Config, (home, 0))
        ]
        homes = ["at the top level", *homes] if name in Config.model_fields else homes
        advice = f"It belongs {' or '.join(homes)}." if homes and name not in valid else suggestion(name, valid)
        return ConfigError(key, f"unknown key {quoted(name)} here. {advice}")
    if fault["type"] == "missing":
        return ConfigError(key, f"the key `{name}` is missing. Add it.")
    if fault["type"] == "too_long":
        return ConfigError(key, f"{len(given):,} entries pass the limit of {fault['ctx']['max_length']:,}.")
    if fault["type"] in ("model_type", "dict_type"):
        found = "nothing" if given is None else quoted(given)
        return ConfigError(key, f"expected `key: value` pairs here, but found {found}.")
    if fault["type"] == "list_type" and isinstance(given, str):
        return ConfigError(key, f"this takes a list. Write it in brackets, as in [{printable(given)}].")
    if isinstance(given, str) and not given.isascii() and folded(given).isascii():
        return ConfigError(key, f"{quoted(given)} has full-width characters. Write {folded(given)}.")
    rule = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return ConfigError(key, f"{quoted(given)} is not valid. {rule[0].upper()}{rule[1:]}.")
