"""Models by test sets, and forest plots of pooled values."""

from matplotlib.figure import Figure

from evalreport.figures import canvas
from evalreport.figures.dots import Series, dots
from evalreport.figures.labels import wrap
from evalreport.results import Measure, Pooled
from evalreport.wording.sets_view import SetsView

_LABEL_EMS = 14


def _labels(names: list[str]) -> list[str]:
    return list(wrap(names, _LABEL_EMS).values())


def by_set(view: SetsView) -> Figure:
    """A row for each set, and within it a lane for each model."""
    names = canvas.model_labels(view.first, 30)
    styles = {model: canvas.marker_style(view.first, model) for model in view.featured}
    series = [
        Series(style, dict(enumerate(view.by_set(model).values())), lane)
        for lane, (model, style) in enumerate(styles.items())
    ]
    legend = [(names.get(model, model), style) for model, style in styles.items()]
    return dots(_labels(list(view.sets)), series, view.say.heading(view.primary), legend=legend)


def by_model(view: SetsView) -> Figure:
    """For many sets: a row for each model, with a dot for each set above any pooled value."""
    series = []
    for row, model in enumerate(view.ranked):
        style = canvas.marker_style(view.first, model)
        small = style | {"marker": "o", "markersize": 4, "alpha": 0.45, "mew": 0}
        series += [Series(small, {row: Measure(value=item.value)}) for item in view.by_set(model).values() if item]
        if pooled := view.pooled(view.primary, model):
            series.append(Series(style | {"marker": "D"}, {row: pooled_value(pooled)}, lane=1))
    return dots(_labels(list(map(view.say.name, view.ranked))), series, view.say.heading(view.primary))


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
