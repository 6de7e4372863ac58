"""Made-up crowds, with traits that can mislead a weighing of votes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

ODD_ANSWER = "skip"
_DIMENSIONS = 8


class Kind(NamedTuple):
    classes: int = 4
    voters: int = 30
    votes: int = 3  # For each item.
    largest: float = 0.0  # The first class's share, if the classes are uneven.
    separation: float = 1.0  # The classes' centres vary by so much, and their rows by 1.
    odd: float = 0.0  # The share of the first voter's answers that name no class.
    spammers: float = 0.0  # The share of voters who ignore the item.
    biased: float = 0.0  # The share of voters who take the second class for the first.
    one_class: bool = False  # Whether each voter names one class or is silent, as a rule does.


KINDS = {
    "plain": Kind(),
    "uneven classes": Kind(classes=3, largest=0.94),
    "useless features": Kind(separation=0.0),
    "useless features, uneven classes": Kind(classes=2, voters=5, largest=0.7, separation=0.0),
    "an odd extra answer": Kind(classes=3, voters=3, odd=0.25),
    "spammers": Kind(voters=15, votes=5, spammers=0.4),
    "biased voters": Kind(voters=5, biased=0.4),
    "one-class voters": Kind(classes=3, voters=9, one_class=True),
    "two votes an item": Kind(votes=2),
    "20 classes": Kind(classes=20),
}
_TRAITS = {
    "classes": (2, 3, 4, 8),
    "voters": (3, 5, 8, 30, 200),
    "votes": (2, 3, 3, 5),
    "largest": (0.0, 0.0, 0.7, 0.95),
    "odd": (0.0, 0.0, 0.25),
    "spammers": (0.0, 0.0, 0.3),
    "biased": (0.0, 0.25, 0.4),
}


def mixed_kind(separation: float, seed: int) -> Kind:
    """Each trait is drawn at random, so that several bad ones meet."""
    random = np.random.default_rng([seed, 1])
    traits = {name: random.choice(values).item() for name, values in _TRAITS.items()}
    return Kind(separation=separation, **traits)


class Crowd(NamedTuple):
    features: pd.DataFrame  # By id.
    truth: np.ndarray  # The names of the items' classes.
    votes: pd.DataFrame  # With the columns id, voter and label.


def crowd(kind: Kind, seed: int, items: int = 600) -> Crowd:
    random, classes = np.random.default_rng(seed), kind.classes
    largest = kind.largest or 1 / classes
    sizes = [largest, *[(1 - largest) / (classes - 1)] * (classes - 1)]
    truth = random.choice(classes, items, p=sizes)
    centres = kind.separation * random.normal(size=(classes, _DIMENSIONS))
    features = centres[truth] + random.normal(size=(items, _DIMENSIONS))

    answers = (_rules if kind.one_class else _people)(kind, truth, random)
    names = np.array([*(f"class {number:02}" for number in range(classes)), ODD_ANSWER])
    ids, voters = np.nonzero(answers >= 0)
    votes = {"id": ids, "voter": [f"v{each}" for each in voters]}
    votes["label"] = names[answers[ids, voters]]
    return Crowd(pd.DataFrame(features).rename_axis("id"), names[truth], pd.DataFrame(votes))


def majority_accuracy(crowd: Crowd) -> float:
    """The percentage right among the items with votes, where a tie counts as a fair draw."""
    counts = pd.crosstab(crowd.votes.id, crowd.votes.label)
    leads = counts.eq(counts.max(axis=1), axis=0).to_numpy()
    is_true = crowd.truth[counts.index, None] == counts.columns.to_numpy()
    return 100 * float(np.mean((leads & is_true).sum(axis=1) / leads.sum(axis=1)))


def accuracy(crowd: Crowd, labels: np.ndarray) -> float:
    """The percentage of right `labels` among the items with votes."""
    return 100 * float(np.mean((labels == crowd.truth)[crowd.votes.id.unique()]))


def _people(kind: Kind, truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(items, voters) the class that each voter names, or -1."""
    shape, truth = (len(truth), kind.voters), truth[:, None]
    is_right = random.random(shape) < random.uniform(0.6, 0.9, kind.voters)
    mistakes = (truth + random.integers(1, kind.classes, shape)) % kind.classes
    answers = np.where(is_right, truth, mistakes)
    for voter in range(round(kind.spammers * kind.voters)):  # Some have a favourite answer.
        habit = random.dirichlet(np.full(kind.classes, 0.5))
        answers[:, voter] = random.choice(kind.classes, len(truth), p=habit)
    is_biased = np.arange(kind.voters) < kind.biased * kind.voters
    answers[is_biased & (truth == 1) & (random.random(shape) < 0.8)] = 0
    answers[random.random(len(truth)) < kind.odd, 0] = kind.classes
    is_asked = random.random(shape).argsort(axis=1) < kind.votes
    return np.where(is_asked, answers, -1)


def _rules(kind: Kind, truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    named = np.arange(kind.voters) % kind.classes
    rightly, wrongly = (random.uniform(*ends, kind.voters) for ends in ((0.2, 0.7), (0.02, 0.1)))
    chances = np.where(truth[:, None] == named, rightly, wrongly)
    return np.where(random.random(chances.shape) < chances, named, -1)
