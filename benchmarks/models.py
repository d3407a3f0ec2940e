"""Models that the benchmarks share."""

from mdd_gpu import metamodel as mm


def chain(launches: int) -> mm.Application:
    """Distinct kernels, each of which reads the buffer that the one before it wrote."""
    routine = mm.Routine(name="chain", parameters=[mm.Parameter(name="n", type="int64", default="1000")])
    application = mm.Application(name="chain", routines=[routine])
    source = mm.Buffer(name="b0", shape="n", role=mm.Role.INPUT, initializer="i")
    routine.buffers.append(source)
    for number in range(1, launches + 1):
        x, y = mm.Port(name="x", shape="n"), mm.Port(name="y", shape="n", direction=mm.Direction.OUT)
        kernel = mm.CustomKernel(name=f"k{number}", ports=[x, y], body=f"y[i] = x[i] + {number};")
        result = mm.Buffer(name=f"b{number}", shape="n")
        bindings = [mm.Binding(port=x, buffer=source), mm.Binding(port=y, buffer=result)]
        application.kernels.append(kernel)
        routine.buffers.append(result)
        routine.steps.append(mm.Launch(kernel=kernel, bindings=bindings))
        source = result
    source.role = mm.Role.OUTPUT
    return application
