"""A rule's reliability is its precision on checked rows, or is not shown."""

import json
import re

import numpy as np
import pytest

from pll_jax.data.votes import Votes
from pll_jax.fitting.voters import described
from tests.cli.tables import run, write
from tests.fitting.test_page import Page, text

ROWS = 300
TRUTH = np.arange(ROWS) % 4
UNCHECKED = np.full(ROWS, -1)


def votes_of(**columns):
    """From each voter's class for every row, or -1."""
    table = np.array(list(columns.values())).T
    rows, voters = np.nonzero(table >= 0)
    return Votes.of(
        len(table), rows, voters, np.eye(4, dtype=bool)[table[rows, voters]], (*columns,)
    )


def person(seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(ROWS) < 0.8, TRUTH, random.integers(4, size=ROWS))


def rule(*classes):
    """It fires on the rows of its classes and of the next, so it is right in half of them."""
    return np.select([(c == TRUTH) | ((c + 1) % 4 == TRUTH) for c in classes], classes, -1)


def reliabilities(votes, truth=UNCHECKED):
    return {each.name: each.reliability for each in described(votes, np.eye(4)[TRUTH], truth)}


def test_coverage_overlaps_and_conflicts_worked_by_hand():
    answers = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 1], [1, 0, 0]], bool)
    votes = Votes.of(4, np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 0]), answers, ("a", "b"))
    found = {each.name: each[3:6] for each in described(votes, votes.shares, np.full(4, -1))}
    assert found == {"a": (3 / 4, 2 / 4, 1 / 4), "b": (2 / 4, 2 / 4, 1 / 4)}


@pytest.mark.parametrize("kinds", [[(0,), (1,), (2,), (3,)], [(0, 2), (1, 3), (0, 2), (1, 3)]])
def test_only_enough_checked_rows_judge_rules(kinds):
    votes = votes_of(**{name: rule(*each) for name, each in zip("abcd", kinds, strict=True)})
    for checked, expected in ((0, None), (28, None), (80, 0.5)):
        truth = np.where(np.arange(ROWS) < checked, TRUTH, -1)
        assert reliabilities(votes, truth) == dict.fromkeys("abcd", expected)


def test_people_keep_their_reliability_and_judge_a_one_class_voter_among_them():
    crowd = {f"p{seed}": person(seed) for seed in range(4)}
    found = reliabilities(votes_of(**crowd, lazy=np.zeros(ROWS, int), rule_1=person(9)))
    assert found == {name: np.mean(each == TRUTH) for name, each in crowd.items()} | {
        "lazy": 0.25,
        "rule_1": None,
    }
    elsewhere = {name: np.where(np.arange(ROWS) < 100, each, -1) for name, each in crowd.items()}
    found = reliabilities(votes_of(**elsewhere, keyword=rule(0)))
    assert [name for name, share in found.items() if share is None] == ["keyword"]


def test_people_with_few_votes_each_are_no_rules():
    pairs = {f"p{at}": np.where(np.arange(ROWS) // 2 == at, TRUTH, -1) for at in range(150)}
    assert set(reliabilities(votes_of(**pairs)).values()) == {1}


def test_what_the_command_shows_of_rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    features = np.random.default_rng(0).normal(size=ROWS) + TRUTH
    write("t.csv", [{"id": row, "x": x} for row, x in enumerate(features.tolist())])
    cells = {name: np.array([*"abcd", ""])[rule(c)] for name, c in (("first", 0), ("second", 1))}
    write("v.csv", [{"id": i, **{k: v[i] for k, v in cells.items()}} for i in range(ROWS)])
    command = ("fit", "t.csv", "--votes=v.csv", "--classes=a,b,c,d", "--method=loo-linear", "-o=m")

    printed, page = run(capsys, *command, "--report=r.html").out, Page("r.html")
    assert re.search(r"\nfirst +150 +50.0% +25.0% +25.0% +-\n", printed)
    assert page.lines("Voters")[0] == ["first", "150", "50%", "25%", "25%", "-"]
    assert "agreement with unanimous votes" in printed
    for shown in (printed, text(page.root.find("body"))):
        assert not re.search("accuracy on rows|is right on|are right", shown, re.I)

    write("s.csv", [{"id": row, "verified": "abcd"[TRUTH[row]]} for row in range(80)])
    facts = json.loads(run(capsys, *command, "--verified=s.csv", "--json").out)
    assert (facts["single_accuracy"], facts["agreement"]["rows"]) == (None, 150)
    assert [(each["reliability"], each["coverage"]) for each in facts["voters"]] == [(0.5, 0.5)] * 2
