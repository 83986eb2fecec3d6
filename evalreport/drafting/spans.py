"""Drafts `task: spans`, from a row for each token or from lists of tags."""

import re

import numpy as np

from evalreport.config.schema import OPEN
from evalreport.drafting import vocabulary
from evalreport.drafting.entries import Entry, ModelDraft, TaskDraft, TrueColumns, one_or_list
from evalreport.drafting.input_file import InputFile
from evalreport.errors import EvalReportError, examples

_TAG = re.compile(r"O|[BIESLU]-.+")
_TRUE_TAGS = r"((true|gold|ner|bio|iob|entity)_)*(tags?|ner|labels?|true|gold)|references?|(正解)?タグ"


def _tag_columns(file: InputFile) -> list[str]:
    tags = {column: file.label_lists(column) or file.labels(column) for column in file.columns}
    return [column for column, found in tags.items() if found and all(map(_TAG.fullmatch, found))]


def _taggers(file: InputFile, free: list[str]) -> list[ModelDraft]:
    columns = [column for column in _tag_columns(file) if column in free]
    named = [column for column in columns if column in file.outputs]  # beside them, chunk tags are a feature
    names = {column: file.hint(column).model for column in named} or {column: column for column in columns}
    return [ModelDraft(names[column]).add(Entry("prediction", column, "it holds tags"), column) for column in names]


def _stretches(file: InputFile) -> list[str]:
    """The columns whose every value covers one stretch of rows, the finest first."""
    tags = _tag_columns(file)
    columns = [column for column in file.free if column not in tags and file.values(column)]
    changes = {column: np.count_nonzero(np.diff(file.combinations(column))) + 1 for column in columns}
    found = [column for column in columns if changes[column] == file.distinct(column) <= len(file.table) / 1.5]
    return sorted(found, key=file.distinct, reverse=True)


def guess_spans(files: list[InputFile], given: str | None) -> TaskDraft | None:
    tagged = [(file, column) for file in files for column in _tag_columns(file)]
    tags = {tag for file, column in tagged for tag in file.label_lists(column) or file.labels(column)}
    # Classes such as B-cell and E-mail have no O, and no I-.
    if not (tagged[1:] and len(tags) > 1 and any(tag[0] in "OI" for tag in tags)):
        return None
    usual = {file: [*file.find(*vocabulary.TRUTH), *file.matching(_TRUE_TAGS)] for file in files}
    names = [(file, column) for file in files for column in (file.find(given) if given else usual[file])]
    if not (named := [pair for pair in names if pair in tagged]):
        if names:
            return None
        raise EvalReportError(f"{files[0].name}: name the true tags with --truth: {examples(c for _, c in tagged)}.")
    main, column = named[0]
    task = TaskDraft("spans", f"{column} holds tags such as B-PER", TrueColumns(main, [column]), _taggers)
    if main.label_lists(column):
        return task
    stretches, sentences = _stretches(main), main.matching(r"(sent(ence)?|seq(uence)?)(_.+)?|文(id|番号)?")
    documents = main.matching(r"(doc(ument)?|article|文書)_?(id)?")[:1]
    task.key = [column for column in stretches if column in sentences or not sentences][:1]
    if sentences and documents and not task.key:  # each document numbers its sentences anew
        task.key = [*documents, sentences[0]]
    task.data.append(Entry("sequence", one_or_list(task.key or [OPEN]), "it tells the sentences apart"))
    for document in documents if documents != task.key else []:
        main.take("group", document)
        task.data.append(Entry("group", document, "the sentences of one document are not independent"))
    return task
