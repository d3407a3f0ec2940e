"""Steps can only be done in place if both arrays of a pair hold the same in the cells that no step writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.recognize.grids import Axis
from mdd_gpu.importer.source.syntax import Variable

_BODY = """const long long start = {start};
const bool is_rim = {is_rim};
differs = 0;
// The cells of a row before the range, or all of them; then those after it.
for (long long x = lane; x < (is_rim ? nx : first_x); x += {lanes}) differs |= {unlike};
for (long long x = last_x + 1 + lane; x < nx; x += {lanes}) differs |= {unlike};"""
_LANES = 32  # threads for each row


def rim_comparison(name: str, axes: Sequence[Axis], pairs: Mapping[Variable, Variable]) -> Interface:
    made = Interface(mm.Routine(name=name, doc="Whether two arrays differ in a cell that no step writes."))
    *outer, _ = letters = ["z", "y", "x"][-len(axes) :]
    for letter, axis in zip(letters, axes, strict=True):
        for word, value in (("n", axis.size), ("first_", axis.first), ("last_", axis.last)):
            made.parameter(word + letter, "int64", value)
    shape, ports, unlike = ", ".join(f"n{each}" for each in letters), {}, []
    for number, pair in enumerate(pairs.items()):
        for label, array in zip(("new", "old"), pair, strict=True):
            port = mm.Port(name=f"{label}{number}", type=array.type.leaf.name, shape=shape)
            ports[port] = made.buffer(port, shape, array)
        a, b = f"new{number}[start + x]", f"old{number}[start + x]"
        unlike += [f"{a} != {b}", *[f"!signbit({a}) != !signbit({b})"] * (pair[0].type.leaf.kind == "float")]
    whole, rows = ", ".join(each.name for each in ports), "".join(f"n{each}, " for each in outer)
    port = mm.Port(name="differs", type="int32", shape=f"{rows}{_LANES}", direction=mm.Direction.OUT)
    ports[port] = parts = made.buffer(port, port.shape, None)
    body = _BODY.format(
        start=("0", "y * nx", "(z * ny + y) * nx")[len(outer)],
        is_rim=" || ".join(f"{each} < first_{each} || {each} > last_{each}" for each in outer) or "false",
        lanes=_LANES,
        unlike=" || ".join(unlike),
    )
    limits = [
        mm.Parameter(name=each.name, type="int64") for each in made.routine.parameters if "_" in each.name
    ]
    indices = ", ".join([*outer, "lane"])
    kernel = mm.Map(name=name, ports=list(ports), parameters=limits, whole=whole, indices=indices, body=body)
    flags, any_flag = mm.Port(name="parts", type="int32"), mm.Port(name="result", type="int32")
    any_flag.direction = mm.Direction.OUT
    any_of = mm.Reduce(name=f"{name}_any", operator=mm.Operator.BITOR, ports=[flags, any_flag])
    result = made.buffer(any_flag, "", "mdd_differs")
    made.routine.steps.extend([made.launch(kernel, ports.values()), made.launch(any_of, [parts, result])])
    return made
