"""A product's launcher. In the plain kernel a block makes a tile of the result, and a thread 4 × 4 of it."""

from __future__ import annotations

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import FLOAT32, Scalar
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.library_steps import StepBuilder, StepCode, given
from mdd_gpu.ops.matmul.resolving import Matmul
from mdd_gpu.platforms import Platform

_EACH = 4  # rows and columns of a thread
_THREADS_ACROSS = 16
_DEPTH = 16  # of the slices of both matrices that a block holds


def lower_matmul(platform: Platform, kernel: Matmul, build: StepBuilder) -> StepCode:
    a, b, c = build.arrays
    m, n, k = (
        build.named(name, build.own(size))
        for name, size in (("m", kernel.m), ("n", kernel.n), ("k", kernel.k))
    )
    batch = build.named("batch", build.own(ex.product(kernel.batch))) if kernel.batch else ONE
    build.stop_if_empty(batch, m, n)
    a_stride, b_stride = (
        formula("k * other", k=k, other=other) if len(port.shape) > 2 else ex.Literal(0)
        for port, other in zip(kernel.ports, (m, n), strict=False)
    )
    adds = kernel.ports[2].reads
    arguments = (kernel.name, *kernel.forms, m, n, k, a, a_stride, b, b_stride, c, batch, ex.Literal(adds))
    rows, columns = platform.block_threads // _THREADS_ACROSS * _EACH, _THREADS_ACROSS * _EACH
    with build.unless_library(platform.libraries.get("blas"), host.Invoke("blas", "gemm", arguments)):
        if platform.runs_on_host:
            build.add(host.Invoke("plain_product", "gemm", arguments[1:]))
        else:
            tiles = formula(
                "batch * ceil_div(m, rows) * ceil_div(n, columns)",
                batch=batch,
                m=m,
                n=n,
                rows=rows,
                columns=columns,
            )
            passed = given(a=a, b=b, c=c, m=m, n=n, k=k, a_stride=a_stride, b_stride=b_stride)
            build.add(host.Start(passed, (tiles,), (ex.Literal(platform.block_threads),)))
    options: dict[str, bool | int | str] = {
        "a_form": kernel.forms[0],
        "b_form": kernel.forms[1],
        "adds": adds,
        "rows": rows,
        "columns": columns,
        "depth": _DEPTH,
        "each": _EACH,
    }
    sums = FLOAT32 if isinstance(c.type, Scalar) and c.type.is_half else c.type
    return StepCode(kernel, {"operand": a.type, "result": c.type, "sum": sums}, options)
