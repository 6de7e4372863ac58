"""A tree of class names. A label at any level is the set of its leaves."""

from __future__ import annotations

import contextlib
import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from pll_jax.data.class_names import without_vague_words
from pll_jax.data.spellings import spelling_key, spelt_as
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import CellError, Grammar, class_name, sorted_classes
from pll_jax.io.messages import listed, quoted
from pll_jax.io.options import ReadOptions

Lineage = tuple[str, ...]  # From the coarsest name down to a class's own.

Read = TypeVar("Read")


class Taxonomy:
    def __init__(self, lineages: Iterable[Lineage]) -> None:
        self._lineages = {lineage[-1]: lineage for lineage in lineages}
        self.classes = sorted_classes(self._lineages)
        self.leaves: dict[str, list[str]] = {}
        for leaf in self.classes:
            for name in dict.fromkeys(self._lineages[leaf]):
                self.leaves.setdefault(name, []).append(leaf)
        self._spellings = defaultdict(list)
        for name in self.leaves:
            self._spellings[spelling_key(name)].append(name)

    def lineages(self, classes: Iterable[Any]) -> tuple[Lineage, ...]:
        names = [*map(str, classes)]
        own = [*map(spelt_as(self._lineages), names)]
        for name in (name for name in own if name not in self._lineages):
            raise InputError(
                f"The class {quoted(name)} is no finest class of the taxonomy. "
                f"{self._nearest(name)} Correct it, or give it a line there."
            )
        return tuple((*self._lineages[a][:-1], b) for a, b in zip(own, names, strict=True))

    def leaves_of(self, label: Any) -> list[str]:
        """The classes under a name, which may be in another case, or vague as `Parus sp.` is."""
        name = class_name(str(label))
        if name in self.leaves:
            return self.leaves[name]
        for spelling in (name, without_vague_words(name)):
            if len(alike := self._spellings.get(spelling_key(spelling), [])) == 1:
                return self.leaves[alike[0]]
        raise CellError(
            f"has a name that is not in the taxonomy: {quoted(name)}. {self._nearest(name)} "
            "Correct it, add it to the taxonomy, or pass it to --unknown if it means any class."
        )

    def _nearest(self, name: str) -> str:
        keys = difflib.get_close_matches(spelling_key(name), self._spellings, n=3, cutoff=0)
        return f"The nearest names are {listed(x for key in keys for x in self._spellings[key])}."


def with_first_fitting(
    readings: Sequence[Taxonomy | None], read: Callable[[Taxonomy | None], Read]
) -> Read:
    """What `read` gives with the first reading of a taxonomy's file that knows every label."""
    for taxonomy in readings[:-1]:
        with contextlib.suppress(InputError):
            return read(taxonomy)
    return read(readings[-1])


def grammar_for(options: ReadOptions, classes: Sequence[str], taxonomy: Taxonomy | None) -> Grammar:
    """For cells that name these `classes`, if any are known, or the levels above them."""
    if taxonomy and classes:
        taxonomy = Taxonomy(taxonomy.lineages(classes))
    names = (*(classes or taxonomy.classes), *taxonomy.leaves) if taxonomy else classes
    return Grammar(options.separator, options.unknown, dict.fromkeys(names), taxonomy)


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
