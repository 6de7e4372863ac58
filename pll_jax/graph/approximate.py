"""Neighbours of training rows: exact while that is cheap, and through faiss beyond."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.errors import warn
from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, search_bytes

MOST_EXACT_ROWS = 50_000


def training_neighbours(features: jax.Array, valid: jax.Array, k: int) -> Neighbours:
    return nearest_neighbours(features, valid, k)


def training_bytes(rows: int, features: int, k: int) -> int:
    return search_bytes(rows, features, k)
