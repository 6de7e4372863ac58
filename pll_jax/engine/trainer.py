"""Training one pack: host arrays in, compiled programs, outcomes out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from pll_jax import metrics
from pll_jax.data.scalers import Scaler
from pll_jax.engine import programs
from pll_jax.engine.hardware import Hardware
from pll_jax.engine.lane_inputs import Prepared
from pll_jax.engine.placement import Placement, repeat_last
from pll_jax.engine.planning import Pack
from pll_jax.engine.programs import CURVE_PARTS, Arrangement, LaneInputs
from pll_jax.engine.progress import Progress
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.engine.scoring import run_scores, score_parts
from pll_jax.methods.base import Method
from pll_jax.methods.member import Member


class Checkpoint(NamedTuple):
    """All that a pack has done so far."""

    steps: int
    state: Any
    history: list[dict[str, np.ndarray]]  # For each stretch, arrays of (lanes, settings, steps).

    def joined_history(self) -> dict[str, np.ndarray]:
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=2), *self.history or [{}])

    def arrays(self) -> dict[str, np.ndarray]:
        """Named arrays that `restored` takes back. The state is bytes, so any dtype survives."""
        leaves = jax.device_get(jax.tree.leaves(self.state))
        state = {f"state/{i}": np.frombuffer(x.tobytes(), np.uint8) for i, x in enumerate(leaves)}
        history = {f"history/{name}": values for name, values in self.joined_history().items()}
        return {"steps": np.array(self.steps), **state, **history}

    def restored(self, arrays: dict[str, np.ndarray]) -> Checkpoint:
        """The checkpoint that `arrays` hold, with a state shaped like this one's."""
        leaves, structure = jax.tree.flatten(self.state)
        state = (arrays[f"state/{i}"].view(x.dtype).reshape(x.shape) for i, x in enumerate(leaves))
        history = {k.removeprefix("history/"): v for k, v in arrays.items() if "history/" in k}
        return Checkpoint(int(arrays["steps"]), jax.tree.unflatten(structure, state), [history])


class PackTrainer:
    """Holds one pack's arrays on the device, and trains it stretch by stretch."""

    def __init__(
        self,
        pack: Pack,
        runs: Sequence[Run],
        prepared: Prepared,
        wanted: Wanted,
        hardware: Hardware,
        code_digest: str,
        raise_if_stopped: Callable[[], None],
    ) -> None:
        by_lane = [[runs[position] for position in lane] for lane in pack.lanes]
        self._runs = {(i, j): run for i, lane in enumerate(by_lane) for j, run in enumerate(lane)}
        self._wanted, self._raise_if_stopped = wanted, raise_if_stopped
        self._run = first = by_lane[0][0]
        self.steps = first.method.steps
        self._curves = wanted.curves and pack.test_rows > 0

        self._placement = placement = (
            Placement.shared_by(pack.team)
            if pack.team
            else Placement(len(pack.lanes), hardware.devices)
        )
        self._scalers, inputs = zip(*prepared, strict=True)
        varying = tuple(each and pack.runs_per_lane > 1 for each in pack.varying)
        methods = [_stacked_settings(lane, pack.runs_per_lane, varying) for lane in by_lane]
        self._arrangement = Arrangement(
            placement.lanes,
            pack.runs_per_lane,
            pack.stretch,
            varying,
            hardware.on_cpu,
            placement.mesh,
            pack.effort,
            code_digest,
        )
        ready = (_with_held_out_prepared(first.method, lane) for lane in inputs)
        lanes = list(zip(methods, ready, strict=True))
        self._arguments: Any = (self._arrangement, *placement.stacked(lanes))

    def start(self) -> Checkpoint:
        return Checkpoint(0, programs.start(*self._arguments), [])

    def train(
        self,
        checkpoint: Checkpoint,
        after_stretch: Callable[[Checkpoint], None],
        progress: Progress,
    ) -> list[Outcome]:
        """Carry on from `checkpoint` to the last step, or until every run has settled."""
        placed = jax.device_put(checkpoint.state, self._placement.sharding)
        checkpoint = checkpoint._replace(state=placed)
        settled = np.ones((self._arrangement.lanes, self._arrangement.runs_per_lane), bool)
        while checkpoint.steps < self.steps:
            state, history, settled = self._advance(checkpoint.state, np.int32(checkpoint.steps))
            for place, run in self._runs.items() if progress.watch else ():
                progress.tell(run, checkpoint.steps, _history(run, _at(history, place)))
            steps = checkpoint.steps + self._arrangement.stretch
            checkpoint = Checkpoint(steps, state, [*checkpoint.history, history])
            if settled.all() or steps == self.steps:
                break
            after_stretch(checkpoint)

        results = self._finish(checkpoint.state)
        results |= {"settled": settled, "history": checkpoint.joined_history()}
        return [
            _outcome(run, self._scalers[place[0]], _at(results, place), self._wanted)
            for place, run in self._runs.items()
        ]

    def _advance(self, state: Any, first: np.int32) -> tuple[Any, dict[str, Any], np.ndarray]:
        state, *report = programs.advance(*self._arguments, state, first, self._curves)
        return state, *self._to_host(report)

    def _finish(self, state: Any) -> dict[str, Any]:
        return self._to_host(programs.finish(*self._arguments, state, self._wanted))

    def _to_host(self, tree: Any) -> Any:
        """NumPy arrays that start with both axes, (lanes, settings)."""
        sizes = (self._arrangement.lanes, self._arrangement.runs_per_lane)
        present = sum(size > 1 for size in sizes)
        return jax.tree.map(lambda x: x.reshape(*sizes, *x.shape[present:]), jax.device_get(tree))


def _with_held_out_prepared(method: Method, lane: LaneInputs) -> LaneInputs:
    if lane.held_out is None:
        return lane
    rows = method.prepare_held_out(lane.data, lane.held_out.features)
    return lane._replace(held_out=lane.held_out._replace(features=rows))


def _stacked_settings(lane: list[Run], runs_per_lane: int, varying: tuple[bool, ...]) -> Method:
    """One method for a lane, whose `varying` leaves have a settings axis."""
    settings = [jax.tree.leaves(run.method) for run in repeat_last(lane, runs_per_lane)]
    columns = zip(zip(*settings, strict=True), varying, strict=True)
    arrays = (np.array(values if varies else values[0]) for values, varies in columns)
    leaves = [x.astype(np.float32) if x.dtype.kind == "f" else x for x in arrays]
    return jax.tree.unflatten(jax.tree.structure(lane[0].method.for_tracing()), leaves)


def _outcome(run: Run, scaler: Scaler, result: dict[str, Any], wanted: Wanted) -> Outcome:
    train, test, _ = run.split
    history = _history(run, result["history"])
    if not result["finite"]:
        return Outcome(finite=False, history=history)

    def unpadded(name: str, rows: np.ndarray) -> Any:
        return result[name][: len(rows)] if name in result and len(rows) else None

    held_out = unpadded("held_out", test)
    return Outcome(
        finite=True,
        metrics=run_scores(
            run, held_out, unpadded("within", test), unpadded("disambiguated", train)
        ),
        parts=score_parts(run, held_out),
        history=history,
        settled=bool(result["settled"]) or not run.method.expects_to_settle,
        held_out=held_out if wanted.predictions else None,
        member=Member(run.method, scaler, result["params"]) if "params" in result else None,
        beliefs=unpadded("distributions", train),
    )


def _history(run: Run, record: dict[str, Any]) -> dict[str, np.ndarray]:
    labels, candidates = run.data.labels[run.split.test], run.data.candidates[run.split.test]
    history = {name: values[record["taken"]] for name, values in record.items() if name != "taken"}
    if parts := [history.pop(name)[:, : len(labels)] for name in CURVE_PARTS if name in history]:
        history |= metrics.curves(*parts, candidates, labels)  # type: ignore[call-arg]
    return {name: values.astype(np.float32) for name, values in history.items()}


def _at(tree: Any, place: tuple[int, int]) -> Any:
    return jax.tree.map(lambda x: x[place], tree)
