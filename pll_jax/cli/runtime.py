"""Process-wide settings, which a command may change and an imported library must not."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path

from pll_jax.errors import InputError


def configure() -> None:
    """Turn on the persistent compilation cache. JAX reads these when it is imported."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pll-jax")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(cache, "compiled")))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    atexit.register(gc.freeze)  # A last collection would walk through all of JAX for nothing.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every console has "±".


def join_hosts() -> bool:
    """Join the other hosts of a study, and return whether this is the first, which prints.

    Under SLURM or Open MPI and on a TPU pod, JAX finds them by itself. Anywhere else,
    JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES and JAX_PROCESS_ID say who is who.
    """
    import jax

    environment = os.environ
    if "JAX_NUM_PROCESSES" in environment:
        try:
            address = environment["JAX_COORDINATOR_ADDRESS"]
            count, index = (int(environment[f"JAX_{x}"]) for x in ("NUM_PROCESSES", "PROCESS_ID"))
        except (KeyError, ValueError):
            raise InputError(
                "With JAX_NUM_PROCESSES, also set JAX_PROCESS_ID (from 0) and "
                "JAX_COORDINATOR_ADDRESS (the first host, as HOST:PORT)."
            ) from None
        # Hosts exchange files and never arrays, so no transport needs to listen.
        jax.config.update("jax_cpu_collectives_implementation", None)
        jax.distributed.initialize(
            address,
            count,
            index,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    elif (
        environment.get("SLURM_STEP_NUM_TASKS", "1") != "1"
        or environment.get("OMPI_COMM_WORLD_SIZE", "1") != "1"
        or "," in environment.get("TPU_WORKER_HOSTNAMES", "")
    ):
        jax.distributed.initialize()
    return jax.process_index() == 0
