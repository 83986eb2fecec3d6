"""How a task's columns are read. Each task implements this, and nothing else in `inputs` asks which task it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from evalreport.config.schema import Config
from evalreport.inputs.job import CaseRule, Job, Run
from evalreport.inputs.labels import ClassSet, LabelSet
from evalreport.inputs.missing import CellReader
from evalreport.inputs.sources import Sources
from evalreport.predictions import Output
from evalreport.results import Note
from evalreport.tables.table import Table
from evalreport.truth import Array, Truth

if TYPE_CHECKING:
    from evalreport.inputs.signs.sign import Sign

FoundLabels = dict[str | None, LabelSet]  # by run, and under None those of the truth


class TaskReader(ABC):
    name: ClassVar[str]
    has_labels: ClassVar[bool] = False  # whether the truth and the predictions are labels, not numbers
    has_positive: ClassVar[bool] = False
    signs: ClassVar[tuple["Sign[Any]", ...]] = ()  # that stop a run, besides the usual ones
    needs_all_rows: ClassVar[bool] = False  # so that it cannot be streamed
    estimator_kind: ClassVar[Literal["regressor", "classifier"] | None] = None

    def cases(self, config: Config) -> CaseRule:
        """Where a case has several rows, the task reads from a `CaseTable`."""
        return CaseRule()

    def shape_notes(self, header: Table, classes: ClassSet) -> Iterable[Note]:
        """For a table that plainly is another task's."""
        return ()

    def find_labels(self, job: Job, sources: Sources, reader: CellReader) -> FoundLabels:
        """What one chunk shows of the classes."""
        return {}

    def settle_classes(self, job: Job, found: FoundLabels, sources: Sources) -> ClassSet:
        """From the labels of all chunks. `sources` may be only the first rows."""
        return ClassSet()

    @abstractmethod
    def read_truth(self, job: Job, table: Table, classes: ClassSet, reader: CellReader) -> Truth: ...

    @abstractmethod
    def read_output(self, job: Job, run: Run, table: Table, classes: ClassSet, reader: CellReader) -> Output: ...

    def scored(self, job: Job, output: Output, truth: Truth, reader: CellReader) -> Output:
        """Adds what follows from a run's output and the truth together. A stored model is scored again by this."""
        return output

    def counted_wrong(self, output: Output, truth: Truth, classes: ClassSet, unanswered: Array) -> Output:
        """Under `missing: wrong`, for the tasks that take it."""
        raise NotImplementedError

    def complete(
        self, run: Run, classes: ClassSet, prediction: Array | None, scores: Array | None, kind: str | None
    ) -> Output:
        """Adds what follows from what a run gives. A fitted estimator's scores have a column for every class."""
        return Output(prediction, n_features=run.gives.n_features)
