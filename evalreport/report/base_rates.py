"""Whether a slice's share of positives explains its gap on a metric that follows that share."""

from collections.abc import Sequence
from statistics import fmean

from evalreport.results import Gap
from evalreport.wording.view import View

# By Bayes' rule, with recall and specificity held, the odds of these go as this power of the odds of a positive.
# Average precision is a mean of precisions, so for it that holds only roughly.
_POWERS = {"precision": 1, "average_precision": 1, "npv": -1}


def _scaled(value: float, odds_ratio: float) -> float:
    return value * odds_ratio / (value * odds_ratio + 1 - value)


def _at_other_share(view: View, gap: Gap, odds_ratio: float) -> float | None:
    if gap.metric in _POWERS:
        return _scaled(gap.value, odds_ratio ** _POWERS[gap.metric])
    if gap.metric != "f1":
        return None
    precision, recall = (view.estimate(gap.model, key, None, gap.slice) for key in ("precision", "recall"))
    if not (precision and precision.value and recall and recall.value):
        return None
    return 2 / (1 / _scaled(precision.value, odds_ratio) + 1 / recall.value)


def explaining_shares(view: View, gap: Gap) -> tuple[float, float] | None:
    """The slice's share and the others', if at theirs the slice would lose more than half of its gap."""
    own, shares, sizes = None, [], []
    for info in view.findings.slices:
        if info.slice == gap.slice:
            own = info.positive_share
        elif info.slice.keys() == (gap.slice or {}).keys() and info.positive_share is not None:
            shares.append(info.positive_share)
            sizes.append(info.n)
    if own is None or not any(sizes):
        return None
    other = fmean(shares, sizes)
    if not (0 < own < 1 and 0 < other < 1):
        return None
    expected = _at_other_share(view, gap, other / (1 - other) * (1 - own) / own)
    is_explained = expected is not None and (expected - gap.value) / (gap.other - gap.value) > 0.5
    return (own, other) if is_explained else None


def explained_gaps(view: View, model: str, metrics: Sequence[str]) -> str:
    """For the note under a table of subgroups: which of its marks the share of positives accounts for."""
    gaps = [
        view.say("list.aside", text=view.say.metric(gap.metric), aside=view.slice_name(gap.slice, with_columns=True))
        for gap in view.findings.slice_gaps
        if gap.flagged and gap.slice and gap.model == model and gap.metric in metrics and explaining_shares(view, gap)
    ]
    return view.say("subgroups.explained", gaps=gaps) if gaps else ""
