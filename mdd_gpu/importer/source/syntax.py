"""The importer's own tree of a C program: macros expanded, with no parentheses or implicit casts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mdd_gpu.importer.source.files import File
    from mdd_gpu.importer.source.pragmas import Pragma

LOOPS = ("for", "while", "do")


@dataclass(eq=False)
class CType:
    kind: str  # int, float, bool, pointer, array, struct, void, function or other
    name: str  # of a scalar, as a model has it; else as the user calls it
    size: int = 0
    spelling: str = ""  # of a scalar, in C
    target: CType | None = None  # of a pointer or an array
    length: int | None = None  # of an array, if it is constant
    length_text: str = ""  # otherwise
    is_const: bool = False
    is_volatile: bool = False
    # What C++ has in its stead: a "vector" or a "reference" to a pointer for a pointer, an "array" of std's
    # for an array or a pointer, an "enum" for an integer, or an "object" whose end runs code.
    cpp: str = ""
    is_constructed: bool = False  # a struct of C++ that starts with values of its own
    # For a struct: each member's name, type and offset in bits. A bit field has the offset -1.
    read_members: Callable[[], list[tuple[str, CType, int]]] = list

    @cached_property
    def members(self) -> list[tuple[str, CType, int]]:
        return self.read_members()

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "float", "bool")

    @property
    def is_complex(self) -> bool:
        """Its kind is "float" all the same."""
        return self.kind == "float" and self.name.startswith("complex")

    @property
    def is_address(self) -> bool:
        return self.kind in ("pointer", "array")

    @property
    def is_unsigned(self) -> bool:
        return self.name.startswith("uint")

    @property
    def layers(self) -> list[CType]:
        """It, and then each type that a further subscript gives."""
        return [self, *self.target.layers] if self.target else [self]

    @property
    def leaf(self) -> CType:
        return self.layers[-1]


VOID = CType("void", "void")
INT = CType("int", "int32", 4, "int")
LONG = CType("int", "int64", 8, "long long")
BOOL = CType("bool", "bool", 1, "_Bool")


@dataclass(eq=False)
class Variable:
    """A declared one, or a path such as `grid->cells`, or an expression that a call site works out."""

    name: str
    type: CType
    storage: str = "local"  # or parameter, register, static, global, thread, path or expression
    text: str = ""  # how the host code spells it, if not by its name
    root: Variable | None = None  # of a path
    declaration: Node | None = None
    declared_at: dict[File, int] = field(default_factory=dict)  # of a global, in each source file
    is_addressed: bool = False
    is_changed: bool = False  # anywhere, apart from its initialiser
    is_ever_unsized: bool = False  # as in `extern double a[];`
    is_read_aside: bool = False  # by the length in a type, an OpenMP clause or an attribute
    constant: int | float | None = None  # if it is const, and its initialiser is known
    derived: dict[str, Variable] = field(default_factory=dict)
    is_reference: bool = False  # of C++, or `this`: a pointer that is never null, and never changes
    container: Variable | None = None  # that holds the std::vector whose size it is
    is_row_length: bool = False  # and so the size of any of that vector's rows
    condition: str = ""  # that the host has to test before it works the variable out

    @property
    def spelled(self) -> str:
        return self.text or self.name

    @property
    def passed(self) -> str:
        """As the argument of a C function."""
        if self.type.cpp in ("vector", "array"):
            return f"mdd_elements({self.spelled})"
        return f"({self.type.spelling}){self.spelled}" if self.type.cpp == "enum" else self.spelled

    @property
    def passed_address(self) -> str:
        text = self.spelled
        text = text[2:-1] if text.startswith("(*") and text[2:-1].isidentifier() else f"&{text}"
        return f"({self.type.spelling} *){text}" if self.type.cpp == "enum" else text

    @property
    def may_be_null(self) -> bool:
        is_lent_array = self.type.length is not None
        return self.type.kind == "pointer" and not (
            self.is_reference or is_lent_array or self.type.cpp == "vector"
        )

    @property
    def may_be_aliased(self) -> bool:
        """Whether a pointer can reach it."""
        return self.is_addressed or bool(
            self.root and (self.root.type.is_address or self.root.may_be_aliased)
        )

    @property
    def is_lasting(self) -> bool:
        """Whether it outlives a call of its function."""
        if self.root:
            return self.root.type.is_address or self.root.is_lasting
        return self.storage in ("static", "global", "thread")

    def derive(self, name: str, of: CType, storage: str, text: str) -> Variable:
        root = (self.root or self) if storage == "path" else None
        if self.is_reference and self.spelled.startswith("(&"):
            own = self.spelled[2:-1]
            text = text.replace(f"(*{self.spelled})", own).replace(f"{self.spelled}->", f"{own}.")
        return self.derived.setdefault(text, Variable(name, of, storage, text, root))

    def __repr__(self) -> str:
        return self.spelled


@dataclass(eq=False, slots=True)
class Node:
    """`*p` is an index with the operator "*", and `p->x` is a member of that.

    A `for` has four children, of which those that are left out are "empty". The `name` of an "other" may say
    what it is. A call with no name can reach any function that `is_addressed`.
    """

    kind: str
    type: CType
    file: File
    line: int
    start: int
    children: list[Node] = field(default_factory=list)
    operator: str = ""
    name: str = ""  # of a member, a called function, or the macro or enumerator that a number comes from
    value: int | float | None = None
    variable: Variable | None = None
    function: Function | None = None  # that is called, if the program defines it
    converted: CType | None = None  # the type that its place converts it to
    is_copy: bool = False  # of C++: a temporary with the value of the place that it spells, as `Vec(v[i])` is
    parent: Node | None = None
    pragmas: tuple[Pragma, ...] = ()
    lengths: Sequence[Node] = ()  # that are worked out for the types that it spells; they have no parent
    span: tuple[int, int] | None = None  # in the text, of a pointer or an array that is written there

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def is_within(self, other: Node) -> bool:
        return self is other or other in self.ancestors()

    @property
    def used_as(self) -> CType:
        return self.converted or self.type

    @property
    def is_change(self) -> bool:
        """Whether it assigns to its first child."""
        return self.kind in ("assign", "step")

    @property
    def fills_memory(self) -> bool:
        return self.kind == "call" and self.name in ("memset", "memcpy") and not self.function

    @property
    def is_braced(self) -> bool:
        """Some C++, such as std::swap, stands for a block that the text does not have."""
        return self.kind == "block" and self.operator != "implied"

    @property
    def is_swap(self) -> bool:
        return self.kind == "block" and self.name == "swap"

    @property
    def statements(self) -> list[Node]:
        """What a block holds, without needless braces."""
        if self.kind != "block":
            return [self] * (self.kind != "empty")
        parts = (part for each in self.children for part in (each.children if each.is_swap else [each]))
        inner = [part for part in parts if part.kind != "empty"]
        return inner[0].statements if len(inner) == 1 and not inner[0].pragmas else inner

    @property
    def is_statement(self) -> bool:
        """For an expression: whether its value is dropped."""
        parent = self.parent
        if parent is None or parent.kind in ("block", "default", "label"):
            return True
        if parent.kind == "binary" and parent.operator == ",":
            return parent.is_statement
        position = parent.children.index(self)
        tests = {"if": 0, "while": 0, "switch": 0, "case": 0, "do": 1, "for": 1}
        return parent.kind in tests and position != tests[parent.kind]

    def has_effects(self) -> bool:
        return any(
            each.is_change
            or each.kind == "other"
            or each.fills_memory
            or (each.function and each.function.has_pointers)
            for each in self.walk()
        )

    def given_pointers(self) -> list[tuple[Variable, Node]]:
        """The pointer variables that this declaration, call or assignment sets, each with its value."""
        pairs: list[tuple[Variable | None, Node]] = []
        if self.kind == "declare" and self.children:
            pairs = [(self.variable, self.children[0])]
        elif self.kind == "call" and self.function:
            pairs = list(zip(self.function.parameters, self.children, strict=False))
        elif self.operator == "=":
            pairs = [(self.children[0].variable, self.children[1])]
        return [
            (variable, value) for variable, value in pairs if variable and variable.type.kind == "pointer"
        ]

    def equals(self, other: Node) -> bool:
        own, theirs = (
            (n.kind, n.operator, n.name, n.value, n.variable, n.type.name, len(n.children))
            for n in (self, other)
        )
        return own == theirs and all(map(Node.equals, self.children, other.children))

    def __repr__(self) -> str:
        return f"{self.kind} at line {self.line}"


@dataclass(eq=False)
class Function:
    name: str
    returns: CType
    parameters: list[Variable]
    body: Node
    source: File  # that is compiled for it
    start: int
    is_variadic: bool
    is_addressed: bool = False
    obstacle: str = ""  # why its loops stay on the host, whatever they do

    @property
    def has_pointers(self) -> bool:
        """Through which it can change something."""
        return any(each.type.target and not each.type.leaf.is_const for each in self.parameters)

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.body.walk())

    @cached_property
    def variables(self) -> list[Variable]:
        return [
            *self.parameters,
            *(each.variable for each in self.nodes if each.kind == "declare" and each.variable),
        ]

    @cached_property
    def has_jumps(self) -> bool:
        return any(
            each.kind == "goto" or (each.kind == "call" and "setjmp" in each.name) for each in self.nodes
        )


def callees(root: Node) -> list[Function]:
    """At any depth."""
    found: dict[Function, None] = {}
    pending = [list(root.walk())]
    while pending:
        for function in (each.function for each in pending.pop() if each.kind == "call"):
            if function and function not in found:
                found[function] = None
                pending.append(function.nodes)
    return list(found)


def comma_parts(node: Node) -> list[Node]:
    return [part for each in node.children for part in comma_parts(each)] if node.operator == "," else [node]


def preamble_of(loop: Node) -> list[Node]:
    """The `sum = 0` of `for (i = 0, sum = 0; ...)`, which does no harm if it is also done before the loop."""
    in_head = [each.variable for part in loop.children[:3] for each in part.walk()]
    return [
        each
        for each in comma_parts(loop.children[0])
        if each.operator == "="
        and (variable := each.children[0].variable)
        and variable.type.is_number
        and not variable.may_be_aliased
        and in_head.count(variable) == 1
        and all(node.kind in ("number", "unary") for node in each.children[1].walk())
    ]


def root_of(place: Node) -> Node:
    """The variable that holds a place, unless that is reached through a pointer."""
    while place.kind == "member" or (place.kind == "index" and _is_array_object(place.children[0])):
        place = place.children[0]
    return place


def _is_array_object(node: Node) -> bool:
    return node.type.kind == "array" and node.kind in ("name", "member", "index")


def jump_target(jump: Node) -> Node | None:
    """The loop or switch that a break or continue belongs to."""
    kinds = (*LOOPS, "switch") if jump.kind == "break" else LOOPS
    return next((each for each in jump.ancestors() if each.kind in kinds), None)


class RefusedError(Exception):
    """Why a loop stays on the host, or is not what was tried."""

    def __init__(
        self, reason: str, node: Node | None = None, advice: str = "", *, is_race: bool = False
    ) -> None:
        super().__init__(f"{reason} (line {node.line})" if node else reason)
        self.advice, self.is_race = advice, is_race


class PassedOverError(RefusedError):
    """The loop stays on the host for another reason than its iterations."""
