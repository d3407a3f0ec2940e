"""Resolves a stencil: its fields, edges and schedules."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ir.types import BOOL, INT64, Scalar, rows_in
from mdd_gpu.ops.stencil.edges import EdgeResolver
from mdd_gpu.ops.stencil.geometry import common_grid
from mdd_gpu.support.diagnostics import suggestion

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver
    from mdd_gpu.checks.values import Values

MAX_DEPTH = 64


def resolve_stencil(resolver: KernelResolver, kernel: mm.Stencil) -> ir.Stencil | None:
    values, choices, rank = resolver.values, resolver.choices, len(resolver.shape)
    ports, whole = tuple(resolver.ports.values()), resolver.whole_ports(kernel, staggers=True)
    fields = [port for port in ports if port not in whole]
    if not (resolver.require_result(whole) and _check_fields(values, kernel, fields)):
        return None
    taken = _port_parameters(values, ports, whole, resolver.taken)
    indices = values.indices(kernel, rank, kernel.body, resolver.taken)
    taken += resolver.scalars(resolver.parameters, indices)
    update = ir.Function(*resolver.part, None, tuple(taken), kernel.body, "update", choices=choices)
    (shape, shortfalls), mask = _staggering(resolver, fields), _mask(resolver, kernel, fields)
    edges, walls = EdgeResolver(resolver, kernel, update, shortfalls, mask).resolve()
    constant = [
        field
        for field in fields
        if field.reads and ir.Edge("constant") in (*chain(*edges[field]), walls.get(field))
    ]
    read = [field for field in fields if field.reads and constant]
    outside = _outside(values, kernel, read, constant, resolver.visible)
    return ir.Stencil(
        *(*resolver.part, ports, resolver.parameters, shape, whole, indices),
        update=update,
        shortfalls=shortfalls,
        edges=edges,
        mask=mask,
        walls=walls,
        is_red_black=kernel.redBlack,
        outside=outside,
        schedules=_schedules(values, kernel),
        choices=choices,
    )


def _check_fields(values: Values, kernel: mm.Stencil, fields: Sequence[ir.Port]) -> bool:
    problems = [
        f"'{field.name}' is a struct; give each member a field of its own"
        for field in fields
        if not isinstance(field.type, Scalar)
    ]
    if not 1 <= len(fields[0].shape) <= 3:
        problems.append(f"a stencil's fields have one to three axes, not {len(fields[0].shape)}")
    if not any(field.reads for field in fields):
        problems.append("a stencil needs an in or inout field; without one, use a map")
    for message in problems:
        values.report.add(kernel, "pattern", message)
    return not problems


def _port_parameters(
    values: Values, ports: Iterable[ir.Port], whole: Collection[ir.Port], taken: set[str]
) -> list[ir.FunctionParameter]:
    parameters = []
    for port in ports:
        passing = "read" if port in whole else "field" if port.reads else "reference"
        parameters.append(ir.FunctionParameter(port.key, port.name, "", port.type, passing, len(port.shape)))
        if port.reads and port.writes:
            values.declare(values.report.elements[port.key], "name", next_name(port.name), taken)
            parameters.append(
                ir.FunctionParameter(port.key, next_name(port.name), "", port.type, "reference")
            )
    return parameters


def _staggering(
    resolver: KernelResolver, fields: Sequence[ir.Port]
) -> tuple[tuple[ex.Expr, ...], dict[ir.Port, tuple[int, ...]]]:
    """The grid, which has the largest extent of each axis, and by how much each field falls short of it."""
    flush = resolver.shape, dict.fromkeys(fields, (0,) * len(resolver.shape))
    if not (found := common_grid([field.shape for field in fields])):
        return flush  # it has been reported
    shape, shortfalls = found
    for field, shortfall in zip(fields, shortfalls, strict=True):
        element = resolver.report.elements[field.key]
        if max(shortfall) > 1:
            message = (
                f"the stencil goes through [{ex.show_list(shape)}], and a staggered field is shorter by "
                "at most one; to index another shape, name this port in whole"
            )
            resolver.report.add(element, "pattern", message, feature="shape")
            return flush
        if any(map(any, shortfalls)) and isinstance(element, mm.Port) and not element.shape.strip():
            message = "the fields are staggered, so each needs a shape of its own"
            resolver.report.add(element, "pattern", message, feature="shape")
    return shape, dict(zip(fields, shortfalls, strict=True))


def _mask(resolver: KernelResolver, kernel: mm.Stencil, fields: Sequence[ir.Port]) -> ir.Port | None:
    name, by_name = kernel.mask.strip(), {field.name: field for field in fields}
    if name and name not in by_name:
        resolver.refuse(f"mask names '{name}', which is no field{suggestion(name, by_name)}", "mask")
    elif name and any(row.header for row in rows_in(by_name[name].type)):
        resolver.refuse(
            f"'{name}' cannot be the mask, because it is {by_name[name].type.name}; use bool", "mask"
        )
    elif name and by_name[name].writes:
        resolver.refuse(f"'{name}' cannot be the mask, because it is written; make it an in port", "mask")
    else:
        return by_name.get(name)
    return None


def _outside(
    values: Values,
    kernel: mm.Stencil,
    fields: Sequence[ir.Port],
    constant: Collection[ir.Port],
    parameters: Iterable[ir.Parameter],
) -> dict[ir.Port, ex.Expr]:
    """For those of the fields that have a constant edge. If none has, `fields` is empty."""
    if not fields and kernel.outside.strip():
        message = "outside is not used, because no edge is constant"
        values.report.add(kernel, "pattern", message, severity="warning", feature="outside")
    found: dict[ir.Port, ex.Expr] = {}
    try:
        given = ex.parse_list(kernel.outside)
        if fields and len(given) not in (0, 1, len(fields)):
            raise ex.ExpressionError(
                f"give one value, or one for each of the {len(fields)} fields that are read"
            )
        for number, port in enumerate(fields):
            if port not in constant:
                continue
            assert isinstance(port.type, Scalar)
            value = given[number % len(given)] if given else ex.Literal(False if port.type is BOOL else 0)
            found[port] = ex.convert(
                ex.resolve(value, values.with_constants(ir.scope_of(parameters))), port.type, port.name
            )
        reals = [isinstance(port.type, Scalar) and port.type.category == "float" for port in fields]
        if fields:
            values.check_divisions(
                kernel, "outside", ir.scope_of(parameters), reals if given[1:] else [all(reals)]
            )
    except ex.ExpressionError as error:
        values.report.add(kernel, "expression", f"in outside: {error}", feature="outside")
    return found


def _schedules(values: Values, kernel: mm.Stencil) -> dict[str, ir.Schedule]:
    found: dict[str, ir.Schedule] = {}
    for schedule in kernel.schedules:
        depth = None
        value = values.expression(schedule, "depth", {}, INT64) if schedule.depth.strip() else ex.INVALID
        if isinstance(value, ex.Literal) and 1 <= value.value <= MAX_DEPTH:
            depth = int(value.value)
        elif ex.is_valid(value):
            values.report.add(schedule, "pattern", f"the depth must be 1 to {MAX_DEPTH}", feature="depth")
        if schedule.platform.name in found:
            message = f"there is a schedule for {schedule.platform.name} already"
            values.report.add(schedule, "pattern", message, feature="platform")
        found[schedule.platform.name] = ir.Schedule(schedule.strategy.name, depth)
    return found
