"""What is public stays so. `python -m tests.test_public_api` prints the list to add lines from."""

import inspect
from pathlib import Path

import pll_jax
from pll_jax.cli import build_parser
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.network import Network
from pll_jax.study.comparison import Comparison
from pll_jax.study.sweep import Runs

PINNED = Path(__file__).parent / "samples" / "public_api.txt"
MODULES = (
    pll_jax,
    pll_jax.losses,
    pll_jax.data,
    pll_jax.data.generators,
    pll_jax.graph,
    pll_jax.augment,
)
METHODS = {
    pll_jax.Dataset: "subset replace",
    pll_jax.Fit: "to_dict predict predict_proba save export report resolved_labels review",
    pll_jax.GradientMethod: "with_settings initial_state objective after_step after_epoch "
    "init step predict disambiguate export settled batch_step finish_epoch",
    pll_jax.PartialLabelClassifier: "fit predict predict_proba calibrate predict_set score save "
    "export",
    Batch: "view",
    Comparison: "to_dict",
    Network: "__call__ embed project twin with_params eval",
    Runs: "predict_proba",
}


def parameters(function):
    """Each parameter with its position, if it has one, and "?" if it may be left out."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        by_place = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        optional = parameter.default is not parameter.empty
        yield f"{parameter.name}{f'@{place}' * by_place}{'?' * optional}"


def surface():
    """Every public name, with the words that it promises."""
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            has_signature = callable(value) and name not in ("Fit", "InputError", "PLLWarning")
            yield f"{module.__name__}.{name}", list(parameters(value)) if has_signature else []
    for owner, names in METHODS.items():
        for name in names.split():
            yield f"{owner.__name__}.{name}", list(parameters(getattr(owner, name)))
    for name in pll_jax.method_names():
        yield f"method:{name}", list(pll_jax.method(name).settings)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield f"command:{name}", list(command._option_string_actions)


def test_the_public_surface_is_the_pinned_one():
    pinned = {name: set(words) for name, *words in map(str.split, PINNED.read_text().splitlines())}
    assert {name: set(words) for name, words in surface()} == pinned


if __name__ == "__main__":
    for name, words in surface():
        print(name, *words)
