"""Checks names. One that a body can see must be usable in C++ as it is; the generator adapts all others."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.checks.report import Report
from mdd_gpu.ir.expressions import FUNCTIONS
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.model.tree import children, describe, find_all, label, slug
from mdd_gpu.support.lexer import split_names
from mdd_gpu.support.naming import unique_name


def usable_name(wanted: str, taken: Iterable[str] = ()) -> str:
    """A name close to `wanted` that passes these checks."""
    name = wanted if not name_problem(wanted) else slug(wanted)[:90] or "unnamed"
    if name_problem(name):
        name = f"my_{name}"
    return unique_name(name, taken)


def check_names(report: Report) -> None:
    application = report.document.application
    structs = {struct.name for struct in application.structs}
    scopes: list[list[mm.Named]] = [
        [*application.structs, *application.functions, *application.constants],
        [*application.kernels],
        [*application.routines],
    ]
    for owner in [*children(application), *find_all(application, mm.HostTask)]:
        scopes.append(
            [
                child
                for child in children(owner)
                if isinstance(child, mm.Typed | mm.FunctionPort | mm.Constant)
            ]
        )
    for scope in scopes:
        _check_scope(report, scope, structs)
    for generic in (*application.functions, *application.kernels):
        members = {label(child) for child in children(generic)}
        for name in split_names(generic.typeParameters):
            problem = name_problem(name, structs)
            if not problem and (name in SCALARS or name in members or name == generic.name):
                problem = "duplicate-name", f"'{name}' is already the name of something else here"
            if problem:
                report.add(generic, problem[0], f"in type parameters: {problem[1]}", feature="typeParameters")
    for constant in application.constants:
        if constant.name in FUNCTIONS:  # generated code calls these beside it
            message = f"'{constant.name}' is a function of expressions; choose another name"
            report.add(constant, "reserved-name", message, feature="name")
    for struct in application.structs:
        if struct.name in SCALARS and struct.name != "bool":
            report.add(struct, "reserved-name", f"'{struct.name}' is a scalar type", feature="name")


def _check_scope(report: Report, scope: list[mm.Named], structs: set[str]) -> None:
    first: dict[tuple[str, str], mm.Named] = {}  # by file and name
    for element in scope:
        in_bodies = not isinstance(element, mm.Kernel | mm.Routine | mm.Buffer)
        hidden = () if isinstance(element, mm.Struct | mm.Function) else structs
        problem = name_problem(element.name, hidden, in_bodies=in_bodies)
        earlier = first.setdefault((report.document_of(element).file, element.name), element)
        if not problem and earlier is not element:
            problem = "duplicate-name", f"{describe(earlier)} already has this name"
        if problem:
            better = usable_name(element.name, {other.name for other in scope} | structs)
            fix = report.setting(element, "name", better, f"Rename to {better}")
            report.add(element, *problem, feature="name", fix=fix)
