"""What allocations, CUDA's calls and launches add to the sketch."""

from __future__ import annotations

import re
from collections.abc import Callable

from mdd_gpu.cfront.cuda_files import is_kernel, is_users, qualified_name, reached_from
from mdd_gpu.cfront.layouts import innermost, lies_alike
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.model_types import scalar_of
from mdd_gpu.importer.cuda.operands import Operands, UnknownError, divided, is_null, is_shape, stripped
from mdd_gpu.importer.cuda.sketch import ZERO, Array, Given, Local, Place, UndrawableError, is_whole
from mdd_gpu.importer.cuda.variables import FixedError, LeftToCppError, State
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import FLOAT64
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.own_code.arguments import can_be_listed, pointee

_ALLOCATIONS = {
    "cudaMalloc": "device",
    "cudaMallocAsync": "device",
    "cudaMallocManaged": "managed",
    "cudaMallocHost": "pinned",
    "cudaHostAlloc": "pinned",
}
# A routine does its steps in order, frees its buffers and checks for errors by itself.
_NEEDLESS = re.compile(
    r"cuda(Free(Host|Async)?|(Stream|Event)(Create|Destroy)\w*|StreamWaitEvent|EventSynchronize|GetLastError"
    r"|PeekAtLastError|DeviceReset|MemPrefetchAsync|MemAdvise|Profiler(Start|Stop)|Host(Unr|R)egister)"
)
_WAITS = ("cudaDeviceSynchronize", "cudaStreamSynchronize")
_CLOCKS = ("now", "clock", "clock_gettime", "gettimeofday", "omp_get_wtime")
_SECONDS = "std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count()"


def is_launch(node: Syntax) -> bool:
    return node.kind == "CALL_EXPR" and len(node.children) > 1 and "Configur" in node.children[1].name


def is_substantial(node: Syntax) -> bool:
    """Whether it is a launch, or a call that makes or moves the device's data."""
    moves = node.kind == "CALL_EXPR" and node.name.startswith(
        ("cudaMalloc", "cudaMemcpy", "cudaMemset", "cudaHostAlloc")
    )
    return moves or is_launch(node)


def launch_name(kernel: Syntax) -> str:
    """With all its template arguments, if it is an instance."""
    if not all(arguments := kernel.template_values):
        raise UndrawableError(kernel, f"a template argument of '{kernel.name}' is no type or integer")
    return qualified_name(kernel) + (f"<{', '.join(arguments)}>" if arguments else "")


class Calls:
    def __init__(self, state: State, operands: Operands) -> None:
        self.state, self.operands = state, operands
        called = {node.name for node in reached_from(state.sketch.function) if node.kind == "CALL_EXPR"}
        in_kernels = {node.name for kernel in state.file.kernels for node in reached_from(kernel)}
        self.times_events = "cudaEventElapsedTime" in called
        self._shows_waits = "printf" in in_kernels or not called.isdisjoint(_CLOCKS)

    def handler(self, node: Syntax) -> Callable[[Syntax], None] | None:
        """None for any other node."""
        if is_launch(node):
            return self._launch
        if node.kind != "CALL_EXPR" or not node.target or is_users(node.target):
            return None
        if _NEEDLESS.fullmatch(node.name):
            return lambda _: None
        return {
            **dict.fromkeys(_ALLOCATIONS, self._allocate),
            **dict.fromkeys(_WAITS, self._wait),
            "cudaMemcpy": self._copy,
            "cudaMemset": self._fill,
            "cudaMemcpyToSymbol": self._copy_symbol,
            "cudaMemcpyFromSymbol": self._copy_symbol,
            "cudaEventRecord": self._read_clock,
            "cudaEventElapsedTime": self._elapsed,
        }.get(node.name if node.name in _ALLOCATIONS else node.name.removesuffix("Async"))

    # Memory

    def new_array(self, near: Syntax, variable: Syntax, size: ex.Expr, memory: str) -> Place:
        of = self.state.types.of(near, pointee(variable.type) or variable.type)
        made = Array(variable.name, of, divided(size, of.size), memory)  # type: ignore[arg-type]
        return self.state.array(made)

    def steady(self, node: Syntax) -> ex.Expr:
        if not self.state.is_steady(size := self.operands.known(node)):
            raise UnknownError
        return size

    def host_allocation(self, variable: Syntax, value: Syntax) -> Place | None:
        """For malloc, calloc and new[], where a buffer can stand for the result."""
        call, of = stripped(value), variable.type.target
        try:
            if (
                call.kind == "CXX_NEW_EXPR"
                and of
                and len(parts := _lengths_of(call)) == 1
                and of.category != "record"
            ):
                size = formula("n * size", n=self.steady(parts[0]), size=of.size)
            elif call.kind == "CALL_EXPR" and call.name in ("malloc", "calloc"):
                size = ex.simplify(ex.product(map(self.steady, call.arguments)))
            else:
                return None
            place = self.new_array(call, variable, size, "host")
        except (UnknownError, UndrawableError):
            return None
        place.array.starts_as_zero = call.name == "calloc" or call.words(200)[-1:] in ([")"], ["}"])
        place.array.starts_as_zero &= call.name != "malloc"
        return None if self.state.depth and place.array.starts_as_zero else place

    def _allocate(self, call: Syntax) -> None:
        address = stripped(call.arguments[0])
        name = address.children[0].bare if address.sign == "address" else address
        if not (variable := name.target) or address.sign != "address" or name.kind != "DECL_REF_EXPR":
            raise UndrawableError(
                call,
                f"'{self.state.printed(name)}' is no plain variable, so what it points to is not followed",
            )
        if isinstance(self.state.held_by(name), Local):
            raise UndrawableError(call, f"the pointer '{name.name}' changes in ways that are not followed")
        try:
            size = self.steady(call.arguments[1])
        except UnknownError:
            cause = "a buffer's size must follow from the routine's parameters"
            raise UndrawableError(
                call, f"the size of '{name.name}' is only known as it runs, and {cause}"
            ) from None
        self.state.bind(variable, self.new_array(call, variable, size, _ALLOCATIONS[call.name]))

    def _device_place(self, node: Syntax) -> Place | None:
        place = self.operands.place(node)
        return place if place and place.array.on_device else None

    def _copy(self, call: Syntax) -> None:
        target, source, count, kind = call.arguments[:4]
        to, origin, size = (
            self._device_place(target),
            self._device_place(source),
            self.operands.number(count, "bytes"),
        )
        if to and origin:
            self.state.add(sketch.Copy(call, to, origin, size, ""))
        elif to and "DeviceTo" not in kind.bare.name:
            self.state.add(
                sketch.Copy(call, to, self._staged(source, count, size, to, is_read=True), size, "up")
            )
        elif origin and "ToDevice" not in kind.bare.name:
            self._download(call, target, count, size, origin)
        else:
            raise UndrawableError(
                call, "the device's side of this copy is no place in an array that is followed"
            )

    def _download(self, call: Syntax, target: Syntax, count: Syntax, size: ex.Expr, origin: Place) -> None:
        place = self._staged(target, count, size, origin, is_read=False)
        self.state.add(sketch.Copy(call, place, origin, size, "down"))
        if place != self.operands.place(target):
            text = f"memcpy({self.state.printed(target)}, {place.array.name}, {self.state.printed(count)});"
            self.state.keep(
                call, text, [target, count], own={place.array.name: place}, written=_names_in(target)
            )

    def _staged(self, host: Syntax, count: Syntax, size: ex.Expr, other: Place, *, is_read: bool) -> Place:
        """The host's side of a copy as a whole array of the other side's type: itself, or a new one."""
        place, of = self.operands.place(host), other.array.type
        if place and place.array.length is None and place.offset == ZERO and self.state.is_steady(size):
            place.array.length = divided(size, place.array.type.size)
        if place and place.array.type is of and is_whole(place, size):
            return place
        if not self.state.is_steady(size):
            raise UndrawableError(host, "the size of this copy changes as it runs")
        name = f"{other.array.name}_{'sent' if is_read else 'received'}"
        made = self.state.array(Array(name, of, divided(size, of.size), "host"))
        if is_read:
            text = f"memcpy({name}, {self.state.printed(host)}, {self.state.printed(count)});"
            self.state.keep(host, text, [host, count], own={name: made}, written=[name])
        return made

    def _copy_symbol(self, call: Syntax) -> None:
        """The variable stays in its file, where the kernels find it."""
        is_upload = "ToSymbol" in call.name
        symbol, other = call.arguments[:2] if is_upload else call.arguments[1::-1]
        count, offset, variable = *call.arguments[2:4], stripped(symbol).target
        if not variable or variable.name not in self.state.file.variables:
            raise UndrawableError(call, "this symbol is no variable of the device's")
        size, place = self.operands.number(count, "bytes"), self._device_place(other)
        like = Place(Array(variable.name, self.state.types.of(call, variable.type), None, "device"))
        staged = place or self.state.array(
            Array(f"{variable.name}_values", like.array.type, divided(size, like.array.type.size), "device")
        )
        if is_upload and not place:
            self.state.add(
                sketch.Copy(call, staged, self._staged(other, count, size, like, is_read=True), size, "up")
            )
        ends = [f"::{qualified_name(variable)}", "values"][:: 1 if is_upload else -1]
        given = [
            *ends,
            self.state.printed(count),
            self.state.printed(offset) if offset.location.file else "0",
            "cudaMemcpyDeviceToDevice",
            "stream",
        ]
        self.state.keep(
            call,
            f"{call.name.removesuffix('Async')}Async({', '.join(given)});",
            [count, offset],
            own={"values": staged},
            written=[] if is_upload else ["values"],
            title=f"{'set' if is_upload else 'get'} {variable.name}",
        )
        if not is_upload and not place:
            self._download(call, other, count, size, staged)

    def _fill(self, call: Syntax) -> None:
        target, value, count = call.arguments[:3]
        if not (place := self._device_place(target)):
            raise UndrawableError(call, "this fills no place in an array that is followed")
        if self.operands.constant(value) is False and is_whole(place, self.operands.number(count, "bytes")):
            self.state.add(sketch.Clear(call, place.array))
        else:
            text = f"cudaMemsetAsync({', '.join(map(self.state.printed, (target, value, count)))}, stream);"
            self.state.keep(
                call,
                text,
                [target, value, count],
                written=_names_in(target),
                title=f"fill {place.array.name}",
            )

    # Time

    def _wait(self, call: Syntax) -> None:
        if self._shows_waits:
            self.state.keep(call, "cudaDeviceSynchronize();")

    def _event(self, node: Syntax) -> Local:
        name = node.bare
        if not name.target or name.kind != "DECL_REF_EXPR" or name.target.linkage:
            raise UndrawableError(node, "an event that measures time must be a plain local variable")
        if not isinstance(held := self.state.held_by(name), Local):
            held = self.state.made_up(name, f"{name.name}_seconds", FLOAT64)
            held.is_drawn = True
            self.state.bind(name.target, held)
        return held

    def _read_clock(self, call: Syntax) -> None:
        if self.times_events:
            event = self._event(call.arguments[0])
            text = f"cudaDeviceSynchronize();\n{event.name} = {_SECONDS};"
            self.state.keep(call, text, own={event.name: event}, written=[event.name])

    def _elapsed(self, call: Syntax) -> None:
        result, start, stop = call.arguments[0], *map(self._event, call.arguments[1:3])
        name = result.bare.children[0].bare if result.bare.sign == "address" else None
        if name and name.target and not isinstance(self.state.held_by(name), Local | None):
            raise LeftToCppError(name.target)
        target = self.state.printed(name) if name else f"*({self.state.printed(result)})"
        text = f"{target} = 1e3 * ({stop.name} - {start.name});"
        self.state.keep(
            call, text, [result], own={start.name: start, stop.name: stop}, written=_names_in(result)
        )

    # Launches

    def _launch(self, call: Syntax) -> None:
        function = call.target
        if not function or not is_kernel(function):
            raise UndrawableError(call, "this starts a kernel through a pointer")
        grid, block, shared = call.children[1].arguments[:3]
        spelled = launch_name(function)
        taken = (function.definition or function).arguments
        if all(
            self._is_plain(parameter, given) for parameter, given in zip(taken, call.arguments, strict=True)
        ):
            shapes = self.operands.shape(grid), self.operands.shape(block)
            if sizes_block := set(ex.names_in(*shapes[1])) & self.state.parameters.keys():
                raise FixedError(
                    self.state.parameters[name] for name in sizes_block
                )  # which a kernel may rely on
            size = self.operands.number(shared, "shared_bytes") if shared.location.file else ZERO
            arguments = list(map(self._given, taken, call.arguments))
            self.state.add(sketch.Launch(call, function, spelled, *shapes, size, arguments))
            return
        given = [argument for argument in call.arguments if argument.location.file]
        sizes = [self.state.printed(part) if part.location.file else "0" for part in (grid, block, shared)]
        text = f"::{spelled}<<<{', '.join(sizes)}, stream>>>({', '.join(map(self.state.printed, given))});"
        changed = (
            name
            for parameter, argument in zip(taken, given, strict=False)
            if (data := pointee(parameter.type)) and not data.is_const
            for name in _names_in(argument)
        )
        self.state.keep(call, text, [grid, block, shared, *given], written=changed, title=function.name)

    def _is_plain(self, taken: Syntax, given: Syntax) -> bool:
        """Whether an external kernel can pass it."""
        if data := pointee(taken.type):
            if is_null(given) or self.state.held_by(stripped(given)) is sketch.NULL:
                return True
            if not (place := self._device_place(given)):
                cause = "is no place in an array that the host code allocates on the device"
                raise UndrawableError(given, f"the argument '{self.state.printed(given)}' {cause}")
            fits = data.category == "void" or lies_alike(taken, innermost(data), place.array.type)
            return place.offset == ZERO and fits
        if taken.type.category == "record":
            has_numbers = all(scalar_of(field.type) for field in taken.fields_of(taken.type))
            return has_numbers and can_be_listed(taken, taken.type)
        return True

    def _given(self, taken: Syntax, given: Syntax) -> Given:
        if pointee(taken.type):
            return self.operands.place(given)
        if is_shape(taken.type):
            return list(self.operands.shape(given))
        if taken.type.category == "record":
            fields = taken.fields_of(taken.type)
            return [
                self.operands.from_cpp(given, f"{self.state.printed(given)}.{f.name}", f.type, f.name)
                for f in fields
            ]
        return self.operands.number(given, taken.name or "argument")


def _lengths_of(allocation: Syntax) -> list[Syntax]:
    """Of a new[] whose elements start as nothing or as zeros."""
    parts = [child for child in allocation.children if child.kind != "TYPE_REF"]
    parts = [part for part in parts if part.children or part.type.category != "array"]
    return parts if "[" in allocation.words(8) else []


def _names_in(address: Syntax) -> list[str]:
    """The variable that an address leads into."""
    return [
        node.name
        for node in address.walk()
        if node.kind == "DECL_REF_EXPR" and node.target and node.target.type.category != "function"
    ][:1]
