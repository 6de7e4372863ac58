"""What an expert may write: a class, a set, a coarse name, or that they cannot tell."""

import contextlib

import numpy as np

from pll_jax.errors import InputError, advice
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import from_sets
from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.source import Source
from pll_jax.io.spreadsheets import loosely
from pll_jax.io.tables.cells import Cells

_CANNOT_TELL = (
    *("can't tell", "can\u2019t tell", "cant tell", "cannot tell", "don't know", "don\u2019t know"),
    *("not sure", "unsure", "unclear", "unknown", "unidentified"),
)


class AnswerReader:
    """Answers are spelt as the data's own labels are, or as the sheet's candidates."""

    def __init__(self, source: Source) -> None:
        layout, self.names = source.layout, [*map(str, source.data.classes)]
        self.loose_names = np.array([*map(loosely, self.names)], object)
        taxonomy = Taxonomy(layout.taxonomy) if layout.taxonomy else None
        known = {loosely(name) for each in layout.lineages(self.names) for name in each}
        words = (*layout.unknown, *(word for word in _CANNOT_TELL if word not in known))
        self.grammars = [
            Grammar(separator, words).knowing(self.names, taxonomy)
            for separator in dict.fromkeys((layout.separator, None))
        ]

    def classes_in(self, answer: str, place: str) -> np.ndarray:
        """(q,) the classes that `answer` leaves possible."""
        if answer in self.names:
            return np.arange(len(self.names)) == self.names.index(answer)
        if (alike := self.loose_names == loosely(answer)).sum() == 1:
            return alike
        for grammar in self.grammars:
            with contextlib.suppress(InputError):
                said = from_sets(Cells("", [answer], np.zeros(1, int), str), grammar, Report())
                if said.mask.any():
                    return said.mask[0]
        raise InputError(
            f"On {place}, column 'verified', {quoted(answer)} is not one of the classes "
            f"{listed(self.names)}, nor a set or a coarse name of them. ",
            *advice("Correct it, write ? if you cannot tell, or add it with {classes}."),
        )
