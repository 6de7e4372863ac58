"""Class names: how they are spelt and ordered, and which are probably no classes at all."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pll_jax.errors import InputError

_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_WHOLE_WITH_ZEROS = re.compile(r"([+-]?[0-9]+)[.,]0+")
_NO_BREAK_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?\w+>|&nbsp;?|\0")
_WRAPPED = re.compile(r"""([*`"']{1,3})(.+)\1""", re.S)
_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # `1 2` is not `12`.

_LONGEST_PART = 200  # Keeps the search linear in the length of a name.
_WRAPPING = "[]{}()<>'\"# "
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_MARK = re.compile(r"([/+&\\|;,#~\n\t]| and | or )")
_PRINTED_SET = re.compile(r"""\||^[\[{(]['"]""")
_WORD = re.compile(r"[^\W_]+")
_MOST_SHARED_WORDS = 4
_VAGUE = {"sp", "spp", "indet", "unidentified", "undetermined", "unspecified", "unknown", "some"}


def class_name(text: str) -> str:
    """The one rewriting of a cell: `5.0` is `5`. Accents and spaces are stored in one way."""
    text = unicodedata.normalize("NFC", text.strip().translate(_NO_BREAK_SPACES))
    return match[1] if (match := _WHOLE_WITH_ZEROS.fullmatch(text)) else text


def is_whole(name: str) -> bool:
    return bool(_WHOLE.fullmatch(name))


def sorted_classes(names: Iterable[str]) -> tuple[str, ...]:
    """By value if all are whole numbers, otherwise by code point."""
    ordered = sorted(names)
    return tuple(sorted(ordered, key=int) if all(map(is_whole, ordered)) else ordered)


def spelling_key(name: Any) -> Any:
    """A name without its case, spacing, markup and final stop. A single letter keeps its case."""
    if not isinstance(name, str):
        return name
    text = " ".join(_MARKUP.sub("", unicodedata.normalize("NFKC", name)).split()).rstrip("?. ")
    text = wrapped[2].rstrip("?. ") if (wrapped := _WRAPPED.fullmatch(text)) else text
    text = _SPACE.sub("", text) or name
    return text.casefold() if len(text) > 1 else text


def usual_spellings(
    uses: Mapping[Any, int], sets: Iterable[Collection[Any]] = ()
) -> dict[Any, Any]:
    """For each name, its commonest spelling.

    Args:
        uses: How often each spelling occurs.
        sets: Whoever puts two spellings in one of these means two things, so they stay apart.
    """
    keys, alike = {name: spelling_key(name) for name in uses}, defaultdict(list)
    for name, key in keys.items():
        alike[key].append(name)
    alike_only = {key: names for key, names in alike.items() if len(names) > 1}
    for names in sets if alike_only else ():
        seen: dict[Any, Any] = {}
        for name in (name for name in names if name in keys):
            if seen.setdefault(keys[name], name) != name:
                alike_only.pop(keys[name], None)
    # A tie must not depend on the order of the rows.
    usual = {
        key: max(names, key=lambda name: (uses[name], -len(name), name))
        for key, names in alike_only.items()
    }
    return {name: usual.get(key, name) for name, key in keys.items()}


def spelt_as(known: Iterable[Any]) -> Callable[[Any], Any]:
    """A function that spells a name as the `known` one like it, if there is just one."""
    alike = defaultdict(set)
    for name in known:
        alike[spelling_key(name)].add(name)

    def respelt(name: Any) -> Any:
        names = alike.get(spelling_key(name), ()) if alike else ()
        return next(iter(names)) if len(names) == 1 else name

    return respelt


class Joined(NamedTuple):
    """A name in parts, and what stands between the first two."""

    name: str
    parts: list[str]
    joiner: str


def joined_names(names: Collection[str]) -> list[Joined]:
    """The names that are nothing but other names with something between them.

    Neither a word nor a number is cut, so `AB` and `1.5` are made of nothing.
    """
    known = {each.lower() for name in names for each in (name, name.strip(_WRAPPING))}
    lengths = sorted({len(each) for each in known if 0 < len(each) <= _LONGEST_PART}, reverse=True)
    found = (_joined(name, known, lengths) for name in names)
    return [each for each in found if each]


def partly_joined_names(names: Collection[str]) -> list[Joined]:
    """The names that split at a usual mark into parts that seem to be classes.

    Either a part is a name too, or the same few parts recur in many names and in any place.
    """
    by_mark = defaultdict(list)
    for name in names:
        for mark in dict.fromkeys(_MARK.findall(name)):
            parts = [part.strip() for part in name.split(mark) if part.strip()]
            if len(parts) > 1:
                by_mark[mark].append(Joined(name, parts, mark))
    known, found = set(names), []
    for group in by_mark.values():
        recur = len({part for each in group for part in each.parts}) <= len(group)
        recur &= bool({each.parts[0] for each in group} & {each.parts[-1] for each in group})
        found += [each for each in group if recur or not known.isdisjoint(each.parts)]
    return found


def shortened_names(sets: Collection[Collection[str]]) -> dict[str, str]:
    """The full name of each such as `beta`, which only stands in sets like `Parus alpha|beta`."""
    # For `beta`: each name that ends or starts so, and the words that a neighbour must share.
    pieces = defaultdict(list)
    for name in sorted({name for names in sets for name in names}):
        for gap in [*re.finditer("[ _]", name)][:_MOST_SHARED_WORDS]:
            pieces[name[gap.end() :]].append((name, str.startswith, name[: gap.end()]))
            pieces[name[: gap.start()]].append((name, str.endswith, name[gap.start() :]))
    meant: dict[str, str] = {}
    for name, others in ((name, names) for names in sets for name in names):
        wholes = (
            whole
            for whole, has, shared in pieces.get(name, ())
            if any(has(other, shared) for other in others if other not in (name, whole))
        )
        meant[name] = meant.get(name, name) and next(wholes, "")
    return {name: whole for name, whole in meant.items() if whole}


def vague_names(names: Collection[str]) -> dict[str, list[str]]:
    """Each name such as `Parus sp.`, with the two or more names that it covers."""
    words = {name: set(_WORD.findall(name.lower())) for name in names}
    exact, found = defaultdict(list), {}
    for name, own in words.items():
        for word in () if own & _VAGUE else own:
            exact[word].append(name)
    for name, own in words.items():
        stem = own - _VAGUE if own & _VAGUE else set()
        covered = [other for other in exact[min(stem, default="")] if stem <= words[other]]
        if len(covered) > 1:
            found[name] = covered
    return found


def without_vague_words(name: str) -> str:
    """`Parus` for `Parus sp.`, and `warbler` for `some warbler`."""
    return " ".join(word for word in name.split() if word.lower().strip(".") not in _VAGUE)


def unknown_names(names: Collection[str]) -> list[str]:
    """Those that are as often a class, for all else, as a way to say that there is no label."""
    return [name for name in names if name.strip().casefold() == "unknown"]


def is_unspaced(letter: str) -> bool:
    """Whether a letter is of a script that puts no spaces between words."""
    return unicodedata.east_asian_width(letter) == "W"


def refuse_false_classes(classes: Sequence[Any]) -> None:
    """Refuse a Python caller's labels that would be read as classes, but are probably none."""
    confirm = "If it is a class, say so by naming every class in `classes`."
    texts = [name for name in classes if isinstance(name, str)]
    sets = [each.name for each in joined_names(texts) or partly_joined_names(texts)]
    sets += filter(_PRINTED_SET.search, texts)
    sets += vague_names(texts)
    if sets:
        raise InputError(
            f"The label {sets[0][:60]!r} looks like a set of classes. Give each row's candidates "
            f"as a list of names, or read the table with `load_data`. {confirm}"
        )
    for name in unknown_names(texts):
        raise InputError(f"If the label {name!r} means that there is none, write None. {confirm}")


def _joined(name: str, known: Collection[str], lengths: Sequence[int]) -> Joined | None:
    text = name.strip(_WRAPPING)
    in_word = [
        unicodedata.category(each)[0] in "LMN" and not is_unspaced(each)
        for each in _DECIMAL_POINT.sub("0", text)
    ]
    cuts = {0, len(text), *(i for i in range(1, len(text)) if not in_word[i - 1] & in_word[i])}
    parts: list[str] = []
    gaps, end = [], 0
    for start in sorted(cuts):
        if start < end:
            continue
        fitting = (text[start : start + n] for n in lengths if n < len(text) and start + n in cuts)
        if part := next((each for each in fitting if each.lower() in known), None):
            parts.append(part)
            gaps.append(text[end:start])
            end = start + len(part)
        elif not parts:
            return None
    is_joined = end == len(text) and all(gaps[1:]) and len(set(map(str.lower, parts))) > 1
    return Joined(name, parts, gaps[1]) if is_joined else None
