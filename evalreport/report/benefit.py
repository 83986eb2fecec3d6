"""The net benefit at the thresholds that the user named, and its gain over treating all and over the baseline."""

from evalreport.report import cells
from evalreport.report.page import Cell, Table
from evalreport.wording.view import View


def benefit_table(view: View, title: str) -> list[Table]:
    say, baseline, rows = view.say, view.findings.settings.baseline, []
    gains, has_rivals = view.members("net_benefit_gain"), bool(baseline and view.ranked[1:])
    against = {(item.metric, item.model): item for item in view.findings.comparisons if item.against == baseline}
    for threshold, key in sorted(view.members("net_benefit").items()):
        write = view.overall_notation(key)
        for model in (model for model in view.featured if view.estimate(model, key)):
            own, gain = (view.estimate(model, metric) for metric in (key, gains.get(threshold, "")))
            row = [Cell(f"{threshold:g}"), cells.model_cell(view, model)]
            row += [cells.measure_cell(say, own, write), cells.difference_cell(say, gain, write)]
            if has_rivals:
                paired = against.get((key, model))
                row.append(cells.difference_cell(say, paired.measure if paired else None, write))
            rows.append(row)
    headers = list(map(say, ("thresholds.benefit_axis", "column.model", "thresholds.benefit", "benefit.over_all")))
    headers += [say("benefit.over_baseline", baseline=baseline)] * has_rivals
    keys = view.members("net_benefit").values()
    reasons = cells.footnotes(view, ((key, view.estimate(model, key)) for key in keys for model in view.featured))
    note = say.sentences(say("benefit.note"), view.if_intervals("benefit.intervals"), reasons)
    return [Table(headers, rows, title, note, text_columns=2)] if rows else []
