"""`pll-jax fit`."""

import argparse
import json
import sys

from pll_jax.cli import training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    training.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.io.output.paths import check_output

    training.check_outputs(args, check_output)
    if method := training.method_of(args):
        method.portable()  # Refuses, before training, what no file can hold.
    fit = training.train(args, training.read_source(args).dataset, method, every_row=False)
    fit.save(args.output)
    print(f"Wrote the model to {args.output}.", file=sys.stderr)
    print(json.dumps(fit.to_dict()) if args.json else fit)
    training.write_report(args, fit)
