"""From a table to data to train on, or to rows to predict."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.spellings import spelling_key
from pll_jax.errors import InputError
from pll_jax.io.content.routing import with_moved_encoders
from pll_jax.io.labels import candidates as labels
from pll_jax.io.labels.candidates import Candidates
from pll_jax.io.labels.cells import Grammar
from pll_jax.io.labels.taxonomy import Taxonomy, grammar_for
from pll_jax.io.layout import CONTENT_FLAGS, Column, Layout
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.missing import kept_rows, rows_with_gaps
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import Dialect, NewRows, Source
from pll_jax.io.tables import leaks, summaries
from pll_jax.io.tables.candidates import read_candidates
from pll_jax.io.tables.content import content_cells
from pll_jax.io.tables.features import (
    Values,
    apply_features,
    feature_matrix,
    learn_features,
    of_kind,
    with_content,
)
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.roles import Roles, one_truth
from pll_jax.io.tables.table import Table


def read_source(
    table: Table,
    name: str,
    options: ReadOptions,
    grammar: Grammar,
    voted: Candidates | None,
    report: Report,
) -> Source:
    """The data in a table. Its candidates are those that were `voted`, or else its own."""
    roles = Roles.from_options(table, options)
    found, truth = _read_labels(roles, grammar, voted, options, report)
    mask, classes = found
    if not options.header_line and not voted:
        _check_header(roles, found, grammar)
    summaries.check_marked_rows(roles, mask.all(axis=1), grammar.literal)

    values, layout = learn_features(
        table,
        roles.features,
        roles.categorical,
        options.decimal,
        lambda name: _restates_labels(table, name, grammar, found),
        report,
    )
    _check_values(values, roles, found, report)
    values, layout = with_content(table, values, layout, roles.content, options.encoder, report)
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
    _describe(roles, layout.columns, report)
    features = feature_matrix(values)
    kept = kept_rows(features, layout.feature_names, options.missing, table.place, report)
    features = features if kept.all() else features[kept]
    data = Dataset(
        features,
        mask[kept],
        truth[kept],
        classes=classes,
        name=name,
        groups=_groups(table, layout.group)[kept] if layout.group else None,
        allow_missing=options.missing == "median" or bool(rows_with_gaps(features).any()),
    )
    data = data.replace(word_spans=layout.word_spans)
    dialect, content = _dialect(table, layout.decimal), _content(table, layout)
    return Source(data, _ids(roles), kept, table.lines, report.notes, dialect, layout, **content)


def read_new_rows(
    table: Table,
    layout: Layout,
    classes: tuple[str, ...] | None,
    options: ReadOptions,
    report: Report,
) -> NewRows:
    """Rows to predict; with `classes`, also their candidates."""
    roles = Roles.from_options(table, options)
    taxonomy = Taxonomy(layout.taxonomy) if layout.taxonomy else None
    grammar = grammar_for(options, classes or (), taxonomy)
    columns = with_moved_encoders(_model_columns(table, layout), options.encoder)
    if unused := [name for name in roles.content if name not in {each.name for each in columns}]:
        raise InputError(
            f"The model was not trained on the column {quoted(unused[0])}. Give the columns their "
            "names from training, and leave out --text and --images."
        )
    # The model's features have no other role, whatever their names suggest.
    roles.categorical = [column.name for column in columns]
    ordinary = (column.name for column in columns if column.kind not in CONTENT_FLAGS)
    ids = {*roles.id, *map(table.find, layout.ids)} - {*ordinary, *roles.ignore}
    roles.id = [name for name in table.columns if name in ids]
    remembered = [column for name in layout.candidates if (column := table.find(name))]
    if not roles.candidates and len(remembered) == len(layout.candidates):
        roles.candidates = remembered
    if classes or not columns:
        roles.candidates = (
            roles.candidates or roles.named_candidates() or roles.other_candidates(grammar)
        )
    if not columns:
        roles.ignore += roles.truth_columns() + roles.label_columns()
        columns = [Column(name) for name in roles.features]
        if not columns:
            raise InputError(f"No column is left for features among {listed(table.columns)}.")
        report.notes.append("The model has no column names; features are matched by position.")

    layout = dataclasses.replace(layout, columns=tuple(columns))
    values, decimal = apply_features(table, layout, options.decimal, report)
    features = feature_matrix(values)
    kept = kept_rows(features, layout.feature_names, options.missing, table.place, report)
    mask = None
    if classes:
        if not roles.candidates:
            raise roles.no_candidates()
        mask = read_candidates(table, roles.candidates, grammar, classes, report).mask
        labels.check_sets(mask, np.full(len(mask), UNKNOWN), classes, table.place, report)
        mask = mask[kept]
    used = {*roles.id, *(column.name for column in columns), *(roles.candidates if classes else ())}
    roles.truth, roles.ignore = [], [name for name in table.columns if name not in used]
    _describe(roles, columns, report)
    about = (_ids(roles), kept, table.lines, report.notes, _dialect(table, decimal))
    return NewRows(features[kept], mask, *about, **_content(table, layout))


def _restates_labels(table: Table, name: str, grammar: Grammar, found: Candidates) -> bool:
    """Whether a column names nothing but classes, and in most rows one of the candidates.

    A house's veneer may have the same names as its walls, and is a feature all the same.
    """
    cells, (mask, classes) = table.cells(name), found
    if not labels.holds_only_classes(cells.values, grammar, classes):
        return False
    numbers = {spelling_key(each): number for number, each in enumerate(classes)}
    named = np.array([numbers.get(spelling_key(each), -1) for each in cells.values])[cells.codes]
    return bool(2 * (~mask[named >= 0, named[named >= 0]]).sum() <= (named >= 0).sum())


def _read_labels(
    roles: Roles, grammar: Grammar, voted: Candidates | None, options: ReadOptions, report: Report
) -> tuple[Candidates, np.ndarray]:
    """Find and read the candidates and the true labels."""
    table = roles.table
    named = [] if roles.candidates else roles.named_candidates()
    if voted and named:
        report.warnings.append(f"The votes take the place of {listed(named)}, which is left out.")
        roles.ignore += named
    elif not voted:
        roles.candidates = roles.candidates or named or roles.other_candidates(grammar)
        if not roles.candidates:
            raise roles.no_candidates()
    found = voted or read_candidates(table, roles.candidates, grammar, grammar.classes, report)
    if not (voted or options.candidates or grammar.literal):
        _refuse_too_many(found, roles.candidates)
    if not grammar.taxonomy:
        report.notes.append(f"Classes: {listed(found.classes)}.")
    if not options.truth:
        plain = [
            name
            for name in roles.label_columns()
            if named
            or voted
            or labels.holds_only_classes(table.distinct(name), grammar, found.classes)
        ]
        roles.truth = one_truth(roles.truth_columns() + plain)
    truth = np.full(len(table), UNKNOWN, np.int32)
    if roles.truth:
        truth = labels.true_labels(table.cells(roles.truth[0]), grammar, found.classes)
        known = (truth != UNKNOWN).sum()
        report.notes.append(f"True labels: {quoted(roles.truth[0])}, in {known:,} of the rows.")
    elif not options.truth and not voted and (found.mask.sum(axis=1) == 1).all():
        truth = found.mask.argmax(axis=1)
        report.notes.append("Every row has one candidate, which is taken as its true label.")
    if not voted:  # That voters miss the truth is no mistake in the file.
        labels.check_sets(found.mask, truth, found.classes, table.place, report)
    return found, truth


def _refuse_too_many(found: Candidates, columns: Sequence[str]) -> None:
    rows, classes = found.mask.shape
    if classes > max(rows / 2, 20) and len(columns) == 1:
        raise InputError(
            f"The column {listed(columns)} would give {classes:,} classes in {rows:,} rows: "
            f"{listed(found.classes, 3)}. Name the column of labels with --candidates, even if it "
            "is this one."
        )


def _check_header(roles: Roles, found: Candidates, grammar: Grammar) -> None:
    """Refuse a first row of data that was taken for the header."""
    table, (name, *others) = roles.table, roles.candidates
    by_position = list(table.columns) == [*map(str, range(len(table.columns)))]
    if not others and not by_position and any(map(is_number, table.columns)):
        as_cell = "" if re.fullmatch(r"column_\d+", name) else name
        if grammar.is_unknown(as_cell) or labels.holds_only_classes([name], grammar, found.classes):
            raise InputError(
                f"The header, {listed(table.columns, 6)}, looks like a row of data. Add a first "
                "line that names the columns, or confirm this one with --header-line."
            )


def _check_values(values: Values, roles: Roles, found: Candidates, report: Report) -> None:
    """Look for rows that are no examples, and for columns that are no honest features."""
    table, mask, numbers = roles.table, found.mask, of_kind(values, "number")
    summaries.check_computed_rows(table, [*numbers.values()], mask.all(axis=1))
    if not roles.group:
        ids = {name: table.cells(name).codes for name in (*roles.id, *roles.ignore)}
        content = {name: table.cells(name).codes for name in roles.content}
        leaks.check_repeats(numbers, of_kind(values, "category") | content, ids, mask)
    detected = of_kind(values, "category", but=roles.categorical)
    leaks.check_giveaways(numbers, detected, mask, found.classes, report)
    for name, each in numbers.items():
        if (
            len(each) >= 20
            and each[0] in (0, 1)
            and each[-1] == each[0] + len(each) - 1
            and (np.diff(each) == 1).all()
        ):
            report.notes.append(
                f"The feature {quoted(name)} only counts the rows; --id would set it aside."
            )


def _dialect(table: Table, decimal: str | None) -> Dialect:
    return Dialect(table.delimiter, decimal or ".") if table.delimiter else Dialect()


def _model_columns(table: Table, layout: Layout) -> list[Column]:
    """The model's columns, under this table's spelling of their names."""
    names = [table.find(column.name) for column in layout.columns]
    absent = [
        column.name
        for column, name in zip(layout.columns, names, strict=True)
        # `x` must not stand in for `X` in a model that has both.
        if name is None or (name != column.name and names.count(name) > 1)
    ]
    if absent:
        raise InputError(
            f"The model needs the column{'s' * (len(absent) > 1)} {listed(absent)}, but the table "
            f"has {listed(table.columns, 30)}. Add or rename what is absent."
        )
    return [
        dataclasses.replace(column, name=str(name))
        for column, name in zip(layout.columns, names, strict=True)
    ]


def _groups(table: Table, name: str) -> np.ndarray:
    cells = table.cells(name)
    if "" in cells.values:
        raise InputError(
            f"{cells.where(cells.values.index(''))} is empty, but --group needs a value in every "
            "row. Fill it in."
        )
    return cells.codes


def _ids(roles: Roles) -> dict[str, list[str]]:
    return {name: roles.table.columns[name].to_pylist() for name in roles.id}


def _content(table: Table, layout: Layout) -> dict[str, Any]:
    """The `texts` and `images` of a `Source`."""
    return {
        f"{kind}s": {name: content_cells(table, name, kind) for name in layout.names_of(kind)}
        for kind in CONTENT_FLAGS
    }


def _describe(roles: Roles, columns: Sequence[Column], report: Report) -> None:
    numeric = [column.name for column in columns if column.kind == "number"]
    for title, names in (
        ("Ids", roles.id),
        ("Groups", roles.group),
        ("Left out", roles.ignore),
        ("Numeric features", numeric),
    ):
        if names:
            report.notes.append(f"{title}: {listed(names)}.")
    for column in columns:
        if column.kind in CONTENT_FLAGS:
            report.notes.append(
                f"{quoted(column.name)} holds {column.kind}s, {_treatment(column)}."
            )
        elif column.parts:
            kind = "holds dates or times" if column.kind == "date" else "is categorical"
            report.notes.append(
                f"{quoted(column.name)} {kind}, with one feature for each of "
                f"{listed(column.parts, 6)}."
            )


def _treatment(column: Column) -> str:
    if encoder := column.encoder:
        return f"as {column.width:,} features from {encoder.name!r} at {encoder.revision[:8]}"
    if column.counts_words:
        return f"as TF-IDF over {column.width:,} words and word pairs"
    return f"as {column.shape[0]} x {column.shape[1]} pixels; --encoder would learn far more"
