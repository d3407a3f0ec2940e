"""Folders with a PNG file for each item of a stream."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mdd_gpu.data.arrays import Array
from mdd_gpu.data.formats import pictures
from mdd_gpu.data.formats.spares import spare_path
from mdd_gpu.ir import program as ir
from mdd_gpu.support.diagnostics import MddError, failure, os_failure
from mdd_gpu.support.files import write_atomically

_Remark = Callable[[str], object]
_OTHER_PICTURES = (".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
_NUMBERED = re.compile(r"[0-9]{6,}\.png")


def pictures_in(folder: Path) -> list[Path]:
    """In the order of their names, with numbers by their value."""
    try:
        found = [
            each
            for each in folder.iterdir()
            if each.suffix.lower() == ".png" and not each.name.startswith(".")
        ]
    except OSError as error:
        raise os_failure("read", folder, error) from None
    return sorted(
        found,
        key=lambda each: (
            [int(p) if n % 2 else p for n, p in enumerate(re.split(r"([0-9]+)", each.name))],
            each.name,
        ),
    )


def _once(remark: _Remark) -> _Remark:
    said: set[str] = set()

    def first_time(words: str) -> None:
        if words not in said:
            said.add(words)
            remark(words)

    return first_time


def read(buffer: ir.Buffer, folder: Path, remark: _Remark) -> tuple[tuple[int, ...], Iterator[bytes]]:
    """The shape of the stream, and its items. Only the first is read at once."""
    paths, row, remark = pictures_in(folder), replace(buffer, shape=buffer.shape[1:]), _once(remark)
    if not paths:
        raise failure("bad-input", "the folder has no .png file", folder)
    for other in folder.iterdir():
        if other.suffix.lower() in _OTHER_PICTURES and not other.name.startswith("."):
            message = "only .png files are read, so this item would be missing; convert it, or move it away"
            raise failure("bad-input", message, other)

    def picture(number: int) -> Array:
        try:
            return pictures.read(paths[number].read_bytes(), row, paths[number], remark)
        except OSError as error:
            raise os_failure("read", paths[number], error) from None
        except MddError as error:
            raise MddError(
                *(replace(each, message=f"item {number}: {each.message}") for each in error.diagnostics)
            ) from None

    shape = picture(0).shape

    def items() -> Iterator[bytes]:
        for number, path in enumerate(paths):
            if (item := picture(number)).shape != shape:
                raise failure(
                    "bad-input",
                    f"item {number} has shape {item.shape}, but {paths[0].name} has {shape}",
                    path,
                )
            yield item.tobytes()

    return (len(paths), *shape), items()


def _in_the_way(names: Sequence[str]) -> str:
    listed = names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
    return f"{listed} would be left among the new pictures; move the old ones away, or choose another folder"


class Writer:
    """Fills a folder with one run's pictures. Only a whole run replaces older ones, and none is deleted."""

    def __init__(self, folder: Path, like: Sequence[Path], remark: _Remark, *, stretch: bool) -> None:
        """The pictures get the names of those `like` them, or else numbers."""
        self._folder, self._like, self._remark = folder, like, remark
        self._older = [each.name for each in pictures_in(folder)]
        self._written: list[str] = []
        self._place: Path | None = None if self._older else folder  # where they go for now
        scaled = "each picture goes from its least value, black, to its greatest, white"
        once = _once(remark)
        self._encoder = pictures.Encoder((lambda _: once(scaled)) if stretch else once, stretch=stretch)

    def _name(self, number: int) -> str:
        return self._like[number].name if number < len(self._like) else f"{number:06}.png"

    def _left_over(self, names: Iterable[str]) -> list[str]:
        replaced = set(names)
        return [name for name in self._older if name not in replaced]

    def require_room(self, most: int | None) -> None:
        """Before the run, which gives at most so many items if that is known."""
        if most is None:
            possible = [*(each.name for each in self._like), *filter(_NUMBERED.fullmatch, self._older)]
        else:
            possible = list(map(self._name, range(most if self._older else 0)))
        if left := self._left_over(possible):
            raise failure("file", f"cannot write: {_in_the_way(left)}", self._folder)

    def write(self, item: Array) -> None:
        name = self._name(len(self._written))
        content = self._encoder.encode(item, self._folder / name)
        try:
            self._place = self._place or Path(tempfile.mkdtemp(prefix=".mdd-gpu-", dir=self._folder))
        except OSError as error:
            raise os_failure("write", self._folder, error) from None
        write_atomically(self._place / name, content)
        self._written.append(name)

    def finish(self, *, is_complete: bool) -> None:
        left, place = self._left_over(self._written), self._place
        if place and place != self._folder:
            if is_complete and not left:
                for name in self._written:
                    (place / name).replace(self._folder / name)
                place.rmdir()
            elif self._written:
                with suppress(OSError):  # then they stay where they are
                    place = Path(shutil.move(place, spare_path(self._folder.resolve())))
                    shutil.copymode(self._folder, place)
                self._remark(f"it is unchanged; the {len(self._written)} new pictures are in {place}")
            else:
                place.rmdir()
        elif self._written and not is_complete:
            self._remark(f"it has the {len(self._written)} items that were finished")
        if is_complete and left:
            raise failure("file", f"cannot write: {_in_the_way(left)}", self._folder)
