"""`pl-boost`: gradient-boosted trees that maximise the probability of each row's set.

LightGBM grows the trees. They are then copied into plain arrays, so prediction does without it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pll_jax import _checks, metrics
from pll_jax.data import splits
from pll_jax.data.dataset import TrainingSet
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.base import Params
from pll_jax.methods.beliefs import balanced, evidence_of, first_beliefs, relabelled
from pll_jax.methods.host import Context
from pll_jax.methods.settings import static
from pll_jax.methods.trees.common import TreeMethod
from pll_jax.methods.trees.tree_inputs import input_blocks, tree_inputs

_VALIDATION_SHARE = 0.2
_PATIENCE = 10  # Rounds without a better likelihood on the validation rows.
_LEAST_GAIN = 1e-4
_MORE_ROUNDS = 1.15  # For the refit, since more rows bear more rounds.
_LEAST_LEAF_ROWS = 10


class PLBoost(TreeMethod):
    """Each round adds a tree for each class. A fifth of the rows tells how many rounds help."""

    name: str = static(default="pl-boost")
    learning_rate: float = static(default=0.15, check=_checks.positive)
    leaves: int = static(default=8, check=_checks.whole(2, 64))
    rounds: int = static(default=300, check=_checks.count)
    projections: int = static(default=4, check=_checks.whole(0))

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        params, inputs = tree_inputs(
            rows, least_rows=2, projections=self.projections, groups=context.groups
        )
        rows = rows._replace(features=inputs)
        rounds = min(self.rounds, round(_MORE_ROUNDS * self._useful_rounds(rows, context)))
        booster = _Booster(self, rows, context)
        for _ in range(rounds):
            booster.grow()
        return {"inputs": params, **booster.arrays()}, booster.beliefs.astype(np.float32)

    def _useful_rounds(self, rows: TrainingSet, context: Context) -> int:
        everything = splits.whole(len(rows.weights))
        if splits.count_units(everything.train, context.groups) < 2:
            return _PATIENCE
        (split,) = splits.holdouts(everything, 1, _VALIDATION_SHARE, context.seed, context.groups)
        booster = _Booster(self, rows.subset(split.train), context)
        best, best_round = -np.inf, 0
        for done, likelihood in enumerate(booster.likelihoods(rows.subset(split.test)), start=1):
            if likelihood > best + _LEAST_GAIN:
                best, best_round = likelihood, done
            if done in (best_round + _PATIENCE, self.rounds):
                break
        return best_round

    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        """A split that a row fails rules out the leaves on its left. The first leaf left is its.

        So all splits are tested at once, and no tree is walked (QuickScorer, Lucchese et al. 2015).
        """
        values, classes = params["values"], len(params["prior"])
        starts, logits = np.arange(0, values.size, values.shape[1])[:, None], []
        for inputs in input_blocks(params["inputs"], features, len(values)):
            possible = ~np.zeros((len(values), inputs.shape[1]), params["left_leaves"].dtype)
            for column, threshold, left in zip(
                params["columns"], params["thresholds"], params["left_leaves"], strict=True
            ):
                possible &= ~((inputs[column] > threshold[:, None]) * left[:, None])
            leaves = np.bitwise_count(~possible & (possible - 1))
            outputs = values.take(starts + leaves).reshape(-1, classes, inputs.shape[1])
            logits.append(outputs.sum(axis=0).T + params["prior"])
        return np.log(_softmax(np.concatenate(logits)))


class _Booster:
    """LightGBM, with the likelihood of the sets as its objective."""

    def __init__(self, method: PLBoost, rows: TrainingSet, context: Context) -> None:
        try:
            import lightgbm
        except OSError as error:
            raise UnsuitableDataError(
                f"pl-boost cannot load LightGBM ({error}). Install the OpenMP library: libomp from "
                "Homebrew on macOS, libgomp1 on Debian."
            ) from None
        self._method, self._rows, self._stop = method, rows, context.stop
        self._prior, self._evidence = (
            _log_prior(rows),
            evidence_of(rows.candidates, method.noise, rows.evidence),
        )
        self.beliefs = relabelled(np.exp(self._prior), self._evidence)
        options = {
            "objective": "none",
            "num_class": rows.candidates.shape[1],
            "num_leaves": method.leaves,
            "learning_rate": method.learning_rate,
            "min_data_in_leaf": min(_LEAST_LEAF_ROWS, 1 + len(rows.weights) // 20),
            "feature_fraction": 0.5,
            "lambda_l2": 1.0,
            "max_bin": 63,
            "min_data_in_bin": 1,
            "seed": context.seed,
            "deterministic": True,
            "force_col_wise": True,  # Or else LightGBM would choose by a clock.
            "num_threads": 1,
            "verbose": -1,
        }
        self._data = lightgbm.Dataset(_for_lightgbm(rows.features), params=options).construct()
        self._trees = lightgbm.Booster(options, self._data)
        self._can_split = any(map(self._data.feature_num_bin, range(rows.features.shape[1])))

    def grow(self) -> None:
        """Add one round of trees."""
        self._stop()
        if self._can_split:
            self._trees.update(fobj=self._derivatives)

    def _derivatives(self, outputs: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of -log p(set), and a bound on its curvature."""
        p, weights = _softmax(outputs + self._prior), self._rows.weights
        beliefs = relabelled(p, self._evidence)
        self.beliefs = balanced(beliefs, self._method.balance, self._rows.candidates, weights)
        return weights[:, None] * (p - self.beliefs), weights[:, None] * 2 * p * (1 - p)

    def likelihoods(self, unseen: TrainingSet) -> Iterator[float]:
        """Grow round after round, and give the likelihood of the sets of `unseen` after each."""
        evidence = evidence_of(unseen.candidates, self._method.noise, unseen.evidence)

        def likelihood(outputs: np.ndarray, _: Any) -> tuple[str, float, bool]:
            by_row = metrics.set_likelihoods(_softmax(outputs + self._prior), evidence)
            return "likelihood", np.average(by_row, weights=unseen.weights), True

        rows = self._data.create_valid(_for_lightgbm(unseen.features), params=self._data.params)
        self._trees.add_valid(rows, "unseen")
        while True:
            self.grow()
            yield self._trees.eval_valid(likelihood)[0][2]

    def arrays(self) -> Params:
        """The splits as (split, tree) arrays, and the leaves' values as (tree, leaf)."""
        trees = [tree["tree_structure"] for tree in self._trees.dump_model()["tree_info"]]
        leaves, width = self._method.leaves, self._rows.features.shape[1]
        shape = (leaves - 1, max(len(trees), len(self._prior)))
        columns, thresholds = np.zeros(shape, np.int32), np.zeros(shape)
        left_leaves = np.zeros(shape, np.min_scalar_type(2**leaves - 1))  # A bit for each leaf.
        values = np.zeros((shape[1], leaves), np.float32)

        def copy(node: dict[str, Any], tree: int, first: int) -> int:
            """Copy a subtree whose leaves are numbered from `first`; return the next number."""
            if "leaf_value" in node:
                values[tree, first] = node["leaf_value"]
                return first + 1
            middle = copy(node["left_child"], tree, first)
            place = node["split_index"], tree
            columns[place] = node["split_feature"] + width * _sends_gaps_right(node)
            thresholds[place], left_leaves[place] = node["threshold"], 2**middle - 2**first
            return copy(node["right_child"], tree, middle)

        for tree, root in enumerate(trees):
            copy(root, tree, 0)
        splits = {"columns": columns, "thresholds": thresholds, "left_leaves": left_leaves}
        return {"prior": self._prior, "values": values, **splits}


def _sends_gaps_right(node: dict[str, Any]) -> bool:
    """As training found best; if it met no gap there, a gap goes with most of the rows."""
    if node["missing_type"] == "NaN":
        return not node["default_left"]
    left, right = (node[side] for side in ("left_child", "right_child"))
    return _row_count(right) > _row_count(left)


def _row_count(node: dict[str, Any]) -> int:
    return node.get("leaf_count") or node.get("internal_count", 0)


def _log_prior(rows: TrainingSet) -> np.ndarray:
    """The classes' log-shares that explain the sets best without any feature, by EM."""
    shares, evidence = np.ones(rows.candidates.shape[1]), first_beliefs(rows)
    for _ in range(10):
        shares = rows.weights @ relabelled(shares, evidence) + 0.5
    return np.log(shares / shares.sum())


def _softmax(logits: np.ndarray) -> np.ndarray:
    # The floor keeps every class possible, so that no set has probability 0.
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -50))
    return weights / weights.sum(axis=1, keepdims=True)


def _for_lightgbm(features: Any) -> Any:
    from scipy import sparse

    return sparse.csr_matrix(features) if sparse.issparse(features) else features
