"""One module a task: how its outputs are read, and which metrics, diagnostics and sections it has."""

from evalreport.tasks.binary import Binary
from evalreport.tasks.multiclass import Multiclass
from evalreport.tasks.multilabel import Multilabel
from evalreport.tasks.ranking import Ranking
from evalreport.tasks.regression import Regression
from evalreport.tasks.scores import Scores
from evalreport.tasks.spans import Spans
from evalreport.tasks.survival import Survival
from evalreport.tasks.task import Task

TASKS: dict[str, Task] = {
    task.name: task
    for task in (Regression(), Binary(), Multiclass(), Multilabel(), Scores(), Ranking(), Spans(), Survival())
}
