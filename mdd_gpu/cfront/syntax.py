"""The syntax tree, as libclang has it: macros are expanded, and parentheses and conversions are nodes.

`y[i] += 2`, for a `float *y` and an `int i`:

    COMPOUND_ASSIGNMENT_OPERATOR, sign "+="
        ARRAY_SUBSCRIPT_EXPR
            UNEXPOSED_EXPR > DECL_REF_EXPR, name "y"      an UNEXPOSED_EXPR with one child is a conversion
            UNEXPOSED_EXPR > DECL_REF_EXPR, name "i"
        UNEXPOSED_EXPR > INTEGER_LITERAL, value 2

A node asks libclang for each fact when that is first wanted, so only what is looked at costs time. It keeps
its translation unit alive until it is detached. A kind that has no name here is "", and is no error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from ctypes import byref, c_uint, c_void_p
from itertools import islice
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from clang import cindex

from mdd_gpu.cfront import libclang
from mdd_gpu.cfront.libclang import call
from mdd_gpu.cfront.types import VOID, CType, Types

T = TypeVar("T")
NAMED_CASTS = ("CXX_STATIC_CAST_EXPR", "CXX_REINTERPRET_CAST_EXPR", "CXX_CONST_CAST_EXPR")
CASTS = ("CSTYLE_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR", *NAMED_CASTS)
MEMBERS = ("MEMBER_REF_EXPR", "MEMBER_REF")
REFERENCES = ("DECL_REF_EXPR", "TYPE_REF", *MEMBERS)
VARIABLES = ("VAR_DECL", "PARM_DECL")
_LITERALS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR")
_KEPT = ("type", "name", "variable", "value")
_KEPT_OF_VARIABLES = (*_KEPT, "storage", "has_initializer")

# libclang's numbers: CXCursorKind, the kinds of operators, CX_StorageClass and CXLinkageKind.
_KINDS: dict[int, str] = {kind.value: kind.name for kind in cindex.CursorKind.get_all_kinds()}
_DECLARATIONS, _INVALID, _CODE, _STATEMENTS = range(40), range(70, 74), range(100, 350), range(200, 350)
_BINARY_SIGNS = "* / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY_SIGNS = "++ -- ++ -- address dereference plus minus ~ !"
_BINARY, _UNARY = dict(enumerate(_BINARY_SIGNS.split(), 3)), dict(enumerate(_UNARY_SIGNS.split(), 1))
_A_TYPE, _INTEGRAL = 1, 4  # of CXTemplateArgumentKind
_HIDDEN = (2, 3)  # of CX_CXXAccessSpecifier
_POSTFIX, _EXTENSION = (1, 2), 13
Storage = Literal["local", "shared", "static", "extern", "register"]
_STORAGE: dict[int, Storage] = {2: "extern", 3: "static", 7: "register"}
Linkage = Literal["", "internal", "external"]
_LINKAGE: dict[int, Linkage] = {2: "internal", 3: "external", 4: "external"}


class Location(NamedTuple):
    file: str  # empty if it is nowhere
    line: int
    column: int
    offset: int  # in bytes


class Parsed:
    """What the nodes of one translation unit share. libclang frees the unit when this goes."""

    def __init__(self, unit: Any) -> None:
        self.unit, self.types = unit, Types()
        self._files: dict[int | None, str] = {None: ""}
        self._place = c_void_p(), c_uint(), c_uint(), c_uint()
        self._outputs = list(map(byref, self._place))

    def locate(self, handle: Any, *, of_argument: bool = False) -> Location:
        """Inside a macro, this is where the macro is used or, with `of_argument`, where its argument is."""
        (call.getFileLocation if of_argument else call.getExpansionLocation)(handle, *self._outputs)
        file, line, column, offset = self._place
        if file.value not in self._files:
            self._files[file.value] = libclang.text(call.getFileName(file))
        return Location(self._files[file.value], line.value, column.value, offset.value)


class _Lazy(Generic[T]):
    """`functools.cached_property` without its lock, which in Python 3.11 takes most of its time."""

    def __init__(self, ask: Callable[[Syntax], T]) -> None:
        self.ask, self.name = ask, ask.__name__

    def __get__(self, node: Syntax, _owner: object) -> T:
        setattr(node, self.name, fact := self.ask(node))
        return fact


class Syntax:
    sign = ""  # an operator's; "address", "dereference", "plus" and "minus" for the unary & * + and -
    is_postfix = False
    # The survey of a model's body fills these in. Lines count from 1, within the body.
    line = column = 0
    origin: Literal["", "library", "model", "scope", "body"] = ""  # of a name: where it is declared

    def __init__(self, cursor: libclang.Cursor, parsed: Parsed) -> None:
        self._cursor, self._parsed = cursor, parsed
        self.kind = kind = _KINDS.get(cursor.kind, "")
        self.is_code = cursor.kind in _CODE  # an expression or a statement
        if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            self.sign = _BINARY.get(call.getCursorBinaryOperatorKind(cursor), "")
        elif kind == "UNARY_OPERATOR":
            number = call.getCursorUnaryOperatorKind(cursor)
            self.sign, self.is_postfix = _UNARY.get(number, ""), number in _POSTFIX

    def _related(self, cursor: libclang.Cursor) -> Syntax | None:
        return None if cursor.kind in _INVALID else Syntax(cursor, self._parsed)

    def detach(self) -> None:
        """Lets go of the translation unit, to be remembered for long. Only the `_KEPT` facts remain."""
        nodes = list(self.walk())
        for node in nodes:
            for fact in _KEPT_OF_VARIABLES if node.kind in VARIABLES else _KEPT:
                getattr(node, fact)
        for node in nodes:
            node.target = None
            del node._cursor, node._parsed

    # Structure

    @_Lazy
    def children(self) -> list[Syntax]:
        if self.kind in _LITERALS:
            return []
        return [Syntax(cursor, self._parsed) for cursor in libclang.children(self._cursor)]

    def children_of_kind(self, *kinds: str) -> Iterator[Syntax]:
        """For a file's many declarations. They are not kept, so each tree is freed once it has been read."""
        for cursor in libclang.children(self._cursor):
            if _KINDS.get(cursor.kind) in kinds:
                yield Syntax(cursor, self._parsed)

    def walk(self) -> Iterator[Syntax]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    @property
    def bare(self) -> Syntax:
        """Without parentheses and implicit conversions."""
        node = self
        while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.children) == 1:
            node = node.children[0]
        return node

    @property
    def identity(self) -> int:
        """The same for all nodes that stand for one declaration, statement or expression."""
        return int((self._cursor.statement if self.is_code else self._cursor.declaration) or 0)

    # Places

    @property
    def location(self) -> Location:
        """Of its name, if it has one."""
        return self._parsed.locate(call.getCursorLocation(self._cursor))

    @property
    def written_at(self) -> Location:
        """As `location`, but for the argument of a macro it is where that is written."""
        return self._parsed.locate(call.getCursorLocation(self._cursor), of_argument=True)

    @property
    def extent(self) -> Any:
        return call.getCursorExtent(self._cursor)

    @property
    def start(self) -> Location:
        return self._parsed.locate(call.getRangeStart(self.extent))

    @property
    def end(self) -> Location:
        """Just after its last token."""
        return self._parsed.locate(call.getRangeEnd(self.extent))

    def words(self, count: int) -> list[str]:
        """The tokens that it starts with, for what libclang does not tell otherwise."""
        tokens = self._parsed.unit.get_tokens(extent=self.extent)
        return [token.spelling for token in islice(tokens, count)]

    @property
    def is_in_system_header(self) -> bool:
        return bool(call.Location_isInSystemHeader(call.getCursorLocation(self._cursor)))

    # Expressions

    @_Lazy
    def type(self) -> CType:
        if self._cursor.kind in _STATEMENTS:
            return VOID
        return self._parsed.types.of(call.getCursorType(self._cursor))

    @property
    def written_type(self) -> str:
        """With the names of typedefs."""
        return libclang.text(call.getTypeSpelling(call.getCursorType(self._cursor)))

    @_Lazy
    def constant(self) -> int | float | None:
        """What the compiler knows an expression, or a variable's initialiser, to be."""
        is_too_wide = self.type.is_integer and self.type.size > 8  # libclang would cut it short
        return None if is_too_wide else libclang.value_of(self._cursor)

    @_Lazy
    def value(self) -> int | float | None:
        """Of a literal, a sizeof or an enumerator."""
        is_enumerator = (
            self.kind == "DECL_REF_EXPR" and self.target and self.target.kind == "ENUM_CONSTANT_DECL"
        )
        return (
            self.constant
            if is_enumerator or self.kind in _LITERALS or self.kind == "CXX_UNARY_EXPR"
            else None
        )

    @property
    def literal(self) -> str:
        """Of a string, with its quotes and escapes."""
        return libclang.text(call.getCursorSpelling(self._cursor))

    @property
    def is_extension(self) -> bool:
        """Whether it is gcc's `__extension__`, which only silences warnings."""
        return self.kind == "UNARY_OPERATOR" and call.getCursorUnaryOperatorKind(self._cursor) == _EXTENSION

    @property
    def callee(self) -> Syntax | None:
        """The name in a plain call of a function."""
        name = self.children[0].bare if self.kind == "CALL_EXPR" and self.children else None
        return name if name and name.kind == "DECL_REF_EXPR" and name.name == self.name else None

    @property
    def arguments(self) -> list[Syntax]:
        """Of a call, with an operator's object; or the parameters of a function or an instance."""
        positions = range(call.Cursor_getNumArguments(self._cursor))
        return [
            Syntax(call.Cursor_getArgument(self._cursor, position), self._parsed) for position in positions
        ]

    # Names

    @_Lazy
    def target(self) -> Syntax | None:
        """The declaration that a name or a call refers to."""
        return self._related(call.getCursorReferenced(self._cursor))

    @_Lazy
    def name(self) -> str:
        """What it declares, refers to or calls, or the text of an annotation."""
        if self.kind in REFERENCES:
            return self.target.name if self.target else ""
        has_name = self._cursor.kind in _DECLARATIONS or self.kind in ("CALL_EXPR", "ANNOTATE_ATTR")
        return libclang.text(call.getCursorSpelling(self._cursor)) if has_name else ""

    @_Lazy
    def variable(self) -> int:
        """The same for a variable's declaration and for each use of its name; 0 for other nodes."""
        if self.kind == "DECL_REF_EXPR" and self.target:
            return self.target.identity
        return self.identity if self.kind in VARIABLES else 0

    # Declarations

    @property
    def owner(self) -> Syntax | None:
        """The function, struct, namespace or file that it belongs to."""
        return self._related(call.getCursorSemanticParent(self._cursor))

    @property
    def definition(self) -> Syntax | None:
        return self._related(call.getCursorDefinition(self._cursor))

    @property
    def is_const_method(self) -> bool:
        return bool(call.CXXMethod_isConst(self._cursor))

    @property
    def is_static_method(self) -> bool:
        return bool(call.CXXMethod_isStatic(self._cursor))

    @property
    def is_virtual(self) -> bool:
        return bool(call.CXXMethod_isVirtual(self._cursor))

    @property
    def is_defaulted(self) -> bool:
        """Whether the compiler writes this constructor, destructor or operator."""
        return bool(call.CXXMethod_isDefaulted(self._cursor))

    @property
    def is_copying(self) -> bool:
        """Whether it is a constructor that copies or moves."""
        return bool(
            call.CXXConstructor_isCopyConstructor(self._cursor)
            or call.CXXConstructor_isMoveConstructor(self._cursor)
        )

    @property
    def is_public(self) -> bool:
        return call.getCXXAccessSpecifier(self._cursor) not in _HIDDEN

    @property
    def is_scoped_enum(self) -> bool:
        return bool(call.EnumDecl_isScoped(self._cursor))

    @property
    def is_definition(self) -> bool:
        return bool(call.isCursorDefinition(self._cursor))

    @property
    def signature(self) -> str:
        """What tells an overload or an instance from all others, in any file. A C function's has no `#`."""
        return libclang.text(call.getCursorUSR(self._cursor))

    @property
    def pattern(self) -> Syntax | None:
        """The template, or the member of a class template, that it is an instance of."""
        return self._related(call.getSpecializedCursorTemplate(self._cursor))

    def type_arguments(self, record: CType) -> list[CType]:
        """Of an instance of a class template. An argument that is no type is void."""
        positions = range(call.Type_getNumTemplateArguments(record.handle))
        return [
            self._parsed.types.of(call.Type_getTemplateArgumentAsType(record.handle, n)) for n in positions
        ]

    def fields_of(self, record: CType) -> list[Syntax]:
        """For a type of this node's translation unit. Those of its bases are not among them."""
        return (
            [Syntax(cursor, self._parsed) for cursor in libclang.fields(record.handle)]
            if record.handle
            else []
        )

    def first_type_argument(self, record: CType) -> CType:
        return self._parsed.types.of(call.Type_getTemplateArgumentAsType(record.handle, 0))

    def declaration_of(self, record: CType) -> Syntax:
        return Syntax(call.getTypeDeclaration(record.handle), self._parsed)

    @_Lazy
    def storage(self) -> Storage:
        """The prelude of a model's bodies turns `__shared__` into an annotation."""
        if any(child.kind == "ANNOTATE_ATTR" and child.name == "shared" for child in self.children):
            return "shared"
        return self.storage_class

    @property
    def storage_class(self) -> Storage:
        return _STORAGE.get(call.Cursor_getStorageClass(self._cursor), "local")

    @property
    def linkage(self) -> Linkage:
        return _LINKAGE.get(call.getCursorLinkage(self._cursor), "")

    @property
    def initializer(self) -> Syntax | None:
        """The child that gives a variable its first value."""
        value = self._related(call.Cursor_getVarDeclInitializer(self._cursor))
        return value and next((child for child in self.children if child.identity == value.identity), None)

    @_Lazy
    def has_initializer(self) -> bool:
        """In the text. A struct with none still has the call of its constructor, which stands at its name."""
        value = self.initializer if self.kind == "VAR_DECL" else None
        return bool(value and value.location.file and value.start.offset != self.location.offset)

    @property
    def has_attributes(self) -> bool:
        return bool(call.Cursor_hasAttrs(self._cursor))

    @property
    def is_thread_local(self) -> bool:
        return self.kind == "VAR_DECL" and bool(call.getCursorTLSKind(self._cursor))

    @property
    def is_bit_field(self) -> bool:
        return bool(call.Cursor_isBitField(self._cursor))

    @property
    def bit_offset(self) -> int:
        """Of a field in its struct."""
        return int(call.Cursor_getOffsetOfField(self._cursor))

    @property
    def parameters(self) -> list[Syntax]:
        return [child for child in self.children if child.kind == "PARM_DECL"]

    @property
    def result_type(self) -> CType:
        return self._parsed.types.of(call.getCursorResultType(self._cursor))

    @property
    def is_variadic(self) -> bool:
        return bool(call.Cursor_isVariadic(self._cursor))

    @property
    def template_arguments(self) -> tuple[str, ...]:
        """Of an instance of a function template: the types, as C spells them."""
        positions = range(call.Cursor_getNumTemplateArguments(self._cursor))
        types = (call.Cursor_getTemplateArgumentType(self._cursor, position) for position in positions)
        return tuple(self._parsed.types.of(written).spelling for written in types)

    @property
    def template_values(self) -> tuple[str, ...]:
        """As `template_arguments`, with the integers too. Any other argument is empty."""
        spelled = []
        for position, of in enumerate(self.template_arguments):
            kind = call.Cursor_getTemplateArgumentKind(self._cursor, position)
            value = call.Cursor_getTemplateArgumentValue(self._cursor, position) if kind == _INTEGRAL else ""
            spelled.append(of if kind == _A_TYPE else str(value))
        return tuple(spelled)
