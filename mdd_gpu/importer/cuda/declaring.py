"""Gives variables their values: at a declaration, an assignment, or the call of a function that is drawn."""

from __future__ import annotations

import re

from mdd_gpu.cfront.cuda_files import is_users
from mdd_gpu.cfront.layouts import innermost
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.calls import Calls
from mdd_gpu.importer.cuda.model_types import scalar_of
from mdd_gpu.importer.cuda.operands import Operands, UnknownError, is_null, is_shape, stripped
from mdd_gpu.importer.cuda.sketch import Array, Local, Place, Shape, UndrawableError, Value
from mdd_gpu.importer.cuda.source_text import SourceText
from mdd_gpu.importer.cuda.variables import LeftToCppError, State
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64, Scalar

_HANDLE = re.compile(r"(const )?cuda(Stream|Event)_t\b")
_RESIZERS = ("push_back", "emplace_back", "resize", "clear", "assign", "insert", "erase", "pop_back", "swap")


def is_vector(of: CType) -> bool:
    return of.unqualified.startswith("std::vector<") and not of.unqualified.startswith("std::vector<bool")


def parameter_type(of: CType) -> Scalar | None:
    """Sizes are int64 in a model."""
    scalar = scalar_of(of) if of.category != "enum" else None
    return INT64 if scalar and scalar.category == "int" and scalar.size == 8 else scalar


def _needed_when_compiling(function: Syntax) -> set[int]:
    """The constants that size an array or are a template's argument, and so cannot be parameters."""
    places: list[Syntax] = []
    for node in function.walk():
        if node.kind == "VAR_DECL":
            value = node.initializer
            places += (child for child in node.children if not value or child.identity != value.identity)
            places += [node] if "constexpr" in node.words(2) else []
        elif node.kind in ("DECL_REF_EXPR", "STATIC_ASSERT", "CASE_STMT"):
            places += node.children[: 1 if node.kind == "CASE_STMT" else None]
    found: set[int] = set()
    while places:
        for name in places.pop().walk():
            variable = (
                name if name.kind == "VAR_DECL" else name.target if name.kind == "DECL_REF_EXPR" else None
            )
            if variable and variable.kind == "VAR_DECL" and variable.identity not in found:
                found.add(variable.identity)
                places.append(variable)
    return found


def _given_to(variable: Syntax) -> Syntax | None:
    """An array of structs with no initialiser still has the call of their constructor."""
    return variable.initializer if variable.type.category != "array" or variable.has_initializer else None


def _has_destructor(near: Syntax, of: CType) -> bool:
    """One of the user's, which may do anything."""
    if of.category != "record" or not is_users(declaration := near.declaration_of(of)):
        return False
    parts = [
        *near.fields_of(of),
        *(child for child in declaration.children if child.kind == "CXX_BASE_SPECIFIER"),
    ]
    has_own = any(child.kind == "DESTRUCTOR" for child in declaration.children)
    return has_own or any(_has_destructor(near, innermost(part.type)) for part in parts)


class Declarer:
    def __init__(self, state: State, operands: Operands, calls: Calls, text: SourceText) -> None:
        self.state, self.operands, self.calls, self.text = state, operands, calls, text
        self._statics: dict[int, Local] = {}
        self._resized: set[int] = set()

    def enter(self, function: Syntax) -> None:
        self.state.fixed |= _needed_when_compiling(function)
        methods = (
            node for node in function.walk() if node.kind == "MEMBER_REF_EXPR" and node.name in _RESIZERS
        )
        self._resized.update(child.bare.variable for method in methods for child in method.children)

    def value_for(self, variable: Syntax, given: Syntax | None) -> Value | None:
        """None if it is left to C++. `given` is None for a declaration that gives no value."""
        of = (
            variable.type.target
            if variable.type.category == "reference" and variable.type.target
            else variable.type
        )
        if _HANDLE.match(variable.written_type):
            return sketch.HANDLE
        if variable.identity in self.state.left_to_cpp or (
            variable.storage_class == "static" and not of.is_const
        ):
            return None
        try:
            if is_shape(of):
                return self.operands.shape(given, is_strict=True) if given else Shape()
            if scalar_of(of):
                return self._number(variable, given) if given else sketch.UNSET
        except UnknownError:
            return None
        if of.category == "pointer" or (of.category == "array" and variable.kind == "PARM_DECL"):
            return self._address(variable, given) if given else sketch.UNSET
        if given and is_vector(of) and variable.type.category == "reference":
            return self.operands.place(given)
        is_plain = variable.kind == "VAR_DECL" and not (self.state.depth or of.is_const)
        return self._own_array(variable, given) if is_plain else None

    def _number(self, variable: Syntax, given: Syntax) -> ex.Expr:
        """A plain number at the top of the routine is worth a parameter."""
        value, scalar = self.operands.known(given), parameter_type(variable.type)
        from_call = any(node.identity in self.operands.done for node in given.walk())
        is_own = (
            variable.kind == "VAR_DECL"
            and self.state.values.get(variable.identity, sketch.UNSET) is sketch.UNSET
        )
        from_others = any(
            held is not sketch.ARGUMENTS and other.name != "argc"
            for other, held in self.state.mentioned(given)
        )
        if (
            not (scalar and is_own and isinstance(value, ex.Literal))
            or self.state.depth
            or from_call
            or from_others
        ):
            return value
        if variable.identity in self.state.fixed or not scalar.holds(value.value):
            return value
        name = ex.Name(self.state.free_name(variable.name), scalar)
        self.state.sketch.parameters[name], self.state.parameters[name] = value, variable.identity
        return name

    def _address(self, variable: Syntax, given: Syntax) -> Value | None:
        held = self.state.held_by(stripped(given))
        if is_null(given) or held in (sketch.NULL, sketch.ARGUMENTS):
            return held or sketch.NULL
        return self.operands.place(given) or self.calls.host_allocation(variable, given)

    def _own_array(self, variable: Syntax, given: Syntax | None) -> Place | None:
        """For `float a[4]` and `std::vector<float> a(n)`. Text stays with C++."""
        of = variable.type
        try:
            if of.category == "array" and of.size and not given and of.element_size > 1:
                return self.calls.new_array(variable, variable, ex.Literal(of.size), "host")
            if not (is_vector(of) and given) or variable.identity in self._resized:
                return None
            sizes = [part for part in given.bare.arguments if part.location.file]
            if len(sizes) not in (1, 2) or not sizes[0].type.is_integer:
                return None
            element = self.state.types.of(variable, variable.first_type_argument(of))
            if not isinstance(element, Scalar):  # whose constructor may do anything
                return None
            place = self.state.array(Array(variable.name, element, self.calls.steady(sizes[0]), "host"))
        except (UnknownError, UndrawableError):
            return None
        place.array.starts_as_zero = len(sizes) == 1
        if sizes[1:]:
            text = (
                f"std::fill({variable.name}.begin(), {variable.name}.end(), {self.state.printed(sizes[1])});"
            )
            self.state.bind(variable, place)
            passage = self.state.keep(variable, text, sizes[1:], written=[variable.name])
            passage.seen[variable.name] = sketch.Seen(variable, place)
        return place

    def declare(self, statement: Syntax, text: str | None) -> None:
        """`text` is None inside a macro."""
        left: list[Syntax] = []
        variables = [child for child in statement.children if child.kind == "VAR_DECL"]
        for variable in (v for v in variables if _has_destructor(v, innermost(v.type))):
            raise UndrawableError(
                variable, f"the destructor of '{variable.name}' would run before the steps that follow it"
            )
        if len(variables) < len(statement.children):  # a type, which later passages would not know
            self._keep(statement, text, variables)
            return
        values = [(variable, self._declared(variable, left)) for variable in variables]
        if text is not None and all(value is None for _, value in values):
            self._keep(statement, text, variables)
            return
        for variable in left:
            if variable.type.category not in ("array", "record"):
                self.as_local(variable, _given_to(variable))
            else:
                declared = f"{innermost(variable.type).spelling} {self.text.declarator(variable)};"
                self._keep(variable, text and declared, [variable])

    def _static(self, variable: Syntax) -> Local:
        """One buffer serves all the calls of its function."""
        if not (scalar_of(variable.type) and (variable.constant is not None or not variable.initializer)):
            raise UndrawableError(
                variable, f"'{variable.name}' is static, and is no number with a constant start"
            )
        if variable.identity not in self._statics:
            self._statics[variable.identity] = made = self.state.local(variable)
            made.is_drawn, made.start = True, repr(variable.constant or 0)
        self.state.bind(variable, self._statics[variable.identity])
        return self._statics[variable.identity]

    def _declared(self, variable: Syntax, left: list[Syntax]) -> Value | None:
        self.state.values.pop(variable.identity, None)
        self.state.depths[variable.identity] = self.state.depth
        runs_once = variable.owner is not None and variable.owner.name == "main" and not self.state.depth
        if variable.storage_class == "static" and not (
            runs_once or innermost(variable.type).is_const or variable.type.is_const
        ):
            return self._static(variable)
        value = self.value_for(variable, _given_to(variable))
        if (
            value is None
            and scalar_of(variable.type)
            and not _given_to(variable)
            and variable.storage_class != "static"
        ):
            return self.state.local(variable)
        if value is None:
            left.append(variable)
        else:
            self.state.bind(variable, value)
        return value

    def _keep(self, statement: Syntax, text: str | None, variables: list[Syntax]) -> None:
        if text is None:
            raise UndrawableError(statement, "a macro mixes this declaration with CUDA's calls")
        passage = self.state.keep(statement, text, [statement], is_verbatim=True)
        for variable in variables:
            self.state.local(variable, passage)

    def as_local(self, variable: Syntax, given: Syntax | None) -> None:
        text = (
            f"{variable.type.spelling} {variable.name}{f' = {self.state.printed(given)}' if given else '{}'};"
        )
        if given and any(other.name == variable.name for other, _ in self.state.mentioned(given)):
            # A parameter with its argument's name. The one hides the other, so a buffer hands the value over.
            handed = self.state.local(variable)
            handed.is_drawn = True
            alias = f"{handed.name}_given"
            with self.state.block():
                self.state.keep(
                    given,
                    f"{alias} = {self.state.printed(given)};",
                    [given],
                    own={alias: handed},
                    written=[alias],
                )
            return
        self.state.local(variable, self.state.keep(variable, text, filter(None, [given])))

    def assign(self, statement: Syntax) -> bool:
        """Whether the drawing has followed it."""
        is_operator = statement.kind == "CALL_EXPR" and statement.name == "operator="
        if statement.sign != "=" and not is_operator:
            return False
        target, given = statement.arguments if is_operator else statement.children
        target, member = target.bare, ""
        if target.kind == "MEMBER_REF_EXPR" and target.children and is_shape(target.children[0].type):
            target, member = target.children[0].bare, target.name
        held, variable = self.state.held_by(target), target.target
        if held is None and variable and variable.linkage and variable.type.category == "pointer":
            held = sketch.UNSET  # a global one
        if held is None or isinstance(held, Local) or not variable or is_vector(variable.type):
            return False
        if member and isinstance(held, Shape):
            try:
                value: Value | None = held._replace(**{member: self.operands.known(given)})
            except UnknownError:
                value = None
        else:
            value = self.value_for(variable, given)
        if value is None and variable.linkage:
            return False
        if value is None:
            raise LeftToCppError(variable)
        self.state.bind(variable, value)
        return True
