"""Votes find their rows, whichever way the frames hold ids."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from pll_jax import InputError, PartialLabelClassifier
from pll_jax.estimators._said import training_votes

X = pd.DataFrame({"id": [3, 2, 1, 0], "size": [1.0, 1.1, 5.0, 5.1]})
VOTES = pd.DataFrame(
    [(item, voter, item > 1) for item in range(4) for voter in ("ann", "bob")],
    columns=["id", "voter", "label"],
)


@pytest.mark.parametrize("votes", [VOTES, VOTES.set_index(["id", "voter"])])
def test_votes_are_joined_by_an_id_column(votes):
    fitted = PartialLabelClassifier("loo-linear").fit(X, votes=votes)
    assert fitted.transduction_.tolist() == [True, True, False, False]
    assert fitted.predict(X[["size"]]).tolist() == fitted.predict(X).tolist()  # No feature.
    assert training_votes(votes, X, 4, None, None).votes.names == ("ann", "bob")


def voted(votes, classes=None):
    return training_votes(votes, np.zeros((len(votes), 1)), len(votes), classes, None)


def label_matrix(classes, silence):
    random = np.random.default_rng(0)
    truth = np.arange(90)[:, None] % classes
    picks = np.where(random.random((90, 5)) < 0.8, truth, random.integers(classes, size=(90, 5)))
    return np.where(random.random((90, 5)) < silence, -1, picks)


@pytest.mark.parametrize(("classes", "silence"), [(3, 0), (5, 0), (3, 0.5), (2, 0.3), (2, 0.8)])
def test_a_label_matrix_has_a_column_for_each_voter(classes, silence):
    matrix, names = label_matrix(classes, silence), [*"vwxyz"][:classes]
    counts = np.eye(classes + 1)[matrix].sum(axis=1)[:, :-1]
    for found, expected in (
        (voted(matrix), range(classes)),
        (voted(np.where(matrix < 0, np.nan, matrix)), range(classes)),
        (voted(matrix, names), names),
        (voted(np.array([*names, None])[matrix]), names),
    ):
        assert (found.classes, len(found.votes.names)) == (tuple(expected), 5)
        np.testing.assert_array_equal(found.votes.tally @ found.votes.answers, counts)
    found = voted(counts)
    np.testing.assert_array_equal(found.votes.tally @ found.votes.answers, counts)


def test_a_small_matrix_of_whole_numbers_needs_the_classes():
    with pytest.raises(InputError, match="for each class, or hold each voter's class"):
        voted([[2, 1], [0, 1]])
    assert voted([[3, 1], [0, 1]], ["a", "b"]).votes.shares[0].tolist() == [0.75, 0.25]


def test_a_frames_repeating_ids_group_its_rows():
    patients = np.arange(24) // 3
    frame = pd.DataFrame({"patient_id": patients, "size": np.arange(24) / 7})
    classifier = PartialLabelClassifier("loo-linear")
    given = ((frame, None), (frame.set_index("patient_id"), None), (frame, np.arange(24)))
    seen = [classifier.fit(x, np.arange(24) % 2, groups).fit_.data.groups for x, groups in given]
    np.testing.assert_array_equal(seen, [patients, patients, np.arange(24)])


def test_labels_under_a_taxonomy_may_be_gaps_and_its_last_column_a_count():
    tree = pd.DataFrame({"shape": [*"xxy"], "kind": ["ash", "elm", "oak"], "count": [7, 9, 8]})
    classifier = PartialLabelClassifier("loo-linear", taxonomy=tree)
    assert classifier.fit(X, ["Ash", "elm", "NA", "y"]).classes_.tolist() == ["ash", "elm", "oak"]


def test_a_frame_that_restates_the_sets_is_refused():
    random = np.random.default_rng(0)
    mask = np.eye(3, dtype=bool)[np.arange(90) % 3] | (random.random((90, 3)) < 0.2)
    frame = pd.DataFrame(mask * 1, columns=[*"abc"]).assign(size=random.random(90))
    with pytest.raises(InputError, match="given the answer. Drop that from X"):
        PartialLabelClassifier("loo-linear").fit(frame, mask)
    PartialLabelClassifier("loo-linear").fit(frame.astype(dict.fromkeys("abc", "category")), mask)


def test_there_is_no_calibration_before_fitting():
    with pytest.raises(NotFittedError):
        _ = PartialLabelClassifier().calibration_
