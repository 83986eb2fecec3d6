"""From a config to `Predictions`: open, read, drop, fit, and divide into test, training and slices."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from evalreport.config.loading import Origin
from evalreport.config.schema import Config, SliceConfig, SplitConfig
from evalreport.errors import ConfigError, EvalReportError, examples, quoted
from evalreport.inputs.class_columns import PLACEHOLDER
from evalreport.inputs.fingerprint import fingerprint
from evalreport.inputs.labels import Classes
from evalreport.inputs.missing import Reader
from evalreport.inputs.reading import claimed_columns, read_sample
from evalreport.inputs.slicing import find_slice, lookalike_notes, read_slicing
from evalreport.inputs.sources import open_sources, patterns, truth_columns
from evalreport.predictions import Array, Predictions, Sample, Slicing
from evalreport.results import Fitting, Note
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Arrow, Table, line_of
from evalreport.text import folded


@dataclass
class Inputs:
    predictions: Predictions
    notes: list[Note]
    lengths: dict[str, int]
    fitting: Fitting | None
    saved: dict[str, bytes]  # files for the report folder, by name


@dataclass
class _Rows:
    """The rows still in play, and what is known of each."""

    table: Table
    sample: Sample
    ids: Arrow | None
    is_test: Array | None
    folds: Slicing | None = None
    notes: list[Note] = field(default_factory=list)

    def take(self, index: Array) -> "_Rows":
        ids = None if self.ids is None else self.ids.take(index)
        is_test = None if self.is_test is None else self.is_test[index]
        return _Rows(self.table.take(index), self.sample.take(index), ids, is_test, None, self.notes)


def read_inputs(config: Config, origin: Origin, frame: Any = None) -> Inputs:
    sources = open_sources(config, origin, frame)
    main, by_model, ids, notes, is_test = sources.main, sources.by_model, sources.ids, sources.notes, None
    if split := config.data.parts:
        kept, is_test, left_out = _read_split(main, split, drop=config.data.missing == "drop")
        if left_out:
            notes.append(left_out)
            views = {id(table): table.take(kept) for table in (main, *by_model.values())}
            main, by_model = views[id(main)], {name: views[id(table)] for name, table in by_model.items()}
            ids = None if ids is None else ids.take(kept)
    reader = Reader(len(main), drop=config.data.missing == "drop")
    sample, truth = read_sample(config, main, by_model, reader)
    if config.data.fold and (is_test is None or config.estimators):
        reader.labels(main, config.data.fold)
    rows = _Rows(main, sample, ids, is_test, notes=notes)
    complete, dropped = reader.complete_rows()
    notes += dropped
    rows = rows if complete is None else rows.take(complete)
    fitting, saved = _fit(config, rows) if config.estimators else (None, {})
    train, test = _train_and_test(config, rows)
    slicings = [read_slicing(test.table, parts, ("slices", at)) for at, parts in enumerate(config.slicings)]
    folds = rows.folds or _fold_column(config, test.table)
    slicings = [folds, *slicings] if folds else slicings
    notes += lookalike_notes(slicings)
    predictions = Predictions(
        test.sample,
        train,
        slicings,
        truth.display_order,
        partial(_row_name, test.ids, test.table.lines, test.table.rows),
        "id" if test.ids is not None else test.table.unit,
        fingerprint(test.sample, test.ids),
        Classes(test.sample.classes).find,
        partial(find_slice, slicings),
    )
    return Inputs(predictions, notes, sources.lengths, fitting, saved)


def _row_name(ids: Arrow | None, lines: Array | int, rows: Array | None, row: int) -> str:
    return str(line_of(lines, rows, row) if ids is None else ids[row].as_py())


def _fold_column(config: Config, table: Table) -> Slicing | None:
    if not config.data.fold:
        return None
    return read_slicing(table, [SliceConfig(column=config.data.fold)], ("data", "fold"), is_folds=True)


def _read_split(table: Table, split: SplitConfig, *, drop: bool) -> tuple[Array, Array, Note | None]:
    """The training and test rows, which of those are test rows, and a note on the others."""
    sides = {likeness(split.train): 0, likeness(split.test): 1}
    if len(sides) < 2:
        raise ConfigError(("data", "split"), "`train` and `test` name the same value.")
    cells = Reader(len(table), drop=drop).labels(table, split.column).cells
    side = cells.mapped([sides.get(likeness(value), -1) for value in cells.values])
    if not (side == 1).any():
        raise ConfigError(
            ("data", "split"),
            f"no row of {quoted(split.column)} is {quoted(split.test)}; its values are {examples(cells.values)}. "
            f"Name yours, as in {{column: {split.column}, train: fit, test: holdout}}.",
        )
    kept = np.flatnonzero(side >= 0)
    others = [value for value in cells.values if likeness(value) not in sides] + [""] * bool((cells.codes < 0).any())
    note = Note(code="rows_dropped", variant="split", params={"count": len(table) - len(kept), "values": others[:20]})
    return kept, side[kept] == 1, note if len(kept) < len(table) else None


def _train_and_test(config: Config, rows: _Rows) -> tuple[Sample | None, _Rows]:
    train, test = None, rows
    if rows.is_test is not None and not rows.is_test.all():
        if not rows.is_test.any():
            raise EvalReportError(f"{rows.table.name}: no rows are left, since every test row has a missing value.")
        train, test = rows.sample.take(~rows.is_test), rows.take(np.flatnonzero(rows.is_test))
        if train.group is not None and test.sample.group is not None:
            shared = len(np.intersect1d(train.group, test.sample.group))
            rows.notes.extend([Note(code="group_leak", params={"count": shared})] * bool(shared))
    if test.sample.weight is not None and not test.sample.weight.any():
        raise ConfigError(("data", "weight"), "every evaluated row has a weight of 0, so nothing can be measured.")
    return train, test


def _feature_columns(config: Config, table: Table) -> list[str]:
    if config.data.features:
        for column in config.data.features:
            if folded(column) in map(folded, truth_columns(config)):
                raise ConfigError(("data", "features"), f"{quoted(column)} is the truth, so it cannot be a feature.")
        return list(dict.fromkeys(config.data.features))
    if any(PLACEHOLDER in patterns(model) for model in config.models.values()):
        raise ConfigError(("data", "features"), 'list the features, since "{class}" could match any column.')
    claimed = claimed_columns(config, table)
    # An unnamed column is a saved row index, which can give the truth away in a sorted file.
    named = (name for name in table.names if name and not name.startswith(("Unnamed: ", "__index_level_", "...")))
    if columns := [name for name in dict.fromkeys(named) if folded(name) not in claimed]:
        return columns
    raise ConfigError(("data", "features"), f"{table.name} has no column left to fit on.")


def _fit(config: Config, rows: _Rows) -> tuple[Fitting, dict[str, bytes]]:
    """Adds the estimators' outputs to `rows`, with the split or folds that they were made on."""
    from evalreport.fitting import estimators as fitting
    from evalreport.fitting import export

    features, stratified = fitting.read_features(rows.table, _feature_columns(config, rows.table)), False
    every = np.arange(len(rows.sample))
    if rows.is_test is not None:
        scheme, division = "split_column", [(every[~rows.is_test], every[rows.is_test])]
    elif given := _fold_column(config, rows.table):
        rows.folds = given
        scheme, division = "fold_column", [(np.setdiff1d(every, test), test) for test in given.indices()]
    else:
        scheme, (division, stratified) = "folds" if config.folds else "holdout", fitting.divide(config, rows.sample)
        fold = np.full(len(every), -1, np.int16)
        for index, (_, test) in enumerate(division):
            fold[test] = index
        if config.folds:
            column = "fold" if not rows.table.positions("fold") else "fitted_fold"
            rows.folds = Slicing([{column: str(index + 1)} for index in range(config.folds)], fold, is_folds=True)
        else:
            rows.is_test = fold == 0
    if not all(len(train) for train, _ in division):
        raise ConfigError(("data", "split" if config.data.split else "fold"), "no rows are left to fit on.")
    outputs = dict(rows.sample.outputs)
    for name in config.estimators:
        outputs[name], notes = fitting.fit_model(config, name, rows.sample, features, division)
        rows.notes.extend(notes)
    rows.sample = replace(rows.sample, outputs={name: outputs[name] for name in config.models})
    numeric = list(features.select_dtypes("number"))
    described: dict[str, Any] = {
        "scheme": scheme,
        "folds": len(division) if rows.folds else None,
        "stratified": stratified,
    }
    described |= {"numeric": numeric, "categorical": [column for column in features if column not in numeric]}
    return Fitting.model_validate(described), export.export(rows.sample, _roles(config, rows))


def _roles(config: Config, rows: _Rows) -> dict[str, Arrow]:
    roles: dict[str, Arrow] = {
        part.column: rows.table.texts(part.column) for parts in config.slicings for part in parts
    }
    if rows.ids is not None and config.report.row_ids:
        roles = {"id": rows.ids} | roles
    if rows.is_test is not None:
        roles["split"] = pa.array(np.where(rows.is_test, "test", "train"))
    if rows.folds:
        roles["fold"] = pa.array([next(iter(entry.values())) for entry in rows.folds.slices]).take(rows.folds.codes)
    given = {"weight": rows.sample.weight, "group": rows.sample.group}
    return roles | {name: values for name, values in given.items() if values is not None}
