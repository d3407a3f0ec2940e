"""From values to pixels."""

from __future__ import annotations

from functools import cache

import numpy as np
import pyqtgraph as pg

from mdd_gpu.data.arrays import Array
from mdd_gpu.ui.data.measures import Summary, as_reals

Levels = tuple[float, float]
NAN, ABOVE_ALL, BELOW_ALL = (255, 0, 255), (255, 40, 40), (0, 255, 255)  # which no scale has
SCALES = {"viridis": "viridis", "inferno": "inferno", "grey": "CET-L1", "blue to red": "CET-D1"}
DIVERGING = "blue to red"


@cache
def colour_map(scale: str) -> pg.ColorMap:
    return pg.colormap.get(SCALES[scale])


@cache
def _table(scale: str) -> Array:
    return np.asarray(colour_map(scale).getLookupTable(nPts=256, alpha=False), np.uint8)


def channel_levels(summary: Summary, dtype: np.dtype[np.generic]) -> Levels:
    """Black and white of a colour picture: 0 to 1 or 0 to 255, if its values fit that."""
    if summary.least >= 0:
        if summary.greatest <= 1 and dtype.kind in "fb":
            return 0, 1
        if summary.greatest <= 255 and (dtype.kind != "f" or summary.greatest > 16):
            return 0, 255
        return 0, float(summary.levels()[1])
    return summary.levels()


def pixels_of(values: Array, levels: Levels, scale: str) -> Array:
    """A matrix takes the scale's colours. A third axis holds red, green, blue and perhaps opacity."""
    reals, (low, high) = as_reals(values), levels
    with np.errstate(all="ignore"):
        shares = (reals - low) * (255 / (high - low))
        steps = np.rint(np.nan_to_num(shares, copy=False).clip(0, 255)).astype(np.uint8)
    pixels: Array = _table(scale).take(steps, axis=0) if values.ndim == 2 else steps
    if not np.isfinite(reals).all():
        for colour, test in ((ABOVE_ALL, np.isposinf), (BELOW_ALL, np.isneginf), (NAN, np.isnan)):
            where = test(reals) if values.ndim == 2 else test(reals).any(axis=2)
            pixels[where] = (*colour, 255)[: pixels.shape[2]]
    return pixels
