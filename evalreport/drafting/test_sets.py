"""Drafts `test_sets`: from several targets of a regression, and from files that differ only in a word for the set."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from evalreport.config.paths import system_name, text_name
from evalreport.config.schema import TEST_SET
from evalreport.drafting.by_class import in_columns
from evalreport.drafting.entries import ConfigDraft, Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.vocabulary import label_of
from evalreport.errors import EvalReportError, examples
from evalreport.inputs.class_columns import PLACEHOLDER

_SET_WORD = re.compile(
    r"(?<![a-z])(internal|external|temporal|prospective|ood|holdout|test\d?|val(id(ation)?)?|dev|train(ing)?"
    r"|(site|hospital|cent(er|re)|cohort)[_-]?(\d+|[a-z]))(?![a-z])|[内外]部",
    re.IGNORECASE,
)
_LATER_SET = re.compile("external|temporal|prospective|ood|oot|外部", re.IGNORECASE)


def several_targets(truth: TrueColumns) -> TaskDraft:
    if truth.file.matrix(truth.columns) is None:
        raise EvalReportError(
            f"{truth.file.name}: {examples(truth.columns)} do not all hold numbers. Pass one of them as --truth."
        )
    names = list(map(label_of, truth.columns))

    def find_models(file: InputFile, free: list[str]) -> list[ModelDraft]:
        outputs = list(in_columns(file, names, free))
        models = []
        for output in [output for output in outputs if output.hint.is_output] or outputs:
            entry = Entry("prediction", str(output.value).replace(PLACEHOLDER, TEST_SET), "one for each target")
            models.append(ModelDraft(output.hint.model).add(entry, *output.columns))
        return models

    sets = {name: {"truth": column} for name, column in zip(names, truth.columns, strict=True)}
    settings = [Entry("test_sets", sets, "each target is evaluated on its own")]
    return TaskDraft("regression", "the targets hold measured numbers", truth, find_models, settings=settings)


def _standing(name: str) -> tuple[bool, bool]:
    """The first set is the one that the others are measured from."""
    return name.lower().startswith("train"), bool(_LATER_SET.search(name))


def in_order(file: InputFile, split: list[Entry]) -> Iterator[Entry]:
    """Sets follow their first rows, unless that puts an external one first."""
    for column in (str(entry.value) for entry in split if entry.key == "test_set"):
        names = list(file.filters[column][0]) if column in file.filters else file.labels(column)
        if len(set(map(_standing, names))) > 1:
            yield Entry("test_sets", {name: {} for name in sorted(names, key=_standing)}, "shifts are from the first")


def files_by_set(paths: list[Path]) -> dict[str, dict[str, str]]:
    """Each set's files by their pattern, if every file has its like in every set."""
    names = list(dict.fromkeys(map(text_name, paths)))
    for position in range(3):  # a folder may have such a word too
        sets: dict[str, dict[str, str]] = {}
        for name in names:
            for found in list(_SET_WORD.finditer(name))[position:][:1]:
                sets.setdefault(found[0], {})[name[: found.start()] + TEST_SET + name[found.end() :]] = name
        is_whole = sum(map(len, sets.values())) == len(names)
        if len(sets) > 1 and is_whole and len(set(map(frozenset, sets.values()))) == 1:
            return dict(sorted(sets.items(), key=lambda item: _standing(item[0])))
    return {}


def for_each_set(sets: dict[str, dict[str, str]], draft_one: Callable[[list[Path]], ConfigDraft]) -> ConfigDraft:
    """The first set's draft, with patterns in place of its files."""
    word, first = next(iter(sets.items()))
    draft = draft_one([Path(system_name(name)) for name in first.values()])
    patterns = {name: pattern for pattern, name in first.items()}
    if any(entry.key in ("test_sets", "test_set") for entry in (*draft.settings, *draft.data)):
        raise EvalReportError(f"{examples(sets)} seem to be test sets, and each holds several. Pass the files of one.")
    main = patterns.get(draft.main.runs or draft.main.name)
    paths = {name: {"path": own[main or next(iter(own))]} for name, own in sets.items()}
    draft.settings.append(Entry("test_sets", paths, "the files differ only in this word"))
    draft.data = [entry for entry in draft.data if entry.key != "path"]
    for file, model in draft.models:
        file.stem = re.sub(rf"[_ .-]*{re.escape(word)}", "", file.stem).strip("_ .-") or "model"
        for key in {"path", "runs"}.intersection(model.entries):
            if pattern := patterns.get(str(model.entries[key].value)):
                model.entries[key] = replace(model.entries[key], value=pattern)
    return draft
