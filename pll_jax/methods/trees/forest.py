"""`pl-forest`: a random forest that relabels each row by the trees that did not see it.

scikit-learn grows the trees. They are then copied into plain arrays, so prediction does without it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Params
from pll_jax.methods.beliefs import first_beliefs, relabelled_by
from pll_jax.methods.host import Context
from pll_jax.methods.settings import static
from pll_jax.methods.trees.common import TreeMethod
from pll_jax.methods.trees.tree_inputs import input_blocks, tree_inputs

_TRIAL_TREES = 10  # In each of the forests that only serve to relabel.
_RELABELLINGS = 2  # By each forest. These change its leaves' values, and cost no new tree.
_MOST_LEAVES = 2048
_MOST_FEATURES = 200  # Tried at a split, which otherwise tries half.
_CLASSES_PER_LEAF = 8  # A model keeps a leaf's likeliest, so its size does not grow with classes.
_FLOOR = 1e-4  # Votes for a class that no tree votes for.


class PLForest(TreeMethod):
    """Regression trees on the rows' beliefs. `rounds` small forests improve those first."""

    name: str = static(default="pl-forest")
    trees: int = static(default=50, check=_checks.count)
    leaf_rows: int = static(default=3, check=_checks.count)
    rounds: int = static(default=2, check=_checks.whole(0))
    projections: int = static(default=0, check=_checks.whole(0))

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        params, inputs = tree_inputs(rows, self.leaf_rows, self.projections, context.groups)
        rows, random = rows._replace(features=inputs), np.random.default_rng(context.seed)
        beliefs = first_beliefs(rows)
        for size in [_TRIAL_TREES] * self.rounds + [self.trees]:
            forest = _Forest(size, self.leaf_rows, rows, beliefs, random, context)
            for _ in range(_RELABELLINGS):
                votes = forest.out_of_bag(beliefs)
                beliefs = relabelled_by(votes, rows, self.noise, self.balance).astype(np.float32)
        return {"inputs": params, **forest.arrays(beliefs)}, beliefs

    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        roots, classes, votes = params["roots"], len(params["floor"]), []
        for inputs in input_blocks(params["inputs"], features, len(roots) * _CLASSES_PER_LEAF):
            count = inputs.shape[1]
            rows = np.repeat(np.arange(count), len(roots))
            leaves = ~_descend(params, inputs, rows, np.tile(roots, count))
            cells = rows[:, None] * classes + params["classes"][leaves]
            totals = np.bincount(cells.ravel(), params["shares"][leaves].ravel(), count * classes)
            votes.append(totals.reshape(count, classes) / len(roots) + params["floor"])
        total = np.concatenate(votes)
        return np.log(total / total.sum(axis=1, keepdims=True))


def _descend(params: Params, inputs: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Follow each row from its node to a leaf. Splits are numbered from 0, and leaves from -1."""
    moving = np.flatnonzero(nodes >= 0)
    while moving.size:
        at = nodes[moving]
        right = inputs[params["columns"][at], rows[moving]] > params["thresholds"][at]
        nodes[moving] = reached = params["children"][at, right.view(np.int8)]
        if ((reached >= 0) & (reached <= at)).any():
            raise ValueError("a tree has a loop")
        moving = moving[reached >= 0]
    return nodes


class _Forest:
    """Trees on bootstrap samples, as sparse maps from rows to nodes and back."""

    def __init__(
        self,
        size: int,
        leaf_rows: int,
        rows: TrainingSet,
        beliefs: np.ndarray,
        random: np.random.Generator,
        context: Context,
    ) -> None:
        from scipy import sparse
        from sklearn.tree import DecisionTreeRegressor

        count, width = rows.features.shape
        units = np.arange(count) if context.groups is None else context.groups
        draws = random.poisson(1, (size, units.max() + 1))[:, units]  # A group is drawn whole.
        draws[~draws.any(axis=1)] = 1
        by_row = by_column = rows.features
        self._is_sparse = sparse.issparse(by_row)
        if self._is_sparse:  # scikit-learn then takes no NaN, so a gap becomes the lowest value.
            by_row = sparse.csr_matrix(by_row, copy=True)
            by_row.data[np.isnan(by_row.data)] = np.finfo(np.float32).min / 2**32
            by_column = by_row.tocsc()

        self._trees = []
        for drawn in draws:
            context.stop()
            tree = DecisionTreeRegressor(
                min_samples_leaf=leaf_rows,
                max_features=min(_MOST_FEATURES, (width + 1) // 2),
                max_leaf_nodes=_MOST_LEAVES,
                random_state=random.integers(2**31),
            )
            self._trees.append(tree.fit(by_column, beliefs, drawn * rows.weights).tree_)

        self._starts = np.cumsum([0, *(tree.node_count for tree in self._trees)])
        nodes = np.array([tree.apply(by_row) for tree in self._trees]) + self._starts[:-1, None]
        places = nodes.ravel(), np.tile(np.arange(count), size)
        shape = self._starts[-1], count
        self._in_bag = sparse.csr_array(((draws * rows.weights).ravel(), places), shape, np.float32)
        self._out_of_bag = sparse.csr_array(((draws == 0).ravel(), places), shape, np.float32).T

    def out_of_bag(self, beliefs: np.ndarray) -> np.ndarray:
        """(n, q) each row's votes from the trees that did not draw it; zeros if all did."""
        return _shares(self._out_of_bag @ _shares(self._in_bag @ beliefs))

    def arrays(self, beliefs: np.ndarray) -> Params:
        """All trees' splits in one table, and their leaves in another."""

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(tree, field) for tree in self._trees])

        children = np.stack([joined("children_left"), joined("children_right")], axis=1)
        is_split = children[:, 0] >= 0
        numbers = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum()).astype(np.int32)
        children += np.repeat(self._starts[:-1], np.diff(self._starts))[:, None]
        gaps_right = ~joined("missing_go_to_left").astype(bool) & (not self._is_sparse)
        columns = joined("feature") + self._trees[0].n_features * gaps_right
        shares = _shares(self._in_bag[~is_split] @ beliefs)
        likeliest = np.argsort(-shares, axis=1, kind="stable")[:, :_CLASSES_PER_LEAF]
        return {
            "roots": numbers[self._starts[:-1]],
            "columns": columns[is_split].astype(np.int32),
            # A split of the gaps from all else has an infinite threshold.
            "thresholds": np.nan_to_num(joined("threshold")[is_split]),
            "children": numbers[children[is_split]],
            "classes": likeliest.astype(np.min_scalar_type(beliefs.shape[1])),
            "shares": np.take_along_axis(shares, likeliest, axis=1),
            "floor": np.full(beliefs.shape[1], _FLOOR),
        }


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-30)
