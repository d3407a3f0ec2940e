"""The types that NumPy lacks, or lays out in another way than CUDA does."""

import importlib
from typing import Any

import numpy as np
import numpy.typing as npt

LANES = ("x", "y", "z", "w")


def bfloat16() -> Any:
    """That of ml_dtypes, which JAX and TensorFlow use too. Only models that have the type import it."""
    return importlib.import_module("ml_dtypes").bfloat16


def vector(lane: npt.DTypeLike, count: int) -> np.dtype[Any]:
    """One of CUDA's, such as float4, as a struct."""
    return np.dtype([(name, lane) for name in LANES[:count]])


def placed(fields: list[Any], offsets: list[int], size: int) -> np.dtype[Any]:
    """A struct with a member that CUDA aligns further than NumPy would."""
    plain = np.dtype(fields)
    names = list(plain.names or ())
    formats = [plain[name] for name in names]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def lane_of(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """None unless it is laid out as a vector."""
    if not dtype.names or len(dtype.names) > len(LANES) or dtype[0].kind not in "iuf":
        return None
    return dtype[0] if dtype == vector(dtype[0], len(dtype.names)) else None


def alignment_of(dtype: np.dtype[Any]) -> int:
    """CUDA's."""
    if dtype.names and not lane_of(dtype):
        return max(alignment_of(dtype[name].base) for name in dtype.names)
    return dtype.itemsize // 3 if dtype.itemsize % 3 == 0 else min(dtype.itemsize, 16)


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def nearest(values: Any, dtype: npt.DTypeLike) -> Any:
    """Real numbers in a real type, rounded once. ml_dtypes would round to float32 first."""
    wide = np.asarray(values, np.float64)
    with np.errstate(all="ignore"):
        if np.dtype(dtype).name == "bfloat16":
            step = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 8)
            wide = np.asarray(np.rint(wide / step) * step)
        return wide.astype(dtype)


def exact(value: Any, dtype: npt.DTypeLike) -> Any:
    """The NumPy scalar for a number, or for a tuple of lanes."""
    return (nearest(value, dtype) if is_real(np.dtype(dtype)) else np.array(value, dtype))[()]


def with_bfloat16(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy's descriptions have no name for it, and give two plain bytes."""
    if dtype.shape:
        return np.dtype((with_bfloat16(dtype.base), dtype.shape))
    if dtype.names and dtype.fields:
        fields = [(name, with_bfloat16(dtype[name])) for name in dtype.names]
        if all(new == dtype[name] for name, new in fields):
            return dtype
        return placed(fields, [dtype.fields[name][1] for name in dtype.names], dtype.itemsize)
    return np.dtype(bfloat16()) if dtype.name == "void16" else dtype


def as_saved(array: Any) -> Any:
    """What a .npy file has given, in the type that was saved."""
    named = with_bfloat16(array.dtype)
    return array if named == array.dtype else array.view(named)


def as_vectors(array: Any, wanted: np.dtype[Any], rank: int) -> Any:
    """An array whose last axis has the lanes, as vectors. Any other stays as it is."""
    lane = lane_of(wanted)
    if lane is None or array.dtype != lane or array.shape[rank:] != (wanted.itemsize // lane.itemsize,):
        return array
    if not isinstance(array, np.ndarray):  # but on a GPU
        return array.with_elements(wanted, array.shape[:-1])
    return np.ascontiguousarray(array).reshape(array.size).view(wanted).reshape(array.shape[:-1])


def as_lanes(array: Any) -> Any:
    """The reverse."""
    if (lane := lane_of(array.dtype)) is None:
        return array
    return array[..., None].view(lane)


def split_lanes(text: str, count: int, *, is_complex: bool) -> list[str]:
    """At the commas. One number serves all lanes of a vector, and a complex one may be 1+2j."""
    lanes = text.replace(" ", "").strip("()[]").split(",")
    if len(lanes) == 1 and is_complex:
        try:
            number = complex(lanes[0][:-1] + "j" if lanes[0].endswith("i") else lanes[0])
        except ValueError:
            raise ValueError("it is not a complex number, such as 1.5-2j") from None
        return [repr(number.real), repr(number.imag)]
    if len(lanes) not in (1, count):
        raise ValueError(f"it must be {count} numbers, with commas between them")
    return lanes if len(lanes) == count else lanes * count
