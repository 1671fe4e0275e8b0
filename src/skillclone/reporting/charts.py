"""Small line charts as inline SVG. Their titles are HTML, set by the template."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from skillclone.arrays import Array
from skillclone.wording import printable

Role = Literal["operator", "goal", "measured", "failed", "predicted", "logged", "forecast"]

SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#222222")


class Stroke(NamedTuple):
    """How a curve is drawn, and its name in the legend."""

    name: str
    colour: str
    style: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.3


class Series(NamedTuple):
    """Sets one curve apart from the others of its role."""

    label: str
    colour: str


_STROKES: dict[Role, Stroke] = {
    "operator": Stroke("Operator", "#a3b2c6", width=1.7),
    "goal": Stroke("Goal", "#1a9862", "dotted", 1.0),
    "measured": Stroke("Clone, measured", "#e07800"),
    "failed": Stroke("Clone, measured, failed", "#b3203a", "dashed"),
    "predicted": Stroke("Clone, predicted in the learned plant", "#5b2fc0", width=1.0),
    "logged": Stroke("Logged", "#8296b0", width=1.1),
    "forecast": Stroke("Plant model", "#7a4fd6", "dashed"),
}
_MAY_RUN_AWAY = ("failed", "predicted", "forecast")
_LARGEST = 1e30  # beyond this, a value is left out, as no axis could span it
_CROSS: dict[str, Any] = {"marker": "+", "markersize": 13, "markeredgewidth": 1.5, "zorder": 3}
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "skillclone",  # the same input gives the same file
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c3ccd8",
    "axes.formatter.limits": (-4, 5),
    "axes.grid": True,
    "grid.color": "#eaeef3",
    "xtick.color": "#5a687b",
    "ytick.color": "#5a687b",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_INCHES = (3.5, 2.0)
_MOST_POINTS = 600  # of one curve
_MOST_WORDS, _LONGEST_WORD = 10, 12
_FAILURE_REACH = 2  # how many spans of the other curves a failed run may widen an axis by


@dataclass(frozen=True)
class Curve:
    role: Role
    x: Array
    y: Array
    series: Series | None = None

    @property
    def stroke(self) -> Stroke:
        usual = _STROKES[self.role]
        if self.series is None:
            return usual
        name = f"Clone at {self.series.label}" + ", failed" * (self.role == "failed")
        return usual._replace(name=name, colour=self.series.colour)


@dataclass(frozen=True)
class Chart:
    """`above` names the vertical axis, and `below` the horizontal one."""

    above: str
    below: str
    svg: Markup
    strokes: tuple[Stroke, ...] = ()


def line_chart(
    above: str,
    below: str,
    curves: Sequence[Curve],
    *,
    words: Sequence[str] = (),
    whole: bool = False,
) -> Chart:
    """`words` name the levels 0, 1, ... A curve of one point is a cross.

    A run that strays far from the others leaves the chart, unless it is to be drawn `whole`.
    """
    with _axes() as axes:
        for curve in map(_thinned, curves):
            x, y = (np.where(abs(each) < _LARGEST, each, np.nan) for each in (curve.x, curve.y))
            _, colour, dashes, width = curve.stroke
            axes.plot(x, y, color=colour, ls=dashes, lw=width, **(_CROSS if len(x) == 1 else {}))
        if not whole:
            _contain_failures(axes, curves)
        if 0 < len(words) <= _MOST_WORDS:
            labels = [printable(word) for word in words]
            cut = [w if len(w) <= _LONGEST_WORD else w[: _LONGEST_WORD - 1] + "…" for w in labels]
            axes.set_yticks(range(len(words)), cut)
            axes.set_position((left := 0.08 + 0.022 * max(map(len, cut)), 0.12, 0.97 - left, 0.8))
        return Chart(above, below, _svg(axes), tuple(curve.stroke for curve in curves))


def interval_chart(above: str, below: str, rows: Array, *, percent: bool) -> Chart:
    """Each of `rows` holds x, a mean, and the ends of its interval."""
    x, mean, low, high = rows[np.argsort(rows[:, 0])].T
    with _axes() as axes:
        _, colour, _, width = _STROKES["measured"]
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(x, mean, color=colour, lw=width, marker="o" if len(x) < 30 else "", markersize=3)
        if percent:
            axes.set_ylim(-0.04, 1.04)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        return Chart(above, below, _svg(axes))


@contextmanager
def _axes() -> Iterator[Axes]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text
        # Fixed margins, as fitting them takes longer than all the rest of the drawing.
        axes = Figure(_INCHES).add_axes((0.17, 0.12, 0.8, 0.8))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        yield axes


def _svg(axes: Axes) -> Markup:
    text = io.StringIO()
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.figure.savefig(text, format="svg", metadata=unsigned, transparent=True)
    svg = text.getvalue()
    # Every chart numbers its groups alike, and a page may hold each id only once.
    svg = re.sub(r'<g id="\w+"', "<g", svg[svg.index("<svg") :])
    return Markup(svg)


def _thinned(curve: Curve) -> Curve:
    """Fewer points, keeping the highest and lowest of each stretch so that no spike is lost."""
    size = -(-2 * len(curve.y) // _MOST_POINTS)
    if size <= 2:
        return curve
    stretches = np.pad(curve.y, (0, -len(curve.y) % size), "edge").reshape(-1, size)
    firsts = np.arange(len(stretches)) * size
    extremes = np.r_[
        0, firsts + stretches.argmin(1), firsts + stretches.argmax(1), len(curve.y) - 1
    ]
    kept = np.union1d(extremes, np.flatnonzero(np.isnan(curve.x))[:_MOST_POINTS])
    return replace(curve, x=curve.x[kept], y=curve.y[kept])


def _contain_failures(axes: Axes, curves: Sequence[Curve]) -> None:
    """Keeps one runaway from flattening every other curve."""
    sound = [curve for curve in curves if curve.role not in _MAY_RUN_AWAY]
    if all(curve.role == "goal" for curve in sound):
        return
    for values, limits, set_limits in (
        (np.concatenate([curve.x for curve in sound]), axes.get_xlim(), axes.set_xlim),
        (np.concatenate([curve.y for curve in sound]), axes.get_ylim(), axes.set_ylim),
    ):
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if low < high:
            reach = _FAILURE_REACH * (high - low)
            set_limits(max(limits[0], low - reach), min(limits[1], high + reach))
