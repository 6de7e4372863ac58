"""Training an encoder's LoRA factors on the rows' beliefs.

The driver's batches have one row for each text, padded to the longest. Packed ones are several
times as fast, which a CPU needs here.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from pll_jax._numerics.blocks import pad_rows
from pll_jax._numerics.compiler import jitted
from pll_jax.encoders import running, transformer
from pll_jax.encoders.identity import Encoder
from pll_jax.engine.driver import CHECKPOINT_SECONDS
from pll_jax.engine.ledger import read_arrays, write_arrays
from pll_jax.errors import InputError

_RANK, _RATE, _WARM_UP = 16, 2e-3, 0.1
_TEXTS_A_STEP, _IMAGES_A_STEP = 32, 8
_ROWS_SEEN, _MOST_EPOCHS = 6000, 3
_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.98))
_STEPS_A_CALL = 4  # Each call maps its scratch memory anew, which costs a third of a step.


class Lesson(NamedTuple):
    """What n rows teach."""

    inputs: np.ndarray  # Tokens or pixels.
    vectors: np.ndarray  # (n, width) from the frozen encoder.
    beliefs: np.ndarray  # (n, q)
    weights: np.ndarray  # (n,)


class _Batch(NamedTuple):
    inputs: Any
    beliefs: Any
    weights: Any
    rate: Any


def trained_changes(
    encoder: Encoder, lesson: Lesson, seed: int, checkpoint: Path, advance: Callable[[float], None]
) -> transformer.Weights:
    """The changes to the `encoder`. Training goes on from the `checkpoint`, and leaves it behind.

    Args:
        advance: Is told each further share of the work that is done.
    """
    model, steps = running.trainable(encoder), [*_steps(lesson.inputs, seed)]
    head, moments = _nearest_mean(lesson)
    changes = transformer.first_changes(jax.random.key(seed), model.weights, _RANK)
    leaves, tree = jax.tree.flatten((0, (head, changes), _ADAM.init((head, changes))))
    done, *state = jax.tree.unflatten(tree, [*(read_arrays(checkpoint) or {}).values()] or leaves)
    calls, saved_at = -(-len(steps) // _STEPS_A_CALL), time.monotonic()
    descend = jitted(_descend, quick_to_compile=False, static_argnums=0)

    def batch_at(number: int) -> _Batch:
        """Past the last step, the rate is 0."""
        rows, packed = steps[number % len(steps)]
        room, share = packed.room if packed else _IMAGES_A_STEP, (number + 0.5) / len(steps)
        rate = _RATE * max(0, min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP)))
        beliefs, weights = (pad_rows(each[rows], room) for each in (lesson.beliefs, lesson.weights))
        inputs = packed or pad_rows(lesson.inputs[rows], room)
        return _Batch(inputs, beliefs, weights, np.float32(rate))

    advance(done / calls)
    for call in range(done, calls):
        batches = map(batch_at, range(call * _STEPS_A_CALL, (call + 1) * _STEPS_A_CALL))
        stacked = jax.tree.map(lambda *each: np.stack(each), *batches)
        state = descend(model.architecture, model.weights, moments, tuple(state), stacked)
        jax.block_until_ready(state)
        advance(1 / calls)
        if call + 1 == calls or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            leaves, saved_at = jax.tree.leaves((call + 1, *state)), time.monotonic()
            with contextlib.suppress(InputError):  # Without a cache, it only cannot resume.
                write_arrays(checkpoint, {str(i): np.asarray(x) for i, x in enumerate(leaves)})
    return state[0][1]


def _nearest_mean(lesson: Lesson) -> tuple[Any, Any]:
    """The first last layer, as a random one would undo the encoder; and how it scales vectors."""
    centre, sizes = lesson.vectors.mean(axis=0), 1 + lesson.beliefs.sum(axis=0)
    spread = np.sqrt(lesson.vectors.var(axis=0).sum()) + np.float32(1e-6)
    means = lesson.beliefs.T @ (lesson.vectors - centre) / spread / sizes[:, None]
    bias = np.log(sizes) - running.HEAD_SCALE * (means**2).sum(axis=1) / 2
    return (means, bias), (centre, spread)


def _steps(inputs: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, Any]]:
    """Each step's rows, and if they are texts, their batch."""
    random, epochs = np.random.default_rng(seed), round(_ROWS_SEEN / len(inputs))
    for _ in range(np.clip(epochs, 1, _MOST_EPOCHS)):
        order = random.permutation(len(inputs))
        if inputs.ndim > 2:
            for rows in np.array_split(order, -(-len(order) // _IMAGES_A_STEP)):
                yield rows, None
            continue
        tokens = _TEXTS_A_STEP * int(np.count_nonzero(inputs)) // len(inputs)
        for count, batch in running.batches(inputs[order], tokens, 0):
            rows, order = np.split(order, [count])
            yield rows, batch


def _descend(
    shape: transformer.Architecture, frozen: Any, moments: Any, state: Any, batches: _Batch
) -> Any:
    """The parameters and Adam's state after some stacked `batches`."""

    def loss(params: Any, batch: _Batch) -> jax.Array:
        ((means, bias), changes), (centre, spread) = params, moments
        vectors = transformer.unit(transformer.encode(frozen, batch.inputs, changes, shape))
        logits = running.HEAD_SCALE * (vectors - centre) / spread @ means.T + bias
        return (
            optax.softmax_cross_entropy(logits, batch.beliefs) @ batch.weights / batch.weights.sum()
        )

    def step(state: Any, batch: _Batch) -> tuple[Any, None]:
        updates, momenta = _ADAM.update(jax.grad(loss)(state[0], batch), state[1])
        return (jax.tree.map(lambda x, by: x - batch.rate * by, state[0], updates), momenta), None

    return jax.lax.scan(step, state, batches)[0]
