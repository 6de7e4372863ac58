"""A run's random keys, which depend on its seed, its split and their purpose, and nothing else."""

import jax
import numpy as np

from pll_jax import _checks
from pll_jax.data import splits

_INIT, _STEP = 1, 2


def key_bits(seed: int, path: tuple[int, ...]) -> list[np.ndarray]:
    """The data of the key for `init`, and of the one that every step's key is made from."""
    entropies = ([seed, purpose, len(path), *path] for purpose in (_INIT, _STEP))
    return [np.random.SeedSequence(each).generate_state(2) for each in entropies]


def typed_key(bits: jax.typing.ArrayLike) -> jax.Array:
    return jax.random.wrap_key_data(bits, impl="threefry2x32")  # type: ignore[arg-type]


def step_key(bits: jax.typing.ArrayLike, index: jax.typing.ArrayLike) -> jax.Array:
    return jax.random.fold_in(typed_key(bits), index)


def train_keys(seed: int, steps: int) -> tuple[jax.Array, jax.Array]:
    """The key that `train` gives to `init` for this seed, and (steps,) keys for `step`.

    >>> init_key, step_keys = pll_jax.train_keys(7, 3)
    >>> len(step_keys)
    3
    """
    seed = _checks.convert("seed", seed, _checks.random_seed)
    for_init, for_steps = key_bits(seed, splits.whole(0).path)
    return typed_key(for_init), jax.vmap(step_key, (None, 0))(for_steps, np.arange(steps))
