"""What a model remembers of its table, so that prediction repeats no flag."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, Self

from pll_jax.encoders.identity import RECIPE, Encoder
from pll_jax.errors import InputError
from pll_jax.io.options import ReadOptions

DATE_PARTS = ("days", "month", "weekday", "hour")
DATE_ORDERS = ("ymd", "dmy", "mdy")

CONTENT_OPTIONS = {"text": "text", "image": "images"}  # By kind of column.

# By kind, for the features' names.
_JOINERS = {"number": "", "category": "=", "date": ":", "text": ":", "image": ":"}


@dataclasses.dataclass(frozen=True)
class Column:
    """A column of a table, and the features that it gives.

    Attributes:
        kind: `number`, `category`, `date`, `text` or `image`.
        parts: One per feature: the categories ("" is a missing value), some of `DATE_PARTS`, or
            the words and word pairs that are counted. Other columns have none.
        order: Of `DATE_ORDERS`, the one that dates such as 01/02/2024 were shown to have.
        shape: Of a cell's embedding, or of its pixels.
        encoder: What gives that embedding.
    """

    name: str
    kind: str = "number"
    parts: tuple[str, ...] = ()
    order: str | None = None
    shape: tuple[int, ...] = ()
    encoder: Encoder | None = None

    @property
    def width(self) -> int:
        return len(self.parts) or math.prod(self.shape)

    @property
    def counts_words(self) -> bool:
        return self.kind == "text" and not self.encoder

    @property
    def feature_names(self) -> list[str]:
        if self.shape:
            return [f"{self.name}[{position}]" for position in range(self.width)]
        return [f"{self.name}{_JOINERS[self.kind]}{part}" for part in self.parts or [""]]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The columns of a table by role, and the options with which their cells were read.

    Without `columns`, as for arrays, features are matched by position. If the numbers had
    marks between their thousands, `thousands_in` is the table's delimiter: tables with the same
    one are taken to come from the same program.
    """

    columns: tuple[Column, ...] = ()
    ids: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    truth: str | None = None
    group: str | None = None
    separator: str | None = None
    unknown: tuple[str, ...] = ()
    missing: str | None = None
    decimal: str | None = None
    thousands_in: str | None = None
    taxonomy: tuple[tuple[str, ...], ...] = ()  # Each class's names, from the coarsest to its own.

    @classmethod
    def from_names(cls, names: Iterable[Any]) -> Self:
        """The layout of numeric features with these names."""
        return cls(tuple(Column(str(name)) for name in names))

    @property
    def feature_names(self) -> list[str]:
        """One name per feature; a category's is `column=value`, a date's `column:month`."""
        return [name for column in self.columns for name in column.feature_names]

    @property
    def word_spans(self) -> tuple[tuple[int, int], ...]:
        """As a `Dataset` has them."""
        stops = itertools.accumulate(column.width for column in self.columns)
        ends = zip(self.columns, stops, strict=True)
        return tuple((stop - column.width, stop) for column, stop in ends if column.counts_words)

    @property
    def is_fine_tuned(self) -> bool:
        return any(column.encoder and column.encoder.tuning for column in self.columns)

    def span_of(self, name: str) -> slice:
        """The features of this column."""
        place = [column.name for column in self.columns].index(name)
        start = sum(column.width for column in self.columns[:place])
        return slice(start, start + self.columns[place].width)

    def with_changes(self, convert: Callable[[Any, str], Any]) -> Self:
        """With each fine-tuned encoder's `changes` converted. That is also told their hash."""

        def converted(column: Column) -> Column:
            if not ((encoder := column.encoder) and encoder.tuning):
                return column
            encoder = dataclasses.replace(encoder, changes=convert(encoder.changes, encoder.tuning))
            return dataclasses.replace(column, encoder=encoder)

        return dataclasses.replace(self, columns=tuple(map(converted, self.columns)))

    def lineages(self, classes: Iterable[Any]) -> tuple[tuple[str, ...], ...]:
        """Without a taxonomy, each class stands alone."""
        return self.taxonomy or tuple((str(name),) for name in classes)

    def names_of(self, *kinds: str) -> list[str]:
        return [column.name for column in self.columns if column.kind in kinds]

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` accepts."""
        return _with_lists(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, values: Any) -> Self:
        """The inverse of `to_json`. It also reads the layouts of model format 1."""
        try:
            fields = {
                key: _texts(value) if key in ("ids", "candidates", "unknown") else _text(value)
                for key, value in values.items()
                if key not in ("columns", "taxonomy")
            }
            fields["taxonomy"] = tuple(map(_texts, values.get("taxonomy", ())))  # type: ignore[arg-type]
            columns = tuple(map(_column, values["columns"]))
            layout = cls(columns, **fields)  # type: ignore[arg-type]
            ReadOptions(separator=layout.separator, missing=layout.missing, decimal=layout.decimal)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError("The table layout is damaged. Fit the model again.") from None
        return layout


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    return [_with_lists(each) for each in value] if isinstance(value, tuple) else value


def _column(values: Any) -> Column:
    if "categories" in values:  # Model format 1.
        parts = values["categories"]
        kind = "number" if parts is None else "category"
        values = {"name": values["name"], "kind": kind, "parts": parts or [], "order": None}
    name, kind = _texts([values["name"], values["kind"]])
    shape, encoder = tuple(values.get("shape", ())), values.get("encoder")
    if encoder is not None:
        encoder = Encoder(**encoder)
        _texts([encoder.name, encoder.revision, encoder.digest, encoder.prefix, encoder.tuning])
        if encoder.recipe not in range(1, RECIPE + 1) or bool(encoder.tuning) != bool(
            encoder.changes
        ):
            raise ValueError
    column = Column(name, kind, _texts(values["parts"]), values["order"], shape, encoder)
    axes = 1 if encoder else 3 if kind == "image" else 0
    if (
        kind not in _JOINERS
        or (kind == "number" or axes > 0) == bool(column.parts)
        or (encoder and kind not in CONTENT_OPTIONS)
        or [type(size) is int and size > 0 for size in shape] != [True] * axes
        or (kind == "date" and not {*column.parts} <= {*DATE_PARTS})
        or column.order not in (None, *DATE_ORDERS)
    ):
        raise ValueError
    return column


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError
    return tuple(values)


def _text(value: Any) -> str | None:
    return None if value is None else _texts([value])[0]
