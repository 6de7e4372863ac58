"""The documents of a report: Markdown, LaTeX, CSV, and one HTML page that needs no other file."""

from __future__ import annotations

import base64
import csv
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

from pll_jax.io.output.formulas import guarded
from pll_jax.reporting import markup, wording
from pll_jax.reporting.markup import ReportTable
from pll_jax.reporting.sections import Section


class Picture(NamedTuple):
    path: str  # Inside the folder, without a suffix.
    caption: str
    files: dict[str, bytes]  # By suffix.


class Chapter(NamedTuple):
    title: str
    tables: list[ReportTable]
    pictures: list[Picture]


_DESCRIPTION = ("dataset", "flip", "method", "label", "model", "protocol", "select", "validation")
_COST = ("settings", "evaluations", "runs", "failed_runs", "seconds", "error")

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CSS = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin-top: 2.5rem; }
.table, figure { margin: 2rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; min-width: 32rem; }
caption, figcaption, .notes { text-align: left; color: #505050; font-size: .9rem; margin: .5rem 0; }
thead, tbody { border-block: 1.5px solid; }
tbody tr:hover { background: #f2f5f8; }
th, td { padding: .25rem 1rem .25rem .8rem; text-align: right; white-space: nowrap; }
th, .text { white-space: normal; }
.text { text-align: left; }
.mark { display: inline-block; width: 0; position: relative; left: .15em; font-size: .8em; }
.meter { display: grid; grid-template-columns: 1fr 3.4em; gap: 0 .4rem; align-items: center; }
.meter:has(small) { grid-template-columns: 1fr 9.4em; }
.bar { height: .55rem; background: #e6ebf0; }
.bar span { display: block; height: 100%; background: #4a9fd0; }
img { max-width: 100%; }
"""


def markdown(title: str, chapters: list[Chapter]) -> str:
    parts = [f"# {markup.markdown_text(title)}"]
    for chapter in chapters:
        parts.append(f"## {markup.markdown_text(chapter.title)}")
        parts += map(markup.as_markdown, chapter.tables)
        for path, caption, _ in chapter.pictures:
            text = markup.markdown_text(caption)
            parts += [f"![{text}]({path}.png)", text]
    return "\n\n".join(parts) + "\n"


def latex_tables(chapters: list[Chapter]) -> str:
    """The tables alone, to paste or to \\input."""
    floats = (markup.as_latex(table) for chapter in chapters for table in chapter.tables)
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *floats]) + "\n"


def latex(title: str, chapters: list[Chapter]) -> str:
    """A whole document."""
    lines = [
        "% For names outside the Latin alphabet, use xelatex and a font that has their letters.",
        r"\documentclass{article}",
        r"\usepackage[a4paper,landscape,margin=15mm,includefoot]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\section*{{{markup.latex_text(title)}}}",
    ]
    for chapter in chapters:
        lines.append(rf"\subsection*{{{markup.latex_text(chapter.title)}}}")
        lines += map(markup.as_latex, chapter.tables)
        lines += (
            rf"\begin{{figure}}[htbp]\centering\includegraphics[scale=0.7]{{{path}.pdf}}"
            rf"\caption{{{markup.latex_text(caption)}}}\end{{figure}}"
            for path, caption, _ in chapter.pictures
        )
        lines.append(r"\clearpage")
    return "\n".join([*lines, r"\end{document}", ""])


def html(title: str, chapters: list[Chapter]) -> str:
    parts = []
    for chapter in chapters:
        parts.append(f"<h2>{markup.html_text(chapter.title)}</h2>")
        parts += map(html_table, chapter.tables)
        parts += (html_figure(files["png"], caption) for _, caption, files in chapter.pictures)
    return html_page(title, parts)


def html_page(title: str, parts: Iterable[str], more_css: str = "") -> str:
    """A page of `parts`, which are HTML. A browser will run and fetch nothing for it."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{markup.html_text(title)}</title>",
        f"<style>{_CSS}{more_css}</style>\n</head>\n<body>",
        f"<h1>{markup.html_text(title)}</h1>",
    ]
    return "\n".join([*lines, *parts, "</body>\n</html>\n"])


def html_table(table: ReportTable) -> str:
    return f'<div class="table">{markup.as_html(table)}</div>'


def html_figure(png: bytes, caption: str) -> str:
    image = html_image(png, "png", caption)
    return f"<figure>{image}<figcaption>{markup.html_text(caption)}</figcaption></figure>"


def html_image(content: bytes, kind: str, description: str) -> str:
    address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img alt="{markup.html_text(description)}" src="{address}">'


def spreadsheet(sections: list[Section]) -> str:
    """A line for each row, with its scores as unrounded fractions."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    testing = ("against", "test", "verdict", "p_value")
    further = wording.metrics_of(row for section in sections for row in section.rows)
    scores = [name + suffix for name in (*wording.METRICS, *further) for suffix in ("", "_std")]
    writer.writerow([*_DESCRIPTION, "seed", "seeds", *map(guarded, scores), *testing, *_COST])
    for section in sections:
        for row in section.rows:
            verdict = section.verdict(row, wording.main_metric(row))
            values: list[Any] = [
                *(row[key] for key in _DESCRIPTION),
                row["seed"],
                len(row["seeds"]),
                *map(row.get, scores),
                *((section.against, section.test, *verdict) if verdict else [None] * len(testing)),
                *(row[key] for key in _COST),
            ]
            writer.writerow(guarded(value) if isinstance(value, str) else value for value in values)
    return buffer.getvalue()
