"""`auto`: race a portfolio on the training rows, and average the settings that do well."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pll_jax import _checks
from pll_jax.data import splits
from pll_jax.data.dataset import Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.data.splits import Split
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run
from pll_jax.errors import UnsuitableDataError
from pll_jax.fitted.calibration import Tempering
from pll_jax.fitted.model import Fit, Model
from pll_jax.host.base import HostLearner
from pll_jax.host.uncompiled import UncompiledKernel
from pll_jax.host.wrong_sets import wrong_share
from pll_jax.methods.kernel.loo_kernel import LooKernel
from pll_jax.methods.settings import static
from pll_jax.tuning.auto.judge import Judge
from pll_jax.tuning.auto.portfolio import BALANCE, LEAST_ROWS, is_network, most_rows, portfolio
from pll_jax.tuning.auto.race import Entrant, Race
from pll_jax.tuning.calibrating import ENOUGH_ROWS, from_sets
from pll_jax.tuning.entries import describe
from pll_jax.tuning.held_out import held_out_probabilities
from pll_jax.tuning.selection import INNER_FOLDS

_ROWS_WITHOUT_HEAT = 2000  # A larger table is first raced on a sample.
_SAMPLES_FOR_A_SECOND_CHANCE = 4  # On so many times the sample's rows, another family may lead.
_SHOWN_SETTINGS = ("model", "scaling", "kernel", "gamma")


def _share_or_auto(value: Any) -> float | str:
    try:
        return "auto" if value == "auto" else _checks.below_one(value)
    except ValueError as error:
        raise ValueError(f"auto, or {error}") from None


class Auto(HostLearner):
    """Race trees, kernels and networks on held-out rows, and average the good ones.

    `budget` is roughly the most seconds of one CPU core to spend on a fit. It is turned into
    settings and rows by the data's shape and not by a clock, so a seed gives one model.
    """

    name: str = static(default="auto")
    budget: float = static(default=120.0, check=_checks.positive)
    balance: float = static(default=BALANCE, check=_checks.fraction)
    noise: Any = static(default="auto", check=_share_or_auto)

    @property
    def model_name(self) -> str:
        return "ensemble"

    def count_runs(self, data: Dataset) -> int:
        fits = INNER_FOLDS + 1 + (len(data) > _ROWS_WITHOUT_HEAT)
        return fits * len(portfolio(data, self.budget))

    def fit(self, data: Dataset, seed: int, driver: Driver) -> Fit:
        noise, balance = self.noise, self.balance
        if data.votes:  # Their weighing has allowed for wrong votes and for the classes' sizes.
            noise, balance = 0.0 if noise == "auto" else noise, balance * ("balance" in self.pinned)
        elif noise == "auto":
            noise = wrong_share(data, driver)
        search = _Search(data, self.budget, noise, seed, driver)
        settings = portfolio(data, self.budget, balance)
        if len(data) > _ROWS_WITHOUT_HEAT:
            settings = search.finalists(settings)
        return search.ensemble(settings)


class _Search:
    def __init__(
        self, data: Dataset, budget: float, noise: float, seed: int, driver: Driver
    ) -> None:
        self._noise = noise
        self._data, self._budget, self._seed, self._driver = data, budget, seed, driver
        self._units = independent_units(data)
        self._judge = Judge(data, self._units)
        self._lots = np.random.default_rng(seed).permutation(len(data))  # A sample takes the least.
        self._outcomes: list[Outcome] = []

    def finalists(self, settings: list[Any]) -> list[Any]:
        """The best trees and kernel of a heat on a sample; and the networks, which need rows."""
        runners = [setting for setting in settings if not is_network(setting)]
        sample = self._sample(splits.whole(len(self._data)), 2 * LEAST_ROWS)
        heat = self._race(runners, sample, held_out=1 - LEAST_ROWS / len(sample.train))
        places = list(heat.leaders())
        if len(self._data) >= _SAMPLES_FOR_A_SECOND_CHANCE * LEAST_ROWS:
            places += heat.standings()
        best = {runners[place].model_name: runners[place] for place in reversed(places)}
        self._outcomes += [outcome for _, outcome in heat.trained]
        return [*best.values(), *filter(is_network, settings)]

    def ensemble(self, settings: list[Any]) -> Fit:
        """The winners of a race on all rows."""
        data, race = self._data, self._race(settings, splits.whole(len(self._data)))
        winners = race.winners() if settings else []
        outcomes = self._outcomes + [outcome for _, outcome in race.trained]
        if not winners:
            raise UnsuitableDataError(str(failures.total_failure("auto", outcomes)))

        tempering_of = self._temperings(race)
        members, distributions = [], np.zeros(data.candidates.shape, np.float32)
        for weight, (_, full) in winners:
            fit = race[full].fit
            assert fit is not None
            members.append(
                fit.model.members[0]._replace(weight=weight, tempering=tempering_of(full))
            )
            distributions += weight * fit.widened(data, full.split.train).label_distributions
        shown = (*_SHOWN_SETTINGS, *["noise"] * bool(self._noise))
        lines = tuple(f"{m.weight:.2f} x {describe(m.method, shown)}" for m in members)
        held_out = functools.partial(
            held_out_probabilities,
            [(weight, entrant.folds) for weight, entrant in winners],
            [(run, outcome) for run, outcome in race.trained if run.split.path],
            self._judge.weights,
            self._units,
            self._driver,
            data.candidates.shape,
            tempered=lambda run, probabilities: tempering_of(run)(probabilities),
            kept={},
        )
        calibration = from_sets(held_out(ENOUGH_ROWS, chooses_afresh=False), data, self._noise)
        failed, reason = sum(not each.finite for each in outcomes), failures.refusal(outcomes)
        return Fit(
            Model(tuple(members), data.classes, calibration),
            distributions,
            lines,
            held_out,
            search={
                "runs": len(outcomes),
                "failed_runs": failed,
                "members": list(lines),
                "noise": self._noise,
            },
            omission=reason and f"auto left out a part of its portfolio. {reason}",
        )

    def _temperings(self, race: Race) -> Callable[[Run], Tempering]:
        """For a run, what calibrates its setting on the folds that it has raced on."""
        known: dict[int, Tempering] = {}

        def tempering_of(run: Run) -> Tempering:
            if id(run.method) not in known:
                held_out = np.full(self._data.candidates.shape, np.nan, np.float32)
                for other, outcome in race.trained:
                    if other.method is run.method and other.split.path and outcome.finite:
                        held_out[other.split.test] = outcome.held_out
                known[id(run.method)] = from_sets(held_out, self._data, self._noise).tempering
            return known[id(run.method)]

        return tempering_of

    def _race(self, settings: list[Any], parent: Split, held_out: float | None = None) -> Race:
        """On folds of `parent`, or on one split that holds out this share."""
        folds = splits.at_most_folds(parent, INNER_FOLDS, self._seed, self._units)
        if folds and held_out:
            folds = splits.holdouts(parent, 1, held_out, self._seed, self._units)
        # With a row to predict, a network's full fit shares its compiled programs with its folds.
        full = Split(parent.train, parent.train[:1])

        def entrant(setting: Any) -> Entrant:
            setting = setting.with_settings(noise=self._noise)
            rows = most_rows(setting, self._data, self._budget)
            is_exact = isinstance(setting, LooKernel) and setting.is_exact(
                min(rows, len(full.train))
            )
            if is_exact and self._driver.hardware.on_cpu:
                setting = UncompiledKernel(kernel=setting)
            its_splits = (self._sample(split, rows) for split in (*folds, full))
            *runs, last = (Run(setting, self._data, split, self._seed) for split in its_splits)
            return Entrant(runs, last)

        return Race(list(map(entrant, settings)), self._judge, self._driver)

    def _sample(self, split: Split, rows: float) -> Split:
        """`split` with at most so many training rows."""
        if len(split.train) <= rows:
            return split
        drawn = np.argsort(self._lots[split.train])[: int(rows)]
        return split._replace(train=split.train[np.sort(drawn)])
