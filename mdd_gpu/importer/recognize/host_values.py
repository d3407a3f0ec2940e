"""Values that are worked out on the host before a loop starts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mdd_gpu.importer.analysis.c_text import HostPrinter
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.loop_heads import Head, read_head
from mdd_gpu.importer.analysis.terms import Term, parameter, unknown
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.source.syntax import LONG, Node, Variable


def host_head(names: Names, loop: Node) -> Head:
    needs = list[Term]()
    head = read_head(names, loop, lambda node, counter, at: host_value(names, node, {counter: at}, needs))
    return replace(head, needs=(*head.needs, *needs))


def host_value(names: Names, node: Node, given: Mapping[Variable, Term], needs: list[Term]) -> Term:
    """What is no polynomial, such as `1 << k`, is left to the call that replaces the loop.

    The value holds if none of the terms that are added to `needs` is negative.
    """
    run = Execution(names)
    run.values |= given
    value = run.term(node)
    if run.accesses:
        return unknown()
    used = [variable for each in node.walk() if (variable := names.of(each))]
    is_free = all(
        names.is_invariant(each) and not each.may_be_aliased and each.type.is_number for each in used
    )
    if value.is_known or not is_free or node.has_effects() or any(each.function for each in node.walk()):
        needs += run.ranges.needs
        return value
    return parameter(Variable("bound", LONG, "expression", HostPrinter(names).text(node)))
