"""A tree of class names. A label at any level is the set of its leaves.

A name is known by its whole path, and shown by the shortest end of it that is unique.
"""

import contextlib
import difflib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from pll_jax.data import class_names
from pll_jax.data.class_names import class_name, spelling_key
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import listed, quoted

Lineage = tuple[str, ...]  # From the coarsest name down to a class's own.
Read = TypeVar("Read")

STEP = " \u203a "  # Joins what is surely a path, where ` > ` may compare.


def steps(name: str) -> Lineage:
    return tuple(map(class_name, re.split(f" > |{STEP}", name)))


class Taxonomy:
    def __init__(self, lineages: Iterable[Lineage]) -> None:
        """Of names as they are shown."""
        self._lineages = {lineage[-1]: lineage for lineage in lineages}
        self.classes = class_names.sorted_classes(self._lineages)
        self.leaves: dict[str, list[str]] = {}
        self._alike = defaultdict[str, dict[str, set[str]]](dict)  # With the keys above each.
        for lineage in map(self._lineages.__getitem__, self.classes):
            keys = [spelling_key(steps(name)[-1]) for name in lineage]
            for depth, name in enumerate(lineage):
                self.leaves.setdefault(name, []).append(lineage[-1])
                self._alike[keys[depth]][name] = {*keys[:depth]}

    @classmethod
    def of_paths(cls, paths: Collection[Lineage], apart: Collection[str] = ()) -> "Taxonomy":
        """A path may skip a level, with "". The spellings that are `apart` stay so."""
        levels = itertools.zip_longest(*paths, fillvalue="")
        usual = [class_names.usual_spellings(Counter(level), [apart]) for level in levels]
        paths = {tuple(usual[at][name] for at, name in enumerate(x) if name) for x in paths}
        # The only species of a genus may have the genus's name.
        short = {path: tuple(name for name, _ in itertools.groupby(path)) for path in paths}
        inner = {path[:depth] for path in short.values() for depth in range(len(path))}
        leaves = {path if own in inner else own for path, own in short.items() if path not in inner}
        limits.check_classes(1, len(leaves))
        nodes = {leaf[:depth] for leaf in leaves for depth in range(1, len(leaf) + 1)}
        uses = Counter(node[start:] for node in nodes for start in range(len(node)))
        shown = {}
        for node in nodes:
            ends = (node[-length:] for length in range(1, len(node)))
            shown[node] = " > ".join(next((end for end in ends if uses[end] == 1), node))
        return cls(tuple(shown[leaf[: n + 1]] for n in range(len(leaf))) for leaf in leaves)

    @classmethod
    def among(cls, labels: Collection[str], classes: Collection[str]) -> "Taxonomy | None":
        """That of labels such as `felid > cat`. But `age > 50` is a name, as `classes` are."""
        paths = [steps(label) for label in labels if label not in classes and steps(label)[1:]]
        are_typed = len(paths) > 1 and not all(path[-1][:1].isdigit() for path in paths)
        are_typed &= not all(name in labels for path in paths for name in path)
        if not are_typed and not any(STEP in label for label in labels):
            return None
        names = {name for label in labels for name in steps(label)}
        unused = [path for path in map(steps, classes) if path[-1] not in names]
        return cls.of_paths([*map(steps, labels), *unused], classes)

    def lineages(self, classes: Iterable[Any]) -> tuple[Lineage, ...]:
        found = []
        for name in map(str, classes):
            if len(own := self._meant(name)) != 1 or own[0] not in self._lineages:
                cause = self.why_not(name) if len(own) != 1 else "is no finest class."
                raise InputError(f"The class {quoted(name)} {cause} Correct one or the other.")
            found.append((*self._lineages[own[0]][:-1], name))
        return tuple(found)

    def leaves_of(self, label: Any) -> list[str]:
        """The classes under a name or a path; none, unless it means one place in the tree."""
        return self.leaves[meant[0]] if len(meant := self._meant(str(label))) == 1 else []

    def why_not(self, label: str) -> str:
        """Why a label has no leaves; worded to follow it."""
        if meant := self._meant(label):
            return f"is in several places of the taxonomy: write one of {listed(meant)}."
        keys = difflib.get_close_matches(spelling_key(steps(label)[-1]), self._alike, cutoff=0)
        nearest = listed(name for key in keys for name in self._alike[key])
        return f"is not in the taxonomy. The nearest names are {nearest}."

    def _meant(self, label: str) -> list[str]:
        """A name may be in another case, or vague as `Parus sp.` is. A path may skip levels."""
        if (name := class_name(label)) in self.leaves:
            return [name]
        *above, own = steps(label)
        keys = (spelling_key(each) for each in (own, class_names.without_vague_words(own)))
        alike = next(filter(None, map(self._alike.get, keys)), dict[str, set[str]]())
        known = {key for key in map(spelling_key, above) if key in self._alike} - {
            spelling_key(own)
        }
        meant = [name for name, over in alike.items() if known <= over]
        return [name for name in meant if above and alike[name] == known] or meant


def with_first_fitting(
    readings: Sequence[Taxonomy | None], read: Callable[[Taxonomy | None], Read]
) -> Read:
    """What `read` gives with the first reading of a taxonomy's file that knows every label."""
    for taxonomy in readings[:-1]:
        with contextlib.suppress(InputError):
            return read(taxonomy)
    return read(readings[-1])


def finest_sure(
    probabilities: np.ndarray, lineages: Sequence[Lineage], least: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each row the finest name with at least this probability, and that; `?` and 1 if none."""
    names, sureness = np.full(len(probabilities), "?", object), np.ones(len(probabilities))
    rows, depth = np.arange(len(names)), max(map(len, lineages))
    for level in range(depth):
        # A class with a short lineage stands for itself on the finer levels.
        at_level = [lineage[min(level, len(lineage) - 1)] for lineage in lineages]
        nodes, places = np.unique(np.array(at_level, object), return_inverse=True)
        order = np.argsort(places, kind="stable")
        starts = np.searchsorted(places[order], np.arange(len(nodes)))
        totals = np.add.reduceat(probabilities[:, order], starts, axis=1)
        best = totals.argmax(axis=1)
        is_sure = totals[rows, best] >= least - 1e-9
        names[is_sure], sureness[is_sure] = nodes[best[is_sure]], totals[rows, best][is_sure]
    return names, sureness
