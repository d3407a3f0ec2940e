"""Runs a routine on items from an iterator, and yields its results as they come."""

from __future__ import annotations

import itertools
import tempfile
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import numpy.typing as npt

from mdd_gpu.data.arrays import Array, as_array, check_input, dtype_of
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document
from mdd_gpu.run.arguments import settings_and_inputs
from mdd_gpu.run.runner import Request, choose_routine, run
from mdd_gpu.run.streams import Feed
from mdd_gpu.runtime.python.number_types import as_saved
from mdd_gpu.support.diagnostics import failure

Given = npt.ArrayLike | Mapping[str, npt.ArrayLike]
Arrays = dict[str, Array]


class _Results:
    """Collects an item of each output. An output waits for room, unless another has yet to catch up."""

    def __init__(self, names: Iterable[str]) -> None:
        self.waiting: dict[str, deque[Array]] = {name: deque() for name in names}
        self.changed = threading.Condition()
        self.is_closed = False

    def is_whole(self) -> bool:
        return bool(self.waiting) and all(self.waiting.values())

    def put(self, name: str, item: Array) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.is_closed or not self.is_whole())
            if self.is_closed:
                raise BrokenPipeError
            self.waiting[name].append(item)
            self.changed.notify_all()

    def get(self) -> Arrays | None:
        with self.changed:
            self.changed.wait_for(lambda: self.is_closed or self.is_whole())
            self.changed.notify_all()
            return (
                {name: items.popleft() for name, items in self.waiting.items()} if self.is_whole() else None
            )

    def rest(self) -> Iterator[Arrays]:
        """After the run: the items of those outputs that have more than others."""
        while any(self.waiting.values()):
            yield {name: items.popleft() for name, items in self.waiting.items() if items}

    def close(self, *_: object) -> None:
        with self.changed:
            self.is_closed = True
            self.changed.notify_all()


def _checked(items: Iterable[Given], inputs: Sequence[ir.Buffer]) -> Iterator[list[Array]]:
    names, shapes = [each.name for each in inputs], None
    for number, item in enumerate(items):
        given = item if isinstance(item, Mapping) else dict.fromkeys(names[:1], item)
        if sorted(given) != sorted(names):
            raise failure("bad-input", f"item {number} must be a dictionary with {', '.join(names)}")
        arrays = [as_array(each.name, given[each.name], each) for each in inputs]
        for buffer, array in zip(inputs, arrays, strict=True):
            check_input(replace(buffer, shape=buffer.shape[1:]), array, Path(f"<item {number}>"))
        shapes = shapes or [each.shape for each in arrays]
        if (found := [each.shape for each in arrays]) != shapes:
            raise failure(
                "bad-input", f"item {number} has shape {str(found)[1:-1]}, but item 0 has {str(shapes)[1:-1]}"
            )
        yield [np.array(array, dtype_of(buffer.type)) for buffer, array in zip(inputs, arrays, strict=True)]


def _feeds(items: Iterable[Given], inputs: Sequence[ir.Buffer]) -> dict[str, Feed]:
    """The first item tells the shapes."""
    checked, lock = _checked(items, inputs), threading.Lock()
    first = list(itertools.islice(checked, 1))

    def part(branch: Iterator[list[Array]], index: int) -> Iterator[bytes]:
        while True:
            with lock:
                if (item := next(branch, None)) is None:
                    return
            yield item[index].tobytes()

    whole = itertools.chain(first, checked)
    branches = itertools.tee(whole, len(inputs)) if len(inputs) > 1 else [whole]
    return {
        buffer.name: Feed(
            Path(f"<{buffer.name}>"),
            (None, *(first[0][index].shape if first else [None] * (len(buffer.shape) - 1))),
            part(branch, index),
        )
        for index, (buffer, branch) in enumerate(zip(inputs, branches, strict=True))
    }


def iterate(
    document: Document,
    program: ir.Program,
    request: Request,
    items: Iterable[Given] | None,
    arguments: Mapping[str, npt.ArrayLike],
) -> Generator[Arrays, None, Arrays]:
    routine = choose_routine(program, request.routine, document.file)
    inputs = [each for each in routine.streamed if each.reads and each.name not in arguments]
    if not routine.streamed or (items is not None and not inputs):
        what = "an input" if routine.streamed else "a buffer"
        raise failure(
            "bad-input",
            f"'{routine.name}' needs {what} that only a pipeline's source or sink uses",
            document.file,
        )
    results = _Results(each.name for each in routine.streamed if each.writes)
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as scratch, ThreadPoolExecutor(1) as pool:
        settings, arrays = settings_and_inputs(routine, arguments)
        request = replace(
            request,
            routine=routine.name,
            settings=settings,
            inputs={**arrays, **({} if items is None else _feeds(items, inputs))},
            outputs={name: partial(results.put, name) for name in results.waiting},
        )
        running = pool.submit(run, document, program, request, Path(scratch))
        running.add_done_callback(results.close)
        try:
            yield from iter(results.get, None)
        finally:
            results.close()
            request.stop.set()
        running.result().require_clean()
        yield from results.rest()
        return {buffer.name: as_saved(np.load(path)) for buffer, path in running.result().files.items()}
