"""Trains a few runs and prints the numbers: on the devices that it finds, or as two hosts."""

import fcntl
import json
import multiprocessing
import socket
import struct
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import jax
import numpy as np

import pll_jax
from pll_jax.engine import feeding
from tests.problems import Indexed, blobs

DATA = blobs(40)
PIXELS = np.random.default_rng(0).integers(256, size=(40, 8, 8, 3), dtype=np.uint8)
# The cases have batch norm, a state for each row, and one a random view.
PRODEN = pll_jax.method("proden", epochs=2, batch_size=10, learning_rate=0.003, hidden="8")
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1  # Of a network interface, in Linux.


def trained(method, features, seeds=1):
    """The numbers, the rows of a batch that each device got, and the rows that were read."""
    source = Indexed(features)
    data = pll_jax.Dataset(source, DATA.candidates)
    with mock.patch.object(feeding, "_take_part", wraps=feeding._take_part) as take_part:
        runs = pll_jax.train(method, data, seeds=seeds)
    shards = (x for call in take_part.call_args_list for x in call.args[-1].addressable_shards)
    return {
        "loss": runs.history["loss"].tolist(),
        "probabilities": runs.predict_proba(features[:5]).tolist(),
        "shares": sorted({(shard.device.id, shard.data.shape[1]) for shard in shards}),
        "reads": source.reads,
    }


def convnet():
    return trained(PRODEN.with_settings(model="convnet", augment="shift"), PIXELS)


def mlp(seeds):
    return trained(PRODEN.with_settings(model="mlp"), DATA.features, seeds)


def as_host(number):
    address, alone = "127.0.0.1:7777", {"cluster_detection_method": "deactivate"}
    jax.distributed.initialize(address, 2, number, coordinator_bind_address=address, **alone)
    result = mlp(seeds=1)
    jax.distributed.shutdown()
    return json.dumps(result)


def as_two_hosts():
    with socket.socket() as control:
        down, up = (struct.pack("16sH22x", b"lo", flags) for flags in (0, UP))
        flags = struct.unpack("16sH22x", fcntl.ioctl(control, GET_FLAGS, down))[1]
        assert not flags & UP, "This is for a new network namespace."
        fcntl.ioctl(control, SET_FLAGS, up)
    socket.sethostname("localhost")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        print(*pool.map(as_host, range(2)), sep="\n")


if __name__ == "__main__":
    if "hosts" in sys.argv:
        as_two_hosts()
    else:
        print(json.dumps(convnet()), json.dumps(mlp(seeds=2)), sep="\n")
