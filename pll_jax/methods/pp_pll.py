"""PP-PLL: probability propagation (Sun, Min and Wang, ECML 2019).

H is a graph that rebuilds each row from its k neighbours. C starts uniform on each set, and then

    F     = (I - mu / (1 + mu) H)^-1 C / (1 + mu)                       Eq. 14
    F     = F on the candidates alone, renormalised                     Eq. 15
    theta = argmin -sum F log softmax(X theta) + ridge / 2 |theta|^2    Eq. 16
    C     = softmax(X theta) within each set                            Eq. 6

until C moves by at most 1e-6 a row, squared. A new row gets (softmax(x theta) + mu sum h_a F_a) /
(1 + mu) over its training neighbours. `ridge`, the paper's lambda, suits features of about unit
range, so raise it with `scaling=standard`. Memory is n (d + q + k) + d^2. We depart in three ways:

- Eq. 16 takes the softmax over all classes. As printed it is over the candidates, so that nothing
  pushes a non-candidate down and the model cannot predict from features alone.
- H is the transpose of the printed one, so that a row averages its own neighbours.
- The paper applies Eqs. 14 and 15 to the test rows, which needs their sets. We apply Eq. 13 to one
  new node. Compare its Table 3 with our accuracy with candidates.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on, uniform_on
from pll_jax.graph.approximate import training_bytes
from pll_jax.graph.locating import Located, located, training_graph
from pll_jax.graph.propagation import Graph, neighbour_sum, propagate, reconstruction_graph
from pll_jax.graph.softmax import Whitened, improve, whiten
from pll_jax.graph.solvers import Descent, start_descent
from pll_jax.methods.base import Footprint, Grid, Method, Metrics, Params
from pll_jax.methods.beliefs import balanced, evidence_of
from pll_jax.methods.neighbours.stored_rows import nearest_stored, stored_rows
from pll_jax.methods.settings import balance_setting, noise_setting, scaling_setting, static, traced

_LBFGS_STEPS = 20  # In each round.
# Bounds on the mean over rows of |C(t) - C(t-1)|^2. Accuracy still creeps up between the two, so
# a run goes on to the first, but one that ends within the second needs no warning.
_SETTLED = 1e-6
_SETTLED_AT_THE_END = 1e-4


class State(NamedTuple):
    whitened: Whitened
    descent: Descent  # Holds theta.
    beliefs: jax.Array  # (n, q) C: the linear model's probabilities x evidence.
    spread: jax.Array  # (n, q) F before masking, from which the next solve starts.
    settled: jax.Array


class PPPLL(Method):
    """Alternates between propagating a linear model's beliefs and refitting it to the result."""

    name: str = static(default="pp-pll")
    scaling: str = scaling_setting(default="minmax")
    k: int = static(default=10, check=count)
    mu: float = traced(default=1.0, check=non_negative)
    ridge: float = traced(default=0.005, check=positive)
    rounds: int = static(default=60, check=count)
    balance: float = balance_setting()
    noise: float = noise_setting()

    expects_to_settle: ClassVar[bool] = True
    compiles_lightly: ClassVar[bool] = True

    def default_grid(self) -> Grid:
        return {"scaling": ("minmax", "unit", "rank")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        # An export holds the training rows; L-BFGS keeps 20 arrays of theta's size.
        cells = rows * (3 * features + 8 * classes) + features * (6 * features + 60 * classes)
        return Footprint(shared=training_bytes(rows, features, self.k), per_run=4 * cells)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Graph:
        return training_graph(data.features, data.valid, self.k)

    def prepare_held_out(self, data: TrainingSet, features: jax.Array) -> Located:
        return located(features, data.features, data.valid, self.k)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Graph) -> State:
        whitened = whiten(data.features, self.ridge)
        beliefs = uniform_on(data.candidates).astype(whitened.basis.dtype)  # Eq. 17
        origin = jnp.zeros((data.features.shape[1], beliefs.shape[1]), beliefs.dtype)
        return State(whitened, start_descent(origin), beliefs, beliefs, jnp.array(False))

    def _step(
        self, key: jax.Array, index: jax.Array, state: State, data: TrainingSet, shared: Graph
    ) -> tuple[State, Metrics]:
        spread = propagate(shared, state.beliefs, mu=self.mu, start=state.spread)  # Eq. 14
        labels = self._within_sets(spread, state.beliefs, data)  # Eq. 15
        descent = improve(state.descent, state.whitened, labels.T, _LBFGS_STEPS)  # Eq. 16
        beliefs = self._softmax_within_sets(state.whitened.logits(descent.point), data)  # Eq. 6

        change = ((beliefs - state.beliefs) ** 2).sum()
        bound = jnp.where(index + 1 < self.rounds, _SETTLED, _SETTLED_AT_THE_END)
        settled = ~(change > bound * data.valid.sum())
        return State(state.whitened, descent, beliefs, spread, settled), {"change": change}

    def _settled(self, state: State) -> jax.Array:
        return state.settled

    def _disambiguate(self, state: State, data: TrainingSet, shared: Graph) -> jax.Array:
        return self._within_sets(state.spread, state.beliefs, data)

    def _within_sets(self, spread: jax.Array, beliefs: jax.Array, data: TrainingSet) -> jax.Array:
        """Eq. 15, if `noise` and `balance` are 0: then the evidence is the mask.

        Else it is F x evidence, but for the row's own beliefs within F, which hold it already.
        """
        evidence = evidence_of(data.candidates, self.noise, data.evidence)
        weights = spread * evidence + (1 - evidence) * beliefs / (1 + self.mu)
        return balanced(normalise_on(weights, evidence > 0), self.balance, data.candidates)

    def _softmax_within_sets(self, logits: jax.Array, data: TrainingSet) -> jax.Array:
        """(n, q) model x evidence, from (q, n) `logits`."""
        evidence = evidence_of(data.candidates, self.noise, data.evidence).T
        allowed = jnp.where(evidence > 0, logits, jnp.finfo(logits.dtype).min)
        odds = jnp.exp(allowed - jax.lax.stop_gradient(allowed).max(axis=0)) * evidence
        total = odds.sum(axis=0)
        return (odds / jnp.where(total == 0, 1, total)).T

    def _export(self, state: State, data: TrainingSet, shared: Graph) -> Params:
        rows = stored_rows(data.features, self._disambiguate(state, data, shared), data.valid)
        return {"theta": state.whitened.theta(state.descent.point), **rows}

    def predict_from(self, params: Params, features: jax.Array | Located) -> jax.Array:
        return _mix(*self._opinions(params, features))

    def predict_both(
        self, params: Params, features: jax.Array | Located, candidates: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        opinions = self._opinions(params, features)
        return _mix(*opinions), _mix(*opinions, candidates)

    def _opinions(self, params: Params, rows: jax.Array | Located) -> tuple[jax.Array, jax.Array]:
        """The linear model's logits, and mu times the training neighbours' mean labels."""
        if not isinstance(rows, Located):
            neighbours = nearest_stored(params, rows, self.k)
            rows = Located(rows, reconstruction_graph(rows, params["features"], neighbours))
        votes = neighbour_sum(rows.graph, params["labels"])
        return jnp.matmul(rows.features, params["theta"], precision="highest"), self.mu * votes


def _mix(logits: jax.Array, votes: jax.Array, candidates: jax.Array | None = None) -> jax.Array:
    """Eq. 13 for a new node of the graph, and with `candidates` Eq. 6 before and Eq. 15 after."""
    beliefs = jax.nn.log_softmax(logits, where=candidates)
    log_votes = jnp.log(jnp.where(votes > 0, votes, 1))  # At 0, its gradient would be NaN.
    mixed = jnp.where(votes > 0, jnp.logaddexp(beliefs, log_votes), beliefs)
    return jax.nn.log_softmax(mixed, where=candidates)
