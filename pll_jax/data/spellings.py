"""Names that differ only in how they were typed are one name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?\w+>|&nbsp;?|\0")
_WRAPPED = re.compile(r"""([*`"']{1,3})(.+)\1""", re.S)
_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # `1 2` is not `12`.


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
