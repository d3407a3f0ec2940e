"""Hands most turns of a time loop to one routine, which does several of them for each pass over memory.

The user's loop then does the last turns itself, and so leaves every array and pointer as it always did.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.imported_twins import mark_as_twin
from mdd_gpu.importer.analysis.clauses import Clauses
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.terms import Term, operation, parameter
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.emit.calls import Glue
from mdd_gpu.importer.emit.definitions import Definitions, Scope
from mdd_gpu.importer.emit.expectations import expectations
from mdd_gpu.importer.emit.kernels import KernelMaker
from mdd_gpu.importer.emit.offloads import Offload, pointers_to_test
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.emit.sequences import Joiner
from mdd_gpu.importer.emit.unwritten_cells import rim_comparison
from mdd_gpu.importer.recognize.grids import Grid
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.scalars import Scalars
from mdd_gpu.importer.recognize.time_steps import Copy, Sweep, TimeSteps
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, Function, Node, RefusedError


def repeats_a_stencil(loop: Node, offloads: Mapping[Node, Offload]) -> bool:
    """Whether one stands in its body, or in a function that this calls, with no other loop between."""
    pending, seen = [loop.children[3]], set[Function]()
    while pending:
        node = pending.pop()
        if node in offloads and offloads[node].grid:
            return True
        if node.kind not in LOOPS:
            pending += node.children
        if node.kind == "call" and node.function and node.function not in seen:
            seen.add(node.function)
            pending.append(node.function.body)
    return False


def make_time_loop(
    program: Program, loop: Node, offloads: Mapping[Node, Offload], definitions: Definitions, name: str
) -> Offload:
    found = TimeSteps(program, loop, {node: offload.nest for node, offload in offloads.items()})
    definitions.used.clear()
    maker = _TimeLoopMaker(found, definitions, name)
    offload = maker.offload()
    maker.mark_twins(offloads)
    known = {fact for sweep in found.sweeps for fact in offloads[sweep.original.loop].expectations}
    offload.expectations = [fact for fact in expectations(found.names, ()) if fact not in known]
    return offload


class _TimeLoopMaker:
    def __init__(self, found: TimeSteps, definitions: Definitions, name: str) -> None:
        self.found, self.definitions, self.name = found, definitions, name
        self.time = parameter(found.head.variable)  # as the steps see the counter
        self.stride = found.turns.count * found.head.step.offset  # by which the counter moves in a round
        self.kernels: dict[Sweep, list[mm.Kernel]] = {}

    # The routine

    def routine(self) -> Interface:
        found, loop = self.found, self.found.loop
        joiner = Joiner(
            self.name, f"All but the last steps of the loop at line {loop.line} of {loop.file.path.name}."
        )
        steps = found.steps[:1] if found.pairs else found.steps
        launches = []
        for number, step in enumerate(steps, 1):
            name = f"{self.name}_step{number}" if len(steps) > 1 else self.name
            launches += joiner.add(
                self.sweep(step, name) if isinstance(step, Sweep) else self.copy(step, name)
            )
        made, repeat = joiner.made, mm.Loop(name="time steps", steps=launches)
        if found.head.variable in made.values:
            position = made.values.index(found.head.variable)
            first, repeat.counter = made.routine.parameters[position].name, joiner.free("turn")
            made.values[position] = found.head.first
            for argument in (argument for launch in launches for argument in launch.arguments):
                if argument.value == first:
                    argument.value = f"{first} + {repeat.counter}" + (
                        f" * {self.stride}" if self.stride != 1 else ""
                    )
        repeat.count = joiner.free("steps")
        made.routine.parameters.append(mm.Parameter(name=repeat.count, type="int64"))
        made.routine.steps.append(repeat)
        made.shapes |= {new: made.shapes[old] for new, old in found.pairs.items()}
        return made

    def sweep(self, step: Sweep, name: str) -> Interface:
        made = KernelMaker(step.nest, self.definitions, name, step.grid, self.found.pairs).make()
        self.kernels[step] = made.kernels
        return made

    def copy(self, step: Copy, name: str) -> Interface:
        made, shape = Interface(mm.Routine(name=name)), []
        for letter, extent in zip("zyx"[-len(self.found.extents) :], self.found.extents, strict=True):
            is_known = extent.constant is not None
            shape.append(str(extent.offset) if is_known else made.parameter(f"n{letter}", "int64", extent))
        of = step.source.type.leaf.name
        source, target = (
            mm.Port(name="source", type=of),
            mm.Port(name="target", type=of, direction=mm.Direction.OUT),
        )
        kernel = mm.Map(name=name, ports=[source, target], body="target = source;")
        sides = ((source, step.source), (target, step.target))
        buffers = [made.buffer(port, ", ".join(shape), array, array.name) for port, array in sides]
        made.routine.steps.append(made.launch(kernel, buffers))
        return made

    def mark_twins(self, offloads: Mapping[Node, Offload]) -> None:
        """All kernels that come from one nest, or from two that are taken for one."""
        groups: dict[Node | None, list[mm.Kernel]] = {}
        found = self.found
        for sweep in found.sweeps[: found.steps_a_round] if found.pairs else found.sweeps:
            loop = sweep.original.loop
            kernels = [*self.kernels.get(sweep, ()), *offloads[loop].made[0].kernels]
            groups.setdefault(None if found.pairs else loop, []).extend(kernels)
        for number, kernels in enumerate(groups.values(), 1):
            for kernel in dict.fromkeys(kernels):
                mark_as_twin(kernel, self.name if len(groups) == 1 else f"{self.name}_{number}")

    # The call

    def accesses(self) -> Iterator[Access]:
        """Those of all rounds."""
        head, turns = self.found.head, self.found.turns.count
        counter = replace(
            head.counter, operands=(head.first, head.limit - head.step * (turns - 1), head.step)
        )
        at = {self.time.atoms[0]: Term.of(counter)}
        for step in self.found.steps:
            if isinstance(step, Sweep):
                for access in step.nest.run.accesses:
                    subscripts = tuple(term.substituted(at) for term in access.subscripts)
                    yield replace(access, subscripts=subscripts, counters=(counter, *access.counters))
                continue
            for array in (step.source, step.target):
                for end in (Term(), self.found.cells - 1):
                    writes = array is step.target
                    yield Access(
                        step.node, array, (end,), (), not writes, writes, (counter,), (), True, False
                    )

    def whole(self) -> tuple[Nest, Grid]:
        """The loop as one nest, for what the call has to know of its arrays."""
        found, sweeps = self.found, self.found.sweeps
        names = copy(found.names)
        names.inner, names.guards = set(), [guard for sweep in sweeps for guard in sweep.nest.names.guards]
        nest = Nest(names, Clauses(), [found.head], Execution(names), Scalars())
        nest.run.accesses = list(self.accesses())
        for access in nest.run.accesses:
            nest.arrays.setdefault(access.array, []).append(access)
        along = zip(*(sweep.grid.axes for sweep in sweeps), strict=True)
        grid = Grid([min(axes, key=lambda axis: axis.is_whole) for axes in along], needs=list(found.needs))
        for sweep in sweeps:
            grid.offsets |= sweep.grid.offsets
            grid.checks += [*sweep.grid.checks, *sweep.nest.checks]
            grid.needs += [*sweep.grid.needs, *sweep.nest.run.ranges.needs]
            grid.needs += (
                need for head in sweep.nest.heads for need in (*head.needs, count_of(head.counter) - 1)
            )
        counters = {
            counter for sweep in sweeps for access in sweep.nest.run.accesses for counter in access.counters
        }
        bounds = (term for counter in counters for term in counter.operands)
        tested = (
            *found.extents,
            *grid.needs,
            *bounds,
            *(term for check in grid.checks for term in check.terms),
        )
        if any(self.time.atoms[0] in term.leaves for term in tested):
            raise RefusedError(f"the cells of a step depend on its counter '{found.head.variable.name}'")
        return nest, grid

    def offload(self) -> Offload:
        found, head, (nest, grid) = self.found, self.found.head, self.whole()
        made, scope = self.routine(), Scope(self.definitions, found.names)
        glue = Glue(nest, scope, grid)
        glue.decline = "0"  # the steps can still run on the device, one by one
        rounds, turns = scope.fresh("rounds"), found.turns.count
        glue.pieces = [sweep.nest for sweep in found.sweeps]
        glue.steps = operation("/", count_of(head.counter), Term.of(turns))
        tests, entries = glue.preparation(made.shapes, found.written)
        count = glue.term(count_of(head.counter) - (turns if found.turns.has_branches else 1))
        before = [
            f"const long long {rounds} = {count if turns == 1 else f'({count}) / {turns}'};",
            f"if (!({' && '.join([f'{rounds} > 0', *tests])})) return 0;",
        ]
        steps = found.steps_a_round if found.pairs else 1
        routines, work = [made], [glue.call(made, [rounds if steps == 1 else f"{rounds} * {steps}"])]
        done = rounds if self.stride == 1 else f"{rounds} * {self.stride}"
        axes = found.sweeps[0].grid.axes
        if found.pairs and found.fills_rims and not all(axis.is_whole for axis in axes):
            routines.append(rim_comparison(f"{self.name}_rims", axes, found.pairs))
            work = ["int mdd_differs;", glue.call(routines[1]), f"if (!mdd_differs) {work[0]}"]
            done = f"mdd_differs ? 0 : {done}"
        work += ["mdd_release();", f"return {done};"]
        prototype, definition, arguments = glue.function(
            f"mdd_{self.name}", "long long", before, entries, work
        )
        used = list(self.definitions.used)
        offload = Offload(found.loop, nest, grid, routines, used, prototype, definition, arguments, [])
        offload.conditions = pointers_to_test(nest, scope)
        if re.search(rf"\b{head.variable.name}\b", " ".join([*arguments, *offload.conditions])):
            raise RefusedError(f"the arrays or bounds of a step depend on its counter '{head.variable.name}'")
        offload.pieces = list(glue.pieces)
        return offload
