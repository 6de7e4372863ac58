"""A model as one ONNX graph, which docs/serving.md describes. It needs the extra `onnx`."""

import importlib

from pll_jax.errors import InputError

try:
    for _package in ("onnx", "onnxruntime"):
        importlib.import_module(_package)
except ImportError as error:
    raise InputError(
        f"An export needs onnx and onnxruntime ({error}). Run: pip install 'pll-jax[onnx]'"
    ) from None
