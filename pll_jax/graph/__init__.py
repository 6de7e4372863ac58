"""The pure steps of the neighbour methods. Each can be jitted and vmapped; none is n x n.

One round of PP-PLL, from label distributions `beliefs`:

    graph = reconstruction_graph(x, x, nearest_neighbours(x, valid, k=10))
    spread = propagate(graph, beliefs, mu=1.0) * candidates
    theta = fit_softmax(x, spread / spread.sum(axis=1, keepdims=True), ridge=0.005)
    beliefs = jax.nn.softmax(x @ theta, where=candidates)

`jax.grad` passes through both solves. To it, the neighbours and their weights are constants.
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
