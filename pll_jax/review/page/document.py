"""Putting the sections together, and writing the file."""

from collections.abc import Iterator

from pll_jax._files import PathLike, atomic_writer
from pll_jax._version import __version__
from pll_jax.io.messages import counted
from pll_jax.io.source import Source
from pll_jax.reporting.documents import html_page
from pll_jax.review import assessment
from pll_jax.review.page import advice, classes, columns, reliability, rows, verdict, voters
from pll_jax.review.page.blocks import element, group, note
from pll_jax.review.page.style import CSS
from pll_jax.review.page.subject import Subject
from pll_jax.review.sampling import Checks
from pll_jax.review.trust import Assessed


def write_page(
    path: PathLike, source: Source, checks: Checks, assessed: Assessed, *, seed: int
) -> None:
    """Write one HTML file on how far the model can be trusted, which needs no other file."""
    fit, held_out, trust = assessed
    subject = Subject(source, checks, fit, trust.tempering(held_out), trust, seed)
    sections = {
        "": verdict.section,
        "What to do next": advice.section,
        "Class by class": classes.figures,
        "Which classes are confused": classes.confusions,
        "Can its confidence be believed?": reliability.section,
        "Which columns matter": columns.section,
        "The most doubtful rows": rows.section,
        "Voters": voters.section,
        "How this was made": _provenance,
    }
    parts = [note(_size(subject))]
    for title, section in sections.items():
        if blocks := list(section(subject)):
            parts.append(group("section", [element("h2", title) if title else "", *blocks]))
    page = html_page(f"Report on {source.data.name}", parts, CSS)
    with atomic_writer(path) as file:
        file.write(page.encode(errors="replace"))


def _size(subject: Subject) -> str:
    data, dropped = subject.data, int((~subject.source.kept).sum())
    return (
        f"{counted(len(data), 'row')} and {data.num_classes:,} classes. "
        f"Rows with several candidates: {(data.candidates.sum(axis=1) > 1).sum():,}. "
        f"Checked rows, whose true label is known: {subject.checks.known.sum():,}."
        + f" Dropped for an empty cell: {dropped:,}."
        * bool(dropped)
    )


def _provenance(subject: Subject) -> Iterator[str]:
    lines = [
        f"Model: {'; '.join(subject.fit.chosen)}.",
        *assessment.as_json(subject.fit, subject.trust)["notes"],
        *subject.source.notes,
        f"Made by pll-jax {__version__}, with seed {subject.seed}.",
    ]
    if not subject.scored.all():
        lines.insert(1, f"Held-out figures rest on {subject.scored.sum():,} of the rows.")
    yield group("ul", (element("li", line) for line in lines), "notes")
