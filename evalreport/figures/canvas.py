"""The look that all figures share, their layout, and saving them."""

import importlib.util
import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter, FixedLocator, ScalarFormatter

from evalreport.figures.labels import elide, numbers, shorten, width, wrap
from evalreport.wording.view import View

Draw = Callable[[], Figure]
Style = dict[str, Any]
INK, QUIET, RULE = "#1f2933", "#5f6b7a", "#d5dae1"
# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
OTHERS = "#8a94a0"
MARKERS = "os^Dv<"
DASHES = ("-", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)), (0, (2, 1)), (0, (8, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
GUIDE: Style = {"color": QUIET, "linewidth": 0.9, "linestyle": (0, (1, 2))}
SOLID_GUIDE: Style = GUIDE | {"linestyle": "-"}
DARK_GUIDE: Style = GUIDE | {"color": INK}
EM = 9 / 72  # inches
WIDE, NARROW = 4.9, 3.4  # two or three to a row of the page
TITLE_EMS = 44  # what two lines over a narrow panel hold
_HUGE = 1e200
_BROWSER_FONTS = (
    "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, "
    "'Hiragino Sans', 'Yu Gothic', 'Noto Sans CJK JP', Meiryo, sans-serif"
)
_RC: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "IPAexGothic"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "lines.linewidth": 1.6,
    "lines.markersize": 5.5,
    "legend.frameon": False,
    "xtick.bottom": False,  # a tick of no length would still be drawn
    "ytick.left": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "evalreport",
    "pdf.fonttype": 42,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", QUIET), ("major.size", 0))},
}
_REPEATED = re.compile(r"""(?<=<g) id="[^"]*"| transform="rotate\(-0 [^"]*"|; font-family: [^;"]*""")
_THIRD_DECIMAL_ON = re.compile(r"(?<=\.\d\d)\d+")
_NO_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "png": {"Software": None},
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
}


@cache
def _add_japanese_font() -> None:
    # Found, not imported: importing the package would change the caller's rcParams.
    spec = importlib.util.find_spec("matplotlib_fontja")
    assert spec is not None and spec.origin is not None
    font_manager.fontManager.addfont(Path(spec.origin).parent / "fonts" / "ipaexg.ttf")


@contextmanager
def house_style() -> Iterator[None]:
    """Ignores the user's matplotlibrc, and leaves their rcParams as they were."""
    _add_japanese_font()
    defaults: dict[Any, Any] = {
        key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith("backend")
    }
    # The span of a diverged model's values can overflow before `_shrink_huge` has seen them.
    with mpl.rc_context(defaults | _RC), warnings.catch_warnings(), np.errstate(over="ignore", invalid="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _shrink_huge(axes: Axes, axis: Axis) -> float:
    """The unit in which this axis can be laid out without overflow."""
    ends = np.abs([*axis.get_data_interval(), *axis.get_view_interval()])
    if ends[np.isfinite(ends)].max() < _HUGE:
        return 1.0
    locator, set_scale = axis.get_major_locator(), axes.set_xscale if axis is axes.xaxis else axes.set_yscale
    set_scale("function", functions=(lambda value: value / _HUGE, lambda value: np.nan_to_num(value * _HUGE)))
    axis.set_major_locator(locator)
    return _HUGE


def _write_ticks(axes: Axes, axis: Axis, inches: float) -> None:
    """Gives each tick its whole value, with no offset or multiplier. `inches` is the figure's width."""
    unit = _shrink_huge(axes, axis)
    low, high = np.array(axis.get_view_interval()) / unit
    locator = axis.get_major_locator()
    ticks = np.array(locator.tick_values(low, high))
    shares = (ticks - low) / (high - low)
    inside = abs(shares - 0.5) < 0.5 + 1e-9
    ticks, shares = ticks[inside].clip(min(low, high), max(low, high)) * unit, shares[inside]
    labels, box = numbers(ticks.tolist()), axes.get_position()
    longest = max(map(width, labels), default=0) * EM
    if axis is axes.xaxis:
        # A label that would leave the figure or meet its neighbour is left out.
        edge = 0.0
        for index, middle in enumerate((box.x0 + shares * box.width) * inches):
            half = 0.47 * width(labels[index]) * EM
            if edge <= middle - half and middle + half <= inches:
                edge = middle + half + 0.05
            else:
                labels[index] = ""
    elif (left := (longest + (0.3 if axes.get_ylabel() else 0.08)) / inches) > box.x0:
        axes.set_position((left, box.y0, box.x1 - left, box.height))
        axis.set_label_coords((0.2 / inches - left) / (box.x1 - left), 0.5)
    axis.set_ticks(ticks, labels)


def _compact(svg: str) -> str:
    """Without what matplotlib repeats on every element. Only tags are touched, never the text between them."""

    def tag(found: re.Match[str]) -> str:
        text = _REPEATED.sub("", found[0])
        if not text.startswith("<image"):  # whose matrix needs every digit
            text = _THIRD_DECIMAL_ON.sub("", text)
        return " ".join(text.split()).replace(": ", ":").replace("; ", ";")

    head, body = re.findall(r"(?s)(<svg[^>]*)>(.*)", svg)[0]
    body = re.sub(r"<[^/][^>]*>", tag, re.sub(r">\n *<", "><", body)).replace("<g/>", "")
    return f'{head} font-family="{_BROWSER_FONTS}">{body}'


def save(draw: Draw, formats: Sequence[str]) -> dict[str, bytes]:
    """The figure as SVG and in each further format. Call it within `house_style`."""
    figure, saved = draw(), {}
    for axes in figure.axes:
        for axis in (axes.yaxis, axes.xaxis):  # the first may take room from the second
            if isinstance(axis.get_major_formatter(), ScalarFormatter):
                _write_ticks(axes, axis, figure.get_figwidth())
    for kind in ("svg", *formats):
        stream = io.BytesIO()
        figure.savefig(stream, format=kind, dpi=300 if kind == "png" else 96, metadata=_NO_METADATA[kind])
        saved[kind] = stream.getvalue()
    return saved | {"svg": _compact(saved["svg"].decode()).encode()}


def colour(view: View, model: str) -> str:
    return COLOURS[view.style[model]] if model in view.style else OTHERS


def line_style(view: View, model: str) -> Style:
    return {"color": colour(view, model), "linestyle": DASHES[view.style.get(model, 0)]}


def marker(style: int | None) -> Style:
    """None is that of the models that are not featured."""
    return {"color": OTHERS if style is None else COLOURS[style], "marker": MARKERS[style or 0], "linestyle": "none"}


def marker_style(view: View, model: str) -> Style:
    return marker(view.style.get(model))


def model_legend(view: View, models: Iterable[str], most: float = 30) -> list[tuple[str, Style]]:
    names = model_labels(view, most)
    return [(names[model], marker_style(view, model) | line_style(view, model)) for model in models]


def model_labels(view: View, most: float) -> dict[str, str]:
    return shorten(view.ranked, most)


def _legend_rows(entries: list[float], room: float) -> int:
    """The fewest rows in which entries of these widths fit. They fill column by column."""
    for rows in range(1, len(entries)):
        if sum(column.max() for column in np.array_split(entries, math.ceil(len(entries) / rows))) <= room:
            return rows
    return len(entries)


class _StampedAxis(Axis):
    """Draws one tick in each place. Matplotlib would build and measure five artists for every place."""

    def set_ticks(self, ticks: Any, labels: Any = None, *, minor: bool = False, **look: Any) -> list[Any]:
        if minor or labels is None or not len(ticks):
            return super().set_ticks(ticks, labels, minor=minor, **look)
        self.set_view_interval(min(ticks), max(ticks))
        self.set_major_locator(FixedLocator(ticks))
        self.set_major_formatter(FixedFormatter(list(labels)))
        self.majorTicks[0].label1.set(**look)
        return self.majorTicks

    def draw(self, renderer: RendererBase) -> None:
        if self.majorTicks[1:] or not self.get_visible():  # a figure asked for ticks of their own
            return super().draw(renderer)
        tick, places = self.majorTicks[0], list(self.get_majorticklocs())
        low, high = sorted(self.get_view_interval())
        for place, label in zip(places, self.get_major_formatter().format_ticks(places), strict=True):
            if low <= place <= high:
                tick.update_position(place)
                tick.label1.set_text(label)
                tick.draw(renderer)
        return self.label.draw(renderer)


class _XAxis(_StampedAxis, XAxis): ...


class _YAxis(_StampedAxis, YAxis): ...


class _Axes(Axes):
    # Private, but the only way in for our axes, which save a quarter of a binary report's drawing time.
    def _init_axis(self) -> None:
        self.xaxis, self.yaxis = _XAxis(self, clear=False), _YAxis(self, clear=False)
        for side, spine in self.spines.items():
            spine.register_axis(self.yaxis if side in ("left", "right") else self.xaxis)


class Canvas:
    """A figure laid out in inches. Margins are worked out from the labels, which is twice as fast as measuring them."""

    def __init__(
        self, size: float, height: float, *, title: str | None = None, legend: Sequence[tuple[str, Style]] = ()
    ) -> None:
        rows = _legend_rows([width(label) * EM + 0.51 for label, _ in legend], size)
        self.width, self._floor = size, 0.19 * rows + 0.06 * bool(rows)
        title = title and wrap([title], size / EM / 1.12, 2)[title]
        self._height = self._floor + height + (0.34 + 0.17 * title.count("\n") if title else 0.16)
        self.figure = Figure(figsize=(size, self._height))
        if title:
            self.figure.text(0.5, 1 - 0.08 / self._height, title, ha="center", va="top", size=10)
        if legend:
            handles = [Line2D([], [], **style) for _, style in legend]
            labels = [label for label, _ in legend]
            spacing = {"borderaxespad": 0, "columnspacing": 1.2, "handlelength": 2.4, "handletextpad": 0.5}
            self.figure.legend(handles, labels, loc="lower center", ncols=math.ceil(len(legend) / rows), **spacing)

    def axes(self, left: float, bottom: float, right: float, top: float, x: str = "", y: str = "") -> Axes:
        """Edges in inches from the left side and from the top of the legend."""
        box = (
            left / self.width,
            (self._floor + bottom) / self._height,
            (right - left) / self.width,
            (top - bottom) / self._height,
        )
        axes = self.figure.add_axes(_Axes(self.figure, box))
        axes.set_xlabel(elide(x, 2 * min((left + right) / 2, self.width - (left + right) / 2) / EM))
        axes.set_ylabel(y)
        # Fixed places spare matplotlib from measuring every tick label.
        axes.xaxis.set_label_coords(0.5, -0.26 / (top - bottom))
        axes.yaxis.set_label_coords(-min(left - 0.2, 0.62 if left < 1 else 0.36) / (right - left), 0.5)
        axes.set_title("", y=1)
        return axes


def panel(size: float, height: float, x: str, y: str, *, left: float = 0.56, **around: Any) -> tuple[Figure, Axes]:
    """A figure with one set of axes."""
    canvas = Canvas(size, height, **around)
    axes = canvas.axes(left, 0.46, size - 0.16, height, x, y)
    axes.grid(True)
    return canvas.figure, axes


def unit_axes(axes: Axes, *, x: bool = True, steps: int = 5) -> None:
    ticks = [index / steps for index in range(steps + 1)]
    labels = [f"{tick:g}" for tick in ticks]
    axes.set_ylim(-0.025, 1.025)
    axes.set_yticks(ticks, labels)
    if x:
        axes.set_xlim(-0.025, 1.025)
        axes.set_xticks(ticks, labels)
