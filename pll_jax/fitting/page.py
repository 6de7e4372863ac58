"""The numbers and pictures for the report on a fit. Its words are in the template fit.html."""

from collections import Counter
from typing import Any

import numpy as np

from pll_jax._version import __version__
from pll_jax.data.diagnostics import diagnose
from pll_jax.fitting import summary, voters
from pll_jax.fitting.assessment import TELLING_ROWS, Assessment
from pll_jax.fitting.changes import Changes
from pll_jax.fitting.figures import Figure, Share
from pll_jax.fitting.importance import ranked_columns
from pll_jax.io.source import Source, source_of
from pll_jax.reporting.charts import Chart, Panel, Series
from pll_jax.reporting.description import separation_warnings
from pll_jax.reporting.drawing import draw
from pll_jax.reporting.pages import templates
from pll_jax.reporting.thumbnails import thumbnail

_CARDS, _PAIRS, _THUMBNAIL_PIXELS = 12, 8, 320


def page_of(fit: Assessment, changes: Changes | None = None) -> str:
    data, lead, source = fit.data, fit.headline, source_of(fit.data)
    diagnosis = diagnose(
        fit.checks.narrowed(data.candidates) if fit.used_truth else data.candidates, _PAIRS
    )
    tied = {*diagnosis.only_beside, *(c for each in diagnosis.always_together for c in each)}
    knows_classes = lead.key != "covering_rate" and lead.model.rows > 0
    wrong = ~lead.is_hit & lead.right.any(axis=1) & knows_classes
    mistakes = Counter(zip(lead.right[wrong].argmax(axis=1), lead.predicted[wrong], strict=True))
    # The table's own labels are shown where true labels that training never saw can judge them.
    resolved = max(
        fit.figures["sample_within_sets"],
        fit.figures["checked_within_sets"],
        key=lambda x: x.model.rows,
    )
    shown = {"new rows": lead} | ({} if fit.used_truth else {"resolved labels": resolved})
    answers = {
        k: (x.confidence, x.is_hit) for k, x in shown.items() if x.model.rows >= TELLING_ROWS
    }
    panel = Panel(
        "",
        "confidence (%)",
        "answers that count as right",
        [binned(k, *x) for k, x in answers.items()],
        has_diagonal=True,
    )
    columns, swapped_rows = ranked_columns(fit.model, source, fit.seed)
    is_unchecked = (fit.predicted >= 0) & ~fit.checks.known
    # A row without a held-out prediction has no second opinion, so its doubt is on another scale.
    pools = (is_unchecked, fit.predicted >= 0, np.ones(len(data), bool))
    rows = np.flatnonzero(next(pool for pool in pools if pool.any()))
    doubt = doubts(fit.label_distributions[rows], fit.out_of_fold[rows])
    return templates.get_template("fit.html").render(
        title=f"Report on {data.name}",
        fit=fit,
        changes=changes,
        change_notes=changes and [*summary.change_notes(fit, changes)],
        source=source,
        knows_classes=knows_classes,
        classes=_classes(fit, lead, knows_classes),
        diagnosis=diagnosis,
        warnings=separation_warnings(diagnosis, data.classes),
        tied=[data.classes[each] for each in sorted(tied)],
        outside=(is_unchecked & ~data.candidates[np.arange(len(data)), fit.predicted]).sum(),
        mistakes=mistakes.most_common(_PAIRS),
        answers=answers,
        diagram=answers and draw(Chart("reliability", "", [panel]), "png", dpi=200)["png"],
        calibration_notes=summary.calibration_notes(fit),
        columns=columns,
        swapped_rows=swapped_rows,
        doubted_rows=len(rows),
        cards=[_card(fit, source, row) for row in rows[np.argsort(-doubt, kind="stable")[:_CARDS]]],
        voters=voters.by_harm(fit.voters),
        voter_summary=voters.summary(fit.voters),
        notes=[*summary.notes(fit), *source.notes],
        version=__version__,
    )


def doubts(beliefs: np.ndarray, out_of_fold: np.ndarray) -> np.ndarray:
    """For each row, 1 less the mean of its label's confidence and out-of-fold probability."""
    rows, labels = np.arange(len(beliefs)), beliefs.argmax(axis=1)
    return 1 - np.nanmean([beliefs[rows, labels], out_of_fold[rows, labels]], axis=0)


def binned(name: str, confidence: np.ndarray, is_hit: np.ndarray) -> Series:
    """Groups of about equal size. Rows of one confidence stay together: they have no order."""
    count = int(np.clip(len(is_hit) // TELLING_ROWS, 2, 10))
    places = np.searchsorted(np.sort(confidence), confidence) * count // len(is_hit)
    bins = [places == place for place in np.unique(places)]
    return Series(
        name,
        [100 * float(confidence[rows].mean()) for rows in bins],
        [float(is_hit[rows].mean()) for rows in bins],
        intervals=[Share(int(is_hit[rows].sum()), int(rows.sum())).interval() for rows in bins],
    )


def _classes(fit: Assessment, lead: Figure, knows_classes: bool) -> list[dict[str, Any]]:
    """Sorted by the interval's top, so that one miss in one row does not head the list."""
    sets, labels, lines = fit.data.candidates, fit.label_distributions.argmax(axis=1), []
    alone, hits = sets[sets.sum(axis=1) == 1].sum(axis=0), lead.predicted[lead.is_hit]
    for number, name in enumerate(fit.data.classes):
        found = int((hits == number).sum())
        recall = Share(found, int(lead.right[:, number].sum()))
        precision = Share(found, int((lead.predicted == number).sum()))
        main = recall if knows_classes else precision
        line = {"name": name, "resolved": (labels == number).sum(), "alone": alone[number]}
        ceiling = main.interval()[1] if main.rows else 2
        lines.append(line | {"recall": recall, "precision": precision, "ceiling": ceiling})
    return sorted(lines, key=lambda line: (line["ceiling"], -line["resolved"]))


def _card(fit: Assessment, source: Source, row: int) -> dict[str, Any]:
    own, names, beliefs = source.subset([row]), fit.data.classes, fit.label_distributions[row]
    label, second, truth = beliefs.argmax(), fit.predicted[row], fit.checks.labels[row]
    opinions = (
        ("Label", label, beliefs[label]),
        ("Second opinion", second, fit.out_of_fold[row, second]),
        ("True label", truth, None),
    )
    ids = ", ".join(f"{name} {cell}" for name, (cell,) in own.ids.items())
    likeliest_first = np.argsort(-beliefs, kind="stable")
    return {
        "title": ids or f"line {own.lines[0]}",
        "texts": [text for (text,) in own.texts.values()],
        "images": [
            (path.name, thumbnail(path, _THUMBNAIL_PIXELS))
            for (path,) in own.images.values()
            if path
        ],
        "candidates": [names[each] for each in likeliest_first if fit.data.candidates[row, each]],
        "opinions": [(who, names[number], sure) for who, number, sure in opinions if number >= 0],
    }
