"""A race: entrants are trained fold by fold, and those that fall behind leave."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.tuning.auto.judge import Judge

# The same for all runs, so that a network's folds and its full fit share their programs.
_WANTED = Wanted(disambiguation=True, predictions=True, model=True)
_ENOUGH_ROWS = 1500  # No further fold is trained once so many rows have been held out.


class Entrant(NamedTuple):
    """One setting's runs."""

    folds: list[Run]
    full: Run


class Race:
    """Entrants on the same folds, known by their places in the list."""

    def __init__(self, entrants: list[Entrant], judge: Judge, driver: Driver) -> None:
        self._entrants, self._judge, self._driver = entrants, judge, driver
        self._runs = [run for entrant in entrants for run in (*entrant.folds, entrant.full)]
        self._positions = {id(run): position for position, run in enumerate(self._runs)}
        self._outcomes: dict[int, Outcome] = {}
        # A driver may train ahead. That has no say until asked for, so all devices choose alike.
        self._available: dict[int, Outcome] = {}
        self._failed: set[int] = set()

    def __getitem__(self, run: Run) -> Outcome:
        return self._outcomes[self._positions[id(run)]]

    @property
    def trained(self) -> list[tuple[Run, Outcome]]:
        return [(self._runs[at], self._outcomes[at]) for at in sorted(self._outcomes)]

    def leaders(self) -> dict[int, float]:
        """The weight of each entrant that deserves one, heaviest first; none if all failed."""
        # After a failure the race starts again, so that those who lost to the failed get a turn.
        while running := [i for i in range(len(self._entrants)) if i not in self._failed]:
            folds, rows = 0, 0
            while folds < len(self._entrants[0].folds) and rows < _ENOUGH_ROWS and running[1:]:
                if not self._train((i, self._entrants[i].folds[folds]) for i in running):
                    break
                rows += len(self._entrants[0].folds[folds].split.test)
                folds += 1
                hopeful = self._judge.hopeful(*self._record(running, folds))
                running = np.array(running)[hopeful].tolist()
            else:
                weights = self._judge.weights(*self._record(running, folds))
                order = np.argsort(-weights, kind="stable")
                return {running[i]: float(weights[i]) for i in order if weights[i]}
        return {}

    def winners(self) -> list[tuple[float, Entrant]]:
        """The `leaders` with their weights, each also fitted in full."""
        while leaders := self.leaders():
            if self._train((i, self._entrants[i].full) for i in leaders):
                break
        return [(weight, self._entrants[i]) for i, weight in leaders.items()]

    def standings(self) -> list[int]:
        """The entrants that have not failed, best first, by the fold that all of them ran."""
        ran = [i for i, each in enumerate(self._entrants) if self._succeeded(each.folds[:1])]
        merits = self._judge.merits(*self._record(ran, 1)) if ran else np.zeros(0)
        return [ran[i] for i in np.argsort(-merits, kind="stable")]

    def _succeeded(self, runs: list[Run]) -> bool:
        outcomes = [self._outcomes.get(self._positions[id(run)]) for run in runs]
        return bool(runs) and all(outcome and outcome.finite for outcome in outcomes)

    def _train(self, runs: Iterable[tuple[int, Run]]) -> bool:
        """Train those of the entrants' runs that are new, and return whether all succeeded."""
        owners = {self._positions[id(run)]: entrant for entrant, run in runs}
        new = owners.keys() - self._available.keys()
        self._available |= self._driver.execute_part(self._runs, new, _WANTED, "auto")
        self._outcomes |= {position: self._available[position] for position in owners}
        failed = {entrant for at, entrant in owners.items() if not self._outcomes[at].finite}
        self._failed |= failed
        return not failed

    def _record(self, places: list[int], folds: int) -> tuple[np.ndarray, np.ndarray]:
        """What a `Judge` takes, from these entrants' first folds."""
        if not folds:
            return np.zeros(len(places)), np.zeros(0, int)
        runs = [self._entrants[i].folds[:folds] for i in places]
        probabilities = [np.concatenate([self[run].held_out for run in its]) for its in runs]  # type: ignore[arg-type]
        return np.array(probabilities), np.concatenate([run.split.test for run in runs[0]])
