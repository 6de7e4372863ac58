"""Which runs are done: what a study reads from its store, and what it adds."""

from __future__ import annotations

import threading
import time
import zipfile
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from pll_jax._files import atomic_writer, writing_errors
from pll_jax.engine.digests import digest
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.methods.member import Member

_POLL_SECONDS = 0.2
# NumPy parses an array's header with `ast`, which on Python 3.11 can fail if two threads do so.
_LOAD_LOCK = threading.Lock()


class Store(Protocol):
    """Where finished runs and checkpoints are kept, by `digests.run_keys`."""

    def find(self, keys: Sequence[str], predictions: bool) -> dict[str, Outcome]: ...

    def save(
        self, keys: Sequence[str], runs: Sequence[Run], outcomes: Sequence[Outcome]
    ) -> None: ...

    def save_model(self, key: str, run: Run, member: Member) -> Path: ...

    def read_model(self, path: Path, run: Run) -> Member | None: ...

    def restore(self, name: str) -> dict[str, np.ndarray] | None: ...

    def checkpoint(self, name: str, arrays: dict[str, np.ndarray]) -> None: ...

    def discard(self, name: str) -> None: ...


class Ledger(NamedTuple):
    """A store's view of one list of runs, by their positions.

    A refusal is not final, since the memory budget may grow. It is filed under the budget that
    was asked for, so that a host does not take an old one for the answer of another that retries.
    """

    store: Store
    runs: Sequence[Run]
    keys: Sequence[str]
    asked_budget: int | None
    wanted: Wanted  # A run counts as not done if its predictions or model are wanted, and gone.

    def finished(self) -> dict[int, Outcome]:
        return self._found(self.keys)

    def record(self, outcomes: dict[int, Outcome]) -> dict[int, Outcome]:
        """Store `outcomes`, and give them back without the models that only the store wanted."""
        outcomes = {i: self._with_model_file(i, outcome) for i, outcome in outcomes.items()}
        keys = [self._refusal_key(i) if outcomes[i].refusal else self.keys[i] for i in outcomes]
        self.store.save(keys, [self.runs[i] for i in outcomes], list(outcomes.values()))
        return outcomes

    def completed(self, outcomes: dict[int, Outcome]) -> dict[int, Outcome]:
        """`outcomes` and the other hosts' share. JAX ends the wait if one of them dies."""
        refusal_keys = [self._refusal_key(i) for i in range(len(self.keys))]
        while len(outcomes) < len(self.keys):
            time.sleep(_POLL_SECONDS)
            outcomes = (
                self._found(refusal_keys, outcomes) | self._found(self.keys, outcomes) | outcomes
            )
        return outcomes

    def _refusal_key(self, position: int) -> str:
        return digest(self.keys[position], self.asked_budget)

    def _with_model_file(self, position: int, outcome: Outcome) -> Outcome:
        if not (self.wanted.model_file and outcome.member):
            return outcome
        path = self.store.save_model(self.keys[position], self.runs[position], outcome.member)
        return replace(
            outcome, model_file=path, member=outcome.member if self.wanted.model else None
        )

    def _found(self, keys: Sequence[str], known: Container[int] = ()) -> dict[int, Outcome]:
        by_key = self.store.find(keys, self.wanted.predictions)
        found = {i: by_key[key] for i, key in enumerate(keys) if key in by_key and i not in known}
        for i in [i for i, outcome in found.items() if self.wanted.model and outcome.finite]:
            path = found[i].model_file
            if path and (member := self.store.read_model(path, self.runs[i])):
                found[i] = replace(found[i], member=member)
            else:
                del found[i]
        return found


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with writing_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_writer(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """A file that is absent or damaged only costs time."""
    try:
        with _LOAD_LOCK, np.load(path, allow_pickle=False) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
