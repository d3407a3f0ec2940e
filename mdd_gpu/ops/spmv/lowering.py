"""The launchers of a sparse product, and of the check of its matrix."""

from __future__ import annotations

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.library_steps import StepBuilder, StepCode, given
from mdd_gpu.ops.spmv.resolving import Spmv
from mdd_gpu.platforms import Platform


def _sizes(kernel: Spmv, build: StepBuilder) -> list[ex.Expr]:
    return [build.own(size) for size in (kernel.rows, kernel.width, kernel.entries)]


def lower_product(platform: Platform, kernel: Spmv, build: StepBuilder) -> StepCode:
    starts, columns, values, x, y = build.arrays
    rows, width, entries = _sizes(kernel, build)
    build.stop_if_empty(rows)
    adds, threads = kernel.ports[-1].reads, platform.block_threads
    arguments = (rows, width, entries, *build.arrays, ex.Literal(adds))
    with build.unless_library(
        platform.libraries.get("sparse"), host.Invoke("sparse", "spmv", (kernel.name, *arguments))
    ):
        if platform.runs_on_host:
            build.add(host.Invoke("plain_sparse", "spmv", arguments))
        else:
            build.add(host.Remark("Longer rows get more threads each."))
            lanes = build.let(
                "lanes", formula("e / r > 48 ? 32 : e / r > 12 ? 8 : e / r > 3 ? 2 : 1", e=entries, r=rows)
            )
            blocks = formula("ceil_div(rows * lanes, threads)", rows=rows, lanes=lanes, threads=threads)
            passed = given(starts=starts, columns=columns, values=values, x=x, y=y, rows=rows, lanes=lanes)
            build.add(host.Start(passed, (blocks,), (ex.Literal(threads),)))
    return StepCode(kernel, {"number": y.type}, {"adds": adds})


def lower_check(platform: Platform, kernel: Spmv, build: StepBuilder) -> StepCode:
    starts, columns = build.arrays
    rows, width, entries = _sizes(kernel, build)
    faults = build.scratch(kernel.checks_for, build.label("faults"), SCALARS["int32"], ex.Literal(2))
    build.add(host.Clear(faults))
    if platform.runs_on_host:
        build.add(host.Invoke("plain_sparse", "find_faults", (rows, width, entries, starts, columns, faults)))
    else:
        threads = platform.block_threads
        blocks = formula(
            "ceil_div(max(rows + 1, entries), threads)", rows=rows, entries=entries, threads=threads
        )
        passed = given(starts=starts, columns=columns, faults=faults, rows=rows, width=width, entries=entries)
        build.add(host.Start(passed, (blocks,), (ex.Literal(threads),), "faults", "same_items"))
    names = (port.name for port in kernel.ports)
    build.add(
        host.Invoke("sparse_faults", "require_none", (faults, kernel.checks_for, *names, width, entries))
    )
    return StepCode(kernel)
