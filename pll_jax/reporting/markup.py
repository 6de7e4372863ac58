"""A table, and its Markdown and LaTeX, in which all text is escaped here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from pll_jax.reporting.wording import one_line


class Cell(NamedTuple):
    text: str
    bold: bool = False
    # A significance mark. "" keeps the room of one, so that a column's digits line up.
    mark: str | None = None


class ReportTable(NamedTuple):
    caption: str
    header: Sequence[str]
    body: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    text_columns: int = 1  # The first columns, aligned left.


_MARKDOWN = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {sign: f"\\{sign}" for sign in "\\`*_[]|$~#"}
)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After \\ they would be read as its options.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "●": r"$\bullet$",
        "○": r"$\circ$",
    }
)


def markdown_text(text: str) -> str:
    return one_line(text).translate(_MARKDOWN)


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))  # Two would make a dash.


def as_markdown(table: ReportTable) -> str:
    def shown(cell: Cell) -> str:
        text = f"**{markdown_text(cell.text)}**" if cell.bold else markdown_text(cell.text)
        return f"{text} {cell.mark}" if cell.mark else text

    lines = [
        [markdown_text(name) for name in table.header],
        [":--" if side == "l" else "--:" for side in _alignment(table)],
        *([shown(cell) for cell in cells] for cells in table.body),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    parts = (markdown_text(table.caption), grid, markdown_text(" ".join(table.notes)))
    return "\n\n".join(filter(None, parts))


def as_latex(table: ReportTable) -> str:
    """A float that needs only the booktabs package."""

    def shown(cell: Cell) -> str:
        text = rf"\textbf{{{latex_text(cell.text)}}}" if cell.bold else latex_text(cell.text)
        if cell.mark is None:
            return text
        return rf"{text}\,{latex_text(cell.mark)}" if cell.mark else rf"{text}\,\phantom{{$\circ$}}"

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(map(shown, cells)) + r" \\"

    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{latex_text(' '.join([table.caption, *table.notes]))}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{_alignment(table)}}}",
            r"\toprule",
            line([Cell(name) for name in table.header]),
            r"\midrule",
            *map(line, table.body),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _alignment(table: ReportTable) -> str:
    return "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
