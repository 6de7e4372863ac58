"""`pll-jax compare`."""

import argparse
import json
import sys
from typing import Any

from pll_jax.cli import hosts, method_flags, reading
from pll_jax.cli.corrupt import FLIPS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="files, or names such as lost")
    parser.add_argument(
        "--methods",
        default="pll-bc,pp-pll,proden,pl-knn",
        metavar="A,B",
        help="names, or my_file.py:my_loss (default: %(default)s)",
    )
    parser.add_argument(
        "--protocol",
        help="cv10, cv5, half10 or test (default: test if the data has a test split, else cv10)",
    )
    parser.add_argument(
        "--seeds", type=int, default=1, metavar="N", help="redraw flips and training N times"
    )
    parser.add_argument(
        "--flip", action="append", metavar="SPEC", help=f"generate candidates: {FLIPS}"
    )
    method_flags.add_training_arguments(parser)
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=V1,V2",
        help="give each value a row of its own",
    )
    parser.add_argument(
        "--validation",
        metavar="SHARE|DATA",
        help="rank settings on this share of the training rows, or this file, not on inner folds",
    )
    parser.add_argument(
        "--choose-epoch", action="store_true", help="let --select choose when a network stops"
    )
    parser.add_argument(
        "--metrics",
        metavar="A,B",
        help="more scores: balanced_accuracy, macro_f1, ece, nll, many_shot, medium_shot, "
        "few_shot, or my_file.py:my_metric",
    )
    parser.add_argument("--against", metavar="M", help="test the other methods against this one")
    parser.add_argument(
        "--test", default="paired", help="a t-test, paired (the default) or corrected; or wilcoxon"
    )
    parser.add_argument("--curves", action="store_true", help="score the test rows at every step")
    parser.add_argument("--out", metavar="DIR", help="keep the runs here, and reuse those found")
    parser.add_argument(
        "--keep-probabilities",
        action="store_true",
        help="keep the test rows' probabilities in --out, so that new --metrics train nothing",
    )
    parser.add_argument("--dry-run", action="store_true", help="count the runs and train nothing")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    prints = hosts.join()
    from pll_jax.study.comparison import compare

    names = [name.strip() for name in args.methods.split(",")]
    methods = [method_flags.find_method(name) for name in names]
    metrics = [name.strip() for name in args.metrics.split(",")] if args.metrics else []
    sources = [reading.read_source(source, args) for source in args.data]
    rules = [name.strip() for name in args.select.split(",")]
    with method_flags.user_code([*names, *metrics, *rules, *(args.flip or ())]):
        result = compare(
            [source.dataset for source in sources],
            methods,
            protocol=args.protocol,
            seeds=args.seeds,
            seed=args.seed,
            flip=[method_flags.name_or_function(flip) for flip in args.flip or ()],
            grid=method_flags.parse_axes("--set", args.set),
            vary=method_flags.parse_axes("--vary", args.vary),
            select=[method_flags.name_or_function(name) for name in rules],
            validation=_validation(args, sources[0]),
            choose_epoch=args.choose_epoch,
            race=args.race,
            metrics=[method_flags.name_or_function(name) for name in metrics],
            against=methods[names.index(args.against)].name
            if args.against in names
            else args.against,
            test=args.test,
            curves=args.curves,
            out=args.out,
            keep_probabilities=args.keep_probabilities,
            dry_run=args.dry_run,
            memory=args.memory,
        )
    if result.reused_runs:
        print(f"Reused {result.reused_runs} runs from {args.out}.", file=sys.stderr)
    if prints:
        print(json.dumps(result.to_dict()) if args.json else result)
    if prints and args.dry_run and not args.json:
        print(f"\n{sum(row['runs'] for row in result.rows)} runs in all.")


def _validation(args: argparse.Namespace, training: Any) -> Any:
    from pll_jax.io.loading import read_like

    try:
        return args.validation and float(args.validation)
    except ValueError:
        return read_like(args.validation, training, reading.read_options(args))
