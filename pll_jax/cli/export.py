"""`pll-jax export`."""

import argparse

from pll_jax.cli import console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `fit` or from `save`")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="such as model.onnx")


def run(args: argparse.Namespace) -> None:
    from pll_jax.fitting.export.onnx_file import export_model
    from pll_jax.fitting.model_file import read_model
    from pll_jax.io.output.paths import check_output

    check_output(args.output, args.model)
    export_model(args.output, *read_model(args.model))
    console.say(f"Wrote {args.output}. In onnxruntime it gave the model's probabilities.")
