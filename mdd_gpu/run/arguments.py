"""Checks what a run is given against the routine, before anything is built."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import numpy.typing as npt

from mdd_gpu.data import formats
from mdd_gpu.data.arrays import Array, as_array, check_input, require_real
from mdd_gpu.data.formats.matrices import is_archive, is_market, is_sparse, read_csr
from mdd_gpu.data.settings import parse_value
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, Given
from mdd_gpu.run.matrices import matrices_of, solved, vectors_of
from mdd_gpu.run.streams import STANDARD, Drain, Feed, feed_for
from mdd_gpu.support import remedies
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure, suggestion


@dataclass(frozen=True)
class Arguments:
    values: dict[str, Given]
    arrays: dict[ir.Buffer, tuple[Array, Path]]
    warnings: tuple[Diagnostic, ...] = ()  # of what was converted in reading the files
    feeds: dict[ir.Buffer, Feed] = field(default_factory=dict)
    open_lengths: frozenset[str] = frozenset()  # parameters whose values only the end of a feed will tell

    def shape_of(self, buffer: ir.Buffer) -> tuple[int, ...]:
        return tuple(int(ex.evaluate(extent, self.values)) for extent in buffer.shape)

    def lengths_in(self, pipeline: ir.Pipeline) -> dict[ir.Buffer, int]:
        """Of its sources' streams, as far as they are known before the run."""
        return {
            step.stream: self.shape_of(step.stream)[0]
            for step in pipeline.steps
            if isinstance(step, ir.Source)
            and self.open_lengths.isdisjoint(name.name for name in ex.names_in(step.stream.shape[0]))
        }

    def most_items(self, routine: ir.Routine, stream: ir.Buffer) -> int | None:
        """That a streamed output can get, if that is known before the run."""
        for step in routine.steps:
            if isinstance(step, ir.Pipeline) and any(each.stream is stream for each in step.terminals):
                return min(self.lengths_in(step).values(), default=None)
        return None


def settings_and_inputs(
    routine: ir.Routine, arguments: Mapping[str, npt.ArrayLike]
) -> tuple[dict[str, str], dict[str, Array]]:
    """Sorts what Python gives by name."""
    buffers, settings, inputs = {each.name: each for each in routine.buffers}, {}, {}
    types = {parameter.name: parameter.type for parameter in routine.parameters}
    for name, value in arguments.items():
        if is_sparse(value):
            inputs[name] = cast(Array, value)
            continue
        if name in types and types[name].lane:
            require_real(name, value, takes_complex=types[name].category == "complex")
            lanes = np.asarray(value, None if isinstance(value, np.generic) else object).tolist()
            settings[name] = ",".join(map(str, lanes)) if isinstance(lanes, list | tuple) else str(lanes)
            continue
        is_array = isinstance(value, list | tuple) or np.ndim(value) > 0
        if is_array and any(parameter.name == name for parameter in routine.parameters):
            raise failure("bad-input", f"'{name}' is a parameter, and takes one number")
        if name in buffers or is_array:
            inputs[name] = as_array(name, value, buffers.get(name))
        else:
            require_real(name, value)
            settings[name] = str(np.asarray(value).item())
    return settings, inputs


def resolve_arguments(
    routine: ir.Routine,
    file: str,
    settings: Mapping[str, str],
    inputs: Mapping[str, Path | Array | Feed],
    outputs: Mapping[str, Drain] | None = None,
) -> Arguments:
    resolver = _Resolver(routine, file)
    resolver.read_settings(settings)
    resolver.read_inputs(inputs)
    resolver.known(outputs or {}, routine.buffers, "buffer")
    open_lengths = resolver.leave_lengths_open()
    resolver.finish(resolver.complete, resolver.require_data)
    for buffer in routine.buffers:
        if isinstance(path := (outputs or {}).get(buffer.name), Path):
            if buffer not in routine.streamed and (path == STANDARD or path.is_dir()):
                raise failure("file", f"cannot write: {_not_streamed(buffer)}, so it needs a file", path)
            formats.check_output(buffer, resolver.shape_of(buffer), path)
    warnings = tuple(resolver.warnings)
    arguments = Arguments(resolver.values, resolver.arrays, warnings, resolver.feeds, open_lengths)
    _require_equal_lengths(routine, arguments, file)
    return arguments


def _require_equal_lengths(routine: ir.Routine, arguments: Arguments, file: str) -> None:
    """The program would find that out too, but only at the end of the shorter stream."""
    for step in routine.steps:
        if (
            not isinstance(step, ir.Pipeline)
            or step.count
            or any(isinstance(each, ir.HostTask) for each in step.steps[:1])
        ):
            continue
        lengths = arguments.lengths_in(step)
        if len(set(lengths.values())) > 1:
            found = " and ".join(f"'{stream.name}' has {length}" for stream, length in lengths.items())
            message = f"{found} items; make them equally long, or give the pipeline a count"
            raise MddError(Diagnostic("bad-input", message, file=file, element=step.key))


def _turn(buffer: ir.Buffer, source: Path | Array | Feed) -> int:
    """Raw files go last, and those with fewer axes first, because others may tell their shape."""
    return 1 + len(buffer.shape) if isinstance(source, Path) and formats.is_raw(source) else 0


def _not_streamed(buffer: ir.Buffer) -> str:
    return f"'{buffer.name}' is no stream, which is a buffer that only a pipeline's source or sink uses"


def resolve_values(
    routine: ir.Routine, file: str, settings: Mapping[str, str], inputs: Mapping[str, Path] | None = None
) -> dict[str, Given]:
    """The parameters alone, for a caller that makes the other inputs to fit them."""
    resolver = _Resolver(routine, file)
    resolver.read_settings(settings)
    resolver.read_inputs(inputs or {})
    resolver.finish(resolver.complete)
    _require_equal_lengths(routine, Arguments(resolver.values, {}), file)
    return resolver.values


class _Resolver:
    def __init__(self, routine: ir.Routine, file: str) -> None:
        self.routine = routine
        self.file = file
        self.values: dict[str, Given] = {}
        self.origins: dict[str, str] = {}
        self.arrays: dict[ir.Buffer, tuple[Array, Path]] = {}
        self.feeds: dict[ir.Buffer, Feed] = {}
        self.widths: dict[ir.Buffer, tuple[int, Path]] = {}  # of the matrices, by a vector for each
        self.problems: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def refuse(self, message: str, part: ir.Part, file: object = None) -> None:
        self.problems.append(Diagnostic("bad-input", message, file=str(file or self.file), element=part.key))

    def finish(self, *checks: Callable[[], None]) -> None:
        for stage in (checks, [self.check_shapes]):
            for check in () if self.problems else stage:  # else these would only echo them
                check()
        if self.problems:
            raise MddError(*self.problems)

    def known(self, names: Iterable[str], parts: Iterable[ir.Part], kind: str) -> None:
        choices = [part.name for part in parts]
        for name in names:
            if name not in choices:
                self.refuse(
                    f"'{self.routine.name}' has no {kind} '{name}'{suggestion(name, choices)}", self.routine
                )

    def read_settings(self, settings: Mapping[str, str]) -> None:
        self.known(settings, self.routine.parameters, "parameter")
        for parameter in self.routine.parameters:
            if (text := settings.get(parameter.name)) is not None:
                try:
                    self.values[parameter.name] = parse_value(text, parameter.type)
                    self.origins[parameter.name] = "as set"
                except ValueError as error:
                    self.refuse(f"'{parameter.name}' cannot be '{text[:40]}': {error}", parameter)

    def read_inputs(self, inputs: Mapping[str, Path | Array | Feed]) -> None:
        matrices = matrices_of(self.routine)
        whole = [ir.Part(parts[0].key, name, "") for name, parts in matrices.items()]
        self.known(inputs, [*(buffer for buffer in self.routine.buffers if buffer.reads), *whole], "input")
        for name in filter(inputs.__contains__, matrices):
            try:
                self.read_matrix(name, matrices[name], inputs)
            except MddError as error:
                self.problems += error.diagnostics
        starts = [parts[0] for parts in matrices.values()]
        given = [
            (each, inputs[each.name]) for each in self.routine.buffers if each.reads and each.name in inputs
        ]
        sums = []  # such as `q + 1`, which tell a size that no plain name does
        for buffer, source in sorted(given, key=lambda pair: _turn(*pair)):
            path = (
                source.path
                if isinstance(source, Feed)
                else source
                if isinstance(source, Path)
                else Path(f"<{buffer.name}>")
            )
            try:
                shape = self.read_input(buffer, source, path)
            except MddError as error:
                self.problems += error.diagnostics
                continue
            for extent, length in zip(buffer.shape, shape, strict=True):
                if length is not None and (isinstance(extent, ex.Name) or buffer in starts):
                    self.learn(buffer, extent, length, path)
                elif length is not None:
                    sums.append((buffer, extent, length, path))
        for each in sums:
            self.learn(*each)

    def learn(self, buffer: ir.Buffer, extent: ex.Expr, length: int, path: Path) -> None:
        if (found := solved(extent, length)) and found[0].name not in self.values:
            name, value = found
            self.values[name.name], self.origins[name.name] = value, f"from {path}"
            if not name.type.holds(value):
                self.refuse(f"'{name.name}' is {name.type.name}, which cannot hold {value}", buffer, path)

    def read_matrix(self, name: str, parts: tuple[ir.Buffer, ...], inputs: Mapping[str, object]) -> None:
        source = inputs[name]
        path = source if isinstance(source, Path) else Path(f"<{name}>")
        if twice := [part.name for part in parts if part.name in inputs]:
            raise failure("bad-input", f"'{twice[0]}' is given, and so is all of '{name}'", self.file)
        if not (is_archive(source) or is_market(source) if isinstance(source, Path) else is_sparse(source)):
            message = f"'{name}' is a sparse matrix, and takes a .npz or .mtx file, or one of scipy.sparse"
            raise failure("bad-input", message, path)
        arrays, width = read_csr(source, parts, path)
        for buffer, array in zip(parts, arrays, strict=True):
            self.arrays[buffer] = array, path
            self.learn(buffer, buffer.shape[0], len(array), path)
        for vector in vectors_of(self.routine, parts[1]):
            if vector not in self.routine.counted:
                self.widths[vector] = width, path
                self.learn(vector, vector.shape[0], width, path)

    def read_input(
        self, buffer: ir.Buffer, source: Path | Array | Feed, path: Path
    ) -> tuple[int | None, ...]:
        """Returns its shape, as far as that is known."""
        if is_sparse(source) or (isinstance(source, Path) and is_archive(path)):
            names = " or ".join(f"'{name}'" for name in matrices_of(self.routine))
            remedy = (
                f"give it as {names}"
                if names
                else "that needs the inputs NAME_starts, NAME_columns and NAME_values"
            )
            raise failure(
                "bad-input", f"'{buffer.name}' takes one array, not a sparse matrix or a .npz; {remedy}", path
            )
        warn = partial(self.warn, path)
        if isinstance(source, Path) and buffer in self.routine.streamed:
            source = feed_for(buffer, path, warn) or source
        elif isinstance(source, Path) and (path == STANDARD or path.is_dir()):
            raise failure("bad-input", f"cannot read: {_not_streamed(buffer)}, so it needs a file", path)
        if isinstance(source, Feed):
            if source.path == STANDARD and any(each.path == STANDARD for each in self.feeds.values()):
                raise failure("bad-input", "only one input can come from standard input", self.file)
            self.feeds[buffer] = source
            return source.shape
        array = formats.read(buffer, path, warn) if isinstance(source, Path) else source
        if formats.is_raw(path) and not isinstance(array, np.memmap):
            array = self.shaped(buffer, array, path)
        check_input(buffer, array, path)
        self.arrays[buffer] = array, path
        return array.shape

    def leave_lengths_open(self) -> frozenset[str]:
        """A raw stream ends where it ends, unless the routine needs to know that from the start."""
        for buffer, feed in self.feeds.items():
            if feed.items is None and feed.is_raw and (unset := self.unset_in(*buffer.shape[1:])):
                self.refuse(
                    f"raw items have no shape; give it with {remedies.setting(*unset)}", buffer, feed.path
                )
        fed = {name.name for buffer in self.feeds for name in ex.names_in(buffer.shape[0])}
        made = {
            name.name for each in self.routine.streamed if each.reads for name in ex.names_in(each.shape[0])
        } - fed
        left = (self.routine.open_lengths - made).difference(self.values)
        self.values |= dict.fromkeys(left, 1)
        self.origins |= dict.fromkeys(left, "for a start")
        return left

    def warn(self, path: Path, message: str) -> None:
        self.warnings.append(Diagnostic("bad-input", message, severity="warning", file=str(path)))

    def unset_in(self, *extents: ex.Expr) -> list[str]:
        return [name.name for name in ex.names_in(*extents) if name.name not in self.values]

    def shaped(self, buffer: ir.Buffer, row: Array, path: Path) -> Array:
        """The size of a raw file can tell one extent. A default that happens to fit tells nothing."""
        open_ = [each for each in buffer.shape if self.unset_in(each)]
        remedy = f"; give its shape with {remedies.setting(*self.unset_in(*open_))}"
        if not open_ or (len(open_) == 1 and isinstance(open_[0], ex.Name)):
            remedy = ", which does not fit"
            with suppress(ValueError, ex.ExpressionError):
                return row.reshape(
                    [-1 if each in open_ else int(ex.evaluate(each, self.values)) for each in buffer.shape]
                )
        subject = f"the file has {row.size:,} values, and '{buffer.name}' is [{ex.show_list(buffer.shape)}]"
        known = ", ".join(
            f"{n.name} = {self.values[n.name]}" for n in ex.names_in(*buffer.shape) if n.name in self.values
        )
        raise failure("bad-input", subject + f" with {known}" * bool(known) + remedy, path)

    def shape_of(self, buffer: ir.Buffer) -> tuple[int, ...]:
        return tuple(int(ex.evaluate(extent, self.values)) for extent in buffer.shape)

    def complete(self) -> None:
        for parameter in self.routine.parameters:
            if parameter.name in self.values:
                continue
            if parameter.default is None:
                self.refuse(
                    f"'{parameter.name}' has no default; give it with {remedies.setting(parameter.name)}",
                    parameter,
                )
            else:
                self.values[parameter.name], self.origins[parameter.name] = parameter.default, "by default"

    def require_data(self) -> None:
        matrices, given = matrices_of(self.routine).items(), {*self.arrays, *self.feeds}
        wholes = {part: name for name, parts in matrices if given.isdisjoint(parts) for part in parts}
        lacking = {
            wholes.get(buffer, buffer.name): buffer
            for buffer in self.routine.buffers
            if buffer.reads and buffer not in given and not buffer.initializer.strip()
        }
        for name, buffer in lacking.items():
            remedy = f"give it an initialiser, or use {remedies.input_for(name)}"
            self.refuse(f"input '{name}' has no data; {remedy}", buffer)

    def check_shapes(self) -> None:
        for buffer in self.routine.buffers:
            names = [name.name for name in ex.names_in(*buffer.shape)]
            because = ", ".join(f"{name} = {self.values[name]} {self.origins[name]}" for name in names)
            subject = f"'{buffer.name}' is [{ex.show_list(buffer.shape)}]" + (
                f" with {because}" if because else ""
            )
            try:
                shape = self.shape_of(buffer)
            except ex.ExpressionError as error:
                self.refuse(f"{subject}: {error}", buffer)
                continue
            if min(shape, default=0) < 0:
                self.refuse(f"{subject}, and an extent cannot be negative", buffer)
            elif not INT64.holds(math.prod(filter(None, shape)) * buffer.type.size):
                self.refuse(f"{subject}, which is more than any memory", buffer)
            elif buffer in self.arrays and self.arrays[buffer][0].shape != shape:
                array, path = self.arrays[buffer]
                self.refuse(f"the array has shape {array.shape}, but {subject}", buffer, path)
            elif buffer in self.widths and (self.widths[buffer][0],) != shape:
                width, path = self.widths[buffer]
                self.refuse(f"the matrix has {width} columns, but {subject}", buffer, path)
            elif (feed := self.feeds.get(buffer)) and any(
                a not in (None, b) for a, b in zip(feed.shape, shape, strict=True)
            ):
                self.refuse(
                    f"the stream has shape {str(feed.shape).replace('None', 'any')}, but {subject}",
                    buffer,
                    feed.path,
                )
