"""What is public stays so. `python -m tests.test_public_api` prints the list to add lines from."""

import inspect
import re
from pathlib import Path

import pll_jax
from pll_jax.cli import build_parser

PINNED = Path(__file__).parent / "samples" / "public_api.txt"
MODULES = (pll_jax, pll_jax.losses, pll_jax.data, pll_jax.data.generators, pll_jax.graph)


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
            has_signature = callable(value) and name not in ("InputError", "PLLWarning")
            yield f"{module.__name__}.{name}", list(parameters(value)) if has_signature else []
    for name in pll_jax.method_names():
        yield f"method:{name}", list(pll_jax.method(name).settings)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield f"command:{name}", list(command._option_string_actions)


def test_the_public_surface_is_the_pinned_one():
    pinned = {name: set(words) for name, *words in map(str.split, PINNED.read_text().splitlines())}
    assert {name: set(words) for name, words in surface()} == pinned


def test_the_api_page_lists_every_public_name():
    words = set(re.findall(r"\w+", (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")))
    assert [name for module in MODULES for name in module.__all__ if name not in words] == []


if __name__ == "__main__":
    for name, words in surface():
        print(name, *words)
