"""Dates and times in text, and the features that they give."""

import contextlib
import datetime
import functools
import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from pll_jax.io.layout import DATE_ORDERS, DATE_PARTS, Column
from pll_jax.io.messages import refusal
from pll_jax.io.tables.cells import Cells, matches
from pll_jax.io.tables.numbers import are_missing
from pll_jax.io.tables.table import Table

_MOMENT = r"^(?:(?P<day>(?:\w+(?:[-/. ]|[.,] )){2}\d{1,4})(?:$|t|,? +))?(?P<clock>\d\d?:\d\d.*)?$"
_TIME = re.compile(r"(\d\d?)(:\d\d(?::[\d.]+)?) ?([ap]m)? ?(?:z|utc|gmt)?([+-][\d:]+)?")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_CLOCK = "clock"  # In place of an order, for times without a day.
_DAY = 86_400


def learn_dates(table: Table, name: str) -> tuple[Column, np.ndarray] | None:
    """The column and its features, if most of its values are dates or all are times."""
    readings, filled = _readings(table, name), ~are_missing(table.columns[name], "nat")
    shares = {order: np.isfinite(each)[filled].sum() for order, each in readings.items()}
    is_clock = shares.pop(_CLOCK) == filled.sum() > 0
    if not is_clock and max(shares.values()) <= filled.sum() / 2:
        return None
    order, seconds = _settled(table, name, readings, None)
    varies = np.ptp(_features(seconds[filled], DATE_PARTS), axis=0) > 0
    parts = tuple(part for part, v in zip(DATE_PARTS, varies, strict=True) if v or part == "days")
    column = Column(name, "date", ("hour",) if is_clock else parts, order)
    return column, _features(seconds, column.parts)


def apply_dates(table: Table, column: Column) -> np.ndarray:
    """The features of new rows, whose dates may be spelt in another way."""
    readings = _readings(table, column.name)
    if "days" in column.parts:
        del readings[_CLOCK]
    return _features(_settled(table, column.name, readings, column.order)[1], column.parts)


def date_texts(column: Column, features: np.ndarray) -> np.ndarray | None:
    """ISO 8601 text that gives these features, unless rounding has lost it."""
    parts = dict(zip(column.parts, features.T.astype(np.float64), strict=True))
    days, hours = parts.get("days"), parts.get("hour", 0) / 24
    seconds = np.round((hours if days is None else np.round(days - hours) + hours) * _DAY)
    if not np.array_equal(_features(seconds, column.parts).astype(features.dtype), features, True):
        return None
    texts = np.datetime_as_string(seconds.astype("datetime64[s]"), "s").tolist()
    short = (text[11:] if days is None else text.removesuffix("T00:00:00") for text in texts)
    return np.where(np.isnan(seconds), "", np.array([*short], object))


def _features(seconds: np.ndarray, parts: Sequence[str]) -> np.ndarray:
    """Days since 1970, the month from 1, the weekday from Monday as 0, and the hour, in UTC."""
    day = np.floor(seconds / _DAY)
    months = np.nan_to_num(day).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    every = (seconds / _DAY, months % 12 + 1 + 0 * day, (day + 3) % 7, seconds % _DAY / 3600)
    return np.column_stack([every[DATE_PARTS.index(part)] for part in parts])


def _readings(table: Table, name: str) -> dict[str, np.ndarray]:
    """For each order of year, month and day, the seconds since 1970; NaN where it fails."""
    fields = pc.extract_regex(pc.ascii_lower(table.columns[name]), _MOMENT).flatten()
    days, clocks = (Cells.of(name, each.fill_null(""), table.place) for each in fields)
    seconds = clocks.each(_seconds)
    readings = {x: days.each(functools.partial(_days, x)) * _DAY + seconds for x in DATE_ORDERS}
    return readings | {_CLOCK: np.where(clocks.each(bool) & ~days.each(bool), seconds, np.nan)}


def _settled(
    table: Table, name: str, readings: dict[str, np.ndarray], usual: str | None
) -> tuple[str | None, np.ndarray]:
    """The order that the column proves, and each row's seconds. A model's `usual` one is first."""
    filled = ~are_missing(table.columns[name], "nat")
    failures = {order: np.isnan(each) & filled for order, each in readings.items()}
    cure = "Write it like 2024-01-31. Or, to train, pass the column to {categorical} or {ignore}."
    if not (fitting := [order for order in readings if not failures[order].any()]):
        place = table.where(name, min(failures.values(), key=np.sum).argmax())
        raise refusal(f"{place} is no date or time like the others of its column.", cure)
    # Only slashes and hyphens are written in several orders; points put the day first.
    is_open = matches(table.columns[name], r"^\d\d?[-/]\d").any()
    known = usual if is_open else "dmy"
    first, *others = [known] if known in fitting else fitting
    for differs in (filled & (readings[other] != readings[first]) for other in others):
        if differs.any():
            place = table.where(name, differs.argmax())
            raise refusal(f"{place} may be more than one date, and no cell shows which.", cure)
    return first if is_open and not others else None, readings[first]


def _days(order: str, text: str) -> float:
    fields = dict(zip(order, re.findall(r"\w+", text), strict=False))
    year, month, day = (fields.get(part, "") for part in "ymd")
    # `1.2.10` is a version and `3-4-12` a code, but `3/4/12` and `03.04.12` are dates.
    is_plain = order[2] == "y" if month.isalpha() else "/" in text or len(month + day) == 4
    if len(year) == 2 and is_plain:
        year = ("20" if year < "40" else "19") + year
    with contextlib.suppress(ValueError, OverflowError):
        date = datetime.date(int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
        return (date - datetime.date(1970, 1, 1)).days if len(year) == 4 else np.nan
    return np.nan


def _seconds(clock: str) -> float:
    with contextlib.suppress(ValueError):
        if match := _TIME.fullmatch(clock or "0:00"):
            hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1])
            moment = f"1970-01-01T{hour:02}{match[2]}{match[4] or 'Z'}"
            return datetime.datetime.fromisoformat(moment).timestamp()
    return np.nan
