"""PL-ECOC (Zhang, Yu and Tang, 2017): binary SVMs on the rows whose sets a code does not split."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from pll_jax._checks import count, one_of, positive
from pll_jax._numerics.arrays import on_host, repeat
from pll_jax._numerics.linalg import dot
from pll_jax.data.dataset import TrainingSet
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.base import Footprint, Grid, Method, Params
from pll_jax.methods.kernel.kernels import (
    kernel_bytes,
    kernel_outputs,
    mean_over_pairs,
    pairwise_distances,
)
from pll_jax.methods.kernel.ridge import KernelRidge, LinearRidge
from pll_jax.methods.settings import static, traced

_DRAWS = 256  # Columns tried at once,
_MOST_BATCHES = 32  # and how often.
_RELAXATION = 1.8
_SHARPNESS = 6.0  # Probabilities go as loss^-6. At loss^-1 no class would ever get far ahead.
_LARGEST_MARGIN = 30.0  # Keeps exp(margin) finite for a far row under the linear kernel.
_NEVER = -1e4  # The score of a class that is no row's candidate.


class _Shared(NamedTuple):
    code: jax.Array  # (q, L) of -1 and +1; 0 in a column for which no draw served.
    signs: jax.Array  # (n, L) each row's binary label; 0 where the column splits its set.
    geometry: Any  # The basis and its distances, or the linear regression.


class _State(NamedTuple):
    machines: Params
    performance: jax.Array  # (q, L)
    margins: jax.Array  # (n, L)


class PLECOC(Method):
    """Error-correcting output codes, with all the SVMs solved at once on one kernel.

    There are ceil(10 log2 q) random columns of signs. A row trains a column's SVM if all its
    candidates have one sign there, and a column should keep a tenth of the rows. The class with the
    least weighted exponential loss wins, and our probabilities are in proportion to loss^-6.

    `kernel` is "rbf", exp(-gamma D / mean(D)) for squared distances D, or "linear". The solver is
    ADMM: raise `rounds` for the linear kernel, or a `c` of 100. The paper's `c` of 1 is less
    accurate on standardised features. It was checked against a third-party port on LIBSVM.
    """

    name: str = static(default="pl-ecoc")
    kernel: str = static(default="rbf", check=one_of("pl-ecoc kernel", ("rbf", "linear")))
    gamma: float = traced(default=2.0, check=positive)
    c: float = traced(default=10.0, check=positive)
    rounds: int = static(default=80, check=count)

    def default_grid(self) -> Grid:
        return {"scaling": ("minmax", "global")}

    @property
    def model_name(self) -> str:
        return "kernel" if self.kernel == "rbf" else "linear"

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        tables = 48 * rows * (code_length(classes) + classes)
        draws = 16 * rows * _DRAWS
        if self.kernel == "linear":
            return Footprint(draws + 40 * rows * features, tables)
        return Footprint(
            draws + kernel_bytes(rows, features, 1), tables + kernel_bytes(rows, features, 4)
        )

    def prepare(self, key: jax.Array, data: TrainingSet) -> _Shared:
        def coded(bits: np.ndarray, candidates: np.ndarray) -> list[np.ndarray]:
            code = draw_code(np.random.default_rng(bits), candidates)
            return [code, _signs(candidates, code)]

        length = code_length(data.candidates.shape[1])
        shapes = [
            jax.ShapeDtypeStruct((n, length), np.float32) for n in data.candidates.shape[::-1]
        ]
        code, signs = on_host(coded, shapes, jax.random.key_data(key), data.candidates)
        if self.kernel == "linear":
            geometry: Any = LinearRidge.of(data.features, data.valid)
        else:
            geometry = pairwise_distances(data.features, data.valid, "rbf")
        return _Shared(code, signs, geometry)

    def _init(self, key: jax.Array, data: TrainingSet, shared: _Shared) -> _State:
        # Any ridge gives the same SVM in the end; about 3 sqrt(K(x, x) / c) gets there soonest.
        ridge = 3 / jnp.sqrt(self.c)
        if self.kernel == "linear":
            length = jnp.median(shared.geometry.values) * math.sqrt(data.features.shape[1])
            length /= jnp.sqrt(data.valid.sum())
            ridge *= jnp.maximum(length, 1)
            regression = shared.geometry._replace(ridge=ridge)
        else:
            basis, distances = shared.geometry
            rate = self.gamma / mean_over_pairs(distances, data.valid)
            regression = KernelRidge.of(basis, distances, data.valid, rate, ridge)
        targets = svm_targets(regression.outputs, shared.signs, self.c * ridge, self.rounds)
        margins = regression.outputs(targets)
        agreement = dot(data.candidates.T.astype(margins.dtype), jnp.sign(margins)) * shared.code
        right = (data.candidates.sum(axis=0)[:, None] * jnp.abs(shared.code) + agreement) / 2
        performance = right / jnp.maximum(right.sum(axis=1, keepdims=True), 0.5)
        return _State(regression.model(targets), performance, margins)

    def _disambiguate(self, state: _State, data: TrainingSet, shared: _Shared) -> jax.Array:
        scores = _decode(state.margins, shared.code * state.performance)
        return jax.nn.softmax(scores, where=data.candidates)

    def _export(self, state: _State, data: TrainingSet, shared: _Shared) -> Params:
        return {"machines": state.machines, "code": shared.code * state.performance}

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        machines = params["machines"]
        if self.kernel == "linear":
            margins = dot(features - machines["centre"], machines["weights"]) + machines["bias"]
        else:
            margins = kernel_outputs(machines, features)
        return jax.nn.log_softmax(_decode(margins, params["code"]))


def code_length(classes: int) -> int:
    """10 log2(classes), or as many different columns as exist."""
    return min(math.ceil(10 * math.log2(classes)), 2 ** (classes - 1) - 1)


def draw_code(random: np.random.Generator, candidates: np.ndarray) -> np.ndarray:
    """The first different columns that keep a tenth of the rows; failing that, the largest."""
    classes = candidates.shape[1]
    length, enough = code_length(classes), math.ceil(candidates.any(axis=1).sum() / 10)
    sizes: dict[tuple[int, ...], int] = {}
    for _ in range(_MOST_BATCHES):
        columns = random.choice([-1, 1], (classes, _DRAWS))
        columns *= columns[0]  # A column and its negation are the same problem.
        signs = _signs(candidates, columns)
        usable = (signs > 0).any(axis=0) & (signs < 0).any(axis=0)
        kept = np.minimum(np.count_nonzero(signs, axis=0), enough)
        sizes.update(zip(map(tuple, columns.T[usable].tolist()), kept[usable], strict=True))
        if sum(size == enough for size in sizes.values()) >= length:
            break
    if not sizes:
        raise UnsuitableDataError(
            "pl-ecoc needs rows whose candidate sets lie on opposite sides of a split of the "
            "classes, and found none: the sets overlap too much. Use another method."
        )
    best = sorted(sizes, key=lambda column: -sizes[column])[:length]
    return np.pad(np.array(best, np.float32).T, ((0, 0), (0, length - len(best))))


def _signs(candidates: np.ndarray, code: np.ndarray) -> np.ndarray:
    votes = sparse.csr_array(candidates) @ code.astype(np.float32)
    return np.sign(votes) * (np.abs(votes) == candidates.sum(axis=1, keepdims=True))


def svm_targets(
    regress: Callable[[jax.Array], jax.Array], signs: jax.Array, reach: jax.Array, rounds: int
) -> jax.Array:
    """The targets whose ridge regression is each column's SVM, with C = reach / ridge.

    This is ADMM in Douglas-Rachford form. It alternates between the regression and the hinge
    loss's proximal step, which moves an output towards a margin of 1, by at most `reach`.
    """

    def iterate(targets: jax.Array) -> jax.Array:
        outputs = regress(targets)
        mirrored = 2 * outputs - targets
        improved = mirrored + signs * (1 - signs * mirrored).clip(0, reach)
        return targets + _RELAXATION * (improved - outputs)

    return repeat(rounds, iterate, jnp.asarray(signs))


def _decode(margins: jax.Array, code: jax.Array) -> jax.Array:
    """Class scores from sum_l G exp(-h M), given `code` = G M."""
    growth = jnp.exp(margins.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN))
    losses = dot(1 / growth, jnp.maximum(code, 0).T) + dot(growth, jnp.maximum(-code, 0).T)
    return jnp.where(code.any(axis=1), -_SHARPNESS * jnp.log(losses), _NEVER)
