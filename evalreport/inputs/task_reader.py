"""How a task's columns are read. Each task implements this, and nothing else in `inputs` asks which task it is."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from evalreport.config.schema import Config
from evalreport.inputs.job import Job, Run
from evalreport.inputs.labels import ClassSet, LabelSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.sources import Sources
from evalreport.predictions import Output
from evalreport.tables.table import Table
from evalreport.truth import Array, Truth

FoundLabels = dict[str | None, LabelSet]  # by run, and under None those of the truth


class TaskReader(ABC):
    name: ClassVar[str]
    has_labels: ClassVar[bool] = False  # whether the truth and the predictions are labels, not numbers
    has_positive: ClassVar[bool] = False
    estimator_kind: ClassVar[Literal["regressor", "classifier"] | None] = None

    def case_columns(self, config: Config) -> list[str]:
        """Rows that agree in these make one case, and the task then reads from a `CaseTable`."""
        return []

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        """What one chunk shows of the classes."""
        return {}

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        """From the labels of all chunks. `sources` may be only the first rows."""
        return ClassSet()

    @abstractmethod
    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Truth: ...

    @abstractmethod
    def read_output(self, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output: ...

    def complete(
        self, run: Run, classes: ClassSet, prediction: Array | None, scores: Array | None, kind: str | None
    ) -> Output:
        """Adds what follows from what a run gives. A fitted estimator's scores have a column for every class."""
        return Output(prediction, n_features=run.gives.n_features)
