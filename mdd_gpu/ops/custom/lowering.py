"""The grid of a custom kernel, and what the host works out for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from mdd_gpu.cfront.library import ABOUT_THREADS
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.ops.launchers import ONE, LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting

_MOST_BLOCKS = 65535  # along y and z, where grids are limited


@dataclass(frozen=True)
class KernelUse:
    """One generated custom kernel."""

    kernel: ir.CustomKernel
    constants: tuple[tuple[ir.Port, ir.Buffer], ...] = ()


@dataclass(frozen=True)
class CustomCode:
    use: KernelUse
    knows_threads: bool  # whether it depends on blocks and threads, and not only on its indices
    known_axes: Sequence[int]  # whose extents the kernel needs
    worked_out: Mapping[ex.Expr, str]  # the parameter for each extent that the host has to work out
    first_blocks: Mapping[int, str]  # by axis, the parameter that says where a part of the grid starts
    dynamic_shared: tuple[ir.Array, ...]  # in their order in memory


def _is_plain(expression: ex.Expr) -> bool:
    """Whether device code can spell it with operators alone."""
    if not isinstance(expression, ex.Operation):
        return isinstance(expression, ex.Name | ex.Literal)
    if expression.operator in ("/", "%") and not isinstance(expression.operands[1], ex.Literal):
        return False
    return expression.operator in ("+", "-", "*", "/", "%") and all(map(_is_plain, expression.operands))


def lower_custom(setting: Setting, use: KernelUse) -> host.Launcher:
    program, platform, kernel = setting.program, setting.platform, use.kernel
    ports = (port for port in kernel.ports if port not in dict(use.constants))
    parameters: list[host.Variable] = [host.Array(port.name, port.type, port.writes) for port in ports]
    parameters += (parameter.reference for parameter in kernel.parameters)
    build = LauncherBuilder(labels=(parameter.name for parameter in parameters))

    knows_threads = not kernel.guard or bool(kernel.shared or ABOUT_THREADS & program.library_of(kernel))
    split_axes = range(len(kernel.range) - 1 if platform.limits_grids else 0)
    known_axes = set(kernel.guarded_axes if knows_threads or not platform.runs_on_host else ())
    if "gridDim" in program.facts_of(kernel).library:
        known_axes.update(split_axes)
    # By falling alignment, so that none needs padding.
    sized = (array for array in kernel.shared if array.constant_bytes is None)
    shared = tuple(sorted(sized, key=lambda array: -array.type.alignment))
    needed = {kernel.range[axis]: f"{kernel.indices[axis]}_end" for axis in sorted(known_axes)}
    needed |= {ex.product(array.shape): f"{array.name}_length" for array in shared[:-1]}
    worked_out = {extent: build.number(name) for extent, name in needed.items() if not _is_plain(extent)}
    arguments = [*passed(parameters), *(host.Argument(name, extent) for extent, name in worked_out.items())]

    first_blocks: dict[int, str] = {}
    if platform.runs_on_host or not kernel.range:
        build.add(host.Start(tuple(arguments), (ONE,), (ONE,)))
    else:
        blocks = _count_blocks(build, kernel, split_axes)
        if split_axes:
            build.add(
                host.Remark("One launch, unless the range needs more blocks along y or z than a grid has.")
            )
        with ExitStack() as loops:
            for axis in split_axes:
                first = build.number(f"first_block_{letter_of(kernel, axis)}")
                loops.enter_context(build.inside(partial(host.For, first, blocks[axis], _MOST_BLOCKS)))
                part = formula("min(all - first, most)", all=blocks[axis], first=first, most=_MOST_BLOCKS)
                blocks[axis] = build.let(f"part_{letter_of(kernel, axis)}", part)
                arguments.append(host.Argument(ex.Name(first.name, SCALARS["uint32"]), first))
                first_blocks[axis] = first.name
            build.add(
                host.Start(tuple(arguments), tuple(blocks[::-1]), tuple(map(ex.Literal, kernel.block[::-1])))
            )
    names = {extent: name.name for extent, name in worked_out.items()}
    code = CustomCode(use, knows_threads, sorted(known_axes), names, first_blocks, shared)
    return build.finish(kernel.name, parameters, code)


def letter_of(kernel: ir.CustomKernel, axis: int) -> str:
    return "xyz"[len(kernel.range) - 1 - axis]


def _count_blocks(build: LauncherBuilder, kernel: ir.CustomKernel, split_axes: range) -> list[ex.Expr]:
    """Along each axis, slowest first."""
    blocks: list[ex.Expr] = []
    for axis, (extent, threads) in enumerate(zip(kernel.range, kernel.block, strict=True)):
        name = f"blocks_{letter_of(kernel, axis)}" if len(kernel.range) > 1 else "blocks"
        count = formula("ceil_div(extent, threads)", extent=extent, threads=threads)
        if axis in split_axes:  # the body sees all parts as one grid, whose size has to fit
            count = ex.Convert(SCALARS["int32"], f"gridDim.{letter_of(kernel, axis)}", (count,))
        blocks.append(build.let(name, count))
    build.add(host.Stop(any_is_empty(blocks)))
    return blocks
