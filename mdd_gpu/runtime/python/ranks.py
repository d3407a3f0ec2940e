"""A context that is one of several, and the messages between them, through mpi4py.

All communication is one operation, the Move. It gathers, scatters, copies to all, or fills a rim. Messages
take a stream of their own, so that they travel while kernels run. They go through pinned memory, unless
the MPI can reach the device's.
"""

import ctypes
import functools
import importlib
import itertools
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .arguments import Array, Shape, as_input, require_shape, within_room
from .buffers import DeviceBuffer, as_bytes, copy_on_device, host_array
from .context import Context
from .device import cuda
from .parts import Cut, Part, Split, blocks, copies, halo, on_first_rank, part_of, periodic_halo, slabs
from .routes import Box, Parcel, Routes, Way, overlaps

__all__ = [
    "Cut", "Move", "Ranks", "blocks", "copies", "given", "halo", "in_use", "on_first_rank", "on_ranks",
    "part_of", "periodic_halo", "slabs",
]  # fmt: skip

MPI: Any = importlib.import_module("mpi4py.MPI")
LocalArray = Array | DeviceBuffer
_MOST_COUNTED = 2**31 - 1  # MPI counts in `int`, and CUDA its pitches
_routes = functools.lru_cache(64)(Routes)  # working them out takes a look at every rank


class Move(NamedTuple):
    """The target is to get the cells that it holds, from the ranks that own them. Both are on one side."""

    source: LocalArray
    had: Part
    target: LocalArray
    wanted: Part
    shape: Shape  # of the whole array, or of the rows in use

    @property
    def way(self) -> Way:
        return Way(self.had, self.wanted, self.shape, np.dtype(self.source.dtype).itemsize)


def _mpi_reaches_device() -> bool:
    """MDD_CUDA_AWARE_MPI, as 0 or 1, overrules what the MPI says of itself."""
    if said := os.environ.get("MDD_CUDA_AWARE_MPI"):
        return said == "1"
    query = getattr(ctypes.CDLL(MPI.__file__), "MPIX_Query_cuda_support", None)
    return bool(query and query())


def _copy_on_device(context: Context, target: int, to: Box, source: int, start: Box) -> None:
    if to.has_no_gaps and start.has_no_gaps:
        copy_on_device(context, target + to.offset, source + start.offset, to.bytes)
    elif max(to.strides[1], start.strides[1]) > _MOST_COUNTED:
        for index in np.ndindex(to.shape[:2]):
            there, here = (box.offset + int(np.dot(index, box.strides[:2])) for box in (to, start))
            copy_on_device(context, target + there, source + here, to.shape[2])
    else:
        copy = cuda.Memcpy3D()
        copy.set_dst_device(target + to.offset)
        copy.set_src_device(source + start.offset)
        copy.dst_pitch, copy.dst_height = to.strides[1], to.strides[0] // to.strides[1]
        copy.src_pitch, copy.src_height = start.strides[1], start.strides[0] // start.strides[1]
        copy.depth, copy.height, copy.width_in_bytes = to.shape
        copy(context.stream)


def bytes_of(array: Array, box: Box) -> Array:
    return np.ndarray(box.shape, np.uint8, as_bytes(array).data, box.offset, box.strides)


class Ranks(Context):
    """All ranks of the communicator make it together, and call the same routines with it."""

    def __init__(self, communicator: Any, keeps_memory: bool = True) -> None:
        super().__init__(keeps_memory=keeps_memory)
        self.communicator = communicator.Dup()  # so that our messages never meet the caller's
        self.rank: int = communicator.rank
        self.size: int = communicator.size
        self.sends_from_device = _mpi_reaches_device()
        self.messages = self.bytes_between_ranks = 0  # that this rank has sent
        self.longest_message = 1 << 30  # in bytes. All ranks have the same
        with self.current():  # pycuda cannot make the default stream wait for an event
            self.stream, self._carrier = self.own_streams[0], self.own_streams[1]
        self._moves: tuple[Move, ...] = ()  # that are under way
        self._routes = _routes((), True, 0, 1)
        self._requests: list[Any] = []
        self._host_mailbox = self._staging = np.empty(0, np.uint8)
        self._device_mailbox: DeviceBuffer | None = None

    def part(self, split: Split) -> Part:
        return part_of(split, self.rank, self.size)

    def move(self, move: Move) -> None:
        had, size = move.had.split, math.prod(move.shape) * move.way.element_bytes
        is_to_all = move.wanted.split.kind == "copies" != had.kind and len(had.extents) == 1
        if is_to_all and self.size > 1 and 0 < size <= _MOST_COUNTED:
            self._copy_to_all(move, size)
        else:
            self._start((move,), packs_all=False)
            self.finish_moves()

    def start_moves(self, *moves: Move) -> None:
        """The sources may change at once. The targets are not to be touched before `finish_moves`."""
        self._start(moves, packs_all=True)

    def finish_moves(self) -> None:
        if self._routes.all_bytes:
            if self._is_on_device:
                self._hand_over_from_device()
                self._post()
            MPI.Request.Waitall(self._requests)
            self._requests.clear()
            if self._is_staged:
                self._upload_received()
            for number, box, packed in (
                piece for parcel in self._routes.received for piece in parcel.packing()
            ):
                self._copy(self._moves[number].target, box, self._mailbox, packed)
        self._moves = ()

    def copy_own(self, move: Move) -> None:
        """Only the cells that this rank owns, so it sends nothing."""
        for start, to in overlaps(*move.way):
            self._copy(move.target, to, move.source, start)

    def join(
        self, subject: str, source: LocalArray, count: int, target: LocalArray, to: Part, room: int
    ) -> int:
        """Puts `count` elements from each rank one after another, and returns how many that are."""
        starts = tuple(itertools.accumulate(self.communicator.allgather(count), initial=0))
        self._count(8, self.size - 1)
        runs = Split("cut", (within_room(subject, starts[-1], room),), starts=starts)
        self.move(Move(source, self.part(runs), target, to, runs.extents))
        return starts[-1]

    @property
    def _is_on_device(self) -> bool:
        return isinstance(self._moves[0].source, DeviceBuffer)

    @property
    def _is_staged(self) -> bool:
        return self._is_on_device and not self.sends_from_device

    @property
    def _mailbox(self) -> LocalArray:
        return self._device_mailbox if self._device_mailbox and self._is_on_device else self._host_mailbox

    def _count(self, size: int, messages: int = 1) -> None:
        self.messages += messages
        self.bytes_between_ranks += size * messages

    def _start(self, moves: tuple[Move, ...], packs_all: bool) -> None:
        self._moves = moves
        routes = self._routes = _routes(tuple(move.way for move in moves), packs_all, self.rank, self.size)
        if routes.all_bytes:
            self._make_room(routes)
            for number, box, packed in (piece for parcel in routes.sent for piece in parcel.packing()):
                self._copy(self._mailbox, packed, moves[number].source, box)
            if self._is_on_device:
                self.events[0].record(self.stream)
            else:
                self._post()
        for number, start, to in routes.kept:
            self._copy(moves[number].target, to, moves[number].source, start)

    def _make_room(self, routes: Routes) -> None:
        size = routes.packed_bytes
        if not self._is_on_device and self._host_mailbox.size < size:
            self._host_mailbox = np.empty(size, np.uint8)
        if self._is_on_device and (not self._device_mailbox or self._device_mailbox.bytes < size):
            self._device_mailbox = DeviceBuffer(self, "messages", (size,), np.uint8)
        if self._is_staged:
            self._make_staging(routes.all_bytes)

    def _make_staging(self, size: int) -> None:
        if self._staging.size < size:
            self.wait()  # for uploads from the old one
            self._staging = host_array("messages", (size,), np.uint8, pinned=True)

    def _copy(self, target: LocalArray, to: Box, source: LocalArray, start: Box) -> None:
        if target is source and to == start:
            return
        if isinstance(target, DeviceBuffer) and isinstance(source, DeviceBuffer):
            _copy_on_device(self, target.memory.address, to, source.memory.address, start)
        else:
            assert isinstance(target, np.ndarray)
            assert isinstance(source, np.ndarray)
            bytes_of(target, to)[...] = bytes_of(source, start)

    def _memory(self, parcel: Parcel, is_sent: bool) -> Any:
        """Where a parcel lies, on the side of the moves' arrays, as MPI takes it."""
        array, offset = self._mailbox, parcel.packed_at
        if offset is None:
            ((number, box),) = parcel.pieces
            array, offset = self._moves[number].source if is_sent else self._moves[number].target, box.offset
        start = array.memory.address if isinstance(array, DeviceBuffer) else array.ctypes.data
        return MPI.buffer.fromaddress(start + offset, parcel.bytes)

    def _staged(self, parcel: Parcel) -> Array:
        return self._staging[parcel.staged_at : parcel.staged_at + parcel.bytes]

    def _post(self) -> None:
        for is_sent, parcels in (False, self._routes.received), (True, self._routes.sent):
            for parcel in parcels:
                memory = self._staged(parcel) if self._is_staged else self._memory(parcel, is_sent)
                for done in range(0, parcel.bytes, self.longest_message):
                    piece = memory[done : done + self.longest_message]
                    start = self.communicator.Isend if is_sent else self.communicator.Irecv
                    self._requests.append(start([piece, MPI.BYTE], parcel.peer, 0))
                    self._count(len(piece), int(is_sent))

    def _hand_over_from_device(self) -> None:
        """It waits for the packing, and not for the kernels that were queued since."""
        self._carrier.wait_for_event(self.events[0])
        for parcel in self._routes.sent if self._is_staged else ():
            cuda.memcpy_dtoh_async(self._staged(parcel), self._memory(parcel, True).address, self._carrier)
            self.statistics.bytes_to_host += parcel.bytes
        self._carrier.synchronize()

    def _upload_received(self) -> None:
        for parcel in self._routes.received:
            cuda.memcpy_htod_async(self._memory(parcel, False).address, self._staged(parcel), self._carrier)
            self.statistics.bytes_to_device += parcel.bytes
        self.events[1].record(self._carrier)
        self.stream.wait_for_event(self.events[1])

    def _copy_to_all(self, move: Move, size: int) -> None:
        """MPI does this in about log(size) rounds. It counts as a message from each owner to each rank."""
        rows, target = move.shape[0], move.target
        owned = [part_of(move.had.split, peer, self.size)[0] for peer in range(self.size)]
        starts = [min(own.first, rows) * (size // rows) for own in owned]
        counts = [max(min(own.count, rows - own.first), 0) * (size // rows) for own in owned]
        start, count = starts[self.rank], counts[self.rank]
        self._count(count, self.size - 1 if count else 0)
        self.copy_own(move)
        if not isinstance(target, DeviceBuffer):
            whole = as_bytes(target)
        elif self.sends_from_device:
            whole = MPI.buffer.fromaddress(target.memory.address, size)
        else:
            self._make_staging(size)
            whole = self._staging[:size]
            if count:
                cuda.memcpy_dtoh_async(
                    whole[start : start + count], target.memory.address + start, self.stream
                )
            self.statistics.bytes_to_host += count
        if isinstance(target, DeviceBuffer):
            self.wait()
        self.communicator.Allgatherv(MPI.IN_PLACE, [whole, counts, starts, MPI.BYTE])
        if isinstance(target, DeviceBuffer) and not self.sends_from_device:
            target.start_upload(whole)
            self.wait()


@contextmanager
def on_ranks(communicator: Any) -> Iterator[Ranks]:
    """For one call. Freeing is collective, and a rank that has failed is alone."""
    context = Ranks(communicator, keeps_memory=False)
    with context.current():
        yield context
    context.communicator.Free()


def given(name: str, values: Any, shape: Shape, dtype: npt.DTypeLike, writes: bool = False) -> Array:
    """Checks the part of an input. One that the routine writes is copied."""
    array = as_input(name, values, dtype, len(shape))
    require_shape(name, array, shape)
    return array.copy() if writes else array


def in_use(array: Array, part: Part, length: Array) -> Array:
    """Of a result whose length depends on the data."""
    return array[: max(length.item() - part[0].origin, 0)]
