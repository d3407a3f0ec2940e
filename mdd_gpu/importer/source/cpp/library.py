"""The calls of C++'s standard library that mean something in C."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from mdd_gpu.cfront.library import ON_BOTH_SIDES
from mdd_gpu.importer.source.cpp.nodes import (
    PLACES,
    SELECTS,
    SIZE,
    copied,
    copy_of,
    declarations,
    is_simple,
    made,
    mention,
    number,
    pointer_to,
)
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.reading import Symbols
from mdd_gpu.importer.source.syntax import BOOL, INT, VOID, CType, Function, Node, Variable

_DOUBLE = CType("float", "float64", 8, "double")
_TESTS = {name: f"__builtin_{name}" for name in ("isnan", "isfinite", "signbit")}
_TESTS["isinf"] = "__builtin_isinf_sign"
_WITH_EXPONENT = ("ldexp", "scalbn", "scalbln")
_CONTAINERS = {"std::vector": "vector", "std::unique_ptr": "vector", "std::array": "array"}
_CHOICES = {"min": "lesser", "max": "greater", "clamp": "clamped"}
STARTS_THREADS = re.compile(r"std::(j?thread::j?thread|async)")


class Library:
    def __init__(self, source: File, symbols: Symbols, fresh: Callable[[str], str]) -> None:
        """`fresh` gives a name that the program does not have."""
        self.source, self.symbols, self.fresh = source, symbols, fresh

    def lowered(self, name: str, at: Node, arguments: Sequence[Node]) -> Node | None:
        """`name` is in full, `at` has the call's type, and a method's object is the first argument."""
        owner, _, word = name.rpartition("::")
        if arguments and arguments[0].type.cpp == _CONTAINERS.get(owner):
            return self.method(word, at, arguments[0], arguments[1:])
        if owner not in ("", "std"):
            return None
        if word == "swap" and len(arguments) == 2:
            return self.swap(at, *arguments)
        if word == "size" and len(arguments) == 1 and arguments[0].type.kind == "array":
            return self.method(word, at, arguments[0], ())
        if word in ("min", "max") and [given.kind for given in arguments] == ["list"] and at.type.is_number:
            return copied(reduce(lambda a, b: self.choice(word, at, [a, b]), arguments[0].children))
        if not (arguments and at.type.is_number and all(given.type.is_number for given in arguments)):
            return None
        if word in _CHOICES and len(arguments) == 2 + (word == "clamp"):
            return self.choice(word, at, arguments)
        return _mathematical(word, at, arguments)

    def choice(self, word: str, at: Node, arguments: Sequence[Node]) -> Node:
        node = made("call", at.type, at, *arguments, operator=SELECTS, name=_CHOICES[word])
        node.function = self.chooser(word, replace(at.type, is_const=False))
        return node

    def method(self, word: str, at: Node, held: Node, arguments: Sequence[Node]) -> Node | None:
        held.converted = None
        assert held.type.target
        if word == "operator[]":
            return made("index", held.type.target, at, held, _signed(arguments[0]))
        if word in ("data", "get"):
            held.converted = pointer_to(held.type.target)
            return copied(held)
        if word == "swap":
            return self.swap(at, held, arguments[0])
        if word == "size" and held.type.cpp == "vector":
            return made("size", SIZE, at, held)  # until all files are read; see `sizes`
        if word == "size" and held.type.length is not None and is_simple(held):
            return number(held.type.length, SIZE, at)
        return None

    def swap(self, at: Node, first: Node, second: Node) -> Node | None:
        of = first.type
        is_row = of.cpp == "vector" and "index" in (first.kind, second.kind)
        is_plain = all(place.kind in PLACES and is_simple(place) for place in (first, second))
        # In swap(k, a[k]) the first assignment would move the second place.
        is_entangled = any(part.equals(first) for part in list(second.walk())[1:]) or any(
            part.kind == "index" and part.operator != "*"
            for index in second.children[1:]
            for part in index.walk()
        )
        is_data = of.is_number or of.kind == "pointer" or (of.kind == "struct" and not of.cpp)
        if is_row or is_entangled or not (is_plain and is_data):
            return None
        held = Variable(self.fresh("held"), of)
        first.converted = second.converted = None
        return made(
            "block",
            VOID,
            at,
            declarations(held, copy_of(first), at),
            made("assign", of, at, first, copy_of(second), operator="="),
            made("assign", of, at, second, mention(held, at), operator="="),
            operator="implied",
            name="swap",
        )

    def chooser(self, word: str, of: CType) -> Function:
        """std::min, std::max or std::clamp, with the very tests that decide what becomes of NaN and -0."""
        key = self.source, f"std::{word}<{of.name}>"
        if key not in self.symbols.functions:
            at = Node("block", VOID, self.source, 1, 0)
            of = replace(of, cpp="")
            given = [Variable(name, of, "parameter") for name in ("a", "b")]
            if word == "clamp":
                given = [Variable(name, of, "parameter") for name in ("value", "low", "high")]

            def choice(less: int, more: int, taken: int, otherwise: Node) -> Node:
                test = made(
                    "binary", INT, at, mention(given[less], at), mention(given[more], at), operator="<"
                )
                return made("choice", of, at, test, mention(given[taken], at), otherwise)

            result = mention(given[0], at)
            if word == "clamp":
                result = choice(0, 1, 1, choice(2, 0, 2, result))
            else:
                result = choice(1, 0, 1, result) if word == "min" else choice(0, 1, 1, result)
            body = made("block", VOID, at, made("return", VOID, at, result), operator="implied")
            self.symbols.functions[key] = Function(_CHOICES[word], of, given, body, self.source, 0, False)
        return self.symbols.functions[key]


def _signed(index: Node) -> Node:
    """`v[i]` makes an int a size_t, which finds the element that C finds with the int."""
    if index.type.kind == "int":
        index.converted = None
    return index


def _mathematical(word: str, at: Node, arguments: Sequence[Node]) -> Node | None:
    """The function of C that an overload of <cmath> calls."""
    first = arguments[0].used_as
    if word == "abs" and at.type.kind == "int":
        name = {"long": "labs", "long long": "llabs"}.get(at.type.spelling, "abs")
        return made("call", at.type, at, *arguments, name=name)
    word = "fabs" if word == "abs" else word
    if word in _TESTS:
        arguments[0].converted = first if first.kind == "float" else _DOUBLE
        test = made("call", INT, at, *arguments, name=_TESTS[word])
        node = made("binary", INT, at, test, number(0, INT, at), operator="!=")
        node.converted = BOOL
        return node
    if not {word, f"{word}f"} <= ON_BOTH_SIDES:
        return None
    real = at.type if at.type.kind == "float" else first if first.kind == "float" else _DOUBLE
    for given in arguments[: 1 if word in _WITH_EXPONENT else None]:
        given.converted = real
    return made("call", at.type, at, *arguments, name=f"{word}f" if real.name == "float32" else word)
