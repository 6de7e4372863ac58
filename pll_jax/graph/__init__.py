"""Neighbour graphs as (n, k) arrays of indices and weights. Nothing here is n x n."""

from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, query_neighbours

__all__ = ["Neighbours", "nearest_neighbours", "query_neighbours"]
