"""`pl-boost` and `pl-forest` as ONNX's own operator for trees."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.fitting.export.graph import Graph
from pll_jax.fitting.export.tracing import Value, traced
from pll_jax.methods.base import Params


class _Trees(NamedTuple):
    """As `pl-forest` stores them: splits are numbered from 0, and leaves from -1."""

    roots: np.ndarray  # (trees,)
    columns: np.ndarray  # (splits,) of `input_blocks`
    thresholds: np.ndarray  # (splits,)
    children: np.ndarray  # (splits, 2)
    classes: np.ndarray  # (leaves, k)
    shares: np.ndarray  # (leaves, k) what a leaf adds to each of its classes


def boosted(graph: Graph, params: Params, row: Value) -> Value:
    """(1, q) probabilities of a scaled row."""
    logits = _sums(graph, _unmasked(params), params["inputs"], params["prior"], row)
    return traced(graph, lambda x: jax.nn.softmax(x.astype(float)), logits)


def forest(graph: Graph, params: Params, row: Value) -> Value:
    """(1, q) probabilities of a scaled row."""
    trees = _Trees(*(params[field] for field in _Trees._fields))
    votes = _sums(graph, trees, params["inputs"], len(trees.roots) * params["floor"], row)
    return traced(graph, lambda x: x.astype(float) / x.sum(), votes)


def _unmasked(params: Params) -> _Trees:
    """Boosted trees, whose splits know only the run of leaves on their left, as a mask."""
    values, columns, thresholds = params["values"], params["columns"], params["thresholds"]
    (count, leaves), splits = values.shape, len(columns)
    children = np.zeros((count * splits, 2), int)

    def subtree(tree: int, runs: dict[tuple[int, int], int], first: int, stop: int) -> int:
        """The node above the leaves from `first` to `stop`: the split with the most on its left."""
        middle = next((end for end in range(stop - 1, first, -1) if (first, end) in runs), None)
        if middle is None:
            return ~(tree * leaves + first)
        node = tree * splits + runs[first, middle]
        children[node] = subtree(tree, runs, first, middle), subtree(tree, runs, middle, stop)
        return node

    roots = []
    for tree, masks in enumerate(params["left_leaves"].T.tolist()):
        runs = {((m & -m).bit_length() - 1, m.bit_length()): at for at, m in enumerate(masks) if m}
        roots.append(subtree(tree, runs, 0, leaves))
    classes = np.repeat(np.arange(count) % len(params["prior"]), leaves)[:, None]
    tests = columns.T.ravel(), thresholds.T.ravel()
    return _Trees(np.array(roots), *tests, children, classes, values.reshape(-1, 1))


def _sums(graph: Graph, trees: _Trees, inputs: Params, base: np.ndarray, row: Value) -> Value:
    """(1, q) `base`, plus the shares of the leaves that the row reaches."""

    def split_on(inputs: Params, row: jax.Array) -> jax.Array:
        own = row[:, inputs["columns"]]
        if not inputs["directions"].size:
            return own
        projected = jnp.where(jnp.isnan(own), 0, own - inputs["centre"]) @ inputs["directions"]
        return jnp.hstack([own, projected.astype(own.dtype)])

    given = traced(graph, split_on, inputs, row)
    sums = graph(
        "TreeEnsembleRegressor",
        given.name,
        domain="ai.onnx.ml",
        n_targets=len(base),
        base_values=base.tolist(),
        **_attributes(trees, given.shape[1]),
    )
    return Value(sums, (1, len(base)), np.float32)


def _attributes(trees: _Trees, width: int) -> dict[str, list[Any]]:
    """ONNX lists the nodes tree by tree, each tree's from its root, with numbers from 0."""
    listed, children = [], trees.children.tolist()
    for tree, root in enumerate(trees.roots.tolist()):
        queue = [root]
        for number, node in enumerate(queue):
            listed.append((tree, number, node, len(queue)))
            queue += children[node] if node >= 0 else []
            if len(queue) > 2 * len(children) + 1:
                raise ValueError("a tree has a loop")
    owners, numbers, nodes, lefts = np.array(listed).T
    is_split = nodes >= 0
    columns, thresholds = np.zeros(len(nodes), int), np.zeros(len(nodes))
    columns[is_split] = trees.columns[nodes[is_split]]
    thresholds[is_split] = trees.thresholds[nodes[is_split]]
    shares = trees.shares[~nodes[~is_split]]
    # A leaf's first share stays even if it is 0, since ONNX wants some.
    leaves, places = np.nonzero((shares != 0) | (np.arange(shares.shape[1]) == 0))
    arrays = {
        "nodes_treeids": owners,
        "nodes_nodeids": numbers,
        "nodes_modes": np.where(is_split, "BRANCH_LEQ", "LEAF"),
        "nodes_featureids": columns % width,
        "nodes_missing_value_tracks_true": (columns < width).astype(int),
        "nodes_values": _rounded_down(thresholds),
        "nodes_truenodeids": lefts * is_split,
        "nodes_falsenodeids": (lefts + 1) * is_split,
        "target_treeids": owners[~is_split][leaves],
        "target_nodeids": numbers[~is_split][leaves],
        "target_ids": trees.classes[~nodes[~is_split]][leaves, places],
        "target_weights": shares[leaves, places],
    }
    return {key: array.tolist() for key, array in arrays.items()}


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In float32, with every float32 on the side that it was on."""
    largest = np.finfo(np.float32).max
    nearest = thresholds.clip(-largest, largest).astype(np.float32)
    return np.nextafter(nearest, -np.inf, out=nearest, where=nearest > thresholds)
