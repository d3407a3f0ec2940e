"""Collects the OpenCL form of device code. A function gets a copy for each way that it is called."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from mdd_gpu.cfront import units
from mdd_gpu.cfront.callees import Callees
from mdd_gpu.generate import context as view
from mdd_gpu.generate.host_code import build_struct
from mdd_gpu.generate.naming import Namer, identifier
from mdd_gpu.generate.opencl import bodies, validation
from mdd_gpu.generate.opencl.number_types import Helpers, type_definitions
from mdd_gpu.generate.symbols import Symbols, words_in
from mdd_gpu.ir import program as ir
from mdd_gpu.ir import spelling
from mdd_gpu.ir.types import BOOL, Record, Type
from mdd_gpu.platforms.opencl.names import opencl_type, own_name, reserved_in_opencl
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Diagnostic, MddError

GLOBAL, LOCAL = "__global", "__local"


def _value_type(of: Type) -> str:
    return "bool" if of is BOOL else opencl_type(of)


def _expression(text: str) -> str:
    """An extent, which has only names, operators and casts to int64."""
    return re.sub(
        r"\b[A-Za-z_]\w*", lambda word: own_name(word[0]), text.replace("static_cast<long long>", "(long)")
    )


def _variables(unit: units.Unit) -> set[str]:
    """The names in a body that would hide a function: all that it is given or does not call."""
    pairs = pairwise(lexer.code_tokens(unit.text))
    used = {name.text for name, following in pairs if name.kind == "name" and following.text != "("}
    return used | {name for name, _ in unit.declarations}


class Translator:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.program = symbols, symbols.program
        self.units = {body.owner: body.unit for body in units.bodies(self.program)}
        self.context = units.context(self.program)
        self.callees = Callees(self.program)
        in_use = {record.name for record in self.program.structs}.union(*map(_variables, self.units.values()))
        self.names = Namer(reserved_in_opencl, map(own_name, in_use))
        self.named: dict[tuple[ir.Function, tuple[str, ...]], str] = {}
        self.functions: list[view.Function] = []
        self.heads: list[tuple[str, view.Code]] = []  # each body, and the code that goes before it
        self.helpers: dict[str, None] = {}
        self.for_types = Helpers(self.helpers)
        self.problems: list[Diagnostic] = []
        self.open: set[str] = set()

    def function(self, function: ir.Function, spaces: tuple[str, ...] | None = None) -> str:
        """The name of the copy whose pointers are in these address spaces; by default, in global memory."""
        taken = self.program.taken_parameters(function)
        pointers = [given.name for given in taken if given.passing in ("read", "write")]
        spaces = (GLOBAL,) * len(pointers) if spaces is None else spaces
        if (function, spaces) in self.named:
            if self.named[function, spaces] in self.open:
                self.report(function.key, "", 0, "OpenCL has no recursion")
            return self.named[function, spaces]
        stem = "_".join(filter(None, [self.symbols.stem_of(function, function.role), function.role]))
        told_apart = "_".join([stem, *(space.strip("_") or "private" for space in spaces)])
        name = self.named[function, spaces] = self.names.take(identifier(stem, "my"), told_apart)
        by_name = dict(zip(pointers, spaces, strict=True))
        references = frozenset(given.name for given in taken if given.passing == "reference")
        self.open.add(name)
        windows = self.windows(function)
        body = self.body(function, function.feature, function.body, by_name, references, windows)
        self.open.remove(name)
        parameters = tuple(
            self.window(given, windows[given.name])
            if given.name in windows
            else self.parameter(given, by_name.get(given.name, ""))
            for given in taken
        )
        returns = _value_type(function.returns) if function.returns else "void"
        doc = "" if function.role else function.doc
        self.functions.append(
            view.Function(function.key, name, doc, returns, parameters, body, False, True, False)
        )
        declarations = ", ".join(parameter.declaration for parameter in parameters)
        self.heads.append((f"{returns} {name}({declarations}) {{", body))
        return name

    def windows(self, function: ir.Function) -> dict[str, list[range]]:
        """A stencil's field becomes an array around the cell. These are the offsets along its axes."""
        offsets = self.program.facts_of(function).neighbourhood.offsets
        return {
            given.name: [
                range(min(axis), max(axis) + 1)
                for axis in zip((0,) * given.rank, *offsets.get(given.name, ()), strict=True)
            ]
            for given in function.parameters
            if given.passing == "field"
        }

    def window(self, parameter: ir.FunctionParameter, axes: list[range]) -> view.Variable:
        name, extents = own_name(parameter.name), "".join(f"[{len(axis)}]" for axis in axes)
        return view.Variable(
            name, self.symbols.type(parameter.type), f"{opencl_type(parameter.type)} {name}{extents}"
        )

    def parameter(self, parameter: ir.FunctionParameter, space: str) -> view.Variable:
        name, of = own_name(parameter.name), parameter.type
        form = f"{_value_type(of)} {name}"
        if parameter.passing in ("read", "write", "reference"):
            form = f"{'const ' if parameter.passing == 'read' else ''}{opencl_type(of)} *{name}"
        declaration = f"{space} {form}".lstrip()
        return view.Variable(name, self.symbols.type(of), declaration)

    def kernel(self, kernel: ir.CustomKernel, built: view.Kernel) -> view.Kernel:
        spaces = {port.name: GLOBAL for port in kernel.ports} | {array.name: LOCAL for array in kernel.shared}

        def axis(given: view.Axis) -> view.Axis:
            return replace(given, index=own_name(given.index), extent=_expression(given.extent))

        def shared(array: view.Shared) -> view.Shared:
            name, extents = own_name(array.name), array.declaration.partition("[")
            form = f"{name}{extents[1]}{extents[2]}" if array.declaration else f"*{name}"
            return replace(array, name=name, declaration=f"{LOCAL} {array.type.opencl} {form}")

        result = replace(
            built,
            axes=tuple(map(axis, built.axes)),
            guards=tuple(map(axis, built.guards)),
            static_shared=tuple(map(shared, built.static_shared)),
            dynamic_shared=tuple(map(shared, built.dynamic_shared)),
            body=self.body(kernel, kernel.feature, kernel.body, spaces, frozenset(), {}),
        )
        declared: list[view.Variable | view.Shared] = [*result.parameters, *result.dynamic_shared]
        head = f"__kernel void {built.name}({', '.join(given.declaration for given in declared)}) {{"
        head += "".join(f"{array.declaration};" for array in result.static_shared)
        head += "".join(f"{load.variable.declaration} = 0;" for load in built.launcher.starts[0].loads)
        head += "".join(f"const long {along.index} = 0;" for along in result.axes)
        self.heads.append((head, result.body))
        return result

    def body(
        self,
        owner: ir.Definition,
        feature: str,
        text: str,
        spaces: Mapping[str, str],
        references: frozenset[str],
        windows: Mapping[str, list[range]],
    ) -> view.Code:
        def callee(name: str, types: tuple[str, ...], given: tuple[str, ...]) -> str:
            return self.function(
                dict(owner.choices.functions).get(name) or self.callees.named(name, types), given
            )

        types = {name: _value_type(of) for name, of in owner.choices.types}
        scope = bodies.Scope(types, spaces, references, isinstance(owner, ir.Kernel), callee, windows)
        translated = bodies.translate(self.units[owner], self.context, scope)
        self.helpers.update(dict.fromkeys([*self.constants_in(self.units[owner]), *translated.helpers]))
        for line, message in translated.problems:
            self.report(owner.key, feature, line, message)
        code = self.symbols.code(owner, feature, text)
        macros = tuple(map(own_name, code.macros))
        return replace(code, text=translated.text, macros=macros, is_marked=False, aliases=())

    def constants_in(self, unit: units.Unit) -> Iterator[str]:
        """Their definitions. One that no kernel uses could ask for float64 without need."""
        mentioned = words_in(unit.text) - {name for name, _ in unit.declarations}
        for constant in self.program.constants:
            if constant.name in mentioned:
                value = spelling.literal(constant).replace("LL", "L")
                of = _value_type(spelling.constant_type(constant))
                yield f"__constant const {of} {own_name(constant.name)} = {value};"

    def report(self, key: str, feature: str, line: int, message: str) -> None:
        body_line = line if feature == "body" else 0
        bare = Diagnostic("not-portable", message, feature=feature, body_line=body_line)
        self.problems.append(self.program.locate(key, bare))

    def struct(self, record: Record) -> view.Struct:
        built = build_struct(self.symbols, record)
        fields = []
        for member in built.fields:
            extents = "".join(f"[{extent}]" for extent in member.shape)
            declaration = f"{member.type.opencl} {own_name(member.name)}{extents}"
            fields.append(replace(member, declaration=declaration))
        return replace(built, name=own_name(record.name), fields=tuple(fields))

    def finish(self, used_types: Iterable[view.ElementType]) -> view.OpenCl:
        """Raises if anything cannot be ported."""
        words = {word for of in used_types for word in of.opencl.split()}
        for text in (*self.helpers, *(head + body.text for head, body in self.heads)):
            words.update(words_in(text))
        structs: list[view.Struct] = []
        for struct in map(self.struct, reversed(self.program.structs)):
            if struct.name in words:
                structs.insert(0, struct)
                words |= {word for field in struct.fields for word in field.type.opencl.split()}
        types = type_definitions(words)
        words.update(words_in(" ".join(types)))
        if not self.problems:
            self.validate(types, structs)
        if self.problems:
            raise MddError(*dict.fromkeys(self.problems))
        needs_float64 = "double" in words
        needs_atomics64 = any(word.startswith("atom_") for word in words)
        return view.OpenCl(
            tuple(types),
            tuple(structs),
            tuple(self.functions),
            tuple(self.helpers),
            needs_float64,
            needs_atomics64,
        )

    def validate(self, types: Iterable[str], structs: Iterable[view.Struct]) -> None:
        source = "".join(types) + "".join(
            f"typedef struct {s.name} {{ {''.join(f'{f.declaration};' for f in s.fields)} }} {s.name};"
            for s in structs
        )
        source += "\n".join(["", *self.helpers, ""])
        starts = []
        for head, body in self.heads:
            starts.append((source.count("\n") + 1, body))
            opening, closing = ("return", ";") if body.is_expression else ("", "")
            source += f"{head}{opening}\n{body.text}\n{closing}}}\n" + "".join(
                f"#undef {name}\n" for name in body.macros
            )
        reported = set()
        for line, message in validation.errors_in(source) if starts else ():
            start, body = next((found for found in reversed(starts) if found[0] <= line), starts[0])
            if body not in reported:  # later ones mostly follow from the first
                reported.add(body)
                body_line = min(line - start, body.text.rstrip().count("\n") + 1)
                self.report(
                    body.key, body.feature, max(body_line, 0), f"this has no form in OpenCL C: {message}"
                )
