"""The `pll-jax` command. Its modules import nothing heavy until a command runs."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Sequence

from pll_jax._version import __version__
from pll_jax.cli import console, signals
from pll_jax.errors import InputError

# Each is a module here, with `add_arguments(parser)` and `run(args)`.
_COMMANDS = {
    "info": "describe a data set and what was detected in it",
    "compare": "tune and test methods under one protocol",
    "report": "write tables and figures of a result folder",
    "fit": "train a model and save it",
    "predict": "label new rows with a saved model",
    "export": "write a saved model as ONNX, to serve it without pll-jax",
    "disambiguate": "give each training row its most likely label",
    "corrupt": "generate candidate sets for fully labelled data",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pll-jax",
        description="Learn from examples that each have a set of candidate labels.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"pll-jax {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        module = importlib.import_module(f"pll_jax.cli.{name}")
        command = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 2 for a mistake in the input, and 130 after Ctrl-C."""
    try:
        with signals.stoppable(), console.flushed():
            args = build_parser().parse_args(argv)
            from pll_jax.cli import runtime

            with runtime.configured():
                args.run(args)
    except InputError as error:
        console.say(f"error: {error.with_flags}")
        return 2
    except MemoryError:
        console.say("error: There is not enough memory. Use fewer rows, features or classes.")
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 141
    except KeyboardInterrupt as stop:
        console.say("interrupted.")
        return 128 + stop.args[0] if isinstance(stop, signals.Stopped) else 130
    return 0
