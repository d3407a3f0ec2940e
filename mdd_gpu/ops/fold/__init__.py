"""Reduce and Scan: they combine elements with an associative operator."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ops.fold import reductions, scans
from mdd_gpu.ops.fold.kernels import Fold, Reduce, Scan
from mdd_gpu.ops.fold.resolving import resolve_fold
from mdd_gpu.ops.launchers import LauncherBuilder
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.sweeps import PatternOperation, Sweep, SweepCode

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_SHARED_NAMES = (
    *(
        "combine",
        "count",
        "first",
        "identity",
        "last",
        "left",
        "load",
        "partials",
        "pass",
        "place",
        "right",
        "run",
        "span",
    ),
    *("staged", "sum", "sums"),
)


class ReduceOperation(PatternOperation[mm.Reduce]):
    element, kernel = mm.Reduce, Reduce
    own_names = (*_SHARED_NAMES, "across", "lines", "results")

    def shaping_ports(self, element: mm.Reduce) -> list[mm.Port]:
        return [port for port in element.ports if port.direction is mm.Direction.IN]

    def resolve(self, resolver: KernelResolver, element: mm.Reduce) -> Fold | None:
        return resolve_fold(resolver, element)

    def launch(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
        return reductions.reduce(setting, sweep, build)


class ScanOperation(PatternOperation[mm.Scan]):
    element, kernel = mm.Scan, Scan
    own_names = (*_SHARED_NAMES, "before", "distance", "done", "mailboxes", "mapped", "tile")

    def shaping_ports(self, element: mm.Scan) -> list[mm.Port]:
        return list(element.ports)

    def resolve(self, resolver: KernelResolver, element: mm.Scan) -> Fold | None:
        return resolve_fold(resolver, element)

    def launch(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
        return scans.scan(setting, sweep, build)
