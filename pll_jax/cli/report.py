"""`pll-jax report`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder made by `compare --out`")
    parser.add_argument(
        "--against",
        metavar="M",
        help="test the other methods against this one (default: as in compare, else the first)",
    )
    parser.add_argument(
        "--test", help="paired, corrected or wilcoxon (default: as in compare, else paired)"
    )


def run(args: argparse.Namespace) -> None:
    from pll_jax.study.report_files import report

    print(*report(args.folder, against=args.against, test=args.test), sep="\n")
