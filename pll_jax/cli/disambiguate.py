"""`pll-jax disambiguate`."""

import argparse
import sys

from pll_jax import _checks
from pll_jax.cli import training
from pll_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--review",
        metavar="N",
        help="ask an expert about N doubtful rows and N random ones instead: on a page if OUT "
        "ends in .html, and else in a sheet",
    )
    training.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.io.messages import counted
    from pll_jax.io.output.label_tables import with_ids
    from pll_jax.io.output.paths import check_table_output, is_page
    from pll_jax.io.output.writing import write_table

    count = None if args.review is None else _checks.convert("--review", args.review, _checks.count)
    training.check_outputs(args, check_table_output)
    method, source = training.method_of(args), training.read_source(args)
    if count and (source.data.labels >= 0).all():
        raise InputError(
            f"{args.data}: Every row has a true label, so none is left to review. Leave out "
            "--review, or pass --truth none to set those labels aside."
        )
    fit = training.train(args, source.dataset, method, every_row=True)
    print(fit, file=sys.stderr)
    if count:
        marks = fit.review(args.output, count).tolist()
        task = "Fill in the column `verified`"
        if args.output and is_page(args.output):
            task = "Answer them in a browser and save the answers"
        summary = (
            f"Wrote {counted(marks.count('doubtful'), 'doubtful row')} and a random sample of "
            f"{marks.count('random'):,}. {task}, then pass that file as --verified."
        )
    else:
        write_table(args.output, with_ids(source, columns := fit.label_columns()), source.dialect)
        outside = (columns["outside_set"] == "yes").sum()
        summary = (
            f"Labelled {counted(len(fit.data), 'row')}, and flagged {outside:,} as outside_set."
        )
        if fit.doubts_sets:
            summary += f" The label of {(columns['overruled'] == 'yes').sum():,} is no candidate."
        if (fit.checks.known.any() or fit.checks.vague) and not args.use_truth:
            summary += " Checked rows have the model's label; --use-truth gives them their own."
    print(summary, file=sys.stderr)
    training.write_report(args, fit)
