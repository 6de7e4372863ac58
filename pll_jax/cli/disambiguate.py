"""`pll-jax disambiguate`."""

import argparse
import sys

from pll_jax import _checks
from pll_jax.cli import page, training
from pll_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--review",
        metavar="N",
        help="write a sheet to check instead: N doubtful rows, and N drawn at random",
    )
    page.add_arguments(parser)
    training.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from pll_jax.io.messages import counted
    from pll_jax.io.output.label_tables import resolved_columns, with_ids
    from pll_jax.io.output.paths import check_table_output
    from pll_jax.io.output.writing import write_table
    from pll_jax.review import assessment, sampling
    from pll_jax.review.sheet import sheet_columns

    count = None if args.review is None else _checks.convert("--review", args.review, _checks.count)
    check_table_output(args.output, *training.input_files(args))
    page.check(args)
    grid = training.method_settings(args)
    source, checks = training.read(args)
    if count and checks.known.all():
        raise InputError(
            f"{args.data}: Every row has a true label, so none is left to review. Leave out "
            "--review, or pass --truth none to set those labels aside."
        )
    assessed = training.train(args, grid, source, checks, every_row=True)
    fit, held_out, trust = assessed
    print(assessment.as_text(fit, trust), file=sys.stderr)

    data = source.data
    columns = resolved_columns(
        fit.label_distributions, held_out, data.candidates, data.classes, trust.doubts_sets
    )
    if args.accept and trust.acceptance:
        accepted = trust.acceptance.accepts(fit.label_distributions, checks.labels)
        columns["accepted"] = np.where(accepted, "yes", "no")
    if count:
        chosen = sampling.choose(
            fit.label_distributions, data, checks, count, args.seed, trust.doubts_sets
        )
        write_table(args.output, sheet_columns(source, columns, chosen), source.dialect)
        summary = (
            f"Wrote {counted(len(chosen.doubtful), 'doubtful row')} and a random sample of "
            f"{len(chosen.sample):,}. Fill in the column `verified`, then pass it as --verified."
        )
    else:
        write_table(args.output, with_ids(source, columns), source.dialect)
        outside = (columns["outside_set"] == "yes").sum()
        summary = f"Labelled {counted(len(data), 'row')}, and flagged {outside:,} as outside_set."
        if trust.doubts_sets:
            summary += f" The label of {(columns['overruled'] == 'yes').sum():,} is no candidate."
        if checks.known.any() and not args.use_truth:
            summary += " Checked rows have the model's label; --use-truth gives them their own."
    print(summary, file=sys.stderr)
    page.write(args, source, checks, assessed)
