"""The flags that choose methods and their settings, shared by the commands that train."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pll_jax.errors import InputError, unknown_name


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=V1,V2",
        help="set a key, or tune it over several values; METHOD.KEY addresses one method",
    )
    parser.add_argument(
        "--select",
        default="likelihood",
        metavar="RULE",
        help="rank settings by likelihood (the default), covering, approx-accuracy, or accuracy, "
        "which reads the validation rows' true labels; `compare` takes several, as A,B",
    )
    parser.add_argument(
        "--no-race",
        dest="race",
        action="store_false",
        help="train every setting of a grid on every inner fold, and drop none early",
    )
    add_seed_argument(parser)
    parser.add_argument("--memory", metavar="SIZE", help="the budget for each device, such as 4GB")


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="for every random draw (default: 0)")


def parse_axes(flag: str, assignments: list[str]) -> dict[str, list[str]]:
    """`KEY=V1,V2` texts as a grid. The methods convert and check the values."""
    axes: dict[str, list[str]] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        values = [value.strip() for value in text.split(",")]
        if not key or not all(values):
            raise InputError(f"Cannot read {flag} {assignment}. Write it as {flag} KEY=V1,V2.")
        if key in axes:
            raise InputError(f"{flag} gives {key} twice. Give it once, as {key}=V1,V2.")
        axes[key] = list(dict.fromkeys(values))
    return axes


def find_method(name: str) -> Any:
    """A registered method, or for `file.py:name` the loss function or method in that file."""
    from pll_jax.fitting.entries import learner

    file, _, attribute = name.strip().rpartition(":")
    if not file and attribute.endswith(".py"):
        raise InputError(f"Name the loss in {attribute} too, as {attribute}:my_loss.")
    found = name_or_function(name.strip(), is_code=bool(file))
    if callable(found) and not isinstance(found, type):
        from pll_jax.methods.gradient.loss_method import LossMethod

        return LossMethod(found, name=attribute)
    return learner(found)


def code_file(text: str) -> str:
    """The file of `file.py:name`, or nothing."""
    return text.strip().rpartition(":")[0]


def name_or_function(text: str, *, is_code: bool = False) -> Any:
    """`text` itself, or for `file.py:name` what that file defines."""
    file, _, attribute = text.rpartition(":")
    if not (is_code or file.endswith(".py")):
        return text
    module = _import_file(Path(file))
    if not hasattr(module, attribute):
        own = (key for key, value in vars(module).items() if callable(value))
        raise unknown_name(f"function in {file}", attribute, own)
    return getattr(module, attribute)


def _import_file(path: Path) -> Any:
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"There is no Python file {path}. Check the path in the method's name.")
    spec = importlib.util.spec_from_file_location(f"_pll_jax_user_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # So that it can import its neighbours.
    try:
        with user_code([f"{path}:"]):
            # From the source: cached bytecode misses an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (SyntaxError, OSError) as error:
        raise InputError(f"{path}: {error}") from None
    return module


@contextlib.contextmanager
def user_code(names: Iterable[str]) -> Iterator[None]:
    """Word an error that arises in the file of any `file.py:name` as a mistake in the input."""
    try:
        yield
    except Exception as error:
        files = [Path(code_file(name)) for name in names]
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((f for f in reversed(frames) if Path(f.filename) in files), None)
        if frame is None:
            raise
        cause = f"{type(error).__name__}: " + str(error).partition("\n")[0]
        raise InputError(f"{frame.filename}, line {frame.lineno}: {cause}") from None
