"""The one driver: it takes any list of runs, of any methods, and returns their outcomes."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures
from typing import Any, TypeVar

import jax

from pll_jax.data.dataset import Dataset
from pll_jax.engine import digests, hardware
from pll_jax.engine.feeding import FedTrainer
from pll_jax.engine.hosted import hosted_outcome
from pll_jax.engine.lane_inputs import Preparer, RefusedLanesError
from pll_jax.engine.ledger import Ledger, Store
from pll_jax.engine.planning import Pack, can_share_batches, lanes_of, plan, plan_among
from pll_jax.engine.progress import Progress, Watch
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.engine.stopwatch import Stopwatch
from pll_jax.engine.trainer import Checkpoint, PackTrainer
from pll_jax.engine.user_code import code_digests
from pll_jax.engine.weighings import Weighings
from pll_jax.errors import InputError, UnsuitableDataError

T = TypeVar("T")

CHECKPOINT_SECONDS = 15.0


class Driver:
    """Runs studies on this process's devices.

    Args:
        memory: The budget for each device; see `hardware.detect`.
        store: Runs found there are not repeated, and new ones are added as they finish. Under
            `jax.distributed`, processes that share a store share out the work.
        progress: Whether to show a bar on standard error; or a function to call with each `Epoch`.
    """

    def __init__(
        self,
        *,
        memory: int | str | None = None,
        store: Store | None = None,
        progress: Watch | bool | None = None,
    ) -> None:
        if not (callable(progress) or progress in (True, False, None)):
            raise InputError(f"progress must be True, False or a function, and not {progress!r}.")
        self.hardware = hardware.detect(memory)
        self._asked_budget = hardware.asked_budget(memory)
        self.store = store
        self.reused_runs = 0
        self.shows_progress = progress
        self.weighings = Weighings()
        self._inputs = weakref.WeakKeyDictionary[Dataset, dict[Any, Dataset]]()

    def execute(
        self,
        runs: Sequence[Run],
        wanted: Wanted,
        title: str = "",
        *,
        on_every_host: bool = False,
        others: Sequence[Run] = (),
    ) -> list[Outcome]:
        """The outcome of each run, in order. A run that fails affects no other.

        With a store, or if they all make this call `on_every_host`, hosts that outnumber the runs
        of a network train each one together. `others` are not trained, but other calls may train
        them, and can then share this one's compiled programs.
        """
        runs = [run._replace(data=self._taken_by(run.method, run.data)) for run in runs]
        codes = code_digests(runs) if self.store else [""] * len(runs)
        ledger = self._ledger(runs, wanted, codes) if self.store else None
        together = self._hosts_together(runs) if ledger or on_every_host else None
        outcomes = self._reused(ledger) if ledger else {}
        positions: Sequence[int] = range(len(runs))
        if ledger and jax.process_count() > 1 and not together:
            # Shared out before planning, since hosts that differ in size would plan differently.
            lane_by_lane = [each for lane in lanes_of(runs, positions) for each in lane]
            positions = _for_this_host(lane_by_lane)
        # Planned before finished runs are taken out, so a resumed study gets the same packs.
        packs = plan_among(runs, others, wanted, together or self.hardware, positions)
        pool = _PackPool(runs, wanted, self, ledger, codes)
        outcomes |= pool.run(packs, outcomes, title)
        return _in_order(ledger.completed(outcomes) if ledger else outcomes)

    def execute_part(
        self, runs: Sequence[Run], part: Collection[int], wanted: Wanted, title: str
    ) -> dict[int, Outcome]:
        """The outcomes at the positions in `part`, which are not stored.

        They are padded as if all `runs` were trained, so that parts share their programs. An
        accelerator also trains and returns the rest of their packs, since each part of a pack
        would have a shape of its own to compile.
        """
        positions = range(len(runs))
        packs = plan(runs, wanted, self.hardware, positions)
        skipped = set(positions) - set(part)
        if not self.hardware.on_cpu:
            packs = [pack for pack in packs if not skipped.issuperset(pack.positions)]
            skipped = set()
        pool = _PackPool(runs, wanted, self, None, [""] * len(runs))
        return pool.run(packs, skipped, title)

    def remembered(
        self, runs: Sequence[Run], wanted: Wanted, outcome_of: Callable[[Run], Outcome]
    ) -> list[Outcome]:
        """For runs that are whole fits: resumed, timed and shared among hosts as others are."""
        ledger = self._ledger(runs, wanted, [""] * len(runs)) if self.store else None
        outcomes = self._reused(ledger) if ledger else {}
        for i in (i for i in _for_this_host(range(len(runs))) if i not in outcomes):
            with Stopwatch() as clock:
                outcome = outcome_of(runs[i])
            outcomes[i] = dataclasses.replace(outcome, seconds=clock.seconds)
            if ledger:
                ledger.record({i: outcomes[i]})
        return _in_order(ledger.completed(outcomes) if ledger else outcomes)

    def _taken_by(self, method: Any, data: Dataset) -> Dataset:
        """A network that starts with an encoder takes tokens or pixels in place of features."""
        if not (encoder := getattr(method, "pretrained", None)):
            return data
        from pll_jax.io.content.encoder_inputs import as_inputs

        if encoder not in (known := self._inputs.setdefault(data, {})):
            known[encoder] = as_inputs(data, encoder)
        return known[encoder]

    def _ledger(self, runs: Sequence[Run], wanted: Wanted, codes: list[str]) -> Ledger:
        assert self.store
        keys = digests.run_keys(runs, codes, wanted)
        return Ledger(self.store, runs, keys, self._asked_budget, wanted)

    def _hosts_together(self, runs: Sequence[Run]) -> hardware.Hardware | None:
        are_few = len(runs) < jax.process_count()
        can_share = are_few and all(can_share_batches(run.method, run.data) for run in runs)
        return self.hardware.of_all_hosts() if can_share else None

    def _reused(self, ledger: Ledger) -> dict[int, Outcome]:
        finished = ledger.finished()
        self.reused_runs += len(finished)
        return finished


def _in_order(outcomes: dict[int, Outcome]) -> list[Outcome]:
    return [outcomes[position] for position in range(len(outcomes))]


def _for_this_host(work: Sequence[T]) -> Sequence[T]:
    host, hosts = jax.process_index(), jax.process_count()
    return work[len(work) * host // hosts : len(work) * (host + 1) // hosts]


class _StoppedError(Exception):
    """Ends a worker thread when the study is interrupted."""


@dataclasses.dataclass
class _PackPool:
    """The packs of one call of `execute`, and the threads that train them."""

    runs: Sequence[Run]
    wanted: Wanted
    driver: Driver
    ledger: Ledger | None
    codes: list[str]
    stop: threading.Event = dataclasses.field(default_factory=threading.Event)
    bar: Progress = dataclasses.field(init=False)
    prepare: Preparer = dataclasses.field(init=False)
    device_locks: dict[Any, threading.Lock] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.hardware = self.driver.hardware
        self.prepare = Preparer(self.runs, self.hardware.devices, self.driver.weighings)

    def run(self, packs: list[Pack], skipped: Collection[int], title: str) -> dict[int, Outcome]:
        pending = [left for pack in packs if (left := pack.without(skipped))]
        if not pending:
            return {}
        runs = sum(len(pack.positions) for pack in pending)
        with Progress(self.runs, runs, title, self.driver.shows_progress) as self.bar:
            return self._in_threads(pending)

    def _in_threads(self, packs: list[Pack]) -> dict[int, Outcome]:
        room_for = self.hardware.memory // max(1, *(pack.memory for pack in packs))
        threads = max(1, min(self.hardware.threads, len(packs), room_for))
        # Where there are several devices, each team has a thread, and takes one pack at a time.
        teams = len({pack.team[0] for pack in packs if pack.team})
        if teams > 1:
            threads = room_for = teams
            self.device_locks = {device: threading.Lock() for device in self.hardware.devices}
        # Packs that would be left for a last round, with cores idle, join the first instead.
        left_over = len(packs) % threads
        first_round = threads + left_over if threads + left_over <= room_for else threads
        pool, extra = futures.ThreadPoolExecutor(threads), futures.ThreadPoolExecutor(threads)
        outcomes: dict[int, Outcome] = {}
        try:
            train = self._train_and_record
            tasks = [pool.submit(train, pack, first_round) for pack in packs[:threads]]
            tasks += [extra.submit(train, pack, first_round) for pack in packs[threads:first_round]]
            tasks += [pool.submit(train, pack, threads) for pack in packs[first_round:]]
            for task in futures.as_completed(tasks):
                outcomes |= task.result()
        except BaseException:
            self.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            extra.shutdown()
        return outcomes

    def _train_and_record(self, pack: Pack, threads: int) -> dict[int, Outcome]:
        self._raise_if_stopped()
        positions = pack.positions
        keys = [self.ledger.keys[position] for position in positions] if self.ledger else []
        layout = (pack.runs_per_lane, pack.train_rows, pack.stretch, len(self.hardware.devices))
        name = digests.digest(keys, *layout)  # A checkpoint suits no other layout.
        with self._holding_devices(pack), Stopwatch() as clock:
            outcomes = self._train_or_refuse(pack, name)
        share = clock.seconds / threads / len(positions)
        timed = {i: dataclasses.replace(outcomes[i], seconds=share) for i in positions}
        if self.ledger:
            timed = self.ledger.record(timed)
            self.ledger.store.discard(name)
        return timed

    @contextlib.contextmanager
    def _holding_devices(self, pack: Pack) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for device, lock in self.device_locks.items():
                if device in pack.team or not pack.team:
                    held.enter_context(lock)
            yield

    def _train_or_refuse(self, pack: Pack, name: str) -> dict[int, Outcome]:
        """Lanes whose rows the method refuses leave the pack, and the others train."""
        try:
            return dict(zip(pack.positions, self._train(pack, name), strict=True))
        except RefusedLanesError as error:
            reasons = error.reasons
        except UnsuitableDataError as error:
            reasons = dict.fromkeys(pack.positions, str(error))
        self.bar.advance(len(reasons))
        refused = {i: Outcome(finite=False, refusal=reason) for i, reason in reasons.items()}
        rest = pack.without(refused)
        return refused | (self._train_or_refuse(rest, name) if rest else {})

    def _raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise _StoppedError

    def _train(self, pack: Pack, name: str) -> list[Outcome]:
        if pack.refusal:
            raise UnsuitableDataError(pack.refusal)
        if (run := self.runs[pack.positions[0]]).method.on_host:
            outcome = hosted_outcome(
                run, self.wanted, self.driver.weighings, self._raise_if_stopped
            )
            self.bar.advance(1)
            return [outcome]
        code = self.codes[pack.positions[0]]
        trainer = (FedTrainer if pack.team else PackTrainer)(
            pack,
            self.runs,
            self.prepare(pack),
            self.wanted,
            self.hardware,
            code,
            self._raise_if_stopped,
        )
        checkpoint, store = trainer.start(), self.ledger.store if self.ledger else None
        if store and (saved := store.restore(name)):
            checkpoint = checkpoint.restored(saved)
        shown, saved_at = 0.0, time.monotonic()

        def after_stretch(checkpoint: Checkpoint) -> None:
            nonlocal shown, saved_at
            done = len(pack.positions) * checkpoint.steps / trainer.steps
            self.bar.advance(done - shown)
            shown, stopping = done, self.stop.is_set()
            if store and (stopping or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
                store.checkpoint(name, checkpoint.arrays())
                saved_at = time.monotonic()
            if stopping:
                raise _StoppedError

        outcomes = trainer.train(checkpoint, after_stretch, self.bar)
        self.bar.advance(len(pack.positions) - shown)
        return outcomes
