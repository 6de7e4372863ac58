"""The pieces of HTML that the sections are made of. Each escapes the text that it is given."""

import textwrap
from collections.abc import Iterable

from pll_jax.reporting.documents import html_table
from pll_jax.reporting.markup import Cell, ReportTable, html_text
from pll_jax.review.figures import Share

_SHOWN_LINES, _MOST_LINES = 12, 2000


def element(tag: str, text: str, style: str = "") -> str:
    return group(tag, [html_text(text)], style)


def group(tag: str, parts: Iterable[str], style: str = "") -> str:
    """An element around `parts`, which are HTML."""
    start = f'{tag} class="{style}"' if style else tag
    return f"<{start}>{''.join(parts)}</{tag}>"


def note(text: str) -> str:
    return element("p", text, "notes")


def long_table(table: ReportTable, things: str) -> str:
    """The first lines of a table, with the others folded away."""
    if len(table.body) <= _SHOWN_LINES + 3:
        return html_table(table)
    first, rest = table.body[:_SHOWN_LINES], table.body[_SHOWN_LINES:_MOST_LINES]
    of_all = f", of {len(table.body):,} in all" * (len(table.body) > _MOST_LINES)
    folded = [
        element("summary", f"{len(rest):,} more {things}{of_all}"),
        html_table(table._replace(caption="", body=rest, notes=())),
    ]
    notes = note(" ".join(table.notes)) if table.notes else ""
    return html_table(table._replace(body=first, notes=())) + group("details", folded) + notes


def percent(share: float) -> str:
    """In whole percent, but never rounded to all or nothing."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def share_cell(share: Share) -> Cell:
    if not share.rows:
        return Cell("-")
    value = share.hits / share.rows
    return Cell(percent(value), bar=value, aside=f"{share.hits:,} of {share.rows:,}")


def shortened(text: str, letters: int) -> str:
    if len(text) <= letters:
        return text
    return "".join(textwrap.wrap(text[: 2 * letters], letters)[:1]) + "…"
