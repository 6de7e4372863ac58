"""Figures for each class, and which classes are mixed up."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pll_jax.reporting.description import separation_warnings
from pll_jax.reporting.documents import html_table
from pll_jax.reporting.markup import Cell, ReportTable
from pll_jax.review.page.blocks import element, group, long_table, note, share_cell
from pll_jax.review.page.subject import Subject, shares

_MOST_MISTAKES = 8


def figures(subject: Subject) -> Iterator[str]:
    stick, sets, count = subject.yardstick, subject.data.candidates, subject.data.num_classes
    answers = (stick.predicted[stick.is_hit], stick.predicted)
    precisions = shares(*(np.bincount(each, minlength=count) for each in answers))
    resolved = np.bincount(subject.labels, minlength=count)
    alone = sets[sets.sum(axis=1) == 1].sum(axis=0)
    scores = {"Found": subject.recalls, "Right when answered": precisions}
    meaning = (
        "Found: how many of the class's rows the model recognised. Right when answered: how often "
        "it was right when it named the class."
    )
    if subject.rests_on_votes:
        scores = {"Found": subject.recalls, "Agreed when answered": precisions}
        meaning = (
            "Found: how many of the rows that were voted this class the model gave it too. Agreed "
            "when answered: how often the voters agreed when it named the class."
        )
    if not stick.names_classes:
        scores, meaning = {"A candidate when answered": precisions}, ""

    # By the interval's top, so that one miss in one row does not head the list.
    ceilings = [share.interval()[1] if share.rows else 2 for share in next(iter(scores.values()))]
    body = [
        [
            Cell(subject.names[each]),
            Cell(f"{resolved[each]:,}", aside=f"{alone[each]:,} alone"),
            *(share_cell(column[each]) for column in scores.values()),
        ]
        for each in np.lexsort((-resolved, np.array(ceilings)))
    ]
    caption = "Nothing could be measured: label some rows of each class."
    if len(stick.right):
        caption = f"The most clearly weak first. {subject.grounds}"
    notes = ["Rows: those resolved to the class; alone: those with it as sole candidate.", meaning]
    yield long_table(ReportTable(caption, ["Class", "Rows", *scores], body, notes), "classes")


def confusions(subject: Subject) -> Iterator[str]:
    for warning in separation_warnings(subject.diagnosis, subject.names):
        yield element("p", warning, "warning")
    tables = [table for table in (_mistakes(subject), _shared_sets(subject)) if table.body]
    if tables:
        yield group("div", map(html_table, tables), "pair")
    else:
        yield note("No mistake was seen, and no set pairs two classes while ruling out another.")


def _mistakes(subject: Subject) -> ReportTable:
    stick, names = subject.yardstick, subject.names
    wrong = ~stick.is_hit & stick.names_classes
    pairs = Counter(zip(stick.right[wrong].argmax(axis=1), stick.predicted[wrong], strict=True))
    body = [
        [
            Cell(names[truth]),
            Cell(names[answer]),
            share_cell(subject.recalls[truth]._replace(hits=rows)),
        ]
        for (truth, answer), rows in pairs.most_common(_MOST_MISTAKES)
    ]
    errors = "disagreements with the votes" if subject.rests_on_votes else "mistakes"
    caption = f"By the model: its commonest {errors}, on the rows measured above."
    return ReportTable(caption, ["Class", "Taken for", "Its rows"], body, text_columns=2)


def _shared_sets(subject: Subject) -> ReportTable:
    pairs, names = subject.diagnosis.confusions, subject.names
    body = [
        [Cell(names[first]), Cell(names[second]), Cell(f"{rows:,}", bar=rows / pairs[0].rows)]
        for first, second, rows in pairs
    ]
    caption = "In the labels: the classes that are most often candidates together."
    return ReportTable(caption, ["Class", "Beside", "Rows"], body, text_columns=2)
