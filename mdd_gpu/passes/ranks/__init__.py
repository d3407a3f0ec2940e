"""Turns a program into what each of several ranks does. The other passes then plan that like any program.

`tasks` and `stencils` say in which layout each step needs each of its buffers. `places` gives each a home
layout, and `routines` adds a twin and a Move wherever a step needs another:

    repeat steps { diffuse(u); }    repeat ceil_div(steps, 8) as round
    total = sum(u)                      start to fill the rims of u
    print(u)                            repeat min(steps - 8 * round, 8) { diffuse(u); }
                                        wait for the rims;  do the same on each, and copy it to u
                                    part = sum(u);  move part to parts, on all;  total = sum(parts)
                                    move u to u_gathered;  if rank == 0 { print(u_gathered); }

Single values and lengths are on every rank, so all ranks take the same branches, and meet the same moves.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Plan
from mdd_gpu.ir.splits import Manner
from mdd_gpu.ops.operation import Setting
from mdd_gpu.passes.order import replanned
from mdd_gpu.passes.ranks.routines import Splitter
from mdd_gpu.passes.ranks.verdicts import Verdict
from mdd_gpu.platforms import Platform
from mdd_gpu.support.diagnostics import failure

__all__ = ["Splitting", "Verdict", "for_ranks", "split_program"]


@dataclass(frozen=True)
class Splitting:
    program: ir.Program
    verdicts: dict[str, Verdict]  # by the key of a step
    layouts: dict[str, str]  # by the key of a buffer

    @property
    def notes(self) -> tuple[str, ...]:
        """A line for all that is gathered."""
        return tuple(dict.fromkeys(found.note for found in self.verdicts.values() if not found.is_split))


def split_program(program: ir.Program, platform: Platform, manner: Manner = "slabs") -> Splitting:
    """The depth of halos is that of the platform's passes."""
    if program.program_sources:
        raise failure("bad-input", "an imported program has its own main, so it cannot run on several ranks")
    splitter = Splitter(Setting(program, platform), in_blocks=manner == "blocks")
    routines = tuple(map(splitter.routine, program.routines))
    return Splitting(replace(program, routines=routines, is_ranked=True), splitter.verdicts, splitter.layouts)


def for_ranks(plan: Plan, platform: Platform, manner: Manner = "slabs") -> Plan:
    return replanned(plan, split_program(plan.program, platform, manner).program)
