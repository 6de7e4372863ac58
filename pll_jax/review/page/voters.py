"""How reliable each voter is."""

from collections.abc import Iterator

from pll_jax.reporting.markup import Cell, ReportTable
from pll_jax.review.page.blocks import long_table, percent
from pll_jax.review.page.subject import Subject


def section(subject: Subject) -> Iterator[str]:
    voters = subject.trust.voters
    if not voters:
        return
    total = sum(voter.votes for voter in voters)
    usual = sum(voter.votes * voter.reliability for voter in voters) / total
    body = [
        [Cell(name or "(no name)"), Cell(f"{votes:,}"), Cell(percent(share), bar=share)]
        for name, votes, share in sorted(voters, key=lambda v: v.votes * (v.reliability - usual))
    ]
    caption = (
        f"By the resolved labels, {percent(usual)} of the {total:,} votes are right. "
        "Those who do the most harm first: many votes, and seldom right."
    )
    notes = [
        "The votes themselves shaped those labels, so a mistake that most voters share is not "
        "seen. Few votes say little about a voter."
    ]
    yield long_table(ReportTable(caption, ["Voter", "Votes", "Reliability"], body, notes), "voters")
