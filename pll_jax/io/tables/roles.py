"""Which column of a table plays which role. A flag beats detection."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io.content.recognising import are_image_paths, are_prose
from pll_jax.io.labels.cells import Grammar
from pll_jax.io.messages import listed, quoted
from pll_jax.io.options import ReadOptions, flag
from pll_jax.io.tables.candidates import PREFIXED, hold_shares, is_numbered, share_of_marks
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.numbers import reads_otherwise
from pll_jax.io.tables.table import Table, column_key

_CANDIDATES = (
    "candidates",
    "candidate_labels",
    "partial_label",
    "partial_labels",
    "partial_target",
)
_LABELS = ("label", "labels", "class", "species", "target", "y")
_TRUTH = ("truth", "ground_truth", "true_label", "true_class", "verified")
# A photograph's file often is its id, and an item's votes share their text.
_COMPATIBLE = {("ignore", "group"), *product(("id", "group"), ("group", "text", "images"))}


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
    def from_options(cls, table: Table, options: ReadOptions) -> "Roles":
        """The roles that flags give, and the ids."""
        no_truth = (options.truth or "").lower() == "none" and not table.find("none")
        wanted = {
            "candidates": options.candidates,
            "truth": [options.truth] if options.truth and not no_truth else [],
            "id": options.id,
            "ignore": options.ignore,
            "categorical": options.categorical,
            "group": [options.group] if options.group else [],
            "text": options.text,
            "images": options.images,
        }
        given = {role: named_columns(table, names, role) for role, names in wanted.items()}
        if both := [name for name in given["text"] if name in given["images"]]:
            raise _two_roles(both[0], "text", "images")
        owner: dict[str, str] = {}
        for role, name in ((role, name) for role, names in given.items() for name in names):
            first = owner.setdefault(name, role)
            if first != role and (first, role) not in _COMPATIBLE:
                raise _two_roles(name, first, role)
        ids = [
            name
            for name in table.columns
            if owner.get(name) == "id"
            or (owner.get(name) in (None, "group") and (name in table.index or is_id(name)))
        ]
        return cls(table, **(given | {"id": ids}))

    @property
    def free(self) -> list[str]:
        """The columns that no flag or rule has claimed."""
        taken = {*self.features_aside, *self.categorical}
        return [name for name in self.table.columns if name not in taken]

    @property
    def content(self) -> dict[str, str]:
        """The kind of each column of texts or of images."""
        return dict.fromkeys(self.text, "text") | dict.fromkeys(self.images, "image")

    @property
    def features(self) -> list[str]:
        """The columns of numbers, categories and dates."""
        aside = self.features_aside
        return [name for name in self.table.columns if name not in aside]

    @property
    def features_aside(self) -> set[str]:
        return {*self.candidates, *self.truth, *self.id, *self.ignore, *self.group, *self.content}

    def named_candidates(self) -> list[str]:
        """The columns whose names say that they hold candidate sets."""
        return _at_most_one(self._named(_CANDIDATES), "candidates") or self._prefixed()

    def label_columns(self) -> list[str]:
        """The columns named like plain labels. A `y` with fractions is a measurement."""
        fraction = r"^[+-]?\d*\.\d*[1-9]"
        if self.table.delimiter != ",":
            fraction += r"|^[+-]?\d*,\d*[1-9]\d*$"
        return [
            name
            for name in self._named(_LABELS)
            if column_key(name) != "y"
            or np.mean(pc.match_substring_regex(self.table.columns[name], fraction)) < 0.7
        ]

    def truth_columns(self) -> list[str]:
        return self._named(_TRUTH)

    def other_candidates(self, grammar: Grammar) -> list[str]:
        """A column named like labels, else the only text column with a set in it, else shares."""
        if found := _at_most_one(self.label_columns(), "candidates"):
            return found
        truth = self.truth_columns()
        found = [name for name in self.free if name not in truth and self._has_sets(name, grammar)]
        shares = filter(self._are_shares, self._families())
        return _at_most_one(found, "candidates") or next(shares, [])

    def no_candidates(self) -> InputError:
        """The refusal for a table in which no rule finds the candidates."""
        table, cure = self.table, "Name the column or columns with --candidates."
        marked = [name for name in self.free[:500] if share_of_marks(table, name) == 1]
        marked = [name for name in marked if table.distinct(name) != [""]]
        if len(table.columns) == 1 and table.delimiter:
            cure = "If it should be several, say what separates them with --delimiter."
        elif sum(map(is_number, table.columns)) > len(table.columns) / 2:
            cure += " If these are values, add a header line that names the columns."
        elif len(marked) > 1:
            cure += f" For one column per class, that is --candidates {','.join(marked)}"
        if table.other_sheets:
            cure = f"The other sheets (--sheet) are {listed(table.other_sheets)}. {cure}"
        return InputError(
            f"No column is recognised as the candidates among {listed(table.columns, 30)}. {cure}"
        )

    def _named(self, keys: Sequence[str]) -> list[str]:
        return [name for name in self.free if column_key(name) in keys]

    def _families(self) -> list[list[str]]:
        """The columns named like `label_X`, by their first word."""
        families: dict[str, list[str]] = {}
        for name in self.free:
            if match := PREFIXED.fullmatch(name):
                families.setdefault(match[1].lower(), []).append(name)
        return list(families.values())

    def _are_shares(self, names: list[str]) -> bool:
        return len(names) > 1 and hold_shares(self.table, names, must_add_up=True)

    def _prefixed(self) -> list[str]:
        found = []
        for names in self._families():
            numbered = [name for name in names if is_numbered(name)]
            marked = [name for name in names if share_of_marks(self.table, name) > 0.5]
            by_class = any(self.table.distinct(name) != [""] for name in {*marked} - {*numbered})
            chosen = marked if len(marked) > 1 and by_class else numbered
            # Some columns of shares may hold only 0 and 1. The others must not become features.
            if 1 < len(chosen) < len(names) and self._are_shares(names):
                chosen = names
            found += [chosen] if len(chosen) > 1 else []
        if len(found) > 1:
            raise InputError(
                f"Both {listed(found[0])} and {listed(found[1])} could be the candidates. Name one "
                "group with --candidates, and leave the other out with --ignore."
            )
        return found[0] if found else []

    def _has_sets(self, name: str, grammar: Grammar) -> bool:
        column = self.table.columns[name]
        # Only a cell that is neither a number nor empty makes a column text.
        if not pc.any(pc.match_substring_regex(column, r"[^\d.,eE+-]|,.*,")).as_py():
            return False
        values = pc.unique(column)
        cells = values.filter(~reads_otherwise(values)).to_pylist()
        return any(map(grammar.splits, cells)) and not (are_prose(cells) or are_image_paths(cells))


def suggests_role(name: str) -> bool:
    """Whether a column of this name might be detected as something other than a feature."""
    known = column_key(name) in (*_CANDIDATES, *_LABELS, *_TRUTH)
    return known or is_id(name) or bool(PREFIXED.fullmatch(name))


def is_remark(name: str) -> bool:
    return column_key(name).removesuffix("s") in ("note", "comment", "remark")


def is_truth(name: str) -> bool:
    return column_key(name) in _TRUTH


def one_truth(names: list[str]) -> list[str]:
    return _at_most_one(names, "truth")


def is_id(name: str) -> bool:
    return column_key(name) == "id" or column_key(name).endswith("_id")


def _two_roles(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"The column {quoted(name)} is given to both {flag(first)} and {flag(second)}. Choose one."
    )


def _at_most_one(names: list[str], role: str) -> list[str]:
    if len(names) > 1:
        raise InputError(
            f"Each of the columns {listed(names)} could be the {role}. Choose with {flag(role)}, "
            "or leave the others out with --ignore."
        )
    return names


def named_columns(table: Table, wanted: Iterable[str], role: str) -> list[str]:
    wanted = list(wanted)
    if len(wanted) > 1:  # One name with a comma in it, typed without quotes.
        for whole in (", ".join(wanted), ",".join(wanted)):
            wanted = [whole] if table.find(whole) else wanted
    found = []
    for name in wanted:
        if (column := table.find(name)) is None:
            raise InputError(
                f"{flag(role)} names {quoted(name)}, which is no column. The columns are "
                f"{listed(table.columns, 30)}."
            )
        found.append(column)
    return list(dict.fromkeys(found))
