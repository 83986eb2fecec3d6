"""What a summary found, as stored in its `results.json`."""

from typing import Literal

from evalreport.results import SCHEMA_VERSION, Comparison, Measure, Record, Standing


class DataSet(Record):
    name: str
    title: str | None
    n: int
    fingerprint: str
    results_sha256: str
    estimates: dict[str, Measure]  # of the models that have a value


class Friedman(Record):
    statistic: float | None  # None if all models tie on every data set
    p_value: float | None


class Contest(Comparison):
    """Two models over the data sets. `difference` is the median of their differences."""

    wins: int
    ties: int
    losses: int
    signed_rank_sum: float  # positive if it favours `model`


class Summary(Record):
    kind: Literal["summary"] = "summary"
    schema_version: int = SCHEMA_VERSION
    metric: str
    direction: str
    alpha: float
    fewest_data_sets: int
    verdict: Standing
    mean_ranks: dict[str, float]  # the best first
    friedman: Friedman
    comparisons: list[Contest]
    missing: dict[str, list[str]]  # for each model that is not ranked, the data sets on which it has no value
    data_sets: list[DataSet]
