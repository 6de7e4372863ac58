"""Votes find their rows, whichever way the frames hold ids."""

import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from pll_jax import PartialLabelClassifier

X = pd.DataFrame({"id": [3, 2, 1, 0], "size": [1.0, 1.1, 5.0, 5.1]})
VOTES = pd.DataFrame(
    [(item, voter, item > 1) for item in range(4) for voter in ("ann", "bob")],
    columns=["id", "voter", "label"],
)


@pytest.mark.parametrize("votes", [VOTES, VOTES.set_index(["id", "voter"])])
def test_votes_are_joined_by_an_id_column(votes):
    fitted = PartialLabelClassifier("loo-linear").fit(X, votes=votes)
    assert fitted.transduction_.tolist() == [True, True, False, False]
    assert fitted.voters_.keys() == {"ann", "bob"}


def test_there_is_no_calibration_before_fitting():
    with pytest.raises(NotFittedError):
        _ = PartialLabelClassifier().calibration_
