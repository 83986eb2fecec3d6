"""Models by test sets or data sets, their mean ranks, and forest plots of pooled values."""

import math
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.dots import Series, dots
from evalreport.figures.labels import shorten, wrap
from evalreport.results import Measure, Pooled
from evalreport.wording.sets_view import SetsView

_LABEL_EMS = 14


def _labels(names: list[str]) -> list[str]:
    return list(wrap(names, _LABEL_EMS).values())


@dataclass(frozen=True)
class ModelsBySets:
    """One metric over test sets, or over the data sets of a summary."""

    sets: list[str]
    measures: dict[str, list[Measure | None]]  # by model, the best first
    styles: dict[str, int]  # of the models that are featured
    axis: str
    pooled: dict[str, Measure] = field(default_factory=dict)

    @classmethod
    def of(cls, view: SetsView) -> "ModelsBySets":
        name, pooled = view.say.name, {model: view.pooled(view.primary, model) for model in view.ranked}
        return cls(
            list(view.sets),
            {name(model): list(view.by_set(model).values()) for model in view.ranked},
            {name(model): view.first.style[model] for model in view.featured},
            view.say.heading(view.primary),
            {name(model): pooled_value(own) for model, own in pooled.items() if own},
        )


def by_set(table: ModelsBySets) -> Figure:
    """A row for each set, and within it a lane for each model."""
    names, styles = shorten(table.measures, 30), {model: canvas.marker(at) for model, at in table.styles.items()}
    series = [Series(styles[model], dict(enumerate(table.measures[model])), lane) for lane, model in enumerate(styles)]
    return dots(_labels(table.sets), series, table.axis, legend=[(names[model], styles[model]) for model in styles])


def by_model(table: ModelsBySets) -> Figure:
    """For many sets: a row for each model, with a dot for each set above any pooled value."""
    series = []
    for row, (model, measures) in enumerate(table.measures.items()):
        style = canvas.marker(table.styles.get(model))
        small = style | {"marker": "o", "markersize": 4, "alpha": 0.45, "mew": 0}
        series += [Series(small, {row: Measure(value=item.value)}) for item in measures if item]
        if model in table.pooled:
            series.append(Series(style | {"marker": "D"}, {row: table.pooled[model]}, lane=1))
    return dots(_labels(list(table.measures)), series, table.axis)


def mean_ranks(ranks: dict[str, float], styles: dict[str, int], undecided: list[tuple[int, int]], axis: str) -> Figure:
    """Bars on the right join the models that no test tells apart. `undecided` holds the first and last row of each."""
    series = [
        Series(canvas.marker(styles.get(model)), {row: Measure(value=ranks[model])}) for row, model in enumerate(ranks)
    ]
    figure, count = dots(_labels(list(ranks)), series, axis), len(ranks)
    axes, ticks, step = figure.axes[0], range(1, count + 1, math.ceil(count / 5)), 0.035 * (count - 1)
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.set_xlim(1 - step, count + step * (6 + len(undecided)))
    for row, rank in enumerate(ranks.values()):
        axes.annotate(f"{rank:.2f}", (rank, row), (6, 0), textcoords="offset points", va="center", color=canvas.QUIET)
    for lane, (first, last) in enumerate(undecided):
        axes.plot([count + step * (6 + lane)] * 2, [first - 0.1, last + 0.1], color=canvas.INK, lw=2.5)
    return figure


def pooled_value(pooled: Pooled) -> Measure:
    return Measure(value=pooled.value, low=pooled.low, high=pooled.high)


def forest(view: SetsView, pooled: Pooled) -> Figure:
    say, count = view.say, len(view.sets)
    style, names = canvas.marker_style(view.first, pooled.model), canvas.model_labels(view.first, 16)
    new_site = Measure(value=pooled.value, low=pooled.prediction_low, high=pooled.prediction_high)
    series = [
        Series(style | {"markersize": 4.5}, dict(enumerate(view.by_set(pooled.model, pooled.against).values()))),
        Series(style | {"color": canvas.INK, "marker": "D"}, {count: pooled_value(pooled)}),
        Series(style | {"color": canvas.OTHERS, "marker": "none"}, {count + 1: new_site}),
    ]
    title = names.get(pooled.model, pooled.model)
    if pooled.against:
        title = say("gates.minus", model=title, against=names.get(pooled.against, pooled.against))
    rows = [*_labels(list(view.sets)), say("sets.pooled"), say("sets.new_site")]
    return dots(rows, series, say.heading(pooled.metric), guide=0 if pooled.against else pooled.value, title=title)
