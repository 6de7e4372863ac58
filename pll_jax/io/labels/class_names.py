"""Class names that are probably mistakes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from pll_jax.data.class_names import (
    Joined,
    has_stray_minus_one,
    joined_names,
    partly_joined_names,
    vague_name,
)
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import CellError, Grammar, Labels, class_name, needs_quotes
from pll_jax.io.messages import Report, listed, quoted

PLACEHOLDERS = {"na", "n/a", "nan", "none", "null", "unknown", "#n/a", "<na>", "-", "--", "??"}
GAPS = PLACEHOLDERS - {"none", "unknown", "??"} | {"", "\u2013", "\u2014"}  # Nobody's answer.

_CONFIRM = "name every class with --classes"
_WRITE_SETS = "write each set in one cell, with every name in full and `|` between them"
_LONGEST_SEPARATOR = 20
_IN_SOUND_NAMES = ("-", "_", ".", ":")  # As in `north-east`, or a hybrid's `cat-lynx`.
_MARKUP = re.compile(r"""\x1b\[[\d;]*m|</?\w+>|&nbsp;?|[*`"'\0]""")
_WORD_GAP = re.compile(r"[ _]")
_MOST_SHARED_WORDS = 4


def spelling_key(name: str) -> str:
    """What names that are probably meant as one have in common."""
    words = _MARKUP.sub("", unicodedata.normalize("NFKC", name).casefold()).split()
    return " ".join(words).rstrip("?. ")


def check_joined(
    classes: Collection[str],
    sets: Sequence[str],
    grammar: Grammar,
    where: Callable[[str], str],
    report: Report,
) -> None:
    """Refuse a name that is only other classes joined; warn of one that may be.

    `sets` are the distinct cells that a separator would split.
    """
    if grammar.separator == "none":
        return
    joined = joined_names(classes)
    # A given separator, or the quotes of a list, say where a name ends.
    in_lists = {n for cell in sets if grammar.is_list(cell) for n in grammar.parse(cell).names}
    for each in () if grammar.separator else joined:
        if each.joiner not in _IN_SOUND_NAMES and each.name not in in_lists:
            raise InputError(
                f"{where(each.name)} is other classes joined by {quoted(each.joiner)}. "
                f"{_how_to_split(each, classes, sets, grammar)} To keep it as one name, "
                f"{_CONFIRM}, or pass --separator none if no cell holds a set."
            )
    if not joined and not grammar.separator:
        joined = partly_joined_names(
            [n for n in classes if not (n in in_lists and needs_quotes(n))]
        )
    for each in joined[:1]:
        cure = "List its parts one by one."
        cure = cure if each.name in in_lists else _how_to_split(each, classes, sets, grammar)
        report.warnings.append(
            f"{where(each.name)} is read as one class, but may be several. {cure} If it is one, "
            f"{_CONFIRM}."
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


def alike_names(names: Sequence[str]) -> list[list[str]]:
    """The groups of names that are spelt almost alike."""
    spellings = defaultdict(list)
    for name in names:
        spellings[spelling_key(name)].append(name)
    return [group for group in spellings.values() if len(group) > 1]


def warn_of_spellings(classes: Sequence[str], usage: Callable[[str], str], report: Report) -> None:
    """Warn of names that are almost alike, that cover others, or that mean "not known"."""
    for names in alike_names(classes)[:5]:
        report.warnings.append(
            f"The classes {' and '.join(map(usage, names[:4]))} are spelt almost alike. They are "
            "read as different classes; correct the file if they are one."
        )
    if vague := vague_name(classes):
        report.warnings.append(
            f"{usage(vague[0])} is read as a class of its own, beside {listed(vague[1], 4)}. If it "
            f"means any of them, name the levels with --taxonomy, or {_WRITE_SETS}. "
            f"If it is a class, {_CONFIRM}."
        )
    blanks = [name for name in classes if name.casefold() in PLACEHOLDERS]
    if has_stray_minus_one(classes):
        blanks.append("-1")
    if blanks:
        report.warnings.append(
            f"Read as class names: {', '.join(map(usage, blanks[:8]))}. If one means that the "
            f"label is not known, say so, as in --unknown={quoted(blanks[0])}."
        )
