"""The discrete Fourier transform of the last one to three axes. The types of the ports tell which of NumPy's:

complex -> complex      fftn, ifftn      [..., n] -> [..., n], also in place
real -> complex         rfftn            [..., n] -> [..., n / 2 + 1]
complex -> real         irfftn           [..., n / 2 + 1] -> [..., n]
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ops.fft.lowering import lower_fft
from mdd_gpu.ops.fft.resolving import Fft, resolve_fft
from mdd_gpu.ops.library_steps import LibraryOperation, StepBuilder, StepCode
from mdd_gpu.ops.operation import Setting

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver


class FftOperation(LibraryOperation[mm.Fft, Fft]):
    element, kernel = mm.Fft, Fft

    def resolve(self, resolver: KernelResolver, element: mm.Fft) -> Fft | None:
        return resolve_fft(resolver, element)

    def summary(self, element: mm.Fft) -> str:
        if not element.ports:
            return ""
        x, y = element.ports[0], element.ports[-1]
        is_real = x.type.startswith("float") or y.type.startswith("float")
        ending = {"": "", "1": "", "2": "2"}.get(element.axes.strip(), "n")
        function = f"{'i' if element.inverse else ''}{'r' if is_real else ''}fft{ending}"
        norm = "" if element.norm is mm.Norm.BACKWARD else f", norm={element.norm.name}"
        return f"{y.name} = {function}({x.name}{norm})"

    def launch(self, setting: Setting, kernel: Fft, build: StepBuilder) -> StepCode:
        return lower_fft(setting.platform, kernel, build)
