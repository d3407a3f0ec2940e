"""Translates one body. It edits tokens, so lines and comments stay; the syntax tree says what they mean.

First the tree is walked, for all that depends on types. Then each token that has no replacement yet is
translated by itself. No edit adds or removes a line, so an error in the result has the line of its cause.

    const float *row = x + i * n;        __global const float *row = x + i * n;
    y[i] = powf(row[0], 2) + 1LL;        y[i] = pow(row[0], (float)2) + 1L;
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.edits import Span, TokenEdits
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS, takes_draw
from mdd_gpu.cfront.syntax import NAMED_CASTS, Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.cfront.units import Unit, syntax_tree
from mdd_gpu.generate.opencl import random_numbers
from mdd_gpu.generate.opencl.groups import replacement
from mdd_gpu.generate.opencl.number_types import Helpers, NoCounterpartError, row_of
from mdd_gpu.generate.opencl.overloads import Overloads
from mdd_gpu.platforms.opencl import library
from mdd_gpu.platforms.opencl.names import own_name, type_words

_ARRAYS = ("pointer", "array")
_STATIC_ANYWAY = ("const", "constexpr", "__shared__")
# C++ has these, and OpenCL C does not.
_OPERATOR_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "xor": "^", "compl": "~"}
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


class Translated(NamedTuple):
    text: str
    problems: list[tuple[int, str]]  # each with its line
    helpers: list[str]


def spelled(of: CType, *, in_memory: bool = False) -> str:
    """A type of the syntax tree, without its const."""
    if of.category == "pointer" and of.target:
        const = "const " if of.target.is_const else ""
        return f"{const}{spelled(of.target, in_memory=True)} *"
    if (row := row_of(of)) and row.header:
        return row.opencl
    words = of.unqualified
    if words.startswith("model::"):
        return own_name(words.removeprefix("model::"))
    return "uchar" if words == "bool" and in_memory else library.WORDS.get(words) or type_words(words)


def _unconverted(node: Syntax) -> Syntax:
    while node.kind == "UNEXPOSED_EXPR" and len(node.children) == 1:
        node = node.children[0]
    return node


def _pointer_parts(node: Syntax) -> Iterator[Syntax]:
    """An expression's nodes without subscripts and conditions, which do not say where a pointer points."""
    yield node
    children = node.children
    if node.kind == "ARRAY_SUBSCRIPT_EXPR":
        children = children[:1]
    elif node.kind == "CONDITIONAL_OPERATOR":
        children = children[1:]
    for child in children:
        yield from _pointer_parts(child)


def _is_parameter(declaration: Syntax | None) -> bool:
    return declaration is not None and declaration.kind == "PARM_DECL"


def translate(unit: Unit, context: str, scope: Scope) -> Translated:
    statements, base = syntax_tree(unit, context)
    body = _Body(unit.text, base, scope)
    for statement in statements.children:
        body.visit(statement, statements)
    body.translate_words(range(len(body.words)))
    return Translated(body.result(), body.problems, [*body.helpers, *body.for_types.definitions])


class _Body(TokenEdits):
    def __init__(self, text: str, base: int, scope: Scope) -> None:
        super().__init__(text, base)
        self.scope = scope
        self.spaces: dict[int, str] = {}  # of local variables
        self.problems: list[tuple[int, str]] = []
        self.helpers: list[str] = []
        self.has_groups = "cg" in self.words or groups.NAMESPACE in self.words
        self.for_types = Helpers({})
        self.overloads = Overloads(
            self, self.for_types, spelled, self.space_of, lambda name: scope.callee(name, (), ())
        )

    def refuse(self, index: int, message: str) -> None:
        self.problems.append((self.line_of(index), message))

    # Tokens

    def translate_words(self, indices: Iterable[int]) -> None:
        for index in indices:
            if index not in self.new:
                self.word(index)

    def word(self, index: int) -> None:
        token, following = self.tokens[index], self.at(index + 1)
        word, is_member = token.text, self.at(index - 1) in (".", "->")
        if token.kind == "number":
            self.new[index] = _LONG_LONG_SUFFIX.sub("L", word.replace("'", ""))
        elif token.kind == "string":
            self.new[index] = re.sub(r"(%[-+ #0\d.]*)ll", r"\1l", word)
        elif token.kind == "directive" and word.endswith("define"):
            line = self.text[token.start :].partition("\n")[0]
            names = set(re.findall(r"\w+", line))
            if re.search(r"\w\(", line) or line.endswith("\\") or names & self.scope.references:
                message = (
                    "a macro that takes arguments or calls something is not translated; make it a function"
                )
                self.refuse(index, message)
        elif token.kind != "name":
            return
        elif word in _OPERATOR_WORDS:
            self.new[index] = _OPERATOR_WORDS[word]
        elif is_member:
            self.new[index] = own_name(word)
        elif word in library.THREAD_VARIABLES and following == "." and self.at(index + 2) in ("x", "y", "z"):
            call = f"(uint){library.THREAD_VARIABLES[word]}({'xyz'.index(self.at(index + 2))})"
            self.new |= {index: call, index + 1: "", index + 2: ""}
        elif word == "long" == self.at(index - 1) or (word == "static" and following in _STATIC_ANYWAY):
            self.new[index] = ""
        elif word == "__shared__" and not self.scope.is_kernel:
            message = "OpenCL has shared memory only in kernels; declare it there, and pass a pointer"
            self.refuse(index, message)
        elif word in ("assert", "warpSize", "dim3", "__CUDA_ARCH__", *library.THREAD_VARIABLES):
            self.refuse(index, f"OpenCL has no counterpart of '{word}'")
        elif word in library.FUNCTIONS and following == "(":
            return
        else:
            self.new[index] = self.scope.types.get(word) or library.WORDS.get(word, own_name(word))

    # The tree

    def cast(self, node: Syntax, to: str) -> None:
        span = self.span(node)
        if span and span[0] == span[1]:
            self.wrap(span, f"({to})")
        elif span:
            self.wrap(span, f"({to})(", ")")

    def space_of(self, expression: Syntax) -> str:
        """That of the first pointer or array in an expression, or of the variable whose address it takes."""
        for node in _pointer_parts(expression):
            if node.kind == "DECL_REF_EXPR":
                if _is_parameter(node.target) and node.name in self.scope.spaces:
                    return self.scope.spaces[node.name]
                if node.variable in self.spaces or node.type.category in _ARRAYS:
                    return self.spaces.get(node.variable, "")
        return ""

    def visit(self, node: Syntax, parent: Syntax) -> None:
        if span := self.span(node):
            if self.has_groups and self.group_operation(node, span):
                return
            self.edit(node, span, parent)
        for child in node.children:
            self.visit(child, node)
        if node.kind == "DECL_STMT" and parent.kind == "COMPOUND_STMT":
            self.split_by_space([child for child in node.children if child.kind == "VAR_DECL"])

    def group_operation(self, node: Syntax, span: Span) -> bool:
        """Whether the node is one, which is then translated or refused whole."""
        text = replacement(node)
        if text is not None:
            self.new |= dict.fromkeys(range(span[0], span[1] + 1), "") | {span[0]: text}
        elif node.kind == "CALL_EXPR" and node.target and groups.declares(node.target):
            self.refuse(span[0], f"OpenCL 1.2 has no counterpart of '{groups.PREFIX}{node.name}'")
        else:
            return False
        return True

    def edit(self, node: Syntax, span: Span, parent: Syntax) -> None:
        kind = node.kind
        try:
            if self.overloads.edit(node, span):
                return
        except NoCounterpartError as error:
            self.refuse(span[0], f"OpenCL 1.2 has no counterpart of '{error}'")
            return
        if kind == "VAR_DECL":
            self.variable(node, span)
        elif kind == "DECL_REF_EXPR":
            self.reference(node)
        elif kind == "CALL_EXPR" and node.target and node.target.kind in ("FUNCTION_DECL", "PARM_DECL"):
            self.call(node, span, node.target)
        elif kind in NAMED_CASTS or kind == "CSTYLE_CAST_EXPR":
            self.explicit_cast(node, span)
        elif kind == "CONDITIONAL_OPERATOR":
            if _unconverted(node.children[0]).type.category == "real":  # OpenCL wants an integer
                self.cast(node.children[0], "bool")
        elif kind == "TYPE_REF" and node.target:
            self.local_type(node.target, span[0])
        elif kind == "INIT_LIST_EXPR":
            self.braces(node, span, parent)
        elif kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            self.assignment(node)
        elif self.at(span[0] + 1) == "(" and span[1] > span[0] and self.is_construction(node, span):
            self.construction(node, span)

    def local_type(self, declaration: Syntax, index: int) -> None:
        """C names a struct, union or enum of the body only with that word."""
        own = self.name_token(declaration)
        tag = self.at(own - 1) if own else ""
        preceding = (self.at(index - 1), *self.before[index].split())
        if tag in ("struct", "union", "enum") and tag not in preceding:
            self.before[index] += f"{tag} "

    def split_by_space(self, variables: Sequence[Syntax]) -> None:
        """One declaration has one address space, so `float *p = x, sum;` becomes two."""
        spaces = [self.spaces.get(declared.variable, "") for declared in variables]
        if len(set(spaces)) < 2:
            return
        places, name = list(filter(None, map(self.span, variables))), self.name_token(variables[0])
        if len(places) < len(variables) or name is None:
            return
        base = list(takewhile(lambda index: self.words[index] not in "*(", range(places[0][0], name)))
        self.translate_words(base)
        words = [self.before[index] + self.new.get(index, self.words[index]) for index in base]
        of = " ".join(words).removeprefix(spaces[0])
        for (_, last), (earlier, space) in zip(places, pairwise(spaces), strict=False):
            if space != earlier:
                self.new[last + 1] = " ".join([";", *space.split(), *of.split()])

    def is_construction(self, node: Syntax, span: Span) -> bool:
        """`float(x)`, or `T()`."""
        is_empty = span[1] == span[0] + 2 and not node.name.startswith("operator") and span[0] not in self.new
        names_type = self.at(span[0]) in (*self.scope.types, node.written_type.removeprefix("model::"))
        return node.kind == "CXX_FUNCTIONAL_CAST_EXPR" or (is_empty and names_type)

    def construction(self, node: Syntax, span: Span) -> None:
        self.new[span[0]] = f"({spelled(node.type)})"
        if span[1] == span[0] + 2:
            self.new |= {span[0] + 1: "{0", span[1]: "}"}

    def variable(self, node: Syntax, span: Span) -> None:
        name, is_shared = self.name_token(node), node.storage == "shared"
        head = range(span[0], span[0] if name is None else name)  # only a declaration's first one has it
        if is_shared:
            self.spaces[node.variable] = "__local"
        elif (
            node.type.category == "pointer" and node.children and (space := self.space_of(node.children[-1]))
        ):
            self.spaces[node.variable] = space
            if head:
                self.before[span[0]] += f"{space} "
        for index in head:
            if self.words[index] == "auto":
                self.new[index] = spelled(node.type)
                if "*" in self.words[index:name]:
                    self.new[index] = self.new[index].removesuffix(" *")
                if self.at(index - 1) == "const":
                    self.new[index] = self.new[index].removeprefix("const ")
            elif self.words[index] == "bool" and (node.type.category in _ARRAYS or is_shared):
                self.new[index] = "uchar"

    def reference(self, node: Syntax) -> None:
        """C has no references, so such a parameter has become a pointer."""
        index = self.name_token(node)
        if index is None or not _is_parameter(node.target) or node.name not in self.scope.references:
            return
        following = self.at(index + 1)
        if following == ".":
            self.new[index + 1] = "->"
        elif following == "[" or following + self.at(index + 2) in ("++", "--") or self.at(index - 1) == "/":
            self.new[index] = f"(*{own_name(node.name)})"
        else:
            self.new[index] = f"*{own_name(node.name)}"

    def explicit_cast(self, node: Syntax, span: Span) -> None:
        is_pointer = node.type.category == "pointer"
        space = self.space_of(node.children[-1]) if is_pointer else ""
        qualifier = f"{space} " if space else ""
        if self.at(span[0]) == "(":
            self.after[span[0]] += qualifier
        elif self.at(span[0]).endswith("_cast"):
            opening = self.words.index("(", span[0])
            self.new |= dict.fromkeys(range(span[0], opening), "")
            self.new[span[0]] = f"({qualifier}{spelled(node.type)})"
            if self.at(span[1] + 1) in ("[", ".", "->"):
                self.wrap(span, "(", ")")

    def braces(self, node: Syntax, span: Span, parent: Syntax) -> None:
        first, is_variable = span[0], parent.kind == "VAR_DECL"
        if self.at(first) != "{":
            return
        if span[1] == first + 1:
            self.after[first] += "0"
        if parent.kind == "CXX_FUNCTIONAL_CAST_EXPR":
            self.new[first - 1] = f"({spelled(node.type)})"
        elif is_variable and self.at(first - 1) != "=":
            self.before[first] += " = "
        elif not is_variable and parent.kind != "INIT_LIST_EXPR":
            self.before[first] += f"({spelled(node.type)})"
        for child in node.children:
            self.as_truth(child)

    def as_truth(self, value: Syntax) -> None:
        """A bool in memory is a byte, which would take any number."""
        if value.type.category == "bool" and _unconverted(value).type.category != "bool":
            self.cast(value, "bool")

    def assignment(self, node: Syntax) -> None:
        left, right = self.span(node.children[0]), node.children[1]
        if left is None or node.type.category != "bool":
            return
        if self.at(left[1] + 1) == "=":
            self.as_truth(right)
        elif node.kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            is_logical = self.at(left[1] + 1) in "&|^" and _unconverted(right).type.category == "bool"
            if not is_logical:
                self.refuse(left[0], "arithmetic on a bool is not translated; assign the result with =")

    def call(self, node: Syntax, span: Span, target: Syntax) -> None:
        name, first, arguments = target.name, span[0], node.children[1:]
        if self.at(first) != name:
            return
        opening = self.words.index("(", first)
        self.new |= dict.fromkeys(range(first, opening), "")
        if _is_parameter(target) and name in self.scope.windows:
            self.new |= {first: own_name(name), opening: "[", span[1]: "]"}
            self.subscripts(arguments, self.scope.windows[name], opening)
            return
        spaces = tuple(self.space_of(given) for given in arguments if given.type.category == "pointer")
        if _is_parameter(target) or (target.owner and target.owner.name == "model"):
            self.new[first] = self.scope.callee(name, target.template_arguments, spaces)
        elif name in RANDOM_FUNCTIONS:
            self.new[first] = random_numbers.own_name(name)
            self.helpers += random_numbers.definitions(name)
            self.before[span[1]] += "" if takes_draw(name, len(arguments)) else ", 0"
        elif name.startswith("make_"):
            self.new |= {first: f"({spelled(node.type)})", opening: "{", span[1]: "}"}
        else:
            self.library_call(node, span, target, spaces)

    def subscripts(self, offsets: Sequence[Syntax], axes: Sequence[range], opening: int) -> None:
        """`u(-1, dx)` becomes `u[1 - 1][1 + dx]`."""
        for offset, axis in zip(offsets, axes, strict=True):
            span = self.span(offset)
            if span is None:
                self.refuse(opening, "an offset that a macro makes in part is not translated")
                return
            has_sign = self.at(span[0]) in ("-", "+")
            is_plain = span[1] == span[0] or (has_sign and span[1] == span[0] + 1)
            if axis.start and is_plain and has_sign:
                self.new[span[0]] = f"{-axis.start} {self.at(span[0])} "
            elif axis.start and is_plain and self.at(span[0]) == "0":
                self.new[span[0]] = str(-axis.start)
            elif axis.start and is_plain:
                self.wrap(span, f"{-axis.start} + ")
            elif axis.start:
                self.wrap(span, f"{-axis.start} + (int)(", ")")
            if self.at(span[1] + 1) == ",":
                self.new[span[1] + 1] = "]["
                self.joined.add(span[1] + 2)

    def library_call(self, node: Syntax, span: Span, target: Syntax, spaces: Sequence[str]) -> None:
        name, result, arguments = target.name, spelled(node.type), node.children[1:]
        is_mixing = target.template_arguments or name in ("min", "max")  # they work in the result's type
        first = target.parameters[0].type if target.parameters and not is_mixing else node.type
        is_half = (row := row_of(node.type)) and row.is_half and name != "__ldg"
        found = None if is_half else library.counterpart(name, spelled(first.target or first), spaces)
        if found is None:
            self.refuse(span[0], f"OpenCL 1.2 has no counterpart of '{name}'")
            return
        self.new[span[0]] = f"({result}){found.name}" if found.casts_result else found.name
        self.helpers += found.definitions
        self.before[span[1]] += library.EXTRA_ARGUMENTS.get(name, "")
        if found.name == "*":
            self.wrap(span, "(", ")")
        elif is_mixing:
            self.match_types(arguments, [result] * len(arguments))
        else:
            self.match_types(arguments, [spelled(parameter.type) for parameter in target.parameters])

    def match_types(self, arguments: Sequence[Syntax], types: Sequence[str]) -> None:
        """OpenCL's functions are overloaded, and would choose by the argument or find no best."""
        for argument, wanted in zip(arguments, map(type_words, types), strict=False):
            if not wanted.endswith("*") and spelled(_unconverted(argument).type) != wanted:
                self.cast(argument, wanted)
