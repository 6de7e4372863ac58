"""From settings to a model: race them on folds of the rows, and refit those that win."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data import splits
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.data.splits import Split
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.fitting import grids
from pll_jax.fitting.calibration import tempering_by_sets
from pll_jax.fitting.model import Model
from pll_jax.fitting.out_of_fold import (
    Judge,
    OutOfFold,
    behind_in_credit,
    mixed,
    unflattering_weights,
)
from pll_jax.fitting.race import FULL, HOPELESS, Race, run_alone, run_together
from pll_jax.fitting.selection import INNER_FOLDS, Selection, folds_for
from pll_jax.methods.auto import LEAST_ROWS, Auto
from pll_jax.methods.temperature import Tempering
from pll_jax.methods.wrong_sets import wrong_share

_MEMBERS = 5  # Of `auto`'s ensemble, at most.
_ROWS_WITHOUT_TRIAL = 2000  # On a larger table, `auto`'s entrants first run on a sample.
_SHOWN_SETTINGS = ("model", "scaling", "kernel", "gamma")
_ALL = Wanted(disambiguation=True, predictions=True, model=True)

_Entrants = list[tuple[Any, float]]  # Settings, each with the most rows that it may train on.


class Found(NamedTuple):
    """A model that is not yet calibrated, and what models without a row said of it."""

    model: Model
    beliefs: np.ndarray  # (n, q)
    out_of_fold: np.ndarray  # (n, q) by the model's own members and weights, or NaN.
    predicted: np.ndarray  # (n,) out of fold, by settings that the row did not choose; or -1.
    chosen: tuple[str, ...]  # A line for each member.
    outcomes: list[Outcome]  # Of every run.


def count_runs(settings: Sequence[Auto], data: Dataset) -> int:
    """The most models that `search` trains for `auto`."""
    fits = INNER_FOLDS + 1 + (len(data) > _ROWS_WITHOUT_TRIAL)
    return fits * sum(len(each.entrants(data)) for each in settings)


def search(
    settings: Sequence[Any],
    data: Dataset,
    rule: Selection,
    driver: Driver,
    held_out_rows: float,
    folds: Sequence[Split] = (),
) -> Found:
    """Choose among one method's `settings`, and predict at least so many rows out of fold."""
    name, is_auto, whole = settings[0].name, isinstance(settings[0], Auto), splits.whole(len(data))
    needs_folds = is_auto or held_out_rows or len(settings) > 1
    units = independent_units(data) if needs_folds else None
    folds = folds or splits.at_most_folds(whole, INNER_FOLDS * bool(needs_folds), rule.seed, units)
    judge: Judge = functools.partial(rule.behind, data, whole)
    entrants, earlier = [(each, math.inf) for each in settings], list[Outcome]()
    stages = rule.stages(folds) if len(settings) > 1 else []
    if stages and not is_auto:
        rule.require_labels(data, whole.train, "training")
    if is_auto:
        evidence, sets = driver.weighings.evidence(data, whole.train)
        judge = functools.partial(
            behind_in_credit, sets if evidence is None else evidence, data.weights, units
        )
        entrants, earlier = _finalists(settings, data, judge, units, rule.seed, driver)
        stages = [*range(1, 1 + folds_for(LEAST_ROWS, folds))]
        # With a row to predict, a network's full fit shares its compiled programs with its folds.
        whole = whole._replace(test=whole.train[:1])

    def behind(race: Race, running: list[int], count: int) -> np.ndarray:
        return judge(race.out_of_fold(running, range(count)))

    race = Race(
        [[_run(*each, data, s, rule.seed, driver) for s in (*folds, whole)] for each in entrants],
        stages,
        behind if is_auto else rule.judge(behind),
        members=_MEMBERS if is_auto else 1,
        least_folds=folds_for(held_out_rows, folds),
        given=[weight for _, weight in settings[0].members] if is_auto else (),
    )
    if is_auto and entrants:
        run_alone(driver, race, _ALL, name)
    else:
        run_together(driver, [race], Wanted(predictions=True), _ALL, name)
    outcomes = [*earlier, *race.outcomes.values()]
    if not race.winners:
        raise failures.total_failure(name, outcomes)

    predictions = [race.out_of_fold(range(len(entrants)), [fold]) for fold in range(len(folds))]
    shape, noise = data.candidates.shape, max(getattr(s, "noise", 0.0) for s, _ in entrants)

    def by_weights(weights: dict[int, float], tempering_of: Any) -> np.ndarray:
        each = [np.array([weights.get(i, 0) for i in fold.settings]) for fold in predictions]
        return mixed(predictions, each, tempering_of, shape)

    @functools.cache
    def tempering_of(entrant: int) -> Tempering:
        """Or the surest member of an ensemble would drown the others."""
        if not is_auto:
            return Tempering()
        own = by_weights({entrant: 1}, lambda _: Tempering())
        return tempering_by_sets(own, data.candidates, noise, driver.weighings.of(data))[1]

    members, beliefs = [], np.zeros(shape, np.float32)
    for entrant, weight in race.winners.items():
        member, own = race.outcomes[entrant, FULL].member, race.outcomes[entrant, FULL].beliefs
        assert member and own is not None
        rows = race.runs[entrant][FULL].split.train
        beliefs += weight * Model((member,), data.classes).widened(own, data, rows)
        members.append(member._replace(weight=weight, tempering=tempering_of(entrant)))
    weights = [
        np.take(race.given, fold.settings)
        if race.given
        else unflattering_weights(fold, judge, race.members, units)
        for fold in predictions
    ]
    unflattered = mixed(predictions, weights, tempering_of, shape)
    shown = grids.differences([each.plain_settings for each in settings])
    if is_auto:
        shown += [*_SHOWN_SETTINGS, *["noise"] * bool(noise), *["readout"] * bool(data.votes)]
    return Found(
        Model(tuple(members), data.classes),
        beliefs,
        by_weights(race.winners, tempering_of),
        np.where(np.isnan(unflattered[:, 0]), UNKNOWN, unflattered.argmax(axis=1)),
        tuple(f"{m.weight:.2f} x " * is_auto + grids.describe(m.method, shown) for m in members),
        outcomes,
    )


def _finalists(
    settings: Sequence[Auto],
    data: Dataset,
    judge: Judge,
    units: np.ndarray | None,
    seed: int,
    driver: Driver,
) -> tuple[_Entrants, list[Outcome]]:
    """`auto`'s entrants. On a large table only each family's best on a sample, and the networks."""
    estimates = not data.votes and any(each.noise == "auto" for each in settings)
    noise = wrong_share(data) if estimates else 0.0  # The weighing allows for wrong votes.
    entrants = [entrant for each in settings for entrant in each.entrants(data, noise)]
    sample = _sample(splits.whole(len(data)), 2 * LEAST_ROWS, seed)
    needs_trial = len(data) > _ROWS_WITHOUT_TRIAL and not settings[0].members
    if not needs_trial or splits.count_units(sample.train, units) < 2:
        return entrants, []
    (split,) = splits.holdouts(sample, 1, 1 - LEAST_ROWS / len(sample.train), seed, units)
    # A network costs the same on any number of rows.
    tried, networks = ([e for e in entrants if (e[1] == math.inf) == kind] for kind in (0, 1))
    runs = [_run(*each, data, split, seed, driver) for each in tried]
    outcomes = driver.execute_part(runs, range(len(runs)), Wanted(predictions=True), "auto")
    ran = np.flatnonzero([outcomes[i].finite for i in range(len(runs))])
    best: dict[str, tuple[Any, float]] = {}
    if held_out := [outcomes[i].held_out for i in ran.tolist()]:
        behind = judge(OutOfFold(ran, split.test, np.array(held_out)))
        # The more rows there are to come, the further behind a family may be and yet win.
        for place in np.argsort(behind)[: (behind <= HOPELESS * len(data) / LEAST_ROWS).sum()]:
            best.setdefault(tried[ran[place]][0].model_name, tried[ran[place]])
    return [*best.values(), *networks], [*outcomes.values()]


def _run(setting: Any, rows: float, data: Dataset, split: Split, seed: int, driver: Driver) -> Run:
    """Only `auto`'s entrants have a limit on their `rows`."""
    sample = _sample(split, rows, seed)
    if rows < math.inf and driver.hardware.on_cpu:
        setting = setting.for_one_core(len(sample.train))
    return Run(setting, data, sample, seed)


def _sample(split: Split, rows: float, seed: int) -> Split:
    """`split` with at most so many training rows."""
    if len(split.train) <= rows:
        return split
    drawn = np.random.default_rng(seed).permutation(split.train)[: int(rows)]
    return split._replace(train=np.sort(drawn))
