"""PP-PLL in NumPy, SciPy and scikit-learn: the baseline for speed, and the tests' reference.

It is written to be fast. Like the library it solves Eq. 14 by warm-started sparse iteration,
preconditions and warm-starts L-BFGS, caps it at 20 steps a round, and stops once C has settled.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special
from sklearn.neighbors import NearestNeighbors


class Fitted(NamedTuple):
    theta: np.ndarray
    features: np.ndarray
    labels: np.ndarray  # F
    search: NearestNeighbors
    mu: float
    changes: list[float]  # |C(t) - C(t-1)|^2 in each round.


def fit(
    features: np.ndarray,
    candidates: np.ndarray,
    *,
    k: int = 10,
    mu: float = 1.0,
    ridge: float = 0.005,
    rounds: int = 60,
    lbfgs_steps: int = 20,
    settled: float = 1e-6,
) -> Fitted:
    """Train on scaled (n, d) features and an (n, q) boolean mask."""
    features = features.astype(np.float64)
    search = NearestNeighbors(n_neighbors=k).fit(features)
    graph = weight_matrix(features, features, search.kneighbors(return_distance=False))
    basis = whitening(features, ridge)
    whitened = features @ basis
    point = np.zeros((features.shape[1], candidates.shape[1]))
    beliefs = spread = normalised(candidates)
    changes = []
    for _ in range(rounds):
        spread = propagate(graph, beliefs, mu, spread)
        labels = normalised(spread * candidates)
        point = theta_step(whitened, basis, labels, ridge, point, lbfgs_steps)
        before, beliefs = (
            beliefs,
            special.softmax(np.where(candidates, whitened @ point, -np.inf), 1),
        )
        changes.append(((beliefs - before) ** 2).sum())
        if changes[-1] <= settled * len(features):
            break
    return Fitted(basis @ point, features, labels, search, mu, changes)


def predict(
    model: Fitted, queries: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities from features alone, and within the candidate sets."""
    queries = queries.astype(np.float64)
    indices = model.search.kneighbors(queries, return_distance=False)
    votes = model.mu * (weight_matrix(queries, model.features, indices) @ model.labels)
    logits = queries @ model.theta
    within = special.softmax(np.where(candidates, logits, -np.inf), 1)
    return normalised(special.softmax(logits, 1) + votes), normalised((within + votes) * candidates)


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def weight_matrix(
    queries: np.ndarray, features: np.ndarray, indices: np.ndarray
) -> sparse.csr_array:
    """Row i holds the normalised non-negative weights that rebuild query i."""
    weights = np.array(
        [
            optimize.nnls(features[near].T, row)[0]
            for row, near in zip(queries, indices, strict=True)
        ]
    )
    weights[weights.sum(axis=1) == 0] = 1
    starts = np.arange(len(queries) + 1) * indices.shape[1]
    parts = (normalised(weights).ravel(), indices.ravel(), starts)
    matrix = sparse.csr_array(parts, shape=(len(queries), len(features)), copy=True)
    matrix.eliminate_zeros()
    return matrix


def propagate(
    graph: sparse.csr_array, sources: np.ndarray, mu: float, start: np.ndarray
) -> np.ndarray:
    tolerance = 1e-4 * np.linalg.norm(sources) / (1 + mu)
    while True:
        spread = (sources + mu * (graph @ start)) / (1 + mu)
        if not np.linalg.norm(spread - start) > tolerance:
            return spread
        start = spread


def whitening(features: np.ndarray, ridge: float) -> np.ndarray:
    """An inverse square root of 0.1 X'X + ridge I."""
    hessian = 0.1 * features.T @ features + ridge * np.eye(features.shape[1])
    scales = np.sqrt(np.diag(hessian))
    values, vectors = np.linalg.eigh(hessian / np.outer(scales, scales))
    return vectors / np.sqrt(values.clip(1e-14)) / scales[:, None]


def theta_step(
    whitened: np.ndarray,
    basis: np.ndarray,
    labels: np.ndarray,
    ridge: float,
    start: np.ndarray,
    steps: int,
    tolerance: float = 1e-6,
) -> np.ndarray:
    """Minimise the cross-entropy and the ridge penalty of theta = basis @ point."""
    pull = whitened.T @ labels

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        point = flat.reshape(start.shape)
        theta = basis @ point
        odds = point.T @ whitened.T  # Class-major, so that the reductions vectorise.
        peak = odds.max(axis=0)
        odds -= peak
        total = np.exp(odds, out=odds).sum(axis=0)
        odds /= total
        value = (np.log(total) + peak).sum() - np.vdot(pull, point) + ridge / 2 * (theta**2).sum()
        return value, ((odds @ whitened).T - pull + ridge * basis.T @ theta).ravel()

    options = {"maxiter": steps, "ftol": tolerance, "gtol": 0}
    result = optimize.minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return result.x.reshape(start.shape)
