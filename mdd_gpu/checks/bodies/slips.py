"""Plain words for the mistakes that beginners make, where clang would speak of pointers and operands.

A slip is a pattern of tokens. It is only looked for on a line that clang has complained of, and then stands
for all that clang said of that line.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront import library
from mdd_gpu.cfront.units import Body
from mdd_gpu.checks.bodies import habits
from mdd_gpu.checks.bodies.findings import Problem
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.support import lexer

_COMMA = "left operand of comma operator"
_POINTER_AS_NUMBER = re.compile(
    r"(invalid operands|ordered comparison|assigning to|incompatible .* conversion|cannot initialize a var"
    r"|invalid argument type).*\*'"
)
_NO_OVERLOAD = re.compile(r"no matching function for call to '(\w+)'")
_ABOUT_FUNCTIONS = re.compile(r" \((\*\)\()?int(, int)*\)'|not assignable")
_MATH = library.ON_BOTH_SIDES - {"printf", "memcpy", "memset"}


def in_plain_words(body: Body, element: mm.Element, problems: Sequence[Problem]) -> list[Problem]:
    """`element` is the body's owner in the model."""
    by_line: defaultdict[int, list[Problem]] = defaultdict(list)
    for problem in problems:
        by_line[problem.line].append(problem)
    told: list[Problem] = []
    for number, found in by_line.items():
        is_wrong = any(problem.severity == "error" or _COMMA in problem.message for problem in found)
        line = habits.Line(body.unit.text, number, " ".join(problem.message for problem in found))
        slips = (*habits.find(line), *_Slips(body, element, line).find()) if is_wrong else ()
        if slips:
            token, message = slips[0]
            told.append(Problem(number, line.column_of(token), message))
        else:
            told += (problem._replace(message=_reworded(body, element, problem.message)) for problem in found)
    return told


def chained_comparisons(text: str) -> Iterator[Problem]:
    """They compile, and do not mean what they do in mathematics."""
    words = ["", "", *(token.text for token in lexer.code_tokens(text)), "", ""]
    for index, token in enumerate(lexer.code_tokens(text), start=2):
        for signs in (("<", "<="), (">", ">=")):
            outer, before, _, after, beyond = words[index - 2 : index + 3]
            is_between = token.kind == "name" and before in signs and after in signs
            if is_between and outer not in signs and beyond not in signs and outer != "vector":
                message = (
                    f"C compares the outcome of the first test, 0 or 1, with what follows; "
                    f"write ... {before} {token.text} && {token.text} {after} ..."
                )
                lead = text[: token.start].split("\n")
                yield Problem(len(lead), len(lead[-1].encode(errors="replace")) + 1, message, "warning")


def _result_of(body: Body, element: mm.Element) -> str:
    """How the body's result is named, in an assignment."""
    port = next((port for port in body.ports if port.writes), None)
    if port is None:
        return "an out port"
    if isinstance(element, mm.Elementwise):
        return next_name(port.name) if isinstance(element, mm.Stencil) and port.reads else port.name
    return _element_of(body, port)


def _indices(body: Body, rank: int) -> Sequence[str]:
    own = body.owner.indices if isinstance(body.owner, ir.CustomKernel) else ()
    return own if len(own) == rank else "ijklpqrs"[:rank]


def _element_of(body: Body, port: ir.Port) -> str:
    """Through a flat pointer, such as `x[i * nx + j]`."""
    if not port.shape:
        return f"*{port.name}"
    first, *others = map(ex.Name, _indices(body, len(port.shape)))
    place: ex.Expr = first
    for extent, index in zip(port.shape[1:], others, strict=True):
        place = ex.Operation("+", (ex.Operation("*", (place, extent)), index))
    return f"{port.name}[{ex.show(place)}]"


def _reworded(body: Body, element: mm.Element, message: str) -> str:
    if message.startswith("expected ';' after"):
        return "a ';' is missing here, at the end of the statement"
    if message.startswith("void function") and "should not return a value" in message:
        if isinstance(element, mm.Function):
            return "it returns a value, so the function needs a type for its result"
        return f"this body returns nothing; assign its result, as in {_result_of(body, element)} = ...;"
    if message.startswith("non-void function does not return a value"):
        example = {mm.Select: "x > 0", mm.Reduce: "a + b", mm.Scan: "a + b"}.get(type(element), "...")
        where = "every way through the body" if "control paths" in message else "the body"
        return f"{where} must end by returning a value, as in return {example};"
    if message.startswith("equality comparison result unused"):
        return "'==' only compares; to assign, write '='"
    return message


class _Slips:
    """Those with the model's own names, which differ between the kinds of body."""

    def __init__(self, body: Body, element: mm.Element, line: habits.Line) -> None:
        self.body, self.element, self.line = body, element, line
        self.declared = dict(body.unit.declarations)
        self.ports = {port.name: port for port in body.ports}

    def find(self) -> Iterator[habits.Slip]:
        for index, token in enumerate(self.line.tokens):
            if token.text not in self.declared or self.line.word(index - 1) in (".", "->"):
                continue
            if token.text in self.body.unit.fields:
                message = self.about_field(index)
            elif "*" in self.declared[token.text]:
                message = self.about_pointer(index) if token.text in self.ports else ""
            else:
                message = self.about_value(index)
            if message:
                yield token, message

    def about_field(self, index: int) -> str:
        line, name = self.line, self.line.word(index)
        zeros = ["0"] * len(self.ports[name].shape)
        cell, neighbour = (f"{name}({', '.join(offsets)})" for offsets in (zeros, ["-1", *zeros[1:]]))
        reading = "a field is read at an offset along each axis: "
        reading += f"{cell} is this cell, {neighbour} a neighbour"
        follower = line.word(index + 1)
        if line.assigns_at(line.behind_brackets(index + 1)):
            return f"{cell} is the old value, and stays; write {_result_of(self.body, self.element)} = ...;"
        if follower == "[":
            return f"{reading}; it has no subscripts"
        if follower != "(":
            return reading if _ABOUT_FUNCTIONS.search(line.complaints) else ""
        offsets = [line.word(inner) for inner in range(index + 2, line.behind_brackets(index + 1) - 1)]
        if "arguments to function call" in line.complaints and offsets.count(",") + 1 != len(zeros):
            return reading
        has_index = "[" not in offsets and any(word in self.declared for word in {*offsets} & {*"ijk"})
        if has_index and "the offsets of" in line.complaints:
            return f"the offsets of '{name}' must be counted from this cell, with no index, as in {neighbour}"
        return ""

    def about_pointer(self, index: int) -> str:
        line, port = self.line, self.ports[self.line.word(index)]
        follower, meant = line.word(index + 1), _element_of(self.body, port)
        if follower == "(":
            return f"'{port.name}' is a pointer, and cannot be called; write {meant}"
        if follower == "[":
            end = line.behind_brackets(index + 1)
            has_comma = _COMMA in line.complaints and line.has_own_comma(index + 1)
            if has_comma or (line.word(end) == "[" and "subscripted value" in line.complaints):
                return f"'{port.name}' is a flat pointer, which takes one subscript; write {meant}"
            return ""
        called = _NO_OVERLOAD.search(line.complaints)
        is_misused = _POINTER_AS_NUMBER.search(line.complaints) or (called and called[1] in _MATH)
        if not is_misused or follower == "->" or line.is_dereferenced(index) or line.declares_pointer():
            return ""
        whole = "the whole array" if port.shape else "a single value"
        return f"'{port.name}' is a pointer to {whole}; for a number write {meant}"

    def about_value(self, index: int) -> str:
        line, name = self.line, self.line.word(index)
        follower = line.word(index + 1)
        is_indexed = (
            (follower == "[" and "subscript" in line.complaints)
            or (follower == "(" and "called object" in line.complaints)
            or (line.is_dereferenced(index) and "indirection" in line.complaints)
        )
        if not is_indexed:
            return ""
        is_new_value = any(name == next_name(field) for field in self.body.unit.fields)
        port = self.ports.get(name)
        if isinstance(self.element, mm.Stencil) and (is_new_value or port):
            return f"'{name}' is this cell's new value, and takes no index; write {name} = ...;"
        if port and isinstance(self.element, mm.Elementwise):
            kind = type(self.element).__name__.lower()
            others = "" if port.writes else f". To read others, use a stencil or name {name} in whole"
            return f"in a {kind}, '{name}' is already one element; write {name}, with no index{others}"
        return f"'{name}' is one number" + (f"; to multiply, write {name} * (...)" if follower == "(" else "")
