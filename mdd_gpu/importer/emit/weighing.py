"""The C with which a loop's function asks whether the device pays; `runtime/common/weighing.cpp` answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.dependence import flat_index
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term, spelled
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.emit.kernels import thread_order
from mdd_gpu.importer.emit.places import plain_name
from mdd_gpu.importer.emit.work import Estimator, Work
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import LOOPS, Variable

COSTS = "static const mdd_costs costs = {MDD_COSTS, .edited = MDD_EDITED};"
OPERATIONS = "mdd_operations"


# On cpu: a kernel's time on one core over that of the loop, and the iterations from which it uses all cores.
_BLOCKED, _EVEN, _UNEVEN = (0.5, 32768), (1.0, 32768), (1.1, 512)
_THREAD_BY_THREAD, _LONG_THREADS, _ATOMIC = (3.0, 1024), (1.1, 1024), (20.0, 1024)
_WITH_STEPS = {mm.ReduceByIndex: 35.0, mm.Scan: 6.0, mm.Histogram: 4.0, mm.Select: 3.0}  # the slowest first
_IF_LARGE = (1.0, 1 << 18)  # for grids whose edges cost too much while their rows are short
_PRODUCT = (0.3, 32768)
_JUMP = 4  # how much longer it takes a core to walk across rows than along them


def busiest(nests: Sequence[Nest]) -> Nest:
    """The one with the most loops."""
    return max(nests, key=lambda nest: max((len(access.counters) for access in nest.run.accesses), default=0))


def has_inner_loops(nest: Nest) -> bool:
    bodies = (nest.body.walk(), *(function.nodes for function in nest.names.functions))
    return any(node.kind in LOOPS for nodes in bodies for node in nodes)


def _stride(nest: Nest, access: Access, axis: Head) -> int:
    """Between neighbouring threads: 0, 1, or 2 for more, and for an index that comes from the data."""
    index = flat_index(nest.names, access)
    moving = (atom for atom in index.atoms if axis.counter in atom.leaves)  # also a clamp or a remainder
    steps = [(index.factor_of(atom) * axis.step).constant for atom in moving]
    return (
        max((2 if step is None else min(abs(step), 2) for step in steps), default=0) if index.is_known else 2
    )


def uncoalesced(nest: Nest) -> list[Access]:
    axis = thread_order(nest)[-1]
    return [access for access in nest.run.accesses if _stride(nest, access, axis) > 1]


def is_scattered(nest: Nest) -> bool:
    """Whether at least half of the busiest accesses jump, apart from those that an inner loop stays on."""
    axis, depth = thread_order(nest)[-1], max((len(each.counters) for each in nest.run.accesses), default=0)
    deepest = [
        (each, flat_index(nest.names, each)) for each in nest.run.accesses if len(each.counters) == depth
    ]
    strides = [
        _stride(nest, access, axis)
        for access, index in deepest
        if index.is_known and (depth <= len(nest.heads) or index.factor_of(access.counters[-1]).constant != 0)
    ]
    return strides.count(2) >= max(strides.count(1), 1)


def has_team(nest: Nest) -> bool:
    return any(pragma.shares_out_a_loop for pragma in nest.loop.pragmas)


def _time_of_walking(nest: Nest, last_axis: Head) -> float:
    """Of the accesses in the innermost loops, as a core runs them."""
    depth = max((len(access.counters) for access in nest.run.accesses), default=0)
    steps = [
        flat_index(nest.names, access).factor_of(
            access.counters[-1] if depth > len(nest.heads) else last_axis.counter
        )
        for access in nest.run.accesses
        if len(access.counters) == depth
    ]
    return _JUMP if any(step.constant is None or abs(step.offset) > 8 for step in steps) else 1


@dataclass
class Weighing:
    nest: Nest
    pieces: Sequence[Nest]  # those of its kernels
    kernels: Sequence[mm.Kernel]
    name: str
    can_name: Callable[[Variable], bool]
    steps: Term | None  # how often a time loop runs all of its pieces

    @property
    def record(self) -> str:
        return f"mdd_loop_{self.name}"

    @property
    def has_product(self) -> bool:
        return any(isinstance(kernel, mm.Matmul) for kernel in self.kernels)

    def _estimator(self, nest: Nest) -> Estimator:
        return Estimator(
            nest, lambda term: all(each.variable and self.can_name(each.variable) for each in term.leaves)
        )

    def _on_cores(self) -> tuple[float, int]:
        piece = busiest(self.pieces)
        is_custom = any(isinstance(kernel, mm.CustomKernel) for kernel in self.kernels)
        if self.steps:  # in three dimensions, or with several stencils, blocking does not always gain
            return _BLOCKED if len(self.kernels) == 1 and len(piece.heads) < 3 else _IF_LARGE
        if self.has_product:
            return _PRODUCT
        if piece.atomics or any(each.length for each in piece.scalars.reductions):
            return _ATOMIC
        for kind, time in _WITH_STEPS.items():
            if any(isinstance(kernel, kind) for kernel in self.kernels):
                return time, _EVEN[1]
        if isinstance(self.kernels[0], mm.Stencil) and len(piece.heads) == 3:
            time, least = _IF_LARGE
        elif not has_inner_loops(piece) or isinstance(self.kernels[0], mm.Stencil):
            time, least = _THREAD_BY_THREAD if is_custom else _EVEN
        else:
            time, least = _LONG_THREADS if is_custom else _UNEVEN
        own = _time_of_walking(piece, (thread_order(piece) if is_custom else piece.heads)[-1])
        return time * max(own / _time_of_walking(self.nest, self.nest.heads[-1]), 1), least

    def description(self) -> list[str]:
        """The fields of its mdd_loop."""
        nest, (relative_time, least_shared) = self.nest, self._on_cores()
        traits = {
            "MDD_TEAM": has_team(busiest(self.pieces) if self.steps else nest),
            "MDD_RESULT": bool(nest.scalars.reductions),
            "MDD_SCATTERED": is_scattered(busiest(self.pieces)),
            "MDD_FORCED": bool(nest.scalars.warnings),
            "MDD_SHORTCUT": bool(self.steps),
            "MDD_LIBRARY": self.has_product,
        }
        named = " | ".join(name for name, has in traits.items() if has)
        return [
            f'"{self.name}"',
            f'"{plain_name(nest.loop.file.path.name)}:{nest.loop.line}"',
            "&costs",
            *([f".traits = {named}"] if named else []),
            f".relative_time = {relative_time:g}",
            f".least_shared = {least_shared}",
        ]

    def question(self, name: Callable[[Variable], str], table: str, count: int) -> list[str]:
        parallel = self._estimator(busiest(self.pieces)).parallel()
        launches = Work(1).times(self.steps) if self.steps else Work(len(self.kernels))
        fields = [OPERATIONS, _formula(parallel, name), _formula(launches, name)]
        return [
            f"const mdd_work mdd_all = {{{', '.join(fields)}}};",
            f"if (!mdd_pays(&{self.record}, mdd_all, {table}, {count})) return 0;",
        ]

    def gate(
        self,
        name: Callable[[Variable], str],
        call: Callable[[Sequence[str]], str],
        returns: str,
        parameters: Sequence[str],
        results: Mapping[str, str],
    ) -> Iterator[str]:
        """The body of the function that the program calls, which its compiler sees.

        It passes on copies of the `results`, whose types are given, so that the program's own variables can
        stay in registers.
        """
        nests = self.pieces if self.steps else [self.nest]
        operations = sum((self._estimator(nest).operations() for nest in nests), Work())
        operations = operations.times(self.steps or Term.of(1))
        yield f"const double {OPERATIONS} = {_formula(operations, name)};"
        yield f"if (mdd_is_small(&{self.record}, {OPERATIONS})) return 0;"
        words = [OPERATIONS, *(f"&mdd_{each}" if each in results else each for each in parameters)]
        if not results:
            yield f"return {call(words)};"
            return
        yield from (f"{of} mdd_{each} = *{each};" for each, of in results.items())
        yield f"const {returns} mdd_done = {call(words)};"
        yield from (f"*{each} = mdd_{each};" for each in results)
        yield "return mdd_done;"


def _formula(work: Work, name: Callable[[Variable], str]) -> str:
    return work.spelled(lambda count: f"mdd_trips({spelled(count, name)})")
