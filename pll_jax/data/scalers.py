"""Feature scalers: plain arrays, fitted on training rows. They also give a learner its form."""

from typing import Any, NamedTuple

import numpy as np

from pll_jax._numerics.sparse import Entries
from pll_jax.data.device_rows import Images, SparseRows, row_factors
from pll_jax.data.disk_rows import DiskRows
from pll_jax.data.features import (
    BLOCK_CELLS,
    FAR,
    columns_with_gaps,
    dense,
    is_sparse,
    pixel_range,
    row_blocks,
    sampled_rows,
)
from pll_jax.data.tf_idf import Spans, inverse_frequencies, span_numbers, tf_idf

SCALINGS = ("none", "standard", "minmax", "global", "unit", "sphere", "rank", "root")
FORMS = ("dense", "sparse", "images")

_MOST_KNOTS = 512
_CACHED_CELLS = 2**16  # Work is done in float64, on a block of rows that stays in cache.
_MEDIAN_ROWS = 2048  # Enough for a column without gaps, whose median only new rows may need.
LIMIT = 1e15  # Keeps squared distances to a far query inside float32.
_NONE = np.zeros(0, int)
# Beside a text, whose words have a length of 1: the variance of another column, and of them all.
_COLUMN_VARIANCE, _MOST_VARIANCE = 0.05, 0.5
_TEXT_LENGTH = 6  # Where a scaling sets none. At 1, the usual rates and decays learn too little.


class Intake(NamedTuple):
    """How a learner takes its rows."""

    form: str = "dense"  # Of `FORMS`. `rank` needs dense rows, and `root` dense or sparse ones.
    keeps_gaps: bool = False
    by_channel: bool = False  # One shift and scale for all of an image's places.


class Scaler(NamedTuple):
    """Weigh words, fill gaps, reshape (`rank`, `root`), shift, divide, then set the row length."""

    kind: str
    shift: np.ndarray  # (d,)
    scale: np.ndarray  # (d,)
    knots: np.ndarray  # (m, d) quantiles for `rank`; otherwise (0, d)
    fill: np.ndarray  # (d,) medians; or (0,), to leave gaps as they are
    flagged: np.ndarray = _NONE  # (g,) columns that each get one more, to mark their gaps
    marks: np.ndarray = _NONE  # (g,) 1, or 0 where training met no gap
    form: str = "dense"
    image_shape: tuple[int, ...] = ()
    brightest: float = 0.0  # Of the training images' values.
    word_spans: Spans = ()
    idf: np.ndarray = _NONE  # (d,) if there are words

    def __call__(self, features: Any) -> Any:
        """Checked rows of any form, as a float32 array, `SparseRows` or `Images`."""
        if self.word_spans:
            features = tf_idf(features, self.idf, self.word_spans)
        if self.form == "sparse":
            return self._sparse(features)
        if self.form == "images":
            return self._images(dense(features)[:])
        scaled = np.empty((features.shape[0], len(self.shift) + len(self.flagged)), np.float32)
        for rows in _blocks(features, self.kind):
            given = dense(features[rows])
            block = (self._reshaped(given) - self.shift) / self.scale
            if self.flagged.size:
                block = np.hstack([block, np.isnan(given[:, self.flagged]) * self.marks])
            if self.kind in ("unit", "sphere"):
                block *= row_factors((block**2).sum(axis=1), self.kind, block.shape[1])[:, None]
            scaled[rows] = block.clip(-LIMIT, LIMIT, out=block)
        return scaled

    def for_host(self, features: Any) -> Any:
        """As a call, but with sparse rows in SciPy's form."""
        rows = self(features)
        return rows.as_csr() if isinstance(rows, SparseRows) else rows

    def _reshaped(self, values: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """Whole rows, or single values with their `columns`."""
        block = values.astype(np.float64)
        if self.fill.size and np.isnan(block).any():
            block = np.where(np.isnan(block), self.fill[columns], block)
        if self.kind == "root":
            return np.sign(block) * np.sqrt(np.abs(block))
        if self.kind == "rank":
            for column, knots in zip(block.T, self.knots.T, strict=True):
                levels, first, ties = np.unique(knots, return_index=True, return_counts=True)
                column[:] = np.interp(column, levels, (first + ties / 2) / len(knots))
        return block

    def _sparse(self, features: Any) -> SparseRows:
        from scipy import sparse

        given = features if is_sparse(features) else sparse.csr_array(dense(features))
        (count, width), columns = given.shape, given.indices
        # A column with no zero keeps its shift in its values, where float32 cannot cancel it.
        shift = np.where(np.bincount(columns, minlength=width) == count, self.shift, 0)
        values = (self._reshaped(given.data, columns) - shift[columns]) / self.scale[columns]
        gaps = sparse.csr_array((np.isnan(given.data), columns, given.indptr), given.shape)
        parts = [sparse.csr_array((values, columns, given.indptr), given.shape)]
        parts.append(gaps[:, self.flagged] @ sparse.diags_array(self.marks.astype(float)))
        rows = sparse.hstack(parts, format="csr")
        offset = np.pad((shift - self.shift) / self.scale, (0, len(self.flagged)))
        squares = rows.power(2).sum(axis=1) + rows @ (2 * offset) + offset @ offset
        places = (rows.indptr[:-1], np.diff(rows.indptr), rows.indices)
        numbers = (rows.data, offset, row_factors(squares, self.kind, len(offset)))
        values, *others = (each.clip(-LIMIT, LIMIT).astype(np.float32) for each in numbers)
        return SparseRows(Entries(*(each.astype(np.int32) for each in places), values), *others)  # type: ignore[call-arg]

    def _images(self, vectors: np.ndarray) -> Images:
        if vectors.dtype != np.uint8:
            vectors = np.where(np.isnan(vectors), self.fill.astype(np.float32), vectors)
        shape = self.image_shape
        shift, scale = (x.reshape(shape).astype(np.float32) for x in (self.shift, self.scale))
        return Images(vectors.reshape(-1, *shape), shift, scale, self.kind)


def fit_scaler(
    kind: str,
    features: Any,
    intake: Intake = Intake(),  # noqa: B008 - It is immutable.
    flagged: np.ndarray = _NONE,
    image_shape: tuple[int, ...] = (),
    word_spans: Spans = (),
) -> Scaler:
    """Fit one of `SCALINGS` to training rows; docs/data.md defines each.

    Args:
        flagged: The columns that may have gaps.
        word_spans: The features that count words, which become TF-IDF.
    """
    idf = inverse_frequencies(features) if word_spans else _NONE
    if word_spans:
        features = tf_idf(features, idf, word_spans)
    if kind == "rank" or not is_sparse(features):
        features = dense(features)
    width, knots = features.shape[1], np.zeros((0, features.shape[1]))
    # Medians and quantiles need all their rows at once, so those on disk get a sample's.
    in_memory = sampled_rows(features) if isinstance(features, DiskRows) else features
    flagged, fill = (_NONE, _NONE) if intake.keeps_gaps else (flagged, _medians(in_memory, flagged))
    marks = np.isin(flagged, columns_with_gaps(features)).astype(int) if flagged.size else _NONE
    if kind == "rank":
        filled = np.where(np.isnan(in_memory), fill, in_memory) if flagged.size else in_memory
        places = np.linspace(0, len(filled) - 1, min(len(filled), _MOST_KNOTS)).round().astype(int)
        knots = np.sort(filled, axis=0)[places].astype(np.float64)
    shift, scale = np.zeros(width), np.ones(width)
    scaler = Scaler(kind, shift, scale, knots, fill, flagged, marks, intake.form, image_shape)
    scaler = scaler._replace(word_spans=word_spans, idf=idf)
    if image_shape:
        scaler = scaler._replace(brightest=pixel_range(features)[1])
    if kind in ("none", "unit") and features.dtype != np.float64:
        return scaler

    moments = (_sparse_moments if is_sparse(features) else _moments)(scaler, features)
    mean, variance, low, high = _pooled(moments, image_shape[-1]) if intake.by_channel else moments
    if word_spans and kind != "none":
        shift, scale = _beside_words(scaler, mean, variance, low, high)
    elif kind in ("none", "unit"):  # Only what float32 could not hold is centred.
        shift = np.where((abs(low) > FAR * (high - low)) & (high > low), (low + high) / 2, 0)
    elif kind == "minmax":
        shift, scale = low, high - low
    else:
        shift = mean
        scale = np.sqrt(variance if kind == "standard" else np.full(width, variance.mean()))
    return scaler._replace(shift=shift, scale=np.where(scale > 0, scale, 1.0))


def _beside_words(scaler: Scaler, *moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A shift and scale that keep the words' weights, and give each other column a fair share."""
    mean, variance, low, high = map(np.nan_to_num, moments)
    is_other = span_numbers(scaler.word_spans, len(mean)) == 0
    # Standardised, a rare category would outweigh all else in its rows.
    spread = np.where((low == 0) & (high == 1) | (variance == 0), 1, np.sqrt(variance))
    total = (variance / spread**2)[is_other].sum()
    scale = spread * np.sqrt(max(1 / _COLUMN_VARIANCE, total / _MOST_VARIANCE))
    # What is mostly zero is not centred, and so stays sparse.
    is_centred = (is_other | (scaler.kind == "rank")) & (mean**2 > variance)
    length = 1 if scaler.kind in ("unit", "sphere") else _TEXT_LENGTH
    return np.where(is_centred, mean, 0), np.where(is_other, scale, 1) / length


def _moments(scaler: Scaler, features: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each reshaped feature's mean, variance, least and greatest value. The last two skip gaps."""
    # Measured from the first row, a constant column has a variance of exactly 0.
    origin = np.nan_to_num(scaler._reshaped(features[:1])[0])
    total, squares = np.zeros((2, features.shape[1]))
    low = high = np.full(features.shape[1], np.nan)
    for rows in _blocks(features, scaler.kind):
        block = scaler._reshaped(features[rows]) - origin
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
    mean = total / len(features)
    variance = np.maximum(squares / len(features) - mean**2, 0)
    return origin + mean, variance, origin + low, origin + high


def _sparse_moments(scaler: Scaler, features: Any) -> tuple[np.ndarray, ...]:
    (count, width), columns = features.shape, features.indices
    reshaped = features.astype(np.float64)
    reshaped.data = scaler._reshaped(features.data, columns)
    mean, zeros = reshaped.mean(axis=0), count - np.bincount(columns, minlength=width)
    squares = np.bincount(columns, (reshaped.data - mean[columns]) ** 2, width) + zeros * mean**2
    low, high = (x.toarray().ravel() for x in (reshaped.nanmin(axis=0), reshaped.nanmax(axis=0)))
    return mean, np.where(high > low, squares / count, 0), low, high


def _pooled(moments: tuple[np.ndarray, ...], channels: int) -> tuple[np.ndarray, ...]:
    """The moments of each channel, repeated for every place."""
    mean, variance, low, high = (each.reshape(-1, channels) for each in moments)
    pooled = (mean.mean(0), variance.mean(0) + mean.var(0), low.min(0), high.max(0))
    return tuple(np.tile(each, len(mean)) for each in pooled)


def _medians(features: Any, flagged: np.ndarray) -> np.ndarray:
    sample = sampled_rows(features, _MEDIAN_ROWS)
    medians = np.zeros(features.shape[1])
    mostly_filled = np.flatnonzero(2 * (sample != 0).sum(axis=0) >= sample.shape[0])
    medians[mostly_filled] = np.median(dense(sample[:, mostly_filled]), axis=0)
    for column in flagged:
        values = dense(features[:, [column]])
        present = values[~np.isnan(values)]
        medians[column] = np.median(present) if present.size else 0
    return medians


def _blocks(features: Any, kind: str) -> Any:
    # `rank` goes through a block column by column, and slicing sparse rows has a price.
    is_large = kind == "rank" or is_sparse(features)
    return row_blocks(features, BLOCK_CELLS if is_large else _CACHED_CELLS)
