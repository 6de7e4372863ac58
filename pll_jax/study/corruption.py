"""`corrupt`: giving fully labelled data candidate sets, and a long tail, as a flip says."""

from __future__ import annotations

import inspect
from typing import Any

import jax
import numpy as np

from pll_jax import _checks
from pll_jax.data import generators
from pll_jax.data.candidates import checked_candidates
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.errors import InputError, Option
from pll_jax.methods.registry import method
from pll_jax.study.flips import Flip, Step, parse_flip
from pll_jax.study.sweep import train

# Each part of the rows has random draws of its own. Dropped rows may yet be tested on.
_KEPT, _TEST, _DROPPED = range(3)
_LATER_STEPS = 1000  # Folding in a small number would give a key that the first step splits off.


def check_flip(data: Dataset, flip: Flip) -> None:
    """Refuse data that `flip` cannot be applied to."""
    if (data.candidates.sum(axis=1) > 1).any():
        raise InputError(
            f"{data.name} already has partial labels ({data.mean_candidates:.2f} candidates a "
            "row). Flips are for fully labelled data: leave the flip out, or give the true labels "
            "as the candidates."
        )
    sizes = (3 if step.kind == "binomial" else step.options.get("r", 1) + 1 for step in flip.steps)
    if data.num_classes < (needed := max(sizes, default=2)):
        raise InputError(
            f"The flip {flip} needs {needed} classes, and {data.name} has {data.num_classes}. "
            "Use a flip that adds fewer labels, such as pair:0.2."
        )
    if any(step.kind == "hierarchy" for step in flip.steps) and not _siblings(data).any():
        raise InputError(
            f"The flip {flip} adds labels of the same parent, and no two classes of {data.name} "
            "are known to share one. Name the parents with ",
            Option("taxonomy"),
            ".",
        )


def corrupt(data: Dataset, flip: Any, *, seed: int = 0) -> Dataset:
    """A copy of fully labelled `data` with generated (n, q) candidate sets, in its test split too.

    `flip` is one of these specs, or several joined by "+", which apply from left to right. A later
    one adds its wrong labels to the sets so far, but no true label that `noise` took out.

    - "binomial:0.5", "pair:0.2", "uniform" and "controlled:p=0.7,r=2" call the function of that
      name in `pll_jax.data.generators`. So does "instance:0.4", after training an MLP of 128 units
      on the true labels for 20 epochs.
    - "hierarchy:0.5": each other class of the label's parent joins with that probability. It needs
      a taxonomy; `cifar100` has its superclasses.
    - "noise:0.2": with that probability, a class from outside a set that is not full takes the true
      label's place. This is ALIM's rule; PiCO+ and FREDIS have others.
    - "longtail:100": class j keeps at most m 100^(-j / (q - 1)) random training rows, and at least
      one, where m is the largest class's size. No test row is dropped.

    It may also be a function from a key, the labels and the number of classes to a mask. If that
    has a parameter `features`, it gets those too.

    >>> pll_jax.corrupt(pll_jax.load_data("digits"), "pair:1").mean_candidates
    2.0
    """
    return corrupted_rows(data, flip, seed)[0]


def corrupted_rows(data: Dataset, flip: Any, seed: Any) -> tuple[Dataset, np.ndarray]:
    """`corrupt`, and (n,) which rows of `data` it has."""
    parsed, seed = parse_flip(flip), _checks.convert("seed", seed, _checks.random_seed)
    check_flip(data, parsed)
    drawn, kept = with_sets(data, parsed, seed), kept_rows(data, parsed.steps, seed)
    return drawn if kept.all() else drawn.subset(kept).replace(test=drawn.test), kept


def kept_rows(data: Dataset, steps: tuple[Step, ...], seed: int) -> np.ndarray:
    """(n,) which rows are left to train on. A long tail keeps a row of every class that has one."""
    labels, kept = _labels(data), np.ones(len(data), bool)
    for position, step in enumerate(steps):
        if step.kind == "longtail":
            largest = np.bincount(labels[kept]).max()
            random = np.random.default_rng([seed, position])
            for label, depth in enumerate(np.linspace(0, 1, data.num_classes)):
                size = max(1, int(round(largest / step.options["ratio"] ** depth, 6)))
                kept[random.permutation(np.flatnonzero(kept & (labels == label)))[size:]] = False
    return kept


def with_sets(data: Dataset, flip: Flip, seed: int) -> Dataset:
    """`data` with generated sets for all its rows, even those that are not kept for training."""
    kept = [kept_rows(data, flip.steps[:position], seed) for position in range(len(flip.steps))]
    models = {
        position: _plausibility_model(data if rows.all() else data.subset(rows), seed)
        for position, (step, rows) in enumerate(zip(flip.steps, kept, strict=True))
        if step.kind == "instance"
    }

    def after(position: int, part: Dataset, mask: np.ndarray, rows: Any, draw: int) -> np.ndarray:
        """The sets of some `rows` after one step."""
        (kind, options), key = flip.steps[position], _key(seed, draw, position)
        labels, truth = _labels(part)[rows], part.candidates[rows]
        if kind == "noise":
            return np.asarray(_GENERATORS[kind](key, labels, mask[rows], **options))
        classes: Any = _siblings(data) if kind == "hierarchy" else data.num_classes
        if kind == "instance":
            classes = models[position].predict_proba(part.features)[0, 0][rows]
        return mask[rows] | np.asarray(_GENERATORS[kind](key, labels, classes, **options)) & ~truth

    def flipped(part: Dataset, draw: int) -> Dataset:
        mask = _own_mask(flip, _key(seed, draw), part) if flip.function else part.candidates.copy()
        for position, step in enumerate(flip.steps):
            rows = kept[position] if draw == _KEPT else np.ones(len(part), bool)
            for some, its_draw in ((rows, draw), (~rows, _DROPPED)):
                if step.kind != "longtail" and some.any():
                    mask[some] = after(position, part, mask, some, its_draw)
        known = np.where(part.labels == UNKNOWN, _labels(part), part.labels)
        return part.replace(candidates=mask, labels=known, votes=None)

    test = data.test
    if test is not None and (test.candidates.sum(axis=1) == 1).all():
        test = flipped(test, _TEST)
    return flipped(data, _KEPT).replace(test=test)


def _labels(data: Dataset) -> np.ndarray:
    return data.candidates.argmax(axis=1).astype(np.int32)


def _key(seed: int, draw: int, position: int = 0) -> jax.Array:
    """A first step draws as it would alone, so that further steps change the same sets."""
    key = jax.random.fold_in(jax.random.key(seed), draw)
    return jax.random.fold_in(key, _LATER_STEPS + position) if position else key


def _siblings(data: Dataset) -> np.ndarray:
    """(q, q) whether two different classes are known to have the same parent."""
    paths = data.taxonomy
    parents = np.array([paths.index(path) if path else np.nan for path in paths])
    return (parents[:, None] == parents) & ~np.eye(len(paths), dtype=bool)


def _own_mask(flip: Flip, key: jax.Array, data: Dataset) -> np.ndarray:
    assert flip.function is not None
    signature, labels = inspect.signature(flip.function), _labels(data)
    extra = {"features": data.features} if "features" in signature.parameters else {}
    try:
        signature.bind(key, labels, data.num_classes, **extra)
    except TypeError:
        raise InputError(f"The flip {flip} must take (key, labels, num_classes).") from None
    mask = np.asarray(flip.function(key, labels, data.num_classes, **extra))
    if mask.shape != data.candidates.shape:
        raise InputError(
            f"The flip {flip} returned shape {mask.shape}. Return a mask of shape "
            f"{data.candidates.shape}: a row for each label, and a column for each class."
        )
    return np.array(checked_candidates(mask, data.classes)[0])


# Jitted whole, a generator compiles once instead of once for each of its operations.
_GENERATORS = {
    "binomial": jax.jit(generators.binomial, static_argnames="num_classes"),
    "pair": jax.jit(generators.pair, static_argnames="num_classes"),
    "uniform": jax.jit(generators.uniform, static_argnames="num_classes"),
    "controlled": jax.jit(generators.controlled, static_argnames=("num_classes", "p")),
    "instance": jax.jit(generators.instance),
    "hierarchy": jax.jit(generators.hierarchy),
    "noise": jax.jit(generators.swap),
}


def _plausibility_model(data: Dataset, seed: int) -> Any:
    """An MLP trained on the single candidates, on which the CC loss is cross-entropy."""
    network = method("cc", model="mlp", hidden=(128,), epochs=20, halve_every=10)
    return train(network, data, seed=seed)
