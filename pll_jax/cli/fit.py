"""`pll-jax fit`."""

import argparse
import json
import sys

from pll_jax.cli import page, training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    page.add_arguments(parser)
    training.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.fitted.file import write_model
    from pll_jax.io.output.paths import check_output
    from pll_jax.review import assessment

    check_output(args.output, *training.input_files(args))
    page.check(args)
    grid = training.method_settings(args)
    grid[0].portable()  # Refuses, before training, what no file can hold.
    source, checks = training.read(args)
    assessed = training.train(args, grid, source, checks, every_row=False)
    fit, _, trust = assessed
    write_model(args.output, fit.model, source.layout)
    print(f"Wrote the model to {args.output}.", file=sys.stderr)
    print(
        json.dumps(assessment.as_json(fit, trust)) if args.json else assessment.as_text(fit, trust)
    )
    page.write(args, source, checks, assessed)
