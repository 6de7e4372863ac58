"""`pll-jax predict`. It should answer at once, so it imports only what its model needs."""

import argparse

from pll_jax import _checks
from pll_jax._jax import postpone_pytrees
from pll_jax.cli import reading
from pll_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `fit` or from `save`")
    parser.add_argument("data", metavar="DATA", help="rows with the model's feature columns")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--use-candidates", action="store_true", help="choose among each row's own candidates"
    )
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")
    parser.add_argument(
        "--coverage", metavar="P", help="add a column `set`, which holds the truth with this chance"
    )
    parser.add_argument(
        "--sure",
        metavar="P",
        help="fall back to the finest level of the taxonomy that has this probability, or to `?`",
    )
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    postpone_pytrees()
    from pll_jax.fitting.model_file import read_model
    from pll_jax.io.loading import read_for_prediction
    from pll_jax.io.missing import first_gap, rows_with_gaps
    from pll_jax.io.output.label_tables import predicted_columns, set_texts, sure_columns, with_ids
    from pll_jax.io.output.paths import check_table_output
    from pll_jax.io.output.writing import write_table

    check_table_output(args.output, args.model, args.data)
    sure = args.sure and _checks.convert("--sure", args.sure, _checks.fraction)
    coverage = args.coverage and _checks.convert(
        "--coverage", args.coverage, _checks.proper_fraction
    )
    if reading.side_files(args):
        raise InputError("--votes and --taxonomy are for training. Give them to `pll-jax fit`.")
    model, layout = read_model(args.model)
    if coverage:
        model.calibration.least_probability(coverage)  # Refuses before any row is read.
    rows = read_for_prediction(
        args.data,
        layout,
        model.classes,
        use_candidates=args.use_candidates,
        options=reading.read_options(args),
    )
    if not model.takes_gaps and rows_with_gaps(rows.features).any():
        lines = rows.lines[rows.kept]
        gap = first_gap(rows.features, layout.feature_names, lambda row: f"line {lines[row]}")
        raise InputError(
            f"{args.data}: On {gap} has no value, and {args.model} holds no medians. Fill in the "
            "gaps, pass --missing drop, or fit the model again."
        )
    try:
        probabilities = model.predict_proba(rows.features, rows.candidates)
    except InputError as error:
        raise InputError(f"{args.data}: {error}") from None
    reading.print_notes(args.data, rows.notes)
    columns = predicted_columns(probabilities, model.classes, every_class=args.probabilities)
    if sure:
        columns |= sure_columns(probabilities, layout.lineages(model.classes), sure)
    if coverage:
        sets = model.predict_set(rows.features, coverage, rows.candidates)
        columns["set"] = set_texts(sets, model.classes)
    write_table(args.output, with_ids(rows, columns), rows.dialect)
