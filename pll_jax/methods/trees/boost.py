"""`pl-boost`: gradient-boosted trees that maximise the probability of each row's set.

LightGBM grows the trees. They are then copied into plain arrays, so prediction does without it.
"""

from __future__ import annotations

import math
import re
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
_PATIENCE = 1.5  # Learning rate x the rounds without a better likelihood on the validation rows.
_LEAST_GAIN = 1e-4
_MORE_ROUNDS = 1.15  # For the refit, since more rows bear more rounds.
_LEAST_LEAF_ROWS = 10


class PLBoost(TreeMethod):
    """Each round adds a tree for each class. A fifth of the rows tells how many rounds help.

    The model is then refitted on all rows, with 15% more rounds. The gradient of -log P(S) is p -
    softmax_S(z), and 2 p (1 - p) bounds its curvature.
    """

    name: str = static(default="pl-boost")
    learning_rate: float = static(default=0.15, check=_checks.positive)
    leaves: int = static(default=8, check=_checks.whole(2, 64))
    rounds: int = static(default=300, check=_checks.count)
    projections: int = static(default=4, check=_checks.whole(0))

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        params, inputs = tree_inputs(
            rows, least_rows=2, projections=self.projections, groups=context.groups
        )
        booster = _Booster(self, rows._replace(features=inputs), context)
        useful = self._useful_rounds(booster, len(rows.weights), context)
        booster.start()
        for _ in range(min(self.rounds, round(_MORE_ROUNDS * useful))):
            booster.grow()
        return {"inputs": params, **booster.arrays()}, booster.beliefs.astype(np.float32)

    def _useful_rounds(self, booster: _Booster, rows: int, context: Context) -> int:
        everything, patience = splits.whole(rows), math.ceil(_PATIENCE / self.learning_rate)
        if splits.count_units(everything.train, context.groups) < 2:
            return patience
        (split,) = splits.holdouts(everything, 1, _VALIDATION_SHARE, context.seed, context.groups)
        is_held, best, useful = np.isin(everything.train, split.test), -np.inf, 0
        for done in range(1, self.rounds + 1):
            booster.grow(without=is_held)
            if (likelihood := booster.likelihood(is_held)) > best + _LEAST_GAIN:
                best, useful = likelihood, done
            if done == useful + patience:
                break
        return useful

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
        self._prior = _log_prior(rows)
        # LightGBM's arrays are by columns, which also makes sums over classes quick.
        self._evidence = np.asfortranarray(
            evidence_of(rows.candidates, method.noise, rows.evidence)
        )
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
            "metric": "none",
        }
        binned = lightgbm.Dataset(_for_lightgbm(rows.features), params=options).construct()
        self._can_split = any(map(binned.feature_num_bin, range(rows.features.shape[1])))
        self._no_trees = lambda: lightgbm.Booster(options, binned)
        self.start()

    def start(self) -> None:
        self._trees = self._no_trees()
        self._take_outputs(np.zeros_like(self._evidence), None)

    def grow(self, without: np.ndarray | bool = False) -> None:
        """Add one round of trees, which learn nothing from the rows of a mask."""
        self._stop()
        derivatives = self._derivatives(self._rows.weights * ~np.asarray(without))
        if self._can_split:
            self._trees.update(fobj=lambda *_: derivatives)
        self._trees.eval_train(self._take_outputs)

    def _derivatives(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of -log p(set), and a bound on its curvature."""
        p, beliefs = self._p, relabelled(self._p, self._evidence)
        self.beliefs = balanced(beliefs, self._method.balance, self._rows.candidates, weights, p)
        return weights[:, None] * (p - self.beliefs), weights[:, None] * 2 * p * (1 - p)

    def likelihood(self, rows: np.ndarray) -> float:
        by_row = metrics.set_likelihoods(self._p[rows], self._evidence[rows])
        return np.average(by_row, weights=self._rows.weights[rows])

    def _take_outputs(self, outputs: np.ndarray, _: Any) -> list[Any]:
        """LightGBM shows its running outputs only to a metric."""
        self._p = _softmax((outputs + self._prior).astype(np.float32))
        return []

    def arrays(self) -> Params:
        """The splits as (split, tree) arrays, and the leaves' values as (tree, leaf)."""
        text, leaves = self._trees.model_to_string(), self._method.leaves
        trees = np.arange(max(self._trees.num_trees(), len(self._prior)))

        def field(name: str, dtype: type, length: int = leaves - 1) -> np.ndarray:
            """(length, tree), with zeros where a tree is smaller."""
            lines = re.findall(f"\n{name}=(.*)", text)
            table: Any = np.zeros((len(trees), length), dtype)
            counts = [line.count(" ") + bool(line) for line in lines]
            is_given = np.arange(length) < np.array(counts, int)[:, None]
            table[: len(lines)][is_given] = " ".join(lines).split()
            return table.T

        # Splits are numbered from 0, each after its parent, and leaves from -1 downwards.
        left, right = field("left_child", int), field("right_child", int)
        is_split = left != right
        sizes = np.ones((2 * leaves - 1, len(trees)), int)  # In leaves.
        firsts = np.zeros_like(sizes)
        for split in reversed(range(leaves - 1)):
            sizes[split] = sizes[left[split], trees] + sizes[right[split], trees]
        for split, own in enumerate(map(np.flatnonzero, is_split)):
            firsts[left[split, own], own] = first = firsts[split, own]
            firsts[right[split, own], own] = first + sizes[left[split, own], own]
        bits = np.uint64(1) << firsts.astype(np.uint64)  # A bit for each leaf.
        left_leaves = is_split * (bits[right, trees] - bits[left, trees])
        values = np.zeros((len(trees), leaves), np.float32)
        np.add.at(values, (trees, firsts[: -leaves - 1 : -1]), field("leaf_value", float, leaves))

        # A gap goes where training found best; or if it met none there, with most of the rows.
        rows = np.vstack([field("internal_count", int), field("leaf_count", int, leaves)[::-1]])
        kinds = field("decision_type", int)
        gaps_right = np.where(kinds & 8, kinds & 2 == 0, rows[right, trees] > rows[left, trees])
        columns = field("split_feature", int) + self._rows.features.shape[1] * gaps_right
        return {
            "prior": self._prior,
            "values": values,
            "columns": columns.astype(np.int32),
            "thresholds": np.nan_to_num(field("threshold", float)),
            "left_leaves": left_leaves.astype(np.min_scalar_type(2**leaves - 1)),
        }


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
