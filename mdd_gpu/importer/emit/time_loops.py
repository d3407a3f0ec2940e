"""Recognises a loop that only repeats a stencil, and hands most of its steps to one routine.

The routine advances the current arrays in place, which lets it do several steps for each pass over memory.
The user's loop then does the last one or two itself, and so leaves every array and pointer as it always did.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.imported_twins import mark_as_twin
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.emit.calls import Glue
from mdd_gpu.importer.emit.definitions import Definitions
from mdd_gpu.importer.emit.expectations import expectations
from mdd_gpu.importer.emit.kernels import KernelMaker, is_overwritten
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.unwritten_cells import rim_comparison
from mdd_gpu.importer.recognize.grids import Axis
from mdd_gpu.importer.recognize.host_values import host_head, host_value
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable

_Pairs = dict[Variable, Variable]  # for each array that a step writes, the one that it then becomes


def _bare(node: Node) -> Node:
    return _bare(node.children[0]) if node.kind == "cast" else node


def _swapped(names: Names, statements: Sequence[Node]) -> _Pairs | None:
    """What statements do that only exchange pairs of pointers.

    Any other pointer that they set gets its value anew in each step, and so from the last step alone.
    """
    held: dict[Variable, Variable] = {}
    for node in (
        each
        for statement in statements
        for each in (statement.children if statement.kind == "declarations" else [statement])
    ):
        if node.kind == "declare" and not node.children:
            continue
        target = (
            node.variable
            if node.kind == "declare"
            else names.of(node.children[0])
            if node.operator == "="
            else None
        )
        source = names.of(_bare(node.children[-1])) if target else None
        if not (target and source and target.type.kind == "pointer"):
            return None
        held[target] = held.get(source, source)
    pairs = {
        source: target
        for target, source in held.items()
        if held.get(source) is target and source is not target
    }
    for target, source in held.items():
        if target not in pairs and (target.may_be_aliased or (source in held and source not in pairs)):
            return None
    return pairs


class _TimeLoop:
    def __init__(self, program: Program, loop: Node, offloads: Mapping[Node, Offload]) -> None:
        self.names, self.loop, self.offloads = Names(program, loop), loop, offloads
        statements = loop.children[3].statements
        step = offloads.get(statements[0]) if statements else None
        if not (step and step.grid):
            raise RefusedError("its first statement is no stencil")
        self.step, self.nest, self.grid = step, step.nest, step.grid
        self.head = self.read_head()
        self.needs = list(self.head.needs)
        self.stride, self.compares_rims = 1, True  # a stride of 2 keeps two arrays in their roles
        self.steps_a_turn = 1
        self.pairs = self.read_rest(statements[1:])

    def read_head(self) -> Head:
        names = self.names
        head = host_head(names, self.loop)
        if (
            not all(each.is_invariant for each in head.counter.operands)
            or head.step.constant is None
            or head.start.kind not in ("number", "name")
            or any(each.operator == "," for each in self.loop.children[0:3:2])
        ):
            raise RefusedError("its number of steps is not plain to see")
        if (
            any(each.is_within(head.body) for each in names.mentions[head.variable])
            or self.loop.file.text[self.loop.start :][:3] != "for"
        ):
            raise RefusedError(f"a step uses its counter '{head.variable.name}'")
        return head

    def read_rest(self, rest: Sequence[Node]) -> _Pairs:
        nest = self.nest
        written = {each for each in nest.arrays if nest.is_written(each)}
        if nest.scalars.reductions or nest.live_counters or self.step.conditions or not nest.is_proved:
            raise RefusedError("each step has a result that the host needs")
        pairs = self.copied(rest) or self.mirrored(rest)
        if pairs is None and (pairs := _swapped(self.names, rest)):
            others = {each for pair in pairs.items() for each in pair}
            pairs, self.stride = {a: b for a, b in pairs.items() if a in written}, 2
            pairs = pairs if others == {*pairs, *pairs.values()} else None
        if not pairs or pairs.keys() != written or len(set(pairs.values())) != len(pairs):
            raise RefusedError("the rest of a step is not just a swap or a copy back")
        for new, old in pairs.items():
            if (
                old in written
                or old not in self.grid.fields
                or old.type.leaf.name != new.type.leaf.name
                or not is_overwritten(nest, new)
            ):
                raise RefusedError(f"'{new.spelled}' is not simply the next value of '{old.spelled}'")
        used = {each.root or each for each in nest.names.mentions} | nest.names.mentions.keys()
        changed = {
            self.names.holder(each.children[0])
            for statement in rest
            for each in statement.walk()
            if each.is_change and statement not in self.offloads
        }
        if (used & changed) - {*pairs, *pairs.values()}:
            raise RefusedError("the rest of a step changes what the stencil uses")
        return pairs

    def copied(self, rest: Sequence[Node]) -> _Pairs | None:
        pairs: _Pairs = {}
        cells = Term.of(1)
        for axis in self.grid.axes:
            cells *= axis.size
        is_in_place = True
        for node in rest:
            if node.kind == "call" and node.name == "memcpy" and not node.function:
                old, new = (self.names.of(_bare(each)) for each in node.children[:2])
                size = host_value(self.names, node.children[2], {}, self.needs)
                if not (
                    old
                    and new
                    and new not in pairs
                    and size.is_invariant
                    and all(each.kind == "array" for each in new.type.layers[1:-1])
                ):
                    return None
                gap = size - cells * new.type.leaf.size
                self.needs += [gap, gap * -1]
                pairs[new], is_in_place = old, False
                continue
            other = self.offloads.get(node)
            if not other or other.nest.live_counters or other.nest.scalars.reductions:
                return None
            counters = {
                theirs.counter: Term.of(axis.head.counter)
                for theirs, axis in zip(other.nest.heads, self.grid.axes, strict=False)
            }
            box = [(each.first, each.last) for each in (Axis(head, None) for head in other.nest.heads)]
            is_same = box == [(axis.first, axis.last) for axis in self.grid.axes]
            if not (is_same or box == [(Term(), axis.size - 1) for axis in self.grid.axes]) or any(
                abs(each.step.constant or 0) != 1 for each in other.nest.heads
            ):
                return None
            is_in_place &= is_same
            accesses = {each.node: each for each in other.nest.run.accesses}
            for statement in other.nest.body.statements:
                if statement.operator != "=" or not all(each in accesses for each in statement.children):
                    return None
                target, source = (accesses[each] for each in statement.children)
                own = next((each for each in self.nest.arrays.get(source.array, ()) if each.writes), None)
                wanted = [
                    [term.substituted(counters) for term in each.subscripts] for each in (target, source)
                ]
                if own is None or source.array in pairs or not wanted[0] == wanted[1] == list(own.subscripts):
                    return None
                pairs[source.array] = target.array
        self.compares_rims = not (pairs and is_in_place)
        return pairs or None

    def mirrored(self, rest: Sequence[Node]) -> _Pairs | None:
        """A second stencil that is the first with the two arrays exchanged."""
        other = self.offloads.get(rest[0]) if len(rest) == 1 else None
        written = (
            [[each for each in nest.arrays if nest.is_written(each)] for nest in (self.nest, other.nest)]
            if other
            else []
        )
        if not other or list(map(len, written)) != [1, 1]:
            return None
        same: dict[Variable | None, Variable | None] = {
            written[0][0]: written[1][0],
            written[1][0]: written[0][0],
        }
        for mine, theirs in zip(self.nest.loop.walk(), rest[0].walk(), strict=False):
            if mine.kind == "declare":
                same[mine.variable] = theirs.variable
            shapes = [
                (n.kind, n.operator, n.name, n.value, len(n.children), n.type.leaf.name)
                for n in (mine, theirs)
            ]
            if shapes[0] != shapes[1] or same.get(mine.variable, mine.variable) is not theirs.variable:
                return None
        self.steps_a_turn = 2
        return {written[0][0]: written[1][0]}

    def offload(self, name: str, definitions: Definitions) -> Offload:
        nest, grid, head = self.nest, self.grid, self.head
        definitions.used.clear()
        maker = KernelMaker(nest, definitions, name, grid, self.pairs)
        made, glue = maker.make(), Glue(nest, maker.scope, grid)
        glue.decline = "0"  # the steps can still run on the device, one by one
        turns, steps = maker.scope.fresh("turns"), maker.scope.fresh("steps")
        made.routine.doc = (
            f"All but the last steps of the loop at line {self.loop.line} of {self.loop.file.path.name}."
        )
        made.routine.parameters.append(mm.Parameter(name=steps, type="int64"))
        launch = made.routine.steps[0]
        made.routine.steps.remove(launch)
        made.routine.steps.append(mm.Loop(name="time steps", count=steps, steps=[launch]))
        shapes = made.shapes | {new: made.shapes[old] for new, old in self.pairs.items()}
        tests, entries = glue.preparation(shapes, [*self.pairs, *self.pairs.values()])
        count = glue.term(count_of(head.counter) - 1)
        needs = [
            *self.needs,
            *(need for each in nest.heads for need in (*each.needs, count_of(each.counter) - 1)),
        ]
        before = [
            f"const long long {turns} = {count if self.stride == 1 else f'({count}) / 2 * 2'};",
            f"if (!({' && '.join([f'{turns} > 0', *glue.tests(needs), *tests])})) return 0;",
        ]
        routines, work = [made], [glue.call(made, [turns + " * 2" * (self.steps_a_turn == 2)])]
        is_checked = self.compares_rims and not all(axis.is_whole for axis in grid.axes)
        if is_checked:
            routines.append(rim_comparison(f"{name}_rims", grid.axes, self.pairs))
            work = ["int mdd_differs;", glue.call(routines[1]), f"if (!mdd_differs) {work[0]}"]
        done = turns + f" * {head.step.constant}" * (head.step.constant != 1)
        work += ["mdd_release();", f"return {'mdd_differs ? 0 : ' * is_checked}{done};"]
        prototype, definition, arguments = glue.function(f"mdd_{name}", "long long", before, entries, work)
        self.names.check_reach(list(glue.taken))
        steps_in_c = (self.offloads[node] for node in self.loop.children[3].statements[: self.steps_a_turn])
        for interface in (made, *(step.made[0] for step in steps_in_c)):
            for kernel in interface.kernels:
                if isinstance(kernel, mm.Stencil):
                    mark_as_twin(kernel, name)
        facts = [each for each in expectations(self.names, ()) if each not in self.step.expectations]
        return Offload(
            self.loop, nest, grid, routines, list(definitions.used), prototype, definition, arguments, facts
        )


def make_time_loop(
    program: Program, loop: Node, offloads: Mapping[Node, Offload], definitions: Definitions, name: str
) -> Offload:
    return _TimeLoop(program, loop, offloads).offload(name, definitions)
