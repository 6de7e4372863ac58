"""Painting a chart with matplotlib, whose global state and backend are left alone."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from typing import Any

import numpy as np

from pll_jax.errors import warn
from pll_jax.reporting.charts import Chart, Panel
from pll_jax.reporting.standings import RankDiagram
from pll_jax.reporting.wording import METRICS, one_line

Drawable = Chart | RankDiagram

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^vDPX<>"
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_PANEL_INCHES = (3.4, 2.6)
_LETTER_INCHES = 0.075
_STYLE: Any = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_NO_DATE = {"pdf": {"CreationDate": None}, "png": {"Software": None}}


def draw(chart: Drawable, *formats: str, dpi: int = 150) -> dict[str, bytes]:
    """The chart as "png" or "pdf" files. Equal charts give equal bytes."""
    import matplotlib

    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        painted = figure(chart) if isinstance(chart, Chart) else rank_figure(chart)
        for kind in formats:
            buffer = io.BytesIO()
            painted.savefig(buffer, format=kind, dpi=dpi, metadata=_NO_DATE[kind])
            files[kind] = buffer.getvalue()
    if any("missing from" in str(warning.message) for warning in caught):
        warn(
            f"The figure {chart.name} has letters that its font lacks. "
            "Name a font that has them as font.family in your matplotlibrc."
        )
    return files


def figure(chart: Chart) -> Any:
    """The chart's panels in a grid, above one legend."""
    from matplotlib.figure import Figure

    labels = list(dict.fromkeys(series.label for p in chart.panels for series in p.series))
    count = len(chart.panels)
    columns = 2 if count == 4 else min(count, 3)
    lines = math.ceil(count / columns)
    width = max(_PANEL_INCHES[0] * columns, 4.6)
    texts = [_wrapped(label, width - 1) for label in labels]
    entry = 0.7 + _LETTER_INCHES * max(len(line) for text in texts for line in text.split("\n"))
    legend_columns = max(1, min(len(labels), int(width / entry)))
    legend_lines = math.ceil(sum(text.count("\n") + 1 for text in texts) / legend_columns)
    height = _PANEL_INCHES[1] * lines + 0.2 * legend_lines + 0.1

    result = Figure((width, height), layout="constrained")
    handles: dict[str, Any] = {}
    for index, panel in enumerate(chart.panels):
        handles |= _paint(result.add_subplot(lines, columns, index + 1), panel, labels)
    # Given outright, a label may start with an underscore.
    ordered = [handles[label] for label in labels]
    result.legend(ordered, texts, loc="outside lower center", ncols=legend_columns, frameon=False)
    return result


def rank_figure(diagram: RankDiagram) -> Any:
    """An axis of ranks, with the better half of the methods named on its left. y is in lines."""
    from matplotlib import ticker
    from matplotlib.figure import Figure

    count, cliques, difference = len(diagram.ranks), diagram.cliques, diagram.critical_difference
    names = [f"{_wrapped(label, 2.5)} ({rank:.2f})" for label, rank in diagram.ranks.items()]
    spacing = max(name.count("\n") + 1 for name in names)
    top, left = 1 + 0.5 * len(cliques), math.ceil(count / 2)
    bottom, end = top + spacing * (left - 0.5), max(count, 1 + difference)
    longest = max(len(line) for name in names for line in name.split("\n"))
    size = (4 + 2 * _LETTER_INCHES * longest, 0.2 * bottom + 0.85)
    result = Figure(size, layout="constrained")
    axes = result.add_subplot(xlim=(1, end), ylim=(bottom, -3.3), yticks=[])
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    axes.spines.top.set(visible=True, bounds=(1, count), position=("data", 0))
    axes.xaxis.tick_top()
    ticks = ticker.MaxNLocator(12, integer=True).tick_values(1, count)
    axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= count)])

    for place, (name, rank) in enumerate(zip(names, diagram.ranks.values(), strict=True)):
        side, x, line = (-1, 1, place) if place < left else (1, end, count - 1 - place)
        y, x = top + spacing * line, x + 0.03 * side * (end - 1)
        axes.plot((rank, rank, x), (0, y, y), color="black", linewidth=0.8, clip_on=False)
        towards = "right" if side < 0 else "left"
        axes.text(x + 0.015 * side * (end - 1), y, name, ha=towards, va="center")
    for line, ends in enumerate(cliques):
        axes.plot(ends, [0.5 + 0.5 * line] * 2, ".-", color=_COLOURS[0], linewidth=3, clip_on=False)
    axes.plot((1, 1 + difference), (-1.9, -1.9), "k|-", linewidth=0.8, clip_on=False)
    axes.text(1, -2.3, f"critical difference {difference:.2f}", va="bottom")
    return result


def _paint(axes: Any, panel: Panel, labels: list[str]) -> dict[str, Any]:
    from matplotlib import ticker

    places: list[Any] = list(dict.fromkeys(x for series in panel.series for x in series.x))
    named, scale = isinstance(places[0], str), 100 if panel.is_share else 1
    handles = {}
    for series in panel.series:
        index = labels.index(series.label)
        aside = 0.5 * ((index + 0.5) / len(labels) - 0.5)  # So that bars do not hide each other.
        x = [places.index(name) + aside for name in series.x] if named else series.x
        y, colour = scale * np.array(series.y, float), _COLOURS[index % len(_COLOURS)]
        dashes = "none" if named else _DASHES[index // len(_COLOURS) % len(_DASHES)]
        is_curve = series.deviation is None and series.intervals is None
        marker = None if is_curve else _MARKERS[index % len(_MARKERS)]
        (handles[series.label],) = axes.plot(
            x, y, color=colour, linestyle=dashes, marker=marker, linewidth=1.3, markersize=4
        )
        if series.deviation is not None:
            bars = scale * np.array(series.deviation, float)
            axes.vlines(x, y - bars, y + bars, color=colour, alpha=0.4, linewidth=1)
        if series.intervals is not None:
            low, high = scale * np.array(series.intervals, float).T
            axes.vlines(x, low, high, color=colour, alpha=0.4, linewidth=1)
        if series.band is not None:
            band = scale * np.array(series.band, float)
            axes.fill_between(x, y - band, y + band, color=colour, alpha=0.15, linewidth=0)

    if panel.has_diagonal:
        ends = (min(axes.dataLim.x0, axes.dataLim.y0, 90) // 10 * 10, 100)
        axes.plot(ends, ends, color="#888888", linestyle="--", linewidth=0.8, zorder=1)
    elif panel.series[0].deviation is None:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    elif named:
        rotation = 30 if len(places) > 4 else 0
        axes.set_xticks(range(len(places)), map(one_line, places), rotation=rotation)
        axes.set_xlim(-0.5, len(places) - 0.5)
    else:
        axes.set_xscale("log" if _spans(places, 20) else "linear")
        if len(places) <= 8:
            axes.set_xticks(places)
        axes.xaxis.set_major_formatter("{x:g}")
    if not panel.is_share and _spans([y for series in panel.series for y in series.y], 100):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    unit = " (%)" if panel.is_share else ""
    bound = (
        "\nbounds accuracy if no set is wrong" if panel.y_label == METRICS["covering_rate"] else ""
    )
    axes.set_title(_wrapped(panel.title, _PANEL_INCHES[0] - 0.6))
    axes.set_xlabel(one_line(panel.x_label))
    axes.set_ylabel(one_line(panel.y_label) + unit + bound)
    return handles


def _spans(values: list[Any], ratio: float) -> bool:
    """Whether the values are positive and far enough apart for a logarithmic axis."""
    known = [value for value in values if value is not None]
    return bool(known) and min(known) > 0 and max(known) >= ratio * min(known)


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(one_line(text), int(inches / _LETTER_INCHES))
