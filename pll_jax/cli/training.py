"""What `fit` and `disambiguate` share: their flags, and the way from those to a model."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pll_jax import _checks
from pll_jax._defaults import DEFAULT_ACCEPTED_RATE, DEFAULT_METHOD
from pll_jax.cli import reading, settings
from pll_jax.errors import InputError, warn

if TYPE_CHECKING:
    from pll_jax.io.source import Source
    from pll_jax.review.sampling import Checks
    from pll_jax.review.trust import Assessed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, or a name such as lost")
    parser.add_argument(
        "--method",
        default=DEFAULT_METHOD,
        metavar="M",
        help="a name, or my_file.py:my_loss (default: %(default)s)",
    )
    settings.add_training_arguments(parser)
    parser.add_argument(
        "--verified",
        action="append",
        default=[],
        metavar="FILE",
        help="a filled-in sheet from `disambiguate --review`; may be repeated",
    )
    parser.add_argument("--use-truth", action="store_true", help="train on the checked labels too")
    parser.add_argument(
        "--accept",
        metavar="RATE",
        help="from --verified, find the confidence above which labels are right at this rate "
        f"(default: {DEFAULT_ACCEPTED_RATE})",
    )
    reading.add_reading_arguments(parser)


def input_files(args: argparse.Namespace) -> list[str]:
    """All that the command reads, and so must not overwrite."""
    return [args.data, *reading.side_files(args), *args.verified, _code_file(args)]


def method_settings(args: argparse.Namespace) -> list[Any]:
    """The settings to choose from: those of --set, and the method's default grid."""
    from pll_jax.tuning.entries import entries

    grid = settings.parse_axes("--set", args.set)
    return entries([settings.find_method(args.method)], grid, None)[0].settings


def read(args: argparse.Namespace) -> tuple[Source, Checks]:
    """The data, and its true labels with those of --verified."""
    from pll_jax.review.sheet import read_checks

    source = reading.read_source(args.data, args)
    return source, read_checks(args.verified, source)


def train(
    args: argparse.Namespace, grid: list[Any], source: Source, checks: Checks, *, every_row: bool
) -> Assessed:
    """Warn of classes that the training labels cannot separate, then fit and assess a model."""
    from pll_jax.data.diagnostics import diagnose
    from pll_jax.engine.driver import Driver
    from pll_jax.reporting.description import separation_warnings
    from pll_jax.review import trust
    from pll_jax.tuning.selection import Selection

    data, rule = source.data, Selection.checked(args.select, None, args.seed)
    rate = _checks.convert(
        "--accept", args.accept or DEFAULT_ACCEPTED_RATE, _checks.proper_fraction
    )
    if args.accept and not checks.sampled.any():
        raise InputError(
            "--accept needs a checked random sample. Fill in a sheet from `pll-jax disambiguate "
            "--review 150`, and pass it as --verified."
        )
    sets = trust.narrowed(data, checks) if args.use_truth else data.candidates
    for message in separation_warnings(diagnose(sets), data.classes):
        warn(f"{args.data}: {message}")
    driver = Driver(memory=args.memory)
    try:
        return trust.fit_and_assess(
            grid,
            data,
            checks,
            rule,
            driver,
            use_truth=args.use_truth,
            every_row=every_row,
            accept=rate,
        )
    except Exception as error:
        if mistake := settings.user_code_error(error, [Path(_code_file(args))]):
            raise mistake from None
        raise


def _code_file(args: argparse.Namespace) -> str:
    return args.method.strip().rpartition(":")[0]
