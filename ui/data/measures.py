"""What the viewer works out from an array. Large ones stay in their files, and are sampled."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdd_gpu.data.arrays import Array, format_number
from mdd_gpu.runtime.python.number_types import is_real

MOST_MEASURED = 1 << 24
# Of what is drawn. Beyond these pyqtgraph's arithmetic fails while it paints, which Qt does not survive.
_FARTHEST, _NARROWEST, _FINEST = 1e100, 1e-100, 1e-11

Field = tuple[str, ...]
_COMPLEX_PARTS: dict[str, Callable[[Array], Any]] = {
    "abs": np.abs,
    "arg": np.angle,
    "real": np.real,
    "imag": np.imag,
}


def fields_of(dtype: np.dtype[Any]) -> Iterator[Field]:
    """The way to each number in an element; for a plain number, one that is empty."""
    if dtype.kind == "c":
        yield from ((part,) for part in _COMPLEX_PARTS)
    elif not dtype.names:
        yield ()
    for name in dtype.names or ():
        yield from ((name, *inner) for inner in fields_of(dtype[name].base))


def field_in(array: Array, field: Field) -> Array:
    for name in field:
        array = np.asarray(_COMPLEX_PARTS[name](array)) if array.dtype.kind == "c" else array[name]
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def difference(new: Array, old: Array) -> Array:
    """In 64 bits, and zero exactly where the two are equal, which NaN is to itself."""
    if names := new.dtype.names:
        parts = {name: difference(new[name], old[name]) for name in names}
        whole = np.empty(
            new.shape, [(name, part.dtype, part.shape[new.ndim :]) for name, part in parts.items()]
        )
        for name, part in parts.items():
            whole[name] = part
        return whole
    with np.errstate(all="ignore"):
        if is_real(new.dtype) or new.dtype.kind == "c":
            wide = np.complex128 if new.dtype.kind == "c" else np.float64
            is_same = (new == old) | (np.isnan(new) & np.isnan(old))
            return np.where(is_same, 0, new.astype(wide) - old.astype(wide))
        first, second = new.astype(np.uint64), old.astype(np.uint64)  # which wrap to the true distance
        return np.where(new >= old, (first - second).astype(np.float64), -(second - first).astype(np.float64))


def as_reals(values: Array) -> Array:
    """For drawing. NaN and infinities stay."""
    reals = values.astype(np.float64)
    if values.dtype != np.float64:
        return reals
    return np.where(np.isinf(reals), reals, reals.clip(-_FARTHEST, _FARTHEST))


def narrowest_around(value: float) -> float:
    """The least width of a scale."""
    return max(abs(value) * _FINEST, _NARROWEST)


@dataclass(frozen=True)
class Summary:
    least: Any = 0  # of the finite values, in their own type
    greatest: Any = 0
    mean: float = 0
    finite: int = 0
    nans: int = 0
    infinities: int = 0
    is_sampled: bool = False

    @classmethod
    def of(cls, array: Array) -> Summary:
        is_sampled = array.size > MOST_MEASURED
        while array.size > MOST_MEASURED:
            array = array.swapaxes(0, int(np.argmax(array.shape)))[::2]
        finite, nans = array, 0
        if array.dtype.kind == "f" and not (is_finite := np.isfinite(array)).all():
            finite, nans = array[is_finite], int(np.isnan(array).sum())
        infinities = array.size - finite.size - nans
        if not finite.size:
            return cls(nans=nans, infinities=infinities, is_sampled=is_sampled)
        with np.errstate(all="ignore"):
            mean = float(finite.mean(dtype=np.float64))
        return cls(finite.min(), finite.max(), mean, finite.size, nans, infinities, is_sampled)

    def levels(self, *, around_zero: bool = False) -> tuple[float, float]:
        """The ends of a scale, which are never equal."""
        low, high = (min(max(float(end), -_FARTHEST), _FARTHEST) for end in (self.least, self.greatest))
        if around_zero:
            high = max(abs(low), abs(high), _NARROWEST) if low or high else 1
            return -high, high
        if low == high:
            room = max(abs(high) / 2, _NARROWEST) if high else 0.5
            return low - room, high + room
        return low, max(high, low + narrowest_around(high))

    @property
    def words(self) -> str:
        parts = []
        if self.finite:
            parts.append(f"{_short(self.least)} to {_short(self.greatest)}")
        if self.finite and math.isfinite(self.mean):
            parts.append(f"mean {self.mean:.4g}")
        if self.nans:
            parts.append(f"{self.nans:,} NaN")
        if self.infinities:
            parts.append(f"{self.infinities:,} infinite")
        return ", ".join(parts) + (" in a sample" if self.is_sampled else "")


def _short(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, np.floating) else format_number(value)


def envelope(values: Array, first: int, last: int, bins: int, *, sizes: bool) -> tuple[Array, Array, Array]:
    """Points for a line through a stretch of a vector, and the places where it is not finite.

    A long stretch gets the least and greatest of each bin, so that no spike is lost. `sizes` drops signs.
    """
    stride = max(-(-(last - first) // MOST_MEASURED), 1)
    reals = as_reals(values[first:last:stride])
    if sizes:
        reals = np.abs(reals)
    is_odd = ~np.isfinite(reals)
    reals[is_odd] = np.nan
    if len(reals) <= 2 * bins:
        places = np.arange(first, last, stride)
        return places, reals, places[is_odd]
    starts = np.linspace(0, len(reals), bins, endpoint=False).astype(np.int64)
    ends = np.stack([np.fmin.reduceat(reals, starts), np.fmax.reduceat(reals, starts)], 1)
    places = first + starts * stride
    return places.repeat(2), ends.ravel(), places[np.logical_or.reduceat(is_odd, starts)]
