"""Every public name has a docstring with shapes and an example, and the example runs."""

import contextlib
import doctest
import re
import shutil
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import pll_jax
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.network import Network
from tests.test_public_api import METHODS, MODULES

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
SHAPE = re.compile(r"\((\.\.\.|[nmhB]|steps|settings)[,)]")
NUMBER = re.compile(r"-?\d+\.\d*(?:e-?\d+)?")
WITHOUT_ARRAYS = {
    *("InputError", "PLLWarning", "method", "method_names", "with_settings", "replace", "settled"),
    *("compare", "report", "to_dict", "resolved_labels", "load_model", "save", "export"),
    *("ambiguity_degree", "error_bounds", "PPPLLClassifier", "with_params", "eval"),
}
HOOKS = ("initial_state", "objective", "after_step", "after_epoch")


def public_names():
    for module in MODULES:
        for name in module.__all__:
            if name == "VIEWS":  # A mapping can have no docstring.
                yield name, module
            elif callable(value := getattr(module, name)):
                yield name, value
    for owner, names in METHODS.items():
        yield from ((name, getattr(owner, name)) for name in names.split())


def test_every_public_name_has_an_example_and_gives_its_shapes():
    docs = [(name, value.__doc__ or "") for name, value in public_names()]
    assert [name for name, doc in docs if ">>> " not in doc] == []
    assert {name for name, doc in docs if not SHAPE.search(doc)} <= WITHOUT_ARRAYS


class ToRounding(doctest.OutputChecker):
    """Lets numbers differ in their last digits, as they do between machines."""

    def check_output(self, want, got, optionflags):
        numbers = [[*map(float, NUMBER.findall(text))] for text in (want, got)]
        texts = (NUMBER.sub("#", text).replace(" ", "") for text in (want, got))
        is_close = numbers[0] == pytest.approx(numbers[1], abs=1e-3)
        return super().check_output(*texts, optionflags) and is_close


def run_examples(documented, **names):
    """Run the docstrings in turn, each with the names of those before it."""
    names |= {"jax": jax, "jnp": jnp, "np": np, "pll_jax": pll_jax, "__name__": __name__}
    runner = doctest.DocTestRunner(ToRounding())
    for each in dict.fromkeys(documented):
        test = doctest.DocTestParser().get_doctest(each.__doc__ or "", names, repr(each), None, 0)
        with warnings.catch_warnings(action="ignore", category=pll_jax.PLLWarning):
            assert not runner.run(test, clear_globs=False).failed
        names = test.globs
    return names


@pytest.fixture(autouse=True)
def _among_the_examples(tmp_path):
    with contextlib.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples")):
        yield


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_examples_of_a_module(module):
    names = {name: getattr(module, name) for name in module.__all__}
    run_examples([module, *filter(callable, names.values())], **names)


@pytest.mark.parametrize(
    "owner", [each for each in METHODS if each not in (Batch, Network)], ids=lambda x: x.__name__
)
def test_the_examples_of_a_class_go_on_from_its_own(owner):
    members = (getattr(owner, name) for name in METHODS[owner].split())
    bases = (base for base in reversed(owner.__mro__) if base.__module__.startswith("pll_jax"))
    run_examples([*bases, *members], Dataset=pll_jax.Dataset)


def test_the_examples_of_the_hooks_and_of_what_they_are_given_make_a_method():
    hooks = run_examples(getattr(pll_jax.GradientMethod, name) for name in HOOKS)
    members = [getattr(kind, name) for kind in (Batch, Network) for name in METHODS[kind].split()]

    def objective(self, network, key, batch, state, progress):
        run_examples(members, network=network, key=key, batch=batch)
        return hooks["objective"](self, network, key, batch, state, progress)

    def beliefs(key):
        x, candidates = jnp.ones((4, 5)), jnp.ones((4, 3))
        state, _ = method.step(key, method.init(key, x, candidates), x, candidates)
        return method.disambiguate(state, x, candidates)

    own = {"objective": objective, "projection": 128, "has_twin": True}
    method = type("Mine", (pll_jax.GradientMethod,), {name: hooks[name] for name in HOOKS} | own)()
    assert jax.eval_shape(beliefs, jax.random.key(0)).shape == (4, 3)
