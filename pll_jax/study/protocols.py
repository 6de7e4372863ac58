"""Evaluation protocols: which rows are trained on, and which are tested."""

import copy
import dataclasses
from typing import Any

import numpy as np

from pll_jax.data import splits
from pll_jax.data.dataset import Dataset
from pll_jax.data.features import stacked
from pll_jax.data.splits import Split
from pll_jax.errors import InputError, unknown_name
from pll_jax.io.source import source_of

PROTOCOLS = ("cv10", "cv5", "half10", "test")


def protocol_name(protocol: Any) -> str:
    if isinstance(protocol, str):
        return protocol
    has_own_text = type(protocol).__repr__ is not object.__repr__
    return " ".join(repr(protocol).split()) if has_own_text else type(protocol).__name__


def protocol_splits(data: Dataset, protocol: Any, seed: int) -> list[Split]:
    """The protocol's splits, as row numbers of `protocol_rows(data, protocol)`."""
    if isinstance(protocol, type):
        raise InputError(f"The protocol must be an instance, such as {protocol.__name__}().")
    if hasattr(protocol, "split") and not isinstance(protocol, str):
        return _splits_of(protocol, data, seed)
    if protocol not in PROTOCOLS:
        raise unknown_name("protocol", protocol, PROTOCOLS)
    everything = splits.whole(len(data))
    if protocol == "half10":
        return splits.holdouts(everything, 10, 0.5, seed, data.groups)
    if protocol != "test":
        return splits.folds(everything, int(protocol.removeprefix("cv")), seed, data.groups)
    if data.test is None:
        raise InputError(f"{data.name} has no test split of its own. Use the protocol cv10.")
    return [Split(everything.train, len(data) + np.arange(len(data.test)))]


def protocol_rows(data: Dataset, protocol: str, validation: Dataset | None = None) -> Dataset:
    """The rows that the splits refer to: the data's, any test split's, then any to validate on."""
    rows = data.replace(test=None, source=None)
    for part in (data.test if protocol == "test" else None, validation):
        rows = rows if part is None else _joined(rows, part.like(data))
    # They are no one file's rows, but a model of them reads the same columns.
    return dataclasses.replace(source_of(rows), layout=source_of(data).layout).dataset


def _joined(first: Dataset, second: Dataset) -> Dataset:
    return first.replace(
        features=stacked(first.features, second.features),
        candidates=np.concatenate([first.candidates, second.candidates]),
        labels=np.concatenate([first.labels, second.labels]),
        groups=None if first.groups is None else np.pad(first.groups, (0, len(second))),
        votes=first.votes and first.votes.lengthened(len(first) + len(second)),
        allow_missing=first.allow_missing or second.allow_missing,
    )


def _splits_of(splitter: Any, data: Dataset, seed: int) -> list[Split]:
    """A scikit-learn splitter's. For `y` it gets a number for each distinct set, and no truth."""
    if getattr(splitter, "random_state", 0) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    _, sets = np.unique(np.packbits(data.candidates, axis=1), axis=0, return_inverse=True)
    try:
        pairs = list(splitter.split(data.features, sets.ravel(), data.groups))
    except ValueError as error:
        raise InputError(f"{protocol_name(splitter)} cannot split {data.name}: {error}") from None
    rows = np.arange(len(data))
    found = [Split(rows[train], rows[test], (i,)) for i, (train, test) in enumerate(pairs)]
    units = rows if data.groups is None else data.groups
    if not found or any(
        not (train.size and test.size) or np.isin(units[test], units[train]).any()
        for train, test, _ in found
    ):
        raise InputError(
            f"{protocol_name(splitter)} must give splits of {data.name} with rows on both sides, "
            "and no row or group on both. For groups, use a splitter such as GroupKFold."
        )
    return found
