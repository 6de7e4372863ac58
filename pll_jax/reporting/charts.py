"""Which figures a section's rows support, and what each shows. `drawing` paints them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pll_jax.reporting import wording
from pll_jax.reporting.sections import grouped
from pll_jax.reporting.wording import Row, show

_MOST_PANELS = 9  # In one figure.
_BANDS = "Any bands are standard deviations."
_RATE = re.compile(r"(?P<kind>(?:.*\+(?=[a-z]))?\w+):(?:p=)?(?P<rate>[\d.e+-]+)(?P<rest>,[^+]*)?")


class Series(NamedTuple):
    label: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float | None]
    deviation: Sequence[float | None] | None = None  # None for a curve, which has no markers.
    band: Sequence[float | None] | None = None  # A curve's deviations.
    intervals: Sequence[tuple[float, float]] | None = None  # Bars that need not be symmetric.


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    is_share: bool = True  # Whether y is a fraction, to be shown in percent.
    has_diagonal: bool = False  # Whether x is a percentage that y should equal.


class Chart(NamedTuple):
    name: str
    caption: str
    panels: list[Panel]


def charts(rows: list[Row]) -> list[Chart]:
    """Every figure that has something to show, for rows of one protocol."""
    rows = [row for row in rows if not row["error"]]
    found = [*against_flip_rate(rows), *sensitivity(rows), *curves(rows)]
    return [
        chart._replace(panels=chart.panels[start : start + _MOST_PANELS])
        for chart in found
        for start in range(0, len(chart.panels), _MOST_PANELS)
    ]


def against_flip_rate(rows: list[Row]) -> Iterator[Chart]:
    """For each generator that was run at several rates, a panel per data set."""

    def parsed(row: Row) -> tuple[str, float]:
        match = _RATE.fullmatch(row["flip"] or "")
        return (match["kind"] + (match["rest"] or ""), float(match["rate"])) if match else ("", 0)

    for generator, family in grouped(rows, lambda row: parsed(row)[0]).items():
        x_label = "share of partial rows" if generator.startswith("controlled") else "flip rate"
        panels = [
            _points(dataset, x_label, its, lambda row: row["label"], lambda row: parsed(row)[1])
            for dataset, its in grouped(family, lambda row: row["dataset"]).items()
            if len({parsed(row)[1] for row in its}) > 1
        ]
        if panels:
            caption = f"Accuracy against the {x_label} ({generator}). {_bars(rows)}"
            yield Chart(f"flip-{generator}", caption, panels)


def sensitivity(rows: list[Row]) -> Iterator[Chart]:
    """For each setting that was varied, a panel per data set and flip."""
    for key in dict.fromkeys(key for row in rows for key in row["vary"]):
        having = grouped((row for row in rows if key in row["vary"]), wording.problem_name)
        panels = [
            _varied(name, key, its)
            for name, its in having.items()
            if len({show(row["vary"][key]) for row in its}) > 1
        ]
        if panels:
            yield Chart(f"sensitivity-{key}", f"Sensitivity to {key}. {_bars(rows)}", panels)


def curves(rows: list[Row]) -> Iterator[Chart]:
    """Learning curves from the test rows' scores, and convergence from what training recorded."""
    learning = _curve_panels(rows, wording.main_metric)
    if learning:
        caption = f"The test rows' score after each step: mean over runs. {_BANDS}"
        yield Chart("learning", caption, learning)
    for name in dict.fromkeys(name for row in rows for name in row["history"]):
        if name not in wording.METRICS and (panels := _curve_panels(rows, name)):
            caption = (
                f"Convergence: the {name} at each step, as a mean over the runs that took it. "
                f"Each method has a scale of its own. {_BANDS}"
            )
            yield Chart(f"convergence-{name}", caption, panels)


def _bars(rows: list[Row]) -> str:
    return f"Any bars are standard deviations over {wording.repeats(rows[0])}."


def _varied(title: str, key: str, rows: list[Row]) -> Panel:
    numeric = all(type(row["vary"][key]) in (int, float) for row in rows)

    def label(row: Row) -> str:
        others = ", ".join(f"{k}={show(value)}" for k, value in row["vary"].items() if k != key)
        return f"{row['method']} ({others})" if others else row["method"]

    def place(row: Row) -> float | str:
        return row["vary"][key] if numeric else show(row["vary"][key])

    return _points(title, key, rows, label, place)


def _points(
    title: str,
    x_label: str,
    rows: list[Row],
    label: Callable[[Row], str],
    place: Callable[[Row], Any],
) -> Panel:
    metric, series = wording.main_metric(rows[0]), []
    for name, points in grouped(rows, label).items():
        if not isinstance(place(points[0]), str):
            points.sort(key=place)
        means, deviations = ([row[key] for row in points] for key in (metric, f"{metric}_std"))
        series.append(Series(name, [place(row) for row in points], means, deviations))
    return Panel(title, x_label, wording.METRICS[metric], series)


def _band(row: Row, curve: str) -> list[float | None] | None:
    return row.get("history_std", {}).get(curve)


def _curve_panels(rows: list[Row], curve: str | Callable[[Row], str]) -> list[Panel]:
    panels = []
    for title, its in grouped(rows, wording.problem_name).items():
        name = curve if isinstance(curve, str) else curve(its[0])
        series = [
            Series(row["label"], range(1, len(values) + 1), values, band=_band(row, name))
            for row in its
            if len(values := row["history"].get(name, ())) > 1
        ]
        if series:
            y_label, is_share = wording.METRICS.get(name, name), name in wording.METRICS
            panels.append(Panel(title, "epoch or round", y_label, series, is_share))
    return panels
