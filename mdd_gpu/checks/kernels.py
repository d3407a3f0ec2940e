"""Resolves what all kinds of kernel have. The kind does the rest with it; see `ops`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.broadcasting import can_stretch
from mdd_gpu.checks.own_files import own_file
from mdd_gpu.checks.values import DEFAULT_INDICES, Values
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, Type
from mdd_gpu.model.tree import find_all
from mdd_gpu.ops import operation_of, shaping_ports
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import suggestion
from mdd_gpu.support.naming import snake_case, unique_name


def chosen_rank(kernel: mm.Kernel, connected: Mapping[mm.Port, ir.Buffer]) -> int | None:
    """None if the kernel says what its shapes are."""
    ports = shaping_ports(kernel)
    if not ports or any(port.shape.strip() for port in ports):
        return None
    return max((len(connected[port].shape) for port in ports if port in connected), default=1)


def port_ranks(kernel: mm.Kernel, connected: Mapping[mm.Port, ir.Buffer]) -> tuple[int | None, ...]:
    """A library step takes them from the buffers, for those of its ports that have no shape."""
    if not isinstance(kernel, mm.LibraryStep) or all(port.shape.strip() for port in kernel.ports):
        return ()
    return tuple(len(connected[port].shape) if port in connected else None for port in kernel.ports)


def awaits_rank(kernel: mm.Kernel) -> bool:
    """Whether it leaves the number of axes to its launches, and may be meant for more than one."""
    if port_ranks(kernel, {}):
        return True
    if chosen_rank(kernel, {}) is None:
        return False
    if isinstance(kernel, mm.Stencil):
        return True
    if isinstance(kernel, mm.Elementwise):
        words = {token.text for token in lexer.code_tokens(kernel.body)}
        words -= {member.name for member in find_all(kernel, mm.Named)}
        return len(lexer.split_names(kernel.indices)) > 1 or not words.isdisjoint(DEFAULT_INDICES[1:])
    return isinstance(kernel, mm.Fold) and kernel.axis.strip() not in ("", "0", "-1")


def resolve_kernel(values: Values, kernel: mm.Kernel, choices: ir.Choices) -> ir.Kernel | None:
    return operation_of(kernel).resolve(KernelResolver(values, kernel, choices), kernel)


class KernelResolver:
    """For one use of a kernel. A shaping port with no shape of its own gets that of the elements."""

    def __init__(self, values: Values, kernel: mm.Kernel, choices: ir.Choices) -> None:
        self.values, self.report, self.kernel, self.choices = values, values.report, kernel, choices
        self.part, self.kind = values.part(kernel), snake_case(type(kernel).__name__)
        self.taken = {member.name for member in find_all(kernel, mm.Named) if member is not kernel}
        declared = tuple(map(values.parameter, kernel.parameters))
        ports, extents = values.ports(kernel.ports, ir.scope_of(declared), self.taken)
        by_element, self.shaping = dict(zip(kernel.ports, ports, strict=True)), shaping_ports(kernel)
        rank = choices.rank or 0
        hidden = tuple(self.hidden_extent("n" if rank == 1 else f"n{axis}") for axis in range(rank))
        written_first = sorted(
            self.shaping, key=lambda port: (not by_element[port].writes, -len(by_element[port].shape))
        )
        leading = (
            written_first if isinstance(kernel, mm.Map) else self.shaping
        )  # a map may broadcast the others
        own_shapes = (by_element[port].shape for port in leading if port.shape.strip())
        self.shape = next(own_shapes, tuple(extent.reference for extent in hidden))
        self.ports = {
            element: replace(port, shape=self.shape) if element in self.shaping and not port.shape else port
            for element, port in by_element.items()
        }
        self.visible = extents + declared  # the parameters that the user has named
        self.parameters = hidden + self.visible

    def hidden_extent(self, wanted: str) -> ir.Parameter:
        name = unique_name(wanted, [*self.taken, *self.values.constants])
        self.taken.add(name)
        return ir.Parameter(self.report.keys[self.kernel], name, "", INT64)

    def own_file(self, feature: str) -> Path | None:
        return own_file(self.report, self.kernel, feature, getattr(self.kernel, feature).strip())

    def refuse(self, message: str, feature: str = "") -> None:
        self.report.add(self.kernel, "pattern", message, feature=feature)

    def require_result(self, whole: Collection[ir.Port] = ()) -> bool:
        if not (has_result := any(port.writes for port in self.ports.values() if port not in whole)):
            self.refuse(f"a {self.kind} needs an out or inout port")
        return has_result

    def scalars(
        self, parameters: Iterable[ir.Parameter], indices: Iterable[str] = ()
    ) -> list[ir.FunctionParameter]:
        """As parameters of the kernel's code."""
        taken = [
            ir.FunctionParameter(given.key, given.name, "", given.type, "scalar") for given in parameters
        ]
        return taken + [ir.FunctionParameter("", name, "", INT64, "scalar") for name in indices]

    def whole_ports(
        self, kernel: mm.Elementwise, *, broadcasts: bool = False, staggers: bool = False
    ) -> frozenset[ir.Port]:
        """All but the shaping ones, which are checked to have one shape, or staggered ones nearly so."""
        by_name = {port.name: port for port in kernel.ports}
        for name in lexer.split_names(kernel.whole):
            if name not in by_name:
                self.refuse(f"whole names '{name}', which is no port{suggestion(name, by_name)}", "whole")
            elif by_name[name].direction is not mm.Direction.IN:
                self.refuse(
                    f"'{name}' cannot be whole, because it is written; that needs a custom kernel", "whole"
                )
        for element in self.shaping:
            shape = self.ports[element].shape
            if broadcasts and element.direction is mm.Direction.IN and can_stretch(shape, self.shape):
                continue
            is_alike = len(shape) == len(self.shape) and None not in map(ex.difference, shape, self.shape)
            if staggers and is_alike:
                continue
            if shape != self.shape and ex.is_valid(*shape, *self.shape):
                wanted = f"[{ex.show_list(self.shape)}]"
                message = (
                    f"the {self.kind} goes through {wanted}; to index another shape, name this port in whole"
                )
                self.report.add(element, "pattern", message, feature="shape")
        return frozenset(port for element, port in self.ports.items() if element not in self.shaping)

    def element_code(
        self,
        kernel: mm.Elementwise,
        ports: Iterable[ir.Port],
        whole: Collection[ir.Port],
        returns: Type | None = None,
    ) -> tuple[tuple[str, ...], ir.Function]:
        """The names of the indices, and the body as a function that sees one element of these ports."""
        indices = self.values.indices(kernel, len(self.shape), kernel.body, self.taken)
        taken = []
        for port in ports:
            passing = "reference" if port.writes else "constant"
            taken.append(
                ir.FunctionParameter(port.key, port.name, "", port.type, "read" if port in whole else passing)
            )
        taken += self.scalars(self.parameters, indices)
        return indices, ir.Function(
            *self.part, returns, tuple(taken), kernel.body, "element", choices=self.choices
        )
