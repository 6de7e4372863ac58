"""Joining the other processes of a study that runs on several hosts."""

import os
from typing import Any

from pll_jax.errors import InputError


def join() -> bool:
    """Join them, if there are any, and return whether this is the first, which prints."""
    import jax

    place = _place()
    if place is not None and not jax.distributed.is_initialized():
        # Unless asked to, CPUs exchange files and never arrays, so no transport needs to listen.
        transport = os.environ.get("JAX_CPU_COLLECTIVES_IMPLEMENTATION")
        jax.config.update("jax_cpu_collectives_implementation", transport)
        jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
        if "JAX_LOCAL_DEVICE_IDS" in os.environ:
            place.pop("local_device_ids", None)
        address = os.environ.get("JAX_COORDINATOR_ADDRESS", "")
        if address.startswith(("localhost:", "127.", "[::1]:")):  # No other host needs a way in.
            os.environ.setdefault("JAX_COORDINATOR_BIND_ADDRESS", address)
        try:
            jax.distributed.initialize(**place)
        except (ValueError, IndexError) as error:
            raise InputError(
                f"Cannot join the other hosts ({error}). Give each process "
                "JAX_COORDINATOR_ADDRESS, the first host as HOST:PORT; with Open MPI, by "
                "`mpirun -x JAX_COORDINATOR_ADDRESS=HOST:PORT`."
            ) from None
    return jax.process_index() == 0


def _place() -> dict[str, Any] | None:
    """What JAX must be told of this process beyond what it detects; None if it works alone.

    Under a launcher JAX gives each process one GPU. An empty `local_device_ids` leaves all of
    them to a process that has its host to itself.
    """
    if "JAX_NUM_PROCESSES" in os.environ:
        return {
            "num_processes": _number("JAX_NUM_PROCESSES"),
            "process_id": _number("JAX_PROCESS_ID"),
            "cluster_detection_method": "deactivate",
        }
    if os.environ.get("OMPI_COMM_WORLD_SIZE", "1") != "1":  # JAX 0.10 does not detect Open MPI 5.
        alone = os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE", "1") == "1"
        return {
            "num_processes": _number("OMPI_COMM_WORLD_SIZE"),
            "process_id": _number("OMPI_COMM_WORLD_RANK"),
            "local_device_ids": [] if alone else [_number("OMPI_COMM_WORLD_LOCAL_RANK")],
        }
    if (tasks := os.environ.get("SLURM_STEP_NUM_TASKS", "1")) != "1":
        return {"local_device_ids": []} if tasks == os.environ.get("SLURM_STEP_NUM_NODES") else {}
    return {} if "," in os.environ.get("TPU_WORKER_HOSTNAMES", "") else None


def _number(variable: str) -> int:
    if not os.environ.get(variable, "").isdecimal():
        raise InputError(f"For several hosts, set {variable} to a whole number.")
    return int(os.environ[variable])
