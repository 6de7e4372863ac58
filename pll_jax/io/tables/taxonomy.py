"""Reading a taxonomy: a line for each finest class, and a column for each level."""

from collections import Counter
from collections.abc import Collection, Sequence

from pll_jax.data.gaps import spells_gap
from pll_jax.data.spellings import usual_spellings
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.labels.cells import class_name
from pll_jax.io.labels.taxonomy import Lineage, Taxonomy
from pll_jax.io.messages import listed, quoted
from pll_jax.io.tables.roles import is_id, is_remark
from pll_jax.io.tables.table import Table

_SHAPE = "Give a line for each finest class, and a column for each level from coarse to fine."


def taxonomies_in(table: Table, classes: Collection[str]) -> list[Taxonomy]:
    """The ways to read a table, from the one with the fewest levels.

    A last column that divides no class may be a level, or a count or a translation. Only the
    labels can tell.

    Args:
        classes: Those that the user names, whose spellings stay apart.
    """
    levels = [name for name in table.columns if name not in table.index and not is_remark(name)]
    if len(levels) > 2 and is_id(levels[0]) and len(table.distinct(levels[0])) == len(table):
        del levels[0]
    if len(levels) < 2:
        raise InputError(f"It has the one column {listed(levels)}. {_SHAPE}")
    columns = [[*map(class_name, table.columns[name].to_pylist())] for name in levels]
    columns[1:] = map(_without_gaps, columns[1:])
    columns = [_in_one_spelling(names, classes) for names in columns]
    if levels[0] in columns[0]:
        raise InputError(
            f"Its header, {listed(levels)}, looks like a class. Add a first line that names the "
            "levels."
        )
    if "" in columns[0]:
        raise InputError(
            f"{table.where(levels[0], columns[0].index(''))} is empty. Repeat the coarser names on "
            "every line; a class without any stands in the first column."
        )
    lines = len({*zip(*columns, strict=True)})
    depths = range(1, len(columns) + 1)
    least, *others = (n for n in depths if len({*zip(*columns[:n], strict=True)}) == lines)
    readings = [_taxonomy(table, columns[:least])]
    for depth in others:
        try:
            readings.append(_taxonomy(table, columns[:depth]))
        except InputError:  # As when a count repeats.
            if least == 1:  # The columns go from fine to coarse.
                raise
    return readings


def _taxonomy(table: Table, columns: list[list[str]]) -> Taxonomy:
    """A line may end early or skip a level, and may be repeated."""
    lineages: dict[Lineage, int] = {}
    for row, names in enumerate(zip(*columns, strict=True)):
        # The only species of a genus may have the genus's name.
        filled = [name for name in names if name]
        repeats = [name == above for name, above in zip(filled, ["", *filled], strict=False)]
        lineages.setdefault(tuple(n for n, r in zip(filled, repeats, strict=True) if not r), row)
    limits.check_classes(1, len(lineages))
    _refuse_second_places(table, lineages)

    parents = {name for lineage in lineages for name in lineage[:-1]}
    for lineage, row in lineages.items():
        if lineage[-1] in parents and columns[-1][row]:
            raise InputError(
                f"On {table.place(row)}, {quoted(lineage[-1])} is a finest class, but other "
                "classes lie under that name too. Give the class a name of its own."
            )
    leaves = [lineage for lineage in lineages if lineage[-1] not in parents]
    if len(leaves) < 2:
        raise InputError(f"It has only one class. {_SHAPE}")
    return Taxonomy(leaves)


def _without_gaps(names: list[str]) -> list[str]:
    are_codes = "".join(name for name in names if not spells_gap(name)).isupper()
    # Among those, NA is Namibia.
    return ["" if spells_gap(name) and not (are_codes and name == "NA") else name for name in names]


def _in_one_spelling(names: Sequence[str], classes: Collection[str]) -> list[str]:
    """`Oval` and `oval` are one group, or a label would lose some of its classes."""
    usual = usual_spellings(Counter(names), [classes])
    return [usual[name] for name in names]


def _refuse_second_places(table: Table, lineages: dict[Lineage, int]) -> None:
    places: dict[str, tuple[Lineage, int]] = {}
    for lineage, row in lineages.items():
        for depth, name in enumerate(lineage):
            above, first = places.setdefault(name, (lineage[:depth], row))
            if above != lineage[:depth]:
                raise InputError(
                    f"{quoted(name)} is in two places: {_under(above)} on {table.place(first)}, "
                    f"and {_under(lineage[:depth])} on {table.place(row)}. Rename one, so that a "
                    "label means one thing; and check that the columns go from coarse to fine."
                )


def _under(above: Lineage) -> str:
    return f"under {quoted(' > '.join(above))}" if above else "at the top"
