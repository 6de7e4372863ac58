"""GM-PLL: graph matching between rows and their candidates (Lyu and others, TKDE 2021).

**This is a reconstruction, checked against neither the paper's text nor its authors' code. Do not
quote its results as GM-PLL's.**
"""

import jax
import jax.numpy as jnp

from pll_jax._checks import fraction, non_negative
from pll_jax._numerics.blocks import map_blocks
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import uniform_on
from pll_jax.graph.weights import unit_rows
from pll_jax.methods.base import Footprint, Grid
from pll_jax.methods.beliefs import evidence_of, relabelled
from pll_jax.methods.neighbours.ipal import IPAL, State
from pll_jax.methods.settings import traced

_BLOCK_CELLS = 2**19


class GMPLL(IPAL):
    """Lets similar rows reinforce the candidates that they share, until each row has one left.

    A holds the n x n cosines that reach `beta`, and h is 1 plus the number of linked rows with that
    candidate. Each round multiplies P by (1 + alpha log2 h) (P + A P), which is the most uncertain
    part. The correction of class mass and the prediction are IPAL's, adopted with Lost and MSRCv2
    in view. The paper's links between different labels, its division by h, and its matching of test
    rows were less accurate here, and are left out.
    """

    name: str = "gm-pll"
    beta: float = traced(default=0.3, check=fraction)
    alpha: float = traced(default=0.1, check=non_negative)

    is_convex = True

    def default_grid(self) -> Grid:
        return {"beta": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        block = min(rows**2, max(rows, _BLOCK_CELLS))
        predicting = self._predicting_bytes(rows, classes)
        return Footprint(
            shared=4 * rows * (2 * rows + features),
            per_run=8 * block + 4 * rows * (features + 6 * classes) + predicting,
        )

    def prepare(self, key: jax.Array, data: TrainingSet) -> jax.Array:
        return _cosines(data.features)

    def _init(self, key: jax.Array, data: TrainingSet, shared: jax.Array) -> State:
        links = 1 + self._pooled(shared, data.candidates.astype(jnp.float32), weighted=False)
        boost = 1 + self.alpha * jnp.log2(links)
        labels = relabelled(1.0, evidence_of(data.candidates, self.noise, data.evidence))
        return State(labels, jnp.float32(jnp.inf), boost)

    def _support(self, state: State, data: TrainingSet, shared: jax.Array) -> jax.Array:
        support = state.labels + self._pooled(shared, state.labels, weighted=True)
        # A sum over all linked rows lets large classes swallow small ones, so correct as IPAL does.
        mass = state.labels.sum(axis=0)
        support *= uniform_on(data.candidates).sum(axis=0) / jnp.where(mass > 0, mass, 1)
        # Rescaling K's rows by p'/p in every round multiplies up to p over its uniform start.
        return state.labels * state.boost * support

    def _disambiguate(self, state: State, data: TrainingSet, shared: jax.Array) -> jax.Array:
        return state.labels

    def _pooled(self, cosines: jax.Array, values: jax.Array, *, weighted: bool) -> jax.Array:
        """The sum of (n, q) `values` over the other rows whose cosine is at least `beta`."""

        def block(cosines: jax.Array) -> jax.Array:
            linked = (cosines >= self.beta) & (cosines > 0)
            affinity = jnp.where(linked, cosines if weighted else jnp.float32(1), 0)
            return jnp.matmul(affinity, values, precision="highest")

        return map_blocks(block, cosines, size=max(1, _BLOCK_CELLS // len(cosines)))


@jax.jit
def _cosines(features: jax.Array) -> jax.Array:
    """(n, n) cosines between the rows, with 0 on the diagonal."""
    rows = unit_rows(features)
    cosines = jnp.matmul(rows, rows.T, precision="highest")
    return jnp.where(jnp.eye(len(rows), dtype=bool), 0, cosines)
