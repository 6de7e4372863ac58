"""`pll-jax info`."""

import argparse
import json

from pll_jax.cli import reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, or a name such as lost")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.reporting import description

    source = reading.read_source(args.data, args)
    description.warn_of_separation(source.data)
    facts = description.describe(source)
    print(json.dumps(facts) if args.json else description.as_text(facts))
