"""Wraps each body in a C++ function that declares what the generated code will declare around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mdd_gpu.cfront import numbers, operators
from mdd_gpu.cfront.headers import NO_HEADERS
from mdd_gpu.cfront.library import prelude
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.translation import Translation
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir import spelling
from mdd_gpu.ir.types import UNKNOWN, Type

FILE = "bodies.cpp"
FLAGS = (
    *("-xc++", "-std=c++17", "-ferror-limit=0", "-fspell-checking-limit=1000", "-Wall", "-Wextra"),
    *("-Wno-unused-parameter", "-Wno-unknown-pragmas", "-Wno-missing-braces", "-Wno-undefined-internal"),
    *("-Wno-unused-but-set-parameter", "-Werror=return-type", "-Werror=vla", "-Werror=cast-qual"),
    *("-Wtype-limits", "-Wimplicit-fallthrough", "-Werror=reorder-init-list"),
    *numbers.FLAGS,
)


@dataclass(frozen=True)
class Unit:
    """Equal units have equal findings, whichever element they come from."""

    returns: str
    declarations: tuple[tuple[str, str], ...]  # the name and declaration of each thing in scope
    text: str
    is_expression: bool = False
    aliases: str = ""
    fields: tuple[str, ...] = ()  # of a stencil
    closing: str = ""  # what generated code has after the text

    def source(self, function: str) -> str:
        """The body starts on the second line."""
        parameters = ", ".join(declaration for _, declaration in self.declarations)
        opening, closing = ("return", ";") if self.is_expression else ("", self.closing)
        return (
            f"{self.returns} {function}({parameters}) {{ {self.aliases}{opening}\n{self.text}\n{closing}}}\n"
        )


@dataclass(frozen=True)
class Body:
    owner: ir.Part
    feature: str
    unit: Unit
    ports: tuple[ir.Port, ...] = ()

    @property
    def on_host(self) -> bool:
        return isinstance(self.owner, ir.HostTask | ir.Buffer)


def _takes(function: ir.Function, port: ir.Port) -> bool:
    """An extent has the key of the port that names it."""
    return any(taken.key == port.key and taken.passing != "scalar" for taken in function.parameters)


def context(program: ir.Program) -> str:
    """The constants, structs and functions that every body sees. Those with a wrong name are left out."""
    structs = {struct.name for struct in program.structs}
    lines = [
        f"constexpr {spelling.constant_type(constant).c} {constant.name} = {spelling.literal(constant)};"
        for constant in program.constants
        if not name_problem(constant.name, structs)
    ]
    for struct in program.structs:
        members = {m.name: spelling.array(m.type, m.name, m.shape) for m in struct.members}
        if not name_problem(struct.name):
            fields = "".join(f"{text}; " for name, text in members.items() if not name_problem(name, structs))
            lines.append(f"struct {struct.name} {{ {fields}}};")
    plain = [function for function in program.functions if not (function.role or function.template)]
    for function in {function.name: function for function in reversed([*plain, *program.templates])}.values():
        if not name_problem(function.name, structs):
            parameters = ", ".join(spelling.function_parameter(taken, "") for taken in function.parameters)
            chosen = dict(function.choices.types)
            head = f"{spelling.template_head(chosen)} " if chosen else ""
            lines.append(f"{head}{spelling.result(function)} {function.name}({parameters});")
            lines += operators.declarations(function, plain)
    return "\n".join(lines) + "\n"


def syntax_tree(unit: Unit, context: str) -> tuple[Syntax, int]:
    """The statements of a body that has no errors, and the byte at which its text starts."""
    types = numbers.declarations(context + unit.source(""))
    head = f"{prelude(system_headers=False)}{types}namespace model {{\n{context}"
    source = f"{head}{unit.source('__body')}}}\n"
    *_, namespace = Translation(FILE, [*FLAGS, *NO_HEADERS], source).root.children_of_kind("NAMESPACE")
    before_body = source[: source.index("\n", len(head)) + 1]
    return namespace.children[-1].children[-1], len(before_body.encode(errors="replace"))


def bodies(program: ir.Program) -> Iterator[Body]:
    """Every body that can be parsed: one whose scope has a reported mistake would only echo that."""
    structs = {struct.name for struct in program.structs}
    for body, types in _candidates(program):
        names = [name for name, _ in body.unit.declarations]
        if isinstance(body.owner, ir.Definition):
            names += (name for name, _ in body.owner.choices.types)
            types.extend(chosen for _, chosen in body.owner.choices.types)
        has_bad_name = len(set(names)) < len(names) or any(name_problem(name, structs) for name in names)
        has_bad_type = any(of is UNKNOWN or (of.name in structs and name_problem(of.name)) for of in types)
        if not (has_bad_name or has_bad_type):
            yield body


def _scalars(parameters: Iterable[ir.Parameter]) -> list[tuple[str, str]]:
    return [(scalar.name, f"const {scalar.type.c} {scalar.name}") for scalar in parameters]


def _indices(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, f"const long long {name}") for name in names]


def _shared(array: ir.Array) -> str:
    if array.constant_bytes is None and ex.is_valid(*array.shape):
        return f"{array.type.c} *const {array.name}"
    shape = [int(extent.value) if isinstance(extent, ex.Literal) else 1024 for extent in array.shape]
    return spelling.array(array.type, f"(&{array.name})", shape)


def _unit(owner: ir.Definition, returns: str, declared: Iterable[tuple[str, str]], text: str) -> Unit:
    plugged = (
        (name, f"{spelling.result(function)} (&{name})({', '.join(p.type.c for p in function.parameters)})")
        for name, function in owner.choices.functions
    )
    parameters = owner.parameters if isinstance(owner, ir.Function) else ()
    fields = tuple(parameter.name for parameter in parameters if parameter.passing == "field")
    is_expression = isinstance(owner, ir.Function) and owner.is_expression
    return Unit(
        returns, (*declared, *plugged), text, is_expression, "".join(spelling.aliases(owner.choices)), fields
    )


def _candidates(program: ir.Program) -> Iterator[tuple[Body, list[Type]]]:
    ports = {
        function: tuple(port for port in kernel.ports if _takes(function, port))
        for kernel in program.kernels
        for function in kernel.functions
    }
    for function in program.functions:
        declared = tuple((p.name, spelling.function_parameter(p, p.name)) for p in function.parameters)
        types = [p.type for p in function.parameters] + ([function.returns] if function.returns else [])
        unit = _unit(function, spelling.result(function), declared, function.body)
        yield Body(function, function.feature, unit, ports.get(function, ())), types
    for kernel in (kernel for kernel in program.kernels if isinstance(kernel, ir.CustomKernel)):
        declared = (
            *((port.name, spelling.pointer(port, port.name)) for port in kernel.ports),
            *_scalars(kernel.parameters),
            *_indices(kernel.indices),
            *((array.name, _shared(array)) for array in kernel.shared),
        )
        types = [a.type for a in (*kernel.ports, *kernel.shared)] + [p.type for p in kernel.parameters]
        yield Body(kernel, "body", _unit(kernel, "void", declared, kernel.body), kernel.ports), types
    for routine in program.all_routines:
        for buffer in routine.buffers:
            if buffer.initializer.strip() and not buffer.starts_as_zero and ex.is_valid(*buffer.shape):
                given = (*routine.parameters, *(constant.parameter for constant in buffer.constants))
                declared = (*_scalars(given), *_indices(buffer.indices))
                unit = Unit(buffer.type.c, declared, buffer.initializer, not buffer.initializer_returns)
                yield Body(buffer, "initializer", unit), [buffer.type, *(taken.type for taken in given)]
        for task in ir.walk(routine.steps):
            if isinstance(task, ir.HostTask) and not task.includes:
                pointers = ((port.name, spelling.pointer(port, port.name)) for port in task.ports)
                unit = Unit("void", (*pointers, *_scalars(task.parameters)), task.body)
                unit = replace(unit, returns="bool", closing="return true;") if task.is_source else unit
                yield (
                    Body(task, "body", unit, task.ports),
                    [named.type for named in task.ports] + [taken.type for taken in task.parameters],
                )
