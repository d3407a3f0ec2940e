"""Saves what the viewer has as data: a picture has one pixel for each element, whatever the zoom."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdd_gpu.data import formats
from mdd_gpu.data.arrays import Array
from mdd_gpu.support.diagnostics import failure, os_failure
from mdd_gpu.ui.data.colouring import Levels, pixels_of

COLOURED = "Picture in the colours that are shown (*.png)"
LEVELS = "Picture with the values as its levels (*.png)"
STRETCHED = "Stretch, a picture from black to white (*.png)"
KINDS = ("NumPy array (*.npy)", "Table (*.csv)", "Raw bytes (*.bin)", COLOURED, LEVELS, STRETCHED)


@dataclass(frozen=True)
class Shown:
    plane: Array
    levels: Levels
    scale: str

    def save(self, whole: Array, path: Path, kind: str) -> str:
        """The end of the name tells the format, and `kind` which picture. Returns what to tell the user."""
        array = whole
        if path.suffix.lower() == ".png":
            array = self.plane
            if array.ndim < 2 or array.dtype.names or not array.size:
                raise failure("bad-input", "only what is shown as an image can be a picture; use .npy", path)
            if kind not in (LEVELS, STRETCHED):
                array = pixels_of(array, self.levels, self.scale)
        remarks: list[str] = []
        try:
            with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
                np.save(file := Path(folder, "shown.npy"), array)
                formats.write(file, path, remarks.append, stretch=kind == STRETCHED)
        except OSError as error:
            raise os_failure("write", error.filename or path, error) from None
        return "; ".join([f"Saved {path}", *remarks])
