"""A config's evaluation: one test set, or a loop over several whose findings are then joined."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from evalreport.analyses.declaration import Evaluation
from evalreport.analyses.design import ChosenThresholds, NoValidationRows
from evalreport.config import limits, rules
from evalreport.config.loading import Origin
from evalreport.config.schema import Config
from evalreport.config.test_sets import of_set, spelt_out
from evalreport.errors import ConfigError, EvalReportError, quoted, suggestion
from evalreport.inference import across_sets
from evalreport.inputs.between_sets import first_overlap, refuse_other_outcomes
from evalreport.inputs.job import make_job
from evalreport.inputs.labels import Classes
from evalreport.inputs.sources import Files, locate
from evalreport.inputs.splits import TEST, read_split
from evalreport.metrics.declaration import MetricSpec
from evalreport.pipeline.opening import ReadOptions, opened
from evalreport.pipeline.run import Progress, find, prepare
from evalreport.results import Finding, Findings, TestSetInfo
from evalreport.tables.dataset import Dataset
from evalreport.tables.spelling import identity, spelling
from evalreport.tasks.task import Task


@dataclass
class Experiment:
    origin: Origin
    task: Task
    files: Files
    options: ReadOptions
    own_metrics: Sequence[MetricSpec]
    progress: Progress
    evaluations: dict[str | None, Evaluation] = field(default_factory=dict)  # by test set

    def _checked(self, config: Config) -> Config:
        config = self.task.with_defaults(config)
        self.task.check(config)
        return config

    @contextmanager
    def _prepared(self, config: Config, thresholds: ChosenThresholds | None) -> Iterator[Evaluation]:
        self.progress("Reading")
        with opened(config, self.origin, self.task, self.files, self.options) as (inputs, engine):
            yield prepare(self.task, inputs, engine, self.own_metrics, thresholds)

    def _find(self, name: str | None, config: Config, thresholds: ChosenThresholds | None) -> Findings:
        with self._prepared(config, thresholds) as evaluation:
            self.evaluations[name] = evaluation
            return find(evaluation, self.progress)

    def _main_file(self, config: Config) -> Dataset:
        return self.files.opened[
            locate(make_job(config, self.origin, self.task.cases(config), self.files.rows_of), self.files)[0]
        ]

    def _values_of(self, config: Config, column: str) -> list[str]:
        """The sets that the test rows name, in the order of their first rows."""
        job = make_job(
            config.model_copy(update={"models": {}}), self.origin, self.task.cases(config), self.files.rows_of
        )
        key = self.files.open(job, config.data)
        dataset, names = self.files.opened[key] if key else self._main_file(config), dict[str, str]()
        if not dataset.header.positions(column):
            raise ConfigError(
                ("data", "test_set"),
                f"{dataset.name} has no column {quoted(column)}. {suggestion(column, dataset.names)}",
            )
        for table in dataset.kept_batches(config.data.filters):
            table = (
                table.take((read_split(table, config.data.parts)[0] == TEST).nonzero()[0])
                if config.data.parts
                else table
            )
            cells = table.coded(column)
            if (cells.codes < 0).any():
                raise table.error(int(cells.codes.argmin()), column, "the test set is missing. Name one for every row.")
            if len(cells.values) > limits.TEST_SETS or len(names) > limits.TEST_SETS:
                names |= {value: value for value in cells.values}
                break
            for value in sorted(cells.values, key=cells.first_row):
                names.setdefault(identity(value), spelling(value))
        if not 0 < len(names) <= limits.TEST_SETS:
            raise ConfigError(
                ("data", "test_set"),
                f"its test rows name {len(names):,} sets, and a report takes 1 to {limits.TEST_SETS}.",
            )
        if alike := Classes(names.values()).lookalikes():
            raise ConfigError(
                ("data", "test_set"),
                f"in {dataset.name}, the sets {quoted(alike[0])} and {quoted(alike[1])} differ only in letter case or "
                "width. Spell them alike, or list the sets under `test_sets` to keep them apart.",
            )
        return list(names.values())

    def _of_set(self, config: Config, name: str, *, with_all_rows: bool = False) -> Config:
        alone = of_set(config, name, with_all_rows=with_all_rows)
        rules.check(alone)
        alone, own = self._checked(alone), config.test_sets[name]
        if alone.data.parts and own.path and "split" not in own.model_fields_set:
            whole = alone.model_copy(update={"data": alone.data.model_copy(update={"split": None})})
            if not self._main_file(whole).header.positions(alone.data.parts.column):
                own.split = None  # a file with no such column holds test rows alone, and the stored config says so
                return whole
        return alone

    def _thresholds(self, config: Config, names: list[str]) -> ChosenThresholds | None:
        """Chosen once: on all validation rows of one table, or else on those of the first set that has any."""
        if not any(self.task.rule(key, run) for key, run in rules.given_runs(config)):
            return None
        for name in names:
            for model, own in config.test_sets[name].models.items():
                problem = "a threshold rule is settled once for all sets, so a set cannot have a threshold of its own."
                rules.refuse(own.threshold is not None, ("test_sets", name, "models", model, "threshold"), problem)
        for name in names:
            with _naming(name):
                alone = self._of_set(config, name, with_all_rows=True)
                if alone.data.parts and alone.data.parts.validation:
                    # A lent model has its threshold already, and only one set's rows.
                    models = {model: own for model, own in alone.models.items() if not own.report}
                    alone = alone.model_copy(update={"models": models, "gates": [], "baseline": None})
                    with suppress(NoValidationRows), self._prepared(alone, None) as evaluation:
                        return evaluation.thresholds
        raise ConfigError(("data", "split"), "a threshold rule needs validation rows, and no test set has any.")

    def run(self, config: Config) -> tuple[Config, Findings]:
        """With the config as it is to be stored."""
        if not (config.test_sets or config.data.test_set):
            checked = self._checked(config)
            return config.model_copy(update={"score": checked.score}), self._find(None, checked, None)
        column = config.data.test_set
        config = spelt_out(
            config, list(config.test_sets) or self._values_of(self.task.with_defaults(config), str(column))
        )
        data = {name: of_set(config, name).data for name in config.test_sets}
        truths = {name: own.truth for name, own in data.items()}
        problem = "each set would fit a model of its own. Fit once, and save its predictions for every set."
        rules.refuse(config.fits and len(set(map(str, truths.values()))) < len(truths), ("models",), problem)
        rules.refuse(
            config.pool and len(set(map(str, truths.values()))) > 1,
            ("pool",),
            "sets with different truths cannot be pooled.",
        )
        first, *others = config.test_sets
        # Another truth in the same file is another target, to which the first one's thresholds mean nothing.
        targets = [name for name in others if truths[name] != truths[first] and data[name].path == data[first].path]
        shared, by_set = self._thresholds(config, [name for name in data if name not in targets]), dict[str, Findings]()
        for name in config.test_sets:
            thresholds = self._thresholds(config, [name]) if name in targets else shared
            with _naming(name):
                by_set[name] = self._find(name, self._of_set(config, name), thresholds)
        refuse_other_outcomes({name: self.evaluations[name].inputs for name in by_set if truths[name] == truths[first]})
        alike = {name: by_set[name] for name in others if truths[name] == truths[first]}
        findings = _joined(by_set, set(others).difference(alike))
        findings.shifts = across_sets.shifts(by_set[first], alike)
        if config.pool:
            shared_by = first_overlap({name: self.evaluations[name].inputs for name in by_set})
            problem = f"the test set {quoted(shared_by)} has cases of an earlier one, which pooling would count twice."
            rules.refuse(shared_by is not None, ("pool",), f"{problem} Remove this key, or give each case one set.")
            findings.pooled, findings.verdict = across_sets.pool(list(by_set.values()), config.baseline)
        return config, findings


@contextmanager
def _naming(test_set: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(error.key, f"in the test set {quoted(test_set)}, {error.problem}") from None
    except EvalReportError as error:
        raise EvalReportError(f"the test set {quoted(test_set)}: {error}") from None


def _joined(by_set: dict[str, Findings], of_other_truth: set[str]) -> Findings:
    lists: dict[str, list[Any]] = {"test_sets": []}
    for name, findings in by_set.items():
        own = {key: getattr(findings, key) for key in TestSetInfo.model_fields if key in Findings.model_fields}
        lists["test_sets"].append(TestSetInfo(name=name, has_other_truth=name in of_other_truth, **own))
        for key, records in findings:
            if isinstance(records, list) and records and isinstance(records[0], Finding):
                for record in records:
                    record.test_set = name
                lists.setdefault(key, []).extend(records)
    lists["metrics"] = list({info.key: info for findings in by_set.values() for info in findings.metrics}.values())
    return next(iter(by_set.values())).model_copy(update=lists)
