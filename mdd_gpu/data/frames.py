"""A buffer's values at one moment of a run, which stay in their file until they are looked at."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mdd_gpu.data.arrays import Array, load_array


@dataclass(frozen=True)
class Frame:
    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    number: int = 0  # how often the run had passed that point before
    iterations: tuple[int, ...] = ()  # of the loops around the point, the outermost first

    @classmethod
    def of_result(cls, path: Path) -> Frame:
        """From a .npy file that a program has written."""
        array = load_array(path)
        return cls(path, getattr(array, "offset", None) or 0, array.dtype, array.shape)

    def load(self) -> Array:
        if 0 in self.shape:  # which cannot be mapped
            return np.empty(self.shape, self.dtype)
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))
