"""Trains a few runs on the devices that it finds, or on HOSTS processes, and prints the numbers."""

import fcntl
import json
import multiprocessing
import os
import socket
import struct
from unittest import mock

import jax
import numpy as np

import pll_jax
from pll_jax.engine import feeding
from tests.problems import blobs

DATA = blobs(40)
PIXELS = np.random.default_rng(0).integers(256, size=(40, 8, 8, 3), dtype=np.uint8)
SETTINGS = {"epochs": 2, "batch_size": 10, "learning_rate": 0.003}
# They have batch norm, a random view and a state for each row.
CASES = {
    "convnet": ({"augment": "shift"}, pll_jax.Dataset(PIXELS, DATA.candidates), 1),
    "mlp": ({"hidden": "8"}, DATA, 2),
}


def results():
    numbers, rows_on_a_device = {}, {}
    for model, (settings, data, seeds) in CASES.items():
        method = pll_jax.method("proden", model=model, **SETTINGS, **settings)
        with mock.patch.object(feeding, "_take_part", wraps=feeding._take_part) as take_part:
            runs = pll_jax.train(method, data, seeds=seeds)
        shards = (x for call in take_part.call_args_list for x in call.args[-1].addressable_shards)
        rows_on_a_device[model] = sorted({shard.data.shape[1] for shard in shards})
        numbers[f"{model}'s loss"] = runs.history["loss"].tolist()
        numbers[model] = runs.predict_proba(data.features[:5]).tolist()
    return {"numbers": numbers, "rows_on_a_device": rows_on_a_device}


def as_host(number, hosts):
    address = "127.0.0.1:7777"
    jax.distributed.initialize(
        address,
        hosts,
        number,
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    os.write(1, f"\n{json.dumps(results())}\n".encode())


def on_loopback(hosts):
    """For a new network namespace, whose one interface is down."""
    assert [name for _, name in socket.if_nameindex()][:1] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
    socket.sethostname("localhost")
    start = multiprocessing.get_context("spawn").Process
    processes = [start(target=as_host, args=(number, hosts)) for number in range(hosts)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


if __name__ == "__main__":
    if "HOSTS" in os.environ:
        on_loopback(int(os.environ["HOSTS"]))
    else:
        print(json.dumps(results()))
