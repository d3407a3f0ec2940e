"""Takes memory from the device, and keeps it for the next turn of a loop."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import pycuda.driver as cuda

from .device import Statistics, start_cuda


class Allocation:
    """Device memory, which is freed with this."""

    def __init__(self, size: int, statistics: Statistics) -> None:
        self.bytes, self._statistics = 0, statistics
        start_cuda()
        self.handle = cuda.mem_alloc(size) if size else 0
        self.bytes = size
        statistics.device_allocations += size > 0
        statistics.device_bytes += size
        statistics.device_bytes_peak = max(statistics.device_bytes_peak, statistics.device_bytes)

    def __del__(self) -> None:
        self._statistics.device_bytes -= self.bytes


class Pool:
    """Keeps the memory of a buffer that ends for the next of the same name and size.

    The same name, because work on it may still be queued, and only steps that use one name are sure to be
    ordered. Where sizes keep changing, the oldest are freed: a name keeps at most 64 blocks, and no more
    bytes than 64 MiB or than all buffers use.
    """

    def __init__(self, statistics: Statistics, keeps_always: bool) -> None:
        self._statistics = statistics
        self._keepers = int(keeps_always)
        self._idle: defaultdict[str, list[Allocation]] = defaultdict(list)  # the oldest first

    @contextmanager
    def keeping(self) -> Iterator[None]:
        self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1
            if not self._keepers:
                self._idle.clear()

    def acquire(self, name: str, size: int) -> Allocation:
        blocks = self._idle[name]
        sizes = [block.bytes for block in blocks]
        if size in sizes:
            return blocks.pop(sizes.index(size))
        idle_bytes = sum(block.bytes for kept in self._idle.values() for block in kept)
        most_bytes = max(self._statistics.device_bytes + size - idle_bytes, 64 << 20)
        while len(sizes) >= 64 or (sizes and sum(sizes) + size > most_bytes):
            del blocks[0], sizes[0]
        try:
            return Allocation(size, self._statistics)
        except cuda.MemoryError:
            self._idle.clear()
            return Allocation(size, self._statistics)

    def release(self, name: str, memory: Allocation) -> None:
        if self._keepers:
            self._idle[name].append(memory)
