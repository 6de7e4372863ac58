"""What a model remembers of its table, so that prediction repeats no flag."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

from pll_jax.errors import InputError
from pll_jax.io.options import ReadOptions


@dataclasses.dataclass(frozen=True)
class Column:
    """A column of features: numbers, or one 0/1 feature per category ("" is a missing value)."""

    name: str
    categories: tuple[str, ...] | None = None

    @property
    def feature_names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The columns of a table by role, and the options with which their cells were read.

    Without `columns`, as for arrays, features are matched by position.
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

    @classmethod
    def from_names(cls, names: Iterable[Any]) -> Self:
        """The layout of numeric features with these names."""
        return cls(tuple(Column(str(name)) for name in names))

    @property
    def feature_names(self) -> list[str]:
        """One name per feature; a category's is `column=value`."""
        return [name for column in self.columns for name in column.feature_names]

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` accepts."""
        return _with_lists(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, values: Any) -> Self:
        """The inverse of `to_json`."""
        try:
            fields = {
                key: _texts(value) if key in ("ids", "candidates", "unknown") else _text(value)
                for key, value in values.items()
                if key != "columns"
            }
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
    (name,), categories = _texts([values["name"]]), values["categories"]
    return Column(name, None if categories is None else _texts(categories))


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError
    return tuple(values)


def _text(value: Any) -> str | None:
    return None if value is None else _texts([value])[0]
