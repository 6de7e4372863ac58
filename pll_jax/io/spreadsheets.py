"""Guarding text from a spreadsheet, and knowing it again after one has handled it.

Text that would be run as a formula is written behind an apostrophe, which the reader takes off.
Text that already looks guarded gets another, so that every text comes back as it was.
"""

import re

_FORMULA_START = r"['\t\r\n ]*[=+\-@]"
GUARDED = f"^'({_FORMULA_START})"

_FORMULA = re.compile(_FORMULA_START)
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:[.,]([0-9]*?)0*)?")


def guarded(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would calculate it."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def loosely(text: str) -> str:
    """What stays of a text: `007` is `7.0`."""
    text = (re.sub(GUARDED, r"\1", text) if text[:1] == "'" else text).casefold()
    if number := _NUMBER.fullmatch(text):
        return f"{number[1]}{number[2]}.{number[3] or ''}".rstrip(".")
    return text
