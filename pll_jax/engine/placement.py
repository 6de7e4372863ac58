"""Which device holds each lane of a pack."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._numerics.blocks import BATCH_AXIS


class Placement:
    """A lone lane stays on one device. Otherwise every device gets as many, repeats included."""

    def __init__(self, lanes: int, devices: Sequence[Any]) -> None:
        self._devices = devices if lanes > 1 else devices[:1]
        self._per_device = math.ceil(lanes / len(self._devices))
        self.lanes = self._per_device * len(self._devices)
        self.mesh: Any = None
        self.sharding = devices[0]
        if len(self._devices) > 1:
            self.mesh = jax.sharding.Mesh(np.array(devices), ("lanes",))
            self.sharding = jax.NamedSharding(self.mesh, jax.sharding.PartitionSpec("lanes"))

    @classmethod
    def shared_by(cls, team: Sequence[Any]) -> Placement:
        """A lone lane, with a copy on each of the devices that share its batches."""
        placement = cls(1, team)
        placement.mesh = jax.sharding.Mesh(np.array(team), (BATCH_AXIS,))
        placement.sharding = jax.NamedSharding(placement.mesh, jax.P())
        return placement

    def moved(self, lane: int, tree: Any) -> Any:
        """`tree` with its device arrays on that lane's device."""
        if self.mesh is None:
            return tree
        device = self._devices[lane // self._per_device]
        return jax.tree.map(
            lambda x: jax.device_put(x, device) if isinstance(x, jax.Array) else x, tree
        )

    def stacked(self, trees: list[Any]) -> Any:
        """The lanes' trees as one, placed. No device holds another's share on the way."""
        trees = repeat_last(trees, self.lanes)
        joined = trees[0] if self.lanes == 1 else jax.tree.map(self._stack, *trees)
        return jax.device_put(joined, self.sharding)

    def _stack(self, *arrays: Any) -> Any:
        if not isinstance(arrays[0], jax.Array):
            return np.stack(arrays)
        shares = [
            jnp.stack(self.moved(first, arrays[first : first + self._per_device]))
            for first in range(0, self.lanes, self._per_device)
        ]
        if self.mesh is None:
            return shares[0]
        shape = (self.lanes, *arrays[0].shape)
        return jax.make_array_from_single_device_arrays(shape, self.sharding, shares)


def repeat_last(items: list[Any], length: int) -> list[Any]:
    return items + items[-1:] * (length - len(items))
