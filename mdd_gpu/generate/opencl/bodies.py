"""Translates one body. It edits tokens, so lines and comments stay; the syntax tree says what they mean."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

from clang.cindex import CursorKind, TypeKind

from mdd_gpu.cfront.library import VECTOR_TYPES
from mdd_gpu.checks.bodies.parser import syntax_tree
from mdd_gpu.checks.bodies.survey import template_arguments
from mdd_gpu.checks.bodies.units import Unit
from mdd_gpu.platforms.opencl import library
from mdd_gpu.platforms.opencl.names import own_name, type_words
from mdd_gpu.support import lexer

_NAMED_CASTS = {
    kind.value
    for kind in (
        CursorKind.CXX_STATIC_CAST_EXPR,
        CursorKind.CXX_REINTERPRET_CAST_EXPR,
        CursorKind.CXX_CONST_CAST_EXPR,
    )
}
_ARRAYS = (TypeKind.POINTER, TypeKind.CONSTANTARRAY)
_WRAPPERS = (CursorKind.UNEXPOSED_EXPR.value,)
_LONG_LONG_SUFFIX = re.compile(r"(?i)(?<=[0-9a-fu])ll(?=u?$)")


@dataclass(frozen=True)
class Scope:
    """What a body sees."""

    types: Mapping[str, str]  # its type parameters, in OpenCL's words
    spaces: Mapping[str, str]  # the address space of each pointer and array; private if it is not here
    references: frozenset[str]  # which have become pointers
    is_kernel: bool
    # The name for a call: of a function or function port, with these template arguments and pointers.
    callee: Callable[[str, tuple[str, ...], tuple[str, ...]], str]
    windows: Mapping[str, Sequence[range]]  # a stencil's fields, which are arrays, and their offsets


@dataclass
class Translation:
    text: str = ""
    problems: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    helpers: list[str] = field(default_factory=list)


def spelled(of: Any, *, in_memory: bool = False) -> str:
    """A type of the syntax tree, without its const."""
    of = of.get_canonical()
    if of.kind == TypeKind.POINTER:
        return (
            f"{'const ' * of.get_pointee().is_const_qualified()}{spelled(of.get_pointee(), in_memory=True)} *"
        )
    words = of.spelling.removeprefix("const ").removeprefix("volatile ")
    if words.startswith("model::"):
        return own_name(words.removeprefix("model::"))
    return "uchar" if words == "bool" and in_memory else library.WORDS.get(words) or type_words(words)


def _kind(cursor: Any) -> int:
    return int(cursor._kind_id)


def _unwrapped(cursor: Any) -> Any:
    while _kind(cursor) in _WRAPPERS and len(children := list(cursor.get_children())) == 1:
        cursor = children[0]
    return cursor


def translate(unit: Unit, context: str, scope: Scope) -> Translation:
    return _Body(unit, context, scope).translate()


class _Body:
    def __init__(self, unit: Unit, context: str, scope: Scope) -> None:
        self.text, self.scope = unit.text, scope
        self.tokens = lexer.code_tokens(unit.text)
        self.words = [token.text for token in self.tokens]
        self.function, self.base = syntax_tree(unit, context)
        offsets = [len(unit.text[: token.start].encode(errors="replace")) for token in self.tokens]
        self.starts = {offset: index for index, offset in enumerate(offsets)}
        self.ends = {
            offset + len(self.words[index].encode(errors="replace")): index
            for offset, index in self.starts.items()
        }
        self.new: dict[int, str] = {}
        self.before, self.after = [""] * len(self.words), [""] * len(self.words)
        self.spaces: dict[int, str] = {}  # of local variables, by where they are declared
        self.joined: set[int] = set()  # tokens that lose the spaces before them
        self.result = Translation()

    def translate(self) -> Translation:
        *_, statements = self.function.get_children()
        self.visit(statements, None)
        for index in range(len(self.words)):
            if index not in self.new:
                self.word(index)
        pieces, position = [], 0
        for index, token in enumerate(self.tokens):
            new = self.new.get(index, token.text)
            gap = self.text[position : token.start]
            is_gone = index in self.joined or not (new or self.before[index] or self.after[index])
            pieces += [
                gap.rstrip(" ") if is_gone and gap.strip(" ") == "" else gap,
                self.before[index],
                new,
                self.after[index],
            ]
            position = token.end
        self.result.text = "".join([*pieces, self.text[position:]])
        return self.result

    def refuse(self, index: int, message: str) -> None:
        self.result.problems.append((self.text.count("\n", 0, self.tokens[index].start) + 1, message))

    def at(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    # Tokens

    def word(self, index: int) -> None:
        token, following = self.tokens[index], self.at(index + 1)
        word, is_member = token.text, self.at(index - 1) in (".", "->")
        if token.kind == "number":
            self.new[index] = _LONG_LONG_SUFFIX.sub("L", word.replace("'", ""))
        elif token.kind == "string":
            self.new[index] = re.sub(r"(%[-+ #0\d.]*)ll", r"\1l", word)
        elif token.kind == "directive" and word.endswith("define"):
            line = self.text[token.start :].partition("\n")[0]
            if (
                re.search(r"\w\(", line)
                or line.endswith("\\")
                or set(re.findall(r"\w+", line)) & self.scope.references
            ):
                self.refuse(
                    index,
                    "a macro that takes arguments or calls something is not translated; make it a function",
                )
        elif token.kind != "name":
            return
        elif is_member:
            self.new[index] = own_name(word)
        elif word in library.THREAD_VARIABLES and following == "." and self.at(index + 2) in ("x", "y", "z"):
            call = f"(uint){library.THREAD_VARIABLES[word]}({'xyz'.index(self.at(index + 2))})"
            self.new |= {index: call, index + 1: "", index + 2: ""}
        elif (word == "long" and self.at(index - 1) == "long") or (
            word == "static" and following in ("const", "constexpr", "__shared__")
        ):
            self.new[index] = ""
        elif word == "__shared__" and not self.scope.is_kernel:
            self.refuse(
                index, "OpenCL has shared memory only in kernels; declare it there, and pass a pointer"
            )
        elif word in ("assert", "warpSize", "dim3", "__CUDA_ARCH__", *library.THREAD_VARIABLES):
            self.refuse(index, f"OpenCL has no counterpart of '{word}'")
        elif word in library.FUNCTIONS and following == "(":
            return
        elif word not in VECTOR_TYPES or word in library.WORDS:
            self.new[index] = self.scope.types.get(word) or library.WORDS.get(word, own_name(word))

    # The tree

    def span(self, cursor: Any) -> tuple[int, int] | None:
        """The first and last token. None if it does not lie in the body's own text."""
        first = self.starts.get(cursor.extent.start.offset - self.base)
        last = self.ends.get(cursor.extent.end.offset - self.base)
        return None if first is None or last is None else (first, last)

    def name_token(self, cursor: Any) -> int | None:
        """None if the name comes out of a macro."""
        index = self.starts.get(cursor.location.offset - self.base)
        return index if index is not None and self.words[index] == cursor.spelling else None

    def wrap(self, span: tuple[int, int], before: str, after: str = "") -> None:
        """What is wrapped later lies inside."""
        self.before[span[0]] += before
        self.after[span[1]] = after + self.after[span[1]]

    def cast(self, cursor: Any, to: str) -> None:
        if span := self.span(cursor):
            self.wrap(span, *((f"({to})", "") if span[0] == span[1] else (f"({to})(", ")")))

    def space_of(self, cursor: Any) -> str:
        """That of the first pointer or array in an expression, or of the variable whose address it takes."""
        for each in self.descendants(cursor):
            if _kind(each) == CursorKind.DECL_REF_EXPR.value and (target := each.referenced):
                if _kind(target) == CursorKind.PARM_DECL.value and each.spelling in self.scope.spaces:
                    return self.scope.spaces[each.spelling]
                if target.location.offset in self.spaces or each.type.get_canonical().kind in _ARRAYS:
                    return self.spaces.get(target.location.offset, "")
        return ""

    def descendants(self, cursor: Any) -> Iterator[Any]:
        """Without subscripts and conditions, which do not say where a pointer points."""
        yield cursor
        children = list(cursor.get_children())
        if _kind(cursor) == CursorKind.ARRAY_SUBSCRIPT_EXPR.value:
            children = children[:1]
        elif _kind(cursor) == CursorKind.CONDITIONAL_OPERATOR.value:
            children = children[1:]
        for child in children:
            yield from self.descendants(child)

    def visit(self, cursor: Any, parent: Any) -> None:
        kind, span, children = _kind(cursor), self.span(cursor), list(cursor.get_children())
        if span is None:
            pass
        elif kind == CursorKind.VAR_DECL.value:
            self.variable(cursor, span, children)
        elif kind == CursorKind.DECL_REF_EXPR.value:
            self.reference(cursor)
        elif kind == CursorKind.CALL_EXPR.value and cursor.referenced and self.is_function(cursor.referenced):
            self.call(cursor, span, children)
        elif kind in _NAMED_CASTS or kind == CursorKind.CSTYLE_CAST_EXPR.value:
            self.explicit_cast(cursor, span, children[-1])
        elif kind == CursorKind.CONDITIONAL_OPERATOR.value:
            if spelled(_unwrapped(children[0]).type) in ("float", "double"):  # OpenCL wants an integer
                self.cast(children[0], "bool")
        elif kind == CursorKind.TYPE_REF.value:
            self.local_type(cursor.referenced, span[0])
        elif kind == CursorKind.INIT_LIST_EXPR.value:
            self.braces(cursor, span, parent)
        elif kind in (CursorKind.BINARY_OPERATOR.value, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR.value):
            self.assignment(cursor, children)
        elif self.at(span[0] + 1) == "(" and span[1] > span[0] and self.is_construction(cursor, span):
            self.construction(cursor, span)
        for child in children:
            self.visit(child, cursor)
        if kind == CursorKind.DECL_STMT.value and _kind(parent) == CursorKind.COMPOUND_STMT.value:
            self.split_by_space([each for each in children if _kind(each) == CursorKind.VAR_DECL.value])

    def local_type(self, declaration: Any, index: int) -> None:
        """C names a struct, union or enum of the body only with that word."""
        own = self.name_token(declaration)
        tag = self.at(own - 1) if own else ""
        if tag in ("struct", "union", "enum") and tag not in (
            self.at(index - 1),
            *self.before[index].split(),
        ):
            self.before[index] += f"{tag} "

    def split_by_space(self, variables: Sequence[Any]) -> None:
        """One declaration has one address space, so `float *p = x, sum;` becomes two."""
        spaces = [self.spaces.get(each.location.offset, "") for each in variables]
        if len(set(spaces)) < 2:
            return
        places, name = list(filter(None, map(self.span, variables))), self.name_token(variables[0])
        if len(places) < len(variables) or name is None:
            return
        base = list(takewhile(lambda index: self.words[index] not in "*(", range(places[0][0], name)))
        for index in base:
            if index not in self.new:
                self.word(index)
        words = [self.before[index] + self.new.get(index, self.words[index]) for index in base]
        of = " ".join(words).removeprefix(spaces[0])
        for (_, last), (earlier, space) in zip(places, pairwise(spaces), strict=False):
            if space != earlier:
                self.new[last + 1] = " ".join([";", *space.split(), *of.split()])

    def is_function(self, target: Any) -> bool:
        return _kind(target) in (CursorKind.FUNCTION_DECL.value, CursorKind.PARM_DECL.value)

    def is_construction(self, cursor: Any, span: tuple[int, int]) -> bool:
        """`float(x)`, or `T()`."""
        is_empty = (
            span[1] == span[0] + 2 and not cursor.spelling.startswith("operator") and span[0] not in self.new
        )
        names_type = self.at(span[0]) in (*self.scope.types, cursor.type.spelling.removeprefix("model::"))
        return _kind(cursor) == CursorKind.CXX_FUNCTIONAL_CAST_EXPR.value or (is_empty and names_type)

    def construction(self, cursor: Any, span: tuple[int, int]) -> None:
        self.new[span[0]] = f"({spelled(cursor.type)})"
        if span[1] == span[0] + 2:
            self.new |= {span[0] + 1: "{0", span[1]: "}"}

    def variable(self, cursor: Any, span: tuple[int, int], children: Sequence[Any]) -> None:
        of, name = cursor.type.get_canonical(), self.name_token(cursor)
        head = range(span[0], span[0] if name is None else name)
        is_shared = any(child.spelling == "shared" for child in children[:1])
        space = (
            "__local"
            if is_shared
            else self.space_of(children[-1])
            if children and of.kind == TypeKind.POINTER
            else ""
        )
        if space:
            self.spaces[cursor.location.offset] = space
        if space and head and not is_shared:  # only a declaration's first variable has a head
            self.before[span[0]] += f"{space} "
        for index in head:
            if self.words[index] == "auto":
                has_star = "*" in self.words[index:name]
                self.new[index] = (
                    spelled(of)
                    .removesuffix(" *" * has_star)
                    .removeprefix("const " * (self.at(index - 1) == "const"))
                )
            elif self.words[index] == "bool" and (of.kind in _ARRAYS or is_shared):
                self.new[index] = "uchar"

    def reference(self, cursor: Any) -> None:
        index, target = self.name_token(cursor), cursor.referenced
        if (
            index is not None
            and _kind(target) == CursorKind.PARM_DECL.value
            and cursor.spelling in self.scope.references
        ):
            if self.at(index + 1) == ".":
                self.new[index + 1] = "->"
                return
            binds_tighter = self.at(index + 1) == "[" or self.at(index + 1) == self.at(index + 2) in (
                "+",
                "-",
            )
            is_ambiguous = binds_tighter or self.at(index - 1) == "/"
            self.new[index] = (
                f"(*{own_name(cursor.spelling)})" if is_ambiguous else f"*{own_name(cursor.spelling)}"
            )

    def explicit_cast(self, cursor: Any, span: tuple[int, int], operand: Any) -> None:
        is_pointer = cursor.type.get_canonical().kind == TypeKind.POINTER
        space = self.space_of(operand) if is_pointer else ""
        if is_pointer and spelled(cursor.type).endswith("3 *"):
            self.refuse(
                span[0], "a vector of three takes the room of four in OpenCL, so memory cannot be cast to it"
            )
        if self.at(span[0]) == "(":
            self.after[span[0]] += f"{space} " * bool(space)
        elif self.at(span[0]).endswith("_cast"):
            opening = self.words.index("(", span[0])
            self.new |= dict.fromkeys(range(span[0], opening), "")
            self.new[span[0]] = f"({f'{space} ' * bool(space)}{spelled(cursor.type)})"
            if self.at(span[1] + 1) in ("[", ".", "->"):
                self.wrap(span, "(", ")")

    def braces(self, cursor: Any, span: tuple[int, int], parent: Any) -> None:
        first, is_variable = span[0], _kind(parent) == CursorKind.VAR_DECL.value
        if self.at(first) != "{":
            return
        if span[1] == first + 1:
            self.after[first] += "0"
        if _kind(parent) == CursorKind.CXX_FUNCTIONAL_CAST_EXPR.value:
            self.new[first - 1] = f"({spelled(cursor.type)})"
        elif is_variable and self.at(first - 1) != "=":
            self.before[first] += " = "
        elif not is_variable and _kind(parent) != CursorKind.INIT_LIST_EXPR.value:
            self.before[first] += f"({spelled(cursor.type)})"
        for child in cursor.get_children():
            self.as_truth(child)

    def as_truth(self, value: Any) -> None:
        """A bool in memory is a byte, which would take any number."""
        if value.type.get_canonical().kind == TypeKind.BOOL != _unwrapped(value).type.get_canonical().kind:
            self.cast(value, "bool")

    def assignment(self, cursor: Any, children: Sequence[Any]) -> None:
        left = self.span(children[0])
        if left is None or cursor.type.get_canonical().kind != TypeKind.BOOL:
            return
        if self.at(left[1] + 1) == "=":
            self.as_truth(children[1])
        elif _kind(cursor) == CursorKind.COMPOUND_ASSIGNMENT_OPERATOR.value:
            is_logical = (
                self.at(left[1] + 1) in "&|^"
                and _unwrapped(children[1]).type.get_canonical().kind == TypeKind.BOOL
            )
            if not is_logical:
                self.refuse(left[0], "arithmetic on a bool is not translated; assign the result with =")

    def call(self, cursor: Any, span: tuple[int, int], children: Sequence[Any]) -> None:
        target, arguments = cursor.referenced, list(cursor.get_arguments())
        name, first = target.spelling, span[0]
        if self.at(first) != name:
            return
        opening = self.words.index("(", first)
        self.new |= dict.fromkeys(range(first, opening), "")
        if _kind(target) == CursorKind.PARM_DECL.value and name in self.scope.windows:
            self.new |= {first: own_name(name), opening: "[", span[1]: "]"}
            self.subscripts(arguments, self.scope.windows[name], opening)
            return
        pointers = [each for each in arguments if each.type.get_canonical().kind == TypeKind.POINTER]
        spaces = tuple(map(self.space_of, pointers))
        if _kind(target) == CursorKind.PARM_DECL.value or target.semantic_parent.spelling == "model":
            types = template_arguments(target) if _kind(target) == CursorKind.FUNCTION_DECL.value else ()
            self.new[first] = self.scope.callee(name, types, spaces)
        elif name.startswith("make_"):
            self.new[first] = f"({spelled(cursor.type)})"
            self.wrap(span, "(", ")")
            self.match_types(arguments, [VECTOR_TYPES[name.removeprefix("make_")][0]] * len(arguments))
        else:
            self.library_call(cursor, span, arguments, spaces)

    def subscripts(self, offsets: Sequence[Any], axes: Sequence[range], opening: int) -> None:
        """`u(-1, dx)` becomes `u[1 - 1][1 + dx]`."""
        for offset, axis in zip(offsets, axes, strict=True):
            span = self.span(offset)
            if span is None:
                self.refuse(opening, "an offset that a macro makes in part is not translated")
                return
            is_plain = span[1] - span[0] <= (self.at(span[0]) in ("-", "+"))
            if axis.start and is_plain and self.at(span[0]) in ("-", "+"):
                self.new[span[0]] = f"{-axis.start} {self.at(span[0])} "
            elif axis.start and is_plain and self.at(span[0]) == "0":
                self.new[span[0]] = str(-axis.start)
            elif axis.start:
                self.wrap(span, f"{-axis.start} + " + "(int)(" * (not is_plain), ")" * (not is_plain))
            if self.at(span[1] + 1) == ",":
                self.new[span[1] + 1] = "]["
                self.joined.add(span[1] + 2)

    def library_call(
        self, cursor: Any, span: tuple[int, int], arguments: Sequence[Any], spaces: Sequence[str]
    ) -> None:
        target, result = cursor.referenced, spelled(cursor.type)
        found = library.counterpart(target.spelling, result, spaces)
        if found is None:
            self.refuse(span[0], f"OpenCL 1.2 has no counterpart of '{target.spelling}'")
            return
        self.new[span[0]] = f"({result}){found.name}" if found.casts_result else found.name
        self.result.helpers += [found.definition] * bool(found.definition)
        self.before[span[1]] += library.EXTRA_ARGUMENTS.get(target.spelling, "")
        if target.spelling == "__ldg":
            self.wrap(span, "(", ")")
        elif template_arguments(target) or target.spelling in (
            "min",
            "max",
        ):  # they work in the result's type
            self.match_types(arguments, [result] * len(arguments))
        else:
            self.match_types(arguments, [spelled(each.type) for each in target.get_arguments()])

    def match_types(self, arguments: Sequence[Any], types: Sequence[str]) -> None:
        """OpenCL's functions are overloaded, and would choose by the argument or find no best."""
        for argument, wanted in zip(arguments, map(type_words, types), strict=False):
            if not wanted.endswith("*") and spelled(_unwrapped(argument).type) != wanted:
                self.cast(argument, wanted)
