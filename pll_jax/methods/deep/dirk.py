"""DIRK (Wu, Wang and Zhang, AAAI 2024): learning from a slow teacher, with the candidates first."""

import jax

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import posterior, weighed, widened
from pll_jax.methods.deep.parts import moving_average
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced


class DIRK(WithEvidence):
    """The teacher is a moving average of the network, which keeps the share `keep` at each step.

    This is the plain form, without the refinement of embeddings. The teacher starts as a copy.
    """

    augment: str = "auto"
    keep: float = traced(default=0.99, check=_checks.fraction)

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State(overall=network.params)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        taught = network.with_params(state.overall)(batch.features)
        sets = widened(batch.candidates, posterior(taught, batch.evidence))
        targets = losses.dirk_targets(weighed(taught, batch.evidence), sets)
        return losses.cross_entropy(network(batch.features), targets), state

    def after_step(self, network: Network, batch: Batch, state: State) -> State:
        return State(overall=moving_average(state.overall, network.params, self.keep))
