"""The most doubtful rows, each with its text or picture."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pll_jax.data.dataset import UNKNOWN
from pll_jax.io.content.images import BrokenImageError, open_image
from pll_jax.io.messages import counted
from pll_jax.reporting.documents import html_image
from pll_jax.review import sampling
from pll_jax.review.page.blocks import element, group, note, percent, shortened
from pll_jax.review.page.subject import Subject

_ROWS, _MOST_CANDIDATES = 12, 6
_TEXT_LETTERS, _NAME_LETTERS, _THUMBNAIL_PIXELS = 280, 60, 320


def section(subject: Subject) -> Iterator[str]:
    # A row without a held-out prediction has no second opinion, so its doubt is on another scale.
    pool = subject.scored if subject.scored.any() else np.ones(len(subject.data), bool)
    unchecked = pool & ~subject.checks.known
    rows = np.flatnonzero(unchecked if unchecked.any() else pool)
    doubt = sampling.doubts(subject.fit.label_distributions[rows], subject.held_out[rows])
    among = counted(len(rows), "unchecked row" if unchecked.any() else "row")
    if not pool.all():
        among += " with a held-out prediction"
    yield note(
        f"Of {among}, these have the least certain labels. The second opinion is that of a model "
        "that saw neither the row nor its candidates."
    )
    worst = rows[np.argsort(-doubt, kind="stable")[:_ROWS]]
    yield group("div", (_card(subject, row) for row in worst), "cards")


def _card(subject: Subject, row: int) -> str:
    source = subject.source
    place = np.flatnonzero(source.kept)[row]  # Among the input's rows.
    ids = ", ".join(f"{name} {cells[place]}" for name, cells in source.ids.items())
    texts = (shortened(cells[place], _TEXT_LETTERS) for cells in source.texts.values())
    facts = (element("dt", name) + element("dd", text) for name, text in _facts(subject, row))
    parts = [
        *(_thumbnail(path) for paths in source.images.values() if (path := paths[place])),
        element("h3", shortened(ids, _NAME_LETTERS) or f"line {source.lines[place]}"),
        *(element("blockquote", text) for text in texts if text),
        group("dl", facts),
    ]
    return group("article", parts)


def _facts(subject: Subject, row: int) -> Iterator[tuple[str, str]]:
    names, beliefs = subject.names, subject.fit.label_distributions[row]

    def answer(probabilities: np.ndarray) -> str:
        return f"{names[probabilities.argmax()]} ({percent(probabilities.max())})"

    own = np.flatnonzero(subject.data.candidates[row])
    shown = own[np.argsort(-beliefs[own], kind="stable")[:_MOST_CANDIDATES]]
    more = f" and {len(own) - len(shown):,} more" * (len(own) > len(shown))
    candidates = ", ".join(names[each] for each in shown) + more
    yield "Candidates", "any class" if len(own) == len(names) else candidates
    yield "Label", answer(beliefs)
    if subject.scored[row]:
        yield "Second opinion", answer(subject.held_out[row])
    if (truth := subject.checks.labels[row]) != UNKNOWN:
        yield "True label", names[truth]


def _thumbnail(path: Path) -> str:
    try:
        image = open_image(path, _THUMBNAIL_PIXELS)
    except BrokenImageError:  # It has changed since it was read.
        return note(f"{path.name} can no longer be read.")
    image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
    image.info.clear()  # A photograph's comments are not for a page that is passed around.
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return html_image(buffer.getvalue(), "jpeg", path.name)
