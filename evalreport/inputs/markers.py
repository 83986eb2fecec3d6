"""Finds what says that some rows are no test data, though the config takes no notice of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from evalreport.errors import EvalReportError, quoted
from evalreport.inputs.batch import Batch
from evalreport.inputs.job import Job
from evalreport.predictions import MARK
from evalreport.tables.cells import as_text, is_text
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.text import folded

_TRAINING = r"train(ing)?|analysis|in[-_ ]?sample|(学習|訓練)用?"
_HELD_OUT = (
    r"test(ing)?|val(id(ation|ate)?)?|dev|eval(uation)?|assessment|hold[-_ ]?out|out[-_ ]?of[-_ ]?sample"
    r"|(テスト|検証|評価)用?"
)
_SET = r"([-_ ]?(set|data|データ))?"
_SPLIT_FLAG = re.compile(rf"((is|in)[-_ .]?({_TRAINING}|{_HELD_OUT})|train(ing)?|hold[-_ ]?out){_SET}")
_MODEL = re.compile(r"\.?(model([-_ ]?(name|id))?|method|algorithm|learner|estimator|wflow_id|config|モデル名?|手法)")
_RIGHT_OR_WRONG = re.compile(r"acc|correct|pass|match|正")
_FAILURE_FLAG = re.compile(r"(judge|grader|eval(uator)?|parse|scorer?|api)[-_ .]?(fail(ed|ure)?|error)")
_FAILURE_MARKS = (-1.0, -99.0, -999.0, -9999.0)
_MOST_COLUMNS = 200
_MOST_PARTS = 6


def _side(value: str) -> str | None:
    words = {"train": _TRAINING, "test": _HELD_OUT}
    return next(
        (side for side, pattern in words.items() if re.fullmatch(rf"(\d[-_. ])?({pattern}){_SET}", folded(value))), None
    )


def marker_columns(job: Job, head: Table) -> list[str]:
    """The spare columns whose name or first values suggest a marker."""
    if job.config.data.split or job.config.fits:
        return []
    spare = [name for name in head.names[:_MOST_COLUMNS] if not job.wants(folded(name))]
    markers = [
        name for name in spare if any(own.fullmatch(folded(name)) for own in (_SPLIT_FLAG, _FAILURE_FLAG, _MODEL))
    ]
    for name in spare:
        with suppress(EvalReportError):  # an unused column never stops a run by its type
            if is_text((cells := head.cells(name, numeric=True)).type):
                values = pc.unique(as_text(cells)).drop_null()
                markers += [name] * (len(values) <= _MOST_PARTS and any(map(_side, values.to_pylist())))
    return markers


@dataclass(frozen=True)
class Markers:
    """For each column, the kinds of value that it shows, each with its first place. Those of batches add up."""

    seen: dict[tuple[str, str], str] = field(default_factory=dict)

    def __add__(self, later: "Markers") -> "Markers":
        return Markers(self.seen | later.seen | self.seen)

    @classmethod
    def of(cls, job: Job, batch: Batch, columns: list[str]) -> "Markers":
        seen = dict(_odd_marks(job, batch)) if job.config.data.na_values is None and not job.truth_columns else {}
        for column in columns:
            with suppress(EvalReportError):
                cells = batch.table.coded(column, checked=False)
                for value in cells.values[:100]:
                    flag = {"1": "true", "yes": "true", "t": "true", "0": "false", "no": "false", "f": "false"}
                    kind = _side(value) or flag.get(likeness(value), "other")
                    kind = f"model {value}" if _MODEL.fullmatch(folded(column)) else kind
                    seen.setdefault((column, kind), batch.table.place(cells.first_row(value), column))
        return cls(seen)

    def refuse_pooled_models(self) -> None:
        """For a table whose truth is there several times."""
        named = [(column, place) for (column, kind), place in self.seen.items() if kind.startswith("model ")]
        for (column, _), (other, place) in pairwise(sorted(named, key=lambda own: own[0])):
            if column == other:
                raise EvalReportError(
                    f"{place}: the same cases are here again for another model, and would be measured as one. Give "
                    f"each model its rows by `where: {{{column}: …}}`, and name the cases by `data.id`."
                )

    def refuse(self) -> None:
        for (column, kind), place in self.seen.items():
            kinds, name = {other for own, other in self.seen if own == column}, folded(column)
            if kinds >= {"train", "test"} or (kinds == {"true", "false"} and _SPLIT_FLAG.fullmatch(name)):
                raise EvalReportError(
                    f"{place}: this column tells training rows from test rows, which would be measured together. Name "
                    f"it as `data.split`, as in {{column: {column}, train: …, test: …}}, or keep some by `data.where`."
                )
            if kind == "true" and _FAILURE_FLAG.fullmatch(name):
                raise EvalReportError(
                    f"{place}: this says that the row could not be judged, so its mark is no data. Keep the others by "
                    f"`data.where`, or name {quoted(column)} under `slices` to keep them all."
                )
            if kind.startswith("-") and "graded" in kinds and "negative" not in kinds:
                raise EvalReportError(
                    f"{place}: {kind} lies outside the scale of the other marks, as a judge's failure does. Add "
                    f"`na_values: [{kind}]` under `data` and say under `missing` what it counts as, or keep it as a "
                    "mark with `na_values: []`."
                )


def _odd_marks(job: Job, batch: Batch) -> Iterator[tuple[tuple[str, str], str]]:
    for run in job.given_runs:
        output, table = batch.sample.outputs[run.key], batch.by_run[run.key]
        columns = {MARK: str(run.gives.score)} | (run.gives.scores or {})
        for key, marks in ({MARK: output.prediction} | output.marks).items():
            if marks is None:
                continue
            is_odd = np.isin(marks, _FAILURE_MARKS) & (marks != job.config.missing_in(run.gives))
            # -1, 0 and 1 are a scale of their own, unless the name says right or wrong.
            kinds = {"negative": (marks < 0) & ~is_odd, "graded": (marks > 0) & (marks != 1)}
            name = f"{columns[key]} {job.config.score.name if job.config.score else key}"
            kinds["graded"] |= (marks == 0) & bool(_RIGHT_OR_WRONG.search(folded(name)))
            kinds |= {f"{marks[is_odd.argmax()]:g}": is_odd} if is_odd.any() else {}
            for kind, rows in kinds.items():
                if rows.any():
                    yield (f"{run.key}\0{key}", kind), table.place(int(rows.argmax()), columns[key])
