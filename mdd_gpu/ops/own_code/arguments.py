"""Matches an external kernel's ports and parameters with those of its function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from mdd_gpu.cfront.layouts import holds_only, innermost, lies_alike, row_of
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.own_code.external import Aggregate, Number, Passed, Pointer
from mdd_gpu.ops.own_code.signatures import MismatchError, plain_type, split_list
from mdd_gpu.support.diagnostics import suggestion

_NULL = ("nullptr", "NULL", "0")


def ports_in(passed: Sequence[Passed]) -> Iterator[ir.Port]:
    for given in passed:
        if isinstance(given, Aggregate):
            yield from ports_in(given.members)
        elif isinstance(given, Pointer) and given.port:
            yield given.port


def pointee(of: CType) -> CType | None:
    """A parameter that is written as an array is a pointer too."""
    return of.target if of.category in ("pointer", "array") else None


def can_be_listed(near: Syntax, record: CType) -> bool:
    """Whether values in braces are sure to go to its fields, in their order."""
    declaration = near.declaration_of(record)
    has_more = any(child.kind in ("CONSTRUCTOR", "CXX_BASE_SPECIFIER") for child in declaration.children)
    has_array = any(field.type.category == "array" for field in near.fields_of(record))
    return declaration.kind != "UNION_DECL" and not has_array and (not has_more or declaration.name == "dim3")


class Matcher:
    """`written` is the kernel's own list of arguments, which may be empty."""

    def __init__(self, ports: Sequence[ir.Port], scope: Mapping[str, ex.Expr], written: str) -> None:
        self.ports, self.scope = {port.name: port for port in ports}, scope
        self.written = split_list(written)
        self.feature = "arguments" if self.written else ""

    def texts(self, function: Syntax, parameters: Sequence[Syntax]) -> list[str]:
        if self.written and len(self.written) != len(parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            message = f"{function.name}({names}) takes {len(parameters)} arguments, not {len(self.written)}"
            raise MismatchError(message, self.feature)
        return self.written or [parameter.name for parameter in parameters]

    def deduced(self, template: Syntax) -> dict[str, str]:
        """The types for a template's parameters, from the arguments that have such a type or point to it."""
        found: dict[str, str] = {}
        for parameter, text in zip(
            template.parameters, self.texts(template, template.parameters), strict=True
        ):
            if text in self.ports:
                found[plain_type(parameter)] = self.ports[text].type.c
            elif text in self.scope:
                found.setdefault(plain_type(parameter), ex.type_of(self.scope[text]).c)
        return found

    def match(self, function: Syntax) -> tuple[Passed, ...]:
        parameters = function.arguments
        return tuple(map(self.passed, parameters, self.texts(function, parameters)))

    def passed(self, taken: Syntax, text: str) -> Passed:
        """For a parameter, or a field of one."""
        of = taken.type
        if not text:
            raise MismatchError(
                "a parameter of the function has no name or value; list all in arguments", "arguments"
            )
        if target := pointee(of):
            return self.pointer(taken, target, text)
        if text in self.ports:
            raise self.mismatch(taken, f"'{text}' is a port; make it a parameter")
        if (
            of.category == "record"
            and text in self.scope
            and lies_alike(taken, of, ex.type_of(self.scope[text]))
        ):
            return Number(self.scope[text], of.unqualified)
        if of.category == "record":
            return self.aggregate(taken, text)
        if not (scalar := row_of(of)):
            raise self.mismatch(taken, "a model has no such value; start this kernel in a device task")
        try:
            return Number(
                ex.convert(ex.resolve(ex.parse(text), self.scope), scalar, taken.name), of.unqualified
            )
        except ex.UnknownNameError as error:
            raise self.missing(taken, "parameter", error.name, self.scope) from None
        except ex.ExpressionError as error:
            raise self.mismatch(taken, str(error)) from None

    def pointer(self, taken: Syntax, target: CType, text: str) -> Pointer:
        spelled = (
            f"std::add_pointer_t<{target.spelling}>" if "[" in target.spelling else f"{target.spelling} *"
        )
        if text in _NULL:
            return Pointer(None, spelled)
        if text in self.scope:
            raise self.mismatch(taken, f"'{text}' is a number; make it a port")
        if text not in self.ports:
            raise self.missing(taken, "port", text, self.ports)
        self.check_elements(taken, target, self.ports[text])
        return Pointer(self.ports[text], spelled)

    def check_elements(self, taken: Syntax, target: CType, port: ir.Port) -> None:
        element = innermost(target)
        is_char = element.unqualified == "char" and port.type.size == 1
        if not (element.category == "void" or is_char or holds_only(taken, element, port.type)):
            other = ", which has other fields" if element.unqualified == port.type.name else ""
            raise self.mismatch(taken, f"the port '{port.name}' is {port.type.name}{other}")
        if port.writes and (target.is_const or element.is_const):
            raise self.mismatch(taken, f"the port '{port.name}' is to be written; make it an in port")

    def aggregate(self, taken: Syntax, text: str) -> Aggregate:
        fields = taken.fields_of(taken.type)
        if not can_be_listed(taken, taken.type):
            raise self.mismatch(taken, "only C++ can make such a value; start this kernel in a device task")
        if not self.written:
            texts = [field.name for field in fields]
        elif not (text.startswith("{") and text.endswith("}")) or len(texts := split_list(text[1:-1])) != len(
            fields
        ):
            raise self.mismatch(taken, f"give it as {{{', '.join(field.name for field in fields)}}}")
        return Aggregate(tuple(map(self.passed, fields, texts)), taken.type.unqualified)

    def mismatch(self, taken: Syntax, cause: str) -> MismatchError:
        return MismatchError(f"the function takes {_declared(taken)}, but {cause}", self.feature)

    def missing(self, taken: Syntax, kind: str, name: str, known: Mapping[str, object]) -> MismatchError:
        remedy = "" if self.written else "; add one, or list what it gets in arguments"
        hint = suggestion(name, known)
        return self.mismatch(
            taken, f"there is no {kind} '{name}'{hint if 'did you mean' in hint else remedy}"
        )


def _declared(taken: Syntax) -> str:
    written = taken.written_type.replace("__restrict", "").strip()
    return f"'{written}{'' if written.endswith('*') else ' '}{taken.name}'"
