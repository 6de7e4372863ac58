"""What `fit` and `disambiguate` share: their flags, and the way from those to a model."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pll_jax._defaults import DEFAULT_ACCEPTED_RATE, DEFAULT_METHOD
from pll_jax.cli import method_flags, reading
from pll_jax.errors import InputError

if TYPE_CHECKING:
    from pll_jax.data.dataset import Dataset
    from pll_jax.fitting.fitted import Fit
    from pll_jax.io.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, or a name such as lost")
    parser.add_argument(
        "--method",
        metavar="M",
        help=f"a name, or my_file.py:my_loss (default: {DEFAULT_METHOD})",
    )
    parser.add_argument(
        "--like",
        metavar="OLD.model",
        help="reuse this model's reading options and members, and compare with it",
    )
    parser.add_argument(
        "--descriptions",
        metavar="FILE",
        help="for a text encoder, a line for each class: its name, then words that describe it",
    )
    parser.add_argument(
        "--fine-tune",
        action="store_true",
        help="also train the encoder, and keep that if held-out rows prefer it",
    )
    parser.add_argument(
        "--report", metavar="FILE.html", help="also write a page on how far to trust the model"
    )
    method_flags.add_training_arguments(parser)
    parser.add_argument(
        "--verified",
        action="append",
        default=[],
        metavar="FILE",
        help="the answers to a `disambiguate --review`; may be repeated",
    )
    parser.add_argument("--use-truth", action="store_true", help="train on the checked labels too")
    parser.add_argument(
        "--accept",
        metavar="RATE",
        help="from --verified, find the confidence above which labels are right at this rate "
        f"(default: {DEFAULT_ACCEPTED_RATE})",
    )
    reading.add_reading_arguments(parser)


def check_outputs(args: argparse.Namespace, check: Callable[..., None]) -> None:
    """Refuse, before training, what could not be written or would replace another file."""
    from pll_jax.io.output.paths import check_output, is_page

    inputs = [
        args.data,
        *reading.side_files(args),
        *args.verified,
        args.like,
        args.descriptions,
        method_flags.code_file(args.method or ""),
    ]
    check(args.output, *inputs)
    check_output(args.report, *inputs)
    if args.report and any(_is_one_file(args.report, x) for x in (args.output, "/dev/stdout") if x):
        raise InputError(
            f"The report {args.report} would overwrite the command's output. Choose another name."
        )
    if args.report and not is_page(args.report):
        raise InputError(f"Cannot write {args.report}: the report is a web page. End it in .html.")


def method_of(args: argparse.Namespace) -> Any:
    return None if args.method is None else method_flags.find_method(args.method)


def read_source(args: argparse.Namespace) -> Source:
    from pll_jax.fitting.refit import Earlier

    return reading.read_source(args.data, args, args.like and Earlier.of(args.like).read)


def train(args: argparse.Namespace, data: Dataset, method: Any, *, every_row: bool) -> Fit:
    from pll_jax.fitting.pipeline import fit

    passed = ("like", "select", "race", "verified", "use_truth", "accept", "seed", "memory")
    options = {name: getattr(args, name) for name in passed}
    with method_flags.user_code([args.method or ""]):
        return fit(
            data,
            method,
            grid=method_flags.parse_axes("--set", args.set),
            descriptions=args.descriptions,
            fine_tune=args.fine_tune,
            every_row=every_row,
            **options,
        )


def write_report(args: argparse.Namespace, fit: Fit) -> None:
    if args.report:
        fit.report(args.report)
        print(f"Wrote the report to {args.report}.", file=sys.stderr)


def _is_one_file(first: str, second: str) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:  # One is yet to be written.
        return os.path.realpath(first) == os.path.realpath(second)
