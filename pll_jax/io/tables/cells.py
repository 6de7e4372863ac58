"""A column holds text, numbers or lists of numbers, and each of them can be had as text."""

import datetime
import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.io.messages import quoted

Place = Callable[[int], str]  # From a row's index to words such as "line 8".


class Cells(NamedTuple):
    """A column of text: its distinct values, and each row's among them."""

    name: str
    values: list[str]
    codes: np.ndarray
    place: Place

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray, place: Place) -> "Cells":
        values = pc.unique(column)
        return cls(name, values.to_pylist(), np.asarray(pc.index_in(column, values)), place)

    def each(self, function: Callable[[str], Any], dtype: Any = None) -> np.ndarray:
        """The function's value in each row. It is called once for each distinct cell."""
        return np.array([*map(function, self.values)], dtype)[self.codes]

    def renamed(self, function: Callable[[str], str]) -> "Cells":
        """With the function's values in place of the cells, sorted."""
        names = np.array([*map(function, self.values)], object)
        values, places = np.unique(names, return_inverse=True)
        return self._replace(values=values.tolist(), codes=places[self.codes])

    def uses(self, names_in: Callable[[str], Iterable[str]]) -> Counter[str]:
        """In how many rows each name is."""
        uses, counts = Counter[str](), np.bincount(self.codes, minlength=len(self.values))
        for value, count in zip(self.values, counts.tolist(), strict=True):
            uses.update(dict.fromkeys(names_in(value), count))
        return uses

    def where(self, value: str, part: str | None = None) -> str:
        """The first place that holds a value, and the value or a part of it, to begin a message."""
        row = int(np.argmax(self.codes == self.values.index(value)))
        shown = quoted(value) if part in (None, value) else f"{quoted(part)} in {quoted(value)}"
        return f"On {self.place(row)}, column {quoted(self.name)}, {shown}"


def matches(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(column, pattern), bool)


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_numeric_list(kind: pa.DataType) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    return isinstance(kind, lists) and is_numeric(kind.value_type)


def as_floats(numbers: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(numbers.cast(pa.float64(), safe=False))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as `cell_text` spells them, by Arrow where it agrees."""
    kind, types = column.type, pa.types
    if types.is_timestamp(kind):
        text = pc.strftime(column, "%Y-%m-%dT%H:%M:%S" + "%Ez" * bool(kind.tz))
        text = pc.replace_substring_regex(text, r"\.0+($|[+-])", r"\1")
        return pc.replace_substring_regex(text, "T00:00:00$", "").fill_null("")
    # Arrow spells large whole numbers with an exponent, which would change an id.
    is_large = types.is_floating(kind) and pc.any(pc.greater(pc.abs(column), 1e9)).as_py()
    if kind in (pa.string(), pa.large_string()) or (is_numeric(kind) and not is_large):
        return column.cast(pa.string()).fill_null("")
    return text_column(column.to_pylist())


def text_column(values: Iterable[Any]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array([*map(cell_text, values)], pa.string(), from_pandas=False)])


def cell_text(value: Any) -> str:
    """A typed cell as text: a missing value is empty, `1.0` is `1` and a collection is JSON.

    Dates and times are in ISO 8601, and a duration is its seconds.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, list | tuple | set | frozenset | np.ndarray | dict):
        return json.dumps(_plain(value), ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {cell_text(key): _plain(each) for key, each in value.items()}
    is_list = isinstance(value, list | tuple | set | frozenset | np.ndarray)
    return [*map(_plain, value)] if is_list else cell_text(value)
