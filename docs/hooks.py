"""What MkDocs needs beyond docs/: the pages outside it, and those that the code writes."""

import argparse
import importlib
import inspect
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).parents[1]
_OUTSIDE = ("*.md", "experiments/*.md", "experiments/figures/*.png")
_FAMILIES = {
    "": "PLL-BC, PP-PLL and auto",
    "gradient": "Losses for a network",
    "deep": "Several views",
    "neighbours": "Neighbours",
    "kernel": "Kernels and margins",
    "trees": "Trees",
}


class Examples(griffe.Extension):
    """Shows each paragraph that starts with `>>>` as code."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            example = r"(?m)^>>> .*(\n.+)*"
            obj.docstring.value = re.sub(example, "```pycon\n\\g<0>\n```", obj.docstring.value)


def on_files(files: Files, config: Any) -> Files:
    for path in itertools.chain(*map(_ROOT.glob, _OUTSIDE)):
        address = path.relative_to(_ROOT).as_posix()
        files.append(File.generated(config, address, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links suit the repository. In the site, docs/ and what lies beside it share one folder."""
    markdown = re.sub(r"\]\((\.\./)?docs/", r"](\1", markdown)
    markdown = markdown.replace("../experiments/", "experiments/")
    writers = {"command": _command, "methods": _methods}
    return re.sub(r"<!-- generated: (\w+) -->", lambda m: "\n\n".join(writers[m[1]]()), markdown)


def _command() -> Iterator[str]:
    """Each command's --help. The flags for reading, which most share, stand once."""
    from pll_jax.cli import build_parser

    reading = {}
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        parser.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=100)
        own, _, reading[name] = parser.format_help().partition("\nreading data")
        yield f"## {name}\n\n```\n{own}```"
    yield f"## Reading data\n\n```\nreading data{reading['fit']}```"


def _methods() -> Iterator[str]:
    from pll_jax.methods.registry import _METHODS

    homes: dict[str, list[str]] = {}
    for name, place in _METHODS.items():
        homes.setdefault(f"pll_jax.{place.partition(':')[0]}", []).append(name)
    for family, title in _FAMILIES.items():
        package = f"pll_jax.methods.{family}".rstrip(".")
        yield f"## {title}"
        if family:
            yield inspect.getdoc(importlib.import_module(package))
        if family == "gradient":
            yield from _recipe()
        for home, names in homes.items():
            if home.rpartition(".")[0] == package:
                yield f"### {names[0] if len(names) < 4 else 'Plain losses'}"
                yield inspect.getdoc(importlib.import_module(home))
                yield from itertools.chain(*map(_method, names))


def _recipe() -> Iterator[str]:
    import pll_jax

    yield "::: pll_jax.methods.gradient.recipe.Recipe\n    options: " + (
        "{heading: The settings of every network, toc_label: Settings, heading_level: 3, "
        "merge_init_into_class: false}"
    )
    plain = pll_jax.method("cc")
    yield f"Defaults: {_listed(plain.settings)}."
    yield f"Default grid of a linear model: {_listed(plain.default_grid())}."


def _method(name: str) -> Iterator[str]:
    """What it does, and its settings and grid. Of a network's, only those that are its own."""
    import pll_jax

    with warnings.catch_warnings(action="ignore", category=pll_jax.PLLWarning):
        method, plain = pll_jax.method(name), pll_jax.method("cc")
    settings, grid, is_network = method.settings, method.default_grid(), hasattr(method, "epochs")
    if is_network:
        shared = plain.settings.items()
        settings = dict(item for item in settings.items() if item not in shared)
        grid = {} if grid == plain.default_grid() else grid
    facts = [f"Defaults: {_listed(settings)}." * bool(settings)]
    facts += [f"Default grid: {_listed(grid)}." * bool(grid)]
    if isinstance(method, pll_jax.LossMethod):
        loss = f"pll_jax.losses.{method.loss.__name__}"
        facts.insert(0, f"The loss is [`{loss}`][{loss}].")
    else:
        yield inspect.getdoc(type(method))
    yield f"**`{name}`**. {' '.join(facts)}"


def _listed(settings: dict[str, Any]) -> str:
    """In the form that `--set` takes."""

    def shown(key: str, value: Any) -> str:
        values = value if isinstance(value, tuple | list) else [value]
        texts = (f"{each:g}" if isinstance(each, float) else str(each) for each in values)
        return ("x" if key == "hidden" else ",").join(texts)

    given = ((key, value) for key, value in settings.items() if value not in (None, ()))
    return ", ".join(f"`{key}={shown(key, value)}`" for key, value in given)
