"""The shapes of ports, as the editor connects and spreads them."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.checker import resolve
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document


class PortShapes:
    """A port of a library step that has no shape gets the one that its kind gives it at that step."""

    def __init__(self, application: mm.Application) -> None:
        self._application = application
        self._report: Report | None = None
        self._kernels: dict[str, ir.Kernel] = {}  # by the key of each launch

    def of(self, step: mm.Step, port: mm.Endpoint) -> str:
        if port.shape.strip() or not isinstance(port.eContainer(), mm.LibraryStep):
            return port.shape
        if self._report is None:
            self._report = Report(Document(self._application), keep_disabled=True)
            steps = (step for routine in resolve(self._report).routines for step in ir.walk(routine.steps))
            self._kernels = {step.key: step.kernel for step in steps if isinstance(step, ir.Launch)}
        kernel = self._kernels.get(self._report.keys.get(step, ""))
        shapes = (found.shape for found in (kernel.ports if kernel else ()) if found.name == port.name)
        return ex.show_list(next(shapes, ()))
