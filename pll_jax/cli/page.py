"""`--report`, the page that `fit` and `disambiguate` write beside their output."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pll_jax.cli import training
from pll_jax.errors import InputError

if TYPE_CHECKING:
    from pll_jax.io.source import Source
    from pll_jax.review.sampling import Checks
    from pll_jax.review.trust import Assessed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", metavar="FILE.html", help="also write a page on how far to trust the model"
    )


def check(args: argparse.Namespace) -> None:
    """Refuse, before training, a page that could not be written or would replace another file."""
    from pll_jax.io.output.paths import check_output

    if args.report is None:
        return
    check_output(args.report, *training.input_files(args))
    if any(_is_one_file(args.report, other) for other in (args.output, "/dev/stdout") if other):
        raise InputError(
            f"The report {args.report} would overwrite the command's output. Choose another name."
        )
    if Path(args.report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {args.report}: the report is a web page. End it in .html.")


def write(args: argparse.Namespace, source: Source, checks: Checks, assessed: Assessed) -> None:
    if args.report is None:
        return
    from pll_jax.review.page.document import write_page

    write_page(args.report, source, checks, assessed, seed=args.seed)
    print(f"Wrote the report to {args.report}.", file=sys.stderr)


def _is_one_file(first: str, second: str) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:  # One is yet to be written.
        return os.path.realpath(first) == os.path.realpath(second)
