"""The pure steps of the neighbour methods. Each can be jitted and vmapped; none is n x n.

`jax.grad` passes through both solves. To it, the neighbours and their weights are constants. In
this round of PP-PLL, the second and fourth row take the label of their neighbour:

>>> x = jnp.array([[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
>>> candidates = jnp.array([[1, 0], [1, 1], [0, 1], [1, 1]], bool)
>>> graph = reconstruction_graph(x, x, nearest_neighbours(x, candidates.any(axis=1), k=1))
>>> spread = propagate(graph, candidates / candidates.sum(axis=1, keepdims=True)) * candidates
>>> theta = fit_softmax(x, spread / spread.sum(axis=1, keepdims=True), ridge=0.005)
>>> jax.nn.softmax(x @ theta, where=candidates).argmax(axis=1).tolist()
[0, 0, 1, 1]
"""

from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, query_neighbours
from pll_jax.graph.propagation import Graph, propagate, reconstruction_graph
from pll_jax.graph.softmax import fit_softmax

__all__ = [
    "Graph",
    "Neighbours",
    "fit_softmax",
    "nearest_neighbours",
    "propagate",
    "query_neighbours",
    "reconstruction_graph",
]
