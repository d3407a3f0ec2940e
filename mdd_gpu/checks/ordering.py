"""Orders definitions after what they depend on, and reports cycles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.report import Report

N = TypeVar("N", bound=mm.Named)


def dependency_order(report: Report, needs: Mapping[N, Iterable[N]], complaint: str) -> list[N]:
    """All definitions, each after those it needs. A cycle is reported and then cut."""
    graph = {node: dict.fromkeys(needed) for node, needed in needs.items()}
    while True:
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle: list[N] = error.args[1][::-1]
            report.add(cycle[0], "recursion", f"it {complaint}: {' -> '.join(n.name for n in cycle)}")
            for node, needed in pairwise(cycle):
                del graph[node][needed]
