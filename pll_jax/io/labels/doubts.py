"""Refusals of the names in a column that are probably no classes."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping

from pll_jax.data import class_names
from pll_jax.data.class_names import Joined, joined_names
from pll_jax.errors import InputError
from pll_jax.io.labels.grammar import Grammar, Labels, needs_quotes
from pll_jax.io.messages import listed, quoted, refusal

_CONFIRM = " If it is a class, name every class in {classes}."
_WRITE_SETS = "write each set in one cell, with every name in full and `|` between them."
_MOST = 20  # Of one kind.


def doubts(
    names: Collection[str],
    parsed: Mapping[str, Labels],
    grammar: Grammar,
    where: Callable[[str], str],
) -> Iterator[InputError]:
    """For the `names` that a column's `parsed` cells would make classes."""
    # A given separator, or the quotes of a list, say where a name ends.
    in_lists = {name for cell in filter(grammar.is_list, parsed) for name in parsed[cell].names}
    joined = [] if grammar.separator == "none" else joined_names(names)
    if not grammar.separator:
        unquoted = [name for name in names if not (name in in_lists and needs_quotes(name))]
        others = {each.name for each in joined}
        joined += [x for x in class_names.partly_joined_names(unquoted) if x.name not in others]
    marks = [
        x for each in joined[:1] for x in (each.joiner.strip() or each.joiner[-1], each.joiner)
    ]
    marks = [mark if mark.isprintable() else repr(mark)[1:-1] for mark in marks]
    mark = next((x for x in marks if _splits(x, joined, names, parsed, grammar)), None)
    cure = "Pass {separator} to split there." if mark else f"No separator fits, so {_WRITE_SETS}"
    cure += " To keep it whole, name every class in {classes}, or pass {separator:none}."
    for each in joined[:_MOST]:
        cause = f"{where(each.name)} seems to be classes joined by {quoted(each.joiner)}."
        yield refusal(cause, cure, separator=mark)

    sets = [each.given for each in parsed.values()]
    for short, whole in [*class_names.shortened_names(sets).items()][:_MOST]:
        cause = f"{where(short)} seems to be short for {quoted(whole)}."
        yield refusal(cause, f"If so, {_WRITE_SETS}{_CONFIRM}")
    for name, covered in [*class_names.vague_names(names).items()][:_MOST]:
        cure = f"If so, give the levels in {{taxonomy}}, or {_WRITE_SETS}{_CONFIRM}"
        yield refusal(f"{where(name)} may mean any of {listed(sorted(covered), 4)}.", cure)
    for name in class_names.unknown_names(names):
        cause = f"{where(name)} may mean that there is no label."
        yield refusal(cause, "If so, pass {unknown}." + _CONFIRM, unknown=name)
    # `not spam` may be a class, unless the column shows that it is one of sets.
    excluded = {name for each in parsed.values() if each.negated for name in each.names}
    if (
        len(excluded) == 1
        and excluded <= {*names}
        and all(not x.names[1:] for x in parsed.values())
    ):
        cell = next(cell for cell, each in parsed.items() if each.negated and each.names)
        cause = f"{where(cell)} may be all classes but {listed(excluded)}, or a class of its own."
        yield refusal(cause, "Name every class in {classes}, and it too if it is one.")


def _splits(
    mark: str,
    joined: list[Joined],
    names: Collection[str],
    cells: Collection[str],
    grammar: Grammar,
) -> bool:
    """Whether this separator gives the parts of the `joined` names, and spoils no other."""
    trial, sets = dataclasses.replace(grammar, separator=mark), []
    for cell in cells:
        with contextlib.suppress(InputError):
            sets.append(trial.parse(cell).given)
    found, intact = {name for each in sets for name in each}, {*names} - {x.name for x in joined}
    # A part may be a smaller set, but `red fox` is not one.
    smaller = (trial.parts(x) if mark != " " else [x] for each in joined for x in each.parts)
    known = intact | {class_names.class_name(name) for parts in smaller for name in parts}
    is_sound = not joined_names(found) and not class_names.shortened_names(sets)
    return is_sound and intact <= found <= known
