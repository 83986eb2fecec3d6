"""The same metrics on the training rows, and the gap from there to the test rows."""

from collections.abc import Iterable, Iterator

from evalreport.analyses.declaration import Analysis, Evaluation
from evalreport.analyses.measuring import read_models, requests_for, to_estimates
from evalreport.engine.accumulating import Request, RowFilter
from evalreport.inference.gaps import train_gaps
from evalreport.inference.subset import Subset
from evalreport.results import Estimate, Note, Parameter, Record

_TRAINING_ROWS = RowFilter("train")


def _training(evaluation: Evaluation) -> Iterator[Record]:
    if "train" not in evaluation.resamples:
        return
    subset, primary = Subset(evaluation.engine, _TRAINING_ROWS, evaluation.resamples["train"]), evaluation.plan.primary
    estimates = to_estimates(read_models(subset, evaluation.plan, "the training rows"), subset, split="train")
    evaluation.engine.release(_TRAINING_ROWS)
    on_test = {one.model: one for one in evaluation.of_kind(Estimate) if one.metric == primary.key and not one.slice}
    gaps = train_gaps(
        [(on_test[one.model], one) for one in estimates if one.metric == primary.key], primary, subset.level
    )
    yield from (*estimates, *gaps)
    for gap in (gap for gap in gaps if gap.flagged):
        params: dict[str, Parameter] = {"metric": gap.metric, "test": gap.value, "train": gap.other}
        yield Note(code="overfitting", model=gap.model, params=params)


def _requests(evaluation: Evaluation) -> Iterable[Request]:
    return (
        requests_for(evaluation.layout, _TRAINING_ROWS, evaluation.plan, []) if "train" in evaluation.resamples else ()
    )


TRAINING = Analysis(_training, _requests)
