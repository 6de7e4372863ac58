"""From a table to data to train on, or to rows to predict."""

import dataclasses
import re
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.dataset import UNKNOWN
from pll_jax.errors import InputError, Option
from pll_jax.io.content.content_columns import content_cells
from pll_jax.io.content.routing import with_moved_encoders
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said, check_sets, holds_only_classes, true_labels
from pll_jax.io.layout import CONTENT_OPTIONS, Column, Layout
from pll_jax.io.messages import Note, Report, listed, quoted, refusal
from pll_jax.io.missing import kept_rows, rows_with_gaps
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import Dialect, NewRows, Source, with_said
from pll_jax.io.tables import label_columns, leaks, totals
from pll_jax.io.tables.column_names import column_key, is_truth
from pll_jax.io.tables.feature_columns import Values, apply_features, learn_features
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.roles import Roles, at_most_one
from pll_jax.io.tables.table import Table
from pll_jax.io.tables.vectors import spread_vectors, vectors_in


def read_source(
    table: Table,
    name: str,
    options: ReadOptions,
    grammar: Grammar,
    voted: Said | None,
    report: Report,
) -> Source:
    """The data in a table. Its candidates are those that were `voted`, or else its own."""
    roles = Roles.of(table, options)
    said, truth = _read_labels(roles, grammar, voted, options, report)
    is_blank = np.asarray(said.mask.all(axis=1))
    totals.refuse_marked(roles, is_blank, grammar.literal)

    def check(values: Values) -> None:
        numbers = [each for column, each in values.items() if column.kind == "number"]
        totals.refuse_computed(table, numbers, is_blank)
        if not roles.group:
            features = {x.name: each for x, each in values.items() if x.kind != "date"}
            features |= {name: table.codes(name) for name in roles.content}
            ids = {name: table.codes(name) for name in (*roles.id, *roles.ignore)}
            leaks.check_repeats(features, ids, said.mask)
        leaks.check_giveaways(values, roles.categorical, said.mask, report)

    features, layout = learn_features(roles, options, check, report)
    layout = dataclasses.replace(
        layout,
        ids=tuple(roles.id),
        candidates=tuple(roles.candidates),
        truth=next(iter(roles.truth), None),
        group=next(iter(roles.group), None),
        separator=options.separator,
        unknown=options.unknown,
        missing=options.missing,
    )
    rows = _rows(roles, features, layout, options, report)
    kept, features, groups = rows["kept"], rows.pop("features"), None
    if layout.group:
        if "" in (cells := table.cells(layout.group)).values:
            raise refusal(f"{cells.where('')} is empty.", "Fill it in, as {group} needs that.")
        groups = cells.codes[kept]
    gaps = options.missing == "median" or bool(rows_with_gaps(features).any())
    about: dict[str, Any] = {
        "classes": said.classes,
        "name": name,
        "groups": groups,
        "allow_missing": gaps,
    }
    data = Dataset(features, said.mask[kept], truth[kept], **about).replace(
        word_spans=layout.word_spans
    )
    return with_said(Source(data, layout=layout, **rows), said, bool(options.classes))


def read_new_rows(
    table: Table, layout: Layout, grammar: Grammar, options: ReadOptions, report: Report
) -> NewRows:
    """Rows to predict; if the grammar has classes, also their candidates."""
    keys = {column_key(column.name) for column in layout.columns}
    table = spread_vectors(table, [x for x in table.columns if column_key(f"{x}[0]") in keys])
    roles = Roles.of(table, options)
    columns = with_moved_encoders(_model_columns(table, layout), options.encoder)
    # The model's features have no other role, whatever their names suggest.
    roles.categorical = [column.name for column in columns]
    if unused := [name for name in roles.content if name not in roles.categorical]:
        cure = "Give the columns their names from training, and leave out {text} and {images}."
        raise refusal(f"The model was not trained on {listed(unused)}.", cure)
    ordinary = (column.name for column in columns if column.kind not in CONTENT_OPTIONS)
    ids = {*roles.id, *map(table.find, layout.ids)} - {*ordinary, *roles.ignore}
    roles.id = [name for name in table.columns if name in ids]
    if not roles.candidates and all(map(table.find, layout.candidates)):
        roles.candidates = table.named("candidates", layout.candidates)
    if (grammar.classes or not columns) and not roles.candidates:
        roles.candidates = label_columns.named_candidates(roles)
        roles.candidates = roles.candidates or label_columns.other_candidates(roles, grammar)
    if not columns:
        roles.ignore += [*filter(is_truth, roles.free), *label_columns.plain_labels(roles)]
        roles.table = table = spread_vectors(table, roles.free)
        if not (columns := [*map(Column, roles.features)]):
            raise InputError(f"No column is left for features among {listed(table.columns)}.")
        report.notes.append("The model has no column names; features are matched by position.")
    layout, mask = dataclasses.replace(layout, columns=tuple(columns)), None
    features, decimal = apply_features(table, layout, options.decimal, report)
    if grammar.classes:
        mask = label_columns.read_candidates(roles, grammar, report).mask
        check_sets(mask, np.full(len(mask), UNKNOWN), grammar.classes, table.place, report)
    used = {*roles.id, *(x.name for x in columns), *(roles.candidates if grammar.classes else ())}
    roles.ignore = [name for name in table.columns if name not in used]
    rows = _rows(roles, features, dataclasses.replace(layout, decimal=decimal), options, report)
    return NewRows(candidates=None if mask is None else mask[rows["kept"]], **rows)


def _read_labels(
    roles: Roles, grammar: Grammar, voted: Said | None, options: ReadOptions, report: Report
) -> tuple[Said, np.ndarray]:
    """Find and read the candidates and the true labels."""
    table, named = roles.table, [] if roles.candidates else label_columns.named_candidates(roles)
    if voted and named:
        report.warnings.append(f"The votes take the place of {listed(named)}, which is left out.")
        roles.ignore += named
    elif not voted and not roles.candidates:
        roles.candidates = named or label_columns.other_candidates(roles, grammar)
    said = voted or label_columns.read_candidates(roles, grammar, report)
    known = grammar.knowing(said.classes, said.taxonomy)
    if not voted:
        _check_candidates(roles, known, options, is_sure=bool(named or options.candidates))
    if not options.truth:
        plain = label_columns.plain_labels(roles)
        plain = [x for x in plain if named or voted or holds_only_classes(table.distinct(x), known)]
        roles.truth = at_most_one([*filter(is_truth, roles.free), *plain], "truth")
    truth = np.full(len(table), UNKNOWN, np.int32)
    if roles.truth:
        truth = true_labels(table.cells(roles.truth[0]), known)
        report.notes.append(f"True labels: {listed(roles.truth)}, in {(truth >= 0).sum():,} rows.")
    elif not options.truth and not said.votes and (said.mask.sum(axis=1) == 1).all():
        truth = said.mask.argmax(axis=1)
        report.notes.append("Every row has one candidate, which is taken as its true label.")
    if not said.votes:  # That voters miss the truth is no mistake in the file.
        check_sets(said.mask, truth, said.classes, table.place, report)
    for name in roles.free:
        _refuse_labels_as_feature(table, name, said, known)
    return said, truth


def _check_candidates(roles: Roles, grammar: Grammar, options: ReadOptions, is_sure: bool) -> None:
    """Refuse a header that is a row of data, and a column that may not be the right one."""
    table, (name, *others), count = roles.table, roles.candidates, len(grammar.classes)
    has_numbers = any(map(is_number, table.columns)) and not (others or options.header_line)
    is_label = re.fullmatch(r"column_\d+|\?", name) or holds_only_classes([name], grammar)
    if has_numbers and is_label and [*table.columns] != [*map(str, range(len(table.columns)))]:
        cause = f"The header, {listed(table.columns, 6)}, looks like a row of data."
        raise refusal(cause, "Add a line that names the columns, or pass {header_line}.")
    is_given = options.candidates or options.classes or options.taxonomy
    # Ranges cover many numbers that are nobody's label.
    are_numbers = all(map(str.isdigit, grammar.classes))
    named = len(grammar.literal & {*table.distinct(name)}) if are_numbers else count
    if named > max(len(table) / 2, 20) and not (others or is_given):
        cause = f"The column {quoted(name)} would give {count:,} classes in {len(table):,} rows."
        raise refusal(cause, "If that is right, pass {candidates}; or name another.", name)
    for other in () if is_sure else roles.free:
        if (lists := vectors_in(table.stored(other)[:1000])) is None:
            continue
        is_mask = np.isin(lists[lists == lists], (-1, 0, 1)).all()
        are_labels = holds_only_classes(table.distinct(other, 1000), grammar)
        if lists.shape[1] <= 2 * count and (is_mask or are_labels):
            cause = f"The lists in {quoted(other)} may be features, or the candidates."
            raise refusal(
                cause, "Name the candidates with {candidates}, even if they are elsewhere."
            )


def _refuse_labels_as_feature(table: Table, name: str, said: Said, grammar: Grammar) -> None:
    """A house's veneer may have the same names as its walls, but mostly others in each row."""
    head = table.distinct(name, 100) if table.stored(name).type == "string" else ["0"]
    is_text = not any(map(is_number, head)) and not any(
        cell[:1] == "[" and is_number(cell.strip('["')[:1]) for cell in head
    )
    if not is_text or not holds_only_classes(table.distinct(name), grammar):
        return
    places = {name: place for place, name in enumerate(said.classes)}
    named = table.cells(name).each(lambda cell: places.get(grammar.respelt(cell), -1))
    if 2 * (~said.mask[named >= 0, named[named >= 0]]).sum() <= (named >= 0).sum():
        cause = f"The column {quoted(name)} holds only class names, so it gives the answer away."
        cure = "Pass {truth}, {candidates} or {ignore}; or if it is a feature, {categorical}."
        raise refusal(cause, cure, name)


def _model_columns(table: Table, layout: Layout) -> list[Column]:
    """The model's columns, under this table's spelling of their names."""
    names = {column: table.find(column.name) or "" for column in layout.columns}
    own = {column.name for column in layout.columns}  # `x` must not stand in for `X` too.
    if absent := [x.name for x, name in names.items() if not name or name in own - {x.name}]:
        raise InputError(
            f"The model needs the column{'s' * (len(absent) > 1)} {listed(absent)}, but the table "
            f"has {listed(table.columns, 30)}. Add or rename what is absent."
        )
    return [dataclasses.replace(column, name=name) for column, name in names.items()]


def _rows(
    roles: Roles, features: Any, layout: Layout, options: ReadOptions, report: Report
) -> dict[str, Any]:
    """What `Source` and `NewRows` have in common, and notes on the columns."""
    table = roles.table
    lists = {"Ids": roles.id, "Groups": roles.group, "Left out": roles.ignore}
    for title, names in (lists | {"Numeric features": layout.names_of("number")}).items():
        report.notes += [f"{title}: {listed(names)}."] if names else []
    report.notes += [_description(column) for column in layout.columns if column.kind != "number"]
    kept = kept_rows(features, layout.feature_names, options.missing, table.place, report)
    return {
        "features": features if kept.all() else features[kept],
        "ids": {name: table.columns[name].to_pylist() for name in roles.id},
        "kept": kept,
        "lines": table.lines,
        "notes": report.notes,
        "dialect": Dialect(table.delimiter, layout.decimal or ".")
        if table.delimiter
        else Dialect(),
        "texts": {name: content_cells(table, name, "text") for name in layout.names_of("text")},
        "images": {name: content_cells(table, name, "image") for name in layout.names_of("image")},
    }


def _description(column: Column) -> str:
    start = f"{quoted(column.name)} holds {column.kind.replace('ory', 'orie')}s"
    if encoder := column.encoder:
        by = f"{encoder.name!r} at {encoder.revision[:8]}"
        return f"{start}, as {column.width:,} features from {by}."
    if column.counts_words:
        return f"{start}, as TF-IDF over {column.width:,} words and word pairs."
    if column.parts:
        return f"{start}, with one feature for each of {listed(column.parts, 6)}."
    cause = f"{start}, as {column.shape[0]} x {column.shape[1]} pixels; "
    return Note(cause, Option("encoder"), " would learn far more.")
