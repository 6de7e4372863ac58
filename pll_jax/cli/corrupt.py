"""`pll-jax corrupt`."""

import argparse
import dataclasses
import sys

from pll_jax.cli import method_flags, reading

FLIPS = (
    "binomial:0.5, pair:0.2, uniform, controlled:p=0.7,r=2, instance:0.4, hierarchy:0.5, "
    "noise:0.2 or longtail:100; or several in turn, as in longtail:100+binomial:0.3+noise:0.2"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a fully labelled file, or a set's name")
    parser.add_argument("--flip", required=True, metavar="SPEC", help=FLIPS)
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a .csv, .tsv, .npz or .mat file"
    )
    method_flags.add_seed_argument(parser)
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pll_jax.io.output.paths import refuse_overwrite
    from pll_jax.io.output.saving import save_data
    from pll_jax.study.corruption import corrupted_rows

    refuse_overwrite(args.output, args.data, *reading.side_files(args))
    source = reading.read_source(args.data, args)
    data, rows = corrupted_rows(source.data, args.flip, args.seed)
    kept = source.kept.copy()  # Of the file's rows, which the ids follow.
    kept[source.kept] = rows
    save_data(args.output, data, dataclasses.replace(source, data=data, kept=kept))
    print(
        f"Wrote {len(data)} examples with {data.mean_candidates:.2f} candidates each on average "
        f"to {args.output}.",
        file=sys.stderr,
    )
