"""Reading data from a path, by name or from a frame."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.class_names import class_name
from pll_jax.io.arrays import assembling, containers
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said
from pll_jax.io.labels.taxonomy import Taxonomy, with_first_fitting
from pll_jax.io.labels.taxonomy_tables import taxonomies_in, tree_records
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report, Reporting
from pll_jax.io.opening import content_of, is_same, side_table, title_of
from pll_jax.io.options import ReadOptions, SideTable
from pll_jax.io.source import NewRows, Source, source_of, with_id_groups, with_said
from pll_jax.io.tables import examples
from pll_jax.io.tables.json_records import records_table
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Table
from pll_jax.io.votes.collecting import is_export, items_of, votes_for, votes_within
from pll_jax.io.votes.joining import Items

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

    >>> pll_jax.load_data("leaves.csv", ignore="site").features.shape  # (n, d)
    (120, 3)
    """
    return read(source, ReadOptions(**options)).dataset


load_data.__signature__ = inspect.signature(load_data).replace(  # type: ignore[attr-defined]
    parameters=[
        inspect.Parameter("source", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _FLAGS),
    ]
)


def read(
    source: Any,
    options: ReadOptions | None = None,
    for_table: Callable[[Table], ReadOptions] | None = None,
) -> Source:
    """Read data to train on, with all that output and a model file need to know of its rows.

    Args:
        for_table: Gives the options anew, once a table's columns are known.
    """
    options = options or ReadOptions()
    readings, classes = read_taxonomies(options, options.classes), map(class_name, options.classes)
    grammar = Grammar(options.separator, options.unknown, tuple(classes))
    is_apart = bool(options.votes and not is_same(options.votes.source, source))
    with Reporting(title_of(source)) as report:
        content, name = content_of(source, options, report)
        options = for_table(content) if for_table and isinstance(content, Table) else options
        reader = _read_table if isinstance(content, Table) else _read_arrays
        opened = len(report.notes), len(report.warnings)

        def with_labels(taxonomy: Taxonomy | None) -> Source:
            del report.notes[opened[0] :], report.warnings[opened[1] :]
            own = grammar.knowing(grammar.classes, taxonomy)
            found = reader(content, name, options, own, is_apart, report)
            return dataclasses.replace(found, options=_remembered(options, taxonomy, is_apart))

        found = with_id_groups(with_first_fitting(readings, with_labels))
    return dataclasses.replace(found, encodings=tuple(x for x in options.encoding if "=" in x))


def _remembered(options: ReadOptions, taxonomy: Taxonomy | None, is_apart: bool) -> dict[str, Any]:
    """The options as JSON that names no other file."""
    plain = {key: x for key, x in vars(options).items() if not isinstance(x, SideTable)} | {
        "encoding": [each for each in options.encoding if "=" not in each],
        "votes": options.votes and ("apart" if is_apart else "data"),
        "taxonomy": taxonomy and taxonomy.lineages(taxonomy.classes),
    }
    return {key: value for key, value in plain.items() if value}


def read_taxonomies(options: ReadOptions, classes: Sequence[str]) -> Sequence[Taxonomy | None]:
    """The ways to read `options.taxonomy`: a file, a frame, or lists and dicts."""
    if not options.taxonomy:
        return [None]
    if isinstance(options.taxonomy.source, Taxonomy):
        return [options.taxonomy.source]
    is_tree = isinstance(source := options.taxonomy.source, list | tuple | dict)
    with Reporting("The taxonomy" if is_tree else title_of(source)) as report:
        if not is_tree:
            return taxonomies_in(side_table(source, options, report, tree_records), classes)
        table = records_table(enumerate(tree_records(source) or source, 1), "row", report)
        return taxonomies_in(table, classes)[-1:]


def read_votes(items: Items, options: ReadOptions, grammar: Grammar, notes: list[str]) -> Said:
    """The votes in the file or frame `options.votes`."""
    assert options.votes
    with Reporting(title_of(options.votes.source)) as report:
        table = side_table(options.votes.source, options, report)
        said = votes_for(items, table, options, grammar, report)
    notes += report.notes
    return said


def _read_table(
    table: Any, name: str, options: ReadOptions, grammar: Grammar, is_apart: bool, report: Report
) -> Source:
    if not (options.votes or is_export(table)):
        return examples.read_source(table, name, options, grammar, None, report)
    if is_apart:
        table = items_of(table, options.column_names) if is_export(table) else table
    else:
        table, said = votes_within(table, options, grammar, report)
    # These may name columns of the votes.
    own = dataclasses.replace(
        options, candidates=(), ignore=(*filter(table.meant, options.ignore),)
    )
    if is_apart:
        roles = Roles.of(table, own)
        said = read_votes(Items(table, roles.id), options, grammar, report.notes)
        own = dataclasses.replace(own, id=(*own.id, *(x for x in roles.free if x == said.key)))
    return examples.read_source(table, name, own, grammar, said, report)


def _read_arrays(
    content: Any, name: str, options: ReadOptions, grammar: Grammar, is_apart: bool, report: Report
) -> Source:
    said = None
    if isinstance(content, Dataset):
        found = dataclasses.replace(source_of(content), notes=report.notes)
    else:
        if is_apart and (items := assembling.unlabelled_rows(content, options)):
            said = read_votes(Items.of(*items), options, grammar, report.notes)
            content = content | {"candidates": said.mask, "classes": np.array(said.classes)}
        found = assembling.read_source(content, name, options, report)
    if is_apart and not said:
        grammar = grammar.knowing(found.data.classes, grammar.taxonomy)
        said = read_votes(Items.of(len(found.kept), found.ids), options, grammar, report.notes)
    said = said or Said(found.data.candidates, grammar.classes, grammar.taxonomy)
    return with_said(found, said, bool(options.classes))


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
    grammar, needed = Grammar(options.separator, options.unknown), [x.name for x in layout.columns]
    if use_candidates:
        grammar = grammar.knowing(classes, Taxonomy(layout.taxonomy) if layout.taxonomy else None)
    with Reporting(title_of(source)) as report:
        content, _ = content_of(source, given, report, needed)
        if not isinstance(content, Table):
            content = content if isinstance(content, dict) else containers.variables_of(content)
            return assembling.read_new_rows(content, layout, grammar.classes, options, report)
        if is_export(content) and not use_candidates:
            content = items_of(content, [*needed, *layout.ids, *given.column_names])
        return examples.read_new_rows(content, layout, grammar, options, report)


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
