"""What the scripts share: their flags, and the loop that fills a summary cell by cell."""

import argparse
import dataclasses
import fnmatch
import functools
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pll_jax
from experiments import _sets, _summaries
from pll_jax.cli.method_flags import find_method
from pll_jax.fitting.entries import learner

Grid = Mapping[str, Any]

_RESULTS = Path(__file__).parent.parent / "results"
_QUICK_SETTINGS = {"epochs": 2, "rounds": 2}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Study:
    """A full protocol. Fields that are not described go to `pll_jax.compare` as they are."""

    datasets: Sequence[str]
    methods: Mapping[str, Grid]  # Each with the axes that replace those of its default grid.
    protocol: str
    flips: Sequence[str] = ()
    train_rows: int | None = None  # Train on so many rows drawn at random, and test on others.
    vary: Grid = dataclasses.field(default_factory=dict)
    seeds: int = 1
    select: str = "likelihood"
    validation: float | None = None
    curve: str | None = None  # The history that the summary keeps.
    fixed: Callable[[str], Grid] | None = None  # A method's one setting under --fixed.
    shared: Mapping[str, str] = dataclasses.field(default_factory=dict)  # Whose runs a method gets.
    quick: Sequence[str] = ()  # The sets that --quick imitates, if not just the first.


class _Job(NamedTuple):
    """One call of `compare`."""

    datasets: Sequence[str]
    method: str
    options: dict[str, Any]
    curve: str | None
    reduced: list[str]
    train_rows: int | None


def run(name: str, description: str | None, *studies: Study, small: Sequence[Study] = ()) -> None:
    """Run the part of `studies`, or with --small of those, that the command line asks for."""
    parser = _parser(name, description, has_fixed=any(study.fixed for study in studies))
    if small:
        parser.add_argument("--small", action="store_true", help="the protocol for a CPU")
    args = parser.parse_args()
    try:
        studies = _with_own_methods(small if small and args.small else studies, args)
        _check_choices(args, studies)
        jobs = [job for study in studies for job in _jobs(study, args)]
        _execute(name, jobs, args)
    except pll_jax.InputError as error:
        parser.exit(2, f"error: {error.with_flags}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted. The same command carries on.\n")


def _parser(name: str, description: str | None, *, has_fixed: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m experiments.{name}", description=description, allow_abbrev=False
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="try the script on made-up data, in a scratch folder")
    add("--shuffled", action="store_true", help="shuffle the rows' labels, in a scratch folder")
    add("--dry-run", action="store_true", help="count the runs and train nothing")
    add("--out", type=Path, metavar="DIR", help="keep the runs and the summary in this folder")
    add = parser.add_argument_group("run a part").add_argument
    add("--datasets", metavar="A,B")
    add("--methods", metavar="A,B", help="names, or my_file.py:mine to add a method of your own")
    add("--flips", nargs="+", metavar="PATTERN", help="such as pair:0.2, 'binomial*' or '*r=2'")
    add = parser.add_argument_group("reduce the protocol; the summary records how").add_argument
    add("--seeds", type=_count, metavar="N")
    add("--rows", type=_count, metavar="N", help="use at most N rows of each set")
    add("--set", action="append", default=[], metavar="KEY=V1,V2", help="or METHOD.KEY=V1,V2")
    add("--validation", type=float, metavar="SHARE", help="rank settings on this share of rows")
    add("--protocol", help="cv5, for example")
    parser.set_defaults(fixed=False)
    if has_fixed:
        add("--fixed", action="store_true", help="one tuned setting in place of the grid")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number of 1 or more")
    return int(text)


def _with_own_methods(studies: Sequence[Study], args: argparse.Namespace) -> tuple[Study, ...]:
    """`studies`, with the methods from the user's files added once to each problem."""
    own = [name for name in _chosen(args.methods, []) if ":" in name]
    problems, extended = set(), []
    for study in studies:
        if (problem := (*study.datasets, *study.flips)) not in problems:
            added = {name: _borrowed_settings(study, name) for name in own}
            study = dataclasses.replace(study, methods={**study.methods, **added})
        problems.add(problem)
        extended.append(study)
    return tuple(extended)


def _borrowed_settings(study: Study, method: str) -> Grid:
    """Those of the rival that is most like `method`: the first with the most keys in common."""
    return max((_known_to(method, grid) for grid in study.methods.values()), key=len)


def _check_choices(args: argparse.Namespace, studies: Sequence[Study]) -> None:
    """Refuse a flag that would silently match nothing."""
    for flag in ("datasets", "methods"):
        known = dict.fromkeys(name for study in studies for name in getattr(study, flag))
        for name in _chosen(getattr(args, flag), []):
            if name not in known:
                raise pll_jax.InputError(f"--{flag} takes {', '.join(known)}; not {name!r}.")
    flips = [flip for study in studies for flip in study.flips]
    for pattern in args.flips or []:
        if not fnmatch.filter(flips, pattern):
            known_flips = " ".join(flips) or "nothing in this experiment"
            raise pll_jax.InputError(f"--flips takes {known_flips}; not {pattern!r}.")
    methods = _chosen(args.methods, [name for study in studies for name in study.methods])
    for text in args.set:
        if "=" not in text or not any(_assignments([text], method) for method in methods):
            raise pll_jax.InputError(f"--set {text} fits none of the methods. Write KEY=V1,V2.")


def _chosen(text: str | None, default: Sequence[str]) -> Sequence[str]:
    return [name.strip() for name in text.split(",")] if text else default


def _assignments(texts: list[str], method: str) -> dict[str, list[str]]:
    """The part of --set that is for `method`. Its own keys come last, and so win."""
    pairs = [text.split("=", 1) for text in texts]
    axes = {}
    for full_key, values in sorted(pairs, key=lambda pair: "." in pair[0]):
        owner, _, key = full_key.rpartition(".")
        if owner in ("", method, _method(method).name):
            axes[key] = values.split(",")
    return _known_to(method, axes)


def _known_to(method: str, axes: Grid) -> dict[str, Any]:
    return {key: value for key, value in axes.items() if key in _method(method).settings}


@functools.cache
def _method(name: str) -> Any:
    return learner(find_method(name))


def _jobs(study: Study, args: argparse.Namespace) -> Iterator[_Job]:
    datasets = (study.quick or study.datasets[:1]) if args.quick else study.datasets
    datasets = [name for name in _chosen(args.datasets, datasets) if name in study.datasets]
    methods = _chosen(args.methods, list(study.methods)[: 1 if args.quick else None])
    patterns = args.flips or ["*"]
    flips = [flip for flip in study.flips if any(fnmatch.fnmatch(flip, p) for p in patterns)]
    if study.flips and not flips:
        return
    for method in (method for method in methods if method in study.methods):
        options, reduced = _options(study, method, args)
        options["flip"] = flips[: 2 if args.quick else None]
        yield _Job(datasets, method, options, study.curve, reduced, study.train_rows)


def _options(study: Study, method: str, args: argparse.Namespace) -> tuple[dict, list[str]]:
    """The arguments of `compare`, and how they depart from the full protocol."""
    grid, vary, reduced = dict(study.methods[method]), _known_to(method, study.vary), []
    if args.quick:
        grid, vary = _first_two(grid) | _known_to(method, _QUICK_SETTINGS), _first_two(vary)
        grid |= {"hidden": "8"} if "hidden" in grid else {}
        reduced.append("made-up data")
    if args.fixed and study.fixed:
        grid |= _known_to(method, study.fixed(method))
        reduced.append("one tuned setting in place of the grid")
    for key, values in _assignments(args.set, method).items():
        if key in vary:  # Fewer points of a curve, each of them in full.
            vary[key] = values
        elif values != [str(grid.get(key))]:
            grid[key] = values
            reduced.append(f"{key}={','.join(values)}")
    options = {"grid": grid, "vary": vary, "select": study.select, "race": False}
    for key in ("seeds", "protocol", "validation"):
        full, asked = getattr(study, key), getattr(args, key)
        options[key] = full if asked is None else asked
        if options[key] != full:
            reduced.append(f"{key}: {asked} in place of {full or 'inner folds'}")
    return options | {"curves": study.curve == "accuracy"}, reduced


def _first_two(grid: Grid) -> dict[str, Any]:
    return {key: axis[:2] if isinstance(axis, tuple) else axis for key, axis in grid.items()}


def _execute(name: str, jobs: list[_Job], args: argparse.Namespace) -> None:
    scratch = args.quick or args.shuffled
    elsewhere = args.out or (Path(tempfile.mkdtemp(prefix=f"{name}-")) if scratch else None)
    out, summary = elsewhere or _RESULTS / name, (elsewhere or _summaries.FOLDER) / f"{name}.json"
    for dataset in dict.fromkeys(dataset for job in jobs for dataset in job.datasets):
        whole = _sets.made_up(dataset) if args.quick else _sets.published(dataset)
        if whole is None:
            continue
        its_jobs = [job for job in jobs if dataset in job.datasets]
        if train_rows := its_jobs[0].train_rows:
            whole = _sets.drawn(whole, train_rows)
        data = _sets.capped(whole, args.rows)
        altered = [f"{len(data):,} of {len(whole):,} rows"] if len(data) < len(whole) else []
        if args.shuffled:
            data, altered = _sets.shuffled(data), [*altered, "shuffled labels"]
        # A mistake in a flag shows here, before anything is trained.
        plans = [
            pll_jax.compare(data, _method(job.method), dry_run=True, **job.options)
            for job in its_jobs
        ]
        for job, plan in zip(its_jobs, plans, strict=True):
            print(f"{dataset}, {job.method}: {sum(r['runs'] for r in plan.rows)} runs", flush=True)
            if args.dry_run:
                continue
            try:
                result = pll_jax.compare(data, _method(job.method), out=out, **job.options)
            except pll_jax.InputError as error:  # Such as too little memory for this method.
                print(f"Skipping {job.method} on {dataset}. {error}", file=sys.stderr)
                continue
            print(result, end="\n\n", flush=True)
            origin = {"reduced": job.reduced + altered, "command": _command(name, args)}
            cells = [
                _summaries.cell(row, dataset=dataset, curve=job.curve, **origin)
                for row in result.rows
            ]
            if left_out := _summaries.merge(summary, cells):
                print(f"The summary keeps its {len(left_out)} full cells.", file=sys.stderr)
    if out.exists() and not args.dry_run:
        print(f"For tables and figures: pll-jax report {out}", file=sys.stderr)


def _command(name: str, args: argparse.Namespace) -> str:
    """The command line, less the folder, which means nothing on another machine."""
    words = ["python", "-m", f"experiments.{name}"]
    for key, value in vars(args).items():
        if key == "set":
            words += [word for text in value for word in ("--set", text)]
        elif value is True:
            words.append(f"--{key}")
        elif value and key != "out":
            words += [f"--{key}", *(value if isinstance(value, list) else [str(value)])]
    return shlex.join(words)
