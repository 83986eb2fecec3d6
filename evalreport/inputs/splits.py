"""Tells training, validation and test rows apart."""

from evalreport.config.schema import SplitConfig
from evalreport.errors import ConfigError, examples, quoted
from evalreport.predictions import Split
from evalreport.tables.spelling import likeness
from evalreport.tables.table import Table
from evalreport.truth import Array

SPLITS: tuple[Split, ...] = ("train", "test", "validation")
TRAIN, TEST, VALIDATION = range(3)


def read_split(table: Table, split: SplitConfig) -> tuple[Array, list[str]]:
    """Each row's index into `SPLITS`, or -1; and the values of the rows that are in none, with "" for empty."""
    named = [value for value in (split.train, split.test, split.validation) if value is not None]
    sides = {likeness(value): side for side, value in enumerate(named)}
    if len(sides) < len(named):
        raise ConfigError(("data", "split"), "two of `train`, `test` and `validation` name the same value.")
    cells = table.coded(split.column)
    others = [value for value in cells.values if likeness(value) not in sides] + [""] * bool((cells.codes < 0).any())
    return cells.mapped([sides.get(likeness(value), -1) for value in cells.values], dtype="int8"), others


def lacking(split: SplitConfig, side: Split, values: list[str]) -> ConfigError:
    return ConfigError(
        ("data", "split"),
        f"no row of {quoted(split.column)} is {quoted(getattr(split, side))}; the other values are {examples(values)}. "
        f"Name yours, as in {{column: {split.column}, train: fit, {side}: holdout}}.",
    )
