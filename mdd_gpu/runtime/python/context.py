"""All that routines and launchers need besides their arguments."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar

from .device import Statistics, cuda, free_with, made_current, new_event, new_stream, usual_context
from .pool import Pool


class _Closable(Protocol):
    def close(self) -> None: ...


_KeptT = TypeVar("_KeptT", bound=_Closable)


class _Kept(dict[Hashable, Any]):
    def clear(self) -> None:
        while self:
            with suppress(RuntimeError):  # a CUDA context that has ended has taken all with it
                self.popitem()[1].close()


class Context:
    """A pycuda stream, a pool of memory, and statistics. One thread at a time may use it.

    It stays with the CUDA context of its first call. With `keeps_memory` a second call allocates nothing.
    Without, memory is kept only within loops.
    """

    def __init__(self, stream: Any = None, keeps_memory: bool = True) -> None:
        self.stream = stream  # that copies and launches go to; None for the default
        self.statistics = Statistics()
        self.pool = Pool(self.statistics, keeps_memory)
        self.cuda: Any = None
        # Each is made on first use, and kept. Stream 0 is for the routines on device arrays.
        self.own_streams: defaultdict[int, Any] = defaultdict(new_stream)
        self.events: defaultdict[int, Any] = defaultdict(new_event)
        self._kept = _Kept()  # the last that was used is the last

    @contextmanager
    def current(self, chosen: Any = None) -> Iterator[None]:
        """For the time of a call. `chosen` is the CUDA context, if this is the first."""
        is_first, self.cuda = self.cuda is None, self.cuda or chosen or usual_context()
        with made_current(self.cuda):
            if is_first:
                free_with(self, self._kept, self.own_streams, self.events)
            yield

    def kept(self, key: Hashable, make: Callable[[], _KeptT]) -> _KeptT:
        """A library's handle or plan. Of more than 64, the one that has lain unused the longest goes."""
        if key not in self._kept and len(self._kept) >= 64:
            self.wait()
            self._kept.pop(next(iter(self._kept))).close()
        found: _KeptT = self._kept.pop(key, None) or make()
        self._kept[key] = found
        return found

    def wait(self) -> None:
        """Returns when the work in the stream is done."""
        with self.current():
            (self.stream or cuda.Context).synchronize()

    @contextmanager
    def in_stream(self, stream: Any) -> Iterator[None]:
        before, self.stream = self.stream, stream
        try:
            yield
        finally:
            self.stream = before


class Streams:
    """For steps that do not depend on each other. They end with all their work ordered in stream 0."""

    def __init__(self, context: Context, streams: int) -> None:
        self._context, self._before = context, context.stream
        others = (context.own_streams[number] for number in range(1, streams))
        self._streams = [context.stream or context.own_streams[0], *others]

    def __enter__(self) -> "Streams":
        if self._before is None:  # pycuda cannot make the default stream wait for an event
            self._context.wait()
        self.use(0)
        return self

    def __exit__(self, error: object, *details: object) -> None:
        self._context.stream = self._before
        if error or self._before is None:
            for stream in self._streams:
                stream.synchronize()

    def use(self, number: int) -> None:
        self._context.stream = self._streams[number]

    def record(self, event: int) -> None:
        self._context.events[event].record(self._context.stream)

    def wait(self, event: int) -> None:
        self._context.stream.wait_for_event(self._context.events[event])
