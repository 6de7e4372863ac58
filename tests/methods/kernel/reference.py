"""The kernel methods in plain float64 NumPy and SciPy, and a small problem to compare them on."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist, pdist

from pll_jax.data.dataset import TrainingSet

ROWS, PADDING, CLASSES = 50, 6, 4
KEY = jax.random.key(0)


def _problem():
    random = np.random.default_rng(0)
    labels = np.arange(ROWS + 20) % CLASSES
    features = random.normal(size=(CLASSES, 8))[labels] + random.normal(size=(len(labels), 8))
    features = features.astype(np.float32).astype(np.float64)
    sets = np.eye(CLASSES, dtype=bool)[labels[:ROWS]] | (random.random((ROWS, CLASSES)) < 0.3)
    sets[0] = True
    return features[:ROWS], sets, features[ROWS:]


X, SETS, QUERIES = _problem()
UNIFORM = SETS / SETS.sum(axis=1, keepdims=True)


def padded(features=X, sets=SETS):
    """The references never see this padding, so every comparison also shows it to be harmless."""
    widths = ((0, PADDING), (0, 0))
    return TrainingSet(
        jnp.asarray(np.pad(features, widths), jnp.float32), jnp.asarray(np.pad(sets, widths))
    )


@jax.jit
def _train(method, data, shared):
    def step(_, state):
        return method.step(KEY, state, **data._asdict())[0]

    first = method.init(KEY, **data._asdict(), prepared=shared)
    state = jax.lax.fori_loop(0, method.steps, step, first)
    probabilities = jnp.exp(method.predict(state, jnp.asarray(QUERIES, jnp.float32)))
    return state.learnt, method.disambiguate(state, *data[:2])[:ROWS], probabilities


def fit(method, data=None):
    """What the splits share, the last state, the disambiguation and the queries' probabilities."""
    data = padded() if data is None else data
    shared = method.prepare(KEY, data)
    return shared, *jax.device_get(_train(method, data, shared))


def normalised(scores):
    scores = np.maximum(scores, 0)
    return scores / scores.sum(axis=1, keepdims=True)


def gaussian(rows, x):
    return np.exp(-cdist(rows, x, "sqeuclidean") / (2 * pdist(x).mean() ** 2))


def ridge_regression(x, targets, ridge, rows):
    """Kernel ridge with a free bias, from its bordered system; the outputs at `rows`."""
    ones = np.ones((len(x), 1))
    system = np.block([[gaussian(x, x) + ridge * np.eye(len(x)), ones], [ones.T, 0]])
    solution = np.linalg.solve(system, np.pad(targets, ((0, 1), (0, 0))))
    return gaussian(rows, x) @ solution[:-1] + solution[-1]


def project(values, sets):
    """Projection on each row's simplex, by sorting."""
    masked = np.where(sets, values, -np.inf)
    levels = (np.cumsum(-np.sort(-masked), axis=1) - 1) / np.arange(1, sets.shape[1] + 1)
    return np.maximum(masked - levels.max(axis=1, keepdims=True), 0)


def unit_neighbours(x, k):
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    return unit, np.argsort(cdist(unit, unit) + np.diag(np.full(len(x), np.inf)))[:, :k]


def dense_graph(rows, neighbours):
    """Convex weights, their sum held at 1 by a heavy penalty."""
    graph = np.zeros((len(rows), len(rows)))
    for i, near in enumerate(neighbours):
        system = np.vstack([rows[near].T, np.full(len(near), 1e4)])
        graph[i, near] = nnls(system, np.append(rows[i], 1e4))[0]
    return graph


def smooth(graph, sets, mu=1.0, anchor=0.0, pull=0.0, iterations=3000):
    misfit = np.eye(len(graph)) - graph
    hessian = mu * misfit.T @ misfit + pull * np.eye(len(graph))
    rate = 1 / np.linalg.eigvalsh(hessian)[-1]
    confidences = normalised(sets * 1.0)
    for _ in range(iterations):
        confidences = project(confidences - rate * (hessian @ confidences - pull * anchor), sets)
    return confidences


def adaptive_graph(x, sets, *, k, rounds, ridge, mu, locality, alpha=1.0, beta=0.0):
    """PL-CL's confidences; with beta = 0, PL-AGGD's."""
    unit, neighbours = unit_neighbours(x, k)
    confidences, doubts = smooth(dense_graph(unit, neighbours), sets), 1.0 - sets
    for _ in range(rounds):
        outputs = ridge_regression(x, confidences, ridge, x)
        complement = ridge_regression(x, doubts, ridge / alpha, x)
        graph = dense_graph(np.hstack([locality**0.5 * unit, mu**0.5 * confidences]), neighbours)
        doubts = ((alpha * complement + beta * (1 - confidences)) / (alpha + beta)).clip(~sets, 1)
        anchor = (outputs + beta * (1 - doubts)) / (1 + beta)
        confidences = smooth(graph, sets, mu, anchor, 1 + beta, iterations=200)
    return confidences


def support_vector_regression(x, sets, confidences, c, contrast, epsilon, rows):
    """PL-LEAF's second stage by reweighted least squares, as its paper has it."""
    kernel, ones = gaussian(x, x), np.ones((1, len(x)))
    lead = normalised(sets * 1.0) - ~sets / np.maximum((~sets).sum(axis=1, keepdims=True), 1)
    solution = np.zeros((len(x) + 1, sets.shape[1]))
    for _ in range(200):
        errors = np.linalg.norm(confidences - kernel @ solution[:-1] - solution[-1], axis=1)
        weights = (2 * c * np.maximum(errors - epsilon, 0) / errors)[:, None]
        system = np.block([[np.eye(len(x)) + weights * kernel, weights], [ones, 0]])
        right = np.pad(weights * confidences + contrast * lead, ((0, 1), (0, 0)))
        solution += 0.1 * (np.linalg.solve(system, right) - solution)
    return gaussian(rows, x) @ solution[:-1] + solution[-1]
