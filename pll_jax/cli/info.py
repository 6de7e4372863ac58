"""`pll-jax info`."""

import argparse
import json

from pll_jax.cli import reading
from pll_jax.errors import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, or a name such as lost")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.data.diagnostics import diagnose
    from pll_jax.reporting import description

    source = reading.read_source(args.data, args)
    diagnosis = diagnose(source.data.candidates)
    for message in description.separation_warnings(diagnosis, source.data.classes):
        warn(f"{args.data}: {message}")
    facts = description.describe(source, diagnosis)
    print(json.dumps(facts) if args.json else description.as_text(facts))
