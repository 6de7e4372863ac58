"""Features in the form that they came in: dense, sparse, or images. They are checked once."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pll_jax.data.disk_rows import DiskRows, Source, is_on_disk, is_source
from pll_jax.errors import InputError

BLOCK_CELLS = 2**20  # Worked on at once, so that no pass makes a copy of all the features.
FAR = 16  # A value so many times its column's range from zero wastes four bits on that.
_EXACT_INTEGERS = 2**24  # In float32.
_LARGEST = float(np.finfo(np.float32).max)
_MOST_CHANNELS = 16
_SAMPLED_IMAGES, _OTHER_RANGE = 256, 30
_SAMPLED_CELLS = 2**23


def checked_features(features: Any, *, allow_missing: bool = False) -> Any:
    """`features` as an (n, d) array or CSR array, or as (n, height, width[, channels]) images.

    They are float32, with two exceptions. Images of integers in 0..255 are uint8, and are not
    copied if they came so. Values that are large and close together, such as Unix times, stay
    float64 until they are centred. Rows that are on disk stay there, as `DiskRows` if need be.
    """
    given = _real_numbers(features)
    if not 2 <= given.ndim <= 4 or 0 in given.shape[1:]:
        raise InputError(
            f"The features have shape {given.shape}. Reshape them to (rows, features), with at "
            "least one feature, or for images to (rows, height, width, channels)."
        )
    if given.ndim == 4 and given.shape[1] <= 4 < _MOST_CHANNELS < given.shape[3]:
        raise InputError(
            f"The images have shape {given.shape}, with the channels first. Put them last, as "
            "`images.transpose(0, 2, 3, 1)` does."
        )
    if given.dtype.kind == "f":
        _check_finite(given, allow_missing)
    dtype = np.uint8 if _are_pixels(given) else np.float64 if _needs_float64(given) else np.float32
    if is_sparse(given):
        return given.astype(dtype, copy=False)
    if is_on_disk(given):
        return given if given.dtype == dtype else DiskRows.of(given).astype(dtype)
    is_ready = given.dtype == dtype and (given.flags.c_contiguous or dtype is np.uint8)
    return given if is_ready else given.astype(dtype, "C")


def filled_per_row(features: Any) -> float:
    """The mean number of cells that are not 0. A category counts once, as does a word."""
    sample = sampled_rows(features)
    return max(1.0, (sample != 0).sum() / sample.shape[0])


def sampled_rows(features: Any, most: float = math.inf) -> Any:
    """Evenly spaced rows: at most so many, and no more dense ones than take little memory."""
    if not is_sparse(features):
        most = min(most, math.ceil(_SAMPLED_CELLS / math.prod(features.shape[1:])))
    return features[:: 1 + int(features.shape[0] // most)]


def pixel_range(images: np.ndarray) -> tuple[float, float]:
    """The least and the greatest value in a sample of the images, 0 included."""
    sample = sampled_rows(images, _SAMPLED_IMAGES)
    return float(np.nanmin(sample, initial=0)), float(np.nanmax(sample, initial=0))


def check_images(features: Any, shape: tuple[int, ...], brightest: float) -> None:
    """Hold new rows against training images of this `shape`, if any, and this greatest value."""
    if not shape or is_sparse(features):
        return
    if features.ndim > 2 and (*features.shape[1:], 1)[:3] != shape:
        raise InputError(
            f"The images have the shape {features.shape[1:]}, but the model was trained on "
            f"{shape}: height, width and channels. Resize them, or put the channels last."
        )
    low, high = sorted((found := pixel_range(features)[1], brightest))
    # Darker images may be in the same range: of whole levels up to 255, or of fractions.
    has_levels = (
        features.dtype.kind in "iu" or not (sampled_rows(features, _SAMPLED_IMAGES) % 1 > 0).any()
    )
    is_dark = found < brightest <= (255 if has_levels else 1)
    if 0 < low * _OTHER_RANGE < high and not is_dark:
        raise InputError(
            f"These images have values up to {found:g}, and those of training up to "
            f"{brightest:g}. Give both the same range, such as 0 to 255 or 0 to 1."
        )


def is_sparse(features: Any) -> bool:
    return hasattr(features, "toarray")


def dense(features: Any) -> Any:
    """One vector for each row."""
    if is_sparse(features):
        return features.toarray()
    if isinstance(features, DiskRows):
        return features.flat()
    return features.reshape(len(features), np.prod(features.shape[1:]))


def stacked(first: Any, second: Any) -> Any:
    """The rows of both, in the form of the first."""
    if is_sparse(first):
        from scipy import sparse

        return sparse.vstack([first, sparse.csr_array(second)], format="csr")
    if is_on_disk(first) or is_on_disk(second):
        return DiskRows.of(first, dense(second) if is_sparse(second) else second)
    return np.concatenate([first, dense(second).reshape(-1, *first.shape[1:])])


def rows_of(features: Any, rows: Any) -> Any:
    """`features[rows]`, except that rows on disk stay there."""
    if is_on_disk(features):
        return (features if isinstance(features, DiskRows) else DiskRows.of(features)).subset(rows)
    return features[rows]


def row_blocks(features: Any, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    size = max(1, cells // int(np.prod(features.shape[1:])))
    return (slice(start, start + size) for start in range(0, features.shape[0], size))


def columns_with_gaps(features: Any) -> np.ndarray:
    if is_sparse(features):
        return np.unique(features.indices[np.isnan(features.data)])
    has_gap = np.zeros(math.prod(features.shape[1:]), bool)
    for rows in row_blocks(features) if features.dtype.kind == "f" else ():
        has_gap |= np.isnan(dense(features[rows]).min(axis=0))
    return np.flatnonzero(has_gap)


def _real_numbers(features: Any) -> Any:
    if is_source(features):
        return DiskRows.of(Source(features))
    try:
        if is_sparse(features):
            from scipy import sparse

            given = sparse.csr_array(features, copy=True)
            given.sum_duplicates()
        else:
            given = features if isinstance(features, np.memmap | DiskRows) else np.asarray(features)
        if given.dtype.kind == "c":
            raise TypeError("they are complex")
        return given if given.dtype.kind in "biuf" else given.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The features must be a rectangular array of real numbers ({error}). For a frame "
            "with text or dates, use `load_data` or an estimator."
        ) from None


def _check_finite(features: Any, allow_missing: bool) -> None:
    def is_bad(values: np.ndarray) -> np.ndarray:
        largest = min(_LARGEST, float(np.finfo(values.dtype).max))
        return abs(values) > largest if allow_missing else ~(abs(values) <= largest)

    if is_sparse(features) and not is_bad(features.data).any():
        return
    for rows in row_blocks(features):
        if (bad := is_bad(block := dense(features[rows]))).any():
            row, column = np.unravel_index(bad.argmax(), bad.shape)
            cause = f"Row {rows.start + row}, feature {column} (counted from 0) is"
            if np.isnan(block[row, column]):
                raise InputError(f"{cause} NaN. Fill in the gaps, or pass allow_missing=True.")
            raise InputError(
                f"{cause} {block[row, column]}. Features must be finite and within float32's "
                "range: correct or drop that row."
            )


def _are_pixels(features: Any) -> bool:
    if features.ndim == 2 or features.dtype.kind not in "iu":
        return False
    blocks = (features[rows] for rows in row_blocks(features))
    return features.dtype == np.uint8 or all((x.astype(np.uint8) == x).all() for x in blocks)


def _needs_float64(features: Any) -> bool:
    """Whether float32 would round a value that is huge, or far from zero for its column."""
    if np.can_cast(features.dtype, np.float32) or features.ndim > 2 or not features.shape[0]:
        return False
    if is_sparse(features):
        spans = (features.nanmax(axis=0) - features.nanmin(axis=0)).toarray().ravel()
        parts: Any = [(features.data, spans[features.indices])]
    else:
        low = high = features[0].astype(float)
        for block in (features[rows] for rows in row_blocks(features)):
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        parts = ((features[rows], high - low) for rows in row_blocks(features))
    for values, span in parts:
        # A lone row to predict has no span, but its Unix time must keep its seconds.
        is_far = (abs(values) > FAR * span) & (span > 0) | (abs(values) > _EXACT_INTEGERS)
        if (values[is_far].astype(np.float32) != values[is_far]).any():
            return True
    return False
