"""The race among settings, for a grid and for `auto`: those that fall behind leave it early."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.fitting.out_of_fold import OutOfFold, weights_of

FULL = -1  # In place of a fold: the run on all the training rows.
HOPELESS = 2.5  # An entrant that is further behind leaves.

Place = tuple[int, int]  # An entrant, and a fold.


@dataclasses.dataclass
class Race:
    """The settings for one model, on the same folds.

    Attributes:
        runs: For each entrant its run on every fold, and last that on all the training rows.
        stages: After how many folds the entrants are judged.
        judge: Gives how far some entrants are behind the best, on so many first folds.
        members: How many may win.
        least_folds: The winners also predict so many folds.
        given: The entrants' weights, if they are not to be judged.
    """

    runs: list[list[Run]]
    stages: Sequence[int]
    judge: Callable[[Race, list[int], int], np.ndarray]
    members: int = 1
    least_folds: int = 0
    given: Sequence[float] = ()
    outcomes: dict[Place, Outcome] = dataclasses.field(default_factory=dict)
    # Their weights, heaviest first. There are none if every entrant failed.
    winners: dict[int, float] = dataclasses.field(default_factory=dict)

    @property
    def places(self) -> list[Place]:
        """All that may become due."""
        folds = [*range(len(self.runs[0]) - 1), FULL]
        return [*itertools.product(range(len(self.runs)), folds)]

    def course(self) -> Iterator[list[Place]]:
        """The runs that are due, stage by stage. The caller adds their `outcomes`."""
        failed: set[int] = set()
        # After a failure the race starts again, so that those who lost to the failed get a turn.
        while running := [i for i in range(len(self.runs)) if i not in failed]:
            behind, before = np.zeros(len(running)), len(failed)
            for folds in () if self.given else self.stages:
                yield from self._due(running, range(folds))
                failed |= self._failed(running, range(folds))
                if len(failed) > before:
                    break
                behind = self.judge(self, running, folds)
                running = [*itertools.compress(running, behind <= HOPELESS)]
                behind = behind[behind <= HOPELESS]
                if len(running) == 1:
                    break
            if len(failed) == before:
                weights = weights_of(behind, self.members)
                if self.given:
                    weights = np.take(self.given, running) / np.take(self.given, running).sum()
                order = np.argsort(-weights, kind="stable")
                leaders = {running[i]: float(weights[i]) for i in order if weights[i]}
                yield from self._due(leaders, [*range(self.least_folds), FULL])
                failed |= self._failed(leaders, [FULL])
                if len(failed) == before:
                    self.winners = leaders
                    return

    def out_of_fold(self, entrants: Iterable[int], folds: Sequence[int]) -> OutOfFold:
        """What those of `entrants` predicted that succeeded on all of these folds."""
        ran = [i for i in entrants if not self._failed([i], folds)]
        each = [np.concatenate([self.outcomes[i, f].held_out for f in folds]) for i in ran]  # type: ignore[arg-type]
        rows = np.concatenate([self.runs[0][fold].split.test for fold in folds])
        return OutOfFold(np.array(ran, int), rows, np.array(each))

    def _due(self, entrants: Iterable[int], folds: Iterable[int]) -> Iterator[list[Place]]:
        if places := [at for at in itertools.product(entrants, folds) if at not in self.outcomes]:
            yield places

    def _failed(self, entrants: Iterable[int], folds: Iterable[int]) -> set[int]:
        places = itertools.product(entrants, folds)
        return {at[0] for at in places if not (at in self.outcomes and self.outcomes[at].finite)}


def run_together(
    driver: Driver, races: Sequence[Race], on_folds: Wanted, in_full: Wanted, title: str
) -> None:
    """Run races in step, so that their runs share packs.

    An accelerator trains all folds in the first stage, since it takes longer to compile a stage
    than to train it. They have no say until they are due, so all devices choose alike.
    """
    entered = [(number, at) for number, race in enumerate(races) for at in race.places]
    trained: dict[tuple[int, Place], Outcome] = {}

    def runs_at(places: Iterable[tuple[int, Place]]) -> list[Run]:
        return [races[number].runs[entrant][fold] for number, (entrant, fold) in places]

    for stage in itertools.zip_longest(*(race.course() for race in races), fillvalue=[]):
        due = [(number, at) for number, places in enumerate(stage) for at in places]
        for is_full, wanted, name in ((False, on_folds, "folds"), (True, in_full, "all rows")):
            asked = due if is_full or driver.hardware.on_cpu else entered
            part = [key for key in asked if (key[1][1] == FULL) == is_full and key not in trained]
            if chosen := set(part):
                others = runs_at(key for key in entered if key not in chosen)
                outcomes = driver.execute(runs_at(part), wanted, f"{title}: {name}", others=others)
                trained.update(zip(part, outcomes, strict=True))
        for number, at in due:
            races[number].outcomes[at] = trained[number, at]


def run_alone(driver: Driver, race: Race, wanted: Wanted, title: str) -> None:
    """Run one race, all of whose runs are planned at once so that its stages share programs.

    A driver may train ahead. That has no say until it is due, so all devices choose alike.
    """
    places = race.places
    runs, trained = [race.runs[entrant][fold] for entrant, fold in places], dict[int, Outcome]()
    for due in race.course():
        new = {*map(places.index, due)} - trained.keys()
        trained |= driver.execute_part(runs, new, wanted, title)
        race.outcomes |= {at: trained[places.index(at)] for at in due}
