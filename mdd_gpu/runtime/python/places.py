"""Decides where a call works on each array, and copies only what cannot be used where it is.

A call runs on the device if any of its arrays is there. Its results are then there too, but for those that
`out` puts on the host.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arguments import Array, Shape
from .device_arrays import DeviceArray, shared
from .driver import DEFAULT_STREAM, Driver, Gpu, stream_handle
from .number_types import alignment_of, as_vectors

AnyArray = Array | DeviceArray


@dataclass(slots=True)
class Slot:
    """A buffer of a routine's interface, in one call."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]
    source: AnyArray | None  # of an input or an inout, checked, and in C order
    writes: bool
    given: Any = None  # in `out`, as the caller has it
    target: AnyArray | None = None  # the same as one of our arrays; in the end, the result

    def aim_at(self, given: Any, stream: Any) -> None:
        label = f"out['{self.name}']"
        target = shared(label, given, stream)
        if not isinstance(target, np.ndarray | DeviceArray) or np.ma.isMaskedArray(target):
            raise TypeError(f"{label} must be an array, not {type(given).__name__}")
        if isinstance(target, DeviceArray) or target.flags.c_contiguous:  # else it would be copied
            target = as_vectors(target, self.dtype, len(self.shape))
        if not holds(target.dtype, self.dtype):
            raise TypeError(f"{label} must be {self.dtype}, not {target.dtype}")
        if target.shape != self.shape:
            raise ValueError(f"{label} must have shape {self.shape}, not {target.shape}")
        if target.memory.is_read_only if isinstance(target, DeviceArray) else not target.flags.writeable:
            raise ValueError(f"{label} is read-only")
        self.given, self.target = given, target

    def result(self, length: int | None = None) -> Any:
        """`length` is that which the data has decided."""
        target = self.target
        assert target is not None
        if length is None:
            return target if self.given is None else self.given
        if isinstance(target, DeviceArray):
            return target.first_rows(length)
        return target[:length].copy() if self.given is None else target[:length]


def holds(found: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Whether elements can be used as they are. Some libraries describe a struct only by its size."""
    return found == wanted or bool(wanted.names and found == np.dtype(f"V{wanted.itemsize}"))


def device_arrays_in(slots: Sequence[Slot]) -> list[tuple[str, DeviceArray]]:
    arrays = ((slot.name, array) for slot in slots for array in (slot.source, slot.target))
    return [(name, array) for name, array in arrays if isinstance(array, DeviceArray)]


def _address(array: AnyArray) -> int:
    return array.pointer if isinstance(array, DeviceArray) else array.ctypes.data


def _overlap(first: AnyArray | None, second: AnyArray | None) -> bool:
    if isinstance(first, DeviceArray) and isinstance(second, DeviceArray):
        ends = first.pointer + first.nbytes, second.pointer + second.nbytes
        return max(first.pointer, second.pointer) < min(ends)
    return (
        isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and np.shares_memory(first, second)
    )


def _usable(slot: Slot, kind: type, alignment: int) -> bool:
    """Whether the routine can write straight to the slot's target."""
    target = slot.target
    if target is None or not isinstance(target, kind):
        return False
    is_in_order = isinstance(target, DeviceArray) or target.flags.c_contiguous
    return is_in_order and _address(target) % max(alignment, alignment_of(slot.dtype)) == 0


def _arrange(
    slots: Sequence[Slot],
    kind: type,
    alignment: int,
    new: Callable[[Slot], Any],
    copy: Callable[[Any, Any], None],
) -> list[Any]:
    """The array that the routine gets for each slot. All copies of sources precede any write to a target."""
    aimed = [slot for slot in slots if slot.target is not None]
    for number, slot in enumerate(aimed):
        if other := next((other for other in aimed[:number] if _overlap(slot.target, other.target)), None):
            raise ValueError(f"the outputs '{other.name}' and '{slot.name}' overlap")
    working, to_fill = [], []
    for slot in slots:
        source, array = slot.source, slot.target if _usable(slot, kind, alignment) else None
        is_here = source is not None and isinstance(source, kind)
        if source is not None and not (is_here and array is not None and _address(source) == _address(array)):
            is_safe = not any(_overlap(source, other.target) for other in aimed)
            if (
                not slot.writes
                and is_here
                and is_safe
                and _address(source) % max(alignment, alignment_of(slot.dtype)) == 0
            ):
                array = source
            elif array is not None and is_safe:
                to_fill.append((array, source))
            else:
                copy(array := new(slot), source)
        working.append(new(slot) if array is None else array)
    for array, source in to_fill:
        copy(array, source)
    return working


def _deliver(slots: Sequence[Slot], working: Sequence[Any], copy: Callable[[Any, Any], None]) -> None:
    for slot, array in zip(slots, working, strict=True):
        if slot.writes and slot.target is None:
            slot.target = array
        elif slot.writes and slot.target is not array:
            copy(slot.target, array)


def run_on_host(
    slots: Sequence[Slot], routine: Callable[[list[Array]], None], new: Callable[[Slot], Array]
) -> None:
    def copy(target: Array, source: Array) -> None:
        target.view(source.dtype)[...] = source

    working = _arrange(slots, np.ndarray, 1, new, copy)
    routine(working)
    _deliver(slots, working, copy)


def gpu_of(slots: Sequence[Slot], driver: Driver) -> Gpu:
    """The one that has all the device arrays."""
    found: tuple[str, Gpu] | None = None
    for name, array in device_arrays_in(slots):
        if not array.nbytes:
            continue
        gpu = array.gpu if array.gpu and array.gpu.driver is driver else driver.owner_of(array.pointer)
        if gpu is None:
            raise ValueError(f"'{name}' is not in the memory of this call's device")
        if found and found[1].device != gpu.device:
            raise ValueError(
                f"'{found[0]}' is on device {found[1].device}, and '{name}' on device {gpu.device}"
            )
        if found and found[1].context != gpu.context:
            raise ValueError(f"'{found[0]}' and '{name}' belong to different CUDA contexts")
        found = name, gpu
    return found[1] if found else driver.primary(0)


def run_on_device(
    slots: Sequence[Slot],
    routine: Callable[[list[DeviceArray], int], None],
    gpu: Gpu,
    stream: Any,
    alignment: int,
) -> None:
    """`routine` queues its work in the stream that it is given. That is `stream`, or else the arrays' own.

    The streams that the arrays name come before the work and after it. If one names none and `stream` is
    None, nothing tells who uses the results next, and so this waits.
    """
    theirs = [array.stream for _, array in device_arrays_in(slots)]
    must_wait = stream is None and None in theirs
    if stream is None:  # DLPack has made arrays ready for the default stream
        stream = DEFAULT_STREAM if must_wait else theirs[0]
    own = stream_handle(stream)
    others = {stream_handle(other) for other in theirs if other is not None} - {own}

    def copy(target: AnyArray, source: AnyArray) -> None:
        if isinstance(target, DeviceArray):
            move = gpu.copy if isinstance(source, DeviceArray) else gpu.upload
            move(target.pointer, _address(source), target.nbytes, own)
        else:
            assert isinstance(source, DeviceArray)
            target.view(source.dtype)[...] = source.get()

    with gpu.current():
        for other in others:
            gpu.order(other, own)
        try:
            working = _arrange(
                slots,
                DeviceArray,
                alignment,
                lambda slot: DeviceArray.empty(gpu, slot.shape, slot.dtype, stream),
                copy,
            )
            routine(working, own)
            _deliver(slots, working, copy)
        finally:
            for other in others:
                gpu.order(own, other)
        # Pinned memory is still being read after an upload has returned.
        if must_wait or any(isinstance(slot.source, np.ndarray) for slot in slots):
            gpu.wait(own)
    for slot in slots:
        if isinstance(slot.target, DeviceArray) and slot.target.gpu is None:
            slot.target.gpu, slot.target.stream = gpu, stream
