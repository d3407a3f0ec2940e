"""What the checks know of a routine, asked in terms of the model's elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Guarantees, Needs
from mdd_gpu.model.document import Document
from mdd_gpu.model.libraries.uses import all_keys
from mdd_gpu.model.tree import lineage


class Analysis:
    """Of the model as it is when this is made."""

    def __init__(self, routine: mm.Routine, path: Path | None) -> None:
        application = routine.eContainer()
        assert isinstance(application, mm.Application)
        checked = check(Document(application, path))
        self.diagnostics = checked.diagnostics
        self.program = checked.program
        self.keys = all_keys(application)
        self.elements = {key: element for element, key in self.keys.items()}
        self.routine = next(found for found in self.program.routines if found.key == self.keys[routine])
        self._bits = Bits(self.routine.buffers)
        self._steps = {
            step.key: step for step in ir.walk(self.routine.steps) if not isinstance(step, ir.Until)
        }
        self._buffers = {buffer.key: buffer for buffer in self.routine.buffers}

    def steps(self, steps: Iterable[mm.Step]) -> list[ir.Step]:
        """Without the disabled ones."""
        return [self._steps[self.keys[step]] for step in steps if not step.disabled]

    def buffer(self, buffer: mm.Buffer) -> ir.Buffer:
        return self._buffers[self.keys[buffer]]

    def _buffers_in(self, state: int) -> set[ir.Buffer]:
        return {buffer for buffer in self.routine.buffers if state & self._bits.both(buffer)}

    def needed_by(self, steps: Sequence[ir.Step], results: Iterable[ir.Buffer]) -> set[ir.Buffer]:
        """Those whose earlier contents the steps may read, or may leave in one of the results."""
        reader = ir.Step("", "", "", tuple(ir.Access(buffer, ir.HOST) for buffer in results))
        return self._buffers_in(Needs(self._bits, [*steps, reader], {}, explicit=False).at_start)

    def needed_after(self, step: ir.Step) -> set[ir.Buffer]:
        needs = Needs(self._bits, self.routine.steps, self.routine.homes, explicit=False)
        return self._buffers_in(needs.after[step])

    def surely_filled_before(self, step: ir.Step) -> set[ir.Buffer]:
        bits = self._bits

        def fill(other: ir.Step, state: int) -> int:
            if isinstance(other, ir.Swap):
                return bits.swapped(state, other)
            return state | bits.written(other.accesses)

        inputs = bits.at((buffer, ir.HOST) for buffer in self.routine.buffers if buffer.reads)
        return self._buffers_in(Guarantees(self.routine.steps, inputs, fill).before[step])

    def maybe_filled_before(self, step: mm.Step) -> set[ir.Buffer]:
        """In any repetition of the loops around it."""
        filled = {buffer for buffer in self.routine.buffers if buffer.reads}
        (resolved,) = self.steps([step])
        for earlier in ir.walk(self.routine.steps):
            if earlier is resolved:
                break
            if not isinstance(earlier, ir.Branch) or earlier.key not in map(self.keys.get, lineage(step)):
                filled |= ir.written_in([earlier])
        return filled


def is_repeated(step: mm.Step) -> bool:
    return any(isinstance(outer, mm.Loop | mm.Pipeline) for outer in lineage(step.eContainer()))


def counters_around(step: mm.Step) -> list[str]:
    """The outermost first."""
    loops = [outer for outer in lineage(step.eContainer()) if isinstance(outer, mm.Loop | mm.Pipeline)]
    return [loop.counter.strip() for loop in reversed(loops) if loop.counter.strip()]
