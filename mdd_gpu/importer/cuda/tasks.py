"""Makes a task of a passage: its C++, after lines that give it the variables which it had in its function."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.effects import Effects, Uses
from mdd_gpu.cfront.layouts import innermost
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.carrying import is_on_the_heap
from mdd_gpu.importer.cuda.declaring import is_vector
from mdd_gpu.importer.cuda.sketch import ZERO, Array, Local, Passage, Place, Shape, Value
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.expressions.code import CppPrinter, working_type
from mdd_gpu.ir.expressions.printing import Printed
from mdd_gpu.ir.types import INT64, Scalar
from mdd_gpu.metamodel import reflect
from mdd_gpu.ops.own_code.arguments import pointee
from mdd_gpu.support import lexer

_HEADERS = {"chrono": "chrono", "fill": "algorithm", "copy": "algorithm", "vector": "vector"}


class InCpp(CppPrinter):
    """For expressions that C++ had in the first place."""

    def apply(self, application: ex.Apply) -> Printed:
        if application.function in ex.CASTS:
            return self.cast(application)
        working = working_type(application.operands)
        operands = [self.widened(operand, working) for operand in application.operands]
        is_choice = application.function in ("min", "max")
        return self.call(f"std::{application.function}{f'<{working.c}>' * is_choice}", operands)

    def widened(self, expression: ex.Expr, to: Scalar) -> Printed:
        return self.print(expression) if to.category == "int" else super().widened(expression, to)

    def arithmetic(self, operator: str, operands: tuple[ex.Expr, ...], printed: list[Printed]) -> Printed:
        """A product may have been one of sizes."""
        if operator in ("*", "<<") and working_type(operands) is INT64:
            printed = [self.call("int64_t", printed[:1]), *printed[1:]]
        return self.join(operator, printed)

    def name(self, name: ex.Name) -> str:
        return name.name


def _words_in(*texts: str) -> set[str]:
    return {token.text for text in texts for token in lexer.code_tokens(text)}


@dataclass
class _Port:
    name: str
    buffer: mm.Buffer
    effects: Effects = field(default_factory=Effects)


class TaskBuilder:
    def __init__(
        self, passage: Passage, buffers: Mapping[Array | Local, mm.Buffer], visible: set[str], source: str
    ) -> None:
        """`visible` are the routine's parameters and counters."""
        self.passage, self.buffers, self.visible, self.source = passage, buffers, visible, source
        self.text, self.uses = "\n".join(passage.lines), Uses(passage.statements)
        self.words = _words_in(self.text)
        self.taken = self.words | visible | set(passage.seen) | {"stream"}
        self.ports: dict[mm.Buffer, _Port] = {}
        self.outer: list[str] = []  # the lines before the block, if a name has to hide another
        self.before: list[str] = []
        self.after: list[str] = []

    def build(self, name: str) -> mm.HostTask:
        for variable, (declaration, value) in self.passage.seen.items():
            if not (isinstance(value, Local) and value.home is self.passage):
                self._provide(variable, declaration, value)
        own = [local for local in self.buffers if isinstance(local, Local) and local.home is self.passage]
        for local in own:
            to, variable = self._port(self.buffers[local], Effects(writes=True)), local.declaration.name
            if is_on_the_heap(local):
                self.after.append(f"*{to} = reinterpret_cast<uintptr_t>(new auto(std::move({variable})));")
            elif local.scalar:
                self.after.append(f"*{to} = {variable};")
            else:
                self.after.append(f"memcpy({to}, &{variable}, sizeof {variable});")
        declared = {
            node.name for root in self.passage.statements for node in root.children if node.kind == "VAR_DECL"
        }
        declared |= {local.declaration.name for local in own}
        body = "\n".join([*self.before, self.text, *self.after])
        if self.outer or declared & self.visible:
            body = "\n".join([*filter(None, self.outer), "{", textwrap.indent(body, "    "), "}"])
        headers = dict.fromkeys(header for word, header in _HEADERS.items() if f"std::{word}" in body)
        kind = mm.DeviceTask if self.passage.on_device else mm.HostTask
        task = kind(name=name, body=body, includes=[self.source, *headers])
        for port in self.ports.values():
            direction = reflect.enums()["Direction"][port.effects.direction]
            task.ports.append(
                mm.Port(name=port.name, type=port.buffer.type, shape=port.buffer.shape, direction=direction)
            )
            task.bindings.append(mm.Binding(port=task.ports[-1], buffer=port.buffer))
        return task

    def _port(self, buffer: mm.Buffer, effects: Effects, name: str = "") -> str:
        """It takes the `name`, if it is new."""
        if buffer not in self.ports:
            self.ports[buffer] = _Port(name or self._fresh(f"{buffer.name}_data"), buffer)
        known = self.ports[buffer].effects
        known.reads |= effects.may_read
        known.writes |= effects.may_write
        return self.ports[buffer].name

    def _fresh(self, wanted: str) -> str:
        name = usable_name(wanted, self.taken)
        self.taken.add(name)
        return name

    def _declare(self, name: str, declaration: str, value: str, form: str = "{} = {};") -> None:
        if name in self.visible:
            given = self._fresh(f"{name}_given")
            self.outer.append(f"auto &&{given} = {value};")
            value = given
        self.before.append(form.format(declaration, value))

    def _provide(self, name: str, variable: Syntax | None, value: Value) -> None:
        effects = Effects(reads=name not in self.passage.written)
        if variable and isinstance(value, Place | Local):
            effects = self.uses.through(variable) if isinstance(value, Place) else self.uses.on(variable)
            effects.reads |= not effects.may_write
        effects.writes |= name in self.passage.written
        if isinstance(value, Place):
            self._provide_array(name, variable, value, effects)
        elif isinstance(value, Local):
            self._provide_local(name, value, effects)
        elif variable:
            self._provide_value(name, variable, value)

    def _provide_value(self, name: str, variable: Syntax, value: Value) -> None:
        of = (
            variable.type.target
            if variable.type.category == "reference" and variable.type.target
            else variable.type
        )
        if value is sketch.ARGUMENTS:
            self.before.append(
                f'char {name}_0[] = "program", *{name}_all[] = {{{name}_0, nullptr}}, **{name} = {name}_all;'
            )
        elif isinstance(value, sketch.Opaque):
            self._declare(name, f"{of.unqualified} {name}", "{}" if name not in self.visible else "0")
        elif isinstance(value, Shape):
            self._declare(name, f"const dim3 {name}", f"dim3({', '.join(map(InCpp().text, value))})")
        elif isinstance(value, ex.Name) and (value.name, value.type.c) == (name, of.unqualified):
            self.before += (
                []
                if name in self.words or name in _words_in(*self.before)
                else [f"(void){name};  // for a macro"]
            )
        elif isinstance(value, ex.Expr):
            text = InCpp().text(value)
            spelled = (
                of.unqualified
                if of.category == "enum"
                else variable.written_type.removeprefix("const ").rstrip(" &")
            )
            spelled = spelled if spelled in ("size_t", of.unqualified) else of.unqualified
            self._declare(
                name, f"const {spelled} {name}", f"{spelled}({text})" if of.category == "enum" else text
            )

    def _provide_local(self, name: str, local: Local, effects: Effects) -> None:
        if local not in self.buffers:
            self._declare(name, f"{local.c} {name}", "0")
            return
        port = self._port(self.buffers[local], Effects(reads=True) if is_on_the_heap(local) else effects)
        if is_on_the_heap(local):
            self.before.append(f"auto &{name} = *reinterpret_cast<{local.c} *>(*{port});")
            self.after += (
                [f"delete &{name};"] if local.users[-1] is self.passage and not self.passage.depth else []
            )
        elif local.scalar and local.scalar.c == local.c.removeprefix("const "):
            self.before.append(f"{'' if effects.may_write else 'const '}{local.scalar.c} &{name} = *{port};")
        else:
            self.before.append(f"auto &{name} = *(std::add_pointer_t<{local.c}>){port};")
        self.outer += [""] if name in self.visible else []

    def _provide_array(self, name: str, variable: Syntax | None, place: Place, effects: Effects) -> None:
        buffer, array = self.buffers[place.array], place.array
        of = (
            variable.type.target
            if variable and variable.type.category == "reference"
            else variable and variable.type
        )
        data = pointee(of) if of else None
        is_same = of is None or (
            data is not None
            and data.unqualified == array.type.c
            and self._is_plainly_used(name, variable, effects)
        )
        can_name = name not in self.visible and usable_name(name) == name and buffer not in self.ports
        if is_same and can_name and place.offset == ZERO:
            self._port(buffer, effects, name)
            return
        port = self._port(buffer, effects)
        address = port if place.offset == ZERO else f"((const char *){port} + {InCpp().text(place.offset)})"
        if of and is_vector(of) and array.length:
            length = InCpp().text(array.length)
            self.before.append(f"{of.unqualified} {name}({port}, {port} + ({length}));")
            if effects.may_write:
                self._port(buffer, Effects(reads=True))
                self.after.append(f"std::copy({name}.begin(), {name}.begin() + ({length}), {port});")
        elif variable and of and of.category == "array" and variable.kind == "VAR_DECL":
            self.before.append(f"auto &{name} = *(std::add_pointer_t<{of.spelling}>){address};")
        else:
            element = data.spelling if data else array.type.c
            pointer = f"std::add_pointer_t<{element}>" if "[" in element else f"{element} *"
            self.before.append(f"auto *const {name} = ({pointer}){address};")
        self.outer += [""] if name in self.visible else []

    def _is_plainly_used(self, name: str, variable: Syntax | None, effects: Effects) -> bool:
        """Whether the port's own pointer will do, which for an in port is one to constants."""
        words = [token.text for token in lexer.code_tokens(self.text)]
        following = {after for word, after in zip(words, [*words[1:], ""], strict=True) if word == name}
        is_pointer = variable is not None and variable.type.category == "pointer"
        data = variable and pointee(variable.type)
        is_const = bool(data and innermost(data).is_const)
        return (following == {"["} and "&" not in words) or (is_pointer and (effects.may_write or is_const))
