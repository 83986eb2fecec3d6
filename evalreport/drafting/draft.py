"""Writes the config that `init` prints."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evalreport.config.paths import text_name
from evalreport.config.schema import FileConfig
from evalreport.drafting import guessing
from evalreport.drafting.guessing import Guess, named
from evalreport.errors import EvalReportError, examples, quoted, suggestion
from evalreport.inputs.labels import usual_pair
from evalreport.tables.formats import open_table
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.text import folded, printable


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[\w.][\w./-]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _line(depth: int, key: str, value: str | dict[str, str], reason: str | None = None, *, active: bool = True) -> str:
    if isinstance(value, dict):
        text = "{" + ", ".join(f"{_scalar(label)}: {_scalar(column)}" for label, column in value.items()) + "}"
    else:
        text = _scalar(value)
    line = f"{'  ' * depth}{'' if active else '# '}{key}: {text}"
    return f"{line:<40}  # guess: {printable(reason)}" if reason else line


@dataclass(frozen=True)
class _Files:
    tables: list[Table]
    main: Table
    truth: str
    id: str | None
    roles: dict[str, str]


def _open(files: list[Path], truth: str | None, encoding: str | None, sheet: str | None) -> _Files:
    names: tuple[str, ...] = (truth,) if truth else guessing.TRUTH_NAMES
    usual = set(map(folded, (*names, *guessing.ID_NAMES)))
    tables = []
    for file in files:
        options = FileConfig(path=text_name(file), encoding=encoding, sheet=sheet)
        try:
            tables.append(open_table(file, options, usual.__contains__))
        except EvalReportError as error:
            hint = " For `init`, pass it as --encoding." if "`encoding" in str(error) else ""
            raise EvalReportError(f"{error}{hint}") from None
    if not truth and any({"Label", "Score"} <= set(table.names) for table in tables):  # PyCaret 2's predictions
        names = tuple(name for name in names if name != "label")
    if not truth and tables[0].names == ["0"]:  # an array of true values, given first
        names = (*names, "0")
    found = next(((table, column) for name in names for table in tables if (column := named(table, (name,)))), None)
    if found is None:
        problem = (
            f"no file has the column {quoted(truth)}." if truth else "name the column of true values with --truth."
        )
        raise EvalReportError(f"{tables[0].name}: {problem} {suggestion(truth or '', tables[0].names)}")
    main, truth = found
    roles = {role: column for role, usual_names in guessing.ROLE_NAMES.items() if (column := named(main, usual_names))}
    candidates = [*filter(None, [named(main, guessing.ID_NAMES)])]
    candidates += [column for column in main.names if re.search(r"[_ ]id$|ID$", column) and column != truth]
    joinable = [table for table in tables if not table.is_array]
    if joinable[1:]:  # a key that the files share may have any name
        candidates += [
            column for column in main.names if column and column != truth and guessing.could_be_key(main, column)
        ]
    ids = (column for column in candidates if all(table.positions(column) for table in joinable))
    unique = next((column for column in ids if len(main.coded(column).values) == len(main)), None)
    roles = {role: column for role, column in roles.items() if column not in (unique, truth)}
    return _Files(tables, main, truth, unique, roles)


def _data(files: _Files, *, truth_given: bool, encoding: str | None, sheet: str | None) -> Iterator[str]:
    yield "data:"
    yield _line(1, "path", files.main.name)
    yield from (_line(1, key, value) for key, value in (("encoding", encoding), ("sheet", sheet)) if value)
    yield _line(1, "truth", files.truth, None if truth_given else "by its name")
    if files.id:
        yield _line(1, "id", files.id, "its values are unique, and every file has it")
    for role, column in files.roles.items():
        # Training rows must not pass for test rows; the other roles are the user's to switch on.
        is_split = role == "split" and {"train", "test"} <= set(map(likeness, files.main.coded(column).values))
        yield _line(1, role, column, "it holds train and test" if is_split else "remove the # if so", active=is_split)


def _models(files: _Files, task: str, classes: list[str], sheet: str | None) -> Iterator[str]:
    taken = {files.truth, *files.roles.values(), *filter(None, [files.id, named(files.main, guessing.ID_NAMES)])}
    found: list[tuple[Table, Guess]] = []
    for table in files.tables:
        own = {table.names[position] for column in taken for position in table.positions(column)}
        must_predict = table is not files.main or len(files.tables) == 1
        guesses = guessing.guess_models(table, task, classes, own, any_name=must_predict)
        if table is not files.main and (not guesses or table.is_array):
            # A submission names its column as the truth does.
            guesses = guessing.guess_models(table, task, classes, own - {named(table, (files.truth,))})
            guesses = [replace(guess, name=None) if guess.name == files.truth else guess for guess in guesses]
        if must_predict and not guesses:
            raise EvalReportError(
                f"{table.name}: no column looks like a {task} prediction of {quoted(files.truth)}"
                f"{f', which holds {examples(classes)}' if classes else ''}. Its columns are "
                f"{examples(table.names)}. Write the config by hand, or pass another --truth."
            )
        found += [(table, guess) for guess in guesses]
    yield "models:"
    names: set[str] = set()
    for table, guess in found:
        stem = Path(table.name.removesuffix(".gz")).stem
        choices = [guess.name or stem, f"{stem} {guess.name}" if guess.name else table.name, f"{stem} {len(names) + 1}"]
        is_shared = sum((other.name or Path(at.name).stem) == choices[0] for at, other in found) > 1
        names.add(name := next(choice for choice in choices[is_shared:] if choice not in names))
        yield f"  {_scalar(name)}:"
        if table is not files.main:
            yield _line(2, "path", table.name)
            yield from [_line(2, "sheet", sheet)] if sheet else []
        yield from (_line(2, key, value, reason) for key, (value, reason) in guess.keys.items())


def draft_config(
    paths: list[Path], truth: str | None, positive: str | None, encoding: str | None, sheet: str | None
) -> str:
    files = _open(paths, truth, encoding, sheet)
    task, classes, reason = guessing.guess_task(files.main, files.truth)
    lines = [
        "# Check each line marked as a guess. Paths are relative to this file, so save it in the current folder.",
        _line(0, "task", task, reason),
    ]
    if positive is not None:
        lines.append(_line(0, "positive", positive))
    elif task == "binary" and not usual_pair(classes):
        lines.append(f"{'positive:':<40}  # FILL THIS IN: which of {examples(classes)} do the models look for?")
    lines += ["", *_data(files, truth_given=truth is not None, encoding=encoding, sheet=sheet)]
    return "\n".join([*lines, "", *_models(files, task, classes, sheet), ""])
