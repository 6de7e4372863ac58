"""`jax.jit` with the compiler options that suit a CPU."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

from pll_jax._jax import jax

# A program that runs once, on up to about so many rows, takes longer to compile than to run.
QUICK_TO_COMPILE_ROWS = 2048
# So does the search for neighbours among up to so many; and a solver of many small operations, on
# up to so many rows times classes in all the runs that share it.
LIGHTLY_COMPILED_ROWS, LIGHTLY_COMPILED_CELLS = 8192, 2**22

# No optimiser, and the older code generator: half the time to compile, up to thrice that to run.
_QUICK_TO_COMPILE = (("xla_backend_optimization_level", 0), ("xla_cpu_use_fusion_emitters", False))
# XLA fills only half of an AVX-512 register unless asked; other CPUs ignore the request.
_OPTIMISED = (("xla_cpu_prefer_vector_width", 512),)
# The older generator, optimised: a solver compiles in half the time, and runs a third longer.
_LIGHT = (
    *_OPTIMISED,
    ("xla_backend_optimization_level", 1),
    ("xla_cpu_use_fusion_emitters", False),
)
# XLA's library for reductions needs their operands written out. Its own merge with what they sum,
# which halves the time of a loss over a few classes, but they are slow on long axes.
_MERGED_SUMS = (("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"),)
_MOST_MODULES = 32


def on_cpu() -> bool:
    """Whether programs run on a CPU, and so gain from the routines and options here."""
    return jax.default_backend() == "cpu"


@functools.cache
def jitted(
    function: Callable[..., Any],
    *,
    quick_to_compile: bool,
    lightly: bool = False,
    short_sums: bool = False,
    **jit_options: Any,
) -> Any:
    """`function` optimised: on a CPU, hardly if `quick_to_compile`, or else `lightly` or fully.

    `short_sums` says that its reductions are mostly over a short axis. Not for import time: it
    starts XLA.
    """
    import joblib

    if not on_cpu():
        return jax.jit(function, **jit_options)
    effort = _QUICK_TO_COMPILE if quick_to_compile else _LIGHT if lightly else _OPTIMISED
    sums = _MERGED_SUMS if short_sums else ()
    # XLA would cut a program into 32 modules, to compile at once, and each has a cost of its own.
    modules = ("xla_cpu_parallel_codegen_split_count", min(joblib.cpu_count(), _MOST_MODULES))
    flags = os.environ.get("XLA_FLAGS", "")  # The user's come first.
    options = tuple(option for option in (*effort, *sums, modules) if option[0] not in flags)
    return jax.jit(function, compiler_options=_known(options), **jit_options)


@functools.cache
def _known(options: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    """Those that the installed XLA takes. It drops options over time, and then fails on them."""
    try:
        jax.jit(lambda: None).lower().compile(dict(options))
    except jax.errors.JaxRuntimeError:
        return dict(each for each in options if len(options) > 1 and _known((each,)))
    return dict(options)
