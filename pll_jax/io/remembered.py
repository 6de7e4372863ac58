"""Reading a new table with the options that an earlier model's table was read with."""

import dataclasses
from typing import Any

from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.layout import Layout
from pll_jax.io.loading import read
from pll_jax.io.messages import Reporting, refusal
from pll_jax.io.opening import title_of
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import Source
from pll_jax.io.tables.column_names import suggests_role
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.table import Table

_MAY_BE_ABSENT = ("id", "ignore", "categorical", "truth")
_ROLES = {*_MAY_BE_ABSENT, "candidates", "text", "images"}


def read_as_before(
    source: Any, given: ReadOptions, layout: Layout, before: dict[str, Any] | None
) -> Source:
    """`read`, with the options from `before` for those that are not `given`.

    An older model file has none, and they are told from its `layout`.
    """
    earlier = _options_in(layout) if before is None else before
    kept = {key: x for key, x in earlier.items() if x and not getattr(given, key, True)}
    if kept.get("votes") == "apart":
        with Reporting(title_of(source)):  # The earlier file's ids may now be other rows'.
            raise refusal("The old model learnt from a file of votes.", "Give theirs with {votes}.")
    if "votes" in kept:
        kept["votes"] = source
    if "taxonomy" in kept:
        kept["taxonomy"] = Taxonomy(map(tuple, kept["taxonomy"]))
    options = dataclasses.replace(given, **kept)

    def for_table(table: Table) -> ReadOptions:
        """A column may be gone, or have been given another role."""
        claimed = {*map(table.find, (*given.candidates, *given.column_names))} - {None}
        roles: dict[str, Any] = {}
        for role in kept.keys() & _ROLES:
            names = [kept[role]] if role == "truth" else kept[role]
            gone = {None} if role in _MAY_BE_ABSENT and names != ["none"] else set()
            names = [name for name in names if table.find(name) not in claimed | gone]
            roles[role] = next(iter(names), None) if role == "truth" else names
        own = dataclasses.replace(options, **roles)
        if before is not None or not (layout.columns and layout.candidates):
            return own
        features = (column.name.removesuffix("[0]") for column in layout.columns)
        used = {*map(table.find, (*features, *own.candidates, *own.column_names))}
        unused = (x for x in table.columns if x not in used and not suggests_role(x))
        return dataclasses.replace(own, ignore=(*own.ignore, *unused))

    return read(source, options, for_table)


def _options_in(layout: Layout) -> dict[str, Any]:
    categories = (column for column in layout.columns if column.kind == "category")
    # Columns such as `label_cat` are found again, and with them those of any new class.
    are_found = layout.candidates[1:] and all(map(suggests_role, layout.candidates))
    same = ("truth", "group", "separator", "unknown", "missing", "taxonomy")
    return {key: getattr(layout, key) for key in same} | {
        "candidates": () if are_found else layout.candidates,
        "id": layout.ids,
        "categorical": [each.name for each in categories if any(map(is_number, each.parts))],
        "text": layout.names_of("text"),
        "images": layout.names_of("image"),
        "encoder": [*dict.fromkeys(x.encoder.name for x in layout.columns if x.encoder)],
    }
