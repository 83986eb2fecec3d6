"""The flow of rows, from those that were read to those that were evaluated."""

from collections.abc import Iterator

from evalreport.results import Findings
from evalreport.wording.catalogue import Wording
from evalreport.wording.notation import exact


def _left_out(say: Wording, findings: Findings) -> Iterator[str]:
    flow, notes = findings.data.flow, findings.notes
    if flow and flow.selected < flow.read:
        yield say("flow.filtered", count=flow.selected)
    # The notes have the reasons, and folders that lack `flow` have them too.
    for note in notes:
        if note.code == "rows_dropped" and note.variant == "split":
            yield say("flow.in_no_split", count=note.params["count"])
        elif note.code == "rows_new":
            yield say("flow.new", count=note.params["count"])
        elif note.code == "rows_dropped" and isinstance(columns := note.params.get("columns"), list):
            yield say("flow.dropped", count=note.params["count"], columns=say.list(columns, 30))
    if any(note.code == "cases_not_in_truth" for note in notes):
        yield say("flow.unjudged")


def row_flow(say: Wording, findings: Findings) -> Iterator[str]:
    data, left_out = findings.data, list(_left_out(say, findings))
    if data.flow:
        yield say("flow.read" if left_out else "flow.read_and_kept", count=data.flow.read)
    yield from left_out
    if data.n_train and not findings.fitting:  # whose own sentence counts the training rows
        yield say("flow.train", count=data.n_train)
    if data.n_validation:
        is_shared = findings.threshold_choices and findings.verdict.test_set is not None
        yield say("flow.shared_validation" if is_shared else "flow.validation", count=data.n_validation)
    if data.counted_rows is not None:
        yield say("flow.counted", lines=data.counted_rows, count=data.n)
    for missing in dict.fromkeys(model.missing for model in findings.models):
        models = say.list([model.name for model in findings.models if model.missing == missing], 50)
        if isinstance(missing, float):
            yield say("flow.missing_value", models=models, value=exact(missing))
        elif missing == "wrong":
            yield say("flow.missing_wrong", models=models)
