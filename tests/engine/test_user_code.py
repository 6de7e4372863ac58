import numpy as np
import pytest

import pll_jax
from pll_jax.data import splits
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Run, Wanted
from pll_jax.engine.user_code import code_digests
from pll_jax.errors import UnsuitableDataError
from pll_jax.study.results import ResultFolder
from tests.problems import blobs

DATA = blobs()
SPLIT = splits.folds(splits.whole(len(DATA)), 3, seed=0)[0]

# The method to subclass, and the subclass's body. `helper` is a function outside the class.
EDITS = {
    "a traced hook's helper, with an inherited prepare": (
        "pl-knn",
        "def _init(self, *args): return super()._init(*args) + helper()",
    ),
    "a helper of prepare": (
        "pl-knn",
        "def prepare(self, key, data):\n"
        "        return super().prepare(key, data._replace(features=data.features ** helper()))",
    ),
    "a branch of prepare that only large data takes": (
        "pl-knn",
        "def prepare(self, key, data):\n"
        "        return None if len(data.features) > 10**6 * VALUE else super().prepare(key, data)",
    ),
    "disambiguate": (
        "pl-knn",
        "def _disambiguate(self, *args): return super()._disambiguate(*args) ** helper()",
    ),
    "the number of steps": ("pop", "steps = property(lambda self: helper())"),
    "a learner that is not traced": (
        "pl-forest",
        "def default_grid(self): return {'trees': [VALUE]}",
    ),
}


def subclass(name, body, value, remark=""):
    """An instance of the class as it would be after running the user's file anew."""
    source = f"def helper(): return VALUE\n{remark}\nclass Mine(Base):\n    {body}\n"
    names = {"__name__": "mine", "Base": type(pll_jax.method(name))}
    exec(source.replace("VALUE", str(value)), names)
    return names["Mine"]()


def digest_of(method):
    return code_digests([Run(method, DATA, SPLIT, 0)])[0]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_a_subclass_changes_its_digest_and_a_comment_does_not(edit):
    first = digest_of(subclass(*EDITS[edit], 1))
    assert digest_of(subclass(*EDITS[edit], 2)) != first
    assert digest_of(subclass(*EDITS[edit], 1, remark="# A remark.\n\n")) == first


def test_the_librarys_own_methods_have_no_user_code():
    assert {digest_of(pll_jax.method(name)) for name in pll_jax.method_names()} == {""}


def test_an_edited_subclass_is_trained_again_in_the_same_folder(tmp_path):
    def rerun(shift):
        body = "def predict(self, *args): return super().predict(*args)[:, order]"
        mine = subclass(
            "pl-knn", body.replace("order", "[(i + VALUE) % 4 for i in range(4)]"), shift
        )
        driver = Driver(store=ResultFolder.create(tmp_path))
        (outcome,) = driver.execute([Run(mine, DATA, SPLIT, 0)], Wanted())
        return driver.reused_runs, outcome.metrics["accuracy"] > 0.5

    assert [rerun(shift) for shift in (0, 1, 0)] == [(0, True), (0, False), (1, True)]


def test_a_subclass_that_refuses_the_data_is_refused_like_any_method(tmp_path):
    class Choosy(type(pll_jax.method("pl-knn"))):
        def prepare(self, key, data):
            raise UnsuitableDataError(f"{np.sum(data.valid)} rows are too few.")

    driver = Driver(store=ResultFolder.create(tmp_path))
    (outcome,) = driver.execute([Run(Choosy(), DATA, SPLIT, 0)], Wanted())
    assert outcome.refusal == "60 rows are too few."
