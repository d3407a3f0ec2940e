"""One call of a module's routine, on NumPy arrays or on arrays that are on the device."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .arguments import Array, Shape, as_input, require_shape
from .buffers import DeviceBuffer, byte_count, copy_on_device, host_array
from .context import Context
from .device import cuda, primary_context
from .device_arrays import DeviceArray, shared
from .driver import Gpu, installed_driver, stream_handle
from .number_types import as_vectors
from .places import AnyArray, Slot, device_arrays_in, gpu_of, holds, run_on_device, run_on_host
from .pool import Allocation, Loan

Procedure = Callable[..., None]  # takes a context, the arrays, the lengths and the parameters
_MOST_KEPT = 16


class Kept(threading.local):
    """A thread's contexts for the calls that are given none, so that those allocate only once."""

    def __init__(self) -> None:
        self._contexts: dict[object, Any] = {}  # the last used is last

    def get(self, key: object, make: Callable[[], Any]) -> Any:
        context = self._contexts[key] = self._contexts.pop(key, None) or make()
        if len(self._contexts) > _MOST_KEPT:
            del self._contexts[next(iter(self._contexts))]
        return context


_kept = Kept()


class Call:
    """It is told the routine's buffers in their order, and then runs it."""

    def __init__(self, out: Any = None, stream: Any = None, context: Context | None = None) -> None:
        self._out, self._context = out, context
        self._stream = context.stream if stream is None and context else stream
        if self._stream is not None:
            stream_handle(self._stream)
        self._slots: list[Slot] = []
        self._lengths: dict[str, Array] = {}
        self._pinned: set[str] = set()

    def take(self, name: str, value: Any, dtype: npt.DTypeLike, rank: int) -> AnyArray:
        """Checks an input's type and rank."""
        value = shared(name, value, self._stream)
        if not isinstance(value, DeviceArray):
            return as_input(name, value, dtype, rank)
        array: DeviceArray = as_vectors(value, np.dtype(dtype), rank)
        if not holds(array.dtype, np.dtype(dtype)):
            raise TypeError(f"'{name}' must be {np.dtype(dtype)}, not {array.dtype}")
        if array.ndim != rank:
            raise ValueError(f"'{name}' must have rank {rank}, not shape {array.shape}")
        return array

    def buffer(
        self,
        name: str,
        shape: Shape,
        dtype: npt.DTypeLike,
        source: Any = None,
        *,
        writes: bool = False,
        pinned: bool = False,
        counted: bool = False,
    ) -> None:
        """With `counted`, the data decides how much of its first axis is filled."""
        byte_count(name, shape, dtype)
        if source is not None:
            require_shape(name, source, shape)
        self._slots.append(Slot(name, shape, np.dtype(dtype), source, writes))
        if pinned:
            self._pinned.add(name)
        if counted:
            self._lengths[name] = np.zeros((), np.int64)

    def run(self, on_host: Procedure, on_device: Procedure, *parameters: Any, alignment: int = 1) -> Any:
        """Returns the only output, or a tuple of several."""
        outputs = [slot for slot in self._slots if slot.writes]
        for slot, given in _paired(outputs, self._out):
            slot.aim_at(given, self._stream)
        self._execute(on_host, on_device, [*self._lengths.values(), *parameters], alignment)
        lengths = {name: length.item() for name, length in self._lengths.items()}
        results = tuple(slot.result(lengths.get(slot.name)) for slot in outputs)
        return results[0] if len(results) == 1 else results or None

    def _execute(self, on_host: Procedure, on_device: Procedure, rest: Sequence[Any], alignment: int) -> None:
        if device_arrays_in(self._slots):
            gpu = gpu_of(self._slots, installed_driver())

            def queue(arrays: list[DeviceArray], stream: int) -> None:
                self._queue(lambda *given: on_device(*given, *rest), arrays, gpu, stream)

            run_on_device(self._slots, queue, gpu, self._stream, alignment)
            return
        context = self._context or Context(keeps_memory=False)
        with context.current():
            if 0 in context.own_streams:  # whose work may still be using the pool
                context.own_streams[0].synchronize()
            run_on_host(
                self._slots,
                lambda arrays: on_host(context, *arrays, *rest),
                lambda slot: host_array(slot.name, slot.shape, slot.dtype, slot.name in self._pinned),
            )

    def _queue(self, procedure: Procedure, arrays: list[DeviceArray], gpu: Gpu, stream: int) -> None:
        """pycuda launches only into streams of its own, so the work takes a detour through one."""
        chosen = _context_for(gpu, self._context and self._context.cuda)
        context = self._context or _kept.get((chosen, stream), Context)
        with context.current(chosen), context.in_stream(context.own_streams[0]), context.pool.keeping():
            detour = stream_handle(context.stream)
            gpu.order(stream, detour)
            loans = [Loan(array.pointer, array.nbytes) for array in arrays]
            buffers = [
                DeviceBuffer(context, slot.name, slot.shape, slot.dtype, loan)
                for slot, loan in zip(self._slots, loans, strict=True)
            ]
            try:
                procedure(context, *buffers)
                _bring_home(context, dict(zip(buffers, loans, strict=True)))
            finally:
                for loan in loans:
                    context.pool.redeem(loan)
                gpu.order(detour, stream)


def _paired(outputs: Sequence[Slot], out: Any) -> list[tuple[Slot, Any]]:
    """`out` has arrays by name, or in the outputs' order, or is the only output's."""
    names = [slot.name for slot in outputs]
    if out is not None and not isinstance(out, Mapping):
        given = out if isinstance(out, tuple) else (out,)
        if len(given) != len(names):
            raise ValueError(f"'out' needs an array or None for each of {names}, or a dict of some")
        out = dict(zip(names, given, strict=True))
    if unknown := [name for name in out or () if name not in names]:
        raise ValueError(f"there is no output {unknown[0]!r}; the outputs are {names}")
    return [(slot, out[slot.name]) for slot in outputs if out and out.get(slot.name) is not None]


def _context_for(gpu: Gpu, bound: Any) -> Any:
    """pycuda's object for the context that has the arrays. `bound` is that of the caller's Context."""
    known = bound or cuda.Context.get_current()
    if known and known.handle == gpu.context:
        return known
    if bound:
        raise ValueError("the arrays belong to another device or CUDA context than the Context's first call")
    if primary_context(gpu.device).handle != gpu.context:
        raise ValueError("the arrays belong to a CUDA context that is not current; push it first")
    return primary_context(gpu.device)


def _bring_home(context: Context, homes: Mapping[DeviceBuffer, Loan]) -> None:
    """Swaps and stencils exchange memory, so a result can be in the pool's, or in another result's array."""
    strays = {buffer: home for buffer, home in homes.items() if buffer.memory is not home}
    for buffer in strays:
        if not isinstance(held := buffer.memory, Allocation):
            buffer.memory = context.pool.acquire(label := f"{buffer.name}, swapped", held.bytes)
            copy_on_device(context, buffer.memory.address, held.address, buffer.bytes)
            context.pool.release(label, held)
    for buffer, home in strays.items():
        copy_on_device(context, home.address, buffer.memory.address, buffer.bytes)
        context.pool.redeem(home, buffer.memory)
        buffer.memory = home
