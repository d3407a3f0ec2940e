"""The plan. Its steps are the program's, with every Transfer replaced by the copies that really happen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mdd_gpu.checks import program as ir


@dataclass(frozen=True, eq=False)
class Copy(ir.Step):
    """`key` is that of the Transfer that asked for the copy or, if it is `inferred`, of the buffer."""

    buffer: ir.Buffer
    to: ir.Side
    inferred: bool


@dataclass(frozen=True, eq=False)
class Synchronize(ir.Step):
    """Waits for the device, so that a routine does not return while its kernels can still fail."""


@dataclass(frozen=True)
class KernelUse:
    """One generated kernel. A port that is bound to constant memory names its buffer directly."""

    kernel: ir.Kernel
    constants: tuple[tuple[ir.Port, ir.Buffer], ...] = ()

    @staticmethod
    def of(launch: ir.Launch) -> KernelUse:
        bound = zip(launch.kernel.ports, launch.buffers, strict=True)
        return KernelUse(launch.kernel, tuple((port, buffer) for port, buffer in bound if buffer.is_constant))


@dataclass(frozen=True, eq=False)
class Procedure:
    """One generated function. It gets and returns each buffer of the routine's interface at its home."""

    routine: ir.Routine
    homes: Mapping[ir.Buffer, ir.Side]
    steps: tuple[ir.Step, ...]

    @property
    def is_public(self) -> bool:
        return ir.DEVICE not in self.homes.values()

    @property
    def calls_in_a_loop(self) -> bool:
        """If so, the temporaries of the called routines are worth keeping from one call to the next."""
        loops = (step for step in ir.walk(self.steps) if isinstance(step, ir.Loop))
        return any(isinstance(step, ir.Call) for step in ir.walk(loops))

    def storage(self) -> set[tuple[ir.Buffer, ir.Side]]:
        """The memory that the steps touch."""
        places = {(access.buffer, access.side) for access in ir.accesses_in(self.steps)}
        for step in ir.walk(self.steps):
            if isinstance(step, ir.Swap):
                places.update((buffer, side) for buffer in (step.first, step.second) for side in step.sides)
        return places


@dataclass(frozen=True, eq=False)
class Plan:
    program: ir.Program
    procedures: tuple[Procedure, ...]

    def kernel_uses(self) -> list[KernelUse]:
        """In the model's order. A kernel that nothing launches is generated all the same."""
        uses: dict[ir.Kernel, dict[KernelUse, None]] = {kernel: {} for kernel in self.program.kernels}
        for procedure in self.procedures:
            for step in ir.walk(procedure.steps):
                if isinstance(step, ir.Launch):
                    uses[step.kernel][KernelUse.of(step)] = None
        return [use for kernel, found in uses.items() for use in found or [KernelUse(kernel)]]


def copying(buffer: ir.Buffer, to: ir.Side, asked_by: ir.Transfer | None = None) -> Copy:
    accesses = (ir.Access(buffer, ir.other(to)), ir.Access(buffer, to, reads=False))
    if asked_by:
        return Copy(asked_by.key, asked_by.name, asked_by.doc, accesses, buffer, to, inferred=False)
    return Copy(buffer.key, "", "", accesses, buffer, to, inferred=True)
