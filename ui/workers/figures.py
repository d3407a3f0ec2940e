"""What the editor shows of a run's profile and trace."""

from __future__ import annotations

from mdd_gpu.analysis import profile_text
from mdd_gpu.run.runner import Result
from mdd_gpu.ui.workers.messages import Figures


def figures_of(result: Result) -> Figures:
    profile = result.profile
    if profile is None:
        return Figures(timeline=result.timeline)
    kernels = {kernel.key: profile_text.kernel_summary(kernel) for kernel in profile.kernels}
    transfers = {
        (transfer.key, transfer.direction.split()[-1]): profile_text.transfer_summary(transfer)
        for transfer in profile.transfers
    }
    return Figures(kernels, transfers, profile=profile)
