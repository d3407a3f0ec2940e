"""PNG files. A pixel's level is the element's value, both ways."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mdd_gpu.data.arrays import Array, as_elements, dtype_of, format_number
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Scalar
from mdd_gpu.runtime.python.number_types import as_lanes, is_real, lane_of
from mdd_gpu.support import remedies
from mdd_gpu.support.diagnostics import MddError, failure

if TYPE_CHECKING:  # Pillow is loaded only for a picture
    from PIL import Image

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # by the number of channels
_DEPTH_AT, _COLOUR_TYPE_AT = 24, 25  # bytes into the file
_WHITE, _DEEP_WHITE = 255, 65535


class LevelsError(MddError):
    """The values are no levels of a picture."""


def read(content: bytes, buffer: ir.Buffer, path: Path, remark: Callable[[str], object]) -> Array:
    dtype, rank = dtype_of(buffer.type), len(buffer.shape)
    wanted = buffer.shape[-1].value if rank == 3 and isinstance(buffer.shape[-1], ex.Literal) else None
    if (
        isinstance(buffer.type, Scalar) and buffer.type.category == "vector" and rank == 2
    ):  # a lane for each channel
        dtype, rank, wanted = dtype[0], 3, buffer.type.lanes
    if dtype.names or dtype.kind == "c" or rank not in (2, 3) or wanted not in (None, *_MODES):
        shape = f"{buffer.type.name}[{ex.show_list(buffer.shape)}]"
        message = f"a picture is [height, width] or [height, width, channels], but '{buffer.name}' is {shape}"
        raise failure("bad-input", message, path)
    picture = _open(content, path)
    if content[_DEPTH_AT] != 16:
        pixels, white = _channels(picture, 1 if rank == 2 else int(wanted or 0), path, remark), _WHITE
    elif content[_COLOUR_TYPE_AT] or wanted not in (None, 1) or picture.has_transparency_data:
        raise failure("bad-input", "16 bits a channel are read only as plain grey; save it as .npy", path)
    else:
        pixels, white = np.asarray(picture), _DEEP_WHITE
    pixels = pixels.reshape(picture.height, picture.width, *[-1] * (rank - 2))
    if dtype.kind in "iu" and pixels.max() > np.iinfo(dtype).max:
        raise failure("bad-input", f"a pixel is {pixels.max()}, which does not fit {dtype.name}", path)
    if dtype.kind == "b" and (greys := pixels[(pixels > 1) & (pixels < white)]).size:
        message = f"a pixel is {greys[0]}, but '{buffer.name}' is bool, which takes only 0, 1 and white"
        raise failure("bad-input", message, path)
    return as_elements(pixels.astype(dtype), buffer)


def _open(content: bytes, path: Path) -> Image.Image:
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(io.BytesIO(content), formats=["PNG"])
        picture.load()
    except UnidentifiedImageError:
        raise failure("bad-input", "this is not a PNG file", path) from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise failure("bad-input", f"cannot read the picture: {error}", path) from None
    if getattr(picture, "n_frames", 1) > 1:
        raise failure("bad-input", "the picture is animated; save each frame as a file of its own", path)
    return picture


def _channels(picture: Image.Image, count: int, path: Path, remark: Callable[[str], object]) -> Array:
    """With no `count`, as many as the file has."""
    whole = picture.convert("RGBA")
    pixels, is_grey = np.asarray(whole), picture.mode in ("1", "L", "LA")
    count = count or (1 if is_grey else 3) + picture.has_transparency_data
    if count < 3 and picture.mode == "P" and (pixels[..., :3] != np.asarray(picture)[..., None]).any():
        message = (
            "the picture has a palette, so its pixels could be labels or brightness; "
            "save it as a grey picture for brightness, or save the labels as .npy"
        )
        raise failure("bad-input", message, path)
    if count % 2 and (pixels[..., 3] < _WHITE).any():
        message = "the picture is partly transparent, and the buffer has no channel for that; flatten it"
        raise failure("bad-input", message, path)
    if count < 3 and (pixels[..., :2] != pixels[..., 1:3]).any():
        remark("the picture has colour, and is read as grey")
    return np.asarray(whole.convert(_MODES[count]))


def cannot_hold(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    if (lane := lane_of(dtype)) and len(shape) == 2:
        dtype, shape = lane, (*shape, dtype.itemsize // lane.itemsize)
    if dtype.kind == "c":
        return "a picture cannot hold complex numbers"
    if dtype.names or len(shape) not in (2, 3) or (shape[2:] and shape[2] not in _MODES):
        return "a picture is [height, width] or [height, width, 1 to 4 channels] numbers"
    return "a picture cannot be empty" * (0 in shape)


class Encoder:
    """For one picture, or for those of one sequence."""

    def __init__(self, remark: Callable[[str], object], *, stretch: bool) -> None:
        self._remark, self._stretch = remark, stretch
        self._has_seen_levels = False  # that is, values above 1

    def encode(self, array: Array, path: Path) -> bytes:
        from PIL import Image

        array = as_lanes(array.astype(np.float32) if is_real(array.dtype) and array.itemsize == 2 else array)
        array = array[..., 0] if array.shape[2:] == (1,) else array
        if array.dtype.kind == "b":
            levels = array.astype(np.uint8) * np.uint8(_WHITE)
        else:
            levels = self._stretched(array) if self._stretch else self._levels(array, path)
        stream = io.BytesIO()
        Image.fromarray(levels).save(stream, "PNG")
        return stream.getvalue()

    def _levels(self, array: Array, path: Path) -> Array:
        def refuse(cause: str) -> NoReturn:
            remedy = f"save it as .npy, or use {remedies.switch('stretch')} to go from black to white"
            raise LevelsError(*failure("bad-input", f"{cause}; {remedy}", path).diagnostics)

        if array.dtype == np.uint8 or (array.dtype == np.uint16 and array.ndim == 2):
            return array
        if not np.isfinite(array).all():
            refuse("a picture cannot hold NaN or infinity")
        least, most = array.min(), array.max()
        span = f"the values go from {format_number(least)} to {format_number(most)}"
        levels = np.rint(array) if array.dtype.kind == "f" else array
        kind, white = ("grey", _DEEP_WHITE) if array.ndim == 2 else ("colour", _WHITE)
        if levels.min() < 0 or int(levels.max()) > white:
            refuse(f"{span}, and a {kind} picture holds 0 to {white:,}")
        self._has_seen_levels |= bool(levels.max() > 1)
        if (levels != array).any():
            if not self._has_seen_levels:
                refuse(f"{span}, and as whole levels they would all be black")
            self._remark("fractions are rounded to the nearest level")
        if int(levels.max()) <= _WHITE:
            return levels.astype(np.uint8)
        self._remark("levels above 255 need 16 bits, where white is 65,535")
        return levels.astype(np.uint16)

    def _stretched(self, array: Array) -> Array:
        finite = array[np.isfinite(array)]
        least, most = (finite.min(), finite.max()) if finite.size else (0, 0)
        if finite.size < array.size:
            self._remark("NaN is black, and infinities are black or white")
        halves = array.astype(float) / 2 - float(least) / 2  # which keep the widest range of float64 finite
        if width := float(most) / 2 - float(least) / 2:
            self._remark(f"black is {format_number(least)} and white is {format_number(most)}")
            shares = halves / width
        else:
            self._remark(f"grey is {format_number(least)}")
            shares = halves + 0.5
        return np.asarray(np.rint(np.nan_to_num(shares).clip(0, 1) * _WHITE), np.uint8)
