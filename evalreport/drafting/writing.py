"""Writes a draft as YAML, and what became of each column."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from evalreport.config.schema import OPEN
from evalreport.drafting.entries import ConfigDraft, Entry, Value
from evalreport.drafting.files import SEED_NUMBER
from evalreport.drafting.input_file import InputFile
from evalreport.errors import examples
from evalreport.text import printable

_RUN_NUMBER = re.compile(rf"{SEED_NUMBER.pattern}|[ _./-]*fold[ _=-]?\d+", re.IGNORECASE)
_HEADING = "# Check each line marked as a guess. Paths are relative to this file, so save it in the current folder."


def _flow(value: Value) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if value == OPEN or (re.fullmatch(r"-?[\w.][\w./-]*", value) and value.lower() != "null"):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


def _lines(entries: list[Entry], depth: int) -> Iterator[str]:
    for entry in entries:
        value = "" if entry.value is None else _flow(entry.value)
        text = f"{'  ' * depth}{'' if entry.active else '# '}{entry.key}: {value}"
        lead = "optional" if not entry.active else OPEN if entry.value is None or OPEN in value else "guess"
        yield f"{text:<40}  # {lead}: {printable(entry.reason)}" if entry.reason else text


def _model_names(draft: ConfigDraft) -> list[str]:
    """The shortest that tell the models apart."""
    counts, names = Counter(model.name or file.stem for file, model in draft.models), list[str]()
    for file, model in draft.models:
        choices = [f"{file.stem} {model.name}" if model.name else file.name, f"{file.stem} {len(names) + 1}"]
        if counts[model.name or file.stem] == 1:
            choices.insert(0, model.name or file.stem)
        names.append(next(choice for choice in choices if choice not in names))
    return names


def _merge_seeds(models: dict[str, list[Entry]]) -> Iterator[tuple[str, list[Entry]]]:
    """Models such as rf_seed0 and rf_seed1 are the runs of one. Side by side, they would name false winners."""
    families: dict[str, list[str]] = {}
    for name, entries in models.items():
        stem = _RUN_NUMBER.sub("", name).strip(" _./-") or "model"
        is_run = _RUN_NUMBER.search(name) and stem not in models and all(entry.key != "runs" for entry in entries)
        families.setdefault(stem if is_run else name, []).append(name)
    for stem, names in families.items():
        runs = [models[name] for name in names]
        shared = [entry for entry in runs[0] if all(entry in run for run in runs)]
        own = [{entry.key: entry.value or "" for entry in run if entry.active and entry not in shared} for run in runs]
        yield (
            (stem, [*shared, Entry("runs", own, "named alike but for a seed or a fold")])
            if runs[1:]
            else (names[0], shared)
        )


def as_yaml(draft: ConfigDraft) -> str:
    lines = [_HEADING, *_lines(draft.settings, 0)]
    if any(entry.active for entry in draft.data):
        lines += ["", "data:", *_lines(draft.data, 1)]
    lines += ["", "models:"]
    models = [list(model.entries.values()) for _, model in draft.models]
    for name, entries in _merge_seeds(dict(zip(_model_names(draft), models, strict=True))):
        lines += [f"  {_flow(name)}:", *_lines(entries, 2)]
    return "\n".join([*lines, ""])


def account(files: list[InputFile]) -> Iterator[str]:
    """As comments, so that the config stays valid if both streams are saved together."""
    for file in files:
        by_role: dict[str, list[str]] = {}
        for column in dict.fromkeys([*file.roles, *file.columns]):
            by_role.setdefault(file.roles.get(column, "left out, as no role fits"), []).append(column)
        yield printable(f"# {file.runs or file.name}")
        for role in sorted(by_role, key=lambda role: role.startswith("left out")):
            yield printable(f"#   {role}: {examples(by_role[role])}")
