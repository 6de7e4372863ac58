"""`compare`: methods tuned and tested under one protocol, as rows that print as a table."""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.splits import Split
from pll_jax.engine import digests
from pll_jax.engine.driver import Driver
from pll_jax.engine.progress import Watch
from pll_jax.engine.runs import Wanted
from pll_jax.errors import InputError, Option, unknown_name, warn
from pll_jax.fitting.entries import Entry, entries
from pll_jax.fitting.selection import Selection
from pll_jax.io.loading import load_data, read, read_like
from pll_jax.metrics import statistics
from pll_jax.reporting import terminal
from pll_jax.reporting.description import warn_of_separation
from pll_jax.reporting.sections import label_of, verdicts_against
from pll_jax.reporting.wording import Row, main_metric, problem_name
from pll_jax.study import corruption, evaluation, protocols
from pll_jax.study.flips import Flip, parse_flip
from pll_jax.study.results import ResultFolder
from pll_jax.study.sweep import checked_seeds
from pll_jax.study.tuning import Task, count_runs

SCHEMA_VERSION = 1


class Comparison:
    """The result of `compare`. It prints, and shows in a notebook, as a table.

    Attributes:
        rows: A dict for each data set, flip and method; docs/results-format.md lists the keys.
        reused_runs: How many runs were found in the result folder instead of trained.
        models: For each row, the model file of each seed and split; None where none was kept.
    """

    def __init__(self, rows: list[Row], reused_runs: int, models: list[list[Path | None]]) -> None:
        self.rows, self.reused_runs, self.models = rows, reused_runs, models

    def to_dict(self) -> dict[str, Any]:
        """What `pll-jax compare --json` prints.

        >>> list(pll_jax.compare("leaves.csv", ["loo-linear"], dry_run=True).to_dict())
        ['schema_version', 'results']
        """
        return {"schema_version": SCHEMA_VERSION, "results": self.rows}

    def __repr__(self) -> str:
        return terminal.as_text(self.rows)

    def _repr_html_(self) -> str:
        return terminal.as_html(self.rows)


class _Problem(NamedTuple):
    """A data set under one flip and protocol. Every method gets the same."""

    data: Dataset
    flip: Flip | None
    protocol: str
    splits: list[Split]
    validation: Dataset | None

    def tasks(self, seeds: list[int], *, flipped: bool) -> list[Task]:
        """A task for each seed and split. Each seed redraws the flips."""
        rows = protocols.protocol_rows(self.data, self.protocol, self.validation)
        tasks = []
        for seed in seeds:
            if self.flip and flipped:
                drawn = corruption.with_sets(self.data, self.flip, seed)
                # The seeds differ in their masks alone, and so share the features.
                joined = protocols.protocol_rows(drawn, self.protocol, self.validation)
                rows = joined.replace(features=rows.features)
            elif self.flip:  # Flipping would make the single candidates the true labels.
                rows = rows.replace(labels=rows.candidates.argmax(axis=1))
            tasks += [Task(rows, split, seed) for split in self._thinned_splits(seed)]
        return tasks

    def _thinned_splits(self, seed: int) -> list[Split]:
        """The splits without the training rows that the flip drops. All test rows stay."""
        kept = corruption.kept_rows(self.data, self.flip.steps if self.flip else (), seed)
        if kept.all():
            return self.splits
        thinned = [split._replace(train=split.train[kept[split.train]]) for split in self.splits]
        if not all(len(split.train) for split in thinned):
            raise InputError(
                f"The flip {self.flip} leaves a split of {self.data.name} no row to train on. "
                "Use a smaller ratio, or more data."
            )
        return thinned


def compare(
    data: Any,
    methods: Any,
    *,
    protocol: Any = None,
    seeds: int | Iterable[int] = 1,
    seed: int = 0,
    flip: Any = None,
    grid: Any = None,
    draws: int | None = None,
    vary: Mapping[str, Any] | None = None,
    select: Any = "likelihood",
    validation: Any = None,
    choose_epoch: bool = False,
    race: bool = True,
    metrics: Any = (),
    against: str | None = None,
    test: str = "paired",
    curves: bool = False,
    out: str | os.PathLike[str] | None = None,
    keep_probabilities: bool = False,
    dry_run: bool = False,
    memory: int | str | None = None,
    progress: Watch | bool | None = None,
) -> Comparison:
    """Tune each method inside every training split, refit the winner, and test it.

    Args:
        data: A `Dataset`, a path or a set's name; or a list of them.
        methods: Names, `pll_jax.method(...)`s and `LossMethod`s.
        protocol: "cv10", "cv5", "half10", "test" or a scikit-learn splitter. By default "test"
            for data with a test split of its own, and otherwise "cv10".
        seeds: How many seeds, counted up from `seed`, or the seeds themselves. Each redraws the
            flips and the training.
        seed: Draws the splits.
        flip: One or more specs or functions for `corrupt`, for fully labelled data.
        grid: Axes to tune, which replace those of a method's default grid. "key" goes to every
            method that has it, and "name.key" to one. Or a list of dicts, each a joint setting.
        draws: Tune so many random points of `grid`, whose axes may be SciPy distributions.
        vary: Like `grid`, but each value gets a row of its own.
        select: "likelihood", "covering" or "approx-accuracy"; or any of `metrics`, most of which
            read the validation rows' true labels. A function's highest value wins. With a list,
            each rule gets rows of its own from the same runs.
        validation: Rank settings on this share of the training rows, or on this data set,
            instead of inner folds.
        choose_epoch: Let `select` also choose after which epoch a network stops.
        race: Drop settings that more inner folds are unlikely to make winners. If False, every
            setting trains on every fold, as in the papers.
        metrics: More scores of the test rows: names, or functions. docs/studies.md lists them.
        against: The method to test the others against.
        test: For `against`: the t-test, "paired" or "corrected"; or "wilcoxon".
        curves: Also score the test rows after every step, in each row's "history".
        out: A result folder. Runs found in it are not repeated. It keeps the final networks.
        keep_probabilities: Keep the test rows' probabilities there too, so that further
            `metrics` train nothing. Asking for `metrics` keeps them anyway.
        dry_run: Train nothing; the rows give the most runs that may be needed.
        memory: The budget for each device, such as "4GB". A larger study runs in parts.
        progress: Whether to show a bar on standard error; by default, if that is a terminal. Or a
            function to call after each epoch of each run; docs/studies.md shows what it gets.

    >>> result = pll_jax.compare("leaves.csv", ["loo-linear"], protocol="cv5")
    >>> len(result.rows[0]["scores"]["covering_rate"])
    5
    """
    validation, sources = _read_validation(validation, _as_list(data))
    rules = [Selection.checked(x, validation, seed, choose_epoch, race) for x in _as_list(select)]
    keeps = any(rule.metric.function for rule in rules)
    rule, *_ = rules = [rule._replace(keeps_predictions=keeps) for rule in rules]
    further = evaluation.further_metrics(_as_list(metrics))
    seed_list = checked_seeds(seeds, seed)
    listed = entries(_as_list(methods), grid, vary, draws, rule.seed)
    reference = _reference(against, listed)
    _checks.convert("test", test, _checks.one_of("test", statistics.TESTS))
    flips = [None if each is None else parse_flip(each) for each in _as_list(flip or [None])]
    own_rows = validation if rule.validation_rows else None
    problems = list(_problems(sources, flips, protocol, rule.seed, own_rows))
    if jax.process_count() > 1 and out is None:
        raise InputError(
            "Several hosts share a study through a result folder. Give ", Option("out"), "."
        )
    folder = None if out is None or dry_run else ResultFolder.create(out)
    driver = Driver(memory=memory, store=folder, progress=progress)
    predicts = keep_probabilities or any(each.function for each in further)
    wanted = Wanted(True, curves, predicts, model_file=folder is not None)

    rows: list[Row] = []
    models: list[list[Path | None]] = []
    with contextlib.ExitStack() as stack:
        if len(rules) > 1 and not folder:  # The rules share their runs through a folder.
            driver.store = ResultFolder.create(stack.enter_context(tempfile.TemporaryDirectory()))
        for problem, rule in itertools.product(problems, rules):
            tasks = problem.tasks(seed_list, flipped=not dry_run)
            block = [_description(problem, entry, tasks, rule, seed_list) for entry in listed]
            for entry, row in zip(listed, block, strict=True):
                if dry_run:
                    row["runs"] = count_runs(entry.settings, tasks, rule)
                    models.append([])
                    continue
                if folder:
                    folder.warn_of_replacing(row)
                measured, files = evaluation.evaluate(
                    driver, entry, tasks, rule, wanted, further, problem_name(row)
                )
                row |= measured
                models.append(files)
                if folder:
                    folder.save_row(row, files)
            if reference is not None and not dry_run:
                _add_verdicts(block, block[reference], test)
                for row, files in zip(block, models[len(rows) :], strict=True) if folder else ():
                    folder.save_row(row, files)  # type: ignore[union-attr]
            rows += block

    errors = [row["error"] for row in rows if row.get("error")]
    if len(errors) == len(rows):
        raise InputError(errors[0])
    for error in dict.fromkeys(errors):
        warn(error)
    return Comparison(rows, driver.reused_runs if folder else 0, models)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _read_validation(validation: Any, sources: list[Any]) -> tuple[Any, list[Any]]:
    """A share or a data set, and `sources`. The first comes back read if its layout was needed."""
    with contextlib.suppress(ValueError, TypeError):
        return float(validation), sources
    if isinstance(validation, Dataset | None):
        return validation, sources
    if not sources or isinstance(sources[0], Dataset):
        return load_data(validation), sources
    training = read(sources[0])
    return read_like(validation, training), [training.dataset, *sources[1:]]


def _problems(
    sources: list[Any], flips: list[Any], protocol: Any, seed: int, validation: Dataset | None
) -> Iterator[_Problem]:
    if not sources:
        raise InputError("There is no data to compare on. Give at least one set.")
    if len({str(flip) for flip in flips}) < len(flips):
        raise InputError("Two flips have the same name. Drop one, or give each function its own.")
    names: list[str] = []
    for source in sources:
        data = source if isinstance(source, Dataset) else load_data(source)
        names.append(data.name)
        if (times := names.count(data.name)) > 1:
            data = data.replace(name=f"{data.name} ({times})")
        if not all(flips):  # A flip draws the sets anew.
            # A class that is merely never alone is usual in a study, and misleads no figure.
            warn_of_separation(data, never_alone=[])
        its_protocol = protocol or ("cv10" if data.test is None else "test")
        splits = protocols.protocol_splits(data, its_protocol, seed)
        for flip in flips:
            if flip:
                corruption.check_flip(data, flip)
            yield _Problem(data, flip, protocols.protocol_name(its_protocol), splits, validation)


def _reference(against: str | None, listed: list[Entry]) -> int | None:
    """The position of the entry that `against` names."""
    if against is None:
        return None
    labels = [entry.label for entry in listed]
    label = label_of(against, [{"label": entry.label, "method": entry.name} for entry in listed])
    if label is None:
        raise unknown_name("method among those compared", against, labels)
    return labels.index(label)


def _description(
    problem: _Problem, entry: Entry, tasks: list[Task], rule: Selection, seeds: list[int]
) -> Row:
    """The part of a row that is known before training."""
    data, split = tasks[0].data, tasks[0].split
    flip = str(problem.flip) if problem.flip else None
    tested = np.unique(np.concatenate([split.test for split in problem.splits]))
    unflipped = [part for part in (problem.data, problem.data.test) if part is not None]
    settings = [sorted(setting.plain_settings.items()) for setting in entry.settings]
    beyond = filter(None, (rule.validation_rows, rule.chooses_epoch))
    return {
        "dataset": data.name,
        "flip": flip,
        "method": entry.name,
        "vary": entry.vary,
        "label": entry.label,
        "model": "/".join(dict.fromkeys(setting.model_name for setting in entry.settings)),
        "settings": len(entry.settings),
        "protocol": problem.protocol,
        "select": rule.name,
        "validation": rule.validation,
        "race": rule.races,
        "seed": rule.seed,
        "seeds": seeds,
        "labelled_rows": int((data.labels[tested] != UNKNOWN).sum()),
        "test_rows": len(tested),
        "wrong_sets": _doubts_sets(problem, entry),
        "test_to_train": len(split.test) / len(split.train) if len(problem.splits) > 1 else 0.0,
        "pairing": digests.digest(
            digests.data_digest(data), flip, problem.protocol, split.test, seeds
        ),
        "digests": {
            "data": digests.digest(*map(digests.data_digest, unflipped), split.test),
            "settings": digests.digest(sorted(map(repr, settings)), rule.validation, *beyond),
        },
    }


def _doubts_sets(problem: _Problem, entry: Entry) -> bool:
    steps = problem.flip.steps if problem.flip else ()
    is_noisy = any(step.kind == "noise" for step in steps)
    allows_for_it = any(getattr(each, "noise", 0) not in (0, "auto") for each in entry.settings)
    return bool(problem.data.votes or problem.data.has_wrong_sets or is_noisy or allows_for_it)


def _add_verdicts(rows: list[Row], reference: Row, test: str) -> None:
    """Test each row against `reference`: on accuracy, or on covering rate without true labels."""
    verdicts = verdicts_against(reference, rows, main_metric(reference), test)
    for row in rows:
        outcome, p_value = verdicts.get(row["label"]) or (None, None)
        row.update(against=reference["label"], test=test, verdict=outcome, p_value=p_value)
