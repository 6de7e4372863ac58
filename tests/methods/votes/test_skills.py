"""The voters' likelihoods, against steps worked by hand."""

import numpy as np
from numpy.testing import assert_allclose

from pll_jax.data.rules import have_one_answer
from pll_jax.data.votes import Votes
from pll_jax.methods.votes.skills import Choosers, Triggers


def one_voter(count, rows, answers):
    return Votes.of(count, np.array(rows), np.zeros(len(rows), int), np.array(answers, bool), ("",))


def test_a_skill_and_confusions_that_leave_the_vote_out():
    # The voter picks class 0 for two rows of class 0, and for one of two rows of class 1.
    choosers = Choosers(one_voter(4, range(4), np.eye(2)[[0, 0, 0, 1]]))
    choosers.learn(*[np.eye(2)[[0, 0, 1, 1]]] * 2)
    recalls = (np.array([2, 1]) + 30 * (3 + 0.8) / (4 + 1)) / (2 + 30)
    usual = recalls.mean()
    skill = (3 + 100 * usual) / (4 + 100)  # A lone voter is no different from everybody.
    odds = skill / (1 - skill) * recalls / (1 - recalls) / (usual / (1 - usual))
    first, second = odds / (1 + odds)
    assert_allclose(np.exp(choosers.log_likelihood())[0], [first, 1 - second])
    # Without row 2, class 0 has two rows with that pick, and class 1 one row without it.
    expected = [(2 + 10 * first) / 12, 10 * (1 - second) / 11]
    assert_allclose(np.exp(choosers.log_likelihood(10))[2], expected)


def test_always_naming_the_largest_class_is_less_skill_than_knowing_both():
    # Each is right on 900 of 1,000 rows, but the first only by never naming the small class.
    truth = (np.arange(1000) >= 900).astype(int)
    picks = np.r_[np.zeros(1000, int), np.where(np.arange(1000) % 10, truth, 1 - truth)]
    rows, voters = np.arange(2000) % 1000, np.arange(2000) // 1000
    choosers = Choosers(Votes.of(1000, rows, voters, np.eye(2, dtype=bool)[picks], ("a", "b")))
    choosers.learn(*[np.eye(2)[truth]] * 2)
    for_small = choosers.log_likelihood() @ [-1, 1]
    assert for_small[901] > 1  # They disagree on this row, and the second is believed.


def test_voters_who_differ_only_by_chance_get_nearly_one_skill():
    def spread(skills):
        truth, voters = np.arange(600) % 2, np.arange(600) // 20
        picks = truth ^ (np.random.default_rng(0).random(600) > skills[voters])
        answers, names = np.eye(2, dtype=bool)[picks], tuple(map(str, range(30)))
        choosers = Choosers(Votes.of(600, np.arange(600), voters, answers, names))
        choosers.learn(*[np.eye(2)[truth]] * 2)
        return np.exp(choosers.log_likelihood()).max(axis=1).std()

    # Twenty votes each would leave the plain shares of right ones 0.1 apart.
    assert spread(np.full(30, 0.75)) < 0.03
    assert spread(np.linspace(0.5, 1, 30)) > 0.09


def test_a_voter_who_is_always_wrong_counts_for_nothing():
    choosers = Choosers(one_voter(90, range(90), np.eye(3)[np.arange(90) % 3]))
    choosers.learn(*[np.repeat((1 - np.eye(3))[None] / 2, 30, axis=0).reshape(90, 3)] * 2)
    assert_allclose(np.exp(choosers.log_likelihood()), 1 / 3)


def test_an_answer_that_is_a_set_has_the_sum_of_its_classes_chances():
    choosers = Choosers(one_voter(3, range(3), [[1, 0, 0], [0, 1, 0], [1, 1, 0]]))
    choosers.learn(*[np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.5, 0.4, 0.1]])] * 2)
    first, second, either = np.exp(choosers.log_likelihood())
    assert_allclose(first + second, either)


def test_a_rule_that_fires_speaks_for_its_class_and_one_that_is_silent_against_it():
    # It fires on 20 of 100 rows, all of its class, which has half of the rows.
    triggers = Triggers(one_voter(100, range(20), [[1, 0]] * 20), np.zeros(100, bool))
    triggers.learn(np.eye(2)[np.arange(100) // 50])
    precision = (20 + 25 * 0.8) / (20 + 25)
    rates = np.array([precision, 1 - precision]) * 20 / 50
    assert_allclose(np.exp(triggers.log_likelihood)[[0, 99]], [rates, 1 - rates])


def test_a_few_equal_answers_may_be_chance():
    voters, picks = np.repeat([0, 1, 2], [3, 30, 40]), np.r_[[0] * 3, [1] * 30, [0] * 39, 1]
    votes = Votes.of(73, np.arange(73), voters, np.eye(2, dtype=bool)[picks], tuple("abc"))
    assert have_one_answer(votes).tolist() == [False, True, False]
