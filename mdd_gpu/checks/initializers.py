"""Offers each initialiser that needs no host code as a map, which the planner can then run on the device.

Nothing is reported here, and no platform may refuse what is offered. So the text, with the functions that it
calls, has to be plain C: numbers, local variables, control flow, and the math that every platform has.
Without pointers, static variables and input or output, it cannot depend on the order of the elements.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from mdd_gpu.cfront import library, units
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.bodies.device import device_problems
from mdd_gpu.checks.bodies.findings import Findings
from mdd_gpu.checks.bodies.parser import parse
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import FLOAT64, INT64
from mdd_gpu.ops.map import Map
from mdd_gpu.platforms.opencl.library import counterpart
from mdd_gpu.support import lexer
from mdd_gpu.support.naming import unique_name

_PLAIN_KINDS = frozenset(
    """
    ARRAY_SUBSCRIPT_EXPR BINARY_OPERATOR BREAK_STMT CALL_EXPR CASE_STMT CHARACTER_LITERAL
    COMPOUND_ASSIGNMENT_OPERATOR COMPOUND_STMT CONDITIONAL_OPERATOR CONTINUE_STMT CSTYLE_CAST_EXPR
    CXX_BOOL_LITERAL_EXPR CXX_FUNCTIONAL_CAST_EXPR CXX_STATIC_CAST_EXPR DECL_REF_EXPR DECL_STMT DEFAULT_STMT
    DO_STMT FLOATING_LITERAL FOR_STMT IF_STMT INIT_LIST_EXPR INTEGER_LITERAL MEMBER_REF_EXPR NULL_STMT
    PAREN_EXPR RETURN_STMT SWITCH_STMT TYPE_REF UNARY_OPERATOR UNEXPOSED_EXPR VAR_DECL WHILE_STMT
    """.split()  # noqa: SIM905
)
_UNPLAIN_WORDS = frozenset(
    """
    :: alignas and_eq bitand bitor char16_t char32_t compl decltype not_eq or_eq volatile wchar_t xor xor_eq
    EOF EXIT_FAILURE EXIT_SUCCESS NULL RAND_MAX SEEK_CUR SEEK_END SEEK_SET SIZE_MAX
    """.split()  # noqa: SIM905
)
_ASSIGNABLE = ("ARRAY_SUBSCRIPT_EXPR", "DECL_REF_EXPR", "MEMBER_REF_EXPR")
_LITERAL_PARTS = ("FLOATING_LITERAL", "PAREN_EXPR", "UNARY_OPERATOR")
_MATH = frozenset(name for name in library.ON_BOTH_SIDES - {"printf"} if counterpart(name, "float"))
_CONSTANTS = frozenset({"__builtin_inff", "__builtin_huge_val"})  # that macros of math.h stand for
_CUDA_HALVES = re.compile(
    r"__\w*(half|bfloat16|low|high)|(make_|nv_)?(half|bfloat16)2"
)  # and their functions
_MOST_LOCAL_BYTES = 1024  # of a variable, which every thread has


def offer_initializers(program: ir.Program) -> ir.Program:
    starts = (
        step for routine in program.routines for step in routine.steps if isinstance(step, ir.Initialize)
    )
    wanted = {step.buffer for step in starts if not step.zero}
    if not wanted:
        return program
    bodies = {body.owner: body for body in units.bodies(program)}
    launches: dict[ir.Buffer, ir.Launch] = {}
    functions, facts = list(program.functions), dict(program.facts)
    for routine in program.routines:
        for buffer in (buffer for buffer in routine.buffers if buffer in wanted and buffer in bodies):
            if findings := _portable_findings(program, bodies, buffer):
                launch = launches[buffer] = _launch(routine, buffer)
                (element,) = launch.kernel.functions
                functions.append(element)
                widens = buffer.type is not FLOAT64 and _uses_float64(findings)
                facts[element.identity] = replace(program.facts_of(buffer), widens_reals=widens)

    def offered(step: ir.Step) -> ir.Step:
        return replace(step, launch=launches.get(step.buffer)) if isinstance(step, ir.Initialize) else step

    return (
        ir.with_steps(replace(program, functions=tuple(functions), facts=facts), offered)
        if launches
        else program
    )


def _portable_findings(
    program: ir.Program, bodies: Mapping[ir.Part, units.Body], buffer: ir.Buffer
) -> list[Findings]:
    """Of the initialiser and all that it calls; none if any is for the host. They get no host headers."""
    called = program.functions_reached([buffer])
    if any(
        function not in bodies or function in program.functions_reached([function]) for function in called
    ):
        return []
    if program.fast_math and program.library_of(buffer) - RANDOM_FUNCTIONS:
        return []  # the device's functions are then far less exact
    texts = [bodies[part].unit for part in (buffer, *called)]
    found = parse(texts, units.context(program))
    return (
        found
        if all(_is_plain(unit.text, findings) for unit, findings in zip(texts, found, strict=True))
        else []
    )


def _is_plain(text: str, findings: Findings) -> bool:
    if findings.syntax is None or findings.problems or any(device_problems(findings.syntax)):
        return False
    nodes = list(findings.syntax.walk())
    variables = {node.name for node in nodes if node.kind == "VAR_DECL"}
    is_math = findings.library.keys() <= _MATH | _CONSTANTS | RANDOM_FUNCTIONS and not findings.operators
    return is_math and _has_plain_words(text, variables) and all(map(_is_plain_node, nodes))


def _has_plain_words(text: str, variables: set[str]) -> bool:
    """Without the spellings of C++ that the syntax tree does not show."""
    tokens = lexer.code_tokens(text)
    if any(_CUDA_HALVES.match(token.text) for token in tokens):
        return False
    if any(token.kind == "directive" or token.text in _UNPLAIN_WORDS for token in tokens):
        return False
    return not any(
        (token.text == "static" and following.text != "const")
        or (token.text == "if" and following.text != "(")
        or (token.text in variables and following.text == "(")
        or (token.kind == "name" and following.kind == "string" and following.start == token.end)
        for token, following in pairwise(tokens)
    )


def _is_plain_node(node: Syntax) -> bool:
    of = node.type
    if node.kind not in _PLAIN_KINDS or node.sign in ("address", "dereference"):
        return False
    if of.size and not of.scalar and of.category not in ("record", "array", "pointer", "function"):
        return False
    if node.kind == "VAR_DECL":
        is_own = node.storage == "local" or (node.storage == "static" and of.is_const)
        return is_own and of.category not in ("pointer", "reference") and of.size <= _MOST_LOCAL_BYTES
    if node.kind in ("FOR_STMT", "IF_STMT", "SWITCH_STMT", "WHILE_STMT"):  # C declares nothing in a condition
        kinds = [child.kind for child in node.children]
        return "VAR_DECL" not in kinds and "DECL_STMT" not in kinds[node.kind == "FOR_STMT" :]
    is_assignment = node.sign in ("=", "++", "--") or node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"
    if is_assignment and node.children[0].bare.kind not in _ASSIGNABLE:
        return False
    return node.kind != "COMPOUND_ASSIGNMENT_OPERATOR" or of.category != "bool"


def _uses_float64(findings: list[Findings]) -> bool:
    """Beyond a literal, which a device without it reads as a float."""
    nodes = (node for found in findings if found.syntax for node in found.syntax.walk())
    return any(node.type.scalar is FLOAT64 and node.kind not in _LITERAL_PARTS for node in nodes)


def _launch(routine: ir.Routine, buffer: ir.Buffer) -> ir.Launch:
    """Its element returns the value, and sees what the initialiser would see on the host."""
    parameters = routine.parameters + tuple(constant.parameter for constant in buffer.constants)
    names = {*buffer.indices, *(taken.name for taken in parameters)}
    port = ir.Port(buffer.key, unique_name(buffer.name, names), "", buffer.type, buffer.shape, False, True)
    scalars = [ir.FunctionParameter(taken.key, taken.name, "", taken.type, "scalar") for taken in parameters]
    scalars += (ir.FunctionParameter("", index, "", INT64, "scalar") for index in buffer.indices)
    element = ir.Function(
        buffer.key,
        f"initial_{buffer.name}",
        "",
        buffer.type,
        tuple(scalars),
        buffer.initializer,
        "element",
        "initializer",
        is_expression=not buffer.initializer_returns,
    )
    part = buffer.key, f"initialize_{buffer.name}", ""
    kernel = Map(*part, (port,), parameters, buffer.shape, frozenset(), buffer.indices, element)
    arguments: tuple[ex.Expr, ...] = tuple(taken.reference for taken in routine.parameters)
    arguments += tuple(constant.value for constant in buffer.constants)
    accesses = (ir.Access(buffer, ir.DEVICE, reads=False, writes=True),)
    return ir.Launch(buffer.key, "", "", accesses, (buffer,), arguments, (), kernel)
