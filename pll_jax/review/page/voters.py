"""What each voter or rule covers, and how reliable it is."""

from collections.abc import Iterator

from pll_jax.reporting.markup import Cell, ReportTable
from pll_jax.review.page.blocks import long_table, percent
from pll_jax.review.page.subject import Subject
from pll_jax.review.voters import by_harm, summary


def section(subject: Subject) -> Iterator[str]:
    voters = subject.trust.voters
    if not voters:
        return
    body = [
        [
            Cell(each.name or "(no name)"),
            Cell(f"{each.votes:,}"),
            *(Cell(percent(share)) for share in (each.coverage, each.overlaps, each.conflicts)),
            Cell("-") if (share := each.reliability) is None else Cell(percent(share), bar=share),
        ]
        for each in by_harm(voters)
    ]
    caption = " ".join([*summary(voters), "Those who may do the most harm first."])
    notes = [
        "Coverage: the share of all rows that the voter voted on. Overlaps: those that have "
        "another vote too. Conflicts: those where another vote contradicts it."
    ]
    if not all(each.is_rule for each in voters):
        notes.append(
            "The votes themselves shaped the resolved labels, so a mistake that most voters share "
            "is not seen. Few votes say little about a voter."
        )
    header = ["Voter", "Votes", "Coverage", "Overlaps", "Conflicts", "Reliability"]
    yield long_table(ReportTable(caption, header, body, notes), "voters")
