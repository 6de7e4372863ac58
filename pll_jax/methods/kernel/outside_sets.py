"""Evidence for the methods whose confidences solve a least-squares problem on the sets.

No product with a likelihood fits in such a problem, so beliefs outside the sets are added after it.
"""

from typing import Any

import jax

from pll_jax._numerics.branches import only_if
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.beliefs import evidence_of, relabelled_by
from pll_jax.methods.kernel.ridge import KernelRidge


def opened_by(
    regression: KernelRidge, targets: jax.Array, within: jax.Array, data: TrainingSet, noise: Any
) -> jax.Array:
    """Confidences `within` the sets, less the beliefs outside them that a fit to `targets` gives.

    Each row is judged by the fit to the others, since its own target would vouch for its set.
    """
    evidence = evidence_of(data.candidates, noise, data.evidence)

    def with_beliefs_outside() -> jax.Array:
        beliefs = relabelled_by(regression.held_out_outputs(targets), data, noise, power=2)
        outside = beliefs * ~data.candidates
        return within * (1 - outside.sum(axis=1, keepdims=True)) + outside

    return only_if((evidence * ~data.candidates).any(), with_beliefs_outside, within)
