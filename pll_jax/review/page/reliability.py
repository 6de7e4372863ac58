"""The reliability diagram: whether answers are right as often as their confidence says."""

from collections.abc import Iterator

import numpy as np

from pll_jax.reporting.charts import Chart, Panel, Series
from pll_jax.reporting.documents import html_figure
from pll_jax.reporting.drawing import draw
from pll_jax.review.assessment import calibration_notes
from pll_jax.review.figures import Share
from pll_jax.review.page.blocks import element, group, note, percent
from pll_jax.review.page.subject import Subject
from pll_jax.review.verdict import ENOUGH_ROWS

_MOST_BINS, _LEAST_BINS = 10, 2


def section(subject: Subject) -> Iterator[str]:
    stick = subject.yardstick
    calibration = [element("p", line) for line in calibration_notes(subject.fit, subject.trust)]
    if len(stick.right) < ENOUGH_ROWS:
        yield note(f"A diagram needs {ENOUGH_ROWS} held-out rows with a label. Label more rows.")
        yield from calibration
        return
    outcome = "among the candidates" if stick.kind == "covering" else "right"
    outcome = "as voted" if subject.rests_on_votes else outcome
    answers = {"new rows": (stick.probabilities.max(axis=1), stick.is_hit), **_resolved(subject)}
    series = [binned(name, *each) for name, each in answers.items()]
    panel = Panel("", "confidence (%)", outcome, series, has_diagonal=True)
    caption = "Each point is a group of rows of like confidence, with its 95% interval."
    png = draw(Chart("reliability", caption, [panel]), "png", dpi=200)["png"]
    summaries = [
        element(
            "p",
            f"On {name}, confidence averages {percent(confidence.mean())}, and "
            f"{percent(is_hit.mean())} of {len(is_hit):,} answers are "
            f"{outcome if name == 'new rows' else 'right'}.",
        )
        for name, (confidence, is_hit) in answers.items()
    ]
    key = "Below the dashed line, the model is too sure of itself."
    if stick.kind != "covering":  # Which counts wrong candidates too, and so lies above.
        key += " Above it, it is too modest."
    if subject.fit.model.calibration.kind == "checked":
        key += " The random sample set the confidences too, which flatters them a little here."
    words = group("div", [*summaries, *calibration, note(f"{key} {subject.grounds}")])
    yield group("div", [html_figure(png, caption), words], "pair")


def binned(name: str, confidence: np.ndarray, is_hit: np.ndarray) -> Series:
    """Groups of about equal size. Rows of one confidence stay together: they have no order."""
    count = int(np.clip(len(is_hit) // ENOUGH_ROWS, _LEAST_BINS, _MOST_BINS))
    places = np.searchsorted(np.sort(confidence), confidence) * count // len(is_hit)
    bins = [places == place for place in np.unique(places)]
    return Series(
        name,
        [100 * float(confidence[rows].mean()) for rows in bins],
        [float(is_hit[rows].mean()) for rows in bins],
        intervals=[Share(int(is_hit[rows].sum()), int(rows.sum())).interval() for rows in bins],
    )


def _resolved(subject: Subject) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The table's own labels, where a true label that training never saw can judge them."""
    rows = subject.checks.fair & subject.is_open
    if subject.trust.used_truth or rows.sum() < ENOUGH_ROWS:
        return {}
    confidence = subject.fit.label_distributions[rows].max(axis=1)
    return {"resolved labels": (confidence, (subject.labels == subject.checks.labels)[rows])}
