"""Reading a taxonomy: a column for each rank, a column of paths, or parents and children."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from pll_jax.data.class_names import class_name
from pll_jax.data.gaps import spells_gap
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.labels.taxonomy import Lineage, Taxonomy, steps
from pll_jax.io.messages import listed, quoted
from pll_jax.io.tables.cells import cell_text
from pll_jax.io.tables.column_names import is_id, is_named, words
from pll_jax.io.tables.table import Table

_SHAPE = "Give a column for each level from coarse to fine, or the columns `parent` and `child`."
_OWN_NAME = ("name", "label", "title", "value", "id")


def taxonomies_in(table: Table, classes: Collection[str]) -> list[Taxonomy]:
    """The ways to read a table, from the fewest levels on. Spellings among `classes` stay apart.

    A last column that divides no class may be a level, or a count or a translation. Only the
    labels can tell.
    """
    names = [
        name for name in table.columns if not (name in table.index or is_named(name, "remark"))
    ]
    columns = {name: _names(table, name) for name in names}
    if any(_path(name)[0] in {_path(x)[0] for x in columns[name]} for name in names[:1]):
        raise InputError(f"Its header, {listed(names)}, looks like a class. Name the levels first.")
    paths = _linked(columns) or _ranked(table, columns)
    depths = range(1, max(map(len, paths)) + 1)
    cuts = [{path[:depth] for path in paths} for depth in depths]
    if len(cuts[0]) == len({*paths}) > len({path[-1] for path in paths}):
        raise InputError(f"Its columns, {listed(names)}, do not go from coarse to fine. {_SHAPE}")
    whole = [depth for depth, cut in enumerate(cuts, 1) if len(cut) == len({*paths})]
    readings = [Taxonomy.of_paths([path[:depth] for path in paths], classes) for depth in whole]
    if len(depths) < 2 or len(readings[-1].classes) < 2:
        raise InputError(f"It has only one level or one class. {_SHAPE}")
    return readings


def tree_records(tree: Any) -> list[dict[str, str]] | None:
    """A record for each path through nested objects and lists; None if they are flat records."""
    records = tree if isinstance(tree, list) else [*tree.values()] if isinstance(tree, dict) else []
    records = [x for each in records for x in (each if isinstance(each, list) else [each])]
    is_flat = records and all(isinstance(x, dict) and x and "children" not in x for x in records)
    if (
        is_flat
        and "children" not in tree
        and not isinstance([*records[0].values()][-1], list | dict)
    ):
        return None
    if isinstance(tree, dict) and all(isinstance(each, str) for each in tree.values()):
        return [{"parent": parent, "child": child} for child, parent in tree.items()]
    return [{f"level {at}": name for at, name in enumerate(path, 1)} for path in _paths(tree, ())]


def _paths(tree: Any, above: Lineage) -> Iterator[Lineage]:
    if isinstance(tree, dict) and (
        own := [key for key in _OWN_NAME if isinstance(tree.get(key), str)]
    ):
        tree = {tree[own[0]]: tree.get("children")}
    if not tree or not isinstance(tree, dict | list | tuple):
        yield (*above, cell_text(tree)) if tree or tree == 0 else above
    elif isinstance(tree, dict):
        for name, below in tree.items():
            yield from _paths(below, (*above, cell_text(name)))
    else:
        for each in tree:
            is_path = isinstance(each, list | tuple)
            yield from [(*above, *map(cell_text, each))] if is_path else _paths(each, above)


def _names(table: Table, column: str) -> list[str]:
    names = [*map(class_name, table.columns[column].to_pylist())]
    are_codes = "".join(name for name in names if not spells_gap(name)).isupper()
    # Among those, NA is Namibia.
    return ["" if spells_gap(name) and not (are_codes and name == "NA") else name for name in names]


def _ranked(table: Table, columns: dict[str, list[str]]) -> list[Lineage]:
    first, *others = columns
    if others and is_id(first) and len({*columns[first]}) == len(table):
        first, *others = others
    if "" in columns[first]:
        raise InputError(
            f"{table.where(first, columns[first].index(''))} is empty. Repeat the coarser names on "
            "every line; a class without any stands in the first column."
        )
    lines = zip(*map(columns.__getitem__, [first, *others]), strict=True)
    return [line if others else _path(line[0]) for line in lines]


def _path(cell: str) -> Lineage:
    return steps(cell if steps(cell)[1:] else re.sub("[/>]", " > ", cell))


def _linked(columns: dict[str, list[str]]) -> list[Lineage]:
    """The paths, if one column names the parent of what another has."""
    named = [name for name in columns if "parent" in words(name).split("_")][:1]
    pairs = [(a, b) for a, b in itertools.permutations(columns, 2) if a in named or not named]

    def links(pair: tuple[str, str]) -> int:
        parents, children = map(columns.__getitem__, pair)
        is_tree = named or (len(columns) == 2 and len({*children}) == len(children))
        below = {child for parent, child in zip(parents, children, strict=True) if child != parent}
        return len(below.intersection(parents) - {""}) if is_tree else 0

    if not pairs or not (links(pair := max(pairs, key=links)) or named):
        return []
    parents, children = map(columns.__getitem__, pair)
    titles = [name for name in columns if words(name).split("_")[-1] in _OWN_NAME[:3]]
    title = next((name for name in titles if name != pair[0] and is_id(pair[1])), pair[1])
    shown, below = (
        dict(zip(children, columns[title], strict=True)),
        defaultdict[str, list[str]](list),
    )
    for parent, child in dict.fromkeys(zip(parents, children, strict=True)):
        below["" if parent == child else parent] += [child] * bool(child)
    roots = [*below.pop("", ()), *(name for name in below if name not in shown)]
    paths: list[Lineage] = [(root,) for root in roots]
    for path in paths:  # It grows on the way.
        limits.check_classes(1, len(paths) // 2)
        paths += [(*path, child) for child in below.get(path[-1], ()) if child not in path]
    if lost := shown.keys() - {"", *(path[-1] for path in paths)}:
        raise InputError(f"{quoted(min(lost))} lies under itself. Correct its parent.")
    return [tuple(shown.get(name, name) for name in path) for path in paths]
