"""Arranging runs for training.

A *lane* is a group of runs that differ only in continuous settings, and so share their rows. A
*pack* is a group of lanes that one compiled program trains together. It is trained in *stretches*
of a few steps, between which the host can report progress, save a checkpoint or stop. A pack that
has a *team* of devices is one lane, whose batches are fed to them from the host.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from pll_jax._numerics.compiler import LIGHTLY_COMPILED_CELLS, QUICK_TO_COMPILE_ROWS
from pll_jax.data.dataset import Dataset
from pll_jax.data.device_rows import CELLS_AT_ONCE
from pll_jax.data.disk_rows import is_on_disk
from pll_jax.data.features import is_sparse
from pll_jax.engine.hardware import Hardware
from pll_jax.engine.runs import Run, Wanted
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.base import Method

T = TypeVar("T")
Lane = tuple[int, ...]  # Positions of runs that share data, split, seed, scaling and statics.

# Past so many bytes or settings, merging more of them only pushes a step out of a core's cache.
_CPU_LANE_BYTES, _CPU_LANE_RUNS = 32 * 2**20, 32
_STEPS_PER_STRETCH, _STRETCHES = 10, 5  # Quick steps take longer ones, down to so many in a run.
_FED_AT_ONCE = 2  # One call's batches are in use while the next call's are read.
# Rows times bytes of settings that take a core about half a second to train for one epoch.
_CPU_STRETCH_WORK = 5e11
_COMPILING_WORK = 3e12  # In the same measure: a pack's three programs take about three seconds.
_LANE_OVERHEAD = 2  # Shuffling and gathering a lane's rows costs about as much as so many runs.


class Effort(NamedTuple):
    """How a CPU compiles a pack's programs; see `compiler.jitted`."""

    quick_to_compile: bool = False  # If `start` and `finish` take longer to compile than to run.
    lightly: bool = False  # If that holds of `advance` too.
    short_sums: bool = False


@dataclasses.dataclass(frozen=True)
class Pack:
    """Lanes that run together, padded to one size."""

    lanes: tuple[Lane, ...]
    runs_per_lane: int
    train_rows: int
    test_rows: int
    memory: int  # Bytes needed on each device.
    stretch: int = 1  # Steps between returns to the host.
    effort: Effort = dataclasses.field(default_factory=Effort)
    refusal: str | None = None
    team: tuple[Any, ...] = ()
    varying: tuple[bool, ...] = ()  # Which leaves of the method have a settings axis.
    work: int = 0  # Of each lane: a rough guess at its time.

    @property
    def positions(self) -> list[int]:
        return [position for lane in self.lanes for position in lane]

    def without(self, done: Collection[int]) -> Pack | None:
        """What is left of this pack. An untouched pack keeps its shape, and so its rounding."""
        left = self.only({*self.positions}.difference(done))
        if left is None or left == self:
            return left
        return dataclasses.replace(left, runs_per_lane=max(map(len, left.lanes)))

    def only(self, kept: Collection[int]) -> Pack | None:
        """Some of its runs, in lanes that are filled up to their former width."""
        lanes = (tuple(p for p in lane if p in kept) for lane in self.lanes)
        left = tuple(lane for lane in lanes if lane)
        return dataclasses.replace(self, lanes=left) if left else None


def lane_key(run: Run) -> Hashable:
    """Equal for runs that share their scaled rows, their `prepare` and their shuffling."""
    method, data, split, seed = run
    rows = (id(data), id(split.train), id(split.test), split.path)
    prepared_by = tuple(getattr(method, key) for key in method.prepare_reads)
    return _statics(method), rows, seed, method.scaling, prepared_by


def lanes_of(runs: Sequence[Run], positions: Iterable[int]) -> list[Lane]:
    lanes: dict[Hashable, list[int]] = collections.defaultdict(list)
    for position in positions:
        run = runs[position]
        lanes[position if run.method.on_host else lane_key(run)].append(position)
    return [tuple(lane) for lane in lanes.values()]


def plan(
    runs: Sequence[Run], wanted: Wanted, hardware: Hardware, positions: Iterable[int]
) -> list[Pack]:
    """Packs that cover the runs at `positions` with few compilations, each within budget."""
    alike: dict[Any, list[Lane]] = collections.defaultdict(list)
    hosted, lanes = [], lanes_of(runs, positions)
    teams = hardware.teams(sum(map(len, lanes)))
    for lane in lanes:
        run = runs[lane[0]]
        if run.method.on_host:
            rows = len(run.split.train)
            needed = sum(run.method.memory_for(run.data, rows))
            refusal = hardware.refusal(needed, run.method.name, rows)
            hosted.append(Pack((lane,), 1, 0, 0, 0 if refusal else needed, refusal=refusal))
            continue
        data = run.data
        form = (type(data.features), data.features.dtype, data.features.shape[1:], data.image_shape)
        # Columns that mark gaps widen the rows, and each data set has its own.
        sizes = (form, data.num_classes, data.allow_missing and id(data.features))
        alike[_statics(run.method), sizes].append(lane)

    in_turn = itertools.cycle(teams)
    programs = [
        _packs(similar, runs, wanted, hardware, len(teams[0]), in_turn)
        for group in alike.values()
        for similar in _of_similar_size(group, runs)
    ]
    # In turns, so that threads compile different programs and do not wait for the same one.
    return [pack for turn in itertools.zip_longest(*programs) for pack in turn if pack] + hosted


def plan_among(
    runs: Sequence[Run],
    others: Sequence[Run],
    wanted: Wanted,
    hardware: Hardware,
    positions: Sequence[int],
) -> list[Pack]:
    """As `plan`, for one stage of a race whose other stages train some of the `others`.

    A stage that has shapes of its own compiles anew. So it takes those of the whole race, unless
    their padding would take longer than that.
    """
    own = plan(runs, wanted, hardware, positions)
    if not (others and hardware.on_cpu and len(hardware.devices) == 1):
        return own
    everything, due = [*runs, *others], set(positions)
    whole = plan(everything, wanted, hardware, range(len(everything)))
    padded = [part for pack in whole if (part := pack.only(due))]
    waste = sum(pack.work for pack in padded) - sum(pack.work for pack in own)
    return own if waste > _COMPILING_WORK or any(pack.refusal for pack in padded) else padded


def can_share_batches(method: Any, data: Dataset) -> bool:
    """A linear model's step takes less time than devices need to add up their gradients."""
    is_network = isinstance(method, Method) and not method.keeps_rows
    return is_network and method.model_name != "linear" and not is_sparse(data.features)


def _statics(method: Method) -> Any:
    return jax.tree.structure(method.for_tracing())


def _of_similar_size(lanes: list[Lane], runs: Sequence[Run]) -> Iterator[list[Lane]]:
    """Divide lanes so that padding to a common size adds at most a third."""
    sizes = {lane: len(runs[lane[0]].split.train) for lane in lanes}
    while lanes:
        least = 0.75 * max(sizes[lane] for lane in lanes)
        yield [lane for lane in lanes if sizes[lane] >= least]
        lanes = [lane for lane in lanes if sizes[lane] < least]


def _packs(
    lanes: list[Lane],
    runs: Sequence[Run],
    wanted: Wanted,
    hardware: Hardware,
    team_size: int,
    teams: Iterator[tuple[Any, ...]],
) -> list[Pack]:
    method, data = runs[lanes[0][0]].method, runs[lanes[0][0]].data
    rows = max(len(runs[lane[0]].split.train) for lane in lanes)
    train_rows = _rounded_up(rows)
    test_rows = _rounded_up(max(len(runs[lane[0]].split.test) for lane in lanes))
    try:
        form, classes = method.intake(data).form, data.num_classes
    except UnsuitableDataError as error:
        return [Pack(tuple(lanes), len(lanes[0]), train_rows, test_rows, 0, refusal=str(error))]
    shares = team_size if can_share_batches(method, data) else 1
    is_slow = hardware.on_cpu and method.is_slow_in_loops
    is_fed = not method.keeps_rows and (shares > 1 or is_slow or is_on_disk(data.features))
    its_share = (
        method._replace(batch_size=math.ceil(method.batch_size / shares)) if shares > 1 else method
    )
    shared, step_bytes = its_share.memory_for(data, train_rows)
    held = train_rows + test_rows
    if is_fed and (is_on_disk(data.features) or not hardware.on_cpu):
        held = min(held, _FED_AT_ONCE * math.ceil(CELLS_AT_ONCE / data.num_features))
    shared += 2 * held * _row_bytes(data, form)  # Host and device.
    shared += 2 * (train_rows + test_rows) * classes
    outputs = 8 * classes * (test_rows + wanted.disambiguation * train_rows)
    per_run = step_bytes + outputs

    if refusal := hardware.refusal(shared + per_run, method.name, rows):
        return [Pack(tuple(lanes), len(lanes[0]), train_rows, test_rows, 0, refusal=refusal)]

    # A network's start and its predictions are little beside its epochs, however many runs follow.
    is_brief = wanted.model or not method.keeps_rows
    cells = train_rows * classes * sum(map(len, lanes))
    lightly = method.compiles_lightly and cells <= LIGHTLY_COMPILED_CELLS
    effort = Effort(
        quick_to_compile=lightly or (is_brief and train_rows <= QUICK_TO_COMPILE_ROWS),
        lightly=lightly,
        short_sums=method.sums_over_classes and form == "dense",
    )
    widest = (hardware.memory - shared) // per_run
    if hardware.on_cpu and method.merges_settings:
        widest = min(widest, max(1, _CPU_LANE_BYTES // per_run), _CPU_LANE_RUNS)
    widest = 1 if is_slow or shares > 1 else widest
    workers = max(hardware.threads, len(hardware.devices))
    runs_per_lane = _even_size(_width(lanes), widest, least_parts=math.ceil(workers / len(lanes)))
    varying = _varying_leaves(lanes, runs)
    lanes = [part for lane in lanes for part in _chunks(lane, runs_per_lane)]
    work = train_rows * step_bytes if hardware.on_cpu else 0  # Of one run, in one step.
    pack = functools.partial(
        Pack,
        runs_per_lane=runs_per_lane,
        train_rows=train_rows,
        test_rows=test_rows,
        effort=effort,
        varying=varying,
        work=work * (runs_per_lane + _LANE_OVERHEAD) * max(1, method.steps),
    )

    lane_bytes, devices = shared + runs_per_lane * per_run, len(hardware.devices)
    if is_fed:
        return [pack((lane,), memory=lane_bytes, team=next(teams)[:shares]) for lane in lanes]
    # On a CPU, lanes gain nothing from vmap: they run in threads, or one per device.
    most = 1 if hardware.on_cpu else hardware.memory // lane_bytes
    per_device = _even_size(math.ceil(len(lanes) / devices), most)
    # Between stretches a study can stop, and threads take turns on the cores.
    stretch = _stretch_length(method.steps, work * runs_per_lane)
    memory = per_device * lane_bytes
    lanes_per_pack = 1 if form == "sparse" else per_device * devices
    return [pack(chunk, memory=memory, stretch=stretch) for chunk in _chunks(lanes, lanes_per_pack)]


def _width(lanes: list[Lane]) -> int:
    """The one width, and so the one program, in which lanes of any widths are done soonest."""

    def cost(width: int) -> int:
        return (width + _LANE_OVERHEAD) * sum(math.ceil(len(lane) / width) for lane in lanes)

    return min(sorted({len(lane) for lane in lanes}), key=cost)


def _varying_leaves(lanes: list[Lane], runs: Sequence[Run]) -> tuple[bool, ...]:
    """Which of a method's leaves differ within any lane."""

    def varies(first: Any, *others: Any) -> bool:
        return any(other is not first and not np.array_equal(other, first) for other in others)

    settings = ([jax.tree.leaves(runs[position].method) for position in lane] for lane in lanes)
    return tuple(map(any, zip(*(map(varies, *lane) for lane in settings), strict=True)))


def _row_bytes(data: Dataset, form: str) -> int:
    if form == "sparse":
        return 8 + 16 * data.features.nnz // len(data)
    return data.num_features * (data.features.dtype.itemsize if form == "images" else 4)


def _stretch_length(steps: int, work_per_step: int) -> int:
    """Steps per call of `advance`. It divides `steps`, so that one length compiles.

    `work_per_step` is 0 where it is unknown.
    """
    most = max(_STEPS_PER_STRETCH, steps // _STRETCHES if work_per_step else 0)
    divisors = (n for n in range(1, min(most, steps) + 1) if steps % n == 0)
    return max((n for n in divisors if n * work_per_step <= _CPU_STRETCH_WORK), default=1)


def _rounded_up(rows: int) -> int:
    """A few rows more, so that data of nearly the same size finds its programs compiled."""
    unit = min(64, 2 ** max(5, rows.bit_length() - 6))
    return math.ceil(rows / unit) * unit


def _even_size(count: int, most: int, least_parts: int = 1) -> int:
    """The size of nearly equal parts of `count`, each at most `most`, that wastes least."""
    parts = min(count, max(math.ceil(count / most), least_parts))
    sizes = (math.ceil(count / n) for n in range(parts, min(count, 2 * parts) + 1))
    return min(sizes, key=lambda size: math.ceil(count / size) * size)


def _chunks(items: Sequence[T], size: int) -> list[tuple[T, ...]]:
    return [tuple(items[start : start + size]) for start in range(0, len(items), size)]
