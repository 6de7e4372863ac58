"""Class names that are probably mistakes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from pll_jax.data.class_names import (
    Joined,
    joined_names,
    partly_joined_names,
    unknown_names,
    vague_name,
)
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import CellError, Grammar, Labels, class_name, needs_quotes
from pll_jax.io.messages import listed, quoted

_CONFIRM = "name every class with --classes"
_WRITE_SETS = "write each set in one cell, with every name in full and `|` between them"
_LONGEST_SEPARATOR = 20
_WORD_GAP = re.compile(r"[ _]")
_MOST_SHARED_WORDS = 4


def refuse_joined(
    classes: Collection[str], sets: Sequence[str], grammar: Grammar, where: Callable[[str], str]
) -> None:
    """Refuse a name that seems to be several classes joined.

    `sets` are the distinct cells that a separator would split.
    """
    if grammar.separator == "none":
        return
    joined, what = joined_names(classes), "is other classes"
    # A given separator, or the quotes of a list, say where a name ends.
    in_lists = {n for cell in sets if grammar.is_list(cell) for n in grammar.parse(cell).names}
    if not joined and not grammar.separator:
        unquoted = [name for name in classes if not (name in in_lists and needs_quotes(name))]
        joined, what = partly_joined_names(unquoted), "seems to be several classes"
    for each in joined:
        cure = "List its parts one by one."
        cure = cure if each.name in in_lists else _how_to_split(each, classes, sets, grammar)
        raise InputError(
            f"{where(each.name)} {what} joined by {quoted(each.joiner)}. {cure} To keep it as one "
            f"name, {_CONFIRM}, or pass --separator none if no cell holds a set."
        )


def _how_to_split(
    joined: Joined, classes: Collection[str], sets: Sequence[str], grammar: Grammar
) -> str:
    """The advice of a separator, if that gives the parts and spoils no other name."""
    intact = {name for name in classes if joined.joiner not in name}
    intact -= {each.name for each in joined_names(classes)}
    # A part may be a smaller set, but `red fox` is not one.
    parts = [part.split(joined.joiner) if joined.joiner != " " else [part] for part in joined.parts]
    known = {*classes, *(class_name(name) for part in parts for name in part)}

    def works(separator: str) -> bool:
        try:
            own, *parsed = map(Grammar(separator, grammar.unknown).parse, (joined.name, *sets))
        except CellError:
            return False
        names = {name for labels in parsed for name in labels.names}
        is_sound = not joined_names(names) and not _shortened(parsed)
        return is_sound and known >= set(own.names) and names >= {*intact, *own.names}

    ways = (joined.joiner.strip() or joined.joiner[-1], joined.joiner)
    separators = [_spelt(way[:_LONGEST_SEPARATOR]) for way in ways]
    if separator := next(filter(works, separators), None):
        return f"Pass {_flag(separator)} to split the sets there."
    return f"Not even {_flag(separators[0])} gives every name, so {_WRITE_SETS}."


def _spelt(separator: str) -> str:
    return separator if separator.isprintable() else repr(separator)[1:-1]


def _flag(separator: str) -> str:
    """As a shell takes it. After a space, a value with a dash in front would be another flag."""
    quote = "" if separator == "/" else '"' if "'" in separator else "'"
    return f"--separator{'=' if separator[0] == '-' else ' '}{quote}{separator}{quote}"


def refuse_shortened(parsed: Sequence[Labels], where: Callable[[str], str]) -> None:
    """Refuse `beta` if it only ever stands in sets such as `Parus alpha/beta`, for `Parus beta`."""
    for short, whole in _shortened(parsed).items():
        raise InputError(
            f"{where(short)} seems to be short for {quoted(whole)}. If so, {_WRITE_SETS}. If it "
            f"is a class of its own, {_CONFIRM}."
        )


def _shortened(parsed: Sequence[Labels]) -> dict[str, str]:
    """The names that, wherever they stand, make another class with words of a neighbour."""
    parsed = [labels for labels in parsed if not labels.negated]
    classes = {name for labels in parsed for name in labels.names}
    # For `beta`: each class that ends or starts so, and the words that a neighbour must share.
    pieces = defaultdict(list)
    for name in sorted(classes):
        for gap in list(_WORD_GAP.finditer(name))[:_MOST_SHARED_WORDS]:
            pieces[name[gap.end() :]].append((name, str.startswith, name[: gap.end()]))
            pieces[name[: gap.start()]].append((name, str.endswith, name[gap.start() :]))
    meant, sound = {}, set()
    for labels in parsed:
        for name in labels.names:
            wholes = (
                whole
                for whole, has, shared in (() if name in sound else pieces.get(name, ()))
                if any(has(other, shared) for other in labels.names if other not in (name, whole))
            )
            if whole := next(wholes, None):
                meant[name] = whole
            else:
                sound.add(name)
    return {name: whole for name, whole in meant.items() if name not in sound}


def refuse_vague(classes: Collection[str], where: Callable[[str], str]) -> None:
    """Refuse a name that may stand for some of the other classes, or for all."""
    if vague := vague_name(classes):
        raise InputError(
            f"{where(vague[0])} may mean any of {listed(vague[1], 4)}. If so, name the levels "
            f"with --taxonomy, or {_WRITE_SETS}. If it is a class, {_CONFIRM}."
        )
    for name in unknown_names(classes):
        raise InputError(
            f"{where(name)} may mean that there is no label. If so, pass --unknown {quoted(name)}. "
            f"If it is a class, {_CONFIRM}."
        )
