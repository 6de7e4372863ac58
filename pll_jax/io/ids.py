"""Knowing an id again after a spreadsheet or a typist has handled it."""

import re

from pll_jax.io.output.formulas import GUARDED

_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:[.,]([0-9]*?)0*)?")


def loosely(text: str) -> str:
    """What stays of a text: `007` is `7.0`."""
    text = re.sub(GUARDED, r"\1", text).casefold()
    if number := _NUMBER.fullmatch(text):
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return text
