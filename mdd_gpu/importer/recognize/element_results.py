"""A reduction into an element of an array that the loop also reads, as in `x[i] -= l[i][j] * x[j]`.

The element is taken as a variable. That is right if no other access reaches it, which isl proves, often
with a check at run time such as `i >= n`. The result goes into the array without leaving the device.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.importer.analysis.dependence import Dependences, asked_of
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.terms import Condition, parameter
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.host_values import host_head
from mdd_gpu.importer.recognize.scalars import Scalars
from mdd_gpu.importer.source.syntax import RefusedError

_LONG = 16  # iterations


def element_result(
    run: Execution, heads: Sequence[Head], scalars: Scalars
) -> tuple[Access, list[Check]] | None:
    """The write of the result, if there is one, and what it takes for no iteration to read that element."""
    names = run.names
    if not names.element_result:
        return None
    element = names.element_result
    node = names.mentions[element][0]
    refusal = RefusedError(
        f"'{element.spelled}' carries a value between iterations, which read its array", node
    )
    if [(each.variables, each.is_selection) for each in scalars.reductions] != [((element,), False)]:
        raise refusal
    place = run.place_behind(node)
    assert place.array
    counters = tuple(head.counter for head in heads)
    write = Access(node, place.array, place.subscripts, (), True, True, counters, (), True, True)
    reads = [access for access in run.accesses if access.array is place.array]
    dependences = Dependences(names, [write, *reads])
    dependences.conflict(0)  # which finds the axes
    checks, around = list(dependences.checks), list(_ranges_around(names))
    for read in (access for access in dependences.accesses if access is not write):
        pairs = list(zip(dependences.subscripts[read], dependences.subscripts[write], strict=False))
        # The loops around it only tell whether the check is going to hold.
        for assumed in (around, []):
            question = asked_of(read)
            question.assume(assumed)
            meets = " and ".join(f"{question.term(mine)} = {question.term(theirs)}" for mine, theirs in pairs)
            if (needed := question.when_never(meets, counters[0], _LONG)) is None:
                raise refusal
        checks += needed or ()
    return write, checks


def _ranges_around(names: Names) -> Iterator[Condition]:
    for loop in (outer for outer in names.root.ancestors() if outer.kind == "for"):
        try:
            head = host_head(Names(names.program, loop), loop)
        except RefusedError:
            continue
        counter, direction = parameter(head.variable), head.counter.direction
        yield from (
            ("ge", gap * direction) for gap in (counter - head.first, head.limit - counter) if gap.is_known
        )
