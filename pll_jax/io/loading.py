"""Reading data from a path, by name or from a frame."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.votes import Votes
from pll_jax.io.arrays import files as array_files
from pll_jax.io.arrays import reading as arrays
from pll_jax.io.arrays.targets import row_place
from pll_jax.io.labels import Candidates
from pll_jax.io.labels.cells import Grammar, class_name
from pll_jax.io.labels.taxonomy import Taxonomy, grammar_for, with_first_fitting
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report
from pll_jax.io.opening import Reporting, content_of, is_same, side_table
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import NewRows, Source, with_id_groups, with_taxonomy

if TYPE_CHECKING:
    from pll_jax.io.votes.joining import Items
    from pll_jax.io.votes.reading import Voted

_FLAGS = tuple(field.name for field in dataclasses.fields(ReadOptions))


def load_data(source: Any, **options: Any) -> Dataset:
    """Read a file, else the data set of that name, or a pandas or polars frame.

    Args:
        source: A path (CSV, TSV, JSON Lines, xlsx, Parquet, npz, MATLAB, or a folder of Parquet
            or IDX files), a name such as `"lost"` or `"digits"`, or a frame.
        options: The command's reading flags as keywords: `--header-line 4` is `header_line=4`.
            docs/reading.md describes each, and how whatever is left unsaid is detected.

    Raises:
        InputError: The file is damaged or ambiguous. The message names the place and the cure.
    """
    return read(source, ReadOptions(**options)).dataset


load_data.__signature__ = inspect.signature(load_data).replace(  # type: ignore[attr-defined]
    parameters=[
        inspect.Parameter("source", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _FLAGS),
    ]
)


def read(source: Any, options: ReadOptions | None = None) -> Source:
    """Read data to train on, with all that output and a model file need to know of its rows."""
    options = options or ReadOptions()
    readings = read_taxonomies(options, options.classes)
    with Reporting(source) as report:
        content, name = content_of(source, options, report)
        reader = _read_arrays if isinstance(content, Dataset | dict) else _read_table
        opened = len(report.notes), len(report.warnings)

        def with_labels(taxonomy: Taxonomy | None) -> Source:
            del report.notes[opened[0] :], report.warnings[opened[1] :]
            grammar = grammar_for(options, [*map(class_name, options.classes)], taxonomy)
            found = reader(source, content, name, options, grammar, report)
            return with_taxonomy(found, taxonomy, bool(options.classes)) if taxonomy else found

        return with_id_groups(with_first_fitting(readings, with_labels))


def read_taxonomies(options: ReadOptions, classes: Sequence[str]) -> Sequence[Taxonomy | None]:
    """The ways to read the file or frame `options.taxonomy`; without one, only None."""
    if not options.taxonomy:
        return [None]
    from pll_jax.io.tables.taxonomy import taxonomies_in

    with Reporting(options.taxonomy.source) as report:
        return taxonomies_in(side_table(options.taxonomy.source, options, report), classes)


def read_votes(items: Items, options: ReadOptions, grammar: Grammar, notes: list[str]) -> Voted:
    """The votes in the file or frame `options.votes`."""
    from pll_jax.io.votes.reading import votes_for

    assert options.votes
    with Reporting(options.votes.source) as report:
        table = side_table(options.votes.source, options, report)
        voted = votes_for(items, table, options, grammar, report)
    notes += report.notes
    return voted


def _read_table(
    source: Any, table: Any, name: str, options: ReadOptions, grammar: Grammar, report: Report
) -> Source:
    from pll_jax.io.tables import reading as tables
    from pll_jax.io.tables.roles import Roles
    from pll_jax.io.tables.vectors import spread_vectors
    from pll_jax.io.votes import joining, label_studio
    from pll_jax.io.votes.reading import votes_within

    voted, own = None, options
    is_apart = options.votes and not is_same(options.votes.source, source)
    if options.votes or label_studio.is_export(table):
        own = dataclasses.replace(options, candidates=())  # They name the votes' columns.
        if not is_apart:
            table, voted = votes_within(table, options, grammar, report)
        else:
            table = label_studio.tasks(table, own.column_names)
            own = dataclasses.replace(own, ignore=tuple(filter(table.find, own.ignore)))
            ids = Roles.from_options(table, own).id
            items = joining.Items(len(table), ids, table.columns, table.place)
            voted = read_votes(items, options, grammar, report.notes)
            own = dataclasses.replace(own, id=(*own.id, *filter(None, [voted.key])))
    table = spread_vectors(table, own, ())
    sets = Candidates(voted.votes.union, voted.classes) if voted else None
    found = tables.read_source(table, name, own, grammar, sets, report)
    return _with_votes(found, voted.votes) if voted else found


def _read_arrays(
    source: Any, content: Any, name: str, options: ReadOptions, grammar: Grammar, report: Report
) -> Source:
    def found_in(content: Any) -> Source:
        if isinstance(content, dict):
            return arrays.read_source(content, name, options, report)
        rows = np.arange(1, len(content) + 1)
        return Source(content, {}, np.ones(len(content), bool), rows, report.notes)

    if not options.votes or is_same(options.votes.source, source):
        return found_in(content)
    from pll_jax.io.votes.joining import Items

    if isinstance(content, dict) and not arrays.has_labels(content, options):
        items = Items.of(*arrays.count_and_ids(content, options), row_place)
        votes, classes, _ = read_votes(items, options, grammar, report.notes)
        found = found_in(content | {"candidates": votes.union, "classes": np.array(classes)})
    else:
        found = found_in(content)
        grammar = grammar_for(options, [*map(str, found.data.classes)], grammar.taxonomy)
        items = Items.of(len(found.kept), found.ids, row_place)
        votes = read_votes(items, options, grammar, report.notes).votes
    return _with_votes(found, votes)


def _with_votes(found: Source, votes: Votes) -> Source:
    votes = votes.subset(found.kept)
    return dataclasses.replace(found, data=found.data.replace(votes=votes, candidates=votes.union))


def read_for_prediction(
    source: Any,
    layout: Layout | None,
    classes: Sequence[Any],
    *,
    use_candidates: bool = False,
    options: ReadOptions | None = None,
) -> NewRows:
    """Read rows for a model to predict, as its training table was read.

    Args:
        source: As for `load_data`. Labels are not needed.
        layout: The training data's. Without one, or without column names, features are matched
            by position, and the caller checks their number.
        classes: The model's classes.
        use_candidates: Also read each row's candidates, as a mask over `classes`.
        options: These beat what `layout` remembers.
    """
    layout, given = layout or Layout(), options or ReadOptions()
    options = dataclasses.replace(
        given,
        separator=given.separator or layout.separator,
        unknown=layout.unknown + given.unknown,
        missing=given.missing or layout.missing,
    )
    names = tuple(map(str, classes)) if use_candidates else None
    with Reporting(source) as report:
        content, _ = content_of(source, given, report, keep_empty_rows=True)
        if isinstance(content, Dataset):
            content = array_files.variables_of(content)
        if isinstance(content, dict):
            return arrays.read_new_rows(content, layout, names, options, report)
        from pll_jax.io.tables import reading as tables
        from pll_jax.io.tables.vectors import spread_vectors
        from pll_jax.io.votes import label_studio

        wanted = [column.name for column in layout.columns]
        table = spread_vectors(label_studio.tasks(content, wanted), given, wanted)
        return tables.read_new_rows(table, layout, names, options, report)


def read_like(source: Any, training: Source, options: ReadOptions | None = None) -> Dataset:
    """Read more rows of a training table: its columns by name, and its classes and categories."""
    options = dataclasses.replace(options or ReadOptions(), votes=None)  # They are of `training`.
    own, classes = read(source, options), training.data.classes
    if not (training.layout.columns and own.layout.columns):
        return own.data
    rows = read_for_prediction(
        source, training.layout, classes, use_candidates=True, options=options
    )
    names = np.full(len(own.kept), None, object)
    names[own.kept] = np.array([*own.data.classes, None], object)[own.data.labels]
    data = Dataset(
        rows.features, rows.candidates, names[rows.kept], classes=classes, allow_missing=True
    )
    return data.replace(word_spans=training.data.word_spans)
