"""A table, and its Markdown, LaTeX and HTML. All text is escaped here and nowhere else."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from pll_jax.reporting.wording import one_line


class Cell(NamedTuple):
    text: str
    bold: bool = False
    # A significance mark. "" keeps the room of one, so that a column's digits line up.
    mark: str | None = None
    # In HTML only: a share to draw as a bar, and small print after the text.
    bar: float | None = None
    aside: str = ""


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


def html_text(text: str) -> str:
    return html.escape(one_line(text))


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


def as_html(table: ReportTable) -> str:
    def shown(cell: Cell) -> str:
        text = f"<b>{html_text(cell.text)}</b>" if cell.bold else html_text(cell.text)
        if cell.aside:
            text += f" <small>{html_text(cell.aside)}</small>"
        if cell.bar is not None:
            bar = f'<span class="bar"><span style="width:{cell.bar:.1%}"></span></span>'
            text = f'<span class="meter">{bar}<span>{text}</span></span>'
        return text if cell.mark is None else f'{text}<span class="mark">{cell.mark}</span>'

    def line(tag: str, cells: Sequence[Cell]) -> str:
        tags = (f'{tag} class="text"' if side == "l" else tag for side in _alignment(table))
        parts = (f"<{start}>{shown(cell)}</{tag}>" for start, cell in zip(tags, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    return (
        f"<table><caption>{html_text(table.caption)}</caption>"
        f"<thead>{line('th', [Cell(name) for name in table.header])}</thead>"
        f"<tbody>{''.join(line('td', cells) for cells in table.body)}</tbody></table>"
        + (f'<p class="notes">{html_text(" ".join(table.notes))}</p>' if table.notes else "")
    )


def _alignment(table: ReportTable) -> str:
    return "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
