"""Which column of a table plays which role. A flag beats detection."""

import itertools
from dataclasses import dataclass, fields

from pll_jax.errors import InputError, Option
from pll_jax.io.messages import listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.column_names import is_id
from pll_jax.io.tables.table import Table

# A photograph's file often is its id, and an item's votes share their text.
_COMPATIBLE = {
    ("ignore", "group"),
    *itertools.product(("id", "group"), ("group", "text", "images")),
}


@dataclass
class Roles:
    """The columns of a table by role, filled in as they are found."""

    table: Table
    candidates: list[str]
    truth: list[str]
    id: list[str]
    ignore: list[str]
    categorical: list[str]
    group: list[str]
    text: list[str]
    images: list[str]

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> "Roles":
        """The roles that flags give, and the ids."""
        wanted = {field.name: getattr(options, field.name) for field in fields(cls)[1:]}
        if str(options.truth).lower() == "none" and not table.find("none"):
            wanted["truth"] = None
        given = {role: table.named(role, names) for role, names in wanted.items()}
        for first, second in itertools.combinations(given, 2):
            for name in {*given[first]} & {*given[second]}:
                if (first, second) not in _COMPATIBLE:
                    cause = f"The column {quoted(name)} is given to both "
                    raise InputError(cause, Option(first), " and ", Option(second), ". Choose one.")
        taken = {name for role in given.keys() - {"group"} for name in given[role]}
        ids = {*given["id"], *({*table.index, *filter(is_id, table.columns)} - taken)}
        return cls(table, **(given | {"id": [name for name in table.columns if name in ids]}))

    @property
    def content(self) -> dict[str, str]:
        """The kind of each column of texts or of images."""
        return dict.fromkeys(self.text, "text") | dict.fromkeys(self.images, "image")

    @property
    def features(self) -> list[str]:
        """The columns of numbers, categories and dates."""
        aside = {*self.candidates, *self.truth, *self.id, *self.ignore, *self.group, *self.content}
        return [name for name in self.table.columns if name not in aside]

    @property
    def free(self) -> list[str]:
        """The columns that no flag or rule has claimed."""
        return [name for name in self.features if name not in self.categorical]


def at_most_one(names: list[str], option: str) -> list[str]:
    if len(names) > 1:
        cause = f"Each of the columns {listed(names)} could be the {option}."
        raise refusal(cause, f"Choose with {{{option}}}, or leave the others out with {{ignore}}.")
    return names
