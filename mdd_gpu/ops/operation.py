"""What a kind of kernel supplies. Its traits and effects are those of its class of `ir.Kernel`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Expr
from mdd_gpu.platforms import Platform
from mdd_gpu.support.lexer import split_names

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

ElementT = TypeVar("ElementT", bound=mm.Kernel)
UseT = TypeVar("UseT", bound=Hashable)


def ports_not_whole(element: mm.Elementwise) -> list[mm.Port]:
    whole = split_names(element.whole)
    return [port for port in element.ports if port.name not in whole]


@dataclass(frozen=True)
class Setting:
    """What launches are lowered for."""

    program: ir.Program
    platform: Platform

    def is_constant(self, buffer: ir.Buffer) -> bool:
        """A kernel names a buffer in constant memory directly, and takes no argument for it."""
        return buffer.is_constant and self.platform.has_constant_memory

    def constant_ports(self, launch: ir.Launch) -> tuple[tuple[ir.Port, ir.Buffer], ...]:
        bound = zip(launch.kernel.ports, launch.buffers, strict=True)
        return tuple((port, buffer) for port, buffer in bound if self.is_constant(buffer))


class Binding(NamedTuple, Generic[UseT]):
    """Steps with equal uses share a launcher. The rest is what this step gives it."""

    use: UseT
    buffers: tuple[ir.Buffer, ...]
    arguments: tuple[Expr, ...]


class Operation(ABC, Generic[ElementT, UseT]):
    element: ClassVar[type[mm.Kernel]]
    kernel: ClassVar[type[ir.Kernel]]

    @abstractmethod
    def shaping_ports(self, element: ElementT) -> list[mm.Port]:
        """Those that have the shape of the elements which it goes through. They may leave it empty."""

    @abstractmethod
    def resolve(self, resolver: KernelResolver, element: ElementT) -> ir.Kernel | None:
        """Reports what is wrong. None if that leaves nothing to check its launches against."""

    def summary(self, element: ElementT) -> str:
        """For a kind with no body: what it computes, in one line and in the names of its ports."""
        return ""

    @abstractmethod
    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[UseT]:
        """For a step of a plan whose last launch is of this kind."""

    @abstractmethod
    def lower(self, setting: Setting, use: UseT) -> host.Launcher:
        """The scratch memory, grids and loops of a use."""
