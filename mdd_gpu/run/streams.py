"""Connects the streamed buffers of a running program with files, pipes, folders and Python code."""

from __future__ import annotations

import math
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mdd_gpu.data import formats
from mdd_gpu.data.arrays import Array, dtype_of, plain_shape
from mdd_gpu.data.formats import folders
from mdd_gpu.data.formats.spares import spare_path
from mdd_gpu.ir import program as ir
from mdd_gpu.support.diagnostics import MddError, failure, os_failure
from mdd_gpu.support.files import is_stream

STANDARD = Path("-")
Drain = Path | Callable[[Array], object]


@dataclass(frozen=True)
class Feed:
    """An input that is not loaded. The program reads the `items`, or else the file."""

    path: Path
    shape: tuple[int | None, ...]  # as far as it is known
    items: Iterable[bytes] | None = None
    is_raw: bool = True


def feed_for(buffer: ir.Buffer, path: Path, remark: formats.Remark) -> Feed | None:
    """None for a file that has to be converted as a whole."""
    if path.is_dir():
        return Feed(path, *folders.read(buffer, path, remark))
    if path == STANDARD or (path.exists() and not path.is_file()):
        return Feed(path, (None,) * len(buffer.shape))
    if (shape := plain_shape(buffer, path)) is not None:
        return Feed(path, shape, is_raw=False)
    return Feed(path, (None,) * len(buffer.shape)) if formats.is_raw_stream(path) else None


class Connections(ExitStack):
    """Leaving it, after the program has ended, puts the outputs in place.

    Only a complete run replaces anything. What another has finished is kept beside an older output.
    """

    def __init__(self, folder: Path, *, stretch: bool = False) -> None:
        super().__init__()
        self.folder, self.stretch = folder, stretch
        self.descriptors: list[int] = []  # that the program inherits
        self.labels: dict[str, str] = {}  # what the user calls the files that the program is given
        self.error: BaseException | None = None  # of Python code that makes or takes items
        self.has_succeeded = False  # the program

    @property
    def is_complete(self) -> bool:
        return self.has_succeeded and self.error is None

    def in_own_words(self, message: str) -> str:
        for given, label in self.labels.items():
            message = message.replace(given, label)
        return message

    def _link(self, target: Path, label: object, suffix: str) -> str:
        """The program tells the format by the name."""
        if inherited := re.fullmatch(r"/dev/fd/(\d+)", str(target)):
            self.descriptors.append(int(inherited[1]))
        link = self.folder / f"stream-{len(self.labels)}{suffix}"
        link.symlink_to(target.absolute())
        self.labels[str(link)] = str(label)
        return str(link)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread

    def feed(self, feed: Feed) -> str:
        """What the program is to read."""
        if feed.items is None:
            return (
                "-"
                if feed.path == STANDARD
                else self._link(feed.path, feed.path, ".raw" if feed.is_raw else ".npy")
            )
        theirs, ours = os.pipe()
        self.callback(os.close, theirs)
        self._start(partial(self._write_items, feed.items, ours))
        return self._link(Path(f"/dev/fd/{theirs}"), feed.path, ".raw")

    def _write_items(self, items: Iterable[bytes], descriptor: int) -> None:
        with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
            for item in self._until_error(items):
                pipe.write(item)
                pipe.flush()

    def _until_error(self, items: Iterable[bytes]) -> Iterator[bytes]:
        try:
            yield from items
        except Exception as error:
            self.error = self.error or error

    def into_folder(
        self, folder: Path, feeds: Iterable[Feed], most: int | None, remark: formats.Remark
    ) -> Callable[[Array], None]:
        """The drain for a folder, which gets at most so many items if that is known."""
        albums = [feed.path for feed in feeds if feed.path.is_dir()]
        if any(map(folder.samefile, albums)):
            raise failure("file", "cannot write: it is also the folder of an input", folder)
        like = folders.pictures_in(albums[0]) if albums else ()
        writer = folders.Writer(folder, like, remark, stretch=self.stretch)
        writer.require_room(most)
        self.callback(lambda: writer.finish(is_complete=self.is_complete))
        return writer.write

    def drain(self, buffer: ir.Buffer, item: tuple[int, ...], drain: Drain, remark: formats.Remark) -> str:
        """What the program is to write."""
        if not isinstance(drain, Path):
            ours, theirs = os.pipe()
            self.callback(
                self._start(
                    partial(self._read_items, ours, np.dtype((dtype_of(buffer.type), item)), drain)
                ).join
            )
            self.callback(os.close, theirs)
            return self._link(Path(f"/dev/fd/{theirs}"), f"'{buffer.name}'", ".raw")
        if drain == STANDARD or is_stream(drain):
            return "-" if drain == STANDARD else self._link(drain, drain, ".raw")
        # It grows beside its place, and so costs no room elsewhere and spares an older file until it is done.
        place = Path(os.path.realpath(drain))
        growing = place.with_name(f".{place.name}.{os.getpid()}{'.raw' if formats.is_raw(drain) else '.npy'}")
        self.labels[str(growing)] = str(drain)
        self.callback(self._keep, buffer, item, growing, drain, remark)
        return str(growing)

    def _read_items(self, descriptor: int, item: np.dtype[np.void], take: Callable[[Array], object]) -> None:
        with os.fdopen(descriptor, "rb") as pipe:
            try:
                if not item.itemsize:
                    raise failure("bad-input", "the items are empty, so they cannot be passed on one by one")
                while len(content := pipe.read(item.itemsize)) == item.itemsize:
                    take(np.frombuffer(bytearray(content), item.base).reshape(item.shape))
            except Exception as error:
                self.error = self.error or error

    def _keep(
        self, buffer: ir.Buffer, item: tuple[int, ...], growing: Path, path: Path, remark: formats.Remark
    ) -> None:
        drafts = [growing, growing.with_suffix(f".partial{growing.suffix}")]  # a crash leaves the second
        try:
            made = next(filter(Path.exists, drafts), None)
            if made and self.is_complete:
                if path.exists() and not _has_items(made):
                    raise failure("file", "it is unchanged, because the stream had no items", path)
                self._place(made, path, remark)
            elif made and (count := _finished_items(buffer, item, made)):
                items = f"the {count} items that were finished"
                spare = spare_path(path) if path.exists() else path
                with suppress(MddError):  # the run's own error comes first
                    self._place(made, spare, remark)
                    remark(f"it has {items}" if spare == path else f"it is unchanged; {spare} has {items}")
        except OSError as error:
            raise os_failure("write", path, error) from None
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)

    def _place(self, made: Path, path: Path, remark: formats.Remark) -> None:
        if formats.is_converted(path):
            formats.deliver(made, path, remark, stretch=self.stretch)
            return
        if path.exists():
            with made.open("rb") as stream:
                os.fsync(stream.fileno())
            shutil.copymode(path, made)
        shutil.move(made, os.path.realpath(path))


def _has_items(file: Path) -> bool:
    return bool(file.stat().st_size if formats.is_raw(file) else len(np.load(file, mmap_mode="r")))


def _finished_items(buffer: ir.Buffer, item: tuple[int, ...], file: Path) -> int:
    """A crash can leave a part of one in a raw file, which is cut off here."""
    if not formats.is_raw(file):
        return (plain_shape(buffer, file) or (0,))[0]
    item_bytes = math.prod(item) * buffer.type.size
    count = file.stat().st_size // item_bytes if item_bytes else 0
    os.truncate(file, count * item_bytes)
    return count
