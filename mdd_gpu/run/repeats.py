"""Calls a compiled routine again with arguments like those of an earlier call, and so with few checks."""

from __future__ import annotations

import struct
from collections.abc import Container, Mapping, Sequence
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from mdd_gpu.data.arrays import Array
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Given
from mdd_gpu.run.libraries import Library, require_success
from mdd_gpu.runtime.python.places import Slot

_NOTHING: Mapping[str, Any] = {}
_start_of = (c_char * 0).from_buffer  # a third of the time of array.ctypes


def likeness(values: Mapping[str, Any], by_value: Container[str]) -> tuple[object, ...]:
    """Equal for arguments that pass the same checks, but for the range of a number."""
    return tuple(
        [
            (name, value.dtype, value.shape, value.strides)
            if type(value) is np.ndarray
            else (name, type(value), name in by_value and repr(value))
            for name, value in values.items()
        ]
    )


def is_plain(slots: Sequence[Slot], arguments: Mapping[str, Any]) -> bool:
    """Whether a call has used NumPy arrays as they are, and nothing else but numbers."""
    arrays = [(arguments.get(slot.name), slot) for slot in slots if slot.source is not None]
    arrays += ((slot.given, slot) for slot in slots if slot.given is not None)
    names = {slot.name for slot in slots}
    return all(
        type(array) is np.ndarray and array.dtype == slot.dtype and array.flags.c_contiguous
        for array, slot in arrays
    ) and all(
        name in names or isinstance(value, int | float | np.number | np.bool_)
        for name, value in arguments.items()
    )


class Repeat:
    """It gives None if the call needs the full checks after all."""

    def __init__(
        self,
        library: Library,
        routine: ir.Routine,
        slots: Sequence[Slot],
        values: Sequence[Given],
        free: Container[str],
    ) -> None:
        """`free` names the parameters that are given, and may have any value of their type."""
        self._on_host, self._pack = library.on_host, library.pack
        self._buffers = [
            (slot.name, slot.source is not None, slot.writes, slot.shape, slot.dtype) for slot in slots
        ]
        self._cut = [buffer.name for buffer in routine.cut]
        self._values = list(values)
        self._free = [
            (n, parameter.name) for n, parameter in enumerate(routine.parameters) if parameter.name in free
        ]

    def __call__(
        self, arguments: Mapping[str, Any], out: Mapping[str, Any] | None
    ) -> dict[str, Array] | None:
        out, results, words = out or _NOTHING, {}, []
        for name, reads, writes, shape, dtype in self._buffers:
            if not writes:
                array = arguments[name]
            elif (array := out.get(name)) is None:
                array = results[name] = arguments[name].copy() if reads else np.empty(shape, dtype)
            elif not reads or array is arguments[name]:
                results[name] = array
            else:
                return None
            if array.flags.carray:  # which can be written
                words.append(addressof(_start_of(array)))
            elif array.flags.aligned and not writes:
                words.append(array.ctypes.data)
            else:
                return None
        lengths = {name: np.zeros((), np.int64) for name in self._cut} if self._cut else _NOTHING
        for length in lengths.values():
            words.append(length.ctypes.data)
        values = self._values.copy()
        for number, name in self._free:
            values[number] = arguments[name]
        try:
            packed = self._pack(*words, *values)
        except (struct.error, OverflowError):
            return None
        require_success(self._on_host(packed))
        for name, length in lengths.items():
            kept = results[name][: length.item()]
            results[name] = kept.copy() if out.get(name) is None else kept
        return results
