"""Spells a launcher's host operations, whatever the kind of its kernels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import assert_never

from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import quoted
from mdd_gpu.generate.naming import Namer, reserved_in_cpp
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64
from mdd_gpu.platforms.libraries import LIBRARIES

Declarer = Callable[[host.Variable], view.Variable]


def shared_scope(symbols: Symbols, launcher: host.Launcher, taken: Iterable[str]) -> Namer:
    """For names that are spelled in device code and in host code alike."""

    def is_reserved(name: str) -> bool:
        return reserved_in_cpp(name) or symbols.language.reserved(name) or symbols.platform.reserves(name)

    types = {*symbols.declared, *symbols.dtypes.values()}
    return Namer(is_reserved, {*taken, *launcher.own_names, symbols.context, *types})


def name_all(launcher: host.Launcher, namer: Namer, labels: Iterable[str] = ()) -> dict[str, str]:
    """By label. Those that are given come first, and so are most likely to keep their spelling."""
    wanted = dict.fromkeys([*labels, *(variable.name for variable in launcher.variables)])
    return {label: label if label in launcher.own_names else namer.take(label) for label in wanted}


def kernel_parameter(symbols: Symbols, variable: host.Variable, names: Mapping[str, str]) -> view.Variable:
    """As a kernel of our own takes it. No two of its arrays overlap."""
    name = names.get(variable.name, variable.name)
    if isinstance(variable, ex.Name):
        scalar = symbols.scalar(name, variable.type)
        return symbols.for_device(scalar)
    is_restricted = not (variable.is_mailbox or symbols.platform.runs_on_host)
    declaration = _pointer(symbols, variable, f"__restrict__ {name}" if is_restricted else name)
    pointer = view.Variable(name, symbols.type(variable.type), declaration, is_array=True, on_device=True)
    return symbols.for_device(pointer, writes=variable.writes)


def _pointer(symbols: Symbols, array: host.Array, name: str) -> str:
    return f"{'' if array.writes else 'const '}{symbols.type(array.type).c} *{name}"


class LauncherSpeller:
    """`names` has the host's name for each label, and `kernels` the name for each entry."""

    def __init__(
        self,
        symbols: Symbols,
        launcher: host.Launcher,
        names: Mapping[str, str],
        kernels: Mapping[str, str],
        declare: Declarer | None = None,
    ) -> None:
        self.symbols, self.launcher, self.names, self.kernels = symbols, launcher, names, kernels
        self.declare = declare or (lambda variable: kernel_parameter(symbols, variable, names))
        self.printer = symbols.language(names)
        self.starts: dict[str, view.Start] = {}  # the first for each entry

    def build(self, name: str) -> view.Launcher:
        operations = self.block(self.launcher.operations)
        entries, starts = self.launcher.entries.values(), tuple(self.starts.values())
        taken = (argument.parameter for start in entries for argument in start.arguments)
        return view.Launcher(
            name,
            tuple(map(self.parameter, self.launcher.parameters)),
            operations,
            starts,
            tuple(dict.fromkeys(record.struct for record in taken if isinstance(record, host.Record))),
        )

    @property
    def owners(self) -> list[host.Array]:
        """The parameters whose memory it exchanges."""
        arrays = (variable for variable in self.launcher.parameters if isinstance(variable, host.Array))
        return [array for array in arrays if array.passing == "owner"]

    def on_pointers(
        self, built: view.Launcher, shapes: Mapping[str, tuple[str, ...]], alignment: int, namer: Namer
    ) -> view.Borrowing:
        """The launcher for a caller who has only pointers. `shapes` has those of the owners, by label."""
        buffers: dict[host.Variable, str] = {
            array: namer.take(f"{self.value(array).rstrip('_')}_buffer") for array in self.owners
        }
        arrays = tuple(
            view.Borrowed(
                array.name,
                self.value(array),
                buffers[array],
                self.symbols.type(array.type),
                shapes[array.name],
                True,
            )
            for array in self.owners
        )
        parameters, arguments = [], []
        for variable in self.launcher.parameters:
            parameters.append(
                self.parameter(
                    replace(variable, passing="pointer") if isinstance(variable, host.Array) else variable
                )
            )
            arguments.append(buffers.get(variable, parameters[-1].name))
        return view.Borrowing(
            tuple(parameters), namer.take("call"), alignment, arrays, built.name, tuple(arguments)
        )

    def parameter(self, variable: host.Variable) -> view.Variable:
        name, handle = self.names[variable.name], self.symbols.platform.device_handle
        if isinstance(variable, ex.Name) and variable.is_buffer:
            return view.Variable(name, self.symbols.type(variable.type), f"{variable.type.c} *{name}", True)
        if isinstance(variable, ex.Name):
            return self.symbols.scalar(name, variable.type)
        if variable.passing == "owner":
            declaration = f"mdd::DeviceBuffer<{variable.type.c}> &{name}"
        else:
            declaration = f"{handle} {name}" if handle else _pointer(self.symbols, variable, name)
        return view.Variable(
            name, self.symbols.type(variable.type), declaration, is_array=True, on_device=True
        )

    def block(self, operations: Iterable[host.Operation]) -> tuple[view.HostOperation, ...]:
        spelled: list[view.HostOperation] = []
        for operation in operations:
            if isinstance(operation, host.WithLibrary) and not self.symbols.can_call(
                LIBRARIES[operation.library]
            ):
                spelled += self.block(operation.otherwise)
            else:
                spelled.append(self.operation(operation))
        return tuple(spelled)

    def operation(self, operation: host.Operation) -> view.HostOperation:
        spelled, text = view.HostOperation, self.value
        match operation:
            case host.Remark():
                return spelled("remark", value=operation.text)
            case host.Let():
                kind = "variable" if operation.varies else "constant"
                return spelled(kind, text(operation.name), text(operation.value))
            case host.Assign():
                return spelled("assign", text(operation.name), text(operation.value))
            case host.Stop():
                return spelled("stop", value=text(operation.condition))
            case host.Limit():
                given = quoted(operation.subject), text(operation.length), text(operation.room)
                return spelled("call", value=f"{self.printer.runtime}within_room({', '.join(given)})")
            case host.Allocate():
                of, shape = self.symbols.type(operation.array.type), tuple(map(text, operation.shape))
                return spelled("allocate", text(operation.array), operation.label, of, shape)
            case host.AskShared():
                offer = f"{self.printer.runtime}shared_bytes_up_to({operation.wanted})"
                return spelled("constant", text(operation.name), offer)
            case host.Clear():
                return spelled("clear", text(operation.array))
            case host.Swap():
                return spelled("swap", text(operation.first), text(operation.second))
            case host.Download():
                return spelled("download", text(operation.source), self.names[operation.target.name])
            case host.Start():
                start = self.start(operation)
                self.starts.setdefault(operation.entry, start)
                return spelled("start", start=start)
            case host.Invoke():
                function = self.printer.in_runtime(operation.module, operation.function)
                arguments = (self.symbols.context, *map(self.invoked_with, operation.arguments))
                return spelled("invoke", function, arguments=arguments)
            case host.WithLibrary():
                body, otherwise = self.block(operation.body), self.block(operation.otherwise)
                switch = LIBRARIES[operation.library].switch
                return spelled("library", operation.library, switch, body=body, otherwise=otherwise)
            case host.For():
                counter, end = text(operation.counter), self.printer.extent(operation.end)
                body = self.block(operation.body)
                return spelled("for", counter, end, stride=operation.stride, body=body)
            case host.While() | host.If():
                kind = "while" if isinstance(operation, host.While) else "if"
                body = self.block(operation.body)
                return spelled(kind, value=text(operation.condition), body=body)
        assert_never(operation)

    def invoked_with(self, value: host.Value | str) -> str:
        if isinstance(value, str):
            return quoted(value)
        return self.printer.shape(value) if isinstance(value, tuple) else self.value(value)

    def start(self, start: host.Start) -> view.Start:
        return view.Start(
            self.kernels[start.entry],
            tuple(map(self.argument, start.arguments)),
            tuple(map(self.value, start.blocks)),
            tuple(map(self.value, start.threads)),
            start.fit,
            tuple(
                view.Load(self.declare(given.loaded), self.argument(given).parameter.name)
                for given in start.arguments
                if given.loaded
            ),
            self.value(start.shared_bytes) if start.shared_bytes else "",
            start.entry,
        )

    def argument(self, argument: host.Argument) -> view.Argument:
        parameter, value = argument
        if isinstance(parameter, host.Record):
            assert isinstance(value, tuple)
            struct = self.symbols.platform.runtime_struct(parameter.struct)
            # It is not converted on its way, any more than an array is.
            name = self.names.get(parameter.name, parameter.name)
            declared = view.Variable(name, self.symbols.type(INT64), f"{struct} {name}", True)
            if parameter.maker:
                given = ", ".join(map(self.value, value))
                return view.Argument(f"{self.printer.runtime}{parameter.maker}({given})", declared)
            return view.Argument(self.printer.record(parameter.struct, value), declared)
        assert not isinstance(value, tuple)
        if argument.loaded and isinstance(value, host.Array):
            parameter = value
        if isinstance(parameter, ex.Name) and self.symbols.platform.needs_exact_arguments:
            is_exact = isinstance(value, ex.Name) and value.type is parameter.type
            if not is_exact:
                return view.Argument(
                    f"static_cast<{parameter.type.c}>({self.value(value)})", self.declare(parameter)
                )
        return view.Argument(self.value(value), self.declare(parameter))

    def value(self, value: host.Array | host.Choice | ex.Expr) -> str:
        if isinstance(value, host.Array):
            return self.names.get(value.name, value.name)
        if isinstance(value, host.Choice):
            arrays = (ex.Name(array.name, INT64) for array in (value.if_true, value.if_false))
            value = ex.Operation("?", (value.condition, *arrays))
        return self.printer.text(value)


def constant_ports(symbols: Symbols, bound: Iterable[tuple[str, ir.Buffer]]) -> tuple[view.ConstantPort, ...]:
    """Each name, for the buffer in constant memory that it stands for."""
    return tuple(view.ConstantPort(name, symbols.constants[buffer], True) for name, buffer in bound)
