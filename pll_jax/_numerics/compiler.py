"""`jax.jit` with the compiler options that suit a CPU."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

from pll_jax._jax import jax

# A program that runs once, on up to about so many rows, takes longer to compile than to run.
QUICK_TO_COMPILE_ROWS = 2048
# So does a solver of many small operations, on up to so many.
LIGHTLY_COMPILED_ROWS = 8192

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
    **jit_options: Any,
) -> Any:
    """`function` optimised: on a CPU, hardly if `quick_to_compile`, or else `lightly` or fully.

    Not for import time: it starts XLA.
    """
    import joblib

    if not on_cpu():
        return jax.jit(function, **jit_options)
    effort = _QUICK_TO_COMPILE if quick_to_compile else _LIGHT if lightly else _OPTIMISED
    # XLA would cut a program into 32 modules, to compile at once, and each has a cost of its own.
    modules = ("xla_cpu_parallel_codegen_split_count", min(joblib.cpu_count(), _MOST_MODULES))
    flags = os.environ.get("XLA_FLAGS", "")  # The user's come first.
    options = tuple(option for option in (*effort, modules) if option[0] not in flags)
    return jax.jit(function, compiler_options=_known(options), **jit_options)


@functools.cache
def _known(options: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    """Those that the installed XLA takes. It drops options over time, and then fails on them."""
    empty_program, known = jax.jit(lambda: None).lower(), {}
    for name, value in options:
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            empty_program.compile({name: value})
            known[name] = value
    return known
