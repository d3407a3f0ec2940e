"""Prints the expressions and declarations of a loop's body, as a model has them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence

from mdd_gpu.importer.analysis.c_text import ARGUMENT, BINDING, POSTFIX, UNARY, HostPrinter, Printed, wrapped
from mdd_gpu.importer.emit.definitions import Definitions, Scope
from mdd_gpu.importer.recognize.nests import ATOMICS, Nest
from mdd_gpu.importer.recognize.updates import Update
from mdd_gpu.importer.source.syntax import (
    VOID,
    CType,
    Function,
    Node,
    RefusedError,
    Variable,
)


def _stands_alone(node: Node) -> bool:
    """Whether an expression is printed as a whole statement."""
    parent = node.parent
    if not (parent and node.is_statement) or parent.kind == "binary":
        return False
    return parent.kind != "for" or node is parent.children[3]


def _picks_element(array: Node) -> bool:
    while array.type.kind == "array":
        if not (array.parent and array.parent.kind == "index"):
            return False
        array = array.parent
    return not (array.parent and array.parent.kind == "address")


class ExpressionPrinter(HostPrinter, ABC):
    """Arrays from outside become flat pointers. An iteration's own keep their axes if they can."""

    def __init__(
        self,
        nest: Nest,
        definitions: Definitions,
        functions: dict[Function, tuple[str, list[Variable]]] | None = None,
    ) -> None:
        super().__init__(nest.names)
        self.nest, self.definitions = nest, definitions
        self.scope = Scope(definitions, nest.names)
        self.functions = {} if functions is None else functions  # each with what it takes from outside
        self.replaced: Mapping[Node, str] = {}
        self.marks: Mapping[Node, Sequence[str]] = {}  # expressions that go with an assignment
        self.homes: dict[Variable, str] = {}  # of scratch arrays that are slices of a buffer
        self.rewritten: dict[Node, Callable[[], list[str]]] = {}  # statements, and the lines for them
        self.dropped: Collection[Node] = ()
        self.leaves_by_return = False  # for a continue of the parallel loop
        self.spells_windows = False
        self.returns = VOID
        self._keeps_axes: dict[Variable, bool] = {}
        self._position = 0  # up to which the comments are printed

    def type(self, of: CType) -> str:
        return self.definitions.struct(of) if of.kind == "struct" else super().type(of)

    def variable(self, variable: Variable) -> Printed:
        name = self.scope.name(variable)
        return (f"*{name}", UNARY) if self.nest.run.is_boxed(variable) else (name, POSTFIX)

    def print(self, node: Node) -> Printed:
        if node in self.replaced:
            return self.replaced[node], POSTFIX
        variable = self.names.of(node)
        if variable and variable.constant is not None and variable not in self.names.inner:
            return self.scope.constant(variable.name, variable.constant, variable.type)
        if variable:
            return self.variable(variable)
        if node.kind == "number" and node.name and node.type.is_number:
            return self.scope.constant(node.name, node.value or 0, node.type)
        if (
            node.type.is_address
            and node.kind in ("index", "binary", "address", "cast")
            and node.operator != ","
        ):
            base, terms = self.address(node)
            return (
                (" + ".join([wrapped(base, BINDING["+"]), *terms]).replace("+ -", "- "), BINDING["+"])
                if terms
                else base
            )
        if node.kind == "index":
            return self.element(node)
        if node.kind == "member":
            return self.member(node)
        if node.kind in ("literal", "list"):
            return self.braces(node)
        if node.kind == "call" and node.function:
            return self.call(node, node.function), POSTFIX
        if node.is_change and node.type.is_address and len(node.type.layers) > 2:
            raise RefusedError("it moves a pointer to whole rows", node)
        if node in self.marks and not _stands_alone(node):
            own, marks = [super().print(node)[0]], self.marks[node]
            return ", ".join([*own, *marks] if node.is_statement else [*marks, *own]), 0
        return super().print(node)

    def is_flat(self, node: Node) -> bool:
        """Whether an address is, or is within, an array that has lost its axes."""
        while not (variable := self.names.of(node)):
            if node.kind not in ("index", "binary", "cast"):
                return False
            node = next(each for each in node.children if each.type.is_address)
        return not self.keeps_axes(variable)

    def keeps_axes(self, variable: Variable) -> bool:
        """Pointers and functions only know flat arrays."""
        is_own = variable in self.names.inner or variable in self.nest.run.private
        if not is_own or variable.type.kind != "array" or variable in self.nest.scratch.slices:
            return False
        if variable not in self._keeps_axes:
            self._keeps_axes[variable] = all(
                _picks_element(mention)
                and (variable in self.names.inner or mention.is_within(self.names.root))
                for mention in self.names.mentions.get(variable, ())
            )
        return self._keeps_axes[variable]

    def scaled(self, index: Node, pointer: Node, sign: str = "") -> list[str]:
        """The terms of an offset from a pointer, in single values."""
        if index.kind == "number" and index.value == 0:
            return []
        rank = len(pointer.type.layers) - 2
        would_wrap = index.type.name == "uint32"  # and so would the sum that it becomes part of
        if not rank and would_wrap:
            return [f"{sign}(long long){self.text(index, UNARY)}"]
        if not rank:
            return [sign + self.text(index, BINDING["*"] if sign or index.type.is_unsigned else BINDING["+"])]
        variable = self.origin(pointer)
        is_small = 0 < variable.type.size < 2**31 and variable.type.kind == "array"
        is_wide = index.type.size == 8 or (is_small and not would_wrap)
        first = self.text(index, BINDING["*"]) if is_wide else f"(long long){self.text(index, UNARY)}"
        return [" * ".join([sign + first, *self.row_lengths(pointer)])]

    def origin(self, pointer: Node) -> Variable:
        while not (variable := self.names.of(pointer)):
            pointer = next(each for each in pointer.children if each.type.is_address)
        return variable

    def row_lengths(self, pointer: Node) -> list[str]:
        """One for each axis of what it points to."""
        variable = self.origin(pointer)
        whole, rank = self.nest.run.tables.get(variable, variable), len(pointer.type.layers) - 2
        layers = range(len(whole.type.layers) - 1 - rank, len(whole.type.layers) - 1)
        extents = [self.names.extent(whole, layer) for layer in layers]
        return [str(each) if isinstance(each, int) else self.scope.name(each) for each in extents]

    def call(self, node: Node, function: Function) -> str:
        structs, (name, outer) = self.names.structs, self.function(function)
        arguments, lengths = [], dict[object, str]()
        for parameter, argument in zip(structs.parameters(function), structs.arguments(node), strict=True):
            arguments.append(self.text(argument, ARGUMENT))
            if self.nest.run.tables.get(parameter) is parameter:
                given = enumerate(self.row_lengths(argument), 1)
                lengths |= {self.names.extent(parameter, layer): length for layer, length in given}
        arguments += (lengths.get(each) or self.scope.name(each) for each in outer)
        return f"{name}({', '.join(arguments)})"

    def address(self, node: Node) -> tuple[Printed, list[str]]:
        inner = node.children
        if self.names.of(node) or node.kind not in ("index", "binary", "address", "cast"):
            return self.print(node), []
        if node.kind == "cast":
            return self.address(inner[0])
        if node.kind == "address" and (self.names.of(inner[0]) or inner[0].kind != "index"):
            place = self.print(inner[0])
            return (
                (place[0][1:], POSTFIX) if place[0][0] == "*" else (f"&{wrapped(place, UNARY)}", UNARY)
            ), []
        node = inner[0] if node.kind == "address" else node
        pointer, index = sorted(node.children, key=lambda each: not each.type.is_address)
        if len(pointer.type.layers) > 2 and not self.is_flat(pointer):
            return (f"{self.text(pointer, POSTFIX)}[{self.text(index)}]", POSTFIX), []
        base, terms = self.address(pointer)
        return base, terms + self.scaled(index, pointer, "-" * (node.operator == "-"))

    def element(self, node: Node) -> Printed:
        pointer, index = node.children
        base, terms = self.address(pointer)
        if not terms and node.operator == "*":
            return f"*{wrapped(base, UNARY)}", UNARY
        terms += self.scaled(index, pointer) if terms else [self.text(index)]
        return f"{wrapped(base, POSTFIX)}[{' + '.join(terms).replace('+ -', '- ')}]", POSTFIX

    def member(self, node: Node) -> Printed:
        outer, name = self.print(node.children[0]), self.definitions.member(node.children[0].type, node.name)
        if outer[1] == UNARY and re.fullmatch(r"\*\w+", outer[0]):
            return f"{outer[0][1:]}->{name}", POSTFIX
        return f"{wrapped(outer, POSTFIX)}.{name}", POSTFIX

    def braces(self, node: Node) -> Printed:
        if node.kind == "literal" and node.type.kind == "struct":
            return self.type(node.type) + self.text(node.children[0]), POSTFIX
        of, values = node.type, node.children
        if node.kind == "literal":
            raise RefusedError("it has a compound literal that is no struct", node)
        if len(values) == 1 and values[0].value == 0:
            return "{}", POSTFIX
        wanted = [each for _, each, _ in of.members] or [of.target or of] * len(values)
        if any(each.is_number != value.type.is_number for each, value in zip(wanted, values, strict=False)):
            raise RefusedError("an initialiser leaves out inner braces", node)
        return "{" + ", ".join(map(self.exactly, values, wanted)) + "}", POSTFIX

    def atomic(self, update: Update) -> str:
        of, place = update.target.type, self.text(update.target, UNARY)
        parts = [
            ("-" if sign < 0 else "")
            + (self.text(each, UNARY if sign < 0 or len(update.operands) > 1 else ARGUMENT) if each else "1")
            for sign, each in update.operands
        ]
        if len(parts) > 1 or any(
            sign < 0 and each and each.type.name != of.name for sign, each in update.operands
        ):
            parts = [
                ("-" if sign < 0 else "") + (f"({self.type(of)}){self.text(each, UNARY)}" if each else "1")
                for sign, each in update.operands
            ]
        value, address = f" {update.operator} ".join(parts), place[1:] if place[0] == "*" else f"&{place}"
        if of.name == "int64" and update.operator not in ("min", "max"):
            address, value = f"(unsigned long long *){address}", f"(unsigned long long)(long long)({value})"
        elif any(each and each.type.name != of.name for _, each in update.operands) or of.name != "int32":
            value = (
                f"({self.type(of)})({value})"
                if not all(each and each.type.name == of.name for _, each in update.operands)
                else value
            )
        return f"atomic{ATOMICS[update.operator]}({address}, {value});"

    # Declarations

    def declarator(self, variable: Variable, length: int | None = None) -> tuple[str, str]:
        """The type, and the name with what surrounds it."""
        of, name = variable.type, self.scope.name(variable)
        leaf = self.type(of.leaf)
        if length:
            return leaf, f"{name}[{length}]"
        if variable in self.homes:
            return leaf, f"*{name}"
        if of.kind == "pointer":
            if any(each.kind == "pointer" for each in of.layers[1:]) and variable not in self.nest.run.tables:
                raise RefusedError(f"'{variable.name}' points to pointers")
            return "const " * (of.leaf.is_const or variable not in self.nest.run.writing) + leaf, f"*{name}"
        if not all(each.kind == "array" and each.length for each in of.layers[:-1]):
            raise RefusedError(
                f"'{variable.name}' is an array of pointers, or its size is not constant",
                variable.declaration,
            )
        if of.kind == "array" and not self.keeps_axes(variable):
            return leaf, f"{name}[{' * '.join(str(each.length) for each in of.layers[:-1])}]"
        return leaf, name + "".join(f"[{each.length}]" for each in of.layers[:-1])

    def initialiser(self, variable: Variable, value: Node) -> str:
        if len(variable.type.layers) < 3 or variable.type.kind != "array" or self.keeps_axes(variable):
            return self.text(value, ARGUMENT)
        values = self.flat_values(value, variable.type.leaf)
        while values and not values[-1]:
            values.pop()
        return (
            "{" + ", ".join(each or ("0" if variable.type.leaf.is_number else "{}") for each in values) + "}"
        )

    def flat_values(self, node: Node, leaf: CType) -> list[str]:
        """Of the initialiser of an array, with one for each element. It is empty where none is given."""
        row, count = node.type.target, node.type.size // node.type.leaf.size
        if row is None:
            return [self.exactly(node, leaf)]
        if len(node.children) == 1 and node.children[0].value == 0:
            return [""] * count
        if node.kind != "list" or any(
            each.type.kind != row.kind for each in node.children if not row.is_number
        ):
            raise RefusedError("an initialiser leaves out inner braces", node)
        values = [value for each in node.children for value in self.flat_values(each, leaf)]
        return values + [""] * (count - len(values))

    def start_of(self, variable: Variable) -> str:
        """OpenCL has to know from the start what a pointer is for."""
        if variable in self.homes:
            return f" = {self.homes[variable]}"
        if variable.type.kind != "pointer":
            return ""
        if variable not in self.nest.run.bases:
            raise RefusedError(f"the pointer '{variable.name}' has no initialiser", variable.declaration)
        base = self.nest.run.bases[variable]
        return f" = {self.scope.name(base)}" if base else ""

    def declarations(self, node: Node) -> list[str]:
        groups: list[tuple[str, list[str]]] = []
        for each in node.children:
            if each.variable and each not in self.dropped:
                of, name = self.declarator(each.variable)
                of = (
                    "const "
                    * (
                        each.variable.type.leaf.is_const
                        and bool(each.children)
                        and not of.startswith("const")
                    )
                    + of
                )
                name += (
                    f" = {self.initialiser(each.variable, each.children[0])}"
                    if each.children
                    else self.start_of(each.variable)
                )
                if (
                    not groups
                    or groups[-1][0] != of
                    or "*" in name.partition("=")[0] + groups[-1][1][0].partition("=")[0]
                ):
                    groups.append((of, []))
                groups[-1][1].append(name)
        return [f"{of} {', '.join(names)}" for of, names in groups]

    @abstractmethod
    def function(self, function: Function) -> tuple[str, list[Variable]]:
        """Its name in the model, and what it takes from outside."""
